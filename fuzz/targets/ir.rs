//! Any text is refused, or is a module whose own text reads back. The passes keep a verified one verified.

#![no_main]

use stanlift::ir::passes::Pipeline;
use stanlift::ir::{Inst, Module};

fn check(text: &str) -> Option<()> {
    let module: Module = text.parse().ok()?;
    let printed = module.to_string();
    let verified = module.verify().ok()?;
    let copy: Module = printed.parse().expect("a verified module's text reads back");
    assert_eq!(copy.to_string(), printed);
    copy.check_rules().expect("its copy is verified too");

    // Passes run kernels, whose sizes no rule ties to their buffers.
    let has_kernels = verified.functions.values().any(|it| it.body.any(&mut |inst| matches!(inst, Inst::Kernel(_))));
    verified.entry_shape().ok().filter(|_| !has_kernels)?;
    for result in [Pipeline::value(), Pipeline::gradient()].iter().filter_map(|it| it.run(copy.clone()).ok()) {
        result.check_rules().expect("passes keep the rules");
    }
    Some(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    stanlift::on_deep_stack(|| check(text));
});

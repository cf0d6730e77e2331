//! Any text is refused with a message, or lowers and optimises to IR that verifies. Its data follow a NUL.

#![no_main]

use std::sync::Arc;

use stanlift::{Backend, Data, Error, Format, Function, Model, Options, on_deep_stack};

fn compile(source: &str, json: &str) -> Result<(), Error> {
    // Being cancelled from the start keeps `transformed data` from running for long.
    let options = Options { cancelled: Arc::new(true.into()), ..Backend::Interp.into() };
    let model = Model::new(source, &Data::from_json(json)?, options)?;
    for function in [Function::Gradient, Function::Constrain, Function::Unconstrain] {
        model.emit(function, Format::Ir).expect("a bound model compiles");
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (source, json) = text.split_once('\0').unwrap_or((text, "{}"));
    on_deep_stack(|| compile(source, json).unwrap_or_else(|error| assert!(!error.to_string().is_empty())));
});

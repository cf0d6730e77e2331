//! Cranelift can make code for a 64-bit Arm processor of whatever the passes give it. That code is not run.

use std::path::{Path, PathBuf};
use std::{env, fs};

use stanlift::ir::Module;
use stanlift::{Backend, Data, Function, Model, on_deep_stack};

use crate::support::ok;

/// The programs in a folder and below it.
fn programs(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| programs(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "stan").then(|| path.to_owned())),
    }
}

/// The model of a program, with the data of the same name or the `data.json` beside it, unless it is refused.
fn bind(program: &Path) -> Option<Model> {
    let files = [program.with_extension("json"), program.with_file_name("data.json")];
    let json = files.iter().find_map(|file| fs::read_to_string(file).ok()).unwrap_or_else(|| "{}".to_owned());
    Model::new(&fs::read_to_string(program).ok()?, &Data::from_json(&json).ok()?, Backend::default()).ok()
}

/// `STANLIFT_MODELS` lists the folders, as `PATH` does.
#[test]
fn each_model_compiles_for_aarch64() {
    let folders = env::var_os("STANLIFT_MODELS").unwrap_or_else(|| "benchmarks".into());
    let programs: Vec<PathBuf> = env::split_paths(&folders).flat_map(|folder| programs(&folder)).collect();
    let mut compiled = 0;
    for (program, model) in programs.iter().filter_map(|program| Some((program, bind(program)?))) {
        for function in [Function::Gradient, Function::Constrain, Function::Unconstrain] {
            let mut last = Module::default();
            ok(model.stages(function, |_, module| last.clone_from(module)));
            // SAFETY: the code is only listed.
            let listing = on_deep_stack(|| stanlift_cranelift::emit_aarch64(&unsafe { ok(last.verify()).trusted() }));
            let listing = listing.unwrap_or_else(|error| panic!("{}: {error}", program.display()));
            assert!(listing.contains("ret") && !listing.contains("%rax"), "{listing}");
        }
        compiled += 1;
    }
    println!("{compiled} of {} programs were bound to their data and compiled", programs.len());
    assert!(compiled * 2 > programs.len());
}

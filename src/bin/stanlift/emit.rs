//! `stanlift emit`

use std::io::Write;

use stanlift::{Function, Model};

use crate::Error;
use crate::arguments::Emit;

pub fn run(arguments: &Emit, out: &mut dyn Write) -> Result<(), Error> {
    let model = arguments.input.model(arguments.terms.terms())?;
    match &arguments.after {
        Some(stage) => write_stage(&model, arguments.function, stage, out),
        None => Ok(out.write_all(&model.emit(arguments.function, arguments.format)?)?),
    }
}

/// Writes the IR after each pass called `wanted`, even if a later pass fails.
fn write_stage(model: &Model, function: Function, wanted: &str, out: &mut dyn Write) -> Result<(), Error> {
    let (mut written, mut known) = (Vec::new(), Vec::new());
    model.stages(function, |stage, module| {
        if wanted == stage || wanted == "all" {
            written.push(writeln!(out, "// after {stage}\n{module:#}"));
        }
        known.push(stage.to_owned());
    })?;
    if written.is_empty() {
        return Err(Error::UnknownStage { name: wanted.to_owned(), known });
    }
    Ok(written.into_iter().collect::<Result<_, _>>()?)
}

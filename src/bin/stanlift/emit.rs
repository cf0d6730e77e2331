//! `stanlift emit`

use std::io::Write;

use stanlift::Model;

use crate::Error;
use crate::arguments::{Emit, Format};

pub fn run(arguments: &Emit, out: &mut dyn Write) -> Result<(), Error> {
    let model = arguments.input.model(arguments.terms.terms())?;
    let bytes = match arguments.format {
        Format::Ir => ir(&model, arguments)?.into_bytes(),
    };
    Ok(out.write_all(&bytes)?)
}

/// The IR after the pass that was asked for; after its last run, if it runs more than once.
fn ir(model: &Model, Emit { function, after, .. }: &Emit) -> Result<String, Error> {
    let (mut text, mut known) = (String::new(), Vec::new());
    model.stages(*function, |stage, module| {
        match after.as_deref() {
            Some("all") => text += &format!("// after {stage}\n{module}\n"),
            Some(wanted) if wanted != stage => {}
            _ => text = module.to_string(),
        }
        if !known.iter().any(|name| name == stage) {
            known.push(stage.to_owned());
        }
    });
    match after {
        Some(name) if text.is_empty() => Err(Error::UnknownStage { name: name.clone(), known }),
        _ => Ok(text),
    }
}

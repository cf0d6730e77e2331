//! `stanlift passes`

use std::io::Write;

use stanlift::ir::passes;

use crate::Error;

pub fn run(out: &mut dyn Write) -> Result<(), Error> {
    let width = passes::all().map(|pass| pass.name().len()).max().unwrap_or(0);
    Ok(passes::all().try_for_each(|pass| writeln!(out, "{:width$}  {}", pass.name(), pass.summary()))?)
}

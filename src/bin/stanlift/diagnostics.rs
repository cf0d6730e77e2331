//! The commands that examine an earlier fit.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use stanlift::{Settings, Summary};

use crate::{Error, fit};

#[derive(Args)]
pub struct Fit {
    /// Stan CSV files, or folders of them
    #[arg(required = true, value_name = "FIT")]
    paths: Vec<PathBuf>,
}

pub fn summary(arguments: &Fit, out: &mut dyn Write) -> Result<(), Error> {
    let summary = Summary::in_parallel(&fit::read(&arguments.paths)?, Settings::default().threads)?;
    Ok(write!(out, "{summary}")?)
}

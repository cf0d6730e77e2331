//! The `stanlift` command.

mod approximate;
mod arguments;
mod bench;
mod chain_file;
mod diagnostics;
mod digest;
mod emit;
mod error;
mod estimates;
mod fit;
mod generate;
mod handlers;
mod inits;
mod input;
mod interrupt;
mod metric_file;
mod output;
mod passes;
mod points;
mod predict;
mod progress;
mod sample;
mod svi;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use stanlift::Terms;

use arguments::Command;
use error::Error;

/// The status that shells give a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(usage) => {
            return if usage.print().is_err() || usage.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    match stanlift::on_deep_stack(|| run(command, &mut io::stdout().lock())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            note(format_args!("error: {error}"));
            if matches!(error, Error::Interrupted) { ExitCode::from(INTERRUPTED) } else { ExitCode::FAILURE }
        }
    }
}

fn run(command: Command, out: &mut dyn Write) -> Result<(), Error> {
    match command {
        Command::Sample(arguments) => sample::run(&arguments, out),
        Command::Optimize(arguments) => approximate::optimize(&arguments, out),
        Command::Laplace(arguments) => approximate::laplace(&arguments, out),
        Command::Pathfinder(arguments) => approximate::pathfinder(&arguments, out),
        Command::Svi(arguments) => svi::run(&arguments, out),
        Command::Generate(arguments) => generate::run(&arguments),
        Command::Predict(arguments) => predict::run(&arguments, out),
        Command::Summary(arguments) => diagnostics::summary(&arguments, out),
        Command::Diagnose(fit) => diagnostics::diagnose(&fit, out),
        Command::Loo(arguments) => diagnostics::loo(&arguments, out),
        Command::Report(arguments) => diagnostics::report(&arguments),
        Command::Check(source) => source.check().map(drop),
        Command::Inspect(input) => points::inspect(&input, out),
        Command::LogDensity(arguments) => points::log_density(&arguments, out),
        Command::Constrain(arguments) => points::constrain(&arguments, out),
        Command::Trace(arguments) => handlers::trace(&arguments, out),
        Command::Bench(arguments) => bench::run(&arguments, out),
        Command::Explain(input) => Ok(writeln!(out, "{}", input.model(Terms::default())?.explain()?)?),
        Command::Emit(arguments) => emit::run(&arguments, out),
        Command::Passes => passes::run(out),
    }?;
    Ok(out.flush()?)
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
fn note(line: impl std::fmt::Display) {
    _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

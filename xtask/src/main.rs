//! `cargo xtask`: see `docs/benchmarking.md`.

mod bench;
mod cases;
mod peers;
mod plot;
mod process;
mod report;
mod stanlift;

use std::process::ExitCode;

use clap::Parser;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Chores for stanlift's developers.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time the gradients of some models beside CmdStan and stanli
    Bench(bench::Bench),
}

fn main() -> ExitCode {
    let Task::Bench(bench) = Task::parse();
    bench.run().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

//! `cargo xtask`: see `docs/benchmarking.md` and `docs/javascript.md`.

mod bench;
mod cases;
mod peers;
mod plot;
mod process;
mod report;
mod stanlift;
#[cfg(feature = "web")]
mod web;

use std::process::ExitCode;

use clap::Parser;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Chores for stanlift's developers.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time the gradients of some models beside CmdStan and stanli
    Bench(bench::Bench),
    /// Build the npm package and the playground into target/web
    #[cfg(feature = "web")]
    Web(web::Web),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Bench(bench) => bench.run(),
        #[cfg(feature = "web")]
        Task::Web(web) => web.run(),
    };
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

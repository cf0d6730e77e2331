//! `cargo xtask bench`

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};

use crate::cases::{self, Case};
use crate::peers::{Installed, Peer};
use crate::process::{Runner, number};
use crate::report::{Report, Row};
use crate::stanlift::{self, Point, Stanlift};
use crate::{Result, plot};

/// How far the length of a peer's gradient may be from stanlift's. Solvers differ within their tolerances.
const TOLERANCE: f64 = 1e-3;

#[derive(Args)]
pub struct Bench {
    /// Folders of models: subfolders with model.stan and data.json, or NAME.stan beside NAME.json
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// What to time beside stanlift; with no value, nothing
    #[arg(long, value_delimiter = ',', num_args = 0..=1, default_values = ["cmdstan", "stanli", "stanli-fast"])]
    peers: Vec<Peer>,
    /// Also time stanlift with each optional pass turned off
    #[arg(long)]
    ablate: bool,
    /// Time only the models whose names contain this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// stanlift's backend
    #[arg(long, default_value = "native")]
    backend: String,
    /// The command to time [default: a fresh release build]
    #[arg(long, value_name = "FILE")]
    stanlift: Option<PathBuf>,
    /// The seconds that one figure may take
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    timeout: u64,
    /// The folder for gradient.md and gradient.svg [default: target/bench]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Bench {
    pub fn run(&self) -> Result<()> {
        let cases = self.cases()?;
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().ok_or("xtask lies in no workspace")?;
        let cache = root.join("target/bench");
        let (scratch, output) = (cache.join("scratch"), self.output.as_ref().unwrap_or(&cache));
        [&scratch, output].into_iter().try_for_each(fs::create_dir_all)?;

        let runner = &Runner { scratch, timeout: Duration::from_secs(self.timeout) };
        let program = self.stanlift.clone().map_or_else(|| stanlift::build(runner, root), Ok)?;
        let ours = Stanlift { runner, program, backend: &self.backend };
        let passes = if self.ablate { ours.optional_passes()? } else { Vec::new() };
        let chosen = || Peer::value_variants().iter().filter(|peer| self.peers.contains(peer));
        let peers: Vec<_> =
            chosen().map(|peer| Ok((peer.title(), peer.install(runner, &cache)?))).collect::<Result<_>>()?;

        let mut report = Report { peers: chosen().map(|peer| peer.title()).collect(), passes, ..Report::default() };
        for (position, case) in (1..).zip(&cases) {
            eprintln!("[{position}/{}] {}", cases.len(), case.name);
            match figure("stanlift", measure(case, &ours, &peers, &report.passes)) {
                Some(row) => report.rows.push(row),
                None => report.failed.push(case.name.clone()),
            }
        }
        if report.rows.is_empty() {
            return Err("stanlift could time none of the models".into());
        }
        fs::write(output.join("gradient.md"), report.to_string())?;
        fs::write(output.join("gradient.svg"), plot::draw(&report.speedups()))?;
        print!("{report}");
        eprintln!("gradient.md and gradient.svg are in {}", output.display());
        Ok(())
    }

    fn cases(&self) -> Result<Vec<Case>> {
        let found: Vec<_> = self.folders.iter().map(|folder| cases::find(folder)).collect::<Result<_>>()?;
        let text = self.only.as_deref().unwrap_or("");
        let cases: Vec<_> = found.into_iter().flatten().filter(|case| case.name.contains(text)).collect();
        if cases.is_empty() { Err(format!("no model's name contains `{text}`").into()) } else { Ok(cases) }
    }
}

fn measure(case: &Case, ours: &Stanlift, peers: &[(&str, Installed)], passes: &[String]) -> Result<Row> {
    let point = &ours.point(case)?;
    let (nanoseconds, compile_ms) = ours.time(case, point, None)?;
    let without =
        |pass: &String| Some(figure(&format!("stanlift without {pass}"), ours.time(case, point, Some(pass)))?.0);
    let ablated = passes.iter().map(without).collect();
    let peers = peers.iter().map(|(title, peer)| figure(title, time_peer(ours.runner, peer, case, point))).collect();
    Ok(Row { name: case.name.clone(), nanoseconds, compile_ms, peers, ablated })
}

fn time_peer(runner: &Runner, peer: &Installed, case: &Case, point: &Point) -> Result<f64> {
    let figures = runner.figures(peer.probe(runner, case)?.arg(&case.data).arg(&point.file))?;
    let (theirs, ours) = (number(&figures, "norm")?, point.gradient_norm);
    // Its time still counts: dropping a peer's figure could only flatter stanlift.
    if (theirs - ours).abs() > TOLERANCE * ours.max(1.0) {
        eprintln!("warning: a peer's gradient has length {theirs}, but stanlift's has {ours}");
    }
    number(&figures, "gradient_ns")
}

/// One engine's failure on one model costs only that figure.
fn figure<T>(engine: &str, outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| eprintln!("warning: no figure for {engine}: {error}")).ok()
}

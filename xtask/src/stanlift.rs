//! The `stanlift` command, as a user runs it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::Result;
use crate::cases::Case;
use crate::process::{Runner, number};

/// How far from zero the coordinates of each candidate for the shared point may be.
const RADII: [f64; 8] = [0.3, 0.3, 0.1, 1.0, 1.0, 2.0, 2.0, 0.01];

pub struct Stanlift<'a> {
    pub runner: &'a Runner,
    pub program: PathBuf,
    pub backend: &'a str,
}

/// Where every engine is timed.
pub struct Point {
    /// A JSON array of one point.
    pub file: PathBuf,
    /// The length of the gradient there, which tells whether a peer computes the same thing.
    pub gradient_norm: f64,
}

/// Builds the command, and gives its path.
pub fn build(runner: &Runner, root: &Path) -> Result<PathBuf> {
    eprintln!("building stanlift");
    let arguments = ["build", "--release", "--bin", "stanlift", "--message-format=json-render-diagnostics"];
    let messages = runner.prepare(Command::new(env!("CARGO")).current_dir(root).args(arguments))?;
    let executable = |line| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.into());
    Ok(messages.lines().find_map(executable).ok_or("cargo built no command")?)
}

impl Stanlift<'_> {
    /// The passes that can be turned off.
    pub fn optional_passes(&self) -> Result<Vec<String>> {
        let list = self.runner.prepare(Command::new(&self.program).arg("passes"))?;
        let names = list.lines().filter_map(|line| line.split(' ').next());
        Ok(names.filter(|&name| name != "differentiate").map(str::to_owned).collect())
    }

    /// The first of a fixed list of scattered points at which the log density and its gradient are finite.
    pub fn point(&self, case: &Case) -> Result<Point> {
        let dim = number(&self.runner.figures(&mut self.command("inspect", case))?, "dim")? as usize;
        let mut phase = 0.0_f64;
        let mut scattered = |radius: f64| {
            phase += std::f64::consts::GOLDEN_RATIO;
            radius * (2.0 * phase.fract() - 1.0)
        };
        let candidates = RADII.map(|radius| (0..dim).map(|_| scattered(radius)).collect::<Vec<_>>());
        let file = self.runner.scratch.join("point.json");
        fs::write(&file, json!(candidates).to_string())?;
        let answers = self.runner.measure(self.command("log-density", case).arg("--at").arg(&file))?;
        let norm = |answer: &Value| {
            answer["lp"].as_f64()?;
            answer["grad"].as_array()?.iter().try_fold(0.0, |norm, slope| Some(slope.as_f64()?.hypot(norm)))
        };
        let found = candidates.iter().zip(&answers).find_map(|(point, answer)| Some((point, norm(answer)?)));
        let (point, gradient_norm) = found.ok_or("no point that was tried has a finite density and gradient")?;
        fs::write(&file, json!([point]).to_string())?;
        Ok(Point { file, gradient_norm })
    }

    /// The nanoseconds for a gradient, and the milliseconds to the first.
    pub fn time(&self, case: &Case, point: &Point, skipped_pass: Option<&str>) -> Result<(f64, f64)> {
        let mut command = self.command("bench", case);
        command.arg("--at").arg(&point.file).args(skipped_pass.map(|pass| format!("--skip-pass={pass}")));
        let figures = self.runner.figures(&mut command)?;
        Ok((number(&figures, "gradient_ns")?, number(&figures, "compile_ms")?))
    }

    fn command(&self, verb: &str, case: &Case) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(verb).arg(&case.program).arg("--data").arg(&case.data).args(["--backend", self.backend]);
        command
    }
}

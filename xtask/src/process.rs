//! Running other programs.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Result;

/// The lines of a failed program's messages that are passed on.
const LAST_LINES: usize = 12;

/// Runs programs one at a time, so that none disturbs another's timing.
pub struct Runner {
    /// Where their output is kept while they run.
    pub scratch: PathBuf,
    /// How long a measurement may take.
    pub timeout: Duration,
}

impl Runner {
    /// The standard output of a step that prepares for measurements, and may take any time.
    pub fn prepare(&self, command: &mut Command) -> Result<String> {
        self.run(command, Duration::MAX)
    }

    /// The JSON on each line that a measurement prints, among whatever the model does.
    pub fn measure(&self, command: &mut Command) -> Result<Vec<Value>> {
        Ok(self.run(command, self.timeout)?.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    /// The object that a measurement prints last.
    pub fn figures(&self, command: &mut Command) -> Result<Value> {
        Ok(self.measure(command)?.pop().ok_or("it printed no figures")?)
    }

    fn run(&self, command: &mut Command, timeout: Duration) -> Result<String> {
        let program = command.get_program().display().to_string();
        let (stdout, stderr) = (self.scratch.join("stdout"), self.scratch.join("stderr"));
        command.stdin(Stdio::null()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let mut child = command.spawn().map_err(|cause| format!("could not run {program}: {cause}"))?;
        let start = Instant::now();
        while child.try_wait()?.is_none() {
            if start.elapsed() > timeout {
                child.kill().and_then(|()| child.wait())?;
                return Err(format!("{program} took more than {timeout:?}").into());
            }
            sleep(Duration::from_millis(20));
        }
        let text = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (status, messages) = (child.wait()?, text(stderr)?);
        if !status.success() {
            let last: Vec<_> = messages.lines().skip(messages.lines().count().saturating_sub(LAST_LINES)).collect();
            return Err(format!("{program} failed ({status}):\n{}", last.join("\n")).into());
        }
        Ok(text(stdout)?)
    }
}

/// A member of a JSON object.
pub fn number(object: &Value, key: &str) -> Result<f64> {
    Ok(object[key].as_f64().ok_or_else(|| format!("there is no number `{key}` in {object}"))?)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_crash_or_a_hang_costs_one_figure() {
        let scratch = tempfile::tempdir().unwrap();
        let run = |script, timeout| {
            Runner { scratch: scratch.path().into(), timeout }.figures(Command::new("sh").args(["-c", script]))
        };
        assert_eq!(run(r#"echo chatter; echo '{"n": 2}'"#, Duration::MAX).unwrap()["n"], 2);
        assert!(run("echo broken >&2; exit 3", Duration::MAX).unwrap_err().to_string().ends_with("broken"));
        assert!(run("exec sleep 60", Duration::ZERO).unwrap_err().to_string().contains("took more"));
    }
}

//! Settings and files that ask for too much, and programs that never end.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};

use super::Folder;
use crate::support::mentions;

/// The command takes it as it takes Ctrl-C, which a process that was started in the background ignores.
const SIGTERM: i32 = 15;

impl Folder {
    /// Runs the command with these options of `ulimit`.
    fn under(&self, limit: &str, arguments: &str) -> Output {
        let script = format!("ulimit {limit}; exec \"$0\" {arguments}");
        Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_stanlift")]).current_dir(&self.0).output().unwrap()
    }

    #[track_caller]
    fn refuse_in_2_gb(&self, arguments: &str, words: &str) {
        let output = self.under("-v 2000000", arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && mentions(&message, words),
            "{arguments}: {}: {message}",
            output.status
        );
    }
}

#[test]
fn absurd_settings_are_refused() {
    let folder = Folder::new();
    for (name, dim) in [("x.stan", 1), ("wide.stan", 1_000_000)] {
        folder.write(name, format!("parameters {{ vector[{dim}] x; }} model {{ x ~ std_normal(); }}"));
    }
    for (arguments, words) in [
        ("sample x.stan --draws 4000000000", "draws at most"),
        ("sample x.stan --chains 100000", "chains 10000"),
        ("sample x.stan --thin 0", "thinning"),
        ("sample x.stan --draws 2000000000 --full-summary", "draws GB limit"),
        ("predict x.stan --prior --draws 2000000000", "draws GB limit"),
        ("pathfinder x.stan --draws 2000000000", "draws GB limit"),
        ("pathfinder x.stan --paths 4000000000 --init pathfinder", "paths 10000"),
        ("laplace x.stan --draws 2000000000", "draws GB limit"),
        ("svi x.stan --draws 4000000000", "draws GB limit"),
        ("laplace wide.stan", "Hessian GB limit"),
        ("svi wide.stan --draws 0 --guide full-rank", "guide GB limit"),
        ("svi wide.stan --draws 0 --guide iaf --hidden 10000", "guide GB limit"),
    ] {
        folder.refuse_in_2_gb(arguments, words);
    }
    // Other systems do not enforce the cap.
    if cfg!(target_os = "linux") {
        folder.refuse_in_2_gb("optimize wide.stan --history 1000", "optimiser GB available");
        folder.refuse_in_2_gb("pathfinder wide.stan --threads 1", "draws GB available");
    }
}

#[test]
fn a_likelihood_that_memory_cannot_hold_is_refused() {
    let folder = Folder::new();
    let data = "transformed data { vector[1000000] y = linspaced_vector(1000000, 0, 1); }";
    folder.write("m.stan", format!("{data} parameters {{ real mu; }} model {{ y ~ normal(mu, 1); }}"));
    folder.write("fit.csv", format!("mu\n{}", "0\n".repeat(10_000)));
    folder.refuse_in_2_gb("loo fit.csv --model m.stan", "draws 80.0 GB limit");
}

#[test]
fn sizes_in_files_are_not_trusted() {
    let folder = Folder::new();
    folder.refuse_in_2_gb("check /dev/zero", "longer 16777216");
    folder.refuse_in_2_gb("summary /dev/zero", "line 1 limit MiB");
    folder.write("fit.csv", "a,".repeat(5_000_000));
    folder.refuse_in_2_gb("summary fit.csv", "line 1 columns limit");
    folder.write("fit.csv", "rate.2000000000\n1\n");
    folder.refuse_in_2_gb("generate m.stan --data d.json --fit fit.csv", "no column rate");
    folder.write("metric.json", "[".repeat(100_000));
    folder.refuse_in_2_gb("sample m.stan --data d.json --adaptation metric.json", "metric.json step size");
    let tensor = r#"{"x":{"dtype":"F64","shape":[4000000000],"data_offsets":[0,32000000000]}}"#;
    for length in [tensor.len() as u64, u64::MAX] {
        folder.write("store", [&length.to_le_bytes(), tensor.as_bytes()].concat());
        folder.refuse_in_2_gb("svi m.stan --data d.json --resume store", "store cut short");
    }
}

#[test]
fn there_may_be_more_chains_than_open_files() {
    let folder = Folder::new();
    let sample = "sample m.stan --data d.json --chains 100 --threads 2 --warmup 10 --draws 4 --output fit";
    let output = folder.under("-n 30", sample);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(folder.read("fit/chain-100.csv").contains("Elapsed"));
}

#[test]
fn a_signal_stops_an_endless_loop_in_any_block() {
    let (folder, endless) = (Folder::new(), r#"print("looping"); while (1) {}"#);
    let (parameters, model) = ("parameters { real x; }", "model { x ~ std_normal(); }");
    for program in [
        format!("transformed data {{ {endless} }} {parameters} {model}"),
        format!("{parameters} model {{ {endless} }}"),
        format!("{parameters} {model} generated quantities {{ {endless} }}"),
    ] {
        folder.write("m.stan", program);
        for method in ["sample", "optimize", "svi"] {
            let mut command = folder.command(&format!("{method} m.stan"));
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
            let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
            assert!(lines.any(|line| line.unwrap() == "looping"));
            Command::new("sh").arg("-c").arg(format!("kill -TERM {}", child.id())).status().unwrap();
            let status = child.wait().unwrap();
            assert!(status.code() == Some(130) || status.signal() == Some(SIGTERM), "{method}: {status}");
        }
    }
}

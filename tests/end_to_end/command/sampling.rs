//! The controls of `sample`, and the ways in which a run ends early.

use approx::assert_relative_eq;

use super::{Folder, SAMPLE};
use crate::support::mentions;

/// The rows of a chain's file, each of which must be whole.
fn rows(folder: &Folder, name: &str) -> Vec<Vec<f64>> {
    let text = folder.read(name);
    let mut lines = text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(','));
    let width = lines.next().unwrap().count();
    let rows: Vec<Vec<f64>> = lines.map(|cells| cells.map(|cell| cell.parse().unwrap()).collect()).collect();
    assert!(text.ends_with('\n') && rows.iter().all(|row| row.len() == width));
    rows
}

/// The model's columns in each of two chains, which cannot move from their starts.
fn starts(folder: &Folder, init: &str) -> [Vec<f64>; 2] {
    folder.write("still.json", r#"{"stepsize": 1e-30, "inv_metric": [1, 1, 1, 1, 1, 1]}"#);
    let still = "--adaptation still.json --max-tree-depth 1 --warmup 0 --draws 1";
    folder.run(&format!("sample b.stan --chains 2 --output fit --force {still} {init}"));
    [1, 2].map(|chain| rows(folder, &format!("fit/chain-{chain}.csv"))[0][7..].to_vec())
}

fn bounded() -> Folder {
    let folder = Folder::new();
    let model = "model { a ~ normal(0, 1); b ~ normal(0, 1); to_vector(m) ~ normal(0, 1); }";
    folder.write("b.stan", format!("parameters {{ real a; real<lower=a> b; matrix[2, 2] m; }} {model}"));
    folder
}

#[test]
fn initial_values_may_be_partial_and_differ_by_chain() {
    let folder = bounded();
    folder.write("a.json", r#"{"a": 30, "m": [[1, 2], [3, 4]], "unused": 0}"#);
    folder.write("b.json", r#"{"b": -1}"#);
    let [first, second] = starts(&folder, "--init a.json --init b.json");
    assert!(first[0] == 30.0 && first[1] > 30.0 && first[2..] == [1.0, 3.0, 2.0, 4.0], "{first:?}");
    assert!(second[0] < -1.0 && (second[1] + 1.0).abs() < 1e-12, "{second:?}");
    assert_relative_eq!(starts(&folder, "--init 0")[1][..], [0.0, 1.0, 0.0, 0.0, 0.0, 0.0], epsilon = 1e-20);
    assert!(starts(&folder, "--init a.json --init 0.1").iter().all(|start| (start[1] - 31.0).abs() < 0.11));
}

#[test]
fn chains_start_from_an_earlier_fit_or_from_pathfinder() {
    let folder = bounded();
    folder.run("sample b.stan --chains 2 --warmup 30 --draws 5 --output old");
    assert_relative_eq!(
        starts(&folder, "--init old")[1][..],
        rows(&folder, "old/chain-2.csv")[4][7..],
        epsilon = 1e-12
    );
    let [first, second] = starts(&folder, "--init pathfinder");
    assert_ne!(first, second);
}

#[test]
fn unusable_controls_are_refused() {
    let folder = bounded();
    for (values, words) in [
        (r#"{"a": 2, "b": 1}"#, "initial values b b.stan:1"),
        (r#"{"m": [1, 2]}"#, "i.json `m` 2 x 2"),
        (r#"{"A": 1}"#, "i.json parameters"),
        ("{", "i.json JSON"),
    ] {
        folder.write("i.json", values);
        folder.refuse("sample b.stan --init i.json", words);
    }
    folder.write("i.json", "{}");
    folder.refuse("sample b.stan --init i.json --init i.json", "2 starts 4 chains");
    folder.refuse("sample b.stan --init -1", "radius -1");
    folder.refuse("sample b.stan --thin 0", "thinning");
    folder.refuse("sample b.stan --variables a,c", "`c`");
    folder.refuse("sample b.stan --adaptation i.json", "i.json metric `stepsize`");
    folder.write("i.json", r#"{"stepsize": 1, "inv_metric": [1]}"#);
    folder.refuse("sample b.stan --adaptation i.json", "metric 6 1");
}

#[test]
fn a_low_rank_metric_is_reused_exactly() {
    let folder = Folder::new();
    folder.write("r.stan", "parameters { real a, b; } model { a ~ normal(0, 1); b ~ normal(a, 0.01); }");
    folder.run("sample r.stan --draws 5 --output old");
    folder.run("sample r.stan --draws 5 --warmup 3 --adaptation old --output new");
    assert!(folder.read("old/chain-3_metric.json").contains("vector"));
    assert_eq!(folder.read("old/chain-3_metric.json"), folder.read("new/chain-3_metric.json"));
}

#[test]
fn rows_and_columns_are_chosen() {
    let folder = Folder::new();
    folder.run(&format!("{SAMPLE} --output fit --thin 3 --save-warmup --variables z"));
    let rows = rows(&folder, "fit/chain-1.csv");
    assert_eq!((rows.len(), &rows[0][7..]), (17 + 7, &[2.0, f64::INFINITY][..]));
}

#[test]
fn a_wide_or_long_fit_is_summarised_in_part_and_screened() {
    let folder = Folder::new();
    let stuck = "transformed parameters { vector[60] y = rep_vector(x[1], 60); y[40] = x[2] > 0; }";
    let model = "model { x[1] ~ normal(0, 1); abs(x[2]) ~ normal(1, 0.01); }";
    folder.write("w.stan", format!("parameters {{ vector[2] x; }} {stuck} {model}"));
    folder.write("low.json", r#"{"x": [0, -1]}"#);
    folder.write("high.json", r#"{"x": [0, 1]}"#);
    let sample = "sample w.stan --chains 2 --init low.json --init high.json";
    let summary = folder.run(&format!("{sample} --draws 10001"));
    for words in ["1 of the columns that are not shown", "y[40] worst", "55 more of y", "one draw in 2", "all 20002"] {
        assert!(summary.contains(words), "{summary}");
    }
    assert!(mentions(&folder.run(&format!("{sample} --full-summary")), "y[59]"));
}

#[test]
fn a_failing_chain_keeps_its_draws() {
    let folder = Folder::new();
    let unlucky = r#"generated quantities { if (uniform_rng(0, 1) < 0.01) fatal_error("unlucky"); }"#;
    folder.write("f.stan", format!("parameters {{ real x; }} model {{ x ~ normal(0, 1); }} {unlucky}"));
    folder.refuse("sample f.stan --chains 1 --output fit", "saved fit chain 1 unlucky");
    let count = rows(&folder, "fit/chain-1.csv").len();
    assert!(count > 0 && folder.read("fit/chain-1_config.json").contains(&format!("\"num_samples\": {count},")));
}

#[cfg(unix)]
mod unix {
    use std::process::{Command, Stdio};
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn ctrl_c_keeps_whole_files() {
        let folder = Folder::new();
        let mut command = folder.command("sample m.stan --data d.json --chains 1 --draws 1000000000 --output fit");
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        while !folder.0.path().join("fit/chain-1.csv").exists() && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(5));
        }
        Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(130));
        assert!(mentions(&String::from_utf8_lossy(&output.stderr), "saved fit interrupted"));
        assert!(!rows(&folder, "fit/chain-1.csv").is_empty() && folder.read("fit/chain-1.csv").contains("Elapsed"));
    }

    #[test]
    fn a_file_that_cannot_grow_keeps_whole_rows() {
        let folder = Folder::new();
        let script = "ulimit -f 40; exec \"$0\" sample m.stan --data d.json --chains 1 --output fit";
        let mut shell = Command::new("sh");
        let output =
            shell.args(["-c", script, env!("CARGO_BIN_EXE_stanlift")]).current_dir(&folder.0).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(mentions(&String::from_utf8_lossy(&output.stderr), "saved could not write chain-1.csv"));
        assert!((100..1000).contains(&rows(&folder, "fit/chain-1.csv").len()));
    }
}

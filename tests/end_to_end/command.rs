//! The command, run in a folder of its own.

mod algorithms;
mod diagnostics;
mod guide;
mod handlers;
#[cfg(unix)]
mod limits;
mod sampling;
mod svi;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use expect_test::expect;
use tempfile::TempDir;

use crate::support::mentions;

const MODEL: &str = r#"
data { real y; }
parameters { real<lower=0> rate; }
model { if (rate > 100) reject("too fast"); y ~ exponential(rate); }
generated quantities { array[2] real z = {y, positive_infinity()}; }"#;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("m.stan", MODEL);
        folder.write("d.json", r#"{"y": 2}"#);
        folder.write("at.json", "[[0]]");
        folder
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn list(&self, name: &str) -> String {
        let entries = fs::read_dir(self.0.path().join(name)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names.join(" ")
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stanlift"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// The standard output of a command that succeeds.
    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    #[track_caller]
    fn refuse(&self, arguments: &str, words: &str) {
        let output = self.command(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && mentions(&message, words), "{}: {message}", output.status);
    }
}

const SAMPLE: &str = "sample m.stan --data d.json --warmup 50 --draws 20";

#[test]
fn points_are_answered_in_json() {
    let folder = Folder::new();
    let mut output =
        folder.run("inspect m.stan --data d.json") + &folder.run("constrain m.stan --data d.json --at at.json");
    folder.write("at.json", "[[0], [5]]");
    output += &folder.run("log-density m.stan --data d.json --at at.json --no-jacobian");
    expect![[r#"
        {"dim": 1, "columns": 3, "parameters": [{"name":"rate","sizes":[],"type":"real"}], "transformed_parameters": [], "generated_quantities": [{"name":"z","sizes":[2],"type":"real"}]}
        {"rate": 1.0, "z.1": 2.0, "z.2": "Inf"}
        {"lp": -2.0, "grad": [-1.0]}
        {"error": "too fast\n --> m.stan:4:25\n  |\n4 | model { if (rate > 100) reject(\"too fast\"); y ~ exponential(rate); }\n  |                         ^"}
    "#]].assert_eq(&output);
}

#[test]
fn files_are_read_however_windows_saves_them() {
    let (folder, command) = (Folder::new(), "log-density m.stan --data d.json --at at.json");
    let plain = folder.run(command);
    let files = ["m.stan", "d.json", "at.json"].map(|name| (name, folder.read(name).replace('\n', "\r\n")));
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for encode in [String::into_bytes, utf16] {
        files.iter().for_each(|(name, text)| folder.write(name, encode(format!("\u{feff}{text}"))));
        assert_eq!(folder.run(command), plain);
    }
    folder.write("d.json", b"{\"by\": \"M\xfcller\", \"y\": 2}");
    assert_eq!(folder.run(command), plain);
}

#[test]
fn bench_times_only_points_that_have_a_gradient() {
    let folder = Folder::new();
    assert!(mentions(&folder.run("bench m.stan --data d.json --at at.json"), "compile_ms gradient_ns"));
    folder.write("at.json", "[[5]]");
    folder.refuse("bench m.stan --data d.json --at at.json", "too fast");
}

#[test]
fn emit_prints_each_stage() {
    let folder = Folder::new();
    assert!(folder.run("emit m.stan --data d.json --after lower").contains("fn log_density"));
    assert!(folder.run("emit m.stan --data d.json --function unconstrain --after all").starts_with("// after lower"));
    folder.refuse("emit m.stan --data d.json --after varnish", "varnish lower");
}

#[test]
fn passes_are_listed_and_chosen() {
    let (folder, emit) = (Folder::new(), "emit m.stan --data d.json --after all");
    let names =
        |text: String, word: fn(&str) -> Option<&str>| text.lines().filter_map(word).collect::<Vec<_>>().join(",");
    let stages = |flags: &str| names(folder.run(&format!("{emit} {flags}")), |line| line.strip_prefix("// after "));
    let listed = names(folder.run("passes"), |line| line.split(' ').next());
    assert_eq!(stages(""), format!("lower,{listed}"));
    assert_eq!(
        stages("--passes unroll,differentiate,polish,simplify --skip-pass polish"),
        "lower,unroll,differentiate,simplify"
    );
    folder.refuse(&format!("{emit} --passes vectorise,differentiate"), "`vectorise` after `differentiate`");
    folder.refuse(&format!("{emit} --skip-pass differentiate"), "`differentiate` once");
    folder.refuse(&format!("{emit} --passes differentiate,varnish"), "varnish polish");
}

#[test]
fn explain_reports_the_time() {
    assert!(mentions(&Folder::new().run("explain m.stan --data d.json"), "One gradient takes"));
}

#[test]
fn includes_are_found_on_the_path_and_beside_the_program() {
    let folder = Folder::new();
    folder.write("models/main.stan", "#include a.stan\n#include b.stan\n");
    folder.write("models/a.stan", "parameters { real x; }");
    folder.write("library/b.stan", "model { x ~ std_normal(); }");
    assert_eq!(folder.run("check models/main.stan --include-path library"), "");
    folder.refuse("check models/main.stan", "b.stan main.stan:2:1");
}

fn chain_files(chains: usize) -> String {
    Vec::from_iter((1..=chains).map(|n| format!("chain-{n}.csv chain-{n}_config.json chain-{n}_metric.json"))).join(" ")
}

#[test]
fn each_run_gets_a_new_folder() {
    let folder = Folder::new();
    assert!(mentions(&folder.run(SAMPLE), "r_hat rate z[1]"));
    folder.run(&format!("{SAMPLE} --chains 1"));
    assert_eq!(folder.list("m-fit"), chain_files(4));
    assert_eq!(folder.list("m-fit-2"), chain_files(1));
    let csv = folder.read("m-fit/chain-2.csv");
    let rows: Vec<_> = csv.lines().filter(|line| !line.starts_with('#')).collect();
    assert!(rows.len() == 21 && rows[0].ends_with("energy__,rate,z.1,z.2") && csv.contains("Elapsed Time"), "{csv}");
}

#[test]
fn results_are_replaced_only_by_force_and_only_by_draws() {
    let folder = Folder::new();
    folder.write("fit/notes.csv", "mine");
    folder.run(&format!("{SAMPLE} --output fit"));
    let first = folder.read("fit/chain-1.csv");
    folder.refuse(&format!("{SAMPLE} --output fit"), "fit --force");
    folder.write("negative.json", r#"{"y": -2}"#);
    folder.refuse("sample m.stan --data negative.json --output fit --force", "exponential -2 m.stan:4");
    assert_eq!(folder.read("fit/chain-1.csv"), first);
    folder.run(&format!("{SAMPLE} --output fit --force --chains 2"));
    assert_eq!(folder.list("fit"), chain_files(2) + " notes.csv");
}

#[test]
fn bad_input_is_refused_and_leaves_nothing_behind() {
    let folder = Folder::new();
    folder.write("bad.stan", "model {\n  y ~ normal(0, 1);\n}");
    folder.write("bad.json", r#"{"y": -2}"#);
    let before = folder.list("");
    folder.refuse("sample absent.stan", "absent.stan");
    folder.refuse("sample bad.stan", "bad.stan:2:3");
    folder.refuse("sample m.stan", "`y` --data");
    folder.refuse("sample m.stan --data m.stan", "m.stan JSON line 2");
    folder.refuse("sample m.stan --data bad.json --output new/fit", "initial -2");
    folder.refuse("sample m.stan --data d.json --chains 0", "chains");
    folder.refuse("sample m.stan --data d.json --draws 0", "draws least 1");
    folder.refuse("sample m.stan --data d.json --output d.json/fit", "use d.json/fit");
    folder.refuse("sample m.stan --backend abacus", "abacus interp");
    folder.refuse("constrain m.stan --data d.json --at d.json", "d.json points");
    assert_eq!(folder.list(""), before);
    folder.write("at.json", "[[0], [1, 2]]");
    folder.refuse("log-density m.stan --data d.json --at at.json", "point 2");
}

#[test]
fn a_closed_pipe_is_no_crash() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::new();
    let mut command = folder.command("inspect m.stan --data d.json");
    let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).stdin(Stdio::null()).status().unwrap();
    assert_eq!(status.code(), Some(1));
}

#[test]
fn every_example_samples() {
    let (folder, examples) = (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"));
    let paths = fs::read_dir(examples).unwrap().map(|entry| entry.unwrap().path());
    for program in paths.filter(|path| path.extension().is_some_and(|extension| extension == "stan")) {
        let mut command = folder.command("sample --chains 1 --warmup 20 --draws 5 --max-tree-depth 4");
        let output = command.arg(&program).arg("--data").arg(program.with_extension("json")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert!(folder.list("").contains("eight_schools-fit"));
}

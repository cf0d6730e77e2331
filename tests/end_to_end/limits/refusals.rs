//! Past a limit, each subcommand ends with an error, in 2 GB of address space.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::each;
use crate::support::mentions;

/// The subcommands that run the `model` block, but not the generated quantities.
const SCORE: &[&str] = &[
    "log-density --at at.json",
    "log-density --at at.json --backend interp",
    "trace --at at.json",
    "bench --at at.json",
    "predict --prior",
    "predict --fit fit.csv",
];
/// Those that run the generated quantities, but not the `model` block.
const GENERATE: &[&str] =
    &["constrain --at at.json", "constrain --at at.json --backend interp", "generate --fit fit.csv"];
/// Those that run both.
const INFER: &[&str] = &["sample --warmup 20", "optimize", "laplace", "pathfinder", "svi --steps 20"];
/// Those that only bind the data, and compile.
const BIND: &[&str] = &["inspect", "explain", "emit"];

const ALL_THAT_BIND: &[&[&str]] = &[SCORE, GENERATE, INFER, BIND];

struct Job(TempDir);

impl Job {
    fn new(source: &str) -> Self {
        Self(TempDir::new().unwrap())
            .with("m.stan", source)
            .with("d.json", r#"{"y": 1, "v": [1]}"#)
            .with("at.json", "[[0.5]]")
            .with("fit.csv", "lp__,x\n0,0.5\n0,0.25\n")
    }

    /// A small model, with this text at the start of `block`.
    fn in_block(block: &str, text: &str, functions: &str) -> Self {
        let blocks = [
            ("functions", functions),
            ("data", "real y;"),
            ("transformed data", ""),
            ("parameters", "real x;"),
            ("transformed parameters", ""),
            ("model", "x ~ normal(0, 1); y ~ normal(x, 1);"),
            ("generated quantities", "real z = x;"),
        ];
        let write = |(name, rest)| format!("{name} {{\n{}\n{rest}\n}}\n", if name == block { text } else { "" });
        Self::new(&blocks.map(write).concat())
    }

    fn with(self, name: &str, text: &str) -> Self {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    #[track_caller]
    fn refuse(&self, arguments: &str, words: &str) {
        // Not every system lets the address space be capped.
        let script = format!("ulimit -v 2000000 2>/dev/null; rm -rf m-*; exec \"$0\" {arguments}");
        let mut command = Command::new("sh");
        let output =
            command.args(["-c", &script, env!("CARGO_BIN_EXE_stanlift")]).current_dir(&self.0).output().unwrap();
        // A subcommand that answers for each point gives an error as that point's answer.
        let (status, text) =
            if output.stdout.starts_with(br#"{"error""#) { (0, output.stdout) } else { (1, output.stderr) };
        let text = String::from_utf8_lossy(&text);
        assert!(
            output.status.code() == Some(status) && mentions(&text, words),
            "{arguments}: {}: {text}",
            output.status
        );
    }

    #[track_caller]
    fn refuse_in(&self, subcommands: &[&[&str]], words: &str) {
        for subcommand in subcommands.concat() {
            let (verb, options) = subcommand.split_once(' ').unwrap_or((subcommand, ""));
            self.refuse(&format!("{verb} m.stan --data d.json {options}"), words);
        }
    }

    #[track_caller]
    fn refuse_to_check(&self, words: &str) {
        self.refuse("check m.stan", words);
        self.refuse("loo fit.csv --model m.stan --data d.json", words);
        self.refuse_in(ALL_THAT_BIND, words);
    }
}

fn nested(open: &str, inner: &str, close: &str) -> String {
    format!("{}{inner}{}", open.repeat(100_000), close.repeat(100_000))
}

#[test]
fn deep_brackets() {
    let expressions = [("(", ")"), ("{", "}"), ("[", "]"), ("exp(", ")"), ("(", ",)"), ("v[", "]")];
    let statements = expressions.map(|(open, close)| format!("print({});", nested(open, "1", close)));
    let others = [nested("{", "", "}"), nested("if (1) ", ";", ""), nested("tuple(", "real", ",)") + " t;"];
    for statement in statements.iter().chain(&others) {
        Job::in_block("model", statement, "").refuse_to_check("nested 1000 m.stan:");
    }
}

#[test]
fn deep_operations_and_types() {
    let operations = format!("target += {};", nested("-", "x", ""));
    Job::in_block("model", &operations, "").refuse_to_check("7000 levels m.stan:");
    let literal = format!("print({}x{});", "{".repeat(900), "}".repeat(900));
    Job::in_block("model", &literal, "").refuse_to_check("64 dimensions m.stan:");
}

#[test]
fn deep_data() {
    for value in [nested("[", "1", "]"), nested(r#"{"1": "#, "1", "}")] {
        let job = Job::in_block("data", "", "").with("d.json", &format!(r#"{{"y": {value}}}"#));
        job.refuse_in(ALL_THAT_BIND, "d.json line 1 128");
    }
}

const HUGE: [&str; 4] = [
    "vector[2000000000]",
    "matrix[100000, 100000]",
    "array[65536, 65536] matrix[65536, 65536]",
    "array[2147483647] tuple(complex_matrix[2147483647, 2147483647], real)",
];

#[test]
fn huge_variables_of_the_blocks() {
    for declaration in HUGE.map(|ty| format!("{ty} v;")) {
        Job::in_block("data", &declaration, "").refuse_in(ALL_THAT_BIND, "`v` in the data, but m.stan:");
        for block in ["transformed data", "parameters", "transformed parameters", "generated quantities"] {
            Job::in_block(block, &declaration, "").refuse_in(ALL_THAT_BIND, "too large m.stan:");
        }
    }
}

#[test]
fn huge_local_variables() {
    for ty in HUGE {
        let (local, words) = (format!("{{ {ty} v; print(v); }}"), "v: too large m.stan:");
        for (text, function) in [(local.as_str(), String::new()), ("f();", format!("void f() {local}"))] {
            Job::in_block("transformed data", text, &function).refuse_in(ALL_THAT_BIND, words);
            Job::in_block("model", text, &function).refuse_in(&[SCORE, INFER], words);
            Job::in_block("generated quantities", text, &function).refuse_in(&[GENERATE, INFER], words);
        }
    }
}

#[test]
fn endless_recursion() {
    let job = |block| Job::in_block(block, "real r = f(y); print(r);", "real f(real a) { return f(a + 1) + 1; }");
    job("transformed data").refuse_in(ALL_THAT_BIND, "recursion endless");
    job("model").refuse_in(&[SCORE, INFER], "recursion endless");
    job("generated quantities").refuse_in(&[GENERATE, INFER], "recursion endless");
}

#[test]
fn endless_includes() {
    let cycle = Job::new("#include a.stan\n").with("a.stan", "#include b.stan\n").with("b.stan", "#include a.stan\n");
    cycle.refuse_to_check("`a.stan` includes itself b.stan:1:");
    let twice = |job: Job, k| job.with(&format!("{k}"), &format!("#include {}\n", k - 1).repeat(2));
    (1..=50).fold(Job::new("#include 50\n").with("0", ""), twice).refuse_to_check("included 10000 times");
}

#[test]
fn functions_that_multiply_or_deepen_their_calls() {
    let job = |count, body: fn(i32) -> String| {
        let functions = each(count, |k| format!("real f{k}(real a) {{ return {}; }}\n", body(k - 1)));
        Job::in_block(
            "model",
            &format!("target += f{count}(x);"),
            &format!("real f0(real a) {{ return a; }} {functions}"),
        )
    };
    job(100, |k| format!("f{k}(a) + f{k}(a)")).refuse_to_check("4000000 each call m.stan:");
    job(5000, |k| format!("f{k}(a)")).refuse_to_check("7000 levels m.stan:");
}

#[test]
fn long_programs() {
    Job::new(&" ".repeat(17 << 20)).refuse("check m.stan", "longer than 16777216 bytes");
    Job::in_block("model", &"-".repeat(15 << 20), "").refuse("check m.stan", "4000000 symbols m.stan:");
}

//! The interpreter's runs, errors and tape, on programs whose answers are known.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use approx::assert_relative_eq;
use stanlift_interp::{Interpreter, Malformed, RunError, TapeGradient};
use stanlift_ir::{EntryError, Environment, Executable, Module, Origin, Severity, Stop, Verified};
use stanlift_kernels::random::{NORMAL, Rng};

fn environment() -> Environment {
    Environment::silent(Rng::new(1, 0))
}

fn module(text: &str) -> Verified {
    text.parse::<Module>().unwrap().verify().unwrap()
}

/// An entry point with a growable output `y`, followed by `rest`.
fn collect_in(environment: &mut Environment, body: &str, rest: &str) -> Result<Vec<f64>, RunError> {
    let text = format!("fn main(q: real[2]) mut(y: real[+]) {{ {body} }}\n{rest}");
    Interpreter::new(module(&text)).unwrap().collect(&[2.0, 3.0], environment)
}

fn collect(body: &str, rest: &str) -> Result<Vec<f64>, RunError> {
    collect_in(&mut environment(), body, rest)
}

/// The value and gradient at `a` = 2, `b` = 3 of a density that adds `r` to its target.
fn tape(body: &str, rest: &str) -> Result<[f64; 3], RunError> {
    let text = format!(
        "fn density(q: real[2]) mut(target: real[1]) {{ a = load q[0]; b = load q[1]; {body}; add_to target[0], r }}
        {rest}"
    );
    let mut gradient = [f64::NAN; 2];
    let value = Interpreter::new(module(&text)).unwrap().gradient(&[2.0, 3.0], &mut gradient, &mut environment())?;
    Ok([value, gradient[0], gradient[1]])
}

#[track_caller]
fn assert_tape(body: &str, rest: &str, expected: [f64; 3]) {
    assert_relative_eq!(tape(body, rest).unwrap()[..], expected[..], max_relative = 1e-9);
}

fn failed(severity: Severity, message: &str, origin: u32) -> RunError {
    RunError::Failed { severity, message: message.to_owned(), origin: Some(Origin(origin)) }
}

#[test]
fn loops_run_their_trips() {
    let body = "reserve y, 3; for i in -1 { add_to y[0], 1.0 }; for i in 4 { for j in i { add_to y[1], 1.0 } }
        while { add_to y[2], 2.0; x = load y[2]; again = lt x, 5.0; yield again }";
    assert_eq!(collect(body, ""), Ok(vec![0.0, 6.0, 6.0]));
}

#[test]
fn pairs_work_lane_by_lane() {
    let body = "reserve y, 3; p = load2 q[0]; limit = pack 2.5, 2.5; small = lt p, limit
        s = call swap(p); r = select small, p, s; t = if true { yield s } else { yield p }
        store y[0], r; add_to y[1], t";
    let swap = "fn swap(p: real2) -> real2 { a = first p; b = second p; s = pack b, a; return s }";
    assert_eq!(collect(body, swap), Ok(vec![2.0, 5.0, 2.0]));
}

#[test]
fn maps_and_draws_use_their_routines() {
    let normal = (NORMAL.draw)(&mut environment().rng, [0.0; 3]);
    let body = "reserve y, 3; map pow[2](q, q) mut(y); z = draw normal(); store y[2], z";
    assert_eq!(collect(body, ""), Ok(vec![4.0, 27.0, normal]));
}

#[test]
fn an_unwritten_real_is_nan() {
    let body = "for i in 2 { a = alloc real[1]; x = load a[0]; store a[0], 1.0; reserve y, 1; store y[0], x }";
    assert!(collect(body, "").unwrap()[0].is_nan());
}

#[test]
fn text_is_printed_or_explains_a_failure() {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&lines);
    let printer = Arc::new(move |line: &str| sink.lock().unwrap().push(line.to_owned()));
    let body = r#"write "{} and "(1); write "{}"(0.5); print; write "so "; check false else fatal "{}"(true) @4"#;
    let outcome = collect_in(&mut Environment { printer, ..environment() }, body, "");
    assert_eq!(outcome, Err(failed(Severity::Fatal, "so 1", 4)));
    assert_eq!(*lines.lock().unwrap(), ["1 and 0.5"]);
}

#[test]
fn a_kernel_fails_in_its_context() {
    let outcome = collect(r#"a = alloc real[1] fill -1.0; reserve y, 1; kernel cholesky[1](a) mut(y) "L: " @9"#, "");
    assert_eq!(outcome, Err(failed(Severity::Reject, "L: the matrix is not positive definite", 9)));
}

#[test]
fn undefined_steps_are_reported() {
    let out_of_range = |index, len| Err(Malformed::OutOfRange { index, len }.into());
    assert_eq!(collect("x = load q[-1]", ""), out_of_range(-1, 2));
    assert_eq!(collect("x = load2 q[1]", ""), out_of_range(2, 2));
    assert_eq!(collect("map exp[1](q) mut(y)", ""), out_of_range(0, 0));
    assert_eq!(collect("a = alloc int[] -1", ""), Err(Malformed::NegativeLength(-1).into()));
}

#[test]
fn limits_stop_a_run() {
    let down = "fn down(n: int) { more = ilt 1, n; if more { m = isub n, 1; call down(m) } }";
    let to_depth = |depth| collect(&format!("call down({depth})"), down);
    assert_eq!(to_depth(Environment::MAX_CALL_DEPTH), Ok(vec![]));
    assert_eq!(to_depth(Environment::MAX_CALL_DEPTH + 1), Err(Stop::TooDeep.into()));
    assert_eq!(collect("reserve y, 9223372036854775807", ""), Err(Stop::OutOfMemory.into()));
    let mut cancelled = environment();
    cancelled.cancelled.store(true, Ordering::Relaxed);
    assert_eq!(collect_in(&mut cancelled, "while { yield true }", ""), Err(Stop::Cancelled.into()));
}

#[test]
fn the_tape_follows_memory_and_calls() {
    let body = "c = alloc real[2] fill a; for i in 2 { call scale(b) mut(c) }; add_to c[0], a; r = load c[0]";
    let scale = "fn scale(x: real) mut(c: real[]) { old = load c[0]; new = mul old, x; store c[0], new }";
    assert_tape(body, scale, [20.0, 10.0, 12.0]);
    assert_tape("c = alloc real[2]; map log[2](q) mut(c); store c[0], 1.0; r = load c[0]", "", [1.0, 0.0, 0.0]);
    assert_tape("r = pow a, b", "", [8.0, 12.0, 8.0 * 2.0_f64.ln()]);
}

#[test]
fn the_tape_ignores_what_the_result_does_not_depend_on() {
    assert_tape("n = neg a; bad = sqrt n; r = select true, b, bad", "", [3.0, 0.0, 1.0]);
    assert_tape("c = detach a; f = floor b; s = mul c, f; r = mul s, a", "", [12.0, 6.0, 0.0]);
}

#[test]
fn the_tape_keeps_a_kernels_operands() {
    let body = "x = alloc real[2] fill a; c = alloc real[1]; kernel matmul[1, 2, 1](x, q) mut(c)
        store x[0], 100.0; r = load c[0]";
    assert_tape(body, "", [10.0, 7.0, 2.0]);
}

#[test]
fn a_pullback_adds_to_the_wanted_adjoints() {
    let body = "c = alloc real[1] fill 13.0; seed = alloc real[1] fill 10.0; none = alloc real[0]
        reserve y, 2; store y[0], 1.0; pullback matmul[1, 2, 1](q, q) gave(c) seeds(seed) mut(none, y)";
    assert_eq!(collect(body, ""), Ok(vec![21.0, 30.0]));
}

/// Sets `r` to the root of `callback`'s function of one variable, with `q` for its parameters.
fn solve(callback: &str) -> String {
    format!(
        "controls = table controls; guess = alloc real[1] fill 1.0; root = alloc real[1]; jacobian = alloc real[2]
        kernel solve_newton[](q, guess, controls, guess) mut(root, jacobian) callback({callback}); r = load root[0]"
    )
}

const CONTROLS: &str = "table controls: real = [1e-12, 1e-12, 100.0]";

#[test]
fn a_solver_is_differentiated_by_a_nested_tape_or_its_jacobian() {
    let functions = format!(
        "{CONTROLS}
        fn line(x: real[], fixed: real[]) mut(y: real[]) {{
            u = load x[0]; a = load x[1]; b = load x[2]; au = mul a, u; r = sub au, b; store y[0], r
        }}
        fn line_jacobian(x: real[], fixed: real[]) mut(y: real[], dx: real[]) {{
            call line(x, fixed) mut(y); u = load x[0]; a = load x[1]
            store dx[0], a; store dx[1], u; store dx[2], -1.0
        }}"
    );
    for callback in ["line", "line, line_jacobian"] {
        assert_tape(&solve(callback), &functions, [1.5, -0.75, 0.5]);
    }
}

#[test]
fn a_callback_fails_in_its_own_words() {
    let user = |body: &str| format!("{CONTROLS}\nfn user(q: real[], fixed: real[]) mut(y: real[]) {{ {body} }}");
    let rejection = tape(&solve("user"), &user(r#"check false else reject "no" @5"#));
    assert_eq!(rejection, Err(failed(Severity::Reject, "no", 5)));
    assert_eq!(collect(&solve("user"), &user(&solve("user"))), Err(Stop::TooDeep.into()));
}

#[test]
fn a_taped_density_is_an_executable_gradient() {
    let density = "fn f(q: real[2]) mut(target: real[1]) {
        a = load q[0]; ok = lt a, 5.0; check ok else reject; r = mul a, a; add_to target[0], r
    }";
    let mut instance = Arc::new(TapeGradient::new(module(density)).unwrap()).instantiate().unwrap();
    let mut gradient = [7.0; 2];
    assert_eq!(instance.run(&[6.0, 1.0], &mut gradient, &mut environment()), Err(Stop::Failed(Severity::Reject)));
    assert_eq!(instance.run(&[3.0, 1.0], &mut gradient, &mut environment()), Ok(9.0));
    assert_relative_eq!(gradient[..], [6.0, 0.0][..]);
    assert_eq!(TapeGradient::new(module("fn f(q: real[2]) mut(y: real[2]) {}")).err(), Some(EntryError::Target));
}

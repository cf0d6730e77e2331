//! Recursion, cancellation, printing, draws and callbacks.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use stanlift::ir::{Environment, Severity, Stop};
use stanlift_kernels::random::Rng;

use crate::{on_a_small_stack, on_each_backend, on_each_backend_as, parse};

const REJECTED: Stop = Stop::Failed(Severity::Reject);
const FATAL: Stop = Stop::Failed(Severity::Fatal);

/// Sums the numbers up to the input, each of which waits in a buffer of its own call.
const RECURSION: &str = "
    fn f(q: real[1]) mut(out: real[1]) { x = load q[0]; y = call sum(x); store out[0], y }
    fn sum(x: real) -> real {
      own = alloc real[2]; last = lt x, 1.0
      for i in 2 { store own[i], x }
      total = if last { yield 0.0 } else { z = sub x, 1.0; rest = call sum(z); y = load own[1]; t = add y, rest; yield t }
      return total
    }";

#[test]
fn recursion_goes_to_the_limit_and_no_further() {
    let deepest = f64::from(Environment::MAX_CALL_DEPTH - 1);
    on_each_backend(RECURSION, |runner| {
        for _ in 0..2 {
            assert_eq!(runner.run(&[deepest]), Ok([deepest * (deepest + 1.0) / 2.0]));
            assert_eq!(runner.run::<1>(&[deepest + 1.0]), Err(Stop::TooDeep));
        }
    });
}

#[test]
fn an_endless_recursion_with_large_frames_stops_on_a_small_stack() {
    let (loads, sums): (String, String) =
        (0..200).map(|k| (format!("x{k} = load q[{k}]; "), format!("add_to out[0], x{k}; "))).collect();
    let text = format!("fn f(q: real[200]) mut(out: real[1]) {{ {loads} call f(q) mut(out); {sums} }}");
    on_each_backend(&text, |runner| assert_eq!(on_a_small_stack(|| runner.run::<1>(&[0.0; 200])), Err(Stop::TooDeep)));
}

#[test]
fn a_frame_may_be_larger_than_its_thread_s_stack() {
    const PAIRS: usize = 5000;
    let (loads, sums): (String, String) =
        (0..PAIRS).map(|k| (format!("x{k} = load2 q[{k}]\n"), format!("add_to out[0], x{k}\n"))).collect();
    let text = format!(
        "fn f(q: real[{}]) mut(out: real[2]) {{ {loads} print; zero = pack 0.0, 0.0; store out[0], zero; {sums} }}",
        PAIRS + 1
    );
    let input = vec![1.0; PAIRS + 1];
    on_each_backend_as(&parse(&text), |runner| {
        assert_eq!(on_a_small_stack(|| runner.run(&input)), Ok([PAIRS as f64; 2]))
    });
}

#[test]
fn a_long_loop_makes_each_trip_once_between_its_polls() {
    let text = "
        fn f(q: real[1]) mut(out: real[1]) {
          x = load q[0]; n = to_int x; store out[0], 0.0
          for i in n { y = to_real i; z = round y; add_to out[0], z }
        }";
    on_each_backend(text, |runner| {
        for n in [0.0, 1.0, 55_187.0, 55_188.0, 55_189.0, 170_000.0] {
            assert_eq!(runner.run(&[n]), Ok([n * (n - 1.0) / 2.0]));
        }
    });
}

#[test]
fn cancelling_ends_an_endless_loop_and_a_long_run_of_calls() {
    for endless in ["while { yield goes_on }", "if goes_on { for i in 1000000000000 { call idle() } }"] {
        let text = format!(
            "fn f(q: real[1]) mut(out: real[0]) {{ x = load q[0]; goes_on = lt 0.0, x; call idle(); print; {endless} }}
             fn idle() {{ }}"
        );
        on_each_backend(&text, |runner| {
            let cancelled = Arc::clone(&runner.environment.cancelled);
            runner.environment.printer = Arc::new(move |_| cancelled.store(true, Ordering::Relaxed));
            assert_eq!(runner.run::<0>(&[1.0]), Err(Stop::Cancelled));
            assert_eq!(runner.run::<0>(&[0.0]), Err(Stop::Cancelled));
            runner.environment = Environment::silent(Rng::new(0, 0));
            assert_eq!(runner.run(&[0.0]), Ok([]));
        });
    }
}

#[test]
fn printing_joins_the_pending_text_and_a_failure_leaves_none() {
    let text = r#"
        fn f(q: real[1]) mut(out: real[0]) {
          x = load q[0]; n = to_int x; positive = lt 0.0, x; small = lt x, 9.0
          write "{} and {}"(x, n); write ": {}"(positive)
          check positive else reject; check small else fatal
          print; print
        }"#;
    on_each_backend(text, |runner| {
        assert_eq!([-1.0, 10.0, 2.5].map(|x| runner.run(&[x])), [Err(REJECTED), Err(FATAL), Ok([])]);
        assert_eq!(runner.printed(), ["2.5 and 2: 1", ""]);
    });
}

#[test]
fn a_panic_of_the_printer_reaches_the_caller() {
    on_each_backend("fn f(q: real[0]) mut(out: real[0]) { print }", |runner| {
        runner.environment.printer = Arc::new(|_| std::panic::resume_unwind(Box::new(7)));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runner.run::<0>(&[])));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&7));
    });
}

#[test]
fn draws_come_from_the_environment() {
    let text = "
        fn f(q: real[0]) mut(out: real[3]) {
          a = draw normal(); b = draw beta(2.0, 5.0); c = draw hypergeometric(20.0, 30.0, 40.0)
          store out[0], a; store out[1], b; store out[2], c
        }";
    let mut draws = Vec::new();
    on_each_backend(text, |runner| draws.push([(); 2].map(|()| runner.run::<3>(&[]).unwrap())));
    assert_ne!(draws[0][0], draws[0][1]);
    assert_eq!(draws, vec![draws[0]; draws.len()]);
}

/// Integrates `integrand`, which defines `r` from `t` and the parameter `p`, over the unit interval.
fn integral(integrand: &str) -> String {
    format!(
        "table tolerance: real = [1e-6]
         table zero: real = [0.0]
         table one: real = [1.0]
         fn f(q: real[1]) mut(out: real[1]) {{
           none = alloc real[0]; jacobian = alloc real[1]; controls = table tolerance; a = table zero; b = table one
           kernel integrate_1d[0, 0](q, none, controls, a, b) mut(out, jacobian) callback(g)
         }}
         fn g(x: real[], fixed: real[]) mut(y: real[]) {{ t = load x[0]; p = load x[2]; {integrand}; store y[0], r }}"
    )
}

/// Sets `r` to that integral with the parameter `p − 1`.
const INNER_INTEGRAL: &str =
    "less = sub p, 1.0; q = alloc real[1] fill less; v = alloc real[1]; call f(q) mut(v); r = load v[0]";

#[test]
fn a_callback_may_call_its_own_solver() {
    let text = integral(&format!("last = lt p, 1.0; r = if last {{ yield t }} else {{ {INNER_INTEGRAL}; yield r }}"));
    on_each_backend(&text, |runner| {
        for depth in [0.0, 1.0] {
            approx::assert_relative_eq!(runner.run::<1>(&[depth]).unwrap()[0], 0.5, max_relative = 1e-6);
        }
    });
}

#[test]
fn each_stop_in_a_callback_passes_through_its_solver() {
    for (integrand, stop) in [
        ("check false else reject; r = 0.0", REJECTED),
        ("check false else fatal; r = 0.0", FATAL),
        ("big = alloc real[] 1000000000000; r = load big[0]", Stop::OutOfMemory),
        (INNER_INTEGRAL, Stop::TooDeep),
    ] {
        let text =
            integral(&format!("fails = lt p, 0.0; r = if fails {{ {integrand}; yield r }} else {{ yield 1.0 }}"));
        on_each_backend(&text, |runner| {
            assert_eq!(on_a_small_stack(|| runner.run::<1>(&[-1.0])), Err(stop));
            approx::assert_relative_eq!(runner.run::<1>(&[1.0]).unwrap()[0], 1.0, max_relative = 1e-6);
        });
    }
}

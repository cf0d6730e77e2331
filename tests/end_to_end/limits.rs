//! Programs and data as large as generators write them work, and larger ones are refused.

#[cfg(all(feature = "cli", unix))]
mod refusals;

use std::io;

use approx::assert_relative_eq;
use stanlift::{Backend, Data, Model, Program, Settings};

use crate::support::{assert_says, model, ok};

/// The texts for 1 to `count`, end to end.
fn each(count: i32, text: impl Fn(i32) -> String) -> String {
    (1..=count).map(text).collect()
}

/// Checks the log density, and its derivative in the one parameter, at each of some points.
#[track_caller]
fn check(source: &str, points: &[f64], expected: impl Fn(f64) -> (f64, f64)) {
    for &backend in Backend::ALL {
        let model = model(source, backend);
        for &x in points {
            let ((value, gradient), (expected_value, slope)) = (ok(model.gradient(&[x])), expected(x));
            assert_relative_eq!(value, expected_value, max_relative = 1e-10);
            assert_relative_eq!(gradient[0], slope, max_relative = 1e-10);
        }
    }
}

#[test]
fn a_sum_of_5000_terms_has_its_gradient() {
    let sign = |k| if k % 3 == 0 { -1.0 } else { 1.0 };
    let terms = each(4999, |k| format!(" {} sin({k} * x)", if sign(k) < 0.0 { '-' } else { '+' }));
    check(&format!("parameters {{ real x; }} model {{ target += 1{terms}; }}"), &[0.3], |x| {
        let term = |k| (sign(k) * (f64::from(k) * x).sin(), sign(k) * f64::from(k) * (f64::from(k) * x).cos());
        (1..5000).map(term).fold((1.0, 0.0), |(value, slope), term| (value + term.0, slope + term.1))
    });
}

#[test]
fn a_long_sum_may_widen_from_ints_to_vectors() {
    let sum = format!("0{}{}{}", " + 1".repeat(250), " - x - 1".repeat(250), " + [x, 1]' - 2 * x".repeat(250));
    check(&format!("parameters {{ real x; }} model {{ target += {sum}; }}"), &[0.25], |x| {
        (250.0 - 1250.0 * x, -1250.0)
    });
}

#[test]
fn each_term_of_a_long_sum_is_an_observation() {
    let terms = each(250, |k| format!("normal_lpdf(y[{k}] | x, 1) + "));
    let source = format!("data {{ vector[250] y; }} parameters {{ real x; }} model {{ target += {terms} 0; }}");
    let model = ok(Model::new(&source, &Data::new().with("y", vec![1.0; 250]), Backend::default()));
    let fit = ok(model.sample(&Settings { chains: 1, warmup: 20, draws: 2, ..Settings::default() }));
    assert_eq!(ok(model.log_likelihood(&fit)).names.len(), 250);
}

#[test]
fn a_chain_of_500_branches_takes_the_first_that_holds() {
    let points = [0.5, 99.5, 100.5, 250.5, 499.5, 500.5];
    let expected = |x: f64| (x.ceil() * x * x, x.ceil() * 2.0 * x);
    let chain = each(500, |k| format!("if (x < {k}) target += {k} * x * x; else "));
    check(&format!("parameters {{ real x; }} model {{ {chain} target += 501 * x * x; }}"), &points, expected);

    let guards = each(500, |k| format!("if (x < {k}) return {k} * x * x;"));
    let function = format!("real f(real x) {{ {guards} return 501 * x * x; }}");
    check(
        &format!("functions {{ {function} }} parameters {{ real x; }} model {{ target += f(x); }}"),
        &points,
        expected,
    );
}

#[test]
fn a_long_chain_can_leave_a_loop() {
    let body = |k| ["continue;", "{ target += x; break; }", "target += 10 * x;"][k as usize % 3];
    let chain = each(250, |k| format!("if (x + i < {k}) {} else ", body(k)));
    let source = format!("parameters {{ real x; }} model {{ for (i in 0:3) {{ {chain}; target += 100 * x; }} }}");
    // From the branch numbered 2 modulo 3, the trips add, continue and break. Past the last, all four fall through.
    check(&source, &[1.5, 100.5, 199.5, 300.5], |x| if x < 250.0 { (111.0 * x, 111.0) } else { (400.0 * x, 400.0) });
}

#[test]
fn a_chain_of_800_functions_is_compiled() {
    let functions = each(800, |k| format!("real f{k}(real x) {{ return f{}(x); }}", k - 1));
    let functions = format!("functions {{ real f0(real x) {{ return x * x; }} {functions} }}");
    check(&format!("{functions} parameters {{ real x; }} model {{ target += f800(x); }}"), &[3.0], |_| (9.0, 6.0));
}

#[test]
fn many_parameters_each_keep_their_gradient() {
    let parameters = each(1000, |k| format!("real<lower=0> p{k};"));
    let statements = each(1000, |k| format!("target += {k} * p{k} * p{};", k % 1000 + 1));
    let source = format!("parameters {{ {parameters} }} model {{ {statements} }}");
    let point: Vec<_> = (0..1000).map(|k| f64::from(k).sin()).collect();
    let term = |k: usize| (k % 1000 + 1) as f64 * (point[k % 1000] + point[(k + 1) % 1000]).exp();
    for &backend in Backend::ALL {
        let (_, gradient) = ok(model(&source, backend).gradient(&point));
        (0..1000).for_each(|k| assert_relative_eq!(gradient[k], 1.0 + term(k) + term(k + 999), max_relative = 1e-12));
    }
}

#[test]
fn a_value_too_large_to_count_is_an_error_even_if_never_stored() {
    for value in ["rep_matrix(x, n, n)", "rep_vector(x, n) * rep_row_vector(x, n)", "[[x]][ones, ones]"] {
        let setup = "int n = x > 0 ? 20000 : 2; array[n] int ones = rep_array(1, n);";
        let source = format!("parameters {{ real x; }} model {{ {setup} target += num_elements({value}); }}");
        for &backend in Backend::ALL {
            let model = model(&source, backend);
            assert_eq!(ok(model.log_density(&[-1.0])), 4.0);
            assert_says(model.log_density(&[1.0]).unwrap_err(), "a size of 20000 x 20000 is too large");
        }
    }
}

#[test]
fn include_reads_only_what_the_caller_supplies() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/eight_schools.stan");
    let source = format!("#include \"{file}\"");
    assert_says(Program::new(&source).unwrap_err(), "no files were made available");
    assert_says(Model::new(&source, &Data::new(), Backend::Interp).unwrap_err(), "no files were made available");
    let refuse = |_: &str| Err(io::Error::other("not supplied"));
    assert_says(Program::with_includes("model.stan", &source, refuse).unwrap_err(), "not supplied");
    let supplied = ok(Program::with_includes("model.stan", &source, |_| Ok("parameters { vector[3] v; }".into())));
    assert_eq!(ok(Model::bind(&supplied, &Data::new(), Backend::Interp)).dim(), 3);
}

//! Which terms a log density holds.

use approx::assert_abs_diff_eq;
use stanlift::{Backend, Options, Terms};

use crate::support::{model, ok};

#[track_caller]
fn check(source: &str, terms: Terms, point: &[f64], expected: f64) {
    for &backend in Backend::ALL {
        let model = model(source, Options { terms, ..backend.into() });
        assert_abs_diff_eq!(ok(model.log_density(point)), expected, epsilon = 1e-12);
        assert_abs_diff_eq!(ok(model.gradient(point)).0, expected, epsilon = 1e-12);
    }
}

#[test]
fn constants_and_jacobians_can_each_be_left_out() {
    let source = "
        parameters { real<lower=0> x; }
        transformed parameters { jacobian += 10; }
        model { x ~ exponential(3); target += 100; }";
    let (kernel, constant, jacobian) = (100.0 - 3.0 * 0.5_f64.exp(), 3.0_f64.ln(), 10.5);
    check(source, Terms::default(), &[0.5], kernel + jacobian);
    check(source, Terms { jacobian: false, constants: false }, &[0.5], kernel);
    check(source, Terms { jacobian: true, constants: true }, &[0.5], kernel + jacobian + constant);
}

#[test]
fn the_form_of_an_argument_decides_whether_its_term_is_dropped() {
    let cases = [
        ("3", false),
        ("three", false),
        ("local", true),
        ("3 + 0 * x", true),
        ("{3.0, x}[1]", true),
        ("(3.0, x).1", false),
        ("1 ? 3.0 : x", true),
        ("x < 1 ? 3.0 : 4.0", true),
        ("3 + (x > 1)", true),
        ("3.0 + (x > 1)", false),
        ("3 + is_nan(x)", false),
        ("first(3.0, x)", true),
        ("first(3.0, three)", false),
    ];
    for (scale, is_kept) in cases {
        let source = format!(
            "functions {{ real first(real a, real b) {{ return a; }} }}
            transformed data {{ real three = 3; }}
            parameters {{ real x; }}
            model {{ real local = 3; x ~ normal(0, {scale}); }}"
        );
        check(&source, Terms::default(), &[0.0], if is_kept { -3.0_f64.ln() } else { 0.0 });
    }
}

#[test]
fn lupdf_drops_constants_only_if_every_caller_does() {
    let source = |statement| {
        format!(
            "functions {{ real own_lpdf(real y) {{ return exponential_lupdf(y | 3); }} }}
            parameters {{ real x; }} model {{ {statement}; }}"
        )
    };
    check(&source("x ~ own()"), Terms::default(), &[1.0], -3.0);
    check(&source("target += own_lupdf(x)"), Terms::default(), &[1.0], -3.0);
    check(&source("target += own_lpdf(x)"), Terms::default(), &[1.0], 3.0_f64.ln() - 3.0);
}

#[test]
fn target_reads_the_sum_so_far() {
    let source = "parameters { real<lower=0> x; } model { target += x; target += square(target()); }";
    for &backend in Backend::ALL {
        assert_eq!(ok(model(source, backend).gradient(&[0.0])), (2.0, vec![6.0]));
    }
}

//! A Stan program that would never end can be stopped, wherever its loop is.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stanlift::{Backend, Data, Error, Family, Model, Options, SviSettings};

use crate::on_a_small_stack;
use crate::support::{assert_says, model, ok};

const FUNCTIONS: &str = "functions {
    real twice(real x, int n) { return n == 0 ? x : twice(x, n - 1) + twice(sin(x), n - 1); }
    real spin(real x) { real y = x; print(0); while (y < 9) y = sin(y); return y; }
    vector rates(real t, vector state, real x) { return spin(x) * state; }
    real descend(real x) { vector[500] v = rep_vector(x, 500); return x > 0 ? descend(x + 1) + sum(sin(v)) : 0; }
}";

/// Each changes `y`, which starts at 1, for hours at least.
const ENDLESS: &[&str] = &[
    "while (y < 9) y = sin(y);",
    "int n = 2; for (i in 1:n) { n += 1; y = sin(y); }",
    "for (i in 1:2000000000) y = inc_beta(30, 30, inv_logit(y));",
    "for (i in 1:2000000000) for (j in 1:2000000000) y = sin(y);",
    "for (i in 1:2000000000) for (j in 1:2000000000) for (k in 1:(y < 0)) y += 1;",
    "for (a in 1:99) for (b in 1:99) for (c in 1:99) for (d in 1:99) for (e in 1:99) for (f in 1:99) for (g in 1:99) y += sin(g);",
    "for (i in 1:30000) y = log_determinant(identity_matrix(200) + y * 1e-9) + 1;",
    "y = twice(y, 60);",
    // These depend on no parameter, so a pass may try to run them.
    "int k = 0; for (i in 1:2000000000) for (j in 1:2000000000) k = (k + j) % 7; y += k;",
    "int k = 0; for (i in 1:9) while (k < 7) k = (k + i) % 7; y += k;",
];

/// Options that cancel a run once it prints.
fn cancelled_by_printing(backend: Backend) -> Options {
    let cancelled = Arc::<AtomicBool>::default();
    let flag = Arc::clone(&cancelled);
    Options { printer: Arc::new(move |_| flag.store(true, Ordering::Relaxed)), cancelled, ..backend.into() }
}

#[track_caller]
fn assert_cancelled<T>(outcome: Result<T, Error>, case: &str) {
    assert_eq!(outcome.err().map(|error| error.to_string()).as_deref(), Some("cancelled"), "{case}");
}

#[test]
fn every_kind_of_loop_can_be_cancelled_in_every_block() {
    let loops = ENDLESS.iter().map(|statements| format!("{{ print(0); {statements} }}"));
    for body in loops.chain(["y = ode_rk45(rates, [1]', 0, {1}, y)[1, 1];".to_owned()]) {
        for &backend in Backend::ALL {
            let case = format!("{body} on {backend:?}");
            let bind =
                |blocks| Model::new(&format!("{FUNCTIONS} {blocks}"), &Data::new(), cancelled_by_printing(backend));
            assert_cancelled(bind(format!("transformed data {{ real y = 1; {body} }}")), &case);
            let density = format!("parameters {{ real x; }} model {{ real y = x; {body} target += y; }}");
            assert_cancelled(ok(bind(density.clone())).gradient(&[1.0]), &case);
            assert_cancelled(ok(bind(density)).log_density(&[1.0]), &case);
            let generated = format!("parameters {{ real x; }} generated quantities {{ real y = x; {body} }}");
            assert_cancelled(ok(bind(generated)).constrain(&[1.0], 0), &case);
        }
    }
}

#[test]
fn initial_values_and_variational_inference_can_be_cancelled() {
    let options = Options::default();
    let bounded = model(&format!("{FUNCTIONS} parameters {{ real a; real<lower=spin(a)> b; }}"), options.clone());
    let plain = model("parameters { real x; } model { x ~ normal(0, 1); }", options.clone());
    let init = ok(bounded.init(&Data::new().with("a", 1.0).with("b", 10.0)));
    let mut svi = ok(plain.svi(Family::Normal, &SviSettings::default()));
    options.cancelled.store(true, Ordering::Relaxed);
    assert_says(init.apply(&mut [0.0; 2]).unwrap_err(), "cancelled");
    assert_says(svi.fit().unwrap_err(), "cancelled");
}

#[test]
fn endless_recursion_is_an_error_on_a_small_stack() {
    let source = format!("{FUNCTIONS} parameters {{ real x; }} model {{ target += descend(x); }}");
    for &backend in Backend::ALL {
        assert_says(
            on_a_small_stack(|| model(&source, backend).gradient(&[1.0]).unwrap_err().to_string()),
            "too deeply",
        );
    }
}

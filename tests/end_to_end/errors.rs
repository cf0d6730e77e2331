//! Failures at run time, which read the same on every backend.

use std::sync::atomic::Ordering;

use expect_test::{Expect, expect};
use stanlift::sampler::{Evaluator, Failure, Model as _};
use stanlift::{Backend, Data, Model, Options, Settings};

use crate::support::{model, ok, recording, run_error};

/// The log density fails at -1, and is fine at 1 afterwards.
#[track_caller]
fn check(source: &str, is_rejection: bool, expected: &Expect) {
    for &backend in Backend::ALL {
        let model = model(source, backend);
        for error in [model.gradient(&[-1.0]).unwrap_err(), model.log_density(&[-1.0]).unwrap_err()].map(run_error) {
            expected.assert_eq(&error.to_string());
            assert_eq!(error.is_rejection, is_rejection);
        }
        ok(model.gradient(&[1.0]));
    }
}

#[test]
fn an_argument_check_acts_even_if_its_result_is_unused() {
    check(
        "parameters { real s; }\nmodel {\n  real unused = normal_lpdf(0 | 0, s);\n}",
        true,
        &expect![[r#"
        normal_lpdf: the scale is -1, but must be positive
         --> model.stan:3:17
          |
        3 |   real unused = normal_lpdf(0 | 0, s);
          |                 ^"#]],
    );
}

#[test]
fn a_transformed_parameter_is_validated_at_the_end_of_its_block() {
    let source = "parameters { real x; }\ntransformed parameters {\n  vector<lower=0>[2] v = [-5, x]';\n  v[1] = 5;\n}";
    check(
        source,
        true,
        &expect![[r#"
        v[2] is -1, but must be at least 0
         --> model.stan:3:3
          |
        3 |   vector<lower=0>[2] v = [-5, x]';
          |   ^"#]],
    );
}

#[test]
fn a_fault_in_the_data_is_an_error_only_if_reached() {
    let source =
        "transformed data { array[2] real a = {1, 2}; }\nparameters { real x; }\nmodel { if (x < 0) target += a[3]; }";
    check(
        source,
        false,
        &expect![[r#"
        a: index 3 is out of range; it must be between 1 and 2
         --> model.stan:3:30
          |
        3 | model { if (x < 0) target += a[3]; }
          |                              ^"#]],
    );
}

#[test]
fn reject_and_fatal_error_show_their_arguments() {
    check(
        "parameters { real x; }\nmodel { if (x < 0) reject(\"bad: \", [x, 2]); }",
        true,
        &expect![[r#"
        bad: [-1,2]
         --> model.stan:2:20
          |
        2 | model { if (x < 0) reject("bad: ", [x, 2]); }
          |                    ^"#]],
    );
    check(
        "parameters { real x; }\nmodel { if (x < 0) fatal_error(\"worse: \", x); }",
        false,
        &expect![[r#"
        worse: -1
         --> model.stan:2:20
          |
        2 | model { if (x < 0) fatal_error("worse: ", x); }
          |                    ^"#]],
    );
}

#[test]
fn an_argument_that_is_a_container_names_its_element() {
    let source = "parameters { real x; }\nmodel { [1, 2, x] ~ exponential(1); }";
    check(
        source,
        true,
        &expect![[r#"
        exponential_lpdf: element 3 of the variate is -1, but must be at least 0
         --> model.stan:2:9
          |
        2 | model { [1, 2, x] ~ exponential(1); }
          |         ^"#]],
    );
}

#[test]
fn a_function_that_falls_off_its_end_is_an_error() {
    let source = "functions {\n  real f(real x) { for (i in 1:(x > 0)) return x; }\n}
        parameters { real x; } model { target += f(x); }";
    check(
        source,
        false,
        &expect![[r#"
        f: the function ended without a `return`
         --> model.stan:2:8
          |
        2 |   real f(real x) { for (i in 1:(x > 0)) return x; }
          |        ^"#]],
    );
}

#[test]
fn the_first_failure_decides_whether_sampling_goes_on() {
    // Each loop fails one way on its first trip and the other way later, so a pass is tempted to swap the two.
    let source = |first: &str, later: &str| {
        format!(
            "parameters {{ real x; }} transformed parameters {{
                for (n in 1:300) {{ if (n > 1 && x < 0) {later}(2); if (n + x < 1) {first}(1); }}
            }}"
        )
    };
    for &backend in Backend::ALL {
        for (first, later) in [("reject", "fatal_error"), ("fatal_error", "reject")] {
            let model = model(&source(first, later), backend);
            let mut evaluator = model.evaluator(0, 0).unwrap();
            for outcome in
                [evaluator.log_density(&[-1.0], &mut [0.0]).map(drop), evaluator.constrain(&[-1.0], &mut [0.0])]
            {
                assert_eq!(outcome.unwrap_err() == Failure::Rejected, first == "reject");
            }
        }
    }
}

#[test]
fn endless_recursion_is_an_error() {
    let source = "functions { real f(real x) { return x > 0 ? x : f(x) + 1; } } parameters { real x; } model { target += f(x); }";
    check(source, false, &expect!["function calls nest too deeply (the limit is 10000); is a recursion endless?"]);
}

#[test]
fn an_endless_loop_can_be_cancelled() {
    for &backend in Backend::ALL {
        let options = Options::from(backend);
        options.cancelled.store(true, Ordering::Relaxed);
        let model = model("parameters { real x; } model { while (x > 0) target += 1; }", options);
        assert_eq!(model.gradient(&[1.0]).unwrap_err().to_string(), "cancelled");
    }
}

#[test]
fn a_rejection_in_generated_quantities_keeps_the_rest_of_the_draw() {
    let source = r#"
        parameters { real x; }
        transformed parameters { real<lower=0> y = 2 * x; print("transformed"); }
        generated quantities { real u = uniform_rng(0, 1); print(u); reject(u); }"#;
    for &backend in Backend::ALL {
        let (options, lines) = recording(backend);
        let model = model(source, options);
        let draw = ok(model.constrain(&[1.5], 7));
        assert_eq!(draw.values[..2], [1.5, 3.0]);
        assert!(draw.values[2].is_nan());
        // The message comes from a second run, which must draw the same number and print nothing.
        assert_eq!(*lines.lock().unwrap(), ["transformed", &draw.rejection.unwrap().message]);
        assert!(run_error(model.constrain(&[-1.0], 7).unwrap_err()).is_rejection);
    }
}

#[test]
fn transformed_data_that_fails_says_where() {
    let source = "transformed data {\n  int n = 1;\n  while (n > 0) n *= 2;\n}";
    for &backend in Backend::ALL {
        let error = Model::new(source, &Data::new(), backend).unwrap_err();
        assert_eq!(error.location().unwrap().to_string(), "model.stan:3:17");
        assert!(run_error(error).message.contains("2147483648"));
    }
}

#[test]
fn a_model_that_cannot_start_says_why() {
    let model = model(r#"parameters { real x; } model { reject("never"); }"#, Backend::default());
    let message = model.sample(&Settings::default()).unwrap_err().to_string();
    assert!(message.contains("never") && message.contains("model.stan:1:32"), "{message}");
}

//! Modes, approximations and generated quantities of Stan programs.

use approx::assert_abs_diff_eq;
use stanlift::sampler::CsvFile;
use stanlift::{Backend, Draws, LaplaceSettings, OptimizeSettings, Options, PathfinderSettings, Terms};

use crate::support::{mentions, model, ok, recording};

const GAMMA: &str = "parameters { real<lower=0> x; } model { x ~ gamma(30, 10); }";
const PAIR: &str = "
parameters { real<lower=0> s; vector[2] v; }
generated quantities { real total = s + 10 * v[1] + 100 * v[2]; real noise = normal_rng(0, 1); }";

fn fit(text: &str) -> Draws {
    Draws::from_csv([CsvFile::parse("fit", text).unwrap()]).unwrap()
}

#[test]
fn the_jacobian_moves_the_mode() {
    for &backend in Backend::ALL {
        for (jacobian, expected) in [(false, 2.9), (true, 3.0)] {
            let model = model(GAMMA, Options { terms: Terms { jacobian, constants: false }, ..backend.into() });
            let mode = ok(model.optimize(&OptimizeSettings::default()));
            assert_abs_diff_eq!(mode.position[0].exp(), expected, epsilon = 1e-6);
        }
    }
}

#[test]
fn pathfinder_reports_the_density_of_each_draw_on_every_backend() {
    for &backend in Backend::ALL {
        let model = model(GAMMA, backend);
        let found = ok(model.pathfinder(&PathfinderSettings { paths: 2, ..Default::default() }));
        for draw in &found.draws {
            assert_abs_diff_eq!(
                draw.log_density,
                30.0 * draw.position[0] - 10.0 * draw.position[0].exp(),
                epsilon = 1e-9
            );
        }
        assert_abs_diff_eq!(found.constrain(&model).unwrap().summary().get("x").unwrap().mean, 3.0, epsilon = 0.07);
    }
}

#[test]
fn an_ascent_carries_on_when_the_backend_takes_over_from_the_interpreter() {
    // The valley takes more gradients than are interpreted, and the hill fewer.
    let valley = "parameters { vector[2] x; } model { target += -1e9 * square(x[2] - x[1]^2) - square(1 - x[1]); }";
    let hill = "parameters { vector[2] x; } model { x ~ student_t(3, 1, 1); }";
    for &backend in Backend::ALL {
        for source in [valley, hill] {
            let settings = OptimizeSettings { init_radius: 0.0, ..Default::default() };
            let mode = ok(model(source, backend).optimize_once(&settings));
            assert!(mode.position.iter().all(|x| (x - 1.0).abs() < 1e-5), "{mode:?}");
        }
    }
}

#[test]
fn a_single_draw_is_the_usual_one_and_prints_once() {
    let source = r#"parameters { real x; } transformed parameters { real y = 2 * x; }
        generated quantities { int n = poisson_rng(1e6); print(y); if (x < 0) reject("low"); }"#;
    for &backend in Backend::ALL {
        let (options, lines) = recording(backend);
        let model = model(source, options);
        let [high, low] = [1.0, -1.0].map(|x| ok(model.constrain_once(&[x], 7)));
        assert_eq!(*lines.lock().unwrap(), ["2", "-2"]);
        assert_eq!(high.values, ok(model.constrain(&[1.0], 7)).values);
        assert!(low.values[..2] == [-1.0, -2.0] && low.values[2].is_nan());
        assert!(mentions(&low.rejection.unwrap().to_string(), "low"));
    }
}

#[test]
fn draws_of_a_costly_model_have_its_density_and_its_failures() {
    // A loop without a bound makes the density worth compiling apart from the gradient.
    let source = |failure| {
        format!(
            r#"parameters {{ real x; }} model {{
                real rest = abs(x); while (rest > 1) rest -= 1;
                if (x > 2.5) {failure}("far ", rest);
                target += -0.5 * x * x;
            }}"#
        )
    };
    for &backend in Backend::ALL {
        let laplace = |failure| model(&source(failure), backend).laplace(&[0.0], &LaplaceSettings::default());
        let draws = ok(laplace("reject")).draws;
        assert!(draws.iter().any(|draw| draw.position[0] > 2.5));
        for draw in draws {
            let x = draw.position[0];
            approx::assert_relative_eq!(draw.log_density, if x > 2.5 { f64::NEG_INFINITY } else { -0.5 * x * x });
        }
        assert!(mentions(&laplace("fatal_error").unwrap_err().to_string(), "far"));
    }
}

#[test]
fn a_flat_direction_is_named() {
    let model = model("parameters { vector[2] a; real spare; } model { a ~ normal(0, 1); }", Backend::default());
    let mode = ok(model.optimize(&OptimizeSettings::default()));
    let message = model.laplace(&mode.position, &LaplaceSettings::default()).unwrap_err().to_string();
    assert!(mentions(&message, "not negative definite `spare`"), "{message}");
}

#[test]
fn generate_finds_the_parameters_by_name_and_keeps_the_chains() {
    let earlier = fit("chain__,lp__,v.2,old,s,v.1\n1,-7,3,0,1,2\n1,-8,6,0,4,5\n2,-9,9,0,7,8\n");
    let model = model(PAIR, Backend::default());
    let draws = ok(model.generate(&earlier, 1, 1));
    assert_abs_diff_eq!(draws.get("total").unwrap()[..], [321.0, 654.0, 987.0][..], epsilon = 1e-12);
    assert_eq!(draws.by_chain("lp__").unwrap(), [vec![-7.0, -8.0], vec![-9.0]]);
    let noise = draws.get("noise").unwrap();
    assert!(noise[0] != noise[1] && noise[0] != noise[2]);
    assert_eq!(ok(model.generate(&earlier, 1, 2)).get("noise").unwrap(), noise);
    assert_ne!(ok(model.generate(&earlier, 2, 1)).get("noise").unwrap(), noise);
}

#[test]
fn generate_refuses_a_fit_of_other_parameters() {
    let model = model(PAIR, Backend::default());
    for (text, words) in [
        ("s,v.1\n1,2\n", "no column v[2]"),
        ("s,v.1,v.2,v.3\n1,2,3,4\n", "column v[3] no such element"),
        ("s,v.1,v.2\n1,2,3\n-1,2,3\n", "draw 2 of chain 1 does not suit -1"),
        ("s,v.1,v.2\n1,nan,3\n", "v[1] is NaN in draw 1"),
    ] {
        let message = model.generate(&fit(text), 0, 1).unwrap_err().to_string();
        assert!(mentions(&message, words), "{message}");
    }
}

//! Modes, approximations and generated quantities of Stan programs.

use approx::assert_abs_diff_eq;
use stanlift::sampler::CsvFile;
use stanlift::{Backend, Draws, LaplaceSettings, OptimizeSettings, Options, PathfinderSettings, Terms};

use crate::support::{mentions, model, ok};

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

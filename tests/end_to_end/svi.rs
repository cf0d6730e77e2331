//! Variational inference on Stan programs whose posteriors are known.

use std::f64::consts::TAU;

use approx::assert_abs_diff_eq;
use stanlift::{Backend, Data, Family, Guide, Model, Svi, SviSettings};

use crate::support::{mentions, model, ok};

/// Priors and observations that leave `a` and `b` independent, on scales a million apart.
const INDEPENDENT: &str = "
parameters { real a; real b; }
model { a ~ normal(0, 4e3); 5e3 ~ normal(a, 3e3); b ~ normal(1, 4e-3); 1.005 ~ normal(b, 3e-3); }";

/// An observation of a sum, which leaves its terms with a correlation of −0.9999.
const CORRELATED: &str = "
parameters { real a; real b; }
model { a ~ normal(0, 1000); b ~ normal(0, 1); 3 ~ normal(a / 1000 + b, 0.01); }";

const CENTRED: &str = "
parameters { real mu; real<lower=0> tau; vector[4] theta; }
model { tau ~ exponential(1); theta ~ normal(mu, tau); [1, 2, 4, 7] ~ normal(theta, 5); }";

const GAMMA: &str = "parameters { real<lower=0> x; } model { x ~ gamma(30, 10); }";

fn fit(model: &Model, guide: impl Into<Guide>) -> Svi<'static> {
    let mut svi = ok(model.svi(guide, &SviSettings::default()));
    svi.fit().unwrap();
    assert!(svi.has_converged());
    svi
}

fn normal_lpdf(x: f64, sd: f64) -> f64 {
    -0.5 * ((x / sd).powi(2) + TAU.ln()) - sd.ln()
}

/// Checks that the ELBO reaches the evidence, which only the posterior does, and that the draws have its `moments`.
#[track_caller]
fn check_recovery(source: &str, family: Family, log_evidence: f64, moments: [(&str, f64, f64); 2]) {
    let model = model(source, Backend::default());
    let mut svi = fit(&model, family);
    assert_abs_diff_eq!(svi.elbo(2000).unwrap().value, log_evidence, epsilon = 0.01);
    let approximation = svi.draws(4000).unwrap();
    let summary = approximation.constrain(&model).unwrap().summary();
    for (name, mean, sd) in moments {
        let found = summary.get(name).unwrap();
        assert!((found.mean - mean).abs() < 0.06 * sd && (found.sd / sd - 1.0).abs() < 0.05, "{family:?}: {found:?}");
    }
    assert!(approximation.warnings().is_empty() && svi.warnings().is_empty(), "{family:?}");
}

#[test]
fn every_guide_with_a_spread_recovers_an_independent_posterior() {
    let log_evidence = normal_lpdf(5e3, 5e3) + normal_lpdf(5e-3, 5e-3);
    for &family in &Family::AUTOMATIC[1..] {
        check_recovery(INDEPENDENT, family, log_evidence, [("a", 3200.0, 2400.0), ("b", 1.0032, 0.0024)]);
    }
}

#[test]
fn guides_with_correlations_recover_a_correlated_posterior() {
    let (log_evidence, sd) = (normal_lpdf(3.0, 2.0001_f64.sqrt()), 0.5_f64.sqrt());
    for family in [Family::FullRank, Family::LowRank, Family::Iaf] {
        check_recovery(CORRELATED, family, log_evidence, [("a", 1500.0, 1000.0 * sd), ("b", 1.5, sd)]);
    }
}

#[test]
fn independent_normals_find_a_correlated_mean_and_are_flagged() {
    let model = model(CORRELATED, Backend::default());
    let approximation = fit(&model, Family::Normal).draws(4000).unwrap();
    let summary = approximation.constrain(&model).unwrap().summary();
    assert_abs_diff_eq!(summary.get("b").unwrap().mean, 1.5, epsilon = 0.02);
    assert_abs_diff_eq!(summary.get("b").unwrap().sd, 0.01, epsilon = 0.001);
    assert!(approximation.pareto_k > 0.5, "{}", approximation.pareto_k);
}

#[test]
fn a_point_leaves_out_the_jacobian_and_a_normal_keeps_it_on_every_backend() {
    for &backend in Backend::ALL {
        let model = model(GAMMA, backend);
        let point = fit(&model, Family::Delta).draws(2).unwrap();
        assert_abs_diff_eq!(point.draws[0].position[0].exp(), 2.9, epsilon = 1e-3);
        assert!(point.pareto_k.is_nan());
        let draws = fit(&model, Family::Normal).draws(4000).unwrap().constrain(&model).unwrap();
        assert_abs_diff_eq!(draws.summary().get("x").unwrap().mean, 3.0, epsilon = 0.03);
    }
}

#[test]
fn a_step_size_that_undoes_the_start_is_flagged() {
    let settings = SviSettings { step_size: Some(20.0), steps: Some(150), ..SviSettings::default() };
    let mut svi = ok(model(INDEPENDENT, Backend::default()).svi(Family::Normal, &settings));
    svi.fit().unwrap();
    assert!(mentions(&svi.warnings().concat(), "ELBO fell step size"));
}

#[test]
fn a_point_does_not_pass_for_the_mode_of_a_density_that_has_none() {
    let model = model(CENTRED, Backend::default());
    for seed in 0..3 {
        let warnings = |mut svi: Svi| Ok(svi.fit().map(|()| svi.warnings().concat())?);
        let outcome = model.svi(Family::Delta, &SviSettings { seed, ..SviSettings::default() }).and_then(warnings);
        assert!(outcome.unwrap_or_else(|error| error.to_string()).contains("scale shrinks to zero"), "seed {seed}");
    }
}

#[test]
fn a_store_is_evaluated_on_other_data() {
    let source = "data { real y; } parameters { real x; } model { y ~ normal(x, 1); }";
    let [train, test] = [0.0, 2.0].map(|y| ok(Model::new(source, &Data::new().with("y", y), Backend::default())));
    let store = fit(&train, Family::Normal).store();
    let elbo = ok(test.resume_svi(Family::Normal, &SviSettings::default(), &store)).elbo(10_000).unwrap();
    assert_abs_diff_eq!(elbo.value, -2.0, epsilon = 0.07);
    assert_abs_diff_eq!(elbo.se, 0.02, epsilon = 0.002);
}

#[test]
fn a_store_fits_no_other_guide_or_parameters() {
    let of = |declarations: &str| {
        model(&format!("parameters {{ {declarations} }} model {{ v ~ std_normal(); }}"), Backend::default())
    };
    let settings = SviSettings::default();
    let store = ok(of("vector[2] v; real<lower=0, upper=1> p;").svi(Family::Delta, &settings)).store();
    for (declarations, family, words) in [
        ("vector[2] v; real p;", Family::Iaf, "holds `delta`, not `iaf`"),
        ("vector[3] v; real p;", Family::Delta, "`v.loc` sizes [2] [3]"),
        ("vector[2] v; real q;", Family::Delta, "no `q.loc`"),
        ("vector[2] v;", Family::Delta, "has `p.loc` lacks"),
    ] {
        let message = of(declarations).resume_svi(family, &settings, &store).unwrap_err().to_string();
        assert!(mentions(&message, words), "{message}");
    }
}

#[test]
fn failures_name_their_cause() {
    for (source, guide, words) in [
        ("generated quantities { real x = 1; }", Guide::default(), "no parameters"),
        ("parameters { real x; } model { reject(\"never\"); }", Guide::default(), "initial never"),
        ("parameters { real x; } model { fatal_error(\"halt\"); }", Guide::default(), "halt"),
        (GAMMA, Guide { rank: Some(2), ..Family::LowRank.into() }, "rank from 1 to 1"),
        (GAMMA, Guide { flows: Some(0), ..Family::Iaf.into() }, "flows"),
        (GAMMA, Guide { rank: Some(1), ..Family::Normal.into() }, "rank left out unless `low-rank`"),
    ] {
        let message = model(source, Backend::default()).svi(guide, &SviSettings::default()).unwrap_err().to_string();
        assert!(mentions(&message, words), "{message}");
    }
}

//! Pareto smoothing and cross-validation. The expected values are ArviZ 0.23's.

use approx::assert_relative_eq;
use expect_test::expect;
use stanlift_sampler::{Draws, Loo, LooError, Stats, pareto_smooth};

use crate::summary::{fit, mapped, series};

#[test]
fn smoothed_weights_match_arviz() {
    let cases = [
        (0.2, 1.0, [0.348_779_800_260_705_9, -5.290_006_426_722_996]),
        (0.9, 0.5, [0.961_708_700_447_205_7, -1.616_556_993_351_312]),
        (-0.5, 1.0, [-0.793_222_915_261_395, -6.504_046_169_929_341]),
    ];
    for (shape, efficiency, expected) in cases {
        let mut weights = mapped(&series(1, 1000, 0.0, 0.0), |x| -shape * (x + 0.5).ln()).concat();
        let k = pareto_smooth(&mut weights, efficiency);
        assert_relative_eq!([k, weights.into_iter().fold(f64::MIN, f64::max)][..], expected, max_relative = 1e-10);
    }
}

#[test]
fn degenerate_ratios_have_no_fitted_tail() {
    let smoothed = |mut ratios: Vec<f64>| (pareto_smooth(&mut ratios, 1.0), ratios);
    assert_eq!(smoothed(vec![3.0; 2]), (f64::NEG_INFINITY, vec![0.5_f64.ln(); 2]));
    assert_eq!(smoothed(vec![3.0, f64::NEG_INFINITY]), (f64::INFINITY, vec![0.0, f64::NEG_INFINITY]));
    for ratios in [vec![], vec![f64::NEG_INFINITY], vec![0.0, f64::NAN], vec![0.0, f64::INFINITY]] {
        let (k, weights) = smoothed(ratios);
        assert!(k.is_nan() && weights.iter().all(|weight| weight.is_nan()));
    }
}

/// A fit of a mean, with normal log likelihoods of `observed`.
fn normal_fit(observed: &[f64]) -> Draws {
    let mu = series(4, 250, 0.5, 0.0);
    let term = |(y, n): (&f64, usize)| (format!("log_lik.{n}"), mapped(&mu, |mu| -0.5 * ((y - mu) / 0.7).powi(2)));
    let columns: Vec<_> = observed.iter().zip(1..).map(term).chain([("mu".to_owned(), mu.clone())]).collect();
    fit(&columns, |_| Stats::default())
}

#[test]
fn loo_matches_arviz() {
    let loo = Loo::new(&normal_fit(&[0.0, 0.4, -0.9, 3.0]), "log_lik", 2).unwrap();
    let totals = [loo.elpd.value, loo.elpd.se, loo.p.value];
    assert_relative_eq!(totals[..], [-12.739_897_427_07, 9.197_826_990_26, 3.939_922_071_52], max_relative = 1e-10);
    let shapes: Vec<f64> = loo.observations.iter().map(|observation| observation.pareto_k).collect();
    assert_relative_eq!(
        shapes[..],
        [-0.273_014_654_8, -0.167_174_816_3, -0.094_269_625_8, 0.389_169_252_4],
        epsilon = 1e-9
    );
}

#[test]
fn the_table_names_unreliable_observations() {
    expect![[r#"
        From 1000 draws of 3 observations.

                  estimate      se
        elpd_loo    -92.59   75.05
        p_loo        18.60   15.06
        looic       185.18  150.10

        Pareto k           count  share
        good, up to 0.67       2  66.7%
        bad, up to 1           0   0.0%
        very bad, above 1      1  33.3%

        warning: Pareto k is above 0.67 for log_lik[3] (1.96), so elpd_loo is unreliable and likely too high. The posterior leans heavily on each of those: check them for errors, make the model more robust, or refit without them.
    "#]].assert_eq(&Loo::new(&normal_fit(&[0.0, 0.4, 9.0]), "log_lik", 1).unwrap().to_string());
}

#[test]
fn unusable_log_likelihoods_are_errors() {
    assert!(matches!(Loo::new(&normal_fit(&[0.0]), "log", 1), Err(LooError::NoVariable(_))));
    let error = Loo::new(&normal_fit(&[0.0, f64::INFINITY]), "log_lik", 1).unwrap_err();
    assert_eq!(error.to_string(), "the log likelihood log_lik[2] is -inf in some draws, but must be finite");
    let single = fit(&[("log_lik", series(1, 1, 0.0, 0.0))], |_| Stats::default());
    assert!(matches!(Loo::new(&single, "log_lik", 1), Err(LooError::TooFewDraws(1))));
}

//! Simulation-based calibration of the sampler's default settings (Talts et al., 2018).
//!
//! Each program draws true parameters and data in `transformed data`, and generates whether each of a draw's
//! quantities is below its true value. If the posterior is right, the count over a fit's draws is uniform.

use stanlift::{Data, Model, Options, Program, Settings};

const FITS: u64 = 200;
const BINS: usize = 10;
/// With this many draws there are two ranks to a bin.
const DRAWS: usize = 2 * BINS - 1;
/// Draws this far apart are all but independent.
const THIN: usize = 10;
/// The 0.9999 quantile of chi-squared with nine degrees of freedom.
const CRITICAL: f64 = 33.7;

/// For each element of `below`, the chi-squared statistic of its ranks against the uniform.
fn statistics(source: &str) -> Vec<f64> {
    let program = Program::new(source).unwrap();
    let mut histograms = Vec::new();
    for seed in 0..FITS {
        let model = Model::bind(&program, &Data::new(), Options { seed, ..Options::default() }).unwrap();
        let (draws, variables) = (DRAWS * THIN, vec!["below".to_owned()]);
        let settings = Settings { chains: 1, threads: 1, draws, thin: THIN, variables, seed, ..Settings::default() };
        let fit = model.sample(&settings).unwrap();
        histograms.resize(fit.columns().len(), [0.0; BINS]);
        for (column, histogram) in fit.columns().iter().zip(&mut histograms) {
            let rank: f64 = fit.get(column).unwrap().iter().sum();
            histogram[rank as usize / 2] += 1.0;
        }
    }
    let expected = FITS as f64 / BINS as f64;
    histograms.iter().map(|counts| counts.iter().map(|count| (count - expected).powi(2) / expected).sum()).collect()
}

#[track_caller]
fn assert_calibrated(source: &str) {
    let statistics = statistics(source);
    assert!(statistics.iter().all(|&statistic| statistic < CRITICAL), "{statistics:.1?}");
}

/// The predictor is far from zero, so the coefficients are strongly correlated.
const REGRESSION: &str = "
    transformed data {
      vector[12] x = linspaced_vector(12, 20, 24);
      real a0 = normal_rng(0, 10), b0 = normal_rng(0, 1), sigma0 = lognormal_rng(-1, 0.5);
      array[12] real y = normal_rng(a0 + b0 * x, sigma0);
    }
    parameters { real a, b; real<lower=0> sigma; }
    model { a ~ normal(0, 10); b ~ normal(0, 1); sigma ~ lognormal(-1, 0.5); y ~ normal(a + b * x, sigma); }
    generated quantities {
      array[4] int below = {a < a0, b < b0, sigma < sigma0,
                            normal_lpdf(y | a + b * x, sigma) < normal_lpdf(y | a0 + b0 * x, sigma0)};
    }";

#[test]
fn a_regression_is_calibrated() {
    assert_calibrated(REGRESSION);
}

#[test]
fn an_overconfident_posterior_is_caught() {
    let thrice =
        REGRESSION.replace("y ~ normal(a + b * x, sigma);", "target += 3 * normal_lpdf(y | a + b * x, sigma);");
    assert!(statistics(&thrice).iter().all(|&statistic| statistic > CRITICAL));
}

#[test]
fn a_hierarchical_model_is_calibrated() {
    assert_calibrated(
        "transformed data {
           real mu0 = normal_rng(0, 1), tau0 = abs(normal_rng(0, 1));
           array[8] real effect0 = normal_rng(rep_vector(mu0, 8), tau0);
           array[8] int y = binomial_rng(15, inv_logit(effect0));
         }
         parameters { real mu; real<lower=0> tau; vector<offset=mu, multiplier=tau>[8] effect; }
         model { mu ~ normal(0, 1); tau ~ normal(0, 1); effect ~ normal(mu, tau); y ~ binomial_logit(15, effect); }
         generated quantities { array[3] int below = {mu < mu0, tau < tau0, effect[1] < effect0[1]}; }",
    );
}

#[test]
fn skewed_shares_of_a_count_are_calibrated() {
    assert_calibrated(
        "transformed data {
           vector[4] share0 = dirichlet_rng(rep_vector(0.8, 4));
           real total0 = gamma_rng(2, 0.2);
           array[4] int y = poisson_rng(total0 * share0);
         }
         parameters { simplex[4] share; real<lower=0> total; }
         model { share ~ dirichlet(rep_vector(0.8, 4)); total ~ gamma(2, 0.2); y ~ poisson(total * share); }
         generated quantities { array[3] int below = {share[1] < share0[1], share[4] < share0[4], total < total0}; }",
    );
}

//! Simulation from the prior and from a fit, against moments that are known.

use std::f64::consts::PI;

use stanlift::sampler::CsvFile;
use stanlift::{Backend, Data, Draws, Error, Handler, Model, PriorPredictive, Settings};

use crate::support::{mentions, ok};

const DECLARED: &str = "
functions {
  real own_lpdf(real y, real mu) { return -abs(y - mu); }
  void observe_lp(vector z, real mu) { z ~ normal(mu, 2); }
}
data { int N; vector[N] y; array[N] int k; matrix[N, 2] X; array[2] vector[2] v; matrix[2, N] M; }";
const DATA: &str = r#"{"N": 3, "y": [10, 20, 30], "k": [1, 3, 2], "X": [[1, 0], [0, 1], [1, 1]],
  "v": [[0.1, 0.9], [0.4, 0.6]], "M": [[1, 2, 3], [4, 5, 6]]}"#;
const DRAWS: usize = 4000;

/// A column with its mean and standard deviation.
type Moments<'a> = (&'a str, f64, f64);

fn bound(blocks: &str, backend: Backend) -> Model {
    ok(Model::new(&format!("{DECLARED}\n{blocks}"), &Data::from_json(DATA).unwrap(), backend))
}

#[track_caller]
fn assert_moments(draws: &Draws, expected: &[Moments], context: &str) {
    let summary = draws.summary();
    for &(name, mean, sd) in expected {
        let found = summary.get(name).unwrap();
        let is_close = (found.mean - mean).abs() <= 0.12 * sd + 1e-12 && (found.sd - sd).abs() <= 0.1 * sd + 1e-12;
        assert!(is_close, "{context}: {name} has mean {} and sd {}", found.mean, found.sd);
    }
}

/// A fit in which `mu` is always 1.
fn fit() -> Draws {
    Draws::from_csv([CsvFile::parse("fit.csv", &format!("mu\n{}", "1\n".repeat(DRAWS))).unwrap()]).unwrap()
}

fn about_mu(model: &str, backend: Backend) -> Model {
    bound(&format!("parameters {{ real mu; }} model {{ {model} }}"), backend)
}

#[track_caller]
fn check_posterior(model: &str, expected: &[Moments]) {
    assert_moments(&ok(about_mu(model, Backend::default()).posterior_predictive(&fit(), 1)), expected, model);
}

fn prior(parameters: &str, model: &str) -> Result<PriorPredictive, Error> {
    let (parameters, transformed) = parameters.split_once('|').unwrap_or((parameters, ""));
    let blocks =
        format!("parameters {{ {parameters} }} transformed parameters {{ {transformed} }} model {{ {model} }}");
    bound(&blocks, Backend::default()).prior_predictive(&Settings::default())
}

#[track_caller]
fn check_prior(parameters: &str, model: &str, is_exact: bool, expected: &[Moments]) {
    let prior = ok(prior(parameters, model));
    assert_eq!(prior.nuts.is_none(), is_exact, "{model}");
    assert_moments(&prior.draws, expected, model);
}

#[test]
fn every_backend_makes_the_same_draws() {
    let model = "y ~ normal(mu, 2) T[0, ]; k ~ poisson(exp(mu)); mu ~ normal(0, 1);";
    let settings = Settings { chains: 2, draws: 20, ..Settings::default() };
    let values = |backend| {
        let draws = ok(about_mu(model, backend).prior_predictive(&settings)).draws;
        draws.chains().iter().flat_map(|chain| chain.rows().flatten().copied()).collect::<Vec<_>>()
    };
    for &backend in Backend::ALL {
        approx::assert_relative_eq!(values(backend)[..], values(Backend::Interp)[..], max_relative = 1e-10);
    }
}

#[test]
fn each_draw_goes_to_its_own_element() {
    check_posterior("reverse(y) ~ normal(mu * [3, 2, 1], 1);", &[("y[1]", 1.0, 1.0), ("y[3]", 3.0, 1.0)]);
    check_posterior(
        "for (i in 1:2) M[i] ~ normal(mu * i + [0, 10, 20], 1);",
        &[("M[2,1]", 2.0, 1.0), ("M[1,3]", 21.0, 1.0)],
    );
    check_posterior(
        "to_vector(M) ~ normal(mu * linspaced_vector(6, 1, 6), 1);",
        &[("M[2,1]", 2.0, 1.0), ("M[1,3]", 5.0, 1.0)],
    );
    check_posterior("observe_lp(y, mu);", &[("y[2]", 1.0, 2.0)]);
}

#[test]
fn distributions_are_drawn_whatever_their_generators_take() {
    let coin = |p: f64| ("k[3]", p, (p * (1.0 - p)).sqrt());
    let chance = 1.0 / (1.0 + (-2.0_f64).exp());
    check_posterior("y ~ normal_id_glm(X, mu, [1, 2]', 3);", &[("y[1]", 2.0, 3.0), ("y[3]", 4.0, 3.0)]);
    check_posterior("k ~ binomial_logit_glm(1, X, mu, [3, -2]');", &[coin(chance)]);
    check_posterior("k ~ poisson_log_glm(X, mu, [1, -1]');", &[("k[2]", 1.0, 1.0)]);
    let category = ("k[3]", 1.0 + chance, coin(chance).2);
    check_posterior("k ~ categorical_logit_glm(X, [0, mu]', [[0, 3], [1, -1]]);", &[category]);
    check_posterior("k ~ ordered_logistic_glm(X, [mu, 2]', [1]');", &[category]);
    check_posterior("k ~ multinomial([0.5, 0.25, 0.25]' * mu);", &[("k[1]", 3.0, 1.5_f64.sqrt())]);
    check_posterior(
        "v ~ multi_normal_prec([mu, 5], [[4, 0], [0, 0.25]]);",
        &[("v[2,1]", 1.0, 0.5), ("v[1,2]", 5.0, 2.0)],
    );
}

#[test]
fn a_truncation_is_respected_however_little_it_leaves() {
    let half = ((2.0 / PI).sqrt(), (1.0 - 2.0 / PI).sqrt());
    check_posterior("y ~ normal(mu, 1) T[1, ];", &[("y[1]", 1.0 + half.0, half.1)]);
    // Beyond `a`, far out, a standard normal is nearly `a` plus an exponential of rate `a`.
    check_posterior(
        "y[1] ~ normal(mu, 1) T[21, ]; y[2] ~ normal(mu, 1) T[, -19];",
        &[("y[1]", 21.0498, 0.0496), ("y[2]", -19.0498, 0.0496)],
    );
    check_posterior("y[1] ~ exponential(mu) T[, 1e-6];", &[("y[1]", 5e-7, 1e-6 / 12.0_f64.sqrt())]);
    check_posterior(
        "k[1] ~ poisson(mu * 1e-6) T[1, ]; k[2] ~ poisson(mu) T[9, 10];",
        &[("k[1]", 1.0, 0.0), ("k[2]", 9.0 + 1.0 / 11.0, 10.0_f64.sqrt() / 11.0)],
    );
}

#[test]
fn an_autoregression_predicts_one_step_ahead() {
    for model in ["for (t in 2:N) y[t] ~ normal(y[t - 1] + mu, 1);", "y[2:] ~ normal(y[:N - 1] + mu, 1);"] {
        let draws = ok(about_mu(model, Backend::default()).posterior_predictive(&fit(), 1));
        assert_moments(&draws, &[("y[2]", 11.0, 1.0), ("y[3]", 21.0, 1.0)], model);
        assert!(draws.get("y[1]").unwrap().iter().all(|y| y.is_nan()));
    }
}

#[test]
fn handlers_reach_the_prediction() {
    let model = about_mu("mu ~ normal(0, 1); y ~ normal(mu, 1); k ~ poisson(y);", Backend::default());
    let predict = |handler| ok(ok(model.handle(handler)).posterior_predictive(&fit(), 1));
    assert_moments(&predict(Handler::Do(Data::new().with("mu", 7))), &[("mu", 7.0, 0.0), ("y[1]", 7.0, 1.0)], "do");
    assert_moments(&predict(Handler::Do(Data::new().with("y", [4, 4, 4]))), &[("k[3]", 4.0, 2.0)], "do on data");
    assert_moments(&predict(Handler::Mask(Data::new().with("y", [1, 0, 1]))), &[("y[2]", 1.0, 1.0)], "mask");
    assert_eq!(predict(Handler::Block(vec!["k".into()])).columns(), ["mu", "y.1", "y.2", "y.3"]);
}

#[test]
fn a_rejected_draw_keeps_its_parameters_and_is_counted() {
    let draws = ok(about_mu("y ~ normal(0, -mu);", Backend::default()).posterior_predictive(&fit(), 1));
    let (chain, (count, message)) = (&draws.chains()[0], draws.chains()[0].rejections().unwrap());
    assert!(count == DRAWS && mentions(message, "scale -1"), "{message}");
    assert!(chain.rows().all(|row| row[0] == 1.0 && row[1].is_nan()));
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let refusals = [
        ("log(y) ~ normal(mu, 1);", "`y` cannot be drawn plainly"),
        ("y[1] ~ own(mu);", "no generator own_lpdf"),
        ("y[1] ~ normal(mu, 1); target += normal_lccdf(y[2] | mu, 1);", "censored"),
        ("y ~ normal(mu, 1); y[2] ~ cauchy(mu, 1);", "more than one distribution"),
        ("for (n in 1:N) target += log_mix(0.5, normal_lpdf(y[n] | mu, 1), normal_lpdf(y[n] | 0, 1));", "not a bare"),
        ("y ~ normal(mu, 1); target += -N * normal_lccdf(0 | mu, 1);", "may be part of the likelihood"),
        ("y - mu ~ normal(0, 1);", "both data and parameters"),
        ("y ~ normal(mu + target(), 1);", "target()"),
    ];
    for (model, words) in refusals {
        let error = about_mu(model, Backend::default()).posterior_predictive(&fit(), 1).unwrap_err();
        assert!(mentions(&error.to_string(), words) && error.location().is_some_and(|at| at.line == 7), "{error}");
    }
    let error = about_mu("mu ~ normal(0, 1);", Backend::default()).posterior_predictive(&fit(), 1).unwrap_err();
    assert!(mentions(&error.to_string(), "nothing to predict"), "{error}");
}

#[test]
fn the_prior_is_drawn_in_the_order_of_its_causes() {
    check_prior(
        "real c; vector[2] z; real<lower=0> s; real a; | vector[2] b = a + s * z;",
        "y ~ normal(c, 1); c ~ normal(b[2], 2); z ~ std_normal(); s ~ normal(0, 2); a ~ normal(5, 1);",
        true,
        &[("b[1]", 5.0, 5.0_f64.sqrt()), ("c", 5.0, 3.0), ("y[1]", 5.0, 10.0_f64.sqrt())],
    );
    let gathered = "real<lower=0> s; | real lprior = 0; lprior += normal_lpdf(s | 0, 1) - 1 * normal_lccdf(0 | 0, 1);";
    check_prior(gathered, "target += lprior; target += normal_lpdf(y | 0, s);", true, &[("y[1]", 0.0, 1.0)]);
}

#[test]
fn a_random_walk_is_drawn_step_by_step() {
    let walks = [
        "x[1] ~ normal(0, 1); x[2:] ~ normal(x[:3] + 1, 1);",
        "x[1] ~ normal(0, 1); for (t in 2:4) { real m = x[t - 1] + 1; x[t] ~ normal(m, 1); }",
    ];
    walks.iter().for_each(|walk| check_prior("vector[4] x;", walk, true, &[("x[4]", 3.0, 2.0)]));
}

#[test]
fn a_bound_cuts_the_joint_prior_and_a_truncation_does_not() {
    // The cut leaves `a` skew normal.
    let skewed = ("a", (1.0 / PI).sqrt(), (1.0 - 1.0 / PI).sqrt());
    check_prior("real a; real<lower=0> b;", "a ~ normal(0, 1); b ~ normal(a, 1);", true, &[skewed]);
    check_prior("real b; real<lower=b> a;", "a ~ normal(0, 1); b ~ normal(0, 1);", true, &[skewed]);
    check_prior("real a, b; | real<lower=0> d = a - b;", "a ~ normal(0, 1); b ~ normal(0, 1);", true, &[skewed]);
    check_prior("real a; real<lower=0> b;", "a ~ normal(0, 1); b ~ normal(a, 1) T[0, ];", true, &[("a", 0.0, 1.0)]);
    let half = ("s[40]", (2.0 / PI).sqrt(), (1.0 - 2.0 / PI).sqrt());
    check_prior("vector<lower=0>[40] s;", "s ~ normal(0, 1);", true, &[half]);
}

#[test]
fn constrained_types_and_flat_intervals_are_drawn_exactly() {
    let uniform = 1.0 / 12.0_f64.sqrt();
    check_prior(
        "simplex[2] p; cholesky_factor_corr[2] L; real<lower=1, upper=3> u; ordered[2] o;",
        "p ~ dirichlet([1, 1]); L ~ lkj_corr_cholesky(1); o ~ normal(0, 1);",
        true,
        &[("p[1]", 0.5, uniform), ("L[2,1]", 0.0, 2.0 * uniform), ("u", 2.0, 2.0 * uniform), ("o[2]", 0.564, 0.826)],
    );
}

#[test]
fn a_proper_prior_that_cannot_be_drawn_is_sampled() {
    let product = [("a", 1.0, 0.5_f64.sqrt()), ("y[1]", 1.0, 1.5_f64.sqrt())];
    check_prior("real a;", "a ~ normal(0, 1); a ~ normal(2, 1); y ~ normal(a, 1);", false, &product);
    check_prior("simplex[2] p;", "", false, &[("p[1]", 0.5, 1.0 / 12.0_f64.sqrt())]);
    check_prior("sum_to_zero_vector[2] z;", "z ~ normal(0, 1);", false, &[("z[1]", 0.0, 0.5_f64.sqrt())]);
    check_prior(
        "vector[2] z;",
        "z ~ normal(0, 1); sum(z) ~ normal(0, 1);",
        false,
        &[("z[1]", 0.0, (2.0_f64 / 3.0).sqrt())],
    );
    check_prior("ordered[9] o;", "o ~ normal(0, 1);", false, &[("o[9]", 1.485, 0.598)]);
}

#[test]
fn a_prior_that_may_be_improper_is_an_error() {
    let refusals = [
        ("real a;", "y ~ normal(a, 1);", "improper `a` neither"),
        ("real<lower=0> s; ordered[9] o;", "o ~ normal(0, 1);", "improper `s`"),
        ("vector[3] x;", "x[2:] ~ normal(x[:2], 1);", "improper `x`"),
        ("real a, b;", "a ~ normal(b, 1); b ~ normal(a, 1);", "improper before"),
        ("real<lower=0> s;", "s ~ normal(0, 1); target += -log(s);", "`target` cannot be drawn"),
        ("real<lower=0> s;", "s ~ gamma(0.5, 1); s ~ gamma(0.5, 1);", "improper `s` twice"),
        ("real<lower=0> s; sum_to_zero_vector[3] z;", "s ~ normal(0, 1); z ~ normal(0, s);", "improper `z`"),
        ("real a; | jacobian += a * a;", "a ~ normal(0, 1);", "improper Jacobian"),
    ];
    for (parameters, model, words) in refusals {
        let error = prior(parameters, model).unwrap_err();
        assert!(mentions(&error.to_string(), words) && error.location().is_some_and(|at| at.line == 7), "{error}");
    }
    let model = ok(about_mu("mu ~ cauchy(0, 1);", Backend::Interp).handle(Handler::Scale(Data::new().with("mu", 0.5))));
    assert!(mentions(&model.prior_predictive(&Settings::default()).unwrap_err().to_string(), "`mu` scaled"));
}

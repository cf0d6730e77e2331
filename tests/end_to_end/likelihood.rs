//! The log likelihood of each observation, found from a program's sites.

use approx::assert_relative_eq;
use stanlift::sampler::CsvFile;
use stanlift::{Backend, Data, Draws, Error, LogLikelihood, Model};

use crate::support::{mentions, ok};

const FUNCTIONS: &str = "
functions {
  real own_lpdf(real y, real mu) { return -abs(y - mu); }
  real whole_lpdf(vector y, real mu) { return -sum(abs(y - mu)); }
  void observe_lp(vector y, real mu) { y ~ normal(mu, 2); }
  void again_lp(vector y, real mu, int n) { if (n > 0) again_lp(y, mu, n - 1); y ~ normal(mu, 2); }
}";
const DECLARATIONS: &str = "
data { int N; vector[N] y, w; array[N] int k; matrix[N, 2] X; array[N] vector[2] v; real U; }
parameters { real mu; real<lower=0> s; vector[2] b; }";
const DATA: &str = r#"{"N": 3, "y": [0.5, 1.5, 2], "w": [1, 2, 3], "k": [1, 3, 2], "U": 4,
  "X": [[1, 2], [0, -1], [3, 0.5]], "v": [[0.1, 0.9], [0.4, 0.6], [0.7, 0.3]]}"#;

fn fit(csv: &str) -> Draws {
    Draws::from_csv([CsvFile::parse("fit.csv", csv).unwrap()]).unwrap()
}

fn two_draws() -> Draws {
    fit("b.1,b.2,mu,s\n-0.5,0.25,0.3,1.2\n0.1,0.7,-1,0.4\n")
}

fn bound(blocks: &str, backend: Backend) -> Model {
    ok(Model::new(&format!("{FUNCTIONS}{DECLARATIONS}{blocks}"), &Data::from_json(DATA).unwrap(), backend))
}

fn found(model: &str) -> Result<LogLikelihood, Error> {
    bound(&format!("model {{ {model} }}"), Backend::default()).log_likelihood(&two_draws())
}

/// Checks that the model's observations have the log density `term`, for each `n`.
#[track_caller]
fn check(model: &str, term: &str) {
    let blocks = format!("model {{ {model} }} generated quantities {{ vector[N] t; for (n in 1:N) t[n] = {term}; }}");
    let values = |draws: &Draws| draws.chains()[0].rows().flatten().copied().collect::<Vec<_>>();
    let expected = values(&ok(bound(&blocks, Backend::Interp).generate(&two_draws(), 0, 1)).select(&["t"]).unwrap());
    for &backend in Backend::ALL {
        let terms = ok(bound(&blocks, backend).log_likelihood(&two_draws())).terms;
        assert_relative_eq!(values(&terms)[..], expected[..], max_relative = 1e-12);
    }
}

#[test]
fn every_spelling_gives_a_term_for_each_observation_with_its_constants() {
    let spellings = [
        "y ~ normal(mu, 2);",
        "for (n in 1:N) y[n] ~ normal(mu, 2);",
        "for (each in y) target += normal_lupdf(each | mu, 2);",
        "target += normal_lpdf(y | mu, 2) + normal_lpdf(mu | U, 1);",
        "y[1] ~ normal(mu, 2); y[2:] ~ normal(mu, 2); y[2:1] ~ normal(mu, 2);",
        "vector[N] copy = y; copy' ~ normal(rep_array(mu, rows(copy)), 2);",
        "observe_lp(y, mu);",
        "if (mu > 0) y ~ normal(mu, 2); else target += normal_lpdf(y | mu, 2);",
    ];
    spellings.iter().for_each(|model| check(model, "normal_lpdf(y[n] | mu, 2)"));
}

#[test]
fn priors_and_jacobians_are_left_out() {
    let priors = "real prior = normal_lpdf(b | w[1], U) - N * normal_lccdf(0 | 0, U); target += prior; \
                  target += -log(s); log(s) ~ normal(0, 1); b[k[1]] ~ normal(mu, s) T[-9, ];";
    check(&format!("{priors} for (n in 1:N) y[n] ~ own(mu);"), "-abs(y[n] - mu)");
}

#[test]
fn truncation_and_censoring_are_included() {
    let mass = "log_diff_exp(normal_lcdf(U | mu * w[n], s), normal_lcdf(0 | mu * w[n], s))";
    check("y ~ normal(mu * w, s) T[0, U];", &format!("normal_lpdf(y[n] | mu * w[n], s) - {mass}"));
    check("k ~ poisson(s) T[1, ];", "poisson_lpmf(k[n] | s) - log1m_exp(-s)");
    let censored = "n < 3 ? normal_lpdf(y[n] | mu, s) : normal_lccdf(y[n] | mu, s)";
    check("y[:2] ~ normal(mu, s); target += normal_lccdf(y[3:] | mu, s);", censored);
}

#[test]
fn an_expression_of_one_observation_is_one_term() {
    let terms = [
        "log_mix(0.3, normal_lpdf(y[n] | mu, s), normal_lpdf(y[n] | b[1], 1))",
        "w[n] * poisson_lpmf(k[n] | s)",
        "bernoulli_lpmf(0 | inv_logit(mu)) + poisson_lpmf(k[n] | s) - log1m_exp(-s)",
        "normal_lpdf(y[n] | mu, s) - normal_lccdf(0 | mu, s)",
    ];
    terms.iter().for_each(|term| check(&format!("for (n in 1:N) target += {term};"), term));
}

#[test]
fn each_family_is_split_along_its_observations() {
    let (scale, logits) = ("diag_matrix([s, 2]')", "[mu, s, 0]'");
    let cases = [
        ("y ~ normal_id_glm(X, mu, b, s * w);".to_owned(), "normal_lpdf(y[n] | mu + X[n] * b, s * w[n])".to_owned()),
        ("k ~ poisson_log_glm(X[1], w, b);".into(), "poisson_log_lpmf(k[n] | w[n] + X[1] * b)".into()),
        ("k ~ binomial_logit_glm({4, 4, 4}, X, mu, b);".into(), "binomial_logit_lpmf(k[n] | 4, mu + X[n] * b)".into()),
        (format!("k ~ categorical_logit({logits});"), format!("log_softmax({logits})[k[n]]")),
        (
            format!("k ~ categorical_logit_glm(X, w, b * {logits}');"),
            format!("log_softmax(w + X[n] * b * {logits})[k[n]]"),
        ),
        ("k ~ ordered_logistic(mu * w, b);".into(), "ordered_logistic_lpmf(k[n] | mu * w[n], b)".into()),
        ("k ~ ordered_probit(mu * w, {b});".into(), "ordered_probit_lpmf(k[n] | mu * w[n], b)".into()),
        ("k ~ ordered_logistic_glm(X, b, b);".into(), "ordered_logistic_lpmf(k[n] | X[n] * b, b)".into()),
        (format!("v ~ multi_normal(b, {scale});"), format!("multi_normal_lpdf(v[n] | b, {scale})")),
        (format!("v ~ multi_student_t(4, b, {scale});"), format!("multi_student_t_lpdf(v[n] | 4, b, {scale})")),
        ("v ~ dirichlet(exp(b));".into(), "dirichlet_lpdf(v[n] | exp(b))".into()),
        ("for (n in 1:N) v[n] ~ whole(mu);".into(), "whole_lpdf(v[n] | mu)".into()),
    ];
    cases.iter().for_each(|(model, term)| check(model, term));
}

#[test]
fn observations_are_named_after_their_variates() {
    let likelihood = ok(found("y[:2] ~ normal(mu, s);\nif (N > 5) w ~ normal(mu, s);\nU ~ exponential(s);"));
    assert_eq!(likelihood.names, ["y[:2] #1", "y[:2] #2", "U #1"]);
    assert_eq!(
        likelihood.sites.iter().map(|site| (site.line, site.observations)).collect::<Vec<_>>(),
        [(9, 2), (11, 1)]
    );
}

#[test]
fn a_likelihood_that_cannot_be_split_is_refused() {
    let refused = [
        ("mu ~ normal(0, 1);", "no likelihood"),
        ("if (N > 5) y ~ normal(mu, s);", "holds no observation"),
        ("y - mu ~ normal(0, s);", "both data and parameters"),
        ("vector[N] filled = y; filled[1] = mu; w ~ normal(mu, s); filled ~ normal(0, s);", "both data and parameters"),
        ("for (n in 1:N) { 0 ~ bernoulli_logit(mu); k[n] ~ poisson(s); }", "is a constant"),
        ("y ~ multi_normal(w * mu, identity_matrix(N));", "joint density"),
        ("y ~ whole(mu);", "joint density"),
        ("again_lp(y, mu, 1);", "recursive"),
        ("for (n in 1:(mu > 0 ? 1 : 2)) y ~ normal(mu, s);", "3 terms at one draw and 6 at another"),
        ("y ~ normal(b, s);", "must be equal"),
    ];
    let opaque = [
        "target += -0.5 * dot_self(y - mu);",
        "real total = normal_lpdf(y | mu, s); target += total;",
        "target += 2 * normal_lpdf(y | mu, s);",
        "target += normal_lpdf(y | mu, s) - N * normal_lccdf(0 | mu, s);",
        "y ~ normal(mu, s); target += -normal_lccdf(0 | mu, s);",
        "for (n in 1:N) if (k[n] == 1) target += log(s);",
        "target += log_sum_exp(normal_lpdf(y[1] | mu, s), normal_lpdf(y[2] | mu, s));",
    ];
    let opaque = opaque.map(|term| (format!("w ~ normal(mu, s); {term}"), "cannot be split"));
    for (model, cause) in refused.map(|(model, cause)| (model.to_owned(), cause)).into_iter().chain(opaque) {
        let error = found(&model).expect_err(&model).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_fit_of_other_parameters_is_refused() {
    let model = bound("model { y ~ normal(mu, s); }", Backend::default());
    let error = |csv| model.log_likelihood(&fit(csv)).unwrap_err().to_string();
    assert!(mentions(&error("mu,s\n0,1\n"), "no column b[1]"));
    assert!(error("mu,s,b.1,b.2\n0,1,0,0\n0,-1,0,0\n").starts_with("draw 2 of chain 1"));
}

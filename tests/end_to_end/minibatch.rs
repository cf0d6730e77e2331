//! Minibatches: their estimates are unbiased, or else the program is refused.

use approx::assert_relative_eq;
use stanlift::sampler::variational::{Batches, Noise, Step, Target};
use stanlift::{Backend, Data, Family, Model, Options, SviSettings, Terms};

use crate::support::{assert_says, ok};

const FUNCTIONS: &str = "functions {
  real own_lpdf(vector y, vector mu, real s) {
    int n = size(y);
    real total = 0;
    for (i in 1:n) total += -abs(y[i] - mu[i]) / s;
    return total - n * log(s);
  }
  matrix layer(matrix x, matrix w, row_vector b) { return tanh(x * w + rep_matrix(b, rows(x))); }
  void observe_lp(real y, real mu) { y ~ normal(mu, 2); }
  real depth(vector y, int n) { return n == 0 ? sum(y) : depth(y, n - 1); }
}
data { int N; vector[N] y; array[N] int k, c; matrix[N, 2] X; array[2] matrix[2, N] T; matrix[N, N] D; vector[6] other; }
transformed data { vector[N] centred = y - mean(y); }";
const ROWS: usize = 6;
/// They are out of order, and so are their rows.
const BATCHES: [[usize; 2]; 3] = [[4, 1], [0, 5], [3, 2]];

fn bound(blocks: &str, backend: Backend) -> Model {
    let table = |rows: usize, columns: usize, seed: usize| {
        let row = |i: usize| (0..columns).map(|j| ((seed + 7 * i + 3 * j) as f64).sin()).collect::<Vec<_>>();
        (0..rows).map(row).collect::<Vec<_>>()
    };
    let (x, d, t) = (table(ROWS, 2, 1), table(ROWS, ROWS, 2), [3, 4].map(|seed| table(2, ROWS, seed)));
    let y = &table(1, ROWS, 5)[0];
    let json = format!(
        r#"{{"N": 6, "y": {y:?}, "other": {y:?}, "k": [1, 2, 2, 1, 2, 1], "c": [0, 1, 1, 0, 0, 1], "X": {x:?}, "D": {d:?}, "T": {t:?}}}"#
    );
    let options = Options { terms: Terms { jacobian: true, constants: true }, ..backend.into() };
    ok(Model::new(&format!("{FUNCTIONS}\n{blocks}"), &ok(Data::from_json(&json)), options))
}

fn in_batches(size: usize) -> SviSettings {
    SviSettings { batches: Some(Batches { name: "N".into(), rows: ROWS, size }), ..SviSettings::default() }
}

fn spread(len: usize) -> Vec<f64> {
    (0..len).map(|k| 0.7 * (1.3 * k as f64 + 0.4).cos()).collect()
}

fn mean(estimates: &[Vec<f64>]) -> Vec<f64> {
    (0..estimates[0].len()).map(|k| estimates.iter().map(|it| it[k]).sum::<f64>() / estimates.len() as f64).collect()
}

#[test]
fn the_mean_gradient_over_all_batches_is_the_full_one() {
    let cases = [
        ("", "c ~ bernoulli_logit(a + X * b);"),
        ("", "c ~ bernoulli_logit_glm(X, a, b);"),
        ("", "target += normal_lpdf(a | 0, 1) + normal_lpdf(centred | b[k] + a * X[:, 2], s);"),
        ("", "for (n in 1:N) { if (c[n]) continue; real mu = X[n] * b; y[n] ~ student_t(3, mu, s) T[-2, ]; }"),
        ("", "for (n in 1:N) target += log_mix(0.3, normal_lpdf(y[n] | a, s), normal_lpdf(y[n] | b[k[n]], 1));"),
        ("", "for (n in 1:N) { a ~ normal(0, 3); observe_lp(y[n], a); }"),
        ("", "for (value in y) value ~ normal(a, s);"),
        ("", "y ~ own(rep_vector(a, N), s);"),
        ("", "real lp = 0; for (n in 1:N) lp = lp + y[n] * a; target += lp / s; target += -N * s;"),
        ("", "vector[N] mu; for (n in 1:N) mu[n] = b[k[n]]; mu += a; mu .*= y; target += -dot_self(mu[1:N]);"),
        ("matrix[2, 2] w;", "to_vector(X) ~ normal(to_vector(layer(X, w, b')), s);"),
        ("", "for (t in 1:2) target += (b' * T[t]) .* y' + T[t, 1] * a;"),
        ("vector<lower=0>[N] z;", "z ~ gamma(2, s); y ~ normal(a, z);"),
        ("matrix<lower=-1, upper=1>[2, N] z;", "to_vector(z) ~ normal(0, s); y ~ normal(b' * z, 1);"),
        ("array[2] matrix<multiplier=s>[N, 2] z;", "for (t in 1:2) y ~ normal(rows_dot_product(z[t], T[t]'), 1);"),
        ("array[N] simplex[2] z;", "z ~ dirichlet(exp(b)); for (n in 1:N) k[n] ~ categorical(z[n]);"),
        (
            "vector<lower=y>[N] z; } transformed parameters { vector<lower=0>[N] e = exp(z); jacobian += z;",
            "e ~ cauchy(0, s);",
        ),
    ];
    for ((locals, terms), &backend) in cases.iter().flat_map(|case| Backend::ALL.iter().map(move |it| (case, it))) {
        let blocks = format!(
            "parameters {{ real a; vector[2] b; real<lower=0> s; {locals} }} model {{ b ~ normal(0, s); {terms} }}"
        );
        let model = bound(&blocks, backend);
        let (mut density, point) = (ok(model.target(&in_batches(2))), spread(model.dim()));
        let estimates = BATCHES.map(|rows| {
            let mut estimate = vec![f64::NAN; 1 + point.len()];
            estimate[0] = ok(density.log_density(&point, &Step { rows: &rows, kl_weight: 1.0 }, &mut estimate[1..]));
            estimate
        });
        let (full, gradient) = ok(model.gradient(&point));
        assert_ne!(estimates[0], estimates[1], "{terms}");
        assert_relative_eq!(mean(&estimates)[..], [&[full], &gradient[..]].concat()[..], epsilon = 1e-10);
    }
}

#[test]
fn a_guide_with_local_latents_is_unbiased_over_batches() {
    let guides = [
        ("matrix[2, 2] encoder;", "z ~ normal(layer(X, encoder, [0, 1]), 0.5);"),
        ("matrix[N, 2] loc; array[N] real<lower=0> scale;", "for (n in 1:N) z[n] ~ normal(loc[n], scale[n]);"),
    ];
    for ((learned, guide), &backend) in guides.iter().flat_map(|case| Backend::ALL.iter().map(move |it| (case, it))) {
        let blocks = format!(
            "parameters {{ matrix[N, 2] z; vector[2] b; }} model {{ b ~ std_normal(); to_vector(z) ~ std_normal(); y ~ normal(z * b, 1); }}
            guide parameters {{ {learned} }} guide {{ {guide} }}"
        );
        let (model, mut noise) = (bound(&blocks, backend), Noise::new(1));
        let mut estimates = |settings: SviSettings, batches: &[&[usize]]| -> Vec<Vec<f64>> {
            let mut svi = ok(model.svi(Family::Program, &settings));
            let guide = svi.objective();
            let parameters = guide.parameters_and_gradient().0;
            parameters.copy_from_slice(&spread(parameters.len()));
            let mut estimate = |rows| {
                let elbo = ok(guide.estimate(&Step { rows, kl_weight: 1.0 }, &mut noise));
                [&[elbo], guide.parameters_and_gradient().1].concat()
            };
            (0..1000).map(|_| mean(&batches.iter().map(|rows| estimate(rows)).collect::<Vec<_>>())).collect()
        };
        let full = estimates(SviSettings::default(), &[&[]]);
        let batched = estimates(in_batches(2), &BATCHES.each_ref().map(|rows| &rows[..]));
        for (k, (full_mean, batched_mean)) in mean(&full).into_iter().zip(mean(&batched)).enumerate() {
            let error = (2.0 * full.iter().map(|it| (it[k] - full_mean).powi(2)).sum::<f64>()).sqrt() / 1000.0;
            assert!((full_mean - batched_mean).abs() < 5.0 * error + 1e-10, "{guide}: {batched_mean} for {full_mean}");
        }
    }
}

#[test]
fn a_program_whose_rows_may_interact_is_refused() {
    let (mixes, carries, leaves, sizes) =
        ("combine different rows", "from one row to another", "early", "cannot be divided");
    let cases = [
        ("for (n in 2:N) y[n] ~ normal(a * y[n - 1], 1);", mixes),
        ("y[2:N] ~ normal(a, 1);", mixes),
        ("y[1] ~ normal(a, 1);", mixes),
        ("y[k] ~ normal(a, 1);", mixes),
        ("y - mean(y) ~ normal(a, 1);", mixes),
        ("cumulative_sum(y) ~ normal(a, 1);", mixes),
        ("y ~ normal(a, sqrt(N));", mixes),
        ("y ~ normal(other * a, 1);", mixes),
        ("y ~ multi_normal(y * a, [[1]]);", mixes),
        ("for (n in 1:N) y[n] ~ normal(a * n, 1);", mixes),
        ("for (n in 1:N) other[n] ~ normal(a, 1);", mixes),
        ("for (n in 1:N) y ~ normal(a, 1);", mixes),
        ("for (n in 1:N) for (m in 1:N) y[n] ~ normal(a * y[m], 1);", mixes),
        ("target += square(sum(y * a));", mixes),
        ("target += log_sum_exp(y * a);", mixes),
        ("target += sum(y) * a - 1;", mixes),
        ("target += sum(y) - a; } guide { a ~ std_normal();", mixes),
        ("target += (X' * X)[1, 1] * a;", mixes),
        ("to_vector(X) ~ normal(to_vector(T[1]) * a, 1);", mixes),
        ("if (sum(y) > 0) y ~ normal(a, 1);", mixes),
        ("y ~ normal(a, 1); target += target();", mixes),
        ("real lp = 0; for (n in 1:N) { y[n] ~ normal(lp, 1); lp += a; }", mixes),
        ("real last = a; for (n in 1:N) { y[n] ~ normal(last, 1); last = y[n]; }", carries),
        ("real lp = a; for (n in 1:N) lp += y[n]; target += lp;", carries),
        ("for (n in 1:N) { if (c[n]) break; y[n] ~ normal(a, 1); }", leaves),
        ("target += sum(D) * a;", sizes),
        ("vector[2 * N] both;", sizes),
        ("target += depth(y * a, 2);", "recursive"),
        ("observe_lp(0, a); for (n in 1:N) observe_lp(y[n], a);", "no one weight"),
        ("other ~ normal(a, 1);", "nothing to divide"),
    ];
    for (terms, message) in cases {
        let model = bound(&format!("parameters {{ real a; }} model {{ {terms} }}"), Backend::Interp);
        assert_says(model.target(&in_batches(2)).err().expect(terms), message);
    }
}

#[test]
fn a_batch_must_fit_a_size_of_the_data() {
    let model = bound("parameters { real a; } model { y ~ normal(a, 1); }", Backend::default());
    assert_eq!(Some(ok(model.batches("N", 2))), in_batches(2).batches);
    let batches = Some(Batches { rows: 5, ..ok(model.batches("N", 2)) });
    assert_says(model.target(&SviSettings { batches, ..in_batches(2) }).err().unwrap(), "that of the data, 6");
    assert_says(model.batches("y", 2).unwrap_err(), "`y` is no `int`");
    for rows in [0, ROWS + 1] {
        assert_says(model.target(&in_batches(rows)).err().unwrap(), "between 1 and 6");
    }
    let past_the_end =
        ok(model.target(&in_batches(1))).log_density(&[0.0], &Step { rows: &[ROWS], kl_weight: 1.0 }, &mut [0.0]);
    assert_says(past_the_end.unwrap_err(), "out of range");
}

//! Distributions of vectors, matrices and time series.

use stanlift::Backend;

use crate::support::{With, check_failures, check_rejections, model, ok};

const FUNCTIONS: &str = "
    real gaussian(vector r, matrix S) { return -0.5 * (r' * (S \\ r) + log_determinant(2 * pi() * S)); }
    real path(matrix w, matrix G, vector rho, int i, int j) { return rho[i] * G[i, j] * exp(w[i, 1] + w[j, 2]); }
    real log_stretch(matrix L) { return 2 * log(2) + 2 * log(L[1, 1]) + log(L[2, 2]); }";

const SETUP: &str = "
    matrix[2, 2] L = [[$1.2, 0], [$0.4, $0.9]], M = [[$0.7, 0], [$-0.3, $1.5]], S = L * L', W = M * M';
    vector[2] y = [$0.3, $-1.1]', z = [$2.1, $0.6]', mu = [$0.8, $0.2]', theta = softmax(mu);
    vector[10] long = linspaced_vector(10, -1, 2) * $0.6;
    matrix[10, 10] wide = add_diag(long * long', $1.3), G10 = cholesky_decompose(wide);
    real nu = $4.5, r = $0.35;
    matrix[2, 2] G = [theta', [r, 1 - r]], w = append_col(y, z);
    matrix[2, 2] paths = [[path(w, G, theta, 1, 1), path(w, G, theta, 1, 2)],
                          [path(w, G, theta, 2, 1), path(w, G, theta, 2, 2)]];";

const WITH: With = With { functions: FUNCTIONS, setup: SETUP, tolerance: 1e-10 };

const DENSITIES: &[(&str, &str)] = &[
    ("multi_normal_lpdf(y | mu, S)", "gaussian(y - mu, S)"),
    ("multi_normal_cholesky_lpdf({y', z'} | mu, L)", "gaussian(y - mu, S) + gaussian(z - mu, S)"),
    ("multi_normal_prec_lpdf(y | {mu, z}, S)", "gaussian(y - mu, inverse(S)) + gaussian(y - z, inverse(S))"),
    (
        "multi_normal_lpdf({long, -long} | {long .^ 2, long}, wide)",
        "gaussian(long - long .^ 2, wide) + gaussian(2 * long, wide)",
    ),
    ("multi_normal_prec_lpdf(long .^ 2 | long, wide)", "gaussian(long .^ 2 - long, inverse(wide))"),
    ("multi_normal_cholesky_lpdf(exp(long) | long, G10)", "gaussian(exp(long) - long, wide)"),
    ("multi_student_t_lpdf([r] | nu, [y[1]], [[S[1, 1]]])", "student_t_lpdf(r | nu, y[1], L[1, 1])"),
    (
        "multi_student_t_cholesky_lpdf({y, y} | nu, mu, L)",
        "-log_determinant(2 * pi() * S) - (nu + 2) * log1p((y - mu)' * (S \\ (y - mu)) / nu)",
    ),
    ("multi_gp_lpdf([y', z'] | S, mu)", "gaussian(y, S / mu[1]) + gaussian(z, S / mu[2])"),
    ("multi_gp_cholesky_lpdf([y'] | L, [nu]')", "gaussian(y, S / nu)"),
    ("dirichlet_lpdf({theta, [r, 1 - r]'} | z)", "beta_lpdf({theta[1], r} | z[1], z[2])"),
    ("dirichlet_lpdf(theta | {z, mu})", "beta_lpdf(theta[1] | {z[1], mu[1]}, {z[2], mu[2]})"),
    ("multinomial_lpmf({2, 3, 0} | append_row(theta, 0))", "binomial_lpmf(2 | 5, theta[1])"),
    ("multinomial_logit_lpmf({2, 3} | mu)", "binomial_lpmf(2 | 5, theta[1])"),
    ("dirichlet_multinomial_lpmf({0, 3} | z)", "beta_binomial_lpmf(0 | 3, z[1], z[2])"),
    ("lkj_corr_lpdf([[1, r], [r, 1]] | nu)", "beta_lpdf((r + 1) / 2 | nu, nu) - log(2)"),
    ("lkj_corr_lpdf(identity_matrix(3) | $1)", "log(2 / pi() ^ 2)"),
    ("lkj_corr_cholesky_lpdf([[1, 0], [r, sqrt(1 - r ^ 2)]] | nu)", "beta_lpdf((r + 1) / 2 | nu, nu) - log(2)"),
    ("lkj_cov_lpdf(S | y, z, 1)", "lognormal_lpdf(sqrt(diagonal(S)) | y, z) - log(2)"),
    ("wishart_lpdf([[r]] | nu, [[z[1]]])", "gamma_lpdf(r | nu / 2, 0.5 / z[1])"),
    (
        "wishart_lpdf(W | nu, S)",
        "((nu - 3) * log_determinant(W) - trace(S \\ W) - nu * log_determinant(2 * S)) / 2 - lmgamma(2, nu / 2)",
    ),
    ("inv_wishart_lpdf(W | nu, S)", "wishart_lpdf(inverse_spd(W) | nu, inverse_spd(S)) - 3 * log_determinant(W)"),
    ("wishart_cholesky_lpdf(M | nu, L)", "wishart_lpdf(W | nu, S) + log_stretch(M)"),
    ("inv_wishart_cholesky_lpdf(M | nu, L)", "inv_wishart_lpdf(W | nu, S) + log_stretch(M)"),
    (
        "gaussian_dlm_obs_lpdf(to_matrix(y) | M, G, S, W, mu, S)",
        "gaussian(y - M' * G * mu, M' * (G * S * G' + W) * M + S)",
    ),
    (
        "gaussian_dlm_obs_lpdf([y'] | [[1]], [[r]], [nu]', [[0]], [z[1]]', [[2]])",
        "gaussian(y - z[1] * [r, r ^ 2]', add_diag(2 * [r, r ^ 2]' * [r, r ^ 2], nu))",
    ),
    (
        "gaussian_dlm_obs_lpdf(to_matrix(y) | M, G, rep_matrix(1, 2, 2), W, mu, 0 * S)",
        "gaussian(y - M' * G * mu, M' * W * M + 1)",
    ),
    ("hmm_marginal(w - 900, G, theta) + 1800", "log(sum(paths))"),
];

#[test]
fn values() {
    WITH.check_identities(DENSITIES);
    WITH.check_identities(&[
        ("hmm_hidden_state_prob(w, G, theta)[2, 1]", "sum(paths[2]) / sum(paths)"),
        ("hmm_hidden_state_prob(w, G, theta)[1, 2]", "sum(paths[:, 1]) / sum(paths)"),
    ]);
    WITH.check_scalars(&[
        ("multi_normal_lpdf(rep_array(y, 0) | mu, -S)", 0.0),
        ("dirichlet_multinomial_lpmf({0, 0} | z)", 0.0),
        ("hmm_marginal(w[:, 1:0], G, theta)", 0.0),
        ("lkj_corr_lpdf([[1]] | nu)", 0.0),
    ]);
}

#[test]
fn gradients() {
    WITH.check_gradients(&DENSITIES.iter().map(|row| row.0).collect::<Vec<_>>());
}

#[test]
fn a_distribution_statement_drops_the_terms_that_stan_does() {
    let ln2 = 2_f64.ln();
    // With `x` at 1.
    let table = [
        ("[x] ~ multi_normal([0], [[4]])", -0.125),
        ("[1] ~ multi_normal_cholesky([0], [[2 * x]])", -0.125 - ln2),
        ("[1] ~ multi_normal([0], [[4]])", 0.0),
        ("[x] ~ multi_student_t(1, [0], [[1]])", -ln2),
        ("[x, x] / 2 ~ dirichlet([3, 2])", -3.0 * ln2),
        ("{1, 2} ~ multinomial([x, x]' / 2)", -3.0 * ln2),
        ("[[x]] ~ wishart(3, [[2]])", -0.25),
        ("[[2]] ~ inv_wishart(2, [[x]])", -0.25 - 3.0 * ln2),
        ("[[x]] ~ wishart_cholesky(3, [[2]])", -0.125 - 3.0 * ln2),
        ("[[1, 0], [0, x / 2]] ~ lkj_corr_cholesky(2)", -2.0 * ln2),
    ];
    for (statement, expected) in table {
        let source = format!("parameters {{ real x; }} model {{ {statement}; }}");
        let found = ok(model(&source, Backend::Interp).log_density(&[1.0]));
        assert!((found - expected).abs() < 1e-12, "{statement} gives {found}, not {expected}");
    }
}

#[test]
fn draws_have_the_right_means() {
    // Each is a statistic of one draw, with its mean and a bound on its standard deviation.
    let table = [
        ("prod(multi_normal_rng([1, 2], S))", 3.0, 5.0),
        ("multi_normal_cholesky_rng({[1, 2], [3, 0]}, L)[2, 2] ^ 2", 2.0, 3.0),
        ("prod(multi_student_t_rng(8, [0, 0], S))", 8.0 / 6.0, 4.0),
        ("multi_student_t_cholesky_rng(8, [0, 0], L)[1] ^ 2", 8.0 / 6.0, 3.0),
        ("dirichlet_rng([1e-4, 3e-4]')[1]", 0.25, 0.5),
        ("multinomial_rng([0, 0.2, 0.3, 0.5]', 10)[2]", 2.0, 1.5),
        ("multinomial_logit_rng(log([1, 3]'), 8)[2]", 6.0, 1.5),
        ("dirichlet_multinomial_rng([1, 1]', 2)[1] == 1", 1.0 / 3.0, 0.5),
        ("lkj_corr_rng(3, 2)[2, 3] ^ 2", 1.0 / 6.0, 0.2),
        ("lkj_corr_cholesky_rng(2, 1)[2, 1] ^ 2", 1.0 / 3.0, 0.3),
        ("wishart_rng(3, S)[2, 2]", 6.0, 5.0),
        ("wishart_cholesky_rng(3, L)[1, 1] ^ 2", 3.0, 2.5),
        ("inv_wishart_rng(9, S)[2, 2]", 2.0 / 6.0, 0.3),
        ("inv_wishart_cholesky_rng(9, L)[1, 1] ^ 2", 1.0 / 6.0, 0.15),
        ("hmm_latent_rng(log([[1, 3], [1, 1]]), [[0.5, 0.5], [0, 1]], [0.5, 0.5]')[1]", 4.0 / 3.0, 0.5),
    ];
    let sums = (1..).zip(table).map(|(k, (statistic, ..))| format!("total[{k}] += {statistic};"));
    let setup = format!(
        "matrix[2, 2] L = [[1, 0], [1, 1]], S = L * L'; vector[{0}] total = zeros_vector({0}); for (n in 1:2500) {{ {1} }}",
        table.len(),
        sums.collect::<String>()
    );
    for &backend in Backend::ALL {
        let means = With::setup(&setup).evaluate(backend, &["total / 2500"]).remove(0);
        for ((statistic, expected, deviation), found) in table.into_iter().zip(means) {
            assert!((found - expected).abs() < 4.0 * deviation / 50.0, "{statistic} has mean {found}, not {expected}");
        }
    }
}

#[test]
fn bad_arguments() {
    check_rejections(&[
        ("multi_normal_lpdf([0, 0] | [0, 0], [[1, $2], [2, 1]])", "definite"),
        ("multi_normal_prec_lpdf([0, 0] | [0, 0], [[1, $0.5], [0, 1]])", "precision symmetric"),
        ("multi_normal_lpdf({[0], [$NaN]} | [0], [[1]])", "variate"),
        ("multi_normal_cholesky_lpdf({[0]} | [0], [[$-1]])", "factor[1, 1] positive"),
        ("multi_normal_rng([$inf], [[1]])", "location finite"),
        ("multi_student_t_lpdf([0] | $0, [0], [[1]])", "freedom"),
        ("multi_gp_lpdf([[0]] | [[1]], [$0]')", "weight"),
        ("dirichlet_lpdf({[1, 0], [$0.5, 0.25]} | [1, 1])", "variate[2] 0.75"),
        ("dirichlet_lpdf([1] | {[$0]})", "concentration"),
        ("multinomial_lpmf({-1} | [$1]')", "count"),
        ("multinomial_rng([$1]', -1)", "trials"),
        ("lkj_corr_lpdf([[$2]] | 1)", "variate[1, 1]"),
        ("lkj_corr_cholesky_rng(2, $0)", "shape"),
        ("wishart_lpdf(identity_matrix(2) | $1, identity_matrix(2))", "freedom exceed"),
        ("inv_wishart_cholesky_rng(3, [[1, $1], [0, 1]])", "triangular"),
        ("hmm_marginal([[0], [0]], [[1, 0], [$1, 1]], [1, 0]')", "transition matrix[2, :]"),
        ("gaussian_dlm_obs_lpdf([[0]] | [[1]], [[1]], [1]', [[$-1]], [0]', [[1]])", "system semidefinite"),
        ("gaussian_dlm_obs_lpdf([[0], [0]] | [[1, 1]], [[1]], [[0, $1], [1, 1]], [[1]], [0]', [[1]])", "semidefinite"),
    ]);
    check_failures(&[
        ("multi_normal_lpdf([0, 0] | [0], [[1]])", "variate equal"),
        ("multi_normal_lpdf({[0], [0]} | {[0]}, [[1]])", "number equal"),
        ("multi_normal_cholesky_rng([0, 0], [[1]])", "location equal"),
        ("dirichlet_lpdf([1] | [1, 1])", "equal"),
        ("multinomial_logit_lpmf({1, 2} | [0]')", "counts categories"),
        ("wishart_lpdf([[1]] | 3, identity_matrix(2))", "equal"),
        ("lkj_corr_cholesky_lpdf([[1], [0]] | 1)", "square"),
        ("hmm_marginal([[0]], identity_matrix(2), [1]')", "states"),
        ("gaussian_dlm_obs_lpdf([[0]] | [[1]], [[1]], [1]', [[1]], [0, 0]', [[1]])", "initial mean"),
    ]);
}

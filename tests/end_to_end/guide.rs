//! `guide` blocks, and the ELBO that they compile to.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use stanlift::sampler::variational::{Annealing, Block, Noise, Step};
use stanlift::{Backend, Data, Family, Guide, Model, Program, Svi, SviSettings};

use crate::support::{assert_says, ok};

const STEP: Step = Step { rows: &[], kl_weight: 1.0 };

fn bound(source: &str, backend: Backend) -> Model {
    let data = Data::new().with("y", &[0.5, 1.5, 2.5][..]).with("low", 5.0);
    ok(Model::new(&format!("data {{ vector[3] y; real low; }} {source}"), &data, backend))
}

fn begin(model: &Model) -> Svi<'static> {
    ok(model.svi(Family::Program, &SviSettings::default()))
}

/// So many estimates at these parameters, each as the ELBO followed by its gradient.
fn estimates(model: &Model, parameters: &[f64], count: usize) -> Vec<Vec<f64>> {
    let (mut svi, mut noise) = (begin(model), Noise::new(1));
    let guide = svi.objective();
    guide.parameters_and_gradient().0.copy_from_slice(parameters);
    let mut estimate = || [&[ok(guide.estimate(&STEP, &mut noise))], guide.parameters_and_gradient().1].concat();
    (0..count).map(|_| estimate()).collect()
}

/// Requires that the mean of `values` is zero, within five standard errors.
#[track_caller]
fn assert_centred(values: impl Iterator<Item = f64>, what: &str) {
    let values: Vec<_> = values.collect();
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let error = values.iter().map(|x| (x - mean).powi(2)).sum::<f64>().sqrt() / values.len() as f64;
    assert!(mean.abs() <= 5.0 * error + 1e-12, "{what}: the mean is {mean}, with a standard error of {error}");
}

#[test]
fn the_exact_posterior_gives_the_evidence_at_every_draw() {
    let source = "parameters { real mu; } model { mu ~ normal(0, 1); y ~ normal(mu, 1); }
        guide parameters { real loc; real<lower=0> scale; } guide { mu ~ normal(loc, scale); }";
    let evidence = -1.5 * std::f64::consts::TAU.ln() - 0.5 * 4_f64.ln() - 0.5 * (8.75 - 4.5 * 4.5 / 4.0);
    for &backend in Backend::ALL {
        let (model, posterior) = (bound(source, backend), [4.5 / 4.0, 0.5_f64.ln()]);
        let (mut svi, mut noise) = (begin(&model), Noise::new(1));
        let guide = svi.objective();
        guide.parameters_and_gradient().0.copy_from_slice(&posterior);
        let mut points = [[0.0]; 2];
        points
            .iter_mut()
            .for_each(|point| assert_relative_eq!(ok(guide.draw(&mut noise, point)), evidence, epsilon = 1e-12));
        assert_ne!(points[0], points[1]);
        let estimates = estimates(&model, &posterior, 2000);
        for (k, expected) in [evidence, 0.0, 0.0].into_iter().enumerate() {
            assert_centred(estimates.iter().map(|it| it[k] - expected), "the bound at its top");
        }
    }
}

/// The slope of `E f(z)` is the covariance of `f(z)` with the score, which needs no derivative of a draw.
#[test]
fn every_distribution_has_unbiased_pathwise_gradients() {
    let scalars = [
        "normal(A, B)",
        "student_t(3 + A, A, B)",
        "cauchy(A, B)",
        "double_exponential(A, B)",
        "logistic(A, B)",
        "gumbel(A, B)",
        "skew_normal(A, B, A)",
        "exp_mod_normal(A, B, A)",
        "lognormal(A, B)",
        "loglogistic(A, B)",
        "exponential(A * B)",
        "gamma(A, B)",
        "gamma(A / 40, B)",
        "gamma(30 * A, 20 * B)",
        "inv_gamma(A, B)",
        "chi_square(A + B)",
        "inv_chi_square(A + B)",
        "scaled_inv_chi_square(A, B)",
        "weibull(A, B)",
        "frechet(A, B)",
        "rayleigh(A * B)",
        "pareto(1, A + B)",
        "pareto_type_2(0, A, B)",
        "beta(A, B)",
        "beta_proportion(inv_logit(A), 4 * B)",
    ];
    let others = [
        ("vector[2]", "multi_normal([A, B]', [[2 * A, B], [B, 3]])", "z[1] * z[2]"),
        ("vector[2]", "multi_student_t_cholesky(3 + A, [A, B]', [[A, 0], [B, 1]])", "z[1] * z[2]"),
        ("simplex[3]", "dirichlet([A, B, 2]')", "3 * z[1] - z[2]"),
        ("cov_matrix[2]", "wishart(3 + A, [[B, 0.1], [0.1, 1]])", "z[1, 1] / 4"),
        ("cov_matrix[2]", "inv_wishart(3 + A, [[B, 0.1], [0.1, 1]])", "4 * z[1, 1]"),
    ];
    for (ty, distribution, statistic) in scalars.map(|it| ("real", it, "z")).into_iter().chain(others) {
        let (name, arguments) = distribution.split_once('(').unwrap();
        let fixed = format!("{name}_lpdf(z | {}", arguments.replace('A', "1.5").replace('B', "0.8"));
        // The factor of one hides the prior, so that it is sampled like the guide.
        let program = |extra: &str| {
            format!(
                "parameters {{ {ty} z; }} model {{ target += 1 * {fixed}; {extra} }}
                guide parameters {{ real A, B; }} guide {{ z ~ {distribution}; }}"
            )
        };
        let run = |extra: &str| estimates(&bound(&program(extra), Backend::default()), &[1.5, 0.8], 4000);
        let (plain, tilted) = (run(""), run(&format!("target += atan({statistic});")));
        assert_abs_diff_eq!(plain[0][0], 0.0, epsilon = 1e-9);
        let centre = tilted.iter().map(|it| it[0]).sum::<f64>() / 4000.0;
        for k in 1..3 {
            let gaps =
                plain.iter().zip(&tilted).map(|(plain, tilted)| tilted[k] - plain[k] + (tilted[0] - centre) * plain[k]);
            assert_centred(gaps, distribution);
        }
    }
}

#[test]
fn a_prior_of_the_guides_family_has_an_exact_divergence() {
    let cases = [
        ("normal(a, b)", "std_normal_lpdf(to_vector(z))"),
        ("normal(rep_matrix([a, b], 2), b)", "normal_lpdf(z[1] | y[1:2], 2) + normal_lpdf(z[2]' | 1, y[2:3])"),
        ("lognormal(a, b)", "lognormal_lpdf(to_vector(z) | 1, 2)"),
        ("gamma(a, b)", "exponential_lpdf(to_vector(z) | 2)"),
        ("exponential(a)", "gamma_lpdf(to_vector(z) | 3, 2)"),
        ("inv_gamma(a, b)", "inv_gamma_lpdf(to_vector(z) | 3, 2)"),
        ("beta(a, b)", "beta_lpdf(to_vector(z) | 3, 2)"),
    ];
    for (guide, prior) in cases {
        let program = |prior: &str| {
            format!(
                "parameters {{ matrix[2, 2] z; }} model {{ target += {prior}; }} guide parameters {{ real a, b; }} guide {{ z ~ {guide}; }}"
            )
        };
        let sampled = estimates(&bound(&program(&format!("1 * ({prior})")), Backend::default()), &[2.5, 1.5], 4000);
        for &backend in Backend::ALL {
            let exact = estimates(&bound(&program(prior), backend), &[2.5, 1.5], 2);
            assert_eq!(exact[0], exact[1], "{guide} leaves noise");
            (0..3).for_each(|k| assert_centred(sampled.iter().map(|it| it[k] - exact[0][k]), guide));
        }
    }
}

#[test]
fn a_prior_that_depends_on_its_own_draw_is_sampled() {
    let program = |factor| {
        format!(
            "parameters {{ real u, v; }} model {{ target += {factor} normal_lpdf(u | v, 1); v ~ cauchy(0, 1); }}
            guide parameters {{ real a; }} guide {{ u ~ normal(a, 1); v ~ normal(u, 0.1); }}"
        )
    };
    let [bare, hidden] = ["", "1 *"].map(|factor| estimates(&bound(&program(factor), Backend::Interp), &[0.3], 1));
    assert_eq!(bare, hidden);
}

#[test]
fn a_transformed_draw_equals_the_distribution_that_it_has() {
    let program = |guide| {
        format!(
            "parameters {{ vector<lower=0>[2] s; }} model {{ s ~ cauchy(0, 1); y ~ normal(0, sum(s)); }}
            guide parameters {{ real a; }} guide {{ {guide} }}"
        )
    };
    let guides = [
        "s ~ lognormal(a, 0.5);",
        "for (k in 1:2) { real u; u ~ normal(a, 0.5); s[k] = exp(u); jacobian += u; }",
        "vector[2] u; u ~ normal(a, 0.5); s = lower_bound_jacobian(u, 0);",
    ];
    let expected = estimates(&bound(&program(guides[0]), Backend::Interp), &[0.3], 1);
    for (guide, &backend) in guides.iter().flat_map(|guide| Backend::ALL.iter().map(move |backend| (guide, backend))) {
        assert_relative_eq!(
            estimates(&bound(&program(guide), backend), &[0.3], 1)[0][..],
            expected[0][..],
            epsilon = 1e-12
        );
    }
}

#[test]
fn what_the_guide_does_not_draw_is_learned_without_a_jacobian() {
    let source =
        "parameters { real z; real<lower=0> s; matrix[2, 3] w; } model { z ~ std_normal(); s ~ exponential(1); }
        guide parameters { simplex[3] p; } guide { z ~ std_normal(); }";
    let model = bound(source, Backend::default());
    let init = ok(ok(model.learned()).init(&Data::new().with("s", 2.0)));
    let mut svi = ok(model.svi(Guide { init: Some(init), ..Family::Program.into() }, &SviSettings::default()));
    let (guide, mut noise) = (svi.objective(), Noise::new(1));
    assert_eq!(guide.blocks(), [Block::new("p", [2]), Block::new("s", []), Block::new("w", [3, 2])]);
    assert_relative_eq!(ok(guide.estimate(&STEP, &mut noise)), -2.0, epsilon = 1e-12);
    let mut point = [0.0; 8];
    ok(guide.draw(&mut noise, &mut point));
    assert_relative_eq!(point[1..], guide.parameters_and_gradient().0[2..], epsilon = 1e-12);
}

#[test]
fn annealing_weighs_all_but_the_likelihood() {
    let program = |likelihood| {
        format!(
            "parameters {{ real mu; real<lower=0> s; }} model {{ mu ~ normal(0, 2); s ~ cauchy(0, 1); {likelihood} }}
            guide parameters {{ real a; }} guide {{ mu ~ normal(a, 1); s ~ lognormal(a, 1); }}"
        )
    };
    let prior = estimates(&bound(&program(""), Backend::Interp), &[0.3], 1).remove(0);
    for likelihood in ["y ~ normal(mu, s);", "target += -sum(square(y - mu));"] {
        let model = bound(&program(likelihood), Backend::default());
        let whole = estimates(&model, &[0.3], 1).remove(0);
        let annealing = Some(Annealing { start: 0.0, steps: 1 });
        let mut svi = ok(model.svi(Family::Program, &SviSettings { annealing, ..SviSettings::default() }));
        let guide = svi.objective();
        guide.parameters_and_gradient().0[0] = 0.3;
        let elbo = ok(guide.estimate(&Step { rows: &[], kl_weight: 0.25 }, &mut Noise::new(1)));
        assert_relative_eq!(elbo, whole[0] - 0.75 * prior[0], epsilon = 1e-10);
        assert_relative_eq!(guide.parameters_and_gradient().1[0], whole[1] - 0.75 * prior[1], epsilon = 1e-10);
    }
}

#[test]
fn a_wrong_guide_does_not_compile() {
    let cases = [
        ("guide { y ~ normal(0, 1); }", "`y` is observed"),
        ("guide { y[1] = 0; }", "`y` is observed"),
        ("guide parameters { real a; } guide { a ~ normal(0, 1); }", "learned and not drawn"),
        ("guide { s ~ normal(0, 1); }", "the declaration of `s` does not allow"),
        ("guide { s ~ uniform(-1, 1); }", "the declaration of `s` does not allow"),
        ("guide { u ~ lognormal(0, 1); }", "the declaration of `u` does not allow"),
        ("guide { p ~ beta(1, 1); }", "the declaration of `p` does not allow"),
        ("guide { v ~ dirichlet(y); }", "the declaration of `v` does not allow"),
        ("guide { s ~ normal(0, 1) T[0, ]; }", "truncated"),
        ("guide { v ~ von_mises(0, 1); }", "no draw that can be differentiated"),
        ("guide { v ~ nromal(0, 1); }", "no distribution named `nromal`"),
        ("guide { v ~ normal(0); }", "cannot take arguments"),
        ("guide { v[1] ~ normal(y, 1); }", "the dimensions of its left side"),
        ("guide { int k; k ~ poisson(1); }", "only reals"),
        ("guide { target += 1; }", "allowed only in the `model` block"),
        ("guide { v ~ normal(twice, 1); }", "no variable named `twice`"),
        ("guide parameters { real<lower=s> a; } guide { }", "no variable named `s`"),
        ("guide parameters { real s; } guide { }", "already declared"),
        ("guide parameters { real a; }", "needs a `guide` block"),
        ("guide { } guide parameters { }", "at most once"),
        ("guide { } model { }", "only `generated quantities` may follow"),
    ];
    for (guide, message) in cases {
        let source = format!(
            "data {{ vector[3] y; }} parameters {{ real<lower=0> s; real<lower=0, upper=1> u; simplex[3] p; vector[3] v; }}
            transformed parameters {{ real twice = 2 * s; }}\n{guide}"
        );
        let error = Program::new(&source).expect_err(guide);
        assert_eq!(error.location().map(|it| it.line), Some(3), "{error}");
        assert_says(error, message);
    }
}

#[test]
fn faults_that_only_a_run_can_see_are_fatal() {
    let cases = [
        ("v[1] ~ lognormal(9, 0.1);", "without a value"),
        ("v ~ lognormal(9, 0.1); v[2] ~ lognormal(9, 0.1);", "already has a value"),
        ("v ~ lognormal(0, 0.1);", "must be at least 5"),
        ("v ~ lognormal(y[1:2], 0.1);", "has size"),
    ];
    for ((guide, message), &backend) in cases.iter().flat_map(|case| Backend::ALL.iter().map(move |it| (case, it))) {
        let model = bound(&format!("parameters {{ vector<lower=low>[3] v; }} guide {{ {guide} }}"), backend);
        let failure = begin(&model).objective().estimate(&STEP, &mut Noise::new(1));
        assert_says(failure.expect_err(guide), message);
    }
    let model = bound("parameters { real a; real<lower=a> b; } guide { a ~ std_normal(); }", Backend::Interp);
    assert_says(model.learned().unwrap_err(), "does not draw `b`, so its constraint cannot depend on `a`");
}

#[test]
fn other_methods_ignore_a_guide_and_programs_may_use_its_name() {
    let source = "parameters { real guide; } model { guide ~ normal(0, 1); }";
    for rest in ["", "guide { guide ~ normal(5, 1); } generated quantities { real g = guide; }"] {
        assert_eq!(ok(bound(&format!("{source} {rest}"), Backend::default()).gradient(&[2.0])), (-2.0, vec![-2.0]));
    }
}

#[test]
fn default_settings_recover_conjugate_posteriors() {
    let cases = [
        ("real x; } model { x ~ normal(0, 1); y ~ normal(x, 1);", "real a; real<lower=0> b;", "normal", [1.125, 0.5]),
        ("real<lower=0> x; } model { x ~ gamma(2, 1); y ~ exponential(x);", "real<lower=0> a, b;", "gamma", [5.0, 5.5]),
        (
            "real<lower=0, upper=1> x; } model { x ~ beta(2, 2); 3 ~ binomial(10, x);",
            "real<lower=0> a, b;",
            "beta",
            [5.0, 9.0],
        ),
    ];
    for (model, learned, family, posterior) in cases {
        let source =
            format!("parameters {{ {model} }} guide parameters {{ {learned} }} guide {{ x ~ {family}(a, b); }}");
        let model = bound(&source, Backend::default());
        let mut svi = ok(model.svi(model.default_guide(), &SviSettings::default()));
        ok(svi.fit());
        let fitted = ok(ok(model.learned()).constrain(svi.objective().parameters_and_gradient().0, 0)).values;
        assert_relative_eq!(fitted[..], posterior[..], max_relative = 0.1);
    }
}

#[test]
fn a_store_of_the_first_version_keeps_its_meaning() {
    let source = "parameters { matrix[2, 3] w; real<lower=0> s; real z; }
        model { to_vector(w) ~ normal([1, 2, 3, 4, 5, 6]', 1); s ~ gamma(3, 1); z ~ normal(-1, 0.5); }
        guide parameters { real loc; real<lower=0> scale; } guide { z ~ normal(loc, scale); }";
    let (model, store) = (bound(source, Backend::default()), include_bytes!("../stores/program.safetensors"));
    let mut svi = ok(model.resume_svi(Family::Program, &SviSettings::default(), store));
    let learned = ok(ok(model.learned()).constrain(svi.objective().parameters_and_gradient().0, 0)).values;
    assert_relative_eq!(learned[..], [-1.0, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 2.0][..], epsilon = 1e-3);
}

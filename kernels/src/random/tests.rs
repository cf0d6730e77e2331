use super::*;
use crate::special::{gamma_p, gamma_q, inc_beta, lbeta, lgamma, log_phi, von_mises_cdf};

const DRAWS: usize = 4000;

/// Kolmogorov's test at a level of about 10⁻⁴, made at the top of each run of equal draws.
#[track_caller]
fn check(generator: &Generator, arguments: [f64; 3], cdf: impl Fn(f64) -> f64) {
    let mut rng = Rng::new(1, 0);
    let mut draws: Vec<f64> = (0..DRAWS).map(|_| (generator.draw)(&mut rng, arguments)).collect();
    draws.sort_by(f64::total_cmp);
    let mut seen = 0;
    for run in draws.chunk_by(|a, b| a == b) {
        seen += run.len();
        let gap = (seen as f64 / DRAWS as f64 - cdf(run[0])).abs();
        assert!(gap < 2.2 / (DRAWS as f64).sqrt(), "{}{arguments:?} is {gap} off at {}", generator.name, run[0]);
    }
}

#[test]
fn continuous_draws_follow_their_distributions() {
    check(&UNIFORM, [0.0; 3], |x| x);
    check(&NORMAL, [0.0; 3], |x| log_phi(x).exp());
    check(&EXPONENTIAL, [0.0; 3], |x| 1.0 - (-x).exp());
    for shape in [0.05, 1.0, 3.5, 1e6] {
        check(&GAMMA, [shape; 3], |x| gamma_p(shape, x));
        check(&LOG_GAMMA, [shape; 3], |x| gamma_p(shape, x.exp()));
    }
    check(&LOG_GAMMA, [1e-9; 3], |x| (1e-9 * x - lgamma(1.0 + 1e-9)).exp());
    for (a, b) in [(0.02, 0.5), (2.0, 5.0), (3000.0, 0.7)] {
        check(&BETA, [a, b, 0.0], |x| inc_beta(a, b, x));
    }
    for kappa in [0.0, 1e-9, 0.7, 30.0, 1e20] {
        check(&VON_MISES, [kappa; 3], |x| von_mises_cdf(x, kappa));
    }
}

#[test]
fn counts_follow_their_distributions() {
    for mean in [0.0, 0.3, 11.0, 40.0, 1e9] {
        check(&POISSON, [mean; 3], |k| gamma_q(k + 1.0, mean));
    }
    for (n, p) in [(0.0, 0.5), (7.0, 1.0), (12.0, 0.3), (500.0, 0.9), (2e9, 1e-9), (2e9, 0.4)] {
        check(&BINOMIAL, [n, p, 0.0], |k| if k == n { 1.0 } else { inc_beta(n - k, k + 1.0, 1.0 - p) });
    }
    let log_choose = |n: f64, k: f64| if k > n { f64::NEG_INFINITY } else { -n.ln_1p() - lbeta(k + 1.0, n - k + 1.0) };
    for [n, a, b] in
        [[0.0; 3], [5.0, 5.0, 0.0], [1.0, 1.0, 9.0], [9.0, 7.0, 4.0], [300.0, 900.0, 500.0], [40.0, 1e9, 2e9]]
    {
        let mass = |k: f64| (log_choose(a, k) + log_choose(b, n - k) - log_choose(a + b, n)).exp();
        check(&HYPERGEOMETRIC, [n, a, b], |k| (0..=k as u32).map(f64::from).map(mass).sum());
    }
}

#[test]
fn bad_arguments_give_nan() {
    let values = [f64::NAN, f64::INFINITY, -1.0, 0.0, 1e-300, 0.5, 1.0, 2e9, f64::MAX];
    let mut rng = Rng::new(2, 0);
    for generator in GENERATORS {
        for index in 0..values.len().pow(generator.arity as u32) {
            let arguments = [0, 1, 2].map(|place| values[index / values.len().pow(place) % values.len()]);
            let draw = (generator.draw)(&mut rng, arguments);
            let taken = &arguments[..generator.arity];
            if taken.iter().any(|&x| x < 0.0 || !x.is_finite()) {
                assert!(draw.is_nan(), "{}{taken:?} gave {draw}", generator.name);
            } else if taken.iter().all(|&x| x == 1.0) {
                assert!(draw.is_finite(), "{}{taken:?} gave {draw}", generator.name);
            }
        }
    }
}

#[test]
fn a_clone_continues_the_same_stream() {
    let mut rng = Rng::new(3, 7);
    let draw = |rng: &mut Rng| (UNIFORM.draw)(rng, [0.0; 3]);
    let first = draw(&mut rng);
    let second = draw(&mut rng.clone());
    assert_ne!(second, first);
    assert_eq!(second, draw(&mut rng));
}

//! Draws of reals.

use std::f64::consts::PI;

use rand_distr::{Exp1, Gamma, Open01, StandardNormal};

use super::Rng;

pub(super) fn uniform(rng: &mut Rng) -> f64 {
    rng.sample(Open01)
}

pub(super) fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

pub(super) fn exponential(rng: &mut Rng) -> f64 {
    rng.sample(Exp1)
}

pub(super) fn gamma(rng: &mut Rng, shape: f64) -> f64 {
    match Gamma::new(shape, 1.0) {
        Ok(gamma) if shape.is_finite() => rng.sample(gamma),
        _ => f64::NAN,
    }
}

pub(super) fn log_gamma(rng: &mut Rng, shape: f64) -> f64 {
    if 0.0 < shape && shape < 1.0 {
        // Gamma(a) is Gamma(a + 1) times the a-th root of a uniform.
        libm::log(gamma(rng, shape + 1.0)) - exponential(rng) / shape
    } else {
        libm::log(gamma(rng, shape))
    }
}

pub(super) fn beta(rng: &mut Rng, a: f64, b: f64) -> f64 {
    let log_odds_against = log_gamma(rng, b) - log_gamma(rng, a);
    (1.0 + libm::exp(log_odds_against)).recip()
}

/// Best and Fisher's rejection from a wrapped Cauchy, in half-angle tangents so that no κ loses digits.
pub(super) fn von_mises(rng: &mut Rng, kappa: f64) -> f64 {
    if !(kappa >= 0.0 && kappa.is_finite()) {
        return f64::NAN;
    }
    // Their κ (r − 1), and the width √((r − 1) / (r + 1)) of the envelope.
    let floor = 0.5 + 0.25 / (libm::hypot(kappa, 0.5) + kappa);
    let width = (0.5 * floor).sqrt() / (0.5 * floor + kappa).sqrt();
    loop {
        let tangent = width * libm::tan(PI * (uniform(rng) - 0.5));
        let c = floor + 2.0 * (kappa * tangent * tangent / (1.0 + tangent * tangent));
        if uniform(rng) <= c * libm::exp(1.0 - c) {
            return 2.0 * libm::atan(tangent);
        }
    }
}

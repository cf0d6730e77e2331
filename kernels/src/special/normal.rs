//! The error function and the standard normal distribution function Φ.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::{LN_SQRT_2PI, log1p};

/// Below this, Φ is taken from the scaled error function, which cannot underflow.
const FAR_TAIL: f64 = -5.0;

/// The error function.
pub fn erf(x: f64) -> f64 {
    libm::erf(x)
}

/// 1 − erf x.
pub fn erfc(x: f64) -> f64 {
    libm::erfc(x)
}

/// The x at which erfc x = p.
pub fn inv_erfc(p: f64) -> f64 {
    xsf::erfcinv(p)
}

fn phi(x: f64) -> f64 {
    0.5 * erfc(-x * FRAC_1_SQRT_2)
}

/// ln Φ(x).
pub fn log_phi(x: f64) -> f64 {
    if x < FAR_TAIL {
        (0.5 * xsf::erfcx(-x * FRAC_1_SQRT_2)).ln() - 0.5 * x * x
    } else if x < 0.0 {
        phi(x).ln()
    } else {
        log1p(-phi(-x))
    }
}

/// The derivative of ln Φ(x).
pub fn log_phi_dx(x: f64) -> f64 {
    if x < FAR_TAIL {
        FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / xsf::erfcx(-x * FRAC_1_SQRT_2)
    } else {
        (-0.5 * x * x - LN_SQRT_2PI).exp() / phi(x)
    }
}

/// The x at which Φ(x) = p.
pub fn inv_phi(p: f64) -> f64 {
    xsf::ndtri(p)
}

/// The x at which ln Φ(x) = `log_p`.
pub fn inv_log_phi(log_p: f64) -> f64 {
    xsf::ndtri_exp(log_p)
}

/// Owen's T(h, a).
pub fn owens_t(h: f64, a: f64) -> f64 {
    xsf::owens_t(h, a)
}

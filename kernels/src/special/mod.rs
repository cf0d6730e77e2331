//! Scalar special functions.
//!
//! Every function is total: it returns NaN outside its domain. A name that ends in `_da`, `_dx` or the like is the
//! derivative, in that argument, of the function named by the rest.

mod bessel;
#[cfg(any(target_family = "wasm", test))]
mod compact;
mod dual;
#[cfg(any(target_family = "wasm", test))]
mod exponential;
mod gamma;
mod hypergeometric;
mod incomplete_beta;
mod incomplete_gamma;
mod lambert;
mod normal;
#[cfg(test)]
mod tests;
mod von_mises;

use std::f64::consts::LN_2;

pub use bessel::*;
pub use gamma::*;
pub use hypergeometric::HYPERGEOMETRIC_PFQ;
pub use incomplete_beta::*;
pub use incomplete_gamma::*;
pub use lambert::*;
pub use libm::{acosh, asinh, atanh};
pub use normal::*;
pub use von_mises::*;

/// ln √(2π).
pub const LN_SQRT_2PI: f64 = 0.918_938_533_204_672_8;

/// ln(1 + x): the logarithm of the rounded sum, corrected for the rounding. It is faster than the C library's.
#[inline]
pub fn log1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    if sum == 1.0 {
        x
    } else if 0.0 < sum && sum < f64::INFINITY {
        (x - (sum - 1.0)) / sum + sum.ln()
    } else {
        sum.ln()
    }
}

/// eˣ − 1. Where the subtraction cannot cancel, the exponential is the faster way.
#[inline]
pub fn expm1(x: f64) -> f64 {
    if x.abs() > 1.0 { x.exp() - 1.0 } else { x.exp_m1() }
}

/// 1 / (1 + e^|x|): the smaller of the two probabilities whose log odds are ±x.
#[inline]
pub fn logistic_tail(x: f64) -> f64 {
    let decay = (-x.abs()).exp();
    decay / (1.0 + decay)
}

/// ln(1 + e^−|x|).
#[inline]
pub fn log1p_decay(x: f64) -> f64 {
    log1p((-x.abs()).exp())
}

/// ln(1 − eˣ).
#[inline]
pub fn log1m_exp(x: f64) -> f64 {
    if x > -LN_2 { (-expm1(x)).ln() } else { log1p(-x.exp()) }
}

/// The polynomial with these coefficients, lowest first.
fn polynomial(x: f64, coefficients: &[f64]) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}

/// `factor * logarithm`, where a zero factor cancels the logarithm of zero.
fn scale_log(factor: f64, logarithm: f64) -> f64 {
    if factor == 0.0 && !logarithm.is_nan() { 0.0 } else { factor * logarithm }
}

fn is_positive_finite(x: f64) -> bool {
    x > 0.0 && x.is_finite()
}

/// One side of a distribution.
#[derive(Clone, Copy, PartialEq)]
enum Tail {
    Lower,
    Upper,
}

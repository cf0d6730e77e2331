//! The gamma function, its derivatives and its ratios.

use std::f64::consts::PI;

use super::dual::Dual;
use super::{LN_SQRT_2PI, log1p, polynomial};

/// Where the asymptotic series become exact to rounding.
pub(super) const LARGE: f64 = 10.0;

/// Up to this many factors, multiplying out a ratio of gamma functions is the fastest way.
const FEW_FACTORS: f64 = 24.0;

fn is_pole(x: f64) -> bool {
    x <= 0.0 && x == x.floor()
}

/// ln |Γ(x)|.
pub fn lgamma(x: f64) -> f64 {
    libm::lgamma(x)
}

/// Γ(x).
pub fn tgamma(x: f64) -> f64 {
    libm::tgamma(x)
}

/// ψ(x), the derivative of ln Γ.
pub fn digamma(x: f64) -> f64 {
    if is_pole(x) { f64::NAN } else { xsf::digamma(x) }
}

/// ψ′(x).
pub fn trigamma(x: f64) -> f64 {
    if is_pole(x) { f64::INFINITY } else { xsf::trigamma(x) }
}

/// ψ″(x).
pub fn tetragamma(x: f64) -> f64 {
    if is_pole(x) {
        f64::NAN
    } else if x < 0.0 {
        let (sin, cos) = (PI * (x - x.round())).sin_cos();
        tetragamma(1.0 - x) - 2.0 * cos * (PI / sin).powi(3)
    } else {
        const SERIES: [f64; 9] =
            [0.5, -1.0 / 6.0, 1.0 / 6.0, -0.3, 5.0 / 6.0, -691.0 / 210.0, 17.5, -3617.0 / 30.0, 43_867.0 / 42.0];
        let (mut x, mut passed) = (x, 0.0);
        while x < LARGE {
            (x, passed) = (x + 1.0, passed + 2.0 / (x * x * x));
        }
        let (inverse, square) = (x.recip(), (x * x).recip());
        -passed - square * (1.0 + inverse + square * polynomial(square, &SERIES))
    }
}

/// ln Γ(x) − (x − ½) ln x + x − ln √(2π), for x ≥ [`LARGE`].
pub(super) fn stirling_error(x: f64) -> f64 {
    const SERIES: [f64; 7] =
        [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360_360.0, 1.0 / 156.0];
    let inverse = x.recip();
    polynomial(inverse * inverse, &SERIES) * inverse
}

/// ln x − 1/2x − ψ(x), for x ≥ [`LARGE`].
fn digamma_error(x: f64) -> f64 {
    const SERIES: [f64; 7] =
        [1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0, -691.0 / 32_760.0, 1.0 / 12.0];
    let inverse_square = (x * x).recip();
    polynomial(inverse_square, &SERIES) * inverse_square
}

/// ln(x / centre) − (x / centre − 1), given `excess` = x − centre without cancellation.
pub(super) fn log_ratio_less_tangent(x: f64, centre: f64, excess: f64) -> f64 {
    let relative = excess / centre;
    if relative < -0.5 { x.ln() - centre.ln() - relative } else { xsf::log1pmx(relative) }
}

fn rising_product(x: f64, n: f64) -> Dual {
    if !(n >= 0.0 && n.fract() == 0.0) {
        return Dual::NAN;
    }
    // Any longer product has overflowed, and only its count of negative factors still matters.
    let taken = n.min(400.0);
    let negative_left = ((-x).ceil().min(n) - taken).max(0.0);
    multiply_out(x, taken) * if negative_left % 2.0 == 1.0 { -1.0 } else { 1.0 }
}

/// x (x + 1) … (x + n − 1), for whole n ≥ 0.
pub fn rising_factorial(x: f64, n: f64) -> f64 {
    if is_pole(x) && x + n > 0.0 && n.fract() == 0.0 { 0.0 } else { rising_product(x, n).value }
}

/// The derivative of [`rising_factorial`] in x.
pub fn rising_factorial_dx(x: f64, n: f64) -> f64 {
    rising_product(x, n).slope
}

/// Whether Γ(x + n) / Γ(x) is a short product that cannot overflow.
fn has_few_factors(x: f64, n: f64) -> bool {
    (0.0..=FEW_FACTORS).contains(&n) && n == f64::from(n as u32) && 1e-300 < x && x < 1e12
}

/// Γ(x + n) / Γ(x) and its derivative in x, for a small whole n.
fn multiply_out(x: f64, n: f64) -> Dual {
    (0..n as u32).fold(Dual::constant(1.0), |product, k| product * Dual::variable(x + f64::from(k)))
}

/// ln Γ(x + n) − ln Γ(x), accurate when x is huge.
pub fn log_rising_factorial(x: f64, n: f64) -> f64 {
    let end = x + n;
    if has_few_factors(x, n) {
        multiply_out(x, n).value.ln()
    } else if x >= LARGE && end >= LARGE && end.is_finite() {
        (x - 0.5) * log1p(n / x) + n * (end.ln() - 1.0) + (stirling_error(end) - stirling_error(x))
    } else {
        lgamma(end) - lgamma(x)
    }
}

/// ψ(x + n) − ψ(x), accurate when x is huge.
pub fn digamma_difference(x: f64, n: f64) -> f64 {
    let end = x + n;
    if has_few_factors(x, n) {
        let product = multiply_out(x, n);
        product.slope / product.value
    } else if x >= LARGE && end >= LARGE && end.is_finite() {
        log1p(n / x) + 0.5 * n / x / end + (digamma_error(x) - digamma_error(end))
    } else {
        digamma(end) - digamma(x)
    }
}

/// ln B(a, b) for a, b ≥ 0, accurate when either or both are huge.
pub fn lbeta(a: f64, b: f64) -> f64 {
    let (small, large) = if a < b { (a, b) } else { (b, a) };
    if !(small >= 0.0 && large >= 0.0) {
        f64::NAN
    } else if small == 0.0 {
        f64::INFINITY
    } else if large.is_infinite() {
        f64::NEG_INFINITY
    } else if small < LARGE {
        lgamma(small) - log_rising_factorial(large, small)
    } else {
        let powers = small * log1p(large / small) + large * log1p(small / large);
        -powers - log_beta_scale(a, b)
    }
}

/// ln(pᵃ (1 − p)ᵇ / B(a, b)) at p = a / (a + b), for a, b ≥ [`LARGE`].
pub(super) fn log_beta_scale(a: f64, b: f64) -> f64 {
    -0.5 * (a.recip() + b.recip()).ln() - LN_SQRT_2PI + stirling_error(a + b) - stirling_error(a) - stirling_error(b)
}

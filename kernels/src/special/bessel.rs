//! Bessel functions.

use super::dual::Dual;
use super::{LN_SQRT_2PI, digamma, lgamma, scale_log};

/// From this √(v² + x²) on, Debye's expansion of Iᵥ(x) is exact to rounding.
const DEBYE_RADIUS: f64 = 40.0;

const DEBYE_TERMS: usize = 14;

/// Row k holds Debye's polynomial Uₖ(p) / pᵏ in powers of p², by the recurrence DLMF 10.41.9.
const DEBYE: [[f64; DEBYE_TERMS]; DEBYE_TERMS] = {
    let mut rows = [[0.0; DEBYE_TERMS]; DEBYE_TERMS];
    rows[0][0] = 1.0;
    let mut k = 0;
    while k + 1 < DEBYE_TERMS {
        let mut j = 0;
        while j <= k {
            let power = (k + 2 * j) as f64;
            rows[k + 1][j] += rows[k][j] * (power / 2.0 + 0.125 / (power + 1.0));
            rows[k + 1][j + 1] -= rows[k][j] * (power / 2.0 + 0.625 / (power + 3.0));
            j += 1;
        }
        k += 1;
    }
    rows
};

/// (−1)ⁿ where `applies`, and otherwise 1. NaN unless n is whole.
fn parity(n: f64, applies: bool) -> f64 {
    if n.fract() != 0.0 {
        f64::NAN
    } else if applies && n % 2.0 != 0.0 {
        -1.0
    } else {
        1.0
    }
}

/// Jₙ(x), for whole n.
pub fn bessel_j(n: f64, x: f64) -> f64 {
    parity(n, (n < 0.0) != (x < 0.0)) * libm::jn(n.abs() as i32, x.abs())
}

/// Yₙ(x), for whole n and x ≥ 0.
pub fn bessel_y(n: f64, x: f64) -> f64 {
    parity(n, n < 0.0) * libm::yn(n.abs() as i32, x)
}

/// Iₙ(x), for whole n.
pub fn bessel_i(n: f64, x: f64) -> f64 {
    parity(n, x < 0.0) * log_bessel_i(n.abs(), x.abs()).exp()
}

/// Kₙ(x), for whole n and x ≥ 0.
pub fn bessel_k(n: f64, x: f64) -> f64 {
    // DLMF 10.29.1 is stable upwards. Half of the decay is kept for the end, so that no term underflows early.
    let root = (-0.5 * x).exp();
    let (mut k, mut next) = (root * xsf::bessel_k0e(x), root * xsf::bessel_k1e(x));
    for order in 1..=n.abs() as u32 {
        (k, next) = (next, k + 2.0 * f64::from(order) / x * next);
        if !k.is_normal() {
            break;
        }
    }
    parity(n, false) * root * k
}

/// ln Iᵥ(x), for v ≥ −1 and x ≥ 0.
pub fn log_bessel_i(v: f64, x: f64) -> f64 {
    log_i(Dual::constant(v), Dual::constant(x)).value
}

/// The derivative of ln Iᵥ(x) in v.
pub fn log_bessel_i_dv(v: f64, x: f64) -> f64 {
    log_i(Dual::variable(v), Dual::constant(x)).slope
}

/// The derivative of ln Iᵥ(x) in x.
pub fn log_bessel_i_dx(v: f64, x: f64) -> f64 {
    log_i(Dual::constant(v), Dual::variable(x)).slope
}

fn log_i(v: Dual, x: Dual) -> Dual {
    let radius = v.value.hypot(x.value);
    if !(v.value >= -1.0 && v.value.is_finite() && x.value >= 0.0) {
        Dual::NAN
    } else if v.value == -1.0 {
        // I₋₁ is I₁, but their slopes in v differ.
        if v.slope == 0.0 { log_i(Dual::constant(1.0), x) } else { Dual::NAN }
    } else if x.value.is_infinite() {
        x
    } else if radius < DEBYE_RADIUS || x.value * x.value < v.value {
        power_series(v, x)
    } else {
        debye_expansion(v, x, Dual { value: radius, slope: (v.value * v.slope + x.value * x.slope) / radius })
    }
}

/// DLMF 10.25.2, whose terms are all positive.
fn power_series(v: Dual, x: Dual) -> Dual {
    let quarter_square = x * x * 0.25;
    let mut term = quarter_square / (v + 1.0);
    let mut sum = term;
    for k in (2..100).map(f64::from) {
        term = term * quarter_square / ((v + k) * k);
        sum = sum + term;
        if term.is_negligible_in(sum) {
            break;
        }
    }
    let log_half = (0.5 * x.value).ln();
    let mut first = x.chain(scale_log(v.value, log_half) - lgamma(v.value + 1.0), scale_log(v.value, x.value.recip()));
    if v.slope != 0.0 {
        first.slope += v.slope * (log_half - digamma(v.value + 1.0));
    }
    first + sum.ln_1p()
}

/// DLMF 10.41.3 in powers of 1 / `radius`, in which form it holds for small v too.
fn debye_expansion(v: Dual, x: Dual, radius: Dual) -> Dual {
    let inverse = Dual::constant(1.0) / radius;
    let p_squared = (v * inverse) * (v * inverse);
    let zero = Dual::constant(0.0);
    let sum = DEBYE.iter().enumerate().rev().fold(zero, |sum, (k, row)| {
        sum * inverse + row[..=k].iter().rev().fold(zero, |row_sum, &coefficient| row_sum * p_squared + coefficient)
    });
    let ratio = v / x;
    let angle = ratio.chain(ratio.value.asinh(), x.value / radius.value);
    radius - v * angle - radius.ln() * 0.5 - LN_SQRT_2PI + sum.ln()
}

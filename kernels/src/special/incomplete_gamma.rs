//! The regularised incomplete gamma functions P(a, x) and Q(a, x) = 1 − P(a, x), for a > 0 and x ≥ 0.

use super::dual::{Dual, continued_fraction, rising_series};
use super::gamma::{LARGE, log_ratio_less_tangent, stirling_error};
use super::{LN_SQRT_2PI, Tail, digamma, is_positive_finite, lgamma, scale_log};

/// P(a, x).
pub fn gamma_p(a: f64, x: f64) -> f64 {
    if a > 0.0 { xsf::gammainc(a, x) } else { f64::NAN }
}

/// Q(a, x).
pub fn gamma_q(a: f64, x: f64) -> f64 {
    if a > 0.0 { xsf::gammaincc(a, x) } else { f64::NAN }
}

/// ln P(a, x).
pub fn log_gamma_p(a: f64, x: f64) -> f64 {
    by_series(Tail::Lower, Dual::constant(a), x).map_or_else(|| xsf::log_gammainc(a, x), |tail| tail.value)
}

/// ln Q(a, x).
pub fn log_gamma_q(a: f64, x: f64) -> f64 {
    by_series(Tail::Upper, Dual::constant(a), x).map_or_else(|| xsf::log_gammaincc(a, x), |tail| tail.value)
}

/// The derivative of ln P(a, x) in a.
pub fn log_gamma_p_da(a: f64, x: f64) -> f64 {
    shape_derivative(Tail::Lower, a, x)
}

/// The derivative of ln Q(a, x) in a.
pub fn log_gamma_q_da(a: f64, x: f64) -> f64 {
    shape_derivative(Tail::Upper, a, x)
}

/// The logarithm of the derivative of P(a, x) in x.
pub fn gamma_log_density(a: f64, x: f64) -> f64 {
    if !(is_positive_finite(a) && x >= 0.0) {
        f64::NAN
    } else if x.is_infinite() {
        f64::NEG_INFINITY
    } else if a < LARGE || x == 0.0 {
        scale_log(a - 1.0, x.ln()) - x - lgamma(a)
    } else {
        a * log_ratio_less_tangent(x, a, x - a) + 0.5 * a.ln() - x.ln() - LN_SQRT_2PI - stirling_error(a)
    }
}

/// The logarithm of a tail by DLMF 8.7.1, where that series is short and Q is not so small that it loses digits.
fn by_series(tail: Tail, a: Dual, x: f64) -> Option<Dual> {
    let applies = (0.2..100.0).contains(&a.value) && x > 0.0 && x < a.value + 1.5 * a.value.sqrt() + 2.0;
    applies.then(|| {
        let log_x = x.ln();
        let slope = if a.slope == 0.0 { 0.0 } else { log_x - digamma(a.value) };
        let powers = a.chain(a.value * log_x - x - lgamma(a.value), slope);
        let lower = powers + (rising_series(a, |_| x) / a).ln();
        if tail == Tail::Lower { lower } else { lower.log_complement() }
    })
}

/// The tail away from the mean is xᵃ e⁻ˣ / Γ(a) over a continued fraction, and the other is its complement.
fn shape_derivative(tail: Tail, a: f64, x: f64) -> f64 {
    if !(is_positive_finite(a) && x >= 0.0) {
        return f64::NAN;
    }
    if x == 0.0 || x.is_infinite() {
        return 0.0;
    }
    let shape = Dual::variable(a);
    if let Some(tail) = by_series(tail, shape, x) {
        return tail.slope;
    }
    let (outer, fraction) =
        if x < a + 1.0 { (Tail::Lower, lower_fraction(shape, x)) } else { (Tail::Upper, upper_fraction(shape, x)) };
    let slope = x.ln() - digamma(a) - fraction.slope / fraction.value;
    match (tail, outer) {
        (Tail::Lower, Tail::Upper) => -slope / (-log_gamma_q(a, x)).exp_m1(),
        (Tail::Upper, Tail::Lower) => -slope / (-log_gamma_p(a, x)).exp_m1(),
        _ => slope,
    }
}

/// The even part of DLMF 8.9.1.
fn lower_fraction(a: Dual, x: f64) -> Dual {
    let gap = a - x + 1.0;
    continued_fraction(a / (a + 1.0) * gap, |m| {
        let ratio = Dual::constant(x) / (a + (2.0 * m - 1.0));
        ((a + (m - 1.0)) * ratio * ratio * m, (ratio + 1.0) * m + (a + m) / (a + (2.0 * m + 1.0)) * (gap + 2.0 * m))
    })
}

/// The even part of DLMF 8.9.2.
fn upper_fraction(a: Dual, x: f64) -> Dual {
    let gap = Dual::constant(x) - a + 1.0;
    continued_fraction(gap, |m| ((a - m) * m, gap + 2.0 * m))
}

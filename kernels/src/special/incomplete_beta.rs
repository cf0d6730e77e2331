//! The regularised incomplete beta function Iₓ(a, b), for a, b > 0 and 0 ≤ x ≤ 1.
//!
//! The complement 1 − Iₓ(a, b) equals I₁₋ₓ(b, a), but has functions of its own because 1 − x rounds a tiny x away.

use super::dual::{Dual, continued_fraction, rising_series};
use super::gamma::{LARGE, log_beta_scale, log_ratio_less_tangent};
use super::{Tail, digamma_difference, is_positive_finite, lbeta, log1p, scale_log};

/// Up to this sum of the shapes, the powers and the beta function cancel too little to need care.
const MODEST_SHAPES: f64 = 100.0;

/// Up to this whole b, the finite sum is quicker than the continued fraction.
const FEW_TERMS: f64 = 1000.0;

/// Iₓ(a, b).
pub fn inc_beta(a: f64, b: f64, x: f64) -> f64 {
    log_inc_beta(a, b, x).exp()
}

/// ln Iₓ(a, b).
pub fn log_inc_beta(a: f64, b: f64, x: f64) -> f64 {
    log_tail(Tail::Lower, Dual::constant(a), Dual::constant(b), x).value
}

/// The derivative of ln Iₓ(a, b) in a.
pub fn log_inc_beta_da(a: f64, b: f64, x: f64) -> f64 {
    log_tail(Tail::Lower, Dual::variable(a), Dual::constant(b), x).slope
}

/// The derivative of ln Iₓ(a, b) in b.
pub fn log_inc_beta_db(a: f64, b: f64, x: f64) -> f64 {
    log_tail(Tail::Lower, Dual::constant(a), Dual::variable(b), x).slope
}

/// ln(1 − Iₓ(a, b)).
pub fn log1m_inc_beta(a: f64, b: f64, x: f64) -> f64 {
    log_tail(Tail::Upper, Dual::constant(a), Dual::constant(b), x).value
}

/// The derivative of ln(1 − Iₓ(a, b)) in a.
pub fn log1m_inc_beta_da(a: f64, b: f64, x: f64) -> f64 {
    log_tail(Tail::Upper, Dual::variable(a), Dual::constant(b), x).slope
}

/// The derivative of ln(1 − Iₓ(a, b)) in b.
pub fn log1m_inc_beta_db(a: f64, b: f64, x: f64) -> f64 {
    log_tail(Tail::Upper, Dual::constant(a), Dual::variable(b), x).slope
}

/// The x at which Iₓ(a, b) = p.
pub fn inv_inc_beta(a: f64, b: f64, p: f64) -> f64 {
    if is_in_domain(a, b, p) { xsf::betaincinv(a, b, p) } else { f64::NAN }
}

/// The logarithm of the derivative of Iₓ(a, b) in x.
pub fn beta_log_density(a: f64, b: f64, x: f64) -> f64 {
    if !is_in_domain(a, b, x) {
        f64::NAN
    } else if x == 0.0 || x == 1.0 || a + b <= MODEST_SHAPES {
        scale_log(a - 1.0, x.ln()) + scale_log(b - 1.0, log1p(-x)) - lbeta(a, b)
    } else {
        log_powers(a, b, x) - x.ln() - log1p(-x)
    }
}

fn is_in_domain(a: f64, b: f64, x: f64) -> bool {
    is_positive_finite(a) && is_positive_finite(b) && (0.0..=1.0).contains(&x)
}

/// ln(xᵃ (1 − x)ᵇ / B(a, b)).
fn log_powers(a: f64, b: f64, x: f64) -> f64 {
    if a < LARGE || b < LARGE || a + b <= MODEST_SHAPES {
        return a * x.ln() + b * log1p(-x) - lbeta(a, b);
    }
    // Measured from the mean, the two powers have first-order terms that cancel exactly.
    let (total, excess) = (a + b, b * x - a * (1.0 - x));
    a * log_ratio_less_tangent(total * x, a, excess)
        + b * log_ratio_less_tangent(total * (1.0 - x), b, -excess)
        + log_beta_scale(a, b)
}

/// The tail away from the mean is the powers over a continued fraction, and the other is its complement.
fn log_tail(tail: Tail, a: Dual, b: Dual, x: f64) -> Dual {
    if !is_in_domain(a.value, b.value, x) {
        return Dual::NAN;
    }
    if x == 0.0 || x == 1.0 {
        return Dual::constant(if (x == 0.0) == (tail == Tail::Lower) { f64::NEG_INFINITY } else { 0.0 });
    }
    let mut powers = Dual::constant(log_powers(a.value, b.value, x));
    if a.slope != 0.0 {
        powers.slope += a.slope * (x.ln() + digamma_difference(a.value, b.value));
    }
    if b.slope != 0.0 {
        powers.slope += b.slope * (log1p(-x) + digamma_difference(b.value, a.value));
    }
    let y = 1.0 - x;
    let (outer, fraction) = if (b.value + 1.0) * x < (a.value + 1.0) * y {
        (Tail::Lower, lower_fraction(a, b, x, y))
    } else {
        (Tail::Upper, lower_fraction(b, a, y, x))
    };
    let mut log_outer = powers - fraction.ln();
    // With a tiny shape, rounding can carry the tail past one.
    if log_outer.value >= 0.0 {
        log_outer.value = -0.0;
    }
    if tail == outer { log_outer } else { log_outer.log_complement() }
}

/// The even part of DLMF 8.17.22, in the form of DiDonato and Morris (1992), which takes y = 1 − x as given.
fn lower_fraction(a: Dual, b: Dual, x: f64, y: f64) -> Dual {
    if b.slope == 0.0 && b.value <= FEW_TERMS && b.value == f64::from(b.value as u32) {
        // DLMF 8.17.5: a binomial's tail.
        let odds = x / y;
        return a * y / rising_series(a, |n| (b.value - n) * odds);
    }
    let gap = a * y - b * x + 1.0;
    continued_fraction(a / (a + 1.0) * gap, |m| {
        let ratio = Dual::constant(x) / (a + (2.0 * m - 1.0));
        let shared = (b - m) * ratio * m;
        let numerator = (a + (m - 1.0)) * ratio * shared * (a + b + (m - 1.0));
        (numerator, shared + m + (a + m) / (a + (2.0 * m + 1.0)) * (gap + m * (1.0 + y)))
    })
}

//! Numerically safe compositions of the IR's ops, shared by the whole library. They check nothing.
//!
//! They are made of `select` and functions with block kernels, so they vectorise, and two of them at one argument share their work.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use stanlift_ir::{Int, Real};

/// `exp(−|x|)`, written so that what is built on it has the right derivative at 0.
fn decay(x: Real<'_>) -> Real<'_> {
    x.lt(0.0).select::<Real>(x, -x).exp()
}

/// `1 / (1 + exp(−x))`
pub fn inv_logit(x: Real<'_>) -> Real<'_> {
    x.lt(0.0).select::<Real>(decay(x), 1.0) * (1.0 / (1.0 + decay(x)))
}

/// `log(1 + exp(x))`
pub fn log1p_exp(x: Real<'_>) -> Real<'_> {
    x.lt(0.0).select::<Real>(0.0, x) + x.log1p_decay()
}

/// `log(inv_logit(x))`
pub fn log_inv_logit(x: Real<'_>) -> Real<'_> {
    x.lt(0.0).select::<Real>(x, 0.0) - x.log1p_decay()
}

/// `log(1 − inv_logit(x))`
pub fn log1m_inv_logit(x: Real<'_>) -> Real<'_> {
    -log1p_exp(x)
}

/// The logarithm of the derivative of [`inv_logit`], with which it shares its exponential.
pub fn log_inv_logit_slope(x: Real<'_>) -> Real<'_> {
    x.lt(0.0).select::<Real>(x, -x) - 2.0 * decay(x).log1p()
}

/// `log(p / (1 − p))`
pub fn logit(p: Real<'_>) -> Real<'_> {
    (p / (1.0 - p)).log()
}

/// `log(1 − x)`
pub fn log1m(x: Real<'_>) -> Real<'_> {
    (-x).log1p()
}

/// `log(exp(a) + exp(b))`
pub fn log_sum_exp<'a>(a: Real<'a>, b: Real<'a>) -> Real<'a> {
    let first = a.gt(b);
    let (high, low): (Real, Real) = (first.select(a, b), first.select(b, a));
    let gap: Real = high.abs().eq(f64::INFINITY).select(f64::NEG_INFINITY, low - high);
    high + gap.exp().log1p()
}

/// `log(exp(a) − exp(b))`
pub fn log_diff_exp<'a>(a: Real<'a>, b: Real<'a>) -> Real<'a> {
    a + b.eq(f64::NEG_INFINITY).select::<Real>(b, b - a).log1m_exp()
}

/// `weight × term()`, or 0 without computing `term` where `weight` is 0: for a count times a log probability.
pub fn weighted<'a>(weight: Real<'a>, term: impl FnOnce() -> Real<'a>) -> Real<'a> {
    weight.eq(0.0).branch(|| weight.builder().real(0.0), || weight * term())
}

/// The standard normal's cumulative distribution function.
pub fn phi(x: Real<'_>) -> Real<'_> {
    let tail = (x.lt(0.0).select::<Real>(-x, x) * FRAC_1_SQRT_2).erfc();
    // Programs compute `1 − Phi(x)`, which magnifies the last bit, so this rounds as `1 + erf` does in Stan.
    0.5 * x.lt(0.0).select::<Real>(tail, 1.0 + (1.0 - tail))
}

/// The logarithm of the multivariate gamma function of order `k`.
pub fn lmgamma<'a>(k: Int<'a>, x: Real<'a>) -> Real<'a> {
    0.25 * PI.ln() * (k * (k - 1)).to_real() + k.sum(|j| (x - 0.5 * j.to_real()).lgamma())
}

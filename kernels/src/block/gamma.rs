//! The logarithm of the gamma function, its derivative and their differences, from Stirling's formula.

use std::f64::consts::TAU;

use pulp::Simd;

use super::elementary::{exp_of_sum, log, log1p, pow};
use crate::lanes::{Lanes, Mask};
use crate::special::LN_SQRT_2PI;

/// Where the tables start. A smaller argument is raised by as much.
const LARGE: f64 = 6.0;

/// z times the error of Stirling's formula for ln Γ(z), in 1/z², for z ≥ 6.
#[rustfmt::skip]
const LGAMMA: [f64; 7] = [
    0.0833333333333333, -0.0027777777776807643, 0.0007936507373369848, -0.0005952257418022611, 0.000840444785160029,
    -0.0018449995052513654, 0.004298394281265874,
];

/// z² (ln z − 1/2z − ψ(z)), in 1/z², for z ≥ 6.
#[rustfmt::skip]
const DIGAMMA: [f64; 7] = [
    0.08333333333333294, -0.00833333333196673, 0.003968253174196777, -0.0041664921338011454, 0.00755724034982676,
    -0.020057813199279285, 0.0527835788011919,
];

/// z³ (ψ′(z) − 1/z − 1/2z²), in 1/z², for z ≥ 6.
#[rustfmt::skip]
const TRIGAMMA: [f64; 8] = [
    0.16666666666666644, -0.03333333333220509, 0.023809522948893713, -0.03333308110147455, 0.07572083203711484,
    -0.2501477294451848, 1.0286907996359482, -3.412961215232866,
];

/// Moves x to z = x + 6 where it `is_small`, and returns z, Γ(z) / Γ(x) and the derivative of that ratio.
#[inline(always)]
fn raise<S: Simd, const N: usize>(x: Lanes<S, N>, is_small: Mask<S, N>) -> [Lanes<S, N>; 3] {
    // x (x + 1) … (x + 5), with the factors paired from the outside in.
    let pair = x * (x + 5.0);
    let ratio = pair * (pair + 4.0) * (pair + 6.0);
    let slope = (x + x + 5.0) * pair.polynomial([24.0, 20.0, 3.0]);
    [
        (x + LARGE).where_else(is_small, x),
        ratio.where_else(is_small, x.splat(1.0)),
        slope.where_else(is_small, x.splat(0.0)),
    ]
}

/// The logarithm of a ratio that is 1 unless x was raised.
#[inline(always)]
fn log_of_ratio<S: Simd, const N: usize>(ratio: Lanes<S, N>, x: Lanes<S, N>) -> Lanes<S, N> {
    if (!x.below(LARGE)).all() { x.splat(0.0) } else { log(ratio) }
}

/// ln Γ(z) − (z − ½) ln z + z − ln √(2π), given 1/z.
#[inline(always)]
fn stirling_error<S: Simd, const N: usize>(inverse: Lanes<S, N>) -> Lanes<S, N> {
    (inverse * inverse).polynomial(LGAMMA) * inverse
}

/// ln z − 1/2z − ψ(z), given 1/z.
#[inline(always)]
fn digamma_error<S: Simd, const N: usize>(inverse: Lanes<S, N>) -> Lanes<S, N> {
    let square = inverse * inverse;
    square.polynomial(DIGAMMA) * square
}

#[inline(always)]
pub(super) fn lgamma<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let [z, ratio, _] = raise(x, x.below(LARGE));
    let rest = stirling_error(z.recip()) + (LN_SQRT_2PI - 0.5) - log_of_ratio(ratio, x);
    let value = (z - 0.5).mul_add(log(z) - 1.0, rest);
    x.splat(0.0).where_else(((x - 1.0) * (x - 2.0)).equals(0.0), value)
}

#[inline(always)]
pub(super) fn digamma<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let [z, ratio, slope] = raise(x, x.below(LARGE));
    let inverse = z.recip();
    log(z) - inverse.scale_add(0.5, digamma_error(inverse)) - slope / ratio
}

#[inline(always)]
pub(super) fn trigamma<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    // The squares of 1/x, … 1/(x + 5), paired as in `raise`.
    let (pair, square) = (x * (x + 5.0), (x + x + 5.0) * (x + x + 5.0));
    let mut sum = x.splat(0.0);
    for product in [pair + 6.0, pair + 4.0, pair] {
        sum = sum + product.scale_add(-2.0, square) / (product * product);
    }
    let inverse = (x + LARGE).recip();
    let rest = (inverse * inverse).polynomial(TRIGAMMA).mul_add(inverse, x.splat(0.5));
    rest.mul_add(inverse * inverse, inverse) + sum
}

#[inline(always)]
pub(super) fn tgamma<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let [z, ratio, _] = raise(x, x.below(LARGE));
    pow(z, z - 0.5) * exp_of_sum(-z, stirling_error(z.recip())) * TAU.sqrt() / ratio
}

/// Where n is not negative, and the ratios that raise x and x + n are far from overflow.
#[inline(always)]
pub(super) fn is_ordinary_rise<S: Simd, const N: usize>(x: Lanes<S, N>, n: Lanes<S, N>) -> Mask<S, N> {
    x.between(1e-100, 1e100) & !n.below(0.0) & n.below(1e30)
}

#[inline(always)]
pub(super) fn log_rising_factorial<S: Simd, const N: usize>(x: Lanes<S, N>, n: Lanes<S, N>) -> Lanes<S, N> {
    let ([start, start_ratio, _], [end, end_ratio, _]) = (raise(x, x.below(LARGE)), raise(x + n, x.below(LARGE)));
    let inverse = start.recip();
    let rest = stirling_error(end.recip()) - stirling_error(inverse) - log_of_ratio(end_ratio / start_ratio, x);
    (start - 0.5).mul_add(log1p(n * inverse), n.mul_add(log(end) - 1.0, rest))
}

#[inline(always)]
pub(super) fn digamma_difference<S: Simd, const N: usize>(x: Lanes<S, N>, n: Lanes<S, N>) -> Lanes<S, N> {
    let [start, start_ratio, start_slope] = raise(x, x.below(LARGE));
    let [end, end_ratio, end_slope] = raise(x + n, x.below(LARGE));
    let (start_inverse, end_inverse) = (start.recip(), end.recip());
    let growth = n * start_inverse;
    let errors = (growth * end_inverse).scale_add(0.5, digamma_error(start_inverse) - digamma_error(end_inverse));
    log1p(growth) + errors + (start_slope / start_ratio - end_slope / end_ratio)
}

/// Where one argument is so small that the two terms of [`lbeta`] hardly cancel.
#[inline(always)]
pub(super) fn is_ordinary_beta<S: Simd, const N: usize>(a: Lanes<S, N>, b: Lanes<S, N>) -> Mask<S, N> {
    a.between(1e-100, 1e100) & b.between(1e-100, 1e100) & a.where_else(a.less_than(b), b).below(1e3)
}

#[inline(always)]
pub(super) fn lbeta<S: Simd, const N: usize>(a: Lanes<S, N>, b: Lanes<S, N>) -> Lanes<S, N> {
    let (small, large) = (a.where_else(a.less_than(b), b), b.where_else(a.less_than(b), a));
    lgamma(small) - log_rising_factorial(large, small)
}

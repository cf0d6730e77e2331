//! The hyperbolic functions and their inverses.

use pulp::Simd;

use super::elementary::{exp, expm1, log1p};
use crate::lanes::Lanes;

#[inline(always)]
pub(super) fn sinh<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let grown = expm1(x.abs());
    ((grown + grown / (grown + 1.0)) * 0.5).times_sign(x)
}

#[inline(always)]
pub(super) fn cosh<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let grown = exp(x.abs());
    (grown + grown.recip()) * 0.5
}

#[inline(always)]
pub(super) fn tanh<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let grown = expm1((x + x).abs().at_most(40.0));
    (grown / (grown + 2.0)).times_sign(x)
}

#[inline(always)]
pub(super) fn asinh<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let square = x * x;
    log1p(x.abs() + square / ((square + 1.0).sqrt() + 1.0)).times_sign(x)
}

#[inline(always)]
pub(super) fn acosh<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    log1p(x - 1.0 + ((x - 1.0) * (x + 1.0)).sqrt())
}

#[inline(always)]
pub(super) fn atanh<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    (log1p((x + x).abs() / (x.splat(1.0) - x.abs())) * 0.5).times_sign(x)
}

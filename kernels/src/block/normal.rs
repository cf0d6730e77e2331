//! The error function and the standard normal distribution function Φ.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use pulp::Simd;

use super::elementary::{exp_of_sum, log_plus};
use crate::lanes::Lanes;

/// (1 + 2a) exp(a²) erfc(a) − 1, in (a − 4) / (a + 4), for 0 ≤ a ≤ 26.5.
#[rustfmt::skip]
const ERFC: [f64; 23] = [
    0.2329951186255525, -0.13962111684056283, 0.015379652102621323, 0.06809705425473064, -0.10103906603638835,
    0.09373283499699527, -0.06633036581064523, 0.03716751555986461, -0.01619773407011641, 0.005031969772977961,
    -0.0007577732630063171, -0.00019925556064494308, 0.00015062190684542973, -2.440313789493802e-5,
    -1.1223908240467342e-5, 5.718177427328816e-6, 3.000109674987643e-7, -8.360720158625786e-7, 6.372250378362111e-8,
    1.1645837028612829e-7, -7.872990101451256e-9, -1.417757635729469e-8, -1.9754324860308596e-9,
];

/// erf(x) / x − 1, in x², for |x| ≤ 1.
#[rustfmt::skip]
const ERF: [f64; 12] = [
    0.12837916709551256, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777, 0.0052239776071164225,
    -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-5, 1.6447424703317362e-6,
    -1.6208483801871705e-7, 1.3720064546777686e-8, -7.795898827002142e-10,
];

/// exp(a²) erfc(a), for 0 ≤ a ≤ 26.5.
#[inline(always)]
fn scaled_erfc<S: Simd, const N: usize>(a: Lanes<S, N>) -> Lanes<S, N> {
    (((a - 4.0) / (a + 4.0)).polynomial(ERFC) + 1.0) / (a + a + 1.0)
}

/// exp(`rate` x²), without rounding the exponent. The rate is a power of 2, or its negation.
#[inline(always)]
fn gaussian<S: Simd, const N: usize>(x: Lanes<S, N>, rate: f64) -> Lanes<S, N> {
    let leading = x.leading();
    exp_of_sum(leading * leading * rate, (x - leading) * (x + leading) * rate)
}

#[inline(always)]
pub(super) fn erfc<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let a = x.abs().at_most(26.5);
    let tail = scaled_erfc(a) * gaussian(a, -1.0);
    let value = (x.splat(2.0) - tail).where_else(x.below(0.0), tail);
    x.splat(1.0).where_else(a.below(1e-17), value)
}

#[inline(always)]
pub(super) fn erf<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let far = (x.splat(1.0) - erfc(x.abs())).times_sign(x);
    (x * x).polynomial(ERF).mul_add(x, x).where_else(x.abs().below(1.0), far)
}

/// Two factors of Φ(−|x|), of which the second is exp(−x²/2).
#[inline(always)]
fn tail_factors<S: Simd, const N: usize>(x: Lanes<S, N>) -> (Lanes<S, N>, Lanes<S, N>) {
    (scaled_erfc(x.abs() * FRAC_1_SQRT_2) * 0.5, gaussian(x, -0.5))
}

#[inline(always)]
pub(super) fn log_phi<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let ((scaled, gaussian), is_negative) = (tail_factors(x), x.below(0.0));
    let tail = scaled * gaussian;
    let phi = x.splat(1.0) - tail;
    // What the subtraction lost is to be divided by Φ, and 1 + tail is near enough to 1/Φ.
    let rounding = (x.splat(1.0) - phi - tail) * (tail + 1.0);
    log_plus(scaled.where_else(is_negative, phi), (x * x * -0.5).where_else(is_negative, rounding))
}

#[inline(always)]
pub(super) fn log_phi_dx<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let ((scaled, gaussian), is_negative) = (tail_factors(x), x.below(0.0));
    let density = x.splat(1.0).where_else(is_negative, gaussian) * (0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2);
    density / scaled.where_else(is_negative, x.splat(1.0) - scaled * gaussian)
}

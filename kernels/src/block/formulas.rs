//! Branch-free formulas, each valid on the range that the parent module gives it.
//!
//! Every table is a Chebyshev interpolant, in powers of its variable, of the function that its comment names.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LOG2_E};

use pulp::Simd;

use super::lanes::{Lanes, ROUNDER};
use crate::special::LN_SQRT_2PI;

/// ln 2 as a sum whose first term has exact products with any exponent.
const LN_2_PARTS: [f64; 2] = [0.6931471805601177, -1.7239444525614835e-13];

/// π/2 as a sum whose first two terms have exact products with integers below 2²⁰.
const HALF_PI_PARTS: [f64; 3] = [1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21];

/// (eʳ − 1 − r) / r² for |r| ≤ ½ ln 2.
#[rustfmt::skip]
const EXP: [f64; 11] = [
    0.5, 0.1666666666666667, 0.04166666666666667, 0.00833333333332612, 0.0013888888888883737, 0.00019841269874873975,
    2.480158732558584e-5, 2.755725533255441e-6, 2.7557273594799413e-7, 2.510524515390137e-8, 2.0914707069612355e-9,
];

/// (2 atanh(s) / s − 2) / s², in s², for |s| ≤ 3 − 2√2.
#[rustfmt::skip]
const LOG: [f64; 7] = [
    0.666666666666667, 0.3999999999989924, 0.2857142862609589, 0.22222211115144158, 0.18182890556695763,
    0.15331674030163508, 0.1461703754883715,
];

/// (sin r − r) / r³, in r², for |r| ≤ π/4.
#[rustfmt::skip]
const SIN: [f64; 6] = [
    -0.16666666666666666, 0.008333333333330946, -0.000198412698367542, 2.7557316100283695e-6, -2.505113137221863e-8,
    1.5918095236696045e-10,
];

/// (cos r − 1 + r²/2) / r⁴, in r², for |r| ≤ π/4.
#[rustfmt::skip]
const COS: [f64; 6] = [
    0.041666666666666664, -0.0013888888888887395, 2.480158729876295e-5, -2.755731727031051e-7, 2.0876145972635077e-9,
    -1.1382611119025487e-11,
];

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

/// (1 + 2a) exp(a²) erfc(a) − 1, in (a − 4) / (a + 4), for 0 ≤ a ≤ 26.5.
#[rustfmt::skip]
const ERFC: [f64; 23] = [
    0.2329951186255525, -0.13962111684056283, 0.015379652102621323, 0.06809705425473064, -0.10103906603638835,
    0.09373283499699527, -0.06633036581064523, 0.03716751555986461, -0.01619773407011641, 0.005031969772977961,
    -0.0007577732630063171, -0.00019925556064494308, 0.00015062190684542973, -2.440313789493802e-5,
    -1.1223908240467342e-5, 5.718177427328816e-6, 3.000109674987643e-7, -8.360720158625786e-7, 6.372250378362111e-8,
    1.1645837028612829e-7, -7.872990101451256e-9, -1.417757635729469e-8, -1.9754324860308596e-9,
];

/// Writes eˣ as 2ᵏ eʳ with r small, and returns 2ᵏ and r.
#[inline(always)]
fn reduce_exponent<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    const BIASED_ROUNDER: f64 = ROUNDER + 1023.0;
    let biased = x.scale_add(LOG2_E, x.splat(BIASED_ROUNDER));
    let k = biased - BIASED_ROUNDER;
    (biased.shift_bits(52), k.scale_add(-LN_2_PARTS[1], k.scale_add(-LN_2_PARTS[0], x)))
}

#[inline(always)]
fn reduced_expm1<S: Simd>(r: Lanes<S>) -> Lanes<S> {
    r.polynomial(EXP).mul_add(r * r, r)
}

#[inline(always)]
pub(super) fn exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (power, r) = reduce_exponent(x);
    (reduced_expm1(r) + 1.0) * power
}

#[inline(always)]
pub(super) fn expm1<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (power, r) = reduce_exponent(x);
    reduced_expm1(r).mul_add(power, power - 1.0).abs().times_sign(x)
}

#[inline(always)]
pub(super) fn tanh<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let grown = expm1((x + x).abs().at_most(40.0));
    (grown / (grown + 2.0)).times_sign(x)
}

/// Writes x as 2ᵏ (1 + f) with 1 + f between √½ and √2, and returns k and f.
#[inline(always)]
fn reduce_mantissa<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let moved = x.add_bits(x.splat(f64::from_bits(1f64.to_bits() - FRAC_1_SQRT_2.to_bits())));
    let k = moved.shift_bits(-52).add_bits(x.splat(ROUNDER)) - (ROUNDER + 1023.0);
    (k, moved.keep_bits((1 << 52) - 1).add_bits(x.splat(FRAC_1_SQRT_2)) - 1.0)
}

/// k ln 2 + ln(1 + f) + `small`. With s = f / (2 + f), ln(1 + f) = 2 atanh s, and 2s = f − sf.
#[inline(always)]
fn reduced_log<S: Simd>(k: Lanes<S>, f: Lanes<S>, small: Lanes<S>) -> Lanes<S> {
    let s = f / (f + 2.0);
    let square = s * s;
    let correction = s.mul_add(square.polynomial(LOG).mul_add(square, f * -1.0), small);
    k.scale_add(LN_2_PARTS[0], f + correction)
}

#[inline(always)]
pub(super) fn log<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (k, f) = reduce_mantissa(x);
    reduced_log(k, f, k * LN_2_PARTS[1])
}

#[inline(always)]
pub(super) fn log1p<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let sum = x + 1.0;
    let rounding = (x - (sum - 1.0)) / sum;
    let (k, f) = reduce_mantissa(sum);
    reduced_log(k, f, k.scale_add(LN_2_PARTS[1], rounding)).abs().times_sign(x)
}

/// Moves x to some z ≥ 6, and returns z, Γ(z) / Γ(x) and the derivative of that ratio.
#[inline(always)]
fn raise_gamma<S: Simd>(x: Lanes<S>) -> [Lanes<S>; 3] {
    let is_small = x.below(6.0);
    // x (x + 1) … (x + 5), with the factors paired from the outside in.
    let pair = x * (x + 5.0);
    let ratio = pair * (pair + 4.0) * (pair + 6.0);
    let slope = (x + x + 5.0) * pair.polynomial([24.0, 20.0, 3.0]);
    [
        (x + 6.0).where_else(is_small, x),
        ratio.where_else(is_small, x.splat(1.0)),
        slope.where_else(is_small, x.splat(0.0)),
    ]
}

#[inline(always)]
pub(super) fn lgamma<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let [z, ratio, _] = raise_gamma(x);
    let inverse = x.splat(1.0) / z;
    let error = (inverse * inverse).polynomial(LGAMMA).mul_add(inverse, x.splat(LN_SQRT_2PI - 0.5));
    let value = (z - 0.5).mul_add(log(z) - 1.0, error - log(ratio));
    x.splat(0.0).where_else(((x - 1.0) * (x - 2.0)).equals(0.0), value)
}

#[inline(always)]
pub(super) fn digamma<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let [z, ratio, slope] = raise_gamma(x);
    let inverse = x.splat(1.0) / z;
    let error = (inverse * inverse).polynomial(DIGAMMA).mul_add(inverse, x.splat(0.5)) * inverse;
    log(z) - error - slope / ratio
}

#[inline(always)]
pub(super) fn erfc<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let a = x.abs().at_most(26.5);
    // The square of the leading half of `a` is exact, which keeps exp(−a²) accurate.
    let leading = a.keep_bits(u64::MAX << 27);
    let (power, r) = reduce_exponent(leading * leading * -1.0);
    let gaussian = reduced_expm1((leading - a).mul_add(leading + a, r));
    let scaled = ((a - 4.0) / (a + 4.0)).polynomial(ERFC);
    let tail = (scaled.mul_add(gaussian, scaled) + gaussian + 1.0) / (a + a + 1.0) * power;
    let value = (x.splat(2.0) - tail).where_else(x.below(0.0), tail);
    x.splat(1.0).where_else(a.below(1e-17), value)
}

/// sin(x + `quarter_turns` · π/2).
#[inline(always)]
fn turned_sin<S: Simd>(x: Lanes<S>, quarter_turns: f64) -> Lanes<S> {
    let quadrant = x.scale_add(FRAC_2_PI, x.splat(ROUNDER + quarter_turns));
    let k = quadrant - (ROUNDER + quarter_turns);
    let mut r = x;
    for part in HALF_PI_PARTS {
        r = k.scale_add(-part, r);
    }
    let square = r * r;
    let sin = square.polynomial(SIN).mul_add(square * r, r);
    let cos = square.polynomial(COS).mul_add(square, x.splat(-0.5)).mul_add(square, x.splat(1.0));
    let is_odd = x.splat(1.0).times_sign(quadrant.shift_bits(63)).below(0.0);
    cos.where_else(is_odd, sin).times_sign(quadrant.shift_bits(62))
}

#[inline(always)]
pub(super) fn sin<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    turned_sin(x.abs(), 0.0).times_sign(x)
}

#[inline(always)]
pub(super) fn cos<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    turned_sin(x, 1.0)
}

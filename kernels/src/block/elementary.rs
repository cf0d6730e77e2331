//! The exponential, the logarithm and their kin.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use pulp::Simd;

use crate::lanes::{Lanes, Mask, ROUNDER};

/// Like [`ROUNDER`], and the integer is then the exponent field of that power of 2.
const BIASED_ROUNDER: f64 = ROUNDER + 1023.0;

/// ln 2 as a sum whose first term has exact products with any exponent.
const LN_2_PARTS: [f64; 2] = [0.6931471805601177, -1.7239444525614835e-13];

/// 1 / ln 2 and 1 / ln 10, each as a [leading](Lanes::leading) half and the rest.
const LOG2_E_PARTS: [f64; 2] = [1.4426950216293335, 1.9259629911266175e-8];
const LOG10_E_PARTS: [f64; 2] = [0.4342944771051407, 4.798111141615973e-9];

/// r coth(r/2), in r², for |r| ≤ ½ ln 2.
#[rustfmt::skip]
const COTH: [f64; 6] = [
    2.0, 0.1666666666666666, -0.002777777777756408, 6.613756471462368e-5, -1.6534059784601077e-6, 4.1437544291334326e-8,
];

/// (2 atanh(s) / s − 2) / s², in s², for |s| ≤ 3 − 2√2.
#[rustfmt::skip]
const LOG: [f64; 7] = [
    0.666666666666667, 0.3999999999989924, 0.2857142862609589, 0.22222211115144158, 0.18182890556695763,
    0.15331674030163508, 0.1461703754883715,
];

/// Writes eˣ as 2ᵏ eʳ with r small, and returns 2ᵏ and r.
#[inline(always)]
fn reduce_exponent<S: Simd, const N: usize>(x: Lanes<S, N>) -> (Lanes<S, N>, Lanes<S, N>) {
    let biased = x.scale_add(LOG2_E, x.splat(BIASED_ROUNDER));
    let k = biased - BIASED_ROUNDER;
    (biased.shift_bits(52), k.scale_add(-LN_2_PARTS[1], k.scale_add(-LN_2_PARTS[0], x)))
}

/// eʳ − 1 = 2r / (r coth(r/2) − r), which takes half as many terms as a polynomial does.
#[inline(always)]
fn reduced_expm1<S: Simd, const N: usize>(r: Lanes<S, N>) -> Lanes<S, N> {
    r / r.scale_add(-0.5, (r * r).polynomial(COTH.map(|c| c * 0.5)))
}

/// exp(x + `small`), without rounding the sum.
#[inline(always)]
pub(super) fn exp_of_sum<S: Simd, const N: usize>(x: Lanes<S, N>, small: Lanes<S, N>) -> Lanes<S, N> {
    let (power, r) = reduce_exponent(x);
    reduced_expm1(r + small).mul_add(power, power)
}

#[inline(always)]
pub(super) fn exp<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    // Adding −0 changes nothing, and so compiles to nothing.
    exp_of_sum(x, x.splat(-0.0))
}

#[inline(always)]
pub(super) fn expm1<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let (power, r) = reduce_exponent(x);
    reduced_expm1(r).mul_add(power, power - 1.0).abs().times_sign(x)
}

#[inline(always)]
pub(super) fn exp2<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let biased = x + BIASED_ROUNDER;
    let power = biased.shift_bits(52);
    reduced_expm1((x - (biased - BIASED_ROUNDER)) * LN_2).mul_add(power, power)
}

/// Writes x as 2ᵏ (1 + f) with 1 + f between √½ and √2, and returns k and f.
#[inline(always)]
fn reduce_mantissa<S: Simd, const N: usize>(x: Lanes<S, N>) -> (Lanes<S, N>, Lanes<S, N>) {
    let moved = x.add_bits(x.splat(f64::from_bits(1f64.to_bits() - FRAC_1_SQRT_2.to_bits())));
    let k = moved.shift_bits(-52).add_bits(x.splat(ROUNDER)) - BIASED_ROUNDER;
    (k, moved.keep_bits((1 << 52) - 1).add_bits(x.splat(FRAC_1_SQRT_2)) - 1.0)
}

/// ln x + `small`, with one rounding. With s = f / (2 + f), ln(1 + f) = 2 atanh s, and 2s = f − sf.
#[inline(always)]
pub(super) fn log_plus<S: Simd, const N: usize>(x: Lanes<S, N>, small: Lanes<S, N>) -> Lanes<S, N> {
    let (k, f) = reduce_mantissa(x);
    let s = f / (f + 2.0);
    let square = s * s;
    let correction = s.mul_add(square.polynomial(LOG).mul_add(square, -f), k.scale_add(LN_2_PARTS[1], small));
    k.scale_add(LN_2_PARTS[0], f + correction)
}

#[inline(always)]
pub(super) fn log<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    log_plus(x, x.splat(0.0))
}

#[inline(always)]
pub(super) fn log1p<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let sum = x + 1.0;
    log_plus(sum, (x - (sum - 1.0)) / sum).abs().times_sign(x)
}

/// ln x to about 60 bits, as a [leading](Lanes::leading) half and the rest.
#[inline(always)]
fn split_log<S: Simd, const N: usize>(x: Lanes<S, N>) -> (Lanes<S, N>, Lanes<S, N>) {
    let (k, f) = reduce_mantissa(x);
    let inverse = x.splat(2.0) / (f + 2.0);
    // 2 atanh s = t + tail, for t = 2s, of which `t_rest` is what the leading half leaves of the exact quotient.
    let (t, f_leading) = (f * inverse, f.leading());
    let (t_leading, square) = (t.leading(), t * t * 0.25);
    let minus_s = t_leading * -0.5;
    let t_rest = minus_s.mul_add(f - f_leading, minus_s.mul_add(f_leading, f - t_leading)) * inverse;
    let tail = square.polynomial(LOG).mul_add(square * t * 0.5, k.scale_add(LN_2_PARTS[1], t_rest));
    let leading = (k.scale_add(LN_2_PARTS[0], t_leading) + tail).leading();
    (leading, k.scale_add(LN_2_PARTS[0], -leading) + t_leading + tail)
}

/// ln x times a factor, so nearly exact that the logarithm of a power of the base is whole.
#[inline(always)]
fn scaled_log<S: Simd, const N: usize>(x: Lanes<S, N>, [factor, factor_rest]: [f64; 2]) -> Lanes<S, N> {
    let (leading, rest) = split_log(x);
    leading.scale_add(factor, (leading + rest).scale_add(factor_rest, rest * factor))
}

#[inline(always)]
pub(super) fn log2<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    scaled_log(x, LOG2_E_PARTS)
}

#[inline(always)]
pub(super) fn log10<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    scaled_log(x, LOG10_E_PARTS)
}

#[inline(always)]
pub(super) fn pow<S: Simd, const N: usize>(x: Lanes<S, N>, p: Lanes<S, N>) -> Lanes<S, N> {
    let ((log_leading, log_rest), p_leading) = (split_log(x), p.leading());
    exp_of_sum(p_leading * log_leading, p.mul_add(log_rest, (p - p_leading) * log_leading))
}

/// Where [`pow`] neither overflows nor magnifies the error of the logarithm. It leaves out pairs of short numbers, whose
/// power a program may expect to be exact.
#[inline(always)]
pub(super) fn is_ordinary_power<S: Simd, const N: usize>(x: Lanes<S, N>, p: Lanes<S, N>) -> Mask<S, N> {
    let is_moderate = (p.abs() * (reduce_mantissa(x).0.abs() + 10.0)).below(1000.0);
    let are_short = (x - x.leading()).equals(0.0) & (p - p.leading()).equals(0.0);
    x.between(f64::MIN_POSITIVE, f64::INFINITY) & is_moderate & !are_short
}

#[inline(always)]
pub(super) fn logistic_tail<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    (exp(x.abs()) + 1.0).recip()
}

#[inline(always)]
pub(super) fn log1p_decay<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    log1p(exp(x.abs() * -1.0))
}

#[inline(always)]
pub(super) fn log1m_exp<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let (power, r) = reduce_exponent(x);
    let growth = reduced_expm1(r);
    let complement = growth.mul_add(-power, x.splat(1.0) - power);
    // Near 1, what the complement lost in rounding is all of the result.
    let lost = (x.splat(1.0) - complement - growth.mul_add(power, power)) / complement;
    log_plus(complement, lost.where_else(x.below(-LN_2), x.splat(0.0)))
}

#[inline(always)]
pub(super) fn hypot<S: Simd, const N: usize>(a: Lanes<S, N>, b: Lanes<S, N>) -> Lanes<S, N> {
    a.mul_add(a, b * b).sqrt()
}

/// Winitzki's guess, and two of Fritsch's steps, each of which raises the error to the fourth power.
#[inline(always)]
pub(super) fn lambert_w0<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let rough = log1p(x);
    let mut w = rough - rough * log1p(rough) / (rough + 2.0);
    for _ in 0..2 {
        let (z, next) = (log(x / w) - w, w + 1.0);
        let q = z.scale_add(2.0 / 3.0, next) * (next + next);
        w = (z * (q - z) / (next * (q - z - z))).mul_add(w, w);
    }
    w
}

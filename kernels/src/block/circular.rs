//! The circular functions and their inverses.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

use pulp::Simd;

use crate::lanes::{Lanes, Mask, ROUNDER};

/// π/2 as a sum whose first two terms have exact products with integers below 2²⁰.
const HALF_PI_PARTS: [f64; 3] = [1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21];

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

/// (atan u − u) / u³, in u², for |u| ≤ tan(π/8).
#[rustfmt::skip]
const ATAN: [f64; 11] = [
    -0.3333333333333333, 0.19999999999995516, -0.14285714284665682, 0.11111111015187018, -0.0909090457530649,
    0.07692183125376892, -0.06664510525508936, 0.05858140904866328, -0.050854078345894844, 0.03923044778479309,
    -0.019175404711104935,
];

/// Writes x + `quarter_turns` · π/2 as r + k π/2 with r small, and returns sin r, cos r, and a real whose low bits are k.
#[inline(always)]
fn reduce_angle<S: Simd, const N: usize>(x: Lanes<S, N>, quarter_turns: f64) -> [Lanes<S, N>; 3] {
    let quadrant = x.scale_add(FRAC_2_PI, x.splat(ROUNDER + quarter_turns));
    let k = quadrant - (ROUNDER + quarter_turns);
    let mut r = x;
    for part in HALF_PI_PARTS {
        r = k.scale_add(-part, r);
    }
    let square = r * r;
    let sin = square.polynomial(SIN).mul_add(square * r, r);
    let cos = square.polynomial(COS).mul_add(square, x.splat(-0.5)).mul_add(square, x.splat(1.0));
    [sin, cos, quadrant]
}

#[inline(always)]
fn is_odd<S: Simd, const N: usize>(quadrant: Lanes<S, N>) -> Mask<S, N> {
    quadrant.splat(1.0).times_sign(quadrant.shift_bits(63)).below(0.0)
}

/// sin(x + `quarter_turns` · π/2).
#[inline(always)]
fn turned_sin<S: Simd, const N: usize>(x: Lanes<S, N>, quarter_turns: f64) -> Lanes<S, N> {
    let [sin, cos, quadrant] = reduce_angle(x, quarter_turns);
    cos.where_else(is_odd(quadrant), sin).times_sign(quadrant.shift_bits(62))
}

#[inline(always)]
pub(super) fn sin<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    turned_sin(x.abs(), 0.0).times_sign(x)
}

#[inline(always)]
pub(super) fn cos<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    turned_sin(x, 1.0)
}

#[inline(always)]
pub(super) fn tan<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    let [sin, cos, quadrant] = reduce_angle(x.abs(), 0.0);
    ((-cos).where_else(is_odd(quadrant), sin) / sin.where_else(is_odd(quadrant), cos)).times_sign(x)
}

#[inline(always)]
pub(super) fn atan2<S: Simd, const N: usize>(y: Lanes<S, N>, x: Lanes<S, N>) -> Lanes<S, N> {
    let is_steep = x.abs().less_than(y.abs());
    let (short, long) = (x.abs().where_else(is_steep, y.abs()), y.abs().where_else(is_steep, x.abs()));
    // Past π/8 the angle is measured from the diagonal.
    let is_far = (long * (SQRT_2 - 1.0)).less_than(short);
    let u = (short - long).where_else(is_far, short) / (short + long).where_else(is_far, long);
    let small = (u * u).polynomial(ATAN).mul_add(u * u * u, u);
    let octant = (small + FRAC_PI_4).where_else(is_far, small);
    let quadrant = (x.splat(FRAC_PI_2) - octant).where_else(is_steep, octant);
    (x.splat(PI) - quadrant).where_else(x.below(0.0), quadrant).times_sign(y)
}

#[inline(always)]
pub(super) fn atan<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    atan2(x, x.splat(1.0))
}

/// √(1 − x²).
#[inline(always)]
fn other_leg<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    ((x.splat(1.0) - x) * (x + 1.0)).sqrt()
}

#[inline(always)]
pub(super) fn asin<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    atan2(x, other_leg(x))
}

#[inline(always)]
pub(super) fn acos<S: Simd, const N: usize>(x: Lanes<S, N>) -> Lanes<S, N> {
    atan2(other_leg(x), x)
}

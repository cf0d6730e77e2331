//! A register of reals with ordinary arithmetic, over any instruction set.
//!
//! Everything is `inline(always)`: only code inlined into the dispatcher is compiled for the set that it chose.

use std::ops::{Add, Div, Mul, Sub};

use pulp::{Simd, bytemuck};

/// Adding this to a small real rounds it to an integer, which the low bits of the sum then hold.
pub(super) const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// A register of reals.
#[derive(Clone, Copy)]
pub(super) struct Lanes<S: Simd> {
    simd: S,
    values: S::f64s,
}

macro_rules! operators {
    ($($operator:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd> $operator for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(self.simd.$instruction(self.values, other.values))
            }
        }

        impl<S: Simd> $operator<f64> for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.splat(other))
            }
        }
    )*};
}

operators!(Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn load(simd: S, from: &[f64]) -> Self {
        Self { simd, values: bytemuck::pod_read_unaligned(bytemuck::cast_slice(&from[..S::F64_LANES])) }
    }

    #[inline(always)]
    pub fn store(self, to: &mut [f64]) {
        to[..S::F64_LANES].copy_from_slice(bytemuck::cast_slice(&[self.values]));
    }

    #[inline(always)]
    fn with(self, values: S::f64s) -> Self {
        Self { simd: self.simd, values }
    }

    #[inline(always)]
    pub fn splat(self, value: f64) -> Self {
        self.with(self.simd.splat_f64s(value))
    }

    /// `self * factor + term`, fused where that is fast.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        self.with(self.simd.mul_add_e_f64s(self.values, factor.values, term.values))
    }

    /// `self * factor + term` for a constant factor.
    #[inline(always)]
    pub fn scale_add(self, factor: f64, term: Self) -> Self {
        self.mul_add(self.splat(factor), term)
    }

    /// The polynomial with these coefficients, lowest first. Its even and odd halves run side by side.
    #[inline(always)]
    pub fn polynomial<const N: usize>(self, coefficients: [f64; N]) -> Self {
        let square = self * self;
        let mut halves = [self.splat(coefficients[N - 1]), self.splat(coefficients[N - 2])];
        for power in (0..N - 2).rev() {
            let half = &mut halves[(N - 1 - power) % 2];
            *half = half.mul_add(square, self.splat(coefficients[power]));
        }
        halves[N % 2].mul_add(self, halves[(N - 1) % 2])
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.with(self.simd.abs_f64s(self.values))
    }

    #[inline(always)]
    pub fn at_most(self, bound: f64) -> Self {
        self.with(self.simd.min_f64s(self.values, self.splat(bound).values))
    }

    /// `self`, negated where the sign bit of `sign` is set.
    #[inline(always)]
    pub fn times_sign(self, sign: Self) -> Self {
        self.with(self.simd.xor_f64s(self.values, sign.keep_bits(1 << 63).values))
    }

    #[inline(always)]
    pub fn below(self, bound: f64) -> S::m64s {
        self.simd.less_than_f64s(self.values, self.splat(bound).values)
    }

    #[inline(always)]
    pub fn between(self, low: f64, high: f64) -> S::m64s {
        self.simd.and_m64s(self.simd.less_than_f64s(self.splat(low).values, self.values), self.below(high))
    }

    #[inline(always)]
    pub fn equals(self, value: f64) -> S::m64s {
        self.simd.equal_f64s(self.values, self.splat(value).values)
    }

    /// `self` where `mask` holds, and `other` elsewhere.
    #[inline(always)]
    pub fn where_else(self, mask: S::m64s, other: Self) -> Self {
        self.with(self.simd.select_f64s(mask, self.values, other.values))
    }

    #[inline(always)]
    pub fn keep_bits(self, mask: u64) -> Self {
        self.with(self.simd.and_f64s(self.values, self.splat(f64::from_bits(mask)).values))
    }

    /// The wrapping sum of the bit patterns.
    #[inline(always)]
    pub fn add_bits(self, other: Self) -> Self {
        self.with(bytemuck::cast(self.simd.add_u64s(bytemuck::cast(self.values), bytemuck::cast(other.values))))
    }

    /// The bit patterns moved `places` up, or down if that is negative. The loop compiles to one instruction.
    #[inline(always)]
    pub fn shift_bits(self, places: i32) -> Self {
        let mut values = [self.values];
        for bits in bytemuck::cast_slice_mut::<_, u64>(&mut values) {
            *bits = if places < 0 { *bits >> -places } else { *bits << places };
        }
        self.with(values[0])
    }
}

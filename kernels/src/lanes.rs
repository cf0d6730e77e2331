//! Registers of reals with ordinary arithmetic, over any instruction set.
//!
//! Everything is `inline(always)`: only code inlined into the dispatcher is compiled for the set that it chose.

use std::ops::{Add, BitAnd, Div, Mul, Neg, Not, Sub};

use pulp::{Simd, bytemuck};

/// Adding this to a small real rounds it to an integer, which the low bits of the sum then hold.
pub(crate) const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// `N` registers of reals. Each operation is issued for all of them in turn, which hides its latency.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<S: Simd, const N: usize> {
    simd: S,
    values: [S::f64s; N],
}

/// A truth value for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Mask<S: Simd, const N: usize> {
    simd: S,
    values: [S::m64s; N],
}

/// The `N` registers that `$register` gives for each `$i`. A closure might not be inlined.
macro_rules! each {
    ($kind:ident, $simd:expr, |$i:ident| $register:expr) => {{
        let $i = 0;
        let mut values = [$register; N];
        for $i in 1..N {
            values[$i] = $register;
        }
        $kind { simd: $simd, values }
    }};
}

macro_rules! operators {
    ($($operator:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd, const N: usize> $operator for Lanes<S, N> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!(Self, self.simd, |i| self.simd.$instruction(self.values[i], other.values[i]))
            }
        }

        impl<S: Simd, const N: usize> $operator<f64> for Lanes<S, N> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.splat(other))
            }
        }
    )*};
}

operators!(Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);

impl<S: Simd, const N: usize> Neg for Lanes<S, N> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self * -1.0
    }
}

impl<S: Simd, const N: usize> Lanes<S, N> {
    /// How many reals it holds.
    pub const LEN: usize = N * S::F64_LANES;

    #[inline(always)]
    pub fn filled(simd: S, value: f64) -> Self {
        Self { simd, values: [simd.splat_f64s(value); N] }
    }

    #[inline(always)]
    pub fn load(simd: S, from: &[f64]) -> Self {
        // SAFETY: the slice is as long as the registers.
        unsafe { Self::read(simd, from[..Self::LEN].as_ptr(), Self::LEN) }
    }

    #[inline(always)]
    pub fn store(self, to: &mut [f64]) {
        // SAFETY: the slice is as long as the registers.
        unsafe { self.write(to[..Self::LEN].as_mut_ptr(), Self::LEN) }
    }

    /// Where register `i` lies among `len` reals. If they are too few, the last overlaps the one before it.
    #[inline(always)]
    fn offset(i: usize, len: usize) -> usize {
        if i == N - 1 { len - S::F64_LANES } else { i * S::F64_LANES }
    }

    /// # Safety
    /// There must be `len` reals at `from`: at least a register of them, and enough for all the registers but one.
    #[inline(always)]
    pub unsafe fn read(simd: S, from: *const f64, len: usize) -> Self {
        // SAFETY: the caller vouches for the reals.
        each!(Self, simd, |i| unsafe { from.add(Self::offset(i, len)).cast::<S::f64s>().read_unaligned() })
    }

    /// # Safety
    /// As for [`Self::read`], and the reals must be writable.
    #[inline(always)]
    pub unsafe fn write(self, to: *mut f64, len: usize) {
        for i in 0..N {
            // SAFETY: the caller vouches for the reals.
            unsafe { to.add(Self::offset(i, len)).cast::<S::f64s>().write_unaligned(self.values[i]) };
        }
    }

    #[inline(always)]
    pub fn splat(self, value: f64) -> Self {
        Self::filled(self.simd, value)
    }

    /// `self * factor + term`, fused where that is fast.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        each!(Self, self.simd, |i| self.simd.mul_add_e_f64s(self.values[i], factor.values[i], term.values[i])).pinned()
    }

    /// Keeps the compiler from putting off the work so far. To save registers it would finish one chain of operations
    /// before it starts the next, and the processor cannot see far enough ahead to overlap them.
    #[inline(always)]
    fn pinned(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if N > 1 && S::F64_LANES == 4 {
            // SAFETY: only AVX has registers of four reals.
            return each!(Self, self.simd, |i| bytemuck::cast(unsafe { pin(bytemuck::cast(self.values[i])) }));
        }
        #[cfg(target_arch = "x86_64")]
        if N > 1 && S::F64_LANES == 8 {
            // SAFETY: only AVX-512 has registers of eight reals.
            return each!(Self, self.simd, |i| bytemuck::cast(unsafe { pin_wide(bytemuck::cast(self.values[i])) }));
        }
        self
    }

    /// `self * factor + term` for one factor.
    #[inline(always)]
    pub fn scale_add(self, factor: f64, term: Self) -> Self {
        self.mul_add(self.splat(factor), term)
    }

    /// The sum of all the lanes.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        let mut sum = self.values[0];
        for i in 1..N {
            sum = self.simd.add_f64s(sum, self.values[i]);
        }
        self.simd.reduce_sum_f64s(sum)
    }

    /// The polynomial with these coefficients, lowest first. With few registers, its even and odd halves run side by
    /// side.
    #[inline(always)]
    pub fn polynomial<const TERMS: usize>(self, coefficients: [f64; TERMS]) -> Self {
        let (chains, step) = if N < 4 { (2, self * self) } else { (1, self) };
        let mut sums = [self; 2];
        for power in (0..TERMS).rev() {
            let (sum, coefficient) = (&mut sums[power % chains], self.splat(coefficients[power]));
            *sum = if power + chains < TERMS { sum.mul_add(step, coefficient) } else { coefficient };
        }
        if chains == 1 { sums[0] } else { sums[1].mul_add(self, sums[0]) }
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.keep_bits(u64::MAX >> 1)
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        each!(Self, self.simd, |i| self.simd.sqrt_f64s(self.values[i]))
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        self.splat(1.0) / self
    }

    /// The nearest whole number to a small real.
    #[inline(always)]
    pub fn rounded(self) -> Self {
        self + ROUNDER - ROUNDER
    }

    #[inline(always)]
    pub fn at_most(self, bound: f64) -> Self {
        each!(Self, self.simd, |i| self.simd.min_f64s(self.values[i], self.simd.splat_f64s(bound)))
    }

    /// `self`, negated where the sign bit of `sign` is set.
    #[inline(always)]
    pub fn times_sign(self, sign: Self) -> Self {
        let sign = sign.keep_bits(1 << 63);
        each!(Self, self.simd, |i| self.simd.xor_f64s(self.values[i], sign.values[i]))
    }

    /// The leading half of the digits. The product of two such halves is exact.
    #[inline(always)]
    pub fn leading(self) -> Self {
        self.keep_bits(u64::MAX << 27)
    }

    #[inline(always)]
    pub fn less_than(self, other: Self) -> Mask<S, N> {
        each!(Mask, self.simd, |i| self.simd.less_than_f64s(self.values[i], other.values[i]))
    }

    #[inline(always)]
    pub fn below(self, bound: f64) -> Mask<S, N> {
        self.less_than(self.splat(bound))
    }

    #[inline(always)]
    pub fn between(self, low: f64, high: f64) -> Mask<S, N> {
        self.splat(low).less_than(self) & self.below(high)
    }

    #[inline(always)]
    pub fn equals(self, value: f64) -> Mask<S, N> {
        each!(Mask, self.simd, |i| self.simd.equal_f64s(self.values[i], self.simd.splat_f64s(value)))
    }

    /// `self` where `mask` holds, and `other` elsewhere.
    #[inline(always)]
    pub fn where_else(self, mask: Mask<S, N>, other: Self) -> Self {
        each!(Self, self.simd, |i| self.simd.select_f64s(mask.values[i], self.values[i], other.values[i]))
    }

    #[inline(always)]
    pub fn keep_bits(self, mask: u64) -> Self {
        each!(Self, self.simd, |i| self.simd.and_f64s(self.values[i], self.simd.splat_f64s(f64::from_bits(mask))))
    }

    /// The wrapping sum of the bit patterns.
    #[inline(always)]
    pub fn add_bits(self, other: Self) -> Self {
        use bytemuck::cast;
        each!(Self, self.simd, |i| cast(self.simd.add_u64s(cast(self.values[i]), cast(other.values[i]))))
    }

    /// The bit patterns moved `places` up, or down if that is negative. The loop compiles to one instruction a register.
    #[inline(always)]
    pub fn shift_bits(mut self, places: i32) -> Self {
        for bits in bytemuck::cast_slice_mut::<_, u64>(&mut self.values) {
            *bits = if places < 0 { *bits >> -places } else { *bits << places };
        }
        self
    }
}

impl<S: Simd, const N: usize> Mask<S, N> {
    /// Whether every lane is true.
    #[inline(always)]
    pub fn all(self) -> bool {
        let mut all = self.values[0];
        for i in 1..N {
            all = self.simd.and_m64s(all, self.values[i]);
        }
        self.simd.first_true_m64s(self.simd.not_m64s(all)) >= S::F64_LANES
    }
}

impl<S: Simd, const N: usize> BitAnd for Mask<S, N> {
    type Output = Self;
    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        each!(Self, self.simd, |i| self.simd.and_m64s(self.values[i], other.values[i]))
    }
}

impl<S: Simd, const N: usize> Not for Mask<S, N> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        each!(Self, self.simd, |i| self.simd.not_m64s(self.values[i]))
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
#[inline]
fn pin(mut register: std::arch::x86_64::__m256d) -> std::arch::x86_64::__m256d {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(ymm_reg) register, options(nomem, nostack, preserves_flags)) };
    register
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
#[inline]
fn pin_wide(mut register: std::arch::x86_64::__m512d) -> std::arch::x86_64::__m512d {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(zmm_reg) register, options(nomem, nostack, preserves_flags)) };
    register
}

//! Elementary functions of many values at once.
//!
//! Each runs a branch-free formula on the widest registers that the processor has, then hands the rare arguments
//! outside the formula's range to the scalar function, and so treats NaN, infinities and underflow as that does.
//! Each sets `y[i] = f(x[i])` for every index that both slices have.

mod formulas;
mod lanes;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;

use pulp::{Simd, WithSimd};

use crate::special;
use lanes::Lanes;

/// A function in its two forms.
trait Function {
    /// The open interval on which `formula` holds.
    const RANGE: (f64, f64);
    fn formula<S: Simd>(x: Lanes<S>) -> Lanes<S>;
    fn scalar(x: f64) -> f64;
}

/// The job of applying `F` to a block.
struct Map<'a, F> {
    x: &'a [f64],
    y: &'a mut [f64],
    function: PhantomData<F>,
}

impl<'a, F: Function> Map<'a, F> {
    fn new(x: &'a [f64], y: &'a mut [f64]) -> Self {
        Self { x, y, function: PhantomData }
    }

    /// Gives the scalar function the arguments that are not strictly between the bounds.
    #[inline(never)]
    fn finish_outside(self, (low, high): (f64, f64)) {
        for (&x, y) in self.x.iter().zip(self.y) {
            if !(low < x && x < high) {
                *y = F::scalar(x);
            }
        }
    }
}

impl<F: Function> WithSimd for Map<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Some(last) = self.x.len().min(self.y.len()).checked_sub(S::F64_LANES) else {
            return self.finish_outside((0.0, 0.0));
        };
        let mut in_range = Lanes::load(simd, self.x).splat(0.0).equals(0.0);
        let mut start = 0;
        loop {
            let x = Lanes::load(simd, &self.x[start..]);
            in_range = simd.and_m64s(in_range, x.between(F::RANGE.0, F::RANGE.1));
            F::formula(x).store(&mut self.y[start..]);
            if start == last {
                break;
            }
            // The last register overlaps the one before it rather than being part empty.
            start = last.min(start + S::F64_LANES);
        }
        if simd.first_true_m64s(simd.not_m64s(in_range)) < S::F64_LANES {
            self.finish_outside(F::RANGE);
        }
    }
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident, $function:ident, $scalar:path, $range:expr;)*) => {$(
        struct $function;

        impl Function for $function {
            const RANGE: (f64, f64) = $range;

            #[inline(always)]
            fn formula<S: Simd>(x: Lanes<S>) -> Lanes<S> {
                formulas::$name(x)
            }

            fn scalar(x: f64) -> f64 {
                $scalar(x)
            }
        }

        $(#[$doc])*
        pub fn $name(x: &[f64], y: &mut [f64]) {
            pulp::Arch::new().dispatch(Map::<$function>::new(x, y));
        }
    )*};
}

functions! {
    /// eˣ.
    exp, Exp, f64::exp, (-708.0, 709.0);
    /// eˣ − 1.
    expm1, Expm1, f64::exp_m1, (-708.0, 709.0);
    /// The natural logarithm.
    log, Log, f64::ln, (f64::MIN_POSITIVE, f64::INFINITY);
    /// ln(1 + x).
    log1p, Log1p, f64::ln_1p, (-1.0, f64::INFINITY);
    /// The hyperbolic tangent.
    tanh, Tanh, f64::tanh, (f64::NEG_INFINITY, f64::INFINITY);
    /// The sine.
    sin, Sin, f64::sin, (-1e5, 1e5);
    /// The cosine.
    cos, Cos, f64::cos, (-1e5, 1e5);
    /// ln |Γ(x)|.
    lgamma, Lgamma, special::lgamma, (1e-300, 1e300);
    /// The derivative of ln Γ.
    digamma, Digamma, special::digamma, (1e-300, 1e300);
    /// 1 − erf x.
    erfc, Erfc, special::erfc, (f64::NEG_INFINITY, 26.5);
}

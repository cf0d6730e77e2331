//! Numbers that carry a derivative, so that one series gives both a function and its slope in a parameter.

use std::ops::{Add, Div, Mul, Sub};

use super::{expm1, log1p};

/// The most terms that a continued fraction may take. Those here need about the cube root of their shapes.
const MAX_TERMS: u32 = 200_000;

/// A value and its derivative.
#[derive(Clone, Copy)]
pub(super) struct Dual {
    pub value: f64,
    pub slope: f64,
}

impl Dual {
    pub const NAN: Self = Self { value: f64::NAN, slope: f64::NAN };

    pub fn constant(value: f64) -> Self {
        Self { value, slope: 0.0 }
    }

    pub fn variable(value: f64) -> Self {
        Self { value, slope: 1.0 }
    }

    /// `f(self)`, given the value and the derivative of `f` there. A constant stays one even where `f` is vertical.
    pub fn chain(self, value: f64, derivative: f64) -> Self {
        Self { value, slope: if self.slope == 0.0 { 0.0 } else { self.slope * derivative } }
    }

    pub fn ln(self) -> Self {
        Self { value: self.value.ln(), slope: self.slope / self.value }
    }

    pub fn ln_1p(self) -> Self {
        Self { value: log1p(self.value), slope: self.slope / (1.0 + self.value) }
    }

    /// The logarithm of the complement of the probability whose logarithm this is.
    pub fn log_complement(self) -> Self {
        let odds = expm1(-self.value).recip();
        self.chain(-log1p(odds), -odds)
    }

    /// Whether adding this to `sum` changes neither its value nor its slope.
    pub fn is_negligible_in(self, sum: Self) -> bool {
        const TOLERANCE: f64 = f64::EPSILON / 4.0;
        self.value.abs() <= TOLERANCE * sum.value.abs() && self.slope.abs() <= TOLERANCE * sum.slope.abs()
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident |$a:ident, $b:ident| $slope:expr, $slope_by_constant:expr;)*) => {$(
        impl $operator for Dual {
            type Output = Self;
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                Self { value: $a.value.$method($b.value), slope: $slope }
            }
        }

        impl $operator<f64> for Dual {
            type Output = Self;
            fn $method(self, $b: f64) -> Self {
                let $a = self;
                Self { value: $a.value.$method($b), slope: $slope_by_constant }
            }
        }
    )*};
}

operators! {
    Add add |a, b| a.slope + b.slope, a.slope;
    Sub sub |a, b| a.slope - b.slope, a.slope;
    Mul mul |a, b| a.slope * b.value + a.value * b.slope, a.slope * b;
    Div div |a, b| (a.slope - a.value / b.value * b.slope) / b.value, a.slope / b;
}

/// b₀ + a₁ / (b₁ + a₂ / (b₂ + …)), where `terms(m)` is (aₘ, bₘ), by Steed's method. NaN if it does not settle.
pub(super) fn continued_fraction(b0: Dual, terms: impl Fn(f64) -> (Dual, Dual)) -> Dual {
    let (a1, mut denominator) = terms(1.0);
    let mut step = a1 / denominator;
    let mut sum = b0 + step;
    for m in 2..MAX_TERMS {
        if step.is_negligible_in(sum) || !(sum.value + sum.slope).is_finite() {
            return sum;
        }
        let (a, b) = terms(f64::from(m));
        let fraction = a / denominator;
        denominator = b + fraction;
        step = step * (fraction / denominator) * -1.0;
        sum = sum + step;
    }
    Dual::NAN
}

/// 1 + c₁ / (a + 1) + c₁ c₂ / ((a + 1) (a + 2)) + …, where `numerator(n)` is cₙ. The terms must die away or end.
pub(super) fn rising_series(a: Dual, numerator: impl Fn(f64) -> f64) -> Dual {
    let (mut n, mut term, mut harmonic, mut sum, mut slope) = (0.0, 1.0, 0.0, 1.0, 0.0);
    while term > f64::EPSILON / 16.0 * sum {
        n += 1.0;
        let inverse = (a.value + n).recip();
        (term, harmonic) = (term * (numerator(n) * inverse), harmonic + inverse);
        (sum, slope) = (sum + term, slope - term * harmonic);
    }
    a.chain(sum, slope)
}

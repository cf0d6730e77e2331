//! Stan's three kinds of number.

use std::ops::{Add, Div, Mul, Neg, Sub};

use smallvec::smallvec;
use stanlift_ir::{Bool, Builder, Int, Real, ScalarType, Staged, Value, Values};

/// A kind of number. Each promotes to the later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Int,
    Real,
    Complex,
}

impl Kind {
    /// The type of the IR scalars that hold such a number.
    pub fn element(self) -> ScalarType {
        if self == Self::Int { ScalarType::Int } else { ScalarType::Real }
    }

    /// How many IR scalars hold such a number.
    pub fn width(self) -> i64 {
        if self == Self::Complex { 2 } else { 1 }
    }

    /// Zero.
    pub fn zero(self, b: &Builder) -> Number<'_> {
        Number::Int(b.int(0)).promoted(self)
    }
}

/// A complex number.
#[derive(Clone, Copy)]
pub struct Complex<'a> {
    pub re: Real<'a>,
    pub im: Real<'a>,
}

/// A number of any kind. Its operators promote, and do not check for overflow.
#[derive(Clone, Copy)]
pub enum Number<'a> {
    Int(Int<'a>),
    Real(Real<'a>),
    Complex(Complex<'a>),
}

impl<'a> Number<'a> {
    /// The number that these IR scalars hold.
    pub fn from_parts(b: &'a Builder, kind: Kind, mut part: impl FnMut(usize) -> Value) -> Self {
        match kind {
            Kind::Int => Self::Int(Int::wrap(b, part(0))),
            Kind::Real => Self::Real(Real::wrap(b, part(0))),
            Kind::Complex => Self::Complex(Complex { re: Real::wrap(b, part(0)), im: Real::wrap(b, part(1)) }),
        }
    }

    /// The IR scalars that hold it.
    pub fn parts(self) -> Values {
        match self {
            Self::Int(n) => smallvec![n.value()],
            Self::Real(x) => smallvec![x.value()],
            Self::Complex(z) => smallvec![z.re.value(), z.im.value()],
        }
    }

    /// The words of a table that holds it, if it is known while compiling.
    pub fn known_words(self) -> Option<Vec<u64>> {
        self.parts().iter().map(|&part| Some(self.builder().as_constant(part)?.to_bits())).collect()
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Int(_) => Kind::Int,
            Self::Real(_) => Kind::Real,
            Self::Complex(_) => Kind::Complex,
        }
    }

    pub fn builder(self) -> &'a Builder {
        match self {
            Self::Int(n) => n.builder(),
            Self::Real(re) | Self::Complex(Complex { re, .. }) => re.builder(),
        }
    }

    /// The int that the type checker knows it to be.
    pub fn int(self) -> Int<'a> {
        let Self::Int(n) = self else { unreachable!("the type checker allows only an int here") };
        n
    }

    /// Itself as a real; the type checker knows that it is not complex.
    pub fn real(self) -> Real<'a> {
        match self {
            Self::Int(n) => n.to_real(),
            Self::Real(x) => x,
            Self::Complex(_) => unreachable!("the type checker allows no complex number here"),
        }
    }

    /// Itself as a complex number.
    pub fn complex(self) -> Complex<'a> {
        match self {
            Self::Complex(z) => z,
            _ => Complex { re: self.real(), im: self.builder().real(0.0) },
        }
    }

    /// Itself as a number of `kind`, which is no narrower than its own.
    pub fn promoted(self, kind: Kind) -> Self {
        match kind {
            Kind::Int => self,
            Kind::Real => Self::Real(self.real()),
            Kind::Complex => Self::Complex(self.complex()),
        }
    }

    /// Itself with the sign of any imaginary part reversed.
    pub fn conjugate(self) -> Self {
        if let Self::Complex(z) = self { Complex { re: z.re, im: -z.im }.into() } else { self }
    }

    /// Computes only one of two numbers of `kind`.
    pub fn branch(
        condition: Bool<'a>,
        kind: Kind,
        then: impl FnOnce() -> Self,
        otherwise: impl FnOnce() -> Self,
    ) -> Self {
        let parts = condition.either(|| then().promoted(kind).parts(), || otherwise().promoted(kind).parts());
        Self::from_parts(condition.builder(), kind, |k| parts[k])
    }
}

impl<'a> From<Bool<'a>> for Number<'a> {
    fn from(truth: Bool<'a>) -> Self {
        Self::Int(truth.to_int())
    }
}

macro_rules! numbers_from {
    ($($kind:ident),*) => {$(
        impl<'a> From<$kind<'a>> for Number<'a> {
            fn from(number: $kind<'a>) -> Self {
                Self::$kind(number)
            }
        }
    )*};
}

numbers_from!(Int, Real, Complex);

macro_rules! operators {
    ($($operator:ident $method:ident |$a:ident, $b:ident| $complex:expr, |$z:ident, $x:ident| $with_real:expr;)*) => {$(
        impl $operator for Complex<'_> {
            type Output = Self;

            fn $method(self, $b: Self) -> Self {
                let $a = self;
                let (re, im) = $complex;
                Self { re, im }
            }
        }

        impl<'a> $operator<Real<'a>> for Complex<'a> {
            type Output = Self;

            fn $method(self, $x: Real<'a>) -> Self {
                let $z = self;
                let (re, im) = $with_real;
                Self { re, im }
            }
        }

        impl $operator for Number<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                match (self, other) {
                    (Self::Int(a), Self::Int(b)) => a.$method(b).into(),
                    (_, Self::Complex(b)) => self.complex().$method(b).into(),
                    (Self::Complex(a), _) => a.$method(other.real()).into(),
                    _ => self.real().$method(other.real()).into(),
                }
            }
        }
    )*};
}

operators! {
    Add add |a, b| (a.re + b.re, a.im + b.im), |z, x| (z.re + x, z.im);
    Sub sub |a, b| (a.re - b.re, a.im - b.im), |z, x| (z.re - x, z.im);
    Mul mul |a, b| (a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re), |z, x| (z.re * x, z.im * x);
    Div div |a, b| {
        // Scaling keeps the squares of the divisor's parts from overflowing.
        let scale = b.re.abs().max(b.im.abs()).detach();
        let (re, im) = (b.re / scale, b.im / scale);
        let norm = (re * re + im * im) * scale;
        ((a.re * re + a.im * im) / norm, (a.im * re - a.re * im) / norm)
    }, |z, x| (z.re / x, z.im / x);
}

impl Neg for Complex<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { re: -self.re, im: -self.im }
    }
}

impl Neg for Number<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Self::Int(n) => Self::Int(-n),
            Self::Real(x) => Self::Real(-x),
            Self::Complex(z) => Self::Complex(-z),
        }
    }
}

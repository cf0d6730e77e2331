//! Functions of a complex number. On a branch cut, the sign of a zero part chooses the side.

use std::f64::consts::LOG10_E;

use stanlift_ir::Real;

use crate::library::Registry;
use crate::library::operators::broadcast;
use crate::value::{Complex, Kind, Number};

pub(super) type Function = for<'a> fn(Complex<'a>) -> Complex<'a>;

/// The complex version of the real function `name`, if Stan has one.
pub(super) fn extension(name: &str) -> Option<Function> {
    Some(match name {
        "exp" => |z| z.exp(),
        "log" => |z| z.log(),
        "log10" => |z| z.log() * z.re.builder().real(LOG10_E),
        "sqrt" => |z| z.sqrt(),
        "sinh" => sinh,
        "cosh" => cosh,
        "tanh" => tanh,
        "sin" => |z| rotated(sinh, z),
        "cos" => |z| cosh(times_i(z)),
        "tan" => |z| rotated(tanh, z),
        "asin" => asin,
        "acos" => acos,
        "atan" => |z| rotated(atanh, z),
        "asinh" => |z| rotated(asin, z),
        "acosh" => acosh,
        "atanh" => atanh,
        _ => return None,
    })
}

pub(super) fn register(registry: &mut Registry) {
    const PARTS: &str = "(T) => real(T) for T in array[0..7] (complex | complex_dense)";
    const SAME: &str = "(T) => T for T in array[0..7] (complex | complex_dense)";
    type OfComplex = for<'a> fn(Complex<'a>) -> Number<'a>;
    let functions: [(&str, &str, Kind, OfComplex); 6] = [
        ("get_real", PARTS, Kind::Real, |z| z.re.into()),
        ("get_imag", PARTS, Kind::Real, |z| z.im.into()),
        ("arg", "(complex) => real", Kind::Real, |z| z.arg().into()),
        ("norm", "(complex) => real", Kind::Real, |z| (z.re.square() + z.im.square()).into()),
        ("conj", SAME, Kind::Complex, |z| Number::from(z).conjugate()),
        ("proj", "(complex) => complex", Kind::Complex, |z| projected(z).into()),
    ];
    for (name, signatures, kind, f) in functions {
        registry.define(name, signatures, move |call| call.tensor(0).map(kind, move |z| f(z.complex())).into());
    }
    registry.define("polar", "(real, real) => complex", |call| {
        let radius = call.real(0);
        Complex::polar(radius.ge(0.0).select(radius, f64::NAN), call.real(1)).into()
    });
    let signatures = "() => complex; (real) => complex;
        (T, real | T) => complex(T) for T in array[0..8] real | array[0..7] dense;
        (real, T) => complex(T) for T in array[0..8] real | array[0..7] dense";
    registry.define("to_complex", signatures, |call| match call.args.len() {
        0 => Kind::Complex.zero(call.b).into(),
        1 => call.tensor(0).promoted(Kind::Complex).into(),
        _ => {
            let parts = [call.tensor(0), call.tensor(1)];
            broadcast(call.cx, parts, Kind::Complex, |[re, im]| Complex { re: re.real(), im: im.real() }).into()
        }
    });
}

impl<'a> Complex<'a> {
    /// The number at a distance and an angle from 0.
    pub fn polar(radius: Real<'a>, angle: Real<'a>) -> Self {
        Self { re: radius * angle.cos(), im: radius * angle.sin() }
    }

    /// The distance from 0.
    pub fn abs(self) -> Real<'a> {
        self.re.hypot(self.im)
    }

    /// The angle from the positive real axis.
    pub fn arg(self) -> Real<'a> {
        self.im.atan2(self.re)
    }

    /// The exponential.
    pub fn exp(self) -> Self {
        Self::polar(self.re.exp(), self.im)
    }

    /// The principal logarithm.
    pub fn log(self) -> Self {
        Self { re: self.abs().log(), im: self.arg() }
    }

    /// The principal value of `self` to the power `exponent`.
    pub fn pow(self, exponent: Self) -> Self {
        let at_zero = || exponent.re.builder().real(0.0).pow(exponent.re).into();
        Number::branch(self.is_zero(), Kind::Complex, at_zero, || (exponent * self.log()).exp().into()).complex()
    }

    /// The principal square root.
    pub fn sqrt(self) -> Self {
        let root = || {
            let (left, side) = (self.re.lt(0.0), sign(self.im));
            let larger = (0.5 * self.abs() + 0.5 * left.select::<Real>(-self.re, self.re)).sqrt();
            let smaller = 0.5 * self.im / larger;
            Self { re: left.select(side * smaller, larger), im: left.select(side * larger, smaller) }.into()
        };
        Number::branch(self.is_zero(), Kind::Complex, || Kind::Complex.zero(self.re.builder()), root).complex()
    }

    fn is_zero(self) -> stanlift_ir::Bool<'a> {
        self.re.eq(0.0) & self.im.eq(0.0)
    }
}

/// −1 or 1, telling the two zeros apart.
fn sign(x: Real<'_>) -> Real<'_> {
    (x.lt(0.0) | (1.0 / x.detach()).lt(0.0)).select(-1.0, 1.0)
}

fn projected(z: Complex<'_>) -> Complex<'_> {
    let infinite = z.re.abs().eq(f64::INFINITY) | z.im.abs().eq(f64::INFINITY);
    Complex { re: infinite.select(f64::INFINITY, z.re), im: infinite.select(0.0 * sign(z.im), z.im) }
}

fn times_i(z: Complex<'_>) -> Complex<'_> {
    Complex { re: -z.im, im: z.re }
}

/// `−i f(i z)`, which turns an odd hyperbolic function into its circular twin, and back.
fn rotated(f: Function, z: Complex<'_>) -> Complex<'_> {
    -times_i(f(times_i(z)))
}

fn sinh(Complex { re, im }: Complex<'_>) -> Complex<'_> {
    Complex { re: re.sinh() * im.cos(), im: re.cosh() * im.sin() }
}

fn cosh(Complex { re, im }: Complex<'_>) -> Complex<'_> {
    Complex { re: re.cosh() * im.cos(), im: re.sinh() * im.sin() }
}

fn tanh(z: Complex<'_>) -> Complex<'_> {
    let (re, im) = (z.re.tanh(), z.im.tan());
    Complex { re, im } / Complex { re: re.builder().real(1.0), im: re * im }
}

// The next three are Kahan's formulas, from "Branch cuts for complex elementary functions" (1987).

fn asin(z: Complex<'_>) -> Complex<'_> {
    let (a, b) = (Complex { re: 1.0 - z.re, im: -z.im }.sqrt(), root_of_successor(z));
    Complex { re: z.re.atan2((a * b).re), im: (a.re * b.im - a.im * b.re).asinh() }
}

fn acos(z: Complex<'_>) -> Complex<'_> {
    let (a, b) = (Complex { re: 1.0 - z.re, im: -z.im }.sqrt(), root_of_successor(z));
    Complex { re: 2.0 * a.re.atan2(b.re), im: (a.im * b.re - a.re * b.im).asinh() }
}

fn acosh(z: Complex<'_>) -> Complex<'_> {
    let (a, b) = (Complex { re: z.re - 1.0, ..z }.sqrt(), root_of_successor(z));
    Complex { re: (a.re * b.re + a.im * b.im).asinh(), im: 2.0 * a.im.atan2(b.re) }
}

fn root_of_successor(z: Complex<'_>) -> Complex<'_> {
    Complex { re: z.re + 1.0, ..z }.sqrt()
}

fn atanh(Complex { re: x, im: y }: Complex<'_>) -> Complex<'_> {
    let side = sign(x);
    Complex {
        re: 0.25 * side * (4.0 * side * x / ((1.0 - side * x).square() + y * y)).log1p(),
        im: 0.5 * (2.0 * y).atan2((1.0 - x) * (1.0 + x) - y * y),
    }
}

//! Functions of many values at once.
//!
//! Each runs a branch-free formula on the widest registers that the processor has, then hands the rare arguments
//! outside the formula's domain to the scalar function, and so treats NaN, infinities and underflow as that does.
//!
//! Every table of coefficients is a Chebyshev interpolant, in powers of its variable, of the function that its comment
//! names.

mod circular;
mod elementary;
mod gamma;
mod hyperbolic;
mod normal;
#[cfg(test)]
mod tests;

use std::array;
use std::marker::PhantomData;

use pulp::{Scalar, Simd, WithSimd};

use crate::dispatch::dispatch_wide;
use crate::lanes::{Lanes, Mask};
use crate::special;

/// Sets each element of its output to a function of that element of each input.
///
/// It panics unless there is an input, no shorter than the output, for each argument. It ignores any more.
pub type BlockKernel = fn(inputs: &[&[f64]], output: &mut [f64]);

/// How many registers the main loop keeps in flight.
const REGISTERS: usize = 4;

/// From this length on, the widest registers pay.
const LONG: usize = 8;

/// A function of `ARITY` reals, in its two forms.
trait Function<const ARITY: usize> {
    /// Where `formula` holds.
    fn domain<S: Simd, const N: usize>(args: [Lanes<S, N>; ARITY]) -> Mask<S, N>;
    fn formula<S: Simd, const N: usize>(args: [Lanes<S, N>; ARITY]) -> Lanes<S, N>;
    fn scalar(args: [f64; ARITY]) -> f64;
}

/// The job of applying `F` to a block.
struct Map<'a, F, const ARITY: usize> {
    inputs: [&'a [f64]; ARITY],
    output: &'a mut [f64],
    function: PhantomData<F>,
}

impl<'a, F: Function<ARITY>, const ARITY: usize> Map<'a, F, ARITY> {
    #[inline(always)]
    fn new(inputs: &[&'a [f64]], output: &'a mut [f64]) -> Self {
        Self { inputs: array::from_fn(|k| &inputs[k][..output.len()]), output, function: PhantomData }
    }

    #[inline(always)]
    fn args<S: Simd, const N: usize>(&self, simd: S, start: usize) -> [Lanes<S, N>; ARITY] {
        let mut args = [Lanes::filled(simd, 0.0); ARITY];
        for (arg, input) in args.iter_mut().zip(self.inputs) {
            *arg = Lanes::load(simd, &input[start..]);
        }
        args
    }

    /// Applies the formula to `N` registers, and tells whether it holds for all of them.
    #[inline(always)]
    fn step<S: Simd, const N: usize>(&mut self, simd: S, start: usize) -> bool {
        let args = self.args::<S, N>(simd, start);
        let holds = F::domain(args).all();
        F::formula(args).store(&mut self.output[start..]);
        holds
    }

    /// Gives the scalar function the arguments outside the domain, or all of them if the formula has not run.
    #[inline(never)]
    fn finish(self, has_run: bool) {
        for i in 0..self.output.len() {
            if !(has_run && F::domain(self.args::<_, 1>(Scalar::new(), i)).all()) {
                self.output[i] = F::scalar(self.inputs.map(|input| input[i]));
            }
        }
    }
}

impl<F: Function<ARITY>, const ARITY: usize> WithSimd for Map<'_, F, ARITY> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // Slicing the inputs on this side of the dispatch spares the loops their bounds checks.
        let mut map = Self::new(&self.inputs, self.output);
        let (len, wide) = (map.output.len(), Lanes::<S, REGISTERS>::LEN);
        let Some(last) = len.checked_sub(S::F64_LANES) else { return map.finish(false) };
        let (mut start, mut holds) = (0, true);
        while len - start >= wide {
            holds &= map.step::<S, REGISTERS>(simd, start);
            start += wide;
        }
        while start < len {
            // The last register overlaps the one before it rather than being part empty.
            holds &= map.step::<S, 1>(simd, start.min(last));
            start += S::F64_LANES;
        }
        if !holds {
            Self::new(&map.inputs, map.output).finish(true);
        }
    }
}

/// A row is `name(args) Type = scalar form, formula's module, if domain;`.
macro_rules! functions {
    ($(
        $(#[$doc:meta])*
        $name:ident($($arg:ident),*) $function:ident = $scalar:path, $module:ident, if $domain:expr;
    )*) => {$(
        struct $function;

        impl $function {
            const ARITY: usize = [$(stringify!($arg)),*].len();
        }

        impl Function<{ $function::ARITY }> for $function {
            #[inline(always)]
            fn domain<S: Simd, const N: usize>([$($arg),*]: [Lanes<S, N>; $function::ARITY]) -> Mask<S, N> {
                $domain
            }

            #[inline(always)]
            fn formula<S: Simd, const N: usize>([$($arg),*]: [Lanes<S, N>; $function::ARITY]) -> Lanes<S, N> {
                $module::$name($($arg),*)
            }

            fn scalar([$($arg),*]: [f64; $function::ARITY]) -> f64 {
                $scalar($($arg),*)
            }
        }

        $(#[$doc])*
        pub fn $name(inputs: &[&[f64]], output: &mut [f64]) {
            dispatch_wide(output.len() >= LONG, Map::<$function, _>::new(inputs, output));
        }
    )*};
}

functions! {
    /// eˣ.
    exp(x) Exp = f64::exp, elementary, if x.abs().below(708.0);
    /// eˣ − 1.
    expm1(x) Expm1 = special::expm1, elementary, if x.abs().below(708.0);
    /// The natural logarithm.
    log(x) Log = f64::ln, elementary, if x.between(f64::MIN_POSITIVE, f64::INFINITY);
    /// ln(1 + x).
    log1p(x) Log1p = special::log1p, elementary, if x.between(-1.0, f64::INFINITY);
    /// 1 / (1 + e^|x|).
    logistic_tail(x) LogisticTail = special::logistic_tail, elementary, if x.abs().below(708.0);
    /// ln(1 + e^−|x|).
    log1p_decay(x) Log1pDecay = special::log1p_decay, elementary, if x.abs().below(708.0);
    /// x to the power p.
    pow(x, p) Pow = f64::powf, elementary, if elementary::is_ordinary_power(x, p);
    /// ln(1 − eˣ).
    log1m_exp(x) Log1mExp = special::log1m_exp, elementary, if x.between(-708.0, -1e-300);
    /// 2ˣ.
    exp2(x) Exp2 = f64::exp2, elementary, if x.abs().below(1021.0);
    /// The logarithm to base 2.
    log2(x) Log2 = f64::log2, elementary, if x.between(f64::MIN_POSITIVE, f64::INFINITY);
    /// The logarithm to base 10.
    log10(x) Log10 = f64::log10, elementary, if x.between(f64::MIN_POSITIVE, f64::INFINITY);
    /// √(a² + b²).
    hypot(a, b) Hypot = f64::hypot, elementary, if (a.abs() + b.abs()).between(1e-140, 1e140);
    /// The upper real branch of Lambert's W.
    lambert_w0(x) LambertW0 = special::lambert_w0, elementary, if x.between(-0.25, 1e300) & !x.abs().below(1e-300);
    /// The hyperbolic sine.
    sinh(x) Sinh = f64::sinh, hyperbolic, if x.abs().below(708.0);
    /// The hyperbolic cosine.
    cosh(x) Cosh = f64::cosh, hyperbolic, if x.abs().below(708.0);
    /// The inverse hyperbolic sine.
    asinh(x) Asinh = special::asinh, hyperbolic, if x.abs().below(1e150);
    /// The inverse hyperbolic cosine.
    acosh(x) Acosh = special::acosh, hyperbolic, if x.between(1.0, 1e150);
    /// The inverse hyperbolic tangent.
    atanh(x) Atanh = special::atanh, hyperbolic, if x.abs().below(1.0);
    /// The hyperbolic tangent.
    tanh(x) Tanh = f64::tanh, hyperbolic, if x.abs().below(f64::INFINITY);
    /// The sine.
    sin(x) Sin = f64::sin, circular, if x.abs().below(1e5);
    /// The cosine.
    cos(x) Cos = f64::cos, circular, if x.abs().below(1e5);
    /// The tangent.
    tan(x) Tan = f64::tan, circular, if x.abs().below(1e5);
    /// The inverse sine.
    asin(x) Asin = f64::asin, circular, if x.abs().below(1.0);
    /// The inverse cosine.
    acos(x) Acos = f64::acos, circular, if x.abs().below(1.0);
    /// The inverse tangent.
    atan(x) Atan = f64::atan, circular, if x.abs().below(1e300);
    /// The angle of the point (x, y).
    atan2(y, x) Atan2 = f64::atan2, circular, if (y.abs() + x.abs()).between(1e-290, 1e300);
    /// Γ(x). A program may expect a factorial to be exact, so those are left to the scalar form.
    tgamma(x) Tgamma = special::tgamma, gamma, if x.between(1e-300, 50.0) & !(x - x.rounded()).equals(0.0);
    /// ψ′(x).
    trigamma(x) Trigamma = special::trigamma, gamma, if x.between(1e-70, 1e70);
    /// ln |Γ(x)|.
    lgamma(x) Lgamma = special::lgamma, gamma, if x.between(1e-300, 1e300);
    /// ψ(x), the derivative of ln Γ.
    digamma(x) Digamma = special::digamma, gamma, if x.between(1e-300, 1e300);
    /// ln Γ(x + n) − ln Γ(x).
    log_rising_factorial(x, n) LogRisingFactorial = special::log_rising_factorial, gamma,
        if gamma::is_ordinary_rise(x, n);
    /// ψ(x + n) − ψ(x).
    digamma_difference(x, n) DigammaDifference = special::digamma_difference, gamma,
        if gamma::is_ordinary_rise(x, n);
    /// The logarithm of the beta function.
    lbeta(a, b) Lbeta = special::lbeta, gamma, if gamma::is_ordinary_beta(a, b);
    /// The error function.
    erf(x) Erf = special::erf, normal, if x.abs().below(f64::INFINITY);
    /// 1 − erf x.
    erfc(x) Erfc = special::erfc, normal, if x.below(26.5);
    /// ln Φ(x).
    log_phi(x) LogPhi = special::log_phi, normal, if x.abs().below(37.0);
    /// The derivative of ln Φ(x).
    log_phi_dx(x) LogPhiDx = special::log_phi_dx, normal, if x.abs().below(37.0);
}

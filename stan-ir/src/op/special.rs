//! The table of mathematical functions.

use super::math::math_functions;
use crate::{IntoStaged, Real};

math_functions! {
    /// The exponential.
    Exp exp(x) = x.exp(), partials(y) [y];
    /// The natural logarithm.
    Log log(x) = x.ln(), partials(_) [1.0 / x];
    /// `log(1 + x)`.
    Log1p log1p(x) = x.ln_1p(), partials(_) [1.0 / (1.0 + x)];
    /// `exp(x) − 1`.
    Expm1 expm1(x) = x.exp_m1(), partials(_) [x.exp()];
    /// `x` to the power `p`.
    Pow pow(x, p) = x.powf(p),
        partials(y) [x.eq(0.0).select(p.eq(1.0).select::<Real>(1.0, 0.0), p * y / x), x.eq(0.0).select(0.0, y * x.log())];
    /// The sine.
    Sin sin(x) = x.sin(), partials(_) [x.cos()];
    /// The cosine.
    Cos cos(x) = x.cos(), partials(_) [-x.sin()];
}

//! The table of mathematical functions.
//!
//! A name that ends in `_da`, `_dx` or the like is the derivative, in that argument, of the function named by the rest.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E, TAU};

use stanlift_kernels::special::LN_SQRT_2PI;
use stanlift_kernels::{block, special};

use super::math::math_functions;
use crate::{IntoStaged, Real};

math_functions! {
    /// The exponential.
    Exp exp(x) = x.exp(), block block::exp, partials(y) [y];
    /// The natural logarithm.
    Log log(x) = x.ln(), block block::log, partials(_) [1.0 / x];
    /// `log(1 + x)`.
    Log1p log1p(x) = special::log1p(x), block block::log1p, partials(_) [1.0 / (1.0 + x)];
    /// `exp(x) − 1`.
    Expm1 expm1(x) = special::expm1(x), block block::expm1, partials(_) [x.exp()];
    /// `1 / (1 + exp(abs(x)))`. At 0 it has the derivative on the right.
    LogisticTail logistic_tail(x) = special::logistic_tail(x), block block::logistic_tail,
        partials(y) [x.lt(0.0).select::<Real>(y, -y) * (1.0 - y)];
    /// `log(1 + exp(−abs(x)))`. At 0 it has the derivative on the right.
    Log1pDecay log1p_decay(x) = special::log1p_decay(x), block block::log1p_decay,
        partials(_) [x.lt(0.0).select::<Real>(x.logistic_tail(), -x.logistic_tail())];
    /// `log(1 − exp(x))`.
    Log1mExp log1m_exp(x) = special::log1m_exp(x), block block::log1m_exp, partials(_) [-1.0 / (-x).expm1()];
    /// `x` to the power `p`.
    Pow pow(x, p) = x.powf(p), block block::pow,
        partials(y) [
            x.eq(0.0).select(p.eq(1.0).select::<Real>(1.0, 0.0), p * y / x),
            x.eq(0.0).select(0.0, y * x.log())
        ];
    /// The sine.
    Sin sin(x) = x.sin(), block block::sin, partials(_) [x.cos()];
    /// The cosine.
    Cos cos(x) = x.cos(), block block::cos, partials(_) [-x.sin()];
    /// The tangent.
    Tan tan(x) = x.tan(), block block::tan, partials(y) [1.0 + y * y];
    /// The inverse sine.
    Asin asin(x) = x.asin(), block block::asin, partials(_) [1.0 / one_less_square(x).sqrt()];
    /// The inverse cosine.
    Acos acos(x) = x.acos(), block block::acos, partials(_) [-1.0 / one_less_square(x).sqrt()];
    /// The inverse tangent.
    Atan atan(x) = x.atan(), block block::atan, partials(_) [1.0 / (1.0 + x * x)];
    /// The angle of the point (`b`, `a`).
    Atan2 atan2(a, b) = a.atan2(b), block block::atan2, partials(_) [b / (a * a + b * b), -a / (a * a + b * b)];
    /// The hyperbolic sine.
    Sinh sinh(x) = x.sinh(), block block::sinh, partials(_) [x.cosh()];
    /// The hyperbolic cosine.
    Cosh cosh(x) = x.cosh(), block block::cosh, partials(_) [x.sinh()];
    /// The hyperbolic tangent.
    Tanh tanh(x) = x.tanh(), block block::tanh, partials(y) [one_less_square(y)];
    /// The inverse hyperbolic sine.
    Asinh asinh(x) = special::asinh(x), block block::asinh, partials(_) [1.0 / x.hypot(1.0)];
    /// The inverse hyperbolic cosine.
    Acosh acosh(x) = special::acosh(x), block block::acosh, partials(_) [1.0 / (-one_less_square(x)).sqrt()];
    /// The inverse hyperbolic tangent.
    Atanh atanh(x) = special::atanh(x), block block::atanh, partials(_) [1.0 / one_less_square(x)];
    /// 2 to the power `x`.
    Exp2 exp2(x) = x.exp2(), block block::exp2, partials(y) [y * LN_2];
    /// The logarithm to base 2.
    Log2 log2(x) = x.log2(), block block::log2, partials(_) [LOG2_E / x];
    /// The logarithm to base 10.
    Log10 log10(x) = x.log10(), block block::log10, partials(_) [LOG10_E / x];
    /// The cube root.
    Cbrt cbrt(x) = x.cbrt(), partials(y) [1.0 / (3.0 * y * y)];
    /// `√(a² + b²)`, without overflow.
    Hypot hypot(a, b) = a.hypot(b), block block::hypot, partials(y) [a / y, b / y];
    /// The remainder of `a / b`, with the sign of `a`.
    Fmod fmod(a, b) = a % b, partials(_) [1.0, -(a / b).trunc()];
    /// The nearest whole number; halves round away from zero.
    Round round(x) = x.round();

    /// The logarithm of the absolute value of the gamma function Γ.
    Lgamma lgamma(x) = special::lgamma(x), block block::lgamma, partials(_) [x.digamma()];
    /// The gamma function Γ.
    Tgamma tgamma(x) = special::tgamma(x), block block::tgamma, partials(y) [y * x.digamma()];
    /// The derivative of `lgamma`.
    Digamma digamma(x) = special::digamma(x), block block::digamma, partials(_) [x.trigamma()];
    /// The derivative of `digamma`.
    Trigamma trigamma(x) = special::trigamma(x), block block::trigamma, partials(_) [x.tetragamma()];
    /// The derivative of `trigamma`.
    Tetragamma tetragamma(x) = special::tetragamma(x), partials(_) [difference(x, |x| x.tetragamma())];
    /// The logarithm of the beta function.
    Lbeta lbeta(a, b) = special::lbeta(a, b), block block::lbeta,
        partials(_) [-a.digamma_difference(b), -b.digamma_difference(a)];
    /// `x (x + 1) … (x + n − 1)`, for whole `n ≥ 0`.
    RisingFactorial rising_factorial(x, n) = special::rising_factorial(x, n),
        partials(_) [x.rising_factorial_dx(n), 0.0];
    /// The derivative of `rising_factorial` in `x`.
    RisingFactorialDx rising_factorial_dx(x, n) = special::rising_factorial_dx(x, n),
        partials(_) [difference(x, |x| x.rising_factorial_dx(n)), 0.0];
    /// `lgamma(x + n) − lgamma(x)`, accurate when `x` is huge.
    LogRisingFactorial log_rising_factorial(x, n) = special::log_rising_factorial(x, n), block block::log_rising_factorial,
        partials(_) [x.digamma_difference(n), (x + n).digamma()];
    /// `digamma(x + n) − digamma(x)`, accurate when `x` is huge.
    DigammaDifference digamma_difference(x, n) = special::digamma_difference(x, n), block block::digamma_difference,
        partials(_) [(x + n).trigamma() - x.trigamma(), (x + n).trigamma()];

    /// The error function.
    Erf erf(x) = special::erf(x), block block::erf, partials(_) [FRAC_2_SQRT_PI * (-(x * x)).exp()];
    /// `1 − erf(x)`.
    Erfc erfc(x) = special::erfc(x), block block::erfc, partials(_) [-FRAC_2_SQRT_PI * (-(x * x)).exp()];
    /// The inverse of `erfc`.
    InvErfc inv_erfc(p) = special::inv_erfc(p), partials(y) [(y * y).exp() * -FRAC_2_SQRT_PI.recip()];
    /// The logarithm of the standard normal distribution function Φ.
    LogPhi log_phi(x) = special::log_phi(x), block block::log_phi, partials(_) [x.log_phi_dx()];
    /// The derivative of `log_phi`.
    LogPhiDx log_phi_dx(x) = special::log_phi_dx(x), block block::log_phi_dx, partials(y) [-y * (x + y)];
    /// The inverse of Φ.
    InvPhi inv_phi(p) = special::inv_phi(p), partials(y) [(0.5 * y * y + LN_SQRT_2PI).exp()];
    /// The inverse of `log_phi`.
    InvLogPhi inv_log_phi(log_p) = special::inv_log_phi(log_p), partials(y) [1.0 / y.log_phi_dx()];
    /// Owen's T function.
    OwensT owens_t(h, a) = special::owens_t(h, a),
        partials(_) [
            -0.5 * (-0.5 * h * h - LN_SQRT_2PI).exp() * (a * h * FRAC_1_SQRT_2).erf(),
            (-0.5 * h * h * (1.0 + a * a)).exp() / (TAU * (1.0 + a * a))
        ];

    /// The regularised lower incomplete gamma function of shape `a`.
    GammaP gamma_p(a, x) = special::gamma_p(a, x), partials(y) [y * a.log_gamma_p_da(x), a.gamma_log_density(x).exp()];
    /// `1 − gamma_p(a, x)`.
    GammaQ gamma_q(a, x) = special::gamma_q(a, x), partials(y) [y * a.log_gamma_q_da(x), -a.gamma_log_density(x).exp()];
    /// The logarithm of `gamma_p`.
    LogGammaP log_gamma_p(a, x) = special::log_gamma_p(a, x),
        partials(y) [a.log_gamma_p_da(x), (a.gamma_log_density(x) - y).exp()];
    /// The logarithm of `gamma_q`.
    LogGammaQ log_gamma_q(a, x) = special::log_gamma_q(a, x),
        partials(y) [a.log_gamma_q_da(x), -(a.gamma_log_density(x) - y).exp()];
    /// The derivative of `log_gamma_p` in `a`.
    LogGammaPDa log_gamma_p_da(a, x) = special::log_gamma_p_da(a, x),
        partials(_) [difference(a, |a| a.log_gamma_p_da(x)), difference(x, |x| a.log_gamma_p_da(x))];
    /// The derivative of `log_gamma_q` in `a`.
    LogGammaQDa log_gamma_q_da(a, x) = special::log_gamma_q_da(a, x),
        partials(_) [difference(a, |a| a.log_gamma_q_da(x)), difference(x, |x| a.log_gamma_q_da(x))];
    /// The logarithm of the derivative of `gamma_p` in `x`.
    GammaLogDensity gamma_log_density(a, x) = special::gamma_log_density(a, x),
        partials(_) [x.log() - a.digamma(), (a - 1.0) / x - 1.0];

    /// The regularised incomplete beta function of shapes `a` and `b`.
    IncBeta inc_beta(a, b, x) = special::inc_beta(a, b, x),
        partials(y) [y * a.log_inc_beta_da(b, x), y * a.log_inc_beta_db(b, x), a.beta_log_density(b, x).exp()];
    /// The logarithm of `inc_beta`.
    LogIncBeta log_inc_beta(a, b, x) = special::log_inc_beta(a, b, x),
        partials(y) [a.log_inc_beta_da(b, x), a.log_inc_beta_db(b, x), (a.beta_log_density(b, x) - y).exp()];
    /// `log(1 − inc_beta(a, b, x))`.
    Log1mIncBeta log1m_inc_beta(a, b, x) = special::log1m_inc_beta(a, b, x),
        partials(y) [a.log1m_inc_beta_da(b, x), a.log1m_inc_beta_db(b, x), -(a.beta_log_density(b, x) - y).exp()];
    /// The derivative of `log_inc_beta` in `a`.
    LogIncBetaDa log_inc_beta_da(a, b, x) = special::log_inc_beta_da(a, b, x),
        partials(_) [
            difference(a, |a| a.log_inc_beta_da(b, x)),
            difference(b, |b| a.log_inc_beta_da(b, x)),
            difference(x, |x| a.log_inc_beta_da(b, x))
        ];
    /// The derivative of `log_inc_beta` in `b`.
    LogIncBetaDb log_inc_beta_db(a, b, x) = special::log_inc_beta_db(a, b, x),
        partials(_) [
            difference(a, |a| a.log_inc_beta_db(b, x)),
            difference(b, |b| a.log_inc_beta_db(b, x)),
            difference(x, |x| a.log_inc_beta_db(b, x))
        ];
    /// The derivative of `log1m_inc_beta` in `a`.
    Log1mIncBetaDa log1m_inc_beta_da(a, b, x) = special::log1m_inc_beta_da(a, b, x),
        partials(_) [
            difference(a, |a| a.log1m_inc_beta_da(b, x)),
            difference(b, |b| a.log1m_inc_beta_da(b, x)),
            difference(x, |x| a.log1m_inc_beta_da(b, x))
        ];
    /// The derivative of `log1m_inc_beta` in `b`.
    Log1mIncBetaDb log1m_inc_beta_db(a, b, x) = special::log1m_inc_beta_db(a, b, x),
        partials(_) [
            difference(a, |a| a.log1m_inc_beta_db(b, x)),
            difference(b, |b| a.log1m_inc_beta_db(b, x)),
            difference(x, |x| a.log1m_inc_beta_db(b, x))
        ];
    /// The logarithm of the derivative of `inc_beta` in `x`.
    BetaLogDensity beta_log_density(a, b, x) = special::beta_log_density(a, b, x),
        partials(_) [
            x.log() + a.digamma_difference(b),
            (-x).log1p() + b.digamma_difference(a),
            (a - 1.0) / x - (b - 1.0) / (1.0 - x)
        ];
    /// The `x` at which `inc_beta(a, b, x)` is `p`.
    InvIncBeta inv_inc_beta(a, b, p) = special::inv_inc_beta(a, b, p),
        partials(y) [
            -p * a.log_inc_beta_da(b, y) * (-a.beta_log_density(b, y)).exp(),
            -p * a.log_inc_beta_db(b, y) * (-a.beta_log_density(b, y)).exp(),
            (-a.beta_log_density(b, y)).exp()
        ];

    /// The Bessel function J of whole order `n`.
    BesselJ bessel_j(n, x) = special::bessel_j(n, x),
        partials(_) [0.0, 0.5 * ((n - 1.0).bessel_j(x) - (n + 1.0).bessel_j(x))];
    /// The Bessel function Y of whole order `n`.
    BesselY bessel_y(n, x) = special::bessel_y(n, x), partials(y) [0.0, (n - 1.0).bessel_y(x) - n * y / x];
    /// The modified Bessel function I of whole order `n`.
    BesselI bessel_i(n, x) = special::bessel_i(n, x),
        partials(_) [0.0, 0.5 * ((n - 1.0).bessel_i(x) + (n + 1.0).bessel_i(x))];
    /// The modified Bessel function K of whole order `n`.
    BesselK bessel_k(n, x) = special::bessel_k(n, x),
        partials(_) [0.0, -0.5 * ((n - 1.0).bessel_k(x) + (n + 1.0).bessel_k(x))];
    /// The logarithm of the modified Bessel function I of real order `v ≥ −1`.
    LogBesselI log_bessel_i(v, x) = special::log_bessel_i(v, x),
        partials(_) [v.log_bessel_i_dv(x), v.log_bessel_i_dx(x)];
    /// The derivative of `log_bessel_i` in `v`.
    LogBesselIDv log_bessel_i_dv(v, x) = special::log_bessel_i_dv(v, x),
        partials(_) [difference(v, |v| v.log_bessel_i_dv(x)), difference(x, |x| v.log_bessel_i_dv(x))];
    /// The derivative of `log_bessel_i` in `x`.
    LogBesselIDx log_bessel_i_dx(v, x) = special::log_bessel_i_dx(v, x),
        partials(y) [difference(v, |v| v.log_bessel_i_dx(x)), 1.0 + (v / x).square() - y / x - y * y];

    /// The upper real branch of Lambert's W.
    LambertW0 lambert_w0(x) = special::lambert_w0(x), block block::lambert_w0, partials(y) [1.0 / (x + y.exp())];
    /// The lower real branch of Lambert's W.
    LambertWm1 lambert_wm1(x) = special::lambert_wm1(x), partials(y) [1.0 / (x + y.exp())];
    /// The von Mises distribution function with mean 0, starting at −π and of period 2π.
    VonMisesCdf von_mises_cdf(x, kappa) = special::von_mises_cdf(x, kappa),
        partials(_) [
            (kappa * x.cos() - x.builder().real(0.0).log_bessel_i(kappa)).exp() / TAU,
            x.von_mises_cdf_dkappa(kappa)
        ];
    /// The derivative of `von_mises_cdf` in `kappa`.
    VonMisesCdfDkappa von_mises_cdf_dkappa(x, kappa) = special::von_mises_cdf_dkappa(x, kappa),
        partials(_) [
            difference(x, |x| x.von_mises_cdf_dkappa(kappa)),
            difference(kappa, |kappa| x.von_mises_cdf_dkappa(kappa))
        ];
}

/// `1 − x²`, without cancellation near ±1.
fn one_less_square(x: Real<'_>) -> Real<'_> {
    (1.0 - x) * (1.0 + x)
}

/// The slope of `f` at `x` by a fourth-order central difference.
///
/// It serves only functions that are derivatives themselves, so gradients never use it.
fn difference<'a>(x: Real<'a>, f: impl Fn(Real<'a>) -> Real<'a>) -> Real<'a> {
    let step = 5e-5 * x.eq(0.0).select::<Real>(1.0, x.detach());
    let across = |step: Real<'a>| f(x + step) - f(x - step);
    (8.0 * across(step) - across(2.0 * step)) / (12.0 * step)
}

//! Distributions over the reals above a bound, which is usually 0.

use std::f64::consts::LN_2;

use stanlift_ir::Real;
use stanlift_kernels::random::{EXPONENTIAL, GAMMA, NORMAL, UNIFORM};
use stanlift_kernels::special::LN_SQRT_2PI;

use super::broadcast::Role::{Freedom, Location, Minimum, Rate, Scale, Shape, Variate};
use super::density::require_at_most;
use super::tail::Tail;
use super::unbounded::standardised;
use crate::context::Domain::{Finite, NonNegative, NotNan, Positive, PositiveFinite};
use crate::library::Registry;
use crate::library::math::{log_inv_logit, log1p_exp, logit};

pub(super) fn register(registry: &mut Registry) {
    let definitions = [
        lognormal,
        loglogistic,
        exponential,
        gamma,
        inv_gamma,
        chi_square,
        inv_chi_square,
        scaled_inv_chi_square,
        weibull,
        frechet,
        rayleigh,
        pareto,
        pareto_type_2,
    ];
    definitions.into_iter().for_each(|define| define(registry));
}

fn lognormal(registry: &mut Registry) {
    registry
        .continuous("lognormal", [(Location, Finite), (Scale, PositiveFinite)])
        .density(NonNegative, |d, y, [mu, sigma]| {
            // The logarithm comes first so that it cancels the `exp` of a positive parameter.
            let log_y = d.supported(y.log().gt(f64::NEG_INFINITY), y.log(), 0.0);
            d.term(-0.5 * standardised(log_y, mu, sigma).square());
            d.term_of(&[Variate], -log_y);
            d.term_of(&[Scale], -sigma.log());
            d.term(-LN_SQRT_2PI);
        })
        .tails(NonNegative, |tail, y, [mu, sigma]| {
            tail.unless(y.le(0.0), || tail.mirrored(standardised(y.log(), mu, sigma)).log_phi())
        })
        .generator(|cx, [mu, sigma]| (mu + sigma * cx.draw(&NORMAL, &[])).exp());
}

/// `log((y / scale) ^ shape)`
fn log_power<'a>(y: Real<'a>, scale: Real<'a>, shape: Real<'a>) -> Real<'a> {
    shape * (y.log() - scale.log())
}

fn loglogistic(registry: &mut Registry) {
    registry
        .continuous("loglogistic", [(Scale, PositiveFinite), (Shape, PositiveFinite)])
        .density(PositiveFinite, |d, y, [alpha, beta]| {
            d.term(-2.0 * log1p_exp(log_power(y, alpha, beta)));
            d.term((beta - 1.0) * y.log());
            d.term_of(&[Scale, Shape], beta.log() - beta * alpha.log());
        })
        .some_tails(&["cdf"], NonNegative, |tail, y, [alpha, beta]| {
            tail.unless(y.le(0.0), || log_inv_logit(log_power(y, alpha, beta)))
        })
        .generator(|cx, [alpha, beta]| alpha * (logit(cx.draw(&UNIFORM, &[])) / beta).exp());
}

fn exponential(registry: &mut Registry) {
    registry
        .continuous("exponential", [(Rate, PositiveFinite)])
        .density(NonNegative, |d, y, [beta]| {
            d.term(-beta * y);
            d.term_of(&[Rate], beta.log());
        })
        .tails(NonNegative, |tail, y, [beta]| exponential_tail(tail, beta * y))
        .generator(|cx, [beta]| cx.draw(&EXPONENTIAL, &[]) / beta);
}

/// A tail of the unit exponential at `x`, which is not negative.
fn exponential_tail<'a>(tail: Tail<'a>, x: Real<'a>) -> Real<'a> {
    if tail.upper { -x } else { tail.unless(x.le(0.0), || tail.given_upper(-x)) }
}

fn gamma_tail<'a>(tail: Tail<'a>, y: Real<'a>, shape: Real<'a>, rate: Real<'a>) -> Real<'a> {
    tail.unless(y.le(0.0), || tail.gamma(shape, rate * y))
}

fn inv_gamma_tail<'a>(tail: Tail<'a>, y: Real<'a>, shape: Real<'a>, scale: Real<'a>) -> Real<'a> {
    tail.unless(y.le(0.0), || tail.flipped().gamma(shape, scale / y))
}

fn gamma(registry: &mut Registry) {
    registry
        .continuous("gamma", [(Shape, PositiveFinite), (Rate, PositiveFinite)])
        .density(PositiveFinite, |d, y, [alpha, beta]| {
            d.term_of(&[Variate, Shape], (alpha - 1.0) * y.log());
            d.term_of(&[Variate, Rate], -beta * y);
            d.term_of(&[Shape, Rate], alpha * beta.log());
            d.term_of(&[Shape], -alpha.lgamma());
        })
        .tails(NonNegative, |tail, y, [alpha, beta]| gamma_tail(tail, y, alpha, beta))
        .generator(|cx, [alpha, beta]| cx.draw(&GAMMA, &[alpha]) / beta);
}

fn inv_gamma(registry: &mut Registry) {
    registry
        .continuous("inv_gamma", [(Shape, PositiveFinite), (Scale, PositiveFinite)])
        .density(NotNan, |d, y, [alpha, beta]| {
            let y = d.supported(y.gt(0.0), y, 1.0);
            d.term_of(&[Variate, Shape], (-1.0 - alpha) * y.log());
            d.term_of(&[Variate, Scale], -beta * (1.0 / y));
            d.term_of(&[Shape, Scale], alpha * beta.log());
            d.term_of(&[Shape], -alpha.lgamma());
        })
        .tails(NonNegative, |tail, y, [alpha, beta]| inv_gamma_tail(tail, y, alpha, beta))
        .generator(|cx, [alpha, beta]| beta / cx.draw(&GAMMA, &[alpha]));
}

fn log_chi_square_normaliser(nu: Real<'_>) -> Real<'_> {
    0.5 * nu * LN_2 + (0.5 * nu).lgamma()
}

fn chi_square(registry: &mut Registry) {
    registry
        .continuous("chi_square", [(Freedom, PositiveFinite)])
        .density(NonNegative, |d, y, [nu]| {
            d.term((0.5 * nu - 1.0) * y.log());
            d.term_of(&[Variate], -0.5 * y);
            d.term_of(&[Freedom], -log_chi_square_normaliser(nu));
        })
        .tails(NonNegative, |tail, y, [nu]| gamma_tail(tail, y, 0.5 * nu, tail.cx.b.real(0.5)))
        .generator(|cx, [nu]| 2.0 * cx.draw(&GAMMA, &[0.5 * nu]));
}

fn inv_chi_square(registry: &mut Registry) {
    registry
        .continuous("inv_chi_square", [(Freedom, PositiveFinite)])
        .density(NotNan, |d, y, [nu]| {
            let y = d.supported(y.gt(0.0), y, 1.0);
            d.term((-0.5 * nu - 1.0) * y.log());
            d.term_of(&[Variate], -0.5 / y);
            d.term_of(&[Freedom], -log_chi_square_normaliser(nu));
        })
        .tails(NonNegative, |tail, y, [nu]| inv_gamma_tail(tail, y, 0.5 * nu, tail.cx.b.real(0.5)))
        .generator(|cx, [nu]| 0.5 / cx.draw(&GAMMA, &[0.5 * nu]));
}

fn scaled_inv_chi_square(registry: &mut Registry) {
    registry
        .continuous("scaled_inv_chi_square", [(Freedom, PositiveFinite), (Scale, PositiveFinite)])
        .density(NotNan, |d, y, [nu, s]| {
            let (y, shape) = (d.supported(y.gt(0.0), y, 1.0), 0.5 * nu);
            d.term(-shape * s.square() * (1.0 / y));
            d.term_of(&[Variate, Freedom], (-1.0 - shape) * y.log());
            d.term_of(&[Freedom, Scale], nu * s.log());
            d.term_of(&[Freedom], shape * shape.log() - shape.lgamma());
        })
        .tails(NonNegative, |tail, y, [nu, s]| inv_gamma_tail(tail, y, 0.5 * nu, 0.5 * nu * s.square()))
        .generator(|cx, [nu, s]| 0.5 * nu * s.square() / cx.draw(&GAMMA, &[0.5 * nu]));
}

fn weibull(registry: &mut Registry) {
    registry
        .continuous("weibull", [(Shape, PositiveFinite), (Scale, PositiveFinite)])
        .density(Finite, |d, y, [alpha, sigma]| {
            let y = d.supported(y.ge(0.0), y, 1.0);
            d.term(-log_power(y, sigma, alpha).exp());
            d.term_of(&[Variate, Shape], (alpha - 1.0) * y.log());
            d.term_of(&[Shape, Scale], -alpha * sigma.log());
            d.term_of(&[Shape], alpha.log());
        })
        .tails(NonNegative, |tail, y, [alpha, sigma]| {
            tail.unless(y.le(0.0), || tail.exponential_at_log(log_power(y, sigma, alpha)))
        })
        .generator(|cx, [alpha, sigma]| sigma * (cx.draw(&EXPONENTIAL, &[]).log() / alpha).exp());
}

fn frechet(registry: &mut Registry) {
    registry
        .continuous("frechet", [(Shape, PositiveFinite), (Scale, PositiveFinite)])
        .density(Positive, |d, y, [alpha, sigma]| {
            d.term(-log_power(sigma, y, alpha).exp());
            d.term_of(&[Variate, Shape], (-1.0 - alpha) * y.log());
            d.term_of(&[Shape, Scale], alpha * sigma.log());
            d.term_of(&[Shape], alpha.log());
        })
        .tails(Positive, |tail, y, [alpha, sigma]| tail.flipped().exponential_at_log(log_power(sigma, y, alpha)))
        .generator(|cx, [alpha, sigma]| sigma * (-cx.draw(&EXPONENTIAL, &[]).log() / alpha).exp());
}

fn rayleigh(registry: &mut Registry) {
    registry
        .continuous("rayleigh", [(Scale, Positive)])
        .density(Positive, |d, y, [sigma]| {
            d.term(-0.5 * (y * (1.0 / sigma)).square());
            d.term_of(&[Variate], y.log());
            d.term_of(&[Scale], -2.0 * sigma.log());
        })
        .tails(NonNegative, |tail, y, [sigma]| exponential_tail(tail, 0.5 * (y * (1.0 / sigma)).square()))
        .generator(|cx, [sigma]| sigma * (2.0 * cx.draw(&EXPONENTIAL, &[])).sqrt());
}

fn pareto(registry: &mut Registry) {
    registry
        .continuous("pareto", [(Minimum, PositiveFinite), (Shape, PositiveFinite)])
        .density(NotNan, |d, y, [y_min, alpha]| {
            d.support(y.ge(y_min));
            d.term_of(&[Variate, Shape], (-1.0 - alpha) * y.gt(0.0).select::<Real>(y, 1.0).log());
            d.term_of(&[Minimum, Shape], alpha * y_min.log());
            d.term_of(&[Shape], alpha.log());
        })
        .tails(NonNegative, |tail, y, [y_min, alpha]| {
            tail.unless(y.lt(y_min), || exponential_tail(tail, alpha * standardised(y, y_min, y_min).log1p()))
        })
        .generator(|cx, [y_min, alpha]| y_min * (cx.draw(&EXPONENTIAL, &[]) / alpha).exp());
}

fn pareto_type_2(registry: &mut Registry) {
    registry
        .continuous("pareto_type_2", [(Location, Finite), (Scale, PositiveFinite), (Shape, PositiveFinite)])
        .density(NotNan, |d, y, [mu, lambda, alpha]| {
            require_at_most(d.cx, (Location.name(), mu), (Variate.name(), y));
            d.term((-1.0 - alpha) * standardised(y, mu, lambda).log1p());
            d.term_of(&[Shape], alpha.log());
            d.term_of(&[Scale], -lambda.log());
        })
        .tails(NonNegative, |tail, y, [mu, lambda, alpha]| {
            require_at_most(tail.cx, (Location.name(), mu), (Variate.name(), y));
            exponential_tail(tail, alpha * standardised(y, mu, lambda).log1p())
        })
        .generator(|cx, [mu, lambda, alpha]| mu + lambda * (cx.draw(&EXPONENTIAL, &[]) / alpha).expm1());
}

//! Distributions over all the reals.

use std::f64::consts::{LN_2, PI};

use stanlift_ir::Real;
use stanlift_kernels::random::{EXPONENTIAL, GAMMA, NORMAL, UNIFORM};
use stanlift_kernels::special::LN_SQRT_2PI;

use super::broadcast::Role::{Freedom, Location, Rate, Scale, Skewness, Variate};
use super::density::Density;
use super::quadrature::log_mean;
use crate::context::Context;
use crate::context::Domain::{Finite, NotNan, Positive, PositiveFinite, Probability};
use crate::library::Registry;
use crate::library::math::{log_diff_exp, log_inv_logit, log_sum_exp, log1m, log1p_exp, logit, phi};

pub(super) fn register(registry: &mut Registry) {
    let definitions = [
        normal,
        std_normal,
        exp_mod_normal,
        skew_normal,
        student_t,
        cauchy,
        double_exponential,
        skew_double_exponential,
        logistic,
        gumbel,
    ];
    definitions.into_iter().for_each(|define| define(registry));
}

/// `(y − mu) / sigma`, in a form whose division can leave a loop.
pub(super) fn standardised<'a>(y: Real<'a>, mu: Real<'a>, sigma: Real<'a>) -> Real<'a> {
    (y - mu) * (1.0 / sigma)
}

pub(super) fn normal_terms<'a>(d: &mut Density<'a>, y: Real<'a>, [mu, sigma]: [Real<'a>; 2]) {
    d.term(-0.5 * standardised(y, mu, sigma).square());
    d.term_of(&[Scale], -sigma.log());
    d.constant(-LN_SQRT_2PI);
}

fn normal(registry: &mut Registry) {
    registry
        .continuous("normal", [(Location, Finite), (Scale, Positive)])
        .density(NotNan, normal_terms)
        .tails(NotNan, |tail, y, [mu, sigma]| tail.mirrored(standardised(y, mu, sigma)).log_phi())
        .generator(|cx, [mu, sigma]| mu + sigma * cx.draw(&NORMAL, &[]));
}

fn std_normal(registry: &mut Registry) {
    registry
        .continuous("std_normal", [])
        .density(NotNan, |d, y, []| {
            d.term(-0.5 * y.square());
            d.constant(-LN_SQRT_2PI);
        })
        .tails(NotNan, |tail, y, []| tail.mirrored(y).log_phi())
        .generator(|cx, []| cx.draw(&NORMAL, &[]));
}

fn exp_mod_normal(registry: &mut Registry) {
    /// The log probability that the normal part is below `z` and the sum above it, in units of the normal's scale.
    fn crossing<'a>(z: Real<'a>, rate: Real<'a>) -> Real<'a> {
        rate * (0.5 * rate - z) + (z - rate).log_phi()
    }
    registry
        .continuous("exp_mod_normal", [(Location, Finite), (Scale, PositiveFinite), (Rate, PositiveFinite)])
        .density(NotNan, |d, y, [mu, sigma, lambda]| {
            d.term(crossing(standardised(y, mu, sigma), lambda * sigma));
            d.term_of(&[Rate], lambda.log());
            d.term(LN_2);
            d.constant(-LN_2);
        })
        .tails(NotNan, |tail, y, [mu, sigma, lambda]| {
            let z = standardised(y, mu, sigma);
            let (normal, crossing) = (tail.mirrored(z).log_phi(), crossing(z, lambda * sigma));
            if tail.upper { log_sum_exp(normal, crossing) } else { log_diff_exp(normal, crossing) }
        })
        .generator(|cx, [mu, sigma, lambda]| mu + sigma * cx.draw(&NORMAL, &[]) + cx.draw(&EXPONENTIAL, &[]) / lambda);
}

/// Far out, Owen's formula cancels or underflows, so the density is integrated over the stretch in which it dies away.
fn skew_normal_lower_tail<'a>(z: Real<'a>, alpha: Real<'a>) -> Real<'a> {
    const NEGLIGIBLE_FALL: f64 = 40.0;
    let integral = || {
        let reach = 2.0 * NEGLIGIBLE_FALL / (1.0 + alpha.max(0.0).square());
        let width = (reach / ((z.square() + reach).sqrt() - z)).detach();
        log_mean(24, z - width, width, |t| (alpha * t).log_phi() - 0.5 * t.square())
            + width.log()
            + (LN_2 - LN_SQRT_2PI)
    };
    (z * alpha.max(0.5)).lt(-3.0).branch(integral, || (phi(z) - 2.0 * z.owens_t(alpha)).max(0.0).log())
}

fn skew_normal(registry: &mut Registry) {
    registry
        .continuous("skew_normal", [(Location, Finite), (Scale, Positive), (Skewness, Finite)])
        .density(NotNan, |d, y, [xi, omega, alpha]| {
            let z = standardised(y, xi, omega);
            d.term((alpha * z).log_phi());
            d.term(LN_2);
            d.term_of(&[Variate, Location, Scale], -0.5 * z.square());
            d.term_of(&[Scale], -omega.log());
            d.constant(-LN_SQRT_2PI);
        })
        .tails(NotNan, |tail, y, [xi, omega, alpha]| {
            skew_normal_lower_tail(tail.mirrored(standardised(y, xi, omega)), tail.mirrored(alpha))
        })
        .generator(|cx, [xi, omega, alpha]| {
            let (folded, free) = (cx.draw(&NORMAL, &[]).abs(), cx.draw(&NORMAL, &[]));
            xi + omega * ((alpha * folded + free) / alpha.hypot(1.0))
        });
}

fn student_t(registry: &mut Registry) {
    /// The log of `√π` times the standard density at 0.
    fn log_peak(nu: Real<'_>) -> Real<'_> {
        (0.5 * nu).log_rising_factorial(0.5) - 0.5 * nu.log()
    }
    registry
        .continuous("student_t", [(Freedom, PositiveFinite), (Location, Finite), (Scale, PositiveFinite)])
        .density(NotNan, |d, y, [nu, mu, sigma]| {
            d.term((-0.5 * nu - 0.5) * (standardised(y, mu, sigma).square() * (1.0 / nu)).log1p());
            d.term_of(&[Freedom], log_peak(nu));
            d.term_of(&[Scale], -sigma.log());
            d.constant(-0.5 * PI.ln());
        })
        .tails(NotNan, |tail, y, [nu, mu, sigma]| {
            tail.symmetric(standardised(y, mu, sigma), |z| {
                let lower = if tail.upper { tail.flipped() } else { tail };
                // At the centre the incomplete beta function's slope is infinite, and a straight line is exact.
                z.square().lt(1e-12 * nu.min(1.0)).branch(
                    || (0.5 - z * log_peak(nu).exp() / PI.sqrt()).log(),
                    || lower.beta_at_odds(0.5 * nu, tail.cx.b.real(0.5), nu, z.square()) - LN_2,
                )
            })
        })
        .generator(|cx, [nu, mu, sigma]| {
            mu + sigma * cx.draw(&NORMAL, &[]) * (0.5 * nu / cx.draw(&GAMMA, &[0.5 * nu])).sqrt()
        });
}

fn cauchy(registry: &mut Registry) {
    registry
        .continuous("cauchy", [(Location, Finite), (Scale, PositiveFinite)])
        .density(NotNan, |d, y, [mu, sigma]| {
            d.term(-standardised(y, mu, sigma).square().log1p());
            d.term_of(&[Scale], -sigma.log());
            d.constant(-PI.ln());
        })
        .tails(NotNan, |tail, y, [mu, sigma]| tail.symmetric(y - mu, |distance| (sigma.atan2(distance) / PI).log()))
        .generator(|cx, [mu, sigma]| mu + sigma * (PI * (cx.draw(&UNIFORM, &[]) - 0.5)).tan());
}

/// A unit exponential draw, scaled by `−1 / (1 − tau)` with probability `tau` and otherwise by `1 / tau`, and halved.
fn two_sided_exponential<'a>(cx: Context<'a>, tau: Real<'a>) -> Real<'a> {
    let rate: Real = cx.draw(&UNIFORM, &[]).lt(tau).select(tau - 1.0, tau);
    cx.draw(&EXPONENTIAL, &[]) / (2.0 * rate)
}

fn double_exponential(registry: &mut Registry) {
    registry
        .continuous("double_exponential", [(Location, Finite), (Scale, PositiveFinite)])
        .density(Finite, |d, y, [mu, sigma]| {
            d.term((y - mu).abs() * (-1.0 / sigma));
            d.term_of(&[Scale], -sigma.log());
            d.constant(-LN_2);
        })
        .tails(NotNan, |tail, y, [mu, sigma]| tail.symmetric(standardised(y, mu, sigma), |z| -LN_2 - z))
        .generator(|cx, [mu, sigma]| mu + sigma * two_sided_exponential(cx, cx.b.real(0.5)));
}

fn skew_double_exponential(registry: &mut Registry) {
    registry
        .continuous("skew_double_exponential", [(Location, Finite), (Scale, PositiveFinite), (Skewness, Probability)])
        .density(NotNan, |d, y, [mu, sigma, tau]| {
            d.term(y.lt(mu).select::<Real>(1.0 - tau, tau) * (y - mu).abs() * (-2.0 / sigma));
            d.term_of(&[Skewness], tau.log() + log1m(tau));
            d.term_of(&[Scale], -sigma.log());
            d.constant(LN_2);
        })
        .tails(NotNan, |tail, y, [mu, sigma, tau]| {
            let z = 2.0 * standardised(y, mu, sigma);
            z.le(0.0)
                .branch(|| tail.given_lower(tau.log() + (1.0 - tau) * z), || tail.given_upper(log1m(tau) - tau * z))
        })
        .generator(|cx, [mu, sigma, tau]| mu + sigma * two_sided_exponential(cx, tau));
}

fn logistic(registry: &mut Registry) {
    registry
        .continuous("logistic", [(Location, Finite), (Scale, PositiveFinite)])
        .density(Finite, |d, y, [mu, sigma]| {
            let z = standardised(y, mu, sigma);
            d.term(z - 2.0 * log1p_exp(z));
            d.term_of(&[Scale], -sigma.log());
        })
        .tails(NotNan, |tail, y, [mu, sigma]| log_inv_logit(tail.mirrored(standardised(y, mu, sigma))))
        .generator(|cx, [mu, sigma]| mu + sigma * logit(cx.draw(&UNIFORM, &[])));
}

fn gumbel(registry: &mut Registry) {
    registry
        .continuous("gumbel", [(Location, Finite), (Scale, Positive)])
        .density(NotNan, |d, y, [mu, beta]| {
            let z = standardised(y, mu, beta);
            d.term(-z);
            d.term(-(-z).exp());
            d.term_of(&[Scale], -beta.log());
        })
        .tails(NotNan, |tail, y, [mu, beta]| tail.flipped().exponential_at_log(-standardised(y, mu, beta)))
        .generator(|cx, [mu, beta]| mu - beta * cx.draw(&EXPONENTIAL, &[]).log());
}

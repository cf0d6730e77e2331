//! Distributions over an interval or a circle.

use std::f64::consts::{PI, TAU};

use stanlift_ir::Real;
use stanlift_kernels::random::{BETA, UNIFORM, VON_MISES};

use super::broadcast::Role::{FirstShape, Location, Maximum, Mean, Minimum, Precision, SecondShape, Variate};
use super::density::require_below;
use super::tail::Tail;
use crate::context::Domain::{Finite, NonNegativeFinite, NotNan, Positive, PositiveFinite, Probability};
use crate::library::Registry;
use crate::library::math::log1m;

pub(super) fn register(registry: &mut Registry) {
    [uniform, beta, beta_proportion, von_mises].into_iter().for_each(|define| define(registry));
}

fn uniform(registry: &mut Registry) {
    registry
        .continuous("uniform", [(Minimum, Finite), (Maximum, Finite)])
        .constrained(|cx, [low, high]| require_below(cx, Minimum.name(), low, high))
        .density(NotNan, |d, y, [low, high]| {
            d.support(y.ge(low) & y.le(high));
            d.term_of(&[Minimum, Maximum], -(high - low).log());
        })
        .tails(NotNan, |tail, y, [low, high]| {
            let width = if tail.upper { high - y } else { y - low };
            tail.between(y.lt(low), y.gt(high), || (width / (high - low)).log())
        })
        .generator(|cx, [low, high]| low + (high - low) * cx.draw(&UNIFORM, &[]));
}

fn beta_tail<'a>(tail: Tail<'a>, y: Real<'a>, a: Real<'a>, b: Real<'a>) -> Real<'a> {
    tail.between(y.le(0.0), y.ge(1.0), || tail.beta(a, b, y))
}

fn beta(registry: &mut Registry) {
    registry
        .continuous("beta", [(FirstShape, PositiveFinite), (SecondShape, PositiveFinite)])
        .density(Probability, |d, y, [a, b]| {
            d.term_of(&[Variate, FirstShape], (a - 1.0) * y.log());
            d.term_of(&[Variate, SecondShape], (b - 1.0) * log1m(y));
            d.term_of(&[FirstShape, SecondShape], (a + b).lgamma());
            d.term_of(&[FirstShape], -a.lgamma());
            d.term_of(&[SecondShape], -b.lgamma());
        })
        .tails(Probability, |tail, y, [a, b]| beta_tail(tail, y, a, b))
        .generator(|cx, shapes| cx.draw(&BETA, &shapes));
}

fn beta_proportion(registry: &mut Registry) {
    fn shapes([mu, kappa]: [Real<'_>; 2]) -> [Real<'_>; 2] {
        [mu * kappa, (1.0 - mu) * kappa]
    }
    registry
        .continuous("beta_proportion", [(Mean, Positive), (Precision, PositiveFinite)])
        .constrained(|cx, [mu, _]| require_below(cx, Mean.name(), mu, 1.0))
        .signatures("(reals, reals, numbers) => real")
        .density(Probability, |d, y, [mu, kappa]| {
            let [a, b] = shapes([mu, kappa]);
            d.term((a - 1.0) * y.log());
            d.term((b - 1.0) * log1m(y));
            d.term_of(&[Mean, Precision], -a.lgamma() - b.lgamma());
            d.term_of(&[Precision], kappa.lgamma());
        })
        .some_tails(&["lcdf", "lccdf"], Probability, |tail, y, parameters| {
            let [a, b] = shapes(parameters);
            beta_tail(tail, y, a, b)
        })
        .signatures("(reals, numbers) => draws(real)")
        .generator(|cx, parameters| cx.draw(&BETA, &shapes(parameters)));
}

/// The same angle, from 0 up to 2π.
fn first_turn(angle: Real<'_>) -> Real<'_> {
    angle - TAU * (angle / TAU).floor()
}

/// The probability of the arc from −π to `y`, from whichever tails around the mean are the small ones.
fn von_mises_mass<'a>(y: Real<'a>, mu: Real<'a>, kappa: Real<'a>) -> Real<'a> {
    let start = first_turn(-mu) - PI;
    let end = start + (y + PI);
    let below = |angle: Real<'a>| angle.von_mises_cdf(kappa);
    let short_arc = || start.lt(0.0).branch(|| below(end) - below(start), || below(-start) - below(-end));
    end.gt(PI).branch(|| below(-start) + below(end), short_arc)
}

fn von_mises(registry: &mut Registry) {
    registry
        .continuous("von_mises", [(Location, Finite), (Precision, NonNegativeFinite)])
        .density(Finite, |d, y, [mu, kappa]| {
            d.term(kappa * (y - mu).cos());
            d.term_of(&[Precision], -d.cx.b.real(0.0).log_bessel_i(kappa));
            d.constant(-TAU.ln());
        })
        .tails(Finite, |tail, y, [mu, kappa]| {
            tail.cx.reject_unless(y.abs().le(PI), "the variate is {}, but must be between -pi and pi", &[y.into()]);
            tail.cx.require(Precision.name(), kappa, Positive);
            tail.between(y.le(-PI), y.ge(PI), || von_mises_mass(tail.mirrored(y), tail.mirrored(mu), kappa).log())
        })
        .generator(|cx, [mu, kappa]| first_turn(mu) + cx.draw(&VON_MISES, &[kappa]));
}

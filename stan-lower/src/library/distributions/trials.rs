//! Distributions over a finite range of ints.

use stanlift_ir::Real;
use stanlift_kernels::random::{BETA, BINOMIAL, HYPERGEOMETRIC, UNIFORM};

use super::broadcast::Role::{
    Chance, Failures, First, FirstShape, Last, LogOdds, SecondShape, Successes, Trials, Variate,
};
use super::density::{Density, require_at_most};
use super::quadrature::log_total;
use crate::context::Context;
use crate::context::Domain::{Finite, NonNegative, NotNan, Positive, PositiveFinite, Probability};
use crate::library::Registry;
use crate::library::math::{inv_logit, log_inv_logit, log1m, log1m_inv_logit, weighted};

pub(super) fn register(registry: &mut Registry) {
    let definitions = [bernoulli, binomial, beta_binomial, hypergeometric, discrete_range];
    definitions.into_iter().for_each(|define| define(registry));
}

/// The log of the number of ways to choose `k` of `n`.
fn log_choose<'a>(n: Real<'a>, k: Real<'a>) -> Real<'a> {
    let fewer = k.min(n - k);
    (n - fewer + 1.0).log_rising_factorial(fewer) - (fewer + 1.0).lgamma()
}

/// 1 with the given probability, or else 0.
pub(super) fn toss<'a>(cx: Context<'a>, chance: Real<'a>) -> Real<'a> {
    cx.draw(&UNIFORM, &[]).lt(chance).select(1.0, 0.0)
}

pub(super) fn bernoulli_logit_terms<'a>(d: &mut Density<'a>, n: Real<'a>, [alpha]: [Real<'a>; 1]) {
    d.term(log_inv_logit((2.0 * n - 1.0) * alpha));
}

fn bernoulli(registry: &mut Registry) {
    registry
        .discrete("bernoulli", [(Chance, Probability)])
        .density(Probability, |d, n, [theta]| d.term(n.eq(1.0).select::<Real>(theta, 1.0 - theta).log()))
        .tails(NotNan, |tail, n, [theta]| {
            tail.between(n.lt(0.0), n.ge(1.0), || if tail.upper { theta.log() } else { log1m(theta) })
        })
        .generator(|cx, [theta]| toss(cx, theta));
    registry
        .discrete("bernoulli_logit", [(LogOdds, NotNan)])
        .density(Probability, bernoulli_logit_terms)
        .generator(|cx, [alpha]| toss(cx, inv_logit(alpha)));
}

/// Checks that there are no more successes than trials, and counts their orders.
fn binomial_coefficient<'a>(d: &mut Density<'a>, n: Real<'a>, trials: Real<'a>) {
    require_at_most(d.cx, (Variate.name(), n), (Trials.name(), trials));
    d.constant(log_choose(trials, n));
}

pub(super) fn binomial_logit_terms<'a>(d: &mut Density<'a>, n: Real<'a>, [trials, alpha]: [Real<'a>; 2]) {
    binomial_coefficient(d, n, trials);
    d.term(n * log_inv_logit(alpha));
    d.term((trials - n) * log1m_inv_logit(alpha));
}

fn binomial(registry: &mut Registry) {
    registry
        .discrete("binomial", [(Trials, NonNegative), (Chance, Probability)])
        .density(NonNegative, |d, n, [trials, theta]| {
            binomial_coefficient(d, n, trials);
            d.term(weighted(n, || theta.log()));
            d.term(weighted(trials - n, || log1m(theta)));
        })
        .tails(NotNan, |tail, n, [trials, theta]| {
            tail.between(n.lt(0.0), n.ge(trials), || tail.flipped().beta(n + 1.0, trials - n, theta))
        })
        .generator(|cx, parameters| cx.draw(&BINOMIAL, &parameters));
    registry
        .discrete("binomial_logit", [(Trials, NonNegative), (LogOdds, Finite)])
        .density(NonNegative, binomial_logit_terms);
}

fn beta_binomial(registry: &mut Registry) {
    /// The log probability of one order of `n` successes.
    fn log_sequence<'a>(n: Real<'a>, [trials, a, b]: [Real<'a>; 3]) -> Real<'a> {
        a.log_rising_factorial(n) + b.log_rising_factorial(trials - n) - (a + b).log_rising_factorial(trials)
    }
    registry
        .discrete("beta_binomial", [(Trials, NonNegative), (FirstShape, PositiveFinite), (SecondShape, PositiveFinite)])
        .density(NotNan, |d, n, parameters @ [trials, ..]| {
            let n = d.supported(n.ge(0.0) & n.le(trials), n, 0.0);
            d.term(log_sequence(n, parameters));
            d.constant(log_choose(trials, n));
        })
        .tails(NotNan, |tail, n, parameters @ [trials, ..]| {
            let (first, last) = if tail.upper { (n + 1.0, trials) } else { (tail.cx.b.real(0.0), n) };
            let log_mass = |k| log_choose(trials, k) + log_sequence(k, parameters);
            tail.between(n.lt(0.0), n.ge(trials), || log_total(first, last, log_mass))
        })
        .generator(|cx, [trials, a, b]| cx.draw(&BINOMIAL, &[trials, cx.draw(&BETA, &[a, b])]));
}

fn hypergeometric(registry: &mut Registry) {
    registry
        .discrete("hypergeometric", [(Trials, NonNegative), (Successes, NonNegative), (Failures, NonNegative)])
        .constrained(|cx, [trials, a, b]| require_at_most(cx, (Trials.name(), trials), ("the population", a + b)))
        .signatures("(int, int, int, int) => real")
        .density(NonNegative, |d, n, [trials, a, b]| {
            require_at_most(d.cx, (Variate.name(), n), (Trials.name(), trials));
            require_at_most(d.cx, (Variate.name(), n), (Successes.name(), a));
            require_at_most(d.cx, ("the number of failures drawn", trials - n), (Failures.name(), b));
            d.term(log_choose(a, n) + log_choose(b, trials - n) - log_choose(a + b, trials));
        })
        .signatures("(int, int, int) => int")
        .generator(|cx, counts| {
            for (role, count) in [Trials, Successes, Failures].into_iter().zip(counts) {
                cx.require(role.name(), count, Positive);
            }
            cx.draw(&HYPERGEOMETRIC, &counts)
        });
}

fn discrete_range(registry: &mut Registry) {
    registry
        .discrete("discrete_range", [(First, NotNan), (Last, NotNan)])
        .constrained(|cx, [first, last]| require_at_most(cx, (First.name(), first), (Last.name(), last)))
        .density(NotNan, |d, n, [first, last]| {
            d.support(n.ge(first) & n.le(last));
            d.term(-(last - first).log1p());
        })
        .tails(NotNan, |tail, n, [first, last]| {
            let outcomes = if tail.upper { last - n } else { n - first + 1.0 };
            tail.between(n.lt(first), n.ge(last), || (outcomes / (last - first + 1.0)).log())
        })
        .generator(|cx, [first, last]| first + ((last - first + 1.0) * cx.draw(&UNIFORM, &[])).floor());
}

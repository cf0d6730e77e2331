//! Distributions over ints with no upper bound.

use stanlift_ir::Real;
use stanlift_kernels::random::{EXPONENTIAL, GAMMA, LOG_GAMMA, POISSON};

use super::broadcast::Role::{FirstShape, LogMean, Mean, Precision, Rate, SecondShape, Shape};
use super::density::{Density, require_below};
use super::quadrature::log_total;
use super::tail::Tail;
use crate::context::Context;
use crate::context::Domain::{Finite, NonNegative, NotNan, Positive, PositiveFinite};
use crate::library::Registry;
use crate::library::math::{log1p_exp, weighted};

/// The largest Poisson mean that Stan draws from.
const MAX_DRAWN_MEAN: f64 = (1 << 30) as f64;
/// A log mean far past where the mean overflows. Capping it there gives a log mass of −∞ instead of ∞ − ∞.
const MAX_LOG_MEAN: f64 = 1e3;

pub(super) fn register(registry: &mut Registry) {
    let definitions = [poisson, neg_binomial, neg_binomial_2, beta_neg_binomial, yule_simon];
    definitions.into_iter().for_each(|define| define(registry));
}

pub(super) fn log_factorial(n: Real<'_>) -> Real<'_> {
    (n + 1.0).lgamma()
}

fn draw_poisson<'a>(cx: Context<'a>, mean: Real<'a>) -> Real<'a> {
    require_below(cx, "the Poisson mean", mean, MAX_DRAWN_MEAN);
    cx.draw(&POISSON, &[mean])
}

/// The terms of a Poisson whose log mean is `alpha`, which is less than infinite.
pub(super) fn poisson_log_terms<'a>(d: &mut Density<'a>, n: Real<'a>, [alpha]: [Real<'a>; 1]) {
    d.term(n * alpha);
    d.term(-alpha.exp());
    d.constant(-log_factorial(n));
}

fn poisson(registry: &mut Registry) {
    registry
        .discrete("poisson", [(Rate, NonNegative)])
        .density(NonNegative, |d, n, [lambda]| {
            d.term(weighted(n, || lambda.log().min(MAX_LOG_MEAN)));
            d.term(-lambda);
            d.constant(-log_factorial(n));
        })
        .tails(NotNan, |tail, n, [lambda]| tail.unless(n.lt(0.0), || tail.flipped().gamma(n + 1.0, lambda)))
        .generator(|cx, [lambda]| {
            cx.require(Rate.name(), lambda, Positive);
            draw_poisson(cx, lambda)
        });
    registry
        .discrete("poisson_log", [(LogMean, NotNan)])
        .density(NonNegative, |d, n, [alpha]| poisson_log_terms(d, n, [alpha.min(MAX_LOG_MEAN)]))
        .generator(|cx, [alpha]| {
            cx.require(LogMean.name(), alpha, Finite);
            draw_poisson(cx, alpha.exp())
        });
}

/// The log of the coefficient of `xⁿ` in `(1 − x) ^ −shape`.
fn log_multichoose<'a>(shape: Real<'a>, n: Real<'a>) -> Real<'a> {
    shape.log_rising_factorial(n) - log_factorial(n)
}

/// A tail of the count of failures before `shape` successes, at odds of `success` to `failure`.
fn neg_binomial_tail<'a>(
    tail: Tail<'a>,
    n: Real<'a>,
    shape: Real<'a>,
    success: Real<'a>,
    failure: Real<'a>,
) -> Real<'a> {
    tail.unless(n.lt(0.0), || tail.beta_at_odds(shape, n + 1.0, success, failure))
}

fn draw_neg_binomial<'a>(cx: Context<'a>, shape: Real<'a>, scale: Real<'a>) -> Real<'a> {
    draw_poisson(cx, scale * cx.draw(&GAMMA, &[shape]))
}

fn neg_binomial(registry: &mut Registry) {
    registry
        .discrete("neg_binomial", [(Shape, PositiveFinite), (Rate, PositiveFinite)])
        .density(NonNegative, |d, n, [alpha, beta]| {
            d.term(-alpha * (1.0 / beta).log1p());
            d.term(-n * beta.log1p());
            d.term_of(&[Shape], log_multichoose(alpha, n));
        })
        .tails(NotNan, |tail, n, [alpha, beta]| neg_binomial_tail(tail, n, alpha, beta, tail.cx.b.real(1.0)))
        .generator(|cx, [alpha, beta]| draw_neg_binomial(cx, alpha, 1.0 / beta));
}

/// The terms of a negative binomial of log mean `eta`, but for its coefficient. `excess` is `log(1 + mean / phi)`.
fn overdispersed_terms<'a>(d: &mut Density<'a>, n: Real<'a>, eta: Real<'a>, phi: Real<'a>, excess: Real<'a>) {
    d.term(-(n + phi) * excess);
    d.term(-n * phi.log());
    d.term_of(&[Mean, LogMean], n * eta);
}

/// The terms of `neg_binomial_2_log`, but for its coefficient.
pub(super) fn overdispersed_log_terms<'a>(d: &mut Density<'a>, n: Real<'a>, [eta, phi]: [Real<'a>; 2]) {
    overdispersed_terms(d, n, eta, phi, log1p_exp(eta - phi.log()));
}

fn neg_binomial_2(registry: &mut Registry) {
    registry
        .discrete("neg_binomial_2", [(Mean, PositiveFinite), (Precision, PositiveFinite)])
        .density(NonNegative, |d, n, [mu, phi]| {
            overdispersed_terms(d, n, mu.log(), phi, (mu * (1.0 / phi)).log1p());
            d.term_of(&[Precision], log_multichoose(phi, n));
        })
        .tails(NotNan, |tail, n, [mu, phi]| neg_binomial_tail(tail, n, phi, phi, mu))
        .generator(|cx, [mu, phi]| draw_neg_binomial(cx, phi, mu / phi));
    registry
        .discrete("neg_binomial_2_log", [(LogMean, Finite), (Precision, PositiveFinite)])
        .density(NonNegative, |d, n, [eta, phi]| {
            overdispersed_log_terms(d, n, [eta, phi]);
            d.term_of(&[Precision], log_multichoose(phi, n));
        })
        .generator(|cx, [eta, phi]| draw_neg_binomial(cx, phi, eta.exp() / phi));
}

/// The log of `n!` times the beta negative binomial's mass.
fn beta_neg_binomial_kernel<'a>(n: Real<'a>, [r, a, b]: [Real<'a>; 3]) -> Real<'a> {
    (n + r).lbeta(a + b) - r.lbeta(a) + b.log_rising_factorial(n)
}

/// The ratio of the beta negative binomial's mass above `n` to its mass at `n + 1`.
///
/// That is a ₃F₂ at 1 whose terms fall as the power `a + 1`; Thomae's relation gives another with the power `n + 2`.
fn beta_neg_binomial_tail_ratio<'a>(n: Real<'a>, [r, a, b]: [Real<'a>; 3]) -> Real<'a> {
    const MAX_TERMS: f64 = 1e5;
    let (builder, next) = (n.builder(), n + 1.0);
    let direct = a.ge(next);
    let shift: Real = direct.select(next, a);
    let [term, sum, k] = [1.0, 1.0, 0.0].map(|initial| builder.cell(builder.real(initial)));
    builder.repeat_while(
        || (term.get() * (k.get() + shift)).gt(f64::EPSILON * sum.get()) & k.get().lt(MAX_TERMS),
        || {
            let j = k.get() + shift;
            term.set(term.get() * ((r + j) / (j + 1.0)) * ((b + j) / (r + a + b + next + k.get())));
            sum.add(term.get());
            k.add(1.0);
        },
    );
    sum.get() * (next / shift)
}

fn beta_neg_binomial(registry: &mut Registry) {
    let parameters = [(Shape, PositiveFinite), (FirstShape, PositiveFinite), (SecondShape, PositiveFinite)];
    registry
        .discrete("beta_neg_binomial", parameters)
        .density(NonNegative, |d, n, parameters| {
            d.term(beta_neg_binomial_kernel(n, parameters));
            d.constant(-log_factorial(n));
        })
        .tails(NotNan, |tail, n, parameters @ [_, a, _]| {
            let log_mass = |k| beta_neg_binomial_kernel(k, parameters) - log_factorial(k);
            tail.between(n.lt(0.0), n.ge(f64::from(i32::MAX)), || {
                let lower = log_total(tail.cx.b.real(0.0), n, log_mass);
                // A small upper tail is lost in the complement, so it is summed by itself where that converges.
                (lower.gt(-1e-3) & a.max(n).ge(4.0)).branch(
                    || tail.given_upper(log_mass(n + 1.0) + beta_neg_binomial_tail_ratio(n, parameters).log()),
                    || tail.given_lower(lower),
                )
            })
        })
        .generator(|cx, [r, a, b]| {
            let log_odds_against = cx.draw(&LOG_GAMMA, &[b]) - cx.draw(&LOG_GAMMA, &[a]);
            draw_neg_binomial(cx, r, log_odds_against.exp())
        });
}

fn yule_simon(registry: &mut Registry) {
    registry
        .discrete("yule_simon", [(Shape, PositiveFinite)])
        .density(Positive, |d, n, [alpha]| {
            d.term(alpha.log());
            d.term(-(alpha + 1.0).log_rising_factorial(n));
            d.constant(n.lgamma());
        })
        .tails(NotNan, |tail, n, [alpha]| tail.unless(n.lt(1.0), || tail.given_upper(n.log() + n.lbeta(alpha + 1.0))))
        .generator(|cx, [alpha]| {
            let log_failure = (-cx.draw(&EXPONENTIAL, &[]) / alpha).log1m_exp();
            1.0 + (cx.draw(&EXPONENTIAL, &[]) / log_failure.abs()).floor()
        });
}

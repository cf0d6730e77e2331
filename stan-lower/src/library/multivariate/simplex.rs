//! The Dirichlet distribution, and distributions of the counts in several categories.

use stanlift_front::typed::Structure;
use stanlift_ir::{Int, Real};
use stanlift_kernels::random::{BINOMIAL, LOG_GAMMA};

use super::VARIATE;
use super::batch::{Vectors, is_array, over_batch};
use super::density::{Density, define};
use crate::context::{Context, Domain};
use crate::library::algebra::require_each;
use crate::library::distributions::probabilities;
use crate::library::math::weighted;
use crate::library::reductions::{log_sum_exp, softmax};
use crate::library::transforms::Named;
use crate::library::{Call, Registry};
use crate::value::{Form, Kind, Shape, Tensor};

const CONCENTRATION: &str = "the concentration";
const COUNTS_DENSITY: &str = "(array[] int, vector) => real";
const COUNTS_DRAW: &str = "(vector, int) => array[] int";

pub(super) fn register(registry: &mut Registry) {
    define(registry, "dirichlet_lpdf", "(vectors, vectors) => real", dirichlet);
    define(registry, "multinomial_lpmf", COUNTS_DENSITY, |d, call| {
        let (counts, theta) = (counts(call), probabilities(call.cx, call.tensor(1)));
        multinomial(d, &counts, |k| theta.real(&[k]).log());
    });
    define(registry, "multinomial_logit_lpmf", COUNTS_DENSITY, |d, call| {
        let (counts, beta) = (counts(call), log_odds(call, 1));
        let normaliser = log_sum_exp(&beta);
        multinomial(d, &counts, |k| beta.real(&[k]) - normaliser);
    });
    define(registry, "dirichlet_multinomial_lpmf", COUNTS_DENSITY, dirichlet_multinomial);

    registry.define("dirichlet_rng", "(vector) => vector", |call| draw_dirichlet(call).into());
    registry.define("multinomial_rng", COUNTS_DRAW, |call| {
        draw_counts(call, &probabilities(call.cx, call.tensor(0))).into()
    });
    registry
        .define("multinomial_logit_rng", COUNTS_DRAW, |call| draw_counts(call, &softmax(&log_odds(call, 0))).into());
    registry.define("dirichlet_multinomial_rng", COUNTS_DRAW, |call| draw_counts(call, &draw_dirichlet(call)).into());
}

fn dirichlet<'a>(d: &Density<'_, 'a>, call: &Call<'a>) {
    over_batch(d, [0, 1], |d, count| {
        let variate = Named::argument(call.cx, VARIATE, call.tensor(0));
        let alpha = Vectors::new(call.cx, CONCENTRATION, call.tensor(1), Domain::Positive);
        let (theta, len) = (&variate.value, alpha.len());
        alpha.require_len(("the size of the variate", theta.dims[theta.dims.len() - 1]));
        variate.require_structure(Structure::Simplex);
        // Built even if it is dropped, because it checks an array of concentrations.
        let kernel =
            count.sum(|n| len.sum(|k| (alpha.at(n, k) - 1.0) * theta.real(&[n, k][2 - theta.dims.len()..]).log()));
        d.term(|| kernel);
        d.term_of([1], || {
            let normaliser = |n| len.sum(|k| alpha.at(n, k)).lgamma() - len.sum(|k| alpha.at(n, k).lgamma());
            if is_array(call.tensor(1)) { count.sum(normaliser) } else { normaliser(call.b.int(0)) * count }
        });
    });
}

fn multinomial<'a>(d: &Density<'_, 'a>, counts: &Tensor<'a>, log_chance: impl FnOnce(Int<'a>) -> Real<'a>) {
    let (len, log_factorial) = (counts.dims[0], |n: Real<'a>| (n + 1.0).lgamma());
    d.constant(|| log_factorial(counts.sum().real()) - len.sum(|k| log_factorial(counts.real(&[k]))));
    d.term(|| len.sum(|k| weighted(counts.real(&[k]), || log_chance(k))));
}

fn dirichlet_multinomial<'a>(d: &Density<'_, 'a>, call: &Call<'a>) {
    let (counts, alpha) = (counts(call), concentrations(call, 1));
    // `term` of the totals, less `term` of each category. Those with no counts have no term.
    let contrast = |term: fn(Real<'a>, Real<'a>) -> Real<'a>| {
        let if_any = |alpha, n: Real<'a>| n.gt(0.0).branch(|| term(alpha, n), || call.b.real(0.0));
        if_any(alpha.sum().real(), counts.sum().real())
            - counts.dims[0].sum(|k| if_any(alpha.real(&[k]), counts.real(&[k])))
    };
    d.constant(|| contrast(|_, n| n.log()));
    d.term(|| contrast(Real::lbeta));
}

/// The variate, as reals, checked to have a count for each number of the second argument.
fn counts<'a>(call: &Call<'a>) -> Tensor<'a> {
    let counts = checked(call.cx, "a count", call.tensor(0), Domain::NonNegative);
    call.require_equal(("the number of counts", counts.dims[0]), ("the number of categories", call.tensor(1).dims[0]));
    counts.promoted(Kind::Real)
}

fn log_odds<'a>(call: &Call<'a>, position: usize) -> Tensor<'a> {
    checked(call.cx, "a log odds", call.tensor(position), Domain::Finite)
}

fn concentrations<'a>(call: &Call<'a>, position: usize) -> Tensor<'a> {
    checked(call.cx, CONCENTRATION, call.tensor(position), Domain::PositiveFinite)
}

fn checked<'a>(cx: Context<'a>, name: &str, x: &Tensor<'a>, domain: Domain) -> Tensor<'a> {
    let x = x.reusable();
    require_each(cx, name, &x, domain);
    x
}

/// Normalised on the log scale, since all the gamma draws may underflow where the concentrations are small.
fn draw_dirichlet<'a>(call: &Call<'a>) -> Tensor<'a> {
    let cx = call.cx;
    softmax(&concentrations(call, 0).map(Kind::Real, move |alpha| cx.draw(&LOG_GAMMA, &[alpha.real()])).stored())
}

/// Each category, from the last, takes a binomial share of the trials that are left.
fn draw_counts<'a>(call: &Call<'a>, theta: &Tensor<'a>) -> Tensor<'a> {
    let (b, len) = (call.b, theta.dims[0]);
    call.require("the number of trials", call.int(1), Domain::NonNegative);
    call.fail_unless(len.gt(0) | call.int(1).eq(0), "there must be at least one category", &[]);
    // Against these sums, the first possible category has a share of exactly 1.
    let (mass_up_to, mass) = (Tensor::allocate(theta.shape()), b.cell(b.real(0.0)));
    len.times(|k| {
        mass.set(mass.get() + theta.real(&[k]));
        mass_up_to.set(&[k], mass.get());
    });
    let (counts, left) = (Tensor::zeros(Shape::new(b, Kind::Int, Form::Scalar, &[len])), b.cell(call.int(1)));
    len.times(|step| {
        let k = len - 1 - step;
        let chance = theta.real(&[k]);
        (chance.gt(0.0) & left.get().gt(0)).when(|| {
            let share = (chance / mass_up_to.real(&[k])).min(1.0);
            let count = call.draw(&BINOMIAL, &[left.get().to_real(), share]).to_int();
            counts.set(&[k], count);
            left.set(left.get() - count);
        });
    });
    counts
}

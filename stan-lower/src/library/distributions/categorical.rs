//! Distributions over categories numbered from 1, each of which takes a whole vector of parameters.

use stanlift_front::typed::Structure;
use stanlift_ir::{Int, Real};
use stanlift_kernels::random::{NORMAL, UNIFORM};

use super::broadcast::Role::{Location, Variate};
use super::broadcast::{common_len, sum_rows};
use super::density::require_below;
use super::regression::shifted;
use crate::context::{Context, Domain};
use crate::library::algebra::require_each;
use crate::library::math::{log_diff_exp, log_inv_logit, log1m_inv_logit, logit};
use crate::library::operators::product;
use crate::library::reductions::{log_sum_exp, softmax};
use crate::library::transforms::Named;
use crate::library::{Call, Registry};
use crate::value::{Form, Tensor};

/// The log probability that noise added to a location falls between two cut points, which may be infinite.
type Interval = for<'a> fn(location: Real<'a>, low: Real<'a>, high: Real<'a>) -> Real<'a>;

pub(super) fn register(registry: &mut Registry) {
    let mut density = |name, signatures, lower: for<'a> fn(&Call<'a>) -> Real<'a>| {
        registry.define(name, signatures, move |call| {
            let log_mass = lower(call);
            if call.drops_term_of(0..call.args.len()) { call.b.real(0.0).into() } else { log_mass.into() }
        });
    };
    density("categorical_lpmf", "(ints, vector) => real", |call| {
        let theta = probabilities(call.cx, call.tensor(1));
        sum_over_categories(call, theta.dims[0], |k| theta.real(&[k]).log())
    });
    density("categorical_logit_lpmf", "(ints, vector) => real", |call| categorical_logit(call, call.tensor(1)));
    density("categorical_logit_glm_lpmf", "(ints, matrix | row_vector, vector, matrix) => real", categorical_logit_glm);
    density(
        "ordered_logistic_lpmf",
        "(int, real, vector) => real; (array[] int, vector, array[0..1] vector) => real",
        |call| ordinal(call, call.tensor(1), call.tensor(2), logistic_interval),
    );
    density("ordered_logistic_glm_lpmf", "(ints, matrix | row_vector, vector, vector) => real", |call| {
        ordinal(call, &product(call.cx, call.tensor(1), call.tensor(2)), call.tensor(3), logistic_interval)
    });
    // Stan keeps this one even where it is constant.
    let signatures = "(int, real, vector) => real; (array[] int, real | vector, array[0..1] vector) => real";
    registry.define("ordered_probit_lpmf", signatures, |call| {
        let cuts = call.tensor(2);
        call.fail_unless(cuts.count().gt(0), "there must be at least one cut point", &[]);
        ordinal(call, call.tensor(1), cuts, normal_interval).into()
    });

    registry.define("categorical_rng", "(vector) => int", |call| {
        draw_category(call.cx, &probabilities(call.cx, call.tensor(0))).into()
    });
    registry.define("categorical_logit_rng", "(vector) => int", |call| {
        call.fail_unless(call.tensor(0).count().gt(0), "there must be at least one category", &[]);
        draw_category(call.cx, &softmax(&logits(call.cx, call.tensor(0))).reusable()).into()
    });
    registry.define("ordered_logistic_rng", "(real, vector) => int", |call| {
        draw_ordinal(call, logit(call.draw(&UNIFORM, &[]))).into()
    });
    registry.define("ordered_probit_rng", "(real, vector) => int", |call| {
        draw_ordinal(call, call.draw(&NORMAL, &[])).into()
    });
}

/// `theta`, checked to be a simplex.
pub fn probabilities<'a>(cx: Context<'a>, theta: &Tensor<'a>) -> Tensor<'a> {
    let theta = Named::argument(cx, "the probabilities", theta);
    theta.require_structure(Structure::Simplex);
    theta.value
}

fn logits<'a>(cx: Context<'a>, beta: &Tensor<'a>) -> Tensor<'a> {
    let beta = beta.reusable();
    require_each(cx, "a log odds", &beta, Domain::Finite);
    beta
}

/// The position from 0 of the category at `index` of the variate, checked to be one of `count`.
fn category<'a>(call: &Call<'a>, index: &[Int<'a>], count: Int<'a>) -> Int<'a> {
    let k = call.tensor(0).at(index).int();
    call.reject_unless(
        k.ge(1) & k.le(count),
        "the category is {}, but must be between 1 and {}",
        &[k.into(), count.into()],
    );
    k - 1
}

fn sum_over_categories<'a>(call: &Call<'a>, count: Int<'a>, term: impl FnOnce(Int<'a>) -> Real<'a>) -> Real<'a> {
    sum_rows(call.cx, call.tensor(0).dims.first().copied(), |index| vec![term(category(call, index, count))])
}

fn categorical_logit<'a>(call: &Call<'a>, beta: &Tensor<'a>) -> Real<'a> {
    let beta = logits(call.cx, beta);
    let normaliser = log_sum_exp(&beta);
    sum_over_categories(call, beta.dims[0], |k| beta.real(&[k]) - normaliser)
}

fn categorical_logit_glm<'a>(call: &Call<'a>) -> Real<'a> {
    let (slopes, alpha) = (product(call.cx, call.tensor(1), call.tensor(3)), call.tensor(2));
    if slopes.form != Form::Matrix {
        return categorical_logit(call, &shifted(call.cx, alpha, &slopes));
    }
    let (rows, count, alpha) = (slopes.dims[0], slopes.dims[1], alpha.reusable());
    call.require_equal(("the number of intercepts", alpha.dims[0]), ("the number of categories", count));
    let len =
        common_len(call.cx, [("the predictor", Some(rows)), (Variate.name(), call.tensor(0).dims.first().copied())]);
    sum_rows(call.cx, len, |index| {
        let (row, alpha, slopes) = (index[0], alpha.clone(), slopes.clone());
        let beta = logits(call.cx, &Tensor::vector(count, move |k| alpha.real(&[k]) + slopes.real(&[row, k])));
        vec![beta.real(&[category(call, index, count)]), -log_sum_exp(&beta)]
    })
}

/// A category, numbered from 1, drawn with these probabilities.
pub fn draw_category<'a>(cx: Context<'a>, theta: &Tensor<'a>) -> Int<'a> {
    let (left, chosen) = (cx.b.cell(cx.draw(&UNIFORM, &[])), cx.b.cell(cx.b.int(1)));
    // Where rounding leaves the total short of the draw, the last possible category takes the rest.
    theta.dims[0].times(|k| {
        let chance = theta.real(&[k]);
        chosen.set((left.get().ge(0.0) & chance.gt(0.0)).select::<Int>(k + 1, chosen.get()));
        left.set(left.get() - chance);
    });
    chosen.get()
}

fn require_cut_points<'a>(cx: Context<'a>, cuts: &Tensor<'a>) {
    let count = cuts.dims[0];
    require_each(cx, "a cut point", cuts, Domain::Finite);
    (count - 1).max(0).times(|k| require_below(cx, "a cut point", cuts.real(&[k]), cuts.real(&[k + 1])));
}

/// The log probability of ordered categories. `cuts` is a vector, or an array with one for all rows or one for each.
fn ordinal<'a>(call: &Call<'a>, location: &Tensor<'a>, cuts: &Tensor<'a>, interval: Interval) -> Real<'a> {
    let (cx, cuts) = (call.cx, cuts.reusable());
    let lengths = [(Variate, call.tensor(0)), (Location, location)];
    let len = common_len(cx, lengths.map(|(role, tensor)| (role.name(), tensor.dims.first().copied())));
    let sets = cuts.array_dims().first().copied();
    if let Some((sets, len)) = sets.zip(len) {
        let text = "there are {} vectors of cut points for {} variates";
        cx.fail_unless(sets.eq(1) | sets.eq(len), text, &[sets.into(), len.into()]);
        sets.times(|set| require_cut_points(cx, &cuts.element(&[set])));
    } else {
        require_cut_points(cx, &cuts);
    }
    sum_rows(cx, len, |index| {
        let cuts = sets.map_or_else(|| cuts.clone(), |sets| cuts.element(&[sets.eq(1).select(0, index[0])]));
        let (k, location) = (category(call, index, cuts.dims[0] + 1), location.real(index));
        cx.require(Location.name(), location, Domain::Finite);
        let low = k.gt(0).branch(|| cuts.real(&[k - 1]), || cx.b.real(f64::NEG_INFINITY));
        let high = k.lt(cuts.dims[0]).branch(|| cuts.real(&[k]), || cx.b.real(f64::INFINITY));
        vec![interval(location, low, high)]
    })
}

fn logistic_interval<'a>(location: Real<'a>, low: Real<'a>, high: Real<'a>) -> Real<'a> {
    log_inv_logit(location - low) + log1m_inv_logit(location - high) + (low - high).log1m_exp()
}

fn normal_interval<'a>(location: Real<'a>, low: Real<'a>, high: Real<'a>) -> Real<'a> {
    // Mirrored into the lower tail, where the distribution function keeps its digits.
    let (low, high) = (low - location, high - location);
    let mirror = (low + high).gt(0.0);
    let (near, far): (Real, Real) = (mirror.select(-low, high), mirror.select(-high, low));
    let below_near = near.log_phi();
    far.is_finite().branch(|| log_diff_exp(below_near, far.log_phi()), || below_near)
}

fn draw_ordinal<'a>(call: &Call<'a>, noise: Real<'a>) -> Int<'a> {
    let (location, cuts) = (call.real(0), call.tensor(1).reusable());
    call.require(Location.name(), location, Domain::Finite);
    call.require("the number of cut points", cuts.dims[0], Domain::Positive);
    require_cut_points(call.cx, &cuts);
    cuts.dims[0].sum(|k| cuts.real(&[k]).lt(location + noise).select(1.0, 0.0)).to_int() + 1
}

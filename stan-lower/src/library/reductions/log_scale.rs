//! Sums and normalisations of numbers that are given by their logarithms.

use stanlift_ir::Real;

use super::{fold, require_not_empty};
use crate::context::Domain;
use crate::library::algebra::require_each;
use crate::library::operators::broadcast;
use crate::library::{Call, Registry, math};
use crate::value::{Kind, Tensor};

/// An exponent whose `exp` is finite, so that a weight of 0 cancels it.
const MAX_EXPONENT: f64 = 700.0;

pub(super) fn register(registry: &mut Registry) {
    registry.define("log_sum_exp", "binary; (dense | array[] real) => real", |call| match call.args.len() {
        1 => log_sum_exp(call.tensor(0)).into(),
        _ => {
            let terms = [call.tensor(0), call.tensor(1)];
            broadcast(call.cx, terms, Kind::Real, |[a, b]| math::log_sum_exp(a.real(), b.real())).into()
        }
    });
    registry.define("softmax", "(vector) => vector", |call| softmax(call.tensor(0)).into());
    registry.define("log_softmax", "(vector) => vector", |call| {
        require_not_empty(call.cx, call.tensor(0));
        log_softmax(call.tensor(0)).into()
    });
    let signatures = "(real, real, real) => real; (vector | row_vector | array[] real, vectors | array[] real) => real";
    registry.define("log_mix", signatures, |call| if call.args.len() == 3 { mix_two(call) } else { mix(call) }.into());
}

/// The logarithm of the sum of the exponentials of the numbers of `x`.
pub fn log_sum_exp<'a>(x: &Tensor<'a>) -> Real<'a> {
    if x.count().known() == Some(2) {
        let [a, b] = [0, 1].map(|k| x.flat(x.builder.int(k)).real());
        return math::log_sum_exp(a, b);
    }
    let (shift, shifted) = shifted(x);
    shift + exponentials(&shifted).sum().real().log()
}

/// The exponentials of the numbers of `x`, scaled to sum to 1.
pub fn softmax<'a>(x: &Tensor<'a>) -> Tensor<'a> {
    softmax_and_log_sum_exp(x).0
}

/// [`softmax`] and [`log_sum_exp`], which share their work.
pub fn softmax_and_log_sum_exp<'a>(x: &Tensor<'a>) -> (Tensor<'a>, Real<'a>) {
    let (shift, shifted) = shifted(x);
    let weights = exponentials(&shifted).stored();
    let total = weights.sum().real();
    let scale = 1.0 / total;
    (Tensor::view(weights.shape(), move |index| weights.real(index) * scale), shift + total.log())
}

/// The logarithm of [`softmax`].
fn log_softmax<'a>(x: &Tensor<'a>) -> Tensor<'a> {
    let (_, shifted) = shifted(x);
    let log_total = exponentials(&shifted).sum().real().log();
    Tensor::view(shifted.shape(), move |index| shifted.real(index) - log_total)
}

fn exponentials<'a>(x: &Tensor<'a>) -> Tensor<'a> {
    x.map(Kind::Real, |x| x.real().exp())
}

/// The finite number nearest to the largest of `x`, without a derivative.
pub fn peak<'a>(x: &Tensor<'a>) -> Real<'a> {
    let highest = fold(x, x.builder.real(f64::MIN).into(), |high, _, x| high.real().max(x.real().detach()).into());
    highest.real().min(f64::MAX)
}

/// The [`peak`] of `x`, and `x` less that.
fn shifted<'a>(x: &Tensor<'a>) -> (Real<'a>, Tensor<'a>) {
    let x = x.reusable();
    let shift = peak(&x);
    (shift, x.map(Kind::Real, move |x| x.real() - shift))
}

/// `exp(gap)`, kept finite even if `gap` is huge or NaN.
fn bounded_exp(gap: Real<'_>) -> Real<'_> {
    gap.lt(MAX_EXPONENT).select::<Real>(gap, MAX_EXPONENT).exp()
}

// Both mixtures keep their weights off the log scale, which saves logarithms and gives a weight of 0 a derivative.

fn mix_two<'a>(call: &Call<'a>) -> Real<'a> {
    let [weight, a, b] = [0, 1, 2].map(|k| call.real(k));
    call.require("the mixing proportion", weight, Domain::Probability);
    call.require("the first log density", a, Domain::NotNan);
    call.require("the second log density", b, Domain::NotNan);
    let a_leads = (a.gt(b) & weight.gt(0.0)) | weight.eq(1.0);
    let order = |x, y| -> (Real, Real) { (a_leads.select(x, y), a_leads.select(y, x)) };
    let ((high, low), (high_weight, low_weight)) = (order(a, b), order(weight, 1.0 - weight));
    high + (high_weight + low_weight * bounded_exp(low - high)).log()
}

fn mix<'a>(call: &Call<'a>) -> Real<'a> {
    let (cx, weights, densities) = (call.cx, call.tensor(0).reusable(), call.tensor(1).reusable());
    let size = weights.dims[0];
    require_each(cx, "a mixing proportion", &weights, Domain::Probability);
    let mixture = |densities: &Tensor<'a>| {
        cx.require_equal(("the number of proportions", size), ("the number of log densities", densities.dims[0]));
        let shift = peak(&broadcast(cx, [&weights, densities], Kind::Real, move |[weight, density]| {
            cx.require("a log density", density, Domain::Finite);
            weight.real().gt(0.0).select::<Real>(density.real(), f64::MIN)
        }));
        shift + size.sum(|k| weights.real(&[k]) * bounded_exp(densities.real(&[k]) - shift)).log()
    };
    match densities.dims[..] {
        [count, _] => count.sum(|n| mixture(&densities.element(&[n]))),
        _ => mixture(&densities),
    }
}

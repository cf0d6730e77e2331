//! Functions that combine the numbers of a container.

mod inner;
mod log_scale;

use stanlift_ir::{Int, Real};

pub use log_scale::{log_sum_exp, peak, softmax, softmax_and_log_sum_exp};

use super::algebra::require_each;
use super::containers::sorted;
use super::operators::{in_range, less};
use super::{Call, Registry};
use crate::context::{Context, Domain};
use crate::value::{Form, Kind, Number, Shape, Tensor, Val};

const TOTALS: &str = "(dense) => real; (complex_dense) => complex; (array[] T) => T for T in int | real | complex";
const STATISTIC: &str = "(dense | array[] real) => real";
const EXTREMES: &str = "(int, int) => int; (array[] int) => int; (dense | array[] real) => real";

/// A search among so few numbers is better unrolled, without branches.
const FEW: i64 = 32;

pub(super) fn register(registry: &mut Registry) {
    registry.define("sum", TOTALS, |call| in_range(call.cx, call.tensor(0).sum()).into());
    registry.define("prod", TOTALS, |call| {
        let (one, x) = (Number::Int(call.b.int(1)), call.tensor(0));
        fold(x, one.promoted(x.kind), |product, _, x| in_range(call.cx, product * x)).into()
    });
    registry.define("min", EXTREMES, |call| extreme(call, f64::INFINITY, less));
    registry.define("max", EXTREMES, |call| extreme(call, f64::NEG_INFINITY, |a, b| less(b, a)));
    registry.define("mean", STATISTIC, |call| mean(call.cx, call.tensor(0)).into());
    registry.define("variance", STATISTIC, |call| variance(call).into());
    registry.define("sd", STATISTIC, |call| variance(call).sqrt().into());
    let signatures = "(vector | row_vector | array[] real, T) => T for T in array[0..1] real";
    registry.define("quantile", signatures, quantile);
    let signatures = "(T) => T for T in vector | row_vector | complex_vector | complex_row_vector
        | array[] (int | real | complex)";
    registry.define("cumulative_sum", signatures, |call| {
        let x = call.tensor(0);
        let sums = Tensor::allocate(x.shape());
        fold(x, x.kind.zero(call.b), |sum, index, x| {
            let sum = in_range(call.cx, sum + x);
            sums.set(index, sum);
            sum
        });
        sums.into()
    });
    inner::register(registry);
    log_scale::register(registry);
}

/// Carries a number through `x` in memory order. `step` takes that number, an index and the number of `x` there.
fn fold<'a>(
    x: &Tensor<'a>,
    initial: Number<'a>,
    step: impl FnOnce(Number<'a>, &[Int<'a>], Number<'a>) -> Number<'a>,
) -> Number<'a> {
    let carried = Tensor::scalar(initial).copied();
    x.for_each(|index| carried.set(&[], step(carried.number(), index, x.at(index))));
    carried.number()
}

fn require_not_empty<'a>(cx: Context<'a>, x: &Shape<'a>) {
    cx.fail_unless(x.count().gt(0), "the argument is empty, but must have at least one element", &[]);
}

/// The first number that no other beats, or `of_nothing` if there are no reals.
fn extreme<'a>(
    call: &Call<'a>,
    of_nothing: f64,
    beats: impl Fn(Number<'a>, Number<'a>) -> stanlift_ir::Bool<'a>,
) -> Val<'a> {
    let better = |best, x| match (best, x) {
        (Number::Int(kept), Number::Int(n)) => Number::Int(beats(x, best).select(n, kept)),
        _ => Number::Real(beats(x, best).select(x.real(), best.real())),
    };
    let x = call.tensor(0).reusable();
    if x.is_scalar() {
        return better(x.number(), call.tensor(1).number()).into();
    }
    let first = || x.at(&vec![call.b.int(0); x.dims.len()]);
    if x.kind == Kind::Real && x.count().known().is_some_and(|count| count > FEW) {
        // Only one number has a derivative, so the search for it needs none.
        let (best, place) = (call.b.cell(first().real().detach()), call.b.cell(call.b.int(0)));
        x.for_each(|index| {
            let candidate = x.real(index).detach();
            beats(candidate.into(), best.get().into()).when(|| {
                best.set(candidate);
                place.set(x.position(index));
            });
        });
        return x.flat(place.get()).into();
    }
    let initial = if x.kind == Kind::Int {
        require_not_empty(call.cx, &x);
        first()
    } else {
        x.count().gt(0).branch(|| first().real(), || call.b.real(of_nothing)).into()
    };
    fold(&x, initial, |best, _, x| better(best, x)).into()
}

fn mean<'a>(cx: Context<'a>, x: &Tensor<'a>) -> Real<'a> {
    require_not_empty(cx, x);
    x.sum().real() / x.count()
}

fn variance<'a>(call: &Call<'a>) -> Real<'a> {
    let x = call.tensor(0).reusable();
    // The sum of squares is least at the mean, so moving the mean does not change it to first order.
    let centre = mean(call.cx, &x).detach();
    x.map(Kind::Real, move |x| (x.real() - centre).square()).sum().real() / (x.count() - 1).max(1)
}

/// Interpolates linearly between order statistics.
fn quantile<'a>(call: &Call<'a>) -> Val<'a> {
    let (cx, sample, probabilities) = (call.cx, sorted(call.cx, call.tensor(0), false), call.tensor(1).reusable());
    require_each(cx, "the probability", &probabilities, Domain::Probability);
    let size = sample.dims[0];
    let interpolate = move |p: Real<'a>| {
        let position = p * (size - 1);
        let [below, above] = [position.floor(), position.ceil()].map(|k| sample.real(&[k.to_int()]));
        let weight = position - position.floor();
        weight.eq(0.0).select(below, (1.0 - weight) * below + weight * above)
    };
    // An empty sample has no quantiles, or 0 where one is needed.
    let dims: Vec<Int> = probabilities.dims.iter().map(|&count| size.eq(0).select(0, count)).collect();
    Tensor::lazy(Shape::new(cx.b, Kind::Real, Form::Scalar, &dims), move |index| {
        size.eq(0).branch(|| cx.b.real(0.0), || interpolate(probabilities.real(index)))
    })
    .into()
}

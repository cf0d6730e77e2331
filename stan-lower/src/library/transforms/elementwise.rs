//! Bounds, offsets and multipliers, which act on each number by itself.

use stanlift_front::typed::Constraint;
use stanlift_ir::{Int, Real};

use super::{Named, Transform, add_log_jacobian};
use crate::context::{Context, Domain};
use crate::library::math::{inv_logit, log_inv_logit_slope, logit};
use crate::value::{Number, Tensor};

/// What a bound, an offset or a multiplier is at each index, if there is one.
type Setting<'a> = Option<Tensor<'a>>;

/// The value that `free` maps to. A transform of any other kind leaves it as it is.
pub fn constrain<'a>(cx: Context<'a>, transform: &Transform<'a>, free: &Tensor<'a>) -> Tensor<'a> {
    let (shape, free) = (free.shape(), free.clone());
    // Stored at once, so that each term of the Jacobian is added exactly once.
    match transform.clone() {
        Constraint::Bounds { lower, upper } => Tensor::lazy(shape, move |index| {
            let x = free.real(index);
            with_finite_bounds([&lower, &upper], index, |low, high| bounded(cx, x, low, high))
        })
        .reusable(),
        Constraint::Affine { offset, multiplier } => Tensor::lazy(shape, move |index| {
            let (offset, multiplier) = checked_affine(cx, [&offset, &multiplier], index);
            add_log_jacobian(cx, || multiplier.log());
            offset + multiplier * free.real(index)
        })
        .reusable(),
        _ => free,
    }
}

/// The inverse of [`constrain`], which checks the value.
pub fn unconstrain<'a>(transform: &Transform<'a>, named: &Named<'a>) -> Tensor<'a> {
    validate(transform, named);
    let (cx, value) = (named.cx, named.value.clone());
    match transform.clone() {
        Constraint::Bounds { lower, upper } => Tensor::lazy(value.shape(), move |index| {
            let y = value.real(index);
            with_finite_bounds([&lower, &upper], index, |low, high| match (low, high) {
                (Some(low), Some(high)) => logit((y - low) / (high - low)),
                (Some(low), None) => (y - low).log(),
                (None, Some(high)) => (high - y).log(),
                (None, None) => y,
            })
        }),
        Constraint::Affine { offset, multiplier } => Tensor::lazy(value.shape(), move |index| {
            let (offset, multiplier) = checked_affine(cx, [&offset, &multiplier], index);
            (value.real(index) - offset) / multiplier
        }),
        _ => value,
    }
}

/// Rejects a value that is outside its bounds.
pub fn validate<'a>(transform: &Transform<'a>, named: &Named<'a>) {
    let Constraint::Bounds { lower, upper } = transform else { return };
    let at_most = |a: Number<'a>, b: Number<'a>| match (a, b) {
        (Number::Int(a), Number::Int(b)) => a.le(b),
        _ => a.real().le(b.real()),
    };
    named.value.for_each(|index| {
        let y = named.value.at(index);
        if let Some(low) = setting_at(lower, index) {
            named.require_at(index, at_most(low, y), "at least {}", &[low]);
        }
        if let Some(high) = setting_at(upper, index) {
            named.require_at(index, at_most(y, high), "at most {}", &[high]);
        }
    });
}

fn bounded<'a>(cx: Context<'a>, x: Real<'a>, low: Option<Real<'a>>, high: Option<Real<'a>>) -> Real<'a> {
    match (low, high) {
        (Some(low), Some(high)) => {
            let text = "the lower bound is {}, but must be less than the upper bound, {}";
            cx.reject_unless(low.lt(high), text, &[low.into(), high.into()]);
            add_log_jacobian(cx, || (high - low).log());
            add_log_jacobian(cx, || log_inv_logit_slope(x));
            low + (high - low) * inv_logit(x)
        }
        (Some(low), None) => {
            add_log_jacobian(cx, || x);
            low + x.exp()
        }
        (None, Some(high)) => {
            add_log_jacobian(cx, || x);
            high - x.exp()
        }
        (None, None) => x,
    }
}

/// `formula` of the bounds at `index`, where an infinite one counts as none. A constant bound needs no branch.
fn with_finite_bounds<'a>(
    [lower, upper]: [&Setting<'a>; 2],
    index: &[Int<'a>],
    formula: impl Fn(Option<Real<'a>>, Option<Real<'a>>) -> Real<'a>,
) -> Real<'a> {
    let unless_infinite = |setting, infinity: f64, then: &dyn Fn(Option<Real<'a>>) -> Real<'a>| {
        let Some(bound) = setting_at(setting, index).map(Number::real) else { return then(None) };
        bound.eq(infinity).branch(|| then(None), || then(Some(bound)))
    };
    unless_infinite(lower, f64::NEG_INFINITY, &|low| unless_infinite(upper, f64::INFINITY, &|high| formula(low, high)))
}

fn checked_affine<'a>(
    cx: Context<'a>,
    [offset, multiplier]: [&Setting<'a>; 2],
    index: &[Int<'a>],
) -> (Real<'a>, Real<'a>) {
    let checked = |name, setting, default, domain| {
        let x = setting_at(setting, index).map_or_else(|| cx.b.real(default), Number::real);
        cx.require(name, x, domain);
        x
    };
    (
        checked("the offset", offset, 0.0, Domain::Finite),
        checked("the multiplier", multiplier, 1.0, Domain::PositiveFinite),
    )
}

fn setting_at<'a>(setting: &Setting<'a>, index: &[Int<'a>]) -> Option<Number<'a>> {
    setting.as_ref().map(|setting| setting.at(&index[index.len() - setting.dims.len()..]))
}

//! The maps between constrained values and unconstrained reals.

use std::rc::Rc;

use stanlift_front::typed::Constraint;
use stanlift_ir::{Int, Real, Staged};

use super::{Registry, math};
use crate::context::Context;
use crate::value::{Number, Shape, Tensor};

/// A constraint with evaluated bounds. A bound is a scalar, or has the trailing dimensions of the value.
pub type Transform<'a> = Constraint<Tensor<'a>>;

/// Gives unconstrained real `k` of the array element at an index.
pub type Free<'a> = Rc<dyn Fn(&[Int<'a>], Int<'a>) -> Real<'a> + 'a>;

pub(super) fn register(_: &mut Registry) {}

/// How many unconstrained reals one array element takes.
pub fn free_size<'a>(_: &Transform<'a>, element: &Shape<'a>) -> Int<'a> {
    element.count() * element.kind.width()
}

/// The value that `free` maps to. Its log Jacobian is added to the target if the context asks for that.
pub fn constrain<'a>(cx: Context<'a>, transform: &Transform<'a>, shape: &Shape<'a>, free: Free<'a>) -> Tensor<'a> {
    let whole = shape.clone();
    let raw = Tensor::view(shape.clone(), move |index| {
        let (outer, first) = locate(&whole, index);
        Number::from_parts(cx.b, whole.kind, |part| free(outer, first + part as i64).value())
    });
    let Constraint::Bounds { lower, upper } = transform else { return raw };
    let value = Tensor::lazy(shape.clone(), {
        let (lower, upper) = (lower.clone(), upper.clone());
        move |index| {
            let x = raw.real(index);
            let (y, log_jacobian) = match (bound(&lower, index), bound(&upper, index)) {
                (Some(low), Some(high)) => (
                    low + (high - low) * math::inv_logit(x),
                    (high - low).log() + math::log_inv_logit(x) + math::log1m_inv_logit(x),
                ),
                (Some(low), None) => (low + x.exp(), x),
                (None, Some(high)) => (high - x.exp(), x),
                (None, None) => (x, cx.b.real(0.0)),
            };
            if cx.jacobian {
                cx.target.add(log_jacobian);
            }
            y
        }
    });
    value.reusable()
}

/// Calls `write` with each unconstrained real of a valid value.
pub fn unconstrain<'a>(
    _: Context<'a>,
    transform: &Transform<'a>,
    value: &Tensor<'a>,
    write: &dyn Fn(&[Int<'a>], Int<'a>, Real<'a>),
) {
    value.for_each(|index| {
        let (outer, first) = locate(value, index);
        for (part, y) in (0_i64..).zip(value.at(index).parts()) {
            let y = Real::wrap(value.builder, y);
            let x = match transform {
                Constraint::Bounds { lower, upper } => match (bound(lower, index), bound(upper, index)) {
                    (Some(low), Some(high)) => math::logit((y - low) / (high - low)),
                    (Some(low), None) => (y - low).log(),
                    (None, Some(high)) => (high - y).log(),
                    (None, None) => y,
                },
                _ => y,
            };
            write(outer, first + part, x);
        }
    });
}

/// Rejects a value that is outside its constraint.
pub fn validate<'a>(cx: Context<'a>, transform: &Transform<'a>, value: &Tensor<'a>) {
    let Constraint::Bounds { lower, upper } = transform else { return };
    value.for_each(|index| {
        let y = value.real(index);
        if let Some(low) = bound(lower, index) {
            cx.reject_unless(y.ge(low), "a value is {}, but must be at least {}", &[y.into(), low.into()]);
        }
        if let Some(high) = bound(upper, index) {
            cx.reject_unless(y.le(high), "a value is {}, but must be at most {}", &[y.into(), high.into()]);
        }
    });
}

/// The array index of the number at `index`, and how many reals of that array element precede it.
fn locate<'a, 'i>(shape: &Shape<'a>, index: &'i [Int<'a>]) -> (&'i [Int<'a>], Int<'a>) {
    let (outer, inner) = index.split_at(shape.array_dims().len());
    let element = Shape::new(shape.builder, shape.kind, shape.form, &shape.dims[outer.len()..]);
    (outer, element.position(inner) * shape.kind.width())
}

fn bound<'a>(bound: &Option<Tensor<'a>>, index: &[Int<'a>]) -> Option<Real<'a>> {
    bound.as_ref().map(|bound| bound.real(&index[index.len() - bound.dims.len()..]))
}

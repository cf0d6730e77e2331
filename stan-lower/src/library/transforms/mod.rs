//! The maps between constrained values and unconstrained, or free, reals.
//!
//! Declarations and the library's `_constrain`, `_jacobian` and `_unconstrain` functions share one definition of each.

mod checks;
mod elementwise;
mod factors;
mod functions;
mod structures;
mod vectors;

use std::rc::Rc;

use stanlift_front::typed::Constraint;
use stanlift_ir::{Int, Real, Staged};

pub(super) use checks::Named;
pub(super) use factors::from_partial_correlations;
pub(super) use functions::register;
pub(super) use vectors::map_columns;

use crate::context::Context;
use crate::value::{Form, Number, Shape, Tensor};

/// A constraint with evaluated bounds. A bound is a scalar, or has the trailing dimensions of the value.
pub type Transform<'a> = Constraint<Tensor<'a>>;

/// Gives unconstrained real `k` of the array element at an index.
pub type Free<'a> = Rc<dyn Fn(&[Int<'a>], Int<'a>) -> Real<'a> + 'a>;

/// How many unconstrained reals one array element takes.
pub fn free_size<'a>(transform: &Transform<'a>, element: &Shape<'a>) -> Int<'a> {
    free_shape(transform, element).count() * element.kind.width()
}

/// The value that `free` maps to. Its log Jacobian is added to the target if the context asks for that.
pub fn constrain<'a>(cx: Context<'a>, transform: &Transform<'a>, shape: &Shape<'a>, free: Free<'a>) -> Tensor<'a> {
    let layout = free_shape(transform, shape);
    let free = Tensor::view(layout.clone(), move |index| {
        let (outer, first) = locate(&layout, index);
        Number::from_parts(cx.b, layout.kind, |part| free(outer, first + part as i64).value())
    });
    constrained(cx, transform, &free, shape)
}

/// Calls `write` with each unconstrained real of a value, or rejects the value if it has none.
pub fn unconstrain<'a>(
    cx: Context<'a>,
    transform: &Transform<'a>,
    value: &Tensor<'a>,
    write: &dyn Fn(&[Int<'a>], Int<'a>, Real<'a>),
) {
    let free = unconstrained(transform, &Named::variable(cx, value));
    free.for_each(|index| {
        let (outer, first) = locate(&free, index);
        (0_i64..).zip(free.at(index).parts()).for_each(|(part, x)| write(outer, first + part, Real::wrap(cx.b, x)));
    });
}

/// Rejects a value that is outside its constraint.
pub fn validate<'a>(cx: Context<'a>, transform: &Transform<'a>, value: &Tensor<'a>) {
    let named = Named::variable(cx, value);
    match transform {
        Constraint::Structured(structure) => named.require_structure(*structure),
        _ => elementwise::validate(transform, &named),
    }
}

fn free_shape<'a>(transform: &Transform<'a>, shape: &Shape<'a>) -> Shape<'a> {
    match transform {
        Constraint::Structured(structure) => structures::free_shape(*structure, shape),
        _ => shape.clone(),
    }
}

fn constrained<'a>(cx: Context<'a>, transform: &Transform<'a>, free: &Tensor<'a>, shape: &Shape<'a>) -> Tensor<'a> {
    match transform {
        Constraint::Structured(structure) => structures::constrain(cx, *structure, free, shape),
        _ => elementwise::constrain(cx, transform, free),
    }
}

fn unconstrained<'a>(transform: &Transform<'a>, named: &Named<'a>) -> Tensor<'a> {
    match transform {
        Constraint::Structured(structure) => structures::unconstrain(*structure, named),
        _ => elementwise::unconstrain(transform, named),
    }
}

fn add_log_jacobian<'a>(cx: Context<'a>, term: impl FnOnce() -> Real<'a>) {
    if cx.jacobian {
        cx.target.add(term());
    }
}

/// Builds loops that run `body` for every index of the array dimensions.
fn for_each_element<'a>(shape: &Shape<'a>, body: impl FnOnce(&[Int<'a>])) {
    Shape::new(shape.builder, shape.kind, Form::Scalar, shape.array_dims()).for_each(body);
}

/// The array index of the number at `index`, and how many reals of that array element precede it.
fn locate<'a, 'i>(shape: &Shape<'a>, index: &'i [Int<'a>]) -> (&'i [Int<'a>], Int<'a>) {
    let (outer, inner) = index.split_at(shape.array_dims().len());
    let element = Shape::new(shape.builder, shape.kind, shape.form, &shape.dims[outer.len()..]);
    (outer, element.position(inner) * shape.kind.width())
}

//! Functions that take a user's function. The type checker has their signatures.

mod algebraic;
mod closure;
mod differential;
mod fixed_step;
mod parallel;
mod solver;

use stanlift_ir::{Buffer, Builder, Int, Real, Staged};

use super::algebra::require_each;
use super::containers::requested_size;
use super::{Call, Registry};
use crate::context::{Context, Domain};
use crate::value::{Form, Kind, Shape, Tensor, Val};

pub(super) fn register(registry: &mut Registry) {
    let families = [algebraic::register, differential::register, fixed_step::register, parallel::register];
    families.into_iter().for_each(|register| register(registry));
    let signatures = "(int | vector) => tuple(vector, real, int, int, int, int)";
    registry.define("generate_laplace_options", signatures, laplace_options);
}

/// A starting point, or the origin of so many dimensions, with Stan's default controls for a Laplace approximation.
fn laplace_options<'a>(call: &Call<'a>) -> Val<'a> {
    let (b, given) = (call.b, call.tensor(0));
    let start = match given.is_scalar() {
        true => Tensor::zeros(Shape::new(b, Kind::Real, Form::Vector, &[requested_size(call.cx, call.int(0))])),
        false => given.clone(),
    };
    let tolerance = b.real(1.49012e-8).into();
    let [most_steps, solver, most_line_steps, may_fall_through] = [500, 1, 1000, 1].map(|n| b.int(n).into());
    Val::Tuple(vec![start.into(), tolerance, most_steps, solver, most_line_steps, may_fall_through])
}

/// Two tolerances, and the most steps that a solver may take.
type Controls<'a> = [Real<'a>; 3];

/// The controls that start at argument `first`. The tolerances have these `names`, and must be in `domain`.
fn controls<'a>(call: &Call<'a>, first: usize, names: [&str; 2], domain: Domain) -> Controls<'a> {
    let controls = [0, 1, 2].map(|k| call.real(first + k));
    names.into_iter().zip(controls).for_each(|(name, tolerance)| call.require(name, tolerance, domain));
    call.require("max_num_steps", controls[2].trunc(), Domain::Positive);
    controls
}

/// Requires that the point which a solver starts from is finite, and not empty.
fn require_start<'a>(cx: Context<'a>, name: &str, start: &Tensor<'a>) {
    require_each(cx, &format!("an element of {name}"), start, Domain::Finite);
    cx.fail_unless(start.dims[0].gt(0), format_args!("{name} is empty, but must have at least one element"), &[]);
}

/// How many reals it takes to hold a value of this shape.
fn reals<'a>(shape: &Shape<'a>) -> Int<'a> {
    shape.count() * shape.kind.width()
}

/// A new vector of all the numbers of `tensors` as reals, each tensor in memory order.
fn concatenated<'a>(b: &'a Builder, tensors: &[Tensor<'a>]) -> Tensor<'a> {
    let len = tensors.iter().fold(b.int(0), |len, tensor| len + reals(tensor));
    let (buffer, mut start) = (Buffer::<Real>::new(len), b.int(0));
    for tensor in tensors {
        tensor.for_each(|index| {
            let (number, first) = (tensor.at(index), start + tensor.position(index) * tensor.kind.width());
            let parts = number.promoted(tensor.kind.max(Kind::Real)).parts();
            (0_i64..).zip(parts).for_each(|(k, part)| buffer.set(first + k, Real::wrap(b, part)));
        });
        start = start + reals(tensor);
    }
    Tensor::in_buffer(Shape::new(b, Kind::Real, Form::Vector, &[len]), buffer.value())
}

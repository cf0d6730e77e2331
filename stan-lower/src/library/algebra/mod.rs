//! Linear algebra.

mod checks;
mod cholesky;
mod covariance;
mod decompositions;
mod products;
mod systems;

use stanlift_ir::{Int, Real};
use stanlift_kernels::Kernel;

pub(super) use checks::{
    require_each, require_lower_triangular, require_multiplicable, require_square, require_symmetric,
};
pub(super) use cholesky::{cholesky, log_determinant_triangular, solve_lower, solve_lower_transposed};
pub(super) use products::times_own_transpose;

use super::Registry;
use crate::context::Context;
use crate::value::{Form, Kind, Shape, Tensor};

pub(super) fn register(registry: &mut Registry) {
    let families = [covariance::register, decompositions::register, products::register, systems::register];
    families.into_iter().for_each(|register| register(registry));
}

/// Runs a kernel, and gives its outputs, which have these shapes.
fn run<'a, const N: usize>(
    cx: Context<'a>,
    kernel: &'static Kernel,
    ints: &[Int<'a>],
    inputs: &[&Tensor<'a>],
    outputs: [Shape<'a>; N],
) -> [Tensor<'a>; N] {
    let inputs: Vec<_> = inputs.iter().map(|input| input.promoted(input.kind.max(Kind::Real)).buffer()).collect();
    let outputs = outputs.map(Tensor::allocate);
    cx.kernel(kernel, ints, &inputs, &outputs.each_ref().map(Tensor::buffer));
    outputs
}

/// How many columns a matrix has. A vector of either form counts as one.
fn columns<'a>(x: &Shape<'a>) -> Int<'a> {
    x.dims.get(1).copied().unwrap_or_else(|| x.builder.int(1))
}

fn square(order: Int<'_>) -> Shape<'_> {
    Shape::new(order.builder(), Kind::Real, Form::Matrix, &[order, order])
}

/// The identity matrix, in new storage.
fn identity(order: Int<'_>) -> Tensor<'_> {
    let matrix = Tensor::zeros(square(order));
    order.times(|i| matrix.set(&[i, i], order.builder().real(1.0)));
    matrix
}

/// The symmetric matrix with these entries on its diagonal and, for `i < j`, above it. Each is computed once.
fn symmetric<'a>(
    order: Int<'a>,
    diagonal: impl FnOnce(Int<'a>) -> Real<'a>,
    above: impl FnOnce(Int<'a>, Int<'a>) -> Real<'a>,
) -> Tensor<'a> {
    let matrix = Tensor::allocate(square(order));
    order.times(|j| {
        j.times(|i| {
            let entry = above(i, j);
            matrix.set(&[i, j], entry);
            matrix.set(&[j, i], entry);
        });
        matrix.set(&[j, j], diagonal(j));
    });
    matrix
}

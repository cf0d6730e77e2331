//! Positive definite matrices, through their Cholesky factors.

use stanlift_ir::Real;
use stanlift_kernels::linalg::{CHOLESKY, SOLVE_TRIANGULAR};

use super::checks::require_symmetric;
use super::{columns, run};
use crate::context::Context;
use crate::value::{Kind, Tensor};

/// The lower triangular `L` with `L Lᵀ = matrix`. It requires a square, symmetric and positive definite matrix, which
/// messages call `name`.
pub fn cholesky<'a>(cx: Context<'a>, name: &str, matrix: &Tensor<'a>) -> Tensor<'a> {
    let matrix = require_symmetric(cx, name, matrix);
    let [factor] = run(cx, &CHOLESKY, &[matrix.dims[0]], &[&matrix], [matrix.shape()]);
    factor
}

/// `L⁻¹ b`, for the lower triangle of a square `l`. `b` is a matrix, or a vector of either form. No size is checked.
pub fn solve_lower<'a>(cx: Context<'a>, l: &Tensor<'a>, b: &Tensor<'a>) -> Tensor<'a> {
    substitute(cx, l, b, false)
}

/// `L⁻ᵀ b`, and otherwise like [`solve_lower`].
pub fn solve_lower_transposed<'a>(cx: Context<'a>, l: &Tensor<'a>, b: &Tensor<'a>) -> Tensor<'a> {
    substitute(cx, l, b, true)
}

/// The log determinant of a triangular matrix. For a Cholesky factor, it is half that of the product.
pub fn log_determinant_triangular<'a>(l: &Tensor<'a>) -> Real<'a> {
    l.dims[0].sum(|i| l.real(&[i, i]).log())
}

fn substitute<'a>(cx: Context<'a>, l: &Tensor<'a>, b: &Tensor<'a>, transposed: bool) -> Tensor<'a> {
    let ints = [l.dims[0], columns(b), cx.b.int(transposed.into())];
    let [x] = run(cx, &SOLVE_TRIANGULAR, &ints, &[l, b], [b.with_kind(Kind::Real)]);
    x
}

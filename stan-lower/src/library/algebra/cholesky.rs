//! Positive definite matrices, through their Cholesky factors.

use stanlift_ir::Real;
use stanlift_kernels::linalg::{CHOLESKY, NOT_POSITIVE_DEFINITE, SOLVE_TRIANGULAR};

use super::checks::require_symmetric;
use super::{columns, run};
use crate::context::Context;
use crate::value::{Kind, Tensor};

/// Up to this order, straight-line code finishes a factorisation in the time that it takes to call the kernel.
const MAX_UNROLLED_ORDER: i64 = 7;

/// The lower triangular `L` with `L Lᵀ = matrix`. It requires a square, symmetric and positive definite matrix, which
/// messages call `name`.
pub fn cholesky<'a>(cx: Context<'a>, name: &str, matrix: &Tensor<'a>) -> Tensor<'a> {
    let matrix = require_symmetric(cx, name, matrix);
    if let Some(order @ ..=MAX_UNROLLED_ORDER) = matrix.dims[0].known() {
        return unrolled_cholesky(cx, &matrix, order);
    }
    let [factor] = run(cx, &CHOLESKY, &[matrix.dims[0]], &[&matrix], [matrix.shape()]);
    factor
}

fn unrolled_cholesky<'a>(cx: Context<'a>, matrix: &Tensor<'a>, order: i64) -> Tensor<'a> {
    let factor = Tensor::zeros(matrix.with_kind(Kind::Real));
    let at = |i, j| [cx.b.int(i), cx.b.int(j)];
    // What is left of the lower triangle, with each column starting at the diagonal.
    let mut left: Vec<Vec<_>> = (0..order).map(|j| (j..order).map(|i| matrix.real(&at(i, j))).collect()).collect();
    for j in 0..order {
        let mut column = left.remove(0);
        let pivot = column.remove(0);
        cx.reject_unless(pivot.gt(0.0), NOT_POSITIVE_DEFINITE, &[]);
        let root = pivot.sqrt();
        let reciprocal = 1.0 / root;
        let below: Vec<_> = column.into_iter().map(|entry| entry * reciprocal).collect();
        (j..).zip([&root].into_iter().chain(&below)).for_each(|(i, &entry)| factor.set(&at(i, j), entry));
        for (k, later) in left.iter_mut().enumerate() {
            later.iter_mut().zip(&below[k..]).for_each(|(entry, &beside)| *entry = *entry - beside * below[k]);
        }
    }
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

//! The rate of change `∂f/∂y · S + ∂f/∂parameters` of the derivatives `S` of a state.
//!
//! Here `S` has a row of whole SIMD vectors for each entry of the state, and the function's `x` is `(t, y)` followed by
//! the parameters, padded to the length of such a row.

use std::array;

use faer::{Accum, MatMut, MatRef};
use pulp::Simd;
use pulp::bytemuck::{cast_slice, cast_slice_mut};

use super::function::Function;
use crate::linalg::product::multiply_views;

/// A Jacobian is multiplied as a dense matrix if more than one entry in so many is not zero.
const SPARSITY: usize = 4;
/// Below this order a tuned product never pays.
const MIN_TUNED_ORDER: usize = 16;

/// Writes the `slopes` of the derivatives that have these `values`, from the Jacobian last found.
#[inline(never)]
pub(super) fn find_slopes<S: Simd>(simd: S, function: &Function, values: &[S::f64s], slopes: &mut [S::f64s]) {
    simd.vectorize(
        #[inline(always)]
        || match function.value.len() {
            5 => in_registers::<S, 5>(simd, function, values, slopes),
            6 => in_registers::<S, 6>(simd, function, values, slopes),
            7 => in_registers::<S, 7>(simd, function, values, slopes),
            8 => in_registers::<S, 8>(simd, function, values, slopes),
            n if is_dense(function, n) => by_product(function, n, cast_slice(values), cast_slice_mut(slopes)),
            n => by_rows(simd, function, n, values, slopes),
        },
    );
}

/// As [`find_slopes`], for a short state of length `N`.
#[inline(always)]
pub(super) fn in_registers<S: Simd, const N: usize>(
    simd: S,
    function: &Function,
    values: &[S::f64s],
    slopes: &mut [S::f64s],
) {
    let width = values.len() / N;
    // Sizes that are plainly equal leave one check of bounds for each array.
    let stride = 1 + N + width * S::F64_LANES;
    let (gradients, values, slopes) =
        (&function.gradients[..N * stride], &values[..N * width], &mut slopes[..N * width]);
    for k in 0..width {
        let column: [_; N] = array::from_fn(|j| values[k + j * width]);
        for i in 0..N {
            let (in_state, in_parameters) = gradients[i * stride..][1..stride].split_at(N);
            let mut sum = S::as_simd_f64s(in_parameters).0[k];
            for j in 0..N {
                sum = simd.mul_add_e_f64s(simd.splat_f64s(in_state[j]), column[j], sum);
            }
            slopes[k + i * width] = sum;
        }
    }
}

/// Judges by a few rows, so that it costs little beside the product.
#[inline(always)]
fn is_dense(function: &Function, n: usize) -> bool {
    let count = |i: usize| function.gradient(i)[1..=n].iter().filter(|&&entry| entry != 0.0).count();
    n >= MIN_TUNED_ORDER && SPARSITY * (count(n / 4) + count(n / 2) + count(3 * n / 4)) > 3 * n
}

fn by_product(function: &Function, n: usize, values: &[f64], slopes: &mut [f64]) {
    let width = values.len() / n;
    for (i, row) in slopes.chunks_exact_mut(width).enumerate() {
        row.copy_from_slice(&function.gradient(i)[1 + n..]);
    }
    let (values, slopes) =
        (MatRef::from_row_major_slice(values, n, width), MatMut::from_row_major_slice_mut(slopes, n, width));
    multiply_views(slopes, Accum::Add, 1.0, function.jacobian().subcols(1, n), values);
}

/// Skips the zeros of the Jacobian, mostly several at a time.
#[inline(always)]
fn by_rows<S: Simd>(simd: S, function: &Function, n: usize, values: &[S::f64s], slopes: &mut [S::f64s]) {
    const RUN: usize = 8;
    let width = values.len() / n;
    for (i, row) in slopes.chunks_exact_mut(width).enumerate() {
        let (in_state, in_parameters) = function.gradient(i)[1..].split_at(n);
        row.copy_from_slice(S::as_simd_f64s(in_parameters).0);
        for (first, run) in (0..).step_by(RUN).zip(in_state.chunks(RUN)) {
            if <&[f64; RUN]>::try_from(run).is_ok_and(|run| run.iter().fold(0, |bits, x| bits | x.to_bits()) == 0) {
                continue;
            }
            for (j, &weight) in (first..).zip(run).filter(|&(_, &weight)| weight != 0.0) {
                for (slope, &value) in row.iter_mut().zip(&values[j * width..][..width]) {
                    *slope = simd.mul_add_e_f64s(simd.splat_f64s(weight), value, *slope);
                }
            }
        }
    }
}

//! Eigenvalues and eigenvectors of symmetric and Hermitian matrices: tridiagonalisation, then implicit QR steps.

use std::cmp::Ordering;

use faer::c64;

use super::matrix::{Matrix, Scalar, inner, over_gap, selection_order};
use super::operands::{differentiable, sizes};
use super::scratch::require_room;
use super::unitary::{Reflection, Rotation, accumulate, length, subtract_scaled, update};
use super::{STEPS_PER_EIGENVALUE, phase, write_or_nan};
use crate::dispatch::vectorised;
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// `A = V diag(λ) Vᵀ`, with `λ` ascending. Both are NaN if `A` is not finite.
///
/// Ints: `n`. Input: `A` (n × n). Outputs: `V` (n × n), `λ` (n).
/// Only the lower triangle of `A` is read, but as in Stan the adjoint is spread over both.
pub static EIGEN_SYMMETRIC: Kernel = differentiable("eigen_symmetric", [1, 1, 2], run::<f64>, pull_back::<f64>);

/// `A = V diag(λ) Vᴴ`, with `λ` ascending, for the Hermitian matrix that has the lower triangle of `A`.
///
/// Ints: `n`. Input: `A` (n × n complex). Outputs: `V` (n × n complex), `λ` (n real).
/// Only the lower triangle has an adjoint, and the imaginary parts of the diagonal are ignored.
pub static EIGEN_HERMITIAN: Kernel = differentiable("eigen_hermitian", [1, 1, 2], run::<c64>, pull_back::<c64>);

fn run<T: Scalar>(arguments: Arguments) -> Result<(), Fault> {
    require_room(8, arguments.inputs[0].len())?;
    let [n] = sizes(arguments.ints);
    let result = decompose(&Matrix::<T>::read(arguments.inputs[0], n, n));
    write_or_nan(arguments.outputs, result.as_ref().map(|(vectors, values)| [vectors.reals(), values]));
    Ok(())
}

/// The lower triangle of `a`, with a real diagonal.
fn lower_triangle<T: Scalar>(a: &Matrix<T>) -> Matrix<T> {
    Matrix::from_fn(a.rows, a.rows, |i, j| match i.cmp(&j) {
        Ordering::Less => T::zeroed(),
        Ordering::Equal => a[(i, j)].real().into(),
        Ordering::Greater => a[(i, j)],
    })
}

fn decompose<T: Scalar>(a: &Matrix<T>) -> Option<(Matrix<T>, Vec<f64>)> {
    let n = a.rows;
    let lower = lower_triangle(a);
    let mut a = Matrix::from_fn(n, n, |i, j| if i < j { lower[(j, i)].conjugate() } else { lower[(i, j)] });
    let size = a.normalise()?;
    let reflections: Vec<_> = (1..n)
        .map(|start| {
            vectorised(
                #[inline(always)]
                || reduce_column(&mut a, start),
            )
        })
        .collect();
    let mut diagonal: Vec<f64> = (0..n).map(|i| a[(i, i)].real()).collect();
    let mut beside: Vec<f64> = reflections.iter().map(|reflection| reflection.image).collect();
    let mut vectors = accumulate(&reflections, n, n);
    diagonalise(&mut diagonal, &mut beside, &mut vectors)?;

    (0..n).for_each(|j| vectors.scale_column(j, phase::correction(vectors.column(j))));
    let order = selection_order(n, |i| diagonal[i]);
    Some((vectors.select_columns(&order), order.iter().map(|&i| diagonal[i] * size).collect()))
}

/// Reflects the column before `start` into tridiagonal form, and updates the matrix from `start` on.
///
/// It keeps both triangles: whole columns fill registers better than their halves would.
#[inline(always)]
fn reduce_column<T: Scalar>(a: &mut Matrix<T>, start: usize) -> Reflection<T> {
    let reflection = Reflection::onto_axis(&a.column(start - 1)[start..], start);
    let (v, tau) = (&reflection.v, reflection.tau);
    // H A Hᴴ = A − v wᴴ − w vᴴ, for w = τ̄ A v − ½ |τ|² (vᴴ A v) v.
    let mut w = vec![T::zeroed(); v.len()];
    for (j, &v) in v.iter().enumerate() {
        subtract_scaled(&mut w, -v, &a.column(start + j)[start..]);
    }
    let along = 0.5 * tau.squared_modulus() * inner(v, &w).real();
    w.iter_mut().zip(v).for_each(|(w, v)| *w = tau.conjugate() * *w - v.times(along));
    for j in 0..v.len() {
        let column = &mut a.column_mut(start + j)[start..];
        let (w_j, v_j) = (w[j].conjugate(), v[j].conjugate());
        update(
            column,
            [v, &w],
            #[inline(always)]
            |entry, [v, w]| entry - (v * w_j + w * v_j),
        );
    }
    reflection
}

/// Drives the entries `beside` the diagonal of a tridiagonal matrix to zero, or gives up.
fn diagonalise<T: Scalar>(diagonal: &mut [f64], beside: &mut [f64], vectors: &mut Matrix<T>) -> Option<()> {
    for _ in 0..=STEPS_PER_EIGENVALUE * diagonal.len() {
        for (entry, pair) in beside.iter_mut().zip(diagonal.windows(2)) {
            if entry.abs() < f64::MIN_POSITIVE || (*entry / f64::EPSILON).powi(2) <= pair[0].abs() + pair[1].abs() {
                *entry = 0.0;
            }
        }
        let Some(last) = beside.iter().rposition(|&entry| entry != 0.0) else { return Some(()) };
        let first = beside[..last].iter().rposition(|&entry| entry == 0.0).map_or(0, |zero| zero + 1);
        vectorised(
            #[inline(always)]
            || chase_bulge(&mut diagonal[first..last + 2], &mut beside[first..=last], vectors, first),
        );
    }
    None
}

/// One QR step with Wilkinson's shift on an unreduced block, whose vectors begin at column `offset`.
#[inline(always)]
fn chase_bulge<T: Scalar>(diagonal: &mut [f64], beside: &mut [f64], vectors: &mut Matrix<T>, offset: usize) {
    let last = beside.len() - 1;
    let (half_gap, corner) = (0.5 * (diagonal[last] - diagonal[last + 1]), beside[last]);
    let shift = diagonal[last + 1] - corner * (corner / (half_gap + half_gap.phase() * length(half_gap, corner)));
    let (mut lead, mut bulge) = (diagonal[0] - shift, beside[0]);
    for k in 0..=last {
        let rotation = Rotation::onto_axis(lead, bulge);
        if k > 0 {
            beside[k - 1] = rotation.apply(lead, bulge).0;
        }
        let left = rotation.apply(diagonal[k], beside[k]);
        let right = rotation.apply(beside[k], diagonal[k + 1]);
        (diagonal[k], beside[k]) = rotation.apply(left.0, right.0);
        diagonal[k + 1] = rotation.apply(left.1, right.1).1;
        if k < last {
            (lead, bulge) = (beside[k], rotation.s * beside[k + 1]);
            beside[k + 1] *= rotation.c;
        }
        rotation.widen().apply_right(vectors, offset + k, offset + k + 1);
    }
}

fn pull_back<T: Scalar>(arguments: PullbackArguments) {
    let [n] = sizes(arguments.ints);
    let (vectors, values) = (Matrix::<T>::read(arguments.outputs[0], n, n), arguments.outputs[1]);
    let mut vectors_adjoint = Matrix::<T>::read(arguments.output_adjoints[0], n, n);
    let values_adjoint = Matrix::<f64>::read(arguments.output_adjoints[1], n, 1);
    phase::pull_back_columns(&vectors, &mut vectors_adjoint);
    let inverse = vectors.conjugate_transpose();
    let overlaps = &inverse * &vectors_adjoint;
    let in_eigenbasis = Matrix::from_fn(n, n, |i, j| {
        if i == j { values_adjoint[(i, 0)].into() } else { over_gap(overlaps[(i, j)], (values[j] - values[i]).into()) }
    });
    let mut adjoint = &(&vectors * &in_eigenbasis) * &inverse;
    if T::IS_COMPLEX {
        adjoint = lower_triangle(&(adjoint.conjugate_transpose() + adjoint));
        (0..n).for_each(|i| adjoint[(i, i)] *= 0.5.into());
    }
    adjoint.add_to(arguments.input_adjoints[0]);
}

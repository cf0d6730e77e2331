//! Eigenvalues and eigenvectors of general matrices, from their Schur forms.

use faer::c64;

use super::lu::Lu;
use super::matrix::{Matrix, Scalar, inner, over_gap, selection_order};
use super::operands::{differentiable, sizes};
use super::schur::Schur;
use super::scratch::require_room;
use super::unitary::subtract_scaled;
use super::{phase, write_or_nan};
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// `A V = V diag(λ)`, with columns of unit length, in the order of the real Schur form. NaN if `A` is not finite.
///
/// Ints: `n`. Input: `A` (n × n real). Outputs: `V` (n × n complex), `λ` (n complex).
pub static EIGEN: Kernel = differentiable("eigen", [1, 1, 2], run_real, pull_back_real);

/// As [`EIGEN`] for a complex `A`, with `λ` ascending in modulus.
pub static EIGEN_COMPLEX: Kernel = differentiable("eigen_complex", [1, 1, 2], run_complex, pull_back_complex);

fn run_real(arguments: Arguments) -> Result<(), Fault> {
    require_room(24, arguments.inputs[0].len())?;
    let [n] = sizes(arguments.ints);
    let mut a = Matrix::read(arguments.inputs[0], n, n);
    let result = a.normalise().and_then(|size| {
        let [mut vectors, values] = eigenpairs(&Schur::of_real(a)?, size, &Vec::from_iter(0..n));
        for j in (0..n).filter(|&j| values[(j, 0)].im == 0.0) {
            vectors.column_mut(j).iter_mut().for_each(|entry| entry.im = 0.0);
        }
        Some([vectors, values])
    });
    write_or_nan(arguments.outputs, result.as_ref().map(|pairs| pairs.each_ref().map(Matrix::reals)));
    Ok(())
}

fn run_complex(arguments: Arguments) -> Result<(), Fault> {
    require_room(12, arguments.inputs[0].len())?;
    let [n] = sizes(arguments.ints);
    let mut a = Matrix::read(arguments.inputs[0], n, n);
    let result = a.normalise().and_then(|size| {
        let schur = Schur::of_complex(a)?;
        Some(eigenpairs(&schur, size, &selection_order(n, |j| schur.t[(j, j)].modulus())))
    });
    write_or_nan(arguments.outputs, result.as_ref().map(|pairs| pairs.each_ref().map(Matrix::reals)));
    Ok(())
}

/// The eigenvectors and the column of eigenvalues of `size · U T Uᴴ`, in the given order.
fn eigenpairs(Schur { u, t }: &Schur<c64>, size: f64, order: &[usize]) -> [Matrix<c64>; 2] {
    let n = t.rows;
    let mut of_triangle = Matrix::<c64>::identity(n, n);
    for j in 0..n {
        let x = of_triangle.column_mut(j);
        for i in (0..j).rev() {
            let solved = x[i + 1];
            subtract_scaled(&mut x[..=i], solved, t.column(i + 1));
            // A repeated eigenvalue is moved by a rounding error, and the vector is kept from overflowing.
            let gap = t[(i, i)] - t[(j, j)];
            x[i] /= if gap.modulus() < f64::EPSILON.powi(2) { f64::EPSILON.into() } else { gap };
            let shrink = x[i].modulus().max(1.0).recip();
            x.iter_mut().for_each(|entry| *entry *= shrink);
        }
    }
    let mut vectors = (u * &of_triangle).select_columns(order);
    for j in 0..n {
        vectors.scale_column(j, inner(vectors.column(j), vectors.column(j)).re.sqrt().recip().into());
        vectors.scale_column(j, phase::correction(vectors.column(j)));
    }
    [vectors, Matrix::from_fn(n, 1, |i, _| t[(order[i], order[i])] * size)]
}

fn pull_back_real(arguments: PullbackArguments) {
    let adjoint = input_adjoint(&arguments);
    arguments.input_adjoints[0].iter_mut().zip(adjoint.values).for_each(|(sum, term)| *sum += term.re);
}

fn pull_back_complex(arguments: PullbackArguments) {
    input_adjoint(&arguments).add_to(arguments.input_adjoints[0]);
}

fn input_adjoint(arguments: &PullbackArguments) -> Matrix<c64> {
    let [n] = sizes(arguments.ints);
    let [[vectors, values], [mut vectors_adjoint, values_adjoint]] = [arguments.outputs, arguments.output_adjoints]
        .map(|pair| [Matrix::<c64>::read(pair[0], n, n), Matrix::read(pair[1], n, 1)]);
    phase::pull_back_columns(&vectors, &mut vectors_adjoint);
    for j in 0..n {
        let lengthening = inner(vectors.column(j), vectors_adjoint.column(j)).re;
        subtract_scaled(vectors_adjoint.column_mut(j), lengthening.into(), vectors.column(j));
    }
    let transposed = vectors.conjugate_transpose();
    let overlaps = &transposed * &vectors_adjoint;
    let in_eigenbasis = Matrix::from_fn(n, n, |i, j| {
        let gap = values[(j, 0)] - values[(i, 0)];
        if i == j { values_adjoint[(i, 0)] } else { over_gap(overlaps[(i, j)], gap.conj()) }
    });
    solve(&transposed, &(&in_eigenbasis * &transposed))
}

/// `A⁻¹ B`, as a real system of twice the order whose unknowns are the interleaved parts.
fn solve(a: &Matrix<c64>, b: &Matrix<c64>) -> Matrix<c64> {
    let n = a.rows;
    let embedded = Matrix::from_fn(n, 2 * n, |i, j| a[(i, j / 2)] * if j % 2 == 0 { c64::ONE } else { c64::I });
    let mut x = b.reals().to_vec();
    Lu::new(embedded.reals(), 2 * n).solve(&mut x, b.columns);
    Matrix::read(&x, n, b.columns)
}

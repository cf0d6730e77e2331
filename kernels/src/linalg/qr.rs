//! The QR decomposition, by Householder reflections.

use super::matrix::Matrix;
use super::operands::{differentiable, sizes};
use super::scratch::require_room;
use super::unitary::{Reflection, accumulate};
use super::vector::{add_scaled, dot};
use super::write_or_nan;
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// `A = Q R`, where `Q` has orthonormal columns and `R` is upper triangular with no negative diagonal entry.
///
/// Ints: `m`, `n`, `r`, where `r` is `min(m, n)` for the thin form and `m` for the full one.
/// Input: `A` (m × n). Outputs: `Q` (m × r), `R` (r × n).
pub static QR: Kernel = differentiable("qr", [3, 1, 2], run, pull_back);

/// Makes `a` upper triangular.
fn triangularise(a: &mut Matrix<f64>) -> Vec<Reflection<f64>> {
    let steps = a.rows.min(a.columns);
    let step = |j| {
        let reflection = Reflection::across(&a.column(j)[j..], j);
        reflection.eliminate(a, j);
        reflection
    };
    (0..steps).map(step).collect()
}

/// Negates the columns of `q` and rows of `r` whose diagonal entry came out negative.
fn fix_signs(reflections: &[Reflection<f64>], q: &mut Matrix<f64>, r: &mut Matrix<f64>) {
    for reflection in reflections.iter().filter(|reflection| reflection.image < 0.0) {
        q.scale_column(reflection.start, -1.0);
        r.scale_row(reflection.start, -1.0);
    }
}

fn run(arguments: Arguments) -> Result<(), Fault> {
    require_room(4, arguments.inputs[0].len() + arguments.outputs[0].len())?;
    let [m, n, kept] = sizes(arguments.ints);
    let mut r = Matrix::read(arguments.inputs[0], m, n);
    let reflections = triangularise(&mut r);
    let mut q = accumulate(&reflections, m, kept);
    fix_signs(&reflections, &mut q, &mut r);
    write_or_nan(arguments.outputs, Some([q.reals(), r.upper_triangle(kept).reals()]));
    Ok(())
}

/// Undoes the reflections one by one. Unlike the closed formula, this also covers the last columns of a full `Q`.
fn pull_back(arguments: PullbackArguments) {
    let [m, n, kept] = sizes(arguments.ints);
    let mut r = Matrix::read(arguments.inputs[0], m, n);
    let reflections = triangularise(&mut r);
    let mut q = accumulate(&reflections, m, kept);
    let mut q_adjoint = Matrix::read(arguments.output_adjoints[0], m, kept);
    let mut r_adjoint = Matrix::read(arguments.output_adjoints[1], kept, n).upper_triangle(m);
    fix_signs(&reflections, &mut q_adjoint, &mut r_adjoint);

    let through_q: Vec<_> = reflections.iter().map(|reflection| undo(reflection, &mut q, &mut q_adjoint)).collect();
    for (reflection, mut v_adjoint) in reflections.iter().zip(through_q).rev() {
        add_scaled(&mut v_adjoint, 1.0, &undo(reflection, &mut r, &mut r_adjoint));
        // v is along x − image · e₁, where x is the column that it was made from and |image| is the norm of x.
        let j = reflection.start;
        let (x, x_adjoint) = (&r.column(j)[j..], &mut r_adjoint.column_mut(j)[j..]);
        let head = x[0] - reflection.image;
        if head != 0.0 {
            add_scaled(x_adjoint, head.recip(), &v_adjoint);
            add_scaled(x_adjoint, -v_adjoint[0] / (head * reflection.image), x);
        }
    }
    r_adjoint.add_to(arguments.input_adjoints[0]);
}

/// Takes `H X` and its adjoint back to `X` and its adjoint, and returns the adjoint of `v`.
fn undo(reflection: &Reflection<f64>, matrix: &mut Matrix<f64>, adjoint: &mut Matrix<f64>) -> Vec<f64> {
    let Reflection { start, ref v, tau, .. } = *reflection;
    let mut v_adjoint = vec![0.0; v.len()];
    reflection.apply_left(matrix, start);
    for j in start..matrix.columns {
        let (x, seed) = (&matrix.column(j)[start..], &adjoint.column(j)[start..]);
        let (along_x, along_seed) = (tau * dot(v, x), tau * dot(v, seed));
        add_scaled(&mut v_adjoint, -along_x, seed);
        add_scaled(&mut v_adjoint, -along_seed, x);
        add_scaled(&mut v_adjoint, along_x * along_seed, v);
    }
    reflection.apply_left(adjoint, start);
    v_adjoint
}

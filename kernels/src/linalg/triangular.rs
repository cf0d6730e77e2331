//! Lower triangular systems.

use faer::linalg::matmul::triangular::{self as structured, BlockStructure};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Accum, MatMut, MatRef, Par};

use super::matrix::inner;
use super::operands::{differentiable, each_mut, sizes};
use super::product::Factor;
use super::scratch::{Scratch, require_room};
use super::vector::{add_scaled, column, column_mut};
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// `X = L⁻¹ B`, or `X = L⁻ᵀ B` if `transposed` is 1.
///
/// Ints: `n`, `k`, `transposed`. Inputs: `L` (n × n), `B` (n × k). Output: `X` (n × k).
/// Only the lower triangle of `L` is read, and only it has an adjoint.
pub static SOLVE_TRIANGULAR: Kernel = differentiable("solve_triangular", [3, 2, 1], run, pull_back);

/// Whether a system of order `n` with `k` right-hand sides is best left to plain loops.
pub(super) fn is_small(n: usize, k: usize) -> bool {
    k == 1 || n * n * k <= 256
}

fn run(arguments: Arguments) -> Result<(), Fault> {
    require_room(1, arguments.inputs[1].len())?;
    let [n, k, transposed] = sizes(arguments.ints);
    let [x] = each_mut(arguments.outputs);
    x.copy_from_slice(arguments.inputs[1]);
    solve(arguments.inputs[0], transposed != 0, x, n, k);
    Ok(())
}

fn pull_back(arguments: PullbackArguments) {
    let [n, k, transposed] = sizes(arguments.ints);
    let [l_adjoint, b_adjoint] = each_mut(arguments.input_adjoints);
    let (x, seed) = (arguments.outputs[0], arguments.output_adjoints[0]);
    if seed.is_empty() {
        return;
    }
    let mut w = Scratch::copy_of(seed);
    solve(arguments.inputs[0], transposed == 0, &mut w, n, k);
    add_scaled(b_adjoint, 1.0, &w);
    if l_adjoint.is_empty() {
        return;
    }
    let (left, right) = if transposed == 0 { (&*w, x) } else { (x, &*w) };
    if is_small(n, k) {
        for (left, right) in left.chunks_exact(n).zip(right.chunks_exact(n)) {
            for j in 0..n {
                add_scaled(&mut column_mut(l_adjoint, n, j)[j..], -right[j], &left[j..]);
            }
        }
    } else {
        let l_adjoint = MatMut::from_column_major_slice_mut(l_adjoint, n, n);
        subtract_from_lower(l_adjoint, Factor::plain(left).view(n, k), Factor::transposed(right).view(k, n));
    }
}

fn solve(l: &[f64], transposed: bool, x: &mut [f64], n: usize, k: usize) {
    if is_small(n, k) {
        let substitute = if transposed { substitute_backward } else { substitute_forward };
        (0..k).for_each(|j| substitute(l, column_mut(x, n, j)));
        return;
    }
    let (l, x) = (MatRef::from_column_major_slice(l, n, n), MatMut::from_column_major_slice_mut(x, n, k));
    if transposed {
        solve_upper_triangular_in_place(l.transpose(), x, Par::Seq);
    } else {
        solve_lower_triangular_in_place(l, x, Par::Seq);
    }
}

fn substitute_forward(l: &[f64], x: &mut [f64]) {
    let n = x.len();
    for j in 0..n {
        let l = column(l, n, j);
        let solved = x[j] / l[j];
        x[j] = solved;
        add_scaled(&mut x[j + 1..], -solved, &l[j + 1..]);
    }
}

fn substitute_backward(l: &[f64], x: &mut [f64]) {
    let n = x.len();
    for j in (0..n).rev() {
        let l = column(l, n, j);
        // The newest unknowns are summed last, so that columns overlap in the pipeline.
        let older = n.min(j + 8);
        let far = if older < n { inner(&l[older..], &x[older..]) } else { 0.0 };
        let known = (j + 1..older).rfold(far, |sum, i| sum + l[i] * x[i]);
        x[j] = (x[j] - known) / l[j];
    }
}

/// Subtracts the lower triangle of `a b` from that of `c`.
pub(super) fn subtract_from_lower(c: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>) {
    use BlockStructure::{Rectangular, TriangularLower};
    structured::matmul(c, TriangularLower, Accum::Add, a, Rectangular, b, Rectangular, -1.0, Par::Seq);
}

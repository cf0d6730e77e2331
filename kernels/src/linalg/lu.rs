//! General square systems and determinants, by Gaussian elimination with row exchanges.

use faer::linalg::triangular_solve as blocked;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use super::operands::{differentiable, each_mut, sizes};
use super::product::{Factor, multiply, multiply_views};
use super::scratch::{Scratch, require_room};
use super::triangular::is_small;
use super::vector::{add_scaled, column, column_mut, dot, scale, two_columns, unrolled};
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// `X = A⁻¹ B`, which is not finite if `A` is singular.
///
/// Ints: `n`, `k`. Inputs: `A` (n × n), `B` (n × k). Output: `X` (n × k).
pub static SOLVE: Kernel = differentiable("solve", [2, 2, 1], run_solve, pull_back_solve);

/// `det A`, or `log |det A|` if `logarithm` is 1.
///
/// Ints: `n`, `logarithm`. Input: `A` (n × n). Output: the result (1).
pub static DETERMINANT: Kernel = differentiable("determinant", [2, 1, 1], run_determinant, pull_back_determinant);

/// How many columns plain loops eliminate between two matrix products.
const PANEL: usize = 16;

/// `P A = L U`.
pub(crate) struct Lu {
    n: usize,
    /// `L` without its unit diagonal, and `U`.
    factors: Scratch,
    /// The row that each step of the elimination exchanged with its own.
    pivots: Scratch,
}

impl Lu {
    pub(super) fn new(a: &[f64], n: usize) -> Self {
        let mut lu = Self { n, factors: Scratch::copy_of(a), pivots: Scratch::zeros(n) };
        lu.factor();
        lu
    }

    /// Room for the factors that [`Self::refactor`] finds.
    pub(crate) fn with_order(n: usize) -> Self {
        Self { n, factors: Scratch::zeros(n * n), pivots: Scratch::zeros(n) }
    }

    /// Factors the matrix that has `entry(i, j)` in row `i` and column `j`.
    pub(crate) fn refactor(&mut self, entry: impl Fn(usize, usize) -> f64) {
        for j in 0..self.n {
            column_mut(&mut self.factors, self.n, j).iter_mut().enumerate().for_each(|(i, place)| *place = entry(i, j));
        }
        self.factor();
    }

    fn factor(&mut self) {
        let n = self.n;
        for start in (0..n).step_by(PANEL) {
            let end = n.min(start + PANEL);
            (start..end).for_each(|j| self.eliminate(j, end));
            if end < n {
                let rest = MatMut::from_column_major_slice_mut(&mut self.factors, n, n).get_mut(start.., start..);
                let (corner, mut right, below, trailing) = rest.split_at_mut(PANEL, PANEL);
                blocked::solve_unit_lower_triangular_in_place(corner.rb(), right.rb_mut(), Par::Seq);
                multiply_views(trailing, Accum::Add, -1.0, below.rb(), right.rb());
            }
        }
    }

    /// Eliminates below the diagonal in column `j`, and updates the columns before `end`.
    fn eliminate(&mut self, j: usize, end: usize) {
        let (n, a) = (self.n, &mut *self.factors);
        let candidates = column(a, n, j);
        let pivot = (j + 1..n).fold(j, |best, i| if candidates[i].abs() > candidates[best].abs() { i } else { best });
        self.pivots[j] = pivot as f64;
        if pivot != j {
            (0..n).for_each(|k| a.swap(j + k * n, pivot + k * n));
        }
        let (upper, below) = column_mut(a, n, j).split_at_mut(j + 1);
        if upper[j] != 0.0 {
            below.iter_mut().for_each(|entry| *entry /= upper[j]);
        }
        for k in j + 1..end {
            let (multipliers, later) = two_columns(a, n, j, k);
            let weight = -later[j];
            add_scaled(&mut later[j + 1..], weight, &multipliers[j + 1..]);
        }
    }

    fn exchanges(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.pivots.iter().map(|&pivot| pivot as usize).enumerate()
    }

    fn diagonal(&self) -> impl Iterator<Item = f64> {
        self.factors.iter().step_by(self.n + 1).copied()
    }

    /// Replaces the `k` columns of `x` with `A⁻¹ x`.
    pub(crate) fn solve(&self, x: &mut [f64], k: usize) {
        unrolled(
            self.n,
            #[inline(always)]
            |n| self.solve_of_order(n, x, k),
        );
    }

    #[inline(always)]
    fn solve_of_order(&self, n: usize, x: &mut [f64], k: usize) {
        let factors = &self.factors[..n * n];
        for j in 0..k {
            self.exchanges().take(n).for_each(|(row, pivot)| x.swap(row + j * n, pivot + j * n));
        }
        if !is_small(n, k) {
            let factors = MatRef::from_column_major_slice(factors, n, n);
            let mut x = MatMut::from_column_major_slice_mut(x, n, k);
            blocked::solve_unit_lower_triangular_in_place(factors, x.rb_mut(), Par::Seq);
            return blocked::solve_upper_triangular_in_place(factors, x, Par::Seq);
        }
        for j in 0..k {
            let x = column_mut(x, n, j);
            for i in 0..n {
                let weight = -x[i];
                add_scaled(&mut x[i + 1..], weight, &column(factors, n, i)[i + 1..]);
            }
            for i in (0..n).rev() {
                let solved = x[i] / factors[i + i * n];
                x[i] = solved;
                add_scaled(&mut x[..i], -solved, column(factors, n, i));
            }
        }
    }

    /// Replaces the `k` columns of `x` with `A⁻ᵀ x`.
    fn solve_transposed(&self, x: &mut [f64], k: usize) {
        let (n, factors) = (self.n, &*self.factors);
        if is_small(n, k) {
            for j in 0..k {
                let x = column_mut(x, n, j);
                for i in 0..n {
                    x[i] = (x[i] - dot(&x[..i], column(factors, n, i))) / factors[i + i * n];
                }
                for i in (0..n).rev() {
                    x[i] -= dot(&x[i + 1..], &column(factors, n, i)[i + 1..]);
                }
            }
        } else {
            let factors = MatRef::from_row_major_slice(factors, n, n);
            let mut x = MatMut::from_column_major_slice_mut(x, n, k);
            blocked::solve_lower_triangular_in_place(factors, x.rb_mut(), Par::Seq);
            blocked::solve_unit_upper_triangular_in_place(factors, x, Par::Seq);
        }
        for j in 0..k {
            self.exchanges().rev().for_each(|(row, pivot)| x.swap(row + j * n, pivot + j * n));
        }
    }
}

fn run_solve(arguments: Arguments) -> Result<(), Fault> {
    require_room(1, arguments.inputs[0].len() + arguments.inputs[1].len())?;
    let [n, k] = sizes(arguments.ints);
    let [x] = each_mut(arguments.outputs);
    x.copy_from_slice(arguments.inputs[1]);
    Lu::new(arguments.inputs[0], n).solve(x, k);
    Ok(())
}

fn pull_back_solve(arguments: PullbackArguments) {
    let [n, k] = sizes(arguments.ints);
    let [a_adjoint, b_adjoint] = each_mut(arguments.input_adjoints);
    let mut w = Scratch::copy_of(arguments.output_adjoints[0]);
    if w.is_empty() {
        return;
    }
    Lu::new(arguments.inputs[0], n).solve_transposed(&mut w, k);
    add_scaled(b_adjoint, 1.0, &w);
    if !a_adjoint.is_empty() {
        scale(&mut w, -1.0);
        multiply(a_adjoint, Accum::Add, Factor::plain(&w), Factor::transposed(arguments.outputs[0]), [n, k, n]);
    }
}

fn run_determinant(arguments: Arguments) -> Result<(), Fault> {
    require_room(2, arguments.inputs[0].len())?;
    let [n, logarithm] = sizes(arguments.ints);
    let lu = Lu::new(arguments.inputs[0], n);
    arguments.outputs[0][0] = if logarithm != 0 {
        lu.diagonal().fold(0.0, |sum, pivot| sum + pivot.abs().ln())
    } else {
        lu.diagonal().zip(lu.exchanges()).map(|(pivot, (from, to))| if from == to { pivot } else { -pivot }).product()
    };
    Ok(())
}

fn pull_back_determinant(arguments: PullbackArguments) {
    let [n, logarithm] = sizes(arguments.ints);
    let &[seed] = arguments.output_adjoints[0] else { return };
    let weight = if logarithm != 0 { seed } else { seed * arguments.outputs[0][0] };
    let mut adjoint = Scratch::zeros(n * n);
    adjoint.iter_mut().step_by(n + 1).for_each(|entry| *entry = weight);
    Lu::new(arguments.inputs[0], n).solve_transposed(&mut adjoint, n);
    add_scaled(arguments.input_adjoints[0], 1.0, &adjoint);
}

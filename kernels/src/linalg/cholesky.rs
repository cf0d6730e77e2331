//! The Cholesky factorisation.

use std::mem::MaybeUninit;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use super::operands::{differentiable, each_mut, sizes};
use super::panels;
use super::product::multiply_views;
use super::scratch::{Scratch, require_room};
use super::triangular::subtract_from_lower;
use super::vector::{add_scaled, column, column_mut};
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// The lower triangular `L` with `L Lᵀ = A`. Rejects unless `A` is positive definite.
///
/// Ints: `n`. Input: `A` (n × n). Output: `L` (n × n, with zeros above the diagonal).
/// Only the lower triangle of `A` is read, and only it has an adjoint.
pub static CHOLESKY: Kernel = differentiable("cholesky", [1, 1, 1], run, pull_back);

/// Why [`CHOLESKY`] rejects.
pub const NOT_POSITIVE_DEFINITE: &str = "the matrix is not positive definite";

/// Matrices up to this order are factored a panel of columns at a time.
const PANEL_ORDER: usize = 224;

fn run(arguments: Arguments) -> Result<(), Fault> {
    require_room(3, arguments.inputs[0].len())?;
    let [n] = sizes(arguments.ints);
    let [l] = each_mut(arguments.outputs);
    l.copy_from_slice(arguments.inputs[0]);
    let is_definite = if n <= PANEL_ORDER { panels::factor(l, n) } else { factor_in_blocks(l, n) };
    for j in 1..n {
        column_mut(l, n, j)[..j].fill(0.0);
    }
    if is_definite { Ok(()) } else { Err(Fault::reject(NOT_POSITIVE_DEFINITE)) }
}

fn factor_in_blocks(l: &mut [f64], n: usize) -> bool {
    let need = cholesky_in_place_scratch::<f64>(n, Par::Seq, Default::default());
    let mut on_stack = [MaybeUninit::uninit(); 8192];
    let mut on_heap;
    let mut memory = MemStack::new(&mut on_stack);
    if !memory.can_hold(need) {
        on_heap = MemBuffer::new(need);
        memory = MemStack::new(&mut on_heap);
    }
    let l = MatMut::from_column_major_slice_mut(l, n, n);
    cholesky_in_place(l, Default::default(), Par::Seq, memory, Default::default()).is_ok()
}

fn pull_back(arguments: PullbackArguments) {
    let [n] = sizes(arguments.ints);
    let [a_adjoint] = each_mut(arguments.input_adjoints);
    let (l, seed) = (arguments.outputs[0], arguments.output_adjoints[0]);
    if seed.is_empty() || a_adjoint.is_empty() {
        return;
    }
    let mut adjoint = Scratch::copy_of(seed);
    if n <= PANEL_ORDER {
        panels::reverse(l, &mut adjoint, n);
    } else {
        let adjoint = MatMut::from_column_major_slice_mut(&mut adjoint, n, n);
        reverse_by_halves(MatRef::from_column_major_slice(l, n, n), adjoint);
    }
    for j in 0..n {
        add_scaled(&mut column_mut(a_adjoint, n, j)[j..], 1.0, &column(&adjoint, n, j)[j..]);
    }
}

/// As [`panels::reverse`], with nearly all the work in large products. The upper triangle is workspace.
fn reverse_by_halves(l: MatRef<f64>, mut adjoint: MatMut<f64>) {
    let n = l.nrows();
    if n <= PANEL_ORDER {
        let [mut packed_l, mut packed_adjoint] = [n * n; 2].map(Scratch::zeros);
        MatMut::from_column_major_slice_mut(&mut packed_l, n, n).copy_from(l);
        MatMut::from_column_major_slice_mut(&mut packed_adjoint, n, n).copy_from(adjoint.rb());
        panels::reverse(&packed_l, &mut packed_adjoint, n);
        return adjoint.copy_from(MatRef::from_column_major_slice(&packed_adjoint, n, n));
    }
    let half = (n / 2).next_multiple_of(4);
    let (l_top, _, l_side, l_bottom) = l.split_at(half, half);
    let (mut top, _, mut side, mut bottom) = adjoint.split_at_mut(half, half);
    reverse_by_halves(l_bottom, bottom.rb_mut());

    // The Schur complement's adjoint G acts as G + Gᵀ.
    for j in 0..n - half {
        bottom[(j, j)] *= 2.0;
        for i in 0..j {
            bottom[(i, j)] = bottom[(j, i)];
        }
    }
    multiply_views(side.rb_mut(), Accum::Add, -1.0, bottom.rb(), l_side);
    (0..n - half).for_each(|j| bottom[(j, j)] *= 0.5);

    solve_upper_triangular_in_place(l_top.transpose(), side.rb_mut().transpose_mut(), Par::Seq);
    subtract_from_lower(top.rb_mut(), side.rb().transpose(), l_side);
    reverse_by_halves(l_top, top);
}

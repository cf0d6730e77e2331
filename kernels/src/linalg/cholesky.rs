//! The Cholesky factorisation.

use std::mem::MaybeUninit;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use super::operands::{differentiable, each_mut, sizes};
use super::product::multiply_views;
use super::scratch::Scratch;
use super::triangular::subtract_from_lower;
use super::vector::{add_scaled, column, column_mut, dot, scale, two_columns};
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// The lower triangular `L` with `L Lᵀ = A`. Rejects unless `A` is positive definite.
///
/// Ints: `n`. Input: `A` (n × n). Output: `L` (n × n, with zeros above the diagonal).
/// Only the lower triangle of `A` is read, and only it has an adjoint.
pub static CHOLESKY: Kernel = differentiable("cholesky", [1, 1, 1], run, pull_back);

/// Plain loops factor matrices up to this order.
const PLAIN_ORDER: usize = 12;

fn run(arguments: Arguments) -> Result<(), Fault> {
    let [n] = sizes(arguments.ints);
    let [l] = each_mut(arguments.outputs);
    l.copy_from_slice(arguments.inputs[0]);
    let is_definite = if n <= PLAIN_ORDER { factor_plainly(l, n) } else { factor_in_blocks(l, n) };
    for j in 1..n {
        column_mut(l, n, j)[..j].fill(0.0);
    }
    if is_definite { Ok(()) } else { Err(Fault::reject("the matrix is not positive definite")) }
}

fn factor_plainly(l: &mut [f64], n: usize) -> bool {
    for j in 0..n {
        let (done, current) = l.split_at_mut(j * n);
        for i in j..n {
            current[i] -= (0..j).fold(0.0, |sum, k| sum + done[i + k * n] * done[j + k * n]);
        }
        let root = current[j].sqrt();
        if root == 0.0 || root.is_nan() {
            return false;
        }
        current[j] = root;
        scale(&mut current[j + 1..n], root.recip());
    }
    true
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
    if n <= PLAIN_ORDER {
        reverse_plainly(l, &mut adjoint, n);
    } else {
        let adjoint = MatMut::from_column_major_slice_mut(&mut adjoint, n, n);
        reverse_by_halves(MatRef::from_column_major_slice(l, n, n), adjoint);
    }
    for j in 0..n {
        add_scaled(&mut column_mut(a_adjoint, n, j)[j..], 1.0, &column(&adjoint, n, j)[j..]);
    }
}

/// Turns the lower triangle of `adjoint` from that of `L` into that of `A`, undoing a column at a time.
fn reverse_plainly(l: &[f64], adjoint: &mut [f64], n: usize) {
    for j in (0..n).rev() {
        let l = column(l, n, j);
        for k in j + 1..n {
            let (current, later) = two_columns(adjoint, n, j, k);
            let mut sum = 0.0;
            for i in k..n {
                current[i] -= later[i] * l[k];
                sum += later[i] * l[i];
            }
            current[k] -= sum;
        }
        let (upper, below) = column_mut(adjoint, n, j).split_at_mut(j + 1);
        let reciprocal = l[j].recip();
        scale(below, reciprocal);
        upper[j] = 0.5 * reciprocal * (upper[j] - dot(below, &l[j + 1..]));
    }
}

/// As [`reverse_plainly`], with nearly all the work in matrix products. The upper triangle is workspace.
fn reverse_by_halves(l: MatRef<f64>, mut adjoint: MatMut<f64>) {
    let n = l.nrows();
    if n <= PLAIN_ORDER {
        let [mut packed_l, mut packed_adjoint] = [[0.0; PLAIN_ORDER * PLAIN_ORDER]; 2];
        let lower_triangle = (0..n).flat_map(|j| (j..n).map(move |i| (i, j)));
        lower_triangle.clone().for_each(|(i, j)| {
            packed_l[i + j * n] = l[(i, j)];
            packed_adjoint[i + j * n] = adjoint[(i, j)];
        });
        reverse_plainly(&packed_l, &mut packed_adjoint, n);
        lower_triangle.for_each(|(i, j)| adjoint[(i, j)] = packed_adjoint[i + j * n]);
        return;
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

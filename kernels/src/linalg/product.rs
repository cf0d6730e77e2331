//! The matrix product.

use faer::reborrow::Reborrow;
use faer::{Accum, MatMut, MatRef, Par};

use super::operands::{differentiable, each_mut, sizes};
use super::tiles;
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// `C = A B`.
///
/// Ints: `m`, `k`, `n`. Inputs: `A` (m × k), `B` (k × n). Output: `C` (m × n).
pub static MATMUL: Kernel = differentiable("matmul", [3, 2, 1], run, pull_back);

/// Up to this many multiplications, plain loops finish before a tuned routine has started.
const PLAIN_WORK: usize = 32;

/// It does not pay to rearrange a factor whose entries are used only so often, or that has only so many.
const THIN: usize = 16;
const SMALL_FACTOR: usize = 48 * 48;

fn run(arguments: Arguments) -> Result<(), Fault> {
    let (a, b) = (arguments.inputs[0], arguments.inputs[1]);
    multiply(arguments.outputs[0], Accum::Replace, Factor::plain(a), Factor::plain(b), sizes(arguments.ints));
    Ok(())
}

fn pull_back(arguments: PullbackArguments) {
    let (a, b) = (arguments.inputs[0], arguments.inputs[1]);
    let adjoints = each_mut(arguments.input_adjoints);
    pull_back_product(a, b, arguments.output_adjoints[0], adjoints, sizes(arguments.ints));
}

/// Adds to the wanted adjoints of `a` and `b` what follows from `seed`, the adjoint of their product.
pub(super) fn pull_back_product(a: &[f64], b: &[f64], seed: &[f64], adjoints: [&mut [f64]; 2], [m, k, n]: [usize; 3]) {
    let [a_adjoint, b_adjoint] = adjoints;
    if seed.is_empty() {
        return;
    }
    if !a_adjoint.is_empty() {
        multiply(a_adjoint, Accum::Add, Factor::plain(seed), Factor::transposed(b), [m, n, k]);
    }
    if !b_adjoint.is_empty() {
        multiply(b_adjoint, Accum::Add, Factor::transposed(a), Factor::plain(seed), [k, m, n]);
    }
}

/// One side of a product: a column-major matrix or its transpose.
#[derive(Clone, Copy)]
pub(crate) struct Factor<'a> {
    values: &'a [f64],
    is_transposed: bool,
}

impl<'a> Factor<'a> {
    pub(crate) fn plain(values: &'a [f64]) -> Self {
        Self { values, is_transposed: false }
    }

    pub(crate) fn transposed(values: &'a [f64]) -> Self {
        Self { values, is_transposed: true }
    }

    fn strides(self, rows: usize, columns: usize) -> (usize, usize) {
        if self.is_transposed { (columns, 1) } else { (1, rows) }
    }

    #[inline(always)]
    fn columns<const N: usize>(self) -> [[f64; N]; N] {
        let (values, mut columns) = (&self.values[..N * N], [[0.0; N]; N]);
        for j in 0..N {
            for i in 0..N {
                columns[j][i] = if self.is_transposed { values[j + i * N] } else { values[i + j * N] };
            }
        }
        columns
    }

    #[inline]
    pub(super) fn view(self, rows: usize, columns: usize) -> MatRef<'a, f64> {
        // A vector lies both ways, and is described as contiguous along its length.
        if (self.is_transposed || rows == 1) && columns > 1 {
            MatRef::from_row_major_slice(self.values, rows, columns)
        } else {
            MatRef::from_column_major_slice(self.values, rows, columns)
        }
    }
}

/// Puts the product of `a` (m × k) and `b` (k × n) in `c`.
#[inline]
pub(crate) fn multiply(c: &mut [f64], mode: Accum, a: Factor, b: Factor, [m, k, n]: [usize; 3]) {
    if m == k && k == n && (2..=4).contains(&n) {
        [multiply_square::<2>, multiply_square::<3>, multiply_square::<4>][n - 2](c, mode, a, b);
    } else if m * k * n <= PLAIN_WORK {
        multiply_plainly(c, mode, a, b, [m, k, n]);
    } else if m == 1 {
        // A row of results is the transpose of a column.
        let (a, b) = (Factor::plain(a.values), Factor { is_transposed: !b.is_transposed, ..b });
        multiply_views(MatMut::from_column_major_slice_mut(c, n, 1), mode, 1.0, b.view(n, k), a.view(k, 1));
    } else {
        multiply_views(MatMut::from_column_major_slice_mut(c, m, n), mode, 1.0, a.view(m, k), b.view(k, n));
    }
}

fn multiply_square<const N: usize>(c: &mut [f64], mode: Accum, a: Factor, b: Factor) {
    let (a, b, c) = (a.columns::<N>(), b.columns::<N>(), &mut c[..N * N]);
    for j in 0..N {
        let mut sums = [0.0; N];
        for l in 0..N {
            for i in 0..N {
                sums[i] += a[l][i] * b[j][l];
            }
        }
        for i in 0..N {
            tiles::store(&mut c[i + j * N], mode, sums[i]);
        }
    }
}

fn multiply_plainly(c: &mut [f64], mode: Accum, a: Factor, b: Factor, [m, k, n]: [usize; 3]) {
    let (a_down, a_across) = a.strides(m, k);
    let (b_down, b_across) = b.strides(k, n);
    for j in 0..n {
        for i in 0..m {
            let term = |l| a.values[i * a_down + l * a_across] * b.values[l * b_down + j * b_across];
            tiles::store(&mut c[i + j * m], mode, (0..k).fold(0.0, |sum, l| sum + term(l)));
        }
    }
}

/// Puts `scale · a b` in `c`.
#[inline(always)]
pub(crate) fn multiply_views(c: MatMut<f64>, mode: Accum, scale: f64, a: MatRef<f64>, b: MatRef<f64>) {
    let ((m, k), n) = (a.shape(), b.ncols());
    let is_modest = n.min(k) <= THIN || m * k <= SMALL_FACTOR;
    // The library's product has no SIMD on WebAssembly.
    if (is_modest || cfg!(target_family = "wasm")) && tiles::accepts(c.rb(), a, b) {
        tiles::multiply(c, mode, scale, a, b);
    } else {
        faer::linalg::matmul::matmul(c, mode, a, b, scale, Par::Seq);
    }
}

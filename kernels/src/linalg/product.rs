//! The matrix product.

use std::ops::Range;

use faer::reborrow::Reborrow;
use faer::{Accum, MatMut, MatRef, Par};

use super::operands::{differentiable, each_mut, sizes};
use super::tiles;
use crate::{Arguments, Fault, Kernel, PullbackArguments, Threads};

/// `C = A B`.
///
/// Ints: `m`, `k`, `n`. Inputs: `A` (m × k), `B` (k × n). Output: `C` (m × n).
pub static MATMUL: Kernel = differentiable("matmul", [3, 2, 1], run, pull_back);

/// `C = A B`, where each factor lies within a longer array.
///
/// Ints: `m`, `k`, `n`; then for each factor, where it starts, and 1 if it is its transpose that lies there, or else 0.
/// Inputs: the two arrays. Output: `C` (m × n).
pub static MATMUL_WITHIN: Kernel = differentiable("matmul_within", [7, 2, 1], run_within, pull_back_within);

/// Whether a kernel is a matrix product. One never fails, and its pullback does not read its output.
pub fn is_product(kernel: &Kernel) -> bool {
    kernel == &MATMUL || kernel == &MATMUL_WITHIN
}

/// Up to this many multiplications, plain loops finish before a tuned routine has started.
const PLAIN_WORK: usize = 32;

/// It does not pay to rearrange a factor whose entries are used only so often, or that has only so many.
const THIN: usize = 16;
const SMALL_FACTOR: usize = 48 * 48;

/// A product of so many multiplications takes some ten microseconds, which repays sharing it between threads.
const SHARED_WORK: usize = 150_000;
/// Each piece rearranges one whole factor, so beyond the first two, pieces have at least this many rows or columns.
const PIECE: usize = 192;
/// Pieces are cut at multiples of this, which the tiles of every routine divide.
const GRAIN: usize = 12;

fn run(arguments: Arguments) -> Result<(), Fault> {
    let (a, b) = (Factor::plain(arguments.inputs[0]), Factor::plain(arguments.inputs[1]));
    multiply_on(arguments.threads, arguments.outputs[0], Accum::Replace, a, b, sizes(arguments.ints));
    Ok(())
}

fn pull_back(arguments: PullbackArguments) {
    let factors = [0, 1].map(|side| Factor::plain(arguments.inputs[side]));
    let adjoints = each_mut(arguments.input_adjoints);
    pull_back_on(arguments.threads, factors, arguments.output_adjoints[0], adjoints, sizes(arguments.ints));
}

/// The factors of [`MATMUL_WITHIN`], and where they lie.
fn windows<'a>(ints: &[i64], arrays: &[&'a [f64]]) -> [(Factor<'a>, Range<usize>); 2] {
    let [m, k, n, a_start, a_flag, b_start, b_flag] = sizes(ints);
    [(arrays[0], a_start..a_start + m * k, a_flag), (arrays[1], b_start..b_start + k * n, b_flag)]
        .map(|(array, place, flag)| (Factor { values: &array[place.clone()], is_transposed: flag != 0 }, place))
}

fn run_within(arguments: Arguments) -> Result<(), Fault> {
    let [(a, _), (b, _)] = windows(arguments.ints, arguments.inputs);
    multiply_on(arguments.threads, arguments.outputs[0], Accum::Replace, a, b, sizes(arguments.ints));
    Ok(())
}

fn pull_back_within(arguments: PullbackArguments) {
    let [(a, a_place), (b, b_place)] = windows(arguments.ints, arguments.inputs);
    let [a_adjoint, b_adjoint] = each_mut(arguments.input_adjoints);
    let adjoints = [a_adjoint.get_mut(a_place), b_adjoint.get_mut(b_place)].map(Option::unwrap_or_default);
    pull_back_on(arguments.threads, [a, b], arguments.output_adjoints[0], adjoints, sizes(arguments.ints));
}

/// Adds to the wanted adjoints of `a` and `b` what follows from `seed`, the adjoint of their product.
pub(super) fn pull_back_product(a: &[f64], b: &[f64], seed: &[f64], adjoints: [&mut [f64]; 2], sizes: [usize; 3]) {
    pull_back_on(Threads::ONE, [a, b].map(Factor::plain), seed, adjoints, sizes);
}

/// Each adjoint lies as its factor does.
#[inline(always)]
fn pull_back_on(threads: Threads, [a, b]: [Factor; 2], seed: &[f64], adjoints: [&mut [f64]; 2], [m, k, n]: [usize; 3]) {
    let ([a_adjoint, b_adjoint], seed) = (adjoints, Factor::plain(seed));
    if seed.values.is_empty() {
        return;
    }
    if !a_adjoint.is_empty() {
        let (left, right, sizes) =
            if a.is_transposed { (b, seed.flipped(), [k, n, m]) } else { (seed, b.flipped(), [m, n, k]) };
        multiply_on(threads, a_adjoint, Accum::Add, left, right, sizes);
    }
    if !b_adjoint.is_empty() {
        let (left, right, sizes) =
            if b.is_transposed { (seed.flipped(), a, [n, m, k]) } else { (a.flipped(), seed, [k, m, n]) };
        multiply_on(threads, b_adjoint, Accum::Add, left, right, sizes);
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

    fn flipped(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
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
        let (a, b) = (Factor::plain(a.values), b.flipped());
        multiply_views(MatMut::from_column_major_slice_mut(c, n, 1), mode, 1.0, b.view(n, k), a.view(k, 1));
    } else {
        multiply_views(MatMut::from_column_major_slice_mut(c, m, n), mode, 1.0, a.view(m, k), b.view(k, n));
    }
}

/// Like [`multiply`]. A large product is cut into pieces by its sizes alone, so that threads cannot change its rounding.
#[inline(always)]
fn multiply_on(threads: Threads, c: &mut [f64], mode: Accum, a: Factor, b: Factor, [m, k, n]: [usize; 3]) {
    if cfg!(target_family = "wasm") || m.min(k).min(n) <= THIN || (m * k).saturating_mul(n) < SHARED_WORK {
        return multiply(c, mode, a, b, [m, k, n]);
    }
    multiply_in_pieces(threads, MatMut::from_column_major_slice_mut(c, m, n), mode, a.view(m, k), b.view(k, n));
}

#[inline(never)]
fn multiply_in_pieces(threads: Threads, c: MatMut<f64>, mode: Accum, a: MatRef<f64>, b: MatRef<f64>) {
    // Whole columns lie together, so they are preferred.
    let by_columns = 2 * c.ncols() >= c.nrows();
    let len = if by_columns { c.ncols() } else { c.nrows() };
    let size = len.div_ceil(1 << (len / PIECE).max(2).ilog2()).next_multiple_of(GRAIN);
    let mut rest = Some(c);
    let pieces = (0..len).step_by(size).map(move |start| {
        let (c, size) = (rest.take().expect("each piece leaves the rest"), size.min(len - start));
        let (c, after) = if by_columns { c.split_at_col_mut(size) } else { c.split_at_row_mut(size) };
        rest = Some(after);
        if by_columns { (c, a, b.subcols(start, size)) } else { (c, a.subrows(start, size), b) }
    });
    threads.for_each(pieces, |(c, a, b)| faer::linalg::matmul::matmul(c, mode, a, b, 1.0, Par::Seq));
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

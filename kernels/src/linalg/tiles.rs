//! Products that read their factors where they lie, and sum one tile of the result at a time in registers.
//!
//! They serve where rearranging the factors first would not repay its cost: small matrices, and thin results.

use std::ops::Range;
use std::slice;

use faer::{Accum, MatMut, MatRef};
use pulp::{Scalar, Simd, WithSimd};

use crate::dispatch::{compiled_for, dispatch_wide};
use crate::lanes::Lanes;

/// A large matrix is read so many columns at a time, which is few enough for the processor to fetch them ahead.
const STREAMS: usize = 16;

/// The entries of a matrix that is not large.
const CACHED: usize = 8192;

/// From this many reals in a line on, the widest registers pay.
const LONG: usize = 32;

/// Whether the operands are contiguous in the directions in which [`multiply`] would load registers.
#[inline]
pub(super) fn accepts(c: MatRef<f64>, a: MatRef<f64>, b: MatRef<f64>) -> bool {
    c.row_stride() == 1 && (a.row_stride() == 1 || (a.col_stride() == 1 && b.row_stride() == 1 && b.nrows() > 0))
}

/// Puts `scale · a b` in `c`.
#[inline(always)]
pub(super) fn multiply(c: MatMut<f64>, mode: Accum, scale: f64, a: MatRef<f64>, b: MatRef<f64>) {
    assert!(c.shape() == (a.nrows(), b.ncols()) && a.ncols() == b.nrows() && accepts(c.as_ref(), a, b));
    let is_long = if a.row_stride() == 1 { a.nrows() } else { a.ncols() } >= LONG;
    dispatch_wide(is_long, &mut Product { c, mode, scale, a, b, rows: 0..0, columns: 0..1, terms: 0..a.ncols() });
}

/// Operands that are as [`multiply`] requires, and the part of the work that is in hand.
struct Product<'a> {
    c: MatMut<'a, f64>,
    mode: Accum,
    scale: f64,
    a: MatRef<'a, f64>,
    b: MatRef<'a, f64>,
    rows: Range<usize>,
    columns: Range<usize>,
    terms: Range<usize>,
}

/// Splits `0..len` into runs of equal pieces of at most `MOST`, and gives the size of each run's pieces.
/// Only a `len` of 1 has a piece of 1.
#[inline(always)]
fn for_each_run<const MOST: usize>(len: usize, mut visit: impl FnMut(Range<usize>, usize)) {
    let mut start = 0;
    while start < len {
        let left = len - start;
        let (size, count) = match left {
            _ if left <= MOST => (left, 1),
            _ if left == MOST + 1 => (MOST - 1, 1),
            _ => (MOST, left / MOST - usize::from(left % MOST == 1)),
        };
        visit(start..start + size * count, size);
        start += size * count;
    }
}

impl WithSimd for &mut Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let ((m, k), n, is_by_columns) = (self.a.shape(), self.c.ncols(), self.a.row_stride() == 1);
        if S::F64_LANES > 1 && (if is_by_columns { m } else { k }) < S::F64_LANES {
            return Simd::vectorize(Scalar::new(), self);
        }
        let height = if is_by_columns { m.div_ceil(S::F64_LANES) } else { m };
        let depth = if is_by_columns && m * k > CACHED { STREAMS * n.div_ceil(2).max(1) } else { k };
        self.terms = 0..k.min(depth);
        loop {
            if n == 1 {
                for_each_run::<8>(height, |rows, height| self.sweep(simd, rows, height, 1));
            } else {
                for_each_run::<4>(n, |columns, width| {
                    self.columns = columns;
                    for_each_run::<3>(height, |rows, height| self.sweep(simd, rows, height, width));
                });
            }
            if self.terms.end == k {
                return;
            }
            (self.terms, self.mode) = (self.terms.end..k.min(self.terms.end + depth), Accum::Add);
        }
    }
}

type Sweep<'a, S> = fn(&mut Product<'a>, S);

#[expect(clippy::needless_range_loop, reason = "the indices are also places in the matrices")]
impl<'a> Product<'a> {
    /// Covers these rows of the columns in hand with tiles of one shape. None has more sums than there are registers.
    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, rows: Range<usize>, height: usize, width: usize) {
        macro_rules! instances {
            ($($width:literal: $($height:literal)*),*) => {
                [$(&[$(Self::sweep_with::<S, $height, $width>),*]),*]
            };
        }
        let instances: [&[Sweep<'a, S>]; 4] = instances!(1: 1 2 3 4 5 6 7 8, 2: 1 2 3, 3: 1 2 3, 4: 1 2 3);
        self.rows = rows;
        instances[width - 1][height - 1](self, simd);
    }

    /// Each shape has a function to itself, where the compiler finds a register for everything.
    fn sweep_with<S: Simd, const HEIGHT: usize, const WIDTH: usize>(&mut self, simd: S) {
        compiled_for(
            simd,
            #[inline(always)]
            move || {
                // The compiler can tell that stores leave a local copy alone.
                let Self { mode, scale, a, b, .. } = *self;
                let (rows, columns, terms) = (self.rows.clone(), self.columns.clone(), self.terms.clone());
                Product { c: self.c.as_mut(), mode, scale, a, b, rows, columns, terms }.cover::<S, HEIGHT, WIDTH>(simd);
            },
        );
    }

    #[inline(always)]
    fn cover<S: Simd, const HEIGHT: usize, const WIDTH: usize>(&mut self, simd: S) {
        let (first, down) = (self.rows.start, self.rows.len() / HEIGHT);
        let (left, across) = if WIDTH == 1 { (0, 1) } else { (self.columns.start, self.columns.len() / WIDTH) };
        if self.a.row_stride() == 1 {
            for i in 0..down {
                for j in 0..across {
                    self.combine::<S, HEIGHT, WIDTH>(simd, (first + i * HEIGHT) * S::F64_LANES, left + j * WIDTH);
                }
            }
        } else {
            // This is the pullback of the other, which has left its last columns in the cache.
            for i in (0..down).rev() {
                for j in 0..across {
                    self.project::<S, HEIGHT, WIDTH>(simd, first + i * HEIGHT, left + j * WIDTH);
                }
            }
        }
    }

    /// Combines columns of `a` into the tile at `(i, j)`. Its height counts registers.
    #[inline(always)]
    fn combine<S: Simd, const HEIGHT: usize, const WIDTH: usize>(&mut self, simd: S, i: usize, j: usize) {
        let Self { a, b, mode, scale, .. } = *self;
        let (c, len) = (self.c.as_ref(), Lanes::<S, HEIGHT>::LEN.min(a.nrows() - i));
        let zero = Lanes::<S, HEIGHT>::filled(simd, 0.0);
        let mut sums = [zero; WIDTH];
        // SAFETY: the tile is within `c`, the terms are within the factors, and `c` and `a` have contiguous columns.
        // A tile is one register high only if the matrix is, so none has less than a register of rows.
        unsafe {
            for l in self.terms.clone() {
                let column = Lanes::read(simd, address(a, 0, l).add(i), len);
                for w in 0..WIDTH {
                    sums[w] = column.scale_add(*address(b, l, j + w), sums[w]);
                }
            }
            for w in 0..WIDTH {
                let c = address(c, 0, j + w).add(i).cast_mut();
                let before = if mode == Accum::Add { Lanes::read(simd, c, len) } else { zero };
                sums[w].scale_add(scale, before).write(c, len);
            }
        }
    }

    /// Takes the inner products, with rows of `a`, of the tile at `(i, j)`.
    #[inline(always)]
    fn project<S: Simd, const HEIGHT: usize, const WIDTH: usize>(&mut self, simd: S, i: usize, j: usize) {
        let (k, zero) = (self.a.ncols(), Lanes::<S, 1>::filled(simd, 0.0));
        let mut sums = [[zero; HEIGHT]; WIDTH];
        // The first register takes only the terms that do not fill one.
        let odd = (k - 1) % S::F64_LANES + 1;
        let is_odd = Lanes::load(simd, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]).below(odd as f64);
        // SAFETY: the tile is within `c`, whose columns are contiguous, as are those of `b` and the rows of `a`.
        unsafe {
            let a = |r, l| Lanes::read(simd, address(self.a, i + r, 0).add(l), S::F64_LANES);
            let b = |w, l| Lanes::read(simd, address(self.b, 0, j + w).add(l), S::F64_LANES);
            for w in 0..WIDTH {
                for r in 0..HEIGHT {
                    sums[w][r] = Lanes::<S, 1>::mul_add(a(r, 0), b(w, 0), zero).where_else(is_odd, zero);
                }
            }
            for register in 0..(k - 1) / S::F64_LANES {
                let l = odd + register * S::F64_LANES;
                for w in 0..WIDTH {
                    for r in 0..HEIGHT {
                        sums[w][r] = a(r, l).mul_add(b(w, l), sums[w][r]);
                    }
                }
            }
            let (mode, scale) = (self.mode, self.scale);
            for w in 0..WIDTH {
                let c = slice::from_raw_parts_mut(address(self.c.as_ref(), i, j + w).cast_mut(), HEIGHT);
                for r in 0..HEIGHT {
                    store(&mut c[r], mode, scale * sums[w][r].sum());
                }
            }
        }
    }
}

#[inline(always)]
fn address(matrix: MatRef<f64>, i: usize, j: usize) -> *const f64 {
    matrix.as_ptr().wrapping_offset(i as isize * matrix.row_stride() + j as isize * matrix.col_stride())
}

#[inline(always)]
pub(super) fn store(place: &mut f64, mode: Accum, value: f64) {
    *place = if mode == Accum::Add { *place + value } else { value };
}

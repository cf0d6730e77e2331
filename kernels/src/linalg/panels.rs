//! The Cholesky factorisation of a modest matrix and its pullback, a panel of columns at a time.
//!
//! A panel has a small `corner` on the diagonal, which is worked on in registers, and a `side` below that. The first
//! panel takes the odd columns, so that every side has a multiple of [`WIDTH`] rows. Upper triangles are workspace.

use std::array;

use faer::{Accum, MatMut, MatRef};

use super::tiles;
use crate::dispatch::vectorised;

const WIDTH: usize = 4;

/// The columns of the lower triangle of a panel's corner.
type Corner = [[f64; WIDTH]; WIDTH];

/// Columns `start..start + width` of a matrix of order `n`.
#[derive(Clone, Copy)]
struct Panel {
    n: usize,
    start: usize,
    width: usize,
}

fn panels(n: usize) -> impl DoubleEndedIterator<Item = Panel> {
    (0..n.div_ceil(WIDTH)).rev().map(move |later| {
        let end = n - later * WIDTH;
        Panel { n, start: end.saturating_sub(WIDTH), width: end.min(WIDTH) }
    })
}

/// Overwrites the lower triangle of a matrix with that of its factor, and tells whether it is positive definite.
pub(super) fn factor(l: &mut [f64], n: usize) -> bool {
    panels(n).all(|panel| {
        let Panel { start, width, .. } = panel;
        if start > 0 {
            let (_, _, done, rest) = MatMut::from_column_major_slice_mut(l, n, n).split_at_mut(start, start);
            let done = done.as_ref();
            tiles::multiply(rest.subcols_mut(0, width), Accum::Add, -1.0, done, done.subrows(0, width).transpose());
        }
        panel.specialised(
            #[inline(always)]
            |panel| panel.factor(l),
        )
    })
}

/// Turns the lower triangle of `adjoint` from that of the factor `l` into that of the matrix.
///
/// Until the end, the finished part holds `G + Gᵀ` for its adjoint `G`, since that is how it acts on earlier columns.
pub(super) fn reverse(l: &[f64], adjoint: &mut [f64], n: usize) {
    for panel in panels(n).rev() {
        let (Panel { start, width, .. }, end) = (panel, panel.end());
        if end < n {
            let l_side = MatRef::from_column_major_slice(l, n, n).submatrix(end, start, n - end, width);
            let (_, _, side, finished) = panel.split(adjoint);
            tiles::multiply(side, Accum::Add, -1.0, finished.as_ref(), l_side);
            panel.specialised(
                #[inline(always)]
                |panel| panel.reverse_side(l, adjoint),
            );
            let (corner, mirrored_side, ..) = panel.split(adjoint);
            tiles::multiply(corner, Accum::Add, -1.0, mirrored_side.as_ref(), l_side);
        }
        panel.specialised(
            #[inline(always)]
            |panel| panel.reverse_corner(l, adjoint),
        );
    }
    (0..n).for_each(|j| adjoint[j + j * n] *= 0.5);
}

impl Panel {
    #[inline(always)]
    fn end(self) -> usize {
        self.start + self.width
    }

    /// Runs `work` with a constant width, on the widest registers.
    #[inline(always)]
    fn specialised<T>(self, mut work: impl FnMut(Self) -> T) -> T {
        vectorised(
            #[inline(always)]
            move || match self.width {
                1 => work(Self { width: 1, ..self }),
                2 => work(Self { width: 2, ..self }),
                3 => work(Self { width: 3, ..self }),
                _ => work(Self { width: WIDTH, ..self }),
            },
        )
    }

    /// The corner, what is right of it, the side, and what is right of that.
    #[inline(always)]
    fn split(self, matrix: &mut [f64]) -> (MatMut<'_, f64>, MatMut<'_, f64>, MatMut<'_, f64>, MatMut<'_, f64>) {
        let matrix = MatMut::from_column_major_slice_mut(matrix, self.n, self.n);
        matrix.get_mut(self.start.., self.start..).split_at_mut(self.width, self.width)
    }

    /// Where entry `(i, j)` is, counting from the top of the corner.
    #[inline(always)]
    fn at(self, i: usize, j: usize) -> usize {
        self.start + i + (self.start + j) * self.n
    }

    #[inline(always)]
    fn corner(self, matrix: &[f64]) -> Corner {
        let mut corner = Corner::default();
        for j in 0..self.width {
            corner[j][..self.width].copy_from_slice(&matrix[self.at(0, j)..][..self.width]);
        }
        corner
    }

    /// The columns of the [`WIDTH`] rows from `row`.
    #[inline(always)]
    fn block(self, matrix: &[f64], row: usize) -> Corner {
        let mut block = Corner::default();
        for j in 0..self.width {
            block[j].copy_from_slice(&matrix[self.at(row, j)..][..WIDTH]);
        }
        block
    }

    /// Factors the corner and divides the side by it, once the earlier columns have been subtracted.
    #[inline(always)]
    fn factor(self, l: &mut [f64]) -> bool {
        let (mut corner, mut reciprocals) = (self.corner(l), [0.0; WIDTH]);
        let mut is_definite = true;
        for j in 0..self.width {
            let (column, pivot) = (corner[j], corner[j][j]);
            is_definite &= pivot > 0.0;
            let root = pivot.sqrt();
            reciprocals[j] = root.recip();
            for k in j + 1..self.width {
                // Dividing by the pivot spares the next column the wait for the root.
                let weight = column[k] / pivot;
                for i in k..self.width {
                    corner[k][i] -= column[i] * weight;
                }
                corner[j][k] *= reciprocals[j];
            }
            corner[j][j] = root;
            l[self.at(0, j)..][..self.width].copy_from_slice(&corner[j][..self.width]);
        }
        for row in (self.width..self.n - self.start).step_by(WIDTH) {
            let mut block = self.block(l, row);
            for j in 0..self.width {
                for k in 0..j {
                    block[j] = less_scaled(block[j], corner[k][j], block[k]);
                }
                block[j] = scaled(block[j], reciprocals[j]);
                l[self.at(row, j)..][..WIDTH].copy_from_slice(&block[j]);
            }
        }
        is_definite
    }

    /// Divides the adjoint's side by the corner of `l`, and mirrors it in the diagonal.
    #[inline(always)]
    fn reverse_side(self, l: &[f64], adjoint: &mut [f64]) {
        let corner = self.corner(l);
        let reciprocals: [f64; WIDTH] = array::from_fn(|j| corner[j][j].recip());
        for row in (self.width..self.n - self.start).step_by(WIDTH) {
            let mut block = self.block(adjoint, row);
            for j in (0..self.width).rev() {
                for k in j + 1..self.width {
                    block[j] = less_scaled(block[j], corner[j][k], block[k]);
                }
                block[j] = scaled(block[j], reciprocals[j]);
                adjoint[self.at(row, j)..][..WIDTH].copy_from_slice(&block[j]);
            }
            for i in 0..WIDTH {
                let mirrored = &mut adjoint[self.at(0, row + i)..][..self.width];
                for j in 0..self.width {
                    mirrored[j] = block[j][i];
                }
            }
        }
    }

    /// Undoes the factorisation of the corner, a column at a time.
    #[inline(always)]
    fn reverse_corner(self, l: &[f64], adjoint: &mut [f64]) {
        let (l, mut corner) = (self.corner(l), self.corner(adjoint));
        for j in (0..self.width).rev() {
            let reciprocal = l[j][j].recip();
            // The diagonal entry needs the mirror images of those below it.
            for i in (j..self.width).rev() {
                let mut entry = corner[j][i];
                for k in (j + 1..self.width).rev() {
                    entry -= corner[k][i] * l[j][k];
                }
                corner[j][i] = entry * reciprocal;
                corner[i][j] = corner[j][i];
            }
        }
        for j in 0..self.width {
            adjoint[self.at(0, j)..][..self.width].copy_from_slice(&corner[j][..self.width]);
        }
    }
}

#[inline(always)]
fn scaled(x: [f64; WIDTH], factor: f64) -> [f64; WIDTH] {
    array::from_fn(|i| x[i] * factor)
}

#[inline(always)]
fn less_scaled(y: [f64; WIDTH], weight: f64, x: [f64; WIDTH]) -> [f64; WIDTH] {
    array::from_fn(|i| y[i] - weight * x[i])
}

//! Lower triangular matrices, and the Cholesky factorisation.

use std::collections::TryReserveError;

use crate::vector::{add_scaled, dot};

/// A pivot that keeps no more than this share of its diagonal element is lost in that element's error.
const SINGULAR: f64 = 1e-10;

/// A lower triangular matrix, or the lower half of a symmetric one, packed row after row.
#[derive(Clone, Debug)]
pub(crate) struct Triangle {
    size: usize,
    elements: Vec<f64>,
}

/// Whether a Cholesky factorisation can go on from a `pivot`, which is what remains of a `diagonal` element.
pub(super) fn is_sound_pivot(pivot: f64, diagonal: f64) -> bool {
    pivot > SINGULAR * diagonal.abs() && pivot.is_finite()
}

/// Where a row begins.
fn offset(row: usize) -> usize {
    row.saturating_mul(row + 1) / 2
}

impl Triangle {
    pub fn zeros(size: usize) -> Result<Self, TryReserveError> {
        let mut elements = Vec::new();
        elements.try_reserve_exact(offset(size))?;
        elements.resize(offset(size), 0.0);
        Ok(Self { size, elements })
    }

    /// A small matrix with these entries, by row and column.
    pub fn of(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let places = (0..size).flat_map(|row| (0..=row).map(move |column| (row, column)));
        Self { size, elements: places.map(|(row, column)| entry(row, column)).collect() }
    }

    /// Adds the symmetric part of a matrix whose only column that is not zero is this one.
    pub fn add_column(&mut self, index: usize, column: &[f64]) {
        for (other, x) in column.iter().enumerate() {
            self.elements[offset(index.max(other)) + index.min(other)] += if other == index { *x } else { x / 2.0 };
        }
    }

    /// The `L` of a symmetric `L Lᵀ`, or else the first row with which the matrix is not positive definite.
    pub fn cholesky(mut self) -> Result<Self, usize> {
        for i in 0..self.size {
            let (above, row) = self.elements.split_at_mut(offset(i));
            for j in 0..i {
                let other = &above[offset(j)..][..=j];
                row[j] = (row[j] - dot(&row[..j], other)) / other[j];
            }
            let pivot = row[i] - dot(&row[..i], &row[..i]);
            if !is_sound_pivot(pivot, row[i]) {
                return Err(i);
            }
            row[i] = pivot.sqrt();
        }
        Ok(self)
    }

    /// A row, as far as the diagonal.
    pub fn row(&self, index: usize) -> &[f64] {
        &self.elements[offset(index)..][..=index]
    }

    pub fn log_determinant(&self) -> f64 {
        (0..self.size).map(|i| self.row(i)[i].ln()).sum()
    }

    /// Replaces `x` by `L⁻¹ x`.
    pub fn solve(&self, x: &mut [f64]) {
        for i in 0..self.size {
            let row = self.row(i);
            x[i] = (x[i] - dot(&row[..i], x)) / row[i];
        }
    }

    /// Replaces `x` by `L⁻ᵀ x`.
    pub fn solve_transposed(&self, x: &mut [f64]) {
        for i in (0..self.size).rev() {
            let (row, (earlier, rest)) = (self.row(i), x.split_at_mut(i));
            rest[0] /= row[i];
            add_scaled(earlier, -rest[0], row);
        }
    }
}

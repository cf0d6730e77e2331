//! The dense precision matrix of the Laplace approximation, which may have thousands of rows.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{MatMut, MatRef, Par};

use super::triangle::is_sound_pivot;

/// The Cholesky factor `L` of a precision `L Lᵀ`, in the lower half of a square matrix.
pub(super) struct Precision {
    size: usize,
    columns: Vec<f64>,
}

impl Precision {
    /// Factors the symmetric part of a matrix, or else gives the first row with which that is not positive definite.
    pub fn factor(size: usize, mut columns: Vec<f64>) -> Result<Self, usize> {
        let mut matrix = MatMut::from_column_major_slice_mut(&mut columns, size, size);
        for column in 0..size {
            for row in column + 1..size {
                matrix[(row, column)] = matrix[(row, column)].midpoint(matrix[(column, row)]);
            }
        }
        let diagonal: Vec<f64> = (0..size).map(|i| matrix[(i, i)]).collect();
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
        let scratch = MemStack::new(&mut scratch);
        let factored =
            match cholesky_in_place(matrix.as_mut(), Default::default(), Par::Seq, scratch, Default::default()) {
                Ok(_) => size,
                Err(LltError::NonPositivePivot { index }) => index,
            };
        match (0..size).find(|&i| i == factored || !is_sound_pivot(matrix[(i, i)].powi(2), diagonal[i])) {
            Some(row) => Err(row),
            None => Ok(Self { size, columns }),
        }
    }

    /// Turns `count` vectors of standard normal noise, laid end to end, into draws with this precision and mean zero.
    pub fn correlate(&self, noise: &mut [f64], count: usize) {
        let factor = MatRef::from_column_major_slice(&self.columns, self.size, self.size);
        let noise = MatMut::from_column_major_slice_mut(noise, self.size, count);
        solve_upper_triangular_in_place(factor.transpose(), noise, Par::Seq);
    }
}

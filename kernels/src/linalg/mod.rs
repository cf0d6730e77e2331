//! Linear algebra, Fourier transforms and sorting: the few kernels from which Stan's matrix functions are composed.
//!
//! Matrices are column-major and may be empty. A complex entry is two reals, the real part first.

mod cholesky;
mod eigen;
mod exponential;
mod fourier;
pub(crate) mod lu;
mod matrix;
pub(crate) mod operands;
mod panels;
mod phase;
pub(crate) mod product;
mod qr;
mod schur;
pub(crate) mod scratch;
mod sort;
mod svd;
mod symmetric_eigen;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod tiles;
mod triangular;
mod unitary;
pub(crate) mod vector;

pub use cholesky::{CHOLESKY, NOT_POSITIVE_DEFINITE};
pub use eigen::{EIGEN, EIGEN_COMPLEX};
pub use exponential::MATRIX_EXP;
pub use fourier::FFT;
pub use lu::{DETERMINANT, SOLVE};
pub use product::{MATMUL, MATMUL_WITHIN, is_product};
pub use qr::QR;
pub use schur::SCHUR;
pub use sort::SORT_ORDER;
pub use svd::{SVD, SVD_COMPLEX};
pub use symmetric_eigen::{EIGEN_HERMITIAN, EIGEN_SYMMETRIC};
pub use triangular::SOLVE_TRIANGULAR;

use crate::Kernel;

pub(crate) static KERNELS: &[&Kernel] = &[
    &MATMUL,
    &MATMUL_WITHIN,
    &CHOLESKY,
    &SOLVE_TRIANGULAR,
    &SOLVE,
    &DETERMINANT,
    &EIGEN_SYMMETRIC,
    &EIGEN_HERMITIAN,
    &EIGEN,
    &EIGEN_COMPLEX,
    &SCHUR,
    &QR,
    &SVD,
    &SVD_COMPLEX,
    &MATRIX_EXP,
    &FFT,
    &SORT_ORDER,
];

/// An iterative decomposition that takes more steps than this has failed.
const STEPS_PER_EIGENVALUE: usize = 40;

/// Writes the factors of a decomposition, or NaN if there is none.
fn write_or_nan<const N: usize>(outputs: &mut [&mut [f64]], factors: Option<[&[f64]; N]>) {
    for (i, output) in outputs.iter_mut().enumerate() {
        match factors {
            Some(factors) => output.copy_from_slice(factors[i]),
            None => output.fill(f64::NAN),
        }
    }
}

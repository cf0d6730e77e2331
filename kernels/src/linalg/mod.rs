//! Linear algebra, Fourier transforms and sorting: the few kernels from which Stan's matrix functions are composed.
//!
//! Matrices are column-major and may be empty. A complex entry is two reals, the real part first.

mod cholesky;
mod lu;
mod matrix;
mod matvec;
pub(crate) mod operands;
mod phase;
pub(crate) mod product;
pub(crate) mod scratch;
mod sort;
mod symmetric_eigen;
mod triangular;
mod unitary;
pub(crate) mod vector;

pub use cholesky::CHOLESKY;
pub use lu::{DETERMINANT, SOLVE};
pub use product::MATMUL;
pub use sort::SORT_ORDER;
pub use symmetric_eigen::{EIGEN_HERMITIAN, EIGEN_SYMMETRIC};
pub use triangular::SOLVE_TRIANGULAR;

use crate::Kernel;

pub(crate) static KERNELS: &[&Kernel] = &[
    &MATMUL,
    &CHOLESKY,
    &SOLVE_TRIANGULAR,
    &SOLVE,
    &DETERMINANT,
    &EIGEN_SYMMETRIC,
    &EIGEN_HERMITIAN,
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

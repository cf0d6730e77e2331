//! Linear algebra.

mod checks;
mod cholesky;

pub(super) use checks::{
    require_each, require_lower_triangular, require_multiplicable, require_square, require_symmetric,
};
pub(super) use cholesky::{cholesky, log_determinant_triangular, solve_lower, solve_lower_transposed};

use super::Registry;

pub(super) fn register(_: &mut Registry) {}

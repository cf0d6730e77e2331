//! The convention that settles the free phase of a complex unit vector: its first significant entry is real.

use super::matrix::{Matrix, Scalar, inner};

fn anchor<T: Scalar>(vector: &[T]) -> usize {
    vector.iter().position(|entry| entry.modulus() > 1e-8).unwrap_or(0)
}

/// The smallest turn that brings `vector` into the convention. It is 1 for a real vector.
pub(super) fn correction<T: Scalar>(vector: &[T]) -> T {
    let phase = vector[anchor(vector)].phase();
    phase.conjugate().times(phase.real().phase())
}

/// `⟨vector, adjoint⟩` less its real part: how strongly the objective depends on the vector's phase.
pub(super) fn sensitivity<T: Scalar>(vector: &[T], adjoint: &[T]) -> T {
    let overlap = inner(vector, adjoint);
    overlap - overlap.real().into()
}

/// Accounts in `adjoint` for the correction, after which formulas that ignore phase apply.
pub(super) fn pull_back<T: Scalar>(vector: &[T], adjoint: &mut [T], sensitivity: T) {
    let anchor = anchor(vector);
    adjoint[anchor] -= sensitivity / vector[anchor];
}

/// [`pull_back`] for each of a matrix's columns.
pub(super) fn pull_back_columns<T: Scalar>(vectors: &Matrix<T>, adjoint: &mut Matrix<T>) {
    for j in 0..vectors.columns {
        let sensitivity = sensitivity(vectors.column(j), adjoint.column(j));
        pull_back(vectors.column(j), adjoint.column_mut(j), sensitivity);
    }
}

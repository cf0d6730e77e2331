//! The normal distribution that an L-BFGS ascent implies: a diagonal covariance with a correction of low rank.

use std::f64::consts::TAU;

use super::triangle::Triangle;
use crate::Lbfgs;
use crate::vector::{add_scaled, dot, moved, multiply};

/// A vector that keeps less than this share of its length outside a basis adds nothing to it.
const DEPENDENT: f64 = 1e-10;

/// A draw is `mean + scales ⊙ (z + Q (L − I) Qᵀ z)`, for noise `z`, the basis `Q`, and the Cholesky factor `L` of the
/// covariance within its span.
pub(crate) struct LowRank {
    mean: Vec<f64>,
    scales: Vec<f64>,
    /// Orthonormal. Once divided by the scales, the covariance is the identity outside its span.
    basis: Vec<Vec<f64>>,
    /// The columns of `Q (L − I)`. Each is orthogonal to the earlier axes of the basis.
    stretches: Vec<Vec<f64>>,
    log_volume: f64,
}

impl LowRank {
    /// The approximation at the ascent's present point, unless rounding has spoiled its covariance.
    pub fn new(ascent: &Lbfgs) -> Option<Self> {
        let scales: Vec<f64> = ascent.variances()?.iter().map(|variance| variance.sqrt()).collect();
        let scaled = |x: &[f64]| x.iter().zip(&scales).map(|(x, scale)| x * scale).collect::<Vec<_>>();
        let unscaled = |x: &[f64]| x.iter().zip(&scales).map(|(x, scale)| x / scale).collect::<Vec<_>>();
        let times_covariance = |mut x: Vec<f64>| {
            ascent.apply_inverse(&mut x);
            x
        };
        let spanning = ascent.history().iter().flat_map(|secant| [unscaled(&secant.step), scaled(&secant.fall)]);
        let basis = orthonormal_basis(spanning, scales.len());
        let mut covariance = Triangle::zeros(basis.len()).ok()?;
        for (index, axis) in basis.iter().enumerate() {
            covariance.add_column(index, &project(&basis, &unscaled(&times_covariance(unscaled(axis)))));
        }
        let factor = covariance.cholesky().ok()?;
        let mean = moved(&ascent.point().position, 1.0, &times_covariance(ascent.point().gradient.clone()));
        let log_volume = factor.log_determinant() + scales.iter().map(|scale| scale.ln()).sum::<f64>();
        let stretch = |column: usize| {
            let mut stretch: Vec<f64> = basis[column].iter().map(|x| -x).collect();
            (column..basis.len()).for_each(|row| add_scaled(&mut stretch, factor.row(row)[column], &basis[row]));
            stretch
        };
        let stretches = (0..basis.len()).map(stretch).collect();
        Some(Self { mean, scales, basis, stretches, log_volume })
    }

    /// Turns standard normal noise into a draw, and returns its log density.
    pub fn draw(&self, noise: &mut [f64]) -> f64 {
        let log_density = -0.5 * (dot(noise, noise) + noise.len() as f64 * TAU.ln()) - self.log_volume;
        for (axis, stretch) in self.basis.iter().zip(&self.stretches).rev() {
            let along = dot(axis, noise);
            add_scaled(noise, along, stretch);
        }
        multiply(noise, &self.scales);
        add_scaled(noise, 1.0, &self.mean);
        log_density
    }
}

fn project(basis: &[Vec<f64>], x: &[f64]) -> Vec<f64> {
    basis.iter().map(|axis| dot(axis, x)).collect()
}

/// Gram–Schmidt, with the second sweep that makes it stable.
fn orthonormal_basis(mut vectors: impl Iterator<Item = Vec<f64>>, dim: usize) -> Vec<Vec<f64>> {
    let mut basis: Vec<Vec<f64>> = Vec::new();
    while basis.len() < dim
        && let Some(mut x) = vectors.next()
    {
        let length = dot(&x, &x).sqrt();
        for axis in basis.iter().chain(&basis) {
            let along = dot(axis, &x);
            add_scaled(&mut x, -along, axis);
        }
        let rest = dot(&x, &x).sqrt();
        if rest > DEPENDENT * length {
            basis.push(x.iter().map(|x| x / rest).collect());
        }
    }
    basis
}

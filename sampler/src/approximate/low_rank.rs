//! The normal distribution that an L-BFGS ascent implies: a diagonal covariance with a correction of low rank.

use std::f64::consts::TAU;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, Par};

use super::normal::fill_noise;
use super::triangle::Triangle;
use crate::Lbfgs;
use crate::vector::{add_scaled, dot, moved, multiply};

/// A vector that keeps less than this share of its length outside a basis adds nothing to it.
const DEPENDENT: f64 = 1e-10;
/// How many draws share one pass over a basis, which may be too large for the cache.
pub(super) const BATCH: usize = 16;

/// A draw is `mean + scales ⊙ (z + Q (L − I) Qᵀ z)`, for noise `z`, the basis `Q`, and the Cholesky factor `L` of the
/// covariance within its span.
pub(crate) struct LowRank {
    mean: Vec<f64>,
    scales: Vec<f64>,
    /// Orthonormal columns. Once divided by the scales, the covariance is the identity outside their span.
    basis: Mat<f64>,
    /// `Q (L − I)`.
    stretches: Mat<f64>,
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
        let rank = basis.len();
        let basis = Mat::from_fn(scales.len(), rank, |i, axis| basis[axis][i]);
        let excess = |row, column| factor.row(row).get(column).map_or(0.0, |x| x - f64::from(row == column));
        let stretches = &basis * Mat::from_fn(rank, rank, excess);
        Some(Self { mean, scales, basis, stretches, log_volume })
    }

    /// Turns vectors of standard normal noise, laid end to end, into draws, and returns their log densities.
    pub fn draw(&self, noise: &mut [f64]) -> Vec<f64> {
        let (dim, count) = (self.mean.len(), noise.len() / self.mean.len());
        let log_density = |noise| -0.5 * (dot(noise, noise) + dim as f64 * TAU.ln()) - self.log_volume;
        let log_densities = noise.chunks(dim).map(log_density).collect();
        let columns = MatMut::from_column_major_slice_mut(noise, dim, count);
        let along = self.basis.transpose() * columns.as_ref();
        matmul(columns, Accum::Add, &self.stretches, &along, 1.0, Par::Seq);
        for draw in noise.chunks_mut(dim) {
            multiply(draw, &self.scales);
            add_scaled(draw, 1.0, &self.mean);
        }
        log_densities
    }

    /// The draws whose noise has these `seeds`, laid end to end, and their log densities.
    pub fn draw_for(&self, seeds: &[u64]) -> (Vec<f64>, Vec<f64>) {
        let mut draws = vec![0.0; seeds.len() * self.mean.len()];
        draws.chunks_mut(self.mean.len()).zip(seeds).for_each(|(noise, &seed)| fill_noise(seed, noise));
        let log_densities = self.draw(&mut draws);
        (draws, log_densities)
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

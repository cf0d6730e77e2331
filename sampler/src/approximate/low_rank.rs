//! The normal distribution that an L-BFGS ascent implies: a diagonal covariance with a correction of low rank.

use std::f64::consts::TAU;

use super::triangle::Triangle;
use crate::Lbfgs;
use crate::lbfgs::Secant;
use crate::vector::{add_scaled, dot, moved};

/// A vector that keeps less than this share of its length outside a basis adds nothing to it.
const DEPENDENT: f64 = 1e-10;

/// The diagonal of the inverse curvature, as learned from a whole ascent.
pub(super) struct Variances(Vec<f64>);

impl Variances {
    pub fn ones(dim: usize) -> Self {
        Self(vec![1.0; dim])
    }

    /// Scales the curvature to fit a step, and keeps the diagonal of its BFGS update (Gilbert and Lemaréchal, 1989).
    pub fn update(&mut self, Secant { step, fall, curvature }: &Secant) {
        let terms = || self.0.iter().zip(step).zip(fall);
        let fall_norm: f64 = terms().map(|((variance, _), y)| variance * y * y).sum();
        let step_norm: f64 = terms().map(|((variance, s), _)| s * s / variance).sum();
        let update = |((variance, s), y): ((&f64, &f64), &f64)| {
            let unexplored = (1.0 - s * s / variance / step_norm).max(0.0);
            curvature / (unexplored * fall_norm / variance + y * y)
        };
        let updated: Vec<f64> = terms().map(update).collect();
        if updated.iter().all(|variance| variance.is_normal()) {
            self.0 = updated;
        }
    }
}

/// A draw is `mean + scales ⊙ (z + Q (L − I) Qᵀ z)`, for noise `z`, the basis `Q` and the factor `L`.
pub(super) struct LowRank {
    mean: Vec<f64>,
    scales: Vec<f64>,
    /// Orthonormal. Once divided by the scales, the covariance is the identity outside its span.
    basis: Vec<Vec<f64>>,
    /// The Cholesky factor of the covariance within that span.
    factor: Triangle,
    log_volume: f64,
}

impl LowRank {
    /// The approximation at the ascent's present point, unless rounding has spoiled its covariance.
    pub fn new(ascent: &Lbfgs, Variances(variances): &Variances) -> Option<Self> {
        let scales: Vec<f64> = variances.iter().map(|variance| variance.sqrt()).collect();
        let scaled = |x: &[f64]| x.iter().zip(&scales).map(|(x, scale)| x * scale).collect::<Vec<_>>();
        let unscaled = |x: &[f64]| x.iter().zip(&scales).map(|(x, scale)| x / scale).collect::<Vec<_>>();
        let times_covariance = |mut x: Vec<f64>| {
            ascent.apply_inverse(&mut x, |x| multiply(x, variances));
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
        Some(Self { mean, scales, basis, factor, log_volume })
    }

    /// Turns standard normal noise into a draw, and returns its log density.
    pub fn draw(&self, noise: &mut [f64]) -> f64 {
        let log_density = -0.5 * (dot(noise, noise) + noise.len() as f64 * TAU.ln()) - self.log_volume;
        let within = project(&self.basis, noise);
        for (index, axis) in self.basis.iter().enumerate() {
            add_scaled(noise, dot(self.factor.row(index), &within) - within[index], axis);
        }
        multiply(noise, &self.scales);
        add_scaled(noise, 1.0, &self.mean);
        log_density
    }
}

fn multiply(x: &mut [f64], factors: &[f64]) {
    x.iter_mut().zip(factors).for_each(|(x, factor)| *x *= factor);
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

//! The layer of a normal distribution whose covariance is a diagonal plus a matrix of low rank.

use std::collections::TryReserveError;

use super::layer::{Frame, Layer, Particle, exponentiate, split, split_mut};
use super::start::Start;
use crate::approximate::Triangle;
use crate::variational::{Block, Noise, zeros};
use crate::vector::{add_scaled, dot, multiply};

/// The first directions are this share of a draw's distance from the mean, in all. At zero they would have no gradient.
const FIRST_LENGTH: f64 = 0.5;

/// Maps standard normal `x`, with more such noise `η`, to `location + scales ⊙ (centre + exp(log_scale) ⊙ x + V η)`.
///
/// The frame holds the location, the scales and the directions `V₀`. The centre is `loc + V₀ along`, and the directions
/// `V` are `V₀ + factor + V₀ mixing`, the last two in their units. `along` and `mixing` add no freedom, but let a step
/// be as long as the posterior is in those directions.
pub(super) struct LowRank {
    dim: usize,
    rank: usize,
    frame: Frame,
    /// The units of `factor` and of `mixing`.
    units: (f64, f64),
    stretches: Vec<f64>,
    /// Each of `V`, divided by the stretches.
    directions: Vec<f64>,
    /// The latest `x` and `η`.
    input: Vec<f64>,
    extra: Vec<f64>,
    weights: Vec<f64>,
}

impl LowRank {
    pub fn new(dim: usize, rank: usize) -> Result<Self, TryReserveError> {
        Ok(Self {
            dim,
            rank,
            frame: Frame::new(dim, zeros(dim.saturating_mul(rank + 2))?),
            units: ((dim as f64).sqrt().recip(), (rank as f64).recip()),
            stretches: vec![0.0; dim],
            directions: zeros(dim * rank)?,
            input: vec![0.0; dim],
            extra: vec![0.0; rank],
            weights: vec![0.0; rank],
        })
    }

    /// Works out the stretches and the directions, overwrites `centre`, and returns the sum of the log stretches.
    fn assemble(&mut self, parameters: &[f64], centre: &mut [f64]) -> f64 {
        let [loc, log_scale, rest] = split(parameters, self.dim);
        let (factor, rest) = rest.split_at(self.directions.len());
        let (along, mixing) = rest.split_at(self.rank);
        let log_stretch = exponentiate(log_scale, &mut self.stretches);
        let fixed = self.frame.parts()[2];
        centre.copy_from_slice(loc);
        add_combination(centre, 1.0, fixed, along);
        self.directions.copy_from_slice(fixed);
        add_scaled(&mut self.directions, self.units.0, factor);
        for (direction, mixing) in self.directions.chunks_mut(self.dim).zip(mixing.chunks(self.rank)) {
            add_combination(direction, self.units.1, fixed, mixing);
            direction.iter_mut().zip(&self.stretches).for_each(|(x, stretch)| *x /= stretch);
        }
        log_stretch
    }

    /// Multiplies `x` by the inverse of `I + U Uᵀ`, for the directions `U`, by Woodbury's identity. Returns half of
    /// that matrix's log determinant, unless rounding has spoiled it.
    fn solve(&mut self, x: &mut [f64]) -> Option<f64> {
        let directions = || self.directions.chunks(self.dim);
        let product =
            |i: usize, j: usize| dot(&self.directions[i * self.dim..][..self.dim], &self.directions[j * self.dim..]);
        let factor = Triangle::of(self.rank, |i, j| product(i, j) + f64::from(i == j)).cholesky().ok()?;
        self.weights.iter_mut().zip(directions()).for_each(|(weight, direction)| *weight = dot(direction, x));
        factor.solve(&mut self.weights);
        factor.solve_transposed(&mut self.weights);
        add_combination(x, -1.0, &self.directions, &self.weights);
        Some(factor.log_determinant())
    }
}

/// Adds to `target` each of the `vectors`, times its weight and `unit`.
fn add_combination(target: &mut [f64], unit: f64, vectors: &[f64], weights: &[f64]) {
    for (vector, weight) in vectors.chunks(target.len()).zip(weights) {
        add_scaled(target, unit * weight, vector);
    }
}

impl Layer for LowRank {
    fn blocks(&self) -> Vec<Block> {
        let &Self { dim, rank, .. } = self;
        vec![
            Block::new("loc", [dim]),
            Block::new("log_scale", [dim]),
            Block::new("factor", [rank, dim]),
            Block::new("along", [rank]),
            Block::new("mixing", [rank, rank]),
        ]
    }

    fn initialise(&mut self, _: &mut [f64], start: &Start, noise: &mut Noise) {
        let share = FIRST_LENGTH / (self.dim as f64).sqrt();
        for direction in self.frame.place(&start.independent.mean, &start.independent.scales).chunks_mut(self.dim) {
            start.draw_deviation(noise, direction);
            direction.iter_mut().zip(&start.independent.scales).for_each(|(x, scale)| *x *= share / scale);
        }
    }

    fn forward(&mut self, parameters: &[f64], particle: &mut Particle, noise: &mut Noise) {
        let Particle { position, log_density, score } = particle;
        self.input.copy_from_slice(position);
        noise.fill_normal(&mut self.extra);
        let log_stretch = self.assemble(parameters, position);
        let mut deviation = self.input.clone();
        add_combination(&mut deviation, 1.0, &self.directions, &self.extra);
        score.copy_from_slice(&deviation);
        let log_spread = self.solve(score).unwrap_or(f64::NAN);
        *log_density += 0.5 * (dot(&self.input, &self.input) - dot(&deviation, score));
        *log_density -= log_spread + log_stretch + self.frame.log_volume();
        let [location, scales, _] = self.frame.parts();
        for (i, (x, score)) in position.iter_mut().zip(score).enumerate() {
            *x = location[i] + scales[i] * (*x + self.stretches[i] * deviation[i]);
            *score /= -scales[i] * self.stretches[i];
        }
    }

    fn backward(&mut self, _: &[f64], adjoint: &mut [f64], gradient: &mut [f64]) {
        let ([_, scales, fixed], [loc, log_scale, rest]) = (self.frame.parts(), split_mut(gradient, self.dim));
        let (factor, rest) = rest.split_at_mut(fixed.len());
        let (along, mixing) = rest.split_at_mut(self.rank);
        multiply(adjoint, scales);
        for (i, &adjoint) in adjoint.iter().enumerate() {
            (loc[i], log_scale[i]) = (adjoint, adjoint * self.stretches[i] * self.input[i]);
        }
        along.iter_mut().zip(fixed.chunks(self.dim)).for_each(|(slope, direction)| *slope = dot(direction, adjoint));
        for ((factor, mixing), extra) in factor.chunks_mut(self.dim).zip(mixing.chunks_mut(self.rank)).zip(&self.extra)
        {
            factor.iter_mut().zip(&*adjoint).for_each(|(slope, adjoint)| *slope = self.units.0 * extra * adjoint);
            mixing.iter_mut().zip(&*along).for_each(|(slope, along)| *slope = self.units.1 * extra * along);
        }
    }

    fn frame(&mut self) -> &mut [f64] {
        self.frame.numbers_mut()
    }

    fn recentre(&mut self, parameters: &mut [f64]) {
        let mut centre = vec![0.0; self.dim];
        self.assemble(parameters, &mut centre);
        let [location, scales, fixed] = self.frame.parts_mut();
        multiply(&mut centre, scales);
        add_scaled(location, 1.0, &centre);
        multiply(scales, &self.stretches);
        fixed.copy_from_slice(&self.directions);
        parameters.fill(0.0);
    }
}

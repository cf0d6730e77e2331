//! The layer of a normal distribution with any covariance.

use std::collections::TryReserveError;
use std::ops::Range;

use super::layer::{Frame, Layer, Particle, exponentiate, split, split_mut};
use super::start::Start;
use crate::variational::{Block, Noise, zeros};
use crate::vector::{add_scaled, dot, multiply};

/// Applies the [`Map`] of its parameters, and then that of its frame.
pub(super) struct Dense {
    frame: Frame,
    /// What one of the parameters below the diagonal stands for. Adam moves each about equally, and a row's errors add
    /// up, so it falls with the dimension.
    unit: f64,
    stretches: Vec<f64>,
    /// The latest particle's position before the parameters' map, and after it.
    input: Vec<f64>,
    middle: Vec<f64>,
}

/// Maps `x` to `location + scales ⊙ (x + unit · lower · x)`.
struct Map<'a> {
    location: &'a [f64],
    scales: &'a [f64],
    /// The rows of a matrix, as far as its diagonal, which is zero.
    lower: &'a [f64],
    unit: f64,
}

/// Where a row of such a matrix is.
fn row(index: usize) -> Range<usize> {
    let start = index.saturating_mul(index.saturating_sub(1)) / 2;
    start..start + index
}

impl<'a> Map<'a> {
    fn of_frame(frame: &'a Frame) -> Self {
        let [location, scales, lower] = frame.parts();
        Self { location, scales, lower, unit: 1.0 }
    }

    /// Maps the position, and the score by the inverse transpose.
    fn apply(&self, Particle { position, score, .. }: &mut Particle) {
        for i in (0..position.len()).rev() {
            let row = &self.lower[row(i)];
            position[i] = self.location[i] + self.scales[i] * (position[i] + self.unit * dot(row, position));
            let solved = score[i];
            add_scaled(score, -self.unit * solved, row);
            score[i] = solved / self.scales[i];
        }
    }

    fn pull_back(&self, adjoint: &mut [f64]) {
        multiply(adjoint, self.scales);
        for i in 1..adjoint.len() {
            let weight = self.unit * adjoint[i];
            add_scaled(adjoint, weight, &self.lower[row(i)]);
        }
    }
}

impl Dense {
    pub fn new(dim: usize) -> Result<Self, TryReserveError> {
        let frame = Frame::new(dim, zeros(row(dim).start + 2 * dim)?);
        let [stretches, input, middle] = std::array::from_fn(|_| vec![0.0; dim]);
        Ok(Self { frame, unit: 4.0 / (dim as f64 + 4.0), stretches, input, middle })
    }

    fn map<'a>(&'a self, parameters: &'a [f64]) -> Map<'a> {
        let [location, _, lower] = split(parameters, self.input.len());
        Map { location, scales: &self.stretches, lower, unit: self.unit }
    }
}

impl Layer for Dense {
    fn blocks(&self) -> Vec<Block> {
        let dim = self.input.len();
        vec![Block::new("loc", [dim]), Block::new("log_scale", [dim]), Block::new("lower", [row(dim).start])]
    }

    fn initialise(&mut self, _: &mut [f64], start: &Start, _: &mut Noise) {
        self.frame.place(&start.mean(), &start.independent.scales).fill(0.0);
        let Some(factor) = start.covariance_factor() else { return };
        let [_, scales, lower] = self.frame.parts_mut();
        for (i, scale) in scales.iter_mut().enumerate() {
            *scale = factor.row(i)[i];
            add_scaled(&mut lower[row(i)], scale.recip(), factor.row(i));
        }
    }

    fn forward(&mut self, parameters: &[f64], particle: &mut Particle, _: &mut Noise) {
        let [_, log_scale, _] = split(parameters, self.input.len());
        particle.log_density -= exponentiate(log_scale, &mut self.stretches) + self.frame.log_volume();
        self.input.copy_from_slice(&particle.position);
        self.map(parameters).apply(particle);
        self.middle.copy_from_slice(&particle.position);
        Map::of_frame(&self.frame).apply(particle);
    }

    fn backward(&mut self, parameters: &[f64], adjoint: &mut [f64], gradient: &mut [f64]) {
        Map::of_frame(&self.frame).pull_back(adjoint);
        let (map, [loc, log_scale, lower]) = (self.map(parameters), split_mut(gradient, adjoint.len()));
        for (i, &adjoint) in adjoint.iter().enumerate() {
            loc[i] = adjoint;
            log_scale[i] = adjoint * (self.middle[i] - map.location[i]);
            let weight = adjoint * map.scales[i] * map.unit;
            lower[row(i)].iter_mut().zip(&self.input).for_each(|(slope, x)| *slope = weight * x);
        }
        map.pull_back(adjoint);
    }

    fn frame(&mut self) -> &mut [f64] {
        self.frame.numbers_mut()
    }

    fn recentre(&mut self, parameters: &mut [f64]) {
        let [loc, log_scale, own_lower] = split(parameters, self.input.len());
        exponentiate(log_scale, &mut self.stretches);
        let [location, scales, lower] = self.frame.parts_mut();
        for (i, &stretch) in self.stretches.iter().enumerate() {
            let product = &mut lower[row(i)];
            location[i] += scales[i] * (loc[i] + dot(product, loc));
            scales[i] *= stretch;
            for k in 0..i {
                product[k] *= self.stretches[k] / stretch;
                let weight = self.unit * product[k];
                add_scaled(product, weight, &own_lower[row(k)]);
            }
            add_scaled(product, self.unit, &own_lower[row(i)]);
        }
        parameters.fill(0.0);
    }
}

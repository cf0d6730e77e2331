//! Layers that treat each coordinate alone.

use super::layer::{Frame, Layer, Particle, exponentiate, split, split_mut};
use super::start::Start;
use crate::variational::{Block, Noise};
use crate::vector::multiply;

/// Puts every particle at `location + scales ⊙ loc`, where the first two are the frame's.
pub(super) struct PointMass(Frame);

impl PointMass {
    pub fn new(dim: usize) -> Self {
        Self(Frame::new(dim, vec![0.0; 2 * dim]))
    }
}

impl Layer for PointMass {
    fn blocks(&self) -> Vec<Block> {
        vec![Block::new("loc", [self.0.parts()[0].len()])]
    }

    fn initialise(&mut self, _: &mut [f64], start: &Start, _: &mut Noise) {
        self.0.place(&start.peak, &start.independent.scales);
    }

    fn forward(&mut self, loc: &[f64], particle: &mut Particle, _: &mut Noise) {
        let [location, scales, _] = self.0.parts();
        for (i, x) in particle.position.iter_mut().enumerate() {
            *x = location[i] + scales[i] * loc[i];
        }
    }

    fn backward(&mut self, _: &[f64], adjoint: &mut [f64], gradient: &mut [f64]) {
        gradient.copy_from_slice(adjoint);
        multiply(gradient, self.0.parts()[1]);
    }

    fn frame(&mut self) -> &mut [f64] {
        self.0.numbers_mut()
    }

    fn recentre(&mut self, loc: &mut [f64]) {
        let [location, scales, _] = self.0.parts_mut();
        for (i, loc) in loc.iter_mut().enumerate() {
            location[i] += scales[i] * std::mem::take(loc);
        }
    }
}

/// Maps `x` to `location + scales ⊙ (loc + exp(log_scale) ⊙ x)`, where the first two are the frame's.
pub(super) struct Diagonal {
    frame: Frame,
    /// `exp(log_scale)`, and the latest `x` times it.
    stretches: Vec<f64>,
    stretched: Vec<f64>,
}

impl Diagonal {
    pub fn new(dim: usize) -> Self {
        Self { frame: Frame::new(dim, vec![0.0; 2 * dim]), stretches: vec![0.0; dim], stretched: vec![0.0; dim] }
    }
}

impl Layer for Diagonal {
    fn blocks(&self) -> Vec<Block> {
        ["loc", "log_scale"].map(|name| Block::new(name, [self.stretches.len()])).into()
    }

    fn initialise(&mut self, _: &mut [f64], start: &Start, _: &mut Noise) {
        self.frame.place(&start.independent.mean, &start.independent.scales);
    }

    fn forward(&mut self, parameters: &[f64], particle: &mut Particle, _: &mut Noise) {
        let [loc, log_scale, _] = split(parameters, self.stretches.len());
        particle.log_density -= exponentiate(log_scale, &mut self.stretches) + self.frame.log_volume();
        let [location, scales, _] = self.frame.parts();
        for (i, (x, score)) in particle.position.iter_mut().zip(&mut particle.score).enumerate() {
            self.stretched[i] = self.stretches[i] * *x;
            *x = location[i] + scales[i] * (loc[i] + self.stretched[i]);
            *score /= scales[i] * self.stretches[i];
        }
    }

    fn backward(&mut self, _: &[f64], adjoint: &mut [f64], gradient: &mut [f64]) {
        let [loc, log_scale, _] = split_mut(gradient, adjoint.len());
        multiply(adjoint, self.frame.parts()[1]);
        loc.copy_from_slice(adjoint);
        log_scale.copy_from_slice(adjoint);
        multiply(log_scale, &self.stretched);
        multiply(adjoint, &self.stretches);
    }

    fn frame(&mut self) -> &mut [f64] {
        self.frame.numbers_mut()
    }

    fn recentre(&mut self, parameters: &mut [f64]) {
        let ([location, scales, _], [loc, log_scale, _]) =
            (self.frame.parts_mut(), split(parameters, self.stretches.len()));
        for (i, (location, scale)) in location.iter_mut().zip(scales).enumerate() {
            *location += *scale * loc[i];
            *scale *= log_scale[i].exp();
        }
        parameters.fill(0.0);
    }
}

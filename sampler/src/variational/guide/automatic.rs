//! The ELBO of an automatic guide.
//!
//! Its gradient is the path derivative (Roeder, Wu and Duvenaud, 2017): that of `log p − log q` through the draw alone.
//! What that leaves out has a mean of zero, and without it the noise vanishes as the guide nears the posterior.

use std::collections::TryReserveError;
use std::ops::Range;

use super::Family;
use super::layer::{Layer, Particle};
use super::start::{Plan, Start};
use crate::variational::{Block, Noise, Objective, Step, Target, zeros};
use crate::vector::add_scaled;
use crate::{Failure, Fatal};

pub(super) struct Automatic<'a> {
    family: Family,
    plan: Plan,
    target: Box<dyn Target + Send + 'a>,
    /// The last layer first, each with its place among the parameters.
    layers: Vec<(Box<dyn Layer>, Range<usize>)>,
    blocks: Vec<Block>,
    parameters: Vec<f64>,
    gradient: Vec<f64>,
    particle: Particle,
    adjoint: Vec<f64>,
}

impl<'a> Automatic<'a> {
    pub fn new(
        family: Family,
        plan: Plan,
        layers: Vec<Box<dyn Layer>>,
        target: Box<dyn Target + Send + 'a>,
        variables: &[Block],
    ) -> Result<Self, TryReserveError> {
        // With a location for each variable, a store fits only models that have those variables.
        let locations = variables.iter().map(|it| Block::new(format!("{}.loc", it.name), it.shape.clone()));
        let blocks = locations.chain(layers.iter().flat_map(|layer| layer.blocks()).skip(1)).collect();
        let mut size = 0_usize;
        let place = |layer: Box<dyn Layer>| {
            let start = size;
            size = layer.blocks().iter().map(Block::size).fold(size, usize::saturating_add);
            (layer, start..size)
        };
        let layers = layers.into_iter().map(place).collect();
        let (parameters, gradient, dim) = (zeros(size)?, zeros(size)?, variables.iter().map(Block::size).sum());
        let (particle, adjoint) = (Particle::zeros(dim), vec![0.0; dim]);
        Ok(Self { family, plan, target, layers, blocks, parameters, gradient, particle, adjoint })
    }

    fn draw_particle(&mut self, noise: &mut Noise) {
        if self.family != Family::Delta {
            self.particle.restart(noise);
        }
        for (layer, place) in self.layers.iter_mut().rev() {
            layer.forward(&self.parameters[place.clone()], &mut self.particle, noise);
        }
    }
}

impl Objective for Automatic<'_> {
    fn name(&self) -> &str {
        self.family.name()
    }

    fn dim(&self) -> usize {
        self.adjoint.len()
    }

    fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn parameters_and_gradient(&mut self) -> (&mut [f64], &[f64]) {
        (&mut self.parameters, &self.gradient)
    }

    fn initialise(&mut self, noise: &mut Noise) -> Result<(), Fatal> {
        let start = Start::find(self.target.as_mut(), self.adjoint.len(), &self.plan, noise)?;
        self.parameters.fill(0.0);
        for (layer, place) in &mut self.layers {
            layer.initialise(&mut self.parameters[place.clone()], &start, noise);
        }
        Ok(())
    }

    fn estimate(&mut self, step: &Step, noise: &mut Noise) -> Result<f64, Failure> {
        self.draw_particle(noise);
        let log_density = self.target.log_density(&self.particle.position, step, &mut self.adjoint)?;
        add_scaled(&mut self.adjoint, -step.kl_weight, &self.particle.score);
        for (layer, place) in &mut self.layers {
            layer.backward(&self.parameters[place.clone()], &mut self.adjoint, &mut self.gradient[place.clone()]);
        }
        Ok(log_density - step.kl_weight * self.particle.log_density)
    }

    fn explain(&mut self) -> String {
        self.target.explain(&self.particle.position)
    }

    fn draw(&mut self, noise: &mut Noise, point: &mut [f64]) -> Result<f64, Failure> {
        self.draw_particle(noise);
        point.copy_from_slice(&self.particle.position);
        Ok(self.target.exact_log_density(point, &mut self.adjoint)? - self.particle.log_density)
    }

    fn log_guide(&self) -> f64 {
        self.particle.log_density
    }

    fn is_standardised(&self) -> bool {
        true
    }

    /// Directions and hidden units begin near saddles, where the ELBO is slow to rise.
    fn first_round(&self) -> usize {
        match self.family {
            Family::Iaf => 512,
            Family::LowRank => 256,
            _ => 128,
        }
    }

    fn frame(&mut self) -> &mut [f64] {
        self.layers[0].0.frame()
    }

    fn recentre(&mut self) {
        for (layer, place) in &mut self.layers {
            layer.recentre(&mut self.parameters[place.clone()]);
        }
    }
}

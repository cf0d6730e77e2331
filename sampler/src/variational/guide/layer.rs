//! The parts that an automatic guide is made of.

use super::start::Start;
use crate::variational::{Block, Noise};

/// A draw on its way through the layers.
#[derive(Clone, Debug)]
pub(super) struct Particle {
    pub position: Vec<f64>,
    /// The log density, at the position, of the distribution that the layers so far make.
    pub log_density: f64,
    /// The gradient of that log density with respect to the position.
    pub score: Vec<f64>,
}

impl Particle {
    pub fn zeros(dim: usize) -> Self {
        Self { position: vec![0.0; dim], log_density: 0.0, score: vec![0.0; dim] }
    }

    /// Becomes a draw from the standard normal distribution.
    pub fn restart(&mut self, noise: &mut Noise) {
        noise.fill_normal(&mut self.position);
        self.score.iter_mut().zip(&self.position).for_each(|(score, x)| *score = -x);
        let squares = crate::vector::dot(&self.position, &self.position);
        self.log_density = -0.5 * (squares + self.position.len() as f64 * std::f64::consts::TAU.ln());
    }
}

/// A map from one distribution to another.
///
/// The last layer of a guide has a frame: a fixed affine map, to which its parameters are small corrections. Its first
/// block is the location.
pub(super) trait Layer: Send {
    fn blocks(&self) -> Vec<Block>;

    /// Sets the frame, or the `parameters`, which are zero, so that the guide is about `start`.
    fn initialise(&mut self, parameters: &mut [f64], start: &Start, noise: &mut Noise);

    /// Moves a particle through the layer, and remembers what [`backward`](Self::backward) needs.
    fn forward(&mut self, parameters: &[f64], particle: &mut Particle, noise: &mut Noise);

    /// Pulls the `adjoint` of the latest particle's position back to the parameters, and to the position that it had
    /// if the layer can follow another.
    fn backward(&mut self, parameters: &[f64], adjoint: &mut [f64], gradient: &mut [f64]);

    fn frame(&mut self) -> &mut [f64] {
        &mut []
    }

    /// Moves the parameters into the frame.
    fn recentre(&mut self, _parameters: &mut [f64]) {}
}

/// A location and a scale for each coordinate, and then whatever else a layer's frame holds.
pub(super) struct Frame {
    dim: usize,
    numbers: Vec<f64>,
    /// The sum of the logarithms of the scales, unless they may have changed.
    log_volume: Option<f64>,
}

impl Frame {
    pub fn new(dim: usize, numbers: Vec<f64>) -> Self {
        Self { dim, numbers, log_volume: None }
    }

    pub fn parts(&self) -> [&[f64]; 3] {
        split(&self.numbers, self.dim)
    }

    pub fn parts_mut(&mut self) -> [&mut [f64]; 3] {
        let dim = self.dim;
        split_mut(self.numbers_mut(), dim)
    }

    pub fn numbers_mut(&mut self) -> &mut [f64] {
        self.log_volume = None;
        &mut self.numbers
    }

    pub fn log_volume(&mut self) -> f64 {
        *self.log_volume.get_or_insert_with(|| self.numbers[self.dim..][..self.dim].iter().map(|x| x.ln()).sum())
    }

    /// Sets the location and the scales, and returns the rest.
    pub fn place(&mut self, location: &[f64], scales: &[f64]) -> &mut [f64] {
        let [own_location, own_scales, rest] = self.parts_mut();
        own_location.copy_from_slice(location);
        own_scales.copy_from_slice(scales);
        rest
    }
}

/// Two runs of `length` numbers, and the rest.
pub(super) fn split(numbers: &[f64], length: usize) -> [&[f64]; 3] {
    let (first, rest) = numbers.split_at(length);
    let (second, rest) = rest.split_at(length);
    [first, second, rest]
}

pub(super) fn split_mut(numbers: &mut [f64], length: usize) -> [&mut [f64]; 3] {
    let (first, rest) = numbers.split_at_mut(length);
    let (second, rest) = rest.split_at_mut(length);
    [first, second, rest]
}

/// Overwrites `scales` with the exponentials of `log_scales`, and returns the sum of those.
pub(super) fn exponentiate(log_scales: &[f64], scales: &mut [f64]) -> f64 {
    scales.iter_mut().zip(log_scales).for_each(|(scale, log_scale)| *scale = log_scale.exp());
    log_scales.iter().sum()
}

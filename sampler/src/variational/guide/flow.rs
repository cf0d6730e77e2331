//! An inverse autoregressive flow, whose network has one masked hidden layer (Germain et al., 2015).

use super::layer::{Layer, Particle, exponentiate, split, split_mut};
use super::start::Start;
use crate::variational::{Block, Noise};
use crate::vector::{add_scaled, dot, multiply};

/// Maps `x` to `shift + exp(log_scale) ⊙ x`, where each shift and log scale is a function of the earlier coordinates.
///
/// Every other flow takes the coordinates in reverse.
pub(super) struct Flow {
    dim: usize,
    number: usize,
    units: Vec<Unit>,
    /// What one of the weights on a hidden unit's value stands for, so that a step's effect does not grow with them.
    output_unit: f64,
    /// Of the latest particle, in the flow's order.
    input: Vec<f64>,
    stretches: Vec<f64>,
    /// The log scales, and later their adjoints.
    log_scales: Vec<f64>,
    /// What the network adds to each coordinate, or to its adjoint.
    addends: Vec<f64>,
}

/// A hidden unit, which reads the coordinates before its cut and acts on the others.
struct Unit {
    cut: usize,
    /// What one of its weights on the coordinates stands for.
    input_unit: f64,
    /// Its latest value, and the derivative of that.
    value: f64,
    slope: f64,
}

/// A hidden unit's parameters, or their gradient. In a block, they are a row of `2 × dim + 1` numbers.
struct Weights<T> {
    bias: T,
    input: T,
    shift: T,
    log_scale: T,
}

impl Unit {
    fn weights<'a>(&self, row: &'a [f64], dim: usize) -> Weights<&'a [f64]> {
        let [first, second, bias] = split(row, dim);
        let (input, shift) = first.split_at(self.cut);
        Weights { bias, input, shift, log_scale: &second[self.cut..] }
    }

    fn weights_mut<'a>(&self, row: &'a mut [f64], dim: usize) -> Weights<&'a mut [f64]> {
        let [first, second, bias] = split_mut(row, dim);
        let (input, shift) = first.split_at_mut(self.cut);
        Weights { bias, input, shift, log_scale: &mut second[self.cut..] }
    }
}

/// A smooth `max(x, 0)`, lowered so that its mean at the outset is about zero, and its derivative. With a bounded
/// function, a log scale could not follow a funnel into its tails.
fn ramp(x: f64) -> (f64, f64) {
    const MEAN: f64 = 0.7;
    let length = (1.0 + x * x).sqrt();
    (0.5 * (x + length) - MEAN, 0.5 * (1.0 + x / length))
}

impl Flow {
    pub fn new(dim: usize, hidden: usize, number: usize) -> Self {
        let unit = |index: usize| {
            let cut = 1 + ((index as f64 + 0.5) / hidden as f64 * (dim - 1) as f64) as usize;
            Unit { cut, input_unit: (cut as f64).sqrt().recip(), value: 0.0, slope: 0.0 }
        };
        let [input, stretches, log_scales, addends] = std::array::from_fn(|_| vec![0.0; dim]);
        let (units, output_unit) = ((0..hidden).map(unit).collect(), ((hidden + dim) as f64).recip());
        Self { dim, number, units, output_unit, input, stretches, log_scales, addends }
    }

    fn row_length(&self) -> usize {
        2 * self.dim + 1
    }

    /// Turns the model's order of the coordinates into the flow's, or back.
    fn reorder(&self, x: &mut [f64]) {
        if self.number % 2 == 1 {
            x.reverse();
        }
    }

    /// Adds to `addends` what one unit passes back from the adjoints of the shifts and of the log scales, and returns
    /// the adjoint of its bias.
    fn pull_back(&mut self, index: usize, parameters: &[f64], shifts: &[f64]) -> f64 {
        let unit = &self.units[index];
        let weights = unit.weights(&parameters[index * self.row_length()..][..self.row_length()], self.dim);
        let of_value = dot(weights.shift, &shifts[unit.cut..]) + dot(weights.log_scale, &self.log_scales[unit.cut..]);
        let of_bias = self.output_unit * unit.slope * of_value;
        add_scaled(&mut self.addends, unit.input_unit * of_bias, weights.input);
        of_bias
    }

    /// Carries the score through the flow, by back substitution in the transposed Jacobian.
    fn transport(&mut self, parameters: &[f64], score: &mut [f64]) {
        self.addends.fill(0.0);
        let mut pending = self.units.len();
        for i in (0..self.dim).rev() {
            while pending > 0 && self.units[pending - 1].cut > i {
                pending -= 1;
                self.pull_back(pending, parameters, score);
            }
            let direct = score[i] - self.addends[i];
            score[i] = direct / self.stretches[i];
            // The one is from the log determinant.
            self.log_scales[i] = direct * self.input[i] + 1.0;
        }
    }
}

impl Layer for Flow {
    fn blocks(&self) -> Vec<Block> {
        vec![Block::new(format!("flow_{}", self.number + 1), [self.units.len(), self.row_length()])]
    }

    fn initialise(&mut self, parameters: &mut [f64], _: &Start, noise: &mut Noise) {
        for (unit, row) in self.units.iter().zip(parameters.chunks_mut(self.row_length())) {
            let weights = unit.weights_mut(row, self.dim);
            noise.fill_normal(weights.input);
            noise.fill_normal(weights.bias);
        }
    }

    fn forward(&mut self, parameters: &[f64], particle: &mut Particle, _: &mut Noise) {
        let Particle { position, log_density, score } = particle;
        self.reorder(position);
        self.reorder(score);
        self.input.copy_from_slice(position);
        self.addends.fill(0.0);
        self.log_scales.fill(0.0);
        let rows = parameters.chunks(self.row_length());
        for (unit, row) in self.units.iter_mut().zip(rows) {
            let weights = unit.weights(row, self.dim);
            let sum = weights.bias[0] + unit.input_unit * dot(weights.input, position);
            (unit.value, unit.slope) = ramp(sum);
            add_scaled(&mut self.addends[unit.cut..], self.output_unit * unit.value, weights.shift);
            add_scaled(&mut self.log_scales[unit.cut..], self.output_unit * unit.value, weights.log_scale);
        }
        *log_density -= exponentiate(&self.log_scales, &mut self.stretches);
        multiply(position, &self.stretches);
        add_scaled(position, 1.0, &self.addends);
        self.transport(parameters, score);
        self.reorder(position);
        self.reorder(score);
    }

    fn backward(&mut self, parameters: &[f64], adjoint: &mut [f64], gradient: &mut [f64]) {
        self.reorder(adjoint);
        self.addends.fill(0.0);
        for (i, log_scale) in self.log_scales.iter_mut().enumerate() {
            *log_scale = adjoint[i] * self.stretches[i] * self.input[i];
        }
        for (index, row) in gradient.chunks_mut(self.row_length()).enumerate() {
            let of_bias = self.pull_back(index, parameters, adjoint);
            let unit = &self.units[index];
            row.fill(0.0);
            let slopes = unit.weights_mut(row, self.dim);
            slopes.bias[0] = of_bias;
            add_scaled(slopes.input, unit.input_unit * of_bias, &self.input);
            add_scaled(slopes.shift, self.output_unit * unit.value, &adjoint[unit.cut..]);
            add_scaled(slopes.log_scale, self.output_unit * unit.value, &self.log_scales[unit.cut..]);
        }
        multiply(adjoint, &self.stretches);
        add_scaled(adjoint, 1.0, &self.addends);
        self.reorder(adjoint);
    }
}

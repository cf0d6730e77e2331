//! What stochastic variational inference needs from a model and from a guide.

use super::Noise;
use crate::{Evaluator, Failure, Fatal};

/// What changes from one step to the next, apart from the parameters and the noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step<'a> {
    /// The rows of the minibatch, counted from zero. Empty if the run has no minibatches.
    pub rows: &'a [usize],
    /// The weight of the prior and of the guide's entropy, which is below one during annealing.
    pub kl_weight: f64,
}

/// The density that an automatic guide is fitted to.
pub trait Target {
    /// An unbiased estimate of the log likelihood plus `step.kl_weight` times the log prior, with the Jacobian and all
    /// constants, at a whole unconstrained point. Overwrites `gradient`.
    fn log_density(&mut self, point: &[f64], step: &Step, gradient: &mut [f64]) -> Result<f64, Failure>;

    /// The log density on all the data, with the prior at its full weight. Overwrites `gradient`.
    fn exact_log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure>;

    /// Says why the model rejects `point`. May be slow.
    fn explain(&mut self, point: &[f64]) -> String;
}

/// The [`Target`] that is an evaluator's log density, which should keep its constants for the ELBO to be a bound.
///
/// It cannot tell rows apart, or the prior from the likelihood, so it suits runs without minibatches or annealing.
#[derive(Clone, Debug)]
pub struct Posterior<E>(pub E);

impl<E: Evaluator> Target for Posterior<E> {
    fn log_density(&mut self, point: &[f64], step: &Step, gradient: &mut [f64]) -> Result<f64, Failure> {
        if step.kl_weight != 1.0 {
            return Err(Fatal("KL annealing needs a density that tells the prior from the likelihood".into()).into());
        }
        self.0.log_density(point, gradient)
    }

    fn exact_log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.0.log_density(point, gradient)
    }

    fn explain(&mut self, point: &[f64]) -> String {
        self.0.explain(point)
    }
}

/// A named run of a guide's parameters, which is one tensor in a store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Unique among a guide's blocks.
    pub name: String,
    /// The sizes, with the index that varies slowest first. Empty for a scalar.
    pub shape: Vec<usize>,
}

impl Block {
    /// A block with this name and shape.
    pub fn new(name: impl Into<String>, shape: impl Into<Vec<usize>>) -> Self {
        Self { name: name.into(), shape: shape.into() }
    }

    /// How many numbers it holds.
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

/// A guide and a model, seen as a stochastic evidence lower bound (ELBO) to maximise.
///
/// It owns its parameters and their gradient, which may be too many to copy at each step. Its results must depend only
/// on them, its frame and its arguments, so that a resumed run equals an unbroken one.
pub trait Objective {
    /// The kind of guide, such as `normal`. A store records it, and fits no other.
    fn name(&self) -> &str;

    /// The number of the model's unconstrained parameters.
    fn dim(&self) -> usize;

    /// The blocks, which together are the parameters, in order.
    fn blocks(&self) -> &[Block];

    /// The parameters, and the gradient from the latest [`estimate`](Self::estimate).
    fn parameters_and_gradient(&mut self) -> (&mut [f64], &[f64]);

    /// Gives the parameters their first values.
    fn initialise(&mut self, noise: &mut Noise) -> Result<(), Fatal>;

    /// Estimates the ELBO of all the data from one particle, and overwrites the gradient. Either may be NaN or infinite.
    fn estimate(&mut self, step: &Step, noise: &mut Noise) -> Result<f64, Failure>;

    /// Says why the latest [`estimate`](Self::estimate) was rejected. May be slow.
    fn explain(&mut self) -> String;

    /// Draws an unconstrained point of the model from the guide, and returns `log p − log q` there, on all the data.
    ///
    /// The point is written even if the model rejects it.
    fn draw(&mut self, noise: &mut Noise, point: &mut [f64]) -> Result<f64, Failure>;

    /// `log q` at the latest [`draw`](Self::draw), or zero if only the ratio is known.
    fn log_guide(&self) -> f64 {
        0.0
    }

    /// Whether a change of one in a parameter is about one posterior standard deviation. If so the default step size
    /// starts large, and otherwise it is the small one that suits the weights of a network.
    fn is_standardised(&self) -> bool {
        false
    }

    /// About how many steps it needs to show that it is still improving. Later rounds of a run are longer.
    fn first_round(&self) -> usize {
        1024
    }

    /// The numbers that standardise the parameters, which are stored with them but have no gradient.
    fn frame(&mut self) -> &mut [f64] {
        &mut []
    }

    /// Standardises the parameters afresh by moving the frame to the guide, which itself stays as it is.
    fn recentre(&mut self) {}
}

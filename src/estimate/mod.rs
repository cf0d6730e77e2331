//! Compiled stochastic estimates of a model's target: the density of a minibatch, and the ELBO of the program's guide.

mod guide;
mod routine;

use stanlift_lower::Estimate;

pub use self::guide::ProgramGuide;
use self::routine::Routine;
use crate::sampler::variational::{Step, Target};
use crate::sampler::{self, Evaluator as _, Failure};
use crate::stack::deep;
use crate::{Error, Evaluator, Function, Model, Terms};

/// A size of the data to divide into minibatches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// The name of an `int` of the data or the transformed data, such as `N`.
    pub size: String,
    /// How many of its rows a batch holds.
    pub rows: usize,
}

/// What the steps of variational inference may vary, without compiling again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stochastic {
    /// The rows of a minibatch.
    pub batch: Option<Batch>,
    /// The weight of the prior and of the guide's entropy.
    pub annealed: bool,
}

/// A compiled [`Estimate`], with its input and its gradient. The parameters come first in both.
struct Estimator {
    routine: Routine,
    input: Vec<f64>,
    gradient: Vec<f64>,
    parameters: usize,
}

impl Estimator {
    fn new(model: &Model, learned: Option<&Model>, stochastic: &Stochastic) -> Result<Self, Error> {
        if model.handling.is_some() {
            return Err(crate::HandlerError::Estimated.into());
        }
        let batch = stochastic.batch.as_ref().map(|batch| (batch.size.as_str(), batch.rows));
        let estimate = Estimate {
            learned: learned.map(|learned| &**learned.bound),
            batch,
            annealed: stochastic.annealed,
            jacobian: model.options.terms.jacobian,
        };
        let module = deep(|| model.bound.lower_estimate(estimate))
            .map_err(|cause| Error::unsuitable(cause, &model.bound.program().sources))?;
        let parameters = learned.unwrap_or(model).dim();
        let len = parameters + 1 + batch.map_or(0, |(_, rows)| rows);
        let routine = Routine::new(model, module, Function::Gradient)?;
        Ok(Self { routine, input: vec![0.0; len], gradient: vec![0.0; len], parameters })
    }

    fn run(&mut self, step: &Step) -> Result<f64, Failure> {
        let (weight, rows) =
            self.input[self.parameters..].split_first_mut().expect("the weight follows the parameters");
        assert_eq!(step.rows.len(), rows.len(), "a step has as many rows as the compiled batch");
        *weight = step.kl_weight;
        rows.iter_mut().zip(step.rows).for_each(|(slot, &row)| *slot = row as f64);
        self.routine.run(&self.input, &mut self.gradient)
    }

    fn explain(&self) -> String {
        self.routine.explain(&self.input)
    }
}

/// A model's log density, estimated from a minibatch or with its prior annealed. [`Model::stochastic_density`] makes it.
pub struct StochasticDensity {
    estimator: Estimator,
    /// The model of all the data, which few runs need and so is compiled late.
    whole: Model,
    was_exact: bool,
}

impl Target for StochasticDensity {
    fn log_density(&mut self, point: &[f64], step: &Step, gradient: &mut [f64]) -> Result<f64, Failure> {
        self.was_exact = false;
        self.estimator.input[..point.len()].copy_from_slice(point);
        let estimate = self.estimator.run(step)?;
        gradient.copy_from_slice(&self.estimator.gradient[..point.len()]);
        Ok(estimate)
    }

    fn exact_log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.was_exact = true;
        Evaluator::new(&self.whole, 0, 0).log_density(point, gradient)
    }

    fn explain(&mut self, point: &[f64]) -> String {
        if self.was_exact {
            sampler::Evaluator::explain(&mut Evaluator::new(&self.whole, 0, 0), point)
        } else {
            self.estimator.explain()
        }
    }
}

impl Model {
    /// The value of the size that a [`Batch`] names, which is its number of rows.
    pub fn rows(&self, size: &str) -> Result<usize, Error> {
        Ok(self.bound.size(size).map_err(|cause| Error::unsuitable(cause, &self.bound.program().sources))?.max(0)
            as usize)
    }

    /// Compiles the log density for steps that each bring a minibatch or a weight. Its estimates keep all constants.
    pub fn stochastic_density(&self, stochastic: &Stochastic) -> Result<StochasticDensity, Error> {
        let whole = self.with_terms(Terms { constants: true, ..self.options.terms });
        Ok(StochasticDensity { estimator: Estimator::new(self, None, stochastic)?, whole, was_exact: false })
    }
}

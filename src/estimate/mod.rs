//! Compiled stochastic estimates of a model's target: the density of a minibatch, and the ELBO of the program's guide.

mod guide;
mod target;

use stanlift_lower::Estimate;

pub use self::guide::ProgramGuide;
use crate::model::zeros;
use crate::routine::{REJECTED, Routine};
use crate::sampler::variational::Step;
use crate::sampler::{self, Failure};
use crate::stack::deep;
use crate::{Error, Function, Model, SviSettings};

/// A compiled [`Estimate`], with its input and its gradient. The parameters come first in both.
struct Estimator {
    routine: Routine,
    input: Vec<f64>,
    gradient: Vec<f64>,
    parameters: usize,
}

impl Estimator {
    fn new(model: &Model, learned: Option<&Model>, settings: &SviSettings) -> Result<Self, Error> {
        if model.handling.is_some() {
            return Err(crate::HandlerError::Estimated.into());
        }
        if let Some(given) = &settings.batches {
            let rows = model.batches(&given.name, given.size)?.rows;
            if given.rows != rows {
                let (expected, found) = (format!("that of the data, {rows}"), given.rows.to_string());
                return Err(sampler::Error::Setting { name: "the number of rows to divide", expected, found }.into());
            }
        }
        let batch = settings.batches.as_ref().map(|batches| (batches.name.as_str(), batches.size));
        let estimate = Estimate {
            learned: learned.map(|learned| &**learned.bound),
            batch,
            annealed: settings.annealing.is_some(),
            jacobian: model.options.terms.jacobian,
        };
        let module = deep(|| model.bound.lower_estimate(estimate))
            .map_err(|cause| Error::unsuitable(cause, &model.bound.program().sources))?;
        let parameters = learned.unwrap_or(model).dim();
        let len = parameters + 1 + batch.map_or(0, |(_, rows)| rows);
        let routine = Routine::new(model, module, Function::Gradient)?.on_threads(settings.threads);
        Ok(Self { routine, input: zeros(len)?, gradient: zeros(len)?, parameters })
    }

    fn run(&mut self, step: &Step) -> Result<f64, Failure> {
        let (weight, rows) =
            self.input[self.parameters..].split_first_mut().expect("the weight follows the parameters");
        assert_eq!(step.rows.len(), rows.len(), "a step has as many rows as the compiled batch");
        *weight = step.kl_weight;
        rows.iter_mut().zip(step.rows).for_each(|(slot, &row)| *slot = row as f64);
        self.routine.attempt(&self.input, &mut self.gradient)
    }

    fn explain(&self) -> String {
        self.routine.explain(REJECTED, &self.input).to_string()
    }
}

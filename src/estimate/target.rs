//! The log density that an automatic guide is fitted to.

use stanlift_ir::{Environment, Instance};
use stanlift_kernels::Threads;
use stanlift_kernels::random::Rng;

use super::Estimator;
use crate::sampler::variational::{Step, Target};
use crate::sampler::{self, Failure, Fatal};
use crate::{Error, Evaluator, Function, Model, SviSettings, Terms};

/// It owns its model, so that a run borrows nothing.
struct Density {
    model: Model,
    /// The gradient on all the data, which is compiled when first needed.
    exact: Option<Box<dyn Instance>>,
    environment: Environment,
    /// Present if steps bring a minibatch or a weight.
    estimator: Option<Estimator>,
    was_estimated: bool,
}

impl Model {
    /// The log density with its constants, compiled for the minibatches and the annealing of `settings`.
    pub fn target(&self, settings: &SviSettings) -> Result<impl Target + Send + use<>, Error> {
        let model = self.with_terms(Terms { constants: true, ..self.options.terms });
        let is_stochastic = settings.batches.is_some() || settings.annealing.is_some();
        let estimator = is_stochastic.then(|| Estimator::new(&model, None, settings)).transpose()?;
        let environment =
            Environment { threads: Threads(settings.threads), ..model.options.environment(Rng::new(0, 0)) };
        Ok(Density { model, exact: None, environment, estimator, was_estimated: false })
    }
}

impl Target for Density {
    fn log_density(&mut self, point: &[f64], step: &Step, gradient: &mut [f64]) -> Result<f64, Failure> {
        let Some(estimator) = &mut self.estimator else { return self.exact_log_density(point, gradient) };
        self.was_estimated = true;
        estimator.input[..point.len()].copy_from_slice(point);
        let estimate = estimator.run(step)?;
        gradient.copy_from_slice(&estimator.gradient[..point.len()]);
        Ok(estimate)
    }

    fn exact_log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.was_estimated = false;
        let exact = match &mut self.exact {
            Some(instance) => instance,
            empty => empty.insert(self.model.instantiate(Function::Gradient).map_err(|it| Fatal(it.to_string()))?),
        };
        let outcome = self.environment.poll().and_then(|()| exact.run(point, gradient, &mut self.environment));
        outcome.map_err(|stop| Evaluator::new(&self.model, 0, 0).failure(stop, Function::Gradient, point))
    }

    fn explain(&mut self, point: &[f64]) -> String {
        match &self.estimator {
            Some(estimator) if self.was_estimated => estimator.explain(),
            _ => sampler::Evaluator::explain(&mut Evaluator::new(&self.model, 0, 0), point),
        }
    }
}

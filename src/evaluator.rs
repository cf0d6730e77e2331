//! A model as the sampler sees it.

use stanlift_ir::{Environment, Instance, Stop};
use stanlift_kernels::Threads;
use stanlift_kernels::random::Rng;
use stanlift_sampler::{self as sampler, Failure, Fatal};

use crate::routine::REJECTED;
use crate::{Block, Error, Function, Model, RunError};

/// One thread's scratch memory and random stream for a [`Model`], which [`sampler::Model::evaluator`] makes.
///
/// Its methods are those of [`sampler::Evaluator`]. They panic if a slice has the wrong length.
///
/// ```
/// use stanlift::sampler::{Evaluator, Model as _};
/// use stanlift::{Backend, Data, Model};
///
/// let model = Model::new("parameters { real x; } model { target += -x * x; }", &Data::new(), Backend::default())?;
/// let mut evaluator = model.evaluator(1, 0)?;
/// let mut gradient = [0.0];
/// assert_eq!(evaluator.log_density(&[3.0], &mut gradient)?, -9.0);
/// assert_eq!(gradient, [-6.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Evaluator<'m> {
    model: &'m Model,
    instances: [Option<Box<dyn Instance>>; Function::ALL.len()],
    environment: Environment,
    /// The generator as the latest draw found it.
    rng_before_draw: Rng,
    /// Whether a log density without its gradient comes from a function of its own.
    uses_density: bool,
}

/// How much of a draw has values.
enum Drawn {
    Everything,
    AllButGeneratedQuantities,
    Nothing,
}

impl<'m> Evaluator<'m> {
    pub(crate) fn new(model: &'m Model, seed: u64, chain: usize) -> Self {
        // Stream 0 is that of the transformed data.
        let rng = Rng::new(seed, chain as u64 + 1);
        let environment = model.options.environment(rng.clone());
        Self { model, instances: Default::default(), environment, rng_before_draw: rng, uses_density: false }
    }

    /// Runs `instance` in place of the backend's code for `function`.
    pub(crate) fn substitute(&mut self, function: Function, instance: Box<dyn Instance>) {
        self.instances[function as usize] = Some(instance);
    }

    /// Lets large matrix products use so many threads instead of one. No result depends on it.
    pub fn set_threads(&mut self, threads: usize) {
        self.environment.threads = Threads(threads);
    }

    /// The instance of a function, with the environment to run it in.
    #[inline]
    fn instance(&mut self, function: Function) -> Result<(&mut dyn Instance, &mut Environment), Box<Error>> {
        let instance = match &mut self.instances[function as usize] {
            Some(instance) => instance,
            empty => empty.insert(instantiate(self.model, function)?),
        };
        Ok((instance.as_mut(), &mut self.environment))
    }

    /// The error of a run that stopped, unless it only rejected the point.
    #[cold]
    fn fatal_error(&self, stop: Stop, function: Function, point: &[f64]) -> Option<RunError> {
        if stop == REJECTED && self.model.trusts_rejections(function) {
            return None;
        }
        Some(self.explain(stop, function, point)).filter(|error| !error.is_rejection)
    }

    #[cold]
    #[inline(never)]
    fn first_log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.instance(Function::Gradient).map_err(fatal)?;
        sampler::Evaluator::log_density(self, point, gradient)
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn failure(&self, stop: Stop, function: Function, point: &[f64]) -> Failure {
        self.fatal_error(stop, function, point).map_or(Failure::Rejected, fatal)
    }

    fn explain(&self, stop: Stop, function: Function, point: &[f64]) -> RunError {
        self.model.run_error(stop, function, point, self.rng_before_draw.clone())
    }

    /// Writes the draw at `point`, with NaN for whatever a rejection leaves without a value.
    fn draw(&mut self, point: &[f64], draw: &mut [f64]) -> Result<Drawn, Box<Error>> {
        self.model.options.poll().map_err(|stop| Error::Run(stop.into()))?;
        self.rng_before_draw = self.environment.rng.clone();
        let (instance, environment) = self.instance(Function::Constrain)?;
        let Err(stop) = instance.run(point, draw, environment) else { return Ok(Drawn::Everything) };
        if let Some(error) = self.fatal_error(stop, Function::Constrain, point) {
            return Err(Box::new(error.into()));
        }
        // What a run leaves in its output when it stops is unspecified, so the earlier blocks run again.
        let mut muted = self.model.options.muted(self.rng_before_draw.clone());
        let width = self.model.bound.width(Block::TransformedParameters);
        let (drawn, kept) = match self.instance(Function::Transform)?.0.run(point, &mut draw[..width], &mut muted) {
            Ok(_) => (Drawn::AllButGeneratedQuantities, width),
            Err(_) => (Drawn::Nothing, 0),
        };
        draw[kept..].fill(f64::NAN);
        Ok(drawn)
    }

    /// Writes the draw at `point`, and says why its generated quantities are NaN if they are.
    pub(crate) fn explained_draw(&mut self, point: &[f64], draw: &mut [f64]) -> Result<Option<RunError>, Error> {
        match self.draw(point, draw).map_err(|error| *error)? {
            Drawn::Everything => Ok(None),
            Drawn::AllButGeneratedQuantities => Ok(Some(self.explain(REJECTED, Function::Constrain, point))),
            Drawn::Nothing => Err(self.explain(REJECTED, Function::Constrain, point).into()),
        }
    }
}

#[cold]
fn instantiate(model: &Model, function: Function) -> Result<Box<dyn Instance>, Box<Error>> {
    Ok(model.instantiate(function)?)
}

#[cold]
fn fatal(error: impl ToString) -> Failure {
    Fatal(error.to_string()).into()
}

impl sampler::Model for Model {
    type Evaluator<'m> = Evaluator<'m>;

    fn dim(&self) -> usize {
        self.dim()
    }

    fn columns(&self) -> &[String] {
        self.columns()
    }

    fn evaluator(&self, seed: u64, chain: usize) -> Result<Evaluator<'_>, Fatal> {
        Ok(Evaluator::new(self, seed, chain))
    }
}

impl sampler::Evaluator for Evaluator<'_> {
    #[inline]
    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        let Some(instance) = &mut self.instances[Function::Gradient as usize] else {
            return self.first_log_density(point, gradient);
        };
        let outcome = self.model.options.poll().and_then(|()| instance.run(point, gradient, &mut self.environment));
        outcome.map_err(|stop| self.failure(stop, Function::Gradient, point))
    }

    fn expect_densities(&mut self, count: usize) {
        self.uses_density = self.model.repays_density(count);
    }

    fn log_density_alone(&mut self, point: &[f64], scratch: &mut [f64]) -> Result<f64, Failure> {
        if !self.uses_density {
            return self.log_density(point, scratch);
        }
        let (instance, environment) = self.instance(Function::LogDensity).map_err(fatal)?;
        let mut target = [0.0];
        let outcome = instance.run(point, &mut target, environment).and_then(|_| self.model.options.poll());
        outcome.map(|()| target[0]).map_err(|stop| self.failure(stop, Function::LogDensity, point))
    }

    fn explain(&mut self, point: &[f64]) -> String {
        Self::explain(self, REJECTED, Function::Gradient, point).to_string()
    }

    fn constrain(&mut self, point: &[f64], columns: &mut [f64]) -> Result<(), Failure> {
        if matches!(self.draw(point, columns).map_err(fatal)?, Drawn::Everything) {
            Ok(())
        } else {
            Err(Failure::Rejected)
        }
    }

    fn explain_constrain(&mut self, point: &[f64]) -> String {
        Self::explain(self, REJECTED, Function::Constrain, point).to_string()
    }
}

//! Runs a function that handlers have made of a model.

use stanlift_ir::{Environment, Instance, Module, Stop, handlers};
use stanlift_kernels::random::Rng;

use crate::referee::Referee;
use crate::stack::{Deep, deep};
use crate::{Backend, Block, Error, Function, Model, RunError};

/// A function with its scratch memory and its random stream. It prints nothing.
pub struct Simulation<'m> {
    model: &'m Model,
    instance: Box<dyn Instance>,
    referee: Deep<Referee>,
    environment: Environment,
    /// The generator as the latest run found it.
    rng_before: Rng,
}

impl<'m> Simulation<'m> {
    /// Expands and compiles `module`.
    pub fn new(model: &'m Model, module: Module, backend: Backend) -> Result<Self, Error> {
        let (module, rng) = (handlers::expand(module), Rng::new(0, 0));
        let referee = Deep::new(Referee::new(Function::Constrain, module.clone())?);
        let executable = backend.load(backend.optimise(module, &model.options.passes, None)?, false)?;
        let instance = executable.instantiate().map_err(RunError::from)?;
        Ok(Self { model, instance, referee, environment: model.options.muted(rng.clone()), rng_before: rng })
    }

    /// Gives later runs this random stream.
    pub fn seed(&mut self, rng: Rng) {
        self.environment.rng = rng;
    }

    pub fn run(&mut self, input: &[f64], output: &mut [f64]) -> Result<f64, Stop> {
        self.model.options.poll()?;
        self.rng_before = self.environment.rng.clone();
        self.instance.run(input, output, &mut self.environment)
    }

    /// The output of a function that draws nothing, and has a growable one.
    pub fn collect(&mut self, input: &[f64]) -> Result<Vec<f64>, RunError> {
        self.instance.collect(input, &mut self.environment).map_err(|stop| self.explain(stop, input))
    }

    /// Says why the latest run, which had this `input`, stopped.
    pub fn explain(&self, stop: Stop, input: &[f64]) -> RunError {
        let replay = || deep(|| self.referee.replay(input, &mut self.model.options.muted(self.rng_before.clone())));
        RunError::explain(stop, &self.model.bound.program().sources, replay)
    }
}

impl Model {
    /// Fails if a value that a handler gave is outside its constraint at every point.
    pub(super) fn check_given_values(&self) -> Result<(), Error> {
        let handling = self.handling();
        let module = handlers::without_latents(&handling.apply(handling.sited.lower_constrain(Block::Parameters)));
        let mut simulation = Simulation::new(self, module, Backend::Interp)?;
        let (point, mut draw) = (vec![0.0; self.dim()], vec![0.0; self.bound.width(Block::Parameters)]);
        Ok(simulation.run(&point, &mut draw).map(drop).map_err(|stop| simulation.explain(stop, &point))?)
    }
}

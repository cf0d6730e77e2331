//! A function that is compiled for one run of variational inference.

use stanlift_ir::{Environment, Instance, Module, Stop};
use stanlift_kernels::Threads;
use stanlift_kernels::random::Rng;

use crate::referee::Referee;
use crate::sampler::{Failure, Fatal};
use crate::stack::{Deep, deep};
use crate::{Error, Function, Model, RunError};

/// Compiled code with its scratch memory, and the means to say why it failed.
pub struct Routine {
    model: Model,
    instance: Box<dyn Instance>,
    environment: Environment,
    referee: Deep<Referee>,
    /// Decides the random numbers of the latest run.
    seed: u64,
}

impl Routine {
    /// Compiles a lowered module with the passes of the function that it is `like`.
    pub fn new(model: &Model, module: Module, like: Function) -> Result<Self, Error> {
        let (backend, options) = (model.options.backend, &model.options);
        deep(|| {
            let referee = Deep::new(Referee::new(Function::LogDensity, module.clone())?);
            let executable =
                backend.load(backend.optimise(module, &options.passes, Some(like))?, like == Function::Gradient)?;
            let instance = executable.instantiate().map_err(RunError::from)?;
            Ok(Self {
                model: model.clone(),
                instance,
                environment: options.environment(Rng::new(0, 0)),
                referee,
                seed: 0,
            })
        })
    }

    /// Lets large matrix products use so many threads.
    pub fn on_threads(mut self, threads: usize) -> Self {
        self.environment.threads = Threads(threads);
        self
    }

    /// Starts the random numbers of the next run.
    pub fn seed(&mut self, seed: u64) {
        (self.seed, self.environment.rng) = (seed, Rng::new(seed, 0));
    }

    pub fn run(&mut self, input: &[f64], output: &mut [f64]) -> Result<f64, Failure> {
        self.instance.run(input, output, &mut self.environment).map_err(|stop| match self.error(stop, input) {
            error if error.is_rejection => Failure::Rejected,
            error => Fatal(error.to_string()).into(),
        })
    }

    /// Says why the latest run, which had this `input`, was rejected.
    pub fn explain(&self, input: &[f64]) -> String {
        self.error(Stop::Failed(stanlift_ir::Severity::Reject), input).to_string()
    }

    #[cold]
    fn error(&self, stop: Stop, input: &[f64]) -> RunError {
        let replay = || deep(|| self.referee.replay(input, &mut self.model.options.muted(Rng::new(self.seed, 0))));
        RunError::explain(stop, &self.model.bound.program().sources, replay)
    }
}

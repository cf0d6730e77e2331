//! A function that is made of a model for one job, such as a prediction or a run of variational inference.

use stanlift_front::source::SourceMap;
use stanlift_ir::{Environment, Instance, Module, Severity, Stop, handlers};
use stanlift_kernels::Threads;
use stanlift_kernels::random::Rng;

use crate::referee::Referee;
use crate::sampler::{Failure, Fatal};
use crate::stack::deep;
use crate::{Backend, Error, Function, Model, Options, RunError};

/// The stop of a run that only turned down its input.
pub const REJECTED: Stop = Stop::Failed(Severity::Reject);

/// Compiled code with its scratch memory and its random stream, and the means to say why it failed.
pub struct Routine {
    instance: Box<dyn Instance>,
    environment: Environment,
    /// The environment in which to repeat the latest run.
    replay: Environment,
    referee: Referee,
    sources: SourceMap,
}

impl Routine {
    /// Compiles a lowered module with the passes of the function that it is `like`.
    pub fn new(model: &Model, module: Module, like: Function) -> Result<Self, Error> {
        Self::compile(model, &model.options, module, like)
    }

    /// Expands and compiles what handlers have made. It prints nothing.
    pub fn simulation(model: &Model, module: Module, backend: Backend) -> Result<Self, Error> {
        let options = Options { backend, printer: Options::default().printer, ..model.options.clone() };
        Self::compile(model, &options, handlers::expand(module), Function::Constrain)
    }

    fn compile(model: &Model, options: &Options, module: Module, like: Function) -> Result<Self, Error> {
        deep(|| {
            let referee = Referee::new(Function::Constrain, module.clone())?;
            let executable = options.backend.compile(module, &options.passes, Some(like))?;
            Ok(Self {
                instance: executable.instantiate().map_err(RunError::from)?,
                environment: options.environment(Rng::new(0, 0)),
                replay: options.muted(Rng::new(0, 0)),
                referee,
                sources: model.bound.program().sources.clone(),
            })
        })
    }

    /// Lets large matrix products use so many threads.
    pub fn on_threads(mut self, threads: usize) -> Self {
        self.environment.threads = Threads(threads);
        self
    }

    /// Gives later runs this random stream.
    pub fn seed(&mut self, rng: Rng) {
        self.environment.rng = rng;
    }

    pub fn run(&mut self, input: &[f64], output: &mut [f64]) -> Result<f64, Stop> {
        self.environment.poll()?;
        self.replay.rng = self.environment.rng.clone();
        self.instance.run(input, output, &mut self.environment)
    }

    /// [`run`](Self::run), as an algorithm sees it.
    pub fn attempt(&mut self, input: &[f64], output: &mut [f64]) -> Result<f64, Failure> {
        self.run(input, output).map_err(|stop| match self.explain(stop, input) {
            error if error.is_rejection => Failure::Rejected,
            error => Fatal(error.to_string()).into(),
        })
    }

    /// The output of a function that draws nothing, and has a growable one.
    pub fn collect(&mut self, input: &[f64]) -> Result<Vec<f64>, RunError> {
        self.instance.collect(input, &mut self.environment).map_err(|stop| self.explain(stop, input))
    }

    /// Says why the latest run, which had this `input`, stopped.
    #[cold]
    pub fn explain(&self, stop: Stop, input: &[f64]) -> RunError {
        RunError::explain(stop, &self.sources, || self.referee.replay(input, &mut self.replay.clone()))
    }
}

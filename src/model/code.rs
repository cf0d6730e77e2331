//! A model's functions, from lowering to code. Each stage is reached when it is first needed.

use std::sync::{Arc, OnceLock};
use std::thread;

use stanlift_ir::{Executable, Instance, Module, Stop};
use stanlift_kernels::random::Rng;

use super::Model;
use crate::cost::Cost;
use crate::referee::{Referee, has_fatal_checks};
use crate::stack::deep;
use crate::{Backend, CompileError, Error, Format, Function, Passes, RunError};

/// What has been made of one function so far.
#[derive(Default)]
pub(super) struct Code {
    executable: OnceLock<Result<Arc<dyn Executable>, CompileError>>,
    /// Whether the passes left any.
    has_fatal_checks: OnceLock<bool>,
    /// That of the IR that the backend was given.
    cost: OnceLock<Cost>,
    referee: OnceLock<Option<Referee>>,
}

impl Model {
    /// Compiles a function now, instead of when it is first needed.
    pub fn compile(&self, function: Function) -> Result<(), Error> {
        self.executable(function).map(drop)
    }

    /// Compiles the gradient, and on a spare one of `threads` the output, which would otherwise hold up the chains.
    pub fn prepare(&self, threads: usize) -> Result<(), Error> {
        thread::scope(|scope| {
            if threads > 1 {
                // A failure comes up again when the function is needed.
                _ = thread::Builder::new().spawn_scoped(scope, || _ = self.compile(Function::Constrain));
            }
            self.compile(Function::Gradient)
        })
    }

    /// Shows `observe` the IR of a function at each stage, with the stage's name: `lower`, then each pass. A model
    /// with handlers starts with `sites`, then each handler.
    pub fn stages(&self, function: Function, observe: impl FnMut(&str, &Module)) -> Result<(), Error> {
        Ok(deep(|| self.optimise(function, observe).map(drop))?)
    }

    /// A function after all its passes, in the given format.
    pub fn emit(&self, function: Function, format: Format) -> Result<Vec<u8>, Error> {
        Ok(deep(|| format.emit(&self.options.passes.verify(self.optimise(function, |_, _| {})?)?))?)
    }

    pub(crate) fn optimise(
        &self,
        function: Function,
        mut observe: impl FnMut(&str, &Module),
    ) -> Result<Module, CompileError> {
        let module = self.lower_observed(function, &mut observe);
        observe(Passes::LOWER, &module);
        self.options.passes.run(module, Some(function), observe)
    }

    pub(crate) fn lower(&self, function: Function) -> Module {
        self.lower_observed(function, |_, _| {})
    }

    fn lower_observed(&self, function: Function, observe: impl FnMut(&str, &Module)) -> Module {
        match self.handling.is_some() || function == Function::LogLikelihood {
            true => self.handling().lower(function, self.options.terms, observe),
            false => function.lower(&self.bound, self.options.terms),
        }
    }

    /// The IR that the backend is to run.
    pub(crate) fn final_ir(&self, function: Function) -> Result<Module, CompileError> {
        let module = self.options.backend.optimise(self.lower(function), &self.options.passes, Some(function))?;
        let code = &self.code[function as usize];
        code.has_fatal_checks.get_or_init(|| has_fatal_checks(&module));
        code.cost.get_or_init(|| Cost::of(&module));
        Ok(module)
    }

    fn executable(&self, function: Function) -> Result<Arc<dyn Executable>, Error> {
        let (backend, passes) = (self.options.backend, &self.options.passes);
        let compile = || backend.load(passes.verify(self.final_ir(function)?)?, function == Function::Gradient);
        match self.code[function as usize].executable.get_or_init(|| deep(compile)) {
            Ok(executable) => Ok(Arc::clone(executable)),
            Err(cause) => Err(cause.clone().into()),
        }
    }

    pub(crate) fn instantiate(&self, function: Function) -> Result<Box<dyn Instance>, Error> {
        Ok(self.executable(function)?.instantiate().map_err(RunError::from)?)
    }

    /// Whether so many log densities come sooner from their own function than from the gradient, compiling included.
    pub(crate) fn repays_density(&self, runs: usize) -> bool {
        let cost = &self.code[Function::Gradient as usize].cost;
        self.options.backend == Backend::Interp
            || self.compile(Function::Gradient).is_ok() && cost.get().is_some_and(|cost| cost.repays_density(runs))
    }

    /// Says why a run stopped, by repeating it on the interpreter. `rng` is the generator as that run found it.
    pub(crate) fn run_error(&self, stop: Stop, function: Function, input: &[f64], rng: Rng) -> RunError {
        let replay = || self.referee(function)?.replay(input, &mut self.options.muted(rng));
        RunError::explain(stop, &self.bound.program().sources, replay)
    }

    /// Whether the interpreter is sure to agree when a run of `function` reports a rejection.
    pub(crate) fn trusts_rejections(&self, function: Function) -> bool {
        self.options.backend == Backend::Interp || self.code[function as usize].has_fatal_checks.get() == Some(&false)
    }

    fn referee(&self, function: Function) -> Option<&Referee> {
        let make = || deep(|| Referee::new(function, self.lower(function)).ok());
        self.code[function as usize].referee.get_or_init(make).as_ref()
    }
}

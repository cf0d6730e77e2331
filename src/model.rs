//! A program bound to its data.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::{fmt, thread};

use stanlift_front::source::SourceMap;
use stanlift_ir::{Environment, Executable, Instance, Module, Stop};
use stanlift_kernels::Threads;
use stanlift_kernels::random::Rng;
use stanlift_lower::Unsuitable;

use crate::backend::interpreter;
use crate::cost::Cost;
use crate::handlers::Handling;
use crate::referee::{Referee, has_fatal_checks};
use crate::stack::{Deep, deep};
use crate::{Backend, Block, Data, DataError, Draws, Error, Evaluator, Excerpt, Function, Program, RunError};
use crate::{CompileError, Format, Passes, Settings, Terms, Variable, sampler};

/// How to bind a model. A [`Backend`] converts to the default options with that backend.
#[derive(Clone)]
pub struct Options {
    /// What runs it.
    pub backend: Backend,
    /// Decides the random numbers of `transformed data`.
    pub seed: u64,
    /// Which terms the log density holds.
    pub terms: Terms,
    /// What a backend that compiles does to the IR first.
    pub passes: Passes,
    /// Takes each line of `print`, on whichever thread runs the model. By default the lines are dropped.
    pub printer: Arc<dyn Fn(&str) + Send + Sync>,
    /// Setting this stops any algorithm, and even an endless loop of the program, with an error.
    pub cancelled: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        Backend::default().into()
    }
}

impl From<Backend> for Options {
    fn from(backend: Backend) -> Self {
        Self {
            backend,
            seed: 0,
            terms: Terms::default(),
            passes: Passes::default(),
            printer: Arc::new(|_| {}),
            cancelled: Arc::default(),
        }
    }
}

impl Options {
    pub(crate) fn environment(&self, rng: Rng) -> Environment {
        Environment { rng, printer: self.printer.clone(), cancelled: self.cancelled.clone(), threads: Threads::ONE }
    }

    /// Fails once the run is cancelled. Compiled code asks only in loops that may never end.
    #[inline]
    pub(crate) fn poll(&self) -> Result<(), Stop> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Stop::Cancelled) } else { Ok(()) }
    }

    /// An environment in which to repeat a run without printing again.
    pub(crate) fn muted(&self, rng: Rng) -> Environment {
        Environment { cancelled: self.cancelled.clone(), ..Environment::silent(rng) }
    }

    /// Runs a module that binding needs the output of.
    fn run_once(&self, module: Module, sources: &SourceMap, environment: &mut Environment) -> Result<Vec<f64>, Error> {
        if self.backend == Backend::Interp || !Cost::of(&module).is_heavy() {
            return Ok(interpreter(module)?
                .collect(&[], environment)
                .map_err(|error| RunError::new(error, sources))?);
        }
        let mut replay = self.muted(environment.rng.clone());
        let executable = self.backend.load(self.backend.optimise(module.clone(), &self.passes, None)?, false)?;
        executable.instantiate().and_then(|mut instance| instance.collect(&[], environment)).or_else(|stop| {
            let interpreter = interpreter(module)?;
            Err(RunError::explain(stop, sources, || interpreter.collect(&[], &mut replay).err()).into())
        })
    }
}

/// A Stan program bound to its data. It can be shared between threads, and clones share its data and its code.
///
/// A *point* holds the unconstrained parameters, in Stan's order. A *draw* holds a number for each of the
/// [columns](Self::columns).
///
/// ```
/// use stanlift::{Backend, Data, Model};
///
/// let source = "parameters { real<lower=0> rate; } model { target += -rate; }";
/// let model = Model::new(source, &Data::new(), Backend::default())?;
/// assert_eq!(model.unconstrain(&[1.0])?, [0.0]);
/// assert_eq!(model.gradient(&[0.0])?, (-1.0, vec![0.0]));
/// # Ok::<(), stanlift::Error>(())
/// ```
#[derive(Clone)]
pub struct Model {
    pub(crate) bound: Arc<Deep<stanlift_lower::Model>>,
    pub(crate) options: Options,
    pub(crate) handling: Option<Arc<Deep<Handling>>>,
    columns: Arc<OnceLock<Vec<String>>>,
    code: Arc<[Code; Function::ALL.len()]>,
}

/// What has been made of one function so far.
#[derive(Default)]
struct Code {
    executable: OnceLock<Result<Deep<Arc<dyn Executable>>, CompileError>>,
    /// Whether the passes left any.
    has_fatal_checks: OnceLock<bool>,
    /// That of the IR that the backend was given.
    cost: OnceLock<Cost>,
    referee: OnceLock<Option<Deep<Referee>>>,
}

/// The draw at a point.
#[derive(Clone, Debug)]
pub struct Constrained {
    /// A number for each column.
    pub values: Vec<f64>,
    /// Why the generated quantities are NaN, if that block rejected.
    pub rejection: Option<RunError>,
}

/// What stops binding.
enum Unbound {
    Data(DataError),
    Unsuitable(Unsuitable),
    Run(Error),
}

impl From<Unsuitable> for Unbound {
    fn from(error: Unsuitable) -> Self {
        Self::Unsuitable(error)
    }
}

impl From<DataError> for Unbound {
    fn from(error: DataError) -> Self {
        Self::Data(error)
    }
}

impl Model {
    /// Checks `source` and [binds](Self::bind) it to `data`.
    pub fn new(source: &str, data: &Data, options: impl Into<Options>) -> Result<Self, Error> {
        Self::bind(&Program::new(source)?, data, options)
    }

    /// Checks `data` against the program's declarations, and runs its `transformed data`.
    pub fn bind(program: &Program, data: &Data, options: impl Into<Options>) -> Result<Self, Error> {
        let options = options.into();
        options.passes.check()?;
        Self::bound_by(&program.0.sources, options, |run| {
            stanlift_lower::Model::bind(Arc::clone(&program.0), data, run)
        })
    }

    /// The model whose parameters are what the program's guide learns: the guide's own, and then those of this model
    /// that it does not draw. It gives their [initial values](Self::init) and [constrains](Self::constrain) them.
    pub fn learned(&self) -> Result<Self, Error> {
        Self::bound_by(&self.bound.program().sources, self.options.clone(), |run| self.bound.learned(run))
    }

    /// The model that `bind` makes, given the means to run a module.
    fn bound_by(
        sources: &SourceMap,
        options: Options,
        bind: impl FnOnce(&mut dyn FnMut(Module) -> Result<Vec<f64>, Unbound>) -> Result<stanlift_lower::Model, Unbound>,
    ) -> Result<Self, Error> {
        let mut environment = options.environment(Rng::new(options.seed, 0));
        let mut run = |module| options.run_once(module, sources, &mut environment).map_err(Unbound::Run);
        match deep(|| bind(&mut run)) {
            Ok(bound) => {
                let bound = Arc::new(Deep::new(bound));
                Ok(Self { bound, options, handling: None, columns: Arc::default(), code: Arc::default() })
            }
            Err(Unbound::Data(cause)) => {
                Err(Error::Data { place: Excerpt::new(sources, cause.span), cause: cause.into() })
            }
            Err(Unbound::Unsuitable(cause)) => Err(Error::unsuitable(cause, sources)),
            Err(Unbound::Run(error)) => Err(error),
        }
    }

    /// The same model with other terms in its log density. The transformed data do not run again.
    #[must_use]
    pub fn with_terms(&self, terms: Terms) -> Self {
        Self { options: Options { terms, ..self.options.clone() }, code: Arc::default(), ..self.clone() }
    }

    /// The same model with its own [`printer`](Options::printer) and [`cancelled`](Options::cancelled), so that one
    /// run can be watched or stopped apart from the others.
    #[must_use]
    pub fn watched(&self, printer: Arc<dyn Fn(&str) + Send + Sync>, cancelled: Arc<AtomicBool>) -> Self {
        Self { options: Options { printer, cancelled, ..self.options.clone() }, ..self.clone() }
    }

    /// The same program and options with other data, and no handlers.
    pub(crate) fn rebound(&self, data: &Data) -> Result<Self, Error> {
        Self::bound_by(&self.bound.program().sources, self.options.clone(), |run| self.bound.rebind(data, run))
    }

    pub(crate) fn with_handling(&self, handling: Handling) -> Self {
        Self { handling: Some(Arc::new(Deep::new(handling))), code: Arc::default(), ..self.clone() }
    }

    /// The number of unconstrained parameters.
    pub fn dim(&self) -> usize {
        self.handling.as_ref().map_or(self.bound.dim(), |handling| handling.dim())
    }

    /// The parameters, transformed parameters and generated quantities, in order.
    pub fn variables(&self) -> &[Variable] {
        self.handling.as_ref().map_or(self.bound.variables(), |handling| &handling.variables)
    }

    /// The names of a draw's columns, as Stan CSV spells and orders them: `theta.1.2`.
    pub fn columns(&self) -> &[String] {
        self.columns.get_or_init(|| self.bound.columns())
    }

    /// Samples the posterior into memory. A program without parameters only runs its generated quantities.
    pub fn sample(&self, settings: &Settings) -> Result<Draws, Error> {
        Ok(sampler::sample(self, settings)?)
    }

    /// The log density at `point`.
    pub fn log_density(&self, point: &[f64]) -> Result<f64, Error> {
        Ok(self.run_at(Function::LogDensity, point, 1)?.1[0])
    }

    /// The log density at `point`, and its gradient.
    pub fn gradient(&self, point: &[f64]) -> Result<(f64, Vec<f64>), Error> {
        self.run_at(Function::Gradient, point, self.dim())
    }

    /// The draw at `point`. `seed` decides the random numbers of the generated quantities.
    pub fn constrain(&self, point: &[f64], seed: u64) -> Result<Constrained, Error> {
        self.constrain_with(Evaluator::new(self, seed, 0), point)
    }

    pub(crate) fn constrain_with(&self, mut evaluator: Evaluator, point: &[f64]) -> Result<Constrained, Error> {
        Error::require_length("the point", point, self.dim())?;
        let mut values = vec![0.0; self.bound.width(Block::GeneratedQuantities)];
        let rejection = evaluator.explained_draw(point, &mut values)?;
        Ok(Constrained { values, rejection })
    }

    /// The columns of the draw at `point` that come before the generated quantities, which are not run.
    pub fn transform(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.run_at(Function::Transform, point, self.bound.width(Block::TransformedParameters))?.1)
    }

    /// The point of these `parameters`, which are the columns of a draw that belong to the `parameters` block.
    pub fn unconstrain(&self, parameters: &[f64]) -> Result<Vec<f64>, Error> {
        Error::require_length("the list of parameters", parameters, self.bound.width(Block::Parameters))?;
        Ok(self.run(Function::Unconstrain, parameters, self.dim())?.1)
    }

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
        Ok(deep(|| format.emit(self.optimise(function, |_, _| {})?))?)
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
        let compile = || self.options.backend.load(self.final_ir(function)?, function == Function::Gradient);
        match self.code[function as usize].executable.get_or_init(|| deep(compile).map(Deep::new)) {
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

    pub(crate) fn run_at(&self, function: Function, point: &[f64], outputs: usize) -> Result<(f64, Vec<f64>), Error> {
        Error::require_length("the point", point, self.dim())?;
        self.run(function, point, outputs)
    }

    /// The result and the output of a function that draws no random numbers.
    fn run(&self, function: Function, input: &[f64], outputs: usize) -> Result<(f64, Vec<f64>), Error> {
        let (mut output, mut environment) = (vec![0.0; outputs], self.options.environment(Rng::new(0, 0)));
        let result = self.instantiate(function)?.run(input, &mut output, &mut environment);
        Ok((result.map_err(|stop| self.run_error(stop, function, input, environment.rng))?, output))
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
        let make = || deep(|| Referee::new(function, self.lower(function)).ok().map(Deep::new));
        self.code[function as usize].referee.get_or_init(make).as_deref()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Model");
        fields.field("backend", &self.options.backend).field("variables", &self.variables()).finish_non_exhaustive()
    }
}

//! Making a model, which runs its transformed data.

use std::sync::Arc;

use stanlift_front::source::SourceMap;
use stanlift_ir::{Environment, Module};
use stanlift_kernels::random::Rng;
use stanlift_lower::Unsuitable;

use super::Model;
use crate::backend::interpreter;
use crate::cost::Cost;
use crate::stack::{Deep, deep};
use crate::{Backend, Data, DataError, Error, Options, Program, RunError};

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
        let mut run = |module| run_once(module, &options, sources, &mut environment).map_err(Unbound::Run);
        match deep(|| bind(&mut run)) {
            Ok(bound) => {
                let bound = Arc::new(Deep::new(bound));
                Ok(Self { bound, options, handling: None, columns: Arc::default(), code: Arc::default() })
            }
            Err(Unbound::Data(cause)) => Err(Error::data(cause, sources)),
            Err(Unbound::Unsuitable(cause)) => Err(Error::unsuitable(cause, sources)),
            Err(Unbound::Run(error)) => Err(error),
        }
    }

    /// The same program and options with other data, and no handlers.
    pub(crate) fn rebound(&self, data: &Data) -> Result<Self, Error> {
        Self::bound_by(&self.bound.program().sources, self.options.clone(), |run| self.bound.rebind(data, run))
    }
}

/// Runs a module that binding needs the output of.
fn run_once(
    module: Module,
    options: &Options,
    sources: &SourceMap,
    environment: &mut Environment,
) -> Result<Vec<f64>, Error> {
    if options.backend == Backend::Interp || !Cost::of(&module).is_heavy() {
        return Ok(interpreter(module)?.collect(&[], environment).map_err(|error| RunError::new(error, sources))?);
    }
    let mut replay = options.muted(environment.rng.clone());
    let executable = options.backend.compile(module.clone(), &options.passes, None)?;
    executable.instantiate().and_then(|mut instance| instance.collect(&[], environment)).or_else(|stop| {
        let interpreter = interpreter(module)?;
        Err(RunError::explain(stop, sources, || interpreter.collect(&[], &mut replay).err()).into())
    })
}

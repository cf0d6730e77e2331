//! Which passes run, and in what order.

use std::sync::Arc;

use stanlift_ir::passes::{self, Pass, Pipeline, is_built_in};
use stanlift_ir::{Function, Module, Type, Verified};

use crate::CompileError;

/// What happens to the IR on its way to a backend that compiles it.
///
/// ```
/// use stanlift::{Options, Passes};
///
/// let passes = Passes::named(["simplify", "differentiate", "polish"])?;
/// let options = Options { passes, ..Options::default() };
/// assert!(Passes::named(["vectorise", "differentiate"]).is_err());
/// # Ok::<(), stanlift::PassesError>(())
/// ```
#[derive(Clone)]
pub struct Passes {
    /// For the gradient. Exactly one of these must be called `differentiate`; the log density gets the others.
    pub gradient: Pipeline,
    /// For every other function.
    pub value: Pipeline,
}

/// Why passes cannot run as they were chosen.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PassesError {
    /// No pass has this name.
    #[error("no pass is called `{name}`; the choices are {}", known.join(", "))]
    Unknown {
        /// The name that was given.
        name: String,
        /// The names that would do.
        known: Vec<String>,
    },
    /// The gradient's passes differentiate this many times.
    #[error("the gradient needs the pass `differentiate` exactly once, but has it {0} times")]
    Differentiations(usize),
    /// This pass comes before `differentiate`, where it would spoil the gradient.
    #[error("the pass `{0}` keeps values but not derivatives, so it must come after `differentiate`")]
    TooEarly(String),
}

impl Default for Passes {
    fn default() -> Self {
        Self { gradient: Pipeline::gradient(), value: Pipeline::value() }
    }
}

impl Passes {
    /// The name of the stage before the first pass.
    pub const LOWER: &str = "lower";
    /// The name of the one pass that a gradient cannot do without.
    pub const DIFFERENTIATE: &str = "differentiate";

    /// These [built-in passes](passes::all), in this order, for the gradient. Other functions get those of them that
    /// they have by default.
    pub fn named(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, PassesError> {
        let find = |name: &str| passes::by_name(name).ok_or_else(|| unknown(name, passes::all()));
        let chosen: Vec<_> = names.into_iter().map(|name| find(name.as_ref())).collect::<Result<_, _>>()?;
        let usual = Pipeline::value();
        let value = Pipeline::new(chosen.iter().filter(|pass| position(&usual, pass.name()).is_some()).cloned());
        let passes = Self { gradient: Pipeline::new(chosen), value };
        passes.check().map(|()| passes)
    }

    /// The same passes, less any called `name`.
    #[must_use]
    pub fn without(self, name: &str) -> Self {
        self.map(|pipeline| Pipeline::new(pipeline.passes().iter().filter(|pass| pass.name() != name).cloned()))
    }

    /// Adds `pass` wherever `stage` runs, just after it. The stage is the name of a pass, or [`LOWER`](Self::LOWER).
    ///
    /// What it makes is verified before anything else sees it, and the model's code then checks each access.
    pub fn with_after(self, stage: &str, pass: Arc<dyn Pass>) -> Result<Self, PassesError> {
        let place = |pipeline: &Pipeline| match stage {
            Self::LOWER => Some(0),
            _ => position(pipeline, stage).map(|position| position + 1),
        };
        if place(&self.gradient).or(place(&self.value)).is_none() {
            return Err(unknown(stage, self.gradient.passes().iter().cloned()));
        }
        Ok(self.map(|pipeline| {
            let mut passes = pipeline.passes().to_vec();
            place(&pipeline).inspect(|&place| passes.insert(place, Arc::clone(&pass)));
            Pipeline::new(passes)
        }))
    }

    /// Checks that the order can give a right gradient. Binding a model does this too.
    pub fn check(&self) -> Result<(), PassesError> {
        let names = || self.gradient.passes().iter().map(|pass| pass.name());
        match names().filter(|&name| name == Self::DIFFERENTIATE).count() {
            1 => {}
            count => return Err(PassesError::Differentiations(count)),
        }
        let mut early = names().take_while(|&name| name != Self::DIFFERENTIATE);
        early.find(|name| Self::must_be_late(name)).map_or(Ok(()), |name| Err(PassesError::TooEarly(name.to_owned())))
    }

    /// Whether `name` is a built-in pass that may run only after `differentiate`.
    pub fn must_be_late(name: &str) -> bool {
        let usual = Pipeline::gradient();
        position(&usual, name) > position(&usual, Self::DIFFERENTIATE)
    }

    fn map(self, change: impl Fn(Pipeline) -> Pipeline) -> Self {
        Self { gradient: change(self.gradient), value: change(self.value) }
    }

    /// A density gains as much from the data as its gradient does. A user's pass may expect a gradient, unless it is
    /// also for values.
    fn for_density(&self) -> Pipeline {
        let applies = |pass: &&Arc<dyn Pass>| match is_built_in(pass) {
            true => pass.name() != Self::DIFFERENTIATE,
            false => position(&self.value, pass.name()).is_some(),
        };
        Pipeline::new(self.gradient.passes().iter().filter(applies).cloned())
    }

    pub(crate) fn run(
        &self,
        module: Module,
        function: Option<crate::Function>,
        mut observe: impl FnMut(&str, &Module),
    ) -> Result<Module, CompileError> {
        let pipeline = match function {
            Some(crate::Function::Gradient) => self.gradient.clone(),
            Some(crate::Function::LogDensity) => self.for_density(),
            _ => self.value.clone(),
        };
        pipeline.passes().iter().try_fold(module, |module, pass| {
            let blame = |fault| CompileError::new(format_args!("the pass `{}` {fault}", pass.name()));
            let expected = Signature::of(module.entry()).after(&**pass);
            let module = pass.run(module).map_err(|reason| blame(format!("cannot run here: {reason}")))?;
            // The tests verify what the others make, so a user need not wait for that.
            if !is_built_in(pass) {
                module.check_rules().map_err(|error| blame(format!("made IR in which {error}")))?;
                if Signature::of(module.entry()) != expected {
                    return Err(blame("gave the entry point the wrong signature".into()));
                }
            }
            observe(pass.name(), &module);
            Ok(module)
        })
    }

    /// Verifies what these passes made of a lowered module. Unless one of them is a user's, it is trusted too.
    pub(crate) fn verify(&self, module: Module) -> Result<Verified, CompileError> {
        let module = module.verify().map_err(CompileError::new)?;
        if !self.gradient.passes().iter().chain(self.value.passes()).all(is_built_in) {
            return Ok(module);
        }
        // SAFETY: lowering guards every index and size, and the built-in passes keep each access behind its guard.
        Ok(unsafe { module.trusted() })
    }
}

fn position(pipeline: &Pipeline, name: &str) -> Option<usize> {
    pipeline.passes().iter().position(|pass| pass.name() == name)
}

fn unknown(name: &str, known: impl Iterator<Item = Arc<dyn Pass>>) -> PassesError {
    PassesError::Unknown { name: name.to_owned(), known: known.map(|pass| pass.name().to_owned()).collect() }
}

/// The types that the callers of a function rely on.
#[derive(PartialEq)]
struct Signature {
    params: Vec<Type>,
    outputs: Vec<Type>,
    results: Vec<Type>,
}

impl Signature {
    fn of(function: &Function) -> Self {
        let types = |values: &[_]| values.iter().map(|&value| function.types[value]).collect();
        Self {
            params: types(&function.params),
            outputs: types(&function.outputs),
            results: types(&function.body.yields),
        }
    }

    /// What `pass` must make of it.
    fn after(self, pass: &dyn Pass) -> Self {
        match pass.name() {
            Passes::DIFFERENTIATE => Self { outputs: self.params.clone(), results: vec![Type::REAL], ..self },
            _ => self,
        }
    }
}

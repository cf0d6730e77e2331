//! The passes. Each maps a well-formed module to a well-formed module.
//!
//! ```
//! use stanlift_ir::Module;
//! use stanlift_ir::passes::Pipeline;
//!
//! let density: Module = "fn f(q: real[1]) mut(target: real[1]) { x = load q[0]; add_to target[0], x }".parse()?;
//! let gradient = Pipeline::gradient().run(density)?.verify()?;
//! assert!(gradient.entry_shape()?.has_result);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod contract;
mod dead_code;
mod differentiate;
mod factor;
mod forward_sums;
mod in_place;
mod rewrite;
mod simplify;
mod specialise;
mod vectorise;

use std::sync::{Arc, LazyLock};

pub use rewrite::{Rewriter, rewrite_functions};

use crate::{Module, Optimise};
use simplify::Unroll;

/// Why a pass cannot run on a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the pass `{pass}` cannot run here: {reason}")]
pub struct PassError {
    /// The name of the pass.
    pub pass: String,
    /// What it needs of its input.
    pub reason: String,
}

/// A transformation of modules.
pub trait Pass: Send + Sync {
    /// The name by which it is chosen.
    fn name(&self) -> &str;

    /// What it does, in a sentence.
    fn summary(&self) -> &str;

    /// Transforms a well-formed module, or says what it needs that the module lacks.
    fn run(&self, module: Module) -> Result<Module, String>;
}

#[derive(Clone, Copy)]
struct BuiltIn {
    name: &'static str,
    summary: &'static str,
    /// Whether functions other than a density get it too.
    is_for_values: bool,
    run: fn(Module) -> Result<Module, String>,
}

impl Pass for BuiltIn {
    fn name(&self) -> &str {
        self.name
    }

    fn summary(&self) -> &str {
        self.summary
    }

    fn run(&self, module: Module) -> Result<Module, String> {
        if module.sites().is_empty() { (self.run)(module) } else { Err("its sites must be expanded first".into()) }
    }
}

/// In the order in which they run.
const BUILT_IN: &[BuiltIn] = &[
    BuiltIn {
        name: "forward-sums",
        summary: "Adds terms straight to the total that their subtotal would go to.",
        is_for_values: false,
        run: |module| Ok(forward_sums::run(module)),
    },
    BuiltIn {
        name: "simplify",
        summary: "Folds, numbers and hoists values, forwards stores to loads, and removes dead code.",
        is_for_values: true,
        run: |module| Ok(simplify::run(module, Optimise::KeepDerivatives, Unroll::Never)),
    },
    BuiltIn {
        name: "in-place",
        summary: "Lets matrix products read large factors where they lie, instead of from copies.",
        is_for_values: false,
        run: |module| Ok(in_place::run(module)),
    },
    BuiltIn {
        name: "specialise",
        summary: "Runs loops over the data at compile time, and keeps only the work that depends on parameters.",
        is_for_values: false,
        run: |module| Ok(specialise::run(module)),
    },
    BuiltIn {
        name: "unroll",
        summary: "Unrolls small loops, and simplifies.",
        is_for_values: false,
        run: |module| Ok(simplify::run(module, Optimise::KeepDerivatives, Unroll::Small)),
    },
    BuiltIn {
        name: "lift",
        summary: "Takes out of a recurrence the work that does not depend on earlier trips.",
        is_for_values: false,
        run: |module| Ok(specialise::lift::run(module)),
    },
    BuiltIn {
        name: "differentiate",
        summary: "Turns a density into a function that also gives its gradient, by reverse mode.",
        is_for_values: false,
        run: differentiate::run,
    },
    BuiltIn {
        name: "polish",
        summary: "Like `unroll`, and also hoists out of branches, which is safe only once derivatives are taken.",
        is_for_values: true,
        run: |module| Ok(simplify::run(module, Optimise::KeepValues, Unroll::Small)),
    },
    BuiltIn {
        name: "factor",
        summary: "Takes the factors that do not change out of a loop's products and sums.",
        is_for_values: false,
        run: |module| Ok(factor::run(module)),
    },
    BuiltIn {
        name: "vectorise",
        summary: "Runs independent trips of a loop in pairs, and mathematical functions on whole blocks.",
        is_for_values: true,
        run: |module| Ok(vectorise::run(module)),
    },
    BuiltIn {
        name: "contract",
        summary: "Fuses multiplications into the additions that use them.",
        is_for_values: true,
        run: |module| Ok(contract::run(module)),
    },
];

/// Each is made once, so that its address tells it from a user's pass of the same name.
static PASSES: LazyLock<Vec<Arc<dyn Pass>>> =
    LazyLock::new(|| BUILT_IN.iter().map(|&pass| Arc::new(pass) as Arc<dyn Pass>).collect());

/// Every built-in pass.
pub fn all() -> impl Iterator<Item = Arc<dyn Pass>> {
    PASSES.iter().cloned()
}

/// Whether `pass` is one of [`all`]. Only those are known to keep each access behind its check.
pub fn is_built_in(pass: &Arc<dyn Pass>) -> bool {
    PASSES.iter().any(|built_in| Arc::ptr_eq(built_in, pass))
}

/// The built-in pass with this name.
pub fn by_name(name: &str) -> Option<Arc<dyn Pass>> {
    all().find(|pass| pass.name() == name)
}

/// Passes to run in order.
#[derive(Clone)]
pub struct Pipeline(Vec<Arc<dyn Pass>>);

impl Pipeline {
    /// These passes.
    pub fn new(passes: impl IntoIterator<Item = Arc<dyn Pass>>) -> Self {
        Self(passes.into_iter().collect())
    }

    /// From a density, `fn(q: real[n]) mut(target: real[1])`, to the fastest code for its value and gradient:
    /// `fn(q: real[n]) mut(gradient: real[n]) -> real`, which overwrites `gradient`.
    pub fn gradient() -> Self {
        Self::new(all())
    }

    /// From any function that will not be differentiated to the fastest code for it.
    pub fn value() -> Self {
        Self::new(all().zip(BUILT_IN).filter(|(_, row)| row.is_for_values).map(|(pass, _)| pass))
    }

    /// Its passes.
    pub fn passes(&self) -> &[Arc<dyn Pass>] {
        &self.0
    }

    /// Runs the passes on a well-formed module.
    pub fn run(&self, module: Module) -> Result<Module, PassError> {
        self.run_observed(module, |_, _| {})
    }

    /// Like [`run`](Self::run), and shows `observe` the name and the result of each pass.
    pub fn run_observed(&self, module: Module, mut observe: impl FnMut(&str, &Module)) -> Result<Module, PassError> {
        self.0.iter().try_fold(module, |module, pass| {
            let module = pass.run(module).map_err(|reason| PassError { pass: pass.name().to_owned(), reason })?;
            observe(pass.name(), &module);
            Ok(module)
        })
    }
}

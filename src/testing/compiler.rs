//! Holds each pass and each backend to a [`Reference`].

use std::sync::Arc;

use stanlift_interp::Interpreter;
use stanlift_ir::passes::{Pipeline, is_built_in};
use stanlift_ir::{Executable, Module, Verified};

use super::{Disagreement, Reference};
use crate::stack::deep;
use crate::{Backend, CompileError};

/// An executable, with the name of what made it.
pub type Named = (&'static str, Arc<dyn Executable>);

/// A module as it stands on each backend that is built in, the interpreter first.
pub fn executables(module: &Verified) -> Result<Vec<Named>, CompileError> {
    let load = |backend: &Backend| Ok((backend.name(), backend.load(module.clone(), false)?));
    let executables = Backend::ALL.iter().rev().map(load);
    #[cfg(feature = "native")]
    let executables = executables.chain([stanlift_cranelift::compile_baseline(module)
        .map(|native| ("native baseline", native as Arc<dyn Executable>))
        .map_err(CompileError::new)]);
    executables.collect()
}

/// The first pass or backend that went wrong.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{culprit}: {cause}\n{module:#}")]
pub struct Fault {
    /// The passes that had run, and the backend if it is at fault.
    pub culprit: String,
    /// What went wrong.
    pub cause: String,
    /// The IR on which it shows.
    pub module: Box<Module>,
}

impl Fault {
    fn new(culprit: &str, module: &Module, cause: impl ToString) -> Self {
        Self { culprit: culprit.to_owned(), cause: cause.to_string(), module: Box::new(module.clone()) }
    }
}

impl Reference {
    /// Runs `pipeline` on the density. It verifies and interprets the result of each pass, so as to blame the first
    /// that goes wrong, and then runs the last on every backend and gives it.
    pub fn compare_pipeline(&self, pipeline: &Pipeline) -> Result<Verified, Fault> {
        let (mut module, mut stage) = (self.density.clone(), String::from("lowered"));
        for pass in pipeline.passes() {
            stage = format!("{stage} > {}", pass.name());
            let result = deep(|| pass.run(Module::clone(&module))).map_err(|it| Fault::new(&stage, &module, it))?;
            module = result.clone().verify().map_err(|it| Fault::new(&stage, &result, it))?;
            let interpreter = Interpreter::new(module.clone()).map_err(|it| Fault::new(&stage, &module, it))?;
            self.compare_either(&module, Arc::new(interpreter)).map_err(|it| Fault::new(&stage, &module, it))?;
        }
        if self.density.is_trusted() && pipeline.passes().iter().all(is_built_in) {
            // SAFETY: these passes keep each access behind its guard.
            module = unsafe { module.trusted() };
        }
        for (backend, executable) in executables(&module).map_err(|it| Fault::new(&stage, &module, it))? {
            let outcome = self.compare_either(&module, executable);
            outcome.map_err(|it| Fault::new(&format!("{stage} on {backend}"), &module, it))?;
        }
        Ok(module)
    }

    fn compare_either(&self, module: &Verified, executable: Arc<dyn Executable>) -> Result<(), Disagreement> {
        match module.entry_shape().is_ok_and(|shape| shape.has_result) {
            true => self.compare_gradient(executable),
            false => self.compare_density(executable),
        }
    }
}

//! The last word on a failure. Passes drop messages and may reorder checks, so compiled code knows only that one failed.

use stanlift_interp::{Interpreter, RunError};
use stanlift_ir::{Environment, Inst, Module, Severity};

use crate::backend::interpreter;
use crate::{CompileError, Function};

/// If not, a rejection by the module's code hides nothing worse, and a sampler need not wait for a second run.
pub fn has_fatal_checks(module: &Module) -> bool {
    let mut is_fatal = |inst: &Inst| matches!(inst, Inst::Check { severity: Severity::Fatal, .. });
    module.functions.values().any(|function| function.body.any(&mut is_fatal))
}

/// Repeats runs of a function on its IR as it was lowered.
pub struct Referee {
    interpreter: Interpreter,
    function: Function,
}

impl Referee {
    pub fn new(function: Function, module: Module) -> Result<Self, CompileError> {
        Ok(Self { interpreter: interpreter(module)?, function })
    }

    /// The first failure of a run at `input`.
    pub fn replay(&self, input: &[f64], environment: &mut Environment) -> Option<RunError> {
        // A solver may fail only when it has sensitivities to find.
        match self.function {
            Function::Gradient => self.interpreter.gradient(input, &mut input.to_vec(), environment).err(),
            _ => self.interpreter.collect(input, environment).err(),
        }
    }
}

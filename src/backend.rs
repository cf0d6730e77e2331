//! The ways to run IR.

use std::sync::Arc;

use stanlift_interp::{Interpreter, TapeGradient};
use stanlift_ir::{Executable, Module, Verified};

use crate::CompileError;

/// What runs a model. All give the same answers, to rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The interpreter, which runs the IR as it was lowered and differentiates it with a tape. It is the slowest.
    Interp,
}

impl Default for Backend {
    /// The fastest that is built in.
    fn default() -> Self {
        Self::ALL[0]
    }
}

impl Backend {
    /// Those that are built in, the fastest first.
    pub const ALL: &[Self] = &[Self::Interp];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interp => "interp",
        }
    }

    /// Makes a lowered module ready to run; or, if it is a density to `differentiate`, its gradient.
    pub(crate) fn compile(self, module: Module, differentiate: bool) -> Result<Arc<dyn Executable>, CompileError> {
        Ok(match self {
            Self::Interp if differentiate => Arc::new(TapeGradient::new(verify(module)?).map_err(CompileError::new)?),
            Self::Interp => Arc::new(interpreter(module)?),
        })
    }
}

pub fn interpreter(module: Module) -> Result<Interpreter, CompileError> {
    Interpreter::new(verify(module)?).map_err(CompileError::new)
}

fn verify(module: Module) -> Result<Verified, CompileError> {
    module.verify().map_err(CompileError::new)
}

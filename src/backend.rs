//! The ways to run IR, and to show it.

use std::sync::Arc;

use stanlift_interp::{Interpreter, TapeGradient};
use stanlift_ir::{Executable, Module, Verified};

use crate::{CompileError, Function, Passes};

/// What runs a model. All give the same answers, to rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Machine code for this processor, made by Cranelift.
    #[cfg(feature = "native")]
    Native,
    /// WebAssembly with f64x2, run by Wasmtime, or on `wasm32` by the JavaScript engine.
    #[cfg(feature = "wasm")]
    Wasm,
    /// The interpreter, which runs the IR as it was lowered and differentiates it with a tape.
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
    pub const ALL: &[Self] = &[
        #[cfg(feature = "native")]
        Self::Native,
        #[cfg(feature = "wasm")]
        Self::Wasm,
        Self::Interp,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            #[cfg(feature = "native")]
            Self::Native => "native",
            #[cfg(feature = "wasm")]
            Self::Wasm => "wasm",
            Self::Interp => "interp",
        }
    }

    /// What is to be run of a lowered module; that of the transformed data is no `function`.
    pub(crate) fn optimise(
        self,
        module: Module,
        passes: &Passes,
        function: Option<Function>,
    ) -> Result<Module, CompileError> {
        if self == Self::Interp { Ok(module) } else { passes.run(module, function, |_, _| {}) }
    }

    /// Takes a lowered module through its passes, and makes it ready to run.
    pub(crate) fn compile(
        self,
        module: Module,
        passes: &Passes,
        function: Option<Function>,
    ) -> Result<Arc<dyn Executable>, CompileError> {
        self.load(passes.verify(self.optimise(module, passes, function)?)?, function == Some(Function::Gradient))
    }

    /// Makes a module ready to run as it is. The interpreter can also `tape` a density, to give its gradient.
    pub(crate) fn load(self, module: Verified, tape: bool) -> Result<Arc<dyn Executable>, CompileError> {
        Ok(match self {
            #[cfg(feature = "native")]
            Self::Native if stanlift_kernels::is_baseline() => {
                stanlift_cranelift::compile_baseline(&module).map_err(CompileError::new)?
            }
            #[cfg(feature = "native")]
            Self::Native => stanlift_cranelift::compile(&module).map_err(CompileError::new)?,
            #[cfg(feature = "wasm")]
            Self::Wasm => stanlift_wasm::compile(&module).map_err(CompileError::new)?,
            Self::Interp if tape => Arc::new(TapeGradient::new(module).map_err(CompileError::new)?),
            Self::Interp => Arc::new(Interpreter::new(module).map_err(CompileError::new)?),
        })
    }
}

/// A form in which to [emit](crate::Model::emit) a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// The text of stanlift's IR.
    Ir,
    /// The text of Cranelift's IR.
    #[cfg(feature = "native")]
    Clif,
    /// A listing of the machine instructions.
    #[cfg(feature = "native")]
    Assembly,
    /// A WebAssembly module in the binary format. The documentation of `stanlift-wasm` lists its imports.
    #[cfg(feature = "wasm")]
    Wasm,
}

impl Format {
    /// Those that are built in.
    pub const ALL: &[Self] = &[
        Self::Ir,
        #[cfg(feature = "native")]
        Self::Clif,
        #[cfg(feature = "native")]
        Self::Assembly,
        #[cfg(feature = "wasm")]
        Self::Wasm,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ir => "ir",
            #[cfg(feature = "native")]
            Self::Clif => "clif",
            #[cfg(feature = "native")]
            Self::Assembly => "assembly",
            #[cfg(feature = "wasm")]
            Self::Wasm => "wasm",
        }
    }

    pub(crate) fn emit(self, module: &Verified) -> Result<Vec<u8>, CompileError> {
        Ok(match self {
            Self::Ir => module.to_string().into(),
            #[cfg(feature = "native")]
            Self::Clif => stanlift_cranelift::emit(module).map_err(CompileError::new)?.into(),
            #[cfg(feature = "native")]
            Self::Assembly => stanlift_cranelift::emit_assembly(module).map_err(CompileError::new)?.into(),
            #[cfg(feature = "wasm")]
            Self::Wasm => stanlift_wasm::emit(module).map_err(CompileError::new)?.binary,
        })
    }
}

pub fn interpreter(module: Module) -> Result<Interpreter, CompileError> {
    Interpreter::new(module.verify().map_err(CompileError::new)?).map_err(CompileError::new)
}

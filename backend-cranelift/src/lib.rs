//! Translates stanlift's IR to native code.
//!
//! [`compile`] gives an [`Executable`](stanlift_ir::Executable) for this processor; [`emit`] and [`emit_assembly`] show
//! what is in it. The IR arrives optimised, so Cranelift only selects instructions and allocates registers.

mod compiler;
mod function;
mod machine;

use std::sync::Arc;

use stanlift_ir::{EntryError, Verified};

use compiler::{Processor, list};
pub use machine::Native;

/// Why a module could not be compiled.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The entry point is not one that can be run.
    #[error(transparent)]
    Entry(#[from] EntryError),
    /// Cranelift has no code generator for this machine.
    #[error("the native backend does not support this processor: {0}")]
    Unsupported(String),
    /// A function is past one of Cranelift's limits, or the system gave no executable memory.
    #[error("cannot generate native code: {0}")]
    Generation(#[from] Box<cranelift_module::ModuleError>),
}

/// Compiles a module for this processor.
pub fn compile(module: &Verified) -> Result<Arc<Native>, Error> {
    compiler::compile(module, Processor::Host).map(Arc::new)
}

/// Compiles a module for the oldest processors of this architecture, with no optional instruction.
pub fn compile_baseline(module: &Verified) -> Result<Arc<Native>, Error> {
    compiler::compile(module, Processor::Baseline).map(Arc::new)
}

/// The Cranelift IR of a module's functions.
pub fn emit(module: &Verified) -> Result<String, Error> {
    Ok(list(module, Processor::Host)?.clif)
}

/// The machine instructions of a module's functions, after register allocation.
pub fn emit_assembly(module: &Verified) -> Result<String, Error> {
    Ok(list(module, Processor::Host)?.assembly)
}

/// The same for a 64-bit Arm processor, whatever this one is.
#[cfg(feature = "aarch64")]
pub fn emit_aarch64(module: &Verified) -> Result<String, Error> {
    Ok(list(module, Processor::Aarch64)?.assembly)
}

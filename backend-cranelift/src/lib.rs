//! Translates stanlift's IR to native code.
//!
//! [`compile`] gives an [`Executable`](stanlift_ir::Executable) for this processor; [`emit`] and [`emit_assembly`] show
//! what is in it. The IR arrives optimised, so Cranelift only selects instructions and allocates registers.

mod compiler;
mod function;
mod machine;

use std::sync::Arc;

use stanlift_ir::Verified;

use compiler::{Listing, Processor};
pub use machine::Native;

/// Why a module could not be compiled.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Cranelift has no code generator for this machine.
    #[error("the native backend does not support this processor: {0}")]
    Unsupported(String),
    /// A function is past one of Cranelift's limits, or the system gave no executable memory.
    #[error("cannot generate native code: {0}")]
    Generation(#[from] Box<cranelift_module::ModuleError>),
}

/// Compiles a module for this processor.
pub fn compile(module: &Verified) -> Result<Arc<Native>, Error> {
    compiler::compile(module, Processor::Host, None).map(Arc::new)
}

/// Compiles a module for the oldest processors of this architecture, with no optional instruction.
pub fn compile_baseline(module: &Verified) -> Result<Arc<Native>, Error> {
    compiler::compile(module, Processor::Baseline, None).map(Arc::new)
}

/// The Cranelift IR of a module's functions.
pub fn emit(module: &Verified) -> Result<String, Error> {
    Ok(listing(module)?.clif)
}

/// The machine instructions of a module's functions, after register allocation.
pub fn emit_assembly(module: &Verified) -> Result<String, Error> {
    Ok(listing(module)?.assembly)
}

fn listing(module: &Verified) -> Result<Listing, Error> {
    let mut listing = Listing::default();
    compiler::compile(module, Processor::Host, Some(&mut listing))?;
    Ok(listing)
}

//! Differential testing, for whoever writes a backend or a pass: does it give the answers of the tape?
//!
//! Random densities come as IR from [`ir::generate`](crate::ir::generate), or as Stan from [`programs`]. A
//! [`Reference`] holds the tape's answer for one, and judges an [executable](Reference::compare_gradient) from a new
//! backend or a [pipeline](Reference::compare_pipeline) with a new pass.
//!
//! ```
//! use proptest::prelude::*;
//! use stanlift::ir::passes::Pipeline;
//! use stanlift::testing::programs;
//!
//! proptest!(ProptestConfig::with_cases(4), |(case in programs::cases())| {
//!     case.reference()?.compare_pipeline(&Pipeline::gradient())?;
//! });
//! ```

mod compiler;
pub mod programs;
mod reference;

pub use compiler::{Fault, Named, executables};
pub use reference::{Disagreement, Reference, ReferenceError};

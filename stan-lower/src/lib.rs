//! Lowers a typed Stan program and its data to stanlift's IR.
//!
//! Lowering never fails. A fault that it can see, such as an index past the end, becomes a check that fails only if
//! the program reaches it.

mod context;
mod data;
mod library;
mod likelihood;
mod model;
mod program;
mod value;
mod variational;

pub use data::{Data, DataError, Datum, Defect, JsonError};
pub use library::StandardLibrary;
pub use model::{Element, Estimate, Layout, Model, Terms, Variable};
pub use variational::{Obstacle, Unsuitable};

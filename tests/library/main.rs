//! The standard library, a module for each family of functions, on every backend.

#[path = "../support/mod.rs"]
mod support;

mod accuracy;
mod algebra;
mod complex;
mod containers;
mod coverage;
mod distributions;
mod higher_order;
mod multivariate;
mod operators;
mod reductions;
mod scalar;
mod transforms;

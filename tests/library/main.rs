//! The standard library, a module for each family of functions, on every backend.

#[path = "../support/mod.rs"]
mod support;
mod complex;
mod containers;
mod operators;
mod reductions;
mod scalar;
mod distributions;

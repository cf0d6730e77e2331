//! Stan programs from source to results: through the crate on every backend, and through the command.

#[path = "../support/mod.rs"]
mod support;

mod algorithms;
mod api;
mod calibration;
#[cfg(feature = "cli")]
mod command;
mod data;
mod density;
mod errors;
mod explain;
mod guide;
mod handlers;
mod language;
mod layout;
mod likelihood;
mod limits;
mod minibatch;
#[cfg(any(feature = "native", feature = "wasm"))]
mod networks;
mod parameter_order;
mod passes;
mod predictive;
#[cfg(any(feature = "native", feature = "wasm"))]
mod specialise;
mod svi;

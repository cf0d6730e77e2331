//! What the Python and JavaScript packages have in common: all of [`stanlift`] behind one function, [`call`].
//!
//! A binding converts its language's values to and from [`Value`], and needs no change when a method is added.
//!
//! ```
//! use stanlift_bindings::{Host, Value, call};
//!
//! let host = Host::default();
//! let code = "data { vector[2] y; } parameters { real mu; } model { y ~ normal(mu, 1); }";
//! let data = Value::record([("y", vec![1.0, 3.0].into())]);
//! let model = call("model", Value::record([("code", code.into()), ("data", data)]), &host)?;
//! let fit = call("sample", Value::record([("model", model), ("chains", 2_usize.into())]), &host)?;
//! let mu = call("draws", Value::record([("fit", fit), ("name", "mu".into())]), &host)?;
//! assert!(matches!(mu, Value::Array(array) if array.shape == [2, 1000]));
//! # Ok::<(), stanlift_bindings::Error>(())
//! ```
#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod arguments;
mod codec;
mod data;
mod error;
mod fit;
mod host;
mod methods;
mod model;
mod value;

pub use error::{Error, ErrorKind, Place};
pub use fit::Fit;
pub use fit::shape::last_index_fastest;
pub use host::Host;
pub use methods::call;
pub use model::{Density, Model};
pub use stanlift::sampler::Progress;
pub use value::{Array, Kind, Value};

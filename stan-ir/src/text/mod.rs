//! The text form of a module: [`Display`](std::fmt::Display) prints it, and [`FromStr`](std::str::FromStr) reads it.
//!
//! ```
//! let module: stanlift_ir::Module = "fn half(x: real) -> real { y = mul x, 0.5; return y }".parse()?;
//! assert_eq!(module.to_string(), "fn half(v0: real) -> real {\n  v1 = mul v0, 0.5\n  return v1\n}\n");
//! # Ok::<(), stanlift_ir::ParseError>(())
//! ```
//!
//! `{:#}` abridges long tables, and so does not read back.

mod atoms;
mod body;
mod cursor;
mod names;
mod parse;
mod print;
mod site;

pub use cursor::ParseError;
pub(crate) use names::{function_label, value_label};

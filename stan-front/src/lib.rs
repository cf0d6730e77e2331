//! The lexer, parser and type checker of the Stan language.
//!
//! [`check`] turns source text into a [`typed::Program`], or into a [`Diagnostic`] that quotes the line at fault.
//!
//! ```
//! use std::borrow::Cow;
//!
//! use stanlift_front::{check, no_includes, signature::Library};
//!
//! struct Normal;
//!
//! impl Library for Normal {
//!     fn signatures(&self, name: &str) -> Option<Cow<'_, str>> {
//!         (name == "normal_lpdf").then_some("(reals, reals, reals) => real".into())
//!     }
//!
//!     fn names(&self) -> Vec<String> {
//!         vec!["normal_lpdf".to_owned()]
//!     }
//! }
//!
//! let source = "parameters { real mu; } model { mu ~ normal(0, 1); }";
//! let program = check("model.stan", source, &no_includes, &Normal).unwrap();
//! assert_eq!(program.variables[0].name, "mu");
//!
//! let refusal = check("model.stan", &source.replace("normal", "nromal"), &no_includes, &Normal).unwrap_err();
//! assert_eq!(refusal.location().to_string(), "model.stan:1:38");
//! assert_eq!(refusal.error.help().unwrap(), "did you mean `normal`?");
//! ```

mod check;
pub mod error;
pub mod limits;
pub mod signature;
pub mod source;
mod syntax;
pub mod typed;
pub mod types;
pub mod warning;

use std::io;

pub use check::similar;
pub use error::Diagnostic;
use error::Fault;
use signature::Library;
use source::{SourceMap, Span};

/// Gives the text of the file that `#include PATH` names. This crate reads no file itself.
pub type Includes<'a> = &'a dyn Fn(&str) -> io::Result<String>;

/// The [`Includes`] that has no files.
pub fn no_includes(_path: &str) -> io::Result<String> {
    Err(io::Error::new(io::ErrorKind::NotFound, "no files were made available to include"))
}

/// Parses and type-checks the program `source`, which messages call `name`.
///
/// A program near the [`limits`] needs a stack of 64 MB.
///
/// # Panics
///
/// If `library` gives a malformed pattern, which [`signature::expand`] can find beforehand.
pub fn check(
    name: &str,
    source: &str,
    includes: Includes,
    library: &dyn Library,
) -> Result<typed::Program, Diagnostic> {
    let fits = limits::Limit::SourceBytes.require(source.len(), Span::default());
    let mut sources = SourceMap::new(name, if fits.is_ok() { source } else { "" });
    fits.and_then(|()| syntax::parse(&mut sources, includes))
        .and_then(|tree| check::check(&tree, &sources, library))
        .map_err(|Fault { error, span }| Diagnostic { error, span, sources })
}

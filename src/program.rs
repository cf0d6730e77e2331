//! Checked source text.

use std::io;
use std::sync::Arc;

use stanlift_front::{no_includes, typed};
use stanlift_lower::StandardLibrary;

use crate::stack::{Deep, deep};
use crate::{Error, Excerpt};

/// A well-typed Stan program, which can be [bound](crate::Model::bind) to any number of data sets.
#[derive(Clone, Debug)]
pub struct Program(pub(crate) Deep<Arc<typed::Program>>);

impl Program {
    /// Parses and type-checks `source`. Messages call it `model.stan`, and it can include no file.
    pub fn new(source: &str) -> Result<Self, Error> {
        Self::with_includes("model.stan", source, no_includes)
    }

    /// Parses and type-checks `source`, which messages call `name`. `includes` gives the text for `#include PATH`.
    ///
    /// ```
    /// let includes = |path: &str| match path {
    ///     "twice.stan" => Ok("real twice(real x) { return 2 * x; }".to_owned()),
    ///     _ => Err(std::io::ErrorKind::NotFound.into()),
    /// };
    /// let source = "functions {\n#include twice.stan\n} generated quantities { real y = twice(4); }";
    /// assert!(stanlift::Program::with_includes("double.stan", source, includes).is_ok());
    /// ```
    pub fn with_includes(
        name: &str,
        source: &str,
        includes: impl Fn(&str) -> io::Result<String>,
    ) -> Result<Self, Error> {
        let program = deep(|| stanlift_front::check(name, source, &includes, &StandardLibrary))?;
        Ok(Self(Deep::new(Arc::new(program))))
    }

    /// What is valid but doubtful in the program, each with its place and source line.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.warnings.iter().map(|warning| warning.render(&self.0.sources))
    }

    /// The same [`warnings`](Self::warnings) for an editor: each one's cause alone, and the text that it is about.
    pub fn warning_spans(&self) -> impl Iterator<Item = (String, Excerpt)> {
        self.0.warnings.iter().map(|warning| (warning.kind.to_string(), Excerpt::new(&self.0.sources, warning.span)))
    }
}

//! Remarks on programs that are valid but may not mean what their authors intend.

use crate::source::{Severity, SourceMap, Span};

/// A remark on one place in a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// What is doubtful.
    pub kind: WarningKind,
    /// Where it is.
    pub span: Span,
}

impl Warning {
    /// The message, with its place and the quoted source line.
    pub fn render(&self, sources: &SourceMap) -> String {
        sources.render(Severity::Warning, self.span, &self.kind.to_string(), None)
    }
}

/// The kinds of warning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WarningKind {
    /// `/` between integers.
    #[error("dividing integers discards the remainder; write `%/%` if you mean that, or make one side real")]
    IntegerDivision,
    /// `a < b < c`.
    #[error("this compares the 0 or 1 that the first comparison gives; join two comparisons with `&&`")]
    ChainedComparison,
    /// `x = x`.
    #[error("`{0}` is assigned to itself, which changes nothing")]
    SelfAssignment(String),
}

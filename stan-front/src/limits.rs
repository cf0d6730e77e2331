//! The largest programs that are accepted. Within these, a stack of 64 MB is enough to compile and drop any program.

use crate::{
    error::{Error, Result},
    source::Span,
};

/// Bytes of source, counting a file each time that it is included.
pub const SOURCE_BYTES: usize = 16 << 20;

/// Words, numbers and symbols in a program.
pub const TOKENS: usize = 4_000_000;

/// Times that any file is included.
pub const INCLUDES: usize = 10_000;

/// Files included within one another.
pub const INCLUDE_DEPTH: usize = 64;

/// Brackets of any kind within one another, and likewise statements. A chain of `else if` is one statement.
pub const NESTING: usize = 1_000;

/// Levels of statements and operations within one another, counted on through the bodies of the functions called.
pub const DEPTH: usize = 7_000;

/// The levels of [`DEPTH`] that a call adds to those of its function's body.
pub(crate) const CALL_LEVELS: usize = 5;

/// A long sum, or a long chain of `else if`, is taken in groups of this many, so that its length costs little [`DEPTH`].
pub const GROUP: usize = 100;

/// Array dimensions and tuples within one another, in one type.
pub const TYPE_DEPTH: usize = 64;

/// Statements, expressions and types in a program. Those of a function count again for each call, those of a
/// declaration for each name, and an expression for each field of its type.
pub const NODES: usize = 4_000_000;

/// The user's functions that share one name.
pub const OVERLOADS: usize = 1_000;

/// Warnings that a program keeps. Later ones are dropped, and the program is still accepted.
pub(crate) const WARNINGS: usize = 100;

/// A limit that a program exceeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum Limit {
    #[error("the program, with the files that it includes, is longer than {SOURCE_BYTES} bytes")]
    SourceBytes,
    #[error("the program has more than {TOKENS} words, numbers and symbols")]
    Tokens,
    #[error("files are included more than {INCLUDES} times")]
    Includes,
    #[error("files include one another more than {INCLUDE_DEPTH} deep")]
    IncludeDepth,
    #[error("brackets or statements are nested more than {NESTING} deep")]
    Nesting,
    #[error("statements, operations and calls lie more than {DEPTH} levels within one another here")]
    Depth,
    #[error("this type has more than {TYPE_DEPTH} array dimensions and tuples within one another")]
    TypeDepth,
    #[error("this function has more than {OVERLOADS} overloads")]
    Overloads,
    #[error("the program has more than {NODES} statements and expressions, counting a function's at each call")]
    Nodes,
}

impl Limit {
    /// Refuses the text at `span` if it brings what this limit counts to too large an `amount`.
    pub(crate) fn require(self, amount: usize, span: Span) -> Result<()> {
        let most = match self {
            Limit::SourceBytes => SOURCE_BYTES,
            Limit::Tokens => TOKENS,
            Limit::Includes => INCLUDES,
            Limit::IncludeDepth => INCLUDE_DEPTH,
            Limit::Nesting => NESTING,
            Limit::Depth => DEPTH,
            Limit::TypeDepth => TYPE_DEPTH,
            Limit::Overloads => OVERLOADS,
            Limit::Nodes => NODES,
        };
        if amount <= most { Ok(()) } else { Err(Error::from(self).at(span)) }
    }
}

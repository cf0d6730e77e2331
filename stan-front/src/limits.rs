//! The largest programs that are accepted. Within these, a stack of 64 MB is enough to check and drop any program.

/// Bytes of source, counting a file each time that it is included.
pub const SOURCE_BYTES: usize = 16 << 20;

/// Files included within one another.
pub const INCLUDE_DEPTH: usize = 64;

/// Brackets of any kind within one another, and likewise statements. A chain of `else if` is one level.
pub const NESTING: usize = 1_000;

/// Operations within one another. A sum of `n` terms is `n` deep.
pub const EXPRESSION_DEPTH: usize = 6_000;

/// Dimensions in one `array[...]`.
pub const ARRAY_DIMENSIONS: usize = 32;

/// Expressions and types in a program, counting those of a declaration once for each name that it declares.
pub const NODES: usize = 4_000_000;

/// The user's functions that share one name.
pub const OVERLOADS: usize = 1_000;

/// Warnings that a program keeps. Later ones are dropped, and the program is still accepted.
pub const WARNINGS: usize = 100;

/// A limit that a program exceeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    /// [`SOURCE_BYTES`]
    #[error("the program, with the files that it includes, is longer than {SOURCE_BYTES} bytes")]
    SourceBytes,
    /// [`INCLUDE_DEPTH`]
    #[error("files include one another more than {INCLUDE_DEPTH} deep")]
    IncludeDepth,
    /// [`NESTING`]
    #[error("brackets or statements are nested more than {NESTING} deep")]
    Nesting,
    /// [`EXPRESSION_DEPTH`]
    #[error("this expression is more than {EXPRESSION_DEPTH} operations deep")]
    ExpressionDepth,
    /// [`ARRAY_DIMENSIONS`]
    #[error("this array has more than {ARRAY_DIMENSIONS} dimensions")]
    ArrayDimensions,
    /// [`OVERLOADS`]
    #[error("this function has more than {OVERLOADS} overloads")]
    Overloads,
    /// [`NODES`]
    #[error("the program has more than {NODES} expressions and types")]
    Nodes,
}

//! The lexer, parser and type checker of the Stan language.

pub mod signature;
pub mod source;
pub mod typed;
pub mod types;
pub mod warning;

//! The lexer, parser and type checker of the Stan language.

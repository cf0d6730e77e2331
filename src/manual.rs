//! The pages of the manual that hold Rust, whose examples run as doctests.

#[doc = include_str!("../README.md")]
struct Readme;

#[doc = include_str!("../docs/crate.md")]
struct Crate;

#[doc = include_str!("../docs/handlers.md")]
struct Handlers;

#[doc = include_str!("../docs/passes.md")]
struct Passes;

#[doc = include_str!("../docs/sampling.md")]
struct Sampling;

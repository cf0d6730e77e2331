//! Why a run gave no result, in full.

use std::collections::TryReserveError;

use stanlift_ir::{Origin, Severity, Stop};

/// Why a run gave no result. Unlike a [`Stop`], it says which check failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RunError {
    /// A check or a kernel failed.
    #[error("{message}")]
    Failed {
        /// Whether inference can go on.
        severity: Severity,
        /// The pending text and the check's report, or a kernel's context and its own words.
        message: String,
        /// The place that the message is about, unless there was no text at all.
        origin: Option<Origin>,
    },
    /// The run met a limit, or was cancelled. This never holds [`Stop::Failed`] or [`Stop::Malformed`].
    #[error(transparent)]
    Stopped(#[from] Stop),
    /// The program did something that the specification leaves undefined: a fault of whatever built it.
    #[error("malformed program: {0}")]
    Malformed(#[from] Malformed),
}

/// A step that has no meaning, though its module is verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    /// An access lies outside its buffer.
    #[error("index {index} is outside a buffer of {len} elements")]
    OutOfRange {
        /// The element, from 0.
        index: i64,
        /// The buffer's length.
        len: usize,
    },
    /// An `alloc` has a negative length.
    #[error("a buffer cannot have {0} elements")]
    NegativeLength(i64),
    /// The tape was asked to differentiate a derivative.
    #[error("a `pullback` cannot be differentiated")]
    DifferentiatedPullback,
}

impl From<RunError> for Stop {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Failed { severity, .. } => Self::Failed(severity),
            RunError::Stopped(stop) => stop,
            RunError::Malformed(_) => Self::Malformed,
        }
    }
}

/// The error is boxed so that the result of each step fits in registers.
pub(crate) type Outcome<T = ()> = Result<T, Box<RunError>>;

impl From<Stop> for Box<RunError> {
    #[cold]
    fn from(stop: Stop) -> Self {
        Self::new(stop.into())
    }
}

impl From<TryReserveError> for Box<RunError> {
    #[cold]
    fn from(error: TryReserveError) -> Self {
        Stop::from(error).into()
    }
}

#[cold]
pub(crate) fn fail<T>(error: impl Into<RunError>) -> Outcome<T> {
    Err(Box::new(error.into()))
}

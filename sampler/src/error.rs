//! The ways in which a run fails. Chains count from zero in fields and from one in messages.

use std::io;

use crate::Fatal;
use crate::memory::MOST_BYTES;

/// Why sampling did not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error("{name} must be {expected}, but is {found}")]
    Setting {
        /// The setting, in words.
        name: &'static str,
        /// What is allowed.
        expected: String,
        /// What was given.
        found: String,
    },
    /// The job is too large, so it was not begun.
    #[error(
        "{what} would take {:.1} GB of memory, which is more than {}",
        bytes / 1e9,
        if *bytes > MOST_BYTES { format!("the limit of {} GB", MOST_BYTES / 1e9) } else { "is available".to_owned() }
    )]
    Memory {
        /// What does not fit, in words.
        what: &'static str,
        /// About how much it needs.
        bytes: f64,
    },
    /// The output was to hold a variable that the model does not have.
    #[error("the model has no parameter, transformed parameter or generated quantity called `{0}`")]
    UnknownVariable(String),
    /// Threads could not be started.
    #[error("could not start a thread: {0}")]
    Thread(io::Error),
    /// One chain failed, which stops the others.
    #[error("chain {}: {cause}", chain + 1)]
    Chain {
        /// The chain that failed.
        chain: usize,
        /// What went wrong in it.
        cause: ChainError,
    },
    /// The progress callback asked to stop.
    #[error("sampling was cancelled")]
    Cancelled,
}

/// Why a chain failed.
#[derive(Debug, thiserror::Error)]
pub enum ChainError {
    /// The model raised an error that is not a rejection.
    #[error(transparent)]
    Model(#[from] Fatal),
    /// No random point could serve as a start.
    #[error("none of {attempts} random initial points was usable; at the last one, {reason}")]
    NoInitialPoint {
        /// How many points were tried.
        attempts: usize,
        /// What was wrong with the last.
        reason: Unusable,
    },
    /// The point given as a start cannot serve as one.
    #[error("at the given initial point, {0}")]
    BadInitialPoint(Unusable),
    /// The initial values do not fit the model, for this reason.
    #[error("the initial values cannot be used: {0}")]
    InitialValues(String),
    /// nuts-rs gave up for a reason of its own.
    #[error("the sampler failed: {0}")]
    Sampler(String),
    /// The chain's sink did not take a draw.
    #[error("could not write the draws: {0}")]
    Output(#[from] io::Error),
}

/// Why a chain cannot start at a point.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    /// The model rejected it, with this explanation.
    #[error("the model rejected the parameters: {0}")]
    Rejected(String),
    /// The log density has this value, which is not finite.
    #[error("the log density is {0}")]
    Density(f64),
    /// The gradient is not finite along this coordinate.
    #[error("the gradient is not finite for unconstrained parameter {}", .0 + 1)]
    Gradient(usize),
}

impl Error {
    /// Checks one setting.
    pub(crate) fn require(
        holds: bool,
        name: &'static str,
        expected: impl ToString,
        found: impl ToString,
    ) -> Result<(), Self> {
        if holds {
            return Ok(());
        }
        Err(Self::Setting { name, expected: expected.to_string(), found: found.to_string() })
    }

    /// Checks a setting that is a count, from one to `most`.
    pub(crate) fn require_count(name: &'static str, count: usize, most: usize) -> Result<(), Self> {
        Self::require((1..=most).contains(&count), name, format_args!("from 1 to {most}"), count)
    }
}

impl ChainError {
    pub(crate) fn in_chain(self, chain: usize) -> Error {
        Error::Chain { chain, cause: self }
    }
}

//! The ways in which variational inference fails.

use std::collections::TryReserveError;

use crate::{Error, Fatal};

/// Why a guide could not be fitted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SviError {
    /// A setting is out of range, the job is too large, or a thread could not be started.
    #[error(transparent)]
    Setup(#[from] Error),
    /// No start was usable, or the model raised an error that is not a rejection.
    #[error(transparent)]
    Model(#[from] Fatal),
    /// There is nothing to fit.
    #[error("the model has no parameters; `sample` runs its generated quantities")]
    NoParameters,
    /// The model turned down every draw from the guide for many steps.
    #[error(
        "the model rejected every draw from the guide for {steps} steps in a row. A parameter's declaration may lack \
         a constraint, or the posterior may be improper. The last reason was: {reason}"
    )]
    Rejected {
        /// How many steps.
        steps: usize,
        /// Why it rejected the last draw.
        reason: String,
    },
    /// No step could be made for a long time.
    #[error(
        "the ELBO or its gradient was not finite for {0} steps in a row. The step size may be too large, a parameter's \
         declaration may lack a constraint, or the posterior may be improper"
    )]
    NotFinite(usize),
    /// The progress callback asked to stop. The run can be stored, or taken further.
    #[error("variational inference was cancelled")]
    Cancelled,
    /// A store cannot be resumed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The guide or its draws do not fit in memory.
    #[error("there is not enough memory for the guide and its draws")]
    Memory(#[from] TryReserveError),
}

/// Why a parameter store cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// It breaks the format, for this reason.
    #[error("the parameter store is cut short, or is not a safetensors file: {0}")]
    Unreadable(String),
    /// It was written by something else.
    #[error("this safetensors file is not a parameter store of stanlift")]
    Foreign,
    /// It has this version of the format, which is not known.
    #[error("the parameter store has version {0} of the format, and needs a later release of stanlift")]
    Version(u64),
    /// It has changed since it was written.
    #[error("the parameter store is damaged: its contents have changed since it was written")]
    Damaged,
    /// It is for another kind of guide.
    #[error("the parameter store holds the guide `{stored}`, not `{wanted}`")]
    Guide {
        /// The store's guide.
        stored: String,
        /// The run's guide.
        wanted: String,
    },
    /// It lacks this tensor.
    #[error("the parameter store has no `{0}`; it is for another model or guide")]
    Missing(String),
    /// It has this tensor, which the guide lacks.
    #[error("the parameter store has `{0}`, which this guide lacks; it is for another model or guide")]
    Surplus(String),
    /// A tensor has other sizes.
    #[error("`{name}` has sizes {stored:?} in the parameter store, but {wanted:?} with this model, data and guide")]
    Shape {
        /// The tensor.
        name: String,
        /// Its sizes in the store.
        stored: Vec<usize>,
        /// The sizes that the run needs.
        wanted: Vec<usize>,
    },
}

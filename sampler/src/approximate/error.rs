//! The ways in which an optimisation or an approximation fails.

use std::collections::TryReserveError;

use crate::{ChainError, Error, Fatal};

/// Why there is no mode, or no approximation.
#[derive(Debug, thiserror::Error)]
pub enum ApproximationError {
    /// A setting is out of range, the job is too large, or a thread could not be started.
    #[error(transparent)]
    Setup(#[from] Error),
    /// No start was usable, the model raised an error that is not a rejection, or a sink failed.
    #[error(transparent)]
    Run(#[from] ChainError),
    /// There is nothing to optimise.
    #[error("the model has no parameters; `sample` runs its generated quantities")]
    NoParameters,
    /// The optimiser used all its iterations.
    #[error(
        "the optimiser did not converge in {iterations} iterations, and stopped at a log density of {log_density}; \
         allow more, or check that the density has a maximum"
    )]
    IterationLimit {
        /// How many it made.
        iterations: usize,
        /// How high it came.
        log_density: f64,
    },
    /// The optimiser found no higher point, although the gradient promises one.
    #[error(
        "the optimiser did not converge: at a log density of {log_density} it makes no progress, yet the gradient \
         for {along} is {slope:.3e}. The density may grow without bound, as when a group's scale shrinks to zero, \
         or have a jump or a rejection there"
    )]
    Stuck {
        /// How high it came.
        log_density: f64,
        /// A coordinate along which the density still rises.
        along: Coordinate,
        /// The gradient there.
        slope: f64,
    },
    /// The log density does not curve down in every direction.
    #[error(
        "the Hessian at the mode is not negative definite, so there is no normal approximation: the density is flat \
         or rising along {0}, alone or together with earlier parameters. A prior may be missing"
    )]
    NotNegativeDefinite(Coordinate),
    /// The Hessian needs gradients on both sides of the mode.
    #[error("there is no Hessian at the mode, since the model cannot be evaluated on both sides of it along {0}")]
    Edge(Coordinate),
    /// Pathfinder has nothing to draw from.
    #[error(
        "no path found a normal approximation at whose draws the density is finite; check that the posterior is proper"
    )]
    NoApproximation,
    /// The Hessian or the draws do not fit in memory.
    #[error("there is not enough memory for the approximation and its draws")]
    Memory(#[from] TryReserveError),
}

/// One of the unconstrained parameters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", variable.as_ref().map_or_else(|| format!("unconstrained parameter {}", index + 1), |it| format!("`{it}`")))]
pub struct Coordinate {
    /// Its place in a point, counted from zero.
    pub index: usize,
    /// The variable that it belongs to, if that is known.
    pub variable: Option<String>,
}

impl From<usize> for Coordinate {
    fn from(index: usize) -> Self {
        Self { index, variable: None }
    }
}

impl From<Fatal> for ApproximationError {
    fn from(fatal: Fatal) -> Self {
        Self::Run(fatal.into())
    }
}

impl ApproximationError {
    /// Names the variable at fault, given the variable of each coordinate.
    pub fn naming(mut self, variable: impl FnOnce(usize) -> Option<String>) -> Self {
        if let Self::Stuck { along: at, .. } | Self::NotNegativeDefinite(at) | Self::Edge(at) = &mut self {
            at.variable = variable(at.index);
        }
        self
    }
}

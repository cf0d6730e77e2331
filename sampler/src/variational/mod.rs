//! Stochastic variational inference: fits a guide to a posterior by climbing noisy estimates of the ELBO.
//!
//! An [`Svi`] maximises any [`Objective`]. A [`Guide`] makes one from a [`Target`], such as a [`Posterior`].

mod adam;
mod batches;
mod engine;
mod error;
mod fitted;
mod guide;
mod noise;
mod objective;
mod record;
mod schedule;
mod settings;
mod store;

use std::collections::TryReserveError;
use std::iter;

pub use self::engine::{Svi, SviProgress};
pub use self::error::{StoreError, SviError};
pub use self::fitted::Elbo;
pub use self::guide::{Family, Guide};
pub use self::noise::Noise;
pub use self::objective::{Block, Objective, Posterior, Step, Target};
pub use self::settings::{Adam, Annealing, Batches, SviSettings};

/// As many zeros as a user's settings imply, which may be more than memory holds.
fn zeros(count: usize) -> Result<Vec<f64>, TryReserveError> {
    crate::approximate::try_collect(iter::repeat_n(0.0, count))
}

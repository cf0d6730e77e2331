//! Stochastic variational inference: fits a guide to a posterior by climbing noisy estimates of the ELBO.

mod noise;
mod objective;

pub use self::noise::Noise;
pub use self::objective::{Block, Objective, Posterior, Step, Target};

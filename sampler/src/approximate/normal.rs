//! What drawing from any normal approximation takes.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::{Failure, Fatal};

/// Fills `noise` with the standard normal numbers of a seed. So a draw can be kept as its seed, and made again.
pub(super) fn fill_noise(seed: u64, noise: &mut [f64]) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    noise.fill_with(|| rng.sample(StandardNormal));
}

/// The log density of a draw: minus infinity where it is rejected or not finite.
pub(super) fn or_impossible(evaluation: Result<f64, Failure>) -> Result<f64, Fatal> {
    match evaluation {
        Ok(log_density) if log_density.is_finite() => Ok(log_density),
        Ok(_) | Err(Failure::Rejected) => Ok(f64::NEG_INFINITY),
        Err(Failure::Fatal(fatal)) => Err(fatal),
    }
}

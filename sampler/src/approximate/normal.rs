//! What drawing from any normal approximation takes.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::model::height;
use crate::{Evaluator, Fatal};

/// Fills `noise` with the standard normal numbers of a seed. So a draw can be kept as its seed, and made again.
pub(super) fn fill_noise(seed: u64, noise: &mut [f64]) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    noise.fill_with(|| rng.sample(StandardNormal));
}

/// The model's log density at a draw: minus infinity where it is rejected or not finite.
pub(super) fn log_density_at(evaluator: &mut impl Evaluator, draw: &[f64], scratch: &mut [f64]) -> Result<f64, Fatal> {
    height(evaluator.log_density_alone(draw, scratch))
}

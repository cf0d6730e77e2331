//! The random numbers of a guide.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// A stream of random numbers.
#[derive(Clone, Debug)]
pub struct Noise(Xoshiro256PlusPlus);

impl Noise {
    /// The stream that a seed decides.
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// Fills `values` with standard normal numbers.
    pub fn fill_normal(&mut self, values: &mut [f64]) {
        values.fill_with(|| self.0.sample(StandardNormal));
    }

    /// A number that is uniform between zero and one, and is neither.
    pub fn uniform(&mut self) -> f64 {
        self.0.sample(rand::distr::Open01)
    }

    /// Sixty-four random bits, to seed another generator.
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }
}

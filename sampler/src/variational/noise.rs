//! The random numbers of a guide.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// A stream of random numbers.
#[derive(Clone, Debug)]
pub struct Noise {
    rng: Xoshiro256PlusPlus,
    is_mirrored: bool,
}

/// What a run needs random numbers for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Start = 0,
    Step = 1,
    Epoch = 2,
    Evaluation = 3,
    Draw = 4,
}

impl Noise {
    /// The stream that a seed decides.
    pub fn new(seed: u64) -> Self {
        Self { rng: Xoshiro256PlusPlus::seed_from_u64(seed), is_mirrored: false }
    }

    /// The stream of one step, epoch or draw. Each has its own, so a store need hold no generator.
    pub(super) fn of(seed: u64, purpose: Purpose, number: usize) -> Self {
        Self::new(Self::new(seed).bits() ^ ((purpose as u64) << 60) ^ number as u64)
    }

    /// The same stream with each normal and uniform number reflected about its mean.
    pub(super) fn mirrored(&self) -> Self {
        Self { rng: self.rng.clone(), is_mirrored: !self.is_mirrored }
    }

    /// Fills `values` with standard normal numbers.
    pub fn fill_normal(&mut self, values: &mut [f64]) {
        let sign = if self.is_mirrored { -1.0 } else { 1.0 };
        values.fill_with(|| sign * self.rng.sample::<f64, _>(StandardNormal));
    }

    /// A number that is uniform between zero and one, and is neither.
    pub fn uniform(&mut self) -> f64 {
        let uniform = self.rng.sample(rand::distr::Open01);
        if self.is_mirrored { 1.0 - uniform } else { uniform }
    }

    /// Sixty-four random bits, to seed another generator. A mirrored stream gives others, so that a pair differs.
    pub fn bits(&mut self) -> u64 {
        let bits = self.rng.next_u64();
        if self.is_mirrored { !bits } else { bits }
    }

    pub(super) fn rng(&mut self) -> &mut impl Rng {
        &mut self.rng
    }
}

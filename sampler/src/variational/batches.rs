//! Chooses the rows of each minibatch.

use std::collections::TryReserveError;

use super::noise::Purpose;
use super::{Batches, Noise};
use crate::approximate::try_collect;

/// The batches of a run, which depend only on its seed.
pub(super) struct Shuffler {
    seed: u64,
    batches: Option<Batches>,
    /// The rows in the order of `epoch`, and then again as many of the first as fill the last batch.
    order: Vec<usize>,
    epoch: Option<usize>,
}

impl Shuffler {
    pub fn new(seed: u64, batches: Option<Batches>) -> Result<Self, TryReserveError> {
        let length = batches.as_ref().map_or(0, |&Batches { rows, size, .. }| rows.div_ceil(size).saturating_mul(size));
        Ok(Self { seed, batches, order: try_collect(0..length)?, epoch: None })
    }

    /// The rows of a step, counted from zero. Every set of rows is equally likely, even for an epoch's last batch.
    pub fn rows(&mut self, step: usize) -> &[usize] {
        let Some(Batches { rows, size, .. }) = self.batches else { return &[] };
        let count = self.order.len() / size;
        let epoch = step / count;
        if self.epoch.replace(epoch) != Some(epoch) {
            let mut noise = Noise::of(self.seed, Purpose::Epoch, epoch);
            for row in 0..rows {
                let place = ((u128::from(noise.bits()) * (row as u128 + 1)) >> 64) as usize;
                self.order[row] = self.order[place];
                self.order[place] = row;
            }
            self.order.copy_within(..count * size - rows, rows);
        }
        &self.order[step % count * size..][..size]
    }
}

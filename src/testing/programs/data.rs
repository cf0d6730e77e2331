//! Random data, with the regularities of real data.

use stanlift_kernels::random::{Rng, UNIFORM};

/// A stream of random numbers.
pub struct Noise(Rng);

impl Noise {
    pub fn new(seed: u64, stream: usize) -> Self {
        Self(Rng::new(seed, stream as u64))
    }

    fn unit(&mut self) -> f64 {
        (UNIFORM.draw)(&mut self.0, [0.0; 3])
    }

    /// Between -1.5 and 1.5.
    pub fn signed(&mut self) -> f64 {
        3.0 * self.unit() - 1.5
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.unit() * limit as f64) as usize
    }

    /// `len` numbers from 0 up to 1. Some columns have few levels, and some are sorted.
    pub fn column(&mut self, len: usize) -> Vec<f64> {
        let levels = [10_000, 10_000, 10_000, 10_000, 10_000, 8, 4, 2, 2, 1][self.below(10)];
        let mut column: Vec<f64> = (0..len).map(|_| self.below(levels) as f64 / levels as f64).collect();
        if self.below(5) == 0 {
            column.sort_by(f64::total_cmp);
        }
        column
    }

    /// For each of `len` rows, the row whose data it has. In some data sets only a few rows differ.
    pub fn originals(&mut self, len: usize) -> Vec<usize> {
        let distinct = [len, len, len, len.div_ceil(2), len.min(6)][self.below(5)];
        (0..len).map(|row| if row < distinct { row } else { self.below(distinct) }).collect()
    }
}

/// A JSON array.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}

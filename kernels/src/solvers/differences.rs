//! The recent past of a solution, as backward differences at equal steps.

use crate::linalg::scratch::Scratch;
use crate::linalg::vector::{add_scaled, column, column_mut, scale, two_columns};

/// Backward differentiation of higher order is too unstable to use.
pub(super) const MAX_ORDER: usize = 5;

/// `1 + ½ + ⋯ + 1/k`, for each order `k`.
const HARMONIC: [f64; MAX_ORDER + 1] = [0.0, 1.0, 1.5, 11.0 / 6.0, 25.0 / 12.0, 137.0 / 60.0];

/// The polynomial of degree `order` through the last points.
pub(super) struct Differences {
    pub order: usize,
    pub step: f64,
    len: usize,
    /// Column `k` is the `k`th difference. Two beyond the order are kept, to estimate errors.
    table: Scratch,
}

impl Differences {
    pub fn new(value: &[f64], slope: &[f64], step: f64) -> Self {
        let len = value.len();
        let mut table = Scratch::zeros((MAX_ORDER + 3) * len);
        table[..len].copy_from_slice(value);
        add_scaled(column_mut(&mut table, len, 1), step, slope);
        Self { order: 1, step, len, table }
    }

    pub fn difference(&self, k: usize) -> &[f64] {
        column(&self.table, self.len, k)
    }

    /// Changing the next value by `d` changes its slope by `d / lag`.
    pub fn lag(&self) -> f64 {
        self.step / HARMONIC[self.order]
    }

    /// Extrapolates the value and the slope by one step.
    pub fn predict(&self, value: &mut [f64], slope: &mut [f64]) {
        value.copy_from_slice(self.difference(0));
        slope.fill(0.0);
        for (k, harmonic) in HARMONIC.iter().enumerate().take(self.order + 1).skip(1) {
            let weight = harmonic / self.step;
            for ((value, slope), difference) in value.iter_mut().zip(&mut *slope).zip(self.difference(k)) {
                *value += difference;
                *slope += weight * difference;
            }
        }
    }

    /// Moves on by one step, to a value that is `correction` beyond the prediction.
    pub fn advance(&mut self, correction: &[f64]) {
        let (highest, beyond) = two_columns(&mut self.table, self.len, self.order + 1, self.order + 2);
        for ((highest, beyond), &correction) in highest.iter_mut().zip(beyond).zip(correction) {
            (*highest, *beyond) = (correction, correction - *highest);
        }
        for k in (0..=self.order).rev() {
            let (lower, higher) = two_columns(&mut self.table, self.len, k, k + 1);
            add_scaled(lower, 1.0, higher);
        }
    }

    /// The value at `offset` in time from the last point.
    pub fn interpolate(&self, offset: f64, value: &mut [f64]) {
        value.fill(0.0);
        for (k, &weight) in basis(offset / self.step)[..=self.order].iter().enumerate() {
            add_scaled(value, weight, self.difference(k));
        }
    }

    /// Samples the same polynomial at another step.
    pub fn resize(&mut self, step: f64) {
        let mut samples: [_; MAX_ORDER + 1] = std::array::from_fn(|back| basis(-(back as f64) * step / self.step));
        for k in 1..=self.order {
            for back in 0..=self.order - k {
                samples[back] = std::array::from_fn(|i| samples[back][i] - samples[back + 1][i]);
            }
            // A difference of order k annihilates the terms of lower degree, so the table can be rewritten in place.
            scale(column_mut(&mut self.table, self.len, k), (step / self.step).powi(k as i32));
            for (higher, &weight) in samples[0].iter().enumerate().take(self.order + 1).skip(k + 1) {
                let (current, higher) = two_columns(&mut self.table, self.len, k, higher);
                add_scaled(current, weight, higher);
            }
        }
        self.step = step;
    }
}

/// The weights of the differences in Newton's formula for the value so many `steps` after the last point.
fn basis(steps: f64) -> [f64; MAX_ORDER + 1] {
    let mut weights = [1.0; MAX_ORDER + 1];
    for k in 1..=MAX_ORDER {
        weights[k] = weights[k - 1] * ((steps + (k - 1) as f64) / k as f64);
    }
    weights
}

//! The arithmetic of a Runge–Kutta step of seven stages, on numbers that fill SIMD vectors.

use std::array;

use pulp::Simd;
use pulp::bytemuck::cast_slice_mut;

use super::initial_value::Limits;

pub(super) const STAGES: usize = 7;
/// Where an entry has its value at the start of the step and at the end. Before those is its slope at each stage.
const START: usize = STAGES;
const END: usize = STAGES + 1;
/// How many vectors a track keeps for each that it advances.
pub(super) const ENTRY: usize = STAGES + 2;

/// The course of some numbers through one step. What belongs to one vector is together, so each method is one stream.
pub(super) struct Track<'s, S: Simd> {
    simd: S,
    entries: &'s mut [[S::f64s; ENTRY]],
}

impl<'s, S: Simd> Track<'s, S> {
    #[inline(always)]
    pub fn new(simd: S, storage: &'s mut [f64]) -> Self {
        Self { simd, entries: cast_slice_mut(storage).as_chunks_mut().0 }
    }

    /// Sets the values and slopes with which the first step starts.
    #[inline(always)]
    pub fn begin(&mut self, values: &[S::f64s], slopes: &[S::f64s]) {
        for ((entry, &value), &slope) in self.entries.iter_mut().zip(values).zip(slopes) {
            (entry[START], entry[0]) = (value, slope);
        }
    }

    /// Keeps the `slopes` of the stage before, unless that was the first, and writes the `values` of stage `N`.
    #[inline(always)]
    pub fn stage<const N: usize>(&mut self, weights: [f64; N], slopes: &[S::f64s], values: &mut [S::f64s]) {
        for ((entry, &slope), value) in self.entries.iter_mut().zip(slopes).zip(values) {
            if N > 1 {
                entry[N - 1] = slope;
            }
            *value = combine(self.simd, entry[START], weights, entry);
        }
    }

    /// Keeps the values and slopes of the last stage, and gives the largest ratio of estimated error to tolerance.
    #[inline(always)]
    pub fn end(&mut self, values: &[S::f64s], slopes: &[S::f64s], error: &[f64], step: f64, limits: Limits) -> f64 {
        let (simd, weights) = (self.simd, scaled::<STAGES>(error, step));
        let (zero, step) = (simd.splat_f64s(0.0), simd.splat_f64s(step));
        let (relative, absolute) = (simd.splat_f64s(limits.relative), simd.splat_f64s(limits.absolute));
        // A maximum may drop a NaN, but a sum keeps it.
        let (mut largest, mut sum) = (zero, zero);
        for ((entry, &value), &slope) in self.entries.iter_mut().zip(values).zip(slopes) {
            (entry[END], entry[STAGES - 1]) = (value, slope);
            let size = simd.mul_add_e_f64s(step, simd.abs_f64s(entry[0]), simd.abs_f64s(entry[START]));
            let tolerance = simd.mul_add_e_f64s(relative, size, absolute);
            let ratio = simd.div_f64s(simd.abs_f64s(combine(simd, zero, weights, entry)), tolerance);
            (largest, sum) = (simd.max_f64s(largest, ratio), simd.add_f64s(sum, ratio));
        }
        if simd.reduce_sum_f64s(sum).is_nan() { f64::INFINITY } else { simd.reduce_max_f64s(largest) }
    }

    /// Makes the end of this step the start of the next.
    #[inline(always)]
    pub fn accept(&mut self) {
        for entry in &mut *self.entries {
            (entry[START], entry[0]) = (entry[END], entry[STAGES - 1]);
        }
    }

    /// Writes the values at a time in the step, from the `weights` of the slopes for that time.
    #[inline(always)]
    pub fn read(&self, weights: Option<[f64; STAGES]>, values: &mut [S::f64s]) {
        for (entry, value) in self.entries.iter().zip(values) {
            *value = match weights {
                Some(weights) => combine(self.simd, entry[START], weights, entry),
                None => entry[START],
            };
        }
    }
}

/// The first `N` weights, times the step.
#[inline(always)]
pub(super) fn scaled<const N: usize>(weights: &[f64], step: f64) -> [f64; N] {
    array::from_fn(|j| step * weights[j])
}

/// `base + weights · slopes`. The latest slope, which is the last to be ready, comes last.
#[inline(always)]
fn combine<S: Simd, const N: usize>(simd: S, base: S::f64s, weights: [f64; N], slopes: &[S::f64s]) -> S::f64s {
    let mut sum = base;
    for j in 0..N {
        sum = simd.mul_add_e_f64s(simd.splat_f64s(weights[j]), slopes[j], sum);
    }
    sum
}

//! Adam's update, as one pass over the parameters.

use std::collections::TryReserveError;
use std::sync::atomic::{AtomicBool, Ordering};

use pulp::Arch;
use stanlift_kernels::Threads;

use super::{Adam, zeros};

/// How many parameters a thread takes at a time.
const SHARE: usize = 1 << 15;
/// A running mean of zeros is flushed below this, before it becomes subnormal and slow.
const NEGLIGIBLE: f64 = 1e-200;

/// The running means of the gradient and of its square.
pub(super) struct Moments {
    pub first: Vec<f64>,
    pub second: Vec<f64>,
    /// How many gradients they have seen.
    pub count: usize,
    arch: Arch,
}

impl Moments {
    pub fn new(size: usize) -> Result<Self, TryReserveError> {
        Ok(Self { first: zeros(size)?, second: zeros(size)?, count: 0, arch: Arch::new() })
    }

    pub fn forget(&mut self) {
        self.first.fill(0.0);
        self.second.fill(0.0);
        self.count = 0;
    }

    /// Moves `parameters` up `gradient`. Returns whether that was finite; an element that is not counts as zero.
    pub fn ascend(
        &mut self,
        (parameters, gradient): (&mut [f64], &[f64]),
        adam: &Adam,
        step_size: f64,
        threads: usize,
    ) -> bool {
        self.count += 1;
        let (update, arch) = (Update::new(adam, step_size, self.count), self.arch);
        let moments = self.first.chunks_mut(SHARE).zip(self.second.chunks_mut(SHARE));
        let shares = parameters.chunks_mut(SHARE).zip(gradient.chunks(SHARE)).zip(moments);
        let is_finite = AtomicBool::new(true);
        Threads(threads).for_each(shares, |((parameters, gradient), (first, second))| {
            if !arch.dispatch(
                #[inline(always)]
                || update.apply(parameters, gradient, first, second),
            ) {
                is_finite.store(false, Ordering::Relaxed);
            }
        });
        is_finite.into_inner()
    }
}

/// `factor` to the power of a count of steps.
pub(super) fn compounded(factor: f64, steps: usize) -> f64 {
    factor.powi(steps.try_into().unwrap_or(i32::MAX))
}

/// The constants of one step, with the corrections for the moments' start at zero folded in.
#[derive(Clone, Copy)]
struct Update {
    betas: (f64, f64),
    step_size: f64,
    epsilon: f64,
    weight_decay: f64,
    clip: f64,
}

impl Update {
    fn new(&Adam { betas, epsilon, weight_decay, clip, .. }: &Adam, step_size: f64, count: usize) -> Self {
        let correction = (1.0 - compounded(betas.1, count)).sqrt();
        let step_size = step_size * correction / (1.0 - compounded(betas.0, count));
        // Pyro's `Adam` adds epsilon to the corrected divisor, and its `ClippedAdam` to the uncorrected one.
        let epsilon = if clip.is_some() { epsilon } else { epsilon * correction };
        Self { betas, step_size, epsilon, weight_decay, clip: clip.unwrap_or(f64::INFINITY) }
    }

    #[inline(always)]
    fn apply(self, parameters: &mut [f64], gradient: &[f64], first: &mut [f64], second: &mut [f64]) -> bool {
        let Self { betas, step_size, epsilon, weight_decay, clip } = self;
        let mut faults = 0_u64;
        for (((x, &slope), first), second) in parameters.iter_mut().zip(gradient).zip(first).zip(second) {
            let clipped = if slope > clip { clip } else { slope };
            let clipped = if clipped < -clip { -clip } else { clipped };
            let is_finite = clipped * slope < f64::INFINITY;
            faults |= u64::from(!is_finite);
            let slope = if is_finite { clipped } else { 0.0 } - weight_decay * *x;
            let mean = betas.0 * *first + (1.0 - betas.0) * slope;
            *first = if mean.abs() < NEGLIGIBLE { 0.0 } else { mean };
            *second = betas.1 * *second + (1.0 - betas.1) * slope * slope;
            *x += step_size * *first / (second.sqrt() + epsilon);
        }
        faults == 0
    }
}

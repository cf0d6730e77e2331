//! The discrete Fourier transform.

use std::cell::RefCell;

use pulp::bytemuck::cast_slice_mut;
use rustfft::FftDirection;
#[cfg(not(target_family = "wasm"))]
use rustfft::FftPlanner;
#[cfg(target_family = "wasm")]
use small::FftPlanner;

use super::operands::{differentiable, each_mut, sizes};
use super::scratch::{Scratch, require_room};
use super::vector::{add_scaled, scale};
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// The Fourier transform of each column, or if `inverse` is 1 its inverse, which divides by `n`.
///
/// Ints: `n`, `k`, `inverse`. Input: `X` (n × k complex). Output: the result (n × k complex).
pub static FFT: Kernel = differentiable("fft", [3, 1, 1], run, pull_back);

thread_local! {
    /// Keeps the plan for each length.
    static PLANNER: RefCell<FftPlanner<f64>> = RefCell::new(FftPlanner::new());
}

fn run(arguments: Arguments) -> Result<(), Fault> {
    require_room(4, arguments.inputs[0].len())?;
    let [result] = each_mut(arguments.outputs);
    result.copy_from_slice(arguments.inputs[0]);
    transform(arguments.ints, result, false);
    Ok(())
}

fn pull_back(arguments: PullbackArguments) {
    let mut adjoint = Scratch::copy_of(arguments.output_adjoints[0]);
    transform(arguments.ints, &mut adjoint, true);
    add_scaled(arguments.input_adjoints[0], 1.0, &adjoint);
}

fn transform(ints: &[i64], values: &mut [f64], conjugated: bool) {
    let [n, _, inverse] = sizes(ints);
    if values.is_empty() {
        return;
    }
    let direction = if (inverse != 0) == conjugated { FftDirection::Forward } else { FftDirection::Inverse };
    let plan = PLANNER.with_borrow_mut(|planner| planner.plan_fft(n, direction));
    let mut scratch = Scratch::zeros(2 * plan.get_inplace_scratch_len());
    plan.process_with_scratch(cast_slice_mut(values), cast_slice_mut(&mut scratch));
    if inverse != 0 {
        scale(values, (n as f64).recip());
    }
}

/// The library's planner brings all its algorithms, which would be a seventh of what a browser downloads.
#[cfg(target_family = "wasm")]
mod small {
    use std::sync::Arc;

    use rustfft::algorithm::{BluesteinsAlgorithm, Radix4};
    use rustfft::{Fft, FftDirection};

    pub struct FftPlanner<T>(Vec<Arc<dyn Fft<T>>>);

    impl FftPlanner<f64> {
        pub fn new() -> Self {
            Self(Vec::new())
        }

        pub fn plan_fft(&mut self, n: usize, direction: FftDirection) -> Arc<dyn Fft<f64>> {
            if let Some(known) = self.0.iter().find(|plan| plan.len() == n && plan.fft_direction() == direction) {
                return Arc::clone(known);
            }
            let plan: Arc<dyn Fft<f64>> = match n.is_power_of_two() {
                true => Arc::new(Radix4::new(n, direction)),
                false => Arc::new(BluesteinsAlgorithm::new(n, self.plan_fft((2 * n).next_power_of_two(), direction))),
            };
            self.0.push(Arc::clone(&plan));
            plan
        }
    }
}

//! The discrete Fourier transform.

use std::cell::RefCell;

use pulp::bytemuck::cast_slice_mut;
use rustfft::{FftDirection, FftPlanner};

use super::operands::{differentiable, each_mut, sizes};
use super::scratch::Scratch;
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

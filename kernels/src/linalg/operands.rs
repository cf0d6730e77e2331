//! Shorthand for declaring a kernel and taking its operands apart.

use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// A kernel without a callback that takes so many `[ints, inputs, outputs]`.
pub(crate) const fn differentiable(
    name: &'static str,
    [ints, inputs, outputs]: [usize; 3],
    run: fn(Arguments) -> Result<(), Fault>,
    pull_back: fn(PullbackArguments),
) -> Kernel {
    Kernel { name, ints, inputs, outputs, has_callback: false, run, pull_back: Some(pull_back) }
}

/// The first `N` ints, which are sizes or flags.
#[inline]
pub(crate) fn sizes<const N: usize>(ints: &[i64]) -> [usize; N] {
    std::array::from_fn(|i| ints[i] as usize)
}

/// The `N` arrays that a kernel writes.
#[inline]
pub(crate) fn each_mut<'a, const N: usize>(arrays: &'a mut [&mut [f64]]) -> [&'a mut [f64]; N] {
    let arrays: &mut [_; N] = arrays.try_into().expect("callers pass as many arrays as the kernel declares");
    arrays.each_mut().map(|array| &mut **array)
}

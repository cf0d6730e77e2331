//! Precompiled numerics that every stanlift backend calls.
//!
//! Nothing here knows the IR. Scalar functions live in [`special`], their many-at-once forms in [`block`], and
//! whole-array routines are [`Kernel`]s, which all share one calling convention.

mod dispatch;
mod kernel;
mod lanes;
mod threads;

pub mod block;
pub mod linalg;
pub mod random;
pub mod solvers;
pub mod special;
pub mod vector;

pub use dispatch::is_baseline;
pub use kernel::{Arguments, Callback, Fault, Kernel, PullbackArguments, Severity, release_wide_registers};
pub use threads::Threads;

/// Every kernel.
pub fn kernels() -> impl Iterator<Item = &'static Kernel> {
    linalg::KERNELS.iter().chain(solvers::KERNELS).copied().chain([&special::HYPERGEOMETRIC_PFQ])
}

#[test]
fn no_kernel_has_too_many_operands() {
    for kernel in kernels() {
        assert!(kernel.ints.max(kernel.inputs).max(kernel.outputs) <= Kernel::MAX_OPERANDS, "{kernel:?}");
    }
}

//! Chooses, at run time, the instruction set that a routine runs on.

use std::env;
use std::sync::LazyLock;

#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};
use pulp::{Simd, WithSimd};

/// Whether the variable `STANLIFT_BASELINE` asks for only the instructions that every x86-64 processor has.
#[inline]
pub fn is_baseline() -> bool {
    static IS_SET: LazyLock<bool> = LazyLock::new(|| env::var_os("STANLIFT_BASELINE").is_some());
    cfg!(target_arch = "x86_64") && *IS_SET
}

/// Runs `work` on the best set whose registers hold at most four reals.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn dispatch<Work: WithSimd>(work: Work) -> Work::Output {
    match V3::try_new().filter(|_| !is_baseline()) {
        Some(simd) => Simd::vectorize(simd, work),
        None => Simd::vectorize(pulp::Scalar, work),
    }
}

/// WebAssembly has one instruction set, so no routine needs a second copy to fall back on.
#[cfg(target_feature = "simd128")]
#[inline(always)]
pub(crate) fn dispatch<Work: WithSimd>(work: Work) -> Work::Output {
    // SAFETY: this is compiled for that set.
    work.with_simd(unsafe { pulp::wasm::Simd128::new_unchecked() })
}

/// Runs `work` on the best set that the processor has.
#[cfg(not(any(target_arch = "x86_64", target_feature = "simd128")))]
#[inline(always)]
pub(crate) fn dispatch<Work: WithSimd>(work: Work) -> Work::Output {
    pulp::Arch::new().dispatch(work)
}

/// Like [`dispatch`], but work that `is_long` enough to fill them may have registers of eight reals.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn dispatch_wide<Work: WithSimd>(is_long: bool, work: Work) -> Work::Output {
    #[cfg(target_arch = "x86_64")]
    if is_long
        && !is_baseline()
        && let Some(simd) = V4::try_new()
    {
        return Simd::vectorize(simd, work);
    }
    dispatch(work)
}

/// Runs an `inline(always)` closure in code for the instruction set of `simd`.
///
/// Without this bound a closure is called through a shim, which is not inlined and so is compiled for the baseline.
#[inline(always)]
pub(crate) fn compiled_for<T>(simd: impl Simd, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

/// [`compiled_for`] the set that [`dispatch`] chooses.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    dispatch(work)
}

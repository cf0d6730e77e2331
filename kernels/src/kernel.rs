//! The one calling convention of whole-array routines.

use std::fmt;

use crate::Threads;

/// What a failure means for inference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    /// The point is outside the model's domain; a sampler tries another.
    Reject,
    /// The program is at fault; inference stops.
    Fatal,
}

/// Why a computation gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// Whether inference can go on.
    pub severity: Severity,
    /// The cause, in a modeller's words.
    pub message: String,
}

impl Fault {
    /// A fault of the point.
    pub fn reject(message: impl Into<String>) -> Self {
        Self { severity: Severity::Reject, message: message.into() }
    }

    /// A fault of the program.
    pub fn fatal(message: impl Into<String>) -> Self {
        Self { severity: Severity::Fatal, message: message.into() }
    }
}

/// A user's function `y = f(x; fixed)`, as solvers see it. Only `x` is differentiated.
pub trait Callback {
    /// Writes `f(x; fixed)` to `y`.
    fn evaluate(&mut self, x: &[f64], fixed: &[f64], y: &mut [f64]) -> Result<(), Fault>;

    /// Whether the caller is being differentiated. If not, a solver skips its sensitivities and never differentiates.
    fn is_differentiable(&self) -> bool;

    /// Writes `f(x; fixed)` to `y`, and the gradient of each entry of `y` in turn to `jacobian`. A derivative that is
    /// zero at every `x` may be left as it is, so `jacobian` must hold zeros or the result of an earlier call.
    fn differentiate(&mut self, x: &[f64], fixed: &[f64], y: &mut [f64], jacobian: &mut [f64]) -> Result<(), Fault>;
}

/// The operands of one run of a kernel. Matrices are column-major, and each slice is exactly as long as its array.
pub struct Arguments<'a, 'b> {
    /// Dimensions and flags.
    pub ints: &'a [i64],
    /// Arrays to read.
    pub inputs: &'a [&'b [f64]],
    /// Arrays to overwrite in full.
    pub outputs: &'a mut [&'b mut [f64]],
    /// Present exactly when the kernel has `has_callback`.
    pub callback: Option<&'a mut dyn Callback>,
    /// How many it may use.
    pub threads: Threads,
}

/// The operands of a kernel's vector-Jacobian product.
pub struct PullbackArguments<'a, 'b> {
    /// As in the run being reversed.
    pub ints: &'a [i64],
    /// As in the run being reversed.
    pub inputs: &'a [&'b [f64]],
    /// What that run wrote.
    pub outputs: &'a [&'b [f64]],
    /// One per output. An empty one stands for zeros.
    pub output_adjoints: &'a [&'b [f64]],
    /// One per input, to add to. An empty one is not wanted.
    pub input_adjoints: &'a mut [&'b mut [f64]],
    /// How many it may use.
    pub threads: Threads,
}

/// A whole-array routine. Callers check sizes, and whatever Stan requires of arguments that costs no factorisation.
pub struct Kernel {
    /// Its name in the IR's text form.
    pub name: &'static str,
    /// How many ints it takes.
    pub ints: usize,
    /// How many arrays it reads.
    pub inputs: usize,
    /// How many arrays it writes.
    pub outputs: usize,
    /// Whether it takes a user's function.
    pub has_callback: bool,
    /// Computes the outputs.
    pub run: fn(Arguments) -> Result<(), Fault>,
    /// Adds to the inputs' adjoints. `None` if the outputs are piecewise constant.
    pub pull_back: Option<fn(PullbackArguments)>,
}

impl Kernel {
    /// No kernel has more ints, more inputs or more outputs than this.
    pub const MAX_OPERANDS: usize = 8;
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// Marks the upper halves of the vector registers as unused, for generated code to call after a kernel.
///
/// faer's assembly does not, and until that is done each instruction in the older encoding, which Cranelift mixes in,
/// can cost a hundred cycles.
#[inline]
pub fn release_wide_registers() {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        // SAFETY: the processor has the instruction.
        unsafe { std::arch::x86_64::_mm256_zeroupper() }
    }
}

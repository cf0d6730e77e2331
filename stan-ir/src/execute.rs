//! What every backend offers: running a module's entry point.
//!
//! An entry point is `fn(input: real[n]) mut(output: real[m])` and returns one real or nothing.

use std::collections::TryReserveError;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stanlift_kernels::Threads;
use stanlift_kernels::random::Rng;

use crate::Severity;

/// What a run can reach outside its own buffers.
#[derive(Clone)]
pub struct Environment {
    /// The source of `draw`.
    pub rng: Rng,
    /// Takes each line of `print`.
    pub printer: Arc<dyn Fn(&str) + Send + Sync>,
    /// Once set, the run stops at its next `while` trip, call or kernel, or soon in a long `for` loop.
    pub cancelled: Arc<AtomicBool>,
    /// How many threads compiled code may give a large matrix product.
    pub threads: Threads,
}

impl Environment {
    /// The deepest nest of calls that a run may make.
    pub const MAX_CALL_DEPTH: u32 = 10_000;
    /// The most elements that a run's buffers may hold together. The interpreter's tape may take as many words.
    pub const MAX_ELEMENTS: u64 = 1 << 28;
    /// The most bytes that a line of `print` or the reason for a failure may have.
    pub const MAX_TEXT_BYTES: usize = 1 << 28;

    /// An environment that prints nothing.
    pub fn silent(rng: Rng) -> Self {
        Self { rng, printer: Arc::new(|_| {}), cancelled: Arc::default(), threads: Threads::ONE }
    }

    /// Fails if the run has been cancelled.
    #[inline]
    pub fn poll(&self) -> Result<(), Stop> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Stop::Cancelled) } else { Ok(()) }
    }
}

/// Why a run gave no result. It carries no text, so that it is cheap; the interpreter can say more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// A check or a kernel failed.
    #[error("a check failed")]
    Failed(Severity),
    /// The calls nest deeper than [`Environment::MAX_CALL_DEPTH`], or than the stack allows.
    #[error("function calls nest too deeply (the limit is {}); is a recursion endless?", Environment::MAX_CALL_DEPTH)]
    TooDeep,
    /// The run needs more than [`Environment::MAX_ELEMENTS`], or than the allocator gives.
    #[error(
        "the program's variables need more than {} MB of memory, or more than the system can give",
        Environment::MAX_ELEMENTS >> 17
    )]
    OutOfMemory,
    /// [`Environment::cancelled`] was set.
    #[error("cancelled")]
    Cancelled,
    /// The IR left an access unguarded, and it lay outside its buffer.
    #[error("the IR reaches outside a buffer; did a pass drop the check of an index?")]
    Malformed,
}

impl From<TryReserveError> for Stop {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

/// Collects as many items as a program asks for, where [`Iterator::collect`] might abort.
pub fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>, Stop> {
    let mut collected = Vec::new();
    collected.try_reserve_exact(items.len())?;
    collected.extend(items);
    Ok(collected)
}

/// A module made ready to run, shared between threads.
pub trait Executable: Send + Sync {
    /// Makes the scratch memory for one thread's runs.
    fn instantiate(self: Arc<Self>) -> Result<Box<dyn Instance>, Stop>;
}

/// An executable with scratch memory of its own. No run leaves anything behind for the next.
pub trait Instance: Send {
    /// Runs an entry point whose output has a fixed length, and gives its result, or 0 if it has none.
    ///
    /// # Panics
    /// If a slice's length is not the one in the entry point's type.
    fn run(&mut self, input: &[f64], output: &mut [f64], environment: &mut Environment) -> Result<f64, Stop>;

    /// Runs an entry point whose output is growable, starting from an empty one, and gives that output.
    ///
    /// # Panics
    /// If the input's length is not the one in the entry point's type.
    fn collect(&mut self, input: &[f64], environment: &mut Environment) -> Result<Vec<f64>, Stop>;
}

//! The choices that a model is bound with.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stanlift_ir::{Environment, Stop};
use stanlift_kernels::Threads;
use stanlift_kernels::random::Rng;

use crate::{Backend, Passes, Terms};

/// How to bind a model. A [`Backend`] converts to the default options with that backend.
#[derive(Clone)]
pub struct Options {
    /// What runs it.
    pub backend: Backend,
    /// Decides the random numbers of `transformed data`.
    pub seed: u64,
    /// Which terms the log density holds.
    pub terms: Terms,
    /// What a backend that compiles does to the IR first.
    pub passes: Passes,
    /// Takes each line of `print`, on whichever thread runs the model. By default the lines are dropped.
    pub printer: Arc<dyn Fn(&str) + Send + Sync>,
    /// Setting this stops any algorithm, and any loop or recursion of the program, with an error.
    pub cancelled: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        Backend::default().into()
    }
}

impl From<Backend> for Options {
    fn from(backend: Backend) -> Self {
        Self {
            backend,
            seed: 0,
            terms: Terms::default(),
            passes: Passes::default(),
            printer: Arc::new(|_| {}),
            cancelled: Arc::default(),
        }
    }
}

impl Options {
    pub(crate) fn environment(&self, rng: Rng) -> Environment {
        Environment { rng, printer: self.printer.clone(), cancelled: self.cancelled.clone(), threads: Threads::ONE }
    }

    /// Fails once the run is cancelled. Compiled code asks only where it may run for long.
    #[inline]
    pub(crate) fn poll(&self) -> Result<(), Stop> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Stop::Cancelled) } else { Ok(()) }
    }

    /// An environment in which to repeat a run without printing again.
    pub(crate) fn muted(&self, rng: Rng) -> Environment {
        Environment { cancelled: self.cancelled.clone(), ..Environment::silent(rng) }
    }
}

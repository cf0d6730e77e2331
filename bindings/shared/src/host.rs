//! How a call reaches its caller while it runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stanlift::sampler::Draw;

use crate::Progress;

type DrawListener = dyn Fn(usize, &Draw) + Send + Sync;

/// The caller's side of one call. By default it ignores everything.
#[derive(Clone)]
pub struct Host {
    /// Takes each line of the program's `print`.
    pub printer: Arc<dyn Fn(&str) + Send + Sync>,
    /// Called on a chain's thread before it starts and after each of its steps, so it must be quick.
    pub progress: Arc<dyn Fn(Progress) + Send + Sync>,
    /// Takes each draw after warmup with the number of its chain, on that chain's thread.
    pub draw: Arc<DrawListener>,
    /// Setting this, from another thread or from one of those functions, ends the call with an error.
    pub cancelled: Arc<AtomicBool>,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            printer: Arc::new(|_| {}),
            progress: Arc::new(|_| {}),
            draw: Arc::new(|_, _| {}),
            cancelled: Arc::default(),
        }
    }
}

impl Host {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

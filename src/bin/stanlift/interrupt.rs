//! Turns Ctrl-C, and a request to terminate, into a flag that a run can stop at with its files whole.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Signals this close together are one request, since wrappers such as `timeout` repeat theirs.
const GRACE: Duration = Duration::from_millis(500);

/// Whether a signal has come.
static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// Whether a signal may end the process.
static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The flag, for a model's endless loops to poll.
pub fn flag() -> Arc<AtomicBool> {
    Arc::clone(&REQUESTED)
}

/// From now on a signal raises the flag, and only a later one ends the process.
///
/// Where a handler cannot be installed, the signal keeps its usual effect.
pub fn watch() {
    for signal in [SIGINT, SIGTERM] {
        _ = flag::register_conditional_default(signal, Arc::clone(&IS_FATAL));
        _ = flag::register(signal, flag());
    }
    _ = thread::Builder::new().spawn(|| {
        while !has_come() {
            thread::sleep(GRACE);
        }
        thread::sleep(GRACE);
        stop_watching();
    });
    // Passing a limit on the size of files is then an error of the write, like a full disk.
    #[cfg(unix)]
    drop(flag::register(signal_hook::consts::SIGXFSZ, Arc::default()));
}

pub fn has_come() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

/// Lets signals end the process again.
pub fn stop_watching() {
    IS_FATAL.store(true, Ordering::Relaxed);
}

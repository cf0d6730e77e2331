//! Ctrl-C for work that stays on the main thread, where Python's own handler can only leave a note for later.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use pyo3::prelude::*;

static HAS_COME: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The flag that Ctrl-C raises during [`watching`].
pub fn flag() -> Arc<AtomicBool> {
    Arc::clone(&HAS_COME)
}

/// Does `work`, which ends early if the [`flag`] is raised. Python then gets the signal, and unless its handler raises
/// an exception, the work begins again. Only the main thread may call it.
pub fn watching<T>(py: Python, mut work: impl FnMut() -> T) -> PyResult<T> {
    loop {
        let has_come = &*HAS_COME;
        let result = with_own_handler(&mut work);
        if !has_come.swap(false, Ordering::Relaxed) {
            return Ok(result);
        }
        let signal = py.import("signal")?;
        signal.call_method1("raise_signal", (signal.getattr("SIGINT")?,))?;
    }
}

/// Python and its libraries replace the handler whenever they like, so ours is there only for as long as `work` runs.
#[cfg(unix)]
fn with_own_handler<T>(work: impl FnOnce() -> T) -> T {
    extern "C" fn handle(_: libc::c_int) {
        HAS_COME.store(true, Ordering::Relaxed);
    }

    struct Usual(libc::sigaction);

    impl Drop for Usual {
        fn drop(&mut self) {
            // SAFETY: this is the action that the system gave.
            unsafe { libc::sigaction(libc::SIGINT, &self.0, std::ptr::null_mut()) };
        }
    }

    // SAFETY: zeros are a valid action, and the handler only stores to a flag that has already been made.
    let _usual = unsafe {
        let [mut own, mut usual]: [libc::sigaction; 2] = std::mem::zeroed();
        (own.sa_sigaction, own.sa_flags) = (handle as *const () as libc::sighandler_t, libc::SA_ONSTACK);
        libc::sigaction(libc::SIGINT, &own, &mut usual);
        Usual(usual)
    };
    work()
}

#[cfg(not(unix))]
fn with_own_handler<T>(work: impl FnOnce() -> T) -> T {
    work()
}

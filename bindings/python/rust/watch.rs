//! Runs a call on a thread of its own, while the caller's thread shows progress and waits for Ctrl-C.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{panic, thread};

use pyo3::prelude::*;
use stanlift_bindings::{Error, Host, Progress};

use crate::convert::{from_python, raised, to_python};

const TICK: Duration = Duration::from_millis(100);
/// Room for the compiler's recursion and the program's. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 80 << 20;

/// Runs a method without the GIL. At each tick, `progress` is given the latest step of each chain that has begun.
#[pyfunction]
pub fn call<'py>(
    method: &str,
    arguments: &Bound<'py, PyAny>,
    progress: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, arguments, steps) = (arguments.py(), from_python(arguments)?, Arc::new(Steps::default()));
    let mut host = printing_host();
    if progress.is_some() {
        let steps = Arc::clone(&steps);
        host.progress = Arc::new(move |step| steps.record(step));
    }
    let (host, progress) = (&host, progress.map(Bound::as_unbound));
    let tick = |py: Python| {
        py.check_signals()?;
        let show = |show: &Py<PyAny>| steps.latest().into_iter().try_for_each(|step| show.call1(py, step).map(drop));
        progress.map_or(Ok(()), show)
    };
    let work = || stanlift_bindings::call(method, arguments, host);
    match py.detach(|| supervise(work, || Python::attach(tick), host))? {
        (Ok(value), None) => to_python(py, value),
        (Err(error), None) => Err(raised(py, error)),
        (outcome, Some(interruption)) => {
            if let Err(Error { fit: Some(fit), .. }) = outcome {
                interruption.value(py).setattr("fit", to_python(py, fit.into())?)?;
            }
            Err(interruption)
        }
    }
}

/// Does `work` on another thread. If a `tick` raises an exception, cancels the work and gives that too.
fn supervise<T: Send>(
    work: impl FnOnce() -> T + Send,
    tick: impl Fn() -> PyResult<()>,
    host: &Host,
) -> PyResult<(T, Option<PyErr>)> {
    thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
            let _running = running;
            work()
        })?;
        let mut interruption = None;
        while interruption.is_none() && ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            interruption = tick().err();
        }
        host.cancelled.store(interruption.is_some(), Ordering::Relaxed);
        Ok((worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)), interruption))
    })
}

/// A host that prints to Python's `sys.stdout`, which a notebook shows.
pub fn printing_host() -> Host {
    let print = |line: &str| {
        Python::attach(|py| {
            let written =
                py.import("sys").and_then(|sys| sys.getattr("stdout")?.call_method1("write", (format!("{line}\n"),)));
            written.map_or_else(|error| error.write_unraisable(py, None), drop);
        });
    };
    Host { printer: Arc::new(print), ..Host::default() }
}

/// How far each chain has come.
#[derive(Default)]
struct Steps(Mutex<BTreeMap<usize, Progress>>);

impl Steps {
    fn record(&self, step: Progress) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(step.chain, step);
    }

    fn latest(&self) -> Vec<(usize, usize, usize, usize)> {
        let steps = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        steps.values().map(|&Progress { chain, done, warmup, total }| (chain, done, warmup, total)).collect()
    }
}

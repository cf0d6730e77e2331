//! Runs independent jobs on several threads.

use std::num::NonZero;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{io, panic, thread};

/// Room for models whose functions recurse deeply. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 64 << 20;
/// More threads than this for each core would only take memory.
const THREADS_PER_CORE: usize = 4;

/// Asking reads several files on Linux.
pub(crate) static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// How many of so many `jobs` run at once, when so many `threads` are allowed.
pub(crate) fn workers(threads: usize, jobs: usize) -> usize {
    if threads <= 1 { 1 } else { threads.min(jobs).min(THREADS_PER_CORE * *CORES) }
}

/// Maps `work` over `jobs`, keeping their order. With one thread it spawns none.
pub fn map<J: Send, R: Send>(
    threads: usize,
    jobs: impl ExactSizeIterator<Item = J> + Send,
    work: impl Fn(J) -> R + Sync,
) -> io::Result<Vec<R>> {
    if threads <= 1 {
        return Ok(jobs.map(work).collect());
    }
    let workers = workers(threads, jobs.len());
    let queue = Mutex::new(jobs.enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || std::iter::from_fn(next).map(|(index, job)| (index, work(job))).collect::<Vec<_>>();
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain);
        let handles = (0..workers).map(spawn).collect::<io::Result<Vec<_>>>()?;
        let mut results: Vec<_> = handles
            .into_iter()
            .flat_map(|handle| handle.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
            .collect();
        results.sort_by_key(|&(index, _)| index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    })
}

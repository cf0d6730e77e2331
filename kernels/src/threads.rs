//! Sharing pieces of work that last only microseconds between threads.
//!
//! Waking a thread takes as long as such a piece, so helpers keep looking for work for a while before they sleep, and
//! the caller never waits for a helper that has not started.

/// How many threads some work may use, its caller's included. On `wasm32` there is only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threads(pub usize);

impl Threads {
    /// The caller's alone.
    pub const ONE: Self = Self(1);

    /// Runs `work` on each piece, in any order.
    #[inline]
    pub fn for_each<P>(self, pieces: impl ExactSizeIterator<Item = P> + Send, work: impl Fn(P) + Sync) {
        #[cfg(not(target_family = "wasm"))]
        if let threads @ 2.. = self.0.min(pieces.len()) {
            let queue = std::sync::Mutex::new(pieces);
            let next = || queue.lock().ok()?.next();
            return helpers::share(threads - 1, &|| std::iter::from_fn(next).for_each(&work));
        }
        pieces.for_each(work);
    }
}

#[cfg(not(target_family = "wasm"))]
mod helpers {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::{Arc, Mutex, TryLockError};
    use std::thread::{self, Thread};
    use std::{io, mem, panic};

    /// How often an idle helper gives way to other threads before it sleeps: about a millisecond's worth.
    const PATIENCE: u32 = 2000;

    type Job<'a> = &'a (dyn Fn() + Sync);

    /// They start when first wanted, and serve one caller at a time.
    static HELPERS: Mutex<Vec<Helper>> = Mutex::new(Vec::new());

    struct Helper {
        thread: Thread,
        desk: Arc<Desk>,
    }

    #[derive(Default)]
    struct Desk {
        has_news: AtomicBool,
        /// The helper holds this lock for as long as it runs the job.
        tray: Mutex<Tray>,
    }

    #[derive(Default)]
    enum Tray {
        #[default]
        Empty,
        Offered(Job<'static>),
        Finished(thread::Result<()>),
    }

    /// Runs `job` here, and at the same time on up to `wanted` helpers. One run must be enough to do all the work.
    pub(super) fn share(wanted: usize, job: Job) {
        let Ok(mut helpers) = HELPERS.try_lock() else { return job() };
        let missing = wanted.saturating_sub(helpers.len());
        helpers.extend((0..missing).map_while(|_| Helper::start().ok()));
        let team = || helpers.iter().take(wanted);
        // SAFETY: every offer is withdrawn below, and nothing unwinds before then.
        let offer = unsafe { mem::transmute::<Job<'_>, Job<'static>>(job) };
        team().for_each(|helper| helper.offer(offer));
        let outcome = team().map(Helper::withdraw).fold(attempt(job), Result::and);
        drop(helpers);
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
    }

    fn attempt(job: Job) -> thread::Result<()> {
        panic::catch_unwind(panic::AssertUnwindSafe(job))
    }

    impl Helper {
        fn start() -> io::Result<Self> {
            let desk = Arc::<Desk>::default();
            let own = Arc::clone(&desk);
            Ok(Self { thread: thread::Builder::new().spawn(move || own.serve())?.thread().clone(), desk })
        }

        fn offer(&self, job: Job<'static>) {
            self.desk.with_tray(|tray| *tray = Tray::Offered(job));
            self.desk.has_news.store(true, Ordering::Release);
            self.thread.unpark();
        }

        /// Takes the job back, or waits for the helper to finish it.
        fn withdraw(&self) -> thread::Result<()> {
            if let Tray::Finished(outcome) = self.desk.with_tray(mem::take) { outcome } else { Ok(()) }
        }
    }

    impl Desk {
        fn with_tray<T>(&self, handle: impl FnOnce(&mut Tray) -> T) -> T {
            loop {
                match self.tray.try_lock() {
                    Ok(mut tray) => return handle(&mut tray),
                    Err(TryLockError::Poisoned(tray)) => return handle(&mut tray.into_inner()),
                    Err(TryLockError::WouldBlock) => thread::yield_now(),
                }
            }
        }

        fn serve(&self) {
            loop {
                let mut patience = 0..PATIENCE;
                while !self.has_news.swap(false, Ordering::Acquire) {
                    if patience.next().is_some() { thread::yield_now() } else { thread::park() }
                }
                self.with_tray(|tray| {
                    if let Tray::Offered(job) = *tray {
                        *tray = Tray::Finished(attempt(job));
                    }
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::panic;

    use super::*;

    fn doubled(threads: usize, len: usize) -> Vec<usize> {
        let mut numbers: Vec<usize> = (0..len).collect();
        Threads(threads).for_each(numbers.chunks_mut(7), |chunk| chunk.iter_mut().for_each(|number| *number *= 2));
        numbers
    }

    #[test]
    fn each_piece_runs_once_whoever_else_is_sharing() {
        std::thread::scope(|scope| {
            for threads in 1..=4 {
                scope.spawn(move || {
                    for len in 0..300 {
                        assert!(doubled(threads, len).into_iter().eq((0..2 * len).step_by(2)));
                    }
                });
            }
        });
    }

    #[test]
    fn a_panic_reaches_the_caller() {
        assert!(panic::catch_unwind(|| Threads(2).for_each(0..100, |piece| assert_ne!(piece, 60))).is_err());
        assert_eq!(doubled(2, 20)[19], 38);
    }
}

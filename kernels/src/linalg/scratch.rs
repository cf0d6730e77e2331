//! Work arrays that are reused from call to call, so that a gradient allocates nothing once warm.

use std::cell::RefCell;
use std::hint::black_box;
use std::mem;
use std::ops::{Deref, DerefMut};

use crate::Fault;

/// The most reals of work space that one run of a kernel may have.
const MAX_ROOM: usize = 1 << 30;
/// So few reals are not worth asking about.
const LITTLE: usize = 1 << 18;

/// Stops inference unless there is room for so many `copies` of `len` reals, which must cover the pullback too.
///
/// A kernel asks before it starts, since an allocation that failed later would abort the process.
#[inline(always)]
pub(crate) fn require_room(copies: usize, len: usize) -> Result<(), Fault> {
    let reals = copies.saturating_mul(len);
    if reals <= LITTLE { Ok(()) } else { try_to_reserve(reals) }
}

#[cold]
fn try_to_reserve(reals: usize) -> Result<(), Fault> {
    let mut trial = Vec::<f64>::new();
    if reals <= MAX_ROOM && trial.try_reserve_exact(reals).is_ok() {
        // An allocation that nothing looks at may be optimised away.
        black_box(&trial);
        return Ok(());
    }
    let (wanted, limit) = (reals >> 17, MAX_ROOM >> 17);
    Err(Fault::fatal(format!(
        "it needs {wanted} MB of memory to work in, which cannot be had (the limit is {limit} MB)"
    )))
}

thread_local! {
    static POOL: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) };
}

/// An array on loan from this thread's pool. Loans nest, as solvers do.
pub(crate) struct Scratch(Vec<f64>);

impl Scratch {
    fn empty() -> Self {
        Self(POOL.with_borrow_mut(Vec::pop).unwrap_or_default())
    }

    pub(crate) fn zeros(len: usize) -> Self {
        let mut scratch = Self::empty();
        scratch.0.resize(len, 0.0);
        scratch
    }

    pub(crate) fn copy_of(values: &[f64]) -> Self {
        let mut scratch = Self::empty();
        scratch.0.extend_from_slice(values);
        scratch
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.0.clear();
        POOL.with_borrow_mut(|pool| pool.push(mem::take(&mut self.0)));
    }
}

impl Deref for Scratch {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.0
    }
}

//! Work arrays that are reused from call to call, so that a gradient allocates nothing once warm.

use std::cell::RefCell;
use std::mem;
use std::ops::{Deref, DerefMut};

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

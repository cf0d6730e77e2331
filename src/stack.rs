//! Room for the compiler's recursion, which follows the nesting of the program.

use std::ops::Deref;

/// Runs `work` on a stack that is enough to compile any program within the front end's limits.
///
/// Whatever compiles does this itself, and maps a new stack each time. A short job saves that by running whole inside one.
#[cfg(not(target_family = "wasm"))]
pub fn deep<T>(work: impl FnOnce() -> T) -> T {
    const ENOUGH: usize = 64 << 20;
    // The margin lets a nested call stay on this stack.
    stacker::maybe_grow(ENOUGH, ENOUGH + (1 << 20), work)
}

/// Runs `work`. The stack of a WebAssembly module is set when it is linked.
#[cfg(target_family = "wasm")]
pub fn deep<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// A tree that is dropped on a [`deep`] stack.
#[derive(Clone, Debug)]
pub struct Deep<T>(Option<T>);

impl<T> Deep<T> {
    pub fn new(tree: T) -> Self {
        Self(Some(tree))
    }
}

impl<T> Deref for Deep<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is emptied only when dropped")
    }
}

impl<T> Drop for Deep<T> {
    fn drop(&mut self) {
        deep(|| self.0 = None);
    }
}

//! Refuses a job that is too large for memory before it begins, and not once it has filled the machine.

use std::hint::black_box;

use crate::Error;

/// Some systems promise any amount of memory, and then swap.
pub(crate) const MOST_BYTES: f64 = 64e9;

/// The product of some sizes, which may be more than an integer holds.
pub(crate) fn product<const N: usize>(sizes: [usize; N]) -> f64 {
    sizes.iter().map(|&size| size as f64).product()
}

/// Checks that the system has room for `what`, which takes so many `numbers`.
pub(crate) fn require_room(what: &'static str, numbers: f64) -> Result<(), Error> {
    let bytes = numbers * size_of::<f64>() as f64;
    let mut trial = Vec::<u8>::new();
    let is_granted = bytes <= MOST_BYTES && trial.try_reserve_exact(bytes as usize).is_ok();
    // An allocation that nothing uses may be optimised into one that never fails.
    black_box(&mut trial);
    if is_granted { Ok(()) } else { Err(Error::Memory { what, bytes }) }
}

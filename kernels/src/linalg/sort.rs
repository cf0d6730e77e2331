//! The permutation that sorts.

use pulp::bytemuck::cast_slice_mut;

use super::operands::{each_mut, sizes};
use super::scratch::{Scratch, require_room};
use crate::{Arguments, Fault, Kernel};

/// The indices, from 0, at which `x` is in order. Ties keep their order and NaN comes last, in either direction.
///
/// Ints: `n`, `descending` (0 or 1). Input: `x` (n). Output: the indices (n), as reals.
pub static SORT_ORDER: Kernel =
    Kernel { name: "sort_order", ints: 2, inputs: 1, outputs: 1, has_callback: false, run, pull_back: None };

fn run(arguments: Arguments) -> Result<(), Fault> {
    require_room(2, arguments.inputs[0].len())?;
    let [_, descending] = sizes(arguments.ints);
    let sign = if descending == 0 { 1.0 } else { -1.0 };
    let [order] = each_mut(arguments.outputs);
    let mut scratch = Scratch::zeros(2 * order.len());
    let entries: &mut [[u64; 2]] = cast_slice_mut(&mut scratch);
    for ((entry, x), index) in entries.iter_mut().zip(arguments.inputs[0]).zip(0..) {
        *entry = [key(sign * x), index];
    }
    // Breaking ties by index makes stable the sort that does not allocate.
    entries.sort_unstable_by_key(|&[key, index]| u128::from(key) << 64 | u128::from(index));
    order.iter_mut().zip(entries).for_each(|(place, entry)| *place = entry[1] as f64);
    Ok(())
}

/// Ordered as the reals are, with the two zeros equal and NaN last.
fn key(x: f64) -> u64 {
    let bits = (x + 0.0).to_bits();
    if x.is_nan() {
        u64::MAX
    } else if x < 0.0 {
        !bits
    } else {
        bits | 1 << 63
    }
}

//! The permutation that sorts.

use std::cmp::Ordering;

use super::operands::{each_mut, sizes};
use crate::{Arguments, Fault, Kernel};

/// The indices, from 0, at which `x` is in order. Ties keep their order and NaN comes last, in either direction.
///
/// Ints: `n`, `descending` (0 or 1). Input: `x` (n). Output: the indices (n), as reals.
pub static SORT_ORDER: Kernel =
    Kernel { name: "sort_order", ints: 2, inputs: 1, outputs: 1, has_callback: false, run, pull_back: None };

fn run(arguments: Arguments) -> Result<(), Fault> {
    let [_, descending] = sizes(arguments.ints);
    let sign = if descending == 0 { 1.0 } else { -1.0 };
    let key = |index: f64| sign * arguments.inputs[0][index as usize];
    let [order] = each_mut(arguments.outputs);
    for (index, place) in order.iter_mut().enumerate() {
        *place = index as f64;
    }
    // Breaking ties by index makes stable the sort that does not allocate.
    order.sort_unstable_by(|&i, &j| nan_last(key(i), key(j)).then(i.total_cmp(&j)));
    Ok(())
}

fn nan_last(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

//! Opens up matrix products that are long and thin, so that their rows can be treated like those of any loop.

use super::memory::Memory;
use super::term::Term;
use crate::Value;

/// The most columns of data that a product with a vector is opened up for.
const MAX_DATA_COLUMNS: usize = 256;
/// The greatest inner and lesser outer sizes of any other product.
const MAX_INNER: usize = 6;
const MAX_LINES: usize = 6;

/// Whether a product of these sizes is opened up whatever its factors are.
pub(in crate::passes) fn is_thin([m, k, n]: [usize; 3]) -> bool {
    k <= MAX_INNER && m.min(n) <= MAX_LINES
}

/// Writes the terms of `c = a b`, with sizes `m × k` and `k × n`, if it is worth opening up.
pub(super) fn open(memory: &mut Memory, [m, k, n]: [usize; 3], [a, b, c]: [Value; 3]) -> Option<()> {
    let sizes = [m.checked_mul(k)?, k.checked_mul(n)?, m.checked_mul(n)?];
    // A line is a column of the result if that is tall, and otherwise a row.
    let is_tall = m >= n;
    let (lines, len, long) = if is_tall { (n, m, a) } else { (m, n, b) };
    let is_design = lines == 1 && k <= MAX_DATA_COLUMNS && len >= 2 * k && memory.holds_data(long);
    if sizes.contains(&0) || [a, b, c].map(|it| memory.len(it)) != sizes.map(Some) || !(is_design || is_thin([m, k, n]))
    {
        return None;
    }
    for line in 0..lines {
        let products = (0..k).map(|inner| {
            let starts_and_steps =
                if is_tall { [(inner * m, 1), (inner + line * k, 0)] } else { [(line + inner * m, 0), (inner, k)] };
            let [left, right] = starts_and_steps.map(|(start, step)| memory.planner.terms.steps(start, step, len));
            let (left, right) = (memory.load(a, left), memory.load(b, right));
            memory.planner.terms.mul(left, right)
        });
        let products: Vec<Term> = products.collect();
        let (start, step) = if is_tall { (line * m, 1) } else { (line, m) };
        let (indices, sum) = (memory.planner.terms.steps(start, step, len), memory.planner.terms.sum(products));
        memory.store(c, indices, sum);
    }
    Some(())
}

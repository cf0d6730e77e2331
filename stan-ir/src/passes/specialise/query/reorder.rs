//! Puts the rows of a sum in the order that suits its gathers.
//!
//! Large groups go together, so that each can be a [run](super::runs). Small groups are interleaved: the adjoint of a
//! gather adds to the element, and would otherwise wait for the addition before it to pass through memory.

use super::emit::Effect;
use super::{Planner, cost};
use crate::passes::specialise::term::{Data, Form, Rows, Term};

const MIN_ROWS: usize = 64;
/// Up to this many elements stay in the first-level cache in any order. Among more, rows move only within a window.
const CACHED_ELEMENTS: usize = 2048;
const WINDOW: usize = 512;
/// Steps of this share of a window spread most evenly over it.
const GOLDEN_SHARE: f64 = 0.381_966_011_250_105;

impl Planner<'_> {
    /// The effects are checks and additions to one element.
    pub(super) fn reorder(&mut self, rows: usize, effects: &mut [Effect]) {
        let roots: Vec<Term> = effects.iter().map(Effect::value).collect();
        let Some(indices) = self.scattered_indices(rows, &roots).filter(|_| rows >= MIN_ROWS) else { return };
        if let Some(order) = self.grouped(rows, &roots, &indices).or_else(|| self.interleaved(rows, &indices)) {
            effects.iter_mut().map(Effect::value_mut).for_each(|value| *value = self.terms.select(*value, order));
        }
    }

    /// The index of each gather, unless something has a stake in the present order.
    fn scattered_indices(&mut self, rows: usize, roots: &[Term]) -> Option<Vec<Term>> {
        let mut indices = Vec::new();
        for term in self.terms.varying(roots) {
            match self.terms.as_applied(term) {
                _ if self.recall(term).is_some() => return None,
                // It will be computed apart, and gathered by its key.
                Some((Form::Case, _)) => {
                    indices.push(Some(self.terms.key(term)).filter(|key| key.count < rows)?.groups)
                }
                Some((Form::Gather(_), index)) => {
                    indices.push(matches!(self.terms.numbers(index[0]), Data::Column(_)).then_some(index[0])?);
                }
                _ => {}
            }
        }
        Some(indices)
    }

    fn grouped(&mut self, rows: usize, roots: &[Term], indices: &[Term]) -> Option<Rows> {
        let keys: Vec<_> = indices.iter().take(cost::MAX_LEADERS).map(|&index| self.terms.key(index)).collect();
        let overhead = cost::of_run(&self.terms, roots);
        let savings = keys.iter().zip(indices).filter_map(|(&key, &index)| {
            let constant = keys.iter().filter(|&&other| self.terms.join(key, other) == key).count();
            Some((cost::saved_by_runs(constant, rows, key.count, overhead)?, index))
        });
        let (_, leader) = savings.max()?;
        Some(self.terms.ascending(Rows { numbers: leader, len: rows }))
    }

    fn interleaved(&mut self, rows: usize, indices: &[Term]) -> Option<Rows> {
        indices
            .iter()
            .map(|&index| self.terms.numbers(index))
            .find(|indices| (1..rows).filter(|&row| indices.word(row) == indices.word(row - 1)).count() * 2 >= rows)?;
        let is_cached = indices.iter().all(|&index| self.terms.key(index).count <= CACHED_ELEMENTS);
        let window = if is_cached { rows } else { WINDOW };
        let order = (0..rows).step_by(window).flat_map(|start| {
            let len = window.min(rows - start);
            let step = ((len as f64 * GOLDEN_SHARE) as usize..).find(|&step| gcd(step, len) == 1).unwrap_or(1);
            std::iter::successors(Some(0), move |row| Some((row + step) % len)).take(len).map(move |row| start + row)
        });
        Some(self.terms.list(order.collect()))
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

//! Orders the rows of a sum so that neighbours gather different elements.
//!
//! The adjoint of a gather adds to the element. Data usually come sorted by group, where each addition would have to
//! wait for the one before it to pass through memory.

use super::Planner;
use super::emit::Effect;
use crate::passes::specialise::term::{Data, Form, Term};

const MIN_ROWS: usize = 64;
/// Up to this many elements stay in the first-level cache in any order. Among more, rows move only within a window.
const CACHED_ELEMENTS: usize = 2048;
const WINDOW: usize = 512;
/// Steps of this share of a window spread most evenly over it.
const GOLDEN_SHARE: f64 = 0.381_966_011_250_105;

impl Planner<'_> {
    /// The effects are checks and additions to one element.
    pub(super) fn interleave(&mut self, rows: usize, effects: &mut [Effect]) {
        let roots: Vec<Term> = effects.iter_mut().map(|effect| *effect.value_mut()).collect();
        let (mut repeats, mut elements) = (0, 0);
        for term in self.terms.varying(&roots) {
            let index = match self.terms.as_applied(term) {
                _ if rows < MIN_ROWS || self.recall(term).is_some() => return,
                Some((Form::Case, _)) => return,
                Some((Form::Gather(_), index)) => index[0],
                _ => continue,
            };
            // Contiguous loads are worth more.
            let indices @ Data::Column(_) = self.terms.numbers(index) else { return };
            repeats = repeats.max((1..rows).filter(|&row| indices.word(row) == indices.word(row - 1)).count());
            elements = elements.max(self.terms.key(index).count);
        }
        if repeats * 2 < rows {
            return;
        }
        let window = if elements <= CACHED_ELEMENTS { rows } else { WINDOW };
        let order = (0..rows).step_by(window).flat_map(|start| {
            let len = window.min(rows - start);
            let step = ((len as f64 * GOLDEN_SHARE) as usize..).find(|&step| gcd(step, len) == 1).unwrap_or(1);
            std::iter::successors(Some(0), move |row| Some((row + step) % len)).take(len).map(move |row| start + row)
        });
        let order = self.terms.list(order.collect());
        effects.iter_mut().map(Effect::value_mut).for_each(|value| *value = self.terms.select(*value, order));
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

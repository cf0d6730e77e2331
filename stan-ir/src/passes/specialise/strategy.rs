//! Whether a loop's trips become rows, or copies of its body.

use rustc_hash::FxHashSet;

use crate::analysis::footprint;
use crate::{Inst, Op, Region, Value};

/// The most instructions that one loop may unroll to.
const UNROLLED_SIZE: usize = 2000;
/// An inner loop of up to this many trips fills a small vector, whose elements are better kept as separate terms.
const FEW_TRIPS: usize = 8;

pub(super) enum Strategy {
    Unroll,
    Flatten {
        /// Whether to unroll if the trips turn out to depend on each other.
        or_unroll: bool,
    },
    Refuse,
}

pub(super) struct Loop<'a> {
    pub index: Value,
    pub body: &'a Region,
    /// The most trips that it makes.
    pub most: usize,
    /// Whether the number of trips differs between rows.
    pub is_ragged: bool,
    /// Whether only one row runs it.
    pub is_outermost: bool,
    pub total: Option<Value>,
}

pub(super) fn size(region: &Region) -> usize {
    let mut size = 0;
    region.walk(&mut |_| size += 1);
    size
}

pub(super) fn has_loop(region: &Region) -> bool {
    region.any(&mut |inst| matches!(inst, Inst::For { .. }))
}

/// Whether it calls a mathematical function.
pub(super) fn has_call(region: &Region) -> bool {
    region.any(&mut |inst| matches!(inst, Inst::Op { op: Op::Math(_), .. }))
}

impl Loop<'_> {
    /// `is_local` tells the buffers of which each row has its own.
    pub fn strategy(&self, is_local: impl Fn(Value) -> bool) -> Strategy {
        let mut touched = footprint([self.body]);
        touched.retain(|&buffer, _| Some(buffer) != self.total);
        let fits = self.most.saturating_mul(size(self.body).max(1)) <= UNROLLED_SIZE
            && (self.most <= FEW_TRIPS || !self.is_ragged);
        if self.is_outermost {
            let builds_a_sum = has_loop(self.body) && touched.values().any(|touches| touches.accumulates);
            return match self.most == 1 || (fits && builds_a_sum && self.most <= 8 * FEW_TRIPS) {
                true => Strategy::Unroll,
                false => Strategy::Flatten { or_unroll: fits && has_loop(self.body) },
            };
        }
        let fills_a_vector =
            touched.iter().any(|(&buffer, it)| it.changes() && (is_local(buffer) || !has_loop(self.body)));
        // As rows, a plain sum of products would only read longer tables than the loop as it stands.
        let has_call = has_call(self.body);
        match self.is_reduction(|buffer| touched.contains_key(&buffer)) {
            true if fits && (!has_call || self.most <= 2 * FEW_TRIPS) => Strategy::Unroll,
            true if !has_call => Strategy::Refuse,
            false if fits && self.most <= FEW_TRIPS && fills_a_vector => Strategy::Unroll,
            _ => Strategy::Flatten { or_unroll: fits },
        }
    }

    /// Whether every trip adds to one element of a buffer that `counts`.
    fn is_reduction(&self, counts: impl Fn(Value) -> bool) -> bool {
        let mut outside = FxHashSet::default();
        self.body.walk(&mut |inst| {
            if let Inst::AddTo { buffer, index, .. } = *inst {
                outside.extend(counts(buffer).then_some(index));
            }
        });
        self.body.walk(&mut |inst| inst.results().iter().for_each(|result| _ = outside.remove(result)));
        outside.remove(&self.index);
        !outside.is_empty()
    }
}

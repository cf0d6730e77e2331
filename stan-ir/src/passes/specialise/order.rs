//! Notices when running a loop one instruction at a time, for all its trips at once, would change its result.

use rustc_hash::FxHashMap;

use super::term::Data;
use crate::analysis::footprint;
use crate::{Access, Region, Value};

/// For each element that a loop's trips could contend for, the latest trip that has touched it in each way.
pub(super) struct Order(FxHashMap<Value, Vec<[u32; 3]>>);

impl Order {
    pub fn new(body: &Region, private: &[Value]) -> Self {
        let shared = footprint([body]).into_iter().filter(|(buffer, _)| !private.contains(buffer));
        let contended = shared.filter(|(_, touches)| touches.changes() && !touches.only_accumulates());
        Self(contended.map(|(buffer, _)| (buffer, Vec::new())).collect())
    }

    pub fn watches(&self, buffer: Value) -> bool {
        self.0.contains_key(&buffer)
    }

    /// Records an access by each of `rows` rows to a watched buffer of `len` elements. It is not allowed if it comes
    /// after one by a later trip, unless the two commute.
    pub fn allows(
        &mut self,
        (buffer, len): (Value, usize),
        access: Access,
        rows: usize,
        [indices, trips]: [&Data; 2],
    ) -> bool {
        let latest = self.0.entry(buffer).or_default();
        latest.resize(len, [0; 3]);
        let commutes = |way: usize| way == access as usize && access != Access::Write;
        (0..rows).all(|row| {
            let (element, trip) = (&mut latest[indices.index(row)], trips.word(row) as u32);
            let is_in_order = (0..3).all(|way| element[way] <= trip || commutes(way));
            element[access as usize] = element[access as usize].max(trip);
            is_in_order
        })
    }
}

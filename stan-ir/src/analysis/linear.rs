//! Ints as linear forms of other ints.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Definitions;
use crate::{Op, Value};

/// The most values that are looked at for one form.
const FUEL: u32 = 32;

/// `Σ coefficient × value + offset`.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Linear {
    /// In order, with no value twice.
    pub terms: SmallVec<[(Value, i64); 3]>,
    pub offset: i64,
}

impl Linear {
    /// `value` in terms of values that are not `hidden`, if it is linear in those.
    pub fn of(definitions: &Definitions, value: Value, hidden: &FxHashSet<Value>) -> Option<Self> {
        let (mut form, mut pending) = (Self::default(), SmallVec::<[(Value, i64); 4]>::from_elem((value, 1), 1));
        for _ in 0..=FUEL {
            let Some((value, scale)) = pending.pop() else { return Some(form) };
            if let Some(constant) = definitions.int(value) {
                form.offset = form.offset.checked_add(constant.checked_mul(scale)?)?;
            } else if !hidden.contains(&value) {
                let coefficient = form.take(value).checked_add(scale)?;
                form.terms.insert(form.terms.partition_point(|&(other, _)| other < value), (value, coefficient));
            } else {
                match definitions.op(value)? {
                    (Op::IAdd, &[a, b]) => pending.extend([(a, scale), (b, scale)]),
                    (Op::ISub, &[a, b]) => pending.extend([(a, scale), (b, scale.checked_neg()?)]),
                    (Op::IMul, &[a, b]) => pending.push((a, scale.checked_mul(definitions.int(b)?)?)),
                    _ => return None,
                }
            }
        }
        None
    }

    /// Removes the term of `value`, and gives its coefficient.
    pub fn take(&mut self, value: Value) -> i64 {
        let position = self.terms.iter().position(|&(other, _)| other == value);
        position.map_or(0, |position| self.terms.remove(position).1)
    }
}

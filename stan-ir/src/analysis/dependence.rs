//! Whether the trips of a loop can run in any order.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Definitions, Linear, footprint};
use crate::{Inst, Region, Value};

/// `step × index + rest + d`, where the rest is the same on every trip, and inner loops take `d` from 0 up to `span`.
struct Address {
    step: i64,
    span: i64,
    rest: Linear,
}

/// Whether no trip of a `for` loop touches an element that another overwrites, or reads one that another adds to.
/// Only the buffers that `matters` accepts are considered.
pub fn has_independent_trips(
    definitions: &Definitions,
    (index, count, body): (Value, Value, &Region),
    matters: impl Fn(Value) -> bool,
) -> bool {
    let contested = footprint([body])
        .into_iter()
        .filter(|&(buffer, touches)| matters(buffer) && touches.changes() && !touches.only_accumulates());
    let mut accesses: FxHashMap<Value, Vec<Option<(Value, bool)>>> =
        contested.map(|(buffer, _)| (buffer, Vec::new())).collect();
    let (mut inside, mut inner_loops) = (FxHashSet::default(), Vec::new());
    body.walk(&mut |inst| {
        inside.extend(inst.results());
        let access = match *inst {
            Inst::Load { index, .. } => Some((index, false)),
            Inst::Store { index, .. } | Inst::AddTo { index, .. } => Some((index, true)),
            Inst::For { index, count, .. } => {
                match definitions.int(count) {
                    Some(count @ 1..) => inner_loops.push((index, count - 1)),
                    _ => _ = inside.insert(index),
                }
                None
            }
            _ => None,
        };
        inst.accesses(|buffer, _| accesses.get_mut(&buffer).into_iter().for_each(|list| list.push(access)));
    });
    let trips = definitions.int(count).map_or(u128::MAX, |count| count.unsigned_abs().into());
    let address = |value| {
        let mut rest = Linear::of(definitions, value, &inside)?;
        let span = inner_loops.iter().try_fold(0_i64, |span, &(inner, last)| {
            span.checked_add(last.checked_mul(Some(rest.take(inner)).filter(|&step| step >= 0)?)?)
        })?;
        Some(Address { step: rest.take(index), span, rest })
    };
    let collide = |a: &Address, b: &Address| {
        let (gap, step) = (i128::from(a.rest.offset) - i128::from(b.rest.offset), i128::from(a.step));
        let may_meet = match a.span.max(b.span) {
            0 => gap != 0 && gap.checked_rem(step) == Some(0) && (gap / step).unsigned_abs() < trips,
            span => gap != 0 || i128::from(span) >= step.abs(),
        };
        a.step != b.step || step == 0 || a.rest.terms != b.rest.terms || may_meet
    };
    accesses.into_values().all(|list| {
        let addresses = list.into_iter().map(|access| Some((address(access?.0)?, access?.1)));
        addresses.collect::<Option<Vec<_>>>().is_some_and(|all| {
            let mut written = all.iter().filter(|(_, changes)| *changes);
            written.all(|(a, _)| all.iter().all(|(b, _)| !collide(a, b)))
        })
    })
}

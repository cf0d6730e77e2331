//! Whether the trips of a loop can run in any order.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Definitions, footprint};
use crate::{Inst, Op, Region, Value};

/// `step × index + Σ coefficient × invariant + offset`.
#[derive(Clone, Default)]
struct Address {
    step: i64,
    invariants: SmallVec<[(Value, i64); 2]>,
    offset: i64,
}

struct Loop<'a> {
    definitions: &'a Definitions<'a>,
    index: Value,
    inside: FxHashSet<Value>,
}

impl Loop<'_> {
    /// Adds `scale × value` to `address`, if `value` is affine in the index. `fuel` bounds the work.
    fn add(&self, address: &mut Address, value: Value, scale: i64, fuel: &mut u32) -> Option<()> {
        *fuel = fuel.checked_sub(1)?;
        if value == self.index {
            address.step = address.step.checked_add(scale)?;
        } else if let Some(constant) = self.definitions.int(value) {
            address.offset = address.offset.checked_add(constant.checked_mul(scale)?)?;
        } else if !self.inside.contains(&value) {
            address.invariants.push((value, scale));
        } else {
            let (op, &[a, b]) = self.definitions.op(value)? else { return None };
            match op {
                Op::IAdd | Op::ISub => {
                    self.add(address, a, scale, fuel)?;
                    self.add(address, b, if op == Op::IAdd { scale } else { scale.checked_neg()? }, fuel)?;
                }
                Op::IMul => self.add(address, a, scale.checked_mul(self.definitions.int(b)?)?, fuel)?,
                _ => return None,
            }
        }
        Some(())
    }

    fn address(&self, value: Value) -> Option<Address> {
        let mut address = Address::default();
        self.add(&mut address, value, 1, &mut 32)?;
        address.invariants.sort_unstable();
        Some(address)
    }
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
    let mut this = Loop { definitions, index, inside: FxHashSet::default() };
    body.walk(&mut |inst| {
        this.inside.extend(inst.results());
        let access = match *inst {
            Inst::Load { index, .. } => Some((index, false)),
            Inst::Store { index, .. } | Inst::AddTo { index, .. } => Some((index, true)),
            Inst::For { index, .. } => {
                this.inside.insert(index);
                None
            }
            _ => None,
        };
        inst.accesses(|buffer, _| accesses.get_mut(&buffer).into_iter().for_each(|list| list.push(access)));
    });
    let trips = definitions.int(count).map_or(u128::MAX, |count| count.unsigned_abs().into());
    let collide = |a: &Address, b: &Address| {
        let (gap, step) = (i128::from(a.offset) - i128::from(b.offset), i128::from(a.step));
        a.step != b.step
            || step == 0
            || a.invariants != b.invariants
            || (gap != 0 && gap % step == 0 && (gap / step).unsigned_abs() < trips)
    };
    accesses.into_values().all(|list| {
        let addresses = list.into_iter().map(|access| Some((this.address(access?.0)?, access?.1)));
        addresses.collect::<Option<Vec<_>>>().is_some_and(|all| {
            let mut written = all.iter().filter(|(_, changes)| *changes);
            written.all(|(a, _)| all.iter().all(|(b, _)| !collide(a, b)))
        })
    })
}

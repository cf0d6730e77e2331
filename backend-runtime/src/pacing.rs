//! Decides which `for` loops look at the cancellation flag, and how often.
//!
//! Most nests are provably short, and never look. The others look so seldom that no trip pays for it.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use stanlift_ir::{Function, Inst, Op, Range, Region, Value};

/// About the most steps between two polls. A step is one cheap instruction.
const PERIOD: i64 = 1 << 20;
/// The steps of anything that leaves the generated code. Functions and kernels poll for themselves.
const CALL: i64 = 16;

/// For the index of each loop that must poll, how many trips it may make between polls.
pub(crate) type Strides = FxHashMap<Value, i64>;

pub(crate) fn strides(function: &Function, ranges: &SecondaryMap<Value, Range>) -> Strides {
    let mut pacer = Pacer { ranges, strides: Strides::default() };
    pacer.region(&function.body);
    pacer.strides
}

struct Pacer<'a> {
    ranges: &'a SecondaryMap<Value, Range>,
    strides: Strides,
}

impl Pacer<'_> {
    /// The most steps that a region may take without polling, up to a period.
    fn region(&mut self, region: &Region) -> i64 {
        region.insts.iter().fold(1, |steps, inst| self.inst(inst).saturating_add(steps)).min(PERIOD)
    }

    fn inst(&mut self, inst: &Inst) -> i64 {
        let inside = inst.regions().map(|region| self.region(region)).max();
        let times = |count: Value, steps: i64| self.ranges[count].high.max(0).saturating_mul(steps);
        match (inst, inside) {
            (&Inst::For { index, count, .. }, Some(trip)) => {
                let steps = times(count, trip);
                self.strides.extend((steps > PERIOD).then_some((index, PERIOD / trip)));
                steps
            }
            (_, Some(steps)) => steps,
            (&Inst::Alloc { len, fill: Some(_), .. }, _) => times(len, 1),
            (&Inst::Map { len, .. }, _) => times(len, CALL),
            (Inst::Op { op: Op::Math(_), .. } | Inst::Draw { .. } | Inst::Write(_) | Inst::Print, _) => CALL,
            _ => 1,
        }
    }
}

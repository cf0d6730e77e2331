//! Turns `subtotal += a; subtotal += b; total += subtotal` into `total += a; total += b`.
//!
//! A loop whose terms go straight to the target can be fused with its own adjoint, and can be specialised.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Touches, footprint, use_counts};
use crate::{Access, Function, Inst, Module, Op, Region, Value};

pub(super) fn run(mut module: Module) -> Module {
    module.functions.values_mut().for_each(forward);
    module
}

fn forward(function: &mut Function) {
    let mut accesses = SecondaryMap::<Value, Accesses>::new();
    function.walk(|inst| {
        inst.accesses(|buffer, access| match (inst, access) {
            (Inst::Load { .. }, _) => accesses[buffer].loads += 1,
            (Inst::AddTo { .. }, Access::Accumulate) => {}
            _ => accesses[buffer].other = true,
        });
    });
    let totals = footprint([&function.body]);
    let is_total = |output: &&Value| {
        function.types[**output].fixed_len() == Some(1)
            && totals.get(*output).copied().is_some_and(Touches::only_accumulates)
    };
    let Some(&total) = function.outputs.iter().find(is_total) else { return };
    let is_cell = function
        .types
        .iter()
        .filter(|(value, ty)| ty.fixed_len() == Some(1) && accesses[*value].loads == 1 && !accesses[*value].other);
    let mut forwarding =
        Forwarding { uses: use_counts(function), subtotals: is_cell.map(|(cell, _)| (cell, false)).collect(), total };
    forwarding.region(&mut function.body);
}

#[derive(Clone, Copy, Default)]
struct Accesses {
    loads: u32,
    other: bool,
}

struct Forwarding {
    uses: SecondaryMap<Value, u32>,
    /// The cells that are added to and then loaded once, and whether they now forward their terms.
    subtotals: FxHashMap<Value, bool>,
    total: Value,
}

impl Forwarding {
    /// Walks backwards, so that it meets a cell's load before the additions that it sums.
    fn region(&mut self, region: &mut Region) {
        let allocs = region.insts.iter().filter(|inst| matches!(inst, Inst::Alloc { .. }));
        let local: FxHashSet<Value> = allocs.flat_map(Inst::results).copied().collect();
        // The values of this region whose only use is as a term of the total.
        let mut terms = FxHashSet::default();
        for inst in region.insts.iter_mut().rev() {
            match inst {
                Inst::AddTo { buffer, value, .. } => {
                    if self.subtotals.get(buffer) == Some(&true) {
                        *buffer = self.total;
                    }
                    if *buffer == self.total && self.uses[*value] == 1 {
                        terms.insert(*value);
                    }
                }
                Inst::Op { result, op: op @ (Op::Add | Op::Sub), args } if terms.contains(result) => {
                    let added = &args[..if *op == Op::Add { 2 } else { 1 }];
                    added.iter().filter(|&&arg| self.uses[arg] == 1).for_each(|&arg| _ = terms.insert(arg));
                }
                // The load stays, and now gives the cell's initial value.
                Inst::Load { result, buffer, .. } if terms.contains(result) && local.contains(buffer) => {
                    self.subtotals.entry(*buffer).and_modify(|forwards| *forwards = true);
                }
                _ => inst.regions_mut().for_each(|inner| self.region(inner)),
            }
        }
    }
}

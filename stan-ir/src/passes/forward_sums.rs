//! Turns `subtotal += a; subtotal += b; total += c × subtotal` into `total += c × a; total += c × b`.
//!
//! A loop whose terms go straight to the target can be fused with its own adjoint, and can be specialised.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Touches, footprint, use_counts};
use crate::{Access, Function, Inst, Module, Op, Region, Scalar, Type, Value};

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
    let subtotals = is_cell.map(|(cell, _)| (cell, None)).collect();
    let mut constants = FxHashMap::default();
    function.walk(|inst| {
        if let Inst::Const { result, value: Scalar::Real(x) } = *inst {
            constants.extend(x.is_normal().then_some((result, x)));
        }
    });
    let uses = use_counts(function);
    Forwarding { types: &mut function.types, uses, constants, subtotals, total }.region(&mut function.body);
}

#[derive(Clone, Copy, Default)]
struct Accesses {
    loads: u32,
    other: bool,
}

struct Forwarding<'f> {
    types: &'f mut PrimaryMap<Value, Type>,
    uses: SecondaryMap<Value, u32>,
    constants: FxHashMap<Value, f64>,
    /// The cells that are added to and then loaded once; for those that now forward their terms, the multiplier.
    subtotals: FxHashMap<Value, Option<f64>>,
    total: Value,
}

impl Forwarding<'_> {
    /// Walks backwards, so that it meets a cell's load before the additions that it sums.
    fn region(&mut self, region: &mut Region) {
        let allocs = region.insts.iter().filter(|inst| matches!(inst, Inst::Alloc { .. }));
        let local: FxHashSet<Value> = allocs.flat_map(Inst::results).copied().collect();
        // The values of this region whose only use is as a term of the total, each with its multiplier there.
        let mut terms = FxHashMap::<Value, f64>::default();
        for mut inst in std::mem::take(&mut region.insts).into_iter().rev() {
            let multiplier = inst.results().first().and_then(|result| terms.get(result).copied());
            let mut note = |value, multiplier: f64| {
                terms.extend((self.uses[value] == 1 && multiplier.is_normal()).then_some((value, multiplier)))
            };
            match (&mut inst, multiplier) {
                (&mut Inst::AddTo { buffer, value, .. }, _) if buffer == self.total => note(value, 1.0),
                (&mut Inst::AddTo { buffer, index, value }, _)
                    if let Some(&Some(multiplier)) = self.subtotals.get(&buffer) =>
                {
                    note(value, multiplier);
                    let [factor, term] = [(); 2].map(|()| self.types.push(Type::REAL));
                    region.insts.push(Inst::AddTo { buffer: self.total, index, value: term });
                    region.insts.push(Inst::Op { result: term, op: Op::Mul, args: [value, factor][..].into() });
                    inst = Inst::Const { result: factor, value: multiplier.into() };
                }
                (Inst::Op { op, args, .. }, Some(multiplier)) => match (*op, &args[..]) {
                    (Op::Neg, &[a]) => note(a, -multiplier),
                    (Op::Add | Op::Sub, &[a, b]) => {
                        note(a, multiplier);
                        note(b, if *op == Op::Add { multiplier } else { -multiplier });
                    }
                    (Op::Mul, &[a, b]) if let Some(factor) = self.constants.get(&b) => note(a, multiplier * factor),
                    _ => {}
                },
                // The load stays, and now gives the cell's initial value.
                (Inst::Load { buffer, .. }, Some(_)) if local.contains(buffer) => {
                    self.subtotals.entry(*buffer).and_modify(|forwarded| *forwarded = multiplier);
                }
                _ => inst.regions_mut().for_each(|inner| self.region(inner)),
            }
            region.insts.push(inst);
        }
        region.insts.reverse();
    }
}

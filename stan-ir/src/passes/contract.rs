//! Fuses a multiplication into the one addition that uses it.

use cranelift_entity::SecondaryMap;

use super::{Rewriter, rewrite_functions};
use crate::analysis::{Definitions, use_counts};
use crate::{Inst, Module, Op, Optimise, Region, Value};

pub(super) fn run(module: Module) -> Module {
    rewrite_functions(module, |module, source| {
        let rewriter = Rewriter::new(module, source, Optimise::KeepValues);
        Contraction { r: &rewriter, definitions: Definitions::new(source), uses: use_counts(source) }
            .region(&source.body);
        rewriter.finish()
    })
}

struct Contraction<'a> {
    r: &'a Rewriter<'a>,
    definitions: Definitions<'a>,
    uses: SecondaryMap<Value, u32>,
}

impl Contraction<'_> {
    /// The new factors of `value`, if it is a product that is computed here and for one use.
    fn factors(&self, value: Value) -> Option<(Value, Value)> {
        let (Op::Mul, &[x, y]) = self.definitions.op(value)? else { return None };
        let is_here = self.r.b.depth_of(self.r.get(value)) == self.r.b.depth();
        (self.uses[value] == 1 && is_here).then(|| (self.r.get(x), self.r.get(y)))
    }

    fn region(&self, region: &Region) {
        for inst in &region.insts {
            if self.fuse(inst).is_none() {
                self.r.copy_with(inst, |inner| self.region(inner));
            }
        }
    }

    fn fuse(&self, inst: &Inst) -> Option<()> {
        let (r, b) = (self.r, &self.r.b);
        let fma = |(x, y), addend| b.op(Op::Fma, &[x, y, addend]);
        let negate = |value| b.op(Op::Neg, &[value]);
        match *inst {
            Inst::Op { result, op: op @ (Op::Add | Op::Sub), ref args } => {
                let (left, right) = (r.get(args[0]), r.get(args[1]));
                r.set(
                    result,
                    match (op, self.factors(args[0]), self.factors(args[1])) {
                        (Op::Add, _, Some(product)) => fma(product, left),
                        (Op::Add, Some(product), _) => fma(product, right),
                        (_, _, Some((x, y))) => fma((negate(x), y), left),
                        (_, Some(product), _) => fma(product, negate(right)),
                        _ => return None,
                    },
                );
            }
            Inst::AddTo { buffer, index, value } => {
                let product = self.factors(value)?;
                let (buffer, index) = (r.get(buffer), r.get(index));
                b.store(buffer, index, fma(product, b.load_as(r.source.types[value], buffer, index, b.depth())));
            }
            _ => return None,
        }
        Some(())
    }
}

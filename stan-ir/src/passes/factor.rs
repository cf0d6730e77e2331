//! Takes the factors that do not change out of a loop's products and sums: `Σ (u x)²` becomes `u² Σ x²`.
//!
//! The adjoints of a density repeat its terms with other factors, so many of a gradient's sums then turn out to be one.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Rewriter, rewrite_functions};
use crate::analysis::{Definitions, footprint, use_counts};
use crate::{Inst, Module, Op, Optimise, Region, ScalarType, Type, Value};

const MIN_TRIPS: i64 = 8;

pub(super) fn run(module: Module) -> Module {
    rewrite_functions(module, |module, source| {
        let r = &Rewriter::new(module, source, Optimise::KeepValues);
        Factoring { r, definitions: Definitions::new(source), uses: use_counts(source) }.region(&source.body);
        r.finish()
    })
}

struct Factoring<'a> {
    r: &'a Rewriter<'a>,
    definitions: Definitions<'a>,
    uses: SecondaryMap<Value, u32>,
}

/// `factor × core`, where only the core changes between trips.
#[derive(Clone, Copy)]
struct Scaled {
    factor: Value,
    core: Value,
}

/// An addition that follows the loop.
struct Deferred {
    buffer: Value,
    index: Value,
    factor: Value,
    cell: Value,
}

#[derive(Default)]
struct Loop {
    /// By old values.
    scaled: FxHashMap<Value, Scaled>,
    /// The cell in which each core is summed.
    cells: FxHashMap<Value, Value>,
    deferred: Vec<Deferred>,
}

impl Factoring<'_> {
    fn region(&self, region: &Region) {
        let (r, b) = (self.r, &self.r.b);
        for inst in &region.insts {
            match *inst {
                Inst::For { count, ref body, .. }
                    if b.range(r.get(count)).low > 0
                        && b.range(r.get(count)).high >= MIN_TRIPS
                        && !body.any(&mut |inner| matches!(inner, Inst::For { .. } | Inst::While { .. })) =>
                {
                    let mut this = Loop::default();
                    r.copy_with(inst, |body| self.body(&mut this, body));
                    for Deferred { buffer, index, factor, cell } in this.deferred {
                        b.add_to(buffer, index, b.op(Op::Mul, &[b.load(cell, b.constant(0_i64)), factor]));
                    }
                }
                _ => r.copy_with(inst, |inner| self.region(inner)),
            }
        }
    }

    fn is_invariant(&self, new: Value) -> bool {
        self.r.b.depth_of(new) < self.r.b.depth()
    }

    fn body(&self, this: &mut Loop, body: &Region) {
        let (r, b, touched) = (self.r, &self.r.b, footprint([body]));
        for inst in &body.insts {
            match *inst {
                Inst::Op { result, op, ref args } if r.source.types[result] == Type::REAL => {
                    let Some(scaled) = self.scale(this, op, args) else {
                        r.copy(inst);
                        continue;
                    };
                    this.scaled.insert(result, scaled);
                    r.set(result, b.op(Op::Mul, &[scaled.core, scaled.factor]));
                }
                Inst::AddTo { buffer, index, value }
                    if r.source.types[value] == Type::REAL
                        && touched.get(&buffer).is_some_and(|touches| touches.only_accumulates())
                        && self.is_invariant(r.get(index))
                        && b.is_in_bounds(Type::REAL, r.get(buffer), r.get(index)) =>
                {
                    self.sum(this, [r.get(buffer), r.get(index)], value, b.constant(1.0));
                }
                _ => r.copy(inst),
            }
        }
    }

    fn scaled(&self, this: &Loop, old: Value) -> Scaled {
        let (new, one) = (self.r.get(old), self.r.b.constant(1.0));
        let plain =
            if self.is_invariant(new) { Scaled { factor: new, core: one } } else { Scaled { factor: one, core: new } };
        this.scaled.get(&old).copied().unwrap_or(plain)
    }

    fn scale(&self, this: &Loop, op: Op, args: &[Value]) -> Option<Scaled> {
        let b = &self.r.b;
        match (op, args) {
            (Op::Neg, &[x]) => Some(self.scaled(this, x)).map(|x| Scaled { factor: b.op(op, &[x.factor]), ..x }),
            (Op::Mul | Op::Add | Op::Sub, &[x, y]) => {
                let (x, y) = (self.scaled(this, x), self.scaled(this, y));
                let factor = match op {
                    Op::Mul => b.op(op, &[x.factor, y.factor]),
                    _ => Some(x.factor).filter(|&factor| factor == y.factor && b.as_real(factor) != Some(1.0))?,
                };
                Some(Scaled { factor, core: b.op(op, &[x.core, y.core]) })
            }
            _ => None,
        }
    }

    /// Adds `sign × old` to an element on every trip.
    fn sum(&self, this: &mut Loop, [buffer, index]: [Value; 2], old: Value, sign: Value) {
        let b = &self.r.b;
        if let Some((op @ (Op::Add | Op::Sub), &[x, y])) = self.definitions.op(old)
            && self.uses[old] == 1
            && !this.scaled.contains_key(&old)
            && !self.is_invariant(self.r.get(old))
        {
            self.sum(this, [buffer, index], x, sign);
            return self.sum(this, [buffer, index], y, if op == Op::Add { sign } else { b.op(Op::Neg, &[sign]) });
        }
        let Scaled { factor, core } = self.scaled(this, old);
        let factor = b.op(Op::Mul, &[factor, sign]);
        if b.as_real(factor).is_some_and(|factor| factor.abs() == 1.0) && !this.cells.contains_key(&core) {
            return b.add_to(buffer, index, b.op(Op::Mul, &[core, factor]));
        }
        let cell = *this.cells.entry(core).or_insert_with(|| {
            let cell = b.alloc_at(b.depth() - 1, ScalarType::Real, b.constant(0.0));
            b.add_to(cell, b.constant(0_i64), core);
            cell
        });
        this.deferred.push(Deferred { buffer, index, factor, cell });
    }
}

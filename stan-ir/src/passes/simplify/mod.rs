//! Rebuilds a function through the folding builder, and adds what needs to know about memory or whole loops:
//! forwarding stores to loads, hoisting loads, checks and sums, and unrolling.

mod memory;
mod unroll;

use rustc_hash::FxHashMap;

use super::{Rewriter, rewrite_functions};
use crate::analysis::{Definitions, Touches, footprint};
use crate::{Access, Builder, Definition, Inst, Length, Module, Op, Optimise, Region, Scope, Severity, Type, Value};
use memory::Memory;
pub(super) use unroll::Unroll;

pub(super) fn run(module: Module, optimise: Optimise, unroll: Unroll) -> Module {
    rewrite_functions(module, |module, source| {
        let r = &Rewriter::new(module, source, optimise);
        let definitions = Definitions::new(source);
        Simplifier { r, b: &r.b, definitions, unroll, memory: Memory::default(), loops: Vec::new() }
            .region(&source.body);
        r.finish()
    })
}

/// A loop that is being rebuilt.
struct Loop {
    /// The depth of its body.
    depth: usize,
    /// The number of trips of a `for` loop.
    count: Option<Value>,
    footprint: FxHashMap<Value, Touches>,
    is_observable: bool,
}

struct Simplifier<'a> {
    r: &'a Rewriter<'a>,
    b: &'a Builder,
    definitions: Definitions<'a>,
    unroll: Unroll,
    memory: Memory,
    loops: Vec<Loop>,
}

impl Simplifier<'_> {
    fn region(&mut self, region: &Region) {
        region.insts.iter().for_each(|inst| self.inst(inst));
    }

    fn inst(&mut self, inst: &Inst) {
        let (r, b) = (self.r, self.b);
        let is_scalar = |value| !r.source.types[value].is_pair();
        match *inst {
            Inst::Alloc { result, fill, .. } => {
                r.copy(inst);
                let is_growable = matches!(r.source.types[result], Type::Buffer(_, Length::Growable));
                self.memory.allocate(result, fill.filter(|_| !is_growable).map(|fill| r.get(fill)));
            }
            Inst::Load { result, buffer, index } if is_scalar(result) => {
                r.set(result, self.load(r.source.types[result], buffer, r.get(index)));
            }
            Inst::Store { buffer, index, value } if is_scalar(value) => self.store(buffer, r.get(index), r.get(value)),
            Inst::AddTo { buffer, index, value } if is_scalar(value) => self.add_to(buffer, r.get(index), r.get(value)),
            Inst::Reserve { .. } => r.copy(inst),
            Inst::Check { condition, severity, .. } => self.check(r.get(condition), severity),
            Inst::For { index, count, ref body, .. } => match b.as_int(r.get(count)) {
                Some(trips) if trips <= 1 || self.unrolls(trips, body) => (0..trips).for_each(|trip| {
                    r.set(index, b.constant(trip));
                    self.region(body);
                }),
                _ => self.repeated(inst, Some(r.get(count))),
            },
            Inst::While { .. } => self.repeated(inst, None),
            Inst::If { ref results, condition, ref then, ref otherwise } => {
                self.conditional(results, r.get(condition), [then, otherwise]);
            }
            _ => {
                r.copy(inst);
                inst.accesses(|buffer, access| {
                    if access != Access::Read {
                        self.memory.forget(buffer);
                    }
                });
            }
        }
    }

    fn unrolls(&self, trips: i64, body: &Region) -> bool {
        self.unroll == Unroll::Small && unroll::pays(&self.definitions, trips, body, !self.loops.is_empty())
    }

    fn load(&mut self, ty: Type, buffer: Value, index: Value) -> Value {
        if let Some(known) = self.memory.get(self.b, buffer, index) {
            return known;
        }
        let changes = |open: &&Loop| open.footprint.get(&buffer).is_some_and(|touches| touches.changes());
        let stable_from = self.loops.iter().rfind(changes).map_or(0, |open| open.depth);
        let value = self.b.load_as(ty, self.r.get(buffer), index, stable_from);
        if !self.b.is_read_only(self.r.get(buffer)) {
            self.memory.learn(self.b, buffer, index, value);
        }
        value
    }

    fn store(&mut self, buffer: Value, index: Value, value: Value) {
        if self.memory.get(self.b, buffer, index) != Some(value) {
            self.b.store(self.r.get(buffer), index, value);
            self.memory.change(self.b, buffer, index, Some(value));
        }
    }

    fn add_to(&mut self, buffer: Value, index: Value, term: Value) {
        let b = self.b;
        if let Some(known) = self.memory.get(b, buffer, index) {
            return self.store(buffer, index, b.op(Op::Add, &[known, term]));
        }
        if b.as_real(term) != Some(0.0) {
            self.add_repeatedly(buffer, index, term, b.depth());
            self.memory.change(b, buffer, index, None);
        }
    }

    /// Adds `term` in the region at `depth`; or, if that is a loop that does not change it, a multiple of it outside.
    fn add_repeatedly(&self, buffer: Value, index: Value, term: Value, depth: usize) {
        let (b, new_buffer) = (self.b, self.r.get(buffer));
        let enclosing = self.loops.iter().rfind(|open| open.depth == depth);
        let count =
            enclosing.filter(|open| open.footprint.get(&buffer).is_some_and(|touches| touches.only_accumulates()));
        let count = count.and_then(|open| open.count).filter(|&count| b.range(count).low > 0);
        let is_invariant = |value| b.depth_of(value) < depth;
        if let Some(count) = count
            && is_invariant(index)
            && b.is_in_bounds(Type::REAL, new_buffer, index)
        {
            let times_count = |term| b.op(Op::Mul, &[term, b.op(Op::ToReal, &[count])]);
            if is_invariant(term) && is_invariant(times_count(term)) {
                return self.add_repeatedly(buffer, index, times_count(term), depth - 1);
            }
            if let Definition::Op(op @ (Op::Add | Op::Sub), args) = b.definition(term)
                && is_invariant(args[0]) != is_invariant(args[1])
            {
                let parts = [args[0], if op == Op::Add { args[1] } else { b.op(Op::Neg, &[args[1]]) }];
                if b.deepest(&parts) <= depth {
                    return parts.into_iter().for_each(|part| self.add_repeatedly(buffer, index, part, depth));
                }
            }
        }
        b.push_at(depth, Inst::AddTo { buffer: new_buffer, index, value: term });
    }

    fn check(&mut self, condition: Value, severity: Severity) {
        let b = self.b;
        if b.as_bool(condition) == Some(true) {
            return;
        }
        if let Some(parts) = b.operands_of::<2>(Op::And, condition) {
            return parts.into_iter().for_each(|part| self.check(part, severity));
        }
        // What is known of a condition here may not be known outside, so a failing one goes as a constant.
        let condition = if b.as_bool(condition) == Some(false) { b.constant(false) } else { condition };
        let barrier = self.loops.iter().rfind(|open| open.is_observable).map_or(0, |open| open.depth);
        b.check_at(b.hoisted_depth(b.depth_of(condition).max(barrier), false), condition, severity, None);
    }

    fn repeated(&mut self, inst: &Inst, count: Option<Value>) {
        let footprint = footprint(inst.regions());
        footprint.iter().filter(|(_, touches)| touches.changes()).for_each(|(&buffer, _)| self.memory.forget(buffer));
        self.memory.open();
        let is_observable = inst.regions().any(|body| body.any(&mut Inst::is_observable));
        self.loops.push(Loop { depth: self.b.depth() + 1, count, footprint, is_observable });
        self.r.copy_with(inst, |body| self.region(body));
        self.loops.pop();
        self.memory.close(&[]);
    }

    fn conditional(&mut self, results: &[Value], condition: Value, arms: [&Region; 2]) {
        let (r, b) = (self.r, self.b);
        if let Some(known) = b.as_bool(condition) {
            let arm = arms[usize::from(!known)];
            self.region(arm);
            return r.set_all(results, &r.all(&arm.yields));
        }
        let changed = footprint(arms).into_iter().filter(|(_, touches)| touches.changes()).map(|(buffer, _)| buffer);
        let changed: Vec<_> = changed.collect();
        let [(mut then, after_then), (mut otherwise, after_otherwise)] = [true, false].map(|taken| {
            let arm = arms[usize::from(!taken)];
            self.memory.open();
            b.open(Scope::Branch(condition, taken));
            self.region(arm);
            (b.close(&r.all(&arm.yields)), self.memory.close(&changed))
        });
        let merges = self.memory.join(b, [after_then, after_otherwise], &changed);
        then.yields.extend(merges.iter().map(|merge| merge.arms[0]));
        otherwise.yields.extend(merges.iter().map(|merge| merge.arms[1]));
        let new = b.push_if(condition, then, otherwise);
        r.set_all(results, &new);
        for (merge, &value) in merges.iter().zip(&new[results.len()..]) {
            self.memory.learn(b, merge.buffer, merge.index, value);
        }
    }
}

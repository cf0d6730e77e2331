//! Rebuilding a function one instruction at a time, which is how most passes work.

use std::cell::Cell;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use super::dead_code;
use crate::{Builder, Function, Inst, Length, Module, ModuleBuilder, Optimise, Region, Type, Value, Values};

/// Replaces each function of a module with what `rewrite` makes of it, less dead code.
pub fn rewrite_functions(mut module: Module, mut rewrite: impl FnMut(&ModuleBuilder, &Function) -> Function) -> Module {
    let sources = std::mem::take(&mut module.functions);
    let module = ModuleBuilder::new(module);
    let ids: Vec<_> = sources.keys().map(|_| module.declare_function()).collect();
    for id in ids {
        module.define_function(id, dead_code::sweep(rewrite(&module, &sources[id])));
    }
    module.finish()
}

/// A builder of a new function, and what each value of an old one has become in it.
pub struct Rewriter<'f> {
    /// Builds the new function.
    pub b: Builder,
    /// The old function.
    pub source: &'f Function,
    renamed: Vec<Cell<PackedOption<Value>>>,
}

impl<'f> Rewriter<'f> {
    /// Starts a function with the parameters of `source`.
    pub fn new(module: &ModuleBuilder, source: &'f Function, optimise: Optimise) -> Self {
        let rewriter = Self::without_parameters(Builder::new(module, &source.name, optimise), source);
        rewriter.declare_parameters();
        rewriter
    }

    /// Gives the new function the parameters and outputs of the old one.
    pub fn declare_parameters(&self) {
        let (b, source) = (&self.b, self.source);
        source.params.iter().for_each(|&param| self.set(param, b.param(source.types[param])));
        source.outputs.iter().for_each(|&output| self.set(output, b.output(source.types[output])));
    }

    /// Leaves it to the caller to say what the parameters of `source` become.
    pub fn without_parameters(b: Builder, source: &'f Function) -> Self {
        b.make_room(source.types.len());
        Self { b, source, renamed: vec![Cell::default(); source.types.len()] }
    }

    /// Ends the new function, which returns what the old one's results have become.
    pub fn finish(&self) -> Function {
        self.b.finish(&self.all(&self.source.body.yields))
    }

    /// What an old value has become.
    pub fn get(&self, old: Value) -> Value {
        self.try_get(old).unwrap_or_else(|| panic!("{old} is used before it is rewritten"))
    }

    /// What an old value has become, if it has been rebuilt.
    pub fn try_get(&self, old: Value) -> Option<Value> {
        self.renamed[old.index()].get().expand()
    }

    /// What some old values have become.
    pub fn all(&self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.get(value)).collect()
    }

    /// Records what an old value has become.
    pub fn set(&self, old: Value, new: Value) {
        self.renamed[old.index()].set(new.into());
    }

    /// Records what some old values have become.
    pub fn set_all(&self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.set(old, new));
    }

    /// Rebuilds the instructions of a region as they are.
    pub fn copy_region(&self, region: &Region) {
        region.insts.iter().for_each(|inst| self.copy(inst));
    }

    /// Rebuilds an instruction as it is.
    pub fn copy(&self, inst: &Inst) {
        self.copy_with(inst, |region| self.copy_region(region));
    }

    /// Rebuilds an instruction, and leaves the instructions of its regions to `rebuild`.
    pub fn copy_with<'i>(&self, inst: &'i Inst, mut rebuild: impl FnMut(&'i Region)) {
        let (b, types) = (&self.b, &self.source.types);
        match *inst {
            Inst::Const { result, value } => self.set(result, b.constant(value)),
            Inst::Op { result, op, ref args } => self.set(result, b.op(op, &self.all(args))),
            Inst::Table { result, table } => self.set(result, b.table(table)),
            Inst::Alloc { result, len, fill } => {
                let (len, fill) = (self.get(len), fill.map(|fill| self.get(fill)));
                self.set(
                    result,
                    match types[result] {
                        Type::Buffer(element, Length::Dynamic) => b.alloc(element, len, fill),
                        ty => b.alloc_as(ty, len, fill),
                    },
                );
            }
            Inst::Len { result, buffer } => self.set(result, b.len(self.get(buffer))),
            Inst::Load { result, buffer, index } => {
                self.set(result, b.load_as(types[result], self.get(buffer), self.get(index), b.depth()));
            }
            Inst::Check { condition, severity, .. } => b.check(self.get(condition), severity, || None),
            Inst::For { index, count, ref body, origin } => b.at(origin, || {
                b.for_loop(self.get(count), |new| {
                    self.set(index, new);
                    rebuild(body);
                });
            }),
            Inst::While { ref body } => b.while_loop(|| {
                rebuild(body);
                self.get(body.yields[0])
            }),
            Inst::If { ref results, condition, ref then, ref otherwise } => {
                let new = b.if_else(self.get(condition), |taken| {
                    let arm = if taken { then } else { otherwise };
                    rebuild(arm);
                    self.all(&arm.yields)
                });
                self.set_all(results, &new);
            }
            _ => b.push(self.renamed(inst)),
        }
    }

    /// An instruction without regions, with its operands renamed and new values for its results.
    pub fn renamed(&self, inst: &Inst) -> Inst {
        let mut inst = inst.clone();
        inst.operands_mut(|operand| *operand = self.get(*operand));
        let results = match &mut inst {
            Inst::Call { results, .. } => results.as_mut_slice(),
            Inst::Draw { result, .. } => std::slice::from_mut(result),
            _ => &mut [],
        };
        for result in results {
            self.set(*result, self.b.fresh(self.source.types[*result]));
            *result = self.get(*result);
        }
        inst
    }
}

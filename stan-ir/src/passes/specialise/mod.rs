//! Specialises a function on its data, by treating its loops as queries over rows.
//!
//! 1. [`execute`] runs each nest of loops once, on [`term`]s: expressions whose leaves are columns of data. Branches on
//!    data select rows, inner loops multiply them, and all that depends on data alone is evaluated on the spot.
//! 2. [`memory`] forwards terms from stores to loads, so a loop that fills a vector is fused into those that read it.
//! 3. What is left are sums and checks over rows. [`query`] breaks them up, collapses squares, merges equal rows,
//!    computes each value once for each distinct argument, and builds plain loops.
//!
//! A nest that cannot be run in that way, or only past a budget, is copied as it is.

mod budget;
mod execute;
mod kernel;
pub(super) mod lift;
mod memory;
mod order;
mod product;
mod query;
mod strategy;
mod term;

use rustc_hash::FxHashSet;
use stanlift_kernels::linalg::MATMUL;

use super::{Rewriter, dead_code};
use crate::analysis::{Touches, footprint};
use crate::{
    Access, Finding, Inst, KernelCall, Length, Module, ModuleBuilder, Obstacle, Op, Optimise, Region, ScalarType, Type,
    Value,
};
use budget::Budget;
use execute::Executor;
use kernel::Calls;
use memory::{Memory, Tile};
pub(super) use product::is_thin as is_thin_product;
use query::Planner;

/// A refused loop is peeled into copies of its body, so that the loops inside have their turn, up to these limits.
const MAX_PEELED_TRIPS: i64 = 8;
const MAX_PEELED_SIZE: usize = 600;
/// The most that all such copies may add, since those of nested loops multiply.
const PEELING_FUEL: usize = 4000;
/// A recurrence over data alone is peeled up to this size, which evaluates it.
const MAX_EVALUATED_SIZE: usize = 1 << 18;

pub(super) fn run(module: Module) -> Module {
    let source = &module.entry().clone();
    if source.has_pairs() {
        return module;
    }
    let budget = Budget::of(&module);
    let total =
        source.outputs.iter().copied().find(|&it| source.types[it] == Type::Buffer(ScalarType::Real, Length::Fixed(1)));

    let module = ModuleBuilder::new(module);
    let r = &Rewriter::new(&module, source, Optimise::KeepDerivatives);
    let mut specialiser = Specialiser {
        r,
        calls: Calls::default(),
        peeling_fuel: PEELING_FUEL,
        is_doomed: false,
        executor: Executor::new(r, Memory::new(Planner::new(&r.b)), total, budget),
    };
    source.params.iter().for_each(|&param| _ = specialiser.track(param, Tile::Resident(r.get(param))));
    specialiser.region(&source.body);
    specialiser.meet_demands();
    module.define_function(Module::ENTRY, dead_code::sweep(r.finish()));
    module.finish()
}

/// Goes through the instructions that run once. Those on scalars are copied, but see the terms in buffers.
struct Specialiser<'a> {
    r: &'a Rewriter<'a>,
    executor: Executor<'a>,
    calls: Calls,
    peeling_fuel: usize,
    /// Whether a check has failed for certain. What follows it may make no sense, such as a kernel of the wrong sizes.
    is_doomed: bool,
}

impl Specialiser<'_> {
    fn region(&mut self, region: &Region) {
        for inst in &region.insts {
            if self.specialise(inst).is_none() {
                self.copy(inst);
            }
        }
    }

    fn specialise(&mut self, inst: &Inst) -> Option<()> {
        let r = self.r;
        match *inst {
            Inst::Const { .. } | Inst::Op { .. } => r.copy(inst),
            Inst::Check { condition, .. } => {
                self.is_doomed |= r.b.as_bool(r.get(condition)) == Some(false);
                r.copy(inst);
            }
            Inst::AddTo { buffer, .. } if Some(buffer) == self.executor.total => r.copy(inst),
            Inst::Table { result, table } => {
                r.copy(inst);
                self.executor.track_table(result, table);
            }
            Inst::Alloc { result, fill, .. } => {
                let fill = fill.map(|fill| self.executor.memory.planner.outer(r.get(fill)));
                self.track(result, fill.map_or(Tile::Unspecified, Tile::Term))?;
            }
            Inst::Load { buffer, index, .. }
            | Inst::Store { buffer, index, .. }
            | Inst::AddTo { buffer, index, .. } => {
                self.access(inst, buffer, r.b.as_int(r.get(index))?)?;
            }
            Inst::If { ref results, condition, ref then, ref otherwise } => {
                let arm = if r.b.as_bool(r.get(condition))? { then } else { otherwise };
                self.region(arm);
                r.set_all(results, &r.all(&arm.yields));
            }
            Inst::For { index, count, ref body, origin } => r.b.at(origin, || {
                let Err(obstacle) = self.executor.attempt(inst) else { return Some(()) };
                self.peel(index, count, body, obstacle)
            })?,
            Inst::Kernel(ref call) if call.callback.is_none() && !self.is_doomed => self.kernel(call)?,
            _ => return None,
        }
        Some(())
    }

    fn track(&mut self, buffer: Value, tile: Tile) -> Option<()> {
        let ty = self.r.source.types[buffer];
        let len = Some(ty.fixed_len()? as usize).filter(|len| (1..=self.executor.budget.words / 2).contains(len))?;
        self.executor.memory.track(buffer, ty.element(), len, tile);
        Some(())
    }

    /// A load, store or addition of one element.
    fn access(&mut self, inst: &Inst, buffer: Value, index: i64) -> Option<()> {
        let (r, memory) = (self.r, &mut self.executor.memory);
        let index = usize::try_from(index).ok().filter(|&index| memory.len(buffer).is_some_and(|len| index < len))?;
        if let Some(resident) = memory.residence(buffer, !matches!(inst, Inst::Load { .. })) {
            r.set(buffer, resident);
            r.copy(inst);
            return Some(());
        }
        let element = memory.planner.terms.steps(index, 0, 1);
        let mut load = || {
            let term = memory.load(buffer, element);
            memory.planner.scalar(term)
        };
        let stored = match *inst {
            Inst::Store { value, .. } => r.get(value),
            Inst::AddTo { value, .. } => r.b.op(Op::Add, &[load(), r.get(value)]),
            _ => {
                r.set_all(inst.results(), &[load()]);
                return Some(());
            }
        };
        let term = memory.planner.outer(stored);
        memory.store(buffer, element, term);
        Some(())
    }

    fn kernel(&mut self, call: &KernelCall) -> Option<()> {
        call.inputs.iter().chain(&call.outputs).try_for_each(|&buffer| self.executor.memory.len(buffer).map(drop))?;
        if kernel::evaluate(self.r, &mut self.executor.memory, call).is_some()
            || (call.kernel == &MATMUL && self.product(call).is_some())
        {
            return Some(());
        }
        if call.kernel != &MATMUL {
            self.meet_demands();
        }
        self.calls.build(self.r, &mut self.executor.memory, call)
    }

    fn product(&mut self, call: &KernelCall) -> Option<()> {
        let r = self.r;
        let size = |k: usize| usize::try_from(r.b.as_int(r.get(call.ints[k]))?).ok();
        product::open(
            &mut self.executor.memory,
            [size(0)?, size(1)?, size(2)?],
            [call.inputs[0], call.inputs[1], call.outputs[0]],
        )
    }

    fn peel(&mut self, index: Value, count: Value, body: &Region, obstacle: Obstacle) -> Option<()> {
        let (r, b) = (self.r, &self.r.b);
        let trips = b.as_int(r.get(count)).map_or(i64::MAX, |trips| trips.max(0));
        let size = usize::try_from(trips).map_or(usize::MAX, |trips| trips.saturating_mul(strategy::size(body).max(1)));
        if trips <= MAX_PEELED_TRIPS && size <= MAX_PEELED_SIZE.min(self.peeling_fuel) {
            self.peeling_fuel -= size;
        } else if size > MAX_EVALUATED_SIZE || obstacle != Obstacle::Recurrence || !self.reads_only_data(index, body) {
            b.remark(Finding::Unspecialised(obstacle));
            return None;
        }
        for trip in 0..trips {
            r.set(index, b.constant(trip));
            self.region(body);
        }
        Some(())
    }

    /// Whether peeling a loop would fold it away entirely.
    fn reads_only_data(&self, index: Value, body: &Region) -> bool {
        let (r, mut inside) = (self.r, FxHashSet::from_iter([index]));
        let mut used = Vec::new();
        let mut is_plain = true;
        body.walk(&mut |inst| {
            is_plain &= matches!(
                inst,
                Inst::Op { .. }
                    | Inst::Load { .. }
                    | Inst::Store { .. }
                    | Inst::AddTo { .. }
                    | Inst::Check { .. }
                    | Inst::If { .. }
            );
            inst.operands(|operand| used.push(operand));
            used.extend(inst.regions().flat_map(|arm| &arm.yields));
            inside.extend(inst.results());
        });
        let is_known = |operand| {
            inside.contains(&operand)
                || self.executor.memory.holds_data(operand)
                || r.try_get(operand).is_some_and(|new| r.b.as_constant(new).is_some())
        };
        is_plain && used.into_iter().all(is_known)
    }

    /// Copies an instruction that may do anything, after the checks that it may rely on.
    fn copy(&mut self, inst: &Inst) {
        let r = self.r;
        let mut touched: Vec<(Value, bool)> = Vec::new();
        inst.accesses(|buffer, access| touched.push((buffer, access != Access::Read)));
        touched
            .extend(footprint(inst.regions()).into_iter().map(|(buffer, it): (Value, Touches)| (buffer, it.changes())));
        // A buffer that is both read and changed must be placed as one that changes.
        touched.sort_by_key(|&(buffer, will_change)| (buffer, !will_change));
        touched.dedup_by_key(|(buffer, _)| *buffer);
        for (buffer, will_change) in touched {
            if self.executor.memory.len(buffer).is_some() {
                r.set(buffer, self.executor.memory.place(buffer, will_change));
            }
        }
        if !matches!(inst, Inst::Alloc { .. }) {
            self.meet_demands();
        }
        r.copy(inst);
    }

    fn meet_demands(&mut self) {
        let (demands, total) = (std::mem::take(&mut self.executor.demands), self.executor.total);
        self.executor.memory.planner.meet(demands, total.map(|total| self.r.get(total)));
    }
}

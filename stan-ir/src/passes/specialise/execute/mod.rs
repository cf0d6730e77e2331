//! Runs a nest of loops once, on terms, for all its trips together.

mod counter;
mod loops;

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::memory::{Buffers, Memory, Tile};
use super::order::Order;
use super::query::{Demand, Goal};
use super::strategy;
use super::term::{Column, Data, Part, Rows, Term, Terms};
use crate::passes::Rewriter;
use crate::{Access, Inst, Obstacle, Op, Region, Severity, TableId, Value};

/// The most instructions that unrolling may add to a nest.
const UNROLLING_FUEL: usize = 3000;
/// Terms are walked by recursion.
const MAX_HEIGHT: usize = 1000;

/// Why a nest cannot be specialised.
#[derive(Clone, Copy)]
pub(super) struct Refusal {
    pub obstacle: Obstacle,
    /// The frame of the loop that is at fault, if unrolling it might help.
    frame: Option<usize>,
}

impl From<Obstacle> for Refusal {
    fn from(obstacle: Obstacle) -> Self {
        Self { obstacle, frame: None }
    }
}

type Outcome<T = ()> = Result<T, Refusal>;

/// The rows that run a region.
struct Frame {
    /// For each, the row of the frame before that it continues.
    parents: Rows,
    values: FxHashMap<Value, Term>,
    /// If the rows are the trips of a loop.
    order: Option<Order>,
}

pub(super) struct Executor<'a> {
    r: &'a Rewriter<'a>,
    pub memory: Memory<'a>,
    /// The output whose additions are demands.
    pub total: Option<Value>,
    /// The sums and checks that have no code yet.
    pub demands: Vec<Demand>,
    pub budget: Budget,
    frames: Vec<Frame>,
    /// The conditions on parameters around the present instruction, with the values that they have there.
    guards: Vec<(Value, bool)>,
    fuel: usize,
}

impl<'a> Executor<'a> {
    pub fn new(r: &'a Rewriter<'a>, memory: Memory<'a>, total: Option<Value>, budget: Budget) -> Self {
        Self { r, memory, total, demands: Vec::new(), budget, frames: Vec::new(), guards: Vec::new(), fuel: 0 }
    }

    /// Runs an instruction of the function's body, or else changes nothing that any live code will see.
    pub fn attempt(&mut self, inst: &Inst) -> Result<(), Obstacle> {
        let checkpoint = self.checkpoint();
        let once = self.terms().all(1);
        self.frames = vec![Frame { parents: once, values: FxHashMap::default(), order: None }];
        self.fuel = UNROLLING_FUEL + 2 * inst.regions().map(strategy::size).sum::<usize>();
        self.inst(inst).map_err(|refusal| {
            self.restore(checkpoint);
            refusal.obstacle
        })
    }

    /// Makes the trips of a loop the present rows, for [`attempt_on_trips`](Self::attempt_on_trips).
    pub fn begin_trips(&mut self, index: Value, trips: usize) {
        let all = self.terms().all(trips);
        self.enter(all, None);
        self.set(index, all.numbers);
    }

    /// Runs an instruction that has no effect, and tells whether that could be done.
    pub fn attempt_on_trips(&mut self, inst: &Inst) -> bool {
        let checkpoint = self.checkpoint();
        self.fuel = UNROLLING_FUEL;
        self.inst(inst).map_err(|_| self.restore(checkpoint)).is_ok()
    }

    pub fn track_table(&mut self, buffer: Value, id: TableId) {
        let table = self.r.b.module().table(id);
        if let (element, len @ 1..) = (table.element(), table.words().len()) {
            self.memory.planner.know_table(id);
            let term = self.terms().data(Data::column(Column::whole(table)));
            self.memory.track(buffer, element, len, Tile::Term(term));
        }
    }

    fn checkpoint(&self) -> (Buffers, [usize; 3]) {
        (self.memory.buffers.clone(), [self.demands.len(), self.frames.len(), self.guards.len()])
    }

    fn restore(&mut self, (buffers, [demands, frames, guards]): (Buffers, [usize; 3])) {
        self.memory.buffers = buffers;
        self.demands.truncate(demands);
        self.frames.truncate(frames);
        self.guards.truncate(guards);
    }

    fn terms(&mut self) -> &mut Terms {
        &mut self.memory.planner.terms
    }

    fn rows(&self) -> usize {
        self.frames.last().map_or(1, |frame| frame.parents.len)
    }

    fn enter(&mut self, parents: Rows, order: Option<Order>) {
        self.frames.push(Frame { parents, values: FxHashMap::default(), order });
    }

    fn set(&mut self, value: Value, term: Term) {
        self.frames.last_mut().expect("there is a frame").values.insert(value, term);
    }

    /// A term of an outer frame, on the present rows.
    fn inherit(&mut self, term: Term, frame: usize) -> Term {
        self.frames[frame + 1..].iter().fold(term, |term, inner| self.memory.planner.terms.select(term, inner.parents))
    }

    /// The term of a value that the nest defines. That of a buffer is where each row's own copy of it starts.
    pub fn local(&mut self, value: Value) -> Option<Term> {
        let frame = self.frames.iter().rposition(|frame| frame.values.contains_key(&value))?;
        Some(self.inherit(self.frames[frame].values[&value], frame))
    }

    fn get(&mut self, value: Value) -> Term {
        self.local(value).unwrap_or_else(|| self.memory.planner.outer(self.r.get(value)))
    }

    fn data(&mut self, value: Value) -> Outcome<Data> {
        let term = self.get(value);
        Ok(self.terms().as_data(term).ok_or(Obstacle::Unpredictable)?)
    }

    /// `term` where the guards hold, and `otherwise` elsewhere.
    fn guarded(&mut self, term: Term, otherwise: Term) -> Outcome<Term> {
        self.guards.clone().into_iter().rev().try_fold(term, |term, (condition, taken)| {
            let (condition, [then, otherwise]) =
                (self.get(condition), if taken { [term, otherwise] } else { [otherwise, term] });
            self.branch(condition, then, otherwise)
        })
    }

    fn branch(&mut self, condition: Term, then: Term, otherwise: Term) -> Outcome<Term> {
        let term = self.terms().branch(condition, then, otherwise);
        self.within_budget(self.memory.planner.terms.is_compact(term)).map(|()| term)
    }

    fn region(&mut self, region: &Region) -> Outcome {
        let outcome = region.insts.iter().enumerate().try_for_each(|(position, inst)| match inst {
            Inst::Write(_) if self.is_doomed(&region.insts[position..]) => Ok(()),
            _ => self.inst(inst),
        });
        let allocs = region.insts.iter().filter(|inst| matches!(inst, Inst::Alloc { .. }));
        allocs.flat_map(Inst::results).for_each(|&buffer| self.memory.forget(buffer));
        outcome
    }

    /// Whether the run stops before it can print, so that its pending text is only a report.
    fn is_doomed(&self, rest: &[Inst]) -> bool {
        let is_false = |condition| self.r.try_get(condition).and_then(|new| self.r.b.as_bool(new)) == Some(false);
        let next = rest.iter().find(|inst| !matches!(inst, Inst::Write(_) | Inst::Op { .. } | Inst::Load { .. }));
        matches!(next, Some(&Inst::Check { condition, .. }) if is_false(condition))
    }

    fn inst(&mut self, inst: &Inst) -> Outcome {
        self.fuel = self.fuel.checked_sub(1).ok_or(Obstacle::TooLarge)?;
        self.within_budget(self.memory.planner.terms.words_made <= self.budget.words)?;
        match *inst {
            Inst::Const { result, value } => {
                let constant = self.terms().constant(value);
                self.set(result, constant);
            }
            Inst::Op { result, op, ref args } => {
                let args: Vec<Term> = args.iter().map(|&arg| self.get(arg)).collect();
                let term = self.terms().op(op, &args);
                self.within_budget(self.memory.planner.terms.height(term) <= MAX_HEIGHT)?;
                self.set(result, term);
            }
            Inst::Table { result, table } => self.track_table(result, table),
            Inst::Alloc { result, fill, .. } => self.alloc(result, fill)?,
            Inst::Load { result, buffer, index } => {
                let indices = self.indices(buffer, index, Access::Read)?;
                let term = self.memory.load(buffer, indices);
                self.set(result, term);
            }
            Inst::Store { buffer, index, value } => {
                let (indices, new) = (self.indices(buffer, index, Access::Write)?, self.get(value));
                let old = if self.guards.is_empty() { new } else { self.old_elements(buffer, indices)? };
                let term = self.guarded(new, old)?;
                self.memory.store(buffer, indices, term);
            }
            Inst::AddTo { buffer, index, value } => {
                let (term, zero) = (self.get(value), self.terms().constant(0.0));
                let term = self.guarded(term, zero)?;
                if Some(buffer) == self.total {
                    self.demand(Goal::Sum, term);
                } else {
                    let indices = self.indices(buffer, index, Access::Accumulate)?;
                    self.memory.add_to(buffer, indices, term);
                }
            }
            Inst::Check { condition, severity, .. } => self.check(condition, severity)?,
            Inst::If { ref results, condition, ref then, ref otherwise } => {
                self.conditional(results, condition, [then, otherwise])?;
            }
            Inst::For { index, count, ref body, origin } => {
                self.r.b.at(origin, || self.for_loop(index, count, body))?
            }
            Inst::While { ref body } => self.while_loop(body)?,
            Inst::Len { .. } | Inst::Reserve { .. } => return Err(Obstacle::Unpredictable.into()),
            _ => return Err(Obstacle::Opaque.into()),
        }
        Ok(())
    }

    fn within_budget(&self, fits: bool) -> Outcome {
        if fits { Ok(()) } else { Err(Obstacle::TooLarge.into()) }
    }

    fn demand(&mut self, goal: Goal, term: Term) {
        self.demands.push(Demand { goal, rows: self.rows(), term, origin: self.r.b.origin() });
    }

    fn check(&mut self, condition: Value, severity: Severity) -> Outcome {
        let (condition, holds) = (self.get(condition), self.terms().constant(true));
        match self.guarded(condition, holds)? {
            condition if condition == holds => {}
            condition if self.terms().is_data(condition) => return Err(Obstacle::Failing.into()),
            condition => self.demand(Goal::Check(severity), condition),
        }
        Ok(())
    }

    /// Gives each row a copy of its own.
    fn alloc(&mut self, buffer: Value, fill: Option<Value>) -> Outcome {
        let (ty, rows) = (self.r.source.types[buffer], self.rows());
        let len = ty.fixed_len().ok_or(Obstacle::Unpredictable)? as usize;
        self.within_budget(len.checked_mul(rows).is_some_and(|len| len <= self.budget.words / 2))?;
        let tile = match fill.map(|fill| self.get(fill)) {
            Some(fill) if !self.guards.is_empty() && !self.terms().is_data(fill) => {
                return Err(Obstacle::Unpredictable.into());
            }
            Some(fill) if self.terms().is_uniform(fill) => Tile::Term(fill),
            Some(fill) if len > 0 => {
                let owners = self.terms().list((0..rows * len).map(|element| element / len).collect());
                Tile::Term(self.terms().select(fill, owners))
            }
            _ => Tile::Unspecified,
        };
        self.memory.track(buffer, ty.element(), rows * len, tile);
        let starts = self.terms().steps(0, len, rows);
        self.set(buffer, starts.numbers);
        Ok(())
    }

    /// The element that each row accesses.
    fn indices(&mut self, buffer: Value, index: Value, access: Access) -> Outcome<Rows> {
        let (len, rows) = (self.memory.len(buffer).ok_or(Obstacle::Unpredictable)?, self.rows());
        let own_len = self.r.source.types[buffer].fixed_len().map_or(len, |len| len as usize);
        if self.data(index)?.greatest_index() >= own_len {
            return Err(Obstacle::Failing.into());
        }
        let index = self.get(index);
        let numbers = self.local(buffer).map_or(index, |starts| self.terms().op(Op::IAdd, &[starts, index]));
        for frame in 0..self.frames.len() {
            if self.frames[frame].order.as_ref().is_some_and(|order| order.watches(buffer)) {
                let trips = self.memory.planner.terms.all(self.frames[frame].parents.len).numbers;
                let trips = self.inherit(trips, frame);
                let [indices, trips] = [numbers, trips].map(|term| self.terms().numbers(term));
                let order = self.frames[frame].order.as_mut();
                if order.is_some_and(|order| !order.allows((buffer, len), access, rows, [&indices, &trips])) {
                    return Err(Refusal { obstacle: Obstacle::Recurrence, frame: Some(frame) });
                }
            }
        }
        Ok(Rows { numbers, len: rows })
    }

    /// What a store leaves where it is not taken. Rows that shared an element would have to see each other's stores.
    fn old_elements(&mut self, buffer: Value, indices: Rows) -> Outcome<Term> {
        if !self.memory.are_distinct(indices) {
            return Err(Obstacle::Recurrence.into());
        }
        Ok(self.memory.load(buffer, indices))
    }

    fn conditional(&mut self, results: &[Value], condition: Value, arms: [&Region; 2]) -> Outcome {
        let (test, rows) = (self.get(condition), self.rows());
        let truths = self.terms().as_data(test);
        let mut yielded = vec![Vec::new(); results.len()];
        for (arm, taken) in arms.into_iter().zip([true, false]) {
            let takes = |row| truths.as_ref().is_none_or(|truths| (truths.word(row) != 0) == taken);
            let Some(rows) = self.terms().rows_where(rows, takes) else { continue };
            self.enter(rows, None);
            self.guards.extend(truths.is_none().then_some((condition, taken)));
            self.region(arm)?;
            yielded
                .iter_mut()
                .zip(&arm.yields)
                .for_each(|(parts, &value)| parts.push(Part { rows, term: self.get(value) }));
            self.guards.truncate(self.guards.len() - usize::from(truths.is_none()));
            self.frames.pop();
        }
        for (&result, parts) in results.iter().zip(yielded) {
            let term = match truths {
                Some(_) => self.terms().case(parts),
                None => self.branch(test, parts[0].term, parts[1].term)?,
            };
            self.set(result, term);
        }
        Ok(())
    }
}

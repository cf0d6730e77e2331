//! Building checks, loops and branches, and noting what each settles.

use super::{Builder, Definition, OpenRegion, Optimise, Range, Scope};
use crate::{Inst, Op, Region, Report, Severity, Type, Value, Values};

impl Builder {
    /// Stops the run unless `condition` holds. `report` is called only if the check is needed.
    pub fn check(&self, condition: Value, severity: Severity, report: impl FnOnce() -> Option<Report>) {
        if self.optimise == Optimise::Nothing || self.as_bool(condition) != Some(true) {
            let report = report();
            self.check_at(self.depth(), condition, severity, report);
        }
    }

    /// Puts a check at the end of the open region at `depth`.
    pub(crate) fn check_at(&self, depth: usize, condition: Value, severity: Severity, report: Option<Report>) {
        self.push_at(depth, Inst::Check { condition, severity, report });
        self.assume(depth, condition, true);
    }

    /// How many regions are open inside the function's body.
    pub fn depth(&self) -> usize {
        self.state.borrow().open.len() - 1
    }

    /// Opens a region.
    pub fn open(&self, scope: Scope) {
        self.state.borrow_mut().open.push(OpenRegion { scope: Some(scope), ..OpenRegion::default() });
        if let Scope::Branch(condition, taken) = scope {
            self.assume(self.depth(), condition, taken);
        }
    }

    /// Opens the body of a `for` loop of `count` trips, and gives its index.
    pub fn open_for(&self, count: Value) -> Value {
        let trips = self.range(count);
        self.open(if trips.low > 0 { Scope::Loop } else { Scope::OptionalLoop });
        self.define(Type::INT, Definition::Opaque, self.depth(), Range::of_index(trips))
    }

    /// Closes the innermost region, for the caller to put in an instruction.
    pub fn close(&self, yields: &[Value]) -> Region {
        let state = &mut *self.state.borrow_mut();
        let region = state.open.pop().expect("a region is open");
        for value in region.numbered {
            state.numbering.remove(&state.facts[value].definition);
        }
        for value in region.assumed {
            state.facts[value].assumed = None;
        }
        Region { insts: region.insts, yields: yields.into() }
    }

    /// A `for` loop, whose body `body` builds from its index.
    pub fn for_loop(&self, count: Value, body: impl FnOnce(Value)) {
        let index = self.open_for(count);
        body(index);
        let body = self.close(&[]);
        if self.optimise == Optimise::Nothing || !body.insts.is_empty() {
            self.push(Inst::For { index, count, body, origin: self.origin() });
        }
    }

    /// A `while` loop, whose body `body` builds; it gives the condition for another trip.
    pub fn while_loop(&self, body: impl FnOnce() -> Value) {
        self.open(Scope::Loop);
        let again = body();
        self.push(Inst::While { body: self.close(&[again]) });
    }

    /// An `if` whose regions and their yields `arm` builds, given whether the condition holds.
    /// If the condition is known, only that arm is built, in place.
    pub fn if_else(&self, condition: Value, mut arm: impl FnMut(bool) -> Values) -> Values {
        if let Some(known) = self.as_bool(condition).filter(|_| self.optimise != Optimise::Nothing) {
            return arm(known);
        }
        let [then, otherwise] = [true, false].map(|taken| {
            self.open(Scope::Branch(condition, taken));
            let yields = arm(taken);
            self.close(&yields)
        });
        self.push_if(condition, then, otherwise)
    }

    /// Appends an `if` of two closed regions, and gives its results. One that only chooses between values from
    /// outside becomes a `select`.
    pub fn push_if(&self, condition: Value, mut then: Region, mut otherwise: Region) -> Values {
        let choices: Vec<_> = then.yields.drain(..).zip(otherwise.yields.drain(..)).collect();
        let is_select = |a, b| self.optimise != Optimise::Nothing && self.deepest(&[a, b]) <= self.depth();
        let mut results = Values::new();
        let values = choices.into_iter().map(|(a, b)| {
            if is_select(a, b) {
                return self.op(Op::Select, &[condition, a, b]);
            }
            let result = self.define(self.ty(a), Definition::Opaque, self.depth(), self.range(a).union(self.range(b)));
            then.yields.push(a);
            otherwise.yields.push(b);
            results.push(result);
            result
        });
        let values = values.collect();
        if self.optimise == Optimise::Nothing || !then.insts.is_empty() || !otherwise.insts.is_empty() {
            self.push(Inst::If { results, condition, then: Box::new(then), otherwise: Box::new(otherwise) });
        }
        values
    }

    /// Records that `condition` is `truth` for the rest of the open region at `depth`.
    fn assume(&self, depth: usize, condition: Value, truth: bool) {
        if self.as_bool(condition).is_some() {
            return;
        }
        {
            let mut state = self.state.borrow_mut();
            state.facts[condition].assumed = Some(truth);
            state.open[depth].assumed.push(condition);
        }
        match self.definition(condition) {
            Definition::Op(Op::Not, args) => self.assume(depth, args[0], !truth),
            Definition::Op(op @ (Op::And | Op::Or), args) if truth == (op == Op::And) => {
                args.into_iter().for_each(|arg| self.assume(depth, arg, truth));
            }
            _ => {}
        }
    }
}

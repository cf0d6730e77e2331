//! Breaks sums and checks over rows into pieces that each read as little data as possible.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Planner;
use crate::passes::specialise::term::{Addend, Form, Part, Splitting, Term};
use crate::{Finding, Op, Origin, Scalar, Severity, Value};

/// How many times over a piece may be split or collapsed.
const MAX_ROUNDS: usize = 4;
/// Past this many pieces, no more are split: each may become a loop.
const MAX_PIECES: usize = 96;
const MAX_PARTS: usize = 12;
/// The least mean number of distinct rows in the parts of a split.
const MIN_PART: usize = 8;

/// What is to be done with the rows of a term.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Goal {
    Sum,
    /// Stop the run unless it is true in all of them.
    Check(Severity),
}

#[derive(Clone, Copy)]
pub struct Demand {
    pub goal: Goal,
    pub rows: usize,
    pub term: Term,
    pub origin: Origin,
}

/// A demand that algebra cannot break up. The atom of a check is its condition.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub goal: Goal,
    pub rows: usize,
    pub addend: Addend,
    pub origin: Origin,
}

#[derive(Default)]
struct Pieces {
    list: Vec<Piece>,
    slots: FxHashMap<(Goal, usize, Term, Term), usize>,
    finite: FxHashSet<(Goal, Term)>,
}

impl Planner<'_> {
    /// Makes the checks, and adds the sums to `cell`.
    pub fn meet(&mut self, mut demands: Vec<Demand>, cell: Option<Value>) {
        let (b, mut settled) = (self.b, Vec::new());
        for round in 0..=MAX_ROUNDS {
            let mut pieces = Pieces::default();
            demands.drain(..).for_each(|demand| b.at(demand.origin, || self.break_up(&mut pieces, demand)));
            for piece in pieces.list {
                let may_split = settled.len() + demands.len() < MAX_PIECES;
                let mut simpler = || match self.collapse_squares(piece) {
                    None if may_split => self.split(piece),
                    collapsed => collapsed,
                };
                match (round < MAX_ROUNDS && piece.rows > 1).then(|| b.at(piece.origin, &mut simpler)).flatten() {
                    Some(simpler) => demands.extend(simpler),
                    None => settled.push(piece),
                }
            }
        }
        self.run_batches(settled, cell);
    }

    fn break_up(&mut self, pieces: &mut Pieces, demand: Demand) {
        let of = |term| Demand { term, ..demand };
        if let Some((Form::Case, _)) = self.terms.as_applied(demand.term) {
            let parts = self.terms.parts(demand.term, demand.rows);
            self.b.remark(Finding::Split { rows: demand.rows, parts: parts.len() });
            return parts.into_iter().for_each(|it| self.break_up(pieces, Demand { rows: it.rows.len, ..of(it.term) }));
        }
        if demand.goal == Goal::Sum {
            let addends = self.terms.expand(demand.term, Splitting::Accurate);
            addends.into_iter().for_each(|addend| self.add_addend(pieces, demand, addend));
        } else if let Some(both) = self.terms.operands_of::<2>(Op::And, demand.term) {
            both.into_iter().for_each(|condition| self.break_up(pieces, of(condition)));
        } else if let Some(value) = self.tested_for_finiteness(demand.term) {
            self.require_finite(pieces, of(value));
        } else {
            self.add_check(pieces, demand);
        }
    }

    fn add_addend(&mut self, pieces: &mut Pieces, demand: Demand, addend: Addend) {
        let Demand { goal, rows, origin, .. } = demand;
        if let Some((Form::Case, _)) = self.terms.as_applied(addend.atom) {
            let parts = self.split_by(Piece { goal, rows, addend, origin }, addend.atom);
            parts.into_iter().for_each(|part| self.break_up(pieces, part));
        } else if self.terms.is_uniform(addend.atom) {
            if rows > 1 && !self.terms.is_data(addend.factor) {
                self.b.remark(Finding::Summed { rows });
            }
            let total = self.data_total(addend.weight, rows);
            let scale = addend.scale * self.terms.numbers(total).real(0);
            self.add_piece(
                pieces,
                Piece { goal, rows: 1, addend: Addend { scale, weight: addend.atom, ..addend }, origin },
            );
        } else {
            self.add_piece(pieces, Piece { goal, rows, addend, origin });
        }
    }

    fn add_check(&mut self, pieces: &mut Pieces, Demand { goal, term, origin, .. }: Demand) {
        if self.terms.as_constant(term) != Some(Scalar::Bool(true)) {
            // Other data are false in some row.
            let atom = if self.terms.is_data(term) { self.terms.constant(false) } else { term };
            let one = self.terms.constant(1.0);
            let addend = Addend { scale: 1.0, weight: one, factor: one, atom };
            self.add_piece(pieces, Piece { goal, rows: self.terms.rows(atom).unwrap_or(1), addend, origin });
        }
    }

    fn add_piece(&mut self, pieces: &mut Pieces, piece: Piece) {
        let likeness = (piece.goal, piece.rows, piece.addend.factor, piece.addend.atom);
        let slot = *pieces.slots.entry(likeness).or_insert(pieces.list.len());
        match pieces.list.get_mut(slot) {
            Some(earlier) if piece.goal == Goal::Sum => {
                earlier.addend = self.terms.combine(earlier.addend, piece.addend)
            }
            Some(_) => {}
            None => pieces.list.push(piece),
        }
    }

    pub(super) fn tested_for_finiteness(&self, condition: Term) -> Option<Term> {
        let [size, limit] = self.terms.operands_of(Op::Lt, condition)?;
        let [value] = self.terms.operands_of(Op::Abs, size)?;
        (self.terms.as_real(limit) == Some(f64::INFINITY)).then_some(value)
    }

    /// Unless it overflows, a sum or a product is finite just if its operands are.
    fn require_finite(&mut self, pieces: &mut Pieces, demand: Demand) {
        if !pieces.finite.insert((demand.goal, demand.term)) {
            return;
        }
        let demand = Demand { term: self.recall(demand.term).unwrap_or(demand.term), ..demand };
        let operands = match self.terms.as_applied(demand.term).filter(|_| !self.terms.is_uniform(demand.term)) {
            Some((Form::Op(Op::Add | Op::Sub | Op::Mul | Op::Neg), operands)) => operands,
            Some((Form::Case, args)) => args.into_iter().skip(1).step_by(2).collect(),
            _ => {
                let term = match self.terms.as_data(demand.term) {
                    Some(data) => self.terms.constant(data.magnitude().is_finite()),
                    None => {
                        let sides = [self.terms.op(Op::Abs, &[demand.term]), self.terms.constant(f64::INFINITY)];
                        self.terms.op(Op::Lt, &sides)
                    }
                };
                return self.add_check(pieces, Demand { term, ..demand });
            }
        };
        operands.into_iter().for_each(|term| self.require_finite(pieces, Demand { term, ..demand }));
    }

    /// Sorts the rows by a case inside the piece, unless it is better to compute that case apart and look it up.
    fn split(&mut self, piece: Piece) -> Option<Vec<Demand>> {
        let atom = piece.addend.atom;
        let case = self.terms.varying(&[atom]).into_iter().find(|&term| {
            let Some((Form::Case, args)) = self.terms.as_applied(term) else { return false };
            let (parts, distinct) = (args.len() / 2, self.terms.key(atom).count);
            parts <= MAX_PARTS && parts * MIN_PART <= distinct && distinct < 4 * self.terms.key(term).count
        })?;
        Some(self.split_by(piece, case))
    }

    fn split_by(&mut self, Piece { goal, rows, addend, origin }: Piece, case: Term) -> Vec<Demand> {
        let parts = self.terms.parts(case, rows);
        self.b.remark(Finding::Split { rows, parts: parts.len() });
        let whole = if goal == Goal::Sum { self.terms.product(addend) } else { addend.atom };
        let demand = |Part { rows, .. }| Demand { goal, rows: rows.len, term: self.terms.select(whole, rows), origin };
        parts.into_iter().map(demand).collect()
    }
}

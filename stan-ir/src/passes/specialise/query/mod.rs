//! Turns terms back into loops, doing as little as the data allow.

mod arrange;
mod batch;
pub mod cost;
mod emit;
mod reorder;
mod runs;
mod squares;
mod sum;
mod triangle;

use rustc_hash::{FxHashMap, FxHashSet};

pub use sum::{Demand, Goal};

use super::term::{Data, Form, Node, Part, Rows, Splitting, Term, Terms};
use crate::{Builder, Finding, Op, ScalarType, TableId, Value};
use emit::Effect;

/// Each becomes a loop.
const MAX_MERGED_ADDENDS: usize = 8;

/// Appends to the body of the new function the code for whatever terms are asked of it.
pub struct Planner<'a> {
    pub b: &'a Builder,
    pub terms: Terms,
    /// The tables of the module, by the address of their words.
    tables: FxHashMap<*const u64, TableId>,
    /// The terms that have been computed, each with the gather that reads it back.
    computed: FxHashMap<Term, Term>,
}

impl<'a> Planner<'a> {
    pub fn new(b: &'a Builder) -> Self {
        Self { b, terms: Terms::default(), tables: FxHashMap::default(), computed: FxHashMap::default() }
    }

    /// The uniform term for a scalar of the new function.
    pub fn outer(&mut self, value: Value) -> Term {
        // Terms can do more with a product by zero if they see that it is one.
        if let Some(factors) =
            self.b.operands_of::<2>(Op::Mul, value).filter(|&[_, by]| self.b.as_real(by) == Some(0.0))
        {
            let [factor, zero] = factors.map(|factor| self.outer(factor));
            return self.terms.mul(factor, zero);
        }
        match self.b.as_constant(value) {
            Some(constant) => self.terms.constant(constant),
            None => self.terms.outer(self.b.ty(value).element(), value),
        }
    }

    /// The gather that reads `term` back, if it has been computed.
    pub fn recall(&self, term: Term) -> Option<Term> {
        self.computed.get(&term).copied()
    }

    /// Computes a term that varies, once for each group of equal rows, and gives the gather that reads it back.
    pub fn materialise(&mut self, term: Term) -> Term {
        let Some(rows) = self.terms.rows(term).filter(|_| !self.terms.is_data(term)) else { return term };
        if let Some(gather) = self.recall(term) {
            return gather;
        }
        let key = self.terms.key(term);
        let gather = if key.count < rows {
            self.b.remark(Finding::Shared { rows, distinct: key.count });
            let (representatives, groups) = self.terms.representatives(key, rows, &[term]);
            let distinct = self.terms.select(term, representatives);
            let gather = self.materialise(distinct);
            self.terms.select(gather, groups)
        } else {
            let (buffer, all) = (self.view(term, rows), self.terms.all(rows));
            self.terms.gather(self.terms.element(term), buffer, all.numbers)
        };
        self.computed.insert(term, gather);
        gather
    }

    /// Computes in one loop the first of `terms` and those others that have dear work in common with it.
    pub fn materialise_together(&mut self, terms: &[Term]) {
        let Some(rows) = terms.first().and_then(|&first| self.terms.rows(first)) else { return };
        let (mut dear, mut chosen) = (FxHashSet::default(), Vec::new());
        for &term in terms {
            let calls = self.terms.calls(&[term]);
            if (term == terms[0] || calls.iter().any(|call| dear.contains(call)))
                && self.terms.rows(term) == Some(rows)
                && self.terms.key(term).count == rows
                && self.recall(term).is_none()
                && !chosen.contains(&term)
            {
                dear.extend(calls);
                chosen.push(term);
            }
        }
        if chosen.len() > 1 {
            let (b, index) = (self.b, self.terms.all(rows).numbers);
            let buffers: Vec<Value> =
                chosen.iter().map(|&it| b.alloc(self.terms.element(it), b.constant(rows as i64), None)).collect();
            self.run(
                rows,
                buffers.iter().zip(&chosen).map(|(&buffer, &value)| Effect::Store { buffer, index, value }).collect(),
            );
            for (term, buffer) in chosen.into_iter().zip(buffers) {
                let gather = self.terms.gather(self.terms.element(term), buffer, index);
                self.computed.insert(term, gather);
            }
        }
    }

    /// A buffer of the `len` rows of `term`, only to be read.
    pub fn view(&mut self, term: Term, len: usize) -> Value {
        let all = self.terms.all(len);
        match self.terms.as_applied(term) {
            Some((Form::Gather(buffer), index))
                if index[0] == all.numbers && self.b.ty(buffer).fixed_len() == Some(len as u32) =>
            {
                buffer
            }
            None if self.terms.is_data(term) => self.table_of(&[self.terms.numbers(term)], len),
            _ => self.copy(term, len),
        }
    }

    /// A new buffer of the `len` rows of `term`.
    pub fn copy(&mut self, term: Term, len: usize) -> Value {
        let mut parts = self.terms.parts(term, len);
        let is_fill = |part: &Part| part.rows.len * 4 >= len && self.terms.as_constant(part.term).is_some();
        let fill = parts.iter().position(is_fill).map(|position| self.scalar(parts.remove(position).term));
        let buffer = self.b.alloc(self.terms.element(term), self.b.constant(len as i64), fill);
        for group in self.sharing_work(parts) {
            let store = |part: &Part| Effect::Store { buffer, index: part.rows.numbers, value: part.term };
            self.run(group[0].rows.len, group.iter().map(store).collect());
        }
        buffer
    }

    /// Groups the parts that have work in common. Each step of an unrolled recurrence would otherwise repeat all the
    /// earlier ones.
    fn sharing_work(&self, parts: Vec<Part>) -> Vec<Vec<Part>> {
        let (mut groups, mut owners) = (Vec::<Vec<Part>>::new(), FxHashMap::default());
        for part in parts {
            let mut work = self.terms.varying(&[part.term]);
            work.retain(|&term| matches!(self.terms.node(term), Node::Apply(Form::Op(_) | Form::Branch, _)));
            let group = work.iter().find_map(|term| owners.get(term).copied()).unwrap_or_else(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            owners.extend(work.into_iter().map(|term| (term, group)));
            groups[group].push(part);
        }
        groups
    }

    /// A term with `len` rows, each the sum of the rows of `term` that `indices` sends to it.
    pub fn scatter(&mut self, term: Term, indices: Rows, len: usize) -> Term {
        if self.terms.is_data(term) {
            return self.terms.totals(term, indices, len);
        }
        let buffer = self.zeros(len);
        for Part { rows, term } in self.terms.parts(term, indices.len) {
            let index = self.terms.select(indices.numbers, rows);
            for (rows, index, value) in self.merged_additions(term, Rows { numbers: index, ..rows }) {
                self.run(rows, vec![Effect::Add { buffer, index, value }]);
            }
        }
        let all = self.terms.all(len);
        self.terms.gather(ScalarType::Real, buffer, all.numbers)
    }

    /// The rows, indices and values of additions with the effect of these. If every addend repeats itself at the
    /// indices that it goes to, each is added once there, with a weight.
    fn merged_additions(&mut self, term: Term, indices: Rows) -> Vec<(usize, Term, Term)> {
        let addends = self.terms.expand(term, Splitting::Accurate);
        let addends = self.terms.collect(addends);
        let keys: Vec<_> = addends.iter().map(|addend| self.terms.joint_key(&[indices.numbers, addend.atom])).collect();
        let distinct = keys.iter().map(|key| key.count).sum();
        if distinct * 2 > indices.len || addends.len() > MAX_MERGED_ADDENDS {
            return vec![(indices.len, indices.numbers, term)];
        }
        self.b.remark(Finding::Merged { rows: indices.len, distinct });
        let additions = addends.into_iter().zip(keys).map(|(addend, key)| {
            let grouping @ (representatives, _) = self.terms.representatives(key, indices.len, &[]);
            let (index, merged) =
                (self.terms.select(indices.numbers, representatives), self.terms.merged(addend, grouping));
            (key.count, index, self.terms.product(merged))
        });
        additions.collect()
    }

    /// The uniform term that is the sum of these demands, all of which are sums.
    pub fn total(&mut self, demands: Vec<Demand>) -> Term {
        if demands.iter().all(|demand| self.terms.is_data(demand.term)) {
            let sums: Vec<Term> = demands.iter().map(|demand| self.data_total(demand.term, demand.rows)).collect();
            return self.terms.sum(sums);
        }
        let cell = self.zeros(1);
        self.meet(demands, Some(cell));
        self.outer(self.b.load(cell, self.b.constant(0_i64)))
    }

    fn data_total(&mut self, data: Term, rows: usize) -> Term {
        match self.terms.numbers(data) {
            Data::Const(_) => {
                let count = self.terms.constant(rows as f64);
                self.terms.op(Op::Mul, &[data, count])
            }
            _ => {
                let together = self.terms.steps(0, 0, rows);
                self.terms.totals(data, together, 1)
            }
        }
    }

    fn zeros(&self, len: usize) -> Value {
        self.b.alloc(ScalarType::Real, self.b.constant(len as i64), Some(self.b.constant(0.0)))
    }
}

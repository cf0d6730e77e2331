//! Which rows of a term are certain to be equal, because they read equal data.

use rustc_hash::FxHashMap;

use super::{Addend, Data, Form, Node, Rows, Term, Terms, Total};
use crate::ScalarType;

/// If this many rows are nearly all distinct, the rest are taken to be so too.
const SAMPLE: usize = 1 << 15;

/// A division of rows into groups.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    /// The group of each row, as data. Groups are numbered in order of appearance, so equal keys are equal terms.
    pub groups: Term,
    pub count: usize,
}

/// Merging fewer than a quarter of the rows does not pay for the weights that it brings.
fn most_groups(rows: usize) -> usize {
    rows - rows.div_ceil(4)
}

impl Terms {
    /// Groups of rows in which `term` is constant. Where few rows would share a group, each has its own.
    pub fn key(&mut self, term: Term) -> Key {
        let Some(rows) = self.rows(term) else { return self.separate(1) };
        if let Some(&known) = self.keys.get(&term) {
            return known;
        }
        let key = match self.node(term).clone() {
            Node::Data(data @ Data::Column(_)) => {
                let bound = (data.element() != ScalarType::Real).then(|| data.greatest_index());
                self.group(rows, bound, |row| data.word(row))
            }
            Node::Apply(Form::Case, _) => self.key_of_case(term, rows),
            Node::Apply(_, args) => self.joint_key(&args),
            _ => self.separate(rows),
        };
        self.keys.insert(term, key);
        key
    }

    /// Groups of rows in which all of `terms` are constant.
    pub fn joint_key(&mut self, terms: &[Term]) -> Key {
        let mut joint = self.separate(1);
        for &term in terms {
            if self.rows(term).is_some_and(|rows| joint.count < rows) {
                let key = self.key(term);
                joint = self.join(joint, key);
            }
        }
        joint
    }

    /// Rows share a group of the result if they do so in both keys.
    pub fn join(&mut self, a: Key, b: Key) -> Key {
        let (coarse, fine) = if (a.count, a.groups) < (b.count, b.groups) { (a, b) } else { (b, a) };
        let Some(rows) = self.rows(coarse.groups).filter(|&rows| a != b && fine.count < rows) else { return fine };
        if let Some(&known) = self.joins.get(&(coarse.groups, fine.groups)) {
            return known;
        }
        let (high, low) = (self.numbers(coarse.groups), self.numbers(fine.groups));
        let code = |row| high.word(row) * fine.count as u64 + low.word(row);
        let joint = self.group(rows, coarse.count.checked_mul(fine.count), code);
        self.joins.insert((coarse.groups, fine.groups), joint);
        joint
    }

    fn separate(&mut self, rows: usize) -> Key {
        Key { groups: self.all(rows).numbers, count: rows }
    }

    fn key_of_case(&mut self, case: Term, rows: usize) -> Key {
        let (mut codes, mut used) = (vec![0; rows], 0);
        for part in self.parts(case, rows) {
            let key = self.key(part.term);
            let (positions, groups) = (self.numbers(part.rows.numbers), self.numbers(key.groups));
            (0..part.rows.len).for_each(|row| codes[positions.index(row)] = used + groups.index(row));
            used += key.count;
        }
        self.group(rows, Some(used), |row| codes[row] as u64)
    }

    /// Groups the rows that have equal codes, none of which is above `bound`.
    fn group(&mut self, rows: usize, bound: Option<usize>, code: impl Fn(usize) -> u64) -> Key {
        const NEW: u32 = u32::MAX;
        let mut listed = vec![NEW; bound.filter(|&bound| bound / 16 < rows).map_or(0, |bound| bound + 1)];
        let (mut hashed, mut groups, mut count) = (FxHashMap::default(), Vec::with_capacity(rows), 0);
        for row in 0..rows {
            let group = match listed.is_empty() {
                // Reals often differ in their high bits alone.
                true => hashed.entry(code(row) ^ (code(row) >> 32)).or_insert(NEW),
                false => &mut listed[code(row) as usize],
            };
            if *group == NEW {
                (*group, count) = (count as u32, count + 1);
            }
            groups.push(u64::from(*group));
            if count > most_groups(rows) || (row == SAMPLE && hashed.len() > SAMPLE - SAMPLE / 64) {
                return self.separate(rows);
            }
        }
        Key { groups: self.column(ScalarType::Int, groups), count }
    }

    /// One row from each group of `key`, and for each of all the `rows`, where its own group comes in that list.
    /// If `terms` gather a different element in each group, the list follows memory.
    pub fn representatives(&mut self, key: Key, rows: usize, terms: &[Term]) -> (Rows, Rows) {
        let groups = Rows { numbers: key.groups, len: rows };
        if key.count == rows {
            return (groups, groups);
        }
        let numbers = self.numbers(key.groups);
        let mut firsts = Vec::with_capacity(key.count);
        (0..rows).for_each(|row| firsts.extend((numbers.index(row) == firsts.len()).then_some(row)));
        let firsts = self.list(firsts);
        let leader = self.varying(terms).into_iter().find_map(|term| match self.as_applied(term)? {
            (Form::Gather(_), index) if self.key(term) == key => Some(index[0]),
            _ => None,
        });
        let Some(leader) = leader else { return (firsts, groups) };
        let indices = Rows { numbers: self.select(leader, firsts), ..firsts };
        let order = self.ascending(indices);
        let ranks = self.ascending(order);
        (
            Rows { numbers: self.select(firsts.numbers, order), ..order },
            Rows { numbers: self.select(ranks.numbers, groups), ..groups },
        )
    }

    /// `addend` on the [representatives](Self::representatives) of some groups, each with the weight of its whole group.
    pub fn merged(&mut self, addend: Addend, (representatives, groups): (Rows, Rows)) -> Addend {
        let atom = self.select(addend.atom, representatives);
        Addend { atom, weight: self.totals(addend.weight, groups, representatives.len), ..addend }
    }

    /// For each of `count` groups, the sum of the `weights` of its rows.
    pub fn totals(&mut self, weights: Term, groups: Rows, count: usize) -> Term {
        if count == groups.len && groups == self.all(count) {
            return weights;
        }
        let (weights, numbers) = (self.numbers(weights), self.numbers(groups.numbers));
        let mut totals = vec![Total::default(); count];
        (0..groups.len).for_each(|row| totals[numbers.index(row)].add(weights.real(row)));
        self.reals(totals.into_iter().map(Total::value))
    }
}

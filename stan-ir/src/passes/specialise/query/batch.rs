//! Gathers the pieces of sums and checks into loops, and merges the equal rows of each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::emit::Effect;
use super::sum::{Goal, Piece};
use super::{Planner, cost};
use crate::passes::specialise::term::{Addend, Form, Key, Node, Term};
use crate::{Finding, Op, Severity, Value};

/// From this many scalars of one shape, a loop is better than a copy of the code for each.
const MIN_ROLLED: usize = 8;

/// Pieces that run on one row from each group of a key.
struct Batch {
    rows: usize,
    key: Key,
    pieces: Vec<Piece>,
    computed: FxHashSet<Term>,
}

impl Planner<'_> {
    pub(super) fn run_batches(&mut self, pieces: Vec<Piece>, cell: Option<Value>) {
        let (b, pieces) = (self.b, self.pool_checks(pieces));
        let pieces = self.roll_scalars(pieces);
        // Loops of one length are fused, which saves their overheads and shares what they have in common.
        let mut loops = BTreeMap::<usize, Vec<Piece>>::new();
        for batch in self.batches(pieces) {
            loops.entry(batch.key.count).or_default().extend(b.at(batch.pieces[0].origin, || self.merge_rows(batch)));
        }
        // The longest go first, since they compute in advance what the shorter ones may need too.
        for (rows, pieces) in loops.into_iter().rev() {
            let dearest = pieces.iter().max_by_key(|piece| cost::of(&self.terms, piece.addend.atom));
            let (origin, mut effects) = (dearest.map_or(b.origin(), |piece| piece.origin), self.effects(&pieces, cell));
            self.reorder(rows, &mut effects);
            b.at(origin, || self.run(rows, effects));
        }
    }

    /// Drops the checks that others imply, and makes one of several that test overlapping elements in the same way.
    fn pool_checks(&mut self, mut pieces: Vec<Piece>) -> Vec<Piece> {
        let finite = pieces.iter().filter_map(|it| Some((it.goal, self.tested_for_finiteness(it.addend.atom)?)));
        let finite: FxHashSet<_> = finite.collect();
        pieces.retain(|it| {
            !matches!(self.terms.operands_of(Op::Eq, it.addend.atom), Some([a, b]) if a == b && finite.contains(&(it.goal, a)))
        });
        let is_leaf = |term: &Term| {
            matches!(self.terms.node(*term), Node::Data(_) | Node::Apply(Form::Gather(_) | Form::Case, _))
        };
        let mut alike = BTreeMap::<_, Vec<Piece>>::new();
        pieces.retain(|piece| {
            let leaves = || self.terms.varying(&[piece.addend.atom]).into_iter().filter(is_leaf).count();
            let is_elementwise = piece.goal != Goal::Sum && leaves() == 1;
            if is_elementwise {
                alike.entry((piece.goal, self.terms.shape(piece.addend.atom))).or_default().push(*piece);
            }
            !is_elementwise
        });
        for group in alike.into_values() {
            let (atoms, lens): (Vec<_>, Vec<_>) = group.iter().map(|piece| (piece.addend.atom, piece.rows)).unzip();
            let (rows, longest) = (lens.iter().sum(), lens.iter().copied().max().unwrap_or(0));
            let pooled = (rows > 2 * longest).then(|| self.terms.stack(&atoms, &lens));
            match pooled.filter(|&atom| self.terms.key(atom).count * 2 < rows) {
                Some(atom) => pieces.push(Piece { rows, addend: Addend { atom, ..group[0].addend }, ..group[0] }),
                None => pieces.extend(group),
            }
        }
        pieces
    }

    fn roll_scalars(&mut self, pieces: Vec<Piece>) -> Vec<Piece> {
        let (scalars, mut pieces): (Vec<_>, Vec<_>) = pieces.into_iter().partition(|piece| piece.rows == 1);
        let term = |piece: &Piece| if piece.goal == Goal::Sum { piece.addend.factor } else { piece.addend.atom };
        let mut alike = BTreeMap::<_, Vec<Piece>>::new();
        for piece in scalars {
            alike.entry((piece.goal, self.terms.shape(term(&piece)))).or_default().push(piece);
        }
        for group in alike.into_values() {
            let (rows, first) = (group.len(), group[0]);
            if rows < MIN_ROLLED {
                pieces.extend(group);
                continue;
            }
            let atom = self.terms.stack(&group.iter().map(term).collect::<Vec<_>>(), &vec![1; rows]);
            let (weight, one) = (self.terms.reals(group.iter().map(|it| it.addend.scale)), self.terms.constant(1.0));
            pieces.push(Piece { rows, addend: Addend { scale: 1.0, weight, factor: one, atom }, ..first });
        }
        pieces
    }

    /// A piece joins a batch with a finer key if that costs less than going alone, for what the two have in common.
    fn batches(&mut self, pieces: Vec<Piece>) -> Vec<Batch> {
        let mut keyed: Vec<_> = pieces.into_iter().map(|piece| (piece, self.terms.key(piece.addend.atom))).collect();
        keyed.sort_by_key(|(piece, key)| (Reverse(key.count), piece.goal != Goal::Sum));
        let mut batches: Vec<Batch> = Vec::new();
        for (piece, key) in keyed {
            let needed = self.terms.varying(&[piece.addend.atom]);
            let position = batches.iter().position(|batch| {
                let cost = |term: &Term| cost::of_node(&self.terms, *term);
                let added: usize = needed.iter().filter(|term| !batch.computed.contains(term)).map(cost).sum();
                batch.rows == piece.rows
                    && added * batch.key.count <= needed.iter().map(cost).sum::<usize>() * key.count * 5 / 4
                    && self.terms.join(batch.key, key) == batch.key
            });
            let position = position.unwrap_or_else(|| {
                batches.push(Batch { rows: piece.rows, key, pieces: Vec::new(), computed: FxHashSet::default() });
                batches.len() - 1
            });
            batches[position].pieces.push(piece);
            batches[position].computed.extend(needed);
        }
        batches
    }

    fn merge_rows(&mut self, Batch { rows, key, mut pieces, .. }: Batch) -> Vec<Piece> {
        if key.count < rows {
            self.b.remark(Finding::Merged { rows, distinct: key.count });
            let atoms: Vec<Term> = pieces.iter().map(|piece| piece.addend.atom).collect();
            let grouping @ (representatives, _) = self.terms.representatives(key, rows, &atoms);
            for Piece { goal, addend, .. } in &mut pieces {
                match goal {
                    Goal::Sum => *addend = self.terms.merged(*addend, grouping),
                    Goal::Check(_) => addend.atom = self.terms.select(addend.atom, representatives),
                }
            }
        }
        pieces
    }

    /// The checks, and then an addition for each factor.
    fn effects(&mut self, pieces: &[Piece], cell: Option<Value>) -> Vec<Effect> {
        let (mut effects, mut sums) = (Vec::new(), BTreeMap::<Term, Vec<Term>>::new());
        let mut finite = BTreeMap::<Severity, Vec<Term>>::new();
        let (first, one) = (self.terms.constant(0_i64), self.terms.constant(1.0));
        for &Piece { goal, addend, .. } in pieces {
            match goal {
                Goal::Check(severity) => match self.tested_for_finiteness(addend.atom) {
                    Some(value) => finite.entry(severity).or_default().push(value),
                    None => effects.push(Effect::Check { value: addend.atom, severity }),
                },
                Goal::Sum => {
                    let weight = self.terms.coefficient(addend);
                    sums.entry(addend.factor).or_default().push(self.terms.product(Addend {
                        scale: 1.0,
                        weight,
                        factor: one,
                        ..addend
                    }));
                }
            }
        }
        for (severity, values) in finite {
            // Zero times a number is zero just if it is finite, so one comparison serves for all.
            let zero = self.terms.constant(0.0);
            let products: Vec<Term> = values.into_iter().map(|value| self.terms.mul(value, zero)).collect();
            let sum = self.terms.sum(products);
            effects.push(Effect::Check { value: self.terms.op(Op::Eq, &[sum, sum]), severity });
        }
        for (factor, terms) in sums {
            let (buffer, sum) = (cell.expect("sums come with a cell"), self.terms.sum(terms));
            effects.push(Effect::Add { buffer, index: first, value: self.terms.mul(sum, factor) });
        }
        effects
    }
}

//! Moves out of a loop the work that it would repeat, and the work that a kernel does better.

use rustc_hash::FxHashMap;
use stanlift_kernels::linalg::MATMUL;

use super::emit::Effect;
use super::{Planner, cost};
use crate::passes::specialise::term::{Addend, Args, Form, Key, Part, Splitting, Term};
use crate::{Finding, Inst, KernelCall, Message, Op, Scalar, ScalarType};

/// From this many columns of data, each times a scalar, the kernel is faster than the loop.
const MIN_PRODUCT_COLUMNS: usize = 7;
const MIN_LONG_PRODUCT_COLUMNS: usize = 4;
const LONG: usize = 256;
/// The kernel and its pullback each read the matrix. The loop reads it once, which is better if it does not fit in the
/// cache, unless it has more columns than the processor can fetch ahead in.
const CACHED_WORDS: usize = 1 << 22;
const MAX_STREAMED_COLUMNS: usize = 32;

struct Arrangement {
    rows: usize,
    uses: FxHashMap<Term, u32>,
    /// What each term has become under each guard.
    done: FxHashMap<(Term, Term), Term>,
    /// The guards around the present one. What is computed under them need not be computed again.
    outer: Vec<Term>,
}

/// Addends of a sum that read few combinations of data between them.
struct Cluster {
    members: Vec<Term>,
    key: Key,
    cost: usize,
}

impl Planner<'_> {
    pub(super) fn arrange(&mut self, rows: usize, effects: &mut [Effect]) {
        let roots: Vec<Term> = effects.iter().map(Effect::value).collect();
        let mut uses = FxHashMap::default();
        let applied = self.terms.varying(&roots).into_iter().filter_map(|term| self.terms.as_applied(term));
        applied.flat_map(|(_, args)| args).chain(roots).for_each(|used| *uses.entry(used).or_default() += 1);
        let this = &mut Arrangement { rows, uses, done: FxHashMap::default(), outer: Vec::new() };
        let always = self.terms.constant(true);
        for value in effects.iter_mut().map(Effect::value_mut) {
            *value = self.arranged(this, *value, always, false);
        }
    }

    /// `guard` is the condition under which `term` is computed. Nothing is computed where it was not, since a zero
    /// adjoint times an infinite partial is NaN.
    fn arranged(&mut self, this: &mut Arrangement, term: Term, guard: Term, is_in_sum: bool) -> Term {
        let (form, args) = match self.terms.as_applied(term).filter(|_| !self.terms.is_uniform(term)) {
            None | Some((Form::Gather(_), _)) => return term,
            Some(applied) => applied,
        };
        let done = this.outer.iter().chain([&guard]).find_map(|&guard| this.done.get(&(term, guard)));
        if let Some(known) = self.recall(term).or(done.copied()) {
            return known;
        }
        let is_certain = self.terms.as_constant(guard) == Some(Scalar::Bool(true));
        let is_sum = matches!(form, Form::Op(Op::Add | Op::Sub));
        let is_whole_sum = is_sum && !(is_in_sum && this.uses.get(&term) == Some(&1));
        let arranged = if form == Form::Case {
            self.guarded_case(term, guard, this.rows)
        } else if is_certain && self.pays_to_share(term, this.rows) {
            self.materialise(term)
        } else if is_certain
            && is_whole_sum
            && let Some(addends) = self.regrouped(this, term)
        {
            let addends: Vec<Term> = addends.into_iter().map(|it| self.arranged(this, it, guard, false)).collect();
            self.terms.sum(addends)
        } else {
            let mut new = Args::new();
            for (position, &arg) in args.iter().enumerate() {
                let depth = this.outer.len();
                let guard = if form == Form::Branch && position > 0 {
                    this.outer.push(guard);
                    self.narrowed(guard, args[0], position == 1)
                } else {
                    guard
                };
                new.push(self.arranged(this, arg, guard, is_sum));
                this.outer.truncate(depth);
            }
            self.terms.rebuild(term, &new)
        };
        this.done.insert((term, guard), arranged);
        arranged
    }

    fn narrowed(&mut self, guard: Term, condition: Term, taken: bool) -> Term {
        let condition = if taken { condition } else { self.terms.op(Op::Not, &[condition]) };
        let never = self.terms.constant(false);
        self.terms.branch(guard, condition, never)
    }

    fn guarded_case(&mut self, case: Term, guard: Term, rows: usize) -> Term {
        let anything = self.terms.constant(Scalar::from_bits(self.terms.element(case), 0));
        let parts = self.terms.parts(case, rows).into_iter().map(|part| {
            let guard = self.terms.select(guard, part.rows);
            Part { term: self.terms.branch(guard, part.term, anything), ..part }
        });
        let parts = parts.collect();
        let guarded = self.terms.case(parts);
        self.materialise(guarded)
    }

    fn pays_to_share(&mut self, term: Term, rows: usize) -> bool {
        let distinct = if self.terms.element(term) == ScalarType::Real { self.terms.key(term).count } else { rows };
        distinct < rows && {
            let each = cost::of(&self.terms, term);
            cost::of_sharing(each, distinct, rows) < each * rows
        }
    }

    /// Fewer or cheaper terms with the same sum, if there are any.
    fn regrouped(&mut self, this: &Arrangement, sum: Term) -> Option<Vec<Term>> {
        let addends = self.terms.expand(sum, Splitting::Free(&this.uses));
        // Folding two constants saves too little to disturb a formula's rounding for.
        let one = self.terms.constant(1.0);
        let work = |addends: &[Addend]| addends.iter().filter(|it| [it.weight, it.factor, it.atom] != [one; 3]).count();
        let before = work(&addends);
        let mut addends = self.terms.collect(addends);
        let mut terms = self.share_clusters(&mut addends, this.rows);
        terms.extend(self.matrix_product(&mut addends, this.rows));
        (work(&addends) < before).then(|| addends.into_iter().map(|it| self.terms.product(it)).chain(terms).collect())
    }

    /// Takes out the addends that can be summed once for each group of rows, and gives lookups of those sums.
    fn share_clusters(&mut self, addends: &mut Vec<Addend>, rows: usize) -> Vec<Term> {
        let has_product = self.has_product(addends, rows);
        let products: Vec<Term> = addends.iter().map(|&addend| self.terms.product(addend)).collect();
        let singles = addends.iter().zip(&products).filter_map(|(addend, &term)| {
            let each = if has_product && self.is_column(addend) { 1 } else { cost::of(&self.terms, term) + 1 };
            Some((term, self.terms.key(term), each)).filter(|(_, key, _)| key.count * 2 <= rows)
        });
        let mut singles: Vec<_> = singles.collect();
        singles.sort_by_key(|(_, key, _)| std::cmp::Reverse(key.count));
        let mut clusters: Vec<Cluster> = Vec::new();
        for (term, key, each) in singles {
            let joined = clusters.iter().enumerate().filter_map(|(position, cluster)| {
                let joint = self.terms.join(cluster.key, key);
                let added = joint.count * (cluster.cost + each) - cluster.key.count * cluster.cost;
                (added < each * rows).then_some((added, position, joint))
            });
            // A key that stays as it is also keeps whatever order its gathers have.
            match joined.min_by_key(|&(added, position, joint)| (joint != clusters[position].key, added, position)) {
                Some((_, position, joint)) => {
                    let cluster = &mut clusters[position];
                    cluster.members.push(term);
                    (cluster.key, cluster.cost) = (joint, cluster.cost + each);
                }
                None => clusters.push(Cluster { members: vec![term], key, cost: each }),
            }
        }
        clusters
            .retain(|it| it.members.len() > 1 && cost::of_sharing(it.cost, it.key.count, rows) < (it.cost - 1) * rows);
        let mut is_shared = products.iter().map(|term| clusters.iter().any(|it| it.members.contains(term)));
        addends.retain(|_| is_shared.next() == Some(false));
        let lookups = clusters.into_iter().map(|cluster| {
            let sum = self.terms.sum(cluster.members);
            self.materialise(sum)
        });
        lookups.collect()
    }

    /// Whether it is a column of data times a scalar.
    fn is_column(&self, addend: &Addend) -> bool {
        self.terms.is_uniform(addend.atom)
            && !self.terms.is_data(addend.factor)
            && !self.terms.is_uniform(addend.weight)
    }

    fn has_product(&self, addends: &[Addend], rows: usize) -> bool {
        let columns = addends.iter().filter(|addend| self.is_column(addend)).count();
        let least = if rows >= LONG { MIN_LONG_PRODUCT_COLUMNS } else { MIN_PRODUCT_COLUMNS };
        columns >= least && (columns > MAX_STREAMED_COLUMNS || rows * columns <= CACHED_WORDS)
    }

    /// Takes out the addends that are columns, if there are many, and gives their sum.
    fn matrix_product(&mut self, addends: &mut Vec<Addend>, rows: usize) -> Option<Term> {
        let (b, one) = (self.b, self.terms.constant(1.0));
        if !self.has_product(addends, rows) {
            return None;
        }
        let taken: Vec<Addend> = addends.extract_if(.., |addend| self.is_column(addend)).collect();
        b.remark(Finding::Multiplied { rows, columns: taken.len() });
        let columns: Vec<_> = taken.iter().map(|addend| self.terms.numbers(addend.weight)).collect();
        let scalars: Vec<_> =
            taken.iter().map(|&addend| self.terms.product(Addend { weight: one, ..addend })).collect();
        let vector = self.terms.concatenate(&scalars, &vec![1; scalars.len()]);
        let inputs = [self.table_of(&columns, rows), self.view(vector, scalars.len())];
        let output = b.alloc(ScalarType::Real, b.constant(rows as i64), None);
        b.push(Inst::Kernel(Box::new(KernelCall {
            kernel: &MATMUL,
            ints: [rows, columns.len(), 1].map(|size| b.constant(size as i64))[..].into(),
            inputs: inputs[..].into(),
            outputs: [output][..].into(),
            callback: None,
            context: b.module().add_message(Message::new("", b.origin())),
        })));
        let all = self.terms.all(rows);
        Some(self.terms.gather(ScalarType::Real, output, all.numbers))
    }
}

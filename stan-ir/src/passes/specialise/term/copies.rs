//! Each side of a branch has its own copy of the code for what it uses, so a chain of branches can double at each link.

use rustc_hash::FxHashSet;

use super::{Form, Node, Term, Terms};

/// Code may be this many times the size of its term, and [`FREE_SIZE`] more.
const MAX_GROWTH: usize = 4;
const FREE_SIZE: usize = 200;

/// A dry run of building the code for a term.
#[derive(Default)]
struct Build {
    size: usize,
    distinct: FxHashSet<Term>,
    in_scope: FxHashSet<Term>,
    /// The terms in scope, in the order that they were built.
    history: Vec<Term>,
}

impl Terms {
    /// Whether the code for `term` has few copies of its parts.
    pub fn is_compact(&self, term: Term) -> bool {
        Build::default().fits(self, term)
    }
}

impl Build {
    fn fits(&mut self, terms: &Terms, term: Term) -> bool {
        let Node::Apply(form, args) = terms.node(term) else { return true };
        if !self.in_scope.insert(term) {
            return true;
        }
        self.history.push(term);
        self.distinct.insert(term);
        self.size += 1;
        let (always, sides) = args.split_at(if *form == Form::Branch { 1 } else { args.len() });
        self.size <= FREE_SIZE + MAX_GROWTH * self.distinct.len()
            && always.iter().all(|&arg| self.fits(terms, arg))
            && sides.iter().all(|&side| self.side_fits(terms, side))
    }

    fn side_fits(&mut self, terms: &Terms, side: Term) -> bool {
        let outer = self.history.len();
        let fits = self.fits(terms, side);
        self.history.drain(outer..).for_each(|term| _ = self.in_scope.remove(&term));
        fits
    }
}

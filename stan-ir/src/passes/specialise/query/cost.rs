//! What a row costs, with its adjoint, in units of one vectorised addition.

use crate::Op;
use crate::passes::specialise::term::{Data, Form, Node, Term, Terms};

/// A gather at scattered indices, and the scattered addition that is its adjoint.
pub const LOOKUP: usize = 6;
const CONTIGUOUS: usize = 2;
const DIVISION: usize = 4;
const BLOCK_KERNEL: usize = 14;
const CALL: usize = 150;
/// Starting a loop and its adjoint.
const LOOP: usize = 100;

/// How many of a loop's indices are tried as the one that decides its order or its runs.
pub(super) const MAX_LEADERS: usize = 8;

/// The cost of a term, given its arguments.
pub(super) fn of_node(terms: &Terms, term: Term) -> usize {
    match terms.node(term) {
        Node::Apply(Form::Gather(_), index) => match terms.node(index[0]) {
            Node::Data(Data::Steps { step: 1, .. }) => CONTIGUOUS,
            _ => LOOKUP,
        },
        Node::Apply(Form::Op(Op::Div | Op::Sqrt) | Form::Branch, _) => DIVISION,
        Node::Apply(Form::Op(Op::Math(function)), _) => function.block_kernel().map_or(CALL, |_| BLOCK_KERNEL),
        Node::Apply(Form::Case, _) => 2 * LOOKUP,
        _ => 1,
    }
}

pub fn of(terms: &Terms, term: Term) -> usize {
    terms.varying(&[term]).into_iter().map(|term| of_node(terms, term)).sum()
}

/// The whole cost of computing something for `distinct` rows and looking it up in each of `rows`.
pub(super) fn of_sharing(each: usize, distinct: usize, rows: usize) -> usize {
    // Its adjoint is a second loop, which reads much of the same again.
    2 * LOOP + distinct * (each + each / 3 + 3 * CONTIGUOUS) + rows * LOOKUP
}

/// The cost of starting a loop that computes `roots`, and so each of its calls, on a number of rows that varies.
pub(super) fn of_run(terms: &Terms, roots: &[Term]) -> usize {
    LOOP + CALL * terms.calls(roots).len()
}

/// What is saved when `runs` runs spare each of `rows` rows some gathers, if anything is.
pub(super) fn saved_by_runs(gathers: usize, rows: usize, runs: usize, overhead: usize) -> Option<usize> {
    (gathers * rows * (LOOKUP - 1)).checked_sub(runs * overhead)
}

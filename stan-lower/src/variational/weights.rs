//! The handler that weighs each term of a stochastic estimate.

use rustc_hash::FxHashSet;
use stanlift_front::source::Span;
use stanlift_front::typed::{Draw, Expr};
use stanlift_ir::{Buffer, Cell, Real, Value};

use super::Divergences;
use crate::program::{Frame, Handler, Site, syntax};

/// Scales the terms of a minibatch's rows up to all the rows, and sets the likelihood apart from what is annealed.
#[derive(Default)]
pub struct Weights {
    /// The terms that belong to rows, and how many rows each one of a batch stands for.
    pub rows: (FxHashSet<Span>, f64),
    /// The terms of the likelihood, and the cell that takes them in place of the target.
    pub likelihood: Option<(FxHashSet<Span>, Value)>,
    pub divergences: Divergences,
}

impl Weights {
    fn weigh<'a>(&self, span: Span, term: Real<'a>) -> Real<'a> {
        let (b, (of_rows, scale)) = (term.builder(), &self.rows);
        let term = if of_rows.contains(&span) { term * *scale } else { term };
        match &self.likelihood {
            Some((terms, total)) if terms.contains(&span) => {
                Cell::<Real>(Buffer::wrap(b, *total)).add(term);
                b.real(0.0)
            }
            _ => term,
        }
    }
}

impl Handler for Weights {
    fn site<'a>(&self, frame: &Frame<'a>, site: Site<'a>) -> Real<'a> {
        // Even where its expectation replaces it, the density checks the arguments.
        let sampled = frame.log_density(site);
        self.weigh(site.span, self.divergences.expected_log_prior(frame, site).unwrap_or(sampled))
    }

    fn factor<'a>(&self, frame: &Frame<'a>, terms: &'a Expr) -> Real<'a> {
        match syntax::addends(terms) {
            Some([left, right]) => frame.term(left) + frame.term(right),
            _ => self.weigh(terms.span, frame.sum_of(terms)),
        }
    }

    fn jacobian<'a>(&self, frame: &Frame<'a>, terms: &'a Expr) -> Real<'a> {
        self.weigh(terms.span, frame.sum_of(terms))
    }

    fn draw<'a>(&self, frame: &Frame<'a>, draw: &'a Draw, span: Span) -> Real<'a> {
        let drawn = frame.draw(draw, span);
        self.weigh(span, self.divergences.entropy(frame, &drawn).unwrap_or_else(|| -drawn.log_density()))
    }
}

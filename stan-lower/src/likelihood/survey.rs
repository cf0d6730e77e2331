//! Sorts each term of the target by itself, where [`observed`](super::observed) gives up at the first doubt.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use stanlift_front::source::Span;
use stanlift_front::typed::Program;

use super::flow::{Flow, Increment, Term};
use super::{Finder, Indivisible, Observed, Obstacle};
use crate::program::syntax;

/// The terms of a program that are not plainly part of its prior.
#[derive(Debug)]
pub struct Survey {
    observed: FxHashMap<Span, Observed>,
    /// The terms that may be prior or likelihood, each with the reason, by where they start. No two overlap.
    doubts: BTreeMap<u32, (Span, Obstacle)>,
}

impl Survey {
    pub fn of(program: &Program) -> Self {
        let (flow, increments) = Flow::of(program);
        let (mut finder, mut doubts) = (Finder { flow, found: Vec::new() }, BTreeMap::new());
        let mut note = |span: Span, found: Result<(), Indivisible>| {
            if let Err(Indivisible { obstacle, .. }) = found {
                doubts.entry(span.start).or_insert((span, obstacle));
            }
        };
        for increment in increments {
            match increment.term {
                // One joint density is observed, though it cannot be divided.
                Term::Site(site) => note(site.span, finder.site(site, &Increment { is_repeated: true, ..increment })),
                Term::Expression(sum) => {
                    let increment = Increment { is_repeated: true, ..increment };
                    if finder.expression(sum, &increment).is_err() {
                        syntax::terms(sum).into_iter().for_each(|it| note(it.span, finder.expression(it, &increment)));
                    }
                }
                Term::Recursion(span) => note(span, Err(Indivisible { obstacle: Obstacle::Recursion, span })),
            }
        }
        Self { observed: finder.found.into_iter().map(|observed| (observed.term, observed)).collect(), doubts }
    }

    pub fn observed_at(&self, term: Span) -> Option<&Observed> {
        self.observed.get(&term)
    }

    /// The terms that may be prior or likelihood, in the order of the text.
    pub fn doubts(&self) -> impl Iterator<Item = (Span, Obstacle)> {
        self.doubts.values().copied()
    }

    /// Why it is unclear whether the text at `span` is part of the likelihood, if it is.
    pub fn doubt_at(&self, span: Span) -> Option<Obstacle> {
        let (_, &(term, why)) = self.doubts.range(..=span.start).next_back()?;
        (span.end <= term.end).then_some(why)
    }
}

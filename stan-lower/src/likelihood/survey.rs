//! Sorts each term of the target by itself, where [`observed`](super::observed) gives up at the first doubt.

use stanlift_front::source::Span;
use stanlift_front::typed::Program;

use super::flow::{Flow, Increment, Term};
use super::{Finder, Indivisible, Observed, Obstacle};
use crate::program::syntax;

/// The terms of a program that are not plainly part of its prior.
#[derive(Debug)]
pub struct Survey {
    pub observed: Vec<Observed>,
    /// The terms that may be prior or likelihood, each with the reason.
    pub doubts: Vec<(Span, Obstacle)>,
}

impl Survey {
    pub fn of(program: &Program) -> Self {
        let (flow, increments) = Flow::of(program);
        let (mut finder, mut doubts) = (Finder { flow, found: Vec::new() }, Vec::new());
        let mut note = |span, found: Result<(), Indivisible>| doubts.extend(found.err().map(|it| (span, it.obstacle)));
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
        Self { observed: finder.found, doubts }
    }

    pub fn observed_at(&self, term: Span) -> Option<&Observed> {
        self.observed.iter().find(|observed| observed.term == term)
    }

    /// Why it is unclear whether the text at `span` is part of the likelihood, if it is.
    pub fn doubt_at(&self, span: Span) -> Option<Obstacle> {
        self.doubts.iter().find(|(term, _)| term.start <= span.start && span.end <= term.end).map(|&(_, why)| why)
    }
}

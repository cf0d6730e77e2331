//! Divides a program's likelihood into a term for each observation.

mod flow;
mod sources;
mod survey;

use rustc_hash::FxHashSet;
use stanlift_front::source::Span;
use stanlift_front::typed::{Expr, Program};
use stanlift_front::types::Type;

use self::flow::{Flow, Increment, Term};
pub use self::survey::Survey;
use crate::library::observations::Grouping;
use crate::program::syntax::addends;
use crate::program::{Site, syntax};

/// A term of the target that belongs to the likelihood.
#[derive(Clone, Copy, Debug)]
pub struct Observed {
    /// A site, or an expression that is about one observation.
    pub term: Span,
    pub variate: Span,
}

/// Why the likelihood cannot be divided.
pub struct Indivisible {
    pub obstacle: Obstacle,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Obstacle {
    #[error(
        "the model has no likelihood to be found: no `~`, and no density added to the target, has data as its variate"
    )]
    NoObservations,
    #[error("this variate is made of both data and parameters, so its density may be likelihood or prior")]
    MixedVariate,
    #[error("this variate is a constant, so its density may be an observation, a part of one, or a prior")]
    ConstantVariate,
    #[error("this term may be part of the likelihood, but is no bare density of data, so it cannot be split")]
    OpaqueTerm,
    #[error("this is one joint density of many numbers, which cannot be split into observations")]
    Joint,
    #[error("this function is recursive and adds to the target, so its observations cannot be found")]
    Recursion,
}

/// The observed terms of a program, in the order of its text.
pub fn observed(program: &Program) -> Result<Vec<Observed>, Indivisible> {
    let (flow, increments) = Flow::of(program);
    let mut finder = Finder { flow, found: Vec::new() };
    for increment in &increments {
        match increment.term {
            Term::Site(site) => finder.site(site, increment)?,
            Term::Expression(expr) => finder.expression(expr, increment)?,
            Term::Recursion(span) => return Err(Indivisible { obstacle: Obstacle::Recursion, span }),
        }
    }
    finder.found.sort_by_key(|observed| observed.term.start);
    finder.found.dedup_by_key(|observed| observed.term);
    let span = program.model.first().map_or(Span::default(), |statement| statement.span);
    if finder.found.is_empty() {
        Err(Indivisible { obstacle: Obstacle::NoObservations, span })
    } else {
        Ok(finder.found)
    }
}

/// The terms of a program's target that involve its data's numbers other than as a prior's arguments, or else a
/// recursive function that adds terms. It never doubts, so it suits only uses that a wrong guess cannot spoil.
pub fn terms_with_data(program: &Program) -> Result<FxHashSet<Span>, Span> {
    let (flow, increments) = Flow::of(program);
    let of_site = |site: Site| flow.of_expression(site.variate());
    let is_observed = |site: Site| !of_site(site).parameters || of_site(site).measurements;
    let has_data =
        |term: &&Expr| Site::of_expression(program, term).map_or(flow.of_expression(term).measurements, is_observed);
    let mut found = FxHashSet::default();
    for increment in increments {
        match increment.term {
            Term::Site(site) => found.extend(is_observed(site).then_some(site.span)),
            Term::Expression(sum) => {
                found.extend(syntax::terms(sum).into_iter().filter(has_data).map(|term| term.span))
            }
            Term::Recursion(function) => return Err(function),
        }
    }
    Ok(found)
}

struct Finder<'p> {
    flow: Flow<'p>,
    found: Vec<Observed>,
}

impl<'p> Finder<'p> {
    fn site(&mut self, site: Site<'p>, increment: &Increment<'p>) -> Result<(), Indivisible> {
        let (variate, is_censored) = (self.flow.of_expression(site.variate()), site.is_censored(self.flow.program));
        if variate.parameters && variate.measurements {
            return Err(Indivisible { obstacle: Obstacle::MixedVariate, span: site.variate().span });
        }
        if is_censored && (variate.parameters || !variate.data) {
            return (self.flow.of_site(site) | increment.control).require_prior(site.span);
        }
        if variate.parameters {
            return Ok(());
        }
        if !variate.data {
            return Err(Indivisible { obstacle: Obstacle::ConstantVariate, span: site.variate().span });
        }
        // In a loop, each trip's container is one observation.
        if site.grouping() == Grouping::Joint && !increment.is_repeated {
            return Err(Indivisible { obstacle: Obstacle::Joint, span: site.span });
        }
        self.found.push(Observed { term: site.span, variate: site.variate().span });
        Ok(())
    }

    fn expression(&mut self, expr: &'p Expr, increment: &Increment<'p>) -> Result<(), Indivisible> {
        if let Some(site) = Site::of_expression(self.flow.program, expr) {
            self.site(site, increment)
        } else if let Some(variate) = self.sole_observation(expr, increment) {
            self.found.push(Observed { term: expr.span, variate });
            Ok(())
        } else if let Some(sides) = addends(expr) {
            sides.iter().try_for_each(|side| self.expression(side, increment))
        } else {
            (self.flow.of_expression(expr) | increment.control).require_prior(expr.span)
        }
    }

    /// The variate of an expression whose densities are all of one observation: a mixture, or a density that is
    /// weighted or truncated by hand.
    fn sole_observation(&self, expr: &'p Expr, increment: &Increment<'p>) -> Option<Span> {
        let (program, mut pending, mut variates) = (self.flow.program, vec![expr], Vec::new());
        while let Some(part) = pending.pop() {
            let Some(site) = Site::of_expression(program, part) else {
                if self.flow.hides_likelihood(part) {
                    return None;
                }
                pending.extend(part.operands());
                continue;
            };
            let (variate, grouping) = (self.flow.of_expression(site.variate()), site.grouping());
            let is_single = grouping == Grouping::Number || grouping == Grouping::Joint && increment.is_repeated;
            if !is_single || variate.parameters {
                return None;
            }
            variates.extend((variate.data && !site.is_censored(program)).then_some(site.variate().span));
        }
        let is_same = |a: &Span| program.sources.text(*a) == program.sources.text(variates[0]);
        variates.last().copied().filter(|_| expr.ty == Type::Real && variates.iter().all(is_same))
    }
}

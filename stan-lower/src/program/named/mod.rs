//! The handler that leaves each term of the target in the IR as a named site, for the IR's own handlers to act on.

mod census;
mod split;

use std::sync::Arc;

use stanlift_front::source::Span;
use stanlift_front::typed::{self, Block, Expr, ExprKind, Program, VariableId};
use stanlift_front::types::Type;
use stanlift_ir::site::{self as ir, Form, Observation, Role};
use stanlift_ir::{Message, Origin, Real, Region, Staged, Values};

pub use self::census::Census;
use super::syntax::subexpressions;
use super::{Frame, Handler, Site, syntax};
use crate::context::Context;

/// The name of the terms that are about no one variable. It is a reserved word, so no variable has it.
const NAMELESS: &str = "target";

/// Makes sites.
pub struct Named(pub Arc<Census>);

/// What the statement of a term and its observations share.
pub struct Label<'a> {
    pub name: &'a str,
    pub role: Role,
    pub span: Span,
}

impl<'a> Label<'a> {
    /// Builds a site with these regions. `note` is why it cannot be drawn, if it is an observation.
    pub fn site(
        &self,
        cx: Context<'a>,
        form: Form,
        note: &str,
        body: impl FnOnce() -> Option<Real<'a>>,
        otherwise: impl FnOnce() -> Option<Real<'a>>,
    ) -> Option<Real<'a>> {
        let note = cx.b.module().add_message(Message::new(note, Origin(self.span.start)));
        let (name, results, [empty, also_empty]) = (self.name.to_owned(), Values::new(), <[Region; 2]>::default());
        let head = ir::Site { name, role: self.role, form, results, body: empty, otherwise: also_empty, note };
        let yields = |score: Option<Real<'a>>| score.into_iter().map(Real::value).collect();
        cx.b.site(head, || yields(body()), || yields(otherwise())).first().map(|&score| Real::wrap(cx.b, score))
    }

    fn statement(
        &self,
        cx: Context<'a>,
        whole: impl FnOnce() -> Real<'a>,
        split: impl FnOnce() -> Real<'a>,
    ) -> Real<'a> {
        self.site(cx, Form::Statement, "", || Some(whole()), || Some(split())).expect("a statement has a score")
    }

    fn observation(
        &self,
        cx: Context<'a>,
        observation: Observation,
        note: &str,
        score: impl FnOnce() -> Real<'a>,
        draw: impl FnOnce(),
    ) -> Real<'a> {
        let draw = || {
            draw();
            None
        };
        self.site(cx, Form::Observation(observation), note, || Some(score()), draw).expect("an observation has a score")
    }
}

impl Named {
    /// The label of the term at `span`, and the variable that its variate is plainly a part of.
    fn label<'a>(&self, frame: &Frame<'a>, span: Span, variate: Option<&Expr>) -> (Label<'a>, Option<VariableId>) {
        let (program, survey) = (frame.program(), &self.0.survey);
        let source = variate.and_then(|variate| self.0.source(program, variate));
        let role = match (survey.doubt_at(span), survey.observed_at(span)) {
            (Some(_), _) => Role::Unknown,
            (None, Some(_)) => Role::Observed,
            (None, None) => Role::Latent,
        };
        let name = source.map_or(NAMELESS, |source| &program[source.variable].name);
        let plain = source.filter(|it| it.is_plain && !variate.is_some_and(|it| syntax::has_effect(program, it)));
        (Label { name, role, span: variate.map_or(span, |variate| variate.span) }, plain.map(|source| source.variable))
    }

    /// A term, `sign` times an expression, that is one observation and cannot be drawn.
    fn opaque<'a>(&self, frame: &Frame<'a>, sign: f64, terms: &'a Expr, variate: Option<&'a Expr>) -> Real<'a> {
        let (cx, (label, variable)) = (frame.cx, self.label(frame, terms.span, variate));
        // What it adds to the target by itself has sites of its own, which must be met once.
        let computed = syntax::has_effect(frame.program(), terms).then(|| frame.sum_of(terms));
        let score = || sign * computed.unwrap_or_else(|| frame.sum_of(terms));
        let doubt = self.0.survey.doubt_at(terms.span);
        let note = doubt.map_or("this term is not a bare density".to_owned(), |why| why.to_string());
        label.statement(cx, score, || {
            let positions = variable.and(variate).and_then(|variate| split::positions(frame, variate));
            label.observation(cx, split::undrawn(cx, positions), &note, score, || {})
        })
    }
}

impl Handler for Named {
    fn site<'a>(&self, frame: &Frame<'a>, site: Site<'a>) -> Real<'a> {
        let (label, variable) = self.label(frame, site.span, Some(site.variate()));
        let ends = site.ends.into_iter().flatten().map(|end| &end.bound);
        let has_effect = site.density.arguments.iter().chain(ends).any(|it| syntax::has_effect(frame.program(), it));
        let staged = has_effect.then(|| frame.stage(site));
        let whole = || staged.as_ref().map_or_else(|| frame.log_density(site), |staged| staged.log_density(frame));
        label.statement(frame.cx, whole, || {
            let staged = staged.clone().unwrap_or_else(|| split::stage(frame, site));
            split::observations(&self.0, frame, &label, &staged, variable)
        })
    }

    fn factor<'a>(&self, frame: &Frame<'a>, terms: &'a Expr) -> Real<'a> {
        let site_of = |expr| Site::of_expression(frame.program(), expr);
        if let Some(observed) = self.0.survey.observed_at(terms.span) {
            let mut variates = subexpressions([terms]).into_iter().filter_map(site_of).map(Site::variate);
            return self.opaque(frame, 1.0, terms, variates.find(|variate| variate.span == observed.variate));
        }
        match (&terms.kind, syntax::library_call(terms).filter(|_| terms.ty == Type::Real)) {
            (&ExprKind::Variable(variable), _) if self.is_subtotal(variable) => frame.sum_of(terms),
            (_, Some(("add", [left, right]))) => frame.term(left) + frame.term(right),
            (_, Some(("subtract", [left, right]))) if is_constant(frame.program(), right) => {
                frame.term(left) + self.opaque(frame, -1.0, right, None)
            }
            // A normalising constant that is written out belongs with its density.
            (_, Some(("subtract", [left, _]))) => self.opaque(frame, 1.0, terms, site_of(left).map(Site::variate)),
            _ => self.opaque(frame, 1.0, terms, None),
        }
    }

    fn is_subtotal(&self, variable: VariableId) -> bool {
        self.0.subtotals.contains(&variable)
    }
}

/// Whether an expression is plainly made of data alone.
fn is_constant(program: &Program, expr: &Expr) -> bool {
    subexpressions([expr]).into_iter().all(|part| match part.kind {
        ExprKind::Variable(variable) => {
            matches!(program[variable].origin, typed::Origin::Global(Block::Data | Block::TransformedData))
        }
        _ => true,
    })
}

//! Sites: the places at which a program gives a variate a distribution, and the handlers that can change their meaning.

use stanlift_front::source::Span;
use stanlift_front::typed::{self, Callee, Draw, Expr, ExprKind, Program, Tilde, Truncation, VariableId};
use stanlift_front::types::Type;
use stanlift_ir::{Int, Real};

use super::truncation::End;
use super::{Frame, syntax};
use crate::library::observations::{self, Grouping};
use crate::library::{Call, Operand};
use crate::value::{Kind, Tensor};

/// A `~` statement, or a call of a density. A log tail probability is a site too, whose variate is censored.
#[derive(Clone, Copy)]
pub struct Site<'p> {
    /// The function, with the variate as its first argument.
    pub density: &'p typed::Call,
    /// The lower and upper ends of the truncation.
    pub ends: [Option<&'p Truncation>; 2],
    pub span: Span,
}

/// Decides what the terms of a program's target mean. Each method gives what is added to the target, and by default
/// that is what Stan adds.
pub trait Handler {
    /// A `~` statement, or a bare site in `target +=`.
    fn site<'a>(&self, frame: &Frame<'a>, site: Site<'a>) -> Real<'a> {
        frame.log_density(site)
    }

    /// Any other expression in `target +=`.
    fn factor<'a>(&self, frame: &Frame<'a>, terms: &'a Expr) -> Real<'a> {
        frame.sum_of(terms)
    }

    /// Whether what is added to this variable is a term of the target too, because the variable is added later.
    fn is_subtotal(&self, _variable: VariableId) -> bool {
        false
    }

    /// The expression in `jacobian +=`.
    fn jacobian<'a>(&self, frame: &Frame<'a>, terms: &'a Expr) -> Real<'a> {
        frame.sum_of(terms)
    }

    /// A guide's `~` statement, which takes its own log density from the target.
    fn draw<'a>(&self, frame: &Frame<'a>, draw: &'a Draw, span: Span) -> Real<'a> {
        -frame.draw(draw, span).log_density()
    }
}

impl<'p> Site<'p> {
    pub fn of_tilde(tilde: &'p Tilde, span: Span) -> Self {
        Self { density: &tilde.density, ends: [tilde.lower.as_ref(), tilde.upper.as_ref()], span }
    }

    /// The site that an expression is, if it is one.
    pub fn of_expression(program: &Program, expr: &'p Expr) -> Option<Self> {
        let ExprKind::Call(density) = &expr.kind else { return None };
        let site = Self { density, ends: [None; 2], span: expr.span };
        let is_site = site.is_censored(program) || syntax::is_density(site.name(program));
        (is_site && !density.arguments.is_empty() && expr.ty == Type::Real).then_some(site)
    }

    pub fn variate(self) -> &'p Expr {
        &self.density.arguments[0]
    }

    /// Whether it gives the probability of a tail, instead of a density.
    pub fn is_censored(self, program: &Program) -> bool {
        let name = self.name(program);
        name.ends_with("_lcdf") || name.ends_with("_lccdf")
    }

    /// How its arguments divide into observations. The user's functions take each as a whole.
    pub fn grouping(self) -> Grouping {
        match &self.density.callee {
            Callee::Library(name) => observations::grouping(name, &self.density.arguments),
            Callee::User(_) => Grouping::whole(&self.variate().ty),
        }
    }

    fn name<'n>(self, program: &'n Program) -> &'n str
    where
        'p: 'n,
    {
        syntax::name(program, &self.density.callee)
    }
}

/// A site whose arguments have been evaluated.
#[derive(Clone)]
pub struct StagedSite<'a> {
    pub(super) site: Site<'a>,
    /// The variate, then the parameters. They are not promoted, since each function of the site does so in its own way.
    pub args: Vec<Operand<'a>>,
    pub(super) ends: [Option<End<'a>>; 2],
}

impl<'a> StagedSite<'a> {
    /// The number of observations, where the arguments at these positions have an element for each.
    pub fn count(&self, frame: &Frame<'a>, batched: &[usize]) -> Int<'a> {
        let sizes = || batched.iter().map(|&k| self.args[k].value.leaf().dims[0]);
        sizes().reduce(|most, size| most.min(size).eq(0).select(0, most.max(size))).unwrap_or(frame.cx.b.int(1))
    }

    /// The site of one of those observations.
    pub fn observation(&self, batched: &[usize], row: Int<'a>) -> Self {
        let mut observation = self.clone();
        for &k in batched {
            observation.args[k].value = observations::member(self.args[k].value.leaf(), row).into();
        }
        observation
    }

    /// The log density, truncation included.
    pub fn log_density(&self, frame: &Frame<'a>) -> Real<'a> {
        let density = self.site.density;
        let args = self.args.iter().zip(&density.arguments).map(|(arg, expr)| (arg.clone(), &expr.ty));
        let untruncated = self.call(frame, &density.callee, density.normalised, args);
        if self.ends.iter().all(Option::is_none) { untruncated } else { untruncated + self.truncation(frame) }
    }

    /// Calls one of the site's functions, with each argument promoted to its type.
    pub(super) fn call(
        &self,
        frame: &Frame<'a>,
        callee: &'a Callee,
        normalised: bool,
        args: impl Iterator<Item = (Operand<'a>, &'a Type)>,
    ) -> Real<'a> {
        let args = args.map(|(arg, ty)| Operand { value: frame.promote(&arg.value, ty), ..arg }).collect();
        let call = Call { cx: frame.cx.about("", self.site.span), args, functions: Vec::new(), returns: &Type::Real };
        frame.apply(callee, normalised, call).leaf().number().real()
    }
}

impl<'a> Frame<'a> {
    pub(super) fn tilde(&self, tilde: &'a Tilde, span: Span) {
        self.cx.target.add(self.handler().site(self, Site::of_tilde(tilde, span)));
    }

    /// What the handler makes of an expression that is added to the target.
    pub fn term(&self, terms: &'a Expr) -> Real<'a> {
        match Site::of_expression(self.program(), terms) {
            Some(site) => self.handler().site(self, site),
            None => self.handler().factor(self, terms),
        }
    }

    /// The sum of the numbers of an expression.
    pub fn sum_of(&self, terms: &'a Expr) -> Real<'a> {
        self.tensor(terms).promoted(Kind::Real).sum().real()
    }

    /// The log density of a site. Its arguments stay lazy unless a truncation reads them again.
    pub fn log_density(&self, site: Site<'a>) -> Real<'a> {
        match site.ends {
            [None, None] => self.call(site.density, &Type::Real, site.span).leaf().number().real(),
            _ => self.stage(site).log_density(self),
        }
    }

    /// Evaluates the arguments of a site, fit to be read many times.
    pub fn stage(&self, site: Site<'a>) -> StagedSite<'a> {
        let unpromoted = |arg: &'a Expr| {
            let Operand { value, varies } = self.operand(arg.unpromoted());
            Operand { value: value.map(Tensor::reusable), varies }
        };
        let args = site.density.arguments.iter().map(unpromoted).collect();
        StagedSite { site, args, ends: site.ends.map(|end| end.map(|truncation| End::new(self, truncation))) }
    }

    pub(super) fn handler(&self) -> &'a dyn Handler {
        struct Stan;
        impl Handler for Stan {}
        self.cx.unit.handler.get().map_or(&Stan, Box::as_ref)
    }
}

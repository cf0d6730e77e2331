//! Follows data and parameters through a program to the terms of its target.
//!
//! A variable has the sources of all that is ever assigned to it, and an argument those of every call.

use std::ops::BitOr;

use rustc_hash::FxHashSet;
use stanlift_front::source::Span;
use stanlift_front::typed::{
    Block, Call, Callee, Expr, ExprKind, FunctionId, FunctionKind, Index, LValue, Origin, Program, Statement,
    StatementKind, Unpacked, Variable, VariableId,
};
use stanlift_front::types::Type;

use super::sources::Sources;
use crate::program::{Site, syntax};

/// What a statement adds to the target.
#[derive(Clone, Copy)]
pub(super) enum Term<'p> {
    Site(Site<'p>),
    Expression(&'p Expr),
    /// Whatever this recursive function adds.
    Recursion(Span),
}

/// A term in its place.
pub(super) struct Increment<'p> {
    pub term: Term<'p>,
    /// The sources of the conditions and loop bounds around it.
    pub control: Sources,
    /// Whether it is in a loop.
    pub is_repeated: bool,
}

/// The sources of every variable.
pub(super) struct Flow<'p> {
    pub program: &'p Program,
    variables: Vec<Sources>,
}

impl<'p> Flow<'p> {
    /// The flow of a program, and the terms of its target.
    pub fn of(program: &'p Program) -> (Self, Vec<Increment<'p>>) {
        let declared = |variable: &Variable| match variable.origin {
            Origin::Global(Block::Data | Block::TransformedData) if variable.ty == Type::Int => Sources::SIZE,
            Origin::Global(Block::Data) => Sources::MEASUREMENT,
            // It may have been drawn at random.
            Origin::Global(Block::TransformedData) => Sources::SIZE,
            Origin::Global(Block::Parameters) => Sources::PARAMETER,
            _ => Sources::NONE,
        };
        let mut flow = Self { program, variables: program.variables.iter().map(declared).collect() };
        loop {
            let before = flow.variables.clone();
            let mut walk = Walk { flow: &mut flow, increments: Vec::new(), entered: FxHashSet::default() };
            let blocks = [&program.transformed_data, &program.transformed_parameters, &program.model];
            blocks.into_iter().flatten().for_each(|statement| walk.statement(statement, Place::default()));
            let increments = walk.increments;
            if flow.variables == before {
                return (flow, increments);
            }
        }
    }

    pub fn of_expression(&self, expr: &Expr) -> Sources {
        if let Some(site) = Site::of_expression(self.program, expr) {
            return self.of_site(site);
        }
        match (&expr.kind, syntax::library_call(expr)) {
            (ExprKind::Variable(variable), _) => self.variables[variable.index()],
            (ExprKind::Target, _) => Sources::LIKELIHOOD,
            (_, Some(("size" | "rows" | "cols" | "num_elements" | "dims", _))) => Sources::SIZE,
            (ExprKind::Index(container, indices), _) => {
                self.of_expression(container) | self.of_all(indices.iter().flat_map(Index::values)).choosing()
            }
            (ExprKind::Conditional { condition, then, otherwise }, _) => {
                self.of_expression(condition).choosing() | self.of_all([&**then, otherwise])
            }
            _ => {
                let sources = self.of_all(expr.operands());
                let may_be_likelihood = runs_users_code(expr) && sources.parameters && sources.measurements;
                if may_be_likelihood { sources | Sources::LIKELIHOOD } else { sources }
            }
        }
    }

    pub fn of_site(&self, site: Site<'_>) -> Sources {
        let variate = self.of_expression(site.variate());
        let all = variate | self.of_all(&site.density.arguments[1..]);
        match (variate.parameters && !variate.measurements, site.is_censored(self.program)) {
            (true, false) => Sources::PRIOR,
            (false, _) if all.parameters => all | Sources::LIKELIHOOD,
            _ => all,
        }
    }

    /// Whether the density of some data may enter `expr` other than by a site among its operands.
    pub fn hides_likelihood(&self, expr: &Expr) -> bool {
        let is_opaque = matches!(expr.kind, ExprKind::Variable(_) | ExprKind::Target) || runs_users_code(expr);
        let holds_observations = |arg: &Expr| !arg.ty.is_scalar() && self.of_expression(arg).measurements;
        is_opaque && self.of_expression(expr).likelihood
            || syntax::library_call(expr).is_some_and(|(_, args)| args.iter().any(holds_observations))
    }

    fn of_all<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Sources {
        exprs.into_iter().map(|expr| self.of_expression(expr)).fold(Sources::NONE, BitOr::bitor)
    }

    fn add(&mut self, variable: VariableId, sources: Sources) {
        self.variables[variable.index()] = self.variables[variable.index()] | sources;
    }
}

fn runs_users_code(expr: &Expr) -> bool {
    let ExprKind::Call(call) = &expr.kind else { return false };
    matches!(call.callee, Callee::User(_)) || call.arguments.iter().any(|arg| arg.ty == Type::Function)
}

/// What surrounds a statement.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Place {
    control: Sources,
    is_repeated: bool,
}

impl Place {
    fn under(self, condition: Sources) -> Self {
        Self { control: self.control | condition.choosing(), ..self }
    }

    fn in_loop(self, bounds: Sources) -> Self {
        Self { is_repeated: true, ..self.under(bounds) }
    }
}

/// One pass over a program, and over the `_lp` functions that it calls.
struct Walk<'f, 'p> {
    flow: &'f mut Flow<'p>,
    increments: Vec<Increment<'p>>,
    entered: FxHashSet<(FunctionId, Place)>,
}

impl<'p> Walk<'_, 'p> {
    fn statement(&mut self, statement: &'p Statement, place: Place) {
        match &statement.kind {
            StatementKind::Declare(declaration) => {
                let sources = self.evaluate(&declaration.value, place);
                self.flow.add(declaration.variable, sources);
            }
            StatementKind::Assign { target, value } | StatementKind::CompoundAssign { target, value, .. } => {
                let sources = self.evaluate([value], place);
                self.assign(target, sources, place);
            }
            StatementKind::Unpack { targets, value } => {
                let sources = self.evaluate([value], place);
                targets.iter().flat_map(Unpacked::places).for_each(|target| self.assign(target, sources, place));
            }
            StatementKind::TargetIncrement(terms) => {
                self.evaluate([terms], place);
                self.increment(Term::Expression(terms), place);
            }
            StatementKind::Tilde(tilde) => {
                self.call(&tilde.density, place);
                self.increment(Term::Site(Site::of_tilde(tilde, statement.span)), place);
            }
            StatementKind::Call(call) => self.call(call, place),
            StatementKind::JacobianIncrement(value) | StatementKind::Return(Some(value)) => {
                self.evaluate([value], place);
            }
            StatementKind::If { branches, otherwise } => {
                let place = place.under(self.evaluate(branches.iter().map(|(condition, _)| condition), place));
                let bodies = branches.iter().map(|(_, body)| body).chain(otherwise.as_deref());
                bodies.for_each(|body| self.statement(body, place));
            }
            StatementKind::While { condition, body } => {
                let place = place.in_loop(self.evaluate([condition], place));
                self.statement(body, place);
            }
            StatementKind::For { variable, lower, upper, body } => {
                let bounds = self.evaluate([lower, upper], place);
                self.flow.add(*variable, bounds.choosing());
                self.statement(body, place.in_loop(bounds));
            }
            StatementKind::ForEach { variable, container, body } => {
                let sources = self.evaluate([container], place);
                self.flow.add(*variable, sources);
                self.statement(body, place.in_loop(Sources::SIZE));
            }
            StatementKind::Block(body) | StatementKind::Profile(_, body) => {
                body.iter().for_each(|statement| self.statement(statement, place));
            }
            StatementKind::Break | StatementKind::Continue | StatementKind::Return(None) => {}
            StatementKind::Draw(_) => unreachable!("only a guide draws"),
            StatementKind::Print(_) | StatementKind::Reject(_) | StatementKind::FatalError(_) => {}
        }
    }

    fn increment(&mut self, term: Term<'p>, Place { control, is_repeated }: Place) {
        self.increments.push(Increment { term, control, is_repeated });
    }

    /// Follows the calls in some expressions, and gives their sources.
    fn evaluate(&mut self, exprs: impl IntoIterator<Item = &'p Expr> + Clone, place: Place) -> Sources {
        exprs.clone().into_iter().for_each(|expr| self.calls_in(expr, place));
        self.flow.of_all(exprs)
    }

    fn calls_in(&mut self, expr: &'p Expr, place: Place) {
        match &expr.kind {
            ExprKind::Call(call) => self.call(call, place),
            _ => expr.operands().into_iter().for_each(|operand| self.calls_in(operand, place)),
        }
    }

    fn call(&mut self, call: &'p Call, place: Place) {
        call.arguments.iter().for_each(|arg| self.calls_in(arg, place));
        let Callee::User(id) = call.callee else { return };
        let function = &self.flow.program[id];
        if function.kind != FunctionKind::Lp {
            return;
        }
        if function.recursive {
            return self.increment(Term::Recursion(function.span), place);
        }
        for (&variable, arg) in function.arguments.iter().zip(&call.arguments) {
            self.flow.add(variable, self.flow.of_expression(arg));
        }
        if self.entered.insert((id, place)) {
            function.body.iter().for_each(|statement| self.statement(statement, place));
        }
    }

    fn assign(&mut self, target: &'p LValue, value: Sources, place: Place) {
        let chosen = place.under(self.evaluate(Vec::from_iter(target.index_values()), place)).control;
        self.flow.add(target.variable, value | chosen);
    }
}

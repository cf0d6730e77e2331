//! How statements and declarations treat the rows.

use stanlift_front::source::Span;
use stanlift_front::typed::{
    Access, Block, Constraint, Declaration, Draw, Expr, ExprKind, LValue, Origin, SizedType, Statement, StatementKind,
    VariableId,
};
use stanlift_front::types::Type;

use super::{Obstacle, Place, Result, Rows, Scope, library};
use crate::program::syntax;

impl<'p> Scope<'p, '_> {
    pub(super) fn statement(&mut self, statement: &'p Statement) -> Result<()> {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Declare(declaration) => self.declare(declaration, span),
            StatementKind::Assign { target, value } => match syntax::accumulation(target, value) {
                Some((operator, term)) => self.update(target, operator, term),
                None => self.expression(value).and_then(|value| self.assign(target, value)),
            },
            StatementKind::CompoundAssign { target, operator, value } => self.update(target, operator, value),
            StatementKind::Unpack { value, .. } => {
                let value = self.plain([value])?;
                syntax::targets(statement).into_iter().try_for_each(|target| self.assign(target, value))
            }
            StatementKind::TargetIncrement(sum) => syntax::terms(sum).into_iter().try_for_each(|it| self.increment(it)),
            StatementKind::JacobianIncrement(terms) => self.increment(terms),
            StatementKind::Tilde(tilde) => {
                self.plain([&tilde.lower, &tilde.upper].into_iter().flatten().map(|end| &end.bound))?;
                let is_truncated = tilde.lower.is_some() || tilde.upper.is_some();
                match self.call(&tilde.density, &Type::Real, span)? {
                    // Nothing here has followed the rows through the user's cumulative functions.
                    Rows::Sum if is_truncated && tilde.density.callee.library_name().is_none() => {
                        Err(Obstacle::MixesRows.at(span))
                    }
                    rows => self.term(rows, span),
                }
            }
            StatementKind::Draw(draw) => self.draw(draw, span),
            StatementKind::Call(call) => self.call(call, &Type::Void, span).map(drop),
            StatementKind::For { variable, lower, upper, body } => match (&lower.kind, self.expression(upper)?) {
                (ExprKind::Int(1), Rows::Count) => self.row_loop(*variable, Rows::Counter, body, span),
                _ => self.plain([lower, upper]).and_then(|rows| self.other_loop(Some((*variable, rows)), body)),
            },
            StatementKind::ForEach { variable, container, body } => match self.expression(container)? {
                Rows::Along(0) if container.ty != Type::Matrix => self.row_loop(*variable, Rows::Present, body, span),
                _ => self.plain([container]).and_then(|rows| self.other_loop(Some((*variable, rows)), body)),
            },
            StatementKind::While { condition, body } => {
                self.plain([condition]).and_then(|_| self.other_loop(None, body))
            }
            StatementKind::Break if self.place.breaks_row_loop => Err(Obstacle::LeavesLoop.at(span)),
            StatementKind::Return(_) if self.place.in_row_loop => Err(Obstacle::LeavesLoop.at(span)),
            StatementKind::Return(Some(value)) => {
                self.returned = self.expression(value)?.join(self.returned).ok_or(Obstacle::MixesRows.at(span))?;
                Ok(())
            }
            StatementKind::Print(_) | StatementKind::Reject(_) | StatementKind::FatalError(_) => {
                syntax::expressions(statement).into_iter().try_for_each(|item| self.expression(item).map(drop))
            }
            StatementKind::If { .. } | StatementKind::Block(_) | StatementKind::Profile(..) => {
                self.plain(syntax::expressions(statement))?;
                syntax::substatements(statement).into_iter().try_for_each(|inner| self.statement(inner))
            }
            StatementKind::Break | StatementKind::Continue | StatementKind::Return(None) => Ok(()),
        }
    }

    fn increment(&mut self, terms: &'p Expr) -> Result<()> {
        let rows = self.expression(terms)?;
        self.term(rows, terms.span)
    }

    fn row_loop(&mut self, variable: VariableId, rows: Rows, body: &'p Statement, span: Span) -> Result<()> {
        if self.place.in_row {
            return Err(Obstacle::MixesRows.at(span));
        }
        self.variables.insert(variable, rows);
        self.within(Place { in_row: true, in_row_loop: true, breaks_row_loop: true }, body)
    }

    fn other_loop(&mut self, variable: Option<(VariableId, Rows)>, body: &'p Statement) -> Result<()> {
        self.variables.extend(variable);
        self.within(Place { breaks_row_loop: false, ..self.place }, body)
    }

    fn within(&mut self, place: Place, body: &'p Statement) -> Result<()> {
        let outer = std::mem::replace(&mut self.place, place);
        self.statement(body).map(|()| self.place = outer)
    }

    /// That of a variable which is computed once, on all the rows; none if it cannot be divided.
    pub(super) fn of_data(&mut self, ty: &'p SizedType) -> Option<Rows> {
        let sizes: Vec<_> =
            syntax::sizes(ty).into_iter().map(|size| self.expression(size).unwrap_or(Rows::Shared)).collect();
        along(ty, &sizes)
    }

    fn declare(&mut self, declaration: &'p Declaration, span: Span) -> Result<()> {
        let (variable, ty, indivisible) =
            (declaration.variable, &declaration.ty, Obstacle::IndivisibleVariable.at(span));
        let sizes = syntax::sizes(ty).into_iter().map(|size| self.expression(size)).collect::<Result<Vec<_>>>()?;
        let rows = along(ty, &sizes).filter(|_| sizes.iter().all(|&size| size.is_plain() || size == Rows::Count));
        let rows = rows.ok_or_else(|| indivisible.clone())?;
        let is_structured = syntax::constraints(ty).leaves().iter().any(|it| matches!(it, Constraint::Structured(_)));
        let arrays = self.program[variable].ty.unwrap_arrays().1;
        if matches!(rows, Rows::Along(axis) if self.place.in_row || is_structured && axis >= arrays) {
            return Err(indivisible);
        }
        for bound in syntax::bounds(ty) {
            let of_bound = self.expression(bound)?;
            if !(of_bound == rows || of_bound.is_shared() && (rows.is_shared() || bound.ty.is_scalar())) {
                return Err(Obstacle::MixesRows.at(bound.span));
            }
        }
        if self.place.in_row {
            self.per_row.insert(variable);
        }
        // A parameter has a value from the start, and is no sum.
        let is_set = self.program[variable].origin == Origin::Global(Block::Parameters);
        self.variables.entry(variable).or_insert(if rows.is_shared() && !is_set { Rows::Zero } else { rows });
        let Some(value) = &declaration.value else { return Ok(()) };
        let value = self.expression(value)?;
        self.store(variable, value, span)
    }

    fn place_of(&mut self, target: &'p LValue) -> Result<Rows> {
        let whole = self.variable(target.variable, target.span)?;
        target.path.iter().try_fold(whole, |rows, access| match access {
            Access::Index(indices) => self.index(rows, indices, target.span),
            Access::Field(_) => Ok(rows),
        })
    }

    fn assign(&mut self, target: &'p LValue, value: Rows) -> Result<()> {
        let (whole, place) = (self.variable(target.variable, target.span)?, self.place_of(target)?);
        let fits = match (whole, place) {
            (Rows::Along(_), Rows::Present) => value.is_plain(),
            (Rows::Along(_), _) => value == place && !self.place.in_row,
            (_, Rows::Along(_)) => false,
            _ => return self.store(target.variable, value, target.span),
        };
        if fits { Ok(()) } else { Err(Obstacle::CarriesValue.at(target.span)) }
    }

    fn store(&mut self, variable: VariableId, value: Rows, span: Span) -> Result<()> {
        let stays_in_row = !self.place.in_row || self.per_row.contains(&variable);
        let old = self.variables[&variable];
        let is_container = |rows| matches!(rows, Rows::Along(_) | Rows::Flattened { .. });
        let joined = old.join(value).filter(|_| stays_in_row && is_container(old) == is_container(value));
        // A counter or a count that may still be zero, or be changed, is neither.
        let joined =
            joined.filter(|rows| !matches!(rows, Rows::Count | Rows::Counter) || !self.program[variable].assigned);
        self.variables.insert(variable, joined.ok_or(Obstacle::CarriesValue.at(span))?);
        Ok(())
    }

    fn update(&mut self, target: &'p LValue, operator: &str, value: &'p Expr) -> Result<()> {
        let (place, term) = (self.place_of(target)?, self.expression(value)?);
        let adds_row = self.place.in_row && matches!(operator, "add" | "subtract") && term.is_plain();
        if adds_row && matches!(place, Rows::Zero | Rows::Sum) && !self.per_row.contains(&target.variable) {
            self.variables.insert(target.variable, Rows::Sum);
            return Ok(());
        }
        let result = library::apply(operator, &[(place, &target.ty), (term, &value.ty)], &target.ty);
        self.assign(target, result.ok_or(Obstacle::MixesRows.at(value.span))?)
    }

    fn draw(&mut self, draw: &'p Draw, span: Span) -> Result<()> {
        let mut operands = vec![(self.place_of(&draw.target)?, &draw.target.ty)];
        for argument in &draw.arguments {
            operands.push((self.expression(argument)?, &argument.ty));
        }
        let each: Vec<_> = operands.iter().map(|&(rows, _)| rows).collect();
        let value = Rows::of_plain(&each).or_else(|| library::elementwise(&operands).filter(|_| draw.is_elementwise));
        let value = value.ok_or(Obstacle::MixesRows.at(span))?;
        self.assign(&draw.target, value)?;
        self.term(value, span)
    }
}

/// That of a variable with these sizes; none if more than one is the number of rows, or if it cannot be gathered.
fn along(ty: &SizedType, sizes: &[Rows]) -> Option<Rows> {
    let mut axes = (0..sizes.len()).filter(|&axis| sizes[axis] == Rows::Count);
    match (axes.next(), axes.next(), ty.unsized_type().scalar()) {
        (None, ..) => Some(Rows::Shared),
        (Some(axis), None, Type::Int | Type::Real) => Some(Rows::Along(axis)),
        _ => None,
    }
}

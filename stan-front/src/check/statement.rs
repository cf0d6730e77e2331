//! Statements other than declarations and assignments.

use super::{
    Checker, Place,
    expression::{coerce, wrong_type},
};
use crate::{
    error::{Error, Permission, Result, Role},
    limits::{GROUP, Limit},
    source::Span,
    syntax::ast::{self, ExprId, Printer, StatementId},
    typed::{Block, Expr, Origin, Printable, Statement, StatementKind, VariableId},
    types::Type,
};

impl Checker<'_> {
    /// Checks a sequence in the current scope. `is_global` says whether it is the top level of a block.
    pub(super) fn statements(&mut self, ids: &[StatementId], is_global: bool) -> Result<Vec<Statement>> {
        let block = self.place.block;
        let only_declarations = matches!(block, Block::Data | Block::Parameters);
        let (mut output, depth) = (Vec::with_capacity(ids.len()), self.place.depth);
        let jumps = |place: &Place| place.returns + place.loop_jumps;
        for &id in ids {
            let (ast::Statement { kind, span }, earlier) = (&self.tree[id], jumps(&self.place));
            match kind {
                ast::StatementKind::Empty => {}
                ast::StatementKind::Declare(ty, names)
                    if !only_declarations || names.iter().all(|(_, value)| value.is_none()) =>
                {
                    self.declarations(ty, names, is_global, *span, &mut output)?;
                }
                _ if only_declarations => return Err(Error::OnlyDeclarations { block }.at(*span)),
                _ => output.push(self.statement(id)?),
            }
            // What follows a jump is in effect its `else`.
            self.place.depth += (jumps(&self.place) - earlier).min(GROUP);
        }
        self.place.depth = depth;
        Ok(output)
    }

    /// Checks a sequence in a scope of its own.
    pub(super) fn braces(&mut self, ids: &[StatementId]) -> Result<Vec<Statement>> {
        self.scoped(|checker| checker.statements(ids, false))
    }

    fn statement(&mut self, id: StatementId) -> Result<Statement> {
        let span = self.tree[id].span;
        self.place.nesting += 1;
        Limit::Nesting.require(self.place.nesting, span)?;
        let kind = self.deeper(span, |checker| checker.statement_kind(id, span))?;
        self.place.nesting -= 1;
        Ok(Statement { kind, span })
    }

    fn statement_kind(&mut self, id: StatementId, span: Span) -> Result<StatementKind> {
        use ast::StatementKind as Untyped;
        match &self.tree[id].kind {
            // These arrive here only as the whole body of a branch or a loop.
            Untyped::Empty | Untyped::Declare(..) => self.braces(&[id]).map(StatementKind::Block),
            Untyped::Assign(target, None, value) => self.assignment(*target, *value, span),
            Untyped::Assign(target, Some(operator), value) => {
                self.compound_assignment(*target, *operator, *value, span)
            }
            Untyped::TargetIncrement(value) => {
                self.require(Permission::IncrementTarget, "target +=", span)?;
                self.increment(*value).map(StatementKind::TargetIncrement)
            }
            Untyped::JacobianIncrement(value) => {
                self.require(Permission::Jacobian, "jacobian +=", span)?;
                self.increment(*value).map(StatementKind::JacobianIncrement)
            }
            Untyped::Tilde(call, range) if self.place.in_guide => {
                self.draw(call, *range, span).map(Box::new).map(StatementKind::Draw)
            }
            Untyped::Tilde(call, range) => self.tilde(call, *range, span).map(Box::new).map(StatementKind::Tilde),
            Untyped::Call(call) => self.void_call(call, span).map(StatementKind::Call),
            Untyped::If(..) => self.branches(id),
            Untyped::While(condition, body) => {
                let condition = self.integer(*condition, Role::Condition)?;
                Ok(StatementKind::While { condition, body: self.loop_body(*body)? })
            }
            Untyped::For(name, lower, upper, body) => {
                let (lower, upper) = (self.integer(*lower, Role::RangeEnd)?, self.integer(*upper, Role::RangeEnd)?);
                let (variable, body) = self.for_body(*name, Type::Int, *body)?;
                Ok(StatementKind::For { variable, lower, upper, body })
            }
            Untyped::ForEach(name, container, body) => self.for_each(*name, *container, *body),
            Untyped::Break => self.loop_jump("break", span).map(|()| StatementKind::Break),
            Untyped::Continue => self.loop_jump("continue", span).map(|()| StatementKind::Continue),
            Untyped::Return(value) => self.returned(*value, span).map(StatementKind::Return),
            Untyped::Print(printer, items) => self.print(*printer, items),
            Untyped::Block(body) => self.braces(body).map(StatementKind::Block),
            Untyped::Profile(name, body) => self.braces(body).map(|body| StatementKind::Profile(name.clone(), body)),
        }
    }

    fn increment(&mut self, id: ExprId) -> Result<Expr> {
        let value = self.expression(id)?;
        match value.ty.scalar() {
            Type::Int | Type::Real => Ok(value),
            _ => Err(wrong_type(&value, Role::Increment, "a real number or a container of them")),
        }
    }

    /// Flattens a chain of `else if`, so that its length costs no stack.
    fn branches(&mut self, first: StatementId) -> Result<StatementKind> {
        let (mut branches, mut rest) = (Vec::new(), Some(first));
        while let Some(&ast::StatementKind::If(condition, then, otherwise)) = rest.map(|id| &self.tree[id].kind) {
            branches.push((self.integer(condition, Role::Condition)?, self.statement(then)?));
            self.place.depth += usize::from(branches.len() < GROUP);
            rest = otherwise;
        }
        let otherwise = rest.map(|id| self.statement(id).map(Box::new)).transpose()?;
        Ok(StatementKind::If { branches, otherwise })
    }

    fn loop_body(&mut self, body: StatementId) -> Result<Box<Statement>> {
        let Place { loops, loop_jumps, .. } = self.place;
        self.place.loops += 1;
        let body = self.statement(body)?;
        (self.place.loops, self.place.loop_jumps) = (loops, loop_jumps);
        Ok(Box::new(body))
    }

    fn loop_jump(&mut self, keyword: &str, span: Span) -> Result<()> {
        self.place.loop_jumps += 1;
        self.require(Permission::LeaveLoop, keyword, span)
    }

    fn for_body(&mut self, name: Span, ty: Type, body: StatementId) -> Result<(VariableId, Box<Statement>)> {
        self.scoped(|checker| Ok((checker.declare(name, ty, Origin::Loop)?, checker.loop_body(body)?)))
    }

    fn for_each(&mut self, name: Span, container: ExprId, body: StatementId) -> Result<StatementKind> {
        let container = self.expression(container)?;
        let element = match &container.ty {
            Type::Array(element) => Type::clone(element),
            ty if ty.scalar() != *ty => ty.scalar(),
            _ => return Err(wrong_type(&container, Role::LoopContainer, "a range, an array, a vector or a matrix")),
        };
        let (variable, body) = self.for_body(name, element, body)?;
        Ok(StatementKind::ForEach { variable, container, body })
    }

    fn returned(&mut self, value: Option<ExprId>, span: Span) -> Result<Option<Expr>> {
        self.require(Permission::Return, "return", span)?;
        self.place.returns += 1;
        let expected = self.place.function.map_or(Type::Void, |id| self.program[id].returns.clone());
        match (value, expected) {
            (None, Type::Void) => Ok(None),
            (None, expected) => Err(Error::EmptyReturn { expected }.at(span)),
            (Some(_), Type::Void) => Err(Error::ValueFromVoid.at(span)),
            (Some(id), expected) => coerce(self.expression(id)?, &expected, || Role::Returned).map(Some),
        }
    }

    fn print(&mut self, printer: Printer, items: &[Printable<ExprId>]) -> Result<StatementKind> {
        let items = items.iter().map(|item| match item {
            Printable::Text(text) => Ok(Printable::Text(text.clone())),
            Printable::Value(id) => self.expression(*id).map(Printable::Value),
        });
        items.collect::<Result<_>>().map(match printer {
            Printer::Print => StatementKind::Print,
            Printer::Reject => StatementKind::Reject,
            Printer::FatalError => StatementKind::FatalError,
        })
    }
}

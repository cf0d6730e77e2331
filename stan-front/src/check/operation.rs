//! Operators, which stand for library functions.

use super::{
    Checker,
    expression::{Typed, promote, promote_each, types_of},
};
use crate::{
    error::{Error, Result},
    limits::{GROUP, Limit},
    source::Span,
    syntax::ast::{self, ExprId, Operator},
    typed::{Call, Callee, Expr, ExprKind},
    types::Type,
    warning::WarningKind,
};

impl Checker<'_> {
    pub(super) fn operation(&mut self, operator: Operator, ids: &[ExprId], span: Span) -> Result<Typed> {
        let operands = self.expressions(ids)?;
        if operator.is_ordering()
            && matches!(self.tree[ids[0]].kind, ast::ExprKind::Binary(inner, _) if inner.is_ordering())
        {
            self.warn(WarningKind::ChainedComparison, span);
        }
        self.apply_operator(operator, operands, span).map(|value| (value.kind, value.ty))
    }

    fn apply_operator(&mut self, operator: Operator, operands: Vec<Expr>, span: Span) -> Result<Expr> {
        let given = types_of(&operands);
        let on_integers = given == [Type::Int, Type::Int];
        if operator == Operator::Divide && on_integers {
            self.warn(WarningKind::IntegerDivision, span);
        }
        let name = match (operator, &given[..]) {
            (Operator::Divide, [left, Type::Matrix | Type::ComplexMatrix]) if !left.is_scalar() => "mdivide_right",
            _ => operator.function(),
        };
        match self.library_overload(name, &given).filter(|_| on_integers || operator != Operator::IntegerDivide) {
            Some(signature) => {
                let arguments = promote_each(operands, &signature.arguments);
                let call = Call { callee: Callee::Library(name.to_owned()), arguments, normalised: true };
                Ok(Expr { kind: ExprKind::Call(call), ty: signature.returns, span })
            }
            None => Err(Error::OperatorTypes { operator: operator.symbol().to_owned(), operands: given }.at(span)),
        }
    }

    /// A chain of `+` and `-`. A long one becomes a sum of subtotals, since every later stage recurses on its depth.
    /// Ints keep their order, which decides whether they overflow.
    pub(super) fn sum(&mut self, id: ExprId) -> Result<Typed> {
        let (mut first, mut later) = (id, Vec::new());
        while let ast::ExprKind::Binary(operator @ (Operator::Add | Operator::Subtract), [left, right]) =
            self.tree[first].kind
        {
            later.push((operator, right));
            first = left;
        }
        let outer = std::mem::replace(&mut self.deepest, self.place.depth);
        let (mut total, mut subtotal) = (None, self.expression(first)?);
        let (mut groups, mut length, mut longest) = (0, 0, 0);
        for (operator, term) in later.into_iter().rev() {
            let term = self.expression(term)?;
            let span = term.span;
            if length >= GROUP && subtotal.ty != Type::Int && term.ty.promotion_cost(&subtotal.ty).is_some() {
                let start = self.signed(operator, promote(term, &subtotal.ty))?;
                total = Some(self.add(total, std::mem::replace(&mut subtotal, start))?);
                (groups, length) = (groups + 1, 1);
            } else {
                let whole = subtotal.span.to(span);
                subtotal = self.apply_operator(operator, vec![subtotal, term], whole)?;
                length += 1;
            }
            longest = length.max(longest);
            self.count_nodes(1, span)?;
            Limit::Depth.require(self.deepest + groups + longest - 1, span)?;
        }
        self.deepest = outer.max(self.deepest + groups + longest - 1);
        self.add(total, subtotal).map(|sum| (sum.kind, sum.ty))
    }

    /// What is added for a `term` that follows `operator` in a sum.
    fn signed(&mut self, operator: Operator, term: Expr) -> Result<Expr> {
        let span = term.span;
        if operator == Operator::Add { Ok(term) } else { self.apply_operator(Operator::Minus, vec![term], span) }
    }

    fn add(&mut self, total: Option<Expr>, subtotal: Expr) -> Result<Expr> {
        let Some(total) = total else { return Ok(subtotal) };
        let span = total.span.to(subtotal.span);
        self.apply_operator(Operator::Add, vec![total, subtotal], span)
    }
}

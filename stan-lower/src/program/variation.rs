//! Which expressions count as depending on parameters. Stan decides from their form, whatever they evaluate to, and
//! `~` drops the terms that do not.

use stanlift_front::typed::{Expr, ExprKind};

use super::{Frame, syntax};

impl Frame<'_> {
    /// Whether Stan's static rules say that an expression depends on parameters. An int never does.
    pub(super) fn varies(&self, expr: &Expr) -> bool {
        match (&expr.kind, syntax::library_call(expr)) {
            _ if expr.ty.is_discrete() => false,
            (ExprKind::Variable(variable), _) => self.binding(*variable).varies,
            (ExprKind::Target, _) => self.locals_vary,
            (ExprKind::Promote(_) | ExprKind::Conditional { .. }, _) => self.any_operand_varies_as_real(expr),
            (ExprKind::Field(tuple, field), _) => match &tuple.kind {
                ExprKind::Tuple(fields) => self.varies(&fields[*field]),
                _ => self.varies(tuple),
            },
            // Scalar arithmetic takes an int as it is.
            (_, Some((name, args))) if is_operator(name) && args.iter().all(|arg| arg.ty.is_scalar()) => {
                args.iter().any(|arg| self.varies(arg.unpromoted()))
            }
            _ => expr.operands().into_iter().any(|operand| self.varies(operand)),
        }
    }

    /// An int that operators made from parameters, such as `mu > 0`, varies once it is promoted or chooses a real.
    fn any_operand_varies_as_real(&self, expr: &Expr) -> bool {
        expr.operands().into_iter().any(|operand| match &operand.kind {
            _ if !operand.ty.is_discrete() => self.varies(operand),
            ExprKind::Call(_) if !syntax::library_call(operand).is_some_and(|(name, _)| is_operator(name)) => false,
            _ => self.any_operand_varies_as_real(operand),
        })
    }
}

fn is_operator(name: &str) -> bool {
    name.starts_with("logical_")
        || matches!(name, "add" | "subtract" | "multiply" | "divide" | "modulus" | "minus" | "plus")
}

//! Questions about the syntax tree.

use stanlift_front::typed::{
    Callee, Expr, ExprKind, FunctionKind, Index, Program, Statement, StatementKind, Unpacked, VariableId,
};

/// The expressions in a list of indices.
pub fn index_operands(indices: &[Index]) -> impl Iterator<Item = &Expr> {
    let operands = indices.iter().flat_map(|index| match index {
        Index::Single(index) | Index::Multiple(index) => [Some(index), None],
        Index::Range(lower, upper) => [lower.as_ref(), upper.as_ref()],
    });
    operands.flatten()
}

/// The expressions directly inside one.
pub fn operands(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Call(call) => call.arguments.iter().collect(),
        ExprKind::Promote(operand) | ExprKind::Field(operand, _) => vec![operand],
        ExprKind::And(a, b) | ExprKind::Or(a, b) => vec![a, b],
        ExprKind::Conditional { condition, then, otherwise } => vec![condition, then, otherwise],
        ExprKind::Index(container, indices) => [&**container].into_iter().chain(index_operands(indices)).collect(),
        ExprKind::Array(items) | ExprKind::RowVector(items) | ExprKind::Matrix(items) | ExprKind::Tuple(items) => {
            items.iter().collect()
        }
        _ => Vec::new(),
    }
}

/// An expression as it was written, before any promotion.
pub fn unpromoted(expr: &Expr) -> &Expr {
    if let ExprKind::Promote(inner) = &expr.kind { inner } else { expr }
}

/// The name and arguments of a call to the library.
pub fn library_call(expr: &Expr) -> Option<(&str, &[Expr])> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    let Callee::Library(name) = &call.callee else { return None };
    Some((name, &call.arguments))
}

pub fn name<'p>(program: &'p Program, callee: &'p Callee) -> &'p str {
    match callee {
        Callee::Library(name) => name,
        Callee::User(id) => &program[*id].name,
    }
}

pub fn is_density(name: &str) -> bool {
    name.ends_with("_lpdf") || name.ends_with("_lpmf")
}

pub fn is_variable(expr: &Expr, variable: VariableId) -> bool {
    matches!(expr.kind, ExprKind::Variable(named) if named == variable)
}

/// Whether a lazy value of `expr` may read `variable`. Scalars are computed at once, so they do not.
pub fn reads_lazily(expr: &Expr, variable: VariableId) -> bool {
    !expr.ty.is_scalar() && (is_variable(expr, variable) || operands(expr).iter().any(|e| reads_lazily(e, variable)))
}

/// Whether each number of a lazy value of `expr` reads `variable` only at its own index.
pub fn reads_pointwise(expr: &Expr, variable: VariableId) -> bool {
    let scales = |args: &[Expr]| args.iter().any(|arg| arg.ty.is_scalar());
    match library_call(expr) {
        Some((name, args))
            if matches!(name, "add" | "subtract" | "minus" | "elt_multiply" | "elt_divide")
                || matches!(name, "multiply" | "divide") && scales(args) =>
        {
            args.iter().all(|arg| reads_pointwise(arg, variable))
        }
        _ => is_variable(expr, variable) || !reads_lazily(expr, variable),
    }
}

/// Whether `expr` has the same value, and no effect, each time that it is evaluated between runs of `body`.
pub fn is_invariant(program: &Program, expr: &Expr, body: &Statement) -> bool {
    let own = match (&expr.kind, library_call(expr)) {
        // No assignment changes a variable's sizes.
        (_, Some(("size" | "rows" | "cols" | "num_elements" | "dims", [Expr { kind: ExprKind::Variable(_), .. }]))) => {
            return true;
        }
        (_, Some((name, _))) => !name.ends_with("_rng") && !name.ends_with("_jacobian"),
        (ExprKind::Call(call), _) => {
            matches!(call.callee, Callee::User(id) if matches!(program[id].kind, FunctionKind::Plain | FunctionKind::Density))
        }
        (&ExprKind::Variable(variable), _) => !program[variable].assigned || !assigns(body, variable),
        (kind, _) => !matches!(kind, ExprKind::Target),
    };
    own && operands(expr).iter().all(|operand| is_invariant(program, operand, body))
}

fn substatements(statement: &Statement) -> Vec<&Statement> {
    match &statement.kind {
        StatementKind::If { branches, otherwise } => {
            branches.iter().map(|(_, body)| body).chain(otherwise.as_deref()).collect()
        }
        StatementKind::While { body, .. } | StatementKind::For { body, .. } | StatementKind::ForEach { body, .. } => {
            vec![body]
        }
        StatementKind::Block(body) | StatementKind::Profile(_, body) => body.iter().collect(),
        _ => Vec::new(),
    }
}

fn assigns(statement: &Statement, variable: VariableId) -> bool {
    fn unpacks_to(targets: &[Unpacked], variable: VariableId) -> bool {
        targets.iter().any(|target| match target {
            Unpacked::Place(place) => place.variable == variable,
            Unpacked::Tuple(inner) => unpacks_to(inner, variable),
        })
    }
    match &statement.kind {
        StatementKind::Assign { target, .. } | StatementKind::CompoundAssign { target, .. } => {
            target.variable == variable
        }
        StatementKind::Unpack { targets, .. } => unpacks_to(targets, variable),
        _ => substatements(statement).iter().any(|inner| assigns(inner, variable)),
    }
}

pub fn may_return(statement: &Statement) -> bool {
    matches!(statement.kind, StatementKind::Return(_)) || substatements(statement).into_iter().any(may_return)
}

/// Whether the body of a loop may end that loop with `break`.
pub fn may_break(statement: &Statement) -> bool {
    match statement.kind {
        StatementKind::Break => true,
        StatementKind::While { .. } | StatementKind::For { .. } | StatementKind::ForEach { .. } => false,
        _ => substatements(statement).into_iter().any(may_break),
    }
}

/// Whether a statement plainly ends in `break`, `continue` or `return`.
pub fn always_jumps(statement: &Statement) -> bool {
    match &statement.kind {
        StatementKind::Break | StatementKind::Continue | StatementKind::Return(_) => true,
        StatementKind::Block(body) => body.last().is_some_and(always_jumps),
        _ => false,
    }
}

/// Whether a statement plainly ends its function, with a value or with an error.
pub fn always_exits(statement: &Statement) -> bool {
    match &statement.kind {
        StatementKind::Return(_) | StatementKind::Reject(_) | StatementKind::FatalError(_) => true,
        StatementKind::Block(body) | StatementKind::Profile(_, body) => body.iter().any(always_exits),
        StatementKind::If { otherwise: Some(_), .. } => substatements(statement).into_iter().all(always_exits),
        _ => false,
    }
}

//! Questions about the syntax tree.

use stanlift_front::typed::{
    Callee, Constraint, Expr, ExprKind, FunctionKind, LValue, Printable, Program, SizedType, Statement, StatementKind,
    Unpacked, VariableId,
};
use stanlift_front::types::Type;

use crate::value::Tree;

/// These expressions and all those inside them.
pub fn subexpressions<'e>(roots: impl IntoIterator<Item = &'e Expr>) -> Vec<&'e Expr> {
    with_descendants(roots.into_iter().collect(), Expr::operands)
}

fn with_descendants<'t, T>(mut all: Vec<&'t T>, children: impl Fn(&'t T) -> Vec<&'t T>) -> Vec<&'t T> {
    let mut next = 0;
    while let Some(&node) = all.get(next) {
        all.extend(children(node));
        next += 1;
    }
    all
}

/// The name and arguments of a call to the library.
pub fn library_call(expr: &Expr) -> Option<(&str, &[Expr])> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    Some((call.callee.library_name()?, &call.arguments))
}

/// The two sides of a sum of reals.
pub fn addends(expr: &Expr) -> Option<&[Expr]> {
    library_call(expr).filter(|&(name, _)| name == "add" && expr.ty == Type::Real).map(|(_, sides)| sides)
}

/// The terms of a sum of reals, or else the expression itself.
pub fn terms(sum: &Expr) -> Vec<&Expr> {
    let (mut pending, mut terms) = (vec![sum], Vec::new());
    while let Some(part) = pending.pop() {
        match addends(part) {
            Some(sides) => pending.extend(sides.iter().rev()),
            None => terms.push(part),
        }
    }
    terms
}

/// The operator and the term, if `target = value` only adds to a variable or subtracts from it.
pub fn accumulation<'e>(target: &LValue, value: &'e Expr) -> Option<(&'e str, &'e Expr)> {
    let (operator @ ("add" | "subtract"), [old, term]) = library_call(value)? else { return None };
    (target.path.is_empty() && is_variable(old, target.variable)).then_some((operator, term))
}

/// Whether evaluating `expr` may add to the target or draw a random number.
pub fn has_effect(program: &Program, expr: &Expr) -> bool {
    let acts = |name: &str| ["_lp", "_jacobian", "_rng"].iter().any(|suffix| name.ends_with(suffix));
    matches!(&expr.kind, ExprKind::Call(call) if acts(name(program, &call.callee)))
        || expr.operands().into_iter().any(|operand| has_effect(program, operand))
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
    !expr.ty.is_scalar() && (is_variable(expr, variable) || expr.operands().iter().any(|e| reads_lazily(e, variable)))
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
    own && expr.operands().iter().all(|operand| is_invariant(program, operand, body))
}

/// The statements directly inside one.
pub fn substatements(statement: &Statement) -> Vec<&Statement> {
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

/// These statements and all those inside them.
pub fn all_statements(block: &[Statement]) -> Vec<&Statement> {
    with_descendants(block.iter().collect(), substatements)
}

/// The places that a statement itself assigns to.
pub fn targets(statement: &Statement) -> Vec<&LValue> {
    match &statement.kind {
        StatementKind::Assign { target, .. } | StatementKind::CompoundAssign { target, .. } => vec![target],
        StatementKind::Draw(draw) => vec![&draw.target],
        StatementKind::Unpack { targets, .. } => targets.iter().flat_map(Unpacked::places).collect(),
        _ => Vec::new(),
    }
}

/// The variables that a statement itself declares or assigns to.
pub fn written(statement: &Statement) -> Vec<VariableId> {
    match &statement.kind {
        StatementKind::Declare(declaration) => vec![declaration.variable],
        _ => targets(statement).into_iter().map(|target| target.variable).collect(),
    }
}

/// The expressions that a statement itself evaluates.
pub fn expressions(statement: &Statement) -> Vec<&Expr> {
    use StatementKind::*;
    let mut own: Vec<&Expr> = match &statement.kind {
        Declare(declaration) => sizes(&declaration.ty).into_iter().chain(&declaration.value).collect(),
        Assign { value, .. } | Unpack { value, .. } | CompoundAssign { value, .. } => vec![value],
        TargetIncrement(value) | JacobianIncrement(value) | Return(Some(value)) => vec![value],
        While { condition: value, .. } | ForEach { container: value, .. } => vec![value],
        Tilde(tilde) => {
            let ends = [&tilde.lower, &tilde.upper].into_iter().flatten().map(|end| &end.bound);
            tilde.density.arguments.iter().chain(ends).collect()
        }
        Draw(draw) => draw.arguments.iter().collect(),
        Call(call) => call.arguments.iter().collect(),
        If { branches, .. } => branches.iter().map(|(condition, _)| condition).collect(),
        For { lower, upper, .. } => vec![lower, upper],
        Print(items) | Reject(items) | FatalError(items) => items
            .iter()
            .filter_map(|item| if let Printable::Value(value) = item { Some(value) } else { None })
            .collect(),
        Break | Continue | Return(None) | Block(_) | Profile(..) => Vec::new(),
    };
    own.extend(targets(statement).into_iter().flat_map(LValue::index_values));
    own
}

fn assigns(statement: &Statement, variable: VariableId) -> bool {
    targets(statement).iter().any(|target| target.variable == variable)
        || substatements(statement).iter().any(|inner| assigns(inner, variable))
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

/// The sizes in a type, in the order of the text.
pub fn sizes(ty: &SizedType) -> Vec<&Expr> {
    use SizedType::*;
    match ty {
        Int(_) | Real(_) | Complex => Vec::new(),
        Vector(_, len) | RowVector(_, len) | ComplexVector(len) | ComplexRowVector(len) => vec![len],
        Matrix(_, rows, columns) | ComplexMatrix(rows, columns) => vec![rows, columns],
        Array(len, element) => [vec![len], sizes(element)].concat(),
        Tuple(fields) => fields.iter().flat_map(sizes).collect(),
    }
}

/// The bounds, offsets and multipliers in a type.
pub fn bounds(ty: &SizedType) -> Vec<&Expr> {
    let constraints = constraints(ty);
    let settings = constraints.leaves().into_iter().copied().flat_map(|constraint| match constraint {
        Constraint::Bounds { lower: a, upper: b } | Constraint::Affine { offset: a, multiplier: b } => [a, b],
        Constraint::None | Constraint::Structured(_) => [&None, &None],
    });
    settings.flatten().collect()
}

/// The constraint on each part of a type that is no tuple.
pub fn constraints(ty: &SizedType) -> Tree<&Constraint> {
    match ty {
        SizedType::Array(_, element) => constraints(element),
        SizedType::Tuple(fields) => Tree::Tuple(fields.iter().map(constraints).collect()),
        _ => Tree::Leaf(ty.constraint()),
    }
}

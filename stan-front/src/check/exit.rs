//! Whether a function's body always returns.

use crate::typed::{Expr, ExprKind, Statement, StatementKind};

/// Whether no run of `body` reaches its end.
pub(super) fn always_returns(body: &[Statement]) -> bool {
    sequence_exit(body) == Exit::Returns
}

/// How control leaves a statement, by Stan's rule, which takes a loop's body to run at least once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Returns,
    FallsThrough,
    Breaks,
}

fn sequence_exit(statements: &[Statement]) -> Exit {
    let mut last = Exit::FallsThrough;
    for statement in statements {
        last = exit(statement);
        let escapes = matches!(
            statement.kind,
            StatementKind::Continue
                | StatementKind::Return(_)
                | StatementKind::Reject(_)
                | StatementKind::FatalError(_)
        );
        if escapes || last == Exit::Breaks {
            break;
        }
    }
    last
}

fn exit(statement: &Statement) -> Exit {
    match &statement.kind {
        StatementKind::Return(_) | StatementKind::Reject(_) | StatementKind::FatalError(_) => Exit::Returns,
        StatementKind::Break => Exit::Breaks,
        StatementKind::Block(body) | StatementKind::Profile(_, body) => sequence_exit(body),
        StatementKind::If { branches, otherwise } => {
            let otherwise = otherwise.as_deref().map_or(Exit::FallsThrough, exit);
            branches.iter().map(|(_, body)| exit(body)).fold(otherwise, Exit::max)
        }
        StatementKind::While { condition: Expr { kind: ExprKind::Int(1..), .. }, body } => match exit(body) {
            Exit::Breaks => Exit::FallsThrough,
            _ => Exit::Returns,
        },
        StatementKind::While { body, .. } | StatementKind::For { body, .. } | StatementKind::ForEach { body, .. } => {
            exit(body).min(Exit::FallsThrough)
        }
        _ => Exit::FallsThrough,
    }
}

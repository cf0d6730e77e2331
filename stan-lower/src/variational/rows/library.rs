//! The library functions that keep the rows apart. Any other is refused a value that holds more than one row.

use stanlift_front::types::Type;

use super::Rows::{self, Along, Count, Flattened, Shared, Sum, Zero};
use crate::library;

type Operand<'t> = (Rows, &'t Type);

/// How the result of a function that is no density depends on the rows; none if it may mix them.
pub(super) fn apply(name: &str, operands: &[Operand], returns: &Type) -> Option<Rows> {
    let each: Vec<_> = operands.iter().map(|&(rows, _)| rows).collect();
    let scales = matches!(name, "multiply" | "divide") && operands.iter().any(|(_, ty)| ty.is_scalar());
    let is_elementwise = scales || library::is_elementwise(name, operands.len());
    // Zero is a sum too, and so is a linear function of it.
    linear(name, &each, returns)
        .or_else(|| Rows::of_plain(&each))
        .or_else(|| if is_elementwise { elementwise(operands) } else { structural(name, operands, returns) })
}

/// That of a function of each number, whose scalar operands serve them all.
pub(super) fn elementwise(operands: &[Operand]) -> Option<Rows> {
    let &(result, _) = operands.iter().find(|(rows, _)| matches!(rows, Along(_) | Flattened { .. }))?;
    operands.iter().all(|&(rows, ty)| if ty.is_scalar() { rows.is_shared() } else { rows == result }).then_some(result)
}

/// Sums over the rows may be added and scaled. The number of rows is a sum of ones.
fn linear(name: &str, each: &[Rows], returns: &Type) -> Option<Rows> {
    let is_sum = |rows: &Rows| matches!(rows, Zero | Count | Sum);
    let is_linear = match (name, each) {
        ("add" | "subtract" | "minus" | "plus", _) => each.iter().all(is_sum),
        ("multiply", [sum, Shared] | [Shared, sum]) => is_sum(sum),
        ("divide", [sum, Shared]) => matches!(sum, Count | Sum) && *returns != Type::Int,
        _ => false,
    };
    is_linear.then(|| if each.iter().all(|rows| rows.is_shared()) { Zero } else { Sum })
}

fn structural(name: &str, operands: &[Operand], returns: &Type) -> Option<Rows> {
    use Type::{Matrix, RowVector, Vector};
    let shared = |(rows, ty): &Operand| (if *rows == Zero { Shared } else { *rows }, Type::clone(ty));
    let operands: Vec<_> = operands.iter().map(shared).collect();
    let (last, is_column) = (returns.rank().saturating_sub(1), |ty: &Type| matches!(ty, Vector | Matrix));
    Some(match (name, &operands[..]) {
        ("size", [(Along(axis), Type::Array(_))]) => count_if(*axis == 0),
        ("size" | "num_elements", [(Along(_), ty)]) if ty.rank() == 1 => Count,
        ("size" | "num_elements", [(Along(_) | Flattened { .. }, _)]) => Sum,
        ("rows", [(Along(axis), ty)]) => count_if(*axis == 0 && is_column(ty)),
        ("cols", [(Along(axis), ty)]) => count_if(*axis == 1 || *ty == RowVector),

        ("sum" | "dot_self", [(Along(_) | Flattened { .. }, _)]) => Sum,
        ("dot_product" | "squared_distance", [(a @ (Along(_) | Flattened { .. }), _), (b, _)]) if a == b => Sum,
        ("multiply", [(a @ Along(0), RowVector), (b, Vector)]) if a == b => Sum,

        ("multiply", [(Along(0), Vector | Matrix), (Shared, _)]) => Along(0),
        ("multiply", [(Shared, _), (Along(0), RowVector) | (Along(1), Matrix)]) => Along(last),
        ("rows_dot_self", [(Along(0), Vector | Matrix)]) => Along(0),
        ("columns_dot_self", [(Along(1), Matrix) | (Along(0), RowVector)]) => Along(0),
        ("rows_dot_product", [(Along(0), Vector | Matrix), (Along(0), _)]) => Along(0),
        ("columns_dot_product", [(Along(1), Matrix), (Along(1), _)]) => Along(0),
        ("diag_pre_multiply", [(Along(0), _), (Along(0), _)])
        | ("diag_post_multiply", [(Along(0), _), (Shared, _)]) => Along(0),
        ("diag_post_multiply", [(Along(1), _), (Along(0), _)])
        | ("diag_pre_multiply", [(Shared, _), (Along(1), _)]) => Along(1),

        ("transpose", [(Along(axis), Matrix)]) => Along(1 - axis),
        ("transpose" | "to_vector" | "to_row_vector" | "to_array_1d", [(rows @ (Along(_) | Flattened { .. }), ty)])
            if ty.rank() == 1 =>
        {
            *rows
        }
        ("to_vector" | "to_row_vector" | "to_array_1d", [(Along(axis), Matrix)]) => Flattened { slowest: *axis == 1 },
        ("to_array_1d", [(Along(axis), ty)]) if ty.unwrap_arrays().1 == 2 && ty.rank() == 2 => {
            Flattened { slowest: *axis == 0 }
        }
        ("to_matrix" | "to_array_2d", [(Along(axis), ty)]) if ty.rank() == 2 => Along(*axis),
        ("col", [(Along(0), _), (Shared, _)]) | ("row", [(Along(1), _), (Shared, _)]) => Along(0),
        ("append_col", [(Along(0), a), (Along(0), b)]) if is_column(a) && is_column(b) => Along(0),
        ("append_row", [a, b]) if [a, b].iter().all(|it| matches!(it, (Along(1), Matrix) | (Along(0), RowVector))) => {
            Along(1)
        }

        ("rep_vector" | "rep_row_vector" | "rep_array", [(Shared, _), (Count, _)]) => Along(0),
        (
            "zeros_vector" | "zeros_row_vector" | "zeros_array" | "ones_vector" | "ones_row_vector" | "ones_array",
            [(Count, _)],
        ) => Along(0),
        ("rep_array", [(Along(axis), _), (Shared, _)]) => Along(axis + 1),
        ("rep_matrix" | "rep_array", [(Shared, _), (Count, _), (Shared, _)]) => Along(0),
        ("rep_matrix" | "rep_array", [(Shared, _), (Shared, _), (Count, _)]) => Along(1),
        ("rep_matrix", [(Shared, RowVector), (Count, _)] | [(Along(0), Vector), (Shared, _)]) => Along(0),
        ("rep_matrix", [(Shared, Vector), (Count, _)] | [(Along(0), RowVector), (Shared, _)]) => Along(1),
        _ => return None,
    })
}

fn count_if(is_count: bool) -> Rows {
    if is_count { Count } else { Shared }
}

//! The same numbers in another type of container.

use stanlift_ir::Int;

use super::real_and_complex;
use crate::library::{Call, Registry};
use crate::value::{Form, Kind, Shape, Tensor, Val};

pub(super) fn register(registry: &mut Registry) {
    for (name, form) in [("vector", Form::Vector), ("row_vector", Form::RowVector)] {
        let signatures = real_and_complex(&format!("(#dense | array[] #real) => #{name}; (array[] int) => {name}"));
        registry.define(format!("to_{name}"), signatures, move |call| flattened(&without_ints(call), form).into());
    }
    let signatures = "(dense) => array[] real; (complex_dense) => array[] complex;
        (array[1..9] T) => array[] T for T in int | real";
    registry.define("to_array_1d", signatures, |call| flattened(call.tensor(0), Form::Scalar).into());
    registry.define("to_array_2d", real_and_complex("(#matrix) => array[,] #real"), |call| {
        let x = call.tensor(0);
        x.rearranged(Shape { form: Form::Scalar, ..x.shape() }, |index| index.into()).into()
    });
    let signatures = real_and_complex(
        "(#dense | array[] #row_vector | array[,] #real) => #matrix; (array[,] int) => matrix;
        (#dense | array[] #real, int, int) => #matrix; (array[] int, int, int) => matrix;
        (#dense | array[] #real, int, int, int) => #matrix; (array[] int, int, int, int) => matrix",
    );
    registry.define("to_matrix", signatures, |call| match call.args.len() {
        1 => as_matrix(&without_ints(call)).into(),
        _ => refolded(call),
    });
}

/// A vector as one column, a row vector as one row, or a two-dimensional container as a matrix.
pub fn as_matrix<'a>(x: &Tensor<'a>) -> Tensor<'a> {
    let shape = |rows, cols| Shape::new(x.builder, x.kind, Form::Matrix, &[rows, cols]);
    let one = x.builder.int(1);
    match (x.form, &x.dims[..]) {
        (Form::Matrix, _) => x.clone(),
        (_, &[rows, cols]) => x.rearranged(shape(rows, rows.eq(0).select(0, cols)), |index| index.into()),
        (Form::RowVector, _) => x.rearranged(shape(one, x.count()), |index| index[1..].into()),
        _ => x.rearranged(shape(x.count(), one), |index| index[..1].into()),
    }
}

fn without_ints<'a>(call: &Call<'a>) -> Tensor<'a> {
    let x = call.tensor(0);
    x.promoted(x.kind.max(Kind::Real))
}

fn flattened<'a>(x: &Tensor<'a>, form: Form) -> Tensor<'a> {
    // Storage is read in order, where a lazy matrix would need a division to find each number.
    if x.dims.len() > 1 { x.stored() } else { x.clone() }.reshaped(form, &[x.count()])
}

/// The numbers in a matrix of given sizes, filled by columns unless a fourth argument is 0.
fn refolded<'a>(call: &Call<'a>) -> Val<'a> {
    let x = flattened(&without_ints(call), Form::Vector);
    let rows = call.checked_size("the number of rows", call.int(1));
    let cols = call.checked_size("the number of columns", call.int(2));
    call.require_equal(("rows times columns", rows * cols), ("the number of elements", x.dims[0]));
    let by_columns = if call.args.len() == 4 { call.int(3).ne(0) } else { call.b.bool(true) };
    if by_columns.known() == Some(true) {
        return x.reshaped(Form::Matrix, &[rows, cols]).into();
    }
    let (down, across): (Int, Int) = (by_columns.select(1, cols), by_columns.select(rows, 1));
    let shape = Shape::new(call.b, x.kind, Form::Matrix, &[rows, cols]);
    x.rearranged(shape, move |index| [index[0] * down + index[1] * across][..].into()).into()
}

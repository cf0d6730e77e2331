//! One container after another.

use stanlift_ir::Int;

use super::{as_matrix, real_and_complex};
use crate::context::Context;
use crate::library::{Call, Registry};
use crate::value::{Dims, Form, Shape, Tensor, Val};

pub(super) fn register(registry: &mut Registry) {
    let signatures = |along, across| {
        real_and_complex(&format!(
            "(#real | #{along}, #{along}) => #{along}; (#{along}, #real) => #{along};
            (#matrix | #{across}, #matrix | #{across}) => #matrix"
        ))
    };
    registry.define("append_row", signatures("vector", "row_vector"), |call| append(call, Form::Vector, 0));
    registry.define("append_col", signatures("row_vector", "vector"), |call| append(call, Form::RowVector, 1));
    registry.define("append_array", "(T, T) => T for T in array[1..7] any", |call| {
        append_arrays(call.cx, call.tensor(0), call.tensor(1)).into()
    });
}

/// Joins vectors of the form `along` end to end, or else matrices in `dimension`.
fn append<'a>(call: &Call<'a>, along: Form, dimension: usize) -> Val<'a> {
    let parts = [call.tensor(0), call.tensor(1)];
    if parts.iter().any(|part| part.form == along) {
        let [a, b] = parts.map(|part| part.reshaped(along, &[part.count()]));
        return joined(call.cx, a.shape(), [&a, &b], 0).into();
    }
    let [a, b] = parts.map(as_matrix);
    let lines = ["columns", "rows"][dimension];
    let name = |which| format!("the number of {lines} of the {which} argument");
    call.require_equal((&name("first"), a.dims[1 - dimension]), (&name("second"), b.dims[1 - dimension]));
    joined(call.cx, a.shape(), [&a, &b], dimension).into()
}

fn append_arrays<'a>(cx: Context<'a>, a: &Tensor<'a>, b: &Tensor<'a>) -> Tensor<'a> {
    // An empty array goes with elements of any size.
    let element = |x: &Tensor<'a>| Shape { dims: x.dims[1..].into(), ..x.shape() };
    (a.dims[0].gt(0) & b.dims[0].gt(0)).when(|| {
        cx.require_same_sizes(("an element of the first array", &element(a)), ("one of the second", &element(b)));
    });
    let dims = a.dims.iter().zip(&b.dims).map(|(&of_a, &of_b)| a.dims[0].eq(0).select::<Int>(of_b, of_a)).collect();
    joined(cx, Shape { dims, ..a.shape() }, [a, b], 0)
}

/// `a` and then `b` along `dimension`, with the other sizes of `shape`.
fn joined<'a>(cx: Context<'a>, mut shape: Shape<'a>, [a, b]: [&Tensor<'a>; 2], dimension: usize) -> Tensor<'a> {
    shape.dims[dimension] = cx.checked_int(a.dims[dimension] + b.dims[dimension]);
    let whole = Tensor::allocate(shape);
    for (part, offset) in [(a, cx.b.int(0)), (b, a.dims[dimension])] {
        part.for_each(|index| {
            let mut place = Dims::from(index);
            place[dimension] = place[dimension] + offset;
            whole.set(&place, part.at(index));
        });
    }
    whole
}

//! Dot products, norms and distances.

use stanlift_ir::Real;

use crate::context::Domain;
use crate::library::containers::as_matrix;
use crate::library::operators::{broadcast, dot};
use crate::library::{Call, Registry};
use crate::value::{Form, Kind, Number, Shape, Tensor, Val};

const REAL_PAIR: &str = "(vector | row_vector, vector | row_vector) => real";
const NORM: &str = "(vector | row_vector | array[] real) => real";

pub(super) fn register(registry: &mut Registry) {
    let signatures = format!(
        "{REAL_PAIR}; (array[] T, array[] T) => T for T in real | complex;
        (complex_vector | complex_row_vector, complex_vector | complex_row_vector) => complex"
    );
    registry.define("dot_product", signatures, |call| {
        let (a, b) = (call.tensor(0), call.tensor(1));
        call.require_same_sizes(("argument 1", a), ("argument 2", b));
        dot(a, b).into()
    });
    let signatures = "(vector | row_vector) => real; (complex_vector | complex_row_vector) => complex";
    registry.define("dot_self", signatures, |call| squares(call.tensor(0)).sum().into());
    for (lines, form, result) in [("rows", Form::Vector, "vector"), ("columns", Form::RowVector, "row_vector")] {
        let signatures =
            |args| format!("({args}) => {result} for T in dense; ({args}) => complex_{result} for T in complex_dense");
        registry.define(format!("{lines}_dot_product"), signatures("T, T"), move |call| {
            let (a, b) = (call.tensor(0), call.tensor(1));
            line_sums(&broadcast(call.cx, [a, b], a.kind, |[a, b]| a * b), form)
        });
        registry.define(format!("{lines}_dot_self"), signatures("T"), move |call| {
            line_sums(&squares(call.tensor(0)), form)
        });
    }
    registry.define("norm1", NORM, |call| call.tensor(0).map(Kind::Real, |x| x.real().abs()).sum().into());
    registry.define("norm2", NORM, |call| squares(call.tensor(0)).sum().real().sqrt().into());
    registry.define("distance", REAL_PAIR, |call| squared_distance(call).sqrt().into());
    let signatures = format!("{REAL_PAIR}; (real, real) => real");
    registry.define("squared_distance", signatures, |call| squared_distance(call).into());
}

/// The square of each number's absolute value.
fn squares<'a>(x: &Tensor<'a>) -> Tensor<'a> {
    x.map(x.kind, |x| match x {
        Number::Complex(z) => z.re.square() + z.im.square(),
        _ => x.real().square(),
    })
}

/// The sum of each row as a vector, or of each column as a row vector.
fn line_sums<'a>(x: &Tensor<'a>, form: Form) -> Val<'a> {
    let lines = if form == Form::Vector { as_matrix(x) } else { as_matrix(x).transposed() };
    let shape = |form, size| Shape::new(x.builder, x.kind, form, &[size]);
    let line = shape(Form::Vector, lines.dims[1]);
    Tensor::lazy(shape(form, lines.dims[0]), move |index| {
        let i = index[0];
        lines.rearranged(line.clone(), move |j| [i, j[0]].into_iter().collect()).sum()
    })
    .into()
}

fn squared_distance<'a>(call: &Call<'a>) -> Real<'a> {
    let (a, b) = (call.tensor(0), call.tensor(1));
    if a.is_scalar() {
        call.require("the first argument", a.number(), Domain::Finite);
        call.require("the second argument", b.number(), Domain::Finite);
    }
    broadcast(call.cx, [a, b], Kind::Real, |[a, b]| (a - b).real().square()).sum().real()
}

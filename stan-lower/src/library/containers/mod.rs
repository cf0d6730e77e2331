//! Functions that measure, make and rearrange containers.

mod convert;
mod diagonal;
mod join;
mod make;
mod slice;
mod sort;
mod sparse;

use stanlift_ir::Int;

pub use convert::as_matrix;
pub use sort::sorted;

use super::{Call, Registry};
use crate::context::{Context, Domain};
use crate::value::{Form, Kind, Shape, Tensor, Val};

const REAL_OR_COMPLEX_VECTOR: &str = "vector | row_vector | complex_vector | complex_row_vector";

pub(super) fn register(registry: &mut Registry) {
    registry.define("rows", "(dense | complex_dense) => int", |call| as_matrix(&measured(call)).dims[0].into());
    registry.define("cols", "(dense | complex_dense) => int", |call| as_matrix(&measured(call)).dims[1].into());
    registry.define("size", "(array[0..7] any) => int", |call| {
        let x = measured(call);
        x.array_dims().first().copied().unwrap_or_else(|| x.count()).into()
    });
    let signatures = "(dense | complex_dense | array[1..9] any) => int";
    registry.define("num_elements", signatures, |call| measured(call).count().into());
    registry.define("dims", "(int | real | complex | dense | array[1..8] any) => array[] int", dims);
    let families = [
        convert::register,
        diagonal::register,
        join::register,
        make::register,
        slice::register,
        sort::register,
        sparse::register,
    ];
    families.into_iter().for_each(|register| register(registry));
}

/// The argument, whose checks are made although its numbers are not wanted.
fn measured<'a>(call: &Call<'a>) -> Tensor<'a> {
    call.tensor(0).reusable()
}

fn dims<'a>(call: &Call<'a>) -> Val<'a> {
    let (b, x) = (call.b, measured(call));
    let mut all = x.dims.clone();
    match x.form {
        Form::Vector => all.push(b.int(1)),
        Form::RowVector => all.insert(x.array_dims().len(), b.int(1)),
        Form::Scalar | Form::Matrix => {}
    }
    let rank = b.int(all.len() as i64);
    let sizes = Tensor::allocate(Shape::new(b, Kind::Int, Form::Scalar, &[rank]));
    (0..).zip(all).for_each(|(d, size)| sizes.set(&[b.int(d)], size));
    // The list ends at the first empty array, which has no element to measure.
    let ends = x.array_dims().iter().enumerate().rev();
    let length = ends.fold(rank, |length, (d, size)| size.eq(0).select(d as i64 + 1, length));
    sizes.selected(Shape::new(b, Kind::Int, Form::Scalar, &[length]), |index| index.into()).into()
}

/// The size that an argument asks for. Unlike in a declaration, a negative one only rejects the point.
pub(super) fn requested_size<'a>(cx: Context<'a>, size: Int<'a>) -> Int<'a> {
    cx.require("the size", size, Domain::NonNegative);
    size.max(0)
}

/// `real` signatures, and the same again with complex numbers. `#` marks each type that changes.
fn real_and_complex(signatures: &str) -> String {
    let complex = signatures.replace("#real", "complex").replace('#', "complex_");
    format!("{}; {complex}", signatures.replace('#', ""))
}

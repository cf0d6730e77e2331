//! Functions of a matrix's diagonal.

use smallvec::smallvec;

use super::{real_and_complex, requested_size};
use crate::context::Context;
use crate::library::Registry;
use crate::value::{Form, Shape, Tensor, Val};

pub(super) fn register(registry: &mut Registry) {
    registry.define("diagonal", real_and_complex("(#matrix) => #vector"), |call| {
        let x = call.tensor(0);
        let shape = Shape::new(call.b, x.kind, Form::Vector, &[x.dims[0].min(x.dims[1])]);
        x.selected(shape, |index| smallvec![index[0]; 2]).into()
    });
    registry.define("diag_matrix", real_and_complex("(#vector) => #matrix"), |call| diagonal_matrix(call.tensor(0)));
    registry.define("identity_matrix", "(int) => matrix", |call| {
        let one = call.b.real(1.0);
        diagonal_matrix(&Tensor::vector(requested_size(call.cx, call.int(0)), move |_| one))
    });
    registry.define("add_diag", real_and_complex("(#matrix, #real | #vector | #row_vector) => #matrix"), |call| {
        let (sum, addend) = (call.tensor(0).copied(), call.tensor(1));
        let length = sum.dims[0].min(sum.dims[1]);
        if let [size] = addend.dims[..] {
            call.require_equal(("the length of the diagonal", length), ("the size of the vector", size));
        }
        length.times(|i| sum.add(&[i, i], addend.at(&[i])));
        sum.into()
    });
    registry.define("diag_pre_multiply", real_and_complex("(#vector | #row_vector, #matrix) => #matrix"), |call| {
        scaled(call.cx, call.tensor(1), call.tensor(0), 0)
    });
    registry.define("diag_post_multiply", real_and_complex("(#matrix, #vector | #row_vector) => #matrix"), |call| {
        scaled(call.cx, call.tensor(0), call.tensor(1), 1)
    });
    registry.define("symmetrize_from_lower_tri", real_and_complex("(#matrix) => #matrix"), |call| {
        let x = call.tensor(0);
        call.require_equal(("the number of rows", x.dims[0]), ("the number of columns", x.dims[1]));
        let symmetric = x.copied();
        x.dims[0].times(|j| j.times(|i| symmetric.set(&[i, j], symmetric.at(&[j, i]).conjugate())));
        symmetric.into()
    });
}

fn diagonal_matrix<'a>(diagonal: &Tensor<'a>) -> Val<'a> {
    let size = diagonal.dims[0];
    let matrix = Tensor::zeros(Shape::new(diagonal.builder, diagonal.kind, Form::Matrix, &[size, size]));
    size.times(|i| matrix.set(&[i, i], diagonal.at(&[i])));
    matrix.into()
}

/// `matrix` with each row (`dimension` 0) or column (1) times its own factor.
fn scaled<'a>(cx: Context<'a>, matrix: &Tensor<'a>, factors: &Tensor<'a>, dimension: usize) -> Val<'a> {
    let lines = ["the number of rows", "the number of columns"][dimension];
    cx.require_equal(("the size of the vector", factors.dims[0]), (lines, matrix.dims[dimension]));
    let (matrix, factors) = (matrix.clone(), factors.reusable());
    Tensor::lazy(matrix.shape(), move |index| factors.at(&[index[dimension]]) * matrix.at(index)).into()
}

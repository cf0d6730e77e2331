//! Matrices in compressed sparse row form: the nonzero values, their columns, and where each row's values start.

use stanlift_ir::{Int, Real};

use crate::context::{Context, Domain};
use crate::library::{Call, Registry};
use crate::value::{Form, Kind, Shape, Tensor, Tree};

const SPARSE: &str = "int, int, vector, array[] int, array[] int";

pub(super) fn register(registry: &mut Registry) {
    registry.define("csr_extract", "(matrix) => tuple(vector, array[] int, array[] int)", |call| {
        Tree::Tuple(compress(call.tensor(0)).map(Tree::Leaf).into())
    });
    for (part, (letter, ty)) in [("w", "vector"), ("v", "array[] int"), ("u", "array[] int")].into_iter().enumerate() {
        registry.define(format!("csr_extract_{letter}"), format!("(matrix) => {ty}"), move |call| {
            compress(call.tensor(0))[part].clone().into()
        });
    }
    registry.define("csr_to_dense_matrix", format!("({SPARSE}) => matrix"), |call| {
        let sparse = Sparse::checked(call);
        let dense = Tensor::zeros(Shape::new(call.b, Kind::Real, Form::Matrix, &[sparse.rows, sparse.cols]));
        sparse.rows.times(|i| sparse.for_each_in_row(i, |j, value| dense.set(&[i, j], value)));
        dense.into()
    });
    registry.define("csr_matrix_times_vector", format!("({SPARSE}, vector) => vector"), |call| {
        let (b, sparse, x) = (call.b, Sparse::checked(call), call.tensor(5).reusable());
        call.require_equal(("the number of columns", sparse.cols), ("the size of the vector", x.dims[0]));
        let row_product = move |i| {
            let total = b.cell(b.real(0.0));
            sparse.for_each_in_row(i, |j, value| total.add(value * x.real(&[j])));
            total.get()
        };
        Tensor::vector(call.int(0).max(0), row_product).stored().into()
    });
}

/// The values, columns and row starts of a dense matrix.
fn compress<'a>(dense: &Tensor<'a>) -> [Tensor<'a>; 3] {
    let (b, dense) = (dense.builder, dense.reusable());
    let count = dense.map(Kind::Int, |x| x.real().ne(0.0)).sum().int();
    let sequence = |kind, form, size| Tensor::allocate(Shape::new(b, kind, form, &[size]));
    let (values, columns) = (sequence(Kind::Real, Form::Vector, count), sequence(Kind::Int, Form::Scalar, count));
    let starts = sequence(Kind::Int, Form::Scalar, dense.dims[0] + 1);
    let filled = b.cell(b.int(0));
    starts.set(&[b.int(0)], b.int(1));
    dense.dims[0].times(|i| {
        dense.dims[1].times(|j| {
            let (value, place) = (dense.real(&[i, j]), filled.get());
            value.ne(0.0).when(|| {
                values.set(&[place], value);
                columns.set(&[place], j + 1);
                filled.set(place + 1);
            });
        });
        starts.set(&[i + 1], filled.get() + 1);
    });
    [values, columns, starts]
}

/// A sparse matrix whose indices all lie inside it.
struct Sparse<'a> {
    rows: Int<'a>,
    cols: Int<'a>,
    values: Tensor<'a>,
    columns: Tensor<'a>,
    starts: Tensor<'a>,
}

impl<'a> Sparse<'a> {
    /// The matrix that a call's first five arguments describe.
    fn checked(call: &Call<'a>) -> Self {
        let [rows, cols] = [(0, "the number of rows"), (1, "the number of columns")].map(|(k, name)| {
            call.require(name, call.int(k), Domain::Positive);
            call.int(k).max(0)
        });
        let [values, columns, starts] = [2, 3, 4].map(|k| call.tensor(k).reusable());
        let sparse = Self { rows, cols, values, columns, starts };
        sparse.check_indices(call.cx);
        sparse
    }

    fn check_indices(&self, cx: Context<'a>) {
        let count = ("the number of values", self.values.dims[0]);
        cx.require_equal(count, ("the number of column indices", self.columns.dims[0]));
        cx.require_equal(("the number of row starts", self.starts.dims[0]), ("one more than the rows", self.rows + 1));
        cx.require_equal(count, ("one less than the last row start", self.start(self.rows)));
        self.rows.times(|i| {
            let (start, end) = (self.start(i), self.start(i + 1));
            let text = "row {} starts at {} and the next at {}, but starts must be positive and must not decrease";
            cx.fail_unless(start.ge(0) & start.le(end), text, &[i + 1, start + 1, end + 1].map(Into::into));
        });
        self.columns.for_each(|index| _ = cx.checked_index(self.columns.at(index).int(), self.cols));
    }

    fn start(&self, row: Int<'a>) -> Int<'a> {
        self.starts.at(&[row]).int() - 1
    }

    /// Runs `body` with the column, from 0, and the value of each entry of a row.
    fn for_each_in_row(&self, row: Int<'a>, body: impl FnOnce(Int<'a>, Real<'a>)) {
        let start = self.start(row);
        (self.start(row + 1) - start).times(|k| {
            body(self.columns.at(&[start + k]).int() - 1, self.values.real(&[start + k]));
        });
    }
}

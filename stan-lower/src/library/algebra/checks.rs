//! What functions require of a matrix. Each `name` is how messages refer to it, such as "the scale matrix".

use stanlift_ir::Real;

use crate::context::{Context, Domain};
use crate::value::{Number, Shape, Tensor};

/// How far an entry of a symmetric matrix may be from its mirror image.
const SYMMETRY_TOLERANCE: f64 = 1e-8;

/// Stops inference unless a matrix is square.
pub fn require_square<'a>(cx: Context<'a>, name: &str, matrix: &Shape<'a>) {
    let (rows, cols) = (matrix.dims[0], matrix.dims[1]);
    let text = format_args!("{name} has size {{}} x {{}}, but must be square");
    cx.fail_unless(rows.eq(cols), text, &[rows.into(), cols.into()]);
}

/// Stops inference unless `left`, a matrix or row vector, has a column for each row of `right`.
pub fn require_multiplicable<'a>(cx: Context<'a>, left: &Shape<'a>, right: &Shape<'a>) {
    let (columns, rows) = (left.dims[left.dims.len() - 1], right.dims[0]);
    cx.require_equal(("the number of columns on the left", columns), ("the number of rows on the right", rows));
}

/// Rejects the point unless every number of `x` is in `domain`.
pub fn require_each<'a>(cx: Context<'a>, name: &str, x: &Tensor<'a>, domain: Domain) {
    x.for_each(|index| cx.require(name, x.at(index), domain));
}

/// Requires a square matrix that is symmetric, and so has no NaN off its diagonal. Gives it back in storage.
pub fn require_symmetric<'a>(cx: Context<'a>, name: &str, matrix: &Tensor<'a>) -> Tensor<'a> {
    require_square(cx, name, matrix);
    let matrix = matrix.stored();
    matrix.dims[0].times(|j| {
        j.times(|i| {
            let gap = modulus(matrix.at(&[i, j]) - matrix.at(&[j, i]));
            let text = format_args!("{name} is not symmetric: its entry [{{}}, {{}}] is {{}} from its mirror image");
            cx.reject_unless(gap.le(SYMMETRY_TOLERANCE), text, &[(i + 1).into(), (j + 1).into(), gap.into()]);
        });
    });
    matrix
}

/// Rejects the point unless a matrix has only zeros above its diagonal. Gives it back in storage.
pub fn require_lower_triangular<'a>(cx: Context<'a>, name: &str, matrix: &Tensor<'a>) -> Tensor<'a> {
    let matrix = matrix.stored();
    matrix.dims[1].times(|j| {
        j.min(matrix.dims[0]).times(|i| {
            let entry = matrix.real(&[i, j]);
            let text = format_args!("{name} is not lower triangular: its entry [{{}}, {{}}] is {{}}");
            cx.reject_unless(entry.eq(0.0), text, &[(i + 1).into(), (j + 1).into(), entry.into()]);
        });
    });
    matrix
}

fn modulus(number: Number<'_>) -> Real<'_> {
    match number {
        Number::Complex(z) => (z.re.square() + z.im.square()).sqrt(),
        _ => number.real().abs(),
    }
}

//! Matrix decompositions and Fourier transforms.

use stanlift_ir::Int;
use stanlift_kernels::linalg::{
    EIGEN, EIGEN_COMPLEX, EIGEN_HERMITIAN, EIGEN_SYMMETRIC, FFT, QR, SCHUR, SVD, SVD_COMPLEX,
};

use super::checks::{require_square, require_symmetric};
use super::cholesky::cholesky;
use super::{columns, run};
use crate::context::Context;
use crate::library::Registry;
use crate::value::{Form, Kind, Shape, Tensor, Tree, Val};

type Decomposition<const N: usize> = for<'a> fn(Context<'a>, &Tensor<'a>) -> [Tensor<'a>; N];

pub(super) fn register(registry: &mut Registry) {
    const ANY: &str = "matrix | complex_matrix";
    registry.define("cholesky_decompose", "(matrix) => matrix", |call| {
        cholesky(call.cx, "the matrix", call.tensor(0)).into()
    });
    let names = ["eigenvectors", "eigenvalues"];
    define(registry, "eigendecompose", names, &[(ANY, ["complex_matrix", "complex_vector"])], eigen);
    let types = [("matrix", ["matrix", "vector"]), ("complex_matrix", ["complex_matrix", "complex_vector"])];
    define(registry, "eigendecompose_sym", ["eigenvectors_sym", "eigenvalues_sym"], &types, eigen_symmetric);
    let names = ["complex_schur_decompose_u", "complex_schur_decompose_t"];
    define(registry, "complex_schur_decompose", names, &[(ANY, ["complex_matrix"; 2])], schur);
    let types = [("matrix", ["matrix"; 2])];
    define(registry, "qr", ["qr_Q", "qr_R"], &types, |cx, x| qr(cx, x, x.dims[0]));
    define(registry, "qr_thin", ["qr_thin_Q", "qr_thin_R"], &types, |cx, x| qr(cx, x, x.dims[0].min(x.dims[1])));
    let types = ["matrix", "complex_matrix"].map(|matrix| (matrix, [matrix, "vector", matrix]));
    define(registry, "svd", ["svd_U", "singular_values", "svd_V"], &types, singular);

    for (prefix, inverse) in [("", false), ("inv_", true)] {
        registry.define(format!("{prefix}fft"), "(complex_vector) => complex_vector", move |call| {
            fourier(call.cx, call.tensor(0), inverse).into()
        });
        registry.define(format!("{prefix}fft2"), "(complex_matrix) => complex_matrix", move |call| {
            let along_rows = fourier(call.cx, &call.tensor(0).transposed(), inverse);
            fourier(call.cx, &along_rows.transposed(), inverse).into()
        });
    }
}

/// Defines the function `whole`, which gives a tuple of factors, and one function for each factor. `types` pairs types
/// of the argument with those of the factors.
fn define<const N: usize>(
    registry: &mut Registry,
    whole: &'static str,
    factors: [&'static str; N],
    types: &[(&str, [&str; N])],
    decompose: Decomposition<N>,
) {
    let signatures = |result: &dyn Fn(&[&str]) -> String| {
        types.iter().map(|(matrix, factors)| format!("({matrix}) => {}", result(factors))).collect::<Vec<_>>().join(";")
    };
    registry.define(whole, signatures(&|factors| format!("tuple({})", factors.join(", "))), move |call| {
        Tree::Tuple(decompose(call.cx, &square_if_empty(call.tensor(0))).map(Val::from).into())
    });
    for (k, name) in factors.into_iter().enumerate() {
        registry.define(name, signatures(&|factors| factors[k].to_owned()), move |call| {
            decompose(call.cx, &square_if_empty(call.tensor(0)))[k].clone().into()
        });
    }
}

/// The factors of any matrix without entries are those of the 0 x 0 one.
fn square_if_empty<'a>(x: &Tensor<'a>) -> Tensor<'a> {
    let is_empty = x.count().eq(0);
    x.resized(Shape { dims: x.dims.iter().map(|&size| is_empty.select(0, size)).collect(), ..x.shape() })
}

fn matrix<'a>(kind: Kind, rows: Int<'a>, cols: Int<'a>) -> Shape<'a> {
    Shape::new(rows.builder(), kind, Form::Matrix, &[rows, cols])
}

fn vector(kind: Kind, len: Int<'_>) -> Shape<'_> {
    Shape::new(len.builder(), kind, Form::Vector, &[len])
}

fn eigen<'a>(cx: Context<'a>, x: &Tensor<'a>) -> [Tensor<'a>; 2] {
    require_square(cx, "the matrix", x);
    let (kernel, n) = (if x.kind == Kind::Complex { &EIGEN_COMPLEX } else { &EIGEN }, x.dims[0]);
    run(cx, kernel, &[n], &[x], [x.with_kind(Kind::Complex), vector(Kind::Complex, n)])
}

fn eigen_symmetric<'a>(cx: Context<'a>, x: &Tensor<'a>) -> [Tensor<'a>; 2] {
    let x = require_symmetric(cx, "the matrix", x);
    let (kernel, n) = (if x.kind == Kind::Complex { &EIGEN_HERMITIAN } else { &EIGEN_SYMMETRIC }, x.dims[0]);
    let [vectors, values] = run(cx, kernel, &[n], &[&x], [x.shape(), vector(Kind::Real, n)]);
    [vectors, values.promoted(x.kind)]
}

fn schur<'a>(cx: Context<'a>, x: &Tensor<'a>) -> [Tensor<'a>; 2] {
    require_square(cx, "the matrix", x);
    let x = x.promoted(Kind::Complex);
    run(cx, &SCHUR, &[x.dims[0]], &[&x], [x.shape(), x.shape()])
}

/// `Q` has `inner` columns.
fn qr<'a>(cx: Context<'a>, x: &Tensor<'a>, inner: Int<'a>) -> [Tensor<'a>; 2] {
    let (m, n) = (x.dims[0], x.dims[1]);
    run(cx, &QR, &[m, n, inner], &[x], [matrix(Kind::Real, m, inner), matrix(Kind::Real, inner, n)])
}

/// The left singular vectors, the singular values from the largest down, and the right singular vectors.
pub fn singular<'a>(cx: Context<'a>, x: &Tensor<'a>) -> [Tensor<'a>; 3] {
    let (kernel, m, n) = (if x.kind == Kind::Complex { &SVD_COMPLEX } else { &SVD }, x.dims[0], x.dims[1]);
    let r = m.min(n);
    run(cx, kernel, &[m, n], &[x], [matrix(x.kind, m, r), vector(Kind::Real, r), matrix(x.kind, n, r)])
}

/// The transform of a vector, or of each column of a matrix.
fn fourier<'a>(cx: Context<'a>, x: &Tensor<'a>, inverse: bool) -> Tensor<'a> {
    let [transform] = run(cx, &FFT, &[x.dims[0], columns(x), cx.b.int(inverse.into())], &[x], [x.shape()]);
    transform
}

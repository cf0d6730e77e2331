//! The matrix product.

use stanlift_ir::Int;
use stanlift_kernels::linalg::MATMUL;

use crate::context::Context;
use crate::library::algebra::require_multiplicable;
use crate::value::{Complex, Form, Kind, Number, Shape, Tensor};

/// The longest inner dimension that is unrolled in a product with a vector, where passes can then see each row.
const MAX_UNROLLED_INNER: i64 = 6;

/// The most multiplications that are unrolled in any other product.
const MAX_UNROLLED_WORK: i64 = 64;

/// The product of a matrix or row vector and a matrix or vector, or of a vector and a row vector. It checks the sizes.
pub fn product<'a>(cx: Context<'a>, a: &Tensor<'a>, b: &Tensor<'a>) -> Tensor<'a> {
    let kind = a.kind.max(b.kind);
    if a.form == Form::Vector {
        let (a, b) = (a.reusable(), b.reusable());
        let shape = Shape::new(cx.b, kind, Form::Matrix, &[a.dims[0], b.dims[0]]);
        return Tensor::lazy(shape, move |index| a.at(&index[..1]) * b.at(&index[1..]));
    }
    let (outer_a, outer_b, inner) = (&a.dims[..a.dims.len() - 1], &b.dims[1..], b.dims[0]);
    require_multiplicable(cx, a, b);
    let form = match (a.form, b.form) {
        (Form::RowVector, Form::Vector) => return dot(a, b).into(),
        (Form::RowVector, _) => Form::RowVector,
        (_, form) => form,
    };
    let shape = Shape::new(cx.b, kind, form, &[outer_a, outer_b].concat());
    let is_tiny = |inner: i64| shape.count().known().is_some_and(|count| count * inner <= MAX_UNROLLED_WORK);
    match inner.known() {
        Some(inner)
            if (inner <= MAX_UNROLLED_INNER && form != Form::Matrix)
                || (inner <= MAX_UNROLLED_WORK && is_tiny(inner)) =>
        {
            unrolled(shape, a, b, inner)
        }
        _ => {
            let size = |outer: &[Int<'a>]| outer.first().copied().unwrap_or_else(|| cx.b.int(1));
            by_kernel(cx, shape, a, b, [size(outer_a), inner, size(outer_b)])
        }
    }
}

/// The sum of the products of corresponding numbers of two tensors, whose sizes have been checked to agree.
///
/// Stan conjugates the first tensor, in `dot_product` and in a row vector times a vector alike.
pub fn dot<'a>(a: &Tensor<'a>, b: &Tensor<'a>) -> Number<'a> {
    let (shape, a, b) = (a.with_kind(a.kind.max(b.kind)), a.clone(), b.clone());
    Tensor::lazy(shape, move |index| a.at(index).conjugate() * b.at(index)).sum()
}

fn unrolled<'a>(shape: Shape<'a>, a: &Tensor<'a>, b: &Tensor<'a>, inner: i64) -> Tensor<'a> {
    let (builder, kind) = (shape.builder, shape.kind);
    // A factor is read once for each row or column of the other.
    let shared = |factor: &Tensor<'a>, other: &Tensor<'a>| match other.form {
        Form::Matrix => factor.reusable(),
        _ => factor.clone(),
    };
    let (a, b) = (shared(a, b), shared(b, a));
    Tensor::lazy(shape, move |index| {
        let (row, column) = index.split_at(a.dims.len() - 1);
        let term = |k| {
            let k = [builder.int(k)];
            a.at(&[row, &k].concat()) * b.at(&[&k, column].concat())
        };
        (0..inner).map(term).reduce(|sum, term| sum + term).unwrap_or_else(|| kind.zero(builder))
    })
}

fn by_kernel<'a>(cx: Context<'a>, shape: Shape<'a>, a: &Tensor<'a>, b: &Tensor<'a>, sizes: [Int<'a>; 3]) -> Tensor<'a> {
    let real_product = |a: &Tensor<'a>, b: &Tensor<'a>| {
        let inputs = [a, b].map(|factor| factor.promoted(Kind::Real).buffer());
        let result = Tensor::allocate(shape.with_kind(Kind::Real));
        cx.kernel(&MATMUL, &sizes, &inputs, &[result.buffer()]);
        result
    };
    if shape.kind != Kind::Complex {
        return real_product(a, b);
    }
    let [[a_re, a_im], [b_re, b_im]] = [a, b].map(|factor| {
        let factor = factor.reusable();
        [factor.map(Kind::Real, |z| z.complex().re).stored(), factor.map(Kind::Real, |z| z.complex().im).stored()]
    });
    let [re_re, im_im, re_im, im_re] =
        [(&a_re, &b_re), (&a_im, &b_im), (&a_re, &b_im), (&a_im, &b_re)].map(|(a, b)| real_product(a, b));
    Tensor::view(shape, move |at| Complex { re: re_re.real(at) - im_im.real(at), im: re_im.real(at) + im_re.real(at) })
}

//! Cross products, quadratic forms, traces, powers and exponentials.

use stanlift_kernels::linalg::MATRIX_EXP;

use super::checks::{require_each, require_multiplicable, require_square, require_symmetric};
use super::{identity, run, symmetric};
use crate::context::{Context, Domain};
use crate::library::operators::{dot, product};
use crate::library::{Call, Registry};
use crate::value::{Form, Shape, Tensor, Val};

const QUADRATIC_FORM: &str = "(matrix, vector) => real; (matrix, matrix) => matrix";

pub(super) fn register(registry: &mut Registry) {
    registry.define("crossprod", "(matrix) => matrix", |call| {
        times_own_transpose(call.cx, &call.tensor(0).stored().transposed()).into()
    });
    registry.define("tcrossprod", "(matrix) => matrix", |call| times_own_transpose(call.cx, call.tensor(0)).into());
    registry.define("multiply_lower_tri_self_transpose", "(matrix) => matrix", |call| {
        let x = call.tensor(0).reusable();
        let lower = Tensor::matrix(x.dims[0], x.dims[1], move |i, j| i.ge(j).select(x.real(&[i, j]), 0.0));
        times_own_transpose(call.cx, &lower).into()
    });
    register_quadratic_forms(registry);
    register_traces(registry);
    registry.define("matrix_power", "(matrix, int) => matrix", power);
    registry.define("matrix_exp", "(matrix) => matrix", |call| exponential(call.cx, call.tensor(0)).into());
    registry.define("matrix_exp_multiply", "(matrix, matrix) => matrix", |call| {
        product(call.cx, &exponential(call.cx, call.tensor(0)), call.tensor(1)).into()
    });
    registry.define("scale_matrix_exp_multiply", "(real, matrix, matrix) => matrix", |call| {
        let (scale, x) = (call.real(0), call.tensor(1));
        let scaled = x.map(x.kind, move |x| scale * x.real());
        product(call.cx, &exponential(call.cx, &scaled), call.tensor(2)).into()
    });
}

fn register_quadratic_forms(registry: &mut Registry) {
    registry.define("quad_form", QUADRATIC_FORM, |call| quadratic_form(call.cx, call.tensor(0), call.tensor(1)).into());
    registry.define("quad_form_sym", QUADRATIC_FORM, |call| {
        require_multiplicable(call.cx, call.tensor(0), call.tensor(1));
        let a = require_symmetric(call.cx, "the matrix", call.tensor(0));
        let form = quadratic_form(call.cx, &a, call.tensor(1));
        if form.is_scalar() {
            return form.into();
        }
        let form = form.reusable();
        Tensor::matrix(form.dims[0], form.dims[1], move |i, j| 0.5 * (form.real(&[i, j]) + form.real(&[j, i]))).into()
    });
    registry.define("quad_form_diag", "(matrix, vector | row_vector) => matrix", |call| {
        let (a, scales) = (call.tensor(0).clone(), call.tensor(1).reusable());
        require_square(call.cx, "the matrix", &a);
        call.require_equal(("the number of rows", a.dims[0]), ("the size of the vector", scales.dims[0]));
        // Multiplying the scales first keeps a symmetric matrix exactly so.
        Tensor::matrix(a.dims[0], a.dims[1], move |i, j| scales.real(&[i]) * scales.real(&[j]) * a.real(&[i, j])).into()
    });
}

fn register_traces(registry: &mut Registry) {
    registry.define("trace", "(matrix) => real; (complex_matrix) => complex", |call| {
        let x = call.tensor(0);
        let diagonal = Shape::new(call.b, x.kind, Form::Vector, &[x.dims[0].min(x.dims[1])]);
        x.selected(diagonal, |index| [index[0]; 2].into_iter().collect()).sum().into()
    });
    registry.define("trace_dot", "(matrix, matrix) => real", |call| {
        let (a, b) = (call.tensor(0), call.tensor(1).transposed());
        call.require_same_sizes(("the first matrix", a), ("the transpose of the second", &b));
        dot(a, &b).into()
    });
    registry.define("trace_quad_form", "(matrix, vector | matrix) => real", |call| {
        let b = call.tensor(1).reusable();
        dot(&b, &square_times(call.cx, call.tensor(0), &b)).into()
    });
    registry.define("trace_gen_quad_form", "(matrix, matrix, matrix) => real", |call| {
        let (d, b) = (call.tensor(0), call.tensor(2).reusable());
        require_square(call.cx, "the first matrix", d);
        dot(&b, &product(call.cx, &square_times(call.cx, call.tensor(1), &b), d)).into()
    });
}

/// `x xᵀ`, which is exactly symmetric.
pub fn times_own_transpose<'a>(cx: Context<'a>, x: &Tensor<'a>) -> Tensor<'a> {
    let x = x.reusable();
    let square = product(cx, &x, &x.transposed());
    symmetric(x.dims[0], |i| square.real(&[i, i]), |i, j| square.real(&[i, j]))
}

/// `a b`, where `a` must be square.
fn square_times<'a>(cx: Context<'a>, a: &Tensor<'a>, b: &Tensor<'a>) -> Tensor<'a> {
    require_square(cx, "the matrix", a);
    product(cx, a, b)
}

/// `bᵀ a b`
fn quadratic_form<'a>(cx: Context<'a>, a: &Tensor<'a>, b: &Tensor<'a>) -> Tensor<'a> {
    let b = b.reusable();
    product(cx, &b.transposed(), &square_times(cx, a, &b))
}

fn exponential<'a>(cx: Context<'a>, x: &Tensor<'a>) -> Tensor<'a> {
    require_square(cx, "the matrix", x);
    let [result] = run(cx, &MATRIX_EXP, &[x.dims[0]], &[x], [x.shape()]);
    result
}

/// Raises a matrix to a power by repeated squaring.
fn power<'a>(call: &Call<'a>) -> Val<'a> {
    let (cx, square) = (call.cx, call.tensor(0).copied());
    require_square(cx, "the matrix", &square);
    cx.require("the power", call.int(1), Domain::NonNegative);
    require_each(cx, "an entry of the matrix", &square, Domain::Finite);
    let (result, remaining) = (identity(square.dims[0]), cx.b.cell(call.int(1)));
    let multiply = |x: &Tensor<'a>| x.assign(&product(cx, x, &square).stored());
    let step = || {
        let bits = remaining.get();
        (bits % 2).eq(1).when(|| multiply(&result));
        bits.gt(1).when(|| multiply(&square));
        remaining.set(bits / 2);
    };
    cx.b.repeat_while(|| remaining.get().gt(0), step);
    result.into()
}

//! Arithmetic, comparison and transposition.

mod product;

use stanlift_ir::{Bool, Int};

pub use product::{dot, product};

use super::{Call, Registry};
use crate::context::Context;
use crate::value::{Form, Kind, Number, Tensor, Val};

const SCALARS: &str = "(T, T) => T for T in int | real | complex";
const SCALAR_AND_DENSE: &str = "(real, T) => T for T in dense; (T, real) => T for T in dense;
    (complex, T) => T for T in complex_dense; (T, complex) => T for T in complex_dense";
const PRODUCTS: &str = "(vector, row_vector) => matrix; (row_vector, vector) => real;
    (row_vector, matrix) => row_vector; (matrix, T) => T for T in vector | matrix;
    (complex_vector, complex_row_vector) => complex_matrix; (complex_row_vector, complex_vector) => complex;
    (complex_row_vector, complex_matrix) => complex_row_vector;
    (complex_matrix, T) => T for T in complex_vector | complex_matrix";
const POWERS: &str = "binary; (T, complex | T) => T for T in array[0..8] complex | array[0..7] complex_dense;
    (complex, T) => T for T in array[0..8] complex | array[0..7] complex_dense";
const TRANSPOSES: &str = "(vector) => row_vector; (row_vector) => vector; (T) => T for T in matrix | complex_matrix;
    (complex_vector) => complex_row_vector; (complex_row_vector) => complex_vector";

type Arithmetic = for<'a> fn(Context<'a>, Number<'a>, Number<'a>) -> Number<'a>;

pub(super) fn register(registry: &mut Registry) {
    let multiply: Arithmetic = |cx, a, b| in_range(cx, a * b);
    let elementwise: [(&str, Arithmetic); 4] = [
        ("add", |cx, a, b| in_range(cx, a + b)),
        ("subtract", |cx, a, b| in_range(cx, a - b)),
        ("elt_multiply", multiply),
        ("elt_divide", divide),
    ];
    for (name, operator) in elementwise {
        let signatures = format!("{SCALARS}; {SCALAR_AND_DENSE}; (T, T) => T for T in dense | complex_dense");
        registry.define(name, signatures, move |call| arithmetic(call, operator));
    }
    registry.define("multiply", format!("{SCALARS}; {SCALAR_AND_DENSE}; {PRODUCTS}"), move |call| {
        match (call.tensor(0), call.tensor(1)) {
            (a, b) if a.is_scalar() || b.is_scalar() => arithmetic(call, multiply),
            (a, b) => product(call.cx, a, b).into(),
        }
    });
    registry.define("divide", format!("{SCALARS}; {SCALAR_AND_DENSE}"), |call| arithmetic(call, divide));
    registry.define("modulus", "(int, int) => int", |call| (call.int(0) % divisor(call.cx, call.int(1))).into());
    registry.define("pow", POWERS, power);
    registry.define("minus", "(T) => T for T in array[0..7] any", |call| {
        let (cx, x) = (call.cx, call.tensor(0));
        x.map(x.kind, move |x| in_range(cx, -x)).into()
    });
    registry.define("plus", "(T) => T for T in int | real | complex | dense", |call| call.args[0].value.clone());
    registry.define("transpose", TRANSPOSES, |call| call.tensor(0).transposed().into());
    register_logic(registry);
}

fn register_logic(registry: &mut Registry) {
    const ORDERED: &str = "(int | real, int | real) => int";
    const EQUATED: &str = "(int | real, int | real) => int; (complex, real | complex) => int";
    type Relation = for<'a> fn(Number<'a>, Number<'a>) -> Bool<'a>;
    let relations: [(&str, &str, Relation); 8] = [
        ("logical_lt", ORDERED, less),
        ("logical_lte", ORDERED, at_most),
        ("logical_gt", ORDERED, |a, b| less(b, a)),
        ("logical_gte", ORDERED, |a, b| at_most(b, a)),
        ("logical_eq", EQUATED, equal),
        ("logical_neq", EQUATED, |a, b| !equal(a, b)),
        ("logical_and", "(int, int) => int", |a, b| a.int().ne(0) & b.int().ne(0)),
        ("logical_or", "(int, int) => int", |a, b| a.int().ne(0) | b.int().ne(0)),
    ];
    for (name, signatures, holds) in relations {
        registry.define(name, signatures, move |call| holds(call.tensor(0).number(), call.tensor(1).number()).into());
    }
    registry.define("logical_negation", "(int) => int", |call| call.int(0).eq(0).into());
}

/// The lazy tensor of `f` of corresponding numbers. A scalar goes with every number, and other sizes must agree.
pub fn broadcast<'a, const N: usize, R: Into<Number<'a>>>(
    cx: Context<'a>,
    operands: [&Tensor<'a>; N],
    kind: Kind,
    f: impl Fn([Number<'a>; N]) -> R + 'a,
) -> Tensor<'a> {
    // An array of ints can stand beside a vector or matrix, which then gives the result its form.
    let leader = (0..N).rev().max_by_key(|&k| (operands[k].form != Form::Scalar, operands[k].dims.len())).unwrap_or(0);
    let shape = operands[leader].with_kind(kind);
    for k in (0..N).filter(|&k| k != leader && !operands[k].is_scalar()) {
        let name = |k: usize| format!("argument {}", k + 1);
        cx.require_same_sizes((&name(k), operands[k]), (&name(leader), &shape));
    }
    let operands = operands.map(Tensor::clone);
    Tensor::lazy(shape, move |index| f(operands.each_ref().map(|operand| operand.at(index))))
}

/// `number`, checked for overflow if it is an int.
pub fn in_range<'a>(cx: Context<'a>, number: Number<'a>) -> Number<'a> {
    if let Number::Int(n) = number { cx.checked_int(n).into() } else { number }
}

/// `a < b`, for ints and reals.
pub fn less<'a>(a: Number<'a>, b: Number<'a>) -> Bool<'a> {
    if let (Number::Int(a), Number::Int(b)) = (a, b) { a.lt(b) } else { a.real().lt(b.real()) }
}

fn at_most<'a>(a: Number<'a>, b: Number<'a>) -> Bool<'a> {
    if let (Number::Int(a), Number::Int(b)) = (a, b) { a.le(b) } else { a.real().le(b.real()) }
}

fn equal<'a>(a: Number<'a>, b: Number<'a>) -> Bool<'a> {
    match a.kind().max(b.kind()) {
        Kind::Int => a.int().eq(b.int()),
        Kind::Real => a.real().eq(b.real()),
        Kind::Complex => a.complex().re.eq(b.complex().re) & a.complex().im.eq(b.complex().im),
    }
}

fn arithmetic<'a>(call: &Call<'a>, operator: Arithmetic) -> Val<'a> {
    let (cx, a, b) = (call.cx, call.tensor(0), call.tensor(1));
    broadcast(cx, [a, b], a.kind.max(b.kind), move |[a, b]| operator(cx, a, b)).into()
}

fn divide<'a>(cx: Context<'a>, a: Number<'a>, b: Number<'a>) -> Number<'a> {
    let (Number::Int(a), Number::Int(b)) = (a, b) else { return a / b };
    let quotient = a / divisor(cx, b);
    // Only a division by −1 can overflow.
    if b.gt(0).known() == Some(true) { quotient.into() } else { cx.checked_int(quotient).into() }
}

fn divisor<'a>(cx: Context<'a>, n: Int<'a>) -> Int<'a> {
    cx.reject_unless(n.ne(0), "an int cannot be divided by 0", &[]);
    n
}

fn power<'a>(call: &Call<'a>) -> Val<'a> {
    let (base, exponent) = (call.tensor(0), call.tensor(1));
    match base.kind {
        Kind::Complex => broadcast(call.cx, [base, exponent], Kind::Complex, |[z, w]| z.complex().pow(w.complex())),
        _ => broadcast(call.cx, [base, exponent], Kind::Real, |[x, p]| x.real().pow(p.real())),
    }
    .into()
}

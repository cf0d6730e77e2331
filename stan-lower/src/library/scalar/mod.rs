//! Constants, and functions of scalars, most of which apply to each number of a container.

mod binary;
mod complex;
mod hypergeometric;
mod unary;

use std::f64::consts::{E, PI, SQRT_2};

use stanlift_ir::Real;

use super::Registry;
use super::operators::broadcast;
use crate::context::{Context, Domain};
use crate::value::Kind;

const CONSTANTS: [(&str, f64); 7] = [
    ("e", E),
    ("pi", PI),
    ("sqrt2", SQRT_2),
    ("machine_precision", f64::EPSILON),
    ("not_a_number", f64::NAN),
    ("positive_infinity", f64::INFINITY),
    ("negative_infinity", f64::NEG_INFINITY),
];

pub(super) fn register(registry: &mut Registry) {
    for (name, value) in CONSTANTS {
        registry.define(name, "() => real", move |call| call.b.real(value).into());
    }
    unary::register(registry);
    binary::register(registry);
    complex::register(registry);
    hypergeometric::register(registry);

    let signatures = "(T | real, T | real, T) => T for T in real | dense; (T | real, T, real) => T for T in dense;
        (T, real, real) => T for T in dense";
    registry.define("fma", signatures, |call| {
        broadcast(call.cx, [0, 1, 2].map(|k| call.tensor(k)), Kind::Real, |[x, y, z]| x * y + z).into()
    });
    registry.define("inc_beta", "(real, real, real) => real", |call| {
        let [a, b, x] = [0, 1, 2].map(|k| call.real(k));
        call.require("the first shape", a, Domain::NonNegative);
        call.require("the second shape", b, Domain::NonNegative);
        call.require("the sum of the shapes", a + b, Domain::Positive);
        call.require("the upper limit", x, Domain::Probability);
        a.inc_beta(b, x).into()
    });
    registry.define("inv_inc_beta", "(real, real, real) => real", |call| {
        let [a, b, p] = [0, 1, 2].map(|k| call.real(k));
        call.require("the first shape", a, Domain::Positive);
        call.require("the second shape", b, Domain::Positive);
        call.require("the probability", p, Domain::Probability);
        a.inv_inc_beta(b, p).into()
    });
}

/// `x`, after rejecting the point if it is below `low`. NaN passes.
fn not_below<'a>(cx: Context<'a>, name: &str, x: Real<'a>, low: f64) -> Real<'a> {
    cx.reject_unless(!x.lt(low), format_args!("{name} is {{}}, but must be at least {low}"), &[x.into()]);
    x
}

/// `x`, after rejecting the point if it is above `high`. NaN passes.
fn not_above<'a>(cx: Context<'a>, name: &str, x: Real<'a>, high: f64) -> Real<'a> {
    cx.reject_unless(!x.gt(high), format_args!("{name} is {{}}, but must be at most {high}"), &[x.into()]);
    x
}

/// `x`, after rejecting the point unless it is in `domain`.
fn within<'a>(cx: Context<'a>, name: &str, x: Real<'a>, domain: Domain) -> Real<'a> {
    cx.require(name, x, domain);
    x
}

//! Functions of one number.

use std::f64::consts::{E, LN_2, LN_10};

use stanlift_ir::{Bool, Real};

use super::{complex, not_above, not_below, within};
use crate::context::{Context, Domain};
use crate::library::{Call, Registry, math};
use crate::value::{Kind, Number, Val};

type Function = for<'a> fn(Context<'a>, Real<'a>) -> Real<'a>;

const X: &str = "the argument";

const FUNCTIONS: &[(&str, Function)] = &[
    ("floor", |_, x| x.floor()),
    ("ceil", |_, x| x.ceil()),
    ("round", |_, x| x.round()),
    ("trunc", |_, x| x.trunc()),
    ("square", |_, x| x.square()),
    ("sqrt", |_, x| x.sqrt()),
    ("cbrt", |_, x| x.cbrt()),
    ("inv", |_, x| 1.0 / x),
    ("inv_sqrt", |_, x| 1.0 / x.sqrt()),
    ("inv_square", |_, x| 1.0 / x.square()),
    ("exp", |_, x| x.exp()),
    ("exp2", |_, x| x.exp2()),
    ("expm1", |_, x| x.expm1()),
    ("log", |_, x| x.log()),
    ("log2", |_, x| x.log2()),
    ("log10", |_, x| x.log10()),
    ("log1p", |cx, x| not_below(cx, X, x, -1.0).log1p()),
    ("log1m", |cx, x| math::log1m(not_above(cx, X, x, 1.0))),
    ("log1p_exp", |_, x| math::log1p_exp(x)),
    ("log1m_exp", |_, x| x.log1m_exp()),
    ("sin", |_, x| x.sin()),
    ("cos", |_, x| x.cos()),
    ("tan", |_, x| x.tan()),
    ("asin", |_, x| x.asin()),
    ("acos", |_, x| x.acos()),
    ("atan", |_, x| x.atan()),
    ("sinh", |_, x| x.sinh()),
    ("cosh", |_, x| x.cosh()),
    ("tanh", |_, x| x.tanh()),
    ("asinh", |_, x| x.asinh()),
    ("acosh", |cx, x| not_below(cx, X, x, 1.0).acosh()),
    ("atanh", |cx, x| between(cx, x, -1.0, 1.0).atanh()),
    ("logit", |_, p| math::logit(p)),
    ("inv_logit", |_, x| math::inv_logit(x)),
    ("log_inv_logit", |_, x| math::log_inv_logit(x)),
    ("log1m_inv_logit", |_, x| math::log1m_inv_logit(x)),
    // The cap changes no value, and keeps an infinite `exp` out of the derivative.
    ("inv_cloglog", |_, x| -(-x.min(40.0).exp()).expm1()),
    ("erf", |_, x| x.erf()),
    ("erfc", |_, x| x.erfc()),
    ("inv_erfc", |cx, p| between(cx, p, 0.0, 2.0).inv_erfc()),
    ("Phi", |cx, x| math::phi(within(cx, X, x, Domain::NotNan))),
    ("Phi_approx", |_, x| math::inv_logit(x * (0.07056 * x.square() + 1.5976))),
    ("inv_Phi", normal_quantile),
    ("std_normal_qf", normal_quantile),
    ("std_normal_log_qf", |cx, x| not_above(cx, X, within(cx, X, x, Domain::NotNan), 0.0).inv_log_phi()),
    ("tgamma", gamma),
    ("lgamma", |_, x| x.lgamma()),
    ("digamma", |_, x| x.digamma()),
    ("trigamma", |_, x| x.trigamma()),
    ("lambert_w0", |cx, x| not_below(cx, X, within(cx, X, x, Domain::NotNan), -1.0 / E).lambert_w0()),
    ("lambert_wm1", |cx, x| between(cx, within(cx, X, x, Domain::NotNan), -1.0 / E, 0.0).lambert_wm1()),
];

pub(super) fn register(registry: &mut Registry) {
    for &(name, f) in FUNCTIONS {
        let extension = complex::extension(name);
        // Without an argument, the logarithm to a base is the natural logarithm of that base.
        let constant = [("log2", LN_2), ("log10", LN_10)].into_iter().find(|&(base, _)| base == name);
        let signatures = [Some("unary"), extension.map(|_| "(complex) => complex"), constant.map(|_| "() => real")];
        let signatures = signatures.into_iter().flatten().collect::<Vec<_>>().join("; ");
        registry.define(name, signatures, move |call| match (constant, extension) {
            (Some((_, value)), _) if call.args.is_empty() => call.b.real(value).into(),
            (_, Some(f)) if call.tensor(0).kind == Kind::Complex => f(call.tensor(0).number().complex()).into(),
            _ => {
                let cx = call.cx;
                call.tensor(0).map(Kind::Real, move |x| f(cx, x.real())).into()
            }
        });
    }
    let signatures = "(T) => T for T in array[0..7] int;
        (T) => real(T) for T in array[0..7] (real | dense | complex | complex_dense)";
    registry.define("abs", signatures, absolute);
    registry.define("to_int", "(T) => int(T) for T in array[0..7] (int | real)", to_int);
    registry.define("step", "(real) => real", |call| call.real(0).lt(0.0).select::<Real>(0.0, 1.0).into());
    registry.define("int_step", "(int | real) => int", |call| call.real(0).gt(0.0).into());
    registry.define("is_inf", "(real) => int", |call| call.real(0).abs().eq(f64::INFINITY).into());
    registry.define("is_nan", "(real) => int", |call| call.real(0).is_nan().into());
}

/// Whether `x` is 0 or a negative whole number.
fn is_pole(x: Real<'_>) -> Bool<'_> {
    x.le(0.0) & x.eq(x.floor())
}

fn between<'a>(cx: Context<'a>, x: Real<'a>, low: f64, high: f64) -> Real<'a> {
    not_above(cx, X, not_below(cx, X, x, low), high)
}

fn normal_quantile<'a>(cx: Context<'a>, p: Real<'a>) -> Real<'a> {
    within(cx, X, p, Domain::Probability).inv_phi()
}

fn gamma<'a>(cx: Context<'a>, x: Real<'a>) -> Real<'a> {
    cx.reject_unless(!is_pole(x), "the argument is {}, but cannot be 0 or a negative whole number", &[x.into()]);
    x.tgamma()
}

fn absolute<'a>(call: &Call<'a>) -> Val<'a> {
    let (cx, x) = (call.cx, call.tensor(0));
    let absolute = move |x| match x {
        Number::Int(n) => Number::Int(cx.checked_int(n.max(-n))),
        Number::Real(x) => x.abs().into(),
        Number::Complex(z) => z.abs().into(),
    };
    x.map(x.kind.min(Kind::Real), absolute).into()
}

fn to_int<'a>(call: &Call<'a>) -> Val<'a> {
    let cx = call.cx;
    let whole_part = move |x| match x {
        Number::Real(x) => {
            let fits = x.ge(f64::from(i32::MIN)) & x.le(f64::from(i32::MAX));
            cx.reject_unless(fits, "the argument is {}, which does not fit in an int", &[x.into()]);
            x.to_int()
        }
        _ => x.int(),
    };
    call.tensor(0).map(Kind::Int, whole_part).into()
}

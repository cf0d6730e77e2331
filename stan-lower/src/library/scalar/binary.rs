//! Functions of two numbers.

use stanlift_ir::{Bool, Int, Real};

use super::{not_above, not_below, within};
use crate::context::{Context, Domain};
use crate::library::operators::broadcast;
use crate::library::{Registry, math};
use crate::value::{Kind, Number};

const FIRST: &str = "the first argument";
const SECOND: &str = "the second argument";

const ANY: &str = "binary";
const REALS: &str = "(T, real | T) => T for T in array[0..8] real | array[0..7] dense;
    (real, T) => T for T in array[0..8] real | array[0..7] dense";
const INTS: &str = "(T, int | T) => T for T in array[0..7] int; (int, T) => T for T in array[0..7] int";
const INT_THEN_REAL: &str = "(int | int(T), T) => T for T in array[0..8] real | array[0..7] dense;
    (int(T), real) => T for T in array[0..7] real";
const REAL_THEN_INT: &str = "(T, int | int(T)) => T for T in array[0..8] real | array[0..7] dense;
    (real, int(T)) => T for T in array[0..7] real";

type Function = for<'a> fn(Context<'a>, Real<'a>, Real<'a>) -> Real<'a>;
type Comparison = for<'a> fn(Real<'a>, Real<'a>) -> Bool<'a>;
type WithInt = for<'a> fn(Context<'a>, Int<'a>, Real<'a>) -> Real<'a>;

const FUNCTIONS: &[(&str, &str, Function)] = &[
    ("atan2", ANY, |_, y, x| y.atan2(x)),
    ("hypot", ANY, |_, x, y| x.hypot(y)),
    ("fmod", ANY, |_, x, y| x.fmod(y)),
    ("fdim", ANY, |_, x, y| x.le(y).select(0.0, x - y)),
    ("lmultiply", ANY, |_, x, y| x * (x.eq(0.0) & y.eq(0.0)).select::<Real>(1.0, y).log()),
    ("log_diff_exp", ANY, |_, x, y| math::log_diff_exp(x, y)),
    ("log_inv_logit_diff", ANY, |_, x, y| math::log_inv_logit(x) + math::log1m_inv_logit(y) + (y - x).log1m_exp()),
    ("beta", ANY, beta),
    ("lbeta", ANY, |cx, a, b| not_below(cx, FIRST, a, 0.0).lbeta(not_below(cx, SECOND, b, 0.0))),
    ("lchoose", ANY, log_choose),
    ("log_rising_factorial", ANY, |cx, x, n| positive(cx, x, n).log_rising_factorial(n)),
    ("log_falling_factorial", ANY, |cx, x, n| (positive(cx, x, n) - n + 1.0).log_rising_factorial(n)),
    ("log_modified_bessel_first_kind", ANY, |cx, order, x| {
        let order = not_below(cx, FIRST, within(cx, FIRST, order, Domain::NotNan), -1.0);
        order.log_bessel_i(within(cx, SECOND, x, Domain::NonNegative))
    }),
    ("gamma_p", REALS, |cx, a, x| positive(cx, a, x).gamma_p(not_below(cx, SECOND, x, 0.0))),
    ("gamma_q", REALS, |cx, a, x| positive(cx, a, x).gamma_q(not_below(cx, SECOND, x, 0.0))),
    ("owens_t", REALS, |_, h, a| h.owens_t(a)),
    ("ldexp", REAL_THEN_INT, |_, x, n| {
        // Three steps reach from the smallest real to the largest without an infinite factor.
        let n = n.max(-3000.0).min(3000.0);
        let third = (n / 3.0).trunc();
        x * third.exp2() * third.exp2() * (n - 2.0 * third).exp2()
    }),
];

const WITH_INT: &[(&str, WithInt)] = &[
    ("bessel_first_kind", |cx, n, x| n.to_real().bessel_j(within(cx, SECOND, x, Domain::NotNan))),
    ("bessel_second_kind", |cx, n, x| n.to_real().bessel_y(not_below(cx, SECOND, x, 0.0))),
    ("modified_bessel_first_kind", |cx, n, x| n.to_real().bessel_i(within(cx, SECOND, x, Domain::NotNan))),
    ("modified_bessel_second_kind", |cx, n, x| n.to_real().bessel_k(not_below(cx, SECOND, x, 0.0))),
    ("binary_log_loss", |cx, y, p| -y.ne(0).branch(|| p.log(), || math::log1m(not_above(cx, SECOND, p, 1.0)))),
    ("lmgamma", |_, k, x| math::lmgamma(k, x)),
];

pub(super) fn register(registry: &mut Registry) {
    for &(name, signatures, f) in FUNCTIONS {
        define(registry, name, signatures.into(), Some(Kind::Real), move |cx, x, y| f(cx, x.real(), y.real()).into());
    }
    for &(name, f) in WITH_INT {
        define(registry, name, INT_THEN_REAL.into(), Some(Kind::Real), move |cx, n, x| f(cx, n.int(), x.real()).into());
    }
    define_extreme(registry, "fmax", |x, y| x.gt(y), |x, y| x.ge(y));
    define_extreme(registry, "fmin", |x, y| x.lt(y), |x, y| x.le(y));
    define(registry, "choose", INTS.into(), None, |cx, n, k| choose(cx, n.int(), k.int()).into());
    for (name, falling) in [("rising_factorial", false), ("falling_factorial", true)] {
        define(registry, name, format!("{INTS}; {REAL_THEN_INT}"), None, move |cx, x, n| {
            cx.require(FIRST, x, Domain::NotNan);
            cx.require(SECOND, n, Domain::NonNegative);
            let lowest = if falling { x.real() - (n.int() - 1) } else { x.real() };
            let product = lowest.rising_factorial(n.real());
            if x.kind() == Kind::Int { cx.checked_int(product.round().to_int()).into() } else { product.into() }
        });
    }
}

/// Defines a vectorised function. Without a `kind`, its result has the kind of its first argument.
fn define(
    registry: &mut Registry,
    name: &'static str,
    signatures: String,
    kind: Option<Kind>,
    f: impl for<'a> Fn(Context<'a>, Number<'a>, Number<'a>) -> Number<'a> + Copy + Send + Sync + 'static,
) {
    registry.define(name, signatures, move |call| {
        let (cx, x, y) = (call.cx, call.tensor(0), call.tensor(1));
        broadcast(cx, [x, y], kind.unwrap_or(x.kind), move |[x, y]| f(cx, x, y)).into()
    });
}

/// The first argument, which must be positive unless either is NaN.
fn positive<'a>(cx: Context<'a>, first: Real<'a>, second: Real<'a>) -> Real<'a> {
    let text = "the first argument is {}, but must be positive";
    cx.reject_unless(!first.le(0.0) | second.is_nan(), text, &[first.into()]);
    first
}

/// Defines the choice of the argument that beats the other, or that is not NaN. At a tie, the derivative goes to the
/// second unless that is data.
fn define_extreme(registry: &mut Registry, name: &'static str, beats: Comparison, beats_or_ties: Comparison) {
    registry.define(name, ANY, move |call| {
        let wins = if call.args[1].varies { beats } else { beats_or_ties };
        let choose = move |numbers: [_; 2]| {
            let [x, y] = numbers.map(Number::real);
            (wins(x, y) | y.is_nan()).select::<Real>(x, y)
        };
        broadcast(call.cx, [call.tensor(0), call.tensor(1)], Kind::Real, choose).into()
    });
}

fn beta<'a>(_: Context<'a>, a: Real<'a>, b: Real<'a>) -> Real<'a> {
    (a.gt(0.0) & b.gt(0.0)).branch(|| a.lbeta(b), || a.lgamma() + b.lgamma() - (a + b).lgamma()).exp()
}

fn log_choose<'a>(cx: Context<'a>, n: Real<'a>, k: Real<'a>) -> Real<'a> {
    let rest = not_below(cx, FIRST, n, -1.0) - not_below(cx, SECOND, k, -1.0);
    not_below(cx, "the first argument less the second", rest, -1.0);
    let general = || {
        let value = -(rest + 1.0).lbeta(k + 1.0) - n.log1p();
        // There is exactly one way to choose none or all.
        value - (k.eq(0.0) | rest.eq(0.0)).select::<Real>(value.detach(), 0.0)
    };
    n.eq(-1.0).branch(|| k.eq(0.0).select(0.0, f64::INFINITY), general)
}

fn choose<'a>(cx: Context<'a>, n: Int<'a>, k: Int<'a>) -> Int<'a> {
    cx.require(FIRST, n, Domain::NonNegative);
    cx.require(SECOND, k, Domain::NonNegative);
    // Known arguments fold to a known result, which can be a size.
    let ways = k.gt(n).branch(|| cx.b.real(0.0), || log_choose(cx, n.to_real(), k.to_real()).exp().round());
    cx.reject_unless(ways.le(f64::from(i32::MAX)), "the result, {}, is too large for an int", &[ways.into()]);
    ways.to_int()
}

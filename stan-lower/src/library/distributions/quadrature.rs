//! Sums and integrals of functions that are known by their logarithms.

use std::f64::consts::PI;

use stanlift_ir::{Buffer, Real};

use crate::library::math::log_sum_exp;

/// The log of the total mass of the whole numbers from `first` to `last`.
pub(super) fn log_total<'a>(first: Real<'a>, last: Real<'a>, log_mass: impl FnOnce(Real<'a>) -> Real<'a>) -> Real<'a> {
    let b = first.builder();
    let total = b.cell(b.real(f64::NEG_INFINITY));
    (last - first + 1.0).to_int().times(|k| total.set(log_sum_exp(total.get(), log_mass(first + k))));
    total.get()
}

/// The log mean of `exp(f)` over an interval, by the Gauss–Legendre rule of `order` points.
pub(super) fn log_mean<'a>(
    order: u8,
    start: Real<'a>,
    width: Real<'a>,
    f: impl FnOnce(Real<'a>) -> Real<'a>,
) -> Real<'a> {
    let b = start.builder();
    let [nodes, log_weights] = [(); 2].map(|()| Buffer::<Real>::new(b.int(order.into())));
    for k in 0..order {
        let (node, weight) = gauss_legendre(order, k);
        nodes.set(i64::from(k), node);
        log_weights.set(i64::from(k), weight.ln());
    }
    log_total(b.real(0.0), b.real(f64::from(order - 1)), |k| {
        log_weights.get(k.to_int()) + f(start + width * nodes.get(k.to_int()))
    })
}

/// Node `k` on the unit interval, with its weight: a root of the Legendre polynomial, by Newton's method.
fn gauss_legendre(order: u8, k: u8) -> (f64, f64) {
    let n = f64::from(order);
    let (mut x, mut slope) = ((PI * (f64::from(k) + 0.75) / (n + 0.5)).cos(), 0.0);
    for _ in 0..6 {
        let raise = |(last, before), j| (((2.0 * j - 1.0) * x * last - (j - 1.0) * before) / j, last);
        let (value, before): (f64, f64) = (1..=order).map(f64::from).fold((1.0, 0.0), raise);
        slope = n * (x * value - before) / (x * x - 1.0);
        x -= value / slope;
    }
    (0.5 * (1.0 + x), 1.0 / ((1.0 - x * x) * slope * slope))
}

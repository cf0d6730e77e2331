//! The time at which a Wiener process with drift first reaches the upper of two boundaries.
//!
//! Series are summed to full precision and integrals by fixed rules, so a tolerance argument is not needed.

use std::f64::consts::{LN_2, PI};

use stanlift_ir::Real;
use stanlift_kernels::special::LN_SQRT_2PI;

use super::broadcast::Role::{Bias, BiasSpread, Delay, DelaySpread, Drift, DriftSpread, Separation, Variate};
use super::broadcast::{Argument, Broadcast};
use super::density::require_below;
use super::quadrature::{log_mean, log_total};
use crate::context::Domain::{Finite, NonNegativeFinite, Positive, PositiveFinite, Probability};
use crate::library::math::{log_diff_exp, log_sum_exp, log1m};
use crate::library::{Call, Operand, Registry};

/// Below this scaled time a few images of the start suffice; above it, a few eigenfunctions.
const EARLY: f64 = 0.3;
/// From this scaled time on, the eigenfunctions lose fewer digits of an upper tail than a complement may.
const EARLY_FOR_UPPER_TAIL: f64 = 0.05;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quantity {
    Density,
    LowerTail,
    UpperTail,
}

pub(super) fn register(registry: &mut Registry) {
    let alike = |count: usize| {
        let types = vec!["T"; count].join(", ");
        format!("({types}) => real for T in real | vector; ({types}, real) => real for T in real | vector")
    };
    let density = format!("(reals, reals, reals, reals, reals) => real; {}; {}", alike(6), alike(8));
    registry.define("wiener_lpdf", density, |call| lower(call, Quantity::Density).into());
    for (name, tail) in [("wiener_lcdf_unnorm", Quantity::LowerTail), ("wiener_lccdf_unnorm", Quantity::UpperTail)] {
        registry.define(name, format!("{}; {}", alike(5), alike(8)), move |call| lower(call, tail).into());
    }
}

fn lower<'a>(call: &Call<'a>, quantity: Quantity) -> Real<'a> {
    let given = match (call.args.len(), quantity) {
        (8.., _) => 8,
        (6.., Quantity::Density) => 6,
        _ => 5,
    };
    let classic = quantity == Quantity::Density && given == 5;
    let roles = [
        (Variate, if classic { Positive } else { PositiveFinite }),
        (Separation, PositiveFinite),
        (Delay, if classic { PositiveFinite } else { NonNegativeFinite }),
        (Bias, Probability),
        (Drift, Finite),
        (DriftSpread, NonNegativeFinite),
        (BiasSpread, Probability),
        (DelaySpread, NonNegativeFinite),
    ];
    let zero = Operand { value: call.b.real(0.0).into(), varies: false };
    let operands = call.args[..given].iter().chain([&zero; 3]);
    let arguments =
        roles.into_iter().zip(operands).map(|((role, domain), operand)| Argument::new(role, domain, operand));
    Broadcast::new(call.cx, arguments.collect()).sum(|row| {
        let [y, separation, delay, bias, drift, drift_spread, bias_spread, delay_spread] =
            std::array::from_fn(|k| row[k]);
        require_below(call.cx, Delay.name(), delay, y);
        if !classic {
            call.require("the lowest starting point", bias - 0.5 * bias_spread, Positive);
            require_below(call.cx, "the highest starting point", bias + 0.5 * bias_spread, 1.0);
        }
        if quantity == Quantity::Density && call.drops_term_of(0..given) {
            return Vec::new();
        }
        let per_time = 1.0 / separation.square();
        let jacobian = if quantity == Quantity::Density { -2.0 * separation.log() } else { call.b.real(0.0) };
        let passage = Passage { time: (y - delay) * per_time, distance: 1.0 - bias, drift: drift * separation };
        let mean = passage.over_distances(bias_spread, |passage| {
            passage.over_times(delay_spread * per_time, |passage| passage.log_of(quantity, drift_spread * separation))
        });
        vec![mean, jacobian]
    })
}

/// A first passage, in units that put the boundaries 1 apart.
#[derive(Clone, Copy)]
struct Passage<'a> {
    time: Real<'a>,
    /// From the start to the boundary that is reached.
    distance: Real<'a>,
    /// Towards that boundary.
    drift: Real<'a>,
}

impl<'a> Passage<'a> {
    fn log_of(self, quantity: Quantity, drift_spread: Real<'a>) -> Real<'a> {
        match quantity {
            Quantity::Density => self.log_density(drift_spread),
            Quantity::LowerTail => self.over_drifts(drift_spread, Self::log_lower_tail),
            Quantity::UpperTail => self.over_drifts(drift_spread, Self::log_upper_tail),
        }
    }

    /// The log of the factor by which the drift changes the density.
    fn log_tilt(self) -> Real<'a> {
        self.drift * (self.distance - 0.5 * self.drift * self.time)
    }

    fn log_density(self, drift_spread: Real<'a>) -> Real<'a> {
        let Self { time, distance, .. } = self;
        let driftless = time.lt(EARLY).branch(
            || {
                let image = |k: f64| (distance + 2.0 * k) * ((distance + k) * (-2.0 * k / time)).exp();
                let images = [-2.0, -1.0, 1.0, 2.0].into_iter().fold(distance, |sum, k| sum + image(k));
                images.log() - 0.5 * distance.square() / time - 1.5 * time.log() - LN_SQRT_2PI
            },
            || self.log_eigenfunctions(|frequency| frequency),
        );
        let inflation = drift_spread.square() * time;
        let tilt = (self.log_tilt() + 0.5 * (drift_spread * distance).square()) / (1.0 + inflation);
        driftless + tilt - 0.5 * inflation.log1p()
    }

    /// The log of the sum, over the frequencies `f = π, 2π, …`, of `weight(f) sin(f distance) exp(−f² time / 2)`.
    fn log_eigenfunctions(self, weight: impl FnOnce(Real<'a>) -> Real<'a>) -> Real<'a> {
        let terms = (8.0 / self.time).sqrt().to_int() + 1;
        let sum = terms.sum(|k| {
            let frequency = PI * (k + 1).to_real();
            weight(frequency)
                * (frequency * self.distance).sin()
                * (0.5 * (PI * PI - frequency.square()) * self.time).exp()
        });
        sum.log() - 0.5 * PI * PI * self.time
    }

    /// The log probability that this boundary is the one reached, at any time.
    fn log_reached(self) -> Real<'a> {
        let Self { distance, drift, .. } = self;
        drift * distance + log1m(distance) + log_sinhc(drift * (1.0 - distance)) - log_sinhc(drift)
    }

    fn log_lower_tail(self) -> Real<'a> {
        self.time.lt(EARLY).branch(|| self.early_lower_tail(), || self.complement(self.late_upper_tail()))
    }

    fn log_upper_tail(self) -> Real<'a> {
        self.time
            .lt(EARLY_FOR_UPPER_TAIL)
            .branch(|| self.complement(self.early_lower_tail()), || self.late_upper_tail())
    }

    fn complement(self, tail: Real<'a>) -> Real<'a> {
        let total = self.log_reached();
        tail.ge(total).branch(|| total.builder().real(f64::NEG_INFINITY), || log_diff_exp(total, tail))
    }

    fn late_upper_tail(self) -> Real<'a> {
        self.log_tilt()
            + self.log_eigenfunctions(|frequency| 2.0 * frequency / (self.drift.square() + frequency.square()))
    }

    /// An alternating sum of inverse Gaussian distribution functions, one for each image of the start.
    fn early_lower_tail(self) -> Real<'a> {
        let Self { time, distance, drift } = self;
        let image = |reach: Real<'a>| {
            let part = |drift: Real<'a>| ((drift * time - reach) / time.sqrt()).log_phi() - drift * reach;
            log_sum_exp(part(drift), part(-drift))
        };
        let nearest = image(distance);
        let others = time.builder().int(2).sum(|k| {
            let centre = (2 * k + 2).to_real();
            (image(centre + distance) - nearest).exp() - (image(centre - distance) - nearest).exp()
        });
        drift * distance + nearest + others.log1p()
    }

    /// The log mean of `exp(f)` over normal drifts, by the trapezoidal rule.
    fn over_drifts(self, spread: Real<'a>, f: fn(Self) -> Real<'a>) -> Real<'a> {
        const DEVIATIONS: f64 = 8.0;
        self.unless_fixed(spread, f, || {
            let step = (0.7 / (spread * self.time.sqrt().max(1.0)).hypot(1.0)).max(0.02).detach();
            let last = (DEVIATIONS / step).ceil();
            let at = |z: Real<'a>| f(Self { drift: self.drift + spread * z, ..self }) - 0.5 * z.square();
            log_total(-last, last, |k| at(k * step)) + step.log() - LN_SQRT_2PI
        })
    }

    /// The log mean of `exp(f)` over a uniform range of distances around this one.
    fn over_distances(self, spread: Real<'a>, f: impl Fn(Self) -> Real<'a>) -> Real<'a> {
        let lowest = self.distance - 0.5 * spread;
        self.unless_fixed(spread, &f, || log_mean(16, lowest, spread, |distance| f(Self { distance, ..self })))
    }

    /// The log mean of `exp(f)` over a uniform range of times that ends at this one.
    fn over_times(self, spread: Real<'a>, f: impl Fn(Self) -> Real<'a>) -> Real<'a> {
        let Self { time, distance, drift } = self;
        let at = |time| f(Self { time, ..self });
        self.unless_fixed(spread, &f, || {
            // Next to nothing arrives before `onset`, and what follows is smooth in the logarithm of time.
            let onset = (1.0 / (1.0 / time + (60.0 + drift.square() * time) / distance.square())).detach();
            let span = spread.min(time - onset);
            let width = -log1m(span / time);
            let late = log_mean(24, time.log() - width, width, |log_time| at(log_time.exp()) + log_time) + width.log();
            span.lt(spread).branch(|| log_sum_exp(late, at(onset) + (spread - span).log()), || late) - spread.log()
        })
    }

    fn unless_fixed(
        self,
        spread: Real<'a>,
        f: impl FnOnce(Self) -> Real<'a>,
        mean: impl FnOnce() -> Real<'a>,
    ) -> Real<'a> {
        spread.eq(0.0).branch(|| f(self), mean)
    }
}

/// `log(sinh(x) / x)`
fn log_sinhc(x: Real<'_>) -> Real<'_> {
    let x = x.abs();
    x.lt(1e-4).branch(|| x.square() / 6.0, || x + (-2.0 * x).log1m_exp() - x.log() - LN_2)
}

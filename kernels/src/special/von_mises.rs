//! The distribution function of the von Mises distribution with mean zero and concentration κ ≥ 0.
//!
//! It starts at −π, and has period 2π.

use std::f64::consts::{PI, TAU};

use super::dual::Dual;

/// The positive nodes of the 32-point Gauss–Legendre rule, with their weights.
#[rustfmt::skip]
const GAUSS_LEGENDRE: [(f64, f64); 16] = [
    (0.04830766568773832, 0.0965400885147278), (0.1444719615827965, 0.09563872007927486),
    (0.23928736225213706, 0.09384439908080457), (0.33186860228212767, 0.09117387869576389),
    (0.42135127613063533, 0.08765209300440381), (0.5068999089322294, 0.08331192422694675),
    (0.5877157572407623, 0.07819389578707031), (0.6630442669302152, 0.0723457941088485),
    (0.7321821187402897, 0.06582222277636185), (0.7944837959679424, 0.058684093478535544),
    (0.84936761373257, 0.050998059262376175), (0.8963211557660521, 0.04283589802222668),
    (0.9349060759377397, 0.03427386291302143), (0.9647622555875064, 0.02539206530926206),
    (0.9856115115452684, 0.01627439473090567), (0.9972638618494816, 0.007018610009470096),
];

/// The fall in log density past which the rest of a tail is lost in rounding.
const NEGLIGIBLE_FALL: f64 = 38.0;

/// The probability of an angle below x.
pub fn von_mises_cdf(x: f64, kappa: f64) -> f64 {
    cdf(x, kappa).value
}

/// The derivative of [`von_mises_cdf`] in κ.
pub fn von_mises_cdf_dkappa(x: f64, kappa: f64) -> f64 {
    cdf(x, kappa).slope
}

fn cdf(x: f64, kappa: f64) -> Dual {
    if !(x.is_finite() && kappa >= 0.0 && kappa.is_finite()) {
        return Dual::NAN;
    }
    let x = if x.abs() <= PI { x } else { (x + PI).rem_euclid(TAU) - PI };
    let tail = mass_beyond(x.abs(), kappa) / mass_beyond(0.0, kappa) * 0.5;
    if x < 0.0 { tail } else { Dual::constant(1.0) - tail }
}

/// The integral of exp(κ (cos t − 1)) from `start` to π, with its derivative in κ.
fn mass_beyond(start: f64, kappa: f64) -> Dual {
    let fall = |angle: f64| 2.0 * (0.5 * angle).sin().powi(2);
    let end = 2.0 * (0.5 * (fall(start) + NEGLIGIBLE_FALL / kappa)).min(1.0).sqrt().asin();
    let (middle, radius) = (0.5 * (end + start), 0.5 * (end - start).max(0.0));
    let points = GAUSS_LEGENDRE.iter().flat_map(|&(node, weight)| [(-node, weight), (node, weight)]);
    points.fold(Dual::constant(0.0), |sum, (node, weight)| {
        let fall = fall(middle + radius * node);
        let value = radius * weight * (-kappa * fall).exp();
        sum + Dual { value, slope: -fall * value }
    })
}

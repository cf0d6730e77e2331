//! The real branches of Lambert's W, the inverse of w eʷ.

use std::f64::consts::E;

use super::polynomial;

/// The branch with W ≥ −1, for x ≥ −1/e.
pub fn lambert_w0(x: f64) -> f64 {
    branch(0, x)
}

/// The branch with W ≤ −1, for −1/e ≤ x ≤ 0.
pub fn lambert_wm1(x: f64) -> f64 {
    if x > 0.0 { f64::NAN } else { branch(-1, x) }
}

fn branch(index: isize, x: f64) -> f64 {
    let distance = (2.0 * E * (x + E.recip())).sqrt();
    if distance >= 1e-3 {
        // The iteration is cubic, so a step this small leaves no error.
        return xsf::lambertw(x.into(), index, 1e-9).re;
    }
    // Iteration stalls where the branches meet; this is DLMF 4.13.6.
    polynomial(if index == 0 { distance } else { -distance }, &[-1.0, 1.0, -1.0 / 3.0, 11.0 / 72.0, -43.0 / 540.0])
}

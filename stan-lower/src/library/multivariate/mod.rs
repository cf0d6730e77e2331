//! Distributions of vectors, matrices and time series.

mod batch;
mod density;
mod spread;

mod dynamic_linear;
mod elliptical;
mod hidden_markov;
mod lkj;
mod simplex;
mod wishart;

use std::f64::consts::TAU;

use stanlift_front::typed::Structure;
use stanlift_ir::{Int, Real};
use stanlift_kernels::random::GAMMA;

use super::Registry;
use super::algebra::require_square;
use super::transforms::Named;
use crate::context::Context;
use crate::value::Tensor;

const VARIATE: &str = "the variate";
const FREEDOM: &str = "the number of degrees of freedom";

pub(super) fn register(registry: &mut Registry) {
    let families = [
        dynamic_linear::register,
        elliptical::register,
        hidden_markov::register,
        lkj::register,
        simplex::register,
        wishart::register,
    ];
    families.into_iter().for_each(|register| register(registry));
}

/// The log normalising constant of `count` standard normals.
fn normal_constant(count: Int<'_>) -> Real<'_> {
    -0.5 * TAU.ln() * count.to_real()
}

/// Requires a square Cholesky factor. Gives it back in storage.
fn require_factor<'a>(cx: Context<'a>, name: &'static str, factor: &Tensor<'a>) -> Tensor<'a> {
    require_square(cx, name, factor);
    let factor = Named::argument(cx, name, &factor.stored());
    factor.require_structure(Structure::CholeskyFactorCov);
    factor.value
}

fn draw_chi_square<'a>(cx: Context<'a>, freedom: Real<'a>) -> Real<'a> {
    2.0 * cx.draw(&GAMMA, &[0.5 * freedom])
}

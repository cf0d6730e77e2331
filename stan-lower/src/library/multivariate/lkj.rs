//! The distribution of Lewandowski, Kurowicka and Joe over correlation matrices.

use std::f64::consts::PI;

use stanlift_front::types::Type;
use stanlift_ir::{Int, Real};
use stanlift_kernels::random::BETA;

use super::density::{Density, define};
use super::{VARIATE, require_factor};
use crate::context::Domain;
use crate::library::algebra::{log_determinant_triangular, require_each, require_square, times_own_transpose};
use crate::library::transforms::{Named, from_partial_correlations};
use crate::library::{Call, Operand, Registry, lower};
use crate::value::Tensor;

const SHAPE: &str = "the shape";

pub(super) fn register(registry: &mut Registry) {
    define(registry, "lkj_corr_lpdf", "(matrix, real) => real", |d, call| correlation(d, call.tensor(0), 1));
    define(registry, "lkj_corr_cholesky_lpdf", "(matrix, real) => real", |d, call| {
        let factor = require_factor(call.cx, VARIATE, call.tensor(0));
        let order = factor.dims[0];
        let eta = normalised_shape(d, 1, order);
        let term = |i| (2.0 * eta + (order - 3 - i)) * factor.real(&[i, i]).log();
        d.term(|| (order - 1).max(0).sum(|i| term(i + 1)));
    });
    define(registry, "lkj_cov_lpdf", "(matrix, vector, vector, real) => real", covariance);

    registry.define("lkj_corr_rng", "(int, real) => matrix", |call| times_own_transpose(call.cx, &draw(call)).into());
    registry.define("lkj_corr_cholesky_rng", "(int, real) => matrix", |call| draw(call).into());
}

/// The terms of a matrix that comes from the variate, with the shape at `position`.
fn correlation<'a>(d: &Density<'_, 'a>, matrix: &Tensor<'a>, position: usize) {
    let factor = Named::argument(d.call.cx, VARIATE, matrix).correlation_factor();
    let eta = normalised_shape(d, position, factor.dims[0]);
    d.term_of([0, position], || (2.0 * eta - 2.0) * log_determinant_triangular(&factor));
}

/// Lognormal standard deviations, and the correlations. As in Stan, there is no Jacobian between these and the variate.
fn covariance<'a>(d: &Density<'_, 'a>, call: &Call<'a>) {
    let y = call.tensor(0).reusable();
    require_square(call.cx, VARIATE, &y);
    require_each(call.cx, VARIATE, &y, Domain::Finite);
    let (order, variances) = (y.dims[0], y.clone());
    let deviations = Tensor::vector(order, move |i| variances.real(&[i, i]).sqrt()).stored();
    let variate = Operand { value: deviations.clone().into(), ..call.args[0] };
    let args = vec![variate, call.args[1].clone(), call.args[2].clone()];
    let lognormal = lower("lognormal_lpdf", &Call { cx: call.cx, args, functions: Vec::new(), returns: &Type::Real });
    d.always(lognormal.leaf().number().real());
    let scaled = move |i, j| y.real(&[i, j]) / (deviations.real(&[i]) * deviations.real(&[j]));
    correlation(d, &Tensor::matrix(order, order, scaled), 3);
}

/// Checks the shape at `position`, and adds the normalising term, which depends on nothing else.
fn normalised_shape<'a>(d: &Density<'_, 'a>, position: usize, order: Int<'a>) -> Real<'a> {
    let (eta, steps) = (d.call.real(position), (order - 1).max(0));
    d.call.require(SHAPE, eta, Domain::Positive);
    d.term_of([position], || {
        steps.sum(|k| {
            let half = 0.5 * (steps - k).to_real();
            (eta + 0.5 * k.to_real()).log_rising_factorial(half) - PI.ln() * half
        })
    });
    eta
}

/// A Cholesky factor. Its partial correlations are independent, and beta distributed between −1 and 1.
fn draw<'a>(call: &Call<'a>) -> Tensor<'a> {
    let (order, eta) = (call.checked_size("the number of rows", call.int(0)), call.real(1));
    call.require(SHAPE, eta, Domain::PositiveFinite);
    from_partial_correlations(order, |_, j| {
        let shape = eta + 0.5 * (order - 2 - j).to_real();
        let x = call.draw(&BETA, &[shape, shape]);
        (2.0 * x - 1.0, 2.0 * (x * (1.0 - x)).sqrt())
    })
}

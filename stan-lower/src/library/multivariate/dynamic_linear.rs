//! Gaussian dynamic linear models, by a Kalman filter that takes one observed number at a time.

use stanlift_ir::{Int, Real};

use super::density::{Density, define};
use super::{VARIATE, normal_constant};
use crate::context::{Context, Domain};
use crate::library::algebra::{require_each, require_square, require_symmetric, solve_lower};
use crate::library::operators::product;
use crate::library::{Call, Registry};
use crate::value::{Form, Kind, Shape, Tensor};

/// A pivot that is within this fraction of its diagonal entry from zero is rounding error.
const NEGLIGIBLE: f64 = 1e-13;

const NAMES: [&str; 7] = [
    VARIATE,
    "the design matrix",
    "the transition matrix",
    "the observation covariance",
    "the system covariance",
    "the initial mean",
    "the initial covariance",
];

pub(super) fn register(registry: &mut Registry) {
    let signatures = "(matrix, matrix, matrix, vector | matrix, matrix, vector, matrix) => real";
    define(registry, "gaussian_dlm_obs_lpdf", signatures, density);
}

fn density<'a>(d: &Density<'_, 'a>, call: &Call<'a>) {
    let cx = call.cx;
    let args: [Tensor; 7] = std::array::from_fn(|k| call.tensor(k).reusable());
    let [y, design, transition, noise, drift, mean, covariance] = &args;
    let (series, states) = (("the number of series", y.dims[0]), ("the number of states", transition.dims[0]));
    require_square(cx, NAMES[2], transition);
    cx.require_equal(("the number of columns of the design matrix", design.dims[1]), series);
    for (k, size) in [(1, states), (3, series), (4, states), (5, states), (6, states)] {
        cx.require_equal((&format!("the number of rows of {}", NAMES[k]), args[k].dims[0]), size);
    }
    NAMES.iter().zip(&args).for_each(|(name, arg)| require_each(cx, name, arg, Domain::Finite));
    factor_semidefinite(cx, NAMES[4], drift);
    factor_semidefinite(cx, NAMES[6], covariance);

    // A change of variables with determinant 1 makes the noise of the series independent.
    let (y, design, variances) = if noise.form == Form::Matrix {
        let (unit, variances) = factor_semidefinite(cx, NAMES[3], noise);
        (solve_lower(cx, &unit, y), solve_lower(cx, &unit, &design.transposed()), variances)
    } else {
        require_each(cx, NAMES[3], noise, Domain::NonNegative);
        (y.clone(), design.transposed(), noise.clone())
    };
    d.constant(|| normal_constant(y.count()));
    d.term(|| {
        let state = State { cx, mean: mean.copied(), covariance: covariance.copied() };
        y.dims[1].sum(|t| {
            state.advance(transition, drift);
            y.dims[0].sum(|i| state.observe(y.real(&[i, t]), |k| design.real(&[i, k]), variances.real(&[i])))
        })
    });
}

/// The normal distribution of the hidden state, which is updated in place.
struct State<'a> {
    cx: Context<'a>,
    mean: Tensor<'a>,
    covariance: Tensor<'a>,
}

impl<'a> State<'a> {
    fn advance(&self, transition: &Tensor<'a>, drift: &Tensor<'a>) {
        let Self { cx, mean, covariance } = self;
        mean.assign(&product(*cx, transition, mean).stored());
        let moved = product(*cx, &product(*cx, transition, covariance).stored(), &transition.transposed()).stored();
        // Averaging keeps rounding from building up an asymmetry.
        covariance.for_each(|at| {
            covariance.set(at, 0.5 * (moved.real(at) + moved.real(&[at[1], at[0]])) + drift.real(at));
        });
    }

    /// Conditions on `y`, a combination of the state plus noise. Gives its log density, less the constant.
    fn observe(&self, y: Real<'a>, loading: impl Fn(Int<'a>) -> Real<'a>, noise: Real<'a>) -> Real<'a> {
        let Self { cx, mean, covariance } = self;
        let (states, shared) = (mean.dims[0], Tensor::allocate(mean.shape()));
        states.times(|j| shared.set(&[j], states.sum(|k| covariance.real(&[k, j]) * loading(k))));
        let variance = noise + states.sum(|k| shared.real(&[k]) * loading(k));
        cx.require("the variance of a forecast", variance, Domain::Positive);
        let (error, precision) = (y - states.sum(|k| mean.real(&[k]) * loading(k)), 1.0 / variance);
        states.times(|k| mean.add(&[k], shared.real(&[k]) * (error * precision)));
        covariance.for_each(|at| covariance.add(at, -shared.real(&at[..1]) * shared.real(&at[1..]) * precision));
        -0.5 * (variance.log() + error.square() * precision)
    }
}

/// Requires a positive semidefinite matrix. Gives `L`, lower triangular with ones on its diagonal, and the diagonal of
/// `D`, such that `L D Lᵀ` is the matrix.
fn factor_semidefinite<'a>(cx: Context<'a>, name: &str, matrix: &Tensor<'a>) -> (Tensor<'a>, Tensor<'a>) {
    let (matrix, order) = (require_symmetric(cx, name, matrix), matrix.dims[0]);
    let unit = Tensor::zeros(matrix.shape());
    let pivots = Tensor::allocate(Shape::new(cx.b, Kind::Real, Form::Vector, &[order]));
    let require = |holds| cx.reject_unless(holds, format_args!("{name} is not positive semidefinite"), &[]);
    order.times(|j| {
        let left_over =
            |i| matrix.real(&[i, j]) - j.sum(|k| unit.real(&[i, k]) * unit.real(&[j, k]) * pivots.real(&[k]));
        let (pivot, slack) = (left_over(j), NEGLIGIBLE * matrix.real(&[j, j]));
        require(pivot.ge(-slack) & slack.ge(0.0));
        pivots.set(&[j], pivot);
        unit.set(&[j, j], cx.b.real(1.0));
        (order - 1 - j).times(|below| {
            let i = j + 1 + below;
            let entry = left_over(i);
            pivot.gt(slack).when_else(
                || unit.set(&[i, j], entry / pivot),
                || require(entry.square().le(slack * matrix.real(&[i, i]))),
            );
        });
    });
    (unit, pivots)
}

//! Normal and Student's t distributions of vectors, and Gaussian processes with several outputs.

use std::f64::consts::PI;

use stanlift_ir::{Int, Real};
use stanlift_kernels::random::NORMAL;

use super::batch::{Vectors, is_array, over_batch};
use super::density::{Density, define};
use super::spread::{Given, Spread};
use super::{FREEDOM, VARIATE, draw_chi_square, normal_constant, require_factor};
use crate::context::Domain;
use crate::library::algebra::require_each;
use crate::library::{Call, Registry};
use crate::value::{Form, Kind, Shape, Tensor};

const NORMAL_DENSITY: &str = "(vectors, vectors, matrix) => real";
const NORMAL_DRAW: &str =
    "(vector | row_vector, matrix) => vector; (array[] (vector | row_vector), matrix) => array[] vector";
const STUDENT_DENSITY: &str = "(vectors, real, vectors, matrix) => real";
const STUDENT_DRAW: &str =
    "(real, vector | row_vector, matrix) => vector; (real, array[] (vector | row_vector), matrix) => array[] vector";
const PROCESS_DENSITY: &str = "(matrix, matrix, vector) => real";

pub(super) fn register(registry: &mut Registry) {
    define(registry, "multi_normal_prec_lpdf", NORMAL_DENSITY, |d, call| normal(d, call, Given::Precision));
    for (suffix, given) in [("", Given::Covariance), ("_cholesky", Given::Factor)] {
        let name = |family, ending| format!("multi_{family}{suffix}_{ending}");
        define(registry, name("normal", "lpdf"), NORMAL_DENSITY, move |d, call| normal(d, call, given));
        define(registry, name("student_t", "lpdf"), STUDENT_DENSITY, move |d, call| student(d, call, given));
        define(registry, name("gp", "lpdf"), PROCESS_DENSITY, move |d, call| process(d, call, given));
        registry.define(name("normal", "rng"), NORMAL_DRAW, move |call| {
            draw(call, given, [0, 1], || call.b.real(1.0)).into()
        });
        registry.define(name("student_t", "rng"), STUDENT_DRAW, move |call| {
            let nu = freedom(call, 0);
            draw(call, given, [1, 2], || (nu / draw_chi_square(call.cx, nu)).sqrt()).into()
        });
    }
}

fn normal<'a>(d: &Density<'_, 'a>, call: &Call<'a>, given: Given) {
    over_batch(d, [0, 1], |d, count| {
        // With no array among its arguments, Stan takes any square matrix for a factor.
        let spread = match given {
            Given::Factor if !is_array(call.tensor(0)) && !is_array(call.tensor(1)) => {
                Spread::new(call.cx, given, call.tensor(2))
            }
            _ => checked_spread(call, given, 2),
        };
        let squares = spread.sum_over_distances(count, residual(call, 1, &spread), |_, square| square);
        d.constant(|| normal_constant(spread.order().1) * count);
        d.term_of([2], || -spread.log_scale() * count);
        d.term(|| -0.5 * squares);
    });
}

fn student<'a>(d: &Density<'_, 'a>, call: &Call<'a>, given: Given) {
    let nu = freedom(call, 1);
    let is_empty = call.tensor(0).dims[call.tensor(0).dims.len() - 1].eq(0);
    let terms = |d: &Density<'_, 'a>, count: Int<'a>| {
        let spread = checked_spread(call, given, 3);
        let (half_order, inverse_nu) = (0.5 * spread.order().1.to_real(), 1.0 / nu);
        let logs = spread.sum_over_distances(count, residual(call, 2, &spread), |_, x| (x * inverse_nu).log1p());
        d.constant(|| -PI.ln() * half_order * count);
        d.term_of([1], || ((0.5 * nu).log_rising_factorial(half_order) - half_order * nu.log()) * count);
        d.term_of([3], || -spread.log_scale() * count);
        d.term(|| -(0.5 * nu + half_order) * logs);
    };
    d.always(is_empty.branch(|| call.b.real(0.0), || Density::total(call, |d| over_batch(d, [0, 2], terms))));
}

/// Each row of the variate is normal, with mean zero and the covariance divided by that row's weight.
fn process<'a>(d: &Density<'_, 'a>, call: &Call<'a>, given: Given) {
    let (y, spread, weights) = (call.tensor(0).reusable(), checked_spread(call, given, 1), call.tensor(2).reusable());
    let (count, order) = (y.dims[0], y.dims[1]);
    call.require_equal(("the number of rows of the variate", count), ("the number of weights", weights.dims[0]));
    call.require_equal(("the number of columns of the variate", order), spread.order());
    require_each(call.cx, VARIATE, &y, Domain::Finite);
    require_each(call.cx, "a weight", &weights, Domain::PositiveFinite);
    if given == Given::Covariance {
        require_each(call.cx, given.name(), &spread.factor, Domain::Finite);
    }
    d.constant(|| normal_constant(order) * count);
    d.term_of([1], || -spread.log_scale() * count);
    d.term_of([2], || 0.5 * count.sum(|n| weights.real(&[n]).log()) * order);
    d.term(|| {
        let weighted = |n, square| weights.real(&[n]) * square;
        -0.5 * spread.sum_over_distances(count, move |n, k| y.real(&[n, k]), weighted)
    });
}

/// For each location, a vector of correlated normal noise that is multiplied by a draw of `mixing` and added to it.
fn draw<'a>(call: &Call<'a>, given: Given, [mu, matrix]: [usize; 2], mixing: impl FnOnce() -> Real<'a>) -> Tensor<'a> {
    let spread = checked_spread(call, given, matrix);
    let (members, order) = (call.tensor(mu).array_dims(), spread.order().1);
    let result = Tensor::allocate(Shape::new(call.b, Kind::Real, Form::Vector, &[order]).in_array(members));
    let location = location(call, mu);
    members.first().copied().unwrap_or_else(|| call.b.int(1)).times(|n| {
        location.require_len(spread.order());
        let (scale, cx) = (mixing(), call.cx);
        let noise = Tensor::vector(order, move |_| scale * cx.draw(&NORMAL, &[])).stored();
        order.times(|i| {
            let deviation = (i + 1).sum(|j| spread.factor.real(&[i, j]) * noise.real(&[j]));
            result.set(&[n, i][1 - members.len()..], location.at(n, i) + deviation);
        });
    });
    result
}

fn checked_spread<'a>(call: &Call<'a>, given: Given, position: usize) -> Spread<'a> {
    let spread = Spread::new(call.cx, given, call.tensor(position));
    match given {
        Given::Factor => drop(require_factor(call.cx, given.name(), &spread.factor)),
        _ => spread.require_rows(),
    }
    spread
}

fn freedom<'a>(call: &Call<'a>, position: usize) -> Real<'a> {
    call.require(FREEDOM, call.real(position), Domain::PositiveFinite);
    call.real(position)
}

fn location<'a>(call: &Call<'a>, position: usize) -> Vectors<'a> {
    Vectors::new(call.cx, "the location", call.tensor(position), Domain::Finite)
}

/// Number `k` of variate `n`, less that of the location at position `mu`.
fn residual<'a>(call: &Call<'a>, mu: usize, spread: &Spread<'a>) -> impl Fn(Int<'a>, Int<'a>) -> Real<'a> + use<'a> {
    let (y, mu) = (Vectors::new(call.cx, VARIATE, call.tensor(0), Domain::NotNan), location(call, mu));
    y.require_len(spread.order());
    mu.require_len(spread.order());
    move |n, k| y.at(n, k) - mu.at(n, k)
}

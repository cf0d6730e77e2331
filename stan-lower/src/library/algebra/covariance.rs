//! The covariance functions of Gaussian processes.
//!
//! A stationary one takes two loops. The first finds the distances, which usually depend on data alone. The second is
//! one flat loop without branches, from distances to covariances.

use std::f64::consts::PI;

use stanlift_ir::{Int, Real};

use super::checks::require_each;
use super::symmetric;
use crate::context::Domain;
use crate::library::{Call, Registry};
use crate::value::{Form, Kind, Shape, Tensor, Val};

/// The correlation of two points that are this many length scales apart.
type Correlation = for<'a> fn(Real<'a>) -> Real<'a>;

pub(super) fn register(registry: &mut Registry) {
    let over = |points: &str, rest: &str| {
        format!("(T, {rest}) => matrix for T in {points}; (T, T, {rest}) => matrix for T in {points}")
    };
    let points = "array[] (real | vector)";
    let signatures = format!("{}; {}", over(points, "real, real"), over("array[] vector", "real, array[] real"));
    registry.define("gp_exp_quad_cov", signatures.clone(), squared_exponential);
    // Each takes the distance in length scales, times the square root of twice the smoothness.
    let materns: [(&str, f64, Correlation); 3] = [
        ("gp_exponential_cov", 1.0, |r| (-r).exp()),
        ("gp_matern32_cov", 3.0, |r| (1.0 + r) * (-r).exp()),
        ("gp_matern52_cov", 5.0, |r| (1.0 + r * (1.0 + r * (1.0 / 3.0))) * (-r).exp()),
    ];
    for (name, twice_smoothness, correlation) in materns {
        registry.define(name, signatures.clone(), move |call| {
            let (points, variance, length) = stationary(call, 2, Domain::PositiveFinite);
            let rate = twice_smoothness.sqrt() / length;
            points.covariances(variance, Points::distance, move |distance| correlation(distance * rate))
        });
    }
    registry.define("gp_periodic_cov", over(points, "real, real, real"), periodic);
    registry.define("gp_dot_prod_cov", over(points, "real"), dot_product);
}

fn squared_exponential<'a>(call: &Call<'a>) -> Val<'a> {
    let (points, variance, length) = stationary(call, 2, Domain::Positive);
    let rate = -0.5 / length.square();
    points.covariances(variance, Points::squared_distance, move |squared| (squared * rate).exp())
}

fn periodic<'a>(call: &Call<'a>) -> Val<'a> {
    let (points, variance, length) = stationary(call, 3, Domain::Positive);
    let period = call.real(call.args.len() - 1);
    call.require("the period", period, Domain::Positive);
    let (frequency, rate) = (PI / period, -2.0 / length.square());
    points.covariances(variance, Points::distance, move |distance| ((distance * frequency).sin().square() * rate).exp())
}

fn dot_product<'a>(call: &Call<'a>) -> Val<'a> {
    let (points, sigma) = (Points::new(call, 1, Domain::Finite), call.real(call.args.len() - 1));
    call.require("sigma", sigma, Domain::NonNegativeFinite);
    let (variance, rows, cols, is_one_set) =
        (sigma.square(), points.rows.dims[0], points.cols.dims[0], points.is_one_set);
    let covariance = move |i, j| variance + points.combine(i, j, |x, y| x * y);
    if is_one_set { symmetric(rows, |i| covariance(i, i), &covariance) } else { Tensor::matrix(rows, cols, covariance) }
        .into()
}

/// The points, variance and length scale of a call that ends in so many `hyperparameters`, of which the first two are
/// the magnitude and the length scale. Where each dimension has a length scale, the points take them, and leave 1.
fn stationary<'a>(call: &Call<'a>, hyperparameters: usize, domain: Domain) -> (Points<'a>, Real<'a>, Real<'a>) {
    let first = call.args.len() - hyperparameters;
    let mut points = Points::new(call, hyperparameters, Domain::NotNan);
    let (magnitude, lengths) = (call.real(first), call.tensor(first + 1).reusable());
    let domain = if lengths.is_scalar() { domain } else { Domain::PositiveFinite };
    call.require("the magnitude", magnitude, domain);
    require_each(call.cx, "the length scale", &lengths, domain);
    if lengths.is_scalar() {
        return (points, magnitude.square(), lengths.number().real());
    }
    points.require_dimension(call, "the number of length scales", lengths.dims[0]);
    points.weights = Some(lengths.map(Kind::Real, |length| 1.0 / length.real().square()).stored());
    (points, magnitude.square(), call.b.real(1.0))
}

/// The points that the rows and the columns of a covariance matrix stand for: arrays of reals, or of vectors.
struct Points<'a> {
    rows: Tensor<'a>,
    cols: Tensor<'a>,
    is_one_set: bool,
    /// What each dimension counts for in a sum over them, if not 1.
    weights: Option<Tensor<'a>>,
}

impl<'a> Points<'a> {
    /// The arguments before the `hyperparameters`, with each coordinate required to be in `domain`.
    fn new(call: &Call<'a>, hyperparameters: usize, domain: Domain) -> Self {
        let checked = |k| {
            let points = call.tensor(k).reusable();
            require_each(call.cx, "a coordinate of a point", &points, domain);
            points
        };
        let (rows, is_one_set) = (checked(0), call.args.len() - hyperparameters == 1);
        let cols = if is_one_set { rows.clone() } else { checked(1) };
        let points = Self { rows, cols, is_one_set, weights: None };
        if points.cols.form == Form::Vector {
            points.require_dimension(call, "that of the second points", points.cols.dims[1]);
        }
        points
    }

    /// Stops inference unless the points, if there is a pair of them, have this dimension.
    fn require_dimension(&self, call: &Call<'a>, name: &str, dimension: Int<'a>) {
        let has_pair = self.rows.dims[0].gt(0) & self.cols.dims[0].gt(0);
        has_pair.when(|| call.require_equal(("the dimension of the points", self.rows.dims[1]), (name, dimension)));
    }

    /// The weighted sum over dimensions of `term` of the coordinates of two points.
    fn combine(&self, i: Int<'a>, j: Int<'a>, term: impl Fn(Real<'a>, Real<'a>) -> Real<'a>) -> Real<'a> {
        if self.rows.form == Form::Scalar {
            return term(self.rows.real(&[i]), self.cols.real(&[j]));
        }
        let term = |d| {
            let term = term(self.rows.real(&[i, d]), self.cols.real(&[j, d]));
            self.weights.as_ref().map_or(term, |weights| term * weights.real(&[d]))
        };
        self.rows.dims[1].sum(term)
    }

    fn squared_distance(&self, i: Int<'a>, j: Int<'a>) -> Real<'a> {
        self.combine(i, j, |x, y| (x - y).square())
    }

    fn distance(&self, i: Int<'a>, j: Int<'a>) -> Real<'a> {
        match self.rows.form {
            Form::Scalar => self.combine(i, j, |x, y| (x - y).abs()),
            _ => self.squared_distance(i, j).sqrt(),
        }
    }

    /// The matrix of `variance` times the `correlation` at the `separation` of each pair.
    fn covariances(
        self,
        variance: Real<'a>,
        separation: fn(&Self, Int<'a>, Int<'a>) -> Real<'a>,
        correlation: impl Fn(Real<'a>) -> Real<'a> + 'a,
    ) -> Val<'a> {
        let covariances =
            |separations: Tensor<'a>| separations.map(Kind::Real, move |r| variance * correlation(r.real()));
        let (rows, cols) = (self.rows.dims[0], self.cols.dims[0]);
        if !self.is_one_set {
            return covariances(Tensor::matrix(rows, cols, move |i, j| separation(&self, i, j)).stored()).into();
        }
        let pairs_among = |n: Int<'a>| n * (n - 1) / 2;
        let pairs = Tensor::allocate(Shape::new(rows.builder(), Kind::Real, Form::Vector, &[pairs_among(rows)]));
        rows.times(|j| j.times(|i| pairs.set(&[pairs_among(j) + i], separation(&self, i, j))));
        let pairs = covariances(pairs).stored();
        symmetric(rows, |_| variance, |i, j| pairs.real(&[pairs_among(j) + i])).into()
    }
}

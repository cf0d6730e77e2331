//! Fits a metric to positions and their gradients, by least Fisher divergence from a standard normal (Seyboldt,
//! Carlson and Carpenter, *Preconditioning Hamiltonian Monte Carlo by minimizing Fisher divergence*).
//!
//! The best covariance is the geometric mean of the positions' covariance and the inverse of the gradients'. For a
//! normal posterior that is exact as soon as the points span the space, whether or not they are typical.

use faer::{Mat, MatRef, Side};

use crate::{Adaptation, Direction, Metric, Point};

/// The most directions that are examined.
const WIDEST_SUBSPACE: usize = 48;
/// A variance that is off by less than a factor in this range may be noise, and is left alone. The further the
/// posterior is from normal, the noisier the fit.
const TOLERATED_MISFITS: (f64, f64) = (2.0, 4.0);
/// However many directions are corrected, some are taken to be off by this factor either way.
const SLACK: f64 = 1.5;
/// Keeps covariances invertible, as a share of their mean variance.
const RIDGE: f64 = 1e-10;

/// Refits the metric of `adaptation`. Whatever the points say nothing about stays as it was.
pub(crate) fn estimate(adaptation: &mut Adaptation, form: Metric, points: &[Point], abnormality: f64) {
    let mut positions = centred(points, |point| &point.position);
    let mut gradients = centred(points, |point| &point.gradient);
    let spreads = row_squares(&positions).into_iter().zip(row_squares(&gradients));
    for (variance, (of_position, of_gradient)) in adaptation.inverse_metric.iter_mut().zip(spreads) {
        // Where the density is flat or linear, only the positions tell of a scale.
        let estimates = [(of_position / of_gradient).sqrt(), of_position / points.len() as f64];
        *variance = estimates.into_iter().find(|estimate| estimate.is_normal()).unwrap_or(*variance);
    }
    adaptation.directions.clear();
    if form == Metric::Diagonal {
        return;
    }
    let scales: Vec<f64> = adaptation.inverse_metric.iter().map(|variance| variance.sqrt()).collect();
    for point in 0..points.len() {
        positions.col_as_slice_mut(point).iter_mut().zip(&scales).for_each(|(x, scale)| *x /= scale);
        gradients.col_as_slice_mut(point).iter_mut().zip(&scales).for_each(|(slope, scale)| *slope *= scale);
    }
    let mut directions = directions(&positions, &gradients).unwrap_or_default();
    let tolerated = abnormality.clamp(TOLERATED_MISFITS.0, TOLERATED_MISFITS.1);
    directions.retain(|direction| misfit(direction) > tolerated);
    directions.sort_by(|a, b| misfit(b).total_cmp(&misfit(a)));
    if form == Metric::Auto {
        directions.truncate(cheapest_rank(&directions, scales.len()));
    }
    adaptation.directions = directions;
}

/// A column for each point, less their mean.
fn centred(points: &[Point], part: impl Fn(&Point) -> &Vec<f64>) -> Mat<f64> {
    // Measuring from one of them keeps a constant exactly constant.
    let first = part(&points[0]);
    let mut matrix = Mat::from_fn(first.len(), points.len(), |i, point| part(&points[point])[i] - first[i]);
    let means = row_sums(&matrix, |x| x / points.len() as f64);
    for point in 0..points.len() {
        matrix.col_as_slice_mut(point).iter_mut().zip(&means).for_each(|(x, mean)| *x -= mean);
    }
    matrix
}

fn row_squares(matrix: &Mat<f64>) -> Vec<f64> {
    row_sums(matrix, |x| x * x)
}

fn row_sums(matrix: &Mat<f64>, term: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.nrows()];
    for column in 0..matrix.ncols() {
        sums.iter_mut().zip(matrix.col_as_slice(column)).for_each(|(sum, &x)| *sum += term(x));
    }
    sums
}

/// The principal axes of the best covariance, within the subspace where the identity fits worst.
fn directions(positions: &Mat<f64>, gradients: &Mat<f64>) -> Option<Vec<Direction>> {
    let (dim, count) = positions.shape();
    let width = dim.min(count / 2).min(WIDEST_SUBSPACE);
    if dim < 2 || width == 0 {
        return None;
    }
    // For a standard normal the gradient cancels the position, so their sums lie along what is left to correct.
    let basis = if width == dim { Mat::identity(dim, dim) } else { leading_subspace(&(positions + gradients), width) };
    let [of_positions, of_gradients] = [positions, gradients].map(|points| {
        let projected = basis.transpose() * points;
        let ridge = RIDGE * projected.squared_norm_l2() / width as f64;
        &projected * projected.transpose() + ridge * Mat::<f64>::identity(width, width)
    });
    let [root, inverse_root] = Spectrum::of(of_gradients.as_ref())?.powers([0.5, -0.5]);
    let [middle] = Spectrum::of((&root * of_positions * &root).as_ref())?.powers([0.5]);
    let covariance = Spectrum::of((&inverse_root * middle * &inverse_root).as_ref())?;
    let axes = basis * covariance.vectors;
    let direction = |(k, variance)| Direction { variance, vector: axes.col_as_slice(k).to_vec() };
    Some(covariance.values.into_iter().enumerate().map(direction).collect())
}

/// An orthonormal basis for roughly the `width` leading principal components of `columns`, by a step of subspace
/// iteration from evenly spaced ones.
fn leading_subspace(columns: &Mat<f64>, width: usize) -> Mat<f64> {
    let start = Mat::from_fn(columns.nrows(), width, |i, k| columns[(i, k * columns.ncols() / width)]);
    (columns * (columns.transpose() * start)).qr().compute_thin_Q()
}

/// The eigendecomposition of a positive definite matrix.
struct Spectrum {
    values: Vec<f64>,
    vectors: Mat<f64>,
}

impl Spectrum {
    fn of(matrix: MatRef<'_, f64>) -> Option<Self> {
        let eigen = matrix.is_all_finite().then(|| matrix.self_adjoint_eigen(Side::Lower))?.ok()?;
        let values = eigen.S().column_vector();
        // Rounding can take the smallest below zero.
        let least = values.iter().copied().fold(0.0, f64::max) * f64::EPSILON;
        let values = values.iter().map(|value| value.max(least)).collect();
        least.is_normal().then(|| Self { values, vectors: eigen.U().to_owned() })
    }

    fn powers<const N: usize>(&self, exponents: [f64; N]) -> [Mat<f64>; N] {
        let size = self.values.len();
        exponents.map(|exponent| {
            let powers: Vec<f64> = self.values.iter().map(|value| value.powf(exponent)).collect();
            Mat::from_fn(size, size, |i, k| self.vectors[(i, k)] * powers[k]) * self.vectors.transpose()
        })
    }
}

/// The factor by which a direction's variance is off.
fn misfit(direction: &Direction) -> f64 {
    direction.variance.max(direction.variance.recip())
}

/// How many of the `directions`, worst first, to correct for the least time per trajectory.
///
/// A trajectory's steps go as the ratio of the widest scale to the narrowest. The cost of a step is modelled and not
/// measured, so that the draws depend on no clock.
fn cheapest_rank(directions: &[Direction], dim: usize) -> usize {
    let time = |rank: usize| {
        let variances = || directions[rank..].iter().map(|direction| direction.variance);
        let condition = variances().fold(SLACK, f64::max) / variances().fold(SLACK.recip(), f64::min);
        // In nanoseconds: the tree, a cheap gradient, and four passes over the directions.
        condition.sqrt() * (400.0 + dim as f64 * (20.0 + 0.4 * rank as f64))
    };
    (0..=directions.len()).min_by(|&a, &b| time(a).total_cmp(&time(b))).unwrap_or(0)
}

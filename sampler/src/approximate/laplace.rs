//! The normal distribution that has the log density's curvature at a mode.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use super::normal::{fill_noise, log_density_at};
use super::triangle::Triangle;
use super::{
    ApproximateDraw, Approximation, ApproximationError, require_draws_and_threads, require_point, smooth, try_collect,
};
use crate::vector::{add_scaled, dot};
use crate::{Error, Evaluator, Fatal, Model, Point, Settings, pool};

/// The width of the difference that first measures a coordinate's curvature, and the most that the second may have,
/// as shares of its magnitude or of one.
const FIRST_WIDTH: f64 = 1e-6;
const WIDEST: f64 = 1e-3;
/// The width of the second, in standard deviations: wide enough for a solver's error, and narrow enough for skew.
const WIDTH: f64 = 1e-3;

/// How to draw from the [`laplace`] approximation. The draws do not depend on `threads`.
#[derive(Clone, Debug, PartialEq)]
pub struct LaplaceSettings {
    /// The number of draws.
    pub draws: usize,
    /// Decides every random number.
    pub seed: u64,
    /// How many threads may make draws at once.
    pub threads: usize,
}

impl Default for LaplaceSettings {
    fn default() -> Self {
        Self { draws: 1000, seed: 0, threads: Settings::default().threads }
    }
}

/// Draws from the normal distribution around `mode`, an unconstrained point such as [`optimize`](crate::optimize) finds.
pub fn laplace(
    model: &impl Model,
    mode: &[f64],
    settings: &LaplaceSettings,
) -> Result<Approximation, ApproximationError> {
    let &LaplaceSettings { draws, seed, threads } = settings;
    require_draws_and_threads(draws, threads)?;
    require_point(model, "the length of the mode", mode)?;
    let precision = negative_hessian(&mut model.evaluator(seed, 0)?, mode)?;
    let factor = precision.cholesky().map_err(|index| ApproximationError::NotNegativeDefinite(index.into()))?;
    let normal = Laplace { mode, factor };

    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let seeds = try_collect((0..draws).map(|_| rng.next_u64()))?;
    let shares = pool::map(threads, seeds.chunks(draws.div_ceil(threads)), |seeds| {
        let (mut evaluator, mut scratch) = (model.evaluator(seed, 0)?, mode.to_vec());
        evaluator.expect_densities(draws);
        seeds.iter().map(|&seed| normal.draw_for(seed, &mut evaluator, &mut scratch)).collect::<Result<Vec<_>, _>>()
    });
    let shares = shares.map_err(Error::Thread)?.into_iter().collect::<Result<Vec<_>, Fatal>>()?;
    let draws: Vec<_> = shares.into_iter().flatten().collect();
    let mut log_ratios: Vec<f64> = draws.iter().map(|draw| draw.log_density - draw.log_approximation).collect();
    Ok(Approximation { draws, pareto_k: smooth(&mut log_ratios), seed })
}

struct Laplace<'a> {
    mode: &'a [f64],
    /// The Cholesky factor of the precision.
    factor: Triangle,
}

impl Laplace<'_> {
    fn draw_for(
        &self,
        seed: u64,
        evaluator: &mut impl Evaluator,
        scratch: &mut [f64],
    ) -> Result<ApproximateDraw, Fatal> {
        let mut position = vec![0.0; self.mode.len()];
        fill_noise(seed, &mut position);
        let log_approximation = -0.5 * dot(&position, &position);
        self.factor.solve_transposed(&mut position);
        add_scaled(&mut position, 1.0, self.mode);
        let log_density = log_density_at(evaluator, &position, scratch)?;
        Ok(ApproximateDraw { position, log_density, log_approximation, path: 0 })
    }
}

/// By central differences of the gradient, each as wide as suits its coordinate's own scale.
fn negative_hessian(evaluator: &mut impl Evaluator, mode: &[f64]) -> Result<Triangle, ApproximationError> {
    let mut matrix = Triangle::zeros(mode.len())?;
    for (index, x) in mode.iter().enumerate() {
        let magnitude = x.abs().max(1.0);
        let first = gradient_fall(evaluator, mode, index, FIRST_WIDTH * magnitude)?;
        let first = first.ok_or_else(|| ApproximationError::Edge(index.into()))?;
        let width = (WIDTH / first[index].abs().sqrt()).min(WIDEST * magnitude);
        matrix.add_column(index, &gradient_fall(evaluator, mode, index, width)?.unwrap_or(first));
    }
    Ok(matrix)
}

/// How fast the gradient falls along one coordinate; `None` if either side is unusable.
fn gradient_fall(
    evaluator: &mut impl Evaluator,
    at: &[f64],
    index: usize,
    width: f64,
) -> Result<Option<Vec<f64>>, Fatal> {
    let mut side = |shift: f64| {
        let mut position = at.to_vec();
        position[index] += shift;
        Point::at(evaluator, position)
    };
    Ok(side(-width)?.zip(side(width)?).map(|(before, after)| {
        let distance = after.position[index] - before.position[index];
        before.gradient.iter().zip(&after.gradient).map(|(before, after)| (before - after) / distance).collect()
    }))
}

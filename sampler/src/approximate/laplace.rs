//! The normal distribution that has the log density's curvature at a mode.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use super::normal::{fill_noise, log_density_at};
use super::precision::Precision;
use super::{ApproximateDraw, Approximation, ApproximationError};
use super::{numbers_in_draws, require_draws_and_threads, require_point, smooth, try_collect};
use crate::memory::{product, require_room};
use crate::vector::{dot, moved};
use crate::{Error, Evaluator, Fatal, Model, Point, Settings, pool};

/// The width of the difference that first measures a coordinate's curvature, and the most that the second may have,
/// as shares of its magnitude or of one.
const FIRST_WIDTH: f64 = 1e-6;
const WIDEST: f64 = 1e-3;
/// The width of the second, in standard deviations: wide enough for a solver's error, and narrow enough for skew.
const WIDTH: f64 = 1e-3;
/// How many draws share one pass over the precision. Threads take whole batches, so their number changes no rounding.
const BATCH: usize = 64;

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

impl LaplaceSettings {
    /// Checks that each setting is in range, and that memory holds the job for a model with `dim` parameters.
    pub fn validate(&self, dim: usize) -> Result<(), Error> {
        require_draws_and_threads(self.draws, self.threads)?;
        require_room("the Hessian and the draws", product([dim, dim]) + numbers_in_draws(self.draws, dim))
    }
}

/// Draws from the normal distribution around `mode`, an unconstrained point such as [`optimize`](crate::optimize) finds.
pub fn laplace(
    model: &impl Model,
    mode: &[f64],
    settings: &LaplaceSettings,
) -> Result<Approximation, ApproximationError> {
    let &LaplaceSettings { draws, seed, threads } = settings;
    settings.validate(model.dim())?;
    require_point(model, "the length of the mode", mode)?;
    let precision = Precision::factor(mode.len(), negative_hessian(&mut model.evaluator(seed, 0)?, mode)?);
    let precision = precision.map_err(|index| ApproximationError::NotNegativeDefinite(index.into()))?;
    let normal = Laplace { mode, precision };

    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let seeds = try_collect((0..draws).map(|_| rng.next_u64()))?;
    let share = draws.div_ceil(pool::workers(threads, draws)).next_multiple_of(BATCH);
    let shares = pool::map(threads, seeds.chunks(share), |seeds| {
        let mut evaluator = model.evaluator(seed, 0)?;
        evaluator.expect_densities(draws);
        seeds.chunks(BATCH).map(|seeds| normal.draws_for(seeds, &mut evaluator)).collect::<Result<Vec<_>, _>>()
    });
    let shares = shares.map_err(Error::Thread)?.into_iter().collect::<Result<Vec<_>, Fatal>>()?;
    let draws: Vec<_> = shares.into_iter().flatten().flatten().collect();
    let mut log_ratios: Vec<f64> = draws.iter().map(|draw| draw.log_density - draw.log_approximation).collect();
    Ok(Approximation { draws, pareto_k: smooth(&mut log_ratios), seed })
}

struct Laplace<'a> {
    mode: &'a [f64],
    precision: Precision,
}

impl Laplace<'_> {
    fn draws_for(&self, seeds: &[u64], evaluator: &mut impl Evaluator) -> Result<Vec<ApproximateDraw>, Fatal> {
        let dim = self.mode.len();
        let part = |draw: usize| draw * dim..(draw + 1) * dim;
        let (mut noise, mut scratch) = (vec![0.0; seeds.len() * dim], vec![0.0; dim]);
        seeds.iter().enumerate().for_each(|(draw, &seed)| fill_noise(seed, &mut noise[part(draw)]));
        let mut deviations = noise.clone();
        self.precision.correlate(&mut deviations, seeds.len());
        let complete = |draw| {
            let (position, noise) = (moved(self.mode, 1.0, &deviations[part(draw)]), &noise[part(draw)]);
            let log_density = log_density_at(evaluator, &position, &mut scratch)?;
            Ok(ApproximateDraw { position, log_density, log_approximation: -0.5 * dot(noise, noise), path: 0 })
        };
        (0..seeds.len()).map(complete).collect()
    }
}

/// Its columns, by central differences of the gradient, each as wide as suits its coordinate's own scale.
fn negative_hessian(evaluator: &mut impl Evaluator, mode: &[f64]) -> Result<Vec<f64>, ApproximationError> {
    let mut columns = Vec::new();
    columns.try_reserve_exact(mode.len() * mode.len())?;
    for (index, x) in mode.iter().enumerate() {
        let magnitude = x.abs().max(1.0);
        let first = gradient_fall(evaluator, mode, index, FIRST_WIDTH * magnitude)?;
        let first = first.ok_or_else(|| ApproximationError::Edge(index.into()))?;
        let width = (WIDTH / first[index].abs().sqrt()).min(WIDEST * magnitude);
        columns.extend(gradient_fall(evaluator, mode, index, width)?.unwrap_or(first));
    }
    Ok(columns)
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

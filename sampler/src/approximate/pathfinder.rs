//! Pathfinder (Zhang, Carpenter, Gelman and Vehtari, 2022).
//!
//! Each path is an L-BFGS ascent, every point of which implies a normal approximation. A path keeps the one with the
//! highest evidence lower bound. The draws of all paths are then resampled by their smoothed importance weights.

use std::collections::TryReserveError;

use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt, SeedableRng};

use super::low_rank::{BATCH, LowRank};
use super::normal::log_density_at;
use super::optimize::{Limits, find_start};
use super::search::{Best, Search};
use super::{ApproximateDraw, Approximation, ApproximationError};
use super::{numbers_in_draws, require_draws_and_threads, smooth, try_collect};
use crate::memory::{product, require_room};
use crate::{ChainError, Error, Evaluator, Init, Model, Settings, pool};

/// Keeps a mistyped count of paths, or of draws for the bound, from exhausting memory.
const MOST: usize = 10_000;
/// Each path offers this many draws for resampling, or as many as are asked for.
const FEWEST_CANDIDATES: usize = 1000;
/// About how many approximations a path weighs.
const USUAL_STEPS: usize = 30;
/// A path ends when this gain remains.
const TOLERANCE: f64 = 1e-8;

/// How to run [`pathfinder`]. The draws do not depend on `threads`.
#[derive(Clone, Debug, PartialEq)]
pub struct PathfinderSettings {
    /// The number of draws, over all paths.
    pub draws: usize,
    /// Decides every random number.
    pub seed: u64,
    /// How many paths may run at once.
    pub threads: usize,
    /// The number of paths.
    pub paths: usize,
    /// Initial values for some or all of the parameters, which paths take in turn.
    pub inits: Vec<Init>,
    /// The others are drawn within this distance of zero, on the unconstrained scale.
    pub init_radius: f64,
    /// The most steps of a path.
    pub iterations: usize,
    /// How many past steps shape an approximation's covariance.
    pub history: usize,
    /// How many draws estimate an approximation's evidence lower bound.
    pub elbo_draws: usize,
    /// How the draws are chosen from those of the paths.
    pub resampling: Resampling,
}

impl Default for PathfinderSettings {
    fn default() -> Self {
        Self {
            draws: 1000,
            seed: 0,
            threads: Settings::default().threads,
            paths: 4,
            inits: Vec::new(),
            init_radius: 2.0,
            iterations: 1000,
            history: 10,
            elbo_draws: 25,
            resampling: Resampling::WithReplacement,
        }
    }
}

impl PathfinderSettings {
    /// Checks that each setting is in range, and that memory holds the job for a model with `dim` parameters.
    pub fn validate(&self, dim: usize) -> Result<(), ApproximationError> {
        let &Self { draws, threads, paths, elbo_draws, .. } = self;
        require_draws_and_threads(draws, threads)?;
        Error::require_count("the number of paths", paths, MOST)?;
        Error::require_count("the number of draws for the ELBO", elbo_draws, MOST)?;
        self.limits().validate(dim)?;
        // An approximation is twice the size of its ascent. A search holds two of each, and points with their gradients.
        let ascent = self.limits().numbers(dim);
        let running = pool::workers(threads, paths) as f64 * (6.0 * ascent + product([4, elbo_draws, dim]));
        let finished = paths as f64 * (2.0 * ascent + numbers_in_draws(self.candidates(), 0));
        Ok(require_room("the paths and their draws", running + finished + numbers_in_draws(draws, dim))?)
    }

    fn limits(&self) -> Limits {
        Limits { iterations: self.iterations, history: self.history, tolerance: TOLERANCE }
    }

    /// How many draws each path offers.
    fn candidates(&self) -> usize {
        self.draws.max(FEWEST_CANDIDATES)
    }
}

/// How Pathfinder chooses among its paths' draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resampling {
    /// By weight, and any number of times each. This is the closest to the posterior.
    WithReplacement,
    /// By weight, and once at most. Chains that start from such draws start apart.
    WithoutReplacement,
    /// At random, whatever their weights.
    Unweighted,
}

/// Draws from normal approximations that are found along several ascents.
pub fn pathfinder(model: &impl Model, settings: &PathfinderSettings) -> Result<Approximation, ApproximationError> {
    let &PathfinderSettings { draws, seed, threads, paths, resampling, .. } = settings;
    settings.validate(model.dim())?;
    let outcomes = pool::map(threads, 0..paths, |number| Path::find(model, settings, number));
    let paths = survivors(outcomes.map_err(Error::Thread)?)?;

    let candidates: Vec<_> = paths.iter().flat_map(|path| path.candidates.iter().map(move |it| (path, it))).collect();
    let mut log_weights: Vec<f64> = candidates.iter().map(|(_, candidate)| candidate.log_ratio()).collect();
    let pareto_k = smooth(&mut log_weights);
    if pareto_k.is_nan() {
        return Err(ApproximationError::NoApproximation);
    }
    let chosen = resampling.choose(&log_weights, draws, &mut ChaCha8Rng::seed_from_u64(seed));
    let chosen: Vec<_> = chosen.into_iter().map(|index| candidates[index]).collect();
    Ok(Approximation { draws: remake(&chosen, model.dim())?, pareto_k, seed })
}

/// The draws that some candidates stand for, in the same order. Those of one path are made together.
fn remake(chosen: &[(&Path, &Candidate)], dim: usize) -> Result<Vec<ApproximateDraw>, TryReserveError> {
    let unplaced = |&(path, &Candidate { log_density, log_approximation, .. }): &(&Path, &Candidate)| ApproximateDraw {
        position: Vec::new(),
        log_density,
        log_approximation,
        path: path.number,
    };
    let (mut draws, mut places) = (try_collect(chosen.iter().map(unplaced))?, Vec::from_iter(0..chosen.len()));
    let path = |place: usize| chosen[place].0;
    places.sort_by_key(|&place| path(place).number);
    for batch in places.chunk_by(|&a, &b| path(a).number == path(b).number).flat_map(|own| own.chunks(BATCH)) {
        let seeds: Vec<_> = batch.iter().map(|&place| chosen[place].1.seed).collect();
        let (positions, _) = path(batch[0]).normal.draw_for(&seeds);
        batch
            .iter()
            .zip(positions.chunks(dim))
            .for_each(|(&place, position)| draws[place].position = position.to_vec());
    }
    Ok(draws)
}

/// The paths that found an approximation. One without a usable start is left out too, unless that leaves none.
fn survivors(outcomes: Vec<Result<Option<Path>, ApproximationError>>) -> Result<Vec<Path>, ApproximationError> {
    let (mut paths, mut excuse) = (Vec::new(), ApproximationError::NoApproximation);
    for outcome in outcomes {
        match outcome {
            Ok(path) => paths.extend(path),
            Err(error @ ApproximationError::Run(ChainError::NoInitialPoint { .. })) => excuse = error,
            Err(error) => return Err(error),
        }
    }
    if paths.is_empty() { Err(excuse) } else { Ok(paths) }
}

/// A path's best approximation, and draws from it.
struct Path {
    number: usize,
    normal: LowRank,
    candidates: Vec<Candidate>,
}

/// A draw that is kept as the seed of its noise, since most are never chosen.
struct Candidate {
    seed: u64,
    log_density: f64,
    log_approximation: f64,
}

impl Candidate {
    fn log_ratio(&self) -> f64 {
        self.log_density - self.log_approximation
    }
}

impl Path {
    fn find(
        model: &impl Model,
        settings: &PathfinderSettings,
        number: usize,
    ) -> Result<Option<Self>, ApproximationError> {
        let mut rng = ChaCha8Rng::seed_from_u64(settings.seed);
        rng.set_stream(u64::MAX / 2 - number as u64);
        let evaluator = &mut model.evaluator(settings.seed, number)?;
        let count = settings.candidates();
        evaluator.expect_densities(settings.paths.saturating_mul(count + USUAL_STEPS * settings.elbo_draws));
        let given = settings.inits.iter().cycle().nth(number);
        let start = find_start(model, evaluator, (given, settings.init_radius), &mut rng)?;
        let mut search = Search::new(model.dim(), settings.elbo_draws, rng.next_u64());
        // A path that does not end at a mode, as in a funnel, has still passed through the posterior's mass.
        if let Err(error @ ApproximationError::Run(_)) =
            settings.limits().climb(evaluator, start, |it, at| search.visit(it, at).map(drop))
        {
            return Err(error);
        }
        let Some(Best { normal, .. }) = search.finish(evaluator)? else { return Ok(None) };
        let (mut candidates, mut scratch) = (Vec::new(), vec![0.0; model.dim()]);
        candidates.try_reserve_exact(count)?;
        while candidates.len() < count {
            let seeds: Vec<_> = (candidates.len()..count).take(BATCH).map(|_| rng.next_u64()).collect();
            let (draws, log_approximations) = normal.draw_for(&seeds);
            for ((seed, draw), log_approximation) in
                seeds.into_iter().zip(draws.chunks(model.dim())).zip(log_approximations)
            {
                let log_density = log_density_at(evaluator, draw, &mut scratch)?;
                candidates.push(Candidate { seed, log_density, log_approximation });
            }
        }
        Ok(Some(Self { number, normal, candidates }))
    }
}

impl Resampling {
    /// The indices of `count` candidates, in random order. There are at least that many.
    fn choose(self, log_weights: &[f64], count: usize, rng: &mut impl Rng) -> Vec<usize> {
        if self == Self::WithReplacement {
            let mut total = 0.0;
            let mut add = |log_weight: &f64| {
                total += log_weight.exp();
                total
            };
            let ends: Vec<f64> = log_weights.iter().map(&mut add).collect();
            let levels = (0..count).map(|_| total * (1.0 - rng.random::<f64>()));
            return levels.map(|level| ends.partition_point(|&end| end < level)).collect();
        }
        // Each candidate waits an exponential time whose rate is its weight, and the earliest are chosen.
        let log_rate =
            |log_weight: f64| if self == Self::Unweighted && log_weight.is_finite() { 0.0 } else { log_weight };
        let log_wait = |&log_weight: &f64| rng.sample::<f64, _>(rand_distr::Exp1).ln() - log_rate(log_weight);
        let mut waits: Vec<(f64, usize)> = log_weights.iter().map(log_wait).zip(0..).collect();
        waits.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        waits.into_iter().take(count).map(|(_, index)| index).collect()
    }
}

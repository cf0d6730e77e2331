//! Pathfinder (Zhang, Carpenter, Gelman and Vehtari, 2022).
//!
//! Each path is an L-BFGS ascent, every point of which implies a normal approximation. A path keeps the one with the
//! highest evidence lower bound. The draws of all paths are then resampled by their smoothed importance weights.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt, SeedableRng};

use super::low_rank::LowRank;
use super::normal::{fill_noise, log_density_at};
use super::optimize::{Limits, find_start};
use super::{
    ApproximateDraw, Approximation, ApproximationError, require_count, require_draws_and_threads, try_collect,
};
use crate::{Error, Evaluator, Fatal, Lbfgs, Model, Point, Settings, pareto_smooth, pool};

/// Keeps a mistyped count of paths, or of draws for the bound, from exhausting memory.
const MOST: usize = 10_000;
/// Each path offers this many draws for resampling, or as many as are asked for.
const FEWEST_CANDIDATES: usize = 1000;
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
    /// The unconstrained point that each path starts from, in place of a random one.
    pub start: Option<Vec<f64>>,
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
            start: None,
            iterations: 1000,
            history: 10,
            elbo_draws: 25,
            resampling: Resampling::WithReplacement,
        }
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
    let &PathfinderSettings { draws, seed, threads, paths, iterations, history, elbo_draws, resampling, .. } = settings;
    require_draws_and_threads(draws, threads)?;
    require_count("the number of paths", paths, MOST)?;
    require_count("the number of draws for the ELBO", elbo_draws, MOST)?;
    let limits = Limits { iterations, history, tolerance: TOLERANCE }.validate(model)?;
    let outcomes = pool::map(threads, 0..paths, |number| Path::find(model, settings, &limits, number));
    let paths = survivors(outcomes.map_err(Error::Thread)?)?;

    let candidates: Vec<_> = paths.iter().flat_map(|path| path.candidates.iter().map(move |it| (path, it))).collect();
    let mut log_weights: Vec<f64> = candidates.iter().map(|(_, candidate)| candidate.log_ratio()).collect();
    let pareto_k = pareto_smooth(&mut log_weights, 1.0);
    if pareto_k.is_nan() {
        return Err(ApproximationError::NoApproximation);
    }
    let remake = |index: usize| {
        let (path, &Candidate { seed, log_density, log_approximation }) = candidates[index];
        let mut position = vec![0.0; model.dim()];
        fill_noise(seed, &mut position);
        path.normal.draw(&mut position);
        ApproximateDraw { position, log_density, log_approximation, path: path.number }
    };
    let chosen = resampling.choose(&log_weights, draws, &mut ChaCha8Rng::seed_from_u64(seed));
    Ok(Approximation { draws: try_collect(chosen.into_iter().map(remake))?, pareto_k, seed })
}

/// The paths that found an approximation. One without a usable start is left out too, unless that leaves none.
fn survivors(outcomes: Vec<Result<Option<Path>, ApproximationError>>) -> Result<Vec<Path>, ApproximationError> {
    let (mut paths, mut excuse) = (Vec::new(), ApproximationError::NoApproximation);
    for outcome in outcomes {
        match outcome {
            Ok(path) => paths.extend(path),
            Err(error @ ApproximationError::Run(crate::ChainError::NoInitialPoint { .. })) => excuse = error,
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
        limits: &Limits,
        number: usize,
    ) -> Result<Option<Self>, ApproximationError> {
        let mut rng = ChaCha8Rng::seed_from_u64(settings.seed);
        rng.set_stream(u64::MAX / 2 - number as u64);
        let evaluator = &mut model.evaluator(settings.seed, number)?;
        let start = find_start(model, evaluator, settings.start.as_deref(), &mut rng)?;
        let mut search = Search::new(&start, settings.elbo_draws, rng.next_u64());
        // A path that does not end at a mode, as in a funnel, has still passed through the posterior's mass.
        if let Err(error @ ApproximationError::Run(_)) = limits.climb(evaluator, start, |it, at| search.visit(it, at)) {
            return Err(error);
        }
        let Search { best: Some((_, normal)), mut draw, mut scratch, .. } = search else { return Ok(None) };
        let mut candidates = Vec::new();
        candidates.try_reserve_exact(settings.draws)?;
        for _ in 0..settings.draws.max(FEWEST_CANDIDATES) {
            let seed = rng.next_u64();
            fill_noise(seed, &mut draw);
            let log_approximation = normal.draw(&mut draw);
            let log_density = log_density_at(evaluator, &draw, &mut scratch)?;
            candidates.push(Candidate { seed, log_density, log_approximation });
        }
        Ok(Some(Self { number, normal, candidates }))
    }
}

/// The search along a path for the approximation with the highest evidence lower bound.
struct Search {
    /// Every approximation is judged on the same noise, so that luck favours none.
    noise: Vec<f64>,
    best: Option<(f64, LowRank)>,
    draw: Vec<f64>,
    scratch: Vec<f64>,
}

impl Search {
    fn new(start: &Point, draws: usize, seed: u64) -> Self {
        let dim = start.position.len();
        let mut noise = vec![0.0; draws * dim];
        fill_noise(seed, &mut noise);
        Self { noise, best: None, draw: vec![0.0; dim], scratch: vec![0.0; dim] }
    }

    fn visit(&mut self, evaluator: &mut impl Evaluator, ascent: &Lbfgs) -> Result<(), Fatal> {
        let Some(normal) = LowRank::new(ascent) else { return Ok(()) };
        let bound = self.bound(evaluator, &normal)?;
        if bound > self.best.as_ref().map_or(f64::NEG_INFINITY, |(best, _)| *best) {
            self.best = Some((bound, normal));
        }
        Ok(())
    }

    /// The evidence lower bound of `normal` cut to where the density is finite, so that one rejection does not sink it.
    fn bound(&mut self, evaluator: &mut impl Evaluator, normal: &LowRank) -> Result<f64, Fatal> {
        let (mut total, mut usable, mut all) = (0.0, 0.0, 0.0_f64);
        for noise in self.noise.chunks(self.draw.len()) {
            self.draw.copy_from_slice(noise);
            let log_approximation = normal.draw(&mut self.draw);
            let log_ratio = log_density_at(evaluator, &self.draw, &mut self.scratch)? - log_approximation;
            all += 1.0;
            if log_ratio.is_finite() {
                (total, usable) = (total + log_ratio, usable + 1.0);
            }
        }
        Ok(total / usable + (usable / all).ln())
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

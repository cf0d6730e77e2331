//! Quick stand-ins for a posterior: its mode, and draws from normal approximations.

mod error;
mod laplace;
mod low_rank;
mod normal;
mod optimize;
mod pathfinder;
mod precision;
mod record;
mod search;
mod triangle;

use std::collections::TryReserveError;

pub use self::error::{ApproximationError, Coordinate};
pub use self::laplace::{LaplaceSettings, laplace};
pub(crate) use self::optimize::Limits;
pub use self::optimize::{Mode, OptimizeSettings, optimize};
pub use self::pathfinder::{PathfinderSettings, Resampling, pathfinder};
pub(crate) use self::search::{Best, Search};
pub(crate) use self::triangle::Triangle;
use crate::memory::{product, require_room};
use crate::{ChainDraws, ChainError, Draws, Error, Model, Outputs, Sink, Stats, pareto_smooth};

/// Log importance ratios within this of each other are equal but for numerical error.
const EVEN: f64 = 1e-3;
/// Importance sampling is unreliable above this, however many draws there are.
const PARETO_K_LIMIT: f64 = 0.7;

/// Draws from an approximation to the posterior, on the unconstrained scale.
#[derive(Clone, Debug, PartialEq)]
pub struct Approximation {
    /// The draws, in random order.
    pub draws: Vec<ApproximateDraw>,
    /// The Pareto k of the importance ratios. Above 0.7, the approximation is far from the posterior.
    pub pareto_k: f64,
    /// Decides the random numbers of the generated quantities.
    pub seed: u64,
}

/// One draw of an [`Approximation`].
#[derive(Clone, Debug, PartialEq)]
pub struct ApproximateDraw {
    /// The unconstrained parameters.
    pub position: Vec<f64>,
    /// The model's log density there; minus infinity if it is rejected or not finite.
    pub log_density: f64,
    /// The log density of the normal distribution that it came from. Laplace's is zero at the mode, as in Stan.
    pub log_approximation: f64,
    /// Which of Pathfinder's paths it came from, counted from zero.
    pub path: usize,
}

impl Approximation {
    /// Checks that memory holds so many `draws` of `dim` parameters.
    pub fn require_room(draws: usize, dim: usize) -> Result<(), Error> {
        require_room("the draws", numbers_in_draws(draws, dim))
    }

    /// Reasons to distrust it, in words.
    pub fn warnings(&self) -> Vec<String> {
        let Self { draws, pareto_k, .. } = self;
        let impossible = draws.iter().filter(|draw| !draw.log_density.is_finite()).count();
        let mut warnings = Vec::new();
        if impossible > 0 {
            warnings.push(format!("{impossible} of {} draws are where the model has no density", draws.len()));
        }
        if *pareto_k > PARETO_K_LIMIT {
            warnings.push(format!(
                "the Pareto k of the importance ratios is {pareto_k:.2}, above {PARETO_K_LIMIT}, so the \
                 approximation may be far from the posterior; use `sample` for estimates that you will rely on"
            ));
        }
        warnings
    }

    /// The model's columns at each draw, generated quantities included, as one chain.
    pub fn constrain(&self, model: &impl Model) -> Result<Draws, ApproximationError> {
        let mut chains = ChainDraws::with_room(1, self.draws.len(), model.columns().len())?;
        self.constrain_into(model, &mut chains[0])?;
        Ok(Draws::new(model.columns().to_vec(), chains))
    }

    /// Streams the same to a sink. Of each draw's [`Stats`], only the log density is set.
    pub fn constrain_into(&self, model: &impl Model, sink: &mut impl Sink) -> Result<(), ApproximationError> {
        let (mut evaluator, mut outputs) = (model.evaluator(self.seed, 0)?, Outputs::new(model));
        for draw in &self.draws {
            require_point(model, "the length of a draw", &draw.position)?;
            let stats = Stats { log_density: draw.log_density, ..Stats::default() };
            sink.draw(&outputs.at(&mut evaluator, &draw.position, stats)?).map_err(ChainError::Output)?;
        }
        Ok(())
    }
}

/// Turns log importance ratios into smoothed log weights. Returns their Pareto k, or minus infinity if they are even.
pub(crate) fn smooth(log_ratios: &mut [f64]) -> f64 {
    let mut finite = log_ratios.iter().filter(|x| x.is_finite());
    let is_even = finite.next().is_some_and(|first| finite.all(|x| (x - first).abs() < EVEN));
    let k = pareto_smooth(log_ratios, 1.0);
    if is_even { f64::NEG_INFINITY } else { k }
}

/// About how many numbers' worth of memory some draws take, with their weights and their order.
fn numbers_in_draws(draws: usize, dim: usize) -> f64 {
    const OVERHEAD: usize = 24;
    product([draws, dim.saturating_add(OVERHEAD)])
}

fn require_draws_and_threads(draws: usize, threads: usize) -> Result<(), Error> {
    Error::require_count("the number of draws", draws, i32::MAX as usize)?;
    Error::require(threads > 0, "the number of threads", "at least 1", threads)
}

fn require_point(model: &impl Model, name: &'static str, point: &[f64]) -> Result<(), Error> {
    Error::require(point.len() == model.dim(), name, model.dim(), point.len())
}

/// Collects as many items as a user asked for, which may be more than memory holds.
pub(crate) fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>, TryReserveError> {
    let mut collected = Vec::new();
    collected.try_reserve_exact(items.len())?;
    collected.extend(items);
    Ok(collected)
}

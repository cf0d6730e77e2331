//! Finds a mode of the log density.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt, SeedableRng};

use super::{ApproximationError, require_count, require_point};
use crate::init::diagnose;
use crate::{ChainError, Error, Evaluator, Fatal, Lbfgs, Model, Point};

/// Keeps a mistyped length from making each step endless.
const LONGEST_HISTORY: usize = 1000;
/// The remaining gain must be small this many times in a row, since the estimate of it can dip.
const CONFIRMATIONS: usize = 2;
/// A kink, or a solver's error, can halt an ascent short of its tolerance. If no more than this gain remains, it is
/// within a twentieth of a standard deviation of the top.
const NEAR_ENOUGH: f64 = 1e-3;

/// How to [`optimize`].
#[derive(Clone, Debug, PartialEq)]
pub struct OptimizeSettings {
    /// Decides the random start.
    pub seed: u64,
    /// The unconstrained point to start from, in place of a random one.
    pub start: Option<Vec<f64>>,
    /// The most steps to take.
    pub iterations: usize,
    /// How many past steps shape the estimate of curvature.
    pub history: usize,
    /// The ascent ends when the log density is estimated to be this near its top.
    pub tolerance: f64,
}

impl Default for OptimizeSettings {
    fn default() -> Self {
        Self { seed: 0, start: None, iterations: 10_000, history: 30, tolerance: 1e-12 }
    }
}

/// A local maximum of the log density.
#[derive(Clone, Debug, PartialEq)]
pub struct Mode {
    /// The unconstrained parameters.
    pub position: Vec<f64>,
    /// The log density there.
    pub log_density: f64,
    /// How many steps led to it.
    pub iterations: usize,
}

/// Climbs to a mode of the model's log density by L-BFGS.
pub fn optimize(model: &impl Model, settings: &OptimizeSettings) -> Result<Mode, ApproximationError> {
    let &OptimizeSettings { seed, ref start, iterations, history, tolerance } = settings;
    let limits = Limits { iterations, history, tolerance }.validate(model)?;
    let mut evaluator = model.evaluator(seed, 0)?;
    let start = find_start(model, &mut evaluator, start.as_deref(), &mut ChaCha8Rng::seed_from_u64(seed))?;
    limits.climb(&mut evaluator, start, |_, _| Ok(()))
}

/// How to climb, and when to stop.
pub(super) struct Limits {
    pub iterations: usize,
    pub history: usize,
    pub tolerance: f64,
}

impl Limits {
    pub fn validate(self, model: &impl Model) -> Result<Self, ApproximationError> {
        require_count("the number of iterations", self.iterations, i32::MAX as usize)?;
        require_count("the length of the history", self.history, LONGEST_HISTORY)?;
        Error::require(
            self.tolerance > 0.0 && self.tolerance < 1.0,
            "the tolerance",
            "above 0 and below 1",
            self.tolerance,
        )?;
        if model.dim() == 0 { Err(ApproximationError::NoParameters) } else { Ok(self) }
    }

    /// Climbs to a mode, and shows `visit` the ascent at its start and after each step.
    pub fn climb<E: Evaluator>(
        &self,
        evaluator: &mut E,
        start: Point,
        mut visit: impl FnMut(&mut E, &Lbfgs) -> Result<(), Fatal>,
    ) -> Result<Mode, ApproximationError> {
        let mut ascent = Lbfgs::with_history(start, self.history);
        let (mut iterations, mut confirmations) = (0, 0);
        visit(evaluator, &ascent)?;
        while confirmations < CONFIRMATIONS {
            if iterations == self.iterations {
                return Err(ApproximationError::IterationLimit { iterations, log_density: ascent.point().log_density });
            }
            if ascent.step(evaluator)? {
                iterations += 1;
                confirmations = if ascent.remaining_gain() <= self.tolerance { confirmations + 1 } else { 0 };
                visit(evaluator, &ascent)?;
            } else if ascent.remaining_gain() <= NEAR_ENOUGH {
                break;
            } else if !ascent.forget() {
                return Err(stuck(ascent.point()));
            }
        }
        let Point { position, log_density, .. } = ascent.point().clone();
        Ok(Mode { position, log_density, iterations })
    }
}

fn stuck(point: &Point) -> ApproximationError {
    let steepest = point.gradient.iter().copied().enumerate().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
    let (index, slope) = steepest.unwrap_or_default();
    ApproximationError::Stuck { log_density: point.log_density, steepest: index.into(), slope }
}

/// The given point, or else the first usable one of some random points.
pub(super) fn find_start(
    model: &impl Model,
    evaluator: &mut impl Evaluator,
    given: Option<&[f64]>,
    rng: &mut impl Rng,
) -> Result<Point, ApproximationError> {
    if let Some(given) = given {
        require_point(model, "the length of the initial point", given)?;
    }
    for attempts in 1.. {
        let position =
            given.map_or_else(|| (0..model.dim()).map(|_| rng.random_range(-2.0..2.0)).collect(), <[f64]>::to_vec);
        if let Some(point) = Point::at(evaluator, position.clone())? {
            return Ok(point);
        }
        if (given.is_some() || attempts >= 100)
            && let Some(reason) = diagnose(evaluator, &position)?
        {
            return Err(if given.is_some() {
                ChainError::BadInitialPoint(reason)
            } else {
                ChainError::NoInitialPoint { attempts, reason }
            }
            .into());
        }
    }
    unreachable!()
}

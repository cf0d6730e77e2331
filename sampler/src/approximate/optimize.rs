//! Finds a mode of the log density.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use super::ApproximationError;
use crate::memory::{product, require_room};
use crate::{Error, Evaluator, Fatal, Init, Lbfgs, Model, Point, Settings, init};

/// Keeps a mistyped length from making each step endless.
const LONGEST_HISTORY: usize = 1000;
/// The remaining gain must be small this many times in a row, since the estimate of it can dip.
const CONFIRMATIONS: usize = 2;
/// An ascent also halts once this many gradients together gain less than the square root of the tolerance. Steps are not
/// counted, since amid a solver's error each takes a long line search.
const STRETCH: usize = 100;
/// The narrowest that a peak may be, as a share of its position.
const NARROWEST: f64 = 1e-12;
/// A kink, or a solver's error, can halt an ascent short of its tolerance. If no more than this gain remains, it is
/// within a twentieth of a standard deviation of the top.
const NEAR_ENOUGH: f64 = 1e-3;
/// The most coordinates along which a mode is tested. Each takes a gradient, and under a kinked prior all are steep.
const MOST_PROBES: usize = 1000;

/// How to [`optimize`].
#[derive(Clone, Debug, PartialEq)]
pub struct OptimizeSettings {
    /// Decides the random start.
    pub seed: u64,
    /// Initial values for some or all of the parameters.
    pub init: Option<Init>,
    /// The others are drawn within this distance of zero, on the unconstrained scale.
    pub init_radius: f64,
    /// The most steps to take.
    pub iterations: usize,
    /// How many past steps shape the estimate of curvature.
    pub history: usize,
    /// The ascent ends when the log density is estimated to be this near its top.
    pub tolerance: f64,
}

impl Default for OptimizeSettings {
    fn default() -> Self {
        Self { seed: 0, init: None, init_radius: 2.0, iterations: 10_000, history: 30, tolerance: 1e-12 }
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
    let &OptimizeSettings { seed, ref init, init_radius, iterations, history, tolerance } = settings;
    let limits = Limits { iterations, history, tolerance };
    limits.validate(model.dim())?;
    require_room("the optimiser", limits.numbers(model.dim()))?;
    let mut evaluator = model.evaluator(seed, 0)?;
    let start = find_start(model, &mut evaluator, (init.as_ref(), init_radius), &mut ChaCha8Rng::seed_from_u64(seed))?;
    limits.climb(&mut evaluator, start, |_, _| Ok(()))
}

/// How to climb, and when to stop.
pub(crate) struct Limits {
    pub iterations: usize,
    pub history: usize,
    pub tolerance: f64,
}

impl Limits {
    pub fn validate(&self, dim: usize) -> Result<(), ApproximationError> {
        Error::require_count("the number of iterations", self.iterations, i32::MAX as usize)?;
        Error::require_count("the length of the history", self.history, LONGEST_HISTORY)?;
        Error::require(
            self.tolerance > 0.0 && self.tolerance < 1.0,
            "the tolerance",
            "above 0 and below 1",
            self.tolerance,
        )?;
        if dim == 0 { Err(ApproximationError::NoParameters) } else { Ok(()) }
    }

    /// About how many numbers an ascent holds: two vectors for each step of its history, and those of a line search.
    pub fn numbers(&self, dim: usize) -> f64 {
        product([2 * self.history.min(self.iterations) + 12, dim])
    }

    /// Climbs to a mode, and shows `visit` the ascent after each step.
    ///
    /// Curvature that was learned far away can halt an ascent anywhere, so one that halts at no mode begins afresh.
    pub fn climb<E: Evaluator>(
        &self,
        evaluator: &mut E,
        mut start: Point,
        mut visit: impl FnMut(&mut E, &Lbfgs) -> Result<(), Fatal>,
    ) -> Result<Mode, ApproximationError> {
        let mut iterations = 0;
        loop {
            let (height, mut ascent) = (start.log_density, Lbfgs::scaled(start, self.history));
            let mut pace =
                Pace { tolerance: self.tolerance, stretch_end: STRETCH, confirmations: 0, earlier_height: height };
            while !pace.has_halted(&ascent) && ascent.step(evaluator)? {
                if iterations == self.iterations {
                    let log_density = ascent.point().log_density;
                    return Err(ApproximationError::IterationLimit { iterations, log_density });
                }
                iterations += 1;
                visit(evaluator, &ascent)?;
            }
            start = ascent.point().clone();
            let Point { ref position, log_density, ref gradient } = start;
            let has_risen = log_density - height > NEAR_ENOUGH;
            match unsettled_coordinate(evaluator, &start)? {
                None if !has_risen || ascent.remaining_gain() <= NEAR_ENOUGH => {
                    return Ok(Mode { position: position.clone(), log_density, iterations });
                }
                Some(index) if !has_risen => {
                    return Err(ApproximationError::Stuck { log_density, along: index.into(), slope: gradient[index] });
                }
                _ => {}
            }
        }
    }
}

/// How an ascent has been faring.
struct Pace {
    tolerance: f64,
    /// The count of gradients at which the present stretch ends.
    stretch_end: usize,
    confirmations: usize,
    /// The log density when the present stretch began.
    earlier_height: f64,
}

impl Pace {
    /// Whether the ascent, which is shown before each step, has converged or only creeps.
    fn has_halted(&mut self, ascent: &Lbfgs) -> bool {
        let height = ascent.point().log_density;
        self.confirmations = if ascent.remaining_gain() <= self.tolerance { self.confirmations + 1 } else { 0 };
        let mut creeps = false;
        if ascent.evaluations() >= self.stretch_end {
            creeps = height - self.earlier_height < self.tolerance.sqrt();
            (self.stretch_end, self.earlier_height) = (ascent.evaluations() + STRETCH, height);
        }
        creeps || self.confirmations == CONFIRMATIONS
    }
}

/// A coordinate that shows `point` to be no mode, without trusting any estimate of curvature.
fn unsettled_coordinate(evaluator: &mut impl Evaluator, point: &Point) -> Result<Option<usize>, Fatal> {
    let shift = |index: usize| 2.0 * NEAR_ENOUGH / point.gradient[index];
    let is_steep = |&index: &usize| shift(index).abs() <= point.position[index].abs().max(1.0);
    let mut steep: Vec<usize> = (0..point.position.len()).filter(is_steep).collect();
    if steep.len() > MOST_PROBES {
        steep.sort_by(|&a, &b| shift(a).abs().total_cmp(&shift(b).abs()));
        steep.truncate(MOST_PROBES);
    }
    for index in steep {
        let (x, shift) = (point.position[index], shift(index));
        // A peak that is too narrow for the precision of `x` is where rounding has cut short an endless rise.
        if shift.abs() < NARROWEST * x.abs() {
            return Ok(Some(index));
        }
        let mut position = point.position.clone();
        position[index] += shift;
        if Point::at(evaluator, position)?.is_none_or(|moved| moved.log_density - point.log_density > NEAR_ENOUGH) {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// The first usable point within `radius` of zero that has the `given` values.
pub(super) fn find_start(
    model: &impl Model,
    evaluator: &mut impl Evaluator,
    (given, radius): (Option<&Init>, f64),
    rng: &mut impl Rng,
) -> Result<Point, ApproximationError> {
    Settings { init_radius: radius, ..Settings::default() }.validate()?;
    Ok(init::find(evaluator, model.dim(), radius, given, false, rng)?)
}

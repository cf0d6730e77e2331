//! Climbs a log density by limited-memory BFGS (Nocedal and Wright, *Numerical Optimization*, chapter 7).

use std::collections::VecDeque;

use crate::vector::{add_scaled, dot, moved};
use crate::{Evaluator, Fatal, Point};

/// How many past steps shape the curvature estimate, by default.
const HISTORY: usize = 8;
/// The most evaluations in one line search.
const LINE_SEARCH_TRIALS: usize = 25;
/// Wolfe's first condition: the share of the gain promised by the slope that a step must deliver.
const SUFFICIENT_GAIN: f64 = 1e-4;
/// Wolfe's second condition: the share of the slope that may remain after a step.
const REMAINING_SLOPE: f64 = 0.9;
/// A step moves a coordinate by at most this much more than its magnitude. Large values are still reached in a few
/// doublings, while the model is spared wild points, at which a solver can take very long.
const REACH: f64 = 2.0;
/// A change in the log density that is at most this share of it may be no more than rounding.
const ROUNDING: f64 = 1e-13;

/// A step, and how the gradient fell over it.
#[derive(Clone, Debug)]
pub(crate) struct Secant {
    pub step: Vec<f64>,
    pub fall: Vec<f64>,
    /// `step · fall`, which is positive.
    pub curvature: f64,
}

/// An ascent in progress. The caller decides when it has gone far enough.
#[derive(Clone, Debug)]
pub struct Lbfgs {
    point: Point,
    history: VecDeque<Secant>,
    longest_history: usize,
    /// The gradient times the estimated inverse of the negative Hessian.
    direction: Vec<f64>,
    /// Whether the latest step added to the history.
    has_learned: bool,
}

impl Lbfgs {
    /// Begins an ascent.
    pub fn new(start: Point) -> Self {
        Self::with_history(start, HISTORY)
    }

    /// Begins an ascent that estimates curvature from this many past steps, and from at least one.
    pub fn with_history(start: Point, steps: usize) -> Self {
        let (history, direction) = Default::default();
        let mut ascent = Self { point: start, history, longest_history: steps.max(1), direction, has_learned: false };
        ascent.aim();
        ascent
    }

    /// The highest point so far.
    pub fn point(&self) -> &Point {
        &self.point
    }

    /// How much higher the top is, if the log density is quadratic with the estimated curvature.
    pub fn remaining_gain(&self) -> f64 {
        dot(&self.point.gradient, &self.direction).abs() / 2.0
    }

    /// Moves to a higher point. Returns `false`, and stays, if it finds none.
    pub fn step(&mut self, evaluator: &mut impl Evaluator) -> Result<bool, Fatal> {
        let Some(next) = line_search(evaluator, &self.point, &self.direction)? else {
            return Ok(false);
        };
        let step = moved(&next.position, -1.0, &self.point.position);
        let fall = moved(&self.point.gradient, -1.0, &next.gradient);
        let curvature = dot(&step, &fall);
        self.has_learned = curvature > 0.0;
        if self.has_learned {
            if self.history.len() == self.longest_history {
                self.history.pop_front();
            }
            self.history.push_back(Secant { step, fall, curvature });
        }
        self.point = next;
        self.aim();
        Ok(true)
    }

    /// Drops the curvature estimate, so that the next step follows the gradient. Returns whether there was one.
    pub(crate) fn forget(&mut self) -> bool {
        let had_history = !std::mem::take(&mut self.history).is_empty();
        self.aim();
        had_history
    }

    /// The steps behind the curvature estimate, oldest first.
    pub(crate) fn history(&self) -> &VecDeque<Secant> {
        &self.history
    }

    /// What the latest step added to the history.
    pub(crate) fn latest(&self) -> Option<&Secant> {
        self.history.back().filter(|_| self.has_learned)
    }

    /// Multiplies `x` by the inverse curvature that the history makes of a first guess, by the two-loop recursion.
    pub(crate) fn apply_inverse(&self, x: &mut [f64], apply_guess: impl FnOnce(&mut [f64])) {
        let mut weights = vec![0.0; self.history.len()];
        for (secant, weight) in self.history.iter().zip(&mut weights).rev() {
            *weight = dot(&secant.step, x) / secant.curvature;
            add_scaled(x, -*weight, &secant.fall);
        }
        apply_guess(x);
        for (secant, weight) in self.history.iter().zip(weights) {
            add_scaled(x, weight - dot(&secant.fall, x) / secant.curvature, &secant.step);
        }
    }

    fn aim(&mut self) {
        let mut direction = self.point.gradient.clone();
        let scale = match self.history.back() {
            Some(latest) => latest.curvature / dot(&latest.fall, &latest.fall),
            None => direction.iter().fold(1.0, |largest, slope| slope.abs().max(largest)).recip(),
        };
        self.apply_inverse(&mut direction, |x| x.iter_mut().for_each(|x| *x *= scale));
        self.direction = direction;
    }
}

/// Looks along `direction` for a point that meets Wolfe's conditions, and settles for one that meets the first.
fn line_search(evaluator: &mut impl Evaluator, from: &Point, direction: &[f64]) -> Result<Option<Point>, Fatal> {
    let slope = dot(&from.gradient, direction);
    if !(slope > 0.0 && slope.is_finite()) {
        return Ok(None);
    }
    let reaches = from.position.iter().zip(direction).map(|(x, d)| (REACH + x.abs()) / d.abs());
    let longest = reaches.fold(f64::MAX, f64::min);
    let gain = |trial: &Point, length: f64| match trial.log_density - from.log_density {
        // Slopes still tell what rounding hides in the heights (Hager and Zhang, 2005).
        rise if rise.abs() <= ROUNDING * from.log_density.abs() => {
            length * slope.midpoint(dot(&trial.gradient, direction))
        }
        rise => rise,
    };
    let (mut too_short, mut too_long) = (0.0, f64::INFINITY);
    let mut length = longest.min(1.0);
    let mut best = None;
    for _ in 0..LINE_SEARCH_TRIALS {
        let position = moved(&from.position, length, direction);
        if position == from.position {
            break;
        }
        let trial = Point::at(evaluator, position)?;
        match trial.filter(|trial| gain(trial, length) > SUFFICIENT_GAIN * length * slope) {
            Some(trial) if length == longest || dot(&trial.gradient, direction) <= REMAINING_SLOPE * slope => {
                return Ok(Some(trial));
            }
            Some(trial) => (too_short, best) = (length, Some(trial)),
            None => too_long = length,
        }
        length =
            if too_long.is_finite() { too_short + (too_long - too_short) / 3.0 } else { longest.min(3.0 * length) };
    }
    Ok(best)
}

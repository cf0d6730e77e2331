//! Climbs a log density by limited-memory BFGS (Nocedal and Wright, *Numerical Optimization*, chapter 7).

use std::collections::VecDeque;

use crate::vector::{add_scaled, dot, moved, multiply};
use crate::{Evaluator, Fatal, Point};

/// How many past steps shape the curvature estimate in a short ascent.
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

impl Secant {
    /// The one variance that best explains this step.
    fn variance(&self) -> f64 {
        self.curvature / dot(&self.fall, &self.fall)
    }

    /// Scales `variances` to fit this step, and keeps the diagonal of their BFGS update (Gilbert and Lemaréchal, 1989).
    fn rescale(&self, variances: &mut Vec<f64>) {
        variances.resize(self.step.len(), self.variance());
        let terms = || variances.iter().zip(&self.step).zip(&self.fall);
        let fall_norm: f64 = terms().map(|((variance, _), y)| variance * y * y).sum();
        let step_norm: f64 = terms().map(|((variance, s), _)| s * s / variance).sum();
        let update = |((variance, s), y): ((&f64, &f64), &f64)| {
            let unexplored = (1.0 - s * s / variance / step_norm).max(0.0);
            self.curvature / (unexplored * fall_norm / variance + y * y)
        };
        let updated: Vec<f64> = terms().map(update).collect();
        if updated.iter().all(|variance| variance.is_normal()) {
            *variances = updated;
        }
    }
}

/// An ascent in progress. The caller decides when it has gone far enough.
#[derive(Clone, Debug)]
pub struct Lbfgs {
    point: Point,
    history: VecDeque<Secant>,
    longest_history: usize,
    /// The gradient times the estimated inverse of the negative Hessian.
    direction: Vec<f64>,
    /// The first guess at that inverse, if it is a diagonal and not one number. Empty while there is no history.
    variances: Option<Vec<f64>>,
    evaluations: usize,
}

impl Lbfgs {
    /// Begins a short ascent, which learns one scale for all coordinates.
    pub fn new(start: Point) -> Self {
        Self::begin(start, HISTORY, None)
    }

    /// Begins a long ascent, which learns a scale for each coordinate and remembers `history` steps, or at least one.
    pub fn scaled(start: Point, history: usize) -> Self {
        Self::begin(start, history.max(1), Some(Vec::new()))
    }

    fn begin(point: Point, longest_history: usize, variances: Option<Vec<f64>>) -> Self {
        let (history, direction) = (VecDeque::new(), Vec::new());
        let mut ascent = Self { point, history, longest_history, direction, variances, evaluations: 0 };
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
        let evaluate = |position| {
            self.evaluations += 1;
            Point::at(evaluator, position)
        };
        let Some(next) = line_search(evaluate, &self.point, &self.direction)? else {
            return Ok(false);
        };
        let step = moved(&next.position, -1.0, &self.point.position);
        let fall = moved(&self.point.gradient, -1.0, &next.gradient);
        let curvature = dot(&step, &fall);
        if curvature > 0.0 {
            let secant = Secant { step, fall, curvature };
            if let Some(variances) = &mut self.variances {
                secant.rescale(variances);
            }
            if self.history.len() == self.longest_history {
                self.history.pop_front();
            }
            self.history.push_back(secant);
        }
        self.point = next;
        self.aim();
        Ok(true)
    }

    /// How many gradients its line searches have taken.
    pub(crate) fn evaluations(&self) -> usize {
        self.evaluations
    }

    /// The steps behind the curvature estimate, oldest first.
    pub(crate) fn history(&self) -> &VecDeque<Secant> {
        &self.history
    }

    /// The scale that has been learned for each coordinate, as a variance.
    pub(crate) fn variances(&self) -> Option<&[f64]> {
        self.variances.as_deref().filter(|variances| !variances.is_empty())
    }

    /// The same ascent with other variances, of which any that is zero or not finite is ignored.
    pub(crate) fn with_variances(mut self, variances: Vec<f64>) -> Self {
        let pairs = self.variances.iter_mut().flatten().zip(variances);
        pairs.filter(|(_, new)| new.is_normal()).for_each(|(old, new)| *old = new);
        self.aim();
        self
    }

    /// Multiplies `x` by the estimated inverse of the negative Hessian, by the two-loop recursion.
    pub(crate) fn apply_inverse(&self, x: &mut [f64]) {
        let mut weights = vec![0.0; self.history.len()];
        for (secant, weight) in self.history.iter().zip(&mut weights).rev() {
            *weight = dot(&secant.step, x) / secant.curvature;
            add_scaled(x, -*weight, &secant.fall);
        }
        if let Some(variances) = self.variances() {
            multiply(x, variances);
        } else {
            let steepest = || self.point.gradient.iter().fold(1.0, |largest, slope| slope.abs().max(largest));
            let variance = self.history.back().map_or_else(|| steepest().recip(), Secant::variance);
            x.iter_mut().for_each(|x| *x *= variance);
        }
        for (secant, weight) in self.history.iter().zip(weights) {
            add_scaled(x, weight - dot(&secant.fall, x) / secant.curvature, &secant.step);
        }
    }

    fn aim(&mut self) {
        let mut direction = self.point.gradient.clone();
        self.apply_inverse(&mut direction);
        self.direction = direction;
    }
}

/// Looks along `direction` for a point that meets Wolfe's conditions, and settles for one that meets the first.
fn line_search(
    mut evaluate: impl FnMut(Vec<f64>) -> Result<Option<Point>, Fatal>,
    from: &Point,
    direction: &[f64],
) -> Result<Option<Point>, Fatal> {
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
        let trial = evaluate(position)?;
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

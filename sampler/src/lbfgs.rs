//! Climbs a log density by limited-memory BFGS (Nocedal and Wright, *Numerical Optimization*, chapter 7).

use std::collections::VecDeque;

use crate::vector::{add_scaled, dot, moved};
use crate::{Evaluator, Fatal, Point};

/// How many past steps shape the curvature estimate.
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

/// A step, and how the gradient fell over it.
#[derive(Clone, Debug)]
struct Secant {
    step: Vec<f64>,
    fall: Vec<f64>,
    /// `step · fall`, which is positive.
    curvature: f64,
}

/// An ascent in progress. The caller decides when it has gone far enough.
#[derive(Clone, Debug)]
pub struct Lbfgs {
    point: Point,
    history: VecDeque<Secant>,
}

impl Lbfgs {
    /// Begins an ascent.
    pub fn new(start: Point) -> Self {
        Self { point: start, history: VecDeque::with_capacity(HISTORY) }
    }

    /// The highest point so far.
    pub fn point(&self) -> &Point {
        &self.point
    }

    /// Moves to a higher point. Returns `false`, and stays, if it finds none.
    pub fn step(&mut self, evaluator: &mut impl Evaluator) -> Result<bool, Fatal> {
        let Some(next) = line_search(evaluator, &self.point, &self.direction())? else {
            return Ok(false);
        };
        let step = moved(&next.position, -1.0, &self.point.position);
        let fall = moved(&self.point.gradient, -1.0, &next.gradient);
        let curvature = dot(&step, &fall);
        if curvature > 0.0 {
            if self.history.len() == HISTORY {
                self.history.pop_front();
            }
            self.history.push_back(Secant { step, fall, curvature });
        }
        self.point = next;
        Ok(true)
    }

    /// The gradient times the estimated inverse of the negative Hessian, by the two-loop recursion.
    fn direction(&self) -> Vec<f64> {
        let mut direction = self.point.gradient.clone();
        let mut weights = [0.0; HISTORY];
        for (secant, weight) in self.history.iter().zip(&mut weights).rev() {
            *weight = dot(&secant.step, &direction) / secant.curvature;
            add_scaled(&mut direction, -*weight, &secant.fall);
        }
        let scale = match self.history.back() {
            Some(latest) => latest.curvature / dot(&latest.fall, &latest.fall),
            None => direction.iter().fold(1.0, |largest, slope| slope.abs().max(largest)).recip(),
        };
        direction.iter_mut().for_each(|x| *x *= scale);
        for (secant, weight) in self.history.iter().zip(weights) {
            let correction = weight - dot(&secant.fall, &direction) / secant.curvature;
            add_scaled(&mut direction, correction, &secant.step);
        }
        direction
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
    let (mut too_short, mut too_long) = (0.0, f64::INFINITY);
    let mut length = longest.min(1.0);
    let mut best = None;
    for _ in 0..LINE_SEARCH_TRIALS {
        let trial = Point::at(evaluator, moved(&from.position, length, direction))?;
        match trial.filter(|trial| trial.log_density - from.log_density > SUFFICIENT_GAIN * length * slope) {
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

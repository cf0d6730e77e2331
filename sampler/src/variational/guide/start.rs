//! Where an automatic guide starts: at the best normal approximation along a few L-BFGS ascents, as in Pathfinder.
//!
//! That learns the posterior's scales before the first noisy step. It is judged by its ELBO and not by its height,
//! since a hierarchical posterior has no mode.

use crate::approximate::{Best, Limits, Search, Triangle};
use crate::variational::{Noise, Target};
use crate::vector::{add_scaled, multiply};
use crate::{ApproximationError, Evaluator, Failure, Fatal, Init, Point, init};

/// A search is shared by at most this many ascents, if that leaves each so many steps.
const ASCENTS: usize = 4;
const FEWEST_STEPS: usize = 100;
const HISTORY: usize = 10;
/// An ascent ends when this gain remains.
const TOLERANCE: f64 = 1e-8;
/// How many draws judge an approximation, and measure the scales of the best.
const DRAWS: usize = 10;
/// The scale of a coordinate about which nothing is known.
const DEFAULT_SCALE: f64 = 0.1;

/// Where to search from, and for how many steps in all.
pub(super) struct Plan {
    pub init: Option<Init>,
    pub radius: f64,
    pub steps: usize,
}

/// A rough normal approximation to the posterior.
pub(super) struct Start {
    pub mean: Vec<f64>,
    /// The standard deviation of each coordinate given all the others.
    pub scales: Vec<f64>,
    /// The highest point that was found.
    pub peak: Vec<f64>,
    best: Option<Best>,
}

impl Start {
    pub fn find(target: &mut dyn Target, dim: usize, plan: &Plan, noise: &mut Noise) -> Result<Self, Fatal> {
        let evaluator = &mut Exact(target);
        let ascents = (plan.steps / FEWEST_STEPS).clamp(1, ASCENTS);
        let limits = Limits { iterations: plan.steps / ascents, history: HISTORY, tolerance: TOLERANCE };
        let mut search = Search::new(dim, DRAWS, noise.bits());
        let mut first_point = |evaluator: &mut Exact| {
            init::find(evaluator, dim, plan.radius, plan.init.as_ref(), false, noise.rng())
                .map_err(|error| Fatal(error.to_string()))
        };
        let mut peak = first_point(evaluator)?;
        if plan.steps > 0 {
            peak = climb(evaluator, peak, &limits, &mut search)?;
        }
        for _ in 1..ascents {
            // A start is hard to find in some models, and one is enough.
            let Ok(first) = first_point(evaluator) else { break };
            let top = climb(evaluator, first, &limits, &mut search)?;
            if top.log_density > peak.log_density {
                peak = top;
            }
        }
        let mut start = Self::around(peak.position);
        if let Some(best) = search.finish(evaluator)? {
            start.mean.fill(0.0);
            best.normal.draw(&mut start.mean);
            start.best = Some(best);
            start.measure_scales(evaluator, noise)?;
        }
        Ok(start)
    }

    /// A start that knows nothing of the posterior's shape.
    pub fn around(point: Vec<f64>) -> Self {
        Self { mean: point.clone(), scales: vec![DEFAULT_SCALE; point.len()], peak: point, best: None }
    }

    /// Overwrites `deviation` with a draw's distance from the mean.
    pub fn draw_deviation(&self, noise: &mut Noise, deviation: &mut [f64]) {
        noise.fill_normal(deviation);
        if let Some(best) = &self.best {
            best.normal.draw(deviation);
            add_scaled(deviation, -1.0, &self.mean);
        } else {
            multiply(deviation, &self.scales);
        }
    }

    /// The Cholesky factor of the covariance, if that is known.
    pub fn covariance_factor(&self) -> Option<Triangle> {
        let (best, mut column) = (self.best.as_ref()?, self.mean.clone());
        let mut covariance = Triangle::zeros(column.len()).ok()?;
        for index in 0..column.len() {
            column.fill(0.0);
            column[index] = 1.0;
            best.ascent.apply_inverse(&mut column);
            covariance.add_column(index, &column);
        }
        covariance.cholesky().ok()
    }

    /// The mean square of a posterior's gradient is the diagonal of its precision. Where the density is flat that says
    /// nothing, and the spread of the draws stands in.
    fn measure_scales(&mut self, evaluator: &mut Exact, noise: &mut Noise) -> Result<(), Fatal> {
        let [mut slopes, mut spreads, mut draw] = std::array::from_fn(|_| vec![0.0; self.mean.len()]);
        let mut usable = 0.0;
        for _ in 0..DRAWS {
            self.draw_deviation(noise, &mut draw);
            spreads.iter_mut().zip(&draw).for_each(|(sum, x)| *sum += x * x / DRAWS as f64);
            add_scaled(&mut draw, 1.0, &self.mean);
            if let Some(point) = Point::at(evaluator, draw.clone())? {
                slopes.iter_mut().zip(point.gradient).for_each(|(sum, slope)| *sum += slope * slope);
                usable += 1.0;
            }
        }
        let measured = slopes.iter().zip(spreads).map(|(slope, spread)| (usable / slope).min(spread).sqrt());
        self.scales.iter_mut().zip(measured).filter(|(_, new)| new.is_normal()).for_each(|(old, new)| *old = new);
        Ok(())
    }
}

/// Climbs from `first`, shows `search` ever fewer of the points on the way and then the last, and returns that one.
fn climb(evaluator: &mut Exact, first: Point, limits: &Limits, search: &mut Search) -> Result<Point, Fatal> {
    let (mut steps, mut next_shown, mut latest) = (0_usize, 1, None);
    let outcome = limits.climb(evaluator, first.clone(), |evaluator, ascent| {
        steps += 1;
        if steps == next_shown {
            next_shown += steps.div_ceil(2);
            search.visit(evaluator, ascent)?;
        }
        latest = Some(ascent.clone());
        Ok(())
    });
    // An ascent that ends at no mode has still passed through the posterior's mass.
    if let Err(ApproximationError::Run(error)) = outcome {
        return Err(Fatal(error.to_string()));
    }
    let Some(ascent) = latest else { return Ok(first) };
    search.visit(evaluator, &ascent)?;
    Ok(ascent.point().clone())
}

/// A target on all its data, as a model whose output is its point.
struct Exact<'a>(&'a mut dyn Target);

impl Evaluator for Exact<'_> {
    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.0.exact_log_density(point, gradient)
    }

    fn explain(&mut self, point: &[f64]) -> String {
        self.0.explain(point)
    }

    fn constrain(&mut self, point: &[f64], columns: &mut [f64]) -> Result<(), Failure> {
        columns.copy_from_slice(point);
        Ok(())
    }

    fn explain_constrain(&mut self, point: &[f64]) -> String {
        self.explain(point)
    }
}

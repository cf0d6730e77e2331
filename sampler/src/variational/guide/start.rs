//! Where an automatic guide starts: at the best normal approximation along a few L-BFGS ascents, as in Pathfinder.
//!
//! That learns the posterior's scales before the first noisy step. A hierarchical posterior has no mode, and an ascent
//! may miss its mass altogether, so independent normals are then fitted from there.

use super::mean_field::MeanField;
use crate::approximate::{Best, Limits, Search, Triangle};
use crate::variational::{Noise, Target};
use crate::vector::{add_scaled, moved, multiply};
use crate::{ApproximationError, Evaluator, Failure, Fatal, Init, Point, init};

/// A search is shared by at most this many ascents, if that leaves each so many steps.
const ASCENTS: usize = 4;
const FEWEST_STEPS: usize = 500;
const HISTORY: usize = 10;
/// An ascent ends when this gain remains.
const TOLERANCE: f64 = 1e-12;
/// How many draws judge an approximation, and measure the scales of the best.
const DRAWS: usize = 10;
/// The scale of a coordinate about which nothing is known.
const DEFAULT_SCALE: f64 = 0.1;

/// Where to search from, and for how many steps over all the ascents.
pub(super) struct Plan {
    pub init: Option<Init>,
    pub radius: f64,
    pub steps: usize,
    /// The most further steps, which fit independent normals.
    pub spread_steps: usize,
    /// Whether the guide is a point, which an ascent that finds no top shows to be hopeless.
    pub needs_mode: bool,
}

/// Rough approximations to the posterior.
pub(super) struct Start {
    /// The highest point that was found.
    pub peak: Vec<f64>,
    /// Its scales are about the standard deviation of each coordinate given all the others.
    pub independent: MeanField,
    /// One with correlations, if that is the better.
    correlated: Option<Best>,
}

impl Start {
    pub fn find(target: &mut dyn Target, dim: usize, plan: &Plan, noise: &mut Noise) -> Result<Self, Fatal> {
        let model = &mut Exact(target);
        let ascents = (plan.steps / FEWEST_STEPS).clamp(1, ASCENTS);
        let limits = Limits { iterations: plan.steps / ascents, history: HISTORY, tolerance: TOLERANCE };
        let mut search = Search::new(dim, DRAWS, noise.bits());
        let mut first_point = |model: &mut Exact| {
            init::find(model, dim, plan.radius, plan.init.as_ref(), false, noise.rng())
                .map_err(|error| Fatal(error.to_string()))
        };
        let first = first_point(model)?;
        if plan.steps == 0 {
            return Ok(Self::around(first.position));
        }
        let mut peak = climb(model, first, &limits, &mut search)?;
        for _ in 1..ascents {
            // A start is hard to find in some models, and one is enough.
            let Ok(first) = first_point(model) else { break };
            let top = climb(model, first, &limits, &mut search)?;
            if top.point.log_density > peak.point.log_density {
                peak = top;
            }
        }
        if let Some(stuck) = peak.stuck.filter(|_| plan.needs_mode) {
            return Err(Fatal(format!(
                "{stuck}. Choose a guide with a spread, or a search of 0 steps to run Adam anyway"
            )));
        }
        let mut start = Self { correlated: search.finish(model)?, ..Self::around(peak.point.position) };
        let measured = start.measure(model, noise)?;
        // In a long valley, an ascent's best approximation may lie well short of the top.
        let at_peak = MeanField { mean: start.peak.clone(), ..measured.clone() };
        let is_peak_better = at_peak.elbo(model, &mut noise.clone())? > measured.elbo(model, noise)?;
        start.independent = if is_peak_better { at_peak } else { measured };
        start.independent.improve(model, plan.spread_steps, noise)?;
        let bound = start.independent.elbo(model, noise)?;
        start.correlated.take_if(|best| bound > best.bound);
        Ok(start)
    }

    /// A start that knows nothing of the posterior's shape.
    pub fn around(point: Vec<f64>) -> Self {
        let independent = MeanField { mean: point.clone(), scales: vec![DEFAULT_SCALE; point.len()] };
        Self { peak: point, independent, correlated: None }
    }

    /// The mean of the better approximation.
    pub fn mean(&self) -> Vec<f64> {
        let Some(best) = &self.correlated else { return self.independent.mean.clone() };
        let mut mean = vec![0.0; self.peak.len()];
        best.normal.draw(&mut mean);
        mean
    }

    /// Overwrites `deviation` with how far a draw from it is from that mean.
    pub fn draw_deviation(&self, noise: &mut Noise, deviation: &mut [f64]) {
        noise.fill_normal(deviation);
        if let Some(best) = &self.correlated {
            best.normal.draw(deviation);
            add_scaled(deviation, -1.0, &self.mean());
        } else {
            multiply(deviation, &self.independent.scales);
        }
    }

    /// The Cholesky factor of its covariance, if that has correlations.
    pub fn covariance_factor(&self) -> Option<Triangle> {
        let (best, mut column) = (self.correlated.as_ref()?, self.peak.clone());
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
    fn measure(&self, model: &mut Exact, noise: &mut Noise) -> Result<MeanField, Fatal> {
        let (mean, mut usable) = (self.mean(), 0.0);
        let [mut slopes, mut spreads, mut deviation] = std::array::from_fn(|_| vec![0.0; mean.len()]);
        for _ in 0..DRAWS {
            self.draw_deviation(noise, &mut deviation);
            spreads.iter_mut().zip(&deviation).for_each(|(sum, x)| *sum += x * x / DRAWS as f64);
            if let Some(point) = Point::at(model, moved(&mean, 1.0, &deviation))? {
                slopes.iter_mut().zip(point.gradient).for_each(|(sum, slope)| *sum += slope * slope);
                usable += 1.0;
            }
        }
        let scales = slopes.iter().zip(spreads).map(|(slope, spread)| (usable / slope).min(spread).sqrt());
        Ok(MeanField { mean, scales: scales.map(|it| if it.is_normal() { it } else { DEFAULT_SCALE }).collect() })
    }
}

/// Where an ascent ended, and why if it could make no progress although that is no mode.
struct Top {
    point: Point,
    stuck: Option<ApproximationError>,
}

/// Climbs from `first`, shows `search` ever fewer of the points on the way and then the last, and returns that one.
fn climb(evaluator: &mut Exact, first: Point, limits: &Limits, search: &mut Search) -> Result<Top, Fatal> {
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
    let stuck = match outcome {
        Err(ApproximationError::Run(error)) => return Err(Fatal(error.to_string())),
        Err(stuck @ ApproximationError::Stuck { .. }) => Some(stuck),
        _ => None,
    };
    let Some(ascent) = latest else { return Ok(Top { point: first, stuck }) };
    search.visit(evaluator, &ascent)?;
    Ok(Top { point: ascent.point().clone(), stuck })
}

/// A target on all its data, as a model.
struct Exact<'a>(&'a mut dyn Target);

impl Evaluator for Exact<'_> {
    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.0.exact_log_density(point, gradient)
    }

    fn explain(&mut self, point: &[f64]) -> String {
        self.0.explain(point)
    }
}

//! Learns a step size and a metric.
//!
//! The metric is refitted at intervals that grow geometrically, each time to the later draws so far, so that a poor
//! first metric is soon replaced and the way in from the start is soon forgotten. The last draws tune only the step.

use crate::metric::estimate;
use crate::vector::{dot, mean, moved};
use crate::{Adaptation, Metric, Point, Settings};

/// The fewest draws before the first fit.
const FIRST_FIT: usize = 8;
/// The share of warmup that comes before the last fit.
const LAST_FIT: f64 = 0.8;
/// Each fit comes after this many times the draws of the one before.
const GROWTH: f64 = 1.5;
/// The share of the draws so far that a fit leaves out as too early.
const STALE: f64 = 0.33;
/// For this share of warmup the metric is too rough to be worth trees deeper than the depth below.
const ROUGH: f64 = 0.25;
const ROUGH_DEPTH: u32 = 6;
/// The most numbers to keep for fitting, unless that would be fewer points than the least below.
const MOST_NUMBERS: usize = 1 << 22;
/// The least and the most points to keep for fitting.
const POINTS: (usize, usize) = (32, 512);
/// Bounds the step size where the density is flat, or is rejected however short the step.
const STEP_SIZES: (f64, f64) = (1e-12, 1e3);
/// The acceptance rate to tune for in a normal posterior, where it is the most efficient.
pub(crate) const BOLDEST_TARGET: f64 = 0.8;
/// The least chance of rejection to tune for, in few dimensions and in many. A posterior that is far from normal needs
/// it, or chains stick and diverge in tails that narrow.
const SAFEST_LOSSES: (f64, f64) = (0.02, 0.06);
/// The [`abnormality`] at which the chance of rejection is halved.
const NOTABLE_ABNORMALITY: f64 = 0.8;

/// A warmup in progress.
pub(crate) struct Warmup {
    form: Metric,
    /// The mean chance of rejection to aim for, and whether the user chose it.
    target_loss: f64,
    is_target_fixed: bool,
    done: usize,
    rough_draws: usize,
    /// After how many draws the metric is yet to be fitted, soonest last.
    fits: Vec<usize>,
    since_fit: usize,
    /// Of every `stride` draws one is kept.
    stride: usize,
    /// The latest kept draws.
    points: Vec<Point>,
}

impl Warmup {
    pub(crate) fn new(settings: &Settings, dim: usize) -> Self {
        let last_fit = share(settings.warmup, LAST_FIT);
        let fits = std::iter::successors(Some(last_fit), |&draws| Some(share(draws, GROWTH.recip())));
        let room = (MOST_NUMBERS / (2 * dim)).clamp(POINTS.0, POINTS.1);
        Self {
            form: settings.metric,
            target_loss: 1.0 - settings.target_accept.unwrap_or(BOLDEST_TARGET),
            is_target_fixed: settings.target_accept.is_some(),
            done: 0,
            rough_draws: share(settings.warmup, ROUGH),
            fits: fits.take_while(|&draws| draws >= FIRST_FIT).collect(),
            since_fit: 0,
            stride: last_fit.div_ceil(room).max(1),
            points: Vec::new(),
        }
    }

    /// A first guess, under which no parameter's slope at `start` is steep.
    pub(crate) fn guess(start: &Point) -> Adaptation {
        let inverse_metric = start.gradient.iter().map(|slope| slope.abs().max(1.0).recip()).collect();
        Adaptation { step_size: 0.25, inverse_metric, directions: Vec::new() }
    }

    /// The most times that the next trajectory should double.
    pub(crate) fn depth_limit(&self) -> u32 {
        if self.done < self.rough_draws { ROUGH_DEPTH } else { u32::MAX }
    }

    /// Learns from a draw whose trajectory had this acceptance rate. Returns whether the metric changed.
    pub(crate) fn learn(&mut self, adaptation: &mut Adaptation, draw: &Point, acceptance: f64) -> bool {
        self.done += 1;
        self.tune_step(&mut adaptation.step_size, acceptance);
        if !self.fits.is_empty() && self.done.is_multiple_of(self.stride) {
            self.points.push(draw.clone());
        }
        if self.fits.pop_if(|fit| *fit == self.done).is_none() {
            return false;
        }
        let fresh = share(self.done / self.stride, 1.0 - STALE) + 1;
        self.points.drain(..self.points.len().saturating_sub(fresh));
        if self.points.len() < 3 {
            return false;
        }
        let abnormality = abnormality(&self.points);
        estimate(adaptation, self.form, &self.points, abnormality);
        self.since_fit = 0;
        if !self.is_target_fixed && self.done > self.rough_draws {
            self.choose_target(&mut adaptation.step_size, abnormality);
        }
        if self.fits.is_empty() {
            self.points = Vec::new();
        }
        true
    }

    /// The chance of rejection goes as the square of the step size. This keeps a running mean of their ratio, whose
    /// memory lengthens as the metric settles, and takes the step at which the chance would be on target.
    fn tune_step(&mut self, step_size: &mut f64, acceptance: f64) {
        let memory = 1.5 + self.since_fit as f64 / 2.0 + self.done as f64 / 50.0;
        let excess = (1.0 - acceptance) / self.target_loss - 1.0;
        *step_size = (*step_size / (1.0 + excess / memory).sqrt()).clamp(STEP_SIZES.0, STEP_SIZES.1);
        self.since_fit += 1;
    }

    fn choose_target(&mut self, step_size: &mut f64, abnormality: f64) {
        // At a given step size, the chance of rejection grows as the square root of the dimension.
        let dim = self.points[0].position.len() as f64;
        let safest = (SAFEST_LOSSES.0 * (dim / 4.0).sqrt()).clamp(SAFEST_LOSSES.0, SAFEST_LOSSES.1);
        let caution = 1.0 + (abnormality / NOTABLE_ABNORMALITY).powi(4);
        let loss = ((1.0 - BOLDEST_TARGET) / caution).max(safest);
        *step_size *= (loss / self.target_loss).sqrt();
        self.target_loss = loss;
    }
}

/// How far the log density is from quadratic: the typical error of the trapezium rule between successive points,
/// which is zero for a normal posterior of any covariance.
fn abnormality(points: &[Point]) -> f64 {
    let squared_error = |[from, to]: &[Point; 2]| {
        let step = moved(&to.position, -1.0, &from.position);
        (to.log_density - from.log_density - dot(&from.gradient, &step).midpoint(dot(&to.gradient, &step))).powi(2)
    };
    mean(&points.array_windows().map(squared_error).collect::<Vec<_>>()).sqrt()
}

fn share(draws: usize, fraction: f64) -> usize {
    (draws as f64 * fraction) as usize
}

//! The search along one of Pathfinder's paths for the approximation with the highest evidence lower bound.

use super::low_rank::LowRank;
use super::normal::{fill_noise, log_density_at};
use crate::vector::variance;
use crate::{Evaluator, Fatal, Lbfgs, Point};

/// The most times that the best approximation's scales are fitted again.
const REFITS: usize = 4;

pub(crate) struct Search {
    dim: usize,
    /// Every approximation is judged on the same noise, so that luck favours none.
    noise: Vec<f64>,
    best: Option<Best>,
}

pub(crate) struct Best {
    pub bound: f64,
    pub normal: LowRank,
    /// The ascent as it was when it implied `normal`.
    pub ascent: Lbfgs,
}

impl Search {
    pub fn new(dim: usize, draws: usize, seed: u64) -> Self {
        let mut noise = vec![0.0; draws * dim];
        fill_noise(seed, &mut noise);
        Self { dim, noise, best: None }
    }

    /// Weighs the approximation that the ascent implies, and returns whether it is the best so far.
    pub fn visit(&mut self, evaluator: &mut impl Evaluator, ascent: &Lbfgs) -> Result<bool, Fatal> {
        let Some(normal) = LowRank::new(ascent) else { return Ok(false) };
        let bound = self.bound(evaluator, &normal)?;
        let is_best = bound > self.best.as_ref().map_or(f64::NEG_INFINITY, |best| best.bound);
        if is_best {
            self.best = Some(Best { bound, normal, ascent: ascent.clone() });
        }
        Ok(is_best)
    }

    /// The best approximation. An ascent of few steps learns the scales of many coordinates only roughly, so they are
    /// first fitted to the gradients at its draws, for as long as that raises the bound.
    pub fn finish(mut self, evaluator: &mut impl Evaluator) -> Result<Option<Best>, Fatal> {
        for _ in 0..REFITS {
            let Some(Best { normal, ascent, .. }) = &self.best else { break };
            let refitted = ascent.clone().with_variances(self.variances(evaluator, normal)?);
            if !self.visit(evaluator, &refitted)? {
                break;
            }
        }
        Ok(self.best)
    }

    /// The evidence lower bound of `normal` cut to where the density is finite, so that one rejection does not sink it.
    fn bound(&self, evaluator: &mut impl Evaluator, normal: &LowRank) -> Result<f64, Fatal> {
        let (mut total, mut usable, mut draws, mut scratch) = (0.0, 0.0, self.noise.clone(), vec![0.0; self.dim]);
        let log_approximations = normal.draw(&mut draws);
        for (draw, log_approximation) in draws.chunks(self.dim).zip(log_approximations) {
            let log_ratio = log_density_at(evaluator, draw, &mut scratch)? - log_approximation;
            if log_ratio.is_finite() {
                (total, usable) = (total + log_ratio, usable + 1.0);
            }
        }
        Ok(total / usable + (usable / (self.noise.len() / self.dim) as f64).ln())
    }

    /// The spread of each coordinate over that of its gradient, which is its variance if it is independent and normal.
    fn variances(&self, evaluator: &mut impl Evaluator, normal: &LowRank) -> Result<Vec<f64>, Fatal> {
        let (mut points, mut draws) = (Vec::new(), self.noise.clone());
        normal.draw(&mut draws);
        for draw in draws.chunks(self.dim) {
            points.extend(Point::at(evaluator, draw.to_vec())?);
        }
        let spread = |of: &dyn Fn(&Point) -> f64| variance(&points.iter().map(of).collect::<Vec<_>>()).sqrt();
        Ok((0..self.dim).map(|i| spread(&|point| point.position[i]) / spread(&|point| point.gradient[i])).collect())
    }
}

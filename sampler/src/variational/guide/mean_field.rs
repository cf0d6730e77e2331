//! Fits independent normals by L-BFGS, on an ELBO whose noise is fixed (Giordano, Ingram and Broderick, 2024).
//!
//! Unlike the density, that has a top in a hierarchical model. Unlike Adam, L-BFGS soon crosses a long narrow valley.

use std::f64::consts::TAU;

use super::layer::{exponentiate, split, split_mut};
use crate::variational::Noise;
use crate::vector::add_scaled;
use crate::{Evaluator, Failure, Fatal, Lbfgs, Point};

/// The number of draws, each of which is also mirrored.
const PAIRS: usize = 4;
/// What a step costs.
pub(super) const GRADIENTS_PER_STEP: usize = 2 * PAIRS;
const HISTORY: usize = 30;
/// The ascent ends when this many steps together gain less than this.
const STRETCH: usize = 20;
const LEAST_GAIN: f64 = 1e-3;

/// Independent normal distributions.
#[derive(Clone, Debug)]
pub(super) struct MeanField {
    pub mean: Vec<f64>,
    pub scales: Vec<f64>,
}

impl MeanField {
    /// Raises their ELBO for at most so many `steps`, unless the model turns down a draw at the outset.
    pub fn improve(&mut self, model: &mut impl Evaluator, steps: usize, noise: &mut Noise) -> Result<(), Fatal> {
        let (dim, elbo) = (self.mean.len(), &mut FixedElbo::new(model, self, noise));
        let Some(first) = Point::at(elbo, vec![0.0; 2 * dim])? else { return Ok(()) };
        let (mut earlier, mut ascent) = (first.log_density, Lbfgs::scaled(first, HISTORY));
        for step in 1..=steps {
            let height = ascent.point().log_density;
            if step % STRETCH == 0 && height - std::mem::replace(&mut earlier, height) < LEAST_GAIN
                || !ascent.step(elbo)?
            {
                break;
            }
        }
        let [shifts, log_stretches, _] = split(&ascent.point().position, dim);
        for (i, (mean, scale)) in self.mean.iter_mut().zip(&mut self.scales).enumerate() {
            *mean += *scale * shifts[i];
            *scale *= log_stretches[i].exp();
        }
        Ok(())
    }

    /// Their ELBO on fresh noise, since an ascent flatters its own; minus infinity if the model turns down a draw.
    pub fn elbo(&self, model: &mut impl Evaluator, noise: &mut Noise) -> Result<f64, Fatal> {
        let entropy: f64 = self.scales.iter().map(|scale| scale.ln() + 0.5 * (TAU.ln() + 1.0)).sum();
        let point = Point::at(&mut FixedElbo::new(model, self, noise), vec![0.0; 2 * self.mean.len()])?;
        Ok(point.map_or(f64::NEG_INFINITY, |point| point.log_density + entropy))
    }
}

/// The ELBO, less the entropy of `origin`, once that is moved by a point of shifts and then log stretches.
struct FixedElbo<'a, E> {
    model: &'a mut E,
    origin: &'a MeanField,
    draws: Vec<f64>,
    scratch: [Vec<f64>; 3],
}

impl<'a, E> FixedElbo<'a, E> {
    /// Its draws are scaled so that each coordinate's mean square is exactly one.
    fn new(model: &'a mut E, origin: &'a MeanField, noise: &mut Noise) -> Self {
        let dim = origin.mean.len();
        let mut draws = vec![0.0; PAIRS * dim];
        noise.fill_normal(&mut draws);
        for i in 0..dim {
            let size = (draws[i..].iter().step_by(dim).map(|x| x * x).sum::<f64>() / PAIRS as f64).sqrt();
            draws[i..].iter_mut().step_by(dim).for_each(|x| *x /= size);
        }
        Self { model, origin, draws, scratch: std::array::from_fn(|_| vec![0.0; dim]) }
    }
}

impl<E: Evaluator> Evaluator for FixedElbo<'_, E> {
    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        let Self { model, origin: MeanField { mean, scales }, draws, scratch: [stretches, position, slopes] } = self;
        let (dim, share) = (mean.len(), 0.5 / PAIRS as f64);
        let ([shifts, log_stretches, _], [of_shifts, of_stretches, _]) = (split(point, dim), split_mut(gradient, dim));
        let mut elbo = exponentiate(log_stretches, stretches);
        of_shifts.fill(0.0);
        of_stretches.fill(1.0);
        for (draw, sign) in draws.chunks(dim).flat_map(|draw| [(draw, 1.0), (draw, -1.0)]) {
            for (i, x) in position.iter_mut().enumerate() {
                *x = mean[i] + scales[i] * (shifts[i] + sign * stretches[i] * draw[i]);
            }
            elbo += share * model.log_density(position, slopes)?;
            for (i, slope) in slopes.iter_mut().enumerate() {
                *slope *= scales[i];
                of_stretches[i] += share * sign * stretches[i] * draw[i] * *slope;
            }
            add_scaled(of_shifts, share, slopes);
        }
        Ok(elbo)
    }

    fn explain(&mut self, _: &[f64]) -> String {
        self.model.explain(&self.scratch[1])
    }
}

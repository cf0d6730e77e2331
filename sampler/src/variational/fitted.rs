//! What a guide gives as it stands: draws, its ELBO and its parameters. None of them changes the course of the run.

use super::noise::Purpose;
use super::{Block, Noise, Step, Svi, SviError, zeros};
use crate::approximate::smooth;
use crate::model::height;
use crate::vector::{mean, variance};
use crate::{ApproximateDraw, Approximation, Error};

/// An estimate of the evidence lower bound.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Elbo {
    /// The mean over the passes; minus infinity if the model rejected a draw.
    pub value: f64,
    /// Its standard error; NaN for a single pass.
    pub se: f64,
}

impl Svi<'_> {
    /// Draws `count` points, which may be none. The Pareto k is NaN if they are all the same point.
    pub fn draws(&mut self, count: usize) -> Result<Approximation, SviError> {
        Approximation::require_room(count, self.objective.dim())?;
        let (seed, mut draws, mut log_ratios) = (self.settings.seed, Vec::with_capacity(count), Vec::new());
        self.as_fitted(|svi| {
            for number in 0..count {
                let mut position = zeros(svi.objective.dim())?;
                let log_ratio = height(svi.objective.draw(&mut Noise::of(seed, Purpose::Draw, number), &mut position))?;
                let log_approximation = svi.objective.log_guide();
                let log_density = log_ratio + log_approximation;
                draws.push(ApproximateDraw { position, log_density, log_approximation, path: 0 });
                log_ratios.push(log_ratio);
            }
            Ok::<_, SviError>(())
        })?;
        let is_point = draws.iter().all(|draw| draw.position == draws[0].position);
        Ok(Approximation { draws, pareto_k: if is_point { f64::NAN } else { smooth(&mut log_ratios) }, seed })
    }

    /// Estimates the ELBO from so many passes over the data, each with one particle for each batch.
    ///
    /// For the ELBO of a test set, [`resume`](Self::resume) the store with an objective on those data.
    pub fn elbo(&mut self, passes: usize) -> Result<Elbo, SviError> {
        let epoch = self.settings.epoch();
        Error::require_count("the number of passes", passes, i32::MAX as usize / epoch)?;
        let mut heights = zeros(passes)?;
        self.as_fitted(|svi| {
            (0..passes * epoch).try_for_each(|number| {
                let step = Step { rows: svi.shuffler.rows(number), kl_weight: 1.0 };
                let noise = &mut Noise::of(svi.settings.seed, Purpose::Evaluation, number);
                height(svi.objective.estimate(&step, noise)).map(|elbo| heights[number / epoch] += elbo / epoch as f64)
            })
        })?;
        Ok(Elbo { value: mean(&heights), se: (variance(&heights) / passes as f64).sqrt() })
    }

    /// Each block of the guide's parameters, with its values.
    pub fn parameters(&mut self) -> Vec<(Block, &[f64])> {
        let blocks = self.objective.blocks().to_vec();
        let mut rest: &[f64] =
            if self.averaged > 0 { &self.average } else { self.objective.parameters_and_gradient().0 };
        let with_values = |block: Block| {
            let values = rest.split_off(..block.size()).expect("the blocks are the parameters");
            (block, values)
        };
        blocks.into_iter().map(with_values).collect()
    }

    /// Does `work` with the average of the iterates in place of the latest.
    pub(super) fn as_fitted<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.exchange_with_average();
        let result = work(self);
        self.exchange_with_average();
        result
    }

    pub(super) fn exchange_with_average(&mut self) {
        if self.averaged > 0 {
            self.objective.parameters_and_gradient().0.swap_with_slice(&mut self.average);
        }
    }
}

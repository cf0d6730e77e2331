//! Summarises one column, from a single sort of its draws.

use super::mixing::Halves;
use super::order::{Entry, folded, quantile, sorted};
use crate::vector::{mean, variance};
use crate::{ChainDraws, Stats};

/// Half-chains shorter than this say nothing about mixing.
const SHORTEST_HALF: usize = 2;

/// Estimates and diagnostics for one column. What cannot be computed is NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnSummary {
    /// The column, spelled as in a program: `theta[1,2]`.
    pub name: String,
    /// The mean.
    pub mean: f64,
    /// The Monte Carlo standard error of the mean.
    pub mcse: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The 5% quantile.
    pub q5: f64,
    /// The median.
    pub median: f64,
    /// The 95% quantile.
    pub q95: f64,
    /// The effective sample size of the rank-normalised draws.
    pub ess_bulk: f64,
    /// The smaller of the effective sample sizes of the 5% and 95% quantiles.
    pub ess_tail: f64,
    /// The larger of the rank-normalised split R-hats for location and for scale.
    pub r_hat: f64,
}

/// What all the columns of a fit have in common.
pub(super) struct Layout {
    chains: usize,
    draws: usize,
    /// The normal score of each rank and half-rank, indexed by twice the number of places below it.
    scores: Vec<f64>,
}

impl Layout {
    /// For chains that are cut to the shortest.
    pub(super) fn new(chains: &[&ChainDraws]) -> Self {
        let (chains, draws) = (chains.len(), chains.iter().map(|chain| chain.stats().len()).min().unwrap_or(0));
        let size = chains * (draws / 2 * 2);
        // Blom's plotting positions.
        let score = |doubled: usize| xsf::ndtri((doubled as f64 / 2.0 + 0.625) / (size as f64 + 0.25));
        Self { chains, draws, scores: (0..(2 * size).saturating_sub(1)).map(score).collect() }
    }

    /// Lays each chain's two halves end to end. The middle draws of chains of odd length, which belong to neither
    /// half, come last.
    pub(super) fn arrange<T>(&self, chains: impl Iterator<Item = impl Iterator<Item = T>>) -> Vec<T> {
        let mut values = Vec::with_capacity(self.chains * self.draws);
        let mut middles = Vec::new();
        for mut chain in chains {
            values.extend(chain.by_ref().take(self.draws / 2));
            middles.extend(chain.by_ref().take(self.draws % 2));
            values.extend(chain.take(self.draws / 2));
        }
        values.append(&mut middles);
        values
    }

    /// One of the sampler's columns, [arranged](Self::arrange).
    pub(super) fn stats(&self, chains: &[&ChainDraws], value: fn(&Stats) -> f64) -> Vec<f64> {
        self.arrange(chains.iter().map(|chain| chain.stats().iter().map(value)))
    }

    /// Summarises [arranged](Self::arrange) values. Also returns the normal scores of the halves, if there are any.
    pub(super) fn summarise(&self, name: String, mut values: Vec<f64>) -> (ColumnSummary, Vec<f64>) {
        let mut summary = ColumnSummary::unknown(name);
        if values.is_empty() || values.iter().fold(false, |any, x| any | x.is_nan()) {
            return (summary, Vec::new());
        }
        let mut sorted = sorted(&values);
        [summary.q5, summary.median, summary.q95] = [0.05, 0.5, 0.95].map(|p| quantile(&sorted, p));
        // Measuring from the median keeps a constant column exactly constant.
        let origin = if summary.median.is_finite() { summary.median } else { 0.0 };
        let mut offsets: Vec<f64> = values.iter().map(|x| x - origin).collect();
        summary.mean = origin + mean(&offsets);
        summary.sd = variance(&offsets).sqrt();

        let length = self.draws / 2;
        if length < SHORTEST_HALF {
            return (summary, Vec::new());
        }
        let size = 2 * length * self.chains;
        values.truncate(size);
        offsets.truncate(size);
        if sorted.len() > size {
            sorted.retain(|entry| (entry.place as usize) < size);
        }
        let scores = self.normal_scores(&sorted);
        let bulk = Halves::new(scores.clone(), length);
        let folded = Halves::new(self.normal_scores(&folded(sorted)), length);
        let ess_below = |limit| Halves::new(values.iter().map(|&x| f64::from(x <= limit)).collect(), length).ess();
        summary.ess_tail = ess_below(summary.q5).min(ess_below(summary.q95));
        summary.ess_bulk = bulk.ess();
        summary.r_hat = bulk.r_hat().max(folded.r_hat());
        summary.mcse = summary.sd / Halves::new(offsets, length).ess().sqrt();
        (summary, scores)
    }

    /// The effective sample size of the mean of [arranged](Self::arrange) values, for each draw.
    pub(super) fn efficiency(&self, mut values: Vec<f64>) -> f64 {
        let (length, origin) = (self.draws / 2, values.first().copied().unwrap_or(0.0));
        values.truncate(2 * length * self.chains);
        values.iter_mut().for_each(|x| *x -= origin);
        if length < SHORTEST_HALF {
            f64::NAN
        } else {
            Halves::new(values, length).ess() / (self.chains * self.draws) as f64
        }
    }

    /// Puts the normal score of each value's rank in the value's place. Ties share their mean rank.
    fn normal_scores(&self, sorted: &[Entry]) -> Vec<f64> {
        let mut scores = vec![0.0; sorted.len()];
        let mut below = 0;
        for ties in sorted.chunk_by(|a, b| a.value == b.value) {
            let score = self.scores[2 * below + ties.len() - 1];
            ties.iter().for_each(|entry| scores[entry.place as usize] = score);
            below += ties.len();
        }
        scores
    }
}

impl ColumnSummary {
    fn unknown(name: String) -> Self {
        let [mean, mcse, sd, q5, median, q95, ess_bulk, ess_tail, r_hat] = [f64::NAN; 9];
        Self { name, mean, mcse, sd, q5, median, q95, ess_bulk, ess_tail, r_hat }
    }
}

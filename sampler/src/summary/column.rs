//! Summarises one column, from a single sort of its draws.

use std::cmp::Ordering;

use rustfft::FftPlanner;

use super::mixing::Halves;
use crate::vector::{mean, variance};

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

/// A value, and its place among the halves.
type Entry = (f64, usize);

/// What all the columns of a fit have in common.
pub(super) struct Layout {
    chains: usize,
    draws: usize,
    /// The normal score of each rank and half-rank, indexed by twice the number of places below it.
    scores: Vec<f64>,
}

impl Layout {
    /// For `chains` chains of `draws` draws each.
    pub(super) fn new(chains: usize, draws: usize) -> Self {
        let size = chains * (draws / 2 * 2);
        // Blom's plotting positions.
        let score = |doubled: usize| xsf::ndtri((doubled as f64 / 2.0 + 0.625) / (size as f64 + 0.25));
        Self { chains, draws, scores: (0..(2 * size).saturating_sub(1)).map(score).collect() }
    }

    /// Lays each chain's two halves end to end. The middle draws of chains of odd length, which belong to neither
    /// half, come last.
    pub(super) fn arrange(&self, chains: impl Iterator<Item = impl Iterator<Item = f64>>) -> Vec<f64> {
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

    /// Summarises [arranged](Self::arrange) values. Also returns the normal scores of the halves, if there are any.
    pub(super) fn summarise(
        &self,
        name: String,
        mut values: Vec<f64>,
        planner: &mut FftPlanner<f64>,
    ) -> (ColumnSummary, Vec<f64>) {
        let mut summary = ColumnSummary::unknown(name);
        if values.is_empty() || values.iter().any(|x| x.is_nan()) {
            return (summary, Vec::new());
        }
        let mut sorted: Vec<Entry> = values.iter().copied().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal));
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
        sorted.retain(|&(_, place)| place < size);
        let scores = self.normal_scores(&sorted);
        let bulk = Halves::new(scores.clone(), length);
        let folded = Halves::new(self.normal_scores(&fold(sorted)), length);
        let mut ess_below =
            |limit| Halves::new(values.iter().map(|&x| f64::from(x <= limit)).collect(), length).ess(planner);
        summary.ess_tail = ess_below(summary.q5).min(ess_below(summary.q95));
        summary.ess_bulk = bulk.ess(planner);
        summary.r_hat = bulk.r_hat().max(folded.r_hat());
        summary.mcse = summary.sd / Halves::new(offsets, length).ess(planner).sqrt();
        (summary, scores)
    }

    /// Puts the normal score of each value's rank in the value's place. Ties share their mean rank.
    fn normal_scores(&self, sorted: &[Entry]) -> Vec<f64> {
        let mut scores = vec![0.0; sorted.len()];
        let mut below = 0;
        for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
            let score = self.scores[2 * below + ties.len() - 1];
            ties.iter().for_each(|&(_, place)| scores[place] = score);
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

/// Interpolates linearly between order statistics.
fn quantile(sorted: &[Entry], probability: f64) -> f64 {
    let place = probability * (sorted.len() - 1) as f64;
    let (low, high) = (sorted[place.floor() as usize].0, sorted[place.ceil() as usize].0);
    if low == high { low } else { (1.0 - place.fract()) * low + place.fract() * high }
}

/// The distances from the median, sorted.
fn fold(mut sorted: Vec<Entry>) -> Vec<Entry> {
    let median = quantile(&sorted, 0.5);
    let middle = sorted.len() / 2;
    // `max` turns the NaN between equal infinities into zero.
    sorted.iter_mut().for_each(|(x, _)| *x = (*x - median).abs().max(0.0));
    // This leaves two ascending runs, which a stable sort merges in linear time.
    sorted[..middle].reverse();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    sorted
}

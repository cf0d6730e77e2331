//! Decides from the ELBO's trace when to lower the step size, and when to stop.
//!
//! Steps come in rounds. While a round's ELBO is clearly above the one before, the step size stays. Otherwise it is
//! cut, and rounds grow longer. The fit has converged when a cut clearly makes no difference, or none is left to make.

use super::SviSettings;

/// A round is this many chunks of steps, whose means show the noise in its ELBO.
const CHUNKS: usize = 8;
/// How often the step size may be cut, and by what factor.
const CUTS: usize = 3;
const CUT: f64 = 3.0;
/// A gain in the ELBO is negligible below this times the square root of the dimension.
const TOLERANCE: f64 = 0.002;

/// Where a run is in its rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Schedule {
    /// The first steps of the previous round and of this one. They are equal if there is no previous round.
    pub previous_start: usize,
    pub start: usize,
    /// The least number of steps in a chunk.
    pub chunk: usize,
    pub cuts: usize,
    /// Whether the previous round had a larger step size.
    pub follows_cut: bool,
    pub has_converged: bool,
}

/// How a round's ELBO compares with the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trend {
    Rising,
    Level,
}

impl Schedule {
    pub fn new(first_round: usize) -> Self {
        let chunk = first_round.div_ceil(CHUNKS).max(1);
        Self { previous_start: 0, start: 0, chunk, cuts: 0, follows_cut: false, has_converged: false }
    }

    /// The share of the first step size that is now in use.
    pub fn share(&self) -> f64 {
        super::adam::compounded(CUT.recip(), self.cuts)
    }

    /// Looks at the trace after a step, and gives the trend if that step ended a round.
    pub fn observe(&mut self, trace: &[f64], settings: &SviSettings, dim: usize) -> Option<Trend> {
        // Over whole epochs, the luck of the batches cancels.
        let epoch = settings.epoch();
        if trace.len() - self.start < self.chunk.div_ceil(epoch).saturating_mul(epoch).saturating_mul(CHUNKS) {
            return None;
        }
        let is_comparable = self.previous_start < self.start && settings.kl_weight(self.previous_start) == 1.0;
        let (before, now) = (Height::of(&trace[self.previous_start..self.start]), Height::of(&trace[self.start..]));
        (self.previous_start, self.start) = (self.start, trace.len());
        if !is_comparable {
            return Some(Trend::Rising);
        }
        let (gain, doubt) = (now.centre - before.centre, 2.0 * now.error.hypot(before.error));
        let tolerance = TOLERANCE * (dim as f64).sqrt();
        if gain > tolerance + doubt {
            // Longer rounds keep a slow climb visible.
            (self.chunk, self.follows_cut, self.has_converged) = (self.chunk + self.chunk / 4, false, false);
            return Some(Trend::Rising);
        }
        self.has_converged = self.cuts >= CUTS || self.follows_cut && gain.abs() + doubt < tolerance;
        self.follows_cut = self.cuts < CUTS;
        (self.chunk, self.cuts) = (2 * self.chunk, CUTS.min(self.cuts + 1));
        Some(Trend::Level)
    }
}

/// A round's ELBO, by medians, since a single draw in a thin tail can outweigh all the others.
struct Height {
    centre: f64,
    error: f64,
}

impl Height {
    /// The median of successive differences, times this, is the error of the median of that many normal numbers.
    const ERROR_PER_DIFFERENCE: f64 = 1.3;

    fn of(round: &[f64]) -> Self {
        let means: Vec<f64> = round.chunks(round.len().div_ceil(CHUNKS).max(1)).filter_map(finite_mean).collect();
        let difference = median(means.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect());
        Self { error: Self::ERROR_PER_DIFFERENCE * difference / (means.len() as f64).sqrt(), centre: median(means) }
    }
}

/// The mean of the steps that were not rejected.
fn finite_mean(values: &[f64]) -> Option<f64> {
    let (sum, count) =
        values.iter().filter(|x| x.is_finite()).fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values.get(values.len() / 2).map_or(f64::NAN, |upper| upper.midpoint(values[(values.len() - 1) / 2]))
}

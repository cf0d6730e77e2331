//! Finds what is wrong with a fit, and says it in plain words.

use std::fmt;

use super::ChainSummary;
use super::column::{ColumnSummary, Layout};
use crate::table::list;
use crate::vector::{dot, mean, variance};
use crate::{ChainDraws, Stats};

pub(super) const MAX_R_HAT: f64 = 1.01;
pub(super) const MIN_ESS_PER_CHAIN: usize = 100;
pub(super) const MIN_E_BFMI: f64 = 0.3;
const MIN_ACCEPT_STAT: f64 = 0.1;
/// A column is named for low E-BFMI if it is correlated with the energy at least this much.
const MIN_ENERGY_CORRELATION: f64 = 0.5;
/// A column is named for divergences if they lie this many standard deviations from its centre on average...
const MIN_DIVERGENCE_SHIFT: f64 = 0.7;
/// ...and this many standard errors, so that few columns of a wide fit are named by chance.
const MIN_DIVERGENCE_SIGNIFICANCE: f64 = 4.0;

/// A reason to distrust a fit. Columns are listed worst first.
#[derive(Clone, Debug, PartialEq)]
pub enum Warning {
    /// Some trajectories diverged.
    Divergences {
        /// How many did.
        count: usize,
        /// The number of draws.
        total: usize,
        /// The columns in whose tails the divergences gather.
        columns: Vec<String>,
    },
    /// Some chains accept almost no proposal.
    Stuck {
        /// The chains concerned, counted from zero.
        chains: Vec<usize>,
    },
    /// The chains disagree.
    RHat {
        /// The columns whose R-hat is too high, each with its R-hat.
        columns: Vec<(String, f64)>,
    },
    /// The draws hold too little information.
    LowEss {
        /// The effective sample size that is called for.
        wanted: usize,
        /// The columns that fall short, each with the smaller of its bulk and tail sizes.
        columns: Vec<(String, f64)>,
    },
    /// The energy changes too slowly from draw to draw.
    LowEBfmi {
        /// The chains concerned, counted from zero, each with its E-BFMI.
        chains: Vec<(usize, f64)>,
        /// The columns that move with the energy.
        columns: Vec<String>,
    },
    /// The depth limit cut some trajectories short.
    TreeDepth {
        /// How many it cut.
        count: usize,
        /// The number of draws.
        total: usize,
        /// The limit.
        depth: u32,
    },
    /// Generated quantities were rejected in some draws.
    Rejections {
        /// In how many.
        count: usize,
        /// The number of draws.
        total: usize,
        /// Why they were the first time.
        first_message: String,
    },
}

impl Warning {
    /// The columns that it names, worst first.
    pub fn columns(&self) -> Vec<&str> {
        match self {
            Self::Divergences { columns, .. } | Self::LowEBfmi { columns, .. } => {
                columns.iter().map(String::as_str).collect()
            }
            Self::RHat { columns } | Self::LowEss { columns, .. } => columns.iter().map(|(name, _)| &**name).collect(),
            _ => Vec::new(),
        }
    }
}

/// How strongly one column is tied to the sampler's troubles.
#[derive(Clone, Copy, Default)]
pub(super) struct Suspicion {
    divergence_shift: f64,
    energy_correlation: f64,
}

/// The sampler's own record, arranged like the columns so that the two can be compared.
pub(super) struct Symptoms {
    chains: usize,
    has_moved: bool,
    /// The places of the divergent draws.
    divergent: Vec<usize>,
    /// The energies, standardised.
    energy: Vec<f64>,
}

impl Symptoms {
    pub(super) fn new(chains: &[&ChainDraws], layout: &Layout) -> Self {
        let arrange = |value: fn(&Stats) -> f64| layout.stats(chains, value);
        let flags = arrange(|stats| stats.divergent.into());
        let energy = arrange(|stats| stats.energy);
        let (centre, spread) = (mean(&energy), variance(&energy).sqrt());
        // A file may lack any of the sampler's columns, and a lone chain without them may be an approximation's.
        let has_moved = |stats: &Stats| {
            stats.leapfrog_steps > 0 || stats.accept_stat > 0.0 || chains.len() > 1 && stats.log_density != 0.0
        };
        Self {
            chains: chains.len(),
            has_moved: chains.iter().flat_map(|chain| chain.stats()).any(has_moved),
            divergent: (0..flags.len()).filter(|&place| flags[place] > 0.0).collect(),
            energy: energy.iter().map(|energy| (energy - centre) / spread).collect(),
        }
    }

    /// Whether the draws come from Markov chains, which they do not for a model without parameters.
    pub(super) fn has_moved(&self) -> bool {
        self.has_moved
    }

    /// Compares a column, given as normal scores, with the record.
    pub(super) fn suspicion(&self, scores: &[f64]) -> Suspicion {
        let count = self.divergent.len() as f64;
        let shift = self.divergent.iter().filter_map(|&place| scores.get(place)).sum::<f64>().abs() / count;
        Suspicion {
            divergence_shift: if shift * count.sqrt() >= MIN_DIVERGENCE_SIGNIFICANCE { shift } else { 0.0 },
            energy_correlation: dot(scores, &self.energy).abs() / scores.len() as f64,
        }
    }

    pub(super) fn warnings(
        &self,
        chains: &[ChainDraws],
        records: &[ChainSummary],
        rows: &[(ColumnSummary, Suspicion)],
    ) -> Vec<Warning> {
        let stats = || chains.iter().flat_map(ChainDraws::stats);
        let total = stats().count();
        let mut warnings = Vec::new();

        let count = stats().filter(|stats| stats.divergent).count();
        if count > 0 {
            let columns = exceeding(rows, MIN_DIVERGENCE_SHIFT, |_, suspicion| suspicion.divergence_shift);
            warnings.push(Warning::Divergences { count, total, columns: columns.map(|(name, _)| name).collect() });
        }
        let is_stuck = |&chain: &usize| records[chain].step_size > 0.0 && records[chain].accept_stat < MIN_ACCEPT_STAT;
        let stuck: Vec<_> = (0..records.len()).filter(|chain| self.has_moved && is_stuck(chain)).collect();
        warnings.extend((!stuck.is_empty()).then_some(Warning::Stuck { chains: stuck }));
        // Without parameters the draws are independent, so there is no mixing to doubt.
        if self.has_moved {
            let columns: Vec<_> = exceeding(rows, MAX_R_HAT, |row, _| row.r_hat).collect();
            warnings.extend((!columns.is_empty()).then_some(Warning::RHat { columns }));

            let wanted = MIN_ESS_PER_CHAIN * self.chains;
            let lacking = exceeding(rows, -(wanted as f64), |row, _| -row.ess_bulk.min(row.ess_tail));
            let columns: Vec<_> = lacking.map(|(name, negated)| (name, -negated)).collect();
            warnings.extend((!columns.is_empty()).then_some(Warning::LowEss { wanted, columns }));
        }
        let low: Vec<_> =
            records.iter().map(|chain| chain.e_bfmi).enumerate().filter(|&(_, e_bfmi)| e_bfmi < MIN_E_BFMI).collect();
        if !low.is_empty() {
            let columns = exceeding(rows, MIN_ENERGY_CORRELATION, |_, suspicion| suspicion.energy_correlation);
            warnings.push(Warning::LowEBfmi { chains: low, columns: columns.map(|(name, _)| name).collect() });
        }
        let cut_short = || stats().filter(|stats| stats.hit_max_depth);
        if let Some(first) = cut_short().next() {
            warnings.push(Warning::TreeDepth { count: cut_short().count(), total, depth: first.tree_depth });
        }
        let rejections = || chains.iter().filter_map(ChainDraws::rejections);
        if let Some((_, message)) = rejections().next() {
            let count = rejections().map(|(count, _)| count).sum();
            warnings.push(Warning::Rejections { count, total, first_message: message.to_owned() });
        }
        warnings
    }
}

/// The columns whose `measure` is above `limit`, highest first.
fn exceeding(
    rows: &[(ColumnSummary, Suspicion)],
    limit: f64,
    measure: fn(&ColumnSummary, &Suspicion) -> f64,
) -> impl Iterator<Item = (String, f64)> {
    let measured = rows.iter().map(|(row, suspicion)| (&row.name, measure(row, suspicion)));
    let mut columns: Vec<_> = measured.filter(|&(_, value)| value > limit).collect();
    columns.sort_by(|a, b| b.1.total_cmp(&a.1));
    columns.into_iter().map(|(name, value)| (name.clone(), value))
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Divergences { count, total, columns } => {
                write!(f, "{count} of {total} draws ended in a divergence, so the estimates may be biased. ")?;
                if !columns.is_empty() {
                    write!(f, "Divergences gather at extreme values of {}. ", list(columns, String::clone))?;
                }
                write!(f, "Raise the target acceptance rate; if they remain, reparameterise the model.")
            }
            Self::Stuck { chains } => write!(
                f,
                "Almost no proposal was accepted in {}, so the draws there hardly move. Raise the target acceptance \
                 rate, or warm up for longer.",
                list(chains, |chain| format!("chain {}", chain + 1)),
            ),
            Self::RHat { columns } => write!(
                f,
                "The chains have not mixed: R-hat is above {MAX_R_HAT} for {}. Run them for longer; if they still \
                 disagree, the posterior may have several modes.",
                list(columns, |(name, r_hat)| format!("{name} ({r_hat:.3})")),
            ),
            Self::LowEss { wanted, columns } => write!(
                f,
                "The effective sample size is below {wanted} for {}, so those means or intervals are imprecise. Take \
                 more draws.",
                list(columns, |(name, ess)| format!("{name} ({ess:.0})")),
            ),
            Self::LowEBfmi { chains, columns } => {
                let chains = list(chains, |(chain, e_bfmi)| format!("chain {} ({e_bfmi:.2})", chain + 1));
                write!(f, "E-BFMI is below {MIN_E_BFMI} in {chains}, so the tails may be poorly explored. ")?;
                if !columns.is_empty() {
                    write!(f, "The energy moves with {}. ", list(columns, String::clone))?;
                }
                write!(f, "Reparameterise the model, or use priors with lighter tails.")
            }
            Self::TreeDepth { count, total, depth } => write!(
                f,
                "{count} of {total} draws reached the maximum tree depth of {depth}, which slows mixing but adds no \
                 bias. Raise the limit, or centre and scale the predictors.",
            ),
            Self::Rejections { count, total, first_message } => write!(
                f,
                "Generated quantities were rejected in {count} of {total} draws, and are NaN there. The first \
                 rejection: {first_message}",
            ),
        }
    }
}

//! How the sampler fared in each chain, and the verdict on a fit.

use std::fmt;

use super::warnings::{MAX_R_HAT, MIN_E_BFMI, MIN_ESS_PER_CHAIN};
use super::{ColumnSummary, Summary};
use crate::table::{Table, fixed, list, rounded};
use crate::vector::{mean, variance};
use crate::{ChainDraws, Stats};

/// The sampler's record in one chain. What cannot be computed is NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct ChainSummary {
    /// The number of draws.
    pub draws: usize,
    /// The mean step size.
    pub step_size: f64,
    /// The mean acceptance probability.
    pub accept_stat: f64,
    /// The mean number of gradients that a draw took.
    pub leapfrog_steps: f64,
    /// How many trajectories diverged.
    pub divergences: usize,
    /// How many trajectories the depth limit cut short.
    pub max_depth_hits: usize,
    /// The energy Bayesian fraction of missing information (Betancourt, 2016).
    pub e_bfmi: f64,
}

impl ChainSummary {
    pub(super) fn new(chain: &ChainDraws) -> Self {
        let series = |value: fn(&Stats) -> f64| chain.stats().iter().map(value).collect::<Vec<_>>();
        let energy = series(|stats| stats.energy);
        let squared_jumps: Vec<f64> = energy.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).collect();
        Self {
            draws: energy.len(),
            step_size: mean(&series(|stats| stats.step_size)),
            accept_stat: mean(&series(|stats| stats.accept_stat)),
            leapfrog_steps: mean(&series(|stats| stats.leapfrog_steps.into())),
            divergences: chain.stats().iter().filter(|stats| stats.divergent).count(),
            max_depth_hits: chain.stats().iter().filter(|stats| stats.hit_max_depth).count(),
            e_bfmi: mean(&squared_jumps) / variance(&energy),
        }
    }
}

impl Summary {
    /// A table of the chains, the worst value of each diagnostic, and the warnings, as text.
    pub fn diagnosis(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            match self.chain_table() {
                Some(table) => writeln!(f, "{table}")?,
                None => {
                    writeln!(f, "The draws come with no record of trajectories, so divergences cannot be checked.")?
                }
            }
            self.extremes().iter().try_for_each(|line| writeln!(f, "{line}"))?;
            self.warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}\n"))?;
            if self.warnings.is_empty() { write!(f, "\n{}\n", self.all_clear()) } else { Ok(()) }
        })
    }

    /// What it means that there is no warning.
    pub(crate) fn all_clear(&self) -> &'static str {
        match self.rows.iter().any(|row| !row.r_hat.is_nan()) {
            _ if !self.has_moved => "Mixing is not judged, since nothing shows that the draws come from Markov chains.",
            true => "No problems were found.",
            false => "Mixing cannot be judged: there are too few draws, or none that differ.",
        }
    }

    /// A row for each chain, if they record trajectories.
    pub(crate) fn chain_table(&self) -> Option<Table> {
        let mut table =
            Table::new(["", "draws", "step size", "accept", "gradients", "divergent", "max depth", "E-BFMI"]);
        for (number, chain) in (1..).zip(&self.chains) {
            table.row([
                format!("chain {number}"),
                chain.draws.to_string(),
                rounded(chain.step_size, chain.step_size / 10.0),
                fixed(chain.accept_stat, 2),
                fixed(chain.leapfrog_steps, 1),
                chain.divergences.to_string(),
                chain.max_depth_hits.to_string(),
                fixed(chain.e_bfmi, 2),
            ]);
        }
        self.chains.iter().any(|chain| chain.step_size > 0.0).then_some(table)
    }

    /// A sentence on the worst value of each diagnostic that has one.
    pub(crate) fn extremes(&self) -> Vec<String> {
        let least = |measure: fn(&ColumnSummary) -> f64| {
            let known = self.rows.iter().map(|row| (measure(row), &row.name)).filter(|(value, _)| !value.is_nan());
            known.min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let wanted = MIN_ESS_PER_CHAIN * self.chains.iter().filter(|chain| chain.draws > 0).count();
        let ess = |kind, (ess, name): (f64, &String)| {
            format!("The lowest {kind} ESS is {ess:.0}, for {name}; it should be at least {wanted}.")
        };
        let e_bfmi = self.chains.iter().map(|chain| chain.e_bfmi).filter(|x| !x.is_nan()).reduce(f64::min);
        let undefined: Vec<_> = self.rows.iter().filter(|row| row.median.is_nan()).collect();
        let sentences = [
            least(|row| -row.r_hat).map(|(negated, name)| {
                format!("The highest R-hat is {:.3}, for {name}; it should be at most {MAX_R_HAT}.", -negated)
            }),
            least(|row| row.ess_bulk).map(|worst| ess("bulk", worst)),
            least(|row| row.ess_tail).map(|worst| ess("tail", worst)),
            e_bfmi.map(|worst| format!("The lowest E-BFMI is {worst:.2}; it should be at least {MIN_E_BFMI}.")),
            (!undefined.is_empty()).then(|| {
                format!("There are no diagnostics for {}, because of NaN.", list(&undefined, |row| row.name.clone()))
            }),
        ];
        sentences.into_iter().flatten().collect()
    }
}

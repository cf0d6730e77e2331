//! What a user may choose about a run.

use std::num::NonZero;

use crate::{Config, Error};

/// Keeps a mistyped count from exhausting memory.
const MOST_CHAINS: usize = 10_000;
/// A tree this deep takes a billion gradients.
const DEEPEST_TREE: u32 = 30;

/// How to sample. The draws depend on every field but `threads`.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The number of chains.
    pub chains: usize,
    /// How many chains may run at once. With one, they run in turn on the calling thread.
    pub threads: usize,
    /// Draws per chain that are spent on adaptation and not kept.
    pub warmup: usize,
    /// Draws per chain that are kept.
    pub draws: usize,
    /// Decides every random number.
    pub seed: u64,
    /// The mean acceptance rate that the step size is tuned for. A higher one takes smaller steps and diverges less.
    pub target_accept: f64,
    /// The most times that a trajectory may double.
    pub max_tree_depth: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            chains: 4,
            threads: std::thread::available_parallelism().map_or(1, NonZero::get),
            warmup: 500,
            draws: 1000,
            seed: 0,
            // At the customary 0.8, chains stick in tails that narrow. Against 0.85, this costs a well-behaved
            // posterior about a quarter of its effective draws per gradient.
            target_accept: 0.95,
            max_tree_depth: 10,
        }
    }
}

impl Settings {
    /// Checks that each setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        let &Self { chains, threads, warmup, draws, target_accept, max_tree_depth, .. } = self;
        let is_count = (1..=MOST_CHAINS).contains(&chains);
        Error::require(is_count, "the number of chains", format_args!("from 1 to {MOST_CHAINS}"), chains)?;
        Error::require(threads > 0, "the number of threads", "at least 1", threads)?;
        for (name, count) in [("the number of warmup draws", warmup), ("the number of draws", draws)] {
            Error::require(i32::try_from(count).is_ok(), name, format_args!("at most {}", i32::MAX), count)?;
        }
        let is_rate = target_accept > 0.0 && target_accept < 1.0;
        Error::require(is_rate, "the target acceptance rate", "above 0 and below 1", target_accept)?;
        let is_depth = (1..=DEEPEST_TREE).contains(&max_tree_depth);
        Error::require(is_depth, "the maximum tree depth", format_args!("from 1 to {DEEPEST_TREE}"), max_tree_depth)
    }

    /// The arguments of CmdStan's `sample` that say the same of one chain, for a model with `dim` parameters.
    pub fn arguments(&self, dim: usize) -> Config {
        let engine = Config::new().choice("engine", "nuts", Config::new().with("max_depth", self.max_tree_depth));
        Config::new()
            .with("num_samples", self.draws)
            .with("num_warmup", self.warmup_for(dim))
            .with("save_warmup", false)
            .with("thin", 1)
            .group("adapt", Config::new().with("engaged", true).with("delta", self.target_accept))
            .choice("algorithm", "hmc", engine.text("metric", "diag_e"))
            .with("num_chains", 1)
    }

    /// The length of warmup for a model with `dim` parameters: without any, there is nothing to adapt.
    pub(crate) fn warmup_for(&self, dim: usize) -> usize {
        if dim == 0 { 0 } else { self.warmup }
    }
}

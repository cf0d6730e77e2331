//! What a user may choose about a run.

use crate::memory::{product, require_room};
use crate::names::variable;
use crate::warmup::BOLDEST_TARGET;
use crate::{Adaptation, ChainDraws, Config, Draws, Error, Init, Metric, Model, pool};

/// Keeps a mistyped count from exhausting memory.
const MOST_CHAINS: usize = 10_000;
/// A tree this deep takes a billion gradients.
const DEEPEST_TREE: usize = 30;
/// About how many numbers a running chain holds for each parameter, in its trajectories and for its warmup.
const NUMBERS_PER_PARAMETER: usize = 200;

/// How to sample. The draws depend on every field but `threads`.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The number of chains.
    pub chains: usize,
    /// How many chains may run at once. With one, they run in turn on the calling thread.
    pub threads: usize,
    /// Draws per chain that are spent on adaptation.
    pub warmup: usize,
    /// Draws per chain after warmup.
    pub draws: usize,
    /// Of this many draws in a row, only the first is kept.
    pub thin: usize,
    /// Whether the draws of warmup are output too.
    pub save_warmup: bool,
    /// The variables to output, in the model's order; all of them if it is empty.
    pub variables: Vec<String>,
    /// Decides every random number.
    pub seed: u64,
    /// The mean acceptance rate that the step size is tuned for. A higher one takes smaller steps and diverges less.
    /// Without one, each chain chooses from 0.8 to 0.98, by how far from normal it finds the posterior.
    pub target_accept: Option<f64>,
    /// The most times that a trajectory may double.
    pub max_tree_depth: u32,
    /// The form of the metric to learn.
    pub metric: Metric,
    /// Step sizes and metrics to use instead of learning any. Chains take them in turn.
    pub adaptations: Vec<Adaptation>,
    /// Initial values, which chains take in turn. Without any, each chain searches for its own start.
    pub inits: Vec<Init>,
    /// Unconstrained parameters without an initial value are first drawn within this distance of zero.
    pub init_radius: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            chains: 4,
            threads: *pool::CORES,
            warmup: 300,
            draws: 1000,
            thin: 1,
            save_warmup: false,
            variables: Vec::new(),
            seed: 0,
            target_accept: None,
            max_tree_depth: 10,
            metric: Metric::default(),
            adaptations: Vec::new(),
            inits: Vec::new(),
            init_radius: 2.0,
        }
    }
}

impl Settings {
    /// For each chain, settings under which a reader finds the same draws, and the same ones at the limit of tree depth.
    pub fn describing_each(draws: &Draws) -> impl Iterator<Item = Self> {
        let all = draws.chains().iter().flat_map(ChainDraws::stats);
        let least_limit = all.clone().map(|stats| stats.tree_depth.saturating_add(1));
        let unreached = least_limit.fold(Self::default().max_tree_depth, u32::max);
        let max_tree_depth =
            all.filter(|stats| stats.hit_max_depth).map(|stats| stats.tree_depth).min().unwrap_or(unreached);
        let lengths = draws.chains().iter().map(|chain| chain.stats().len());
        lengths.map(move |draws| Self { warmup: 0, draws, max_tree_depth, ..Self::default() })
    }

    /// Checks that each setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        let &Self { chains, threads, warmup, draws, thin, target_accept, max_tree_depth, init_radius, .. } = self;
        Error::require_count("the number of chains", chains, MOST_CHAINS)?;
        Error::require(threads > 0, "the number of threads", "at least 1", threads)?;
        for (name, count) in [("the number of warmup draws", warmup), ("the number of draws", draws)] {
            Error::require(i32::try_from(count).is_ok(), name, format_args!("at most {}", i32::MAX), count)?;
        }
        Error::require(thin > 0, "the thinning interval", "at least 1", thin)?;
        let is_radius = init_radius >= 0.0 && init_radius.is_finite();
        Error::require(is_radius, "the radius of initial values", "finite and not negative", init_radius)?;
        let target_accept = target_accept.unwrap_or(BOLDEST_TARGET);
        let is_rate = target_accept > 0.0 && target_accept < 1.0;
        Error::require(is_rate, "the target acceptance rate", "above 0 and below 1", target_accept)?;
        Error::require_count("the maximum tree depth", max_tree_depth as usize, DEEPEST_TREE)
    }

    pub(crate) fn validate_for(&self, model: &impl Model) -> Result<(), Error> {
        self.validate()?;
        self.adaptations.iter().try_for_each(|adaptation| adaptation.validate(model.dim()))
    }

    /// How many draws each chain outputs, those of saved warmup included.
    pub fn kept_draws(&self) -> usize {
        let kept = |draws: usize| draws.div_ceil(self.thin.max(1));
        kept(self.draws).saturating_add(if self.save_warmup { kept(self.warmup) } else { 0 })
    }

    /// The names of the model's columns that are output. It is an error if the settings do not suit the model.
    pub fn columns(&self, model: &impl Model) -> Result<Vec<String>, Error> {
        Ok(self.selection(model)?.into_iter().map(|index| model.columns()[index].clone()).collect())
    }

    /// The places of those columns among the model's.
    pub(crate) fn selection(&self, model: &impl Model) -> Result<Vec<usize>, Error> {
        self.validate_for(model)?;
        let at_once = pool::workers(self.threads, self.chains);
        require_room("the running chains", product([at_once, model.dim(), NUMBERS_PER_PARAMETER]))?;
        let owners = || model.columns().iter().map(|column| variable(column));
        if let Some(unknown) = self.variables.iter().find(|&name| owners().all(|owner| owner != name)) {
            return Err(Error::UnknownVariable(unknown.clone()));
        }
        let is_wanted = |owner| self.variables.is_empty() || self.variables.iter().any(|name| name == owner);
        Ok(owners().enumerate().filter_map(|(index, owner)| is_wanted(owner).then_some(index)).collect())
    }

    /// The arguments of CmdStan's `sample` that say the same of one chain, for a model with `dim` parameters.
    pub fn arguments(&self, dim: usize) -> Config {
        let adapt = Config::new().with("engaged", self.adaptations.is_empty());
        let engine = Config::new().choice("engine", "nuts", Config::new().with("max_depth", self.max_tree_depth));
        Config::new()
            .with("num_samples", self.draws)
            .with("num_warmup", self.warmup_for(dim))
            .with("save_warmup", self.save_warmup)
            .with("thin", self.thin)
            .group("adapt", self.target_accept.into_iter().fold(adapt, |adapt, rate| adapt.with("delta", rate)))
            .choice("algorithm", "hmc", engine.text("metric", "diag_e"))
            .with("num_chains", 1)
    }

    /// The length of warmup for a model with `dim` parameters: without any, there is nothing to adapt.
    pub(crate) fn warmup_for(&self, dim: usize) -> usize {
        if dim == 0 { 0 } else { self.warmup }
    }
}

//! Why a handler or a simulation does not suit a model.

/// Why a handler or a simulation does not suit a model.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum HandlerError {
    /// No site has this name, or an earlier handler has hidden it.
    #[error("no site is called `{name}`; {}", choices(known))]
    Unknown {
        /// The name that was given.
        name: String,
        /// The names that would do.
        known: Vec<String>,
    },
    /// This site is neither a parameter nor data.
    #[error("the program computes `{0}`, so a handler cannot set it; only parameters and data can be set")]
    Computed(String),
    /// This parameter has no distribution to remove or to weight.
    #[error(
        "no statement is plainly a distribution of `{0}`, so none can be removed or weighted; `substitute` only sets it"
    )]
    NoStatement(String),
    /// `replay` has no value that it can use.
    #[error("none of the values to replay is for a parameter that is not observed")]
    NothingToReplay,
    /// A flag or a factor is out of range.
    #[error("a weight of `{name}` is {found}, but must be {expected}")]
    Weight {
        /// The site.
        name: String,
        /// The weight.
        found: f64,
        /// What it must be.
        expected: &'static str,
    },
    /// This site was given several weights, but has no elements to give them to.
    #[error("`{0}` is not a parameter or data of ints or reals, so it takes only one weight")]
    OneWeight(String),
    /// A site cannot be blocked, weighted or drawn, for this reason.
    #[error("{0}")]
    Refused(String),
    /// The prior can be sampled, but not drawn from exactly.
    #[error("`seed` needs a prior that can be drawn from directly, but this one needs a sampler")]
    Inexact,
    /// There is no observed site.
    #[error("the model has no observed site, so there is nothing to predict")]
    NothingObserved,
    /// A guide, a minibatch or annealing was asked of a model with handlers.
    #[error("a model with handlers cannot be fitted with its own guide, in minibatches or with annealing")]
    Estimated,
}

fn choices(known: &[String]) -> String {
    if known.is_empty() { "the model has none left".to_owned() } else { format!("the sites are {}", known.join(", ")) }
}

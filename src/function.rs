//! The functions that a model is made of.

use stanlift_front::typed::Block;
use stanlift_ir::Module;
use stanlift_lower::Terms;

/// One of a model's functions. Each is compiled when it is first needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// The log density at an unconstrained point.
    LogDensity,
    /// The log density and its gradient.
    Gradient,
    /// The draw at an unconstrained point: parameters, transformed parameters and generated quantities.
    Constrain,
    /// The same without the generated quantities.
    Transform,
    /// The unconstrained point of the parameters.
    Unconstrain,
    /// The log likelihood of each observation, given the parameters.
    LogLikelihood,
}

impl Function {
    /// Every function.
    pub const ALL: &[Self] =
        &[Self::LogDensity, Self::Gradient, Self::Constrain, Self::Transform, Self::Unconstrain, Self::LogLikelihood];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::LogDensity => "log-density",
            Self::Gradient => "gradient",
            Self::Constrain => "constrain",
            Self::Transform => "transform",
            Self::Unconstrain => "unconstrain",
            Self::LogLikelihood => "log-likelihood",
        }
    }

    /// Its IR before any pass. That of the gradient is still the log density.
    pub(crate) fn lower(self, model: &stanlift_lower::Model, terms: Terms) -> Module {
        match self {
            Self::LogDensity | Self::Gradient => model.lower_density(terms),
            Self::Constrain => model.lower_constrain(Block::GeneratedQuantities),
            Self::Transform => model.lower_constrain(Block::TransformedParameters),
            Self::Unconstrain => model.lower_unconstrain(),
            Self::LogLikelihood => model.lower_log_likelihood(),
        }
    }
}

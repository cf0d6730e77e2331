//! Automatic guides: distributions over all of a model's unconstrained parameters.

mod automatic;
mod dense;
mod diagonal;
mod flow;
mod layer;
mod low_rank;
mod mean_field;
mod start;
#[cfg(test)]
mod tests;

use self::automatic::Automatic;
use self::dense::Dense;
use self::diagonal::{Diagonal, PointMass};
use self::flow::Flow;
use self::layer::Layer;
use self::low_rank::LowRank;
use self::mean_field::GRADIENTS_PER_STEP;
use self::start::Plan;
use super::{Block, Objective, SviError, SviSettings, Target};
use crate::memory::{product, require_room};
use crate::{Error, Init, Settings};

/// The default length of the search for a start, and that with minibatches, where a gradient on all the data is dear.
const SEARCH: usize = 4000;
const BRIEF_SEARCH: usize = 400;
/// The most that the default rank may be, since a step's time grows with its square.
const MOST_DEFAULT_RANK: usize = 10;
const DEFAULT_FLOWS: usize = 2;
/// The default number of hidden units is twice the dimension, within these bounds.
const DEFAULT_HIDDEN: (usize, usize) = (16, 64);
/// Flows feed a full-rank normal up to this dimension, and a diagonal one above it.
const MOST_DENSE_UNDER_FLOWS: usize = 200;
/// These keep a mistyped count from exhausting memory.
const MOST_FLOWS: usize = 100;
const MOST_HIDDEN: usize = 10_000;
/// About how many numbers a run holds for each of a guide's: its frame, gradients, moments and average, and the store.
const COPIES: usize = 16;
/// About how many the search for a start holds for each of the model's parameters.
const SEARCH_NUMBERS: usize = 200;

/// The form of a guide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Family {
    /// A single point.
    Delta,
    /// Independent normals.
    #[default]
    Normal,
    /// A normal with any covariance.
    FullRank,
    /// A normal whose covariance is a diagonal plus a matrix of low rank.
    LowRank,
    /// Inverse autoregressive flows (Kingma et al., 2016).
    Iaf,
    /// The guide that comes with the model, which the model itself makes into an [`Objective`].
    Program,
}

impl Family {
    /// Every family.
    pub const ALL: &[Self] = &[Self::Delta, Self::Normal, Self::FullRank, Self::LowRank, Self::Iaf, Self::Program];
    /// Those that suit any model.
    pub const AUTOMATIC: &[Self] = Self::ALL.split_at(Self::ALL.len() - 1).0;

    /// Its name on the command line and in a store.
    pub fn name(self) -> &'static str {
        match self {
            Self::Delta => "delta",
            Self::Normal => "normal",
            Self::FullRank => "full-rank",
            Self::LowRank => "low-rank",
            Self::Iaf => "iaf",
            Self::Program => "program",
        }
    }
}

/// A guide, and where it starts. A [`Family`] converts to the defaults with that family.
#[derive(Clone, Debug, PartialEq)]
pub struct Guide {
    /// Its form.
    pub family: Family,
    /// The rank of [`Family::LowRank`]. By default it is the square root of the dimension, and at most 10.
    pub rank: Option<usize>,
    /// The number of flows of [`Family::Iaf`]. By default there are two, one in each order of the coordinates.
    pub flows: Option<usize>,
    /// The hidden units of each flow. By default there are twice as many as dimensions, from 16 to 64.
    pub hidden: Option<usize>,
    /// Initial values for some or all of the parameters; for [`Family::Program`], of those that it learns.
    pub init: Option<Init>,
    /// The others are drawn within this distance of zero, on the unconstrained scale.
    pub init_radius: f64,
    /// The most steps of L-BFGS, on all the data, in the search for a start: by default 4000, or 400 with
    /// minibatches. With zero, the guide starts at the initial values.
    pub search: Option<usize>,
}

impl Default for Guide {
    fn default() -> Self {
        Family::default().into()
    }
}

impl From<Family> for Guide {
    fn from(family: Family) -> Self {
        let init_radius = Settings::default().init_radius;
        Self { family, rank: None, flows: None, hidden: None, init: None, init_radius, search: None }
    }
}

impl Guide {
    /// Checks the radius, and that each option that is given belongs to the family.
    pub fn validate(&self) -> Result<(), Error> {
        for (name, value, family) in [
            ("the rank", self.rank, Family::LowRank),
            ("the number of flows", self.flows, Family::Iaf),
            ("the number of hidden units", self.hidden, Family::Iaf),
        ] {
            let expected = format_args!("left out unless the guide is `{}`", family.name());
            value.map_or(Ok(()), |value| Error::require(self.family == family, name, expected, value))?;
        }
        Settings { init_radius: self.init_radius, ..Settings::default() }.validate()
    }

    /// The ELBO of this guide for `target`, whose unconstrained parameters are the `variables`, in order.
    pub fn objective<'a>(
        &self,
        target: impl Target + Send + 'a,
        variables: &[Block],
        settings: &SviSettings,
    ) -> Result<Box<dyn Objective + Send + 'a>, SviError> {
        self.validate()?;
        let dim = variables.iter().map(Block::size).sum();
        if dim == 0 {
            return Err(SviError::NoParameters);
        }
        let steps = self.search.unwrap_or(if settings.batches.is_some() { BRIEF_SEARCH } else { SEARCH });
        let needs_mode = self.family == Family::Delta;
        let spread_steps = if needs_mode { 0 } else { steps / GRADIENTS_PER_STEP };
        let plan = Plan { init: self.init.clone(), radius: self.init_radius, steps, spread_steps, needs_mode };
        Ok(Box::new(Automatic::new(self.family, plan, self.layers(dim)?, Box::new(target), variables)?))
    }

    /// The layers, from the one that gives a draw back to the one that takes the noise.
    fn layers(&self, dim: usize) -> Result<Vec<Box<dyn Layer>>, SviError> {
        // The width is about how many numbers the guide has for each of the model's parameters.
        let require_width =
            |width: usize| require_room("the guide", product([dim, width, COPIES]) + product([dim, SEARCH_NUMBERS]));
        let mut layers: Vec<Box<dyn Layer>> = Vec::new();
        match self.family {
            Family::Program => {
                let (expected, found) = ("automatic".to_owned(), self.family.name().to_owned());
                return Err(Error::Setting { name: "the guide of a bare density", expected, found }.into());
            }
            Family::Delta => {
                require_width(1)?;
                layers.push(Box::new(PointMass::new(dim)));
            }
            Family::Normal => {
                require_width(2)?;
                layers.push(Box::new(Diagonal::new(dim)));
            }
            Family::FullRank => {
                require_width(dim / 2 + 2)?;
                layers.push(Box::new(Dense::new(dim)?));
            }
            Family::LowRank => {
                let rank = self.rank.unwrap_or(MOST_DEFAULT_RANK.min((dim as f64).sqrt().round() as usize));
                Error::require_count("the rank", rank, dim)?;
                require_width(rank + 2)?;
                layers.push(Box::new(LowRank::new(dim, rank)?));
            }
            Family::Iaf => {
                let hidden = self.hidden.unwrap_or((2 * dim).clamp(DEFAULT_HIDDEN.0, DEFAULT_HIDDEN.1));
                let flows = self.flows.unwrap_or(DEFAULT_FLOWS);
                Error::require_count("the number of flows", flows, MOST_FLOWS)?;
                Error::require_count("the number of hidden units", hidden, MOST_HIDDEN)?;
                require_width(2 * hidden * flows + 2)?;
                let is_dense = dim <= MOST_DENSE_UNDER_FLOWS;
                layers.push(if is_dense { Box::new(Dense::new(dim)?) } else { Box::new(Diagonal::new(dim)) });
                layers.extend((0..flows).map(|number| Box::new(Flow::new(dim, hidden, number)) as Box<dyn Layer>));
            }
        }
        Ok(layers)
    }
}

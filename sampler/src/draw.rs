//! What a chain produces, and where it goes.

use std::io;

use crate::Error;
use crate::vector::dot;

/// How the sampler fared on one draw. All zero for a model without parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stats {
    /// The log density at the draw.
    pub log_density: f64,
    /// The mean acceptance probability along the trajectory.
    pub accept_stat: f64,
    /// The adapted step size, around which each trajectory's own is jittered.
    pub step_size: f64,
    /// How many times the trajectory doubled.
    pub tree_depth: u32,
    /// How many gradients the trajectory took.
    pub leapfrog_steps: u32,
    /// Whether the trajectory ended in a rejection or a large energy error.
    pub divergent: bool,
    /// The Hamiltonian at the draw.
    pub energy: f64,
    /// Whether the depth limit ended the trajectory before it turned.
    pub hit_max_depth: bool,
}

impl Stats {
    /// The names of the sampler's columns in Stan CSV.
    pub const COLUMNS: [&str; 7] =
        ["lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"];

    /// The values of [`COLUMNS`](Self::COLUMNS).
    pub fn values(&self) -> [f64; 7] {
        [
            self.log_density,
            self.accept_stat,
            self.step_size,
            self.tree_depth.into(),
            self.leapfrog_steps.into(),
            self.divergent.into(),
            self.energy,
        ]
    }

    /// The inverse of [`values`](Self::values), which do not say whether the depth limit was hit.
    pub fn from_values([log_density, accept_stat, step_size, depth, steps, divergent, energy]: [f64; 7]) -> Self {
        let (tree_depth, leapfrog_steps, divergent) = (depth as u32, steps as u32, divergent > 0.0);
        Self { log_density, accept_stat, step_size, tree_depth, leapfrog_steps, divergent, energy, ..Self::default() }
    }
}

/// What warmup has learned.
///
/// The inverse metric is `S (I + Σ (variance − 1) vector vectorᵀ) S`, where the sum is over the directions, and `S` is
/// diagonal and holds the square roots of `inverse_metric`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Adaptation {
    /// The leapfrog step size.
    pub step_size: f64,
    /// The diagonal part of the inverse metric: a variance for each unconstrained parameter.
    pub inverse_metric: Vec<f64>,
    /// The low-rank part, whose directions are orthogonal. A diagonal metric has none.
    pub directions: Vec<Direction>,
}

/// A direction in which the posterior is wider or narrower than the diagonal of the metric says.
#[derive(Clone, Debug, PartialEq)]
pub struct Direction {
    /// The factor by which the variance is greater.
    pub variance: f64,
    /// A unit vector, with an entry for each unconstrained parameter.
    pub vector: Vec<f64>,
}

impl Adaptation {
    /// The text of `<stem>_metric.json`: CmdStan's record of a step size and a diagonal metric, with `low_rank` added.
    pub fn json(&self) -> String {
        let Self { step_size, inverse_metric, directions } = self;
        let direction =
            |Direction { variance, vector }: &Direction| format!(r#"{{"variance":{variance:?},"vector":{vector:?}}}"#);
        let low_rank = directions.iter().map(direction).collect::<Vec<_>>().join(",");
        let diagonal = format!(r#""stepsize":{step_size:?},"metric_type":"diag_e","inv_metric":{inverse_metric:?}"#);
        format!("{{{diagonal},\"low_rank\":[{low_rank}]}}\n")
    }

    /// Checks that it can serve a model with `dim` parameters.
    pub(crate) fn validate(&self, dim: usize) -> Result<(), Error> {
        let vectors = self.directions.iter().map(|direction| &direction.vector);
        for length in vectors.clone().chain([&self.inverse_metric]).map(Vec::len) {
            Error::require(length == dim, "the size of the given metric", dim, length)?;
        }
        let is_positive = |x: f64| x > 0.0 && x.is_finite();
        Error::require(is_positive(self.step_size), "the given step size", "positive", self.step_size)?;
        for &variance in self.inverse_metric.iter().chain(self.directions.iter().map(|direction| &direction.variance)) {
            Error::require(is_positive(variance), "each variance of the given metric", "positive", variance)?;
        }
        vectors.map(|vector| dot(vector, vector).sqrt()).try_for_each(|norm| {
            Error::require((norm - 1.0).abs() < 1e-3, "the length of each direction of the given metric", 1, norm)
        })
    }
}

/// One row of output.
#[derive(Clone, Copy, Debug)]
pub struct Draw<'a> {
    /// How the sampler fared.
    pub stats: Stats,
    /// A value for each of the model's columns.
    pub values: &'a [f64],
    /// Present if this draw's generated quantities were rejected. The message is that of the chain's first rejection.
    pub rejection: Option<&'a str>,
}

/// Receives one chain's output as it is made. A pair of sinks is a sink that feeds both.
pub trait Sink {
    /// Called for each draw of warmup, if the settings save them.
    fn warmup_draw(&mut self, _draw: &Draw<'_>) -> io::Result<()> {
        Ok(())
    }

    /// Called once, when warmup ends.
    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()>;

    /// Called for each draw after warmup.
    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()>;
}

impl<A: Sink, B: Sink> Sink for (A, B) {
    fn warmup_draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.0.warmup_draw(draw)?;
        self.1.warmup_draw(draw)
    }

    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()> {
        self.0.adapted(adaptation)?;
        self.1.adapted(adaptation)
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.0.draw(draw)?;
        self.1.draw(draw)
    }
}

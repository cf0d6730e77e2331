//! What a chain produces, and where it goes.

use std::io;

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
}

/// What warmup has learned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Adaptation {
    /// The leapfrog step size.
    pub step_size: f64,
    /// The diagonal of the inverse metric: a variance for each unconstrained parameter.
    pub inverse_metric: Vec<f64>,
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
    /// Called once, before the first draw.
    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()>;

    /// Called for each draw after warmup.
    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()>;
}

impl<A: Sink, B: Sink> Sink for (A, B) {
    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()> {
        self.0.adapted(adaptation)?;
        self.1.adapted(adaptation)
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.0.draw(draw)?;
        self.1.draw(draw)
    }
}

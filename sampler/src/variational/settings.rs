//! How to fit a guide.

use crate::{Error, Settings};

/// Keeps a mistyped count from making a step endless.
const MOST_PARTICLES: usize = 1_000_000;

/// How to run an [`Svi`](super::Svi). No result depends on `threads`.
#[derive(Clone, Debug, PartialEq)]
pub struct SviSettings {
    /// Decides every random number.
    pub seed: u64,
    /// How many threads may share a large matrix product, or the update of a large guide.
    pub threads: usize,
    /// The number of steps, those of a resumed store included. By default the run stops when the ELBO does not rise.
    pub steps: Option<usize>,
    /// Adam's step size, which is Pyro's `lr`. By default the run lowers it as it goes, and averages its iterates.
    pub step_size: Option<f64>,
    /// How many draws from the guide estimate each gradient. They come in mirrored pairs. By default there are two if
    /// the guide is standardised and the step size is not given, and otherwise one.
    pub particles: Option<usize>,
    /// The optimiser's other settings.
    pub adam: Adam,
    /// A weight on the KL term that rises to one.
    pub annealing: Option<Annealing>,
    /// Minibatches, which the objective must have been made for.
    pub batches: Option<Batches>,
}

/// The settings of Adam (Kingma and Ba, 2015). They mean what they do in Pyro's `Adam`, or its `ClippedAdam`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adam {
    /// How much of the running means of the gradient and of its square survives a step.
    pub betas: (f64, f64),
    /// Keeps the divisor from zero.
    pub epsilon: f64,
    /// Multiplies the step size before each step: Pyro's `lrd`.
    pub decay: f64,
    /// Each parameter times this is taken from its gradient, after clipping.
    pub weight_decay: f64,
    /// The bound on each element of the gradient, which makes it `ClippedAdam` and is that one's `clip_norm`.
    pub clip: Option<f64>,
}

/// The weight of the KL term is `start` at the first step, and rises in a line to one after `steps`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Annealing {
    /// The first weight.
    pub start: f64,
    /// How many steps have a lower weight than one.
    pub steps: usize,
}

/// Each epoch shuffles the rows and cuts them into batches. The last is filled up from the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batches {
    /// The name by which the model knows the number of rows.
    pub name: String,
    /// How many rows the data have.
    pub rows: usize,
    /// How many are in a batch.
    pub size: usize,
}

impl Annealing {
    /// The first weight, where a user gives only the steps.
    pub const USUAL_START: f64 = 0.1;
}

impl Default for SviSettings {
    fn default() -> Self {
        let Settings { seed, threads, .. } = Settings::default();
        let (steps, step_size, particles, annealing, batches) = Default::default();
        Self { seed, threads, steps, step_size, particles, adam: Adam::default(), annealing, batches }
    }
}

impl Default for Adam {
    fn default() -> Self {
        Self { betas: (0.9, 0.999), epsilon: 1e-8, decay: 1.0, weight_decay: 0.0, clip: None }
    }
}

impl SviSettings {
    /// Checks that each setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        let Adam { betas, epsilon, decay, weight_decay, clip } = self.adam;
        Error::require(self.threads > 0, "the number of threads", "at least 1", self.threads)?;
        for (name, value) in [("the step size", self.step_size), ("epsilon", Some(epsilon)), ("the clip", clip)] {
            value.map_or(Ok(()), |x| Error::require(x > 0.0 && x.is_finite(), name, "positive and finite", x))?;
        }
        for (name, beta) in [("the first beta", betas.0), ("the second beta", betas.1)] {
            Error::require((0.0..1.0).contains(&beta), name, "at least 0 and below 1", beta)?;
        }
        Error::require(decay > 0.0 && decay <= 1.0, "the decay", "above 0 and at most 1", decay)?;
        let is_weight = (0.0..f64::INFINITY).contains(&weight_decay);
        Error::require(is_weight, "the weight decay", "finite and not negative", weight_decay)?;
        if let Some(particles) = self.particles {
            Error::require_count("the number of particles", particles, MOST_PARTICLES)?;
        }
        if let Some(Annealing { start, .. }) = self.annealing {
            Error::require((0.0..=1.0).contains(&start), "the first weight of annealing", "from 0 to 1", start)?;
        }
        self.batches.as_ref().map_or(Ok(()), |it| Error::require_count("the size of a batch", it.size, it.rows))
    }

    /// The weight of the KL term at a step, counted from zero.
    pub(super) fn kl_weight(&self, step: usize) -> f64 {
        match self.annealing {
            Some(Annealing { start, steps }) if step < steps => start + (1.0 - start) * step as f64 / steps as f64,
            _ => 1.0,
        }
    }

    /// The number of steps that see all the data once.
    pub fn epoch(&self) -> usize {
        self.batches.as_ref().map_or(1, |batches| batches.rows.div_ceil(batches.size.max(1)))
    }
}

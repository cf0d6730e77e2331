//! How a run is reported: in Stan CSV, as CmdStan's `variational` method, and in warnings.

use super::Svi;
use crate::vector::add_scaled;
use crate::{ApproximateDraw, Approximation, Config};

/// A run in which more than this share of the steps failed is worth a warning.
const TOLERABLE_FAILURES: f64 = 0.01;

impl Svi<'_> {
    /// The columns that come before the model's.
    pub const COLUMNS: [&'static str; 3] = ["lp__", "log_p__", "log_g__"];

    /// The values of [`COLUMNS`](Self::COLUMNS).
    pub fn values(draw: &ApproximateDraw) -> [f64; 3] {
        [0.0, draw.log_density, draw.log_approximation]
    }

    /// The row that comes before the draws, if there are any: their mean on the unconstrained scale.
    pub fn first_row(approximation: &Approximation) -> Option<ApproximateDraw> {
        let draws = &approximation.draws;
        let mut position = vec![0.0; draws.first()?.position.len()];
        draws.iter().for_each(|draw| add_scaled(&mut position, (draws.len() as f64).recip(), &draw.position));
        Some(ApproximateDraw { position, log_density: 0.0, log_approximation: 0.0, path: 0 })
    }

    /// The arguments of CmdStan's `variational` that say the same, for so many `draws`.
    pub fn arguments(&self, draws: usize) -> Config {
        let config = Config::new().choice("algorithm", self.objective.name(), Config::new());
        let config = config.with("iter", self.trace.len()).with("grad_samples", self.particles());
        config.with("eta", self.step_size()).with("output_samples", draws)
    }

    /// The comments that follow the names of the columns, whose exact words CmdStanPy looks for.
    pub fn comments(&self) -> [String; 2] {
        ["Stepsize adaptation complete.".to_owned(), format!("eta = {}", self.step_size())]
    }

    /// Reasons to distrust the run, in words. Its draws have [their own](Approximation::warnings).
    pub fn warnings(&self) -> Vec<String> {
        let (steps, failures) = (self.trace.len(), self.trace.iter().filter(|elbo| elbo.is_nan()).count());
        let mut warnings = Vec::new();
        if self.settings.steps.is_none() && !self.has_converged() {
            warnings.push(format!("the ELBO was still rising after {steps} steps; resume the run with more"));
        }
        if failures as f64 > TOLERABLE_FAILURES * steps as f64 {
            warnings.push(format!("{failures} of {steps} steps were rejected by the model, or were not finite"));
        }
        warnings
    }
}

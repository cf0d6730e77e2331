//! How a run is reported: in Stan CSV, as CmdStan's `variational` method, and in warnings.

use super::{Elbo, Svi, SviError};
use crate::vector::add_scaled;
use crate::{ApproximateDraw, Approximation, Config, Model, Outputs, Stats};

/// A run in which more than this share of the steps failed is worth a warning.
const TOLERABLE_FAILURES: f64 = 0.01;
/// How many steps show where the ELBO has ended.
const RECENT: usize = 100;
/// A smaller fall in the ELBO is not worth a warning.
const LEAST_FALL: f64 = 20.0;
/// The fewest and the most estimates, over all passes, in the final ELBO.
const FINAL_ESTIMATES: (usize, usize) = (100, 1000);

impl Svi<'_> {
    /// The columns that come before the model's.
    pub const COLUMNS: [&'static str; 3] = ["lp__", "log_p__", "log_g__"];

    /// The values of [`COLUMNS`](Self::COLUMNS).
    pub fn values(draw: &ApproximateDraw) -> [f64; 3] {
        [draw.log_density, draw.log_density, draw.log_approximation]
    }

    /// The whole row that comes before the draws: zeros, and the model's columns at their unconstrained mean.
    pub fn first_row(approximation: &Approximation, model: &impl Model) -> Result<Vec<f64>, SviError> {
        let (draws, mut mean) = (&approximation.draws, vec![0.0; model.dim()]);
        draws.iter().for_each(|draw| add_scaled(&mut mean, (draws.len() as f64).recip(), &draw.position));
        let (mut evaluator, mut outputs) = (model.evaluator(approximation.seed, 1)?, Outputs::new(model));
        Ok([&[0.0; Self::COLUMNS.len()], outputs.at(&mut evaluator, &mean, Stats::default())?.values].concat())
    }

    /// The [ELBO](Self::elbo) to report at the end, from few enough passes to add little to the run's time.
    pub fn final_elbo(&mut self) -> Result<Elbo, SviError> {
        let estimates = (self.trace.len() / 2).clamp(FINAL_ESTIMATES.0, FINAL_ESTIMATES.1);
        self.elbo(estimates.div_ceil(self.settings.epoch()).max(2))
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
            warnings
                .push(format!("the ELBO was still rising after {steps} steps; resume the run, and give it more steps"));
        }
        if failures as f64 > TOLERABLE_FAILURES * steps as f64 {
            warnings.push(format!("{failures} of {steps} steps were rejected by the model, or were not finite"));
        }
        if let Some((first, last)) = self.fall() {
            warnings.push(format!(
                "the ELBO fell from {first:.3e} to {last:.3e}. The step size may be too large; or, if the guide is a \
                 point, the density may have no maximum, as when a group's scale shrinks to zero"
            ));
        }
        warnings
    }

    /// The first estimate of the ELBO and the best recent one, if the first is higher by far more than noise.
    fn fall(&self) -> Option<(f64, f64)> {
        let best = self.trace.last_chunk::<RECENT>()?.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let first = self.trace[0];
        (self.settings.annealing.is_none() && first - best > LEAST_FALL.max(first.abs())).then_some((first, best))
    }
}

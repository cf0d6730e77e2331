//! How Stan CSV records each algorithm: its arguments by CmdStan's names, and its own columns.

use super::{ApproximateDraw, LaplaceSettings, Mode, OptimizeSettings, PathfinderSettings, Resampling};
use crate::Config;

/// What CmdStan writes in `converged__` when the gradient, scaled by the curvature, is small.
const CONVERGED: f64 = 31.0;

impl OptimizeSettings {
    /// The columns that come before the model's.
    pub const COLUMNS: [&str; 2] = ["lp__", "converged__"];

    /// The values of [`COLUMNS`](Self::COLUMNS).
    pub fn values(mode: &Mode) -> [f64; 2] {
        [mode.log_density, CONVERGED]
    }

    /// The arguments of CmdStan's `optimize` that say the same, for a density with or without the `jacobian`.
    pub fn arguments(&self, jacobian: bool) -> Config {
        let config = Config::new().choice("algorithm", "lbfgs", Config::new().with("history_size", self.history));
        config.with("jacobian", jacobian).with("iter", self.iterations).with("save_iterations", false)
    }
}

impl LaplaceSettings {
    /// The stem of the file beside the draws that holds the mode.
    pub const MODE: &str = "laplace-mode";
    /// The columns that come before the model's.
    pub const COLUMNS: [&str; 2] = ["log_p__", "log_q__"];

    /// The values of [`COLUMNS`](Self::COLUMNS).
    pub fn values(draw: &ApproximateDraw) -> [f64; 2] {
        [draw.log_density, draw.log_approximation]
    }

    /// The arguments of CmdStan's `laplace` that say the same, for a density with or without the `jacobian`.
    pub fn arguments(&self, jacobian: bool) -> Config {
        let config = Config::new().text("mode", &format!("{}.csv", Self::MODE));
        config.with("jacobian", jacobian).with("draws", self.draws).with("calculate_lp", true)
    }
}

impl PathfinderSettings {
    /// The columns that come before the model's.
    pub const COLUMNS: [&str; 3] = ["lp_approx__", "lp__", "path__"];

    /// The values of [`COLUMNS`](Self::COLUMNS).
    pub fn values(draw: &ApproximateDraw) -> [f64; 3] {
        [draw.log_approximation, draw.log_density, (draw.path + 1) as f64]
    }

    /// The arguments of CmdStan's `pathfinder` that say the same.
    pub fn arguments(&self) -> Config {
        Config::new()
            .with("history_size", self.history)
            .with("num_psis_draws", self.draws)
            .with("num_paths", self.paths)
            .with("psis_resample", self.resampling != Resampling::Unweighted)
            .with("calculate_lp", true)
            .with("max_lbfgs_iters", self.iterations)
            .with("num_draws", self.draws)
            .with("num_elbo_draws", self.elbo_draws)
    }
}

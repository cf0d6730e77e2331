//! The boundary with nuts-rs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Display;
use std::rc::Rc;

use nuts_rs::{Chain as _, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings as _};
use rand::Rng;

use crate::{Adaptation, ChainError, Evaluator, Failure, Fatal, Settings, Stats};

/// An evaluator that nuts-rs uses for gradients, and its chain for output.
pub(crate) struct Shared<E> {
    pub(crate) evaluator: E,
    stage: Stage,
    /// Kept here because nuts-rs turns errors into text of its own.
    fatal: Option<Fatal>,
}

impl<E> Shared<E> {
    pub(crate) fn new(evaluator: E) -> Rc<RefCell<Self>> {
        Rc::new(RefCell::new(Self { evaluator, stage: Stage::FirstGradient, fatal: None }))
    }

    fn blame(&mut self, error: impl Display) -> ChainError {
        self.fatal.take().map_or_else(|| ChainError::Sampler(error.to_string()), ChainError::Model)
    }
}

/// How far nuts-rs is with its start, during which it cannot cope with flat directions.
#[derive(Clone, Copy)]
enum Stage {
    /// Its first metric is the reciprocal of the first gradient, and would be vast where that is nearly zero.
    FirstGradient,
    /// It refuses an exact zero when it searches for a step size: at the start, and when it first updates the metric.
    FirstMetric,
    /// Gradients pass untouched.
    Running,
}

/// Stands in for a zero gradient: too small to move anything, and too large to underflow when scaled by a metric.
const ALMOST_FLAT: f64 = 1e-100;

struct Density<E> {
    shared: Rc<RefCell<Shared<E>>>,
    dim: usize,
}

impl LogpError for Failure {
    fn is_recoverable(&self) -> bool {
        matches!(self, Self::Rejected)
    }
}

impl<E> HasDims for Density<E> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::new()
    }
}

impl<E: Evaluator> CpuLogpFunc for Density<E> {
    type LogpError = Failure;
    type FlowParameters = ();
    type ExpandedVector = ();

    fn dim(&self) -> usize {
        self.dim
    }

    #[inline]
    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        let shared = &mut *self.shared.borrow_mut();
        let log_density = shared.evaluator.log_density(position, gradient).inspect_err(|failure| {
            if let Failure::Fatal(fatal) = failure {
                shared.fatal = Some(fatal.clone());
            }
        })?;
        match shared.stage {
            Stage::Running => {}
            Stage::FirstMetric => raise_to(ALMOST_FLAT, gradient),
            Stage::FirstGradient => {
                raise_to(1.0, gradient);
                shared.stage = Stage::FirstMetric;
            }
        }
        Ok(log_density)
    }

    fn expand_vector<R: Rng + ?Sized>(&mut self, _: &mut R, _: &[f64]) -> Result<(), CpuMathError> {
        Ok(())
    }
}

/// Raises the magnitude of each entry to at least `least`.
#[cold]
fn raise_to(least: f64, gradient: &mut [f64]) {
    gradient.iter_mut().filter(|slope| slope.abs() < least).for_each(|slope| *slope = least.copysign(*slope));
}

/// The No-U-Turn sampler, adapting a step size and a diagonal metric during warmup.
pub(crate) struct Nuts<E: Evaluator> {
    chain: <DiagNutsSettings as nuts_rs::Settings>::Chain<CpuMath<Density<E>>>,
    shared: Rc<RefCell<Shared<E>>>,
    pub(crate) adaptation: Adaptation,
}

impl<E: Evaluator> Nuts<E> {
    /// Starts at `position`, where the density and its gradient must be finite.
    pub(crate) fn new(
        shared: Rc<RefCell<Shared<E>>>,
        settings: &Settings,
        position: &[f64],
        rng: &mut impl Rng,
    ) -> Result<Self, ChainError> {
        let mut options = DiagNutsSettings {
            num_tune: settings.warmup as u64,
            maxdepth: settings.max_tree_depth.into(),
            // Clipping costs time on every step, and guards against wild starts, which chains do not have.
            gradient_clipping: None,
            ..DiagNutsSettings::default()
        };
        options.adapt_options.step_size_settings.target_accept = settings.target_accept;
        options.adapt_options.mass_matrix_options.store_mass_matrix = true;

        let math = CpuMath::new(Density { shared: Rc::clone(&shared), dim: position.len() });
        let chain = options
            .new_chain(0, math, rng)
            .and_then(|mut chain| chain.set_position(position).map(|()| chain))
            .map_err(|error| shared.borrow_mut().blame(error))?;
        Ok(Self { chain, shared, adaptation: Adaptation::default() })
    }

    /// Makes one transition, and returns the new position.
    pub(crate) fn step(&mut self) -> Result<(Box<[f64]>, Stats), ChainError> {
        let (position, _, stats, progress) =
            self.chain.expanded_draw().map_err(|error| self.shared.borrow_mut().blame(error))?;
        let (metric, steps) = (stats.hamiltonian.transformation, stats.adapt.step_size);
        if metric.transformation_update_id.is_some_and(|updates| updates > 0) || !progress.tuning {
            self.shared.borrow_mut().stage = Stage::Running;
        }
        // Despite its name, this holds standard deviations.
        if let Some(deviations) = metric.mass_matrix_inv {
            self.adaptation.inverse_metric = deviations.into_iter().map(|sd| sd * sd).collect();
        }
        self.adaptation.step_size = steps.step_size_bar;
        let stats = Stats {
            log_density: stats.point.logp,
            accept_stat: steps.mean_tree_accept,
            step_size: steps.step_size_bar,
            tree_depth: stats.depth as u32,
            leapfrog_steps: steps.n_steps as u32,
            divergent: progress.diverging,
            // nuts-rs's own energy includes the metric's determinant.
            energy: stats.point.kinetic_energy - stats.point.logp,
            hit_max_depth: stats.maxdepth_reached,
        };
        Ok((position, stats))
    }
}

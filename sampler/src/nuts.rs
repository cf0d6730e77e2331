//! The boundary with nuts-rs, which builds the trajectories.
//!
//! It sees the model through a [`Frame`], as what it calls a flow, and always takes steps of length one. So the step
//! size and metric can be set from outside, between any two draws.

use std::cell::{RefCell, RefMut};
use std::collections::HashMap;
use std::fmt::Display;
use std::rc::Rc;

use nuts_rs::{Chain as _, CpuLogpFunc, CpuMath, CpuMathError, FlowNutsSettings, HasDims, LogpError};
use nuts_rs::{KineticEnergyKind, Settings as _, StepSizeAdaptMethod};
use rand::Rng;

use crate::metric::Frame;
use crate::{Adaptation, ChainError, Evaluator, Failure, Fatal, Point, Stats};

/// What both nuts-rs and its caller reach.
struct Shared<E> {
    evaluator: E,
    frame: Frame,
    /// Counts the changes of frame, after each of which nuts-rs asks for its point's new coordinates.
    version: i64,
    /// Kept here because nuts-rs turns errors into text of its own.
    fatal: Option<Fatal>,
}

impl<E: Evaluator> Shared<E> {
    #[inline]
    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.evaluator.log_density(position, gradient).inspect_err(|failure| {
            if let Failure::Fatal(fatal) = failure {
                self.fatal = Some(fatal.clone());
            }
        })
    }

    fn blame(&mut self, error: impl Display) -> ChainError {
        self.fatal.take().map_or_else(|| ChainError::Sampler(error.to_string()), ChainError::Model)
    }
}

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

/// A frame's determinant is the same all along a trajectory, so it can be left out.
const LOG_DETERMINANT: f64 = 0.0;

impl<E: Evaluator> CpuLogpFunc for Density<E> {
    type LogpError = Failure;
    type FlowParameters = ();
    type ExpandedVector = ();

    fn dim(&self) -> usize {
        self.dim
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.shared.borrow_mut().log_density(position, gradient)
    }

    /// Makes a point of a trajectory.
    #[inline]
    fn init_from_transformed_position(
        &mut self,
        (): &(),
        x: &mut [f64],
        by_x: &mut [f64],
        z: &[f64],
        by_z: &mut [f64],
        _clip: Option<f64>,
    ) -> Result<(f64, f64), Failure> {
        let shared = &mut *self.shared.borrow_mut();
        shared.frame.locate(z, x);
        let log_density = shared.log_density(x, by_x)?;
        shared.frame.pull_back(by_x, by_z);
        Ok((log_density, LOG_DETERMINANT))
    }

    /// Makes the first point. nuts-rs refuses one with a zero in its gradient, so `by_z` gets its true value only at
    /// the change of frame that follows.
    fn init_from_untransformed_position(
        &mut self,
        (): &(),
        x: &[f64],
        by_x: &mut [f64],
        z: &mut [f64],
        by_z: &mut [f64],
        _clip: Option<f64>,
    ) -> Result<(f64, f64), Failure> {
        z.fill(0.0);
        by_z.fill(1.0);
        Ok((self.logp(x, by_x)?, LOG_DETERMINANT))
    }

    /// Carries the present point into a new frame. Putting the origin there spares inverting the map.
    fn inv_transform_normalize(
        &mut self,
        (): &(),
        x: &[f64],
        by_x: &[f64],
        z: &mut [f64],
        by_z: &mut [f64],
    ) -> Result<f64, Failure> {
        let frame = &mut self.shared.borrow_mut().frame;
        frame.origin.copy_from_slice(x);
        z.fill(0.0);
        frame.pull_back(by_x, by_z);
        Ok(LOG_DETERMINANT)
    }

    #[inline]
    fn transformation_id(&self, (): &()) -> Result<i64, Failure> {
        Ok(self.shared.borrow().version)
    }

    fn new_transformation<R: Rng + ?Sized>(&mut self, _: &mut R, _dim: usize, _chain: u64) -> Result<(), Failure> {
        Ok(())
    }

    fn init_transformation<R: Rng + ?Sized>(&mut self, _: &mut R, _: &[f64], _: &[f64], _: u64) -> Result<(), Failure> {
        Ok(())
    }

    fn expand_vector<R: Rng + ?Sized>(&mut self, _: &mut R, _: &[f64]) -> Result<(), CpuMathError> {
        Ok(())
    }
}

type Trajectories<E> = <FlowNutsSettings as nuts_rs::Settings>::Chain<CpuMath<Density<E>>>;

/// The No-U-Turn sampler, with a step size and metric that it is given.
pub(crate) struct Nuts<E: Evaluator> {
    shared: Rc<RefCell<Shared<E>>>,
    point: Point,
    /// Made for one limit on depth, when it is first needed.
    trajectories: Option<(u32, Trajectories<E>)>,
}

impl<E: Evaluator> Nuts<E> {
    pub(crate) fn new(evaluator: E, point: Point, adaptation: &Adaptation) -> Self {
        let shared = Shared { evaluator, frame: Frame::new(adaptation, &point.position), version: 0, fatal: None };
        Self { shared: Rc::new(RefCell::new(shared)), point, trajectories: None }
    }

    pub(crate) fn evaluator(&self) -> RefMut<'_, E> {
        RefMut::map(self.shared.borrow_mut(), |shared| &mut shared.evaluator)
    }

    /// The present draw.
    pub(crate) fn point(&self) -> &Point {
        &self.point
    }

    pub(crate) fn set_metric(&mut self, adaptation: &Adaptation) {
        self.change_frame(|frame| *frame = Frame::new(adaptation, &self.point.position));
    }

    pub(crate) fn set_step_size(&mut self, step_size: f64) {
        self.change_frame(|frame| frame.step_size = step_size);
    }

    fn change_frame(&self, change: impl FnOnce(&mut Frame)) {
        let shared = &mut *self.shared.borrow_mut();
        change(&mut shared.frame);
        shared.version += 1;
    }

    /// Makes one transition, along a trajectory that doubles at most `max_depth` times.
    pub(crate) fn step(&mut self, max_depth: u32, rng: &mut impl Rng) -> Result<Stats, ChainError> {
        if self.trajectories.as_ref().is_none_or(|&(depth, _)| depth != max_depth) {
            self.trajectories = Some((max_depth, self.start(max_depth, rng)?));
        }
        let (_, trajectories) = self.trajectories.as_mut().expect("they have just been made");
        let (position, _, stats, progress) =
            trajectories.expanded_draw().map_err(|error| self.shared.borrow_mut().blame(error))?;
        let gradient = stats.point.gradient.expect("the options ask for it");
        self.point = Point { position: position.into(), log_density: stats.point.logp, gradient };
        Ok(Stats {
            log_density: stats.point.logp,
            accept_stat: stats.adapt.step_size.mean_tree_accept,
            step_size: self.shared.borrow().frame.step_size,
            tree_depth: stats.depth as u32,
            leapfrog_steps: progress.num_steps as u32,
            divergent: progress.diverging,
            energy: stats.point.energy,
            hit_max_depth: stats.maxdepth_reached,
        })
    }

    fn start(&self, max_depth: u32, rng: &mut impl Rng) -> Result<Trajectories<E>, ChainError> {
        let mut options = FlowNutsSettings {
            num_tune: 0,
            maxdepth: max_depth.into(),
            store_gradient: true,
            gradient_clipping: None,
            trajectory_kind: KineticEnergyKind::Euclidean,
            ..FlowNutsSettings::default()
        };
        options.adapt_options.step_size_settings.adapt_options.method = StepSizeAdaptMethod::Fixed(1.0);
        // Otherwise every draw would be kept, to train the flow on.
        options.adapt_options.transform_train_max_energy_error = f64::NEG_INFINITY;

        let math = CpuMath::new(Density { shared: Rc::clone(&self.shared), dim: self.point.position.len() });
        let trajectories = options
            .new_chain(0, math, rng)
            .and_then(|mut chain| chain.set_position(&self.point.position).map(|()| chain))
            .map_err(|error| self.shared.borrow_mut().blame(error))?;
        self.change_frame(|_| {});
        Ok(trajectories)
    }
}

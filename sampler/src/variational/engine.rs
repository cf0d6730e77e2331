//! The steps of a run.

use std::fmt;
use std::ops::ControlFlow;

use super::adam::{Moments, compounded};
use super::batches::Shuffler;
use super::noise::Purpose;
use super::schedule::{Schedule, Trend};
use super::{Block, Noise, Objective, Step, SviError, SviSettings, zeros};
use crate::Failure;

/// The first step size of standardised parameters. Others share it as a length, within these bounds for each.
const STEP_SIZE: f64 = 0.1;
const UNSCALED_STEP_SIZES: (f64, f64) = (0.001, 0.05);
/// A run that chooses when to stop gives up after this many steps, or this many epochs if that is more.
const MOST_STEPS: usize = 200_000;
const MOST_EPOCHS: usize = 1000;
/// This many failed steps in a row end a run.
const PATIENCE: usize = 100;
/// Only one iterate in this many is averaged, since momentum makes neighbours alike.
const AVERAGING_STRIDE: usize = 4;

/// A guide that is being fitted.
pub struct Svi<'a> {
    pub(super) objective: Box<dyn Objective + Send + 'a>,
    pub(super) settings: SviSettings,
    pub(super) shuffler: Shuffler,
    pub(super) moments: Moments,
    pub(super) schedule: Schedule,
    pub(super) trace: Vec<f64>,
    /// The mean of the recent iterates, and how many it stands for. With none, the guide is the latest iterate.
    pub(super) average: Vec<f64>,
    pub(super) averaged: usize,
    /// The mean gradient of several particles.
    gradient: Vec<f64>,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SviProgress {
    /// The number of steps so far.
    pub steps: usize,
    /// The latest step's estimate of the ELBO; NaN if that step failed.
    pub elbo: f64,
}

impl<'a> Svi<'a> {
    /// Begins a run, and gives the guide its first values.
    pub fn new(objective: Box<dyn Objective + Send + 'a>, settings: &SviSettings) -> Result<Self, SviError> {
        let mut svi = Self::uninitialised(objective, settings)?;
        svi.objective.initialise(&mut Noise::of(settings.seed, Purpose::Start, 0))?;
        Ok(svi)
    }

    pub(super) fn uninitialised(
        objective: Box<dyn Objective + Send + 'a>,
        settings: &SviSettings,
    ) -> Result<Self, SviError> {
        settings.validate()?;
        if objective.dim() == 0 {
            return Err(SviError::NoParameters);
        }
        let parameters = objective.blocks().iter().map(Block::size).sum();
        Ok(Self {
            settings: settings.clone(),
            shuffler: Shuffler::new(settings.seed, settings.batches.clone())?,
            moments: Moments::new(parameters)?,
            schedule: Schedule::new(objective.first_round()),
            trace: Vec::new(),
            average: Vec::new(),
            averaged: 0,
            gradient: Vec::new(),
            objective,
        })
    }

    /// Steps until the run [is finished](Self::is_finished).
    pub fn fit(&mut self) -> Result<(), SviError> {
        self.fit_with(|_| ControlFlow::Continue(()))
    }

    /// The same, and tells `progress` of each step. If that breaks, the run is [cancelled](SviError::Cancelled).
    pub fn fit_with(&mut self, mut progress: impl FnMut(SviProgress) -> ControlFlow<()>) -> Result<(), SviError> {
        while !self.is_finished() {
            let elbo = self.step()?;
            if progress(SviProgress { steps: self.trace.len(), elbo }).is_break() {
                return Err(SviError::Cancelled);
            }
        }
        Ok(())
    }

    /// Makes one step, and returns its estimate of the ELBO: NaN if it was rejected, or it or its gradient not finite.
    pub fn step(&mut self) -> Result<f64, SviError> {
        let outcome = match self.estimate()? {
            Ok(elbo) if self.ascend() => Ok(elbo),
            Ok(_) => Err(Miss::NotFinite),
            miss => miss,
        };
        let elbo = outcome.unwrap_or(f64::NAN);
        self.trace.try_reserve(1)?;
        self.trace.push(elbo);
        self.follow_schedule()?;
        match outcome {
            Err(miss) if self.trace.last_chunk::<PATIENCE>().is_some_and(|it| it.iter().all(|x| x.is_nan())) => {
                Err(match miss {
                    Miss::Rejected => SviError::Rejected { steps: PATIENCE, reason: self.objective.explain() },
                    Miss::NotFinite => SviError::NotFinite(PATIENCE),
                })
            }
            _ => Ok(elbo),
        }
    }

    /// Whether it has made the given number of steps; or, with none given, has converged or given up.
    pub fn is_finished(&self) -> bool {
        let limit = || {
            let annealed = self.settings.annealing.map_or(0, |annealing| annealing.steps);
            MOST_STEPS.max(self.settings.epoch().saturating_mul(MOST_EPOCHS)).saturating_add(annealed)
        };
        match self.settings.steps {
            Some(steps) => self.trace.len() >= steps,
            None => self.has_converged() || self.trace.len() >= limit(),
        }
    }

    /// Whether the ELBO has stopped rising.
    pub fn has_converged(&self) -> bool {
        self.schedule.has_converged
    }

    /// Each step's estimate of the ELBO, with the KL weight of that step.
    pub fn trace(&self) -> &[f64] {
        &self.trace
    }

    /// The settings of the run.
    pub fn settings(&self) -> &SviSettings {
        &self.settings
    }

    /// What it maximises.
    pub fn objective(&mut self) -> &mut (dyn Objective + Send + 'a) {
        self.objective.as_mut()
    }

    /// The size of the next step.
    pub fn step_size(&self) -> f64 {
        let chosen = || {
            let (least, most) = UNSCALED_STEP_SIZES;
            let unscaled = || (STEP_SIZE / (self.moments.first.len() as f64).sqrt()).clamp(least, most);
            self.schedule.share() * if self.objective.is_standardised() { STEP_SIZE } else { unscaled() }
        };
        self.settings.step_size.unwrap_or_else(chosen) * compounded(self.settings.adam.decay, self.trace.len() + 1)
    }

    /// How many draws estimate each gradient.
    pub fn particles(&self) -> usize {
        let is_paired = || self.settings.step_size.is_none() && self.objective.is_standardised();
        self.settings.particles.unwrap_or_else(|| if is_paired() { 2 } else { 1 })
    }

    /// The mean ELBO of the next step's usable particles. If there are several, their gradient is `self.gradient`.
    fn estimate(&mut self) -> Result<Result<f64, Miss>, SviError> {
        let (number, particles) = (self.trace.len(), self.particles());
        if particles > 1 && self.gradient.is_empty() {
            self.gradient = zeros(self.moments.first.len())?;
        }
        let step = Step { rows: self.shuffler.rows(number), kl_weight: self.settings.kl_weight(number) };
        let mut noise = Noise::of(self.settings.seed, Purpose::Step, number);
        let mut mirror = noise.mirrored();
        let (mut total, mut usable, mut miss) = (0.0, 0.0, Miss::NotFinite);
        for particle in 0..particles {
            let noise = if particle % 2 == 0 {
                mirror = noise.mirrored();
                &mut noise
            } else {
                &mut mirror
            };
            match self.objective.estimate(&step, noise) {
                Ok(elbo) if elbo.is_finite() => {
                    (total, usable) = (total + elbo, usable + 1.0);
                    if particles > 1 {
                        add_to_mean(&mut self.gradient, self.objective.parameters_and_gradient().1, usable);
                    }
                }
                Ok(_) => miss = Miss::NotFinite,
                Err(Failure::Rejected) => miss = Miss::Rejected,
                Err(Failure::Fatal(fatal)) => return Err(fatal.into()),
            }
        }
        Ok(if usable > 0.0 { Ok(total / usable) } else { Err(miss) })
    }

    /// Follows the latest estimate's gradient, and returns whether it was finite.
    fn ascend(&mut self) -> bool {
        let (step_size, is_mean) = (self.step_size(), self.particles() > 1);
        let (parameters, latest) = self.objective.parameters_and_gradient();
        let gradient = if is_mean { &self.gradient } else { latest };
        let SviSettings { adam, threads, .. } = &self.settings;
        self.moments.ascend((parameters, gradient), adam, step_size, *threads)
    }

    /// Ends a round if it is time. With a step size of its own, it also averages the iterates and moves the frame.
    fn follow_schedule(&mut self) -> Result<(), SviError> {
        let is_averaging = self.schedule.cuts > 0 && self.trace.len().is_multiple_of(AVERAGING_STRIDE);
        let trend = self.schedule.observe(&self.trace, &self.settings, self.objective.dim());
        if self.settings.step_size.is_some() {
            self.averaged = 0;
            return Ok(());
        }
        let (parameters, _) = self.objective.parameters_and_gradient();
        if is_averaging {
            if self.average.is_empty() {
                self.average = zeros(parameters.len())?;
            }
            self.averaged += 1;
            add_to_mean(&mut self.average, parameters, self.averaged as f64);
        }
        match trend {
            None => return Ok(()),
            Some(Trend::Level) if self.averaged > 0 => {
                parameters.copy_from_slice(&self.average);
                self.averaged = self.averaged.div_ceil(2);
            }
            Some(_) => self.averaged = 0,
        }
        if self.objective.is_standardised() {
            self.objective.recentre();
            self.moments.forget();
            if self.averaged > 0 {
                self.average.copy_from_slice(self.objective.parameters_and_gradient().0);
            }
        }
        Ok(())
    }
}

/// Why a step has no estimate.
#[derive(Clone, Copy)]
enum Miss {
    Rejected,
    NotFinite,
}

/// Takes the `count`th of the vectors into their running `mean`.
fn add_to_mean(mean: &mut [f64], vector: &[f64], count: f64) {
    if count == 1.0 {
        return mean.copy_from_slice(vector);
    }
    let share = count.recip();
    mean.iter_mut().zip(vector).for_each(|(mean, x)| *mean += share * (x - *mean));
}

impl fmt::Debug for Svi<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Svi");
        fields.field("guide", &self.objective.name()).field("steps", &self.trace.len()).finish_non_exhaustive()
    }
}

//! Draws from a model's prior: directly where that is exact, and otherwise by NUTS.

use std::sync::Arc;

use stanlift_ir::handlers;
use stanlift_ir::site::Role;
use stanlift_kernels::random::Rng;

use super::predict::Predictor;
use super::{HandlerError, Handling};
use crate::routine::{REJECTED, Routine};
use crate::sampler::{ChainDraws, Draw, Sink, Stats};
use crate::stack::deep;
use crate::{Backend, Block, Data, Draws, Error, FitError, Model, Settings, Summary, Terms};

/// How many draws may be rejected before the first is accepted.
const PATIENCE: usize = 2000;
/// How many more may be for each that is accepted. Beyond that, NUTS is likely to be faster.
const REJECTIONS_PER_DRAW: usize = 200;

/// Draws of a model's parameters from their prior, and of its observed data given them.
#[derive(Clone, Debug)]
pub struct PriorPredictive {
    /// The parameters, the transformed parameters and the observed data.
    pub draws: Draws,
    /// The diagnostics of the prior's draws, if they came from NUTS. Otherwise they are exact and independent.
    pub nuts: Option<Summary>,
}

impl Model {
    /// Draws the parameters from their prior, and then the observed data as
    /// [`posterior_predictive`](Self::posterior_predictive) does. A prior that may be improper is an error.
    ///
    /// Exact draws use only the `chains`, `draws`, `thin` and `seed` of the settings.
    ///
    /// ```
    /// use stanlift::{Backend, Data, Model, Settings};
    ///
    /// let source = "data { real y; } parameters { real<lower=0> s; } model { y ~ normal(0, s); s ~ normal(0, 1); }";
    /// let prior = Model::new(source, &Data::new().with("y", 0.0), Backend::default())?.prior_predictive(&Settings::default())?;
    /// assert!(prior.nuts.is_none() && prior.draws.summary().get("y").is_some_and(|y| (y.sd - 1.0).abs() < 0.1));
    /// # Ok::<(), stanlift::Error>(())
    /// ```
    pub fn prior_predictive(&self, settings: &Settings) -> Result<PriorPredictive, Error> {
        settings.validate()?;
        let mut predictor = Predictor::new(self)?;
        let count = settings.draws.div_ceil(settings.thin);
        if let Some(exact) = deep(|| self.exact_prior(settings.seed, settings.chains, count, self.options.backend))? {
            return Ok(PriorPredictive { draws: predictor.predict(&exact, settings.seed)?, nuts: None });
        }
        let mut handling = Handling::clone(&self.handling());
        deep(|| handling.push_pass("prior", Arc::new(|module| Ok(handlers::prior(module)))))?;
        let parameters = self.variables().iter().filter(|it| it.block == Block::Parameters && !it.columns.is_empty());
        let settings = Settings { variables: parameters.map(|it| it.name.clone()).collect(), ..settings.clone() };
        let sampled = self.with_handling(handling).with_terms(Terms::default()).sample(&settings)?;
        Ok(PriorPredictive { draws: predictor.predict(&sampled, settings.seed)?, nuts: Some(sampled.summary()) })
    }

    /// One exact draw of the parameters that have no value.
    pub(super) fn seeded_values(&self, seed: u64) -> Result<Data, Error> {
        let draws = self.exact_prior(seed, 1, 1, Backend::Interp)?.ok_or(HandlerError::Inexact)?;
        let draw = draws.chains()[0].rows().next().expect("one draw was asked for");
        Ok(self.trace_of_draw(draw, |site| site.role == Role::Latent && site.variable().is_some())?.values())
    }

    /// Independent draws from the prior; or `None` if it is proper, but they cannot be had, or not often enough.
    fn exact_prior(&self, seed: u64, chains: usize, count: usize, backend: Backend) -> Result<Option<Draws>, Error> {
        let handling = self.handling();
        let module = handling.apply(handling.sited.lower_prior());
        let [audit, whole] =
            [handlers::audit, handlers::seed].map(|pass| pass(&module).map_err(|it| handling.refused(it)));
        let (stand_in, mut row) = (vec![0.5; self.dim()], vec![0.0; self.bound.width(Block::TransformedParameters)]);
        let mut patience = PATIENCE;
        let mut audit = Routine::simulation(self, audit?, Backend::Interp)?;
        match first_accepted(&mut audit, &stand_in, &mut row, &mut patience)? {
            Some(true) => {}
            Some(false) => return Ok(None),
            None => return Err(audit.explain(REJECTED, &stand_in).into()),
        }

        let mut simulation = Routine::simulation(self, whole?, backend)?;
        let mut chains = ChainDraws::with_room(chains, count, row.len())?;
        for (stream, chain) in (1..).zip(&mut chains) {
            simulation.seed(Rng::new(seed, stream));
            for _ in 0..count {
                if first_accepted(&mut simulation, &stand_in, &mut row, &mut patience)? != Some(true) {
                    return Ok(None);
                }
                patience += REJECTIONS_PER_DRAW;
                let draw = Draw { stats: Stats::default(), values: &row, rejection: None };
                chain.draw(&draw).map_err(|_| FitError::Memory)?;
            }
        }
        Ok(Some(Draws::new(self.columns()[..row.len()].to_vec(), chains)))
    }
}

/// Runs a seeded function until it does not reject, and tells whether its draw is exact; or runs out of `patience`.
fn first_accepted(
    simulation: &mut Routine,
    stand_in: &[f64],
    row: &mut [f64],
    patience: &mut usize,
) -> Result<Option<bool>, Error> {
    while *patience > 0 {
        match simulation.run(stand_in, row) {
            Ok(is_exact) => return Ok(Some(is_exact == 1.0)),
            Err(REJECTED) => {}
            Err(stop) => match simulation.explain(stop, stand_in) {
                error if error.is_rejection => {}
                error => return Err(error.into()),
            },
        }
        *patience -= 1;
    }
    Ok(None)
}

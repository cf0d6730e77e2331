//! Draws the observed sites afresh at each draw of the parameters.

use stanlift_ir::handlers;
use stanlift_kernels::random::Rng;

use super::HandlerError;
use crate::routine::{REJECTED, Routine};
use crate::sampler::{Draw, Sink};
use crate::stack::deep;
use crate::{Draws, Error, FitError, Model, Variable};

/// The streams before this one belong to the draws of the parameters.
const FIRST_STREAM: u64 = 1 << 32;

/// A compiled prediction.
pub struct Predictor<'m> {
    model: &'m Model,
    simulation: Routine,
    columns: Vec<String>,
    observes: bool,
}

impl Model {
    /// Draws the observed data afresh at each draw of `fit`, which needs a column for each parameter.
    ///
    /// The result has the parameters, the transformed parameters, and each observed variable under its own name. The
    /// arguments of a distribution always see the data that were observed, so an autoregression predicts one step
    /// ahead. An element that has no distribution is NaN.
    ///
    /// ```
    /// use stanlift::{Backend, Data, Model, Settings};
    ///
    /// let source = "data { array[3] int y; } parameters { real<lower=0> rate; } model { y ~ poisson(rate); }";
    /// let model = Model::new(source, &Data::new().with("y", [3, 5, 4]), Backend::default())?;
    /// let predicted = model.posterior_predictive(&model.sample(&Settings::default())?, 1)?;
    /// assert_eq!(predicted.columns(), ["rate", "y.1", "y.2", "y.3"]);
    /// # Ok::<(), stanlift::Error>(())
    /// ```
    pub fn posterior_predictive(&self, fit: &Draws, seed: u64) -> Result<Draws, Error> {
        let mut predictor = Predictor::new(self)?;
        if predictor.observes { predictor.predict(fit, seed) } else { Err(HandlerError::NothingObserved.into()) }
    }

    /// The variables of a prediction, in order.
    pub fn predicted_variables(&self) -> Vec<Variable> {
        deep(|| {
            let handling = self.handling();
            handling.sited.predicted_variables(&handling.observed())
        })
    }
}

impl<'m> Predictor<'m> {
    pub fn new(model: &'m Model) -> Result<Self, Error> {
        deep(|| {
            let handling = model.handling();
            let (sited, observed) = (&handling.sited, handling.observed());
            let module = handlers::redraw(&handling.apply(sited.lower_prediction(&observed)));
            let simulation =
                Routine::simulation(model, module.map_err(|it| handling.refused(it))?, model.options.backend)?;
            let observes = !observed.is_empty() || sited.obstacle().is_some();
            Ok(Self {
                model,
                simulation,
                columns: Variable::columns_of(&sited.predicted_variables(&observed)),
                observes,
            })
        })
    }

    pub fn predict(&mut self, fit: &Draws, seed: u64) -> Result<Draws, Error> {
        let places = self.model.places_of_parameters(fit.columns())?;
        let (mut chains, mut row) = (fit.room_alike(self.columns.len())?, vec![0.0; self.columns.len()]);
        for (chain, (earlier, predicted)) in fit.chains().iter().zip(&mut chains).enumerate() {
            self.simulation.seed(Rng::new(seed, FIRST_STREAM + chain as u64));
            predicted.adapted(earlier.adaptation()).map_err(|_| FitError::Memory)?;
            let mut first_rejection = None;
            for (draw, (fitted, &stats)) in earlier.rows().zip(earlier.stats()).enumerate() {
                let parameters = self.model.parameters_in(fitted, &places, chain, draw)?;
                let stop = self.simulation.run(&parameters, &mut row).err();
                if let Some(stop) = stop {
                    if first_rejection.is_none() || stop != REJECTED {
                        let error = self.simulation.explain(stop, &parameters);
                        first_rejection =
                            Some(if error.is_rejection { error.to_string() } else { return Err(error.into()) });
                    }
                    self.keep_only(&parameters, &mut row);
                }
                let rejection = stop.and(first_rejection.as_deref());
                predicted.draw(&Draw { stats, values: &row, rejection }).map_err(|_| FitError::Memory)?;
            }
        }
        Ok(Draws::new(self.columns.clone(), chains))
    }

    /// Writes the row of a draw that was rejected, in which only the parameters that no handler set have values.
    fn keep_only(&self, parameters: &[f64], row: &mut [f64]) {
        row.fill(f64::NAN);
        for variable in self.model.variables().iter().filter(|variable| !variable.coordinates.is_empty()) {
            row[variable.columns.clone()].copy_from_slice(&parameters[variable.columns.clone()]);
        }
    }
}

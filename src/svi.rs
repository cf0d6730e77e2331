//! Stochastic variational inference on a model.

use stanlift_ir::{Environment, Instance};
use stanlift_kernels::random::Rng;

use crate::sampler::variational::{self, Family, Objective, Step, Target};
use crate::sampler::{self, Failure};
use crate::{Block, Error, Evaluator, Function, Guide, Model, Svi, SviSettings, Terms};

impl Model {
    /// Begins stochastic variational inference with a [`Guide`], or with a [`Family`] and its defaults.
    ///
    /// Whatever [`Terms`] the model has, the ELBO keeps its constants. It has the Jacobian too, except with
    /// [`Family::Delta`], which finds the mode on the constrained scale.
    ///
    /// ```
    /// use stanlift::{Backend, Data, Family, Model, SviSettings};
    ///
    /// let model = Model::new("parameters { real x; } model { x ~ normal(5, 2); }", &Data::new(), Backend::default())?;
    /// let mut svi = model.svi(Family::Normal, &SviSettings::default())?;
    /// svi.fit()?;
    /// assert!(svi.elbo(100)?.value.abs() < 0.01);
    /// let draws = svi.draws(1000)?.constrain(&model)?;
    /// assert!(draws.summary().get("x").is_some_and(|x| (x.mean - 5.0).abs() < 0.3));
    /// # Ok::<(), stanlift::Error>(())
    /// ```
    pub fn svi(&self, guide: impl Into<Guide>, settings: &SviSettings) -> Result<Svi<'static>, Error> {
        Ok(Svi::new(self.objective(&guide.into(), settings)?, settings)?)
    }

    /// Takes up a run from its [`store`](Svi::store). The model may have other data, such as a test set.
    pub fn resume_svi(
        &self,
        guide: impl Into<Guide>,
        settings: &SviSettings,
        store: &[u8],
    ) -> Result<Svi<'static>, Error> {
        Ok(Svi::resume(self.objective(&guide.into(), settings)?, settings, store)?)
    }

    fn objective(&self, guide: &Guide, settings: &SviSettings) -> Result<Box<dyn Objective + Send>, Error> {
        settings.validate()?;
        if settings.batches.is_some() || settings.annealing.is_some() {
            let (expected, found) = ("absent".to_owned(), "given".to_owned());
            return Err(sampler::Error::Setting { name: "a batch or a schedule of annealing", expected, found }.into());
        }
        let parameters = self.variables().iter().filter(|variable| variable.block == Block::Parameters);
        let variables: Vec<_> =
            parameters.map(|it| variational::Block::new(&it.name, [it.coordinates.len()])).collect();
        let terms = Terms { jacobian: guide.family != Family::Delta, constants: true };
        Ok(guide.objective(Density::new(self.with_terms(terms))?, &variables, settings)?)
    }
}

/// The log density on all the data. It owns its model, so that a run borrows nothing.
struct Density {
    model: Model,
    gradient: Box<dyn Instance>,
    environment: Environment,
}

impl Density {
    fn new(model: Model) -> Result<Self, Error> {
        let (gradient, environment) =
            (model.instantiate(Function::Gradient)?, model.options.environment(Rng::new(0, 0)));
        Ok(Self { model, gradient, environment })
    }
}

impl Target for Density {
    fn log_density(&mut self, point: &[f64], _: &Step, gradient: &mut [f64]) -> Result<f64, Failure> {
        self.exact_log_density(point, gradient)
    }

    fn exact_log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        let outcome = self.gradient.run(point, gradient, &mut self.environment);
        outcome.map_err(|stop| Evaluator::new(&self.model, 0, 0).failure(stop, Function::Gradient, point))
    }

    fn explain(&mut self, point: &[f64]) -> String {
        sampler::Evaluator::explain(&mut Evaluator::new(&self.model, 0, 0), point)
    }
}

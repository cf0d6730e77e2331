//! Stochastic variational inference on a model.

use crate::estimate::ProgramGuide;
use crate::sampler::variational::{self, Batches, Family, Objective};
use crate::{Block, Error, Guide, Model, Svi, SviSettings, Terms};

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

    /// Minibatches of `size` rows, out of as many as the `int` called `name` in the data or the transformed data.
    pub fn batches(&self, name: &str, size: usize) -> Result<Batches, Error> {
        let rows = self.bound.size(name).map_err(|cause| Error::unsuitable(cause, &self.bound.program().sources))?;
        Ok(Batches { name: name.to_owned(), rows: rows.max(0) as usize, size })
    }

    /// The family to use if none is chosen: the program's own guide if it has one.
    pub fn default_guide(&self) -> Family {
        if self.bound.program().guide.is_some() { Family::Program } else { Family::default() }
    }

    fn objective(&self, guide: &Guide, settings: &SviSettings) -> Result<Box<dyn Objective + Send>, Error> {
        settings.validate().and(guide.validate())?;
        if guide.family == Family::Program {
            return Ok(Box::new(ProgramGuide::new(self, guide.init.clone(), settings)?));
        }
        let parameters = self.variables().iter().filter(|variable| variable.block == Block::Parameters);
        let variables: Vec<_> =
            parameters.map(|it| variational::Block::new(&it.name, [it.coordinates.len()])).collect();
        let terms = Terms { jacobian: guide.family != Family::Delta, constants: true };
        Ok(guide.objective(self.with_terms(terms).target(settings)?, &variables, settings)?)
    }
}

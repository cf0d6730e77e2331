//! Initial values on the constrained scale.

use stanlift_ir::handlers::expand;
use stanlift_kernels::random::Rng;

use crate::backend::interpreter;
use crate::sampler::{Init, Resampling};
use crate::stack::deep;
use crate::{Block, Data, Draws, Error, Model, PathfinderSettings, RunError, Settings};

impl Model {
    /// Initial values for the parameters that `values` names; the others start at random. Names that are no parameter
    /// are ignored, unless none is one.
    ///
    /// ```
    /// use stanlift::sampler::Chain;
    /// use stanlift::{Backend, Data, Model, Settings};
    ///
    /// let source = "parameters { real<lower=0> a; real b; } model { a ~ exponential(1); b ~ normal(0, a); }";
    /// let model = Model::new(source, &Data::new(), Backend::default())?;
    /// let settings = Settings { inits: vec![model.init(&Data::new().with("a", 1.0))?], ..Settings::default() };
    /// assert_eq!(Chain::new(&model, &settings, 0)?.output()?.values[0], 1.0);
    /// # Ok::<(), stanlift::Error>(())
    /// ```
    pub fn init(&self, values: &Data) -> Result<Init, Error> {
        let given = self.variables().iter().filter(|it| it.block == Block::Parameters && values.contains(&it.name));
        let given: Vec<_> = given.map(|parameter| parameter.coordinates.clone()).collect();
        if given.is_empty() && *values != Data::new() {
            return Err(Error::NoInitialValues);
        }
        let sources = self.bound.program().sources.clone();
        let module = deep(|| match &self.handling {
            Some(handling) => handling.sited.lower_initialise(values).map(|it| expand(handling.apply(it))),
            None => self.bound.lower_initialise(values),
        })
        .map_err(|cause| Error::data(cause, &sources))?;
        let (initialise, environment) = (deep(|| interpreter(module))?, self.options.muted(Rng::new(0, 0)));
        Ok(Init::overwriting(move |point| {
            let mut chosen = vec![0.0; point.len()];
            initialise
                .run(point, &mut chosen, &mut environment.clone())
                .map_err(|error| RunError::new(error, &sources).to_string())?;
            given.iter().cloned().flatten().for_each(|coordinate| point[coordinate] = chosen[coordinate]);
            Ok(())
        }))
    }

    /// A start for each of the chains of `settings`, from distinct draws of Pathfinder.
    pub fn inits_by_pathfinder(&self, settings: &Settings) -> Result<Vec<Init>, Error> {
        let &Settings { chains, seed, threads, .. } = settings;
        let resampling = Resampling::WithoutReplacement;
        let few = PathfinderSettings { draws: chains, seed, threads, resampling, ..PathfinderSettings::default() };
        Ok(self.pathfinder(&few)?.draws.into_iter().map(|draw| Init::at(draw.position)).collect())
    }

    /// Starts for `count` chains, from the last draws of the chains of a `fit` with the same parameters.
    pub fn inits_from(&self, fit: &Draws, count: usize) -> Result<Vec<Init>, Error> {
        let places = &self.places_of_parameters(fit.columns())?;
        let chains = || fit.chains().iter().enumerate();
        let from_end = |back: usize| {
            chains().filter_map(move |(number, chain)| {
                let draw = chain.stats().len().checked_sub(back)?;
                Some((number, draw, chain.rows().nth(draw)?))
            })
        };
        let latest: Vec<_> = (1..=count).flat_map(from_end).take(count).collect();
        let start = |&(chain, draw, row): &(usize, usize, &[f64])| {
            Ok(Init::at(self.unconstrain(&self.parameters_in(row, places, chain, draw)?)?))
        };
        latest.iter().cycle().take(count).map(start).collect()
    }
}

//! What can be done with a model besides sampling it.

use std::collections::{HashMap, HashSet};

use crate::sampler::{self, Approximation, ApproximationError, Mode, display_name};
use crate::{Block, Draws, Error, LaplaceSettings, Model, OptimizeSettings, PathfinderSettings, RunError};

/// Why an earlier fit does not suit a program.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FitError {
    /// The fit lacks this element of a parameter.
    #[error("the fit has no column for the parameter {0}; it must come from the same parameters, with the same sizes")]
    Missing(String),
    /// The fit has this element, which the program's parameter lacks.
    #[error("the fit has a column {0}, but the program's parameter has no such element; were the data different?")]
    Surplus(String),
    /// A draw breaks the constraints of the parameters.
    #[error("draw {} of chain {} in the fit does not suit the parameters: {cause}", draw + 1, chain + 1)]
    Draw {
        /// The chain, counted from zero.
        chain: usize,
        /// The draw, counted from zero.
        draw: usize,
        /// Which constraint it breaks.
        cause: Box<RunError>,
    },
    /// A draw has no value for a parameter.
    #[error("{column} is NaN in draw {} of chain {} in the fit", draw + 1, chain + 1)]
    NotANumber {
        /// The chain, counted from zero.
        chain: usize,
        /// The draw, counted from zero.
        draw: usize,
        /// The parameter's element.
        column: String,
    },
    /// The parameters decide how many observations there are.
    #[error("the likelihood has {first} terms at one draw and {later} at another, so they are not its observations")]
    Observations {
        /// How many there are at the first draw.
        first: usize,
        /// How many there are at a later one.
        later: usize,
    },
    /// No observed site is reached, or those that are hold nothing.
    #[error("with these data, the likelihood holds no observation")]
    NoObservations,
    /// What is computed at each draw does not fit in memory.
    #[error("there is not enough memory for a number for each observation at each draw")]
    Memory,
}

impl Model {
    /// Finds a mode of the log density by L-BFGS.
    ///
    /// With the default [`Terms`](crate::Terms) it is the mode on the unconstrained scale, as [`laplace`](Self::laplace)
    /// needs. Bind the model without the Jacobian for the mode on the constrained scale, which is Stan's default.
    ///
    /// ```
    /// use stanlift::{Data, Model, OptimizeSettings, Options, Terms};
    ///
    /// let options = Options { terms: Terms { jacobian: false, constants: false }, ..Options::default() };
    /// let model = Model::new("parameters { real<lower=0> x; } model { x ~ gamma(3, 1); }", &Data::new(), options)?;
    /// let mode = model.optimize(&OptimizeSettings::default())?;
    /// assert!((model.constrain(&mode.position, 0)?.values[0] - 2.0).abs() < 1e-6);
    /// # Ok::<(), stanlift::Error>(())
    /// ```
    pub fn optimize(&self, settings: &OptimizeSettings) -> Result<Mode, Error> {
        sampler::optimize(self, settings).map_err(|error| self.named(error))
    }

    /// Draws from the normal distribution that has the log density's curvature at `mode`, an unconstrained point.
    pub fn laplace(&self, mode: &[f64], settings: &LaplaceSettings) -> Result<Approximation, Error> {
        sampler::laplace(self, mode, settings).map_err(|error| self.named(error))
    }

    /// Draws from an approximation to the posterior by multi-path Pathfinder.
    ///
    /// ```
    /// use stanlift::{Backend, Data, Model, PathfinderSettings};
    ///
    /// let model = Model::new("parameters { real x; } model { x ~ normal(5, 2); }", &Data::new(), Backend::default())?;
    /// let draws = model.pathfinder(&PathfinderSettings::default())?.constrain(&model)?;
    /// assert!(draws.summary().get("x").is_some_and(|x| (x.mean - 5.0).abs() < 0.3));
    /// # Ok::<(), stanlift::Error>(())
    /// ```
    pub fn pathfinder(&self, settings: &PathfinderSettings) -> Result<Approximation, Error> {
        sampler::pathfinder(self, settings).map_err(|error| self.named(error))
    }

    /// Computes this program's columns at each draw of `fit`, which needs a column for each element of its parameters.
    ///
    /// `seed` decides the random numbers of the generated quantities, whatever the number of `threads`.
    pub fn generate(&self, fit: &Draws, seed: u64, threads: usize) -> Result<Draws, Error> {
        let places = self.places_of_parameters(fit.columns())?;
        sampler::generate(self, fit, seed, threads, |chain, draw, row| {
            self.unconstrain(&self.parameters_in(row, &places, chain, draw)?).map_err(|error| match error {
                Error::Run(cause) => FitError::Draw { chain, draw, cause: cause.into() }.into(),
                error => error,
            })
        })
    }

    /// The parameters in a row of a fit, which are at these `places`.
    pub(crate) fn parameters_in(
        &self,
        row: &[f64],
        places: &[usize],
        chain: usize,
        draw: usize,
    ) -> Result<Vec<f64>, FitError> {
        let parameters: Vec<f64> = places.iter().map(|&place| row[place]).collect();
        match parameters.iter().position(|x| x.is_nan()) {
            Some(index) => Err(FitError::NotANumber { chain, draw, column: display_name(&self.columns()[index]) }),
            None => Ok(parameters),
        }
    }

    /// Where each of the parameters' columns is among `columns`.
    pub(crate) fn places_of_parameters(&self, columns: &[String]) -> Result<Vec<usize>, FitError> {
        let mut unclaimed: HashMap<&str, usize> = columns.iter().map(String::as_str).zip(0..).collect();
        let claim =
            |name: &String| unclaimed.remove(name.as_str()).ok_or_else(|| FitError::Missing(display_name(name)));
        let places =
            self.columns()[..self.bound.width(Block::Parameters)].iter().map(claim).collect::<Result<_, _>>()?;
        let parameters = self.variables().iter().filter(|variable| variable.block == Block::Parameters);
        let names: HashSet<&str> = parameters.map(|variable| variable.name.as_str()).collect();
        let surplus = unclaimed.into_iter().filter(|(column, _)| names.contains(sampler::variable(column)));
        match surplus.min_by_key(|&(_, place)| place) {
            Some((column, _)) => Err(FitError::Surplus(display_name(column))),
            None => Ok(places),
        }
    }

    pub(crate) fn named(&self, error: ApproximationError) -> Error {
        let owner = |index| self.variables().iter().find(|variable| variable.coordinates.contains(&index));
        error.naming(|index| owner(index).map(|variable| variable.name.clone())).into()
    }
}

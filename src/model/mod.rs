//! A program bound to its data.

mod bind;
mod code;

use std::fmt;
use std::iter::repeat_n;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use stanlift_ir::try_collect;
use stanlift_kernels::random::Rng;

use self::code::Code;
use crate::handlers::Handling;
use crate::stack::Deep;
use crate::{Block, Draws, Error, Evaluator, Function, Options, RunError, Settings, Terms, Variable, sampler};

/// A Stan program bound to its data. It can be shared between threads, and clones share its data and its code.
///
/// A *point* holds the unconstrained parameters, in Stan's order. A *draw* holds a number for each of the
/// [columns](Self::columns).
///
/// ```
/// use stanlift::{Backend, Data, Model};
///
/// let source = "parameters { real<lower=0> rate; } model { target += -rate; }";
/// let model = Model::new(source, &Data::new(), Backend::default())?;
/// assert_eq!(model.unconstrain(&[1.0])?, [0.0]);
/// assert_eq!(model.gradient(&[0.0])?, (-1.0, vec![0.0]));
/// # Ok::<(), stanlift::Error>(())
/// ```
#[derive(Clone)]
pub struct Model {
    pub(crate) bound: Arc<Deep<stanlift_lower::Model>>,
    pub(crate) options: Options,
    pub(crate) handling: Option<Arc<Deep<Handling>>>,
    columns: Arc<OnceLock<Vec<String>>>,
    code: Arc<[Code; Function::ALL.len()]>,
}

/// The draw at a point.
#[derive(Clone, Debug)]
pub struct Constrained {
    /// A number for each column.
    pub values: Vec<f64>,
    /// Why the generated quantities are NaN, if that block rejected.
    pub rejection: Option<RunError>,
}

impl Model {
    /// The same model with other terms in its log density. The transformed data do not run again.
    #[must_use]
    pub fn with_terms(&self, terms: Terms) -> Self {
        Self { options: Options { terms, ..self.options.clone() }, code: Arc::default(), ..self.clone() }
    }

    /// The same model with its own [`printer`](Options::printer) and [`cancelled`](Options::cancelled), so that one
    /// run can be watched or stopped apart from the others.
    #[must_use]
    pub fn watched(&self, printer: Arc<dyn Fn(&str) + Send + Sync>, cancelled: Arc<AtomicBool>) -> Self {
        Self { options: Options { printer, cancelled, ..self.options.clone() }, ..self.clone() }
    }

    pub(crate) fn with_handling(&self, handling: Handling) -> Self {
        Self { handling: Some(Arc::new(Deep::new(handling))), code: Arc::default(), ..self.clone() }
    }

    /// The number of unconstrained parameters.
    pub fn dim(&self) -> usize {
        self.handling.as_ref().map_or(self.bound.dim(), |handling| handling.dim())
    }

    /// The parameters, transformed parameters and generated quantities, in order.
    pub fn variables(&self) -> &[Variable] {
        self.handling.as_ref().map_or(self.bound.variables(), |handling| &handling.variables)
    }

    /// The names of a draw's columns, as Stan CSV spells and orders them: `theta.1.2`.
    pub fn columns(&self) -> &[String] {
        self.columns.get_or_init(|| self.bound.columns())
    }

    /// Samples the posterior into memory. A program without parameters only runs its generated quantities.
    pub fn sample(&self, settings: &Settings) -> Result<Draws, Error> {
        Ok(sampler::sample(self, settings)?)
    }

    /// The log density at `point`.
    pub fn log_density(&self, point: &[f64]) -> Result<f64, Error> {
        Ok(self.run_at(Function::LogDensity, point, 1)?.1[0])
    }

    /// The log density at `point`, and its gradient.
    pub fn gradient(&self, point: &[f64]) -> Result<(f64, Vec<f64>), Error> {
        self.run_at(Function::Gradient, point, self.dim())
    }

    /// The draw at `point`. `seed` decides the random numbers of the generated quantities.
    pub fn constrain(&self, point: &[f64], seed: u64) -> Result<Constrained, Error> {
        self.constrain_with(Evaluator::new(self, seed, 0), point)
    }

    pub(crate) fn constrain_with(&self, mut evaluator: Evaluator, point: &[f64]) -> Result<Constrained, Error> {
        Error::require_length("the point", point, self.dim())?;
        let mut values = zeros(self.bound.width(Block::GeneratedQuantities))?;
        let rejection = evaluator.explained_draw(point, &mut values)?;
        Ok(Constrained { values, rejection })
    }

    /// The columns of the draw at `point` that come before the generated quantities, which are not run.
    pub fn transform(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.run_at(Function::Transform, point, self.bound.width(Block::TransformedParameters))?.1)
    }

    /// The point of these `parameters`, which are the columns of a draw that belong to the `parameters` block.
    pub fn unconstrain(&self, parameters: &[f64]) -> Result<Vec<f64>, Error> {
        Error::require_length("the list of parameters", parameters, self.bound.width(Block::Parameters))?;
        Ok(self.run(Function::Unconstrain, parameters, self.dim())?.1)
    }

    pub(crate) fn run_at(&self, function: Function, point: &[f64], outputs: usize) -> Result<(f64, Vec<f64>), Error> {
        Error::require_length("the point", point, self.dim())?;
        self.run(function, point, outputs)
    }

    /// The result and the output of a function that draws no random numbers.
    fn run(&self, function: Function, input: &[f64], outputs: usize) -> Result<(f64, Vec<f64>), Error> {
        let (mut output, mut environment) = (zeros(outputs)?, self.options.environment(Rng::new(0, 0)));
        let result = self.instantiate(function)?.run(input, &mut output, &mut environment);
        Ok((result.map_err(|stop| self.run_error(stop, function, input, environment.rng))?, output))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Model");
        fields.field("backend", &self.options.backend).field("variables", &self.variables()).finish_non_exhaustive()
    }
}

/// Room for as many numbers as a program declares.
pub(crate) fn zeros(len: usize) -> Result<Vec<f64>, RunError> {
    Ok(try_collect(repeat_n(0.0, len))?)
}

//! A handle to a model, and the quick way to its gradient.

use std::sync::Arc;

use self_cell::self_cell;
use stanlift::sampler::{Evaluator as _, Failure, Model as _};
use stanlift::{Evaluator, Terms};

use crate::{Error, ErrorKind, Host};

/// A program bound to its data. Clones share it.
#[derive(Clone, Debug)]
pub struct Model(Arc<Bound>);

#[derive(Debug)]
struct Bound {
    name: String,
    seed: u64,
    warnings: Vec<String>,
    /// By whether the density has the Jacobian, and then the constants. Each keeps the code that is compiled for it.
    by_terms: [[stanlift::Model; 2]; 2],
}

impl Model {
    pub(crate) fn new(model: &stanlift::Model, name: String, seed: u64, warnings: Vec<String>) -> Self {
        let with_jacobian = |jacobian| [false, true].map(|constants| model.with_terms(Terms { jacobian, constants }));
        Self(Arc::new(Bound { name, seed, warnings, by_terms: [false, true].map(with_jacobian) }))
    }

    /// Another model of the same program.
    pub(crate) fn replaced(&self, model: stanlift::Model) -> Self {
        // It outlives this call, and must not keep its host alive.
        let Host { printer, cancelled, .. } = Host::default();
        Self::new(&model.watched(printer, cancelled), self.0.name.clone(), self.0.seed, self.0.warnings.clone())
    }

    /// The crate's model with these terms, which prints to `host` and is cancelled by it.
    pub fn bound(&self, terms: Terms, host: &Host) -> stanlift::Model {
        let model = &self.0.by_terms[usize::from(terms.jacobian)][usize::from(terms.constants)];
        model.watched(host.printer.clone(), host.cancelled.clone())
    }

    /// Compiles the gradient, and makes the scratch memory to evaluate it in.
    pub fn density(&self, terms: Terms, host: &Host) -> Result<Density, Error> {
        let model = self.bound(terms, host);
        model.prepare(1)?;
        let evaluating = Evaluating::try_new(model, |model| {
            model.evaluator(0, 0).map(|mut evaluator| {
                evaluator.expect_densities(usize::MAX);
                evaluator
            })
        });
        evaluating.map(Density).map_err(|fatal| Error::new(ErrorKind::Run, fatal))
    }

    /// The name of the program's file, without its folder and extension.
    pub(crate) fn stem(&self) -> &str {
        let name = self.0.name.rsplit(['/', '\\']).next().unwrap_or_default();
        name.strip_suffix(".stan").unwrap_or(name)
    }

    pub(crate) fn seed(&self) -> u64 {
        self.0.seed
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.0.warnings
    }
}

self_cell!(
    struct Evaluating {
        owner: stanlift::Model,
        #[covariant]
        dependent: Evaluator,
    }
);

/// Evaluates a log density many times, with no look-up or set-up for each.
pub struct Density(Evaluating);

impl Density {
    /// The number of unconstrained parameters.
    pub fn dim(&self) -> usize {
        self.0.borrow_owner().dim()
    }

    /// Gives the log density at `point`, and overwrites `gradient`.
    ///
    /// # Panics
    /// If `gradient` does not hold [`dim`](Self::dim) numbers.
    #[inline]
    pub fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        self.evaluate(point, |evaluator| evaluator.log_density(point, gradient))
    }

    /// Gives the log density at `point`.
    pub fn value(&mut self, point: &[f64]) -> Result<f64, Error> {
        self.evaluate(point, |evaluator| evaluator.log_density_alone(point, &mut vec![0.0; point.len()]))
    }

    #[inline]
    fn evaluate(
        &mut self,
        point: &[f64],
        run: impl FnOnce(&mut Evaluator) -> Result<f64, Failure>,
    ) -> Result<f64, Error> {
        self.0.with_dependent_mut(|model, evaluator| {
            if point.len() != model.dim() {
                let (expected, found) = (model.dim(), point.len());
                return Err(stanlift::Error::Length { name: "the point", expected, found }.into());
            }
            run(evaluator).map_err(|failure| match failure {
                Failure::Rejected => Error::new(ErrorKind::Rejection, evaluator.explain(point)),
                Failure::Fatal(fatal) => Error::new(ErrorKind::Run, fatal),
            })
        })
    }
}

//! What inference needs from a model.

/// A failure that ends the run, in the model's own words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fatal(pub String);

/// Why an evaluation has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The model turned this point down. That is routine, so it carries no message.
    #[error("the model rejected the point")]
    Rejected,
    /// The run cannot go on.
    #[error(transparent)]
    Fatal(#[from] Fatal),
}

/// A posterior over unconstrained space, shared by all chains.
pub trait Model: Sync {
    /// One chain's means of evaluating the model.
    type Evaluator<'a>: Evaluator
    where
        Self: 'a;

    /// The number of unconstrained parameters.
    fn dim(&self) -> usize;

    /// The names of the output columns, spelled as in Stan CSV (`theta.1.2`).
    fn columns(&self) -> &[String];

    /// Makes an evaluator whose random stream is decided by `seed` and `chain`, which counts from zero.
    fn evaluator(&self, seed: u64, chain: usize) -> Result<Self::Evaluator<'_>, Fatal>;
}

/// Evaluates a model for one chain, and owns that chain's scratch memory and random stream.
pub trait Evaluator {
    /// Returns the log density at `point`, and overwrites `gradient`. Either may be NaN or infinite.
    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure>;

    /// Returns the log density at `point`, where its gradient is not wanted. `scratch` has room for one.
    fn log_density_alone(&mut self, point: &[f64], scratch: &mut [f64]) -> Result<f64, Failure> {
        self.log_density(point, scratch)
    }

    /// Announces about this many calls of [`log_density_alone`](Self::log_density_alone), over all of the model's
    /// evaluators, so that it can judge whether a quicker way is worth preparing.
    fn expect_densities(&mut self, _count: usize) {}

    /// Says why [`log_density`](Self::log_density) rejects `point`. May be slow.
    fn explain(&mut self, point: &[f64]) -> String;

    /// Fills `columns` with the output for `point`, generated quantities included. By default that is the point.
    ///
    /// On a rejection the columns without a value must be NaN, since the draw is kept.
    fn constrain(&mut self, point: &[f64], columns: &mut [f64]) -> Result<(), Failure> {
        columns.copy_from_slice(point);
        Ok(())
    }

    /// Says why the latest call of [`constrain`](Self::constrain), made at `point`, rejected.
    ///
    /// May be slow: a chain asks once.
    fn explain_constrain(&mut self, point: &[f64]) -> String {
        self.explain(point)
    }
}

/// A log density, which is minus infinity where it is rejected or not finite.
pub(crate) fn height(outcome: Result<f64, Failure>) -> Result<f64, Fatal> {
    match outcome {
        Ok(height) if height.is_finite() => Ok(height),
        Ok(_) | Err(Failure::Rejected) => Ok(f64::NEG_INFINITY),
        Err(Failure::Fatal(fatal)) => Err(fatal),
    }
}

/// A position at which the log density and its gradient are finite.
#[derive(Clone, Debug)]
pub struct Point {
    /// The unconstrained parameters.
    pub position: Vec<f64>,
    /// The log density there.
    pub log_density: f64,
    /// The gradient of the log density there.
    pub gradient: Vec<f64>,
}

impl Point {
    /// Evaluates the model at `position`; `None` if it is rejected or a result is not finite.
    pub fn at(evaluator: &mut impl Evaluator, position: Vec<f64>) -> Result<Option<Self>, Fatal> {
        let mut gradient = vec![0.0; position.len()];
        match evaluator.log_density(&position, &mut gradient) {
            Ok(log_density) => {
                let finite = log_density.is_finite() && gradient.iter().all(|slope| slope.is_finite());
                Ok(finite.then_some(Self { position, log_density, gradient }))
            }
            Err(Failure::Rejected) => Ok(None),
            Err(Failure::Fatal(fatal)) => Err(fatal),
        }
    }
}

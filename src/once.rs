//! Jobs that a model does only once, and that may be over before compiling for them would be.

use stanlift_ir::{Instance, Verified};

use crate::backend::interpreter;
use crate::cost::Cost;
use crate::sampler::{self, Failure, Fatal};
use crate::stack::deep;
use crate::{Backend, Constrained, Error, Evaluator, Function, Mode, Model, OptimizeSettings, RunError};

/// About how many gradients an ascent takes.
fn usual_ascent(dim: usize) -> usize {
    30 + 10 * dim
}

impl Model {
    /// Like [`optimize`](Self::optimize), for a model that will need no more gradients afterwards.
    ///
    /// If a usual ascent would cost less to interpret than to compile, the interpreter runs the gradient after its
    /// passes, and the backend takes over only once that much is spent. Work is counted, so the result repeats.
    pub fn optimize_once(&self, settings: &OptimizeSettings) -> Result<Mode, Error> {
        if self.options.backend == Backend::Interp {
            return self.optimize(settings);
        }
        deep(|| {
            let tiered =
                Tiered { model: self, gradient: self.options.passes.verify(self.final_ir(Function::Gradient)?)? };
            sampler::optimize(&tiered, settings).map_err(|error| self.named(error))
        })
    }

    /// Like [`constrain`](Self::constrain), for a model that will make only this draw, such as that at its mode.
    ///
    /// The interpreter makes it, unless compiling looks quicker.
    pub fn constrain_once(&self, point: &[f64], seed: u64) -> Result<Constrained, Error> {
        deep(|| {
            let (mut evaluator, module) = (Evaluator::new(self, seed, 0), self.lower(Function::Constrain));
            if !Cost::of(&module).is_heavy() {
                evaluator.substitute(Function::Constrain, Box::new(interpreter(module)?));
            }
            self.constrain_with(evaluator, point)
        })
    }
}

/// A model whose evaluators interpret the gradient before they compile it.
struct Tiered<'m> {
    model: &'m Model,
    /// After its passes.
    gradient: Verified,
}

impl Tiered<'_> {
    fn instance(&self, backend: Backend) -> Result<Box<dyn Instance>, Fatal> {
        let load = || Ok(backend.load(self.gradient.clone(), false)?.instantiate().map_err(RunError::from)?);
        load().map_err(|error: Error| Fatal(error.to_string()))
    }
}

impl sampler::Model for Tiered<'_> {
    type Evaluator<'t>
        = TieredEvaluator<'t>
    where
        Self: 't;

    fn dim(&self) -> usize {
        self.model.dim()
    }

    fn columns(&self) -> &[String] {
        self.model.columns()
    }

    fn evaluator(&self, seed: u64, chain: usize) -> Result<TieredEvaluator<'_>, Fatal> {
        let mut evaluator = Evaluator::new(self.model, seed, chain);
        let mut interpreted = Cost::of(&self.gradient).runs_before_compiling();
        if interpreted < usual_ascent(self.dim()) {
            interpreted = 0;
        } else {
            evaluator.substitute(Function::Gradient, self.instance(Backend::Interp)?);
        }
        Ok(TieredEvaluator { tiered: self, evaluator, interpreted, runs: 0 })
    }
}

struct TieredEvaluator<'t> {
    tiered: &'t Tiered<'t>,
    evaluator: Evaluator<'t>,
    /// How many gradients fall to the interpreter.
    interpreted: usize,
    runs: usize,
}

impl sampler::Evaluator for TieredEvaluator<'_> {
    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        if self.runs == self.interpreted {
            self.evaluator.substitute(Function::Gradient, self.tiered.instance(self.tiered.model.options.backend)?);
        }
        self.runs += 1;
        self.evaluator.log_density(point, gradient)
    }

    fn explain(&mut self, point: &[f64]) -> String {
        sampler::Evaluator::explain(&mut self.evaluator, point)
    }

    fn constrain(&mut self, point: &[f64], columns: &mut [f64]) -> Result<(), Failure> {
        self.evaluator.constrain(point, columns)
    }

    fn explain_constrain(&mut self, point: &[f64]) -> String {
        self.evaluator.explain_constrain(point)
    }
}

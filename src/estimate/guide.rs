//! The guide that a program holds, as an objective to maximise.

use stanlift_kernels::random::Rng;

use super::Estimator;
use crate::routine::{REJECTED, Routine};
use crate::sampler::variational::{Block, Noise, Objective, Step};
use crate::sampler::{Failure, Fatal, Init};
use crate::stack::deep;
use crate::{Error, Family, Function, Model, SviSettings, Variable};

/// The evidence lower bound of a program's `guide` block and its gradient, compiled as one function.
pub struct ProgramGuide {
    model: Model,
    learned: Model,
    blocks: Vec<Block>,
    init: Option<Init>,
    elbo: Estimator,
    /// The functions that draw a point from the guide, without and with its importance ratio.
    draws: [Option<Routine>; 2],
}

impl ProgramGuide {
    /// `init` comes from the [learned parameters](Model::learned).
    pub fn new(model: &Model, init: Option<Init>, settings: &SviSettings) -> Result<Self, Error> {
        let learned = model.learned()?;
        let block = |(variable, shape): (&Variable, _)| Block::new(&variable.name, shape);
        let blocks = learned.variables().iter().zip(learned.bound.point_shapes()).map(block).collect();
        let elbo = Estimator::new(model, Some(&learned), settings)?;
        Ok(Self { model: model.clone(), learned, blocks, init, elbo, draws: [None, None] })
    }

    /// Writes the point that `seed` decides, and gives its log importance ratio if it is `scored`.
    fn draw_with(&mut self, seed: u64, scored: bool, point: &mut [f64]) -> Result<f64, Failure> {
        let routine = match &mut self.draws[usize::from(scored)] {
            Some(routine) => routine,
            empty => {
                let module = deep(|| self.model.bound.lower_guide_draw(&self.learned.bound, scored));
                empty.insert(
                    Routine::new(&self.model, module, Function::Constrain).map_err(|error| Fatal(error.to_string()))?,
                )
            }
        };
        let (parameters, mut output) = (&self.elbo.input[..self.elbo.parameters], vec![0.0; point.len() + 1]);
        routine.seed(Rng::new(seed, 0));
        match routine.attempt(parameters, &mut output) {
            Err(Failure::Rejected) if !scored => {
                return Err(Fatal(routine.explain(REJECTED, parameters).to_string()).into());
            }
            outcome => outcome?,
        };
        point.copy_from_slice(&output[..point.len()]);
        Ok(output[point.len()])
    }
}

/// The half-width of the uniform distribution that a block starts from. For a table of weights it is that of Glorot and
/// Bengio (2010), which keeps the scale of a signal from layer to layer. Anything else starts near zero.
fn initial_radius(block: &Block) -> f64 {
    match block.shape[..] {
        [.., inputs, outputs] => (6.0 / (inputs + outputs) as f64).sqrt(),
        _ => 0.01,
    }
}

impl Objective for ProgramGuide {
    fn name(&self) -> &str {
        Family::Program.name()
    }

    fn dim(&self) -> usize {
        self.model.dim()
    }

    fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn parameters_and_gradient(&mut self) -> (&mut [f64], &[f64]) {
        let Estimator { input, gradient, parameters, .. } = &mut self.elbo;
        (&mut input[..*parameters], &gradient[..*parameters])
    }

    fn initialise(&mut self, noise: &mut Noise) -> Result<(), Fatal> {
        let parameters = &mut self.elbo.input[..self.elbo.parameters];
        for (variable, radius) in self.learned.variables().iter().zip(self.blocks.iter().map(initial_radius)) {
            parameters[variable.coordinates.clone()].fill_with(|| radius * (2.0 * noise.uniform() - 1.0));
        }
        self.init.as_ref().map_or(Ok(()), |init| init.apply(parameters).map_err(Fatal))
    }

    fn estimate(&mut self, step: &Step, noise: &mut Noise) -> Result<f64, Failure> {
        self.elbo.routine.seed(Rng::new(noise.bits(), 0));
        self.elbo.run(step)
    }

    fn explain(&mut self) -> String {
        self.elbo.explain()
    }

    fn draw(&mut self, noise: &mut Noise, point: &mut [f64]) -> Result<f64, Failure> {
        let seed = noise.bits();
        match self.draw_with(seed, true, point) {
            Err(Failure::Rejected) => self.draw_with(seed, false, point).and(Err(Failure::Rejected)),
            outcome => outcome,
        }
    }
}

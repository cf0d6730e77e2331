//! What `StanModel` needs beyond the shared interface: unconstrained draws, and columns with the last index fastest.

use std::ops::Range;

use self_cell::self_cell;
use stanlift::sampler::{Chain, Evaluator as _, Failure, Fatal, Init, Model as _, display_name};
use stanlift::{Block, Evaluator, Model, RunError, Settings, Terms, Variable};
use stanlift_bindings::{Error, last_index_fastest};
use wasm_bindgen::prelude::*;

use crate::values::Thrown;
use crate::{Held, host};

/// A model whose columns are flat lists.
#[wasm_bindgen]
pub struct Flat {
    model: Model,
    /// The place of each column among the model's.
    order: Vec<usize>,
    parameters: usize,
    /// The first column of the generated quantities.
    generated: usize,
}

#[wasm_bindgen]
impl Flat {
    /// Shares the model's compiled code.
    #[wasm_bindgen(constructor)]
    pub fn new(model: &Held) -> Result<Self, Thrown> {
        let model = model.model()?.bound(Terms::default(), &host::new());
        let width = |block| model.variables().iter().filter(|it| it.block == block).map(|it| it.columns.len()).sum();
        let parameters = width(Block::Parameters);
        let generated = parameters + width(Block::TransformedParameters);
        let order = model.variables().iter().filter(|it| !it.columns.is_empty()).flat_map(columns_of).collect();
        Ok(Self { model, order, parameters, generated })
    }

    /// The number of unconstrained parameters.
    pub fn dim(&self) -> usize {
        self.model.dim()
    }

    /// The names of the parameters, with or without the transformed ones.
    pub fn names(&self, transformed: bool) -> Vec<String> {
        self.names_of(0..if transformed { self.generated } else { self.parameters })
    }

    /// The names of the generated quantities.
    #[wasm_bindgen(js_name = generatedNames)]
    pub fn generated_names(&self) -> Vec<String> {
        self.names_of(self.generated..self.order.len())
    }

    /// The parameters and transformed parameters at a point.
    pub fn constrain(&self, point: &[f64]) -> Result<Vec<f64>, Thrown> {
        let values = self.model.transform(point)?;
        Ok(self.order[..self.generated].iter().map(|&column| values[column]).collect())
    }

    /// The point of the parameters, which the transformed parameters may follow.
    pub fn unconstrain(&self, values: &[f64]) -> Result<Vec<f64>, Thrown> {
        if values.len() != self.generated {
            require_length("the draw", values, self.parameters)?;
        }
        let mut columns = vec![0.0; self.parameters];
        self.order[..self.parameters].iter().zip(values).for_each(|(&column, &value)| columns[column] = value);
        Ok(self.model.unconstrain(&columns)?)
    }

    /// A row of generated quantities for each of `count` points.
    pub fn generate(&self, points: &[f64], count: usize, seed: u64) -> Result<Vec<f64>, Thrown> {
        let (dim, columns) = (self.dim(), &self.order[self.generated..]);
        require_length("the list of draws", points, count.saturating_mul(dim))?;
        let (mut rows, mut draw) = (room_for(count, columns.len())?, vec![0.0; self.order.len()]);
        let failed = |Fatal(message)| RunError { is_rejection: false, message, place: None };
        let mut evaluator = self.model.evaluator(seed, 0).map_err(failed)?;
        for row in 0..count {
            if let Err(Failure::Fatal(fatal)) = evaluator.constrain(&points[row * dim..][..dim], &mut draw) {
                return Err(failed(fatal).into());
            }
            rows.extend(columns.iter().map(|&column| draw[column]));
        }
        Ok(rows)
    }

    /// Starts a chain at `point`, or else at the first usable random one.
    pub fn start(&self, point: Option<Vec<f64>>, warmup: usize, seed: u64) -> Result<Walk, Thrown> {
        let inits = vec![point.map_or_else(|| Init::overwriting(|_| Ok(())), Init::at)];
        let settings = Settings { inits, warmup, seed, ..Settings::default() };
        Ok(Walk(Walking::try_new(self.model.clone(), |model| Chain::new(model, &settings, 0))?))
    }
}

impl Flat {
    fn names_of(&self, range: Range<usize>) -> Vec<String> {
        self.order[range].iter().map(|&column| display_name(&self.model.columns()[column])).collect()
    }
}

/// The columns of a variable, last index fastest. Each element stays whole.
fn columns_of(Variable { layout, columns, .. }: &Variable) -> impl Iterator<Item = usize> {
    let width = columns.len() / layout.sizes.iter().product::<usize>();
    last_index_fastest(vec![columns.start], &layout.sizes, width)
        .into_iter()
        .flat_map(move |start| start..start + width)
}

fn require_length(name: &'static str, numbers: &[f64], expected: usize) -> Result<(), stanlift::Error> {
    let found = numbers.len();
    if found == expected { Ok(()) } else { Err(stanlift::Error::Length { name, expected, found }) }
}

fn room_for(rows: usize, width: usize) -> Result<Vec<f64>, Error> {
    let mut numbers = Vec::new();
    let too_many = |_| Error::argument(format!("{rows} draws of {width} numbers do not fit in memory"));
    numbers.try_reserve_exact(rows.saturating_mul(width)).map_err(too_many)?;
    Ok(numbers)
}

type ChainOf<'m> = Chain<Evaluator<'m>>;

self_cell!(
    struct Walking {
        owner: Model,
        #[not_covariant]
        dependent: ChainOf,
    }
);

/// A chain on the unconstrained scale.
#[wasm_bindgen]
pub struct Walk(Walking);

#[wasm_bindgen]
impl Walk {
    /// Where it is.
    pub fn position(&self) -> Vec<f64> {
        self.0.with_dependent(|_, chain| chain.position().to_vec())
    }

    /// The positions after each of so many steps.
    pub fn run(&mut self, steps: usize) -> Result<Vec<f64>, Thrown> {
        self.0.with_dependent_mut(|model, chain| {
            let mut positions = room_for(steps, model.dim())?;
            for _ in 0..steps {
                chain.step()?;
                positions.extend_from_slice(chain.position());
            }
            Ok(positions)
        })
    }

    /// The next position; then whether that step tuned and whether it diverged, its size, and its leapfrog steps.
    pub fn step(&mut self) -> Result<Vec<f64>, Thrown> {
        self.0.with_dependent_mut(|_, chain| {
            let (is_tuning, stats) = (chain.warmup_left() > 0, chain.step()?);
            let tail = [is_tuning.into(), stats.divergent.into(), stats.step_size, stats.leapfrog_steps.into()];
            Ok([chain.position(), &tail].concat())
        })
    }
}

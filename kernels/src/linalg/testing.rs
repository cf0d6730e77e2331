//! Runs kernels in tests, and checks their pullbacks against finite differences.

use approx::assert_relative_eq;
use faer::c64;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::vector::{add_scaled, dot};
use crate::{Arguments, Callback, Fault, Kernel, PullbackArguments, Threads};

/// Reals between −1 and 1.
pub(crate) fn noise(len: usize, seed: usize) -> Vec<f64> {
    let mut generator = ChaCha8Rng::seed_from_u64(seed as u64);
    (0..len).map(|_| generator.random_range(-1.0..1.0)).collect()
}

/// A user's function of `x` and `fixed`, which is differentiated exactly by a complex step.
#[derive(Clone, Copy)]
pub(crate) struct Analytic {
    pub function: fn(&[c64], &[f64]) -> Vec<c64>,
    pub is_differentiable: bool,
}

impl Callback for Analytic {
    fn evaluate(&mut self, x: &[f64], fixed: &[f64], y: &mut [f64]) -> Result<(), Fault> {
        let x: Vec<c64> = x.iter().map(Into::into).collect();
        y.iter_mut().zip((self.function)(&x, fixed)).for_each(|(y, value)| *y = value.re);
        Ok(())
    }

    fn is_differentiable(&self) -> bool {
        self.is_differentiable
    }

    fn differentiate(&mut self, x: &[f64], fixed: &[f64], y: &mut [f64], jacobian: &mut [f64]) -> Result<(), Fault> {
        assert!(self.is_differentiable);
        for j in 0..x.len() {
            let mut moved: Vec<c64> = x.iter().map(Into::into).collect();
            moved[j].im = 1e-100;
            for (i, value) in (self.function)(&moved, fixed).iter().enumerate() {
                jacobian[j + i * x.len()] = value.im * 1e100;
            }
        }
        self.evaluate(x, fixed, y)
    }
}

/// A kernel with its operands.
#[derive(Clone)]
pub(crate) struct Call {
    pub kernel: &'static Kernel,
    pub ints: Vec<i64>,
    pub inputs: Vec<Vec<f64>>,
    pub output_lengths: Vec<usize>,
    pub callback: Option<Analytic>,
    pub threads: Threads,
}

fn slices(arrays: &[Vec<f64>]) -> Vec<&[f64]> {
    arrays.iter().map(Vec::as_slice).collect()
}

fn slices_mut(arrays: &mut [Vec<f64>]) -> Vec<&mut [f64]> {
    arrays.iter_mut().map(Vec::as_mut_slice).collect()
}

impl Call {
    pub fn new(kernel: &'static Kernel, ints: &[usize], inputs: &[&[f64]], output_lengths: &[usize]) -> Self {
        assert_eq!([ints.len(), inputs.len(), output_lengths.len()], [kernel.ints, kernel.inputs, kernel.outputs]);
        Self {
            kernel,
            ints: ints.iter().map(|&int| int as i64).collect(),
            inputs: inputs.iter().map(|input| input.to_vec()).collect(),
            output_lengths: output_lengths.to_vec(),
            callback: None,
            threads: Threads::ONE,
        }
    }

    pub fn try_run(&self) -> Result<Vec<Vec<f64>>, Fault> {
        let mut outputs: Vec<_> = self.output_lengths.iter().map(|&len| vec![f64::MAX; len]).collect();
        let mut callback = self.callback;
        (self.kernel.run)(Arguments {
            ints: &self.ints,
            inputs: &slices(&self.inputs),
            outputs: &mut slices_mut(&mut outputs),
            callback: callback.as_mut().map(|callback| callback as _),
            threads: self.threads,
        })?;
        Ok(outputs)
    }

    pub fn run(&self) -> Vec<Vec<f64>> {
        self.try_run().unwrap()
    }

    /// Checks the pullback of every output to every input, along noise.
    pub fn check_pull_back(&self) {
        for (input, values) in self.inputs.iter().enumerate() {
            for output in 0..self.output_lengths.len() {
                self.check_along(input, &noise(values.len(), 101), output, 1e-6);
            }
        }
    }

    /// Checks that `⟨J v, w⟩ = ⟨v, Jᵀ w⟩` for one input and one output, with the other adjoints left empty.
    pub fn check_along(&self, input: usize, direction: &[f64], output: usize, tolerance: f64) {
        let mut seeds = vec![Vec::new(); self.output_lengths.len()];
        seeds[output] = noise(self.output_lengths[output], 102);
        let before = noise(direction.len(), 103);
        let mut adjoints = vec![Vec::new(); self.inputs.len()];
        adjoints[input] = before.clone();
        self.kernel.pull_back.unwrap()(PullbackArguments {
            ints: &self.ints,
            inputs: &slices(&self.inputs),
            outputs: &slices(&self.run()),
            output_adjoints: &slices(&seeds),
            input_adjoints: &mut slices_mut(&mut adjoints),
            threads: self.threads,
        });

        let objective = |step: f64| {
            let mut moved = self.clone();
            add_scaled(&mut moved.inputs[input], step, direction);
            dot(&moved.run()[output], &seeds[output])
        };
        let expected = (objective(tolerance) - objective(-tolerance)) / (2.0 * tolerance);
        let found = dot(&adjoints[input], direction) - dot(&before, direction);
        println!("{:?} {:?}: input {input}, output {output}", self.kernel, self.ints);
        assert_relative_eq!(found, expected, epsilon = tolerance, max_relative = tolerance);
    }
}

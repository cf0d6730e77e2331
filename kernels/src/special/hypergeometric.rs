//! The generalised hypergeometric function.

#[cfg(not(target_family = "wasm"))]
use xsf::hyppfq;

#[cfg(target_family = "wasm")]
use super::compact::hyppfq;
use super::dual::Dual;
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// The most terms to sum for a derivative.
const MAX_TERMS: u32 = 10_000;

/// How much larger than their sum the terms may be before too few digits are left.
const MAX_CANCELLATION: f64 = 1e5;

/// pFq(a; b; z). The inputs are the p upper parameters, the q lower ones and `[z]`; the output is `[pFq]`.
///
/// It rejects where the function has no real value.
pub static HYPERGEOMETRIC_PFQ: Kernel = Kernel {
    name: "hypergeometric_pfq",
    ints: 0,
    inputs: 3,
    outputs: 1,
    has_callback: false,
    run,
    pull_back: Some(pull_back),
};

fn run(arguments: Arguments) -> Result<(), Fault> {
    let (a, b, z) = (arguments.inputs[0], arguments.inputs[1], arguments.inputs[2][0]);
    let value = evaluate(a, b, z);
    if value.is_nan() {
        return Err(Fault::reject(format!(
            "the hypergeometric series with a = {a:?} and b = {b:?} has no sum at z = {z}"
        )));
    }
    arguments.outputs[0][0] = value;
    Ok(())
}

fn pull_back(arguments: PullbackArguments) {
    let Some(&seed) = arguments.output_adjoints[0].first() else { return };
    let (a, b, z) = (arguments.inputs[0], arguments.inputs[1], arguments.inputs[2][0]);
    let series = Series { parameters: [a, b].concat(), uppers: a.len(), z };
    for (side, first) in [(0, 0), (1, a.len())] {
        for (index, adjoint) in (first..).zip(arguments.input_adjoints[side].iter_mut()) {
            *adjoint +=
                seed * series.termwise_derivative(index).unwrap_or_else(|| series.differenced_derivative(index));
        }
    }
    if let Some(adjoint) = arguments.input_adjoints[2].first_mut() {
        *adjoint += seed * series.z_derivative();
    }
}

fn evaluate(a: &[f64], b: &[f64], z: f64) -> f64 {
    hyppfq(a, b, z).unwrap_or(f64::NAN)
}

/// A hypergeometric series, with its upper parameters listed before its lower ones.
struct Series {
    parameters: Vec<f64>,
    uppers: usize,
    z: f64,
}

impl Series {
    /// The sum with `shift(i)` added to parameter i.
    fn shifted(&self, shift: impl Fn(usize) -> f64) -> f64 {
        let moved: Vec<f64> = self.parameters.iter().enumerate().map(|(i, parameter)| parameter + shift(i)).collect();
        evaluate(&moved[..self.uppers], &moved[self.uppers..], self.z)
    }

    /// DLMF 16.3.1.
    fn z_derivative(&self) -> f64 {
        let (a, b) = self.parameters.split_at(self.uppers);
        if a.contains(&0.0) {
            return 0.0;
        }
        a.iter().product::<f64>() / b.iter().product::<f64>() * self.shifted(|_| 1.0)
    }

    /// The derivative in one parameter, unless its series is too slow or cancels too much.
    fn termwise_derivative(&self, index: usize) -> Option<f64> {
        // Terms may dip and grow again for as long as some factor is negative.
        let settled = self.parameters.iter().fold(0.0, |settled: f64, parameter| settled.max(-parameter));
        let mut term = Dual::constant(1.0);
        let (mut sum, mut largest) = (term, 0f64);
        for k in (0..MAX_TERMS).map(f64::from) {
            let factor = |i: usize| Dual { value: self.parameters[i] + k, slope: f64::from(i == index) };
            term = (0..self.uppers).fold(term * (self.z / (k + 1.0)), |term, i| term * factor(i));
            let has_ended = term.value == 0.0 && term.slope == 0.0;
            if has_ended || (k > settled && term.is_negligible_in(sum)) {
                return (largest <= MAX_CANCELLATION * sum.slope.abs() && sum.slope.is_finite()).then_some(sum.slope);
            }
            term = (self.uppers..self.parameters.len()).fold(term, |term, i| term / factor(i));
            sum = sum + term;
            largest = largest.max(term.slope.abs());
        }
        None
    }

    /// The derivative in one parameter by a sixth-order central difference, which leaves about ten digits.
    fn differenced_derivative(&self, index: usize) -> f64 {
        let (a, b) = self.parameters.split_at(self.uppers);
        // The step stays well short of a lower parameter's poles, and of divergence at z = 1.
        let parameter = self.parameters[index];
        let to_pole = if index < self.uppers { 1.0 } else { (parameter - parameter.round().min(0.0)).abs() };
        let excess = b.iter().sum::<f64>() - a.iter().sum::<f64>();
        let to_divergence = if self.z == 1.0 && excess > 0.0 { excess } else { 1.0 };
        let step = to_pole.min(to_divergence).min(1.0) / 256.0;
        let at = |offset: f64| self.shifted(|i| if i == index { offset } else { 0.0 });
        let across = |steps: f64| at(steps * step) - at(-steps * step);
        (45.0 * across(1.0) - 9.0 * across(2.0) + across(3.0)) / (60.0 * step)
    }
}

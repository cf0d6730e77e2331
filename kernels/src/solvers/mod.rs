//! Differential equations, algebraic systems and quadrature, over a user's function.
//!
//! Every solver takes its operands in one pattern, and finds its sizes from their lengths.
//!
//! - Inputs: `parameters`, `fixed`, `controls`, then its own. The callback's `x` ends with `parameters` and
//!   perhaps some padding, and its `fixed` is passed on unread.
//! - Ints: a flag (0 or 1) for each of the first few of its own inputs, telling whether that input needs a derivative.
//! - Outputs: the result, and its Jacobian, with a column for each entry of `parameters` and then of each flagged
//!   input, in order. Where the callback is not differentiable the Jacobian is zeros, and may have any length.

mod algebraic;
mod bdf;
mod differences;
mod explicit;
mod function;
mod initial_value;
mod quadrature;
mod sensitivities;
#[cfg(test)]
mod tests;
mod track;

pub use algebraic::{SOLVE_NEWTON, SOLVE_POWELL};
pub use bdf::{DAE, ODE_BDF};
pub use explicit::{ODE_CKRK, ODE_RK45};
pub use quadrature::INTEGRATE_1D;

use faer::Accum;

use crate::linalg::product::{Factor, multiply};
use crate::{Arguments, Fault, Kernel, PullbackArguments};

pub(crate) static KERNELS: &[&Kernel] =
    &[&ODE_RK45, &ODE_CKRK, &ODE_BDF, &DAE, &SOLVE_NEWTON, &SOLVE_POWELL, &INTEGRATE_1D];

const PARAMETERS: usize = 0;
const FIXED: usize = 1;
const CONTROLS: usize = 2;
/// Where a solver's own inputs begin.
const OWN: usize = 3;

const fn solver(name: &'static str, flags: usize, own: usize, run: fn(Arguments) -> Result<(), Fault>) -> Kernel {
    Kernel { name, ints: flags, inputs: OWN + own, outputs: 2, has_callback: true, run, pull_back: Some(pull_back) }
}

fn pull_back(arguments: PullbackArguments) {
    let (mut jacobian, seed) = (arguments.outputs[1], arguments.output_adjoints[0]);
    if seed.is_empty() {
        return;
    }
    let flagged = (OWN..).zip(arguments.ints).filter(|&(_, &flag)| flag != 0).map(|(input, _)| input);
    for input in [PARAMETERS].into_iter().chain(flagged) {
        let (columns, adjoint) = (arguments.inputs[input].len(), &mut *arguments.input_adjoints[input]);
        let block;
        (block, jacobian) = jacobian.split_at(columns * seed.len());
        if !adjoint.is_empty() {
            multiply(adjoint, Accum::Add, Factor::transposed(block), Factor::plain(seed), [columns, seed.len(), 1]);
        }
    }
}

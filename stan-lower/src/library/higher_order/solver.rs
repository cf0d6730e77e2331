//! One run of a solver kernel.

use stanlift_ir::{Int, Real};
use stanlift_kernels::Kernel;

use super::closure::{Closure, needs_derivative};
use super::{concatenated, reals};
use crate::context::Context;
use crate::library::Operand;
use crate::value::{Form, Kind, Shape, Tensor};

/// One of a solver's own inputs, in storage.
pub struct Input<'a> {
    pub value: Tensor<'a>,
    needs_derivative: bool,
}

impl<'a> Input<'a> {
    pub fn new(operand: &Operand<'a>) -> Self {
        let given = operand.value.leaf().promoted(Kind::Real);
        let value = given.stored();
        let needs_derivative = needs_derivative(if given.is_scalar() { &given } else { &value }, operand.varies);
        Self { value, needs_derivative }
    }
}

/// Runs `kernel`, and gives its result, which has this shape.
pub fn solve<'a>(
    cx: Context<'a>,
    kernel: &'static Kernel,
    closure: &Closure<'a>,
    controls: &[Real<'a>],
    inputs: &[&Input<'a>],
    shape: &Shape<'a>,
) -> Tensor<'a> {
    let flagged = &inputs[..kernel.ints];
    let flags: Vec<Int> = flagged.iter().map(|input| cx.b.int(input.needs_derivative.into())).collect();
    let differentiated = flagged.iter().filter(|input| input.needs_derivative);
    let columns = differentiated.fold(reals(&closure.parameters), |columns, input| columns + reals(&input.value));
    let jacobian = Shape::new(cx.b, Kind::Real, Form::Matrix, &[shape.count(), columns]);

    let controls = concatenated(cx.b, &controls.iter().map(|&control| control.into()).collect::<Vec<_>>());
    let common = [&closure.parameters, &closure.fixed, &controls];
    let inputs: Vec<_> =
        common.into_iter().chain(inputs.iter().map(|input| &input.value)).map(Tensor::buffer).collect();
    let [result, jacobian] = [shape.clone(), jacobian].map(Tensor::allocate);
    cx.solver(kernel, Some(closure.function), &flags, &inputs, &[result.buffer(), jacobian.buffer()]);
    result
}

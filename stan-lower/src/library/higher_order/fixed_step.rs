//! The classical Runge–Kutta method, in equal steps.
//!
//! It is ordinary arithmetic around the inlined function, so its gradient is exactly that of its result.

use stanlift_ir::Real;

use super::closure::evaluate;
use crate::context::Domain;
use crate::library::{Call, Operand, Registry};
use crate::value::{Tensor, Val};

/// Each stage's share of the step, and how far into the step the next stage looks along its slope.
const STAGES: [(f64, f64); 4] = [(1.0 / 6.0, 0.5), (1.0 / 3.0, 0.5), (1.0 / 3.0, 1.0), (1.0 / 6.0, 0.0)];

pub(super) fn register(registry: &mut Registry) {
    registry.define("ode_rk4_fixed", "", integrate);
}

fn integrate<'a>(call: &Call<'a>) -> Val<'a> {
    let (state, times, steps) = (call.tensor(0).copied(), call.tensor(2).reusable(), call.int(6));
    call.require("the number of steps", steps, Domain::Positive);
    call.require("the initial time", call.real(1), Domain::Finite);
    let passed: Vec<_> =
        call.args[3..6].iter().map(|arg| Operand { value: arg.value.map(Tensor::reusable), ..*arg }).collect();
    let time_varies = call.args[1].varies || call.args[2].varies;
    let state_varies = call.args.iter().any(|arg| arg.varies);
    let slope = |time: Real<'a>, state: Tensor<'a>| {
        let variables = [
            Operand { value: time.into(), varies: time_varies },
            Operand { value: state.clone().into(), varies: state_varies },
        ];
        evaluate(call.cx, call.functions[0], [&variables, &passed[..]].concat(), &state).stored()
    };

    let (states, reached) = (Tensor::allocate(state.in_array(&times.dims)), call.b.cell(call.real(1)));
    times.dims[0].times(|k| {
        let (start, end) = (reached.get(), times.real(&[k]));
        call.require("an output time", end, Domain::Finite);
        let width = (end - start) / steps;
        steps.times(|step| advance(&state, start + width * step, width, slope));
        state.for_each(|index| states.set(&[k, index[0]], state.at(index)));
        reached.set(end);
    });
    states.into()
}

/// Moves `state` from `time` to `time + width`.
fn advance<'a>(
    state: &Tensor<'a>,
    time: Real<'a>,
    width: Real<'a>,
    slope: impl Fn(Real<'a>, Tensor<'a>) -> Tensor<'a>,
) {
    let along = |from: &Tensor<'a>, direction: &Tensor<'a>, share: f64| {
        let (from, direction) = (from.clone(), direction.clone());
        Tensor::lazy(state.shape(), move |index| from.real(index) + width * share * direction.real(index))
    };
    let start = state.copied();
    let (mut end, mut probe) = (start.clone(), (time, start.clone()));
    for (weight, reach) in STAGES {
        let direction = slope(probe.0, probe.1);
        (end, probe) = (along(&end, &direction, weight), (time + width * reach, along(&start, &direction, reach)));
    }
    state.assign(&end);
}

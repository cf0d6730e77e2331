//! Roots of systems of equations, and integrals in one dimension.

use stanlift_kernels::Kernel;
use stanlift_kernels::solvers::{INTEGRATE_1D, SOLVE_NEWTON, SOLVE_POWELL};

use super::closure::{Closure, Variable};
use super::solver::{Input, solve};
use super::{Controls, require_start};
use crate::context::Domain;
use crate::library::{Call, Operand, Registry};
use crate::value::Val;

pub(super) fn register(registry: &mut Registry) {
    for (method, kernel, defaults) in
        [("newton", &SOLVE_NEWTON, [1e-3, 1e-6, 200.0]), ("powell", &SOLVE_POWELL, [1e-10, 1e-6, 200.0])]
    {
        registry.define(format!("solve_{method}"), "", move |call| {
            root(call, kernel, defaults.map(|x| call.b.real(x)), &call.args[1..])
        });
        registry.define(format!("solve_{method}_tol"), "", move |call| {
            root(call, kernel, controls(call, 1), &call.args[4..])
        });
    }
    for (suffix, kernel, defaults) in
        [("_newton", &SOLVE_NEWTON, [1e-3, 1e-6, 200.0]), ("", &SOLVE_POWELL, [1e-10, 1e-6, 1e3])]
    {
        registry.define(format!("algebra_solver{suffix}"), "", move |call| {
            let controls = if call.args.len() > 4 { controls(call, 4) } else { defaults.map(|x| call.b.real(x)) };
            root(call, kernel, controls, &call.args[1..4])
        });
    }
    registry.define("integrate_1d", "", integral);
}

/// The controls that start at argument `first`, checked.
fn controls<'a>(call: &Call<'a>, first: usize) -> Controls<'a> {
    super::controls(call, first, ["the tolerance on the step", "the function tolerance"], Domain::NonNegative)
}

fn root<'a>(call: &Call<'a>, kernel: &'static Kernel, controls: Controls<'a>, passed: &[Operand<'a>]) -> Val<'a> {
    let guess = Input::new(&call.args[0]);
    require_start(call.cx, "the initial guess", &guess.value);
    let closure = Closure::new(call, &[Variable::State], passed, &guess.value);
    solve(call.cx, kernel, &closure, &controls, &[&guess], &guess.value).into()
}

fn integral<'a>(call: &Call<'a>) -> Val<'a> {
    let [lower, upper] = [0, 1].map(|k| Input::new(&call.args[k]));
    let tolerance = if call.args.len() > 5 { call.real(5) } else { call.b.real(f64::EPSILON.sqrt()) };
    let closure = Closure::new(call, &[Variable::Coordinate; 2], &call.args[2..5], &lower.value);
    solve(call.cx, &INTEGRATE_1D, &closure, &[tolerance], &[&lower, &upper], &lower.value).number().into()
}

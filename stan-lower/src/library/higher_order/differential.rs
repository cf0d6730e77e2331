//! Ordinary and algebraic differential equations, by adaptive solvers.

use stanlift_ir::Real;
use stanlift_kernels::Kernel;
use stanlift_kernels::solvers::{DAE, ODE_BDF, ODE_CKRK, ODE_RK45};

use super::closure::{Closure, Variable};
use super::solver::{Input, solve};
use super::{Controls, require_start};
use crate::context::{Context, Domain};
use crate::library::algebra::require_each;
use crate::library::{Call, Operand, Registry};
use crate::value::{Tensor, Val};

const LOOSE: [f64; 3] = [1e-6, 1e-6, 1e6];
const TIGHT: [f64; 3] = [1e-10, 1e-10, 1e8];

/// Adams methods are for equations that are not stiff, which a Runge–Kutta pair solves to the same tolerances.
static ADAMS: &Kernel = &ODE_RK45;

pub(super) fn register(registry: &mut Registry) {
    let methods =
        [("rk45", &ODE_RK45, LOOSE), ("ckrk", &ODE_CKRK, LOOSE), ("adams", ADAMS, TIGHT), ("bdf", &ODE_BDF, TIGHT)];
    for (method, kernel, defaults) in methods {
        registry.define(format!("ode_{method}"), "", move |call| {
            ode(call, kernel, defaults.map(|x| call.b.real(x)), &call.args[3..])
        });
        registry
            .define(format!("ode_{method}_tol"), "", move |call| ode(call, kernel, controls(call, 3), &call.args[6..]));
    }
    let packed =
        [("", &ODE_RK45, LOOSE), ("_rk45", &ODE_RK45, LOOSE), ("_adams", ADAMS, TIGHT), ("_bdf", &ODE_BDF, TIGHT)];
    for (suffix, kernel, defaults) in packed {
        registry.define(format!("integrate_ode{suffix}"), "", move |call| {
            let controls = if call.args.len() > 6 { controls(call, 6) } else { defaults.map(|x| call.b.real(x)) };
            ode(call, kernel, controls, &call.args[3..6])
        });
    }
    registry.define("ode_adjoint_tol_ctl", "", adjoint);
    registry.define("dae", "", |call| dae(call, TIGHT.map(|x| call.b.real(x)), &call.args[4..]));
    registry.define("dae_tol", "", |call| dae(call, controls(call, 4), &call.args[7..]));
}

/// The controls that start at argument `first`, checked.
fn controls<'a>(call: &Call<'a>, first: usize) -> Controls<'a> {
    super::controls(call, first, ["the relative tolerance", "the absolute tolerance"], Domain::PositiveFinite)
}

/// An initial value problem whose arguments have been checked.
struct Problem<'a> {
    closure: Closure<'a>,
    /// The initial state, the initial time and the output times.
    inputs: [Input<'a>; 3],
}

impl<'a> Problem<'a> {
    fn new(call: &Call<'a>, inputs: [&Operand<'a>; 3], variables: &[Variable], passed: &[Operand<'a>]) -> Self {
        let (cx, inputs) = (call.cx, inputs.map(Input::new));
        let [state, start, times] = inputs.each_ref().map(|input| &input.value);
        require_start(cx, "the initial state", state);
        require_times(cx, start.number().real(), times);
        let closure = Closure::new(call, variables, passed, state);
        closure.require_finite(cx);
        Self { closure, inputs }
    }

    fn ordinary(call: &Call<'a>, passed: &[Operand<'a>]) -> Self {
        Self::new(call, [0, 1, 2].map(|k| &call.args[k]), &[Variable::Coordinate, Variable::State], passed)
    }

    /// The state at each output time. `slope` is the initial one, for the kernel that takes it.
    fn solve(
        &self,
        cx: Context<'a>,
        kernel: &'static Kernel,
        controls: Controls<'a>,
        slope: Option<&Input<'a>>,
    ) -> Tensor<'a> {
        let [state, _, times] = &self.inputs;
        let inputs: Vec<_> = self.inputs.iter().chain(slope).collect();
        solve(cx, kernel, &self.closure, &controls, &inputs, &state.value.in_array(&times.value.dims))
    }
}

fn require_times<'a>(cx: Context<'a>, start: Real<'a>, times: &Tensor<'a>) {
    cx.require("the initial time", start, Domain::Finite);
    require_each(cx, "an output time", times, Domain::Finite);
    cx.fail_unless(times.dims[0].gt(0), "there must be at least one output time", &[]);
    (times.dims[0] - 1).times(|k| {
        let (earlier, later) = (times.real(&[k]), times.real(&[k + 1]));
        let text = "the output times must be in order, but {} comes before {}";
        cx.reject_unless(earlier.le(later), text, &[earlier.into(), later.into()]);
    });
    let first = times.real(&[cx.b.int(0)]);
    let text = "the initial time is {}, but must be before the first output time, {}";
    cx.reject_unless(start.lt(first), text, &[start.into(), first.into()]);
}

fn ode<'a>(call: &Call<'a>, kernel: &'static Kernel, controls: Controls<'a>, passed: &[Operand<'a>]) -> Val<'a> {
    Problem::ordinary(call, passed).solve(call.cx, kernel, controls, None).into()
}

fn dae<'a>(call: &Call<'a>, controls: Controls<'a>, passed: &[Operand<'a>]) -> Val<'a> {
    let variables = [Variable::Coordinate, Variable::State, Variable::State];
    let problem = Problem::new(call, [0, 2, 3].map(|k| &call.args[k]), &variables, passed);
    let slope = Input::new(&call.args[1]);
    require_start(call.cx, "the initial derivative", &slope.value);
    call.require_same_sizes(("the initial derivative", &slope.value), ("the initial state", call.tensor(0)));
    problem.solve(call.cx, &DAE, controls, Some(&slope)).into()
}

/// Finds derivatives by forward sensitivities, so the controls of the backward pass are only checked.
fn adjoint<'a>(call: &Call<'a>) -> Val<'a> {
    let (cx, problem) = (call.cx, Problem::ordinary(call, &call.args[14..]));
    let tolerances = [3, 4, 5, 6, 7, 8].map(|k| call.tensor(k).reusable());
    for tolerance in &tolerances {
        require_each(cx, "a tolerance", tolerance, Domain::PositiveFinite);
        if !tolerance.is_scalar() {
            cx.require_same_sizes(("the vector of tolerances", tolerance), ("the initial state", call.tensor(0)));
        }
    }
    cx.require("max_num_steps", call.int(9), Domain::Positive);
    cx.require("num_steps_between_checkpoints", call.int(10), Domain::Positive);
    for (k, name) in (11..).zip(["interpolation_polynomial", "solver_forward", "solver_backward"]) {
        let choice = call.int(k);
        cx.fail_unless(
            choice.eq(1) | choice.eq(2),
            format_args!("{name} is {{}}, but must be 1 or 2"),
            &[choice.into()],
        );
    }
    let (absolute, least) = (&tolerances[1], cx.b.cell(cx.b.real(f64::INFINITY)));
    absolute.for_each(|index| least.set(least.get().min(absolute.real(index))));
    let controls = [call.real(3), least.get(), call.real(9)];
    let states = Tensor::allocate(call.tensor(0).in_array(&call.tensor(2).dims));
    let solve_by = |kernel| states.assign(&problem.solve(cx, kernel, controls, None));
    call.int(12).eq(1).when_else(|| solve_by(ADAMS), || solve_by(&ODE_BDF));
    states.into()
}

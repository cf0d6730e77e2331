use std::f64::consts::PI;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use faer::c64;

use super::*;
use crate::Severity;
use crate::linalg::testing::{Analytic, Call, noise};

type UserFunction = fn(&[c64], &[f64]) -> Vec<c64>;

const TIGHT: [f64; 3] = [1e-10, 1e-10, 1e5];
const TIMES: [f64; 4] = [0.6, 1.25, 1.5, 3.0];
const ADAPTIVE: [&Kernel; 3] = [&ODE_RK45, &ODE_CKRK, &ODE_BDF];

/// A call with every flag set, whose result has so many `rows`.
fn call(kernel: &'static Kernel, function: UserFunction, inputs: &[&[f64]], rows: usize) -> Call {
    let columns = inputs[PARAMETERS].len() + inputs[OWN..][..kernel.ints].concat().len();
    let mut call = Call::new(kernel, &vec![1; kernel.ints], inputs, &[rows, rows * columns]);
    call.callback = Some(Analytic { function, is_differentiable: true });
    call
}

fn without_derivatives(call: &Call) -> Call {
    let callback = call.callback.map(|callback| Analytic { is_differentiable: false, ..callback });
    Call { callback, output_lengths: vec![call.output_lengths[0], 0], ..call.clone() }
}

/// Checks the result, both with derivatives and without.
#[track_caller]
fn check_result(call: &Call, expected: &[f64], tolerance: f64) {
    for call in [call, &without_derivatives(call)] {
        assert_abs_diff_eq!(call.run()[0][..], expected, epsilon = tolerance);
    }
}

fn check_derivatives(call: &Call) {
    for input in [PARAMETERS].into_iter().chain(OWN..OWN + call.ints.len()) {
        call.check_along(input, &noise(call.inputs[input].len(), input), 0, 1e-4);
    }
}

#[track_caller]
fn check_rejection(call: &Call, cause: &str) {
    for call in [call, &without_derivatives(call)] {
        let fault = call.try_run().unwrap_err();
        assert_eq!(fault.severity, Severity::Reject);
        assert!(fault.message.contains(cause), "{fault}");
    }
}

#[test]
fn odes_match_closed_forms() {
    let function: UserFunction = |x, fixed| vec![x[2], -x[4] * x[4] * x[1], -fixed[0] * x[5] * x[0] * x[3]];
    let exact = |t: f64| [(2.0 * (t - 0.5)).cos(), -2.0 * (2.0 * (t - 0.5)).sin(), (-0.3 * (t * t - 0.25)).exp()];
    for kernel in ADAPTIVE {
        let call = call(kernel, function, &[&[2.0, 0.3], &[2.0], &TIGHT, &[1.0, 0.0, 1.0], &[0.5], &TIMES], 12);
        check_result(&call, TIMES.map(exact).as_flattened(), 5e-8);
        check_derivatives(&call);
    }
}

#[test]
fn derivatives_of_sparse_and_dense_systems_of_any_size() {
    /// Each state feeds the next, at one of three rates. With a `coupling`, it also feels all the others.
    fn chain(x: &[c64], fixed: &[f64]) -> Vec<c64> {
        let (n, coupling) = (fixed[0] as usize, fixed[1]);
        let (y, rates) = x[1..].split_at(n);
        let field = coupling * y.iter().sum::<c64>();
        (0..n).map(|i| y[(i + n - 1) % n] - rates[i % 3] * y[i] * y[i] + field).collect()
    }
    for (n, coupling) in (1..=9).map(|n| (n, 0.0)).chain([(20, 0.0), (20, -0.05)]) {
        let start: Vec<f64> = (0..n).map(|i| 1.0 + 0.1 * i as f64).collect();
        let inputs: [&[f64]; 6] = [&[0.5, 1.0, 1.5], &[n as f64, coupling], &TIGHT, &start, &[0.0], &[0.1, 0.25]];
        let [explicit, implicit] = [&ODE_RK45, &ODE_BDF].map(|kernel| call(kernel, chain, &inputs, 2 * n));
        check_derivatives(&explicit);
        assert_abs_diff_eq!(explicit.run()[1][..], implicit.run()[1][..], epsilon = 1e-6);
    }
}

#[test]
fn outputs_may_repeat_and_start_at_the_initial_time() {
    let times = [0.0, 1.0, 1.0, 2.0_f64];
    for kernel in ADAPTIVE {
        let call = call(kernel, |x, _| vec![-x[1]], &[&[], &[], &TIGHT, &[1.0], &[0.0], &times], 4);
        check_result(&call, &times.map(|t| (-t).exp()), 1e-8);
    }
}

#[test]
fn unflagged_inputs_have_no_columns() {
    let mut call = call(&ODE_RK45, |x, _| vec![-x[2] * x[1]], &[&[0.7], &[], &TIGHT, &[1.0], &[0.0], &TIMES], 4);
    (call.ints, call.output_lengths[1]) = (vec![0, 0, 1], 4 * 5);
    call.check_along(OWN + 2, &noise(4, 0), 0, 1e-4);
}

#[test]
fn error_control_covers_the_derivatives() {
    // The state stays at zero, while its derivative in the parameter oscillates.
    for kernel in ADAPTIVE {
        let call =
            call(kernel, |x, _| vec![x[2] * (20.0 * x[0]).cos()], &[&[0.0], &[], &TIGHT, &[0.0], &[0.0], &[3.0]], 1);
        assert_abs_diff_eq!(call.run()[1][0], 60.0_f64.sin() / 20.0, epsilon = 1e-7);
    }
}

#[test]
fn a_forcing_that_switches_on_is_crossed() {
    let function: UserFunction = |x, _| vec![x[2] * f64::from(x[0].re > 1.0) - x[1]];
    for kernel in ADAPTIVE {
        let call = call(kernel, function, &[&[2.0], &[], &TIGHT, &[0.0], &[0.0], &[3.0]], 1);
        check_result(&call, &[2.0 * (1.0 - (-2.0_f64).exp())], 1e-7);
    }
}

/// The concentrations in Robertson's reactions at time 40.
const ROBERTSON: [f64; 3] = [0.715_827_068_7, 9.185_534_76e-6, 0.284_163_745_7];

fn robertson(y: &[c64], rate: c64) -> Vec<c64> {
    let (first, second) = (1e4 * y[1] * y[2] - 0.04 * rate * y[0], 3e7 * y[1] * y[1]);
    vec![first, -first - second, second]
}

#[test]
fn stiff_equations_take_few_steps() {
    let function: UserFunction = |x, _| robertson(&x[1..], x[4]);
    let inputs: [&[f64]; 6] = [&[1.0], &[], &[1e-9, 1e-11, 2000.0], &[1.0, 0.0, 0.0], &[0.0], &[40.0]];
    let stiff = call(&ODE_BDF, function, &inputs, 3);
    check_result(&stiff, &ROBERTSON, 1e-7);
    stiff.check_along(PARAMETERS, &[1.0], 0, 1e-3);
    check_rejection(&call(&ODE_RK45, function, &inputs, 3), "max_num_steps");
}

#[test]
fn a_stiff_dae_matches_its_ode() {
    let function: UserFunction = |x, _| {
        let rates = robertson(&x[1..], x[7]);
        vec![x[4] - rates[0], x[5] - rates[1], x[1] + x[2] + x[3] - 1.0]
    };
    let inputs: [&[f64]; 7] =
        [&[1.0], &[], &[1e-9, 1e-11, 2000.0], &[1.0, 0.0, 0.0], &[0.0], &[40.0], &[-0.04, 0.04, 0.0]];
    let call = call(&DAE, function, &inputs, 3);
    check_result(&call, &ROBERTSON, 1e-7);
    call.check_along(PARAMETERS, &[1.0], 0, 1e-3);
}

#[test]
fn a_dae_may_be_nonlinear_in_the_slope_and_have_parameters_in_its_constraint() {
    let function: UserFunction = |x, _| vec![(x[3] + x[2]).sinh(), x[2] - x[5] * x[1]];
    let call = call(&DAE, function, &[&[0.5], &[], &TIGHT, &[2.0, 1.0], &[0.0], &[3.0], &[-1.0, -0.5]], 2);
    let decay = (-1.5_f64).exp();
    check_result(&call, &[2.0 * decay, decay], 1e-8);
    let expected = [-6.0, -1.0, 1.0, 0.5, 0.0, 0.0].map(|factor| factor * decay);
    assert_abs_diff_eq!(call.run()[1][..], expected, epsilon = 1e-7);
}

#[test]
fn hopeless_odes_are_rejected() {
    let functions: [UserFunction; 2] = [|_, _| vec![f64::NAN.into()], |x, _| vec![x[1] * x[1]]];
    for kernel in ADAPTIVE {
        for function in functions {
            let call = call(kernel, function, &[&[], &[], &[1e-5, 1e-5, 1e8], &[1.0], &[0.0], &[2.0]], 1);
            check_rejection(&call, "cannot get past");
        }
        check_rejection(&call(kernel, functions[1], &[&[], &[], &TIGHT, &[1.0], &[0.0], &[f64::NAN]], 1), "in order");
    }
}

#[test]
fn algebraic_systems() {
    for kernel in [&SOLVE_NEWTON, &SOLVE_POWELL] {
        let system =
            |function, guess: &[f64]| call(kernel, function, &[&[2.0], &[], &[1e-3, 1e-6, 200.0], guess], guess.len());
        let valley = system(|x, _| vec![10.0 * (x[1] - x[0] * x[0]), x[2] - x[0]], &[-1.2, 1.0]);
        check_result(&valley, &[2.0, 4.0], 1e-10);
        check_derivatives(&valley);
        // Newton's full steps diverge from here.
        check_result(&system(|x, _| vec![(x[0] - x[1]).tanh()], &[5.0]), &[2.0], 1e-10);
        check_result(&system(|x, _| vec![1e15 * (x[0] * x[0] - x[1])], &[1.0]), &[2.0_f64.sqrt()], 1e-14);
        check_rejection(&system(|x, _| vec![x[0] * x[0] + x[1]], &[1.0]), "residual");
        check_rejection(&system(|_, _| vec![f64::NAN.into()], &[1.0]), "residual");
    }
}

fn integral(function: UserFunction, parameter: f64, a: f64, b: f64) -> Call {
    call(&INTEGRATE_1D, function, &[&[parameter], &[], &[1e-10], &[a], &[b]], 1)
}

#[test]
fn integrals_over_every_kind_of_range() {
    let infinity = f64::INFINITY;
    for (a, b) in [(0.5, 2.0), (-1.0, 2.0), (-1.0, infinity), (1.0, infinity), (-infinity, 0.5), (-infinity, infinity)]
    {
        let call = integral(|x, _| vec![(-x[2] * x[0] * x[0]).exp()], 1.0, a, b);
        check_result(&call, &[0.5 * PI.sqrt() * (libm::erf(b) - libm::erf(a))], 1e-12);
        check_derivatives(&call);
    }
    check_result(&integral(|x, _| vec![x[0]], 1.0, 2.0, 2.0), &[0.0], 0.0);
}

#[test]
fn the_complement_resolves_a_singular_end() {
    let call = integral(|x, _| vec![if x[0].re > 0.5 { x[1] } else { 1.0 - x[0] }.powc(x[2] - 1.0)], 0.1, 0.0, 1.0);
    let outputs = call.run();
    assert_relative_eq!(outputs[0][0], 10.0, max_relative = 1e-10);
    assert_relative_eq!(outputs[1][0], -100.0, max_relative = 1e-10);
}

#[test]
fn overflow_in_a_tail_is_harmless() {
    check_result(&integral(|x, _| vec![x[0].powi(4) * (-x[2] * x[0]).exp()], 1.0, 0.0, f64::INFINITY), &[24.0], 1e-10);
}

#[test]
fn bad_integrals_are_rejected() {
    check_rejection(&integral(|x, _| vec![x[2] / x[0]], 1.0, 0.0, 1.0), "tolerance");
    check_rejection(&integral(|_, _| vec![f64::NAN.into()], 1.0, 0.0, 1.0), "not finite");
    check_rejection(&integral(|x, _| vec![x[0]], 1.0, 1.0, 0.0), "interval");
}

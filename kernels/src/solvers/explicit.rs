//! Explicit Runge–Kutta methods.

use std::{array, mem};

use super::initial_value::{Form, Limits, Problem, check_step, solve};
use super::solver;
use crate::linalg::scratch::Scratch;
use crate::linalg::vector::{column, column_mut, max_abs};
use crate::{Fault, Kernel};

/// Solves `y′ = f(t, y)` by Dormand and Prince's 5(4) pair, interpolating the outputs.
///
/// Ints: the flags of `y0`, `t0` and `times`. Inputs: `parameters`, `fixed`, `controls` (relative tolerance, absolute
/// tolerance, most steps between two outputs), `y0` (n), `t0` (1), `times` (T). Outputs: the states (n × T) and their
/// Jacobian. Callback: `x` is `(t, y, parameters)` and the value is `y′`.
pub static ODE_RK45: Kernel = solver("ode_rk45", 3, 3, |arguments| {
    solve(arguments, Form::Explicit, |problem, state| Stepper::new(&DORMAND_PRINCE, problem, state).adapt(problem))
});

/// As [`ODE_RK45`], by Cash and Karp's 5(4) pair, stepping onto each output time.
pub static ODE_CKRK: Kernel = solver("ode_ckrk", 3, 3, |arguments| {
    solve(arguments, Form::Explicit, |problem, state| Stepper::new(&CASH_KARP, problem, state).adapt(problem))
});

/// Stan's choice, as are the rules that resize a step, so that the two agree far within a loose tolerance.
const FIRST_STEP: f64 = 0.1;

struct Tableau {
    /// For each stage but the first: when it falls in the step, and its weights on the slopes before it.
    stages: &'static [(f64, &'static [f64])],
    /// The weights of the result. `None` if the last stage is at the result, and so is also the next step's first.
    result: Option<&'static [f64]>,
    /// The weights of the error estimate.
    error: &'static [f64],
    /// The weights of the quartic term that corrects Hermite interpolation, if outputs are interpolated.
    quartic: Option<&'static [f64]>,
}

static DORMAND_PRINCE: Tableau = Tableau {
    stages: &[
        (0.2, &[0.2]),
        (0.3, &[3.0 / 40.0, 9.0 / 40.0]),
        (0.8, &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0]),
        (8.0 / 9.0, &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0]),
        (1.0, &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0]),
        (1.0, &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0]),
    ],
    result: None,
    error: &[71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -1.0 / 40.0],
    quartic: Some(&[
        -12715105075.0 / 11282082432.0,
        0.0,
        87487479700.0 / 32700410799.0,
        -10690763975.0 / 1880347072.0,
        701980252875.0 / 199316789632.0,
        -1453857185.0 / 822651844.0,
        69997945.0 / 29380423.0,
    ]),
};

static CASH_KARP: Tableau = Tableau {
    stages: &[
        (0.2, &[0.2]),
        (0.3, &[3.0 / 40.0, 9.0 / 40.0]),
        (0.6, &[0.3, -0.9, 1.2]),
        (1.0, &[-11.0 / 54.0, 2.5, -70.0 / 27.0, 35.0 / 27.0]),
        (0.875, &[1631.0 / 55296.0, 175.0 / 512.0, 575.0 / 13824.0, 44275.0 / 110592.0, 253.0 / 4096.0]),
    ],
    result: Some(&[37.0 / 378.0, 0.0, 250.0 / 621.0, 125.0 / 594.0, 0.0, 512.0 / 1771.0]),
    error: &[-277.0 / 64512.0, 0.0, 6925.0 / 370944.0, -6925.0 / 202752.0, -277.0 / 14336.0, 277.0 / 7084.0],
    quartic: None,
};

struct Stepper {
    tableau: &'static Tableau,
    time: f64,
    state: Scratch,
    /// The result of the step last tried.
    next: Scratch,
    /// A column for each stage.
    slopes: Scratch,
    work: Scratch,
    zeros: Scratch,
}

impl Stepper {
    fn new(tableau: &'static Tableau, problem: &Problem, state: Scratch) -> Self {
        let [next, slopes, work, zeros] =
            [1, tableau.stages.len() + 1, 1, 1].map(|columns| Scratch::zeros(columns * state.len()));
        Self { tableau, time: problem.initial_time, state, next, slopes, work, zeros }
    }

    fn find_first_slope(&mut self, problem: &mut Problem) -> Result<(), Fault> {
        problem.slope(self.time, &self.state, &mut self.slopes[..self.state.len()])
    }

    fn try_step(&mut self, problem: &mut Problem, step: f64) -> Result<(), Fault> {
        for &(fraction, weights) in self.tableau.stages {
            combine(&mut self.next, &self.state, step, weights, &self.slopes);
            let slope = column_mut(&mut self.slopes, self.state.len(), weights.len());
            problem.slope(self.time + fraction * step, &self.next, slope)?;
        }
        if let Some(weights) = self.tableau.result {
            combine(&mut self.next, &self.state, step, weights, &self.slopes);
        }
        Ok(())
    }

    fn adapt(&mut self, problem: &mut Problem) -> Result<(), Fault> {
        let (limits, times) = (Limits::of(problem), problem.times);
        let (mut proposal, mut steps, mut index) = (FIRST_STEP.max(self.time.abs() * 1e-12), 0, 0);
        self.find_first_slope(problem)?;
        while let Some(&target) = times.get(index) {
            if target == self.time {
                problem.record(index, &self.state)?;
                (index, steps) = (index + 1, 0);
                continue;
            }
            limits.check_count(steps, target)?;
            let barrier = if self.tableau.quartic.is_some() { problem.final_time() } else { target };
            let (step, end) = (proposal.min(barrier - self.time), barrier.min(self.time + proposal));
            check_step(self.time, step)?;
            self.try_step(problem, step)?;
            let error = self.error(step, limits);
            if error > 1.0 || error.is_nan() {
                proposal = step * (0.9 / error.cbrt()).max(0.2);
                continue;
            }
            steps += 1;
            while let Some(quartic) = self.tableau.quartic
                && times[index] < end
            {
                self.interpolate(quartic, (times[index] - self.time) / step, step);
                problem.record(index, &self.work)?;
                (index, steps) = (index + 1, 0);
            }
            if error < 0.5 {
                proposal = proposal.max(step * 0.9 * error.powf(-0.2).min(5.0));
            }
            self.accept(problem, end)?;
        }
        Ok(())
    }

    fn accept(&mut self, problem: &mut Problem, end: f64) -> Result<(), Fault> {
        self.time = end;
        mem::swap(&mut self.state, &mut self.next);
        if self.tableau.result.is_some() {
            return self.find_first_slope(problem);
        }
        self.slopes.copy_within(self.tableau.stages.len() * self.state.len().., 0);
        Ok(())
    }

    /// The largest ratio of estimated error to tolerance, derivatives included.
    fn error(&mut self, step: f64, limits: Limits) -> f64 {
        combine(&mut self.work, &self.zeros, step, self.tableau.error, &self.slopes);
        let sizes = self.state.iter().zip(&*self.slopes).map(|(value, slope)| value.abs() + step * slope.abs());
        max_abs(self.work.iter().zip(sizes).map(|(error, size)| error / limits.tolerance(size)))
    }

    /// Writes to `work` the state at `fraction` of the step last tried.
    fn interpolate(&mut self, quartic: &[f64], fraction: f64, step: f64) {
        combine(&mut self.work, &self.zeros, step, quartic, &self.slopes);
        let last_slope = column(&self.slopes, self.state.len(), self.tableau.stages.len());
        for (i, value) in self.work.iter_mut().enumerate() {
            let change = self.next[i] - self.state[i];
            let quadratic = step * self.slopes[i] - change;
            let cubic = change - step * last_slope[i] - quadratic;
            let bend = quadratic + fraction * (cubic + (1.0 - fraction) * *value);
            *value = self.state[i] + fraction * (change + (1.0 - fraction) * bend);
        }
    }
}

/// `result = base + step · slopes · weights`, in one pass.
fn combine(result: &mut [f64], base: &[f64], step: f64, weights: &[f64], slopes: &[f64]) {
    let combine = match weights.len() {
        1 => combine_first::<1>,
        2 => combine_first::<2>,
        3 => combine_first::<3>,
        4 => combine_first::<4>,
        5 => combine_first::<5>,
        6 => combine_first::<6>,
        _ => combine_first::<7>,
    };
    combine(result, base, step, weights, slopes);
}

fn combine_first<const N: usize>(result: &mut [f64], base: &[f64], step: f64, weights: &[f64], slopes: &[f64]) {
    let base = &base[..result.len()];
    let weights: [f64; N] = array::from_fn(|j| step * weights[j]);
    let slopes: [&[f64]; N] = array::from_fn(|j| column(slopes, result.len(), j));
    for i in 0..result.len() {
        result[i] = (0..N).fold(base[i], |sum, j| sum + weights[j] * slopes[j][i]);
    }
}

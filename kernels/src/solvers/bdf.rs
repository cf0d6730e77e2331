//! Backward differentiation formulas of variable step and order, for stiff and for implicit equations.
//!
//! Each step solves `F(t, y, y′) = 0` for the state by Newton's method, where an explicit equation has `F = y′ − f`.
//! The equations of the derivatives are linear, so they are then solved outright with the Jacobian at the new state.

use super::differences::{Differences, MAX_ORDER};
use super::function::INCREMENT;
use super::initial_value::{Form, Limits, Problem, check_step, solve};
use super::{OWN, solver};
use crate::linalg::lu::Lu;
use crate::linalg::scratch::Scratch;
use crate::linalg::vector::{add_scaled, max_abs, scale};
use crate::{Fault, Kernel};

/// As [`ODE_RK45`](super::ODE_RK45), for stiff equations.
pub static ODE_BDF: Kernel = solver("ode_bdf", 3, 3, |arguments| {
    solve(arguments, Form::Explicit, true, |problem, state| {
        let (n, mut slope) = (problem.n, Scratch::zeros(state.len()));
        problem.move_to(problem.initial_time, &state);
        if state.len() == n {
            problem.function.evaluate()?
        } else {
            problem.function.differentiate()?
        }
        slope[..n].copy_from_slice(&problem.function.value);
        problem.find_changes(&state[n..], &mut slope[n..]);
        Integrator::new(problem, &state, &slope).run()
    })
});

/// Solves `F(t, y, y′) = 0`, of index at most 1, from consistent initial values.
///
/// Ints: the flag of `y0`. Inputs: `parameters`, `fixed`, `controls` (relative tolerance, absolute tolerance, most
/// steps between two outputs), `y0` (n), `t0` (1), `times` (T), `y′0` (n). Outputs: the states (n × T) and their
/// Jacobian. Callback: `x` is `(t, y, y′, parameters)` and the value is `F`.
/// The equations determine `y′0`, so it only starts the first iteration and has no derivative.
pub static DAE: Kernel = solver("dae", 1, 4, |arguments| {
    let slope = arguments.inputs[OWN + 3];
    solve(arguments, Form::Implicit, true, |problem, state| Integrator::new(problem, &state, slope).run())
});

const NEWTON_ITERATIONS: usize = 4;
/// The share of the tolerance that an unfinished Newton iteration may use up.
const NEWTON_TOLERANCE: f64 = 0.1;
/// Steps aim this far below the tolerance, so that few fail.
const CAUTION: f64 = 6.0;
const MAX_GROWTH: f64 = 10.0;
/// The initial derivatives of an implicit problem need not satisfy its constraints, and take so many steps to settle.
const SETTLING_STEPS: u64 = 2;

struct Integrator<'p, 'a> {
    problem: &'p mut Problem<'a>,
    limits: Limits,
    time: f64,
    steps: u64,
    history: Differences,
    /// The prediction of the augmented state, its slope, and how far from it the step ends.
    value: Scratch,
    slope: Scratch,
    correction: Scratch,
    /// The reciprocal of each entry's tolerance.
    weights: Scratch,
    work: Scratch,
    /// `∂F/∂y′ + lag · ∂F/∂y`, factored, and the lag that it is for.
    matrix: Lu,
    factored_lag: f64,
    /// How much each Newton iteration has lately shrunk the next.
    contraction: f64,
}

impl<'p, 'a> Integrator<'p, 'a> {
    fn new(problem: &'p mut Problem<'a>, state: &[f64], initial_slope: &[f64]) -> Self {
        let time = problem.initial_time;
        let first_output = problem.times.iter().find(|&&output| output > time).unwrap_or(&time);
        let step = (1e-6 * (first_output - time)).max(1e-13 * time.abs()).max(f64::MIN_POSITIVE);
        let [value, slope, correction, weights, work] = [state.len(); 5].map(Scratch::zeros);
        Self {
            limits: Limits::of(problem),
            time,
            steps: 0,
            history: Differences::new(state, initial_slope, step),
            value,
            slope,
            correction,
            weights,
            work,
            matrix: Lu::with_order(problem.n),
            factored_lag: f64::NAN,
            contraction: 1.0,
            problem,
        }
    }

    fn run(&mut self) -> Result<(), Fault> {
        self.predict();
        self.linearise(self.time + self.history.step)?;
        let mut steady_steps = 0;
        for (index, &target) in self.problem.times.iter().enumerate() {
            let steps_before = self.steps;
            while self.time < target {
                self.limits.check_count(self.steps - steps_before, target)?;
                // The differences that choose the order mean something only after enough equal steps.
                if steady_steps > self.history.order {
                    self.choose_step_and_order();
                    steady_steps = 0;
                }
                steady_steps = if self.step()? == 0 { steady_steps + 1 } else { 1 };
            }
            self.history.interpolate(target - self.time, &mut self.work);
            self.problem.record(index, &self.work)?;
        }
        Ok(())
    }

    /// Takes one step, and returns how many tries failed first.
    fn step(&mut self) -> Result<usize, Fault> {
        for (weight, value) in self.weights.iter_mut().zip(self.history.difference(0)) {
            *weight = self.limits.tolerance(value.abs()).recip();
        }
        let final_time = self.problem.final_time();
        let mut end = self.time + self.history.step;
        if end >= final_time {
            self.history.resize(final_time - self.time);
            end = final_time;
        }
        let mut failures = 0;
        loop {
            let error = self.try_step(end)?;
            if error <= 1.0 {
                self.history.advance(&self.correction);
                (self.time, self.steps) = (end, self.steps + 1);
                return Ok(failures);
            }
            failures += 1;
            let step = self.history.step * growth(error, self.history.order).max(0.2);
            check_step(self.time, step)?;
            if failures > 1 {
                self.history.order = (self.history.order - 1).max(1);
            }
            self.history.resize(step);
            self.contraction = 1.0;
            end = self.time + step;
        }
    }

    /// Finds the correction, and returns the ratio of its error to the tolerance: infinite if there is none.
    fn try_step(&mut self, end: f64) -> Result<f64, Fault> {
        self.predict();
        if !self.correct_state(end)? {
            self.predict();
            self.linearise(end)?;
            self.contraction = 1.0;
            if !self.correct_state(end)? {
                return Ok(f64::INFINITY);
            }
        }
        let (n, order) = (self.problem.n, self.history.order);
        let error = self.error(&self.correction[..n], order);
        if error > 1.0 || self.correction.len() == n {
            return Ok(error);
        }
        self.correct_derivatives(end)?;
        Ok(self.error(&self.correction, order))
    }

    fn predict(&mut self) {
        self.history.predict(&mut self.value, &mut self.slope);
        self.correction.fill(0.0);
    }

    /// Moves the function to the corrected state.
    fn move_to(&mut self, time: f64) {
        let (n, rate) = (self.problem.n, self.history.lag().recip());
        self.problem.move_to(time, &self.value);
        let x = &mut self.problem.function.x[1..];
        add_scaled(x, 1.0, &self.correction[..n]);
        if self.problem.form == Form::Implicit {
            (0..n).for_each(|i| x[n + i] = self.slope[i] + rate * self.correction[i]);
        }
    }

    fn linearise(&mut self, time: f64) -> Result<(), Fault> {
        self.move_to(time);
        self.factored_lag = f64::NAN;
        let (n, absolute) = (self.problem.n, self.limits.absolute);
        match self.problem.form {
            Form::Explicit => self.problem.function.linearise(1..1 + n, |_| absolute),
            Form::Implicit => {
                // A constraint adds up states of all sizes, and must still notice the increment of a small one.
                let least = absolute.max(1e-13 * max_abs(self.value[..n].iter().copied()));
                self.problem.function.linearise(1..1 + 2 * n, |j| if j <= n { least } else { INCREMENT })
            }
        }
    }

    fn factor(&mut self) {
        let (Problem { function, form, n, .. }, lag) = (&*self.problem, self.history.lag());
        if self.factored_lag != lag {
            self.factored_lag = lag;
            self.matrix.refactor(|i, j| match form {
                Form::Explicit => f64::from(i == j) - lag * function.gradient(i)[1 + j],
                Form::Implicit => function.gradient(i)[1 + n + j] + lag * function.gradient(i)[1 + j],
            });
        }
    }

    /// Iterates with the last Jacobian, and tells whether that converged.
    fn correct_state(&mut self, time: f64) -> Result<bool, Fault> {
        let (n, lag) = (self.problem.n, self.history.lag());
        self.factor();
        let mut previous = f64::INFINITY;
        for iteration in 0..NEWTON_ITERATIONS {
            self.move_to(time);
            self.problem.function.evaluate()?;
            for (i, value) in self.problem.function.value.iter().enumerate() {
                self.work[i] = match self.problem.form {
                    Form::Explicit => lag * (value - self.slope[i]) - self.correction[i],
                    Form::Implicit => -lag * value,
                };
            }
            self.matrix.solve(&mut self.work[..n], 1);
            add_scaled(&mut self.correction, 1.0, &self.work[..n]);
            let size = self.norm(&self.work[..n]);
            if !size.is_finite() || size > 2.0 * previous {
                break;
            }
            if iteration > 0 {
                self.contraction = (0.3 * self.contraction).max(size / previous).min(1.0);
            }
            if size * self.contraction <= NEWTON_TOLERANCE {
                return Ok(true);
            }
            previous = size;
        }
        Ok(false)
    }

    fn correct_derivatives(&mut self, time: f64) -> Result<(), Fault> {
        self.linearise(time)?;
        self.factor();
        let (n, lag) = (self.problem.n, self.history.lag());
        let (slopes, residuals) = (&self.slope[n..], &mut self.correction[n..]);
        self.problem.find_changes(&self.value[n..], residuals);
        match self.problem.form {
            Form::Explicit => residuals.iter_mut().zip(slopes).for_each(|(it, slope)| *it = lag * (*it - slope)),
            Form::Implicit => {
                self.problem.function.add_changes(1 + n, slopes, residuals);
                scale(residuals, -lag);
            }
        }
        self.matrix.solve(residuals, slopes.len() / n);
        Ok(())
    }

    /// The largest weighted root mean square among the columns of an augmented state.
    fn norm(&self, augmented: &[f64]) -> f64 {
        let n = self.problem.n;
        let columns = augmented.chunks_exact(n).zip(self.weights.chunks_exact(n));
        let squares = columns.map(|(x, weights)| x.iter().zip(weights).map(|(x, weight)| (x * weight).powi(2)).sum());
        (max_abs(squares) / n as f64).sqrt()
    }

    /// The ratio to the tolerance of the error at `order`, from the difference of the next order.
    fn error(&self, difference: &[f64], order: usize) -> f64 {
        let is_settling = self.problem.form == Form::Implicit && self.steps < SETTLING_STEPS;
        self.norm(if is_settling { &difference[..self.problem.n] } else { difference }) / (order + 1) as f64
    }

    fn choose_step_and_order(&mut self) {
        let current = self.history.order;
        let growth_at = |order| (order, growth(self.error(self.history.difference(order + 1), order), order));
        let neighbours = [current - 1, current + 1].into_iter().filter(|order| (1..=MAX_ORDER).contains(order));
        let (order, growth) = neighbours
            .map(growth_at)
            .fold(growth_at(current), |best, other| if other.1 > best.1 { other } else { best });
        self.history.order = order;
        // Doubt creeps back, so that the contraction is measured again before long.
        self.contraction = (2.0 * self.contraction).min(1.0);
        if !(0.9..1.2).contains(&growth) {
            self.history.resize(self.history.step * growth.max(0.5));
            self.contraction = (self.contraction * growth.max(1.0)).min(1.0);
        }
    }
}

/// The factor on the step that would bring `error` to its aim.
fn growth(error: f64, order: usize) -> f64 {
    if error.is_nan() { 0.0 } else { (CAUTION * error).powf(-1.0 / (order + 1) as f64).min(MAX_GROWTH) }
}

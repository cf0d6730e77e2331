//! What all integrators of initial value problems share.
//!
//! They advance an *augmented state*: the state, then its derivative in each parameter, in each initial value if those
//! are flagged, and in the initial time if that is.

use super::function::Function;
use super::{CONTROLS, OWN, PARAMETERS};
use crate::linalg::operands::each_mut;
use crate::linalg::scratch::{Scratch, require_room};
use crate::linalg::vector::{add_scaled, column_mut};
use crate::{Arguments, Fault};

/// No integrator keeps more arrays of the length of the augmented state.
const COPIES_OF_STATE: usize = 16;

/// Whether the user's function is `y′ = f(t, y)` or `0 = F(t, y, y′)`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Explicit,
    Implicit,
}

pub(super) struct Problem<'a> {
    pub function: Function<'a>,
    pub form: Form,
    /// The length of the state.
    pub n: usize,
    /// How many of the derivatives in the augmented state are in parameters.
    pub parameters: usize,
    pub controls: &'a [f64],
    pub initial_time: f64,
    pub times: &'a [f64],
    varies_times: bool,
    states: &'a mut [f64],
    jacobian: &'a mut [f64],
}

/// Sets up the problem, and has `integrate` record every output from the initial augmented state.
///
/// A method that `is_stiff` needs the Jacobian even where nothing is differentiated.
pub(super) fn solve(
    arguments: Arguments,
    form: Form,
    is_stiff: bool,
    integrate: impl FnOnce(&mut Problem, Scratch) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let Arguments { ints, inputs, outputs, callback, .. } = arguments;
    let [states, jacobian] = each_mut(outputs);
    jacobian.fill(0.0);
    if states.is_empty() {
        return Ok(());
    }
    let (initial_state, initial_time, times) = (inputs[OWN], inputs[OWN + 1][0], inputs[OWN + 2]);
    if !(times.is_sorted() && initial_time <= times[0] && (times[times.len() - 1] - initial_time).is_finite()) {
        return Err(Fault::reject("the output times must be finite and in order, and none before the initial time"));
    }
    let n = initial_state.len();
    let variables = if form == Form::Explicit { 1 + n } else { 1 + 2 * n };
    let mut function = Function::new(callback.map(|callback| callback as _), inputs, variables, n);
    let is_differentiable = function.is_differentiable();
    let [varies_state, varies_start, varies_times] =
        [0, 1, 2].map(|flag| is_differentiable && ints.get(flag).is_some_and(|&flag| flag != 0));
    let parameters = if is_differentiable { inputs[PARAMETERS].len() } else { 0 };

    let columns = 1 + parameters + usize::from(varies_state) * n + usize::from(varies_start);
    require_room(COPIES_OF_STATE * n, columns)?;
    if is_stiff || columns > 1 {
        function = function.with_jacobian()?;
    }
    let mut augmented = Scratch::zeros(n * columns);
    augmented[..n].copy_from_slice(initial_state);
    if varies_state {
        (0..n).for_each(|i| augmented[i + (1 + parameters + i) * n] = 1.0);
    }
    if varies_start {
        function.x[0] = initial_time;
        function.x[1..=n].copy_from_slice(initial_state);
        function.evaluate()?;
        add_scaled(column_mut(&mut augmented, n, columns - 1), -1.0, &function.value);
    }
    let controls = inputs[CONTROLS];
    let mut problem =
        Problem { function, form, n, parameters, controls, initial_time, times, varies_times, states, jacobian };
    integrate(&mut problem, augmented)
}

impl Problem<'_> {
    pub fn final_time(&self) -> f64 {
        self.times[self.times.len() - 1]
    }

    /// Sets the time and state at which the function is next called.
    #[inline]
    pub fn move_to(&mut self, time: f64, augmented: &[f64]) {
        self.function.x[0] = time;
        self.function.x[1..=self.n].copy_from_slice(&augmented[..self.n]);
    }

    /// Writes how the function changes with each of the `derivatives` of the state, by the Jacobian last found.
    #[inline]
    pub fn find_changes(&self, derivatives: &[f64], changes: &mut [f64]) {
        let (forced, free) = changes.split_at_mut(self.parameters * self.n);
        self.function.write_jacobian(self.function.x.len() - self.parameters, forced);
        if !free.is_empty() {
            free.fill(0.0);
        }
        self.function.add_changes(1, derivatives, changes);
    }

    /// Writes out the augmented state at the output time with this `index`.
    pub fn record(&mut self, index: usize, augmented: &[f64]) -> Result<(), Fault> {
        let (n, rows) = (self.n, self.states.len());
        column_mut(self.states, n, index).copy_from_slice(&augmented[..n]);
        for (j, derivative) in augmented[n..].chunks_exact(n).enumerate() {
            self.jacobian[j * rows + index * n..][..n].copy_from_slice(derivative);
        }
        if self.varies_times {
            self.move_to(self.times[index], augmented);
            self.function.evaluate()?;
            let j = augmented.len() / n - 1 + index;
            self.jacobian[j * rows + index * n..][..n].copy_from_slice(&self.function.value);
        }
        Ok(())
    }
}

/// The controls of an adaptive integrator.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub relative: f64,
    pub absolute: f64,
    max_steps: f64,
}

impl Limits {
    pub fn of(problem: &Problem) -> Self {
        Self { relative: problem.controls[0], absolute: problem.controls[1], max_steps: problem.controls[2] }
    }

    /// The error allowed in a quantity of this size.
    #[inline]
    pub fn tolerance(self, size: f64) -> f64 {
        self.absolute + self.relative * size
    }

    /// Rejects if no further step may be taken towards the output time `target`.
    #[inline]
    pub fn check_count(self, steps: u64, target: f64) -> Result<(), Fault> {
        if steps as f64 >= self.max_steps {
            let message = format!("the solver took max_num_steps = {steps} steps without reaching time {target}");
            return Err(Fault::reject(message));
        }
        Ok(())
    }
}

/// Rejects if `step` is too small to advance `time`.
#[inline]
pub(super) fn check_step(time: f64, step: f64) -> Result<(), Fault> {
    if step.is_normal() && time + step > time {
        return Ok(());
    }
    Err(Fault::reject(format!(
        "the solver cannot get past time {time}: the equations are not finite there, or no step meets the tolerances"
    )))
}

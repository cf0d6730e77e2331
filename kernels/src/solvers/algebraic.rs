//! Roots of algebraic systems, differentiated by the implicit function theorem.

use super::function::{Function, INCREMENT};
use super::{CONTROLS, OWN, solver};
use crate::linalg::lu::Lu;
use crate::linalg::operands::each_mut;
use crate::linalg::scratch::Scratch;
use crate::linalg::vector::{add_scaled, dot, max_abs, scale};
use crate::{Arguments, Fault, Kernel};

/// Solves `f(y) = 0` by Newton's method with a backtracking line search.
///
/// No ints. Inputs: `parameters`, `fixed`, `controls` (relative tolerance on the last step, tolerance on the norm of
/// `f`, most steps), `guess` (n). Outputs: the root (n) and its Jacobian. Callback: `x` is `(y, parameters)`.
pub static SOLVE_NEWTON: Kernel = solver("solve_newton", 0, 1, |arguments| run(arguments, Search::along_line));

/// As [`SOLVE_NEWTON`], by Powell's dogleg in a trust region.
pub static SOLVE_POWELL: Kernel = solver("solve_powell", 0, 1, |arguments| run(arguments, Search::along_dogleg));

/// The share of the promised decrease that a step must deliver.
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// After so many halvings a step is lost in rounding.
const MAX_HALVINGS: i32 = 100;

/// Moves to a better point, or tells that it found none.
type Strategy = fn(&mut Search, &mut Function) -> Result<bool, Fault>;

struct Search {
    point: Scratch,
    /// The function's value at the point.
    residual: Scratch,
    /// Newton's step from the point, which is not finite if the Jacobian is singular.
    newton: Scratch,
    radius: f64,
}

fn norm(x: &[f64]) -> f64 {
    dot(x, x).sqrt()
}

fn run(arguments: Arguments, strategy: Strategy) -> Result<(), Fault> {
    let [root, jacobian] = each_mut(arguments.outputs);
    let (guess, controls) = (arguments.inputs[OWN], arguments.inputs[CONTROLS]);
    let (step_tolerance, tolerance, max_steps) = (controls[0], controls[1], controls[2] as u64);
    let n = guess.len();
    jacobian.fill(0.0);
    if n == 0 {
        return Ok(());
    }
    let mut function =
        Function::new(arguments.callback.map(|callback| callback as _), arguments.inputs, n, n).with_jacobian()?;
    let mut matrix = Lu::with_order(n);
    let [point, residual, newton] = [guess; 3].map(Scratch::copy_of);
    let mut search = Search { point, residual, newton, radius: 100.0 * norm(guess).max(1.0) };
    for steps in 0.. {
        search.linearise(&mut function, &mut matrix)?;
        let (distance, step, size) = (norm(&search.residual), norm(&search.newton), norm(&search.point));
        // A step lost in rounding marks a root of equations so large that no residual is small.
        if (distance <= tolerance && step <= step_tolerance * (1.0 + size)) || step <= 4.0 * f64::EPSILON * size {
            search.try_move(&mut function, 1.0, distance * distance)?;
            break;
        }
        if steps < max_steps && strategy(&mut search, &mut function)? {
            continue;
        }
        if distance <= tolerance {
            break;
        }
        let cause = if steps < max_steps { "could make no more progress" } else { "reached max_num_steps" };
        return Err(Fault::reject(format!(
            "the algebraic solver {cause} with a residual of norm {distance:e}, above the tolerance {tolerance:e}"
        )));
    }
    root.copy_from_slice(&search.point);
    if function.is_differentiable() && !jacobian.is_empty() {
        search.linearise(&mut function, &mut matrix)?;
        function.write_jacobian(n, jacobian);
        scale(jacobian, -1.0);
        matrix.solve(jacobian, jacobian.len() / n);
    }
    Ok(())
}

impl Search {
    fn linearise(&mut self, function: &mut Function, matrix: &mut Lu) -> Result<(), Fault> {
        let n = self.point.len();
        function.x[..n].copy_from_slice(&self.point);
        let size = max_abs(self.point.iter().copied());
        function.linearise(0..n, |_| INCREMENT * if size == 0.0 { 1.0 } else { size.min(1.0) })?;
        matrix.refactor(|i, j| function.gradient(i)[j]);
        self.residual.copy_from_slice(&function.value);
        self.newton.copy_from_slice(&function.value);
        scale(&mut self.newton, -1.0);
        matrix.solve(&mut self.newton, 1);
        Ok(())
    }

    /// The squared residual after `length` times `step`.
    fn probe(&self, function: &mut Function, length: f64, step: &[f64]) -> Result<f64, Fault> {
        function.x[..step.len()].copy_from_slice(&self.point);
        add_scaled(&mut function.x, length, step);
        function.evaluate()?;
        Ok(dot(&function.value, &function.value))
    }

    /// Takes `length` times Newton's step if that brings the squared residual below `bound`.
    fn try_move(&mut self, function: &mut Function, length: f64, bound: f64) -> Result<bool, Fault> {
        let is_better = self.probe(function, length, &self.newton)? < bound;
        if is_better {
            add_scaled(&mut self.point, length, &self.newton);
        }
        Ok(is_better)
    }

    fn along_line(&mut self, function: &mut Function) -> Result<bool, Fault> {
        if !norm(&self.newton).is_finite() {
            return self.along_dogleg(function);
        }
        let squared = dot(&self.residual, &self.residual);
        for length in (0..MAX_HALVINGS).map(|halvings| 0.5_f64.powi(halvings)) {
            if self.try_move(function, length, (1.0 - 2.0 * SUFFICIENT_DECREASE * length) * squared)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn along_dogleg(&mut self, function: &mut Function) -> Result<bool, Fault> {
        let n = self.point.len();
        let change = |function: &Function, i: usize, step: &[f64]| dot(function.gradient(i), step);
        // Cauchy's step: the least residual of the linear model along steepest descent.
        let [mut cauchy, mut step] = [n; 2].map(Scratch::zeros);
        (0..n).for_each(|i| add_scaled(&mut cauchy, -self.residual[i], function.gradient(i)));
        let length = dot(&cauchy, &cauchy) / (0..n).map(|i| change(function, i, &cauchy).powi(2)).sum::<f64>();
        if !length.is_finite() {
            return Ok(false);
        }
        scale(&mut cauchy, length);

        let squared = dot(&self.residual, &self.residual);
        for _ in 0..MAX_HALVINGS {
            self.dogleg(&cauchy, &mut step);
            let modelled: f64 = (0..n).map(|i| (self.residual[i] + change(function, i, &step)).powi(2)).sum();
            let (promised, delivered) = (squared - modelled, squared - self.probe(function, 1.0, &step)?);
            let is_better = delivered > SUFFICIENT_DECREASE * promised.abs();
            if !is_better || delivered < 0.1 * promised {
                self.radius = 0.5 * norm(&step);
            } else if delivered > 0.5 * promised {
                self.radius = self.radius.max(2.0 * norm(&step));
            }
            if is_better {
                add_scaled(&mut self.point, 1.0, &step);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Writes the farthest point within the radius on the path through Cauchy's step to Newton's.
    fn dogleg(&self, cauchy: &[f64], step: &mut [f64]) {
        let (near, far) = (norm(cauchy), norm(&self.newton));
        if far <= self.radius {
            step.copy_from_slice(&self.newton);
        } else if near >= self.radius || !far.is_finite() {
            step.copy_from_slice(cauchy);
            scale(step, (self.radius / near).min(1.0));
        } else {
            step.copy_from_slice(&self.newton);
            add_scaled(step, -1.0, cauchy);
            let (along, room) = (dot(cauchy, step), (self.radius - near) * (self.radius + near));
            scale(step, room / (along + (along * along + dot(step, step) * room).sqrt()));
            add_scaled(step, 1.0, cauchy);
        }
    }
}

//! Explicit Runge–Kutta methods.

use std::array;

use pulp::bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Scalar, Simd, WithSimd};

use super::function::Function;
use super::initial_value::{Form, Limits, Problem, check_step, solve};
use super::track::{ENTRY, STAGES, Track, scaled};
use super::{sensitivities, solver};
use crate::dispatch::dispatch;
use crate::linalg::scratch::Scratch;
use crate::{Arguments, Fault, Kernel};

/// Solves `y′ = f(t, y)` by Dormand and Prince's 5(4) pair, interpolating the outputs.
///
/// Ints: the flags of `y0`, `t0` and `times`. Inputs: `parameters`, `fixed`, `controls` (relative tolerance, absolute
/// tolerance, most steps between two outputs), `y0` (n), `t0` (1), `times` (T). Outputs: the states (n × T) and their
/// Jacobian. Callback: `x` is `(t, y, parameters)` and the value is `y′`.
pub static ODE_RK45: Kernel = solver("ode_rk45", 3, 3, |arguments| run(arguments, &DORMAND_PRINCE));

/// As [`ODE_RK45`], by Cash and Karp's 5(4) pair, stepping onto each output time.
pub static ODE_CKRK: Kernel = solver("ode_ckrk", 3, 3, |arguments| run(arguments, &CASH_KARP));

/// Stan's choice, as are the rules that resize a step, so that the two agree far within a loose tolerance.
const FIRST_STEP: f64 = 0.1;

/// A method whose last stage is at the result, and so is also the next step's first.
struct Tableau {
    /// For each stage but the first: when it falls in the step, and its weights on the slopes before it.
    stages: [(f64, &'static [f64]); STAGES - 1],
    /// The weights of the error estimate.
    error: [f64; STAGES],
    /// The weights of the quartic term that corrects Hermite interpolation, if outputs are interpolated.
    quartic: Option<[f64; STAGES]>,
}

static DORMAND_PRINCE: Tableau = Tableau {
    stages: [
        (0.2, &[0.2]),
        (0.3, &[3.0 / 40.0, 9.0 / 40.0]),
        (0.8, &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0]),
        (8.0 / 9.0, &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0]),
        (1.0, &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0]),
        (1.0, &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0]),
    ],
    error: [71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -1.0 / 40.0],
    quartic: Some([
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
    stages: [
        (0.2, &[0.2]),
        (0.3, &[3.0 / 40.0, 9.0 / 40.0]),
        (0.6, &[0.3, -0.9, 1.2]),
        (1.0, &[-11.0 / 54.0, 2.5, -70.0 / 27.0, 35.0 / 27.0]),
        (0.875, &[1631.0 / 55296.0, 175.0 / 512.0, 575.0 / 13824.0, 44275.0 / 110592.0, 253.0 / 4096.0]),
        (1.0, &[37.0 / 378.0, 0.0, 250.0 / 621.0, 125.0 / 594.0, 0.0, 512.0 / 1771.0]),
    ],
    error: [-277.0 / 64512.0, 0.0, 6925.0 / 370944.0, -6925.0 / 202752.0, -277.0 / 14336.0, 277.0 / 7084.0, 0.0],
    quartic: None,
};

impl Tableau {
    /// The weights of the slopes in the change over `fraction` of a unit step, if outputs are interpolated.
    fn interpolation(&self, fraction: f64) -> Option<[f64; STAGES]> {
        let (quartic, (_, result)) = (self.quartic?, self.stages[STAGES - 2]);
        Some(array::from_fn(|j| {
            let change = result.get(j).copied().unwrap_or(0.0);
            let quadratic = f64::from(j == 0) - change;
            let cubic = change - f64::from(j == STAGES - 1) - quadratic;
            let bend = quadratic + fraction * (cubic + (1.0 - fraction) * quartic[j]);
            fraction * (change + (1.0 - fraction) * bend)
        }))
    }
}

fn run(arguments: Arguments, tableau: &'static Tableau) -> Result<(), Fault> {
    solve(arguments, Form::Explicit, false, |problem, augmented| match problem.n {
        1 => dispatch(Run::<1> { tableau, problem, augmented }),
        2 => dispatch(Run::<2> { tableau, problem, augmented }),
        3 => dispatch(Run::<3> { tableau, problem, augmented }),
        4 => dispatch(Run::<4> { tableau, problem, augmented }),
        _ => dispatch(Run::<ANY> { tableau, problem, augmented }),
    })
}

/// In place of the length of the state, where that is too long to be worth a copy of the code.
const ANY: usize = 0;

/// An integration of a state of length `N`, before the width of the SIMD vectors is known.
struct Run<'p, 'a, const N: usize> {
    tableau: &'static Tableau,
    problem: &'p mut Problem<'a>,
    augmented: Scratch,
}

impl<const N: usize> WithSimd for Run<'_, '_, N> {
    type Output = Result<(), Fault>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Run { tableau, problem, mut augmented } = self;
        let n = if N == ANY { problem.n } else { N };
        let width = (augmented.len() / n - 1).next_multiple_of(S::F64_LANES);
        problem.function.pad_to(1 + n + width);
        let mut storage = Scratch::zeros((ENTRY + 2) * n * width + ENTRY * n + S::F64_LANES);
        let misalignment = storage.as_ptr().align_offset(size_of::<S::f64s>());
        let (values, rest) = storage[misalignment..].split_at_mut(n * width);
        let (slopes, rest) = rest.split_at_mut(n * width);
        let (derivatives, state) = rest.split_at_mut(ENTRY * n * width);
        Stepper::<S, N> {
            simd,
            tableau,
            time: problem.initial_time,
            problem,
            n,
            augmented: &mut augmented,
            state: Track::new(Scalar::new(), &mut state[..ENTRY * n]),
            derivatives: Track::new(simd, derivatives),
            width,
            values: cast_slice_mut(values),
            slopes: cast_slice_mut(slopes),
        }
        .adapt()
    }
}

/// Its methods are all inlined, to be compiled for the instructions of `S`.
struct Stepper<'s, 'a, S: Simd, const N: usize> {
    simd: S,
    tableau: &'static Tableau,
    problem: &'s mut Problem<'a>,
    n: usize,
    time: f64,
    /// The initial augmented state, and then each output.
    augmented: &'s mut [f64],
    /// In scalars, as the function writes them: a wider load of what it has just written would stall every stage.
    state: Track<'s, Scalar>,
    /// A row of `width` numbers for each entry of the state.
    derivatives: Track<'s, S>,
    width: usize,
    /// The derivatives at the present stage. The state's counterparts are the function's `x` and its value.
    values: &'s mut [S::f64s],
    slopes: &'s mut [S::f64s],
}

impl<S: Simd, const N: usize> Stepper<'_, '_, S, N> {
    #[inline(always)]
    fn adapt(&mut self) -> Result<(), Fault> {
        let (limits, times) = (Limits::of(self.problem), self.problem.times);
        let (mut proposal, mut steps, mut index) = (FIRST_STEP.max(self.time.abs() * 1e-12), 0, 0);
        self.begin()?;
        while let Some(&target) = times.get(index) {
            if target == self.time {
                self.record(index, None)?;
                (index, steps) = (index + 1, 0);
                continue;
            }
            limits.check_count(steps, target)?;
            let barrier = if self.tableau.quartic.is_some() { self.problem.final_time() } else { target };
            let (step, end) = (proposal.min(barrier - self.time), barrier.min(self.time + proposal));
            check_step(self.time, step)?;
            let error = self.try_step(step, limits)?;
            if error > 1.0 {
                proposal = step * (0.9 / error.cbrt()).max(0.2);
                continue;
            }
            steps += 1;
            while times[index] < end
                && let Some(weights) = self.tableau.interpolation((times[index] - self.time) / step)
            {
                self.record(index, Some(scaled(&weights, step)))?;
                (index, steps) = (index + 1, 0);
            }
            if error < 0.5 {
                proposal = proposal.max(step * 0.9 * error.powf(-0.2).min(5.0));
            }
            self.time = end;
            self.state.accept();
            self.derivatives.accept();
        }
        Ok(())
    }

    #[inline(always)]
    fn begin(&mut self) -> Result<(), Fault> {
        let (n, values) = (self.n, cast_slice_mut(self.values));
        for (j, column) in self.augmented[n..].chunks_exact(n).enumerate() {
            (0..n).for_each(|i| values[j + i * self.width] = column[i]);
        }
        self.problem.move_to(self.time, self.augmented);
        self.evaluate()?;
        self.state.begin(self.augmented, &self.problem.function.value);
        self.derivatives.begin(self.values, self.slopes);
        Ok(())
    }

    /// Finds all the slopes of the present stage.
    #[inline(always)]
    fn evaluate(&mut self) -> Result<(), Fault> {
        if self.width == 0 {
            return self.problem.function.evaluate();
        }
        self.problem.function.differentiate()?;
        match N {
            ANY => sensitivities::find_slopes(self.simd, &self.problem.function, self.values, self.slopes),
            _ => sensitivities::in_registers::<S, N>(self.simd, &self.problem.function, self.values, self.slopes),
        }
        Ok(())
    }

    /// Gives the largest ratio of estimated error to tolerance, derivatives included.
    #[inline(always)]
    fn try_step(&mut self, step: f64, limits: Limits) -> Result<f64, Fault> {
        self.stage::<1>(step)?;
        self.stage::<2>(step)?;
        self.stage::<3>(step)?;
        self.stage::<4>(step)?;
        self.stage::<5>(step)?;
        self.stage::<6>(step)?;
        let (Function { x, value, .. }, error) = (&self.problem.function, &self.tableau.error);
        let of_state = self.state.end(&x[1..][..self.n], &value[..self.n], error, step, limits);
        Ok(of_state.max(self.derivatives.end(self.values, self.slopes, error, step, limits)))
    }

    #[inline(always)]
    fn stage<const STAGE: usize>(&mut self, step: f64) -> Result<(), Fault> {
        let (Function { x, value, .. }, (fraction, weights)) =
            (&mut self.problem.function, self.tableau.stages[STAGE - 1]);
        let weights = scaled::<STAGE>(&weights[..STAGE], step);
        x[0] = self.time + fraction * step;
        self.state.stage(weights, &value[..self.n], &mut x[1..][..self.n]);
        self.derivatives.stage(weights, self.slopes, self.values);
        self.evaluate()
    }

    /// Records an output: at the start of the step, or else where these `weights` of its slopes lead.
    #[inline(always)]
    fn record(&mut self, index: usize, weights: Option<[f64; STAGES]>) -> Result<(), Fault> {
        self.state.read(weights, self.augmented);
        self.derivatives.read(weights, self.values);
        let (n, values) = (self.n, cast_slice(self.values));
        for (j, column) in self.augmented[n..].chunks_exact_mut(n).enumerate() {
            (0..n).for_each(|i| column[i] = values[j + i * self.width]);
        }
        self.problem.record(index, self.augmented)
    }
}

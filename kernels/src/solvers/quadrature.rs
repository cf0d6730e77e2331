//! Double-exponential quadrature: the trapezoidal rule, halved until it settles, after a change of variable.

use std::f64::consts::FRAC_PI_2;
use std::sync::OnceLock;

use super::function::Function;
use super::{CONTROLS, OWN, PARAMETERS, solver};
use crate::linalg::operands::each_mut;
use crate::linalg::scratch::Scratch;
use crate::linalg::vector::{add_scaled, scale};
use crate::{Arguments, Fault, Kernel};

/// The integral of `f` from `a` to `b`, either of which may be infinite.
///
/// Ints: the flags of `a` and `b`. Inputs: `parameters`, `fixed`, `controls` (relative tolerance), `a` (1), `b` (1).
/// Outputs: the integral (1) and its Jacobian. Callback: `x` is `(x, xc, parameters)` and the value is `f` (1).
///
/// As in Stan, a range with a finite limit is split at zero. `xc` is the nearer end of the piece less `x`, to full
/// precision, or NaN if a limit is infinite.
pub static INTEGRATE_1D: Kernel = solver("integrate_1d", 2, 2, run);

/// The rule covers `|t|` up to here, beyond which the distance to an end underflows.
const REACH: usize = 6;
/// Coarser rules can agree by missing the same peak.
const FIRST_TRUSTED_LEVEL: usize = 4;
const LEVELS: usize = 16;

/// The point `t ≥ 0` of the rule, with `u = π/2 · sinh t`.
struct Node {
    t: f64,
    exp_u: f64,
    exp_minus_u: f64,
    du_dt: f64,
}

/// The nodes that are new at spacing `2^-level`.
fn nodes(level: usize) -> &'static [Node] {
    static NODES: [OnceLock<Vec<Node>>; LEVELS] = [const { OnceLock::new() }; LEVELS];
    NODES[level].get_or_init(|| {
        let multiples = (0..=REACH << level).filter(|multiple| level == 0 || multiple % 2 == 1);
        let node = |t: f64| {
            let exp_u = (FRAC_PI_2 * t.sinh()).exp();
            Node { t, exp_u, exp_minus_u: exp_u.recip(), du_dt: FRAC_PI_2 * t.cosh() }
        };
        multiples.map(|multiple| node(multiple as f64 / f64::from(1 << level))).collect()
    })
}

/// `x`, `xc` and `dx/du` at a node on the range from `a` to `b`, where `side` is the sign of `t`.
fn locate(a: f64, b: f64, node: &Node, side: f64) -> (f64, f64, f64) {
    let Node { exp_u, exp_minus_u, .. } = *node;
    let outward = if side > 0.0 { exp_u } else { exp_minus_u };
    match (a.is_finite(), b.is_finite()) {
        (true, true) => {
            let odds = exp_minus_u * exp_minus_u;
            let distance = (b - a) * odds / (1.0 + odds);
            let end = if side > 0.0 { b } else { a };
            (end - side * distance, side * distance, 2.0 * distance / (1.0 + odds))
        }
        (true, false) => (a + outward, f64::NAN, outward),
        (false, true) => (b - outward, f64::NAN, outward),
        (false, false) => (0.5 * side * (exp_u - exp_minus_u), f64::NAN, 0.5 * (exp_u + exp_minus_u)),
    }
}

/// The function, followed by its derivatives in the parameters, which are integrated along with it.
struct Integrand<'a> {
    function: Function<'a>,
    values: Scratch,
    has_complement: bool,
    tolerance: f64,
}

fn run(arguments: Arguments) -> Result<(), Fault> {
    let Arguments { ints, inputs, outputs, callback, .. } = arguments;
    let (a, b) = (inputs[OWN][0], inputs[OWN + 1][0]);
    if !(a < b || (a == b && a.is_finite())) {
        return Err(Fault::reject(format!("the limits of integration, {a} and {b}, do not bound an interval")));
    }
    let function = Function::new(callback.map(|callback| callback as _), inputs, 2, 1).with_jacobian()?;
    let is_differentiable = function.is_differentiable();
    let parameters = if is_differentiable { inputs[PARAMETERS].len() } else { 0 };
    let [values, mut totals] = [1 + parameters; 2].map(Scratch::zeros);
    let has_complement = a.is_finite() && b.is_finite();
    let mut integrand = Integrand { function, values, has_complement, tolerance: inputs[CONTROLS][0] };
    if a < 0.0 && b > 0.0 && (a.is_finite() || b.is_finite()) {
        integrand.integrate(a, 0.0, &mut totals)?;
        integrand.integrate(0.0, b, &mut totals)?;
    } else if a < b {
        integrand.integrate(a, b, &mut totals)?;
    }

    let [integral, jacobian] = each_mut(outputs);
    integral[0] = totals[0];
    jacobian.fill(0.0);
    jacobian[..parameters].copy_from_slice(&totals[1..]);
    let flagged = [(a, -1.0), (b, 1.0)].into_iter().zip(ints).filter(|&(_, &flag)| is_differentiable && flag != 0);
    for (derivative, ((limit, sign), _)) in jacobian[parameters..].iter_mut().zip(flagged) {
        if limit.is_finite() {
            integrand.function.x[..2].copy_from_slice(&[limit, 0.0]);
            integrand.function.evaluate()?;
            *derivative = sign * integrand.function.value[0];
        }
    }
    Ok(())
}

impl Integrand<'_> {
    /// Finds the values at `x`, and tells whether all are finite.
    fn evaluate(&mut self, x: f64, complement: f64) -> Result<bool, Fault> {
        self.function.x[..2].copy_from_slice(&[x, if self.has_complement { complement } else { f64::NAN }]);
        if self.values.len() == 1 {
            self.function.evaluate()?
        } else {
            self.function.differentiate()?
        }
        let value = self.function.value[0];
        self.values[0] = value;
        for (place, &derivative) in self.values[1..].iter_mut().zip(&self.function.gradient(0)[2..]) {
            // Where the function has underflowed, 0 · ∞ in its derivative stands for 0.
            *place = if value == 0.0 && derivative.is_nan() { 0.0 } else { derivative };
        }
        Ok(self.values.iter().all(|value| value.is_finite()))
    }

    /// Adds the integrals from `a` to `b` to `totals`.
    fn integrate(&mut self, a: f64, b: f64, totals: &mut [f64]) -> Result<(), Fault> {
        let [mut sums, mut magnitudes, mut previous] = [totals.len(); 3].map(Scratch::zeros);
        let mut sides = [(-1.0, f64::INFINITY), (1.0, f64::INFINITY)];
        for level in 0..LEVELS {
            previous.copy_from_slice(&sums);
            scale(&mut sums, 0.5);
            scale(&mut magnitudes, 0.5);
            let spacing = f64::from(1 << level).recip();
            for (side, cut) in &mut sides {
                for node in nodes(level).iter().filter(|node| node.t > 0.0 || *side > 0.0) {
                    let (x, complement, dx_du) = locate(a, b, node, *side);
                    if node.t >= *cut {
                        break;
                    }
                    if !self.evaluate(x, complement)? {
                        if node.t <= 1.0 {
                            return Err(Fault::reject(format!("the integrand or its gradient is not finite at {x}")));
                        }
                        // Overflow far out in a tail cuts it off. If the tail mattered, the sums will not settle.
                        *cut = node.t;
                        break;
                    }
                    let weight = spacing * dx_du * node.du_dt;
                    for ((sum, magnitude), value) in sums.iter_mut().zip(&mut *magnitudes).zip(&*self.values) {
                        *sum += weight * value;
                        *magnitude += weight * value.abs();
                    }
                }
            }
            let has_settled = |i: usize| (sums[i] - previous[i]).abs() <= self.tolerance * magnitudes[i];
            if level >= FIRST_TRUSTED_LEVEL && (0..sums.len()).all(has_settled) {
                add_scaled(totals, 1.0, &sums);
                return Ok(());
            }
        }
        let tolerance = self.tolerance;
        Err(Fault::reject(format!("the integral from {a} to {b} does not reach the relative tolerance {tolerance:e}")))
    }
}

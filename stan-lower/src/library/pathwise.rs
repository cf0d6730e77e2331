//! Derivatives for the draws that have parameters. The library builds every other draw of a guide from these and from
//! draws with none, so all are differentiable.

use stanlift_ir::Real;
use stanlift_kernels::random::{BETA, GAMMA, Generator, LOG_GAMMA};

use super::math::inv_logit;
use crate::context::Context;

/// A draw from `generator` that moves with its arguments as a fixed quantile would, if it needs and has such a form.
pub fn draw<'a>(cx: Context<'a>, generator: &Generator, args: &[Real<'a>]) -> Option<Real<'a>> {
    match *args {
        [shape] if *generator == LOG_GAMMA => Some(log_gamma(cx, shape)),
        [shape] if *generator == GAMMA => Some(log_gamma(cx, shape).exp()),
        [a, b] if *generator == BETA => Some(inv_logit(log_gamma(cx, a) - log_gamma(cx, b))),
        _ => None,
    }
}

/// Implicit reparameterisation (Figurnov, Mohamed and Mnih, 2018): the slope is `−(∂P/∂a) / (∂P/∂x)`.
fn log_gamma<'a>(cx: Context<'a>, shape: Real<'a>) -> Real<'a> {
    /// Below the exponential of this, the distribution function is `xᵃ / Γ(a + 1)` to the last digit.
    const TINY: f64 = -40.0;
    let a = shape.detach();
    let log_x = Context { pathwise: false, ..cx }.draw(&LOG_GAMMA, &[a]);
    let through_smaller_tail = || {
        let x = log_x.exp();
        let log_slope = a.gamma_log_density(x) + log_x;
        let lower = || -a.log_gamma_p_da(x) * (a.log_gamma_p(x) - log_slope).exp();
        x.lt(a).branch(lower, || a.log_gamma_q_da(x) * (a.log_gamma_q(x) - log_slope).exp())
    };
    let slope = log_x.lt(TINY).branch(|| ((a + 1.0).digamma() - log_x) / a, through_smaller_tail);
    log_x + (shape - a) * slope
}

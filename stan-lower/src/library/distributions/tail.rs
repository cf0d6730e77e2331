//! The log probability of either side of a point, computed so that a small one keeps its digits.

use stanlift_ir::{Bool, Real};

use crate::context::Context;

/// The side whose log probability is wanted: above the variate, or else up to and including it.
#[derive(Clone, Copy)]
pub(super) struct Tail<'a> {
    pub cx: Context<'a>,
    pub upper: bool,
}

impl<'a> Tail<'a> {
    /// The other side: this side of a decreasing function of the variate.
    pub fn flipped(self) -> Self {
        Self { upper: !self.upper, ..self }
    }

    /// Where the lower tail is this one, for a distribution that is symmetric about 0.
    pub fn mirrored(self, z: Real<'a>) -> Real<'a> {
        if self.upper { -z } else { z }
    }

    /// `inside()`, unless all of the distribution lies above the variate or none of it does.
    pub fn between(self, all_above: Bool<'a>, none_above: Bool<'a>, inside: impl FnOnce() -> Real<'a>) -> Real<'a> {
        let certain = if self.upper { all_above } else { !all_above };
        (all_above | none_above).branch(|| certain.select(0.0, f64::NEG_INFINITY), inside)
    }

    /// `inside()`, unless all of the distribution lies above the variate.
    pub fn unless(self, all_above: Bool<'a>, inside: impl FnOnce() -> Real<'a>) -> Real<'a> {
        self.between(all_above, self.cx.b.bool(false), inside)
    }

    /// This side, given the upper one.
    pub fn given_upper(self, upper: Real<'a>) -> Real<'a> {
        if self.upper { upper } else { upper.log1m_exp() }
    }

    /// This side, given the lower one.
    pub fn given_lower(self, lower: Real<'a>) -> Real<'a> {
        self.flipped().given_upper(lower)
    }

    /// This side, for a distribution symmetric about 0 whose upper tail is `beyond` at points that are not negative.
    pub fn symmetric(self, z: Real<'a>, beyond: impl FnOnce(Real<'a>) -> Real<'a>) -> Real<'a> {
        let z = self.mirrored(z);
        let far = beyond(z.lt(0.0).select(-z, z));
        z.lt(0.0).branch(|| far, || far.log1m_exp())
    }

    /// This side of a unit exponential at `exp(log_x)`.
    pub fn exponential_at_log(self, log_x: Real<'a>) -> Real<'a> {
        // Past this, the lower tail rounds to `log_x` at one end and to 0 at the other.
        const SATURATED: f64 = 40.0;
        if self.upper {
            return -log_x.exp();
        }
        log_x.lt(-SATURATED).branch(|| log_x, || (-log_x.min(SATURATED).exp()).log1m_exp())
    }

    /// This side of a gamma distribution of rate 1.
    pub fn gamma(self, shape: Real<'a>, x: Real<'a>) -> Real<'a> {
        if self.upper { shape.log_gamma_q(x) } else { shape.log_gamma_p(x) }
    }

    /// This side of a beta distribution.
    pub fn beta(self, a: Real<'a>, b: Real<'a>, x: Real<'a>) -> Real<'a> {
        if self.upper { a.log1m_inc_beta(b, x) } else { a.log_inc_beta(b, x) }
    }

    /// This side of a beta distribution at `part / (part + rest)`, which may be too near 1 to be written down.
    pub fn beta_at_odds(self, a: Real<'a>, b: Real<'a>, part: Real<'a>, rest: Real<'a>) -> Real<'a> {
        part.le(rest)
            .branch(|| self.beta(a, b, part / (part + rest)), || self.flipped().beta(b, a, rest / (part + rest)))
    }
}

//! The terms of a log density, less those that `~` drops.

use stanlift_ir::{Bool, IntoStaged, Real};

use super::broadcast::{Argument, Role};
use crate::context::Context;

/// Collects the terms of one variate's log density.
pub(super) struct Density<'a> {
    pub cx: Context<'a>,
    varying: Vec<Role>,
    terms: Vec<Real<'a>>,
}

impl<'a> Density<'a> {
    pub fn new(cx: Context<'a>, arguments: &[Argument<'a>]) -> Self {
        let varying = arguments.iter().filter(|arg| arg.varies).map(|arg| arg.role).collect();
        Self { cx, varying, terms: Vec::new() }
    }

    pub fn into_terms(self) -> Vec<Real<'a>> {
        self.terms
    }

    /// Whether a term that Stan associates with these arguments is dropped.
    pub fn drops(&self, roles: &[Role]) -> bool {
        self.cx.drop_constants && !roles.iter().any(|role| self.varying.contains(role))
    }

    /// Adds a term that is dropped only if no argument at all varies.
    pub fn term(&mut self, term: impl IntoStaged<'a, Real<'a>>) {
        if !self.drops(&self.varying) {
            self.terms.push(term.stage(self.cx.b));
        }
    }

    /// Adds a term that is dropped unless one of these arguments varies.
    pub fn term_of(&mut self, roles: &[Role], term: impl IntoStaged<'a, Real<'a>>) {
        if !self.drops(roles) {
            self.term(term);
        }
    }

    /// Adds a term that `~` always drops.
    pub fn constant(&mut self, term: impl IntoStaged<'a, Real<'a>>) {
        self.term_of(&[], term);
    }

    /// Makes the density zero unless `inside` holds.
    pub fn support(&mut self, inside: Bool<'a>) {
        self.term(inside.select::<Real>(0.0, f64::NEG_INFINITY));
    }

    /// Like [`support`](Self::support). Gives `y` inside it, and outside a stand-in that keeps the other terms finite.
    pub fn supported(&mut self, inside: Bool<'a>, y: Real<'a>, stand_in: f64) -> Real<'a> {
        self.support(inside);
        inside.select(y, stand_in)
    }
}

/// Rejects the point unless the first named number is at most the second.
pub(super) fn require_at_most<'a>(
    cx: Context<'a>,
    (low_name, low): (&str, Real<'a>),
    (high_name, high): (&str, Real<'a>),
) {
    let text = format_args!("{low_name} is {{}}, but cannot exceed {high_name}, which is {{}}");
    cx.reject_unless(low.le(high), text, &[low.into(), high.into()]);
}

/// Rejects the point unless the named number is less than `limit`.
pub(super) fn require_below<'a>(cx: Context<'a>, name: &str, x: Real<'a>, limit: impl IntoStaged<'a, Real<'a>>) {
    let limit = limit.stage(cx.b);
    cx.reject_unless(
        x.lt(limit),
        format_args!("{name} is {{}}, but must be less than {{}}"),
        &[x.into(), limit.into()],
    );
}

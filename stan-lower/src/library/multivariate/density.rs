//! The terms of a log density, less those that `~` drops.

use std::cell::Cell;

use stanlift_ir::Real;

use crate::library::{Call, Registry, Text};

/// The sum of the terms of one call. A term that is dropped is never built.
pub struct Density<'c, 'a> {
    pub call: &'c Call<'a>,
    total: Cell<Real<'a>>,
}

impl<'c, 'a> Density<'c, 'a> {
    /// The sum of the terms that `terms` adds.
    pub fn total(call: &'c Call<'a>, terms: impl FnOnce(&Self)) -> Real<'a> {
        let density = Self { call, total: Cell::new(call.b.real(0.0)) };
        terms(&density);
        density.total.get()
    }

    /// Adds a term that is dropped unless the argument at one of these positions varies.
    pub fn term_of(&self, positions: impl IntoIterator<Item = usize>, term: impl FnOnce() -> Real<'a>) {
        if !self.call.drops_term_of(positions) {
            self.always(term());
        }
    }

    /// Adds a term that is dropped only if no argument at all varies.
    pub fn term(&self, term: impl FnOnce() -> Real<'a>) {
        self.term_of(0..self.call.args.len(), term);
    }

    /// Adds a term that `~` always drops.
    pub fn constant(&self, term: impl FnOnce() -> Real<'a>) {
        self.term_of([], term);
    }

    /// Adds terms from which whatever should be dropped has been.
    pub fn always(&self, terms: Real<'a>) {
        self.total.set(self.total.get() + terms);
    }
}

/// Adds a density, whose `terms` also check its arguments.
pub fn define(
    registry: &mut Registry,
    name: impl Into<Text>,
    signatures: &'static str,
    terms: impl for<'c, 'a> Fn(&Density<'c, 'a>, &'c Call<'a>) + Send + Sync + 'static,
) {
    registry.define(name, signatures, move |call| Density::total(call, |d| terms(d, call)).into());
}

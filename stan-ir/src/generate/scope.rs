//! What generated code can use at one point in a function, and the regions that bound it.

use super::Choices;
use crate::{Bool, Buffer, Builder, Cell, Int, Length, Optimise, Real, ScalarType, Staged, Type, Values};

/// A buffer of reals, all of them written.
#[derive(Clone, Copy)]
pub(super) struct Array<'a> {
    pub buffer: Buffer<'a, Real<'a>>,
    /// It has at least this many elements, and at least one.
    pub least_len: i64,
    pub is_writable: bool,
}

/// An int that is at least 0 and below `limit`.
#[derive(Clone, Copy)]
pub(super) struct Index<'a> {
    pub value: Int<'a>,
    pub limit: i64,
}

/// A real, and about how large it gets.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub value: Real<'a>,
    pub size: f64,
}

pub(super) struct Scope<'a> {
    pub b: &'a Builder,
    pub optimise: Optimise,
    pub choices: Choices,
    pub target: Cell<'a, Real<'a>>,
    pub arrays: Vec<Array<'a>>,
    pub indices: Vec<Index<'a>>,
    pub terms: Vec<Term<'a>>,
    /// Buffers of [`Self::COUNTERS`] ints, none of them negative.
    pub counters: Vec<Buffer<'a, Int<'a>>>,
    /// False in a solver's callback, which runs an unspecified number of times.
    pub may_print: bool,
    /// The most times that this point is reached in one run.
    pub trips: i64,
    /// How many regions and calls enclose this point.
    pub depth: u32,
}

impl<'a> Scope<'a> {
    /// The most times that any point may be reached in one run.
    const MAX_TRIPS: i64 = 600;
    pub const COUNTERS: i64 = 2;

    pub fn new(b: &'a Builder, optimise: Optimise, choices: Choices, target: Cell<'a, Real<'a>>) -> Self {
        let (arrays, indices, terms, counters) = Default::default();
        Self { b, optimise, choices, target, arrays, indices, terms, counters, may_print: true, trips: 1, depth: 0 }
    }

    pub fn add_array(&mut self, buffer: Buffer<'a, Real<'a>>, least_len: i64, is_writable: bool) {
        self.arrays.push(Array { buffer, least_len, is_writable });
    }

    pub fn any_array(&mut self) -> Array<'a> {
        self.choices.find(&self.arrays, |_| true).expect("a function starts with an array")
    }

    pub fn len(&self, array: Array<'a>) -> Int<'a> {
        Int::wrap(self.b, self.b.len(array.buffer.value()))
    }

    pub fn is_growable(&self, array: Array<'a>) -> bool {
        self.b.ty(array.buffer.value()) == Type::Buffer(ScalarType::Real, Length::Growable)
    }

    /// `wanted`, or as many trips as a loop here can afford.
    pub fn affordable(&self, wanted: i64) -> i64 {
        wanted.min((Self::MAX_TRIPS / self.trips).max(1))
    }

    /// Builds code whose definitions end with it. Most of them then reach the target, so that a fault in them shows.
    pub fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let (arrays, indices, terms, counters) =
            (self.arrays.len(), self.indices.len(), self.terms.len(), self.counters.len());
        self.depth += 1;
        let built = build(self);
        self.depth -= 1;
        for array in self.arrays.split_off(arrays) {
            if !self.choices.one_in(5) {
                self.len(array).times(|i| self.target.add(array.buffer.get(i) * (0.25 + 0.125 * (i % 5).to_real())));
            }
        }
        for term in self.terms.split_off(terms) {
            if !self.choices.one_in(3) {
                self.target.add(term.value);
            }
        }
        self.indices.truncate(indices);
        self.counters.truncate(counters);
        built
    }

    /// Builds code that runs up to `most` times for each time that this point does.
    pub fn repeated<T>(&mut self, most: i64, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.trips;
        self.trips *= most.max(1);
        let built = self.nested(build);
        self.trips = outer;
        built
    }

    /// A loop of `count` trips, which is at most `most`.
    pub fn for_loop(&mut self, count: Int<'a>, most: i64, body: impl FnOnce(&mut Self, Int<'a>)) {
        count.times(|value| {
            self.repeated(most, |scope| {
                scope.indices.push(Index { value, limit: most.max(1) });
                body(scope, value);
            });
        });
    }

    /// An `if`. Both arms are built even if the condition is known, so that later choices do not depend on folding.
    pub fn if_else(&mut self, condition: Bool<'a>, mut arm: impl FnMut(&mut Self, bool) -> Values) -> Values {
        let [then, otherwise] = [true, false].map(|taken| {
            self.b.open(crate::Scope::Branch(condition.value(), taken));
            let yields = self.nested(|scope| arm(scope, taken));
            self.b.close(&yields)
        });
        self.b.push_if(condition.value(), then, otherwise)
    }
}

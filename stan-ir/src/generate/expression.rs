//! Random reals, indices and conditions.

use smallvec::smallvec;

use super::scope::{Array, Index, Scope, Term};
use crate::{Bool, Buffer, Int, Real, Staged, Table};

/// About how large the elements of arrays are kept.
pub(super) const ELEMENT_SIZE: f64 = 2.0;

const CONSTANTS: [f64; 9] = [1.0, 0.5, -1.0, 2.0, 0.0, -0.75, 0.3, 1.5, -2.0];
/// No likely combination of the constants gives one of these.
const THRESHOLDS: [f64; 5] = [0.1372941, -0.4183757, 0.6319483, -0.0714329, 1.0931877];

impl<'a> Term<'a> {
    pub fn new(value: Real<'a>, size: f64) -> Self {
        Self { value, size }
    }

    /// The real, scaled or squashed if it is larger than `size`.
    pub fn within(self, size: f64) -> Real<'a> {
        match self.size / size {
            ..=1.0 => self.value,
            ..=2.0 => self.value * 0.5,
            ..=5.0 => self.value * 0.2,
            _ => self.value.atan(),
        }
    }
}

impl<'a> Scope<'a> {
    /// A table whose elements `element` makes from well-mixed numbers.
    fn table<T: Staged<'a>>(&mut self, len: i64, element: impl Fn(i64) -> u64) -> Buffer<'a, T> {
        let seed = self.choices.below(256);
        let words = (0..len).map(|i| element(((i + seed).pow(2) * 7919 + i * 104_729) % 1009)).collect();
        Buffer::wrap(self.b, self.b.table(self.b.module().add_table(Table::new(T::TYPE, words))))
    }

    /// A table of reals, with few or many distinct values.
    pub fn data(&mut self, len: i64) -> Buffer<'a, Real<'a>> {
        let distinct = self.choices.pick(&[101, 2, 3, 8]);
        self.table(len, |mixed| (3.0 * (mixed % distinct) as f64 / distinct as f64 - 1.0).to_bits())
    }

    fn any_index(&mut self) -> Option<Index<'a>> {
        let innermost = self.indices.last().copied().filter(|_| !self.choices.one_in(3));
        innermost.or_else(|| self.choices.find(&self.indices, |_| true))
    }

    /// An int from 0 to below `limit` that depends on the parameters.
    pub fn varying_index(&mut self, limit: i64) -> Int<'a> {
        if let Some(counter) = self.choices.find(&self.counters, |_| true).filter(|_| self.choices.one_in(2)) {
            return counter.get(self.choices.below(Self::COUNTERS)) % limit;
        }
        ((self.leaf().within(ELEMENT_SIZE).atan() + 1.7182937) * 2.0).to_int().max(0) % limit
    }

    /// An int from 0 to below `limit`.
    pub fn index(&mut self, limit: i64) -> Int<'a> {
        match (self.choices.below(12), self.any_index()) {
            (0..=4, Some(index)) if index.limit <= limit => index.value,
            (5, Some(index)) if index.limit <= limit => index.value + self.choices.below(limit - index.limit + 1),
            (6, Some(index)) if index.limit <= limit => (limit - 1) - index.value,
            (0..=7, Some(index)) => self.table(index.limit, |mixed| (mixed % limit) as u64).get(index.value),
            (8, Some(index)) => match self.choices.find(&self.indices, |other| other.limit * index.limit <= limit) {
                Some(other) if self.choices.one_in(2) => index.value * other.limit + other.value,
                Some(other) => other.value * index.limit + index.value,
                None => (index.value * 2 + 1) % limit,
            },
            (11, _) if self.choices.one_in(2) => self.varying_index(limit),
            _ => self.b.int(self.choices.below(limit)),
        }
    }

    /// The place of an element of `array`.
    pub fn position(&mut self, array: Array<'a>) -> Int<'a> {
        let index = self.index(array.least_len);
        if self.choices.one_in(8) { self.len(array) - 1 - index } else { index }
    }

    pub fn condition(&mut self) -> Bool<'a> {
        match self.choices.below(10) {
            0..=4 => self.term(1).value.lt(self.choices.pick(&THRESHOLDS)),
            5 => self.index(3).eq(self.choices.below(3)),
            6 => self.index(8).le(self.choices.below(8)),
            7 => !self.leaf().value.le(self.choices.pick(&THRESHOLDS)),
            8 => self.leaf().value.gt(THRESHOLDS[1]) & self.index(4).lt(3),
            _ => self.leaf().value.gt(THRESHOLDS[2]) | self.leaf().value.lt(THRESHOLDS[3]),
        }
    }

    fn leaf(&mut self) -> Term<'a> {
        match (self.choices.below(12), self.any_index(), self.choices.find(&self.terms, |_| true)) {
            (5 | 6, Some(index), _) => Term::new(self.data(index.limit).get(index.value), ELEMENT_SIZE),
            (7, Some(index), _) => Term::new(index.value.to_real(), index.limit as f64),
            (8 | 9, _, Some(term)) => term,
            (10, ..) => Term::new(self.b.real(self.choices.pick(&CONSTANTS)), ELEMENT_SIZE),
            (11, ..) if self.choices.one_in(8) => Term::new(self.target.get(), 100.0),
            _ => {
                let array = self.any_array();
                Term::new(array.buffer.get(self.position(array)), ELEMENT_SIZE)
            }
        }
    }

    /// A real that is fit to be an array's element.
    pub fn element(&mut self) -> Real<'a> {
        self.term(2).within(ELEMENT_SIZE)
    }

    /// A real made with at most `depth` nested operations.
    pub fn term(&mut self, depth: u32) -> Term<'a> {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf() };
        match self.choices.below(16) {
            0..=2 => self.leaf(),
            3..=8 => {
                let (a, b) = (self.term(depth), self.term(depth));
                self.binary(a, b)
            }
            9..=13 => {
                let x = self.term(depth);
                self.unary(x)
            }
            14 => {
                let (condition, a, b) = (self.condition(), self.term(depth), self.term(depth));
                Term::new(condition.select(a.value, b.value), a.size.max(b.size))
            }
            _ => self.guarded(depth),
        }
    }

    /// A branch, one of whose arms would be NaN if it ran when it should not.
    fn guarded(&mut self, depth: u32) -> Term<'a> {
        let x = self.term(depth).within(ELEMENT_SIZE);
        let results = self.if_else(x.gt(THRESHOLDS[0]), |scope, taken| {
            let risky = if scope.choices.one_in(2) { Real::sqrt } else { Real::log };
            smallvec![if taken { risky(x) } else { scope.term(depth).within(ELEMENT_SIZE) }.value()]
        });
        Term::new(Real::wrap(self.b, results[0]), ELEMENT_SIZE)
    }

    fn binary(&mut self, a: Term<'a>, b: Term<'a>) -> Term<'a> {
        let (x, y) = (a.value, b.value);
        match self.choices.below(12) {
            0..=2 => Term::new(x + y, a.size + b.size),
            3 | 4 => Term::new(x - y, a.size + b.size),
            5..=8 => Term::new(x * y, a.size * b.size),
            9 => Term::new(x / (y.square() + 1.0), a.size),
            10 => Term::new(x.hypot(y.square() + 0.5), a.size + b.size * b.size),
            _ => Term::new((a.within(ELEMENT_SIZE).square() + 0.5).pow(y.tanh()), 4.0),
        }
    }

    fn unary(&mut self, term: Term<'a>) -> Term<'a> {
        let Term { value: x, size } = term;
        match self.choices.below(18) {
            0 => Term::new(-x, size),
            1 | 2 => Term::new(x.square(), size * size),
            3 => Term::new(x * self.choices.pick(&CONSTANTS), 2.0 * size),
            4 => Term::new(x.tanh().exp(), 3.0),
            5 => Term::new((x.square() * -0.5).exp(), 1.0),
            6 => Term::new((x.square() + 0.5).log(), 4.0),
            7 => Term::new(term.within(ELEMENT_SIZE).exp().log1p(), 3.0),
            8 => Term::new(term.within(4.0).sin(), 1.0),
            9 => Term::new(term.within(4.0).cos(), 1.0),
            10 => Term::new(x.tanh(), 1.0),
            11 => Term::new((x.square() + 1.0).sqrt(), size + 1.0),
            12 => Term::new((x - THRESHOLDS[0]).abs(), size),
            13 => Term::new((x + THRESHOLDS[2]).floor(), size + 1.0),
            14 => Term::new((x.tanh() + 2.0).lgamma(), 1.0),
            15 | 16 => {
                // The logarithm of a logistic likelihood, in the form that never overflows.
                let x = x - THRESHOLDS[3];
                let tail = x.lt(0.0).select::<Real>(x, -x).exp().log1p();
                Term::new(x.min(0.0) - tail, size + 1.0)
            }
            _ => Term::new((x.square() + 0.5).pow(self.choices.pick(&[-1.0, 0.5, -2.0, -0.3, 1.0])), size * size + 4.0),
        }
    }
}

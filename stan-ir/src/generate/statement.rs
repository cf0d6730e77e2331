//! Random statements.

use smallvec::smallvec;

use super::expression::ELEMENT_SIZE;
use super::scope::{Array, Index, Scope, Term};
use crate::{Bool, Buffer, Inst, Int, Message, Origin, Real, Report, Severity, Staged, Values};

/// Below this many regions and calls, statements have no regions of their own.
const MAX_DEPTH: u32 = 4;

impl<'a> Scope<'a> {
    pub fn block(&mut self) {
        for _ in 0..=self.choices.below(3) {
            self.statement();
        }
    }

    pub fn statement(&mut self) {
        let compound = match self.depth {
            ..=1 => 40,
            MAX_DEPTH.. => 0,
            _ => 16,
        };
        match self.choices.below(20 + compound) {
            0..=3 => self.add_to_target(),
            4..=6 => {
                let term = self.term(3);
                self.terms.push(term);
            }
            7..=12 => self.update(),
            13 | 14 => self.declare_array(),
            15 | 16 => self.count(),
            17 => self.grow(),
            18 => self.check(),
            19 => self.side_effect(),
            20..=23 | 36..=39 => self.counted_loop(),
            24..=26 | 40 => self.branch(),
            27 | 41 => self.while_loop(),
            28 | 42 | 43 => self.recurrence(),
            29 | 30 | 44..=46 => self.row_loop(),
            31 | 47 => self.kernel(),
            32 | 48 => self.call(),
            33 | 49..=53 => self.elementwise_loop(),
            54 => self.solve(),
            55 => self.check(),
            _ => self.declare_array(),
        }
    }

    fn add_to_target(&mut self) {
        let term = self.term(3);
        self.target.add(term.within(20.0));
    }

    pub fn writable_array(&mut self) -> Array<'a> {
        if !self.arrays.iter().any(|array| array.is_writable) {
            self.declare_array();
        }
        self.choices.find(&self.arrays, |array| array.is_writable).expect("one has been declared")
    }

    fn update(&mut self) {
        let array = self.writable_array();
        let (buffer, at) = (array.buffer, self.position(array));
        match self.choices.below(8) {
            0..=2 => buffer.set(at, self.element()),
            3..=5 => buffer.add(at, self.term(2).value.tanh() * 0.25),
            6 => buffer.set(at, buffer.get(at) * 0.5 + self.element() * 0.5),
            _ => buffer.set(at, buffer.get(at) * self.element().cos()),
        }
    }

    /// A buffer of `len` elements, at most `most`, written by a loop.
    pub fn computed(&mut self, len: Int<'a>, most: i64) -> Buffer<'a, Real<'a>> {
        let buffer = Buffer::new(len);
        self.for_loop(len, most, |scope, i| buffer.set(i, scope.element()));
        buffer
    }

    fn declare_array(&mut self) {
        let wanted = self.choices.pick(&[1, 1, 2, 3, 4, 6, 9, 17, 20, 35, 131]);
        let least_len = self.affordable(wanted);
        let (len, most) = match self.choices.one_in(4) {
            true => (self.varying_index(3) + least_len, least_len + 2),
            false => (self.b.int(least_len), least_len),
        };
        let buffer = match self.choices.below(8) {
            0..=2 => Buffer::filled(len, self.element()),
            3 => Buffer::filled(len, 0.0),
            4..=6 => self.computed(len, most),
            _ => {
                let buffer = Buffer::growable(self.b);
                buffer.reserve(len);
                buffer
            }
        };
        self.add_array(buffer, least_len, true);
    }

    /// Appends to a growable array.
    fn grow(&mut self) {
        let growable: Vec<_> =
            self.arrays.iter().copied().filter(|&it| it.is_writable && self.is_growable(it)).collect();
        let Some(array) = self.choices.find(&growable, |_| true) else { return self.update() };
        let end = self.len(array);
        array.buffer.reserve(end + 1 + self.choices.below(2));
        array.buffer.set(end, self.element());
    }

    /// Declares or changes a mutable int, or keeps its present value.
    fn count(&mut self) {
        let at = self.index(Self::COUNTERS);
        match (self.choices.below(4), self.choices.find(&self.counters, |_| true)) {
            (0 | 1, Some(counter)) => counter.set(at, counter.get(at) + self.index(3) + 1),
            (2, Some(counter)) => self.indices.push(Index { value: counter.get(at) % 3, limit: 3 }),
            _ => {
                let initial = self.index(4);
                self.counters.push(Buffer::filled(self.b.int(Self::COUNTERS), initial));
            }
        }
    }

    pub fn report(&self, template: &str, args: Values) -> Report {
        Report { message: self.b.module().add_message(Message::new(template, Origin(self.depth))), args }
    }

    fn require(&self, condition: Bool<'a>, template: &str, culprit: impl Staged<'a>) {
        self.b.check(condition.value(), Severity::Reject, || Some(self.report(template, smallvec![culprit.value()])));
    }

    fn check(&mut self) {
        if self.choices.one_in(3) {
            // The load is safe only behind its check.
            let array = self.any_array();
            let at = self.varying_index(array.least_len + 1);
            self.require(at.lt(self.len(array)), "there is no element {}", at);
            self.terms.push(Term::new(array.buffer.get(at), ELEMENT_SIZE));
        } else {
            let (x, limit) = (self.element(), self.choices.pick(&[2.7319451, 1.2931877, 0.8137293]));
            self.require(x.lt(limit), "{} is too large", x);
        }
    }

    /// Prints, or computes a NaN that nothing uses.
    fn side_effect(&mut self) {
        if self.choices.one_in(2) || !self.may_print {
            (-1.0 - self.element().square()).sqrt();
        } else {
            let index = self.index(5);
            self.b.push(Inst::Write(self.report("index {}", smallvec![index.value()])));
            self.b.push(Inst::Print);
        }
    }

    fn counted_loop(&mut self) {
        let wanted = match self.choices.one_in(2) {
            true => self.any_array().least_len,
            false => self.choices.pick(&[2, 3, 0, 1, 4, 5, 7, 13]),
        };
        let most = self.affordable(wanted);
        let count = match self.choices.below(6) {
            0..=3 => self.b.int(most),
            4 => self.varying_index(most + 2) - 1,
            _ => self.index(most + 1),
        };
        self.for_loop(count, most, |scope, _| scope.block());
    }

    /// A loop over an array whose body has branches but no loops, as a vectoriser likes it.
    fn elementwise_loop(&mut self) {
        let array = self.writable_array();
        let most = self.affordable(array.least_len);
        let count = if self.choices.one_in(4) { most - self.varying_index(3) } else { self.b.int(most) };
        self.for_loop(count, most, |scope, i| {
            for _ in 0..=scope.choices.below(3) {
                scope.element_step(array, i);
            }
        });
    }

    fn element_step(&mut self, array: Array<'a>, i: Int<'a>) {
        match self.choices.below(8) {
            0 | 1 => array.buffer.set(i, self.element()),
            2 => array.buffer.add(i, self.element() * 0.25),
            3 => self.terms.push(Term::new(array.buffer.get(i), ELEMENT_SIZE)),
            4 => self.add_to_target(),
            5 if self.choices.one_in(2) => self.check(),
            5 => self.update(),
            _ => {
                let condition = self.condition();
                self.if_else(condition, |scope, _| {
                    scope.element_step(array, i);
                    Values::new()
                });
            }
        }
    }

    /// A likelihood: a long loop that only adds to the target.
    fn row_loop(&mut self) {
        let wanted = self.choices.pick(&[3, 8, 21, 64, 129, 300]);
        let rows = self.affordable(wanted);
        self.for_loop(self.b.int(rows), rows, |scope, row| {
            if scope.choices.one_in(6) {
                scope.check();
            }
            if scope.choices.one_in(2) {
                let mean = scope.term(1).value + scope.data(rows).get(row) * scope.term(0).value;
                let residual = (scope.data(rows).get(row) - mean) / (scope.term(0).value.square() + 1.0);
                scope.target.add(-0.5 * residual.square());
            } else {
                scope.add_to_target();
            }
        });
    }

    /// A loop that writes each element of an array from an earlier or a later one.
    fn recurrence(&mut self) {
        let Array { buffer, least_len, .. } = self.writable_array();
        let (read, written) = self.choices.pick(&[(0, 1), (1, 0), (0, 2), (2, 0), (0, 0), (0, 3)]);
        let count = self.affordable(least_len - read.max(written));
        self.for_loop(self.b.int(count), count, |scope, i| {
            let other = buffer.get(i + read);
            match scope.choices.below(4) {
                0 => buffer.set(i + written, other),
                1 => buffer.set(i + written, other * 0.6 + scope.element() * 0.4),
                2 => buffer.set(i + written, (other * scope.element() * 0.5).sin()),
                _ => buffer.add(i + written, other.tanh() * 0.5),
            }
        });
    }

    fn branch(&mut self) {
        let (condition, results) = (self.condition(), self.choices.below(3));
        let results = self.if_else(condition, |scope, taken| {
            if taken || scope.choices.one_in(2) {
                scope.block();
            }
            (0..results).map(|_| scope.element().value()).collect()
        });
        self.terms.extend(results.into_iter().map(|result| Term::new(Real::wrap(self.b, result), ELEMENT_SIZE)));
    }

    fn while_loop(&mut self) {
        let wanted = self.choices.pick(&[2, 3, 6]);
        let (most, trips) = (self.affordable(wanted), self.b.cell(self.b.int(0)));
        self.b.while_loop(|| {
            self.repeated(most, |scope| {
                let trip = trips.get();
                trips.set(trip + 1);
                scope.indices.push(Index { value: trip, limit: most });
                let is_tested_first = scope.choices.one_in(2);
                if !is_tested_first {
                    scope.block();
                }
                let again = (trip + 1).lt(most) & (scope.condition() | trip.lt(scope.choices.below(3)));
                if is_tested_first {
                    scope.if_else(again, |scope, taken| {
                        if taken {
                            scope.block();
                        }
                        Values::new()
                    });
                }
                again.value()
            })
        });
    }
}

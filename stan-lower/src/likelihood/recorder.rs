//! The handler that writes down the log density of each observation.

use stanlift_front::source::Span;
use stanlift_front::typed::Expr;
use stanlift_ir::{Buffer, Cell, Int, Real, Value};

use super::{Observed, addends};
use crate::library::observations::Grouping;
use crate::program::{Frame, Handler, Site};

/// Appends two numbers to a buffer for each observation: the position of its term in a list, and its log density.
pub struct Recorder {
    observed: Vec<Observed>,
    output: Value,
    /// A cell that holds the length of the output.
    filled: Value,
}

impl Recorder {
    /// Records the `observed` terms in `output`, which is growable and empty.
    pub fn new<'a>(frame: &Frame<'a>, observed: Vec<Observed>, output: Buffer<'a, Real<'a>>) -> Self {
        Self { observed, output: output.value(), filled: frame.cx.b.cell(frame.cx.b.int(0)).0.value() }
    }

    fn position(&self, term: Span) -> Option<usize> {
        self.observed.iter().position(|observed| observed.term == term)
    }

    /// Records `count` observations of the term at `position`.
    fn record<'a>(&self, position: usize, count: Int<'a>, log_density: impl FnOnce(Int<'a>) -> Real<'a>) {
        let b = count.builder();
        let (output, filled) = (Buffer::<Real>::wrap(b, self.output), Cell::<Int>(Buffer::wrap(b, self.filled)));
        let start = filled.get();
        filled.set(start + count * 2);
        output.reserve(filled.get());
        count.times(|row| {
            output.set(start + row * 2, position as f64);
            output.set(start + row * 2 + 1, log_density(row));
        });
    }
}

impl Handler for Recorder {
    fn site<'a>(&self, frame: &Frame<'a>, site: Site<'a>) -> Real<'a> {
        let Some(position) = self.position(site.span) else { return frame.log_density(site) };
        let (staged, grouping) = (frame.stage(site), site.grouping());
        // The whole call checks that the sizes agree, which the rows rely on.
        let total = staged.log_density(frame);
        match grouping {
            Grouping::Batched(batched) => self.record(position, staged.count(frame, &batched), |row| {
                staged.observation(&batched, row).log_density(frame)
            }),
            Grouping::Number | Grouping::Joint => self.record(position, frame.cx.b.int(1), |_| total),
        }
        total
    }

    fn factor<'a>(&self, frame: &Frame<'a>, terms: &'a Expr) -> Real<'a> {
        match (self.position(terms.span), addends(terms)) {
            (None, Some([left, right])) => frame.term(left) + frame.term(right),
            (position, _) => {
                let total = frame.sum_of(terms);
                position.inspect(|&position| self.record(position, frame.cx.b.int(1), |_| total));
                total
            }
        }
    }
}

//! Loops, whose trips become either rows or copies of the body.

use super::{Executor, Outcome, Refusal};
use crate::passes::specialise::order::Order;
use crate::passes::specialise::strategy::{self, Strategy};
use crate::passes::specialise::term::{Data, Rows};
use crate::{Obstacle, Region, Scalar, Value};

/// An unrolled recurrence that sorts its rows more often than this would become a great many short loops.
const MAX_UNROLLED_CASES: usize = 48;

impl Executor<'_> {
    /// Leaves behind the rows that fail a test, and tells whether any remain.
    fn keep_rows(&mut self, test: impl Fn(usize) -> bool) -> bool {
        let rows = self.rows();
        let kept = self.terms().rows_where(rows, test);
        kept.iter().filter(|kept| kept.len < rows).for_each(|&kept| self.enter(kept, None));
        kept.is_some()
    }

    pub(super) fn while_loop(&mut self, body: &Region) -> Outcome {
        let depth = self.frames.len();
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or(Obstacle::TooLarge)?;
            self.region(body)?;
            let again = self.data(body.yields[0])?;
            if !self.keep_rows(|row| again.word(row) != 0) {
                self.frames.truncate(depth);
                return Ok(());
            }
        }
    }

    pub(super) fn for_loop(&mut self, index: Value, count: Value, body: &Region) -> Outcome {
        let (counts, rows) = (self.data(count)?, self.rows());
        let trips = |row| (counts.word(row) as i64).clamp(0, u32::MAX.into()) as usize;
        let (most, total) =
            (0..rows).map(trips).fold((0, 0_usize), |(most, total), n| (n.max(most), total.saturating_add(n)));
        let nest = strategy::Loop {
            index,
            body,
            most,
            is_ragged: counts.rows().is_some(),
            is_outermost: rows == 1,
            total: self.total,
        };
        let may_unroll =
            match nest.strategy(|buffer| self.frames.iter().any(|frame| frame.values.contains_key(&buffer))) {
                _ if total == 0 => return Ok(()),
                Strategy::Unroll => return self.unroll(index, count, body, usize::MAX),
                Strategy::Refuse => return Err(Obstacle::TooLarge.into()),
                Strategy::Flatten { or_unroll } => or_unroll,
            };
        let (checkpoint, frame) = (self.checkpoint(), self.frames.len());
        let flattened = match total <= self.budget.rows {
            true => self.flatten(index, body, (0..rows).map(trips)),
            false => Err(Refusal { obstacle: Obstacle::TooLarge, frame: Some(frame) }),
        };
        match flattened {
            Err(refusal) if may_unroll && refusal.frame == Some(frame) => {
                self.restore(checkpoint);
                self.unroll(index, count, body, MAX_UNROLLED_CASES)
            }
            outcome => outcome,
        }
    }

    /// Runs the body once, with a row for each trip of each present row.
    fn flatten(&mut self, index: Value, body: &Region, counts: impl Iterator<Item = usize> + Clone) -> Outcome {
        let (parents, trips) = match self.rows() {
            1 => (self.terms().steps(0, 0, counts.clone().sum()), self.terms().all(counts.sum())),
            _ => {
                let parents = counts.clone().enumerate().flat_map(|(row, count)| std::iter::repeat_n(row, count));
                (self.terms().list(parents.collect()), self.terms().list(counts.flat_map(|count| 0..count).collect()))
            }
        };
        let counters = self.counters(body);
        if counters.is_empty() {
            return self.run_trips(index, body, [parents, trips], &[]);
        }
        self.count_through(&counters, parents, |this| this.run_trips(index, body, [parents, trips], &counters))
    }

    /// Each trip has its own copy of the `private` cells.
    fn run_trips(&mut self, index: Value, body: &Region, [parents, trips]: [Rows; 2], private: &[Value]) -> Outcome {
        self.enter(parents, Some(Order::new(body, private)));
        self.set(index, trips.numbers);
        let own = self.terms().all(parents.len);
        private.iter().for_each(|&cell| self.set(cell, own.numbers));
        self.region(body)?;
        self.frames.pop();
        Ok(())
    }

    /// Runs the body once for each trip, on the rows that have so many.
    fn unroll(&mut self, index: Value, count: Value, body: &Region, max_cases: usize) -> Outcome {
        let (depth, cases) = (self.frames.len(), self.terms().cases_made);
        for trip in 0.. {
            let counts = self.data(count)?;
            let goes_on = match counts {
                Data::Const(count) => trip < count.to_bits() as i64,
                _ => self.keep_rows(|row| trip < counts.word(row) as i64),
            };
            if !goes_on {
                break;
            }
            let trip = self.terms().constant(Scalar::Int(trip));
            self.set(index, trip);
            self.region(body)?;
            if self.terms().cases_made - cases > max_cases {
                return Err(Obstacle::Recurrence.into());
            }
        }
        self.frames.truncate(depth);
        Ok(())
    }
}

//! Ints that a loop counts up, such as the position of each group in a ragged array.
//!
//! The trips first all run from the counter's first value, which shows what each adds. They then run from the running
//! totals, and that is right if each ends where the next began.

use super::{Executor, Outcome, Refusal};
use crate::analysis::footprint;
use crate::passes::specialise::memory::Tile;
use crate::passes::specialise::term::{Data, Rows, Term};
use crate::{Length, Obstacle, Region, ScalarType, Type, Value};

impl Executor<'_> {
    /// The cells of int data that a loop both reads and writes, and that each present row has to itself.
    pub(super) fn counters(&self, body: &Region) -> Vec<Value> {
        let is_watched = |cell| self.frames.iter().filter_map(|frame| frame.order.as_ref()).any(|it| it.watches(cell));
        let cells = footprint([body]).into_iter().filter(|&(cell, touches)| {
            self.r.source.types[cell] == Type::Buffer(ScalarType::Int, Length::Fixed(1))
                && touches.reads
                && touches.writes
                && self.memory.holds_data(cell)
                && !is_watched(cell)
        });
        cells.map(|(cell, _)| cell).collect()
    }

    /// `run` runs the trips, each with its own copy of the counters. `parents` gives the present row of each trip.
    pub(super) fn count_through(
        &mut self,
        counters: &[Value],
        parents: Rows,
        run: impl Fn(&mut Self) -> Outcome,
    ) -> Outcome {
        let refusal = Refusal { obstacle: Obstacle::Recurrence, frame: Some(self.frames.len()) };
        let (rows, zero) = (self.rows(), self.terms().constant(0_i64));
        let homes: Vec<Rows> =
            counters.iter().map(|&it| Rows { numbers: self.local(it).unwrap_or(zero), len: rows }).collect();
        let firsts = counters.iter().zip(&homes).map(|(&cell, &home)| {
            let first = self.memory.load(cell, home);
            self.terms().select(first, parents)
        });
        let (firsts, checkpoint): (Vec<Term>, _) = (firsts.collect(), self.checkpoint());
        let run_from = |this: &mut Self, starts: &[Term]| -> Outcome<Vec<Data>> {
            let all = this.terms().all(parents.len);
            counters
                .iter()
                .zip(starts)
                .for_each(|(&cell, &it)| this.memory.track(cell, ScalarType::Int, all.len, Tile::Term(it)));
            run(this)?;
            let ends = counters.iter().map(|&cell| {
                let end = this.memory.load(cell, all);
                this.terms().as_data(end).ok_or(refusal)
            });
            ends.collect()
        };

        let trial = run_from(self, &firsts).map_err(|failure| Refusal { frame: refusal.frame, ..failure })?;
        self.restore(checkpoint.clone());
        let owners = self.terms().numbers(parents.numbers);
        let continues = |trip: usize| (1..parents.len).contains(&trip) && owners.word(trip) == owners.word(trip - 1);
        let starts = firsts.iter().zip(&trial).map(|(&first, end)| {
            let first = self.terms().numbers(first);
            let totals = (0..parents.len).scan(0_u64, |total, trip| {
                let start = if continues(trip) { *total } else { first.word(trip) };
                *total = start.wrapping_add(end.word(trip)).wrapping_sub(first.word(trip));
                Some(start)
            });
            self.terms().column(ScalarType::Int, totals)
        });
        let starts: Vec<Term> = starts.collect();
        let ends = run_from(self, &starts).map_err(|failure| Refusal { frame: refusal.frame, ..failure })?;

        let lasts = self.terms().rows_where(parents.len, |trip| !continues(trip + 1)).ok_or(refusal)?;
        for (((&cell, home), start), end) in counters.iter().zip(homes).zip(starts).zip(ends) {
            let start = self.terms().numbers(start);
            if (1..parents.len).any(|trip| continues(trip) && start.word(trip) != end.word(trip - 1)) {
                return Err(refusal);
            }
            self.memory.buffers.revert(cell, &checkpoint.0);
            let (end, homes) = (self.terms().data(end), self.terms().select(home.numbers, parents));
            let [numbers, end] = [homes, end].map(|term| self.terms().select(term, lasts));
            self.memory.store(cell, Rows { numbers, ..lasts }, end);
        }
        Ok(())
    }
}

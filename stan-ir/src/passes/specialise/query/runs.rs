//! Finds runs of rows in which indices stay the same or go up by one. A loop over each run needs no table for those:
//! it reads one element once, or consecutive elements in pairs.

use super::emit::Effect;
use super::{Planner, cost};
use crate::passes::specialise::term::{Data, Form, Rows, Term};

/// Consecutive rows that make up one trip of an outer loop.
pub(super) struct Runs {
    pub starts: Rows,
    pub lens: Term,
    /// The indices that are regular in each run, with their steps.
    pub regular: Vec<(Term, i64)>,
}

impl Planner<'_> {
    /// The runs that save the most, if any save anything.
    pub(super) fn runs(&mut self, rows: usize, effects: &[Effect]) -> Option<Runs> {
        let roots: Vec<Term> = effects.iter().map(Effect::value).collect();
        let gathered = self.terms.varying(&roots).into_iter().filter_map(|term| match self.terms.as_applied(term)? {
            (Form::Gather(_), index) => Some(index[0]),
            _ => None,
        });
        let indices = gathered.chain(effects.iter().filter_map(Effect::index)).map(|it| (it, self.terms.numbers(it)));
        let indices: Vec<_> = indices.filter(|(_, data)| matches!(data, Data::Column(_))).collect();
        let overhead = cost::of_run(&self.terms, &roots);
        let step_at = |data: &Data, row: usize| data.word(row).wrapping_sub(data.word(row - 1)) as i64;

        let leaders = indices.iter().take(cost::MAX_LEADERS).flat_map(|(_, data)| [(data, 0), (data, 1)]);
        let candidates = leaders.filter_map(|(leader, step)| {
            let most = indices.len() * cost::LOOKUP * rows / overhead;
            let starts: Vec<usize> =
                (0..rows).filter(|&row| row == 0 || step_at(leader, row) != step).take(most + 1).collect();
            let ends = starts[1..].iter().copied().chain([rows]);
            let later_rows = starts.iter().zip(ends).flat_map(|(&start, end)| start + 1..end);
            let regular = indices.iter().filter(|_| starts.len() <= most).filter_map(|(index, data)| {
                let step = [0, 1].into_iter().find(|&step| later_rows.clone().all(|row| step_at(data, row) == step))?;
                Some((*index, step))
            });
            let regular: Vec<_> = regular.collect();
            Some((cost::saved_by_runs(regular.len(), rows, starts.len(), overhead)?, starts, regular))
        });
        let (_, starts, regular) = candidates.max_by_key(|(saving, ..)| *saving)?;
        let lens = starts.iter().zip(starts[1..].iter().chain([&rows])).map(|(start, end)| end - start).collect();
        Some(Runs { lens: self.terms.list(lens).numbers, starts: self.terms.list(starts), regular })
    }
}

//! Estimates, diagnostics and warnings for a fit.

mod column;
mod mixing;
mod table;
mod warnings;

use std::ops::Range;

use rustfft::FftPlanner;

pub use self::column::ColumnSummary;
use self::column::Layout;
pub use self::warnings::Warning;
use self::warnings::{Suspicion, Symptoms};
use crate::draws::Column;
use crate::{ChainDraws, Draws, Error, Stats, display_name, pool};

/// The columns that a thread takes at a time.
const BATCH: usize = 64;

/// A row of estimates and diagnostics for each column, and warnings about the fit.
///
/// It displays as a table followed by the warnings. The table leaves out most elements of large variables, unless it
/// is formatted with `{:#}`; the warnings always cover every column.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    rows: Vec<ColumnSummary>,
    warnings: Vec<Warning>,
}

impl Summary {
    /// Summarises `draws` on the calling thread.
    ///
    /// After an interrupted run, chains without draws are left out and the others are cut to the shortest.
    pub fn new(draws: &Draws) -> Self {
        let fit = Fit::new(draws);
        fit.conclude(fit.summarise(0..fit.columns.len()))
    }

    /// The same as [`new`](Self::new), on up to `threads` threads, which pays for fits with thousands of columns.
    pub fn in_parallel(draws: &Draws, threads: usize) -> Result<Self, Error> {
        let fit = Fit::new(draws);
        let count = fit.columns.len();
        let batches = (0..count).step_by(BATCH).map(|first| first..count.min(first + BATCH));
        let rows = pool::map(threads.min(batches.len()), batches, |batch| fit.summarise(batch));
        Ok(fit.conclude(rows.map_err(Error::Thread)?.into_iter().flatten().collect()))
    }

    /// The rows: `lp__` if the model has parameters, then the model's columns in order.
    pub fn rows(&self) -> &[ColumnSummary] {
        &self.rows
    }

    /// The row of a column, spelled `theta[1,2]` or `theta.1.2`.
    pub fn get(&self, name: &str) -> Option<&ColumnSummary> {
        let respelled = display_name(name);
        self.rows.iter().find(|row| row.name == name || row.name == respelled)
    }

    /// Reasons to distrust the fit, the gravest first.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// A fit that is being summarised.
struct Fit<'a> {
    draws: &'a Draws,
    /// The chains that have draws.
    chains: Vec<&'a ChainDraws>,
    columns: Vec<(&'a str, Column)>,
    layout: Layout,
    symptoms: Symptoms,
}

impl<'a> Fit<'a> {
    fn new(draws: &'a Draws) -> Self {
        let chains: Vec<_> = draws.chains().iter().filter(|chain| !chain.stats().is_empty()).collect();
        let layout = Layout::new(chains.len(), chains.iter().map(|chain| chain.stats().len()).min().unwrap_or(0));
        let symptoms = Symptoms::new(&chains, &layout);
        let log_density = symptoms.has_moved().then_some((Stats::COLUMNS[0], Column::Sampler(0)));
        let of_model = draws.columns().iter().enumerate().map(|(index, name)| (name.as_str(), Column::Model(index)));
        Self { draws, chains, columns: log_density.into_iter().chain(of_model).collect(), layout, symptoms }
    }

    fn summarise(&self, columns: Range<usize>) -> Vec<(ColumnSummary, Suspicion)> {
        let mut planner = FftPlanner::new();
        let summarise = |&(name, column): &(&str, Column)| {
            let values = self.layout.arrange(self.chains.iter().map(|chain| chain.column(column)));
            let (row, scores) = self.layout.summarise(display_name(name), values, &mut planner);
            match column {
                Column::Model(_) => (row, self.symptoms.suspicion(&scores)),
                Column::Sampler(_) => (row, Suspicion::default()),
            }
        };
        self.columns[columns].iter().map(summarise).collect()
    }

    fn conclude(&self, rows: Vec<(ColumnSummary, Suspicion)>) -> Summary {
        let warnings = self.symptoms.warnings(self.draws.chains(), &rows);
        Summary { rows: rows.into_iter().map(|(row, _)| row).collect(), warnings }
    }
}

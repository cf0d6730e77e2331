//! Estimates, diagnostics and warnings for a fit.

mod chains;
mod column;
mod mixing;
pub(crate) mod order;
mod table;
mod warnings;

use std::io;

pub use self::chains::ChainSummary;
pub use self::column::ColumnSummary;
use self::column::Layout;
pub use self::warnings::Warning;
use self::warnings::{Suspicion, Symptoms};
use crate::vector::mean;
use crate::{ChainDraws, Draws, Error, Stats, display_name, pool};

/// The columns that are taken from the rows at a time, so that each line of the cache is fetched once.
const BATCH: usize = 64;
/// Fewer columns are not worth a thread.
const MIN_BATCH: usize = 8;

/// A row of estimates and diagnostics for each column, and warnings about the fit.
///
/// It displays as a table followed by the warnings. The table leaves out most elements of large variables, unless it
/// is formatted with `{:#}`; the warnings always cover every column.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    rows: Vec<ColumnSummary>,
    chains: Vec<ChainSummary>,
    warnings: Vec<Warning>,
    /// Whether the draws come from Markov chains.
    has_moved: bool,
}

impl Summary {
    /// Summarises `draws` on the calling thread.
    ///
    /// After an interrupted run, chains without draws are left out and the others are cut to the shortest.
    pub fn new(draws: &Draws) -> Self {
        Self::in_parallel(draws, 1).expect("one thread needs no other")
    }

    /// The same as [`new`](Self::new), on up to `threads` threads, which pays for fits with many columns.
    pub fn in_parallel(draws: &Draws, threads: usize) -> Result<Self, Error> {
        let (chains, layout, arranged) = arranged(draws);
        let symptoms = Symptoms::new(&chains, &layout);
        let summarise = |column: usize, values| {
            let (row, scores) = layout.summarise(display_name(&draws.columns()[column]), values);
            (row, symptoms.suspicion(&scores))
        };
        // Names that end so are an algorithm's own, such as Pathfinder's `path__`.
        let columns: Vec<_> = (0..draws.columns().len()).filter(|&k| !draws.columns()[k].ends_with("__")).collect();
        let mut rows = map_columns(&arranged, &columns, threads, summarise).map_err(Error::Thread)?;
        let log_density = layout.stats(&chains, |stats| stats.log_density);
        if symptoms.has_moved() && !log_density.iter().all(|value| value.is_nan()) {
            rows.insert(0, (layout.summarise(Stats::COLUMNS[0].to_owned(), log_density).0, Suspicion::default()));
        }
        let chains: Vec<_> = draws.chains().iter().map(ChainSummary::new).collect();
        let warnings = symptoms.warnings(draws.chains(), &chains, &rows);
        Ok(Self {
            rows: rows.into_iter().map(|(row, _)| row).collect(),
            chains,
            warnings,
            has_moved: symptoms.has_moved(),
        })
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

    /// How the sampler fared in each chain.
    pub fn chains(&self) -> &[ChainSummary] {
        &self.chains
    }

    /// Reasons to distrust the fit, the gravest first.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// The chains that have draws, their layout, and their rows in its order.
fn arranged(draws: &Draws) -> (Vec<&ChainDraws>, Layout, Vec<&[f64]>) {
    let chains: Vec<_> = draws.chains().iter().filter(|chain| !chain.stats().is_empty()).collect();
    let layout = Layout::new(&chains);
    let rows = layout.arrange(chains.iter().map(|chain| chain.rows()));
    (chains, layout, rows)
}

/// The mean effective sample size of some columns, for each draw. As in ArviZ, it is 1 for a single chain.
pub(crate) fn mean_efficiency(draws: &Draws, columns: &[usize], threads: usize) -> io::Result<f64> {
    let (chains, layout, rows) = arranged(draws);
    if chains.len() == 1 {
        return Ok(1.0);
    }
    let mut known = map_columns(&rows, columns, threads, |_, values| layout.efficiency(values))?;
    known.retain(|efficiency| efficiency.is_finite());
    Ok(if known.is_empty() { 1.0 } else { mean(&known) })
}

/// Maps `work` over some columns of `rows`, each with its values.
pub(crate) fn map_columns<R: Send>(
    rows: &[&[f64]],
    columns: &[usize],
    threads: usize,
    work: impl Fn(usize, Vec<f64>) -> R + Sync,
) -> io::Result<Vec<R>> {
    let batches = columns.chunks(columns.len().div_ceil(threads.max(1)).clamp(MIN_BATCH, BATCH));
    let of_batch = |batch: &[usize]| {
        batch.iter().zip(transposed(rows, batch)).map(|(&column, values)| work(column, values)).collect::<Vec<_>>()
    };
    Ok(pool::map(threads.min(batches.len()), batches, of_batch)?.into_iter().flatten().collect())
}

/// The values of each of some columns.
fn transposed(rows: &[&[f64]], columns: &[usize]) -> Vec<Vec<f64>> {
    let mut series = vec![vec![0.0; rows.len()]; columns.len()];
    for (draw, row) in rows.iter().enumerate() {
        series.iter_mut().zip(columns).for_each(|(values, &column)| values[draw] = row[column]);
    }
    series
}

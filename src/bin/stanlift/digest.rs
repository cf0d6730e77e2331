//! What `sample` keeps in memory for its closing summary, which does not grow with the draws.
//!
//! Summarising a column costs more than sampling it does. So a wide fit has only the first elements of each variable
//! summarised, and the rest are screened for poor mixing from a few running sums.

use std::io::{self, Write};

use stanlift::sampler::{Adaptation, ChainDraws, Draw, Sink, display_name, variable};
use stanlift::{Draws, Settings, Summary};

use crate::Error;

/// A fit with more columns than this is wide.
const MOST_COLUMNS: usize = 50;
/// The elements of each of a wide fit's variables that are summarised.
const ELEMENTS: usize = 5;
/// The most draws of a chain that are summarised.
const MOST_DRAWS: usize = 10_000;
/// A chain is screened in this many batches.
const BATCHES: usize = 16;
/// A screened column is named if it seems to have fewer effective draws than this for each chain.
const FEW_EFFECTIVE: f64 = 50.0;

/// What is kept of each chain.
pub struct Plan<'a> {
    columns: &'a [String],
    /// The places of the columns to summarise, and of the others.
    shown: Vec<usize>,
    screened: Vec<usize>,
    /// One draw in this many is summarised.
    stride: usize,
    /// How many draws each chain makes.
    draws: usize,
    batch_length: usize,
}

impl<'a> Plan<'a> {
    pub fn new(columns: &'a [String], settings: &Settings, everything: bool) -> Self {
        let is_later =
            |index: usize| index >= ELEMENTS && variable(&columns[index - ELEMENTS]) == variable(&columns[index]);
        let is_wide = !everything && columns.len() > MOST_COLUMNS;
        let (screened, shown) = (0..columns.len()).partition(|&index| is_wide && is_later(index));
        let draws = settings.draws.div_ceil(settings.thin);
        let stride = if everything { 1 } else { draws.div_ceil(MOST_DRAWS) };
        Self { columns, shown, screened, stride, draws, batch_length: (draws / BATCHES).max(1) }
    }

    /// The columns of the fit.
    pub fn columns(&self) -> &'a [String] {
        self.columns
    }

    /// How many draws each chain outputs after warmup.
    pub fn draws(&self) -> usize {
        self.draws
    }

    /// An empty digest for each of so many chains.
    pub fn digests(&self, chains: usize) -> Result<Vec<Digest<'_>>, Error> {
        let rooms = ChainDraws::with_room(chains, self.draws.div_ceil(self.stride), self.shown.len())?;
        let digest = |kept| Digest { plan: self, kept, row: Vec::new(), sums: Vec::new(), draws: 0, divergent: 0 };
        Ok(rooms.into_iter().map(digest).collect())
    }

    /// Prints the summary, and says what it leaves out.
    pub fn print(&self, chains: Vec<Digest>, threads: usize, out: &mut dyn Write) -> Result<(), Error> {
        let remarks = [self.on_poor_mixing(&chains), self.on_screened(), self.on_stride(&chains)];
        let shown = self.shown.iter().map(|&index| self.columns[index].clone()).collect();
        let draws = Draws::new(shown, chains.into_iter().map(|chain| chain.kept).collect());
        writeln!(out, "{}", format!("{:#}", Summary::in_parallel(&draws, threads)?).trim_end())?;
        Ok(remarks.into_iter().flatten().try_for_each(|remark| writeln!(out, "\n{remark}"))?)
    }

    fn on_screened(&self) -> Option<String> {
        let owner = |index: usize| variable(&self.columns[index]);
        let groups = self.screened.chunk_by(|&a, &b| owner(a) == owner(b));
        let counts: Vec<_> = groups.map(|group| format!("{} more of {}", group.len(), owner(group[0]))).collect();
        let advice = "`stanlift summary` and `stanlift diagnose` cover every column";
        (!counts.is_empty()).then(|| format!("Not summarised: {}. {advice}.", counts.join(", ")))
    }

    fn on_stride(&self, chains: &[Digest]) -> Option<String> {
        let total = |count: fn(&Digest) -> usize| chains.iter().map(count).sum::<usize>();
        let (draws, divergent) = (total(|chain| chain.draws), total(|chain| chain.divergent));
        let stride = self.stride;
        (stride > 1).then(|| format!("This is of one draw in {stride}. Of all {draws} draws, {divergent} diverged."))
    }

    fn on_poor_mixing(&self, chains: &[Digest]) -> Option<String> {
        let least = FEW_EFFECTIVE * chains.len() as f64;
        let sizes = self.screened.iter().enumerate().map(|(k, &index)| (effective_draws(chains, k), index));
        let poor: Vec<_> = sizes.filter(|&(size, _)| size < least).collect();
        let &(_, worst) = poor.iter().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let (count, worst) = (poor.len(), display_name(&self.columns[worst]));
        Some(format!("warning: {count} of the columns that are not shown seem to mix poorly, and {worst} worst."))
    }
}

/// Running sums over the complete batches of one chain's column, measured from its first value.
#[derive(Clone, Copy, Default)]
struct Sums {
    origin: f64,
    /// Over the batch under way: of the values, and of their squares.
    open: (f64, f64),
    /// Over batches: of their means, the squares of their means, and their mean squares.
    closed: (f64, f64, f64),
}

/// The effective sample size of the `k`th screened column by batch means, which counts disagreement between chains
/// too. It is NaN for a constant column.
fn effective_draws(chains: &[Digest], k: usize) -> f64 {
    let (mut count, mut sum, mut between, mut overall) = (0.0, 0.0, 0.0, 0.0);
    for chain in chains {
        let batches = (chain.draws / chain.plan.batch_length) as f64;
        let Sums { origin, closed: (means, squared_means, mean_squares), .. } = chain.sums[k];
        let shift = origin - chains[0].sums[k].origin;
        let added_by_shift = shift * (2.0 * means + batches * shift);
        count += batches;
        sum += means + batches * shift;
        between += squared_means + added_by_shift;
        overall += mean_squares + added_by_shift;
    }
    (count - 1.0) * (overall - sum * sum / count) / (between - sum * sum / count).abs()
}

/// A sink that keeps what a [`Plan`] asks of one chain.
pub struct Digest<'a> {
    plan: &'a Plan<'a>,
    kept: ChainDraws,
    row: Vec<f64>,
    sums: Vec<Sums>,
    draws: usize,
    divergent: usize,
}

impl Digest<'_> {
    fn screen(&mut self, values: &[f64]) {
        let values = self.plan.screened.iter().map(|&index| values[index]);
        if self.sums.is_empty() {
            self.sums.extend(values.clone().map(|origin| Sums { origin, ..Sums::default() }));
        }
        for (Sums { origin, open, .. }, value) in self.sums.iter_mut().zip(values) {
            *open = (open.0 + (value - *origin), open.1 + (value - *origin).powi(2));
        }
        if self.draws.is_multiple_of(self.plan.batch_length) {
            let length = self.plan.batch_length as f64;
            for Sums { open, closed, .. } in &mut self.sums {
                let (sum, squares) = std::mem::take(open);
                *closed = (closed.0 + sum / length, closed.1 + (sum / length).powi(2), closed.2 + squares / length);
            }
        }
    }
}

impl Sink for Digest<'_> {
    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()> {
        self.kept.adapted(adaptation)
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        if self.draws.is_multiple_of(self.plan.stride) {
            self.row.clear();
            self.row.extend(self.plan.shown.iter().map(|&index| draw.values[index]));
            self.kept.draw(&Draw { values: &self.row, ..*draw })?;
        }
        self.draws += 1;
        self.divergent += usize::from(draw.stats.divergent);
        self.screen(draw.values);
        Ok(())
    }
}

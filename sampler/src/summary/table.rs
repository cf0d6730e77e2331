//! Lays a summary out as text.

use std::fmt;

use super::{ColumnSummary, Summary};
use crate::names::variable;
use crate::table::{Line, Table, fixed, rounded};

const HEADINGS: [&str; 10] = ["", "mean", "mcse", "sd", "5%", "50%", "95%", "ess_bulk", "ess_tail", "r_hat"];
/// A table longer than this is abridged.
const MAX_ROWS: usize = 50;
/// However many variables there are, this many elements of each are shown.
const MIN_ELEMENTS: usize = 3;
/// An abridged variable shows at most this many elements.
const MAX_ELEMENTS: usize = 12;

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.table(f.alternate()))?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}\n"))
    }
}

impl Summary {
    /// The rows of each variable.
    pub(crate) fn variables(&self) -> Vec<&[ColumnSummary]> {
        self.rows.chunk_by(|a, b| variable(&a.name) == variable(&b.name)).collect()
    }

    pub(crate) fn table(&self, is_full: bool) -> Table {
        let variables = self.variables();
        let quota = if is_full || self.rows.len() <= MAX_ROWS { self.rows.len() } else { quota(&variables) };
        let mut table = Table::new(HEADINGS);
        for rows in variables {
            // A note in place of a single row would save nothing.
            let (shown, hidden) = rows.split_at(if rows.len() > quota + 1 { quota } else { rows.len() });
            table.lines.extend(shown.iter().map(cells));
            if let Some(first) = hidden.first() {
                table.lines.push(Line::Note(format!("... {} more of {}", hidden.len(), variable(&first.name))));
            }
        }
        table
    }
}

/// How many elements of each variable fit in an abridged table.
fn quota(variables: &[&[ColumnSummary]]) -> usize {
    let fits = |&quota: &usize| variables.iter().map(|rows| rows.len().min(quota)).sum::<usize>() <= MAX_ROWS;
    (MIN_ELEMENTS..=MAX_ELEMENTS).rfind(fits).unwrap_or(MIN_ELEMENTS)
}

fn cells(row: &ColumnSummary) -> Line {
    // Two digits of the spread are as fine as a few thousand draws resolve. Under heavy tails the interval is the
    // finer measure of it, and a constant has only its own size to go by.
    let spreads = [row.sd, row.q95 - row.q5].into_iter().filter(|spread| spread.is_normal());
    let scale = spreads.reduce(f64::min).unwrap_or(row.median / 10.0);
    let estimate = |x| rounded(x, scale);
    Line::Cells(vec![
        row.name.clone(),
        estimate(row.mean),
        rounded(row.mcse, row.mcse),
        estimate(row.sd),
        estimate(row.q5),
        estimate(row.median),
        estimate(row.q95),
        fixed(row.ess_bulk, 0),
        fixed(row.ess_tail, 0),
        fixed(row.r_hat, 3),
    ])
}

//! Lays a summary out as text.

use std::fmt;

use super::{ColumnSummary, Summary};
use crate::names::variable;

const HEADINGS: [&str; 10] = ["", "mean", "mcse", "sd", "5%", "50%", "95%", "ess_bulk", "ess_tail", "r_hat"];
/// A table longer than this is abridged.
const MAX_ROWS: usize = 50;
/// However many variables there are, this many elements of each are shown.
const MIN_ELEMENTS: usize = 3;
/// An abridged variable shows at most this many elements.
const MAX_ELEMENTS: usize = 12;

enum Line {
    Cells(Vec<String>),
    Note(String),
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variables: Vec<_> = self.rows.chunk_by(|a, b| variable(&a.name) == variable(&b.name)).collect();
        let quota = if f.alternate() || self.rows.len() <= MAX_ROWS { self.rows.len() } else { quota(&variables) };
        let mut lines = vec![Line::Cells(HEADINGS.map(str::to_owned).into())];
        for rows in variables {
            // A note in place of a single row would save nothing.
            let (shown, hidden) = rows.split_at(if rows.len() > quota + 1 { quota } else { rows.len() });
            lines.extend(shown.iter().map(cells));
            if let Some(first) = hidden.first() {
                lines.push(Line::Note(format!("... {} more of {}", hidden.len(), variable(&first.name))));
            }
        }
        write_aligned(f, &lines)?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}\n"))
    }
}

/// How many elements of each variable fit in an abridged table.
fn quota(variables: &[&[ColumnSummary]]) -> usize {
    let fits = |&quota: &usize| variables.iter().map(|rows| rows.len().min(quota)).sum::<usize>() <= MAX_ROWS;
    (MIN_ELEMENTS..=MAX_ELEMENTS).rfind(fits).unwrap_or(MIN_ELEMENTS)
}

fn write_aligned(f: &mut fmt::Formatter<'_>, lines: &[Line]) -> fmt::Result {
    let mut widths = [0; HEADINGS.len()];
    for line in lines {
        if let Line::Cells(cells) = line {
            widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.len().max(*width));
        }
    }
    for line in lines {
        match line {
            Line::Note(note) => f.write_str(note)?,
            Line::Cells(cells) => {
                let (name, numbers) = (&cells[0], &cells[1..]);
                write!(f, "{name}{}", " ".repeat(widths[0] - name.len()))?;
                numbers.iter().zip(&widths[1..]).try_for_each(|(number, width)| write!(f, "  {number:>width$}"))?;
            }
        }
        writeln!(f)?;
    }
    Ok(())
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

/// Writes `x` with as many decimals as two digits of `scale` need, or with an exponent if that would be unwieldy.
fn rounded(x: f64, scale: f64) -> String {
    let decimals = if scale.is_normal() { (1.0 - scale.abs().log10().floor()).max(0.0) as usize } else { 0 };
    if x.is_normal() && (decimals > 6 || x.abs() >= 1e7) { format!("{x:.3e}") } else { fixed(x, decimals.min(6)) }
}

fn fixed(x: f64, decimals: usize) -> String {
    if x.is_nan() { "-".to_owned() } else { format!("{x:.decimals$}") }
}

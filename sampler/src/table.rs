//! Tables of numbers, and lists of names, for people to read.

use std::fmt;

/// How many items a list names.
const NAMED: usize = 5;

/// Headings and rows. It displays with the first column to the left and the others to the right.
pub(crate) struct Table {
    pub lines: Vec<Line>,
}

pub(crate) enum Line {
    Cells(Vec<String>),
    Note(String),
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = &'static str>) -> Self {
        Self { lines: vec![Line::Cells(headings.into_iter().map(str::to_owned).collect())] }
    }

    pub fn row(&mut self, cells: impl Into<Vec<String>>) {
        self.lines.push(Line::Cells(cells.into()));
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut widths = Vec::new();
        for line in &self.lines {
            if let Line::Cells(cells) = line {
                widths.resize(cells.len(), 0);
                widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
            }
        }
        for line in &self.lines {
            match line {
                Line::Note(note) => f.write_str(note)?,
                Line::Cells(cells) => {
                    let (name, numbers) = (&cells[0], &cells[1..]);
                    write!(f, "{name}{}", " ".repeat(widths[0] - name.chars().count()))?;
                    numbers.iter().zip(&widths[1..]).try_for_each(|(number, width)| write!(f, "  {number:>width$}"))?;
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// Writes `x` with as many decimals as two digits of `scale` need, or with an exponent if that would be unwieldy.
pub(crate) fn rounded(x: f64, scale: f64) -> String {
    let decimals = if scale.is_normal() { (1.0 - scale.abs().log10().floor()).max(0.0) as usize } else { 0 };
    if x.is_normal() && (decimals > 6 || x.abs() >= 1e7) { format!("{x:.3e}") } else { fixed(x, decimals.min(6)) }
}

pub(crate) fn fixed(x: f64, decimals: usize) -> String {
    if x.is_nan() { "-".to_owned() } else { format!("{x:.decimals$}") }
}

/// Lists the first few items, and counts the rest.
pub(crate) fn list<T>(items: &[T], describe: impl Fn(&T) -> String) -> String {
    let mut parts: Vec<String> = items.iter().take(NAMED).map(describe).collect();
    if items.len() > NAMED {
        parts.push(format!("{} more", items.len() - NAMED));
    }
    match parts.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => parts.concat(),
    }
}

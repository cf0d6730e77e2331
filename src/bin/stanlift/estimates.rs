//! The short table that follows an optimisation or an approximation.

use std::io::{self, Write};

use stanlift::Model;
use stanlift::sampler::{Draw, display_name};

use crate::note;

/// The table shows at most this many elements of a variable.
const SHOWN: usize = 8;

/// The running mean and spread of the columns that are shown, and a count of the rows that were rejected.
pub struct Estimates<'a> {
    model: &'a Model,
    moments: Vec<Moments>,
    rows: usize,
    rejections: Option<(usize, String)>,
}

struct Moments {
    column: usize,
    /// How many columns of the same variable follow it and are not shown.
    hidden: usize,
    mean: f64,
    squares: f64,
}

impl<'a> Estimates<'a> {
    pub fn new(model: &'a Model) -> Self {
        let shown = model.variables().iter().flat_map(|variable| {
            variable.columns.clone().take(SHOWN).zip(1..).map(|(column, number)| {
                let hidden = if number == SHOWN { variable.columns.len() - SHOWN } else { 0 };
                Moments { column, hidden, mean: 0.0, squares: 0.0 }
            })
        });
        Self { model, moments: shown.collect(), rows: 0, rejections: None }
    }

    pub fn add(&mut self, draw: &Draw<'_>) {
        self.rows += 1;
        for Moments { column, mean, squares, .. } in &mut self.moments {
            let deviation = draw.values[*column] - *mean;
            *mean += deviation / self.rows as f64;
            *squares += deviation * (draw.values[*column] - *mean);
        }
        if let Some(message) = draw.rejection {
            self.rejections.get_or_insert_with(|| (0, message.to_owned())).0 += 1;
        }
    }

    /// Prints the value of each column, or its mean and standard deviation if there were several rows.
    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        let names: Vec<_> = self.moments.iter().map(|it| display_name(&self.model.columns()[it.column])).collect();
        let width = names.iter().map(String::len).max().unwrap_or(0);
        let titles: &[_] = if self.rows == 1 { &["value"] } else { &["mean", "sd"] };
        let mut table = format!("{:width$}", "");
        table.extend(titles.iter().map(|title| format!("{title:>14}")));
        for (name, moments) in names.iter().zip(&self.moments) {
            table += &format!("\n{name:width$}");
            let numbers = [moments.mean, (moments.squares / (self.rows as f64 - 1.0)).sqrt()];
            table.extend(numbers.iter().take(titles.len()).map(|&x| format!("{:>14}", rounded(x))));
            if moments.hidden > 0 {
                table += &format!("\n… and {} more", moments.hidden);
            }
        }
        if let Some((count, message)) = &self.rejections {
            warn_of_rejections(*count, self.rows, message);
        }
        writeln!(out, "{table}")
    }
}

pub fn warn_of_rejections(count: usize, rows: usize, message: &str) {
    note(format_args!("warning: {count} of {rows} rows hold NaN, because the program rejected them: {message}"));
}

/// Five significant digits.
fn rounded(x: f64) -> String {
    match x.abs() {
        size @ 1e-3..1e5 => format!("{x:.*}", (4.0 - size.log10().floor()) as usize),
        0.0 => "0".to_owned(),
        _ => format!("{x:.4e}"),
    }
}

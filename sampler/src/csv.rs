//! Writes Stan CSV.
//!
//! The comments are part of the format: CmdStanPy, ArviZ and `stansummary` look for their exact words.

use std::io::{self, Write};
use std::time::Duration;

use crate::config::on_one_line;
use crate::{Adaptation, CsvHeader, Draw, Sink};

/// Writes one Stan CSV file, at full precision. Each line is one write, so wrap a file in a buffer.
///
/// As a [`Sink`] it writes a chain, whose columns are [`Stats::COLUMNS`](crate::Stats::COLUMNS) and then the model's.
#[derive(Debug)]
pub struct CsvWriter<W> {
    out: W,
    line: Vec<u8>,
}

impl<W: Write> CsvWriter<W> {
    /// Writes the configuration and the names of the columns: first the algorithm's own, then the model's.
    pub fn new(mut out: W, header: &CsvHeader, own_columns: &[&str], model_columns: &[String]) -> io::Result<Self> {
        let names: Vec<&str> = own_columns.iter().copied().chain(model_columns.iter().map(String::as_str)).collect();
        out.write_all(format!("{}{}\n", header.comments(), names.join(",")).as_bytes())?;
        Ok(Self { out, line: Vec::new() })
    }

    /// Writes a row: the values of the algorithm's own columns, then those of the model's.
    pub fn row(&mut self, own: &[f64], model: &[f64]) -> io::Result<()> {
        self.write_line("", &[own, model], ",")
    }

    /// Writes a line of comment.
    pub fn comment(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(format!("# {}\n", on_one_line(text)).as_bytes())
    }

    /// Writes how long each of the run's named `phases` took, flushes, and returns the writer.
    ///
    /// The phases of a chain are `Warm-up` and `Sampling`.
    pub fn finish(mut self, phases: &[(&str, Duration)]) -> io::Result<W> {
        let total = ("Total", phases.iter().map(|&(_, time)| time).sum());
        self.comment("")?;
        for (index, (phase, time)) in phases.iter().chain([&total]).enumerate() {
            let title = if index == 0 { "Elapsed Time:" } else { "" };
            self.comment(&format!("{title:>14} {:.6} seconds ({phase})", time.as_secs_f64()))?;
        }
        self.comment("")?;
        self.out.flush()?;
        Ok(self.out)
    }

    /// Writes `prefix` and the numbers as one line.
    fn write_line(&mut self, prefix: &str, parts: &[&[f64]], separator: &str) -> io::Result<()> {
        let mut digits = zmij::Buffer::new();
        self.line.clear();
        self.line.extend_from_slice(prefix.as_bytes());
        for (index, &number) in parts.iter().copied().flatten().enumerate() {
            if index > 0 {
                self.line.extend(separator.bytes());
            }
            let text = digits.format(number);
            self.line.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
        }
        self.line.push(b'\n');
        self.out.write_all(&self.line)
    }
}

impl<W: Write> Sink for CsvWriter<W> {
    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()> {
        self.write_line("# Adaptation terminated\n# Step size = ", &[&[adaptation.step_size]], "")?;
        self.write_line("# Diagonal elements of inverse mass matrix:\n# ", &[&adaptation.inverse_metric], ", ")
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.row(&draw.stats.values(), draw.values)
    }
}

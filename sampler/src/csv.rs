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
    pub fn new(out: W, header: &CsvHeader, own_columns: &[&str], model_columns: &[String]) -> io::Result<Self> {
        Self::after(out, &header.comments(), own_columns, model_columns)
    }

    /// The same, given the [comments](CsvHeader::comments) of the header.
    pub fn after(mut out: W, comments: &str, own_columns: &[&str], model_columns: &[String]) -> io::Result<Self> {
        let names: Vec<&str> = own_columns.iter().copied().chain(model_columns.iter().map(String::as_str)).collect();
        out.write_all(format!("{comments}{}\n", names.join(",")).as_bytes())?;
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

    /// Passes on whatever the writer has buffered.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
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
    #[inline(always)]
    fn write_line(&mut self, prefix: &str, parts: &[&[f64]], separator: &str) -> io::Result<()> {
        self.line.clear();
        self.line.extend_from_slice(prefix.as_bytes());
        for part in parts {
            for &number in *part {
                push_number(&mut self.line, number);
                self.line.extend_from_slice(separator.as_bytes());
            }
        }
        if self.line.len() > prefix.len() {
            self.line.truncate(self.line.len() - separator.len());
        }
        self.line.push(b'\n');
        self.out.write_all(&self.line)
    }
}

/// Appends the shortest text that reads back as `number`.
#[inline]
fn push_number(line: &mut Vec<u8>, number: f64) {
    let small = number as u8;
    // Counts and indicators fill whole columns, and need none of the search for digits.
    if small < 100 && f64::from(small).to_bits() == number.to_bits() {
        if small >= 10 {
            line.push(b'0' + small / 10);
        }
        line.push(b'0' + small % 10);
    } else {
        let mut digits = zmij::Buffer::new();
        let text = digits.format(number).as_bytes();
        line.extend_from_slice(text.strip_suffix(b".0").unwrap_or(text));
    }
}

impl<W: Write> Sink for CsvWriter<W> {
    fn warmup_draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.draw(draw)
    }

    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()> {
        self.write_line("# Adaptation terminated\n# Step size = ", &[&[adaptation.step_size]], "")?;
        if adaptation.inverse_metric.is_empty() {
            // ArviZ cannot read an empty list.
            return Ok(());
        }
        self.write_line("# Diagonal elements of inverse mass matrix:\n# ", &[&adaptation.inverse_metric], ", ")
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.row(&draw.stats.values(), draw.values)
    }
}

//! Writes one chain as Stan CSV.
//!
//! The comments are part of the format: CmdStanPy, ArviZ and `stansummary` look for their exact words.

use std::io::{self, Write};
use std::time::Duration;

use crate::{Adaptation, Draw, Model, Settings, Sink, Stats};

/// What a file's header says about the run behind it.
#[derive(Clone, Copy, Debug)]
pub struct CsvHeader<'a> {
    /// The model's name.
    pub model_name: &'a str,
    /// Where the data came from; empty if there are none.
    pub data_file: &'a str,
    /// The settings of the run.
    pub settings: &'a Settings,
    /// The chain, counted from zero.
    pub chain: usize,
}

/// A sink that writes Stan CSV, at full precision. Each row is one write, so wrap a file in a buffer.
#[derive(Debug)]
pub struct CsvWriter<W> {
    out: W,
    line: Vec<u8>,
}

impl<W: Write> CsvWriter<W> {
    /// Writes the configuration and the names of the columns.
    pub fn new(mut out: W, model: &impl Model, header: &CsvHeader<'_>) -> io::Result<Self> {
        let &Settings { chains, draws, seed, target_accept, max_tree_depth, .. } = header.settings;
        let configuration = format!(
            "\
# stan_version_major = 2
# stan_version_minor = 39
# stan_version_patch = 0
# model = {model_name}
# method = sample
#   sample
#     num_samples = {draws}
#     num_warmup = {warmup}
#     save_warmup = false
#     thin = 1
#     adapt
#       engaged = true
#       delta = {target_accept}
#     algorithm = hmc
#       hmc
#         engine = nuts
#           nuts
#             max_depth = {max_tree_depth}
#         metric = diag_e
#     num_chains = {chains}
# id = {id}
# data
#   file = {data_file}
# random
#   seed = {seed}
# stanlift_version = {version}
",
            model_name = on_one_line(header.model_name),
            warmup = header.settings.warmup_for(model.dim()),
            id = header.chain + 1,
            data_file = on_one_line(header.data_file),
            version = env!("CARGO_PKG_VERSION"),
        );
        let names: Vec<&str> = Stats::COLUMNS.into_iter().chain(model.columns().iter().map(String::as_str)).collect();
        writeln!(out, "{configuration}{}", names.join(","))?;
        Ok(Self { out, line: Vec::new() })
    }

    /// Writes how long the chain took, flushes, and returns the writer.
    pub fn finish(mut self, warmup: Duration, sampling: Duration) -> io::Result<W> {
        let (warmup, sampling) = (warmup.as_secs_f64(), sampling.as_secs_f64());
        writeln!(self.out, "# ")?;
        writeln!(self.out, "#  Elapsed Time: {warmup:.6} seconds (Warm-up)")?;
        writeln!(self.out, "#                {sampling:.6} seconds (Sampling)")?;
        writeln!(self.out, "#                {:.6} seconds (Total)", warmup + sampling)?;
        writeln!(self.out, "# ")?;
        self.out.flush()?;
        Ok(self.out)
    }

    /// Writes `prefix` and the numbers as one line.
    fn write_line<'a>(
        &mut self,
        prefix: &str,
        numbers: impl IntoIterator<Item = &'a f64>,
        separator: &str,
    ) -> io::Result<()> {
        let mut digits = zmij::Buffer::new();
        self.line.clear();
        self.line.extend_from_slice(prefix.as_bytes());
        for (index, &number) in numbers.into_iter().enumerate() {
            if index > 0 {
                self.line.extend_from_slice(separator.as_bytes());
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
        self.write_line("# Adaptation terminated\n# Step size = ", [&adaptation.step_size], "")?;
        self.write_line("# Diagonal elements of inverse mass matrix:\n# ", &adaptation.inverse_metric, ", ")
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.write_line("", draw.stats.values().iter().chain(draw.values), ",")
    }
}

/// Replaces whatever a reader might take for the end of a line.
fn on_one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

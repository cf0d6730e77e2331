//! The files of one chain.

use std::io;
use std::time::{Duration, Instant};

use stanlift::sampler::{Adaptation, Config, CsvHeader, CsvWriter, Draw, Sink, Stats};

use crate::output::{CONFIG, Folder, LineFile, METRIC};

/// A slow chain's draws reach the disk this often, so that they can be watched and survive a crash.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

/// One chain's CSV file and its companions, which are made when its first draw arrives.
pub struct ChainFile<'a> {
    folder: &'a Folder,
    columns: &'a [String],
    header: CsvHeader,
    writer: Option<CsvWriter<LineFile>>,
    /// What warmup learned, until it is written.
    adaptation: Option<Adaptation>,
    draws: usize,
    warmup_ended: Option<Instant>,
    latest_row: Instant,
    latest_flush: Instant,
}

impl<'a> ChainFile<'a> {
    pub fn new(folder: &'a Folder, columns: &'a [String], header: CsvHeader) -> Self {
        let [latest_row, latest_flush] = [Instant::now(); 2];
        let (writer, adaptation, warmup_ended) = (None, None, None);
        Self { folder, columns, header, writer, adaptation, draws: 0, warmup_ended, latest_row, latest_flush }
    }

    /// How many draws it has taken since warmup.
    pub fn draws(&self) -> usize {
        self.draws
    }

    /// Completes the files of a chain that began at `start`. If it stopped early, its configuration is corrected to
    /// the arguments `as_run`, since CmdStanPy counts the rows.
    pub fn finish(self, start: Instant, as_run: Option<Config>) -> io::Result<()> {
        let Some(writer) = self.writer else { return Ok(()) };
        let warmup_ended = self.warmup_ended.unwrap_or(self.latest_row);
        writer.finish(&[("Warm-up", warmup_ended - start), ("Sampling", self.latest_row - warmup_ended)])?;
        let Some(arguments) = as_run else { return Ok(()) };
        let header = CsvHeader { arguments, ..self.header };
        self.folder.write_beside(&header, CONFIG, &header.json())
    }

    fn write(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => self.writer.insert(self.folder.csv(&self.header, &Stats::COLUMNS, self.columns)?),
        };
        if let Some(adaptation) = self.adaptation.take() {
            writer.adapted(&adaptation)?;
            if !adaptation.inverse_metric.is_empty() {
                self.folder.write_beside(&self.header, METRIC, &adaptation.json())?;
            }
        }
        writer.draw(draw)?;
        self.latest_row = Instant::now();
        if self.latest_row - self.latest_flush >= FLUSH_INTERVAL {
            self.latest_flush = self.latest_row;
            writer.flush()?;
        }
        Ok(())
    }
}

impl Sink for ChainFile<'_> {
    fn warmup_draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.write(draw)
    }

    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()> {
        (self.adaptation, self.warmup_ended) = (Some(adaptation.clone()), Some(Instant::now()));
        Ok(())
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.write(draw).inspect(|()| self.draws += 1)
    }
}

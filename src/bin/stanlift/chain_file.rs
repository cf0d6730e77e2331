//! The files of one chain.

use std::io;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use stanlift::sampler::{Adaptation, Config, CsvHeader, CsvWriter, Draw, Sink, Stats};

use crate::digest::Plan;
use crate::output::{CONFIG, Folder, LineFile, METRIC};

/// A slow chain's draws reach the disk this often, so that they can be watched and survive a crash.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

/// One chain's CSV file and its companions, which are made when its first draw arrives.
///
/// The file is closed at the chain's last draw, since there may be more chains than a process can have open files.
pub struct ChainFile<'a> {
    folder: &'a Folder,
    plan: &'a Plan<'a>,
    header: CsvHeader,
    writer: Option<CsvWriter<LineFile>>,
    /// What warmup learned, until it is written.
    adaptation: Option<Adaptation>,
    draws: usize,
    /// Set when the chain begins.
    start: &'a OnceLock<Instant>,
    warmup_ended: Option<Instant>,
    latest_row: Instant,
    latest_flush: Instant,
}

impl<'a> ChainFile<'a> {
    pub fn new(folder: &'a Folder, plan: &'a Plan<'a>, header: CsvHeader, start: &'a OnceLock<Instant>) -> Self {
        let [latest_row, latest_flush] = [Instant::now(); 2];
        let (writer, adaptation, warmup_ended) = (None, None, None);
        Self { folder, plan, header, writer, adaptation, draws: 0, start, warmup_ended, latest_row, latest_flush }
    }

    /// Completes the files of a chain that stopped early. CmdStanPy counts the rows, so the configuration is corrected
    /// to the arguments that `as_run` gives for the number of draws since warmup.
    pub fn abandon(mut self, as_run: impl FnOnce(usize) -> Config) -> io::Result<()> {
        if self.writer.is_none() {
            return Ok(());
        }
        self.close()?;
        let header = CsvHeader { arguments: as_run(self.draws), ..self.header };
        self.folder.write_beside(&header, CONFIG, &header.json())
    }

    fn close(&mut self) -> io::Result<()> {
        let (Some(writer), Some(&start)) = (self.writer.take(), self.start.get()) else { return Ok(()) };
        let warmup_ended = self.warmup_ended.unwrap_or(self.latest_row);
        writer.finish(&[("Warm-up", warmup_ended - start), ("Sampling", self.latest_row - warmup_ended)]).map(drop)
    }

    fn write(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => self.writer.insert(self.folder.csv(&self.header, &Stats::COLUMNS, self.plan.columns())?),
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
        self.write(draw)?;
        self.draws += 1;
        if self.draws == self.plan.draws() { self.close() } else { Ok(()) }
    }
}

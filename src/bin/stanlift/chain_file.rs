//! The files of one chain.

use std::io;
use std::time::{Duration, Instant};

use stanlift::sampler::{Adaptation, CsvHeader, CsvWriter, Draw, Sink, Stats};

use crate::output::{Folder, LineFile};

/// One chain's CSV file, which is made when its first draw arrives.
pub struct ChainFile<'a> {
    folder: &'a Folder,
    columns: &'a [String],
    header: CsvHeader,
    adaptation: Adaptation,
    writer: Option<CsvWriter<LineFile>>,
    warmup_ended: Instant,
    sampling_time: Duration,
}

impl<'a> ChainFile<'a> {
    pub fn new(folder: &'a Folder, columns: &'a [String], header: CsvHeader) -> Self {
        let (adaptation, warmup_ended) = (Adaptation::default(), Instant::now());
        Self { folder, columns, header, adaptation, writer: None, warmup_ended, sampling_time: Duration::ZERO }
    }

    /// Completes the file of a chain that began at `start`.
    pub fn finish(self, start: Instant) -> io::Result<()> {
        let phases = [("Warm-up", self.warmup_ended - start), ("Sampling", self.sampling_time)];
        self.writer.map_or(Ok(()), |writer| writer.finish(&phases).map(drop))
    }
}

impl Sink for ChainFile<'_> {
    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()> {
        (self.adaptation, self.warmup_ended) = (adaptation.clone(), Instant::now());
        Ok(())
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                let writer = self.writer.insert(self.folder.csv(&self.header, &Stats::COLUMNS, self.columns)?);
                writer.adapted(&self.adaptation)?;
                writer
            }
        };
        writer.draw(draw)?;
        self.sampling_time = self.warmup_ended.elapsed();
        Ok(())
    }
}

//! The folder of a run's CSV files. Nothing is made in it, or taken from it, before the first draw.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use stanlift::Model;
use stanlift::sampler::{Adaptation, CsvHeader, CsvWriter, Draw, Sink};

use crate::Error;

/// Where a run's files go.
pub struct Folder {
    /// The folder that was asked for, or else the stem of a new one's name.
    wanted: PathBuf,
    is_new: bool,
    /// The files of an earlier run, which this one replaces.
    replaced: Vec<PathBuf>,
    made: Mutex<Option<PathBuf>>,
}

impl Folder {
    /// A folder that does not exist yet: `NAME-fit`, or else `NAME-fit-2` and so on.
    pub fn fresh(name: &str) -> Self {
        Self { wanted: format!("{name}-fit").into(), is_new: true, replaced: Vec::new(), made: Mutex::default() }
    }

    /// The folder at `path`, which may hold an earlier run's files only if they are to be replaced.
    pub fn at(path: &Path, replace: bool) -> Result<Self, Error> {
        let entries = match fs::read_dir(path).and_then(Iterator::collect) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            entries => entries.map_err(Error::file("use the folder", path))?,
        };
        let replaced: Vec<_> = entries.iter().map(fs::DirEntry::path).filter(|path| is_chain_file(path)).collect();
        if !replace && !replaced.is_empty() {
            return Err(Error::Occupied(path.to_owned()));
        }
        Ok(Self { wanted: path.to_owned(), is_new: false, replaced, made: Mutex::default() })
    }

    /// Its path, once a chain has written to it.
    pub fn path(&self) -> Option<PathBuf> {
        self.made.lock().expect("no thread panics").clone()
    }

    fn create_file(&self, chain: usize) -> io::Result<File> {
        let mut made = self.made.lock().expect("no thread panics");
        let folder = made.take().map_or_else(|| self.make(), Ok).map_err(|cause| at_path(&self.wanted, &cause))?;
        let path = made.insert(folder).join(format!("chain-{}.csv", chain + 1));
        File::create_new(&path).map_err(|cause| at_path(&path, &cause))
    }

    fn make(&self) -> io::Result<PathBuf> {
        if !self.is_new {
            fs::create_dir_all(&self.wanted)?;
            self.replaced.iter().try_for_each(fs::remove_file)?;
            return Ok(self.wanted.clone());
        }
        let (mut path, mut number) = (self.wanted.clone(), 1);
        loop {
            match fs::create_dir(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => number += 1,
                outcome => return outcome.map(|()| path),
            }
            path = format!("{}-{number}", self.wanted.display()).into();
        }
    }
}

fn is_chain_file(path: &Path) -> bool {
    let number = path.file_name().and_then(|name| name.to_str()?.strip_prefix("chain-")?.strip_suffix(".csv"));
    number.is_some_and(|number| number.parse::<usize>().is_ok())
}

fn at_path(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))
}

/// One chain's CSV file, which is made when its first draw arrives.
pub struct ChainFile<'a> {
    folder: &'a Folder,
    model: &'a Model,
    header: CsvHeader<'a>,
    adaptation: Adaptation,
    writer: Option<CsvWriter<BufWriter<File>>>,
    warmup_ended: Instant,
    sampling_time: Duration,
}

impl<'a> ChainFile<'a> {
    pub fn new(folder: &'a Folder, model: &'a Model, header: CsvHeader<'a>) -> Self {
        let (adaptation, warmup_ended) = (Adaptation::default(), Instant::now());
        Self { folder, model, header, adaptation, writer: None, warmup_ended, sampling_time: Duration::ZERO }
    }

    /// Completes the file of a chain that began at `start`.
    pub fn finish(self, start: Instant) -> io::Result<()> {
        let warmup_time = self.warmup_ended - start;
        self.writer.map_or(Ok(()), |writer| writer.finish(warmup_time, self.sampling_time).map(drop))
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
                let file = BufWriter::with_capacity(1 << 16, self.folder.create_file(self.header.chain)?);
                let writer = self.writer.insert(CsvWriter::new(file, self.model, &self.header)?);
                writer.adapted(&self.adaptation)?;
                writer
            }
        };
        writer.draw(draw)?;
        self.sampling_time = self.warmup_ended.elapsed();
        Ok(())
    }
}

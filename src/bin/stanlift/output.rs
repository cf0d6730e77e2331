//! The folder of a run's files. Nothing is made in it, or taken from it, before the first row is ready.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use clap::Args;
use stanlift::sampler::{CsvHeader, CsvWriter};

use crate::Error;
use crate::arguments::Source;

/// How the names of a run's files end.
const ENDINGS: [&str; 4] = [".csv", CONFIG, METRIC, STORE];
pub const CONFIG: &str = "_config.json";
pub const METRIC: &str = "_metric.json";
pub const STORE: &str = ".safetensors";

/// The stem of the file that holds the centre of `laplace`'s draws, which CmdStanPy wants beside them.
pub const LAPLACE_MODE: &str = stanlift::LaplaceSettings::MODE;

#[derive(Args)]
pub struct Destination {
    /// The folder for the CSV files [default: a new one, named after the program]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace the results that the folder already holds
    #[arg(long, requires = "output")]
    force: bool,
}

impl Destination {
    /// The folder for a program's files of this `kind`.
    pub fn folder(&self, source: &Source, kind: &str) -> Result<Folder, Error> {
        match &self.output {
            Some(path) => Folder::at(path, kind, self.force),
            None => Ok(Folder::fresh(&source.name())),
        }
    }
}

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

    /// The folder at `path`, for files whose stems are `kind`, or `kind` and a hyphen and a number. It may hold an
    /// earlier run's such files only if they are to be replaced.
    pub fn at(path: &Path, kind: &str, replace: bool) -> Result<Self, Error> {
        let entries = match fs::read_dir(path).and_then(Iterator::collect) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            entries => entries.map_err(Error::file("use the folder", path))?,
        };
        let replaced: Vec<_> = entries.iter().map(fs::DirEntry::path).filter(|path| is_result(path, kind)).collect();
        if !replace && !replaced.is_empty() {
            return Err(Error::Occupied(path.to_owned()));
        }
        Ok(Self { wanted: path.to_owned(), is_new: false, replaced, made: Mutex::default() })
    }

    /// Its path, once something has been written to it.
    pub fn path(&self) -> Option<PathBuf> {
        self.made.lock().expect("no thread panics").clone()
    }

    /// Begins the CSV file that `header` names, and writes its configuration beside it.
    pub fn csv(&self, header: &CsvHeader, own: &[&str], of_model: &[String]) -> io::Result<CsvWriter<LineFile>> {
        let file = LineFile::create(self.file(&header.output_file)?)?;
        self.write_beside(header, CONFIG, &header.json())?;
        CsvWriter::new(file, header, own, of_model)
    }

    /// Writes a companion of the CSV file that `header` names, whole or not at all.
    pub fn write_beside(&self, header: &CsvHeader, ending: &str, text: &str) -> io::Result<()> {
        let path = self.file(&format!("{}{ending}", header.output_file.trim_end_matches(".csv")))?;
        fs::write(&path, text).inspect_err(|_| _ = fs::remove_file(&path)).map_err(|cause| at_path(&path, &cause))
    }

    /// Writes a file that takes the place of an earlier one only once it is whole.
    pub fn replace(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let (path, partial) = (self.file(name)?, self.file(&format!("{name}.partial"))?);
        let written = fs::write(&partial, contents).and_then(|()| fs::rename(&partial, &path));
        written.inspect_err(|_| _ = fs::remove_file(&partial)).map_err(|cause| at_path(&path, &cause))
    }

    fn file(&self, name: &str) -> io::Result<PathBuf> {
        let mut made = self.made.lock().expect("no thread panics");
        let folder = made.take().map_or_else(|| self.make(), Ok).map_err(|cause| at_path(&self.wanted, &cause))?;
        Ok(made.insert(folder).join(name))
    }

    fn make(&self) -> io::Result<PathBuf> {
        if !self.is_new {
            fs::create_dir_all(&self.wanted)?;
            // A parameter store may hold hours of work, so it stays until another replaces it.
            let is_store = |path: &PathBuf| path.to_string_lossy().ends_with(STORE);
            self.replaced.iter().filter(|path| !is_store(path)).try_for_each(fs::remove_file)?;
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

fn is_result(path: &Path, kind: &str) -> bool {
    let rest = path.file_name().and_then(|name| name.to_str()?.strip_prefix(kind));
    let number = rest.and_then(|rest| ENDINGS.iter().find_map(|ending| rest.strip_suffix(ending)));
    let is_number = |suffix: &str| suffix.strip_prefix('-').is_some_and(|n| n.parse::<u64>().is_ok());
    number.is_some_and(|suffix| suffix.is_empty() || is_number(suffix) || [kind, suffix].concat() == LAPLACE_MODE)
}

fn at_path(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))
}

/// A buffered file that takes whole lines, and holds only whole lines even if the disk fills up.
pub struct LineFile {
    path: PathBuf,
    file: File,
    pending: Vec<u8>,
    /// The length of the file.
    written: u64,
    /// After a failure nothing more is written, since the file would have a gap.
    failure: Option<io::Error>,
}

impl LineFile {
    const BUFFER_BYTES: usize = 1 << 16;

    fn create(path: PathBuf) -> io::Result<Self> {
        let file = File::create_new(&path).map_err(|cause| at_path(&path, &cause))?;
        Ok(Self { path, file, pending: Vec::new(), written: 0, failure: None })
    }

    /// Cuts off the line that a failed write left unfinished.
    fn trim(&mut self) -> io::Result<()> {
        let arrived = self.file.stream_position()?.saturating_sub(self.written) as usize;
        let last_break = self.pending.iter().take(arrived).rposition(|&byte| byte == b'\n');
        self.file.set_len(self.written + last_break.map_or(0, |place| place as u64 + 1))
    }
}

impl Write for LineFile {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(lines);
        if self.pending.len() >= Self::BUFFER_BYTES {
            self.flush()?;
        }
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.failure.is_none() {
            match self.file.write_all(&self.pending) {
                Ok(()) => self.written += self.pending.len() as u64,
                Err(cause) => {
                    _ = self.trim();
                    self.failure = Some(cause);
                }
            }
        }
        self.pending.clear();
        self.failure.as_ref().map_or(Ok(()), |cause| Err(at_path(&self.path, cause)))
    }
}

impl Drop for LineFile {
    fn drop(&mut self) {
        _ = self.flush();
    }
}

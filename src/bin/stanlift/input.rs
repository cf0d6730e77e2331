//! Reads the files that the command line names.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use stanlift::sampler::{Config, CsvHeader};
use stanlift::{Data, Defect, Model, Options, Passes, Program, Terms};
use stanlift_front::limits::SOURCE_BYTES;

use crate::arguments::{Input, Points, Source};
use crate::{Error, interrupt, note};

/// What `parse` makes of a file's text, which is UTF-8 unless a byte-order mark says otherwise. Stray bytes are
/// replaced, since Stan allows any in comments and strings.
pub fn read<T>(path: &Path, parse: impl FnOnce(&str) -> T) -> Result<T, Error> {
    fs::read(path).map(|bytes| parse(&UTF_8.decode(&bytes).0)).map_err(Error::file("read", path))
}

/// The same text of a program, or enough of it to be past the front end's limit in any encoding.
fn read_source(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(2 * SOURCE_BYTES as u64 + 4).read_to_end(&mut bytes)?;
    Ok(UTF_8.decode(&bytes).0.into_owned())
}

/// The same text as a stream, in which stray bytes are left for its reader.
pub fn decoded(file: fs::File) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file)
}

/// The files in a `folder` whose names are wanted, with `chain-2` before `chain-10`.
pub fn files_in(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>, Error> {
    let entries: Vec<_> = fs::read_dir(folder).and_then(Iterator::collect).map_err(Error::file("read", folder))?;
    let wanted = entries.iter().filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
    let mut files: Vec<_> = wanted.map(fs::DirEntry::path).collect();
    files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
    Ok(files)
}

pub fn read_data(path: &Path) -> Result<Data, Error> {
    read(path, Data::from_json)?.map_err(|cause| Error::Data { path: path.to_owned(), cause })
}

impl Source {
    /// The checked program. Its warnings go to standard error.
    pub fn check(&self) -> Result<Program, Error> {
        let source = read_source(&self.model).map_err(Error::file("read", &self.model))?;
        let include = |name: &str| {
            let found = self.include_path.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
            read_source(&found.unwrap_or_else(|| self.model.with_file_name("").join(name)))
        };
        let program = Program::with_includes(&self.model.to_string_lossy(), &source, include)?;
        program.warnings().for_each(note);
        Ok(program)
    }

    /// The program's file name, without its extension.
    pub fn name(&self) -> String {
        self.model.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Input {
    /// The program bound to its data. It prints to standard error.
    pub fn model(&self, terms: Terms) -> Result<Model, Error> {
        self.model_printing(terms, |line| note(line))
    }

    /// The header of the file `STEM.csv`, which holds a chain of `method` run on this input.
    pub fn header(&self, method: &'static str, arguments: Config, stem: &str, chain: usize) -> CsvHeader {
        let data_file = self.data.as_ref().map(|path| path.to_string_lossy().into_owned()).unwrap_or_default();
        let (model_name, output_file) = (self.source.name(), format!("{stem}.csv"));
        CsvHeader { model_name, method, arguments, data_file, output_file, seed: self.seed, chain }
    }

    pub fn model_printing(&self, terms: Terms, printer: impl Fn(&str) + Send + Sync + 'static) -> Result<Model, Error> {
        let program = self.source.check()?;
        let data = self.data.as_deref().map(read_data).transpose()?.unwrap_or_default();
        let chosen = self.passes.as_ref().map(Passes::named).transpose()?.unwrap_or_default();
        let passes = self.skip_pass.iter().fold(chosen, |passes, name| passes.without(name));
        let (printer, cancelled) = (Arc::new(printer), interrupt::flag());
        let options =
            Options { seed: self.seed, terms, passes, printer, cancelled, ..self.backend.unwrap_or_default().into() };
        let model = Model::bind(&program, &data, options).map_err(|error| match error {
            stanlift::Error::Data { ref cause, .. }
                if self.data.is_none() && matches!(cause.defect, Defect::Missing { .. }) =>
            {
                Error::NoData(error)
            }
            _ => error.into(),
        })?;
        self.handlers.apply(model)
    }
}

impl Points {
    /// The points, each checked to have the model's dimension.
    pub fn read(&self, model: &Model) -> Result<Vec<Vec<f64>>, Error> {
        let unreadable = |cause| Error::Points { path: self.at.clone(), cause };
        let points: Vec<Vec<f64>> = read(&self.at, |text| serde_json::from_str(text))?.map_err(unreadable)?;
        match (1..).zip(&points).find(|(_, point)| point.len() != model.dim()) {
            Some((number, point)) => Err(Error::PointLength { number, found: point.len(), dim: model.dim() }),
            None => Ok(points),
        }
    }
}

//! Reads the files that the command line names.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use stanlift::sampler::{Config, CsvHeader};
use stanlift::{Data, Model, Options, Passes, Program, Terms};

use crate::arguments::{Input, Points, Source};
use crate::{Error, interrupt, note};

/// What `parse` makes of a file's text, which is UTF-8 unless a byte-order mark says otherwise. Stray bytes are
/// replaced, since Stan allows any in comments and strings.
fn with_text<T>(path: &Path, parse: impl FnOnce(&str) -> T) -> io::Result<T> {
    fs::read(path).map(|bytes| parse(&encoding_rs::UTF_8.decode(&bytes).0))
}

pub fn read<T>(path: &Path, parse: impl FnOnce(&str) -> T) -> Result<T, Error> {
    with_text(path, parse).map_err(Error::file("read", path))
}

pub fn read_data(path: &Path) -> Result<Data, Error> {
    read(path, Data::from_json)?.map_err(|cause| Error::Data { path: path.to_owned(), cause })
}

impl Source {
    /// The checked program. Its warnings go to standard error.
    pub fn check(&self) -> Result<Program, Error> {
        let source = read(&self.model, str::to_owned)?;
        let include = |name: &str| {
            let found = self.include_path.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
            with_text(&found.unwrap_or_else(|| self.model.with_file_name("").join(name)), str::to_owned)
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
            stanlift::Error::Data { .. } if self.data.is_none() => Error::NoData(error),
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

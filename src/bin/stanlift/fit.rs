//! Reads an earlier fit from its Stan CSV files.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use stanlift::sampler::{self, CsvFile};
use stanlift::{Draws, Settings};

use crate::output::LAPLACE_MODE;
use crate::{Error, input, note};

const BUFFER_BYTES: usize = 1 << 16;

/// The draws in `paths`, each a file or a folder of them. There is at least one.
pub fn read(paths: &[PathBuf]) -> Result<Draws, Error> {
    let files = paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let parsed = sampler::map_on_threads(Settings::default().threads, files.iter(), |path| parse(path));
    let parsed = parsed.map_err(sampler::Error::Thread)?;
    let draws = Draws::from_csv(parsed.into_iter().collect::<Result<Vec<_>, _>>()?)?;
    match draws.chains().iter().all(|chain| chain.stats().is_empty()) {
        true => Err(Error::EmptyFit(paths.first().cloned().unwrap_or_default())),
        false => Ok(draws),
    }
}

fn parse(path: &Path) -> Result<CsvFile, Error> {
    let text = input::decoded(File::open(path).map_err(Error::file("read", path))?);
    let file = CsvFile::read(path.display(), BufReader::with_capacity(BUFFER_BYTES, text))?;
    file.warning().inspect(|warning| note(format_args!("warning: {warning}")));
    Ok(file)
}

/// The file at `path`, or the CSV files in that folder.
fn files_at(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_csv = |name: &str| name.ends_with(".csv") && !name.starts_with('.') && name != format!("{LAPLACE_MODE}.csv");
    let files = input::files_in(path, |name| is_csv(&name.to_lowercase()))?;
    if files.is_empty() { Err(Error::NoCsv(path.to_owned())) } else { Ok(files) }
}

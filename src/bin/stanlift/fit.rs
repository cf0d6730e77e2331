//! Reads an earlier fit from its Stan CSV files.

use std::path::{Path, PathBuf};
use std::{fs, panic, thread};

use stanlift::sampler::CsvFile;
use stanlift::{Draws, Settings};

use crate::output::LAPLACE_MODE;
use crate::{Error, input, note};

/// The draws in `paths`, each a file or a folder of them. There is at least one.
pub fn read(paths: &[PathBuf]) -> Result<Draws, Error> {
    let files = paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let mut parsed = Vec::new();
    for batch in files.chunks(Settings::default().threads) {
        thread::scope(|scope| {
            let readers: Vec<_> = batch.iter().map(|path| scope.spawn(|| parse(path))).collect();
            parsed.extend(readers.into_iter().map(|it| it.join().unwrap_or_else(|cause| panic::resume_unwind(cause))));
        });
    }
    let draws = Draws::from_csv(parsed.into_iter().collect::<Result<Vec<_>, _>>()?)?;
    match draws.chains().iter().all(|chain| chain.stats().is_empty()) {
        true => Err(Error::EmptyFit(paths.first().cloned().unwrap_or_default())),
        false => Ok(draws),
    }
}

fn parse(path: &Path) -> Result<CsvFile, Error> {
    let file = input::read(path, |text| CsvFile::parse(path.display(), text))??;
    if let Some(line) = file.cut_line() {
        note(format_args!("warning: {}, line {line}: the row is cut short, and is left out", path.display()));
    }
    Ok(file)
}

/// The file at `path`, or the CSV files in that folder, with `chain-2` before `chain-10`.
fn files_at(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries: Vec<_> = fs::read_dir(path).and_then(Iterator::collect).map_err(Error::file("read", path))?;
    let is_csv = |entry: &&fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        name.ends_with(".csv") && !name.starts_with('.') && name != format!("{LAPLACE_MODE}.csv")
    };
    let mut files: Vec<_> = entries.iter().filter(is_csv).map(fs::DirEntry::path).collect();
    files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
    if files.is_empty() { Err(Error::NoCsv(path.to_owned())) } else { Ok(files) }
}

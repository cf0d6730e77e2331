//! `<stem>_metric.json`: CmdStan's record of a step size and a diagonal metric, with `low_rank` added.

use std::fs;
use std::path::Path;

use serde_json::Value;
use stanlift::sampler::{Adaptation, Direction};

use crate::output::METRIC;
use crate::{Error, input};

/// What the file at `path` records, or each such file in that folder, in the order of their chains.
pub fn read(path: &Path) -> Result<Vec<Adaptation>, Error> {
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        let entries: Vec<_> = fs::read_dir(path).and_then(Iterator::collect).map_err(Error::file("read", path))?;
        files =
            entries.iter().map(fs::DirEntry::path).filter(|file| file.to_string_lossy().ends_with(METRIC)).collect();
        files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
    }
    if files.is_empty() {
        return Err(Error::NoMetric(path.to_owned()));
    }
    files.into_iter().map(|file| input::read(&file, parse)?.ok_or(Error::NoMetric(file))).collect()
}

fn parse(text: &str) -> Option<Adaptation> {
    let record: Value = serde_json::from_str(text).ok()?;
    let numbers = |array: &Value| array.as_array()?.iter().map(Value::as_f64).collect::<Option<Vec<_>>>();
    let direction =
        |it: &Value| Some(Direction { variance: it["variance"].as_f64()?, vector: numbers(&it["vector"])? });
    Some(Adaptation {
        step_size: record["stepsize"].as_f64()?,
        inverse_metric: numbers(&record["inv_metric"])?,
        directions: record["low_rank"].as_array().into_iter().flatten().map(direction).collect::<Option<_>>()?,
    })
}

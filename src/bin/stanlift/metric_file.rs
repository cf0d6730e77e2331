//! `<stem>_metric.json`: CmdStan's record of a step size and a diagonal metric, with `low_rank` added.

use std::path::Path;

use serde_json::Value;
use stanlift::sampler::{Adaptation, Direction};

use crate::output::METRIC;
use crate::{Error, input};

/// What the file at `path` records, or each such file in that folder, in the order of their chains.
pub fn read(path: &Path) -> Result<Vec<Adaptation>, Error> {
    let files = if path.is_dir() { input::files_in(path, |name| name.ends_with(METRIC))? } else { vec![path.into()] };
    if files.is_empty() {
        return Err(Error::NoMetric { path: path.to_owned(), cause: format!("no file's name ends in {METRIC}") });
    }
    files.into_iter().map(|path| input::read(&path, parse)?.map_err(|cause| Error::NoMetric { path, cause })).collect()
}

fn parse(text: &str) -> Result<Adaptation, String> {
    let record: Value = serde_json::from_str(text).map_err(|cause| cause.to_string())?;
    let number = |object: &Value, key: &str| object[key].as_f64().ok_or_else(|| format!("`{key}` must be a number"));
    let numbers = |object: &Value, key: &str| {
        let numbers =
            object[key].as_array().and_then(|items| items.iter().map(Value::as_f64).collect::<Option<Vec<_>>>());
        numbers.ok_or_else(|| format!("`{key}` must be a flat array of numbers"))
    };
    let direction = |it: &Value| Ok(Direction { variance: number(it, "variance")?, vector: numbers(it, "vector")? });
    Ok(Adaptation {
        step_size: number(&record, "stepsize")?,
        inverse_metric: numbers(&record, "inv_metric")?,
        directions: record["low_rank"]
            .as_array()
            .into_iter()
            .flatten()
            .map(direction)
            .collect::<Result<_, String>>()?,
    })
}

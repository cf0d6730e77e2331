//! `--handler`, and `stanlift trace`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use stanlift::{Data, Datum, Handler, Model, Terms, TracedSite};

use crate::arguments::Points;
use crate::points::{number, write_object};
use crate::{Error, input};

#[derive(Args, Clone)]
pub struct Handlers {
    /// Change the model's sites; may be repeated, innermost first. `condition`, `do`, `substitute`, `replay`, `mask` and
    /// `scale` take NAME=JSON or a JSON file; `block` takes names, and `seed` a number
    #[arg(long, value_name = "KIND:ARGUMENT", value_parser = parse)]
    handler: Vec<Choice>,
}

/// A handler whose file, if it has one, has not been read.
#[derive(Clone)]
enum Choice {
    Ready(Handler),
    InFile(fn(Data) -> Handler, PathBuf),
}

fn parse(text: &str) -> Result<Choice, String> {
    let (kind, argument) = text.split_once(':').ok_or("it must be like `condition:mu=1.5` or `block:y`")?;
    let handler = match kind {
        _ if let Some(handler) = Handler::of_values(kind) => handler,
        "block" => return Ok(Choice::Ready(Handler::Block(argument.split(',').map(|it| it.trim().into()).collect()))),
        "seed" => {
            return argument.parse().map(|it| Choice::Ready(Handler::Seed(it))).map_err(|it| format!("the seed: {it}"));
        }
        _ => return Err("the kinds are condition, do, substitute, replay, block, mask, scale and seed".into()),
    };
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    match argument.split_once('=').filter(|(name, _)| is_name(name)) {
        Some((name, value)) => match Data::from_json(&format!("{{\"{name}\": {value}}}")) {
            Ok(values) => Ok(Choice::Ready(handler(values))),
            Err(cause) => Err(format!("the value is not JSON: expected {} but found {}", cause.expected, cause.found)),
        },
        None if is_name(argument) => Err(format!("give a value, as in `{kind}:{argument}=1`, or a JSON file")),
        None => Ok(Choice::InFile(handler, argument.into())),
    }
}

impl Handlers {
    pub fn apply(&self, model: Model) -> Result<Model, Error> {
        self.handler.iter().try_fold(model, |model, choice| {
            Ok(model.handle(match choice {
                Choice::Ready(handler) => handler.clone(),
                Choice::InFile(handler, path) => handler(input::read_data(path)?),
            })?)
        })
    }
}

pub fn trace(points: &Points, out: &mut dyn Write) -> Result<(), Error> {
    let model = points.input.model(Terms::default())?;
    points.read(&model)?.iter().try_for_each(|point| match model.trace(point) {
        Ok(trace) => {
            let values = trace.values().iter().map(|(name, value)| (name, Datum::to_json(value))).collect();
            write_object(out, [("values", values), ("sites", trace.sites.iter().map(describe).collect())])
        }
        Err(stanlift::Error::Run(error)) => write_object(out, [("error", json!(error.to_string()))]),
        Err(error) => Err(error.into()),
    })
}

fn describe(site: &TracedSite) -> Value {
    let log_densities: Value = site.log_densities.iter().copied().map(number).collect();
    json!({"name": site.name, "role": site.role.name(), "log_densities": log_densities})
}

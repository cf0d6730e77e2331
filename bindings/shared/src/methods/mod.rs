//! Every method, by name. `README.md` lists their arguments.

mod approximate;
mod fits;
mod handlers;
mod models;
mod sample;
mod svi;

use stanlift::Settings;

use crate::arguments::Arguments;
use crate::{Error, ErrorKind, Host, Model, Value};

type Method = fn(Arguments, &Host) -> Result<Value, Error>;

const METHODS: &[(&str, Method)] = &[
    ("check", models::check),
    ("problems", models::problems),
    ("missing_include", models::missing_include),
    ("model", models::bind),
    ("describe_model", models::describe),
    ("columns", sample::columns),
    ("log_density", models::log_density),
    ("gradient", models::gradient),
    ("constrain", models::constrain),
    ("unconstrain", models::unconstrain),
    ("explain", models::explain),
    ("emit", models::emit),
    ("handle", handlers::handle),
    ("trace", handlers::trace),
    ("sample", sample::sample),
    ("generate", sample::generate),
    ("prior_predictive", handlers::prior_predictive),
    ("posterior_predictive", handlers::posterior_predictive),
    ("optimize", approximate::optimize),
    ("laplace", approximate::laplace),
    ("pathfinder", approximate::pathfinder),
    ("svi", svi::svi),
    ("describe_fit", fits::describe),
    ("draws", fits::draws),
    ("adaptation", fits::adaptation),
    ("summary", fits::summary),
    ("report", fits::report),
    ("log_likelihood", fits::log_likelihood),
    ("count_observations", fits::count_observations),
    ("loo", fits::loo),
    ("merge", fits::merge),
    ("to_csv", fits::to_csv),
    ("parse_csv", fits::parse_csv),
    ("from_csv", fits::from_csv),
    ("to_bytes", fits::to_bytes),
    ("from_bytes", fits::from_bytes),
];

/// Runs a method on a record of `arguments`.
pub fn call(method: &str, arguments: Value, host: &Host) -> Result<Value, Error> {
    let unknown = || Error::argument(format!("there is no method `{method}`"));
    let (name, run) = METHODS.iter().find(|(name, _)| *name == method).ok_or_else(unknown)?;
    run(Arguments::new(name, arguments)?, host).map_err(|error| match host.is_cancelled() {
        true => Error { fit: error.fit, ..Error::new(ErrorKind::Cancelled, format!("`{name}` was cancelled")) },
        false => error,
    })
}

/// The arguments that every algorithm takes.
struct Common {
    model: Model,
    seed: u64,
    threads: usize,
}

impl Common {
    fn read(arguments: &mut Arguments) -> Result<Self, Error> {
        let model: Model = arguments.required("model")?;
        Ok(Self { seed: arguments.or("seed", model.seed())?, threads: threads(arguments)?, model })
    }
}

fn threads(arguments: &mut Arguments) -> Result<usize, Error> {
    match arguments.optional("threads")? {
        Some(0) => Err(Error::argument("`threads` must be at least 1")),
        Some(threads) if cfg!(not(target_family = "wasm")) => Ok(threads),
        _ => Ok(Settings::default().threads),
    }
}

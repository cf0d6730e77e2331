//! The methods that give Markov chains.

use std::io;
use std::ops::ControlFlow;

use stanlift::sampler::{Adaptation, ChainDraws, Draw, Metric, Sink, Stats, sample_chains};
use stanlift::{Draws, Settings, Terms};

use super::Common;
use crate::arguments::{Arguments, mistyped};
use crate::data::choose_starts;
use crate::fit::shape::Variable;
use crate::fit::{Header, Run, adaptation_from, unequal_lengths};
use crate::{Error, Fit, Host, Model, Value};

pub fn sample(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let Common { model, seed, threads } = Common::read(&mut arguments)?;
    let mut settings = Settings { seed, threads, ..read_settings(&mut arguments)? };
    let (only, init) = (arguments.optional("only_chains")?, arguments.any("init"));
    arguments.finish()?;
    settings.validate()?;
    if settings.draws == 0 {
        return Err(Error::argument("`draws` must be at least 1"));
    }
    let numbers = numbers(only, settings.chains)?;

    let bound = model.bound(Terms::default(), host);
    let columns = settings.columns(&bound)?;
    let rooms = ChainDraws::with_room(numbers.len(), settings.kept_draws(), columns.len())?;
    let mut chains: Vec<_> = numbers.into_iter().zip(rooms).collect();
    bound.prepare(threads)?;
    choose_starts(init, &bound, &mut settings)?;
    let mut sinks = Vec::from_iter(chains.iter_mut().map(|(number, draws)| Announced { number: *number, draws, host }));
    let outcome = sample_chains(&bound, &settings, sinks.iter_mut().map(|sink| (sink.number, sink)), |step| {
        (host.progress)(step);
        if host.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let fit = gather(&model, &bound, &settings, columns, chains);
    match outcome {
        Ok(()) => Ok(fit.into()),
        Err(error) => Err(Error { fit, ..error.into() }),
    }
}

/// Keeps a chain's draws, and tells the host of each.
struct Announced<'a> {
    number: usize,
    draws: &'a mut ChainDraws,
    host: &'a Host,
}

impl Sink for Announced<'_> {
    fn warmup_draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.draws.warmup_draw(draw)
    }

    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()> {
        self.draws.adapted(adaptation)
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        (self.host.draw)(self.number, draw);
        self.draws.draw(draw)
    }
}

pub fn columns(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let model = arguments.required::<Model>("model")?.bound(Terms::default(), host);
    let settings = Settings { variables: arguments.or("variables", Vec::new())?, ..Settings::default() };
    arguments.finish()?;
    Ok(Value::list(Stats::COLUMNS.map(String::from).into_iter().chain(settings.columns(&model)?)))
}

fn read_settings(arguments: &mut Arguments) -> Result<Settings, Error> {
    let usual = Settings::default();
    Ok(Settings {
        chains: arguments.or("chains", usual.chains)?,
        warmup: arguments.or("warmup", usual.warmup)?,
        draws: arguments.or("draws", usual.draws)?,
        thin: arguments.or("thin", usual.thin)?,
        save_warmup: arguments.or("save_warmup", usual.save_warmup)?,
        variables: arguments.or("variables", Vec::new())?,
        target_accept: arguments.optional("target_accept")?,
        max_tree_depth: arguments.or("max_tree_depth", usual.max_tree_depth)?,
        metric: arguments.choice("metric", Metric::ALL, Metric::name)?,
        adaptations: adaptations(arguments.any("adaptation"))?,
        ..usual
    })
}

fn adaptations(given: Value) -> Result<Vec<Adaptation>, Error> {
    match given {
        Value::Null => Ok(Vec::new()),
        Value::Fit(fit) => Ok(fit.draws().chains().iter().map(|chain| chain.adaptation().clone()).collect()),
        Value::List(records) => records.into_iter().map(adaptation_from).collect(),
        record @ Value::Record(_) => Ok(vec![adaptation_from(record)?]),
        other => Err(mistyped("adaptation", "a fit, or its step sizes and metrics", &other)),
    }
}

/// The chains to run, in order.
fn numbers(only: Option<Vec<usize>>, chains: usize) -> Result<Vec<usize>, Error> {
    let Some(only) = only else { return Ok((0..chains).collect()) };
    match Vec::from_iter((0..chains).filter(|number| only.contains(number))) {
        numbers if numbers.len() == only.len() && !only.is_empty() => Ok(numbers),
        _ => Err(Error::argument(format!("`only_chains` must list distinct chains from 0 to {}", chains - 1))),
    }
}

/// A fit of the chains that have draws, if any has.
fn gather(
    model: &Model,
    bound: &stanlift::Model,
    settings: &Settings,
    columns: Vec<String>,
    chains: Vec<(usize, ChainDraws)>,
) -> Option<Fit> {
    let with_header = |(number, chain): (usize, ChainDraws)| {
        // Readers count the rows, and a chain may have stopped early.
        let as_run = Settings { draws: settings.draws.min(chain.stats().len() * settings.thin), ..settings.clone() };
        (Header::of_chain(model.stem(), as_run.arguments(bound.dim()), settings.seed, number), chain)
    };
    let (headers, chains): (Vec<_>, _) =
        chains.into_iter().filter(|(_, chain)| !chain.stats().is_empty()).map(with_header).unzip();
    let (draws, mut run) = (Draws::new(columns, chains), Run::new("sample", &Stats::COLUMNS, headers, settings.seed));
    run.warnings.extend(unequal_lengths(&draws));
    (!run.headers.is_empty()).then(|| Fit::new(draws, Variable::of(bound, &settings.variables), run))
}

pub fn generate(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (Common { model, seed, threads }, fit) = (Common::read(&mut arguments)?, arguments.required::<Fit>("fit")?);
    arguments.finish()?;
    let bound = model.bound(Terms::default(), host);
    let draws = bound.generate(fit.draws(), seed, threads)?;
    let run = Run::of_chains("generate", &model, bound.dim(), &draws, fit.numbers(), seed);
    Ok(Fit::new(draws, Variable::of(&bound, &[]), run).into())
}

//! Runs all the chains of a fit.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Chain, ChainDraws, ChainError, Draw, Draws, Error, Model, Settings, Sink, pool};

/// How far one chain has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The chain, counted from zero.
    pub chain: usize,
    /// The steps that it has made, warmup included.
    pub done: usize,
    /// The steps of its warmup.
    pub warmup: usize,
    /// The steps that it will make, warmup included.
    pub total: usize,
}

/// Samples into memory.
pub fn sample(model: &impl Model, settings: &Settings) -> Result<Draws, Error> {
    let columns = settings.columns(model)?;
    let mut chains = ChainDraws::with_room(settings.chains, settings.kept_draws(), columns.len())?;
    sample_into(model, settings, &mut chains, |_| ControlFlow::Continue(()))?;
    Ok(Draws::new(columns, chains))
}

/// Samples, and streams each chain's draws to its own sink.
///
/// `on_progress` is called on a chain's thread before the chain starts and after each of its steps; breaking cancels
/// the run. A chain that fails stops the others. However the run ends, the sinks have received every finished draw.
pub fn sample_into<S: Sink + Send>(
    model: &impl Model,
    settings: &Settings,
    sinks: &mut [S],
    on_progress: impl Fn(Progress) -> ControlFlow<()> + Sync,
) -> Result<(), Error> {
    settings.validate()?;
    Error::require(sinks.len() == settings.chains, "the number of sinks", settings.chains, sinks.len())?;
    sample_chains(model, settings, sinks.iter_mut().enumerate(), on_progress)
}

/// The same as [`sample_into`] for only some of the chains, each given by its number and its sink. A chain's draws do
/// not depend on which others run beside it, so a fit can be split between processes.
pub fn sample_chains<'s, S: Sink + Send + 's>(
    model: &impl Model,
    settings: &Settings,
    chains: impl ExactSizeIterator<Item = (usize, &'s mut S)> + Send,
    on_progress: impl Fn(Progress) -> ControlFlow<()> + Sync,
) -> Result<(), Error> {
    let selection = &settings.selection(model)?;
    let stopped = AtomicBool::new(false);
    let report = |progress| {
        if on_progress(progress).is_break() || stopped.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    };
    let outcomes = pool::map(settings.threads, chains, |(number, sink)| {
        run_chain(model, settings, selection, number, sink, report)
            .inspect_err(|_| stopped.store(true, Ordering::Relaxed))
    });
    // A chain that was stopped by another's failure must not mask that failure.
    let errors = outcomes.map_err(Error::Thread)?.into_iter().filter_map(Result::err);
    errors.min_by_key(|error| matches!(error, Error::Cancelled)).map_or(Ok(()), Err)
}

fn run_chain(
    model: &impl Model,
    settings: &Settings,
    selection: &[usize],
    number: usize,
    sink: &mut impl Sink,
    report: impl Fn(Progress) -> Result<(), Error>,
) -> Result<(), Error> {
    let warmup = settings.warmup_for(model.dim());
    let total = warmup + settings.draws;
    let report = |done| report(Progress { chain: number, done, warmup, total });
    let unwritten = |error| ChainError::Output(error).in_chain(number);
    report(0)?;
    let mut chain = Chain::new(model, settings, number)?;
    let mut selected = Vec::new();
    for step in 0..total {
        if step == warmup {
            sink.adapted(chain.adaptation()).map_err(unwritten)?;
        }
        chain.step()?;
        let after_warmup = step.checked_sub(warmup);
        if (after_warmup.is_some() || settings.save_warmup) && after_warmup.unwrap_or(step) % settings.thin == 0 {
            let mut draw = chain.output()?;
            if selection.len() < draw.values.len() {
                selected.clear();
                selected.extend(selection.iter().map(|&index| draw.values[index]));
                draw = Draw { values: &selected, ..draw };
            }
            if after_warmup.is_some() { sink.draw(&draw) } else { sink.warmup_draw(&draw) }.map_err(unwritten)?;
        }
        report(step + 1)?;
    }
    Ok(())
}

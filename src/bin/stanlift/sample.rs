//! `stanlift sample`

use std::io::Write;
use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::Instant;

use stanlift::sampler::{ChainDraws, Progress, sample_into};
use stanlift::{Draws, Function, Summary, Terms};

use crate::arguments::Sample;
use crate::chain_file::ChainFile;
use crate::output::Folder;
use crate::progress::Bars;
use crate::{Error, note};

pub fn run(arguments: &Sample, out: &mut dyn Write) -> Result<(), Error> {
    let (start, settings) = (Instant::now(), arguments.settings());
    settings.validate()?;
    if settings.draws == 0 {
        return Err(Error::NoDraws);
    }
    let folder = match &arguments.output {
        Some(path) => Folder::at(path, "chain", arguments.force)?,
        None => Folder::fresh(&arguments.input.source.name()),
    };
    let draws = fit(arguments, &folder);
    if let Some(path) = folder.path() {
        let what = if draws.is_ok() { "The draws" } else { "The draws made before the failure" };
        note(format_args!("{what} are in {} ({:.2} s).", path.display(), start.elapsed().as_secs_f64()));
    }
    let summary = Summary::in_parallel(&draws?, settings.threads)?;
    let table = if arguments.full_summary { format!("{summary:#}") } else { summary.to_string() };
    Ok(writeln!(out, "{}", table.trim_end())?)
}

fn fit(arguments: &Sample, folder: &Folder) -> Result<Draws, Error> {
    let (input, settings) = (&arguments.input, &arguments.settings());
    let bars = Bars::new(settings.chains);
    let model = input.model_printing(Terms::default(), bars.printer())?;
    model.compile(Function::Gradient)?;

    let sink = |chain| {
        let header = input.header("sample", settings.arguments(model.dim()), &format!("chain-{}", chain + 1), chain);
        (ChainFile::new(folder, model.columns(), header), ChainDraws::default())
    };
    let mut sinks: Vec<_> = (0..settings.chains).map(sink).collect();
    let starts = vec![OnceLock::new(); settings.chains];
    sample_into(&model, settings, &mut sinks, |progress: Progress| {
        starts[progress.chain].get_or_init(Instant::now);
        bars.show(progress);
        ControlFlow::Continue(())
    })?;

    let (files, chains): (Vec<_>, Vec<_>) = sinks.into_iter().unzip();
    let mut timed = files.into_iter().zip(starts.iter().filter_map(OnceLock::get));
    let finished = timed.try_for_each(|(file, &start)| file.finish(start));
    finished.map_err(Error::file("write to", &folder.path().unwrap_or_default()))?;
    Ok(Draws::new(model.columns().to_vec(), chains))
}

//! `stanlift generate`

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use stanlift::sampler::{self, ChainDraws, CsvHeader, Sink, Stats};
use stanlift::{Block, Draws, Settings, Terms};

use crate::arguments::Input;
use crate::estimates::warn_of_rejections;
use crate::output::{Destination, Folder};
use crate::{Error, fit, note};

#[derive(Args)]
pub struct Generate {
    #[command(flatten)]
    input: Input,
    /// The earlier fit: Stan CSV files, or folders of them
    #[arg(long, required = true, num_args = 1.., value_name = "FIT")]
    fit: Vec<PathBuf>,
    #[command(flatten)]
    destination: Destination,
    /// How many chains may run at once; the results do not depend on it
    #[arg(long, default_value_t = Settings::default().threads)]
    threads: usize,
}

pub fn run(Generate { input, fit, destination, threads }: &Generate) -> Result<(), Error> {
    let start = Instant::now();
    let folder = destination.folder(&input.source, "chain")?;
    let model = input.model(Terms::default())?;
    if model.variables().iter().all(|variable| variable.block == Block::Parameters) {
        return Err(Error::NothingToGenerate);
    }
    // Every draw is made before any is written, since the output may replace the fit itself.
    let draws = model.generate(&fit::read(fit)?, input.seed, *threads)?;
    write(input, &folder, model.dim(), fit, &draws, *threads, start)
}

/// Writes the draws that a run which began at `start` made from a `fit`, for a model with `dim` parameters.
pub fn write(
    input: &Input,
    folder: &Folder,
    dim: usize,
    fit: &[PathBuf],
    draws: &Draws,
    threads: usize,
    start: Instant,
) -> Result<(), Error> {
    let elapsed = start.elapsed();
    let sources = fit.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(",");
    let settings: Vec<_> = Settings::describing_each(draws).collect();
    let written = sampler::map_on_threads(threads, draws.chains().iter().enumerate(), |(number, chain)| {
        let arguments = settings[number].arguments(dim).text("fitted_params", &sources);
        let header = input.header("sample", arguments, &format!("chain-{}", number + 1), number);
        write_chain(folder, &header, draws.columns(), chain, elapsed)
    });
    written.map_err(sampler::Error::Thread)?.into_iter().collect::<io::Result<()>>().map_err(Error::Results)?;
    let rows = draws.chains().iter().map(|chain| chain.stats().len()).sum();
    let rejections = draws.chains().iter().filter_map(ChainDraws::rejections);
    if let Some((count, message)) = rejections.reduce(|(count, first), (more, _)| (count + more, first)) {
        warn_of_rejections(count, rows, message);
    }
    let path = folder.path().unwrap_or_default();
    note(format_args!("The draws are in {} ({:.2} s).", path.display(), start.elapsed().as_secs_f64()));
    Ok(())
}

fn write_chain(
    folder: &Folder,
    header: &CsvHeader,
    columns: &[String],
    chain: &ChainDraws,
    time: Duration,
) -> io::Result<()> {
    let mut writer = folder.csv(header, &Stats::COLUMNS, columns)?;
    writer.adapted(chain.adaptation())?;
    chain.stats().iter().zip(chain.rows()).try_for_each(|(stats, row)| writer.row(&stats.values(), row))?;
    writer.finish(&[("Warm-up", Duration::ZERO), ("Sampling", time)]).map(drop)
}

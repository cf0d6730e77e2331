//! `stanlift sample`

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

use clap::Args;
use stanlift::sampler::{Metric, Progress, sample_into};
use stanlift::{Model, Settings, Terms};

use crate::arguments::{Input, one_of};
use crate::chain_file::ChainFile;
use crate::digest::{Digest, Plan};
use crate::output::{Destination, Folder};
use crate::progress::Bars;
use crate::{Error, inits, interrupt, metric_file, note};

#[derive(Args)]
pub struct Sample {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    destination: Destination,
    /// The number of chains
    #[arg(long, default_value_t = Settings::default().chains)]
    chains: usize,
    /// How many chains may run at once; the draws do not depend on it
    #[arg(long, default_value_t = Settings::default().threads)]
    threads: usize,
    /// Draws per chain that are spent on adaptation
    #[arg(long, default_value_t = Settings::default().warmup)]
    warmup: usize,
    /// Draws per chain after warmup
    #[arg(long, default_value_t = Settings::default().draws)]
    draws: usize,
    /// Keep only one draw in this many
    #[arg(long, value_name = "N", default_value_t = Settings::default().thin)]
    thin: usize,
    /// Write the draws of warmup too
    #[arg(long)]
    save_warmup: bool,
    /// Write only these variables [default: all]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    variables: Vec<String>,
    /// The acceptance rate to tune for (Stan's adapt_delta); a higher one diverges less [default: from 0.8 to 0.98,
    /// by how far from normal the posterior is]
    #[arg(long, value_name = "RATE")]
    target_accept: Option<f64>,
    /// The most times that a trajectory may double
    #[arg(long, value_name = "DEPTH", default_value_t = Settings::default().max_tree_depth)]
    max_tree_depth: u32,
    /// The form of the metric to learn
    #[arg(long, default_value = Metric::default().name(), value_parser = one_of(Metric::ALL, Metric::name))]
    metric: Metric,
    /// Use the step sizes and metrics in an earlier fit's folder, or in one _metric.json file, instead of learning any
    #[arg(long, value_name = "FIT", conflicts_with_all = ["metric", "target_accept"])]
    adaptation: Option<PathBuf>,
    /// Where to start: a radius around zero, a JSON file of some or all parameters, an earlier fit, or `pathfinder`;
    /// repeat it to give each chain its own file
    #[arg(long, value_name = "FROM", allow_negative_numbers = true)]
    init: Vec<PathBuf>,
    /// Keep every draw in memory, and summarise every column
    #[arg(long)]
    full_summary: bool,
}

impl Sample {
    /// The settings, but for those that only the model can make sense of.
    fn settings(&self) -> Result<Settings, Error> {
        let &Self { chains, threads, warmup, draws, thin, save_warmup, target_accept, max_tree_depth, metric, .. } =
            self;
        let settings = Settings {
            chains,
            threads,
            warmup,
            draws,
            thin,
            save_warmup,
            variables: self.variables.clone(),
            seed: self.input.seed,
            target_accept,
            max_tree_depth,
            metric,
            adaptations: self.adaptation.as_deref().map(metric_file::read).transpose()?.unwrap_or_default(),
            ..Settings::default()
        };
        settings.validate()?;
        if draws == 0 { Err(Error::NoDraws) } else { Ok(settings) }
    }
}

pub fn run(arguments: &Sample, out: &mut dyn Write) -> Result<(), Error> {
    let (start, input, mut settings) = (Instant::now(), &arguments.input, arguments.settings()?);
    let folder = arguments.destination.folder(&input.source, "chain")?;
    let bars = Bars::new(settings.chains);
    let model = input.model_printing(Terms::default(), bars.printer())?;
    let columns = settings.columns(&model)?;
    model.prepare(settings.threads)?;
    inits::choose(&arguments.init, &model, &mut settings)?;

    let plan = Plan::new(&columns, &settings, arguments.full_summary);
    let digests = fit(input, &model, &settings, &plan, &folder, bars);
    if let Some(path) = folder.path() {
        let what = if digests.is_ok() { "The draws" } else { "The draws that were saved before the run stopped" };
        note(format_args!("{what} are in {} ({:.2} s).", path.display(), start.elapsed().as_secs_f64()));
    }
    plan.print(digests?, settings.threads, out)
}

/// Runs the chains, and completes their files however they end.
fn fit<'a>(
    input: &Input,
    model: &Model,
    settings: &Settings,
    plan: &'a Plan<'a>,
    folder: &Folder,
    bars: Bars,
) -> Result<Vec<Digest<'a>>, Error> {
    let starts = vec![OnceLock::new(); settings.chains];
    let file = |(chain, start): (usize, _)| {
        let header = input.header("sample", settings.arguments(model.dim()), &format!("chain-{}", chain + 1), chain);
        ChainFile::new(folder, plan, header, start)
    };
    let mut sinks: Vec<_> = starts.iter().enumerate().map(file).zip(plan.digests(settings.chains)?).collect();
    interrupt::watch();
    let outcome = sample_into(model, settings, &mut sinks, |progress: Progress| {
        starts[progress.chain].get_or_init(Instant::now);
        bars.show(progress);
        if interrupt::has_come() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });

    let (files, digests): (Vec<_>, Vec<_>) = sinks.into_iter().unzip();
    let as_run = |kept: usize| Settings { draws: kept * settings.thin, ..settings.clone() }.arguments(model.dim());
    // Only a run that failed leaves a file open, and its own error says more than any of these would.
    files.into_iter().for_each(|file| _ = file.abandon(as_run));
    interrupt::stop_watching();
    outcome.map_err(|error| if interrupt::has_come() { Error::Interrupted } else { error.into() })?;
    Ok(digests)
}

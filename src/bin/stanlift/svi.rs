//! `stanlift svi`

use std::fs;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use stanlift::sampler::variational::{Adam, Annealing, SviError, SviProgress};
use stanlift::{Approximation, Family, Guide, Model, Settings, Svi, SviSettings, Terms};

use crate::approximate::{Run, Start};
use crate::arguments::{Input, one_of};
use crate::output::Destination;
use crate::{Error, interrupt, note};

/// The stem of the files' names.
const STEM: &str = "svi";

#[derive(Args)]
pub struct Variational {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    destination: Destination,
    /// The number of draws from the fitted guide; with 0, only the parameter store is written
    #[arg(long, default_value_t = Settings::default().draws)]
    draws: usize,
    /// Go on from an earlier run's folder or .safetensors file; repeat that run's other options
    #[arg(long, value_name = "STORE")]
    resume: Option<PathBuf>,
    /// How many threads share large matrix products and updates; no result depends on it
    #[arg(long, default_value_t = SviSettings::default().threads)]
    threads: usize,
    #[command(flatten, next_help_heading = "Guide")]
    guide: GuideFlags,
    #[command(flatten, next_help_heading = "Optimiser")]
    optimiser: OptimiserFlags,
}

#[derive(Args)]
struct GuideFlags {
    /// The form of the approximation [default: program if there is a `guide` block, or else normal]
    #[arg(long, value_parser = one_of(Family::ALL, Family::name))]
    guide: Option<Family>,
    /// The rank of `low-rank` [default: the square root of the dimension, and at most 10]
    #[arg(long)]
    rank: Option<usize>,
    /// The number of flows of `iaf` [default: 2]
    #[arg(long)]
    flows: Option<usize>,
    /// The hidden units of each flow [default: twice the dimension, from 16 to 64]
    #[arg(long, value_name = "UNITS")]
    hidden: Option<usize>,
    #[command(flatten)]
    start: Start,
    /// The most steps of L-BFGS in the search for a start; 0 starts at the initial values [default: 4000]
    #[arg(long, value_name = "STEPS")]
    search: Option<usize>,
}

#[derive(Args)]
struct OptimiserFlags {
    /// The number of steps, a resumed run's included [default: until the ELBO stops rising]
    #[arg(long)]
    steps: Option<usize>,
    /// Estimate each step from so many rows of a size in the data, as in N=128
    #[arg(long, value_name = "SIZE=ROWS", value_parser = batch)]
    batch: Option<(String, usize)>,
    /// Raise the weight of the KL term to 1 over this many steps
    #[arg(long, value_name = "STEPS")]
    anneal: Option<usize>,
    /// The first weight of the KL term
    #[arg(long, value_name = "WEIGHT", default_value_t = Annealing::USUAL_START, requires = "anneal")]
    anneal_from: f64,
    /// Adam's step size [default: lowered as the ELBO levels off]
    #[arg(long, value_name = "SIZE")]
    step_size: Option<f64>,
    /// How many draws estimate each gradient [default: 2, or 1 with `--step-size`]
    #[arg(long)]
    particles: Option<usize>,
    /// How much of the running mean of the gradient survives a step
    #[arg(long, default_value_t = Adam::default().betas.0)]
    beta1: f64,
    /// How much of the running mean of its square survives a step
    #[arg(long, default_value_t = Adam::default().betas.1)]
    beta2: f64,
    /// Multiply the step size by this at each step
    #[arg(long, value_name = "FACTOR", default_value_t = Adam::default().decay)]
    decay: f64,
    /// Take each parameter times this from its gradient
    #[arg(long, value_name = "FACTOR", default_value_t = Adam::default().weight_decay)]
    weight_decay: f64,
    /// Bound each element of the gradient by this
    #[arg(long, value_name = "BOUND")]
    clip: Option<f64>,
}

fn batch(text: &str) -> Result<(String, usize), &'static str> {
    let parsed = text.split_once('=').and_then(|(name, rows)| Some((name.to_owned(), rows.parse().ok()?)));
    parsed.ok_or("expected the name of a size and a number of rows, as in N=128")
}

impl Variational {
    fn settings(&self, model: &Model) -> Result<SviSettings, Error> {
        let OptimiserFlags { steps, step_size, particles, beta1, beta2, decay, weight_decay, clip, .. } =
            self.optimiser;
        let adam = Adam { betas: (beta1, beta2), decay, weight_decay, clip, ..Adam::default() };
        let annealing = self.optimiser.anneal.map(|steps| Annealing { start: self.optimiser.anneal_from, steps });
        let batches = self.optimiser.batch.as_ref().map(|(name, size)| model.batches(name, *size)).transpose()?;
        Ok(SviSettings {
            seed: self.input.seed,
            threads: self.threads,
            steps,
            step_size,
            particles,
            adam,
            annealing,
            batches,
        })
    }

    /// The run before its next step.
    fn begin(&self, run: &Run) -> Result<Svi<'static>, Error> {
        let GuideFlags { guide, rank, flows, hidden, ref start, search } = self.guide;
        let (family, settings) = (guide.unwrap_or(run.model.default_guide()), self.settings(&run.model)?);
        let started = if family == Family::Program { run.model.learned()? } else { run.model.clone() };
        let Settings { mut inits, init_radius, .. } = start.settings(&started, self.input.seed, 1)?;
        let guide = Guide { family, rank, flows, hidden, init: inits.pop(), init_radius, search };
        let Some(path) = &self.resume else { return Ok(run.model.svi(guide, &settings)?) };
        let path = if path.is_dir() { path.join(store_name()) } else { path.clone() };
        let store = fs::read(&path).map_err(Error::file("read", &path))?;
        run.model.resume_svi(guide, &settings, &store).map_err(|error| match error {
            stanlift::Error::Svi(SviError::Store(cause)) => Error::Store { path, cause },
            error => error.into(),
        })
    }
}

fn store_name() -> String {
    format!("{STEM}{}", crate::output::STORE)
}

pub fn run(arguments: &Variational, out: &mut dyn Write) -> Result<(), Error> {
    let run = Run::begin(&arguments.input, &arguments.destination, STEM, Terms::default())?;
    Approximation::require_room(arguments.draws, run.model.dim())?;
    let mut svi = arguments.begin(&run)?;
    interrupt::watch();
    let outcome = fit(&mut svi);
    if outcome.is_ok() || interrupt::has_come() {
        run.folder.replace(&store_name(), &svi.store()).map_err(Error::Results)?;
    }
    interrupt::stop_watching();
    if interrupt::has_come() {
        run.end(&format!("The guide after {} steps, for `--resume`, is", svi.trace().len()));
        return Err(Error::Interrupted);
    }
    outcome?;
    report(&mut svi, &run, arguments.draws, out)
}

fn fit(svi: &mut Svi) -> Result<(), SviError> {
    let mut bar = Bar::new(svi);
    svi.fit_with(|progress| {
        bar.show(progress);
        if interrupt::has_come() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}

fn report(svi: &mut Svi, run: &Run, draws: usize, out: &mut dyn Write) -> Result<(), Error> {
    let elbo = svi.final_elbo()?;
    let error = if elbo.se.is_finite() { format!(" ± {:.3}", elbo.se) } else { String::new() };
    note(format_args!("The ELBO is {:.3}{error} after {} steps.", elbo.value, svi.trace().len()));
    svi.warnings().iter().for_each(|warning| note(format_args!("warning: {warning}")));
    let approximation = svi.draws(draws)?;
    if approximation.pareto_k.is_finite() {
        note(format_args!("The Pareto k is {:.2}.", approximation.pareto_k));
    }
    if draws == 0 {
        run.end("The guide is");
        return Ok(());
    }
    let first_row = Svi::first_row(&approximation, &run.model)?;
    let open = || {
        let header = run.input.header("variational", svi.arguments(draws), STEM, 0);
        let mut writer = run.folder.csv(&header, &Svi::COLUMNS, run.model.columns())?;
        svi.comments().iter().try_for_each(|comment| writer.comment(comment))?;
        writer.row(&[], &first_row).map(|()| writer)
    };
    run.write_rows(open().map_err(Error::Results)?, &approximation, Svi::values, out)
}

/// The progress of a run, which shows only on a terminal.
struct Bar {
    bar: ProgressBar,
    /// The sum and the count of the estimates since the ELBO was last shown.
    recent: (f64, usize),
}

impl Bar {
    /// How many estimates make an ELBO that is steady enough to show.
    const WINDOW: usize = 100;

    fn new(svi: &Svi) -> Self {
        let (bar, template) = match svi.settings().steps {
            Some(steps) => (ProgressBar::new(steps as u64), "{bar:36} {pos:>7}/{len} {eta:>4} left  {msg}"),
            None => (ProgressBar::no_length(), "step {pos:>7}  {msg}"),
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear).with_position(svi.trace().len() as u64);
        Self { bar, recent: (0.0, 0) }
    }

    fn show(&mut self, SviProgress { steps, elbo }: SviProgress) {
        self.bar.set_position(steps as u64);
        if elbo.is_finite() {
            self.recent = (self.recent.0 + elbo, self.recent.1 + 1);
        }
        if self.recent.1 == Self::WINDOW {
            self.bar.set_message(format!("ELBO {:.2}", std::mem::take(&mut self.recent).0 / Self::WINDOW as f64));
        }
    }
}

//! `stanlift optimize`, `stanlift laplace` and `stanlift pathfinder`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use stanlift::sampler::{Adaptation, ApproximateDraw, Approximation, Config, CsvWriter, Draw, Mode, Resampling};
use stanlift::sampler::{Sink, Stats};
use stanlift::{Constrained, LaplaceSettings, Model, OptimizeSettings, PathfinderSettings, Settings, Terms};

use crate::arguments::Input;
use crate::estimates::Estimates;
use crate::output::{Destination, Folder, LAPLACE_MODE, LineFile};
use crate::{Error, inits, note};

#[derive(Args)]
pub struct Optimize {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    destination: Destination,
    /// Include the Jacobians of the constraints, for the mode on the unconstrained scale
    #[arg(long)]
    jacobian: bool,
    #[command(flatten)]
    ascent: Ascent,
}

#[derive(Args)]
pub struct Laplace {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    destination: Destination,
    /// The number of draws
    #[arg(long, default_value_t = LaplaceSettings::default().draws)]
    draws: usize,
    /// How many threads make draws; the draws do not depend on it
    #[arg(long, default_value_t = LaplaceSettings::default().threads)]
    threads: usize,
    /// Leave out the Jacobians of the constraints, to centre the draws on the mode of the constrained scale
    #[arg(long)]
    no_jacobian: bool,
    #[command(flatten)]
    ascent: Ascent,
}

#[derive(Args)]
struct Ascent {
    #[command(flatten)]
    start: Start,
    /// The most steps of the optimiser
    #[arg(long, default_value_t = OptimizeSettings::default().iterations)]
    iterations: usize,
    /// How many past steps shape its estimate of curvature
    #[arg(long, value_name = "STEPS", default_value_t = OptimizeSettings::default().history)]
    history: usize,
    /// Stop when the log density is estimated to be this near its top
    #[arg(long, default_value_t = OptimizeSettings::default().tolerance)]
    tolerance: f64,
}

#[derive(Args)]
pub struct Pathfinder {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    destination: Destination,
    /// The number of draws, over all paths
    #[arg(long, default_value_t = PathfinderSettings::default().draws)]
    draws: usize,
    /// The number of paths
    #[arg(long, default_value_t = PathfinderSettings::default().paths)]
    paths: usize,
    /// How many paths may run at once; the draws do not depend on it
    #[arg(long, default_value_t = PathfinderSettings::default().threads)]
    threads: usize,
    /// The most steps of a path
    #[arg(long, default_value_t = PathfinderSettings::default().iterations)]
    iterations: usize,
    /// How many past steps shape an approximation's covariance
    #[arg(long, value_name = "STEPS", default_value_t = PathfinderSettings::default().history)]
    history: usize,
    /// How many draws judge each approximation on a path
    #[arg(long, value_name = "DRAWS", default_value_t = PathfinderSettings::default().elbo_draws)]
    elbo_draws: usize,
    /// Choose among the paths' draws at random, and not by their importance weights
    #[arg(long)]
    no_resampling: bool,
    #[command(flatten)]
    start: Start,
}

#[derive(Args)]
pub struct Start {
    /// Where to start: a radius around zero, a JSON file of some or all parameters, an earlier fit, or `pathfinder`
    #[arg(long, value_name = "FROM", allow_negative_numbers = true)]
    init: Vec<PathBuf>,
}

pub fn optimize(arguments: &Optimize, out: &mut dyn Write) -> Result<(), Error> {
    let &Optimize { ref input, ref destination, jacobian, ref ascent } = arguments;
    let run = Run::begin(input, destination, "optimize", Terms { jacobian, constants: false })?;
    // A backend that was asked for runs everything.
    let may_interpret = input.backend.is_none();
    let (mode, ascent) = ascent.climb(&run, if may_interpret { Model::optimize_once } else { Model::optimize })?;
    let constrain = if may_interpret { Model::constrain_once } else { Model::constrain };
    let output = constrain(&run.model, &mode.position, input.seed)?;
    run.write_mode("optimize", &mode, output, ascent.arguments(jacobian))?.print(out)?;
    run.end("The mode is");
    Ok(())
}

pub fn laplace(arguments: &Laplace, out: &mut dyn Write) -> Result<(), Error> {
    let &Laplace { ref input, ref destination, draws, threads, no_jacobian, ref ascent } = arguments;
    let jacobian = !no_jacobian;
    let run = Run::begin(input, destination, "laplace", Terms { jacobian, constants: false })?;
    let settings = LaplaceSettings { draws, seed: input.seed, threads };
    settings.validate(run.model.dim())?;
    run.model.prepare(threads)?;
    let (mode, ascent) = ascent.climb(&run, Model::optimize)?;
    let approximation = run.model.laplace(&mode.position, &settings)?;
    run.write_mode(LAPLACE_MODE, &mode, run.model.constrain(&mode.position, input.seed)?, ascent.arguments(jacobian))?;
    let config = settings.arguments(jacobian);
    run.write_draws("laplace", config, &approximation, (LaplaceSettings::COLUMNS, LaplaceSettings::values), out)
}

pub fn pathfinder(arguments: &Pathfinder, out: &mut dyn Write) -> Result<(), Error> {
    let &Pathfinder { ref input, draws, paths, threads, iterations, history, elbo_draws, no_resampling, .. } =
        arguments;
    // Stan's Pathfinder keeps the constants in `lp__`.
    let run = Run::begin(input, &arguments.destination, "pathfinder", Terms { jacobian: true, constants: true })?;
    let resampling = if no_resampling { Resampling::Unweighted } else { Resampling::WithReplacement };
    let (seed, usual) = (input.seed, PathfinderSettings::default());
    let settings =
        PathfinderSettings { draws, seed, threads, paths, iterations, history, elbo_draws, resampling, ..usual };
    settings.validate(run.model.dim()).map_err(stanlift::Error::from)?;
    run.model.prepare(threads)?;
    let Settings { inits, init_radius, .. } = arguments.start.settings(&run.model, seed, paths)?;
    let settings = PathfinderSettings { inits, init_radius, ..settings };
    let own = (PathfinderSettings::COLUMNS, PathfinderSettings::values);
    run.write_draws("pathfinder", settings.arguments(), &run.model.pathfinder(&settings)?, own, out)
}

impl Start {
    /// The settings of a sampler whose chains start as this many ascents do.
    pub fn settings(&self, model: &Model, seed: u64, ascents: usize) -> Result<Settings, Error> {
        let mut settings = Settings { chains: ascents, seed, ..Settings::default() };
        inits::choose(&self.init, model, &mut settings)?;
        Ok(settings)
    }
}

impl Ascent {
    fn climb(
        &self,
        run: &Run,
        optimize: impl Fn(&Model, &OptimizeSettings) -> Result<Mode, stanlift::Error>,
    ) -> Result<(Mode, OptimizeSettings), Error> {
        let &Self { ref start, iterations, history, tolerance } = self;
        let Settings { seed, mut inits, init_radius, .. } = start.settings(&run.model, run.input.seed, 1)?;
        let settings = OptimizeSettings { seed, init: inits.pop(), init_radius, iterations, history, tolerance };
        let mode = optimize(&run.model, &settings)?;
        note(format_args!("The log density is {:.6} after {} iterations.", mode.log_density, mode.iterations));
        Ok((mode, settings))
    }
}

/// A model, and where its results go.
pub struct Run<'a> {
    pub input: &'a Input,
    pub folder: Folder,
    pub model: Model,
    start: Instant,
}

impl<'a> Run<'a> {
    pub fn begin(input: &'a Input, destination: &Destination, method: &str, terms: Terms) -> Result<Self, Error> {
        let start = Instant::now();
        let (folder, model) = (destination.folder(&input.source, method)?, input.model(terms)?);
        Ok(Self { input, folder, model, start })
    }

    fn write_mode(
        &self,
        stem: &str,
        mode: &Mode,
        output: Constrained,
        arguments: Config,
    ) -> Result<Estimates<'_>, Error> {
        let header = self.input.header("optimize", arguments, stem, 0);
        let write = || {
            let mut writer = self.folder.csv(&header, &OptimizeSettings::COLUMNS, self.model.columns())?;
            writer.row(&OptimizeSettings::values(mode), &output.values)?;
            writer.finish(&[("Optimization", self.start.elapsed())])
        };
        write().map_err(Error::Results)?;
        let (mut estimates, rejection) = (Estimates::new(&self.model), output.rejection.map(|it| it.to_string()));
        estimates.add(&Draw { stats: Stats::default(), values: &output.values, rejection: rejection.as_deref() });
        Ok(estimates)
    }

    /// Writes the draws after the method's own columns, which are given as their names and their values in a draw.
    fn write_draws<const N: usize>(
        &self,
        method: &'static str,
        arguments: Config,
        approximation: &Approximation,
        (names, own): ([&str; N], impl Fn(&ApproximateDraw) -> [f64; N]),
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        let header = self.input.header(method, arguments, method, 0);
        let writer = self.folder.csv(&header, &names, self.model.columns()).map_err(Error::Results)?;
        self.write_rows(writer, approximation, own, out)
    }

    /// Completes a file with the draws, each after its `own` values, and reports on them.
    pub fn write_rows<const N: usize>(
        &self,
        writer: CsvWriter<LineFile>,
        approximation: &Approximation,
        own: impl Fn(&ApproximateDraw) -> [f64; N],
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        let mut rows =
            Rows { writer, own: approximation.draws.iter().map(own), estimates: Estimates::new(&self.model) };
        approximation.constrain_into(&self.model, &mut rows).map_err(stanlift::Error::from)?;
        rows.writer.finish(&[("Approximation", self.start.elapsed())]).map_err(Error::Results)?;
        rows.estimates.print(out)?;
        approximation.warnings().iter().for_each(|warning| note(format_args!("warning: {warning}")));
        self.end("The draws are");
        Ok(())
    }

    pub fn end(&self, subject: &str) {
        let (path, seconds) = (self.folder.path().unwrap_or_default(), self.start.elapsed().as_secs_f64());
        note(format_args!("{subject} in {} ({seconds:.2} s).", path.display()));
    }
}

/// Writes each draw after the next of the method's `own` values.
struct Rows<'a, I> {
    writer: CsvWriter<LineFile>,
    own: I,
    estimates: Estimates<'a>,
}

impl<const N: usize, I: Iterator<Item = [f64; N]>> Sink for Rows<'_, I> {
    fn adapted(&mut self, _: &Adaptation) -> io::Result<()> {
        Ok(())
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.estimates.add(draw);
        self.writer.row(&self.own.next().expect("there are values for each draw"), draw.values)
    }
}

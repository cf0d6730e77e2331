//! The methods that find a mode, or draw from an approximation.

use std::io;

use stanlift::sampler::{Adaptation, ApproximateDraw, ChainDraws, Draw, Resampling, Sink, Stats};
use stanlift::{Approximation, Draws, LaplaceSettings, OptimizeSettings, PathfinderSettings, Settings, Terms};

use super::Common;
use crate::arguments::Arguments;
use crate::data::choose_starts;
use crate::fit::shape::Variable;
use crate::fit::{Header, Run};
use crate::{Error, Fit, Host, Value};

const LOG_DENSITY: &str = "lp__";

pub fn optimize(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (common, jacobian) = (Common::read(&mut arguments)?, arguments.or("jacobian", false)?);
    let (once, bound) = (arguments.or("once", false)?, common.model.bound(Terms { jacobian, constants: false }, host));
    Ok(climb(arguments, &common, &bound, Ascent { jacobian, once, stem: "optimize" })?.1.into())
}

pub fn laplace(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (common, jacobian) = (Common::read(&mut arguments)?, arguments.or("jacobian", true)?);
    let (draws, &Common { seed, threads, .. }) = (arguments.or("draws", LaplaceSettings::default().draws)?, &common);
    let bound = common.model.bound(Terms { jacobian, constants: false }, host);
    let settings = LaplaceSettings { draws, seed, threads };
    settings.validate(bound.dim())?;
    let (point, mode) =
        climb(arguments, &common, &bound, Ascent { jacobian, once: false, stem: LaplaceSettings::MODE })?;
    let approximation = bound.laplace(&point, &settings)?;
    let run = Run::single(&common.model, "laplace", settings.arguments(jacobian), &LaplaceSettings::COLUMNS, seed);
    let run = Run { mode: Some(mode), ..run.with("pareto_k", approximation.pareto_k) };
    constrain(&bound, &approximation, run, &|draw| LaplaceSettings::values(draw).to_vec()).map(Value::Fit)
}

pub fn pathfinder(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (common, usual, init) = (Common::read(&mut arguments)?, PathfinderSettings::default(), arguments.any("init"));
    let mut settings = PathfinderSettings {
        seed: common.seed,
        threads: common.threads,
        draws: arguments.or("draws", usual.draws)?,
        paths: arguments.or("paths", usual.paths)?,
        iterations: arguments.or("iterations", usual.iterations)?,
        history: arguments.or("history", usual.history)?,
        elbo_draws: arguments.or("elbo_draws", usual.elbo_draws)?,
        resampling: if arguments.or("resample", true)? { Resampling::WithReplacement } else { Resampling::Unweighted },
        ..usual
    };
    arguments.finish()?;
    // Stan's Pathfinder keeps the constants in `lp__`.
    let bound = common.model.bound(Terms { jacobian: true, constants: true }, host);
    settings.validate(bound.dim())?;
    bound.prepare(common.threads)?;
    Settings { inits: settings.inits, init_radius: settings.init_radius, .. } =
        starts(init, &bound, &common, settings.paths)?;
    let approximation = bound.pathfinder(&settings)?;
    let run = Run::single(&common.model, "pathfinder", settings.arguments(), &PathfinderSettings::COLUMNS, common.seed);
    let run = run.with("pareto_k", approximation.pareto_k);
    constrain(&bound, &approximation, run, &|draw| PathfinderSettings::values(draw).to_vec()).map(Value::Fit)
}

/// What a search for a mode is for.
struct Ascent {
    jacobian: bool,
    /// Whether the model will not be used again, so that compiling it may not pay.
    once: bool,
    /// That of the mode's file.
    stem: &'static str,
}

/// Reads the last of the arguments, which are the optimiser's. Gives the mode as a point, and as a fit.
fn climb(
    mut arguments: Arguments,
    common: &Common,
    bound: &stanlift::Model,
    Ascent { jacobian, once, stem }: Ascent,
) -> Result<(Vec<f64>, Fit), Error> {
    let (usual, init) = (OptimizeSettings::default(), arguments.any("init"));
    let (iterations, history) =
        (arguments.or("iterations", usual.iterations)?, arguments.or("history", usual.history)?);
    let tolerance = arguments.or("tolerance", usual.tolerance)?;
    arguments.finish()?;
    let Settings { seed, mut inits, init_radius, .. } = starts(init, bound, common, 1)?;
    let settings = OptimizeSettings { seed, init: inits.pop(), init_radius, iterations, history, tolerance };
    let (mode, output) = if once {
        let mode = bound.optimize_once(&settings)?;
        let output = bound.constrain_once(&mode.position, seed)?;
        (mode, output)
    } else {
        bound.prepare(common.threads)?;
        let mode = bound.optimize(&settings)?;
        let output = bound.constrain(&mode.position, seed)?;
        (mode, output)
    };
    let header = Header::new(common.model.stem(), "optimize", stem.to_owned(), settings.arguments(jacobian), seed, 0);
    let run = Run::new("optimize", &OptimizeSettings::COLUMNS, vec![header], seed)
        .with("log_density", mode.log_density)
        .with("iterations", mode.iterations)
        .with("point", mode.position.clone());
    let stats = Stats { log_density: mode.log_density, ..Stats::default() };
    let rejection = output.rejection.map(|cause| cause.to_string());
    let own = &mut std::iter::once(OptimizeSettings::values(&mode).to_vec());
    let mut rows = Rows::new(bound, run, 1, own)?;
    rows.draw(&Draw { stats, values: &output.values, rejection: rejection.as_deref() }).map_err(Error::data)?;
    Ok((mode.position, rows.fit()))
}

/// The settings of a sampler whose chains start as this many ascents do.
pub(super) fn starts(init: Value, bound: &stanlift::Model, common: &Common, ascents: usize) -> Result<Settings, Error> {
    let mut settings = Settings { chains: ascents, seed: common.seed, threads: common.threads, ..Settings::default() };
    choose_starts(init, bound, &mut settings)?;
    Ok(settings)
}

/// Makes a fit of an approximation. `own` gives the values of the run's statistics at a draw.
pub(super) fn constrain(
    bound: &stanlift::Model,
    approximation: &Approximation,
    run: Run,
    own: &dyn Fn(&ApproximateDraw) -> Vec<f64>,
) -> Result<Fit, Error> {
    let run = Run { warnings: [run.warnings, approximation.warnings()].concat(), ..run };
    let own = &mut approximation.draws.iter().map(own);
    let mut rows = Rows::new(bound, run, approximation.draws.len(), own)?;
    approximation.constrain_into(bound, &mut rows)?;
    Ok(rows.fit())
}

/// Keeps each draw of a run, followed by the values of the run's statistics.
struct Rows<'a> {
    bound: &'a stanlift::Model,
    run: Run,
    /// The values of the statistics at each draw.
    own: &'a mut dyn Iterator<Item = Vec<f64>>,
    /// The places of those that need a column, since a draw's `Stats` hold the log density.
    extra: Vec<usize>,
    chain: ChainDraws,
}

impl<'a> Rows<'a> {
    fn new(
        bound: &'a stanlift::Model,
        run: Run,
        draws: usize,
        own: &'a mut dyn Iterator<Item = Vec<f64>>,
    ) -> Result<Self, Error> {
        let extra: Vec<_> = (0..run.statistics.len()).filter(|&index| run.statistics[index] != LOG_DENSITY).collect();
        let chain = ChainDraws::with_room(1, draws, bound.columns().len() + extra.len())?.remove(0);
        Ok(Self { bound, run, own, extra, chain })
    }

    fn fit(self) -> Fit {
        let Self { bound, run, extra, chain, .. } = self;
        let columns =
            bound.columns().iter().chain(extra.iter().map(|&index| &run.statistics[index])).cloned().collect();
        Fit::new(Draws::new(columns, vec![chain]), Variable::of(bound, &[]), run)
    }
}

impl Sink for Rows<'_> {
    fn adapted(&mut self, _: &Adaptation) -> io::Result<()> {
        Ok(())
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        let own = self.own.next().expect("there are values for each draw");
        let values = &[draw.values, &Vec::from_iter(self.extra.iter().map(|&index| own[index]))].concat();
        self.chain.draw(&Draw { values, ..*draw })
    }
}

//! The methods that find a mode, or draw from an approximation.

use std::io;

use stanlift::sampler::{Adaptation, ApproximateDraw, ChainDraws, Draw, Resampling, Sink};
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
    let bound = common.model.bound(Terms { jacobian, constants: false }, host);
    Ok(climb(arguments, &common, &bound, jacobian, "optimize")?.1.into())
}

pub fn laplace(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (common, jacobian) = (Common::read(&mut arguments)?, arguments.or("jacobian", true)?);
    let (draws, &Common { seed, threads, .. }) = (arguments.or("draws", LaplaceSettings::default().draws)?, &common);
    let bound = common.model.bound(Terms { jacobian, constants: false }, host);
    let (point, mode) = climb(arguments, &common, &bound, jacobian, LaplaceSettings::MODE)?;
    let settings = LaplaceSettings { draws, seed, threads };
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
    Settings { inits: settings.inits, init_radius: settings.init_radius, .. } =
        starts(init, &bound, &common, settings.paths)?;
    let approximation = bound.pathfinder(&settings)?;
    let run = Run::single(&common.model, "pathfinder", settings.arguments(), &PathfinderSettings::COLUMNS, common.seed);
    let run = run.with("pareto_k", approximation.pareto_k);
    constrain(&bound, &approximation, run, &|draw| PathfinderSettings::values(draw).to_vec()).map(Value::Fit)
}

/// Reads the last of the arguments, which are the optimiser's. Gives the mode as a point, and as a fit with this `stem`.
fn climb(
    mut arguments: Arguments,
    common: &Common,
    bound: &stanlift::Model,
    jacobian: bool,
    stem: &str,
) -> Result<(Vec<f64>, Fit), Error> {
    let (usual, init) = (OptimizeSettings::default(), arguments.any("init"));
    let (iterations, history) =
        (arguments.or("iterations", usual.iterations)?, arguments.or("history", usual.history)?);
    let tolerance = arguments.or("tolerance", usual.tolerance)?;
    arguments.finish()?;
    let Settings { seed, mut inits, init_radius, .. } = starts(init, bound, common, 1)?;
    let settings = OptimizeSettings { seed, init: inits.pop(), init_radius, iterations, history, tolerance };
    let mode = bound.optimize(&settings)?;
    let header = Header::new(common.model.stem(), "optimize", stem.to_owned(), settings.arguments(jacobian), seed, 0);
    let run = Run::new("optimize", &OptimizeSettings::COLUMNS, vec![header], seed)
        .with("log_density", mode.log_density)
        .with("iterations", mode.iterations)
        .with("point", mode.position.clone());
    let (position, log_density) = (mode.position.clone(), mode.log_density);
    let draws = vec![ApproximateDraw { position, log_density, log_approximation: 0.0, path: 0 }];
    let own = |_: &ApproximateDraw| OptimizeSettings::values(&mode).to_vec();
    let fit = constrain(bound, &Approximation { draws, pareto_k: f64::NAN, seed }, run, &own)?;
    Ok((mode.position, fit))
}

/// Compiles the model, and gives the settings of a sampler whose chains start as this many ascents do.
fn starts(init: Value, bound: &stanlift::Model, common: &Common, ascents: usize) -> Result<Settings, Error> {
    let mut settings = Settings { chains: ascents, seed: common.seed, threads: common.threads, ..Settings::default() };
    bound.prepare(common.threads)?;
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
    // A draw's `Stats` already hold the log density.
    let extra: Vec<_> = (0..run.statistics.len()).filter(|&index| run.statistics[index] != LOG_DENSITY).collect();
    let mut extras = approximation.draws.iter().map(own).map(|own| extra.iter().map(|&index| own[index]).collect());
    let mut rows = Widened { chain: ChainDraws::default(), extras: &mut extras };
    approximation.constrain_into(bound, &mut rows)?;
    let columns = bound.columns().iter().chain(extra.iter().map(|&index| &run.statistics[index])).cloned().collect();
    let run = Run { warnings: [run.warnings, approximation.warnings()].concat(), ..run };
    Ok(Fit::new(Draws::new(columns, vec![rows.chain]), Variable::of(bound, &[]), run))
}

/// Keeps each draw, followed by the next of the `extras`.
struct Widened<'e> {
    chain: ChainDraws,
    extras: &'e mut dyn Iterator<Item = Vec<f64>>,
}

impl Sink for Widened<'_> {
    fn adapted(&mut self, _: &Adaptation) -> io::Result<()> {
        Ok(())
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        let values = &[draw.values, &self.extras.next().unwrap_or_default()].concat();
        self.chain.draw(&Draw { values, ..*draw })
    }
}

//! Stochastic variational inference.

use std::ops::ControlFlow;

use stanlift::sampler::variational::{Adam, Annealing, SviProgress};
use stanlift::{Approximation, Family, Guide, Settings, Svi, SviSettings, Terms};

use super::approximate::{constrain, starts};
use super::{Common, models};
use crate::arguments::{Arguments, FromValue, mistyped};
use crate::fit::{Header, Run};
use crate::{Error, Fit, Host, Progress, Value};

const METHOD: &str = "svi";
/// The detail of a fit that holds its parameter store.
const STORE: &str = "store";

pub fn svi(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let common = Common::read(&mut arguments)?;
    let bound = common.model.bound(Terms::default(), host);
    let (draws, resume) = (arguments.or("draws", Settings::default().draws)?, store_in(arguments.any("resume"))?);
    let settings = read_settings(&mut arguments, &common, &bound)?;
    let (guide, learned) = read_guide(arguments, &common, &bound)?;
    Approximation::require_room(draws, bound.dim().saturating_add(bound.columns().len()))?;
    let mut svi = match resume {
        Some(store) => bound.resume_svi(guide, &settings, &store)?,
        None => bound.svi(guide, &settings)?,
    };
    let total = settings.steps.unwrap_or(0);
    let outcome = svi.fit_with(|SviProgress { steps, .. }| {
        (host.progress)(Progress { chain: 0, done: steps, warmup: 0, total });
        if host.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let fitted = Fitted { common: &common, bound: &bound, learned };
    match outcome.map_err(Error::from).and_then(|()| fitted.finished(&mut svi, draws)) {
        Err(error) if host.is_cancelled() => Err(Error { fit: fitted.fit(&mut svi, 0, Vec::new()).ok(), ..error }),
        result => result.map(Value::Fit),
    }
}

fn store_in(resume: Value) -> Result<Option<Vec<u8>>, Error> {
    let store = match resume {
        Value::Null => return Ok(None),
        Value::Fit(ref fit) => {
            fit.run().details.iter().find(|it| it.0 == STORE).map(|it| it.1.clone()).unwrap_or(resume)
        }
        other => other,
    };
    Vec::from_value(store).map(Some).map_err(|found| mistyped("resume", "a fit from `svi`, or its store", &found))
}

fn read_settings(arguments: &mut Arguments, common: &Common, bound: &stanlift::Model) -> Result<SviSettings, Error> {
    let usual = Adam::default();
    let adam = Adam {
        betas: (arguments.or("beta1", usual.betas.0)?, arguments.or("beta2", usual.betas.1)?),
        decay: arguments.or("decay", usual.decay)?,
        weight_decay: arguments.or("weight_decay", usual.weight_decay)?,
        clip: arguments.optional("clip")?,
        ..usual
    };
    let start = arguments.or("anneal_from", Annealing::USUAL_START)?;
    let batches = match arguments.any("batch") {
        Value::Null => None,
        Value::Record(sizes) if sizes.len() == 1 => {
            let (name, size) = &sizes[0];
            let size = usize::from_value(size.clone()).map_err(|found| mistyped(name, usize::EXPECTED, &found))?;
            Some(bound.batches(name, size)?)
        }
        other => return Err(mistyped("batch", "a number of rows for the name of one size", &other)),
    };
    Ok(SviSettings {
        seed: common.seed,
        threads: common.threads,
        steps: arguments.optional("steps")?,
        step_size: arguments.optional("step_size")?,
        particles: arguments.optional("particles")?,
        annealing: arguments.optional("anneal")?.map(|steps| Annealing { start, steps }),
        adam,
        batches,
    })
}

/// Reads the last of the arguments. With a program's own guide, it also gives the model of what that learns.
fn read_guide(
    mut arguments: Arguments,
    common: &Common,
    bound: &stanlift::Model,
) -> Result<(Guide, Option<stanlift::Model>), Error> {
    let usual = bound.default_guide();
    let families: Vec<_> = [usual].into_iter().chain(Family::ALL.iter().copied().filter(|&it| it != usual)).collect();
    let (family, init) = (arguments.choice("guide", &families, Family::name)?, arguments.any("init"));
    let (rank, search) = (arguments.optional("rank")?, arguments.optional("search")?);
    let (flows, hidden) = (arguments.optional("flows")?, arguments.optional("hidden")?);
    arguments.finish()?;
    let learned = (family == Family::Program).then(|| bound.learned()).transpose()?;
    let mut start = starts(init, learned.as_ref().unwrap_or(bound), common, 1)?;
    Ok((
        Guide { family, rank, flows, hidden, init: start.inits.pop(), init_radius: start.init_radius, search },
        learned,
    ))
}

/// Makes fits of a run.
struct Fitted<'a> {
    common: &'a Common,
    bound: &'a stanlift::Model,
    learned: Option<stanlift::Model>,
}

impl Fitted<'_> {
    fn finished(&self, svi: &mut Svi, draws: usize) -> Result<Fit, Error> {
        let elbo = svi.final_elbo()?;
        let mut details = vec![("elbo", elbo.value.into()), ("elbo_se", elbo.se.into())];
        if let Some(learned) = &self.learned {
            let point: Vec<f64> = svi.parameters().into_iter().flat_map(|(_, values)| values).copied().collect();
            details.push(("learned", models::by_name(learned, &learned.constrain(&point, self.common.seed)?.values)));
        }
        self.fit(svi, draws, details)
    }

    /// With no draws it does not run the model, so it works after a cancellation.
    fn fit(&self, svi: &mut Svi, draws: usize, details: Vec<(&str, Value)>) -> Result<Fit, Error> {
        let (&Common { ref model, seed, .. }, approximation) = (self.common, svi.draws(draws)?);
        let header = Header::new(model.stem(), "variational", METHOD.to_owned(), svi.arguments(draws), seed, 0);
        let first_row = (draws > 0).then(|| Svi::first_row(&approximation, self.bound)).transpose()?;
        let run = Run {
            warnings: svi.warnings(),
            remarks: svi.comments().into(),
            first_row: first_row.unwrap_or_default(),
            ..Run::new(METHOD, &Svi::COLUMNS, vec![header], seed)
        };
        let run = details.into_iter().fold(run, |run, (name, value)| run.with(name, value));
        let run = run.with("pareto_k", approximation.pareto_k).with("converged", svi.has_converged());
        let run = run.with("trace", svi.trace().to_vec()).with(STORE, Value::Bytes(svi.store()));
        constrain(self.bound, &approximation, run, &|draw| Svi::values(draw).to_vec())
    }
}

//! The methods that examine, store and restore a fit.

use std::borrow::Cow;
use std::collections::BTreeMap;

use stanlift::sampler::{ChainDraws, ColumnSummary, CsvFile, Draw, Loo, LooError, Observation, Report, Sink, Stats};
use stanlift::{Draws, Summary, Terms};

use super::threads;
use crate::arguments::{Arguments, FromValue};
use crate::fit::adaptation_value;
use crate::fit::shape::Rows;
use crate::{Error, Fit, Host, Kind, Model, Value};

const LOG_LIK: &str = "log_lik";

/// The last argument of a method.
fn last<T: FromValue>(mut arguments: Arguments, name: &'static str) -> Result<T, Error> {
    let value = arguments.required(name)?;
    arguments.finish().map(|()| value)
}

pub fn describe(arguments: Arguments, _: &Host) -> Result<Value, Error> {
    Ok(last::<Fit>(arguments, "fit")?.describe())
}

pub fn draws(mut arguments: Arguments, _: &Host) -> Result<Value, Error> {
    let (name, warmup) = (arguments.required::<String>("name")?, arguments.or("warmup", false)?);
    last::<Fit>(arguments, "fit")?.get(&name, warmup)
}

pub fn adaptation(arguments: Arguments, _: &Host) -> Result<Value, Error> {
    let fit: Fit = last(arguments, "fit")?;
    Ok(Value::list(fit.draws().chains().iter().map(|chain| adaptation_value(chain.adaptation()))))
}

pub fn merge(arguments: Arguments, _: &Host) -> Result<Value, Error> {
    Fit::merge(&last::<Vec<_>>(arguments, "fits")?).map(Value::Fit)
}

pub fn to_csv(mut arguments: Arguments, _: &Host) -> Result<Value, Error> {
    let only = arguments.optional("only")?;
    last::<Fit>(arguments, "fit")?.to_csv(only).map(Value::Record)
}

pub fn parse_csv(mut arguments: Arguments, _: &Host) -> Result<Value, Error> {
    let (name, text) = (arguments.required::<String>("name")?, last::<String>(arguments, "text")?);
    Ok(Value::File(CsvFile::parse(name, &text).map_err(Error::data)?.into()))
}

pub fn from_csv(arguments: Arguments, _: &Host) -> Result<Value, Error> {
    Fit::from_csv(last(arguments, "files")?).map(Value::Fit)
}

pub fn to_bytes(arguments: Arguments, _: &Host) -> Result<Value, Error> {
    last::<Fit>(arguments, "fit")?.to_bytes().map(Value::Bytes)
}

pub fn from_bytes(arguments: Arguments, _: &Host) -> Result<Value, Error> {
    Fit::from_bytes(&last::<Vec<_>>(arguments, "bytes")?).map(Value::Fit)
}

/// Reads the last of the arguments, and summarises the draws that they choose.
fn summarise(mut arguments: Arguments, fit: &Fit) -> Result<(Cow<'_, Draws>, Summary), Error> {
    let (variables, threads) = (arguments.optional::<Vec<String>>("variables")?, threads(&mut arguments)?);
    arguments.finish()?;
    let draws = match variables {
        Some(variables) => Cow::Owned(fit.draws().select(&variables).map_err(Error::argument)?),
        None => Cow::Borrowed(fit.draws()),
    };
    let summary = Summary::in_parallel(&draws, threads)?;
    Ok((draws, summary))
}

pub fn summary(mut arguments: Arguments, _: &Host) -> Result<Value, Error> {
    let fit: Fit = arguments.required("fit")?;
    let (_, summary) = summarise(arguments, &fit)?;
    let column = |value: fn(&ColumnSummary) -> f64| Vec::from_iter(summary.rows().iter().map(value)).into();
    let columns = Value::record([
        ("mean", column(|row| row.mean)),
        ("mcse", column(|row| row.mcse)),
        ("sd", column(|row| row.sd)),
        ("q5", column(|row| row.q5)),
        ("median", column(|row| row.median)),
        ("q95", column(|row| row.q95)),
        ("ess_bulk", column(|row| row.ess_bulk)),
        ("ess_tail", column(|row| row.ess_tail)),
        ("r_hat", column(|row| row.r_hat)),
    ]);
    let warnings = fit.run().warnings.iter().cloned().chain(summary.warnings().iter().map(ToString::to_string));
    let of_run: String = fit.run().warnings.iter().map(|warning| format!("\nwarning: {warning}\n")).collect();
    Ok(Value::record([
        ("names", Value::list(summary.rows().iter().map(|row| &row.name))),
        ("columns", columns),
        ("text", format!("{summary}{of_run}").into()),
        ("full_text", format!("{summary:#}{of_run}").into()),
        ("html", summary.html().into()),
        ("diagnosis", format!("{}{of_run}", summary.diagnosis()).into()),
        ("warnings", Value::list(warnings)),
    ]))
}

pub fn report(mut arguments: Arguments, _: &Host) -> Result<Value, Error> {
    let (fit, title) = (arguments.required::<Fit>("fit")?, &arguments.or("title", "Fit".to_owned())?);
    let (draws, summary) = &summarise(arguments, &fit)?;
    Ok(Report { title, draws, summary }.to_string().into())
}

pub fn log_likelihood(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let model = arguments.required::<Model>("model")?.bound(Terms::default(), host);
    let likelihood = model.log_likelihood(last::<Fit>(arguments, "fit")?.draws())?;
    let mut by_variate = BTreeMap::<_, Vec<_>>::new();
    for (column, name) in likelihood.names.iter().enumerate() {
        by_variate.entry(name.rsplit_once(" #").map_or(&**name, |(variate, _)| variate)).or_default().push(column);
    }
    let rows = Rows::of(&likelihood.terms, false);
    Ok(Value::record(by_variate.into_iter().map(|(name, it)| (name, rows.array(Kind::Real, &[it.len()], &it)))))
}

pub fn count_observations(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let model = arguments.required::<Model>("model")?.bound(Terms::default(), host);
    let (fit, mut first) = (last::<Fit>(arguments, "fit")?, ChainDraws::default());
    if let Some(values) = fit.draws().chains().iter().find_map(|chain| chain.rows().next()) {
        first.draw(&Draw { stats: Stats::default(), values, rejection: None }).map_err(Error::data)?;
    }
    Ok(model.log_likelihood(&Draws::new(fit.draws().columns().to_vec(), vec![first]))?.names.len().into())
}

pub fn loo(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (variable, model) = (arguments.optional::<String>("variable")?, arguments.optional::<Model>("model")?);
    let (threads, fit) = (threads(&mut arguments)?, last::<Fit>(arguments, "fit")?);
    let name = variable.as_deref().unwrap_or(LOG_LIK);
    let (loo, origin) = match (Loo::new(fit.draws(), name, threads), model) {
        (Err(LooError::NoVariable(_)), Some(model)) if variable.is_none() => {
            let likelihood = model.bound(Terms::default(), host).log_likelihood(fit.draws())?;
            (likelihood.loo(fit.draws(), threads)?, likelihood.origin())
        }
        (loo, _) => (loo?, name.to_owned()),
    };
    let pointwise = |value: fn(&Observation) -> f64| Vec::from_iter(loo.observations.iter().map(value)).into();
    Ok(Value::record([
        ("elpd", loo.elpd.value.into()),
        ("elpd_se", loo.elpd.se.into()),
        ("p", loo.p.value.into()),
        ("p_se", loo.p.se.into()),
        ("names", Value::list(loo.observations.iter().map(|it| &it.name))),
        ("pointwise_elpd", pointwise(|it| it.elpd)),
        ("pointwise_p", pointwise(|it| it.p)),
        ("pareto_k", pointwise(|it| it.pareto_k)),
        ("text", format!("The log likelihood is that of {origin}.\n{loo}").into()),
    ]))
}

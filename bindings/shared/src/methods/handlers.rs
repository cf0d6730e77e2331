//! Handlers, traces and prediction.

use stanlift::{Datum, Handler, Settings, Terms, TracedSite};

use super::Common;
use crate::arguments::{Arguments, mistyped};
use crate::data::data;
use crate::fit::Run;
use crate::fit::shape::Variable;
use crate::{Array, Error, Fit, Host, Kind, Model, Value};

pub fn handle(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (model, kind): (Model, String) = (arguments.required("model")?, arguments.required("handler")?);
    let handler = match (kind.as_str(), Handler::of_values(&kind)) {
        (_, Some(handler)) => handler(data("values", arguments.any("values"))?),
        ("block", _) => Handler::Block(arguments.required("names")?),
        ("seed", _) => Handler::Seed(arguments.required("seed")?),
        _ => return Err(mistyped("handler", "the name of a handler", &kind.into())),
    };
    arguments.finish()?;
    Ok(model.replaced(model.bound(Terms::default(), host).handle(handler)?).into())
}

pub fn trace(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (model, point): (Model, Vec<f64>) = (arguments.required("model")?, arguments.required("point")?);
    arguments.finish()?;
    let describe = |TracedSite { name, role, value, log_densities }| {
        let own = [("name", name.into()), ("role", role.name().into()), ("value", value.as_ref().map(plain).into())];
        Value::record(own.into_iter().chain([("log_densities", log_densities.into())]))
    };
    Ok(Value::list(model.bound(Terms::default(), host).trace(&point)?.sites.into_iter().map(describe)))
}

fn plain(datum: &Datum) -> Value {
    match datum.as_array() {
        Some((shape, numbers)) => Value::Array(Array { kind: Kind::Real, shape: shape.into(), numbers }),
        None => Value::Tuple(datum.fields().iter().map(plain).collect()),
    }
}

pub fn posterior_predictive(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (Common { model, seed, .. }, fit) = (Common::read(&mut arguments)?, arguments.required::<Fit>("fit")?);
    arguments.finish()?;
    let bound = model.bound(Terms::default(), host);
    let draws = bound.posterior_predictive(fit.draws(), seed)?;
    let run = Run::of_chains("posterior_predictive", &model, bound.dim(), &draws, fit.numbers(), seed);
    Ok(Fit::new(draws, Variable::in_order(&bound.predicted_variables()), run).into())
}

pub fn prior_predictive(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (Common { model, seed, threads }, usual) = (Common::read(&mut arguments)?, Settings::default());
    let (chains, draws) = (arguments.or("chains", usual.chains)?, arguments.or("draws", usual.draws)?);
    let settings =
        Settings { chains, draws, target_accept: arguments.optional("target_accept")?, seed, threads, ..usual };
    arguments.finish()?;
    let bound = model.bound(Terms::default(), host);
    let prior = bound.prior_predictive(&settings)?;
    let mut run = Run::of_chains("prior_predictive", &model, bound.dim(), &prior.draws, 0.., seed)
        .with("exact", prior.nuts.is_none());
    run.warnings.extend(prior.nuts.iter().flat_map(|summary| summary.warnings()).map(ToString::to_string));
    Ok(Fit::new(prior.draws, Variable::in_order(&bound.predicted_variables()), run).into())
}

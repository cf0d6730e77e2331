//! The commands that describe or evaluate a model, and answer in JSON.

use std::fmt::Display;
use std::io::Write;

use serde_json::{Value, json};
use stanlift::sampler::{Evaluator, Failure, Model as _};
use stanlift::{Block, Element, Layout, Terms, Variable};

use crate::arguments::{Density, Input, Points};
use crate::{Error, note};

pub fn inspect(input: &Input, out: &mut dyn Write) -> Result<(), Error> {
    let model = input.model(Terms::default())?;
    let names = [
        (Block::Parameters, "parameters"),
        (Block::TransformedParameters, "transformed_parameters"),
        (Block::GeneratedQuantities, "generated_quantities"),
    ];
    let blocks = names.map(|(block, name)| {
        let variables = model.variables().iter().filter(|variable| variable.block == block);
        (name, variables.map(describe_variable).collect())
    });
    let columns = model.variables().last().map_or(0, |variable| variable.columns.end);
    write_object(out, [("dim", json!(model.dim())), ("columns", json!(columns))].into_iter().chain(blocks))
}

fn describe_variable(variable: &Variable) -> Value {
    let mut description = describe(&variable.layout);
    description["name"] = json!(variable.name);
    description
}

fn describe(Layout { sizes, element }: &Layout) -> Value {
    let element = match element {
        Element::Int => json!("int"),
        Element::Real => json!("real"),
        Element::Complex => json!("complex"),
        Element::Tuple(fields) => fields.iter().map(describe).collect(),
    };
    json!({"sizes": sizes, "type": element})
}

pub fn log_density(Density { points, terms }: &Density, out: &mut dyn Write) -> Result<(), Error> {
    let model = points.input.model(terms.terms())?;
    let mut evaluator = model.evaluator(points.input.seed, 0)?;
    let mut gradient = vec![0.0; model.dim()];
    points.read(&model)?.iter().try_for_each(|point| match evaluator.log_density(point, &mut gradient) {
        Ok(lp) => write_object(out, [("lp", number(lp)), ("grad", gradient.iter().copied().map(number).collect())]),
        Err(Failure::Rejected) => write_error(out, evaluator.explain(point)),
        Err(Failure::Fatal(fatal)) => write_error(out, fatal),
    })
}

pub fn constrain(points: &Points, out: &mut dyn Write) -> Result<(), Error> {
    let model = points.input.model(Terms::default())?;
    for (position, point) in (0..).zip(points.read(&model)?) {
        match model.constrain(&point, points.input.seed.wrapping_add(position)) {
            Ok(draw) => {
                draw.rejection.inspect(|why| note(format_args!("warning: the generated quantities are NaN: {why}")));
                write_object(out, model.columns().iter().map(String::as_str).zip(draw.values.into_iter().map(number)))?;
            }
            Err(stanlift::Error::Run(error)) => write_error(out, error)?,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

pub fn number(x: f64) -> Value {
    match x {
        f64::INFINITY => json!("Inf"),
        f64::NEG_INFINITY => json!("-Inf"),
        _ if x.is_nan() => json!("NaN"),
        _ => json!(x),
    }
}

fn write_error(out: &mut dyn Write, error: impl Display) -> Result<(), Error> {
    write_object(out, [("error", json!(error.to_string()))])
}

/// Writes a JSON object on one line, with its members in order.
pub fn write_object<'k>(out: &mut dyn Write, members: impl IntoIterator<Item = (&'k str, Value)>) -> Result<(), Error> {
    let members: Vec<_> = members.into_iter().map(|(key, value)| format!("{}: {value}", json!(key))).collect();
    Ok(writeln!(out, "{{{}}}", members.join(", "))?)
}

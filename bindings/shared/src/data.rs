//! Data and initial values.

use stanlift::sampler::Init;
use stanlift::{Data, Datum, Defect, Settings};

use crate::arguments::{FromValue, mistyped};
use crate::{Array, Error, Kind, Value};

/// The data in the argument called `name`.
pub fn data(name: &str, value: Value) -> Result<Data, Error> {
    match value {
        Value::Null => Ok(Data::new()),
        Value::Text(json) => Ok(Data::from_json(&json)?),
        Value::Record(fields) => {
            Ok(fields.into_iter().fold(Data::new(), |data, (name, it)| data.with(name, datum(it))))
        }
        other => Err(mistyped(name, "values by name, or JSON text", &other)),
    }
}

fn datum(value: Value) -> Datum {
    match value {
        Value::Bool(flag) => i32::from(flag).into(),
        Value::Whole(number) => (number as f64).into(),
        Value::Number(number) => number.into(),
        Value::Array(Array { kind, mut shape, numbers }) => {
            shape.extend((kind == Kind::Complex).then_some(2));
            Datum::array(&shape, numbers)
        }
        Value::List(elements) => Datum::list(elements.into_iter().map(datum)),
        Value::Tuple(fields) if fields.is_empty() => Datum::list([]),
        Value::Tuple(fields) => Datum::tuple(fields.into_iter().map(datum)),
        Value::Record(fields) => slots(fields).map_or(Datum::flawed(Defect::NotTuple), |it| datum(Value::Tuple(it))),
        Value::Null => Datum::flawed(Defect::NotNumber("null".into())),
        other => Datum::flawed(Defect::NotNumber(other.describe())),
    }
}

/// The values of a record whose keys are the numbers from 1 up.
fn slots(fields: Vec<(String, Value)>) -> Option<Vec<Value>> {
    let mut slots = vec![None; fields.len()];
    for (key, value) in fields {
        *slots.get_mut(key.parse::<usize>().ok()?.checked_sub(1)?)? = Some(value);
    }
    slots.into_iter().collect::<Option<Vec<_>>>().filter(|slots| !slots.is_empty())
}

/// Sets where the chains of `settings` start, from the argument `init`.
pub fn choose_starts(init: Value, model: &stanlift::Model, settings: &mut Settings) -> Result<(), Error> {
    add_starts(init, model, settings)?;
    match (settings.inits.len(), settings.chains) {
        (given, wanted) if given <= 1 || given == wanted => Ok(()),
        (given, wanted) => Err(Error::argument(format!(
            "`init` gives {given} starts, but {wanted} are needed; give one for all, or one for each"
        ))),
    }
}

fn add_starts(init: Value, model: &stanlift::Model, settings: &mut Settings) -> Result<(), Error> {
    let unusable = |found| mistyped("init", "a radius, \"pathfinder\", a fit, values by name, or a point", &found);
    let is_number = |item: &Value| matches!(item, Value::Whole(_) | Value::Number(_));
    let starts = match init {
        Value::Null => return Ok(()),
        Value::Whole(_) | Value::Number(_) => {
            settings.init_radius = f64::from_value(init).map_err(unusable)?;
            return Ok(());
        }
        Value::List(items) | Value::Tuple(items) if !items.iter().any(is_number) => {
            return items.into_iter().try_for_each(|item| add_starts(item, model, settings));
        }
        Value::Array(Array { kind: Kind::Int | Kind::Real, shape, numbers }) if matches!(shape[..], [_, (1..)]) => {
            numbers.chunks(shape[1]).map(|point| Init::at(point.to_vec())).collect()
        }
        Value::Text(text) if text == "pathfinder" => model.inits_by_pathfinder(settings)?,
        Value::Text(_) | Value::Record(_) => vec![model.init(&data("init", init)?)?],
        Value::Fit(fit) => model.inits_from(fit.draws(), settings.chains)?,
        point => vec![Init::at(Vec::from_value(point).map_err(unusable)?)],
    };
    settings.inits.extend(starts);
    Ok(())
}

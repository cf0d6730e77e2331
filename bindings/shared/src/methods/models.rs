//! Makes a model, evaluates it at a point, and shows what the compiler made of it.

use std::cell::OnceCell;
use std::io;

use stanlift::{Backend, Format, Function, Location, Options, Passes, Program, Terms};

use crate::arguments::{Arguments, FromValue, mistyped};
use crate::data::data;
use crate::fit::shape::{Rows, Variable};
use crate::{Error, Host, Model, Value};

/// A program's text, and that of the files that it includes.
struct Source {
    code: String,
    name: String,
    includes: Vec<(String, String)>,
    /// The first path that was asked for in vain.
    missing: OnceCell<String>,
}

impl Source {
    fn read(arguments: &mut Arguments) -> Result<Self, Error> {
        let (code, name) = (arguments.required("code")?, arguments.or("name", "model.stan".to_owned())?);
        Ok(Self { code, name, includes: arguments.or("includes", Vec::new())?, missing: OnceCell::new() })
    }

    fn check(&self) -> Result<Program, stanlift::Error> {
        let include = |path: &str| {
            let found = self.includes.iter().find(|(name, _)| name == path);
            found.map(|(_, text)| text.clone()).ok_or_else(|| {
                self.missing.get_or_init(|| path.to_owned());
                io::Error::new(io::ErrorKind::NotFound, "it is not among the files that were supplied")
            })
        };
        Program::with_includes(&self.name, &self.code, include)
    }
}

pub fn check(mut arguments: Arguments, _: &Host) -> Result<Value, Error> {
    let source = Source::read(&mut arguments)?;
    arguments.finish()?;
    Ok(Value::list(source.check()?.warnings()))
}

pub fn problems(mut arguments: Arguments, _: &Host) -> Result<Value, Error> {
    let source = Source::read(&mut arguments)?;
    arguments.finish()?;
    match source.check() {
        Ok(program) => {
            let warnings = program.warning_spans().zip(program.warnings());
            Ok(Value::list(
                warnings.map(|((cause, at), text)| problem("warning", cause, text, at.location(), at.end())),
            ))
        }
        Err(ref error @ stanlift::Error::Program(ref found)) => {
            let message =
                found.error.help().into_iter().fold(found.error.to_string(), |cause, help| cause + "\n" + &help);
            let end = found.sources.locate_end(found.span);
            Ok(Value::list([problem("error", message, format!("error: {error}"), found.location(), end)]))
        }
        Err(error) => Err(error.into()),
    }
}

fn problem(severity: &str, message: String, text: String, start: Location, end: Location) -> Value {
    Value::record([
        ("severity", severity.into()),
        ("message", message.into()),
        ("text", text.into()),
        ("file", start.file.into()),
        ("line", start.line.into()),
        ("column", start.column.into()),
        ("end_line", end.line.into()),
        ("end_column", end.column.into()),
    ])
}

pub fn missing_include(mut arguments: Arguments, _: &Host) -> Result<Value, Error> {
    let source = Source::read(&mut arguments)?;
    arguments.finish()?;
    Ok(source.check().err().and_then(|_| source.missing.get()).into())
}

pub fn bind(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (source, values) = (Source::read(&mut arguments)?, arguments.any("data"));
    let (seed, backend) = (arguments.or("seed", 0)?, arguments.choice("backend", Backend::ALL, Backend::name)?);
    let chosen = arguments.optional::<Vec<String>>("passes")?.map(Passes::named).transpose()?.unwrap_or_default();
    let skipped: Vec<String> = arguments.or("skip_passes", Vec::new())?;
    arguments.finish()?;
    if let Some(unknown) = skipped.iter().find(|name| stanlift::ir::passes::by_name(name).is_none()) {
        return Err(mistyped("skip_passes", "names of passes", &unknown.into()));
    }
    let passes = skipped.iter().fold(chosen, |passes, name| passes.without(name));
    let (printer, cancelled) = (host.printer.clone(), host.cancelled.clone());
    let (program, options) = (source.check()?, Options { seed, passes, printer, cancelled, ..backend.into() });
    // The model outlives this call, and must not keep its host alive.
    let Host { printer, cancelled, .. } = Host::default();
    let model = stanlift::Model::bind(&program, &data("data", values)?, options)?.watched(printer, cancelled);
    Ok(Model::new(&model, source.name, seed, program.warnings().collect()).into())
}

/// The argument `model`, with the terms that the arguments `jacobian` and `constants` choose.
fn with_terms(arguments: &mut Arguments, host: &Host) -> Result<stanlift::Model, Error> {
    let model: Model = arguments.required("model")?;
    let terms = Terms { jacobian: arguments.or("jacobian", true)?, constants: arguments.or("constants", false)? };
    Ok(model.bound(terms, host))
}

pub fn describe(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let model: Model = arguments.required("model")?;
    arguments.finish()?;
    let bound = model.bound(Terms::default(), host);
    Ok(Value::record([
        ("dim", bound.dim().into()),
        ("columns", Value::list(bound.columns())),
        ("variables", Value::list(Variable::of(&bound, &[]).iter().map(Variable::describe))),
        ("warnings", Value::list(model.warnings())),
    ]))
}

pub fn log_density(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (model, point) = (with_terms(&mut arguments, host)?, arguments.required::<Vec<f64>>("point")?);
    arguments.finish()?;
    Ok(model.log_density(&point)?.into())
}

pub fn gradient(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (model, point) = (with_terms(&mut arguments, host)?, arguments.required::<Vec<f64>>("point")?);
    arguments.finish()?;
    let (log_density, gradient) = model.gradient(&point)?;
    Ok(Value::record([("log_density", log_density.into()), ("gradient", gradient.into())]))
}

pub fn constrain(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let (model, point): (Model, Vec<f64>) = (arguments.required("model")?, arguments.required("point")?);
    let (seed, model) = (arguments.or("seed", model.seed())?, model.bound(Terms::default(), host));
    arguments.finish()?;
    let draw = model.constrain(&point, seed)?;
    Ok(Value::record([
        ("values", by_name(&model, &draw.values)),
        ("columns", draw.values.into()),
        ("rejection", draw.rejection.map(|cause| cause.to_string()).into()),
    ]))
}

/// The variables in a draw of `model`.
pub(super) fn by_name(model: &stanlift::Model, draw: &[f64]) -> Value {
    let row = Rows::single(draw);
    Value::record(model.variables().iter().map(|it| (&*it.name, row.gather(&it.layout, it.columns.start))))
}

pub fn unconstrain(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let model = arguments.required::<Model>("model")?.bound(Terms::default(), host);
    let values = arguments.any("values");
    arguments.finish()?;
    if !matches!(values, Value::Record(_) | Value::Text(_)) {
        let expected = "the parameters by name, or their columns in a flat array";
        let columns = Vec::<f64>::from_value(values).map_err(|found| mistyped("values", expected, &found))?;
        return Ok(model.unconstrain(&columns)?.into());
    }
    let (values, mut point) = (data("values", values)?, vec![0.0; model.dim()]);
    let mut parameters = model.variables().iter().filter(|it| !it.coordinates.is_empty());
    if let Some(missing) = parameters.find(|parameter| !values.contains(&parameter.name)) {
        return Err(Error::data(format!("there is no value for the parameter `{}`", missing.name)));
    }
    if !point.is_empty() {
        model.init(&values)?.apply(&mut point).map_err(|cause| Error::new(crate::ErrorKind::Rejection, cause))?;
    }
    Ok(point.into())
}

pub fn explain(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let model = with_terms(&mut arguments, host)?;
    arguments.finish()?;
    Ok(model.explain()?.to_string().into())
}

pub fn emit(mut arguments: Arguments, host: &Host) -> Result<Value, Error> {
    let model = with_terms(&mut arguments, host)?;
    let functions: Vec<_> = Function::ALL.iter().copied().filter(|&it| it != Function::Gradient).collect();
    let function = arguments.choice("function", &[&[Function::Gradient], &functions[..]].concat(), Function::name)?;
    let format = arguments.choice("format", Format::ALL, Format::name)?;
    let after = arguments.optional::<String>("after")?;
    arguments.finish()?;
    match after {
        Some(stage) if format == Format::Ir => stages(&model, function, stage),
        Some(_) => Err(Error::argument("`after` shows the IR, so it takes no other `format`")),
        // A WebAssembly module begins with a zero.
        None => Ok(match model.emit(function, format)? {
            bytes if bytes.starts_with(&[0]) => Value::Bytes(bytes),
            text => String::from_utf8_lossy(&text).into_owned().into(),
        }),
    }
}

/// The IR after each pass called `wanted`, or after every one.
fn stages(model: &stanlift::Model, function: Function, wanted: String) -> Result<Value, Error> {
    let (mut text, mut known) = (String::new(), vec!["all".to_owned()]);
    model.stages(function, |stage, module| {
        if wanted == stage || wanted == "all" {
            text += &format!("// after {stage}\n{module:#}\n");
        }
        known.push(stage.to_owned());
    })?;
    match text.is_empty() {
        true => Err(mistyped("after", &format!("one of {}", known.join(", ")), &wanted.into())),
        false => Ok(text.into()),
    }
}

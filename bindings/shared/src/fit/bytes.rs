//! A fit as bytes: [`MAGIC`], a byte for the version, and one [encoded](crate::codec) record.
//!
//! Users store these. Readers ignore fields that they do not know, so an optional field may be added freely; any other
//! change needs a new version, and the reader must keep reading the old ones.

use stanlift::Draws;
use stanlift::sampler::{Adaptation, ChainDraws, Direction, Draw, Sink, Stats};

use super::shape::Variable;
use super::{Fit, Header, Run};
use crate::arguments::Arguments;
use crate::{Error, ErrorKind, Value, codec};

const MAGIC: &[u8] = b"stanlift fit";
const VERSION: u8 = 1;
/// Those of Stan CSV, and whether the depth limit was hit.
const STATS: usize = Stats::COLUMNS.len() + 1;

impl Fit {
    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = [MAGIC, &[VERSION]].concat();
        codec::encode(&self.to_record(), &mut bytes).map_err(|_| too_large())?;
        Ok(bytes)
    }

    fn to_record(&self) -> Value {
        let Run { method, statistics, headers, details, warnings, mode, remarks, first_row } = self.run();
        Value::record([
            ("method", method.into()),
            ("statistics", Value::list(statistics)),
            ("details", Value::Record(details.clone())),
            ("warnings", Value::list(warnings)),
            ("columns", Value::list(self.draws().columns())),
            ("variables", Value::list(self.0.variables.iter().map(Variable::describe))),
            ("chains", Value::list(headers.iter().zip(self.draws().chains()).map(chain_value))),
            ("mode", mode.as_ref().map(Self::to_record).into()),
            ("remarks", Value::list(remarks)),
            ("first_row", first_row.clone().into()),
        ])
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        match bytes.strip_prefix(MAGIC) {
            Some([VERSION, record @ ..]) => {
                codec::decode(record).and_then(|record| Self::from_record(record).ok()).ok_or_else(damaged)
            }
            Some([later, ..]) if *later > VERSION => {
                Err(Error::data("the fit was stored by a later version of stanlift"))
            }
            _ => Err(Error::data("these bytes are not a stored fit")),
        }
    }

    fn from_record(record: Value) -> Result<Self, Error> {
        let mut fields = Arguments::new("fit", record)?;
        let columns: Vec<String> = fields.required("columns")?;
        let variables = each(fields.required("variables")?, Variable::from_description)?;
        let (headers, chains) =
            each(fields.required("chains")?, |it| chain_from(it, columns.len()))?.into_iter().unzip();
        let Value::Record(details) = fields.any("details") else { return Err(damaged()) };
        if variables.iter().any(|variable| variable.end() > columns.len()) {
            return Err(damaged());
        }
        let (method, statistics) = (fields.required("method")?, fields.required("statistics")?);
        let mode = match fields.any("mode") {
            Value::Null => None,
            record => Some(Self::from_record(record)?),
        };
        let (remarks, first_row) = (fields.or("remarks", Vec::new())?, fields.or("first_row", Vec::new())?);
        let warnings = fields.required("warnings")?;
        let run = Run { method, statistics, headers, details, warnings, mode, remarks, first_row };
        Ok(Self::new(Draws::new(columns, chains), variables, run))
    }
}

fn damaged() -> Error {
    Error::data("the stored fit is damaged or cut short")
}

fn too_large() -> Error {
    Error::new(ErrorKind::Run, "there is not enough memory to store the fit")
}

fn each<T>(items: Vec<Value>, read: impl FnMut(Value) -> Result<T, Error>) -> Result<Vec<T>, Error> {
    items.into_iter().map(read).collect()
}

fn chain_value((Header { number, stem, comments, json }, chain): (&Header, &ChainDraws)) -> Value {
    Value::record([
        ("number", (*number).into()),
        ("stem", stem.into()),
        ("comments", comments.into()),
        ("config", json.into()),
        ("adaptation", adaptation_value(chain.adaptation())),
        ("warmup", chain.warmup().map(part_value).into()),
        ("draws", part_value(chain)),
    ])
}

fn chain_from(record: Value, width: usize) -> Result<(Header, ChainDraws), Error> {
    let mut fields = Arguments::new("chain", record)?;
    let draws = Part::read(fields.any("draws"), width)?;
    let mut chain = ChainDraws::with_room(1, draws.len(), width)?.remove(0);
    match fields.any("warmup") {
        Value::Null => {}
        warmup => Part::read(warmup, width)?.draws().try_for_each(|it| chain.warmup_draw(&it)).map_err(Error::data)?,
    }
    chain.adapted(&adaptation_from(fields.any("adaptation"))?).map_err(Error::data)?;
    draws.draws().try_for_each(|draw| chain.draw(&draw)).map_err(Error::data)?;
    let (number, stem): (usize, String) = (fields.required("number")?, fields.required("stem")?);
    // The stem becomes the name of a file.
    if i32::try_from(number).is_err() || !stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Err(damaged());
    }
    Ok((Header { number, stem, comments: fields.required("comments")?, json: fields.required("config")? }, chain))
}

/// The draws of warmup, or those after it.
fn part_value(part: &ChainDraws) -> Value {
    let stats = part.stats().iter().flat_map(|it| it.values().into_iter().chain([it.hit_max_depth.into()]));
    let (rejections, message) = part.rejections().unzip();
    Value::record([
        ("stats", Vec::from_iter(stats).into()),
        ("values", Vec::from_iter(part.rows()).concat().into()),
        ("rejections", rejections.into()),
        ("first_rejection", message.into()),
    ])
}

/// What [`part_value`] stored.
struct Part {
    stats: Vec<f64>,
    values: Vec<f64>,
    width: usize,
    rejections: usize,
    first_rejection: Option<String>,
}

impl Part {
    fn read(record: Value, width: usize) -> Result<Self, Error> {
        let mut fields = Arguments::new("draws", record)?;
        let (stats, values) = (fields.required("stats")?, fields.required("values")?);
        let (rejections, first_rejection) = (fields.or("rejections", 0)?, fields.optional("first_rejection")?);
        let part = Self { stats, values, width, rejections, first_rejection };
        if part.len().checked_mul(width) == Some(part.values.len()) { Ok(part) } else { Err(damaged()) }
    }

    fn len(&self) -> usize {
        self.stats.len() / STATS
    }

    fn draws(&self) -> impl Iterator<Item = Draw<'_>> {
        self.stats.as_chunks::<STATS>().0.iter().enumerate().map(|(index, &[ref own @ .., hit_max_depth])| Draw {
            stats: Stats { hit_max_depth: hit_max_depth > 0.0, ..Stats::from_values(*own) },
            values: &self.values[index * self.width..][..self.width],
            // A chain keeps only the count of its rejections, so it does not matter which draws carry them.
            rejection: self.first_rejection.as_deref().filter(|_| index < self.rejections),
        })
    }
}

pub fn adaptation_value(Adaptation { step_size, inverse_metric, directions }: &Adaptation) -> Value {
    let direction = |Direction { variance, vector }: &Direction| {
        Value::record([("variance", (*variance).into()), ("vector", vector.clone().into())])
    };
    Value::record([
        ("step_size", (*step_size).into()),
        ("inverse_metric", inverse_metric.clone().into()),
        ("directions", Value::list(directions.iter().map(direction))),
    ])
}

pub fn adaptation_from(record: Value) -> Result<Adaptation, Error> {
    let direction = |record| {
        let mut fields = Arguments::new("directions", record)?;
        Ok(Direction { variance: fields.required("variance")?, vector: fields.required("vector")? })
    };
    let mut fields = Arguments::new("adaptation", record)?;
    let (step_size, inverse_metric) = (fields.required("step_size")?, fields.required("inverse_metric")?);
    Ok(Adaptation { step_size, inverse_metric, directions: each(fields.or("directions", Vec::new())?, direction)? })
}

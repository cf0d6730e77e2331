//! Gives rows of columns the shapes that their variables were declared with.

use stanlift::sampler::{self, ChainDraws, Stats, display_name};
use stanlift::{Block, Draws, Element, Layout};

use super::is_own;
use crate::arguments::Arguments;
use crate::{Array, Error, Kind, Value};

const TUPLE: &str = "tuple";
const SCALAR: Layout = Layout { sizes: Vec::new(), element: Element::Real };

/// A variable of a fit or a model.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// The block that declares it, which Stan CSV does not record.
    pub block: Option<String>,
    pub layout: Layout,
    /// The first of its columns, which go first index fastest.
    pub start: usize,
}

impl Variable {
    /// The variables of `model` that are among the `chosen`, or all of them if none is.
    pub fn of(model: &stanlift::Model, chosen: &[String]) -> Vec<Self> {
        Self::in_order(model.variables().iter().filter(|it| chosen.is_empty() || chosen.contains(&it.name)))
    }

    /// These variables, with their columns end to end.
    pub fn in_order<'v>(variables: impl IntoIterator<Item = &'v stanlift::Variable>) -> Vec<Self> {
        let mut end = 0;
        let place = |stanlift::Variable { name, block, layout, columns, .. }: &stanlift::Variable| {
            let block = match block {
                Block::Data => "data",
                Block::TransformedData => "transformed data",
                Block::Parameters => "parameters",
                Block::TransformedParameters => "transformed parameters",
                _ => "generated quantities",
            };
            end += columns.len();
            Self { name: name.clone(), block: Some(block.into()), layout: layout.clone(), start: end - columns.len() }
        };
        variables.into_iter().map(place).collect()
    }

    /// The variables that `columns` spell. The columns of one that is incomplete or out of order stay apart.
    pub fn spelled_by(columns: &[String]) -> Vec<Self> {
        let (mut variables, mut start) = (Vec::new(), 0);
        for group in columns.chunk_by(|a, b| sampler::variable(a) == sampler::variable(b)) {
            let name = sampler::variable(&group[0]);
            let endings: Vec<_> = group.iter().map(|column| &column[name.len()..]).collect();
            let variable = |name, layout, start| Self { name, block: None, layout, start };
            match guess_layout(&endings, 0).filter(|layout| spells(layout, name, group)) {
                _ if is_own(name) => {}
                Some(layout) => variables.push(variable(name.to_owned(), layout, start)),
                None => variables.extend((start..).zip(group).map(|(k, it)| variable(display_name(it), SCALAR, k))),
            }
            start += group.len();
        }
        variables
    }

    pub fn describe(&self) -> Value {
        let own = [("name", (&self.name).into()), ("block", self.block.as_ref().into()), ("start", self.start.into())];
        Value::record(own.into_iter().chain(describe_layout(&self.layout)))
    }

    /// The inverse of [`describe`](Self::describe).
    pub fn from_description(description: Value) -> Result<Self, Error> {
        let mut fields = Arguments::new("variable", description)?;
        let (name, block, start) = (fields.required("name")?, fields.optional("block")?, fields.required("start")?);
        Ok(Self { name, block, start, layout: layout_from(fields)? })
    }

    /// Where its columns end.
    pub fn end(&self) -> usize {
        self.start.saturating_add(width(&self.layout))
    }
}

fn describe_layout(Layout { sizes, element }: &Layout) -> Vec<(&'static str, Value)> {
    let shape = ("shape", Value::list(sizes.iter().copied()));
    match element {
        Element::Tuple(fields) => {
            let fields = Value::list(fields.iter().map(|field| Value::record(describe_layout(field))));
            vec![("kind", TUPLE.into()), shape, ("fields", fields)]
        }
        element => vec![("kind", kind(element).name().into()), shape],
    }
}

fn layout_from(mut description: Arguments) -> Result<Layout, Error> {
    let element = match description.optional::<Vec<Value>>("fields")? {
        Some(fields) => {
            let fields = fields.into_iter().map(|field| layout_from(Arguments::new(TUPLE, field)?));
            Element::Tuple(fields.collect::<Result<_, _>>()?)
        }
        None => match description.choice("kind", Kind::ALL, Kind::name)? {
            Kind::Int => Element::Int,
            Kind::Real => Element::Real,
            Kind::Complex => Element::Complex,
        },
    };
    Ok(Layout { sizes: description.required("shape")?, element })
}

fn kind(element: &Element) -> Kind {
    match element {
        Element::Int => Kind::Int,
        Element::Complex => Kind::Complex,
        Element::Real | Element::Tuple(_) => Kind::Real,
    }
}

/// How many columns a value takes.
fn width(layout: &Layout) -> usize {
    layout.sizes.iter().fold(element_width(&layout.element), |product, &size| product.saturating_mul(size))
}

fn element_width(element: &Element) -> usize {
    match element {
        Element::Int | Element::Real => 1,
        Element::Complex => 2,
        Element::Tuple(fields) => fields.iter().map(width).fold(0, usize::saturating_add),
    }
}

/// The layout that would end with the last of these columns, each without the name of its variable.
fn guess_layout(endings: &[&str], nesting: usize) -> Option<Layout> {
    const MAX_NESTING: usize = 64;
    let last = endings.last().filter(|_| nesting < MAX_NESTING)?;
    let (indices, element) = match (last.split_once(':'), last.strip_suffix(".imag")) {
        (Some((indices, _)), _) => {
            let of_last = endings.iter().filter_map(|ending| ending.strip_prefix(indices)?.strip_prefix(':'));
            let slots: Vec<_> = of_last.map(|rest| rest.split_at(sampler::variable(rest).len())).collect();
            let field = |field: &[(_, _)]| guess_layout(&Vec::from_iter(field.iter().map(|it| it.1)), nesting + 1);
            (indices, Element::Tuple(slots.chunk_by(|a, b| a.0 == b.0).map(field).collect::<Option<_>>()?))
        }
        (None, Some(indices)) => (indices, Element::Complex),
        (None, None) => (*last, Element::Real),
    };
    let sizes = indices.split('.').skip(1).map(|size| size.parse().ok()).collect::<Option<_>>()?;
    Some(Layout { sizes, element })
}

fn spells(layout: &Layout, name: &str, columns: &[String]) -> bool {
    let mut spelled = Vec::new();
    if width(layout) == columns.len() {
        layout.name_columns(name, &mut spelled);
    }
    spelled == columns
}

/// Where each element begins, last index fastest, in arrays of these `sizes` that begin at `starts`. In a row the first
/// index is the fastest, and an element takes `width` columns.
pub fn last_index_fastest(mut starts: Vec<usize>, sizes: &[usize], width: usize) -> Vec<usize> {
    let mut stride = width;
    for &size in sizes {
        starts = starts.iter().flat_map(|start| (0..size).map(move |index| start + index * stride)).collect();
        stride = stride.saturating_mul(size);
    }
    starts
}

/// Rows with a shape of their own, which comes first in each array.
pub struct Rows<'d> {
    shape: Vec<usize>,
    rows: Vec<&'d [f64]>,
    stats: Vec<&'d Stats>,
}

impl<'d> Rows<'d> {
    /// One row, which adds no dimension.
    pub fn single(row: &'d [f64]) -> Self {
        Self { shape: Vec::new(), rows: vec![row], stats: Vec::new() }
    }

    /// The rows of `warmup`, or those after it, by chain and draw. Each chain is cut to the shortest.
    pub fn of(draws: &'d Draws, warmup: bool) -> Self {
        let part = |chain: &'d ChainDraws| if warmup { chain.warmup() } else { Some(chain) };
        let parts = || draws.chains().iter().map(part);
        let length = parts().map(|part| part.map_or(0, |part| part.stats().len())).min().unwrap_or(0);
        Self {
            shape: vec![draws.chains().len(), length],
            rows: parts().flatten().flat_map(|part| part.rows().take(length)).collect(),
            stats: parts().flatten().flat_map(|part| &part.stats()[..length]).collect(),
        }
    }

    /// The number of draws in each chain.
    pub fn length(&self) -> usize {
        self.shape[1]
    }

    /// One of [`Stats::COLUMNS`].
    pub fn statistic(&self, index: usize, is_count: bool) -> Value {
        let numbers = self.stats.iter().map(|stats| stats.values()[index]).collect();
        Value::Array(Array { kind: if is_count { Kind::Int } else { Kind::Real }, shape: self.shape.clone(), numbers })
    }

    /// The value with this `layout` whose columns begin at `start`.
    pub fn gather(&self, layout: &Layout, start: usize) -> Value {
        self.gather_within(layout, &[], vec![start])
    }

    /// The same for a value within an array of tuples, which has the `outer` sizes and a start for each element.
    fn gather_within(&self, layout: &Layout, outer: &[usize], mut starts: Vec<usize>) -> Value {
        // An empty value may have any number of empty elements.
        if width(layout) == 0 {
            starts.clear();
        }
        let mut starts = last_index_fastest(starts, &layout.sizes, element_width(&layout.element));
        let sizes = [outer, &layout.sizes].concat();
        match &layout.element {
            Element::Tuple(fields) => {
                let gather_field = |field| {
                    let value = self.gather_within(field, &sizes, starts.clone());
                    starts.iter_mut().for_each(|start| *start += width(field));
                    value
                };
                Value::Tuple(fields.iter().map(gather_field).collect())
            }
            Element::Complex => {
                self.array(Kind::Complex, &sizes, &Vec::from_iter(starts.iter().flat_map(|&start| [start, start + 1])))
            }
            element => self.array(kind(element), &sizes, &starts),
        }
    }

    /// These `columns` of each row, as an array that has `sizes` for each.
    pub fn array(&self, kind: Kind, sizes: &[usize], columns: &[usize]) -> Value {
        let mut numbers = Vec::with_capacity(self.rows.len() * columns.len());
        self.rows.iter().for_each(|row| numbers.extend(columns.iter().map(|&column| row[column])));
        let kind = if kind == Kind::Int && numbers.iter().any(|x| x.is_nan()) { Kind::Real } else { kind };
        Value::Array(Array { kind, shape: [&self.shape, sizes].concat(), numbers })
    }
}

//! The result of any algorithm.

mod bytes;
mod csv;
pub(crate) mod shape;

use std::collections::BTreeMap;
use std::sync::Arc;

use stanlift::sampler::{ChainDraws, Config, CsvHeader, Stats};
use stanlift::{Draws, Element, Layout, Settings};

pub(crate) use self::bytes::{adaptation_from, adaptation_value};
pub(crate) use self::csv::unequal_lengths;
use self::shape::Variable;
use crate::{Error, Model, Value};

/// How the stem of a Markov chain's file begins.
const CHAIN: &str = "chain-";

/// Draws, with the shapes of their variables and a record of the run. Clones share it.
#[derive(Clone, Debug)]
pub struct Fit(Arc<Contents>);

#[derive(Debug)]
struct Contents {
    /// An algorithm's own columns are among the model's, and their names end in `__`.
    draws: Draws,
    variables: Vec<Variable>,
    run: Run,
}

/// What a fit records of the run behind it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Run {
    pub method: String,
    /// The columns that come before the model's in Stan CSV.
    pub statistics: Vec<String>,
    /// One for each chain.
    pub headers: Vec<Header>,
    /// Results other than draws, by name.
    pub details: Vec<(String, Value)>,
    pub warnings: Vec<String>,
    /// The mode that an approximation is centred on, which CmdStanPy wants beside it.
    pub mode: Option<Fit>,
    /// The comments and the row that a variational fit's file has before its draws.
    pub remarks: Vec<String>,
    pub first_row: Vec<f64>,
}

/// What a chain's Stan CSV file says about it.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    /// The chain, counted from zero.
    pub number: usize,
    /// The name of the file, without `.csv`.
    pub stem: String,
    pub comments: String,
    pub json: String,
}

impl Header {
    /// Describes a Markov chain.
    pub fn of_chain(model_name: &str, arguments: Config, seed: u64, number: usize) -> Self {
        Self::new(model_name, "sample", format!("{CHAIN}{}", number + 1), arguments, seed, number)
    }

    /// Describes a file of what CmdStan calls `method`.
    pub fn new(
        model_name: &str,
        method: &'static str,
        stem: String,
        arguments: Config,
        seed: u64,
        number: usize,
    ) -> Self {
        let (model_name, data_file, output_file) = (model_name.to_owned(), String::new(), format!("{stem}.csv"));
        let header = CsvHeader { model_name, method, arguments, data_file, output_file, seed, chain: number };
        Self { number, stem, comments: header.comments(), json: header.json() }
    }
}

impl Run {
    pub fn new(method: &str, statistics: &[&str], headers: Vec<Header>, seed: u64) -> Self {
        let statistics = statistics.iter().map(|&name| name.to_owned()).collect();
        Self { method: method.to_owned(), statistics, headers, ..Self::default() }.with("seed", seed)
    }

    /// A run of `method` on `model` that gives one file, and has these own columns.
    pub fn single(model: &Model, method: &'static str, arguments: Config, statistics: &[&str], seed: u64) -> Self {
        Self::new(
            method,
            statistics,
            vec![Header::new(model.stem(), method, method.to_owned(), arguments, seed, 0)],
            seed,
        )
    }

    /// A run of `method` on `model`, which has `dim` parameters, that gives these `draws` as chains with these `numbers`.
    pub fn of_chains(
        method: &str,
        model: &Model,
        dim: usize,
        draws: &Draws,
        numbers: impl Iterator<Item = usize>,
        seed: u64,
    ) -> Self {
        let header = |(settings, number): (Settings, usize)| {
            Header::of_chain(model.stem(), settings.arguments(dim), seed, number)
        };
        Self::new(method, &Stats::COLUMNS, Settings::describing_each(draws).zip(numbers).map(header).collect(), seed)
    }

    pub fn with(mut self, detail: &str, value: impl Into<Value>) -> Self {
        self.details.push((detail.to_owned(), value.into()));
        self
    }
}

impl Fit {
    pub(crate) fn new(draws: Draws, variables: Vec<Variable>, run: Run) -> Self {
        Self(Arc::new(Contents { draws, variables, run }))
    }

    /// The draws, as the crate holds them.
    pub fn draws(&self) -> &Draws {
        &self.0.draws
    }

    pub(crate) fn run(&self) -> &Run {
        &self.0.run
    }

    /// The number of each chain.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = usize> {
        self.run().headers.iter().map(|header| header.number)
    }

    pub(crate) fn describe(&self) -> Value {
        let Contents { draws, variables, run } = &*self.0;
        Value::record([
            ("method", (&run.method).into()),
            ("chains", Value::list(self.numbers())),
            ("draws", shape::Rows::of(draws, false).length().into()),
            ("warmup", shape::Rows::of(draws, true).length().into()),
            ("columns", Value::list(draws.columns().iter().filter(|column| !is_own(column)))),
            ("variables", Value::list(variables.iter().map(Variable::describe))),
            ("statistics", Value::list(&run.statistics)),
            ("details", Value::Record(run.details.clone())),
            ("warnings", Value::list(run.warnings.iter().cloned().chain(self.troubles()))),
        ])
    }

    /// The warnings that need no summary, in short.
    fn troubles(&self) -> impl Iterator<Item = String> {
        let chains = self.draws().chains();
        let stats = || chains.iter().flat_map(ChainDraws::stats);
        let (total, divergent) = (stats().count(), stats().filter(|stats| stats.divergent).count());
        let rejections = chains.iter().filter_map(ChainDraws::rejections).reduce(|all, more| (all.0 + more.0, all.1));
        let rejected = |(count, message)| format!("{count} of {total} draws hold NaN, from a rejection: {message}");
        let diverged = format!("{divergent} of {total} draws diverged; `diagnose` says what to do");
        (divergent > 0).then_some(diverged).into_iter().chain(rejections.map(rejected))
    }

    /// The draws of a variable, an element or a statistic, from `warmup` or from after it.
    pub(crate) fn get(&self, name: &str, warmup: bool) -> Result<Value, Error> {
        let rows = shape::Rows::of(self.draws(), warmup);
        if let Some(variable) = self.0.variables.iter().find(|variable| variable.name == name) {
            return Ok(rows.gather(&variable.layout, variable.start));
        }
        let is_count = matches!(name, "treedepth__" | "n_leapfrog__" | "divergent__" | "path__" | "converged__");
        let scalar = Layout { sizes: Vec::new(), element: if is_count { Element::Int } else { Element::Real } };
        match self.source(&name.replace(' ', "")) {
            Some(Source::Column(column)) => Ok(rows.gather(&scalar, column)),
            Some(Source::Sampler(index)) => Ok(rows.statistic(index, is_count)),
            None => Err(Error::argument(stanlift::sampler::NoColumn(name.to_owned()))),
        }
    }

    fn source(&self, name: &str) -> Option<Source> {
        let is_recorded = self.run().statistics.iter().any(|statistic| statistic == name);
        let of_sampler = Stats::COLUMNS.iter().position(|&column| is_recorded && column == name);
        of_sampler.map(Source::Sampler).or_else(|| self.draws().position(name).map(Source::Column))
    }

    /// The chains of parts of one run, in the order of their numbers.
    pub(crate) fn merge(fits: &[Self]) -> Result<Self, Error> {
        let first = fits.first().ok_or_else(|| Error::argument("there is no fit to merge"))?;
        if fits
            .iter()
            .any(|fit| fit.draws().columns() != first.draws().columns() || fit.run().method != first.run().method)
        {
            return Err(Error::argument("only fits of one model by one algorithm can be merged"));
        }
        let mut by_number = BTreeMap::new();
        for (header, chain) in fits.iter().flat_map(|fit| fit.run().headers.iter().zip(fit.draws().chains())) {
            if by_number.insert(header.number, (header.clone(), chain.clone())).is_some() {
                return Err(Error::argument(format!("two of the fits hold chain {}", header.number + 1)));
            }
        }
        let (headers, chains) = by_number.into_values().unzip();
        let draws = Draws::new(first.draws().columns().to_vec(), chains);
        Ok(Self::new(draws, first.0.variables.clone(), Run { headers, ..first.run().clone() }))
    }
}

/// Where the values of a column are.
#[derive(Clone, Copy)]
enum Source {
    /// At this index of [`Stats::values`].
    Sampler(usize),
    /// At this index of a row.
    Column(usize),
}

/// Whether a column is an algorithm's own. Stan allows no such name in a program.
fn is_own(column: &str) -> bool {
    column.ends_with("__")
}

//! The commands that examine an earlier fit.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use stanlift::sampler::{Loo, LooError, Report};
use stanlift::{Draws, Settings, Summary, Terms};

use crate::arguments::{Input, Source};
use crate::{Error, fit, note};

const LOG_LIK: &str = "log_lik";

#[derive(Args)]
pub struct Fit {
    /// Stan CSV files, or folders of them
    #[arg(required = true, value_name = "FIT")]
    paths: Vec<PathBuf>,
    /// Look only at these variables or elements, such as `mu` or `theta[1,2]`; may be repeated
    #[arg(long, value_name = "NAME")]
    variable: Vec<String>,
}

#[derive(Args)]
pub struct Summarise {
    #[command(flatten)]
    fit: Fit,
    /// Show every element of large variables
    #[arg(long)]
    full: bool,
    /// Print every row as CSV, at full precision, and the warnings to standard error
    #[arg(long, conflicts_with = "full")]
    csv: bool,
}

#[derive(Args)]
pub struct WriteReport {
    #[command(flatten)]
    fit: Fit,
    /// The page to write, which is replaced [default: report.html, in the fit's folder]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The heading of the page [default: the name of the fit]
    #[arg(long)]
    title: Option<String>,
}

#[derive(Args)]
pub struct CrossValidate {
    /// Stan CSV files, or folders of them
    #[arg(required = true, value_name = "FIT")]
    paths: Vec<PathBuf>,
    /// The variable that holds each observation's log likelihood [default: log_lik]
    #[arg(long, value_name = "NAME")]
    variable: Option<String>,
    /// The fit's Stan program, whose own statements give the likelihood if the fit has no `log_lik`
    #[arg(long, value_name = "MODEL", conflicts_with = "variable")]
    model: Option<PathBuf>,
    /// The fit's data, in Stan's JSON format
    #[arg(long, value_name = "FILE", requires = "model")]
    data: Option<PathBuf>,
    /// A folder to look in for `#include` files, before the program's own; may be repeated
    #[arg(long, value_name = "DIR", requires = "model")]
    include_path: Vec<PathBuf>,
    /// The fit's seed, which matters if the transformed data draw random numbers
    #[arg(long, default_value_t = Settings::default().seed)]
    seed: u64,
    #[command(flatten)]
    handlers: crate::handlers::Handlers,
    /// Print each observation's elpd_loo, p_loo and Pareto k as CSV, and the table to standard error
    #[arg(long)]
    csv: bool,
}

impl Fit {
    fn summarise(&self) -> Result<(Draws, Summary), Error> {
        let mut draws = fit::read(&self.paths)?;
        if !self.variable.is_empty() {
            draws = draws.select(&self.variable)?;
        }
        let lengths = || draws.chains().iter().map(|chain| chain.stats().len());
        if lengths().min() != lengths().max() {
            let (all, shortest) = (lengths().collect::<Vec<_>>(), lengths().filter(|&n| n > 0).min().unwrap_or(0));
            note(format_args!("warning: the chains have {all:?} draws; estimates use the first {shortest} of each"));
        }
        let summary = Summary::in_parallel(&draws, Settings::default().threads)?;
        Ok((draws, summary))
    }
}

pub fn summary(arguments: &Summarise, out: &mut dyn Write) -> Result<(), Error> {
    let (_, summary) = arguments.fit.summarise()?;
    if !arguments.csv {
        let table = if arguments.full { format!("{summary:#}") } else { summary.to_string() };
        return Ok(out.write_all(table.as_bytes())?);
    }
    summary.warnings().iter().for_each(|warning| note(format_args!("warning: {warning}")));
    let rows = summary.rows().iter().map(|row| {
        (&row.name, [row.mean, row.mcse, row.sd, row.q5, row.median, row.q95, row.ess_bulk, row.ess_tail, row.r_hat])
    });
    write_csv(out, "name,mean,mcse,sd,q5,median,q95,ess_bulk,ess_tail,r_hat", rows)
}

pub fn diagnose(fit: &Fit, out: &mut dyn Write) -> Result<(), Error> {
    Ok(write!(out, "{}", fit.summarise()?.1.diagnosis())?)
}

pub fn report(WriteReport { fit, output, title }: &WriteReport) -> Result<(), Error> {
    let (draws, summary) = &fit.summarise()?;
    let first = &fit.paths[0];
    let beside = || if first.is_dir() { first.join("report.html") } else { first.with_file_name("report.html") };
    let path = output.clone().unwrap_or_else(beside);
    // A pattern such as `--output fit/*.csv` would otherwise put the page in place of the first chain.
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv")) {
        return Err(Error::ReportOverDraws(path));
    }
    let title = &title.clone().unwrap_or_else(|| first.file_stem().unwrap_or("Fit".as_ref()).to_string_lossy().into());
    fs::write(&path, Report { title, draws, summary }.to_string()).map_err(Error::file("write", &path))?;
    note(format_args!("The report is {}.", path.display()));
    Ok(())
}

pub fn loo(arguments: &CrossValidate, out: &mut dyn Write) -> Result<(), Error> {
    let (draws, threads) = (fit::read(&arguments.paths)?, Settings::default().threads);
    let name = arguments.variable.as_deref().unwrap_or(LOG_LIK);
    let (loo, origin) = match (Loo::new(&draws, name, threads), arguments.input()) {
        (Err(LooError::NoVariable(_)), Some(input)) => {
            let likelihood = input.model(Terms::default())?.log_likelihood(&draws)?;
            (likelihood.loo(&draws, threads)?, likelihood.origin())
        }
        (Err(LooError::NoVariable(_)), None) if name == LOG_LIK => return Err(Error::NoLogLik),
        (loo, _) => (loo.map_err(stanlift::Error::from)?, name.to_owned()),
    };
    let table = format!("The log likelihood is that of {origin}.\n{loo}");
    if !arguments.csv {
        return Ok(out.write_all(table.as_bytes())?);
    }
    note(table.trim_end());
    let rows = loo.observations.iter().map(|it| (&it.name, [it.elpd, it.p, it.pareto_k]));
    write_csv(out, "name,elpd_loo,p_loo,pareto_k", rows)
}

impl CrossValidate {
    fn input(&self) -> Option<Input> {
        let source = Source { model: self.model.clone()?, include_path: self.include_path.clone() };
        Some(Input {
            source,
            data: self.data.clone(),
            backend: None,
            seed: self.seed,
            handlers: self.handlers.clone(),
            passes: None,
            skip_pass: Vec::new(),
        })
    }
}

fn write_csv<'n, const N: usize>(
    out: &mut dyn Write,
    header: &str,
    rows: impl Iterator<Item = (&'n String, [f64; N])>,
) -> Result<(), Error> {
    let line = |(name, numbers): (&String, [f64; N])| {
        format!("\"{}\",{}\n", name.replace('"', "\"\""), numbers.map(|x| format!("{x:?}")).join(","))
    };
    Ok(write!(out, "{header}\n{}", rows.map(line).collect::<String>())?)
}

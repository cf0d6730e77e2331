//! Why the command fails.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Model(#[from] stanlift::Error),
    #[error(transparent)]
    Passes(#[from] stanlift::PassesError),
    #[error(transparent)]
    Sampler(#[from] stanlift::sampler::Error),
    #[error(transparent)]
    Fatal(#[from] stanlift::sampler::Fatal),
    #[error("could not {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{}: {cause}", path.display())]
    Data { path: PathBuf, cause: stanlift::JsonError },
    #[error("{0}\n\nNo data were given; name a JSON file with `--data`.")]
    NoData(stanlift::Error),
    #[error("{} must hold a JSON array of points, each an array of numbers: {cause}", path.display())]
    Points { path: PathBuf, cause: serde_json::Error },
    #[error("point {number} has {found} numbers, but the model has {dim} unconstrained parameters")]
    PointLength { number: usize, found: usize, dim: usize },
    #[error("{} holds no point to time the gradient at", .0.display())]
    NoPoints(PathBuf),
    #[error("`--draws` must be at least 1")]
    NoDraws,
    #[error("could not start from {}: {cause}", path.display())]
    Init { path: PathBuf, cause: Box<stanlift::Error> },
    #[error("`--init` gives {given} starts for {chains} chains; give one for all, or one for each")]
    InitCount { given: usize, chains: usize },
    #[error("{} holds no step size and diagonal or low-rank metric, as `sample` writes them: {cause}", path.display())]
    NoMetric { path: PathBuf, cause: String },
    #[error(transparent)]
    Svi(#[from] stanlift::sampler::variational::SviError),
    #[error("could not resume from {}: {cause}", path.display())]
    Store { path: PathBuf, cause: stanlift::sampler::variational::StoreError },
    #[error("the run was interrupted")]
    Interrupted,
    #[error("{} already holds results; choose another `--output`, or replace them with `--force`", .0.display())]
    Occupied(PathBuf),
    #[error(transparent)]
    Csv(#[from] stanlift::sampler::CsvError),
    #[error("{} holds no .csv file", .0.display())]
    NoCsv(PathBuf),
    #[error("{} holds no draws from after warmup", .0.display())]
    EmptyFit(PathBuf),
    #[error(transparent)]
    NoColumn(#[from] stanlift::sampler::NoColumn),
    #[error(
        "the fit has no variable called log_lik; name another with `--variable`, or give `--model` and `--data` to \
         find the likelihood from the program"
    )]
    NoLogLik,
    #[error("a report is HTML, so it is not written to {}; choose another `--output`", .0.display())]
    ReportOverDraws(PathBuf),
    #[error("the program has no generated quantities or transformed parameters, so there is nothing to generate")]
    NothingToGenerate,
    #[error("could not write the results: {0}")]
    Results(io::Error),
    #[error("no stage is called `{name}`; the stages are {}", known.join(", "))]
    UnknownStage { name: String, known: Vec<String> },
    #[error("could not write to standard output: {0}")]
    Output(#[from] io::Error),
}

impl Error {
    /// Makes the error of failing to do `action` to `path`.
    pub fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { action, path: path.to_owned(), cause }
    }
}

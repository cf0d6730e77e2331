//! The command line. Its doc comments are the help text.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use stanlift::ir::passes::{self, Pass};
use stanlift::{Backend, Format, Function, Settings, Terms};

/// Compiles a Stan program together with its data, and samples its posterior.
#[derive(Parser)]
#[command(name = "stanlift", version, defer = true)]
pub enum Command {
    /// Sample the posterior, write a Stan CSV file for each chain, and print a summary
    Sample(crate::sample::Sample),
    /// Find the posterior's mode by L-BFGS
    Optimize(crate::approximate::Optimize),
    /// Draw from the normal approximation at the posterior's mode
    Laplace(crate::approximate::Laplace),
    /// Draw from an approximation to the posterior by Pathfinder
    Pathfinder(crate::approximate::Pathfinder),
    /// Fit a guide to the posterior by stochastic variational inference, and draw from it
    Svi(crate::svi::Variational),
    /// Run a program's generated quantities over the draws of an earlier fit
    Generate(crate::generate::Generate),
    /// Simulate the observed data from the prior, or from the draws of an earlier fit
    Predict(crate::predict::Predict),
    /// Print estimates and convergence diagnostics for each column of a fit
    Summary(crate::diagnostics::Summarise),
    /// Check a fit for divergences and poor mixing, and say what to do about them
    Diagnose(crate::diagnostics::Fit),
    /// Estimate how well a fit predicts, by leave-one-out cross-validation
    Loo(crate::diagnostics::CrossValidate),
    /// Write one HTML page of a fit's traces, densities, ranks, intervals and divergences
    Report(crate::diagnostics::WriteReport),
    /// Parse and type-check a program
    Check(Source),
    /// Print a model's dimension and variables as JSON
    Inspect(Input),
    /// Print the log density and its gradient at unconstrained points, a line of JSON each
    LogDensity(Density),
    /// Print the output columns at unconstrained points, a line of JSON each
    Constrain(Points),
    /// Print the value and log density of each site at unconstrained points, a line of JSON each
    Trace(Points),
    /// Time compilation and the gradient
    Bench(Density),
    /// Say what the compiler made of each line, and where the gradient's time goes
    Explain(Input),
    /// Print the IR or the code of one of a model's functions
    Emit(Emit),
    /// List the compiler's passes, in the order in which they run
    Passes,
}

#[derive(Args)]
pub struct Source {
    /// The Stan program
    pub model: PathBuf,
    /// A folder to look in for `#include` files, before the program's own; may be repeated
    #[arg(long, value_name = "DIR")]
    pub include_path: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Input {
    #[command(flatten)]
    pub source: Source,
    /// The data, in Stan's JSON format
    #[arg(long, value_name = "FILE")]
    pub data: Option<PathBuf>,
    /// What runs the model [default: the first of these, which is the fastest]
    #[arg(long, value_parser = one_of(Backend::ALL, Backend::name))]
    pub backend: Option<Backend>,
    /// Decides every random number
    #[arg(long, default_value_t = Settings::default().seed)]
    pub seed: u64,
    #[command(flatten)]
    pub handlers: crate::handlers::Handlers,
    /// Run exactly these passes for the gradient, in this order [default: all that `stanlift passes` lists]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = pass_names(), hide_short_help = true)]
    pub passes: Option<Vec<String>>,
    /// Turn off one of the compiler's passes; may be repeated
    #[arg(long, value_name = "PASS", value_parser = pass_names(), hide_short_help = true)]
    pub skip_pass: Vec<String>,
}

#[derive(Args)]
pub struct Points {
    #[command(flatten)]
    pub input: Input,
    /// A JSON file that holds an array of points on the unconstrained scale
    #[arg(long, value_name = "POINTS")]
    pub at: PathBuf,
}

#[derive(Args)]
pub struct Density {
    #[command(flatten)]
    pub points: Points,
    #[command(flatten)]
    pub terms: TermFlags,
}

#[derive(Args)]
pub struct TermFlags {
    /// Keep the constant terms that `~` drops
    #[arg(long)]
    keep_constants: bool,
    /// Leave out the Jacobians of the constraints
    #[arg(long)]
    no_jacobian: bool,
}

impl TermFlags {
    pub fn terms(&self) -> Terms {
        Terms { jacobian: !self.no_jacobian, constants: self.keep_constants }
    }
}

#[derive(Args)]
pub struct Emit {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub terms: TermFlags,
    /// Which of the model's functions
    #[arg(long, default_value = Function::Gradient.name(), value_parser = one_of(Function::ALL, Function::name))]
    pub function: Function,
    /// What to print
    #[arg(long, default_value = Format::Ir.name(), value_parser = one_of(Format::ALL, Format::name))]
    pub format: Format,
    /// Print the IR after this pass, with long tables abridged; `lower` is before the first, and `all` is every stage
    #[arg(long, value_name = "PASS", conflicts_with = "format")]
    pub after: Option<String>,
}

fn pass_names() -> PossibleValuesParser {
    static PASSES: LazyLock<Vec<Arc<dyn Pass>>> = LazyLock::new(|| passes::all().collect());
    PossibleValuesParser::new(PASSES.iter().map(|pass| pass.name()))
}

/// Parses the name of one of `values`.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    values: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let named = move |text: String| values.iter().copied().find(|&value| name(value) == text);
    PossibleValuesParser::new(values.iter().copied().map(name)).map(move |text| named(text).expect("clap checked it"))
}

//! A Stan compiler and sampler. It compiles a program together with its data, in milliseconds and with no C++
//! toolchain, and samples the posterior with NUTS.
//!
//! ```
//! use stanlift::{Backend, Data, Model, Settings};
//!
//! let source = "data { vector[3] y; } parameters { real mu; } model { target += -0.5 * square(y - mu); }";
//! let data = Data::from_json(r#"{"y": [1.5, 2.0, 2.5]}"#)?;
//! let model = Model::new(source, &data, Backend::default())?;
//! let summary = model.sample(&Settings::default())?.summary();
//! println!("{summary}");
//! # assert!(summary.get("mu").is_some_and(|mu| (mu.mean - 2.0).abs() < 0.1));
//! # Ok::<(), stanlift::Error>(())
//! ```
//!
//! - A [`Program`] is checked source text, and [`Data`] come from JSON or from slices.
//! - A [`Model`] binds the two. It gives the [log density](Model::log_density) and its [gradient](Model::gradient),
//!   maps points to [draws](Model::constrain) and [back](Model::unconstrain), and shows its [IR](Model::stages).
//! - [`Model::handle`] conditions, intervenes on, masks or scales a model's sites, and a model can simulate its data from
//!   its [prior](Model::prior_predictive) or from [a fit](Model::posterior_predictive).
//! - [`Model::explain`] says what the compiler made of each line, and [`Passes`] changes what it does.
//! - The [`sampler`] module streams draws, reports progress and steps a chain by hand. An algorithm of your own should
//!   take an [`Evaluator`] as the sampler does, which allocates nothing per call.
//!
//! Nothing here reads a file, and only `explain` reads a clock. The features `native` and `wasm` each add a [`Backend`],
//! and `cli` adds the `stanlift` command; all three are on by default.

mod algorithms;
mod backend;
mod cost;
mod error;
mod estimate;
mod evaluator;
mod explain;
mod function;
mod handlers;
mod init;
mod likelihood;
#[cfg(doctest)]
mod manual;
mod model;
mod once;
mod options;
mod passes;
mod program;
mod referee;
mod routine;
mod stack;
mod svi;
#[cfg(feature = "testing")]
pub mod testing;

pub use algorithms::FitError;
pub use backend::{Backend, Format};
pub use error::{CompileError, Error, Excerpt, RunError};
pub use evaluator::Evaluator;
pub use explain::{ExplainedLine, Explanation};
pub use function::Function;
pub use handlers::{Handler, HandlerError, PriorPredictive, Trace, TracedSite};
pub use likelihood::{LogLikelihood, ObservedSite};
pub use model::{Constrained, Model};
pub use options::Options;
pub use passes::{Passes, PassesError};
pub use program::Program;
pub use stack::deep as on_deep_stack;
pub use stanlift_front::Diagnostic;
pub use stanlift_front::source::Location;
pub use stanlift_front::typed::Block;
pub use stanlift_ir as ir;
pub use stanlift_ir::site::Role;
pub use stanlift_lower::{Data, DataError, Datum, Defect, Element, JsonError, Layout, Obstacle, Terms, Variable};
pub use stanlift_sampler as sampler;
pub use stanlift_sampler::variational::{Family, Guide, Svi, SviSettings};
pub use stanlift_sampler::{Approximation, LaplaceSettings, Mode, OptimizeSettings, PathfinderSettings};
pub use stanlift_sampler::{Draws, Settings, Summary};

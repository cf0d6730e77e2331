//! Inference over a log density, and its diagnostics.
//!
//! Implement [`Model`] and [`Evaluator`], then call [`sample`]. [`sample_into`] streams draws to a [`Sink`] such as
//! [`CsvWriter`], reports progress and can be cancelled; a [`Chain`] is stepped by hand. Nothing here reads a file or a
//! clock, and threads are spawned only when more than one is asked for.
//!
//! ```
//! use stanlift_sampler::{Evaluator, Failure, Fatal, Model, Settings, sample};
//!
//! struct StandardNormal([String; 1]);
//!
//! impl Model for StandardNormal {
//!     type Evaluator<'a> = &'a Self;
//!
//!     fn dim(&self) -> usize { 1 }
//!     fn columns(&self) -> &[String] { &self.0 }
//!     fn evaluator(&self, _seed: u64, _chain: usize) -> Result<&Self, Fatal> { Ok(self) }
//! }
//!
//! impl Evaluator for &StandardNormal {
//!     fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
//!         gradient[0] = -point[0];
//!         Ok(-0.5 * point[0] * point[0])
//!     }
//!     fn explain(&mut self, _: &[f64]) -> String { String::new() }
//! }
//!
//! let summary = sample(&StandardNormal(["x".into()]), &Settings::default())?.summary();
//! println!("{summary}");
//! assert!(summary.get("x").is_some_and(|x| x.mean.abs() < 0.1));
//! # Ok::<(), stanlift_sampler::Error>(())
//! ```

mod approximate;
mod chain;
mod config;
mod csv;
mod draw;
mod draws;
mod error;
mod generate;
mod init;
mod lbfgs;
mod loo;
mod memory;
mod metric;
mod model;
mod names;
mod nuts;
mod outputs;
mod pool;
mod psis;
mod read;
mod report;
mod run;
mod settings;
mod summary;
mod table;
pub mod variational;
mod vector;
mod warmup;

pub use approximate::{ApproximateDraw, Approximation, ApproximationError, Coordinate, LaplaceSettings, Mode};
pub use approximate::{OptimizeSettings, PathfinderSettings, Resampling, laplace, optimize, pathfinder};
pub use chain::Chain;
pub use config::{Config, CsvHeader};
pub use csv::CsvWriter;
pub use draw::{Adaptation, Direction, Draw, Sink, Stats};
pub use draws::{ChainDraws, Draws, NoColumn};
pub use error::{ChainError, Error, Unusable};
pub use generate::generate;
pub use init::Init;
pub use lbfgs::Lbfgs;
pub use loo::{Estimate, Loo, LooError, Observation};
pub use metric::Metric;
pub use model::{Evaluator, Failure, Fatal, Model, Point};
pub use names::{display_name, variable};
pub use outputs::Outputs;
#[doc(hidden)]
pub use pool::map as map_on_threads;
pub use psis::{pareto_k_limit, pareto_smooth};
pub use read::{CsvError, CsvFault, CsvFile};
pub use report::Report;
pub use run::{Progress, sample, sample_chains, sample_into};
pub use settings::Settings;
pub use summary::{ChainSummary, ColumnSummary, Summary, Warning};

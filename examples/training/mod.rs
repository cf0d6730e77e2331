//! The loop that trains a network and tests it, which the examples `vae` and `deep_markov` share.

use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use stanlift::{Family, Model, SviSettings};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(clap::Args)]
pub struct Training {
    /// Stop after this many steps, those in the store included
    #[arg(long)]
    steps: usize,
    /// Test after every so many steps, and after the last
    #[arg(long, default_value = "500")]
    every: std::num::NonZeroUsize,
    /// Go on from this safetensors file if it exists, and save to it at each test
    #[arg(long)]
    store: Option<PathBuf>,
    /// Decides the first weights, the batches and the draws
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many threads to use; no result depends on it
    #[arg(long, default_value_t = SviSettings::default().threads)]
    threads: usize,
}

impl Training {
    /// Prints a line for each test: the steps so far, the median time of the latest, and the test ELBO over `units`.
    pub fn run(&self, [train, test]: [Model; 2], settings: SviSettings, units: usize) -> Result<()> {
        let settings = SviSettings { seed: self.seed, threads: self.threads, ..settings };
        let mut svi = match &self.store {
            Some(path) if path.exists() => train.resume_svi(Family::Program, &settings, &fs::read(path)?)?,
            _ => train.svi(Family::Program, &settings)?,
        };
        let whole = SviSettings { batches: None, annealing: None, ..settings };
        println!("steps\tstep_ms\ttest_elbo");
        loop {
            let mut times = Vec::new();
            for _ in (svi.trace().len()..self.steps).take(self.every.get()) {
                let start = Instant::now();
                svi.step()?;
                times.push(start.elapsed().as_secs_f64() * 1e3);
            }
            times.sort_by(f64::total_cmp);
            let (store, median) = (svi.store(), times.get(times.len() / 2).unwrap_or(&f64::NAN));
            let elbo = test.resume_svi(Family::Program, &whole, &store)?.elbo(1)?.value;
            println!("{}\t{median:.2}\t{:.3}", svi.trace().len(), elbo / units as f64);
            if let Some(path) = &self.store {
                let partial = path.with_added_extension("partial");
                fs::write(&partial, store)?;
                fs::rename(partial, path)?;
            }
            if svi.trace().len() >= self.steps {
                return Ok(());
            }
        }
    }
}

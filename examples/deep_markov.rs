//! Trains the deep Markov model of `deep_markov.stan` on Bach's chorales, and prints the test ELBO of a time step.

mod training;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use stanlift::sampler::variational::{Adam, Annealing};
use stanlift::{Backend, Data, Datum, Model, SviSettings};
use training::{Result, Training};

/// The MIDI numbers of a piano's keys.
const KEYS: std::ops::Range<u8> = 21..109;
const BATCH: usize = 20;
const ANNEALING_EPOCHS: usize = 1000;

/// The notes that sound at each time step.
type Chorale = Vec<Vec<u8>>;

#[derive(Parser)]
struct Arguments {
    /// The JSB Chorales: a JSON object whose `train` and `test` hold lists of lists of MIDI numbers
    chorales: PathBuf,
    /// The inverse autoregressive flows in the guide
    #[arg(long, default_value_t = 0)]
    flows: i32,
    #[command(flatten)]
    training: Training,
}

fn read(path: &Path) -> Result<[Vec<Chorale>; 2]> {
    let mut sets: HashMap<String, Vec<Chorale>> = serde_json::from_slice(&fs::read(path)?)?;
    Ok([sets.remove("train").ok_or("it has no `train`")?, sets.remove("test").ok_or("it has no `test`")?])
}

fn bind(chorales: &[Chorale], flows: i32) -> Result<Model> {
    let longest = chorales.iter().map(Vec::len).max().unwrap_or(0);
    let chords = (0..longest).flat_map(|t| chorales.iter().map(move |chorale| chorale.get(t)));
    let sounding = chords.flat_map(|chord| KEYS.map(move |key| chord.is_some_and(|notes| notes.contains(&key))));
    let mut data = Data::new()
        .with("F", flows)
        .with("steps", Datum::array(&[chorales.len()], chorales.iter().map(|chorale| chorale.len() as f64)))
        .with("x", Datum::array(&[longest, chorales.len(), KEYS.len()], sounding));
    let of_data = [("N", chorales.len()), ("T", longest), ("D", KEYS.len())];
    for (name, size) in of_data.into_iter().chain([("Z", 100), ("E", 100), ("G", 200), ("R", 600), ("A", 100)]) {
        data.insert(name, size as f64);
    }
    Ok(Model::new(include_str!("deep_markov.stan"), &data, Backend::default())?)
}

fn main() -> Result<()> {
    let Arguments { chorales: path, flows, training } = Arguments::parse();
    let [train, test] = read(&path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    let models = [bind(&train, flows)?, bind(&test, flows)?];
    // The clip and the weight decay suit the gradient of one batch, which the ELBO scales up to all the chorales.
    let scale = train.len() as f64 / BATCH as f64;
    let (clip, weight_decay) = (Some(10.0 * scale), 2.0 * scale);
    let settings = SviSettings {
        step_size: Some(3e-4),
        adam: Adam { betas: (0.96, 0.999), decay: 0.99996, clip, weight_decay, ..Adam::default() },
        annealing: Some(Annealing { start: 0.2, steps: ANNEALING_EPOCHS * train.len().div_ceil(BATCH) }),
        batches: Some(models[0].batches("N", BATCH)?),
        ..SviSettings::default()
    };
    training.run(models, settings, test.iter().map(Vec::len).sum())
}

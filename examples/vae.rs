//! Trains the variational autoencoder of `vae.stan` on MNIST, and prints the test ELBO of an image.

mod training;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Parser;
use flate2::read::GzDecoder;
use stanlift::{Backend, Data, Datum, Model, SviSettings};
use training::{Result, Training};

const PIXELS: usize = 28 * 28;
const BATCH: usize = 128;

#[derive(Parser)]
struct Arguments {
    /// A file of MNIST images, such as t10k-images-idx3-ubyte.gz; its last tenth is the test set
    images: PathBuf,
    /// The units in each hidden layer
    #[arg(long, default_value_t = 400)]
    hidden: i32,
    /// The latent dimensions
    #[arg(long, default_value_t = 10)]
    latent: i32,
    #[command(flatten)]
    training: Training,
}

/// The grey levels of each image.
fn read(path: &Path) -> Result<Vec<[u8; PIXELS]>> {
    let mut bytes = Vec::new();
    GzDecoder::new(File::open(path)?).read_to_end(&mut bytes)?;
    match bytes.split_first_chunk() {
        Some(([0, 0, 8, 3, _, _, _, _, 0, 0, 0, 28, 0, 0, 0, 28], pixels)) => Ok(pixels.as_chunks().0.to_vec()),
        _ => Err("it is no IDX file of images of 28 by 28 pixels".into()),
    }
}

fn main() -> Result<()> {
    let Arguments { images: path, hidden, latent, training } = Arguments::parse();
    let images = read(&path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    let bind = |images: &[[u8; PIXELS]]| {
        let x = Datum::array(&[images.len(), PIXELS], images.as_flattened().iter().map(|&grey| grey > 127));
        let sizes = Data::new().with("N", images.len() as f64).with("D", PIXELS as f64);
        Model::new(
            include_str!("vae.stan"),
            &sizes.with("H", hidden).with("Z", latent).with("x", x),
            Backend::default(),
        )
    };
    let (train, test) = images.split_at(images.len() * 9 / 10);
    let models = [bind(train)?, bind(test)?];
    let batches = Some(models[0].batches("N", BATCH)?);
    training.run(models, SviSettings { step_size: Some(1e-3), batches, ..SviSettings::default() }, test.len())
}

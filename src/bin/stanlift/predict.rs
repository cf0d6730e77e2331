//! `stanlift predict`

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use clap::{ArgGroup, Args};
use stanlift::{Settings, Terms};

use crate::arguments::Input;
use crate::output::Destination;
use crate::{Error, fit, generate, note};

#[derive(Args)]
#[command(group(ArgGroup::new("parameters").required(true).args(["fit", "prior"])))]
pub struct Predict {
    #[command(flatten)]
    input: Input,
    /// Take the parameters from an earlier fit: Stan CSV files, or folders of them
    #[arg(long, num_args = 1.., value_name = "FIT")]
    fit: Vec<PathBuf>,
    /// Draw the parameters from their prior
    #[arg(long)]
    prior: bool,
    #[command(flatten)]
    destination: Destination,
    /// The number of chains of draws from the prior
    #[arg(long, default_value_t = Settings::default().chains, conflicts_with = "fit")]
    chains: usize,
    /// Draws from the prior per chain
    #[arg(long, default_value_t = Settings::default().draws, conflicts_with = "fit")]
    draws: usize,
    /// The acceptance rate to tune for, if the prior needs NUTS
    #[arg(long, value_name = "RATE", conflicts_with = "fit")]
    target_accept: Option<f64>,
}

pub fn run(arguments: &Predict, out: &mut dyn Write) -> Result<(), Error> {
    let &Predict { ref input, ref fit, prior, ref destination, chains, draws, target_accept } = arguments;
    if draws == 0 {
        return Err(Error::NoDraws);
    }
    let (start, folder) = (Instant::now(), destination.folder(&input.source, "chain")?);
    let model = input.model(Terms::default())?;
    let settings = Settings { chains, draws, target_accept, seed: input.seed, ..Settings::default() };
    if !prior {
        let predicted = model.posterior_predictive(&fit::read(fit)?, input.seed)?;
        return generate::write(input, &folder, model.dim(), fit, &predicted, settings.threads, start);
    }
    let predicted = model.prior_predictive(&settings)?;
    generate::write(input, &folder, model.dim(), fit, &predicted.draws, settings.threads, start)?;
    match predicted.nuts {
        Some(summary) => {
            note("The prior cannot be drawn from directly, so NUTS sampled it.");
            Ok(write!(out, "{}", summary.diagnosis())?)
        }
        None => Ok(writeln!(out, "The draws from the prior are exact and independent.")?),
    }
}

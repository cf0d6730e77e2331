//! Runs a model's generated quantities over the draws of an earlier fit.

use crate::{ChainDraws, ChainError, Draws, Error, Model, Outputs, Sink, pool};

/// Makes the model's columns for each draw of `fit`, whose chains, adaptation and sampler's statistics are kept.
///
/// `locate` is given a chain, a draw and its row, and returns that draw's unconstrained point. The result does not
/// depend on the number of `threads`.
pub fn generate<E: From<Error> + Send>(
    model: &impl Model,
    fit: &Draws,
    seed: u64,
    threads: usize,
    locate: impl Fn(usize, usize, &[f64]) -> Result<Vec<f64>, E> + Sync,
) -> Result<Draws, E> {
    let replay = |(number, (earlier, mut chain)): (usize, (&ChainDraws, ChainDraws))| -> Result<ChainDraws, E> {
        let fatal = |fatal| ChainError::Model(fatal).in_chain(number);
        let unkept = |error| ChainError::Output(error).in_chain(number);
        let mut evaluator = model.evaluator(seed, number).map_err(fatal)?;
        let mut outputs = Outputs::new(model);
        chain.adapted(earlier.adaptation()).map_err(unkept)?;
        for (index, (row, &stats)) in earlier.rows().zip(earlier.stats()).enumerate() {
            let point = locate(number, index, row)?;
            Error::require(point.len() == model.dim(), "the length of a point", model.dim(), point.len())?;
            chain.draw(&outputs.at(&mut evaluator, &point, stats).map_err(fatal)?).map_err(unkept)?;
        }
        Ok(chain)
    };
    let jobs = fit.chains().iter().zip(fit.room_alike(model.columns().len())?).enumerate();
    let chains = pool::map(threads, jobs, replay).map_err(Error::Thread)?;
    Ok(Draws::new(model.columns().to_vec(), chains.into_iter().collect::<Result<_, _>>()?))
}

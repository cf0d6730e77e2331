//! The sampler, tested on densities whose answers are known.

mod approximating;
mod densities;
mod loo;
mod output;
mod reading;
mod report;
mod sampling;
mod starting;
mod summary;
mod variational;
mod warmup;

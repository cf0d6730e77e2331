//! The sampler, tested on densities whose answers are known.

mod approximating;
mod densities;
mod output;
mod sampling;
mod starting;
mod summary;

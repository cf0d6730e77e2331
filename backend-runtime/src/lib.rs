//! What stanlift's compiled backends share.
//!
//! A backend implements two traits. At compile time it is a [`Target`], a small abstract machine to which a [`Plan`]
//! translates each function, having decided where every buffer lives. At run time it is a [`Host`], which owns memory
//! and enters compiled code on behalf of [`run`], [`collect`] and [`serve`]. The [`abi`] is what the two sides agree on.
//!
//! Generated code checks the indices of loads and stores, unless the module is [trusted](stanlift_ir::Verified::trusted)
//! to guard them with `check`s of its own.

pub mod abi;
mod memory;
mod pacing;
mod plan;
mod resident;
mod runtime;
mod services;
mod storage;
mod target;
mod translate;

pub use memory::Memory;
pub use plan::Plan;
pub use resident::{Code, Resident};
pub use runtime::{Host, Runtime, collect, prepare, run};
pub use services::{map_block, serve};
pub use target::{Frequency, Place, Target};

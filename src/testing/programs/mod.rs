//! Random Stan programs, each with its data and a point.
//!
//! By construction a program is well typed, ends, and stays inside its containers. Its values are kept moderate, and
//! its comparisons are against thresholds that nothing else computes, so that rounding does not change which way it
//! branches. A few programs reject their point.
//!
//! ```
//! use proptest::prelude::*;
//! use stanlift::Backend;
//! use stanlift::testing::programs;
//!
//! proptest!(ProptestConfig::with_cases(4), |(case in programs::cases())| {
//!     let model = case.model(Backend::Interp)?;
//!     prop_assert_eq!(case.point(&model).len(), model.dim());
//! });
//! ```

mod data;
mod function;
mod grammar;
mod kind;
mod regression;
mod statement;
mod writer;

use std::fmt;

use proptest::collection::vec;
use proptest::prelude::{Strategy, any};

use super::Reference;
use crate::stack::deep;
use crate::{Backend, CompileError, Data, Error, Model, Options, Terms};
use data::Noise;
use regression::Spelling;
use writer::Writer;

/// A program and its data. `Debug` shows both, and the point.
#[derive(Clone)]
pub struct Case {
    /// The program.
    pub source: String,
    /// The data, as JSON.
    pub data: String,
    /// Decides the point.
    pub seed: u64,
}

/// The choices that make each top-level statement. Fewer or smaller ones make simpler code.
fn choices(most_statements: usize) -> impl Strategy<Value = Vec<Vec<u8>>> {
    vec(vec(any::<u8>(), 0..150), 1..=most_statements)
}

/// Programs that range over the language, on a few numbers of data. They shrink by losing statements, and then by
/// simplifying those that are left.
pub fn cases() -> impl Strategy<Value = Case> {
    (choices(5), [1..=13_usize, 1..=4, 1..=5], any::<u64>().no_shrink())
        .prop_map(|(choices, sizes, seed)| Writer::new(sizes, seed).program(&choices, Writer::top_level_statement))
}

/// Models of up to a few hundred rows of data, with the patterns that a specialiser looks for: equal rows, groups,
/// affine means, weights and branches on data.
///
/// Each comes spelt with loops and then vectorised. If [constants](Terms::constants) are kept, the two have the
/// same density.
pub fn regressions() -> impl Strategy<Value = [Case; 2]> {
    (choices(3), [20..=260_usize, 1..=12, 2..=9], any::<u64>().no_shrink()).prop_map(|(choices, sizes, seed)| {
        [Spelling::Loops, Spelling::Vectorised]
            .map(|spelling| Writer::new(sizes, seed).program(&choices, |writer| writer.statement_on_rows(spelling)))
    })
}

impl Case {
    /// Binds the program to the data.
    pub fn model(&self, options: impl Into<Options>) -> Result<Model, Error> {
        Model::new(&self.source, &Data::from_json(&self.data)?, options)
    }

    /// The unconstrained point at which to evaluate the case's `model`.
    pub fn point(&self, model: &Model) -> Vec<f64> {
        let mut noise = Noise::new(self.seed, 0);
        (0..model.dim()).map(|_| noise.signed()).collect()
    }

    /// The tape's answer for the log density, as it is lowered, at the point.
    pub fn reference(&self) -> Result<Reference, Error> {
        let model = self.model(Backend::Interp)?;
        let density = deep(|| model.options.passes.verify(model.bound.lower_density(Terms::default())))?;
        Ok(Reference::new(density, &self.point(&model)).map_err(CompileError::new)?)
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "\n{}\n{}", self.source, self.data)?;
        self.model(Backend::Interp).map_or(Ok(()), |model| writeln!(f, "{:?}", self.point(&model)))
    }
}

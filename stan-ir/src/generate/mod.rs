//! Random densities, for testing passes and backends.
//!
//! Each is `fn(q: real[n]) mut(target: real[1])`. By construction it is well typed, ends, stays inside its buffers
//! and reads nothing unwritten. Its values are kept moderate, and its comparisons are against thresholds that nothing
//! else computes, so that rounding does not change which way it branches.
//!
//! ```
//! use proptest::prelude::*;
//! use stanlift_ir::{Optimise, generate};
//!
//! proptest!(ProptestConfig::with_cases(4), |(case in generate::cases())| {
//!     prop_assert!(case.density(Optimise::Nothing).verify().is_ok());
//! });
//! ```

mod choices;
mod expression;
mod routine;
mod scope;
mod statement;

use std::fmt;

use proptest::collection::vec;
use proptest::prelude::{Strategy, any};

use crate::{Buffer, Builder, Cell, Length, Module, ModuleBuilder, Optimise, ScalarType, Type};
pub use choices::Choices;
use scope::Scope;

/// A density, and a point at which to evaluate it. `Debug` shows the density's text.
#[derive(Clone)]
pub struct Case {
    /// The point.
    pub q: Vec<f64>,
    /// The choices that make each top-level statement. Any bytes will do, and fewer or smaller ones make simpler code.
    pub choices: Vec<Vec<u8>>,
}

/// Random cases, which shrink by losing statements and then by simplifying those that are left.
pub fn cases() -> impl Strategy<Value = Case> {
    // The offset keeps coordinates off the round numbers that densities use as constants.
    let coordinate = (-1500..1500).prop_map(|thousandths| f64::from(thousandths) / 1000.0 + 1.234e-4);
    (vec(vec(any::<u8>(), 0..150), 1..7), vec(coordinate, 1..7)).prop_map(|(choices, q)| Case { q, choices })
}

impl Case {
    /// Builds the density. It is the same function at each level of `optimise`.
    ///
    /// # Panics
    /// If the point is empty.
    pub fn density(&self, optimise: Optimise) -> Module {
        assert!(!self.q.is_empty(), "a density has at least one parameter");
        let module = ModuleBuilder::default();
        let entry = module.declare_function();
        let b = Builder::new(&module, "density", optimise);
        let q = Buffer::wrap(&b, b.param(reals(self.q.len() as u32)));
        let target = Cell(Buffer::wrap(&b, b.output(reals(1))));
        let mut scope = Scope::new(&b, optimise, Choices::default(), target);
        scope.add_array(q, self.q.len() as i64, false);
        scope.nested(|scope| {
            for choices in &self.choices {
                scope.choices = Choices::new(choices);
                scope.statement();
            }
        });
        module.define_function(entry, b.finish(&[]));
        module.finish()
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "q = {:?}\n{}", self.q, self.density(Optimise::Nothing))
    }
}

fn reals(len: u32) -> Type {
    Type::Buffer(ScalarType::Real, Length::Fixed(len))
}

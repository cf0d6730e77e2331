//! Stan's standard library. Each function has one definition, which holds its signatures and builds its IR.

mod call;
pub mod math;
pub mod observations;
pub mod pathwise;
pub mod variates;

mod algebra;
mod containers;
mod distributions;
mod higher_order;
mod multivariate;
mod operators;
mod reductions;
mod scalar;
pub mod transforms;

use std::borrow::Cow;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use stanlift_front::signature::Library;

pub use call::{Call, Operand};

use crate::value::Val;

type Text = Cow<'static, str>;

struct Definition {
    signatures: Text,
    lower: Box<dyn for<'a> Fn(&Call<'a>) -> Val<'a> + Send + Sync>,
}

/// The table of library functions, which each family adds to.
#[derive(Default)]
struct Registry(FxHashMap<Text, Definition>);

impl Registry {
    /// Adds a function. `signatures` are in the [pattern language](stanlift_front::signature), and are empty for a
    /// function that the type checker has a rule of its own for.
    fn define(
        &mut self,
        name: impl Into<Text>,
        signatures: impl Into<Text>,
        lower: impl for<'a> Fn(&Call<'a>) -> Val<'a> + Send + Sync + 'static,
    ) {
        let earlier = self.0.insert(name.into(), Definition { signatures: signatures.into(), lower: Box::new(lower) });
        debug_assert!(earlier.is_none(), "a library function has one definition");
    }
}

/// Room for all the functions, since every job waits for the table to fill.
const ROOM: usize = 800;

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::default();
    registry.0.reserve(ROOM);
    let families = [
        algebra::register,
        containers::register,
        distributions::register,
        higher_order::register,
        multivariate::register,
        operators::register,
        reductions::register,
        scalar::register,
        transforms::register,
    ];
    families.into_iter().for_each(|register| register(&mut registry));
    registry
});

/// The functions that every Stan program can call.
#[derive(Clone, Copy, Debug)]
pub struct StandardLibrary;

impl Library for StandardLibrary {
    fn signatures(&self, name: &str) -> Option<Cow<'_, str>> {
        REGISTRY
            .0
            .get(name)
            .map(|definition| &*definition.signatures)
            .filter(|text| !text.is_empty())
            .map(Cow::Borrowed)
    }

    fn names(&self) -> Vec<String> {
        REGISTRY.0.keys().map(|name| name.to_string()).collect()
    }
}

/// Whether the function `name`, given `arity` arguments, acts on each number of a container by itself.
pub fn is_elementwise(name: &str, arity: usize) -> bool {
    let pattern = if arity == 1 { "unary" } else { "binary" };
    matches!(name, "add" | "subtract" | "elt_multiply" | "elt_divide" | "minus" | "plus" | "abs" | "fma")
        || arity <= 2 && REGISTRY.0.get(name).is_some_and(|definition| definition.signatures.starts_with(pattern))
}

/// Builds the IR of a call to the library function `name`.
pub fn lower<'a>(name: &str, call: &Call<'a>) -> Val<'a> {
    match REGISTRY.0.get(name) {
        Some(definition) => (definition.lower)(call),
        None => call.unsupported(),
    }
}

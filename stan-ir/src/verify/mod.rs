//! The verifier: the only way to a [`Verified`] module, which is all that backends accept.

mod entry;
mod function;
mod rule;

use std::ops::Deref;
use std::sync::Arc;

pub use entry::{EntryError, EntryShape};
pub use rule::Rule;

use crate::text::{function_label, value_label};
use crate::{FuncId, Module, Value};

/// A module that obeys every [`Rule`]. It is immutable, and cheap to clone.
///
/// No rule bounds an index, so backends check each access as it runs, unless the module is [trusted](Self::trusted).
#[derive(Clone, Debug)]
pub struct Verified {
    module: Arc<Module>,
    is_trusted: bool,
}

impl Verified {
    /// Lets compiled code do without checks of its own.
    ///
    /// # Safety
    /// No run of the module, on any input that it is given, may be *malformed* in the sense of `docs/ir.md`.
    #[must_use]
    pub unsafe fn trusted(self) -> Self {
        Self { is_trusted: true, ..self }
    }

    /// Whether someone has vouched for its indices.
    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    /// The module, for a pass to change.
    pub fn into_module(self) -> Module {
        Arc::unwrap_or_clone(self.module)
    }
}

impl Deref for Verified {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

/// The first place where a module breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place} breaks the rule `{}`: {}", rule.name(), rule.statement())]
pub struct VerifyError {
    /// The rule.
    pub rule: Rule,
    /// The function that breaks it.
    pub function: FuncId,
    /// The value at fault, if there is one.
    pub value: Option<Value>,
    /// The same place, by the names that it has in the text form.
    place: String,
}

impl Module {
    /// The most regions that may enclose an instruction, not counting its function's body.
    pub const MAX_NESTING: usize = 8_000;

    /// Checks every [`Rule`], in time proportional to the number of operands.
    pub fn verify(self) -> Result<Verified, VerifyError> {
        self.check_rules()?;
        Ok(Verified { module: Arc::new(self), is_trusted: false })
    }

    /// Makes the checks of [`verify`](Self::verify), and leaves the module with the caller.
    pub fn check_rules(&self) -> Result<(), VerifyError> {
        if self.functions.is_empty() {
            let place = "the module".to_owned();
            return Err(VerifyError { rule: Rule::KnownIds, function: Self::ENTRY, value: None, place });
        }
        self.functions.iter().try_for_each(|(id, function)| {
            function::check(self, function).map_err(|(rule, value)| {
                let mut place = format!("function `{}`", function_label(self, id));
                if let Some(value) = value {
                    place = format!("`{}` in {place}", value_label(function, value));
                }
                VerifyError { rule, function: id, value, place }
            })
        })
    }
}

//! The shape that a function needs to be run as an entry point.

use super::Verified;
use crate::{Length, ScalarType, Type};

/// What a backend has to know about an entry point, `fn(input: real[n]) mut(output: real[m])`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryShape {
    /// The length of the input.
    pub input_len: usize,
    /// The length of the output, or `None` if it is growable.
    pub output_len: Option<usize>,
    /// Whether it returns a real.
    pub has_result: bool,
}

/// Why a module's first function cannot be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EntryError {
    /// Its `params` have the wrong types.
    #[error("an entry point must read exactly one buffer of reals, of a fixed length")]
    Input,
    /// Its `outputs` have the wrong types.
    #[error("an entry point must write exactly one buffer of reals, fixed in length or growable")]
    Output,
    /// It is to be run as a density, but its output is not one real.
    #[error("a density must write a buffer of exactly one real, its target")]
    Target,
    /// Its results have the wrong types.
    #[error("an entry point must return one real or nothing")]
    Result,
    /// The module has sites.
    #[error("a module's sites must be expanded before it is run")]
    Sites,
}

impl Verified {
    /// The shape of the entry point, if it is one that backends can run.
    pub fn entry_shape(&self) -> Result<EntryShape, EntryError> {
        if !self.sites().is_empty() {
            return Err(EntryError::Sites);
        }
        let entry = self.entry();
        let only_type = |values: &[_]| if let &[value] = values { Some(entry.types[value]) } else { None };
        let Some(Type::Buffer(ScalarType::Real, Length::Fixed(input_len))) = only_type(&entry.params) else {
            return Err(EntryError::Input);
        };
        let output_len = match only_type(&entry.outputs) {
            Some(Type::Buffer(ScalarType::Real, Length::Fixed(len))) => Some(len as usize),
            Some(Type::Buffer(ScalarType::Real, Length::Growable)) => None,
            _ => return Err(EntryError::Output),
        };
        let has_result = !entry.body.yields.is_empty();
        if has_result && only_type(&entry.body.yields) != Some(Type::REAL) {
            return Err(EntryError::Result);
        }
        Ok(EntryShape { input_len: input_len as usize, output_len, has_result })
    }
}

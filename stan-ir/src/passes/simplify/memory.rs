//! What is known of the elements of buffers at one point of a function.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::{Builder, Value};

/// The most elements of one buffer that are tracked at indices that are not constants, or through a branch.
const MAX_TRACKED: usize = 32;

#[derive(Clone, Default)]
struct Contents {
    /// The value of every element not listed.
    fill: Option<Value>,
    at_constants: FxHashMap<Value, Value>,
    at_variables: Vec<(Value, Value)>,
}

/// Buffers go by their names in the old function; indices and elements are values of the new one.
#[derive(Default)]
pub(super) struct Memory {
    known: Known,
    /// For each open region, what was known at its start of each buffer that it has noted anything about.
    saved: Vec<FxHashMap<Value, Option<Rc<Contents>>>>,
}

/// The contents of some buffers.
#[derive(Default)]
pub(super) struct Known(FxHashMap<Value, Rc<Contents>>);

/// An element whose value depends on which arm of an `if` ran.
pub(super) struct Merge {
    pub buffer: Value,
    pub index: Value,
    pub arms: [Value; 2],
}

impl Contents {
    fn get(&self, b: &Builder, index: Value) -> Option<Value> {
        if b.as_int(index).is_some() {
            return self.at_constants.get(&index).copied().or(self.fill);
        }
        let listed = self.at_variables.iter().find(|(known, _)| *known == index).map(|(_, value)| *value);
        listed.or(self.fill.filter(|_| self.at_constants.is_empty()))
    }
}

impl Memory {
    pub fn get(&self, b: &Builder, buffer: Value, index: Value) -> Option<Value> {
        self.known.0.get(&buffer)?.get(b, index)
    }

    /// Starts a region, whose end undoes all that is noted in it.
    pub fn open(&mut self) {
        self.saved.push(FxHashMap::default());
    }

    /// Ends a region, and gives what was known at its end of the `wanted` buffers.
    pub fn close(&mut self, wanted: &[Value]) -> Known {
        let at_end = wanted.iter().filter_map(|buffer| Some((*buffer, Rc::clone(self.known.0.get(buffer)?)))).collect();
        for (buffer, contents) in self.saved.pop().expect("a region is open") {
            match contents {
                Some(contents) => self.known.0.insert(buffer, contents),
                None => self.known.0.remove(&buffer),
            };
        }
        Known(at_end)
    }

    /// What is known, made ready for a change to `buffer`.
    fn edit(&mut self, buffer: Value) -> &mut FxHashMap<Value, Rc<Contents>> {
        if let Some(saved) = self.saved.last_mut() {
            saved.entry(buffer).or_insert_with(|| self.known.0.get(&buffer).cloned());
        }
        &mut self.known.0
    }

    /// Notes that a buffer is new.
    pub fn allocate(&mut self, buffer: Value, fill: Option<Value>) {
        self.edit(buffer).insert(buffer, Rc::new(Contents { fill, ..Contents::default() }));
    }

    /// Notes that any element of a buffer may have changed.
    pub fn forget(&mut self, buffer: Value) {
        self.edit(buffer).remove(&buffer);
    }

    /// Notes an element's value, which has not changed.
    pub fn learn(&mut self, b: &Builder, buffer: Value, index: Value, value: Value) {
        let contents = Rc::make_mut(self.edit(buffer).entry(buffer).or_default());
        if b.as_int(index).is_some() {
            contents.at_constants.insert(index, value);
        } else if contents.at_variables.len() < MAX_TRACKED {
            contents.at_variables.push((index, value));
        }
    }

    /// Notes that an element has changed, to `value` if that is known.
    pub fn change(&mut self, b: &Builder, buffer: Value, index: Value, value: Option<Value>) {
        let contents = Rc::make_mut(self.edit(buffer).entry(buffer).or_default());
        let base = b.split_offset(index).0;
        contents.at_variables.retain(|&(known, _)| known != index && b.split_offset(known).0 == base);
        match base {
            None => _ = contents.at_constants.remove(&index),
            Some(_) => contents.at_constants.clear(),
        }
        if base.is_some() || value.is_none() {
            contents.fill = None;
        }
        value.into_iter().for_each(|value| self.learn(b, buffer, index, value));
    }

    /// Keeps what holds after either arm of an `if`, and lists the elements that are known but differ.
    pub fn join(&mut self, b: &Builder, [then, otherwise]: [Known; 2], changed: &[Value]) -> Vec<Merge> {
        let mut merges = Vec::new();
        for &buffer in changed {
            self.forget(buffer);
            let (Some(then), Some(otherwise)) = (then.0.get(&buffer), otherwise.0.get(&buffer)) else { continue };
            let mut indices: Vec<Value> = [then, otherwise]
                .iter()
                .flat_map(|arm| arm.at_constants.keys().chain(arm.at_variables.iter().map(|(index, _)| index)))
                .copied()
                .filter(|&index| b.depth_of(index) <= b.depth())
                .collect();
            indices.sort_unstable();
            indices.dedup();
            if then.fill == otherwise.fill && indices.len() <= MAX_TRACKED {
                self.allocate(buffer, then.fill);
            }
            let merge = |index| Some(Merge { buffer, index, arms: [then.get(b, index)?, otherwise.get(b, index)?] });
            merges.extend(indices.into_iter().take(MAX_TRACKED).filter_map(merge));
        }
        merges
    }
}

//! The names that the printer gives to functions and values. They depend on no id, so that snapshots are stable.

use std::fmt::{self, Display};

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::atoms::{is_name, is_name_character};
use crate::{FuncId, Function, Inst, Module, Scalar, Value};

/// A distinct name for each function, as near to its own as the syntax allows.
pub(super) fn function_labels(module: &Module) -> PrimaryMap<FuncId, String> {
    let mut taken = FxHashSet::default();
    let labels = module.functions.iter().map(|(id, function)| {
        let mut label = function.name.replace(|c| !is_name_character(c), "_");
        if !is_name(&label) {
            label.insert(0, '_');
        }
        while !taken.insert(label.clone()) {
            label = format!("{label}.{}", id.as_u32());
        }
        label
    });
    labels.collect()
}

/// What the text form calls a function.
pub(crate) fn function_label(module: &Module, id: FuncId) -> String {
    std::mem::take(&mut function_labels(module)[id])
}

/// What the text form calls a value.
pub(crate) fn value_label(function: &Function, value: Value) -> String {
    ValueLabels::new(function).get(value).to_string()
}

#[derive(Clone, Copy)]
pub(super) enum Label {
    Number(usize),
    Constant(Scalar),
    /// Only a malformed function uses a value that it never defines.
    Undefined(Value),
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "v{number}"),
            Self::Constant(constant) => write!(f, "{constant}"),
            Self::Undefined(value) => write!(f, "undefined.{}", value.as_u32()),
        }
    }
}

/// Numbers a function's values in the order in which their definitions are printed.
#[derive(Default)]
pub(super) struct ValueLabels {
    labels: FxHashMap<Value, Label>,
    numbered: usize,
}

impl ValueLabels {
    pub(super) fn new(function: &Function) -> Self {
        let mut this = Self::default();
        this.number(&function.params);
        this.number(&function.outputs);
        let mut pending: Vec<&Inst> = function.body.insts.iter().rev().collect();
        while let Some(inst) = pending.pop() {
            match *inst {
                Inst::Const { result, value } => drop(this.labels.insert(result, Label::Constant(value))),
                Inst::For { index, .. } => this.number(&[index]),
                _ => this.number(inst.results()),
            }
            pending.extend(inst.regions().flat_map(|region| &region.insts).rev());
        }
        this
    }

    fn number(&mut self, values: &[Value]) {
        for &value in values {
            self.labels.insert(value, Label::Number(self.numbered));
            self.numbered += 1;
        }
    }

    pub(super) fn get(&self, value: Value) -> Label {
        self.labels.get(&value).copied().unwrap_or(Label::Undefined(value))
    }
}

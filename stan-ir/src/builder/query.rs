//! What the builder knows about the values that it has made.

use super::{Builder, Range};
use crate::{Op, Scalar, Table, TableId, Type, Value, Values};

/// How a pure value was made. Two values with one definition are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// A constant.
    Const(Scalar),
    /// An op of other values.
    Op(Op, Values),
    /// A table of the module.
    Table(TableId),
    /// A load of this type, from a read-only buffer, at an index.
    Load(Type, Value, Value),
    /// Anything else.
    Opaque,
}

impl Builder {
    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self.state.borrow().function.types[value]
    }

    /// How many values the function has so far.
    pub fn value_count(&self) -> usize {
        self.state.borrow().facts.len()
    }

    /// How `value` was made.
    pub fn definition(&self, value: Value) -> Definition {
        self.state.borrow().facts[value].definition.clone()
    }

    /// Bounds on an int.
    pub fn range(&self, value: Value) -> Range {
        self.state.borrow().facts[value].range
    }

    /// How many regions enclose the definition of `value`, not counting the function's body.
    pub fn depth_of(&self, value: Value) -> usize {
        self.state.borrow().facts[value].depth
    }

    /// Whether `buffer` is a table or a parameter that nothing writes.
    pub fn is_read_only(&self, buffer: Value) -> bool {
        self.state.borrow().facts[buffer].read_only
    }

    /// The constant that `value` is known to be here.
    pub fn as_constant(&self, value: Value) -> Option<Scalar> {
        let state = self.state.borrow();
        let facts = &state.facts[value];
        match facts.definition {
            Definition::Const(constant) => Some(constant),
            _ => facts.assumed.map(Scalar::Bool),
        }
    }

    /// The real that `value` is known to be.
    pub fn as_real(&self, value: Value) -> Option<f64> {
        if let Scalar::Real(x) = self.as_constant(value)? { Some(x) } else { None }
    }

    /// The int that `value` is known to be.
    pub fn as_int(&self, value: Value) -> Option<i64> {
        if let Scalar::Int(n) = self.as_constant(value)? { Some(n) } else { None }
    }

    /// The bool that `value` is known to be here.
    pub fn as_bool(&self, value: Value) -> Option<bool> {
        if let Scalar::Bool(b) = self.as_constant(value)? { Some(b) } else { None }
    }

    /// The table that `buffer` is.
    pub fn as_table(&self, buffer: Value) -> Option<Table> {
        match self.definition(buffer) {
            Definition::Table(table) => Some(self.module.table(table)),
            _ => None,
        }
    }

    /// The arguments of `value`, if `op` made it.
    pub fn operands_of<const N: usize>(&self, op: Op, value: Value) -> Option<[Value; N]> {
        match &self.state.borrow().facts[value].definition {
            Definition::Op(actual, args) if *actual == op => args.as_slice().try_into().ok(),
            _ => None,
        }
    }

    /// An int as a variable part, if it has one, plus a constant.
    pub fn split_offset(&self, value: Value) -> (Option<Value>, i64) {
        if let Some(constant) = self.as_int(value) {
            return (None, constant);
        }
        let sum = self.operands_of(Op::IAdd, value).and_then(|[base, offset]| Some((Some(base), self.as_int(offset)?)));
        sum.unwrap_or((Some(value), 0))
    }

    /// Whether `index` is certainly inside `buffer`, for an access of type `ty`.
    pub fn is_in_bounds(&self, ty: Type, buffer: Value, index: Value) -> bool {
        self.range(index).is_within(ty, self.ty(buffer))
    }
}

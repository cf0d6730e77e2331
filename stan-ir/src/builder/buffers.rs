//! Building tables, allocations, loads and stores.

use super::{Builder, Definition, Optimise, Range};
use crate::{Environment, Inst, Length, ScalarType, TableId, Type, Value};

impl Builder {
    /// A table of the module, as a buffer.
    pub fn table(&self, id: TableId) -> Value {
        let table = self.module.table(id);
        let buffer = self.pure(Definition::Table(id), table.ty(), table.range(), 0);
        self.state.borrow_mut().facts[buffer].read_only = true;
        buffer
    }

    /// A buffer of `len` elements, whose type has that length if it is a constant.
    pub fn alloc(&self, element: ScalarType, len: Value, fill: Option<Value>) -> Value {
        let fixed = self.as_int(len).and_then(|len| u32::try_from(len).ok());
        let fixed = fixed.filter(|&len| u64::from(len) <= Environment::MAX_ELEMENTS);
        self.alloc_as(Type::Buffer(element, fixed.map_or(Length::Dynamic, Length::Fixed)), len, fill)
    }

    /// A buffer of exactly this type.
    pub fn alloc_as(&self, ty: Type, len: Value, fill: Option<Value>) -> Value {
        let result = self.fresh(ty);
        self.push(Inst::Alloc { result, len, fill });
        result
    }

    /// A buffer of one element, at the end of the open region at `depth`.
    pub(crate) fn alloc_at(&self, depth: usize, element: ScalarType, fill: Value) -> Value {
        let result = self.define(Type::Buffer(element, Length::Fixed(1)), Definition::Opaque, depth, Range::FULL);
        self.push_at(depth, Inst::Alloc { result, len: self.constant(1_i64), fill: Some(fill) });
        result
    }

    /// The present length of a buffer.
    pub fn len(&self, buffer: Value) -> Value {
        if let Some(len) = self.ty(buffer).fixed_len() {
            return self.constant(i64::from(len));
        }
        let result = self.fresh(Type::INT);
        self.push(Inst::Len { result, buffer });
        result
    }

    /// An element of a buffer.
    pub fn load(&self, buffer: Value, index: Value) -> Value {
        self.load_as(Type::Scalar(self.ty(buffer).element()), buffer, index, self.depth())
    }

    /// An element or a pair. The caller vouches that nothing writes it in the open regions deeper than `stable_from`.
    pub fn load_as(&self, ty: Type, buffer: Value, index: Value, stable_from: usize) -> Value {
        let read_only = self.state.borrow().facts[buffer].read_only;
        let floor = self.deepest(&[buffer, index]).max(if read_only { 0 } else { stable_from });
        // A load that might be out of bounds has to stay behind the check of its index.
        let movable = self.is_in_bounds(ty, buffer, index);
        let depth = if movable { self.hoisted_depth(floor, self.may_speculate(ty)) } else { self.depth() };
        if !read_only {
            let result = self.define(ty, Definition::Opaque, depth, Range::FULL);
            self.push_at(depth, Inst::Load { result, buffer, index });
            return result;
        }
        if self.optimise != Optimise::Nothing
            && !ty.is_pair()
            && let Some(element) = self.as_int(index).and_then(|index| self.as_table(buffer)?.get(index))
        {
            return self.constant(element);
        }
        let range = if ty == Type::INT { self.range(buffer) } else { Range::FULL };
        self.pure(Definition::Load(ty, buffer, index), ty, range, depth)
    }

    /// Writes an element or a pair.
    pub fn store(&self, buffer: Value, index: Value, value: Value) {
        self.push(Inst::Store { buffer, index, value });
    }

    /// Adds to an element or a pair.
    pub fn add_to(&self, buffer: Value, index: Value, value: Value) {
        if self.optimise == Optimise::Nothing || self.as_real(value) != Some(0.0) {
            self.push(Inst::AddTo { buffer, index, value });
        }
    }
}

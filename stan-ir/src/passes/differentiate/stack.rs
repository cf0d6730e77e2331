//! The stack on which the forward sweep leaves values when their number is not known in advance.

use crate::{Bool, Buffer, Builder, Cell, Int, Length, Real, ScalarType, Staged, Type, Value, Values};

/// Ints and bools go on it as reals, which hold them exactly.
#[derive(Clone, Copy)]
pub(super) struct Stack<'a> {
    b: &'a Builder,
    items: Buffer<'a, Real<'a>>,
    pub top: Cell<'a, Int<'a>>,
}

impl<'a> Stack<'a> {
    /// An empty stack.
    pub fn new(b: &'a Builder) -> Self {
        Self { b, items: Buffer::growable(b), top: b.cell(b.int(0)) }
    }

    /// The caller's stack, as the next outputs of the function being built.
    pub fn borrowed(b: &'a Builder) -> Self {
        let items = Buffer::wrap(b, b.output(Type::Buffer(ScalarType::Real, Length::Growable)));
        Self { b, items, top: Cell(Buffer::wrap(b, b.output(Type::Buffer(ScalarType::Int, Length::Fixed(1))))) }
    }

    /// The outputs that lend it to a call.
    pub fn lend(self) -> [Value; 2] {
        [self.items.value(), self.top.0.value()]
    }

    /// Makes room for `count` items, and gives the position of the first.
    pub fn grow(self, count: Int<'a>) -> Int<'a> {
        let start = self.top.get();
        self.items.reserve(start + count);
        self.top.set(start + count);
        start
    }

    /// Removes `count` items, and gives the position of the first. They can be read until it next grows.
    pub fn shrink(self, count: Int<'a>) -> Int<'a> {
        let start = self.top.get() - count;
        self.top.set(start);
        start
    }

    pub fn write(self, position: Int<'a>, value: Value) {
        let item = match self.b.ty(value).element() {
            ScalarType::Real => Real::wrap(self.b, value),
            ScalarType::Int => Int::wrap(self.b, value).to_real(),
            ScalarType::Bool => Bool::wrap(self.b, value).select(1.0, 0.0),
        };
        self.items.set(position, item);
    }

    pub fn read(self, position: Int<'a>, ty: Type) -> Value {
        let item = self.items.get(position);
        match ty.element() {
            ScalarType::Real => item.value(),
            ScalarType::Int => item.to_int().value(),
            ScalarType::Bool => item.eq(1.0).value(),
        }
    }

    pub fn push(self, values: &[Value]) {
        if values.is_empty() {
            return;
        }
        let start = self.grow(self.b.int(values.len() as i64));
        (0_i64..).zip(values).for_each(|(offset, &value)| self.write(start + offset, value));
    }

    /// Takes back what one `push` left, in the same order.
    pub fn pop(self, types: &[Type]) -> Values {
        if types.is_empty() {
            return Values::new();
        }
        let start = self.shrink(self.b.int(types.len() as i64));
        (0_i64..).zip(types).map(|(offset, &ty)| self.read(start + offset, ty)).collect()
    }

    /// Pushes the length of a buffer, unless its old type `ty` tells it.
    pub fn push_len(self, buffer: Value, ty: Type) {
        if ty.fixed_len().is_none() {
            self.push(&[self.b.len(buffer)]);
        }
    }

    /// Takes back what `push_len` left.
    pub fn pop_len(self, ty: Type) -> Int<'a> {
        ty.fixed_len().map_or_else(|| Int::wrap(self.b, self.pop(&[Type::INT])[0]), |len| self.b.int(len.into()))
    }

    /// Pushes the elements of a buffer of reals whose old type is `ty`.
    pub fn push_buffer(self, buffer: Value, ty: Type) {
        let len = Int::wrap(self.b, self.b.len(buffer));
        let start = self.grow(len);
        len.times(|k| self.items.set(start + k, Buffer::<Real>::wrap(self.b, buffer).get(k)));
        self.push_len(buffer, ty);
    }

    /// Takes back what `push_buffer` left, in a new buffer.
    pub fn pop_buffer(self, ty: Type) -> Value {
        let len = self.pop_len(ty);
        let (start, copy) = (self.shrink(len), Buffer::<Real>::new(len));
        len.times(|k| copy.set(k, self.items.get(start + k)));
        copy.value()
    }
}

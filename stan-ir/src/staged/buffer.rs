//! Typed handles on buffers.

use std::marker::PhantomData;

use super::{Int, IntoStaged, Real, Staged};
use crate::{Builder, Inst, Length, Type, Value};

/// A buffer of `T`s in a function under construction. Its accesses check nothing.
#[derive(Clone, Copy)]
pub struct Buffer<'a, T> {
    builder: &'a Builder,
    value: Value,
    element: PhantomData<T>,
}

impl<'a, T: Staged<'a>> Buffer<'a, T> {
    /// The handle on `value`, which must be a buffer of `T`s.
    pub fn wrap(builder: &'a Builder, value: Value) -> Self {
        debug_assert!(matches!(builder.ty(value), Type::Buffer(element, _) if element == T::TYPE));
        Self { builder, value, element: PhantomData }
    }

    /// A new buffer, each of whose elements must be written before it is read.
    pub fn new(len: Int<'a>) -> Self {
        Self::wrap(len.builder, len.builder.alloc(T::TYPE, len.value, None))
    }

    /// A new buffer with every element set.
    pub fn filled(len: Int<'a>, fill: impl IntoStaged<'a, T>) -> Self {
        let b = len.builder;
        Self::wrap(b, b.alloc(T::TYPE, len.value, Some(fill.stage(b).value())))
    }

    /// A new, empty buffer that [`reserve`](Self::reserve) can lengthen.
    pub fn growable(b: &'a Builder) -> Self {
        Self::wrap(b, b.alloc_as(Type::Buffer(T::TYPE, Length::Growable), b.constant(0_i64), None))
    }

    /// The buffer.
    pub fn value(self) -> Value {
        self.value
    }

    /// Its present length.
    pub fn len(self) -> Int<'a> {
        Int::wrap(self.builder, self.builder.len(self.value))
    }

    /// Lengthens a growable buffer to at least `len`.
    pub fn reserve(self, len: Int<'a>) {
        self.builder.push(Inst::Reserve { buffer: self.value, len: len.value });
    }

    /// Reads an element.
    pub fn get(self, index: impl IntoStaged<'a, Int<'a>>) -> T {
        T::wrap(self.builder, self.builder.load(self.value, index.stage(self.builder).value))
    }

    /// Writes an element.
    pub fn set(self, index: impl IntoStaged<'a, Int<'a>>, value: impl IntoStaged<'a, T>) {
        self.builder.store(self.value, index.stage(self.builder).value, value.stage(self.builder).value());
    }
}

impl<'a> Buffer<'a, Real<'a>> {
    /// Adds to an element. Unlike a read and a write, this leaves a loop free to be vectorised.
    pub fn add(self, index: impl IntoStaged<'a, Int<'a>>, value: impl IntoStaged<'a, Real<'a>>) {
        self.builder.add_to(self.value, index.stage(self.builder).value, value.stage(self.builder).value);
    }
}

/// A mutable scalar: a buffer of one element.
#[derive(Clone, Copy)]
pub struct Cell<'a, T>(pub Buffer<'a, T>);

impl<'a, T: Staged<'a>> Cell<'a, T> {
    /// Reads it.
    pub fn get(self) -> T {
        self.0.get(0)
    }

    /// Writes it.
    pub fn set(self, value: impl IntoStaged<'a, T>) {
        self.0.set(0, value);
    }
}

impl<'a> Cell<'a, Real<'a>> {
    /// Adds to it. Unlike a read and a write, this leaves a loop free to be vectorised.
    pub fn add(self, value: impl IntoStaged<'a, Real<'a>>) {
        self.0.add(0, value);
    }
}

impl Builder {
    /// A new cell that holds `initial`.
    pub fn cell<'a, T: Staged<'a>>(&'a self, initial: T) -> Cell<'a, T> {
        Cell(Buffer::wrap(self, self.alloc(T::TYPE, self.constant(1_i64), Some(initial.value()))))
    }
}

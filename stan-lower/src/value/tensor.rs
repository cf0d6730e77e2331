//! Scalars, vectors, matrices and arrays of them, as functions from an index to a number.

use std::ops::Deref;
use std::rc::Rc;

use stanlift_ir::{Int, Real, Staged, Table, Value};

use super::{Dims, Form, Kind, Number, Shape};

type Element<'a> = Rc<dyn Fn(&[Int<'a>]) -> Number<'a> + 'a>;

#[derive(Clone)]
enum Source<'a> {
    /// One number at every index.
    Uniform(Number<'a>),
    /// All of a buffer, in the shape's memory order, with the parts of a complex number side by side.
    Stored { buffer: Value, reassigned: bool },
    /// Code that is built wherever an element is wanted. If it is `costly`, it should be built only once.
    Lazy { element: Element<'a>, costly: bool },
}

/// A value without tuples; a scalar has no dimensions. It dereferences to its [`Shape`].
///
/// Elementwise operations are lazy, so that `a + b .* x` is one loop with no temporary. Indices count from 0, and
/// nothing here checks them.
#[derive(Clone)]
pub struct Tensor<'a> {
    shape: Shape<'a>,
    source: Source<'a>,
}

impl<'a> Deref for Tensor<'a> {
    type Target = Shape<'a>;

    fn deref(&self) -> &Shape<'a> {
        &self.shape
    }
}

impl<'a> Tensor<'a> {
    pub fn scalar(number: impl Into<Number<'a>>) -> Self {
        let number = number.into();
        Self::uniform(Shape::new(number.builder(), number.kind(), Form::Scalar, &[]), number)
    }

    /// One number at every index.
    pub fn uniform(shape: Shape<'a>, number: impl Into<Number<'a>>) -> Self {
        Self { source: Source::Uniform(number.into().promoted(shape.kind)), shape }
    }

    /// The tensor whose numbers `element` computes, when and where they are wanted. A scalar is computed at once.
    /// `element` must have no effect but checks: use [`stored`](Self::stored) on one that draws random numbers.
    pub fn lazy<N: Into<Number<'a>>>(shape: Shape<'a>, element: impl Fn(&[Int<'a>]) -> N + 'a) -> Self {
        Self::deferred(shape, true, element)
    }

    /// Like [`lazy`](Self::lazy), for an `element` that is as cheap as a load.
    pub fn view<N: Into<Number<'a>>>(shape: Shape<'a>, element: impl Fn(&[Int<'a>]) -> N + 'a) -> Self {
        Self::deferred(shape, false, element)
    }

    fn deferred<N: Into<Number<'a>>>(shape: Shape<'a>, costly: bool, element: impl Fn(&[Int<'a>]) -> N + 'a) -> Self {
        if shape.dims.is_empty() {
            return Self::uniform(shape, element(&[]));
        }
        let kind = shape.kind;
        let element = Rc::new(move |index: &[Int<'a>]| element(index).into().promoted(kind));
        Self { shape, source: Source::Lazy { element, costly } }
    }

    /// A lazy vector of reals.
    pub fn vector(len: Int<'a>, element: impl Fn(Int<'a>) -> Real<'a> + 'a) -> Self {
        Self::lazy(Shape::new(len.builder(), Kind::Real, Form::Vector, &[len]), move |index| element(index[0]))
    }

    /// A lazy matrix of reals.
    pub fn matrix(rows: Int<'a>, cols: Int<'a>, element: impl Fn(Int<'a>, Int<'a>) -> Real<'a> + 'a) -> Self {
        let shape = Shape::new(rows.builder(), Kind::Real, Form::Matrix, &[rows, cols]);
        Self::lazy(shape, move |index| element(index[0], index[1]))
    }

    /// The tensor that `buffer` holds in memory order.
    pub fn in_buffer(shape: Shape<'a>, buffer: Value) -> Self {
        Self { shape, source: Source::Stored { buffer, reassigned: false } }
    }

    /// The tensor that `table` holds in memory order.
    pub fn in_table(shape: Shape<'a>, table: Table) -> Self {
        let buffer = shape.builder.table(shape.builder.module().add_table(table));
        Self::in_buffer(shape, buffer)
    }

    /// New storage, each of whose numbers must be [`set`](Self::set) before it is read.
    pub fn allocate(shape: Shape<'a>) -> Self {
        Self::allocate_with(shape, None)
    }

    /// New storage with `fill` in every IR scalar: in both parts of a complex number.
    pub fn filled(shape: Shape<'a>, fill: impl Staged<'a>) -> Self {
        Self::allocate_with(shape, Some(fill.value()))
    }

    /// New storage full of zeros.
    pub fn zeros(shape: Shape<'a>) -> Self {
        let zero = shape.kind.zero(shape.builder).parts()[0];
        Self::allocate_with(shape, Some(zero))
    }

    fn allocate_with(shape: Shape<'a>, fill: Option<Value>) -> Self {
        let len = shape.count() * shape.kind.width();
        let buffer = shape.builder.alloc(shape.kind.element(), len.value(), fill);
        Self::in_buffer(shape, buffer)
    }

    pub fn shape(&self) -> Shape<'a> {
        self.shape.clone()
    }

    pub fn is_scalar(&self) -> bool {
        self.dims.is_empty()
    }

    /// The number at `index`. A scalar is the same at any index, which is how it broadcasts.
    pub fn at(&self, index: &[Int<'a>]) -> Number<'a> {
        match &self.source {
            Source::Uniform(number) => *number,
            Source::Stored { .. } if self.is_scalar() => self.flat(self.builder.int(0)),
            Source::Stored { .. } => self.flat(self.position(index)),
            Source::Lazy { element, .. } => element(index),
        }
    }

    /// The real at `index`.
    pub fn real(&self, index: &[Int<'a>]) -> Real<'a> {
        self.at(index).real()
    }

    /// The number of a scalar.
    pub fn number(&self) -> Number<'a> {
        self.at(&[])
    }

    /// The number at `position` in memory order.
    pub fn flat(&self, position: Int<'a>) -> Number<'a> {
        let Source::Stored { buffer, .. } = self.source else { return self.at(&self.index_at(position)) };
        let first = position * self.kind.width();
        Number::from_parts(self.builder, self.kind, |part| self.builder.load(buffer, (first + part as i64).value()))
    }

    /// Writes a number of a stored tensor.
    pub fn set(&self, index: &[Int<'a>], number: impl Into<Number<'a>>) {
        self.write(index, number.into(), |buffer, at, part| self.builder.store(buffer, at, part));
    }

    /// Adds to a number of a stored tensor. Unlike a read and a write, this leaves a loop free to be vectorised.
    pub fn add(&self, index: &[Int<'a>], number: impl Into<Number<'a>>) {
        match self.kind {
            Kind::Int => self.set(index, self.at(index) + number.into()),
            _ => self.write(index, number.into(), |buffer, at, part| self.builder.add_to(buffer, at, part)),
        }
    }

    fn write(&self, index: &[Int<'a>], number: Number<'a>, write: impl Fn(Value, Value, Value)) {
        let Source::Stored { buffer, .. } = self.source else { unreachable!("only storage is written") };
        let first = self.position(index) * self.kind.width();
        for (part, value) in (0_i64..).zip(number.promoted(self.kind).parts()) {
            write(buffer, (first + part).value(), value);
        }
    }

    /// Writes every number of a stored tensor from `source`, which has its sizes.
    pub fn assign(&self, source: &Self) {
        self.for_each(|index| self.set(index, source.at(index)));
    }

    /// Its present numbers, in new storage.
    pub fn copied(&self) -> Self {
        if let Source::Uniform(number) = self.source
            && let [fill] = number.parts()[..]
        {
            return Self::allocate_with(self.shape(), Some(fill));
        }
        let copy = Self::allocate(self.shape());
        copy.assign(self);
        copy
    }

    /// Itself in storage, copied only if need be.
    pub fn stored(&self) -> Self {
        if matches!(self.source, Source::Stored { .. }) { self.clone() } else { self.copied() }
    }

    /// The buffer that holds it in memory order, copied only if need be.
    pub fn buffer(&self) -> Value {
        match self.source {
            Source::Stored { buffer, .. } => buffer,
            _ => self.copied().buffer(),
        }
    }

    /// Its numbers in memory order, if it is a known scalar or the whole of a table.
    pub fn table(&self) -> Option<Table> {
        if self.is_scalar() {
            return Some(Table::new(self.kind.element(), self.number().known_words()?));
        }
        let Source::Stored { buffer, .. } = self.source else { return None };
        let is_whole = |table: &Table| (self.count() * self.kind.width()).known() == Some(table.words().len() as i64);
        self.builder.as_table(buffer).filter(is_whole)
    }

    /// Itself, fit to be read many times or only in part: a costly tensor is computed, and checked, here and in full.
    pub fn reusable(&self) -> Self {
        if matches!(self.source, Source::Lazy { costly: true, .. }) { self.copied() } else { self.clone() }
    }

    /// Its present numbers, which no later assignment can change.
    pub fn snapshot(&self) -> Self {
        match self.source {
            _ if self.is_scalar() => Self::scalar(self.number()),
            Source::Uniform(_) | Source::Stored { reassigned: false, .. } => self.clone(),
            _ => self.copied(),
        }
    }

    /// Marks storage as that of a variable which the program assigns to.
    pub fn reassignable(mut self) -> Self {
        if let Source::Stored { reassigned, .. } = &mut self.source {
            *reassigned = true;
        }
        self
    }

    /// `f` of each number.
    pub fn map<N: Into<Number<'a>>>(&self, kind: Kind, f: impl Fn(Number<'a>) -> N + 'a) -> Self {
        let source = self.clone();
        Self::lazy(self.with_kind(kind), move |index| f(source.at(index)))
    }

    /// The same numbers, as a kind that is no narrower.
    pub fn promoted(&self, kind: Kind) -> Self {
        if kind == self.kind { self.clone() } else { self.rearranged(self.with_kind(kind), |index| index.into()) }
    }

    /// The same numbers in other places, each used once: the one at `index` is this tensor's at `source(index)`.
    pub fn rearranged(&self, shape: Shape<'a>, source: impl Fn(&[Int<'a>]) -> Dims<'a> + 'a) -> Self {
        let original = self.clone();
        match self.source {
            Source::Uniform(number) => Self::uniform(shape, number),
            Source::Lazy { costly: true, .. } => Self::lazy(shape, move |index| original.at(&source(index))),
            _ => Self::view(shape, move |index| original.at(&source(index))),
        }
    }

    /// Like [`rearranged`](Self::rearranged), where numbers may be left out or repeated.
    pub fn selected(&self, shape: Shape<'a>, source: impl Fn(&[Int<'a>]) -> Dims<'a> + 'a) -> Self {
        self.reusable().rearranged(shape, source)
    }

    /// The same numbers in the same memory order, under another shape with the same count.
    pub fn reshaped(&self, form: Form, dims: &[Int<'a>]) -> Self {
        let shape = Shape::new(self.builder, self.kind, form, dims);
        if let Source::Stored { .. } = self.source {
            return Self { shape, source: self.source.clone() };
        }
        let (old, new) = (self.shape(), shape.clone());
        self.rearranged(shape, move |index| old.index_at(new.position(index)))
    }

    /// The same tensor under a shape whose sizes have been checked to equal its own.
    pub fn resized(&self, shape: Shape<'a>) -> Self {
        Self { shape, source: self.source.clone() }
    }

    /// The element of an array at an index of its first dimensions.
    pub fn element(&self, prefix: &[Int<'a>]) -> Self {
        let shape = Shape::new(self.builder, self.kind, self.form, &self.dims[prefix.len()..]);
        let prefix = Dims::from(prefix);
        self.selected(shape, move |index| prefix.iter().chain(index).copied().collect())
    }

    /// The transpose of a vector, row vector or matrix.
    pub fn transposed(&self) -> Self {
        match self.form {
            Form::Matrix => {
                let shape = Shape::new(self.builder, self.kind, Form::Matrix, &[self.dims[1], self.dims[0]]);
                self.rearranged(shape, |index| index.iter().rev().copied().collect())
            }
            Form::Vector => self.reshaped(Form::RowVector, &self.dims),
            _ => self.reshaped(Form::Vector, &self.dims),
        }
    }

    /// The sum of all its numbers. A sum of ints is not checked for overflow.
    pub fn sum(&self) -> Number<'a> {
        if self.is_scalar() {
            return self.number();
        }
        let total = Self::zeros(Shape::new(self.builder, self.kind, Form::Scalar, &[]));
        self.for_each(|index| total.add(&[], self.at(index)));
        total.number()
    }
}

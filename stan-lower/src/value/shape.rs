//! The sizes of a tensor, and the order of its numbers in memory.

use smallvec::{SmallVec, smallvec};
use stanlift_front::types::Type;
use stanlift_ir::{Builder, Environment, Int};

use super::{Kind, Tree};

/// One int for each dimension: sizes, or indices counted from 0.
pub type Dims<'a> = SmallVec<[Int<'a>; 3]>;

/// What the elements of an array are; or, with no array dimensions, what the value itself is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Scalar,
    Vector,
    RowVector,
    Matrix,
}

impl Form {
    /// How many dimensions it has.
    pub fn rank(self) -> usize {
        match self {
            Self::Scalar => 0,
            Self::Vector | Self::RowVector => 1,
            Self::Matrix => 2,
        }
    }
}

/// A sized type without tuples. In memory its array dimensions are row-major, and a matrix is column-major.
#[derive(Clone)]
pub struct Shape<'a> {
    pub builder: &'a Builder,
    pub kind: Kind,
    pub form: Form,
    /// The array dimensions, then those of the form. None is negative.
    pub dims: Dims<'a>,
}

impl<'a> Shape<'a> {
    pub fn new(builder: &'a Builder, kind: Kind, form: Form, dims: &[Int<'a>]) -> Self {
        debug_assert!(dims.len() >= form.rank());
        Self { builder, kind, form, dims: dims.into() }
    }

    /// The shapes that make up a value of type `ty`, with each size taken from `size` in turn.
    pub fn of_type(builder: &'a Builder, ty: &Type, size: &mut dyn FnMut() -> Int<'a>) -> Tree<Self> {
        let (element, array_rank) = ty.unwrap_arrays();
        let (kind, form) = match element {
            Type::Tuple(fields) => {
                let field = |field: &Type| Self::of_type(builder, &field.clone().array(array_rank), size);
                return Tree::Tuple(fields.iter().map(field).collect());
            }
            Type::Int => (Kind::Int, Form::Scalar),
            Type::Real => (Kind::Real, Form::Scalar),
            Type::Vector => (Kind::Real, Form::Vector),
            Type::RowVector => (Kind::Real, Form::RowVector),
            Type::Matrix => (Kind::Real, Form::Matrix),
            Type::Complex => (Kind::Complex, Form::Scalar),
            Type::ComplexVector => (Kind::Complex, Form::Vector),
            Type::ComplexRowVector => (Kind::Complex, Form::RowVector),
            Type::ComplexMatrix => (Kind::Complex, Form::Matrix),
            Type::Array(_) | Type::Function | Type::Void => return Tree::Tuple(Vec::new()),
        };
        Tree::Leaf(Self { builder, kind, form, dims: (0..array_rank + form.rank()).map(|_| size()).collect() })
    }

    /// The same sizes, holding another kind of number.
    pub fn with_kind(&self, kind: Kind) -> Self {
        Self { kind, ..self.clone() }
    }

    /// The shape of an array, of these sizes, of such values.
    pub fn in_array(&self, sizes: &[Int<'a>]) -> Self {
        Self { dims: sizes.iter().chain(&self.dims).copied().collect(), ..*self }
    }

    /// The shape of what lies inside all its array dimensions.
    pub fn of_element(&self) -> Self {
        Self { dims: self.dims[self.array_dims().len()..].into(), ..*self }
    }

    /// The sizes of the array dimensions.
    pub fn array_dims(&self) -> &[Int<'a>] {
        &self.dims[..self.dims.len() - self.form.rank()]
    }

    /// How many numbers it holds. A count past the limit on memory is capped just above it, so that it cannot wrap.
    pub fn count(&self) -> Int<'a> {
        let cap = Environment::MAX_ELEMENTS.cast_signed() + 1;
        let product = self.dims.iter().copied().reduce(|product, size| (product * size).min(cap));
        product.unwrap_or_else(|| self.builder.int(1))
    }

    /// The dimensions, from the one that varies slowest in memory to the fastest.
    fn memory_order(&self) -> SmallVec<[usize; 4]> {
        let mut order: SmallVec<_> = (0..self.dims.len()).collect();
        order[self.array_dims().len()..].reverse();
        order
    }

    /// How many numbers precede the one at `index` in memory.
    pub fn position(&self, index: &[Int<'a>]) -> Int<'a> {
        debug_assert_eq!(index.len(), self.dims.len());
        self.memory_order().into_iter().fold(self.builder.int(0), |position, d| position * self.dims[d] + index[d])
    }

    /// The index of the number at `position` in memory.
    pub fn index_at(&self, mut position: Int<'a>) -> Dims<'a> {
        let mut index: Dims = smallvec![position; self.dims.len()];
        if let [slowest, faster @ ..] = &self.memory_order()[..] {
            for &d in faster.iter().rev() {
                (index[d], position) = (position % self.dims[d], position / self.dims[d]);
            }
            index[*slowest] = position;
        }
        index
    }

    /// Builds loops that run `body` for every index, in memory order.
    pub fn for_each(&self, body: impl FnOnce(&[Int<'a>])) {
        // The loops around an empty dimension may be long.
        if self.dims.iter().all(|size| size.known() != Some(0)) {
            self.nest(&self.memory_order(), self.dims.clone(), body);
        }
    }

    fn nest(&self, order: &[usize], mut index: Dims<'a>, body: impl FnOnce(&[Int<'a>])) {
        match order.split_first() {
            None => body(&index),
            Some((&d, inner)) => self.dims[d].times(|i| {
                index[d] = i;
                self.nest(inner, index, body);
            }),
        }
    }
}

//! Room for a value whose sizes are not known until some branch produces it.

use stanlift_front::types::Type;
use stanlift_ir::{Builder, Cell, Inst, Int, Length, Staged, Value};

use super::{Shape, Tensor, Tree, Val};

/// Holds one value of an unsized type. It is made outside the branches that fill it.
pub struct Slot<'a>(Tree<Part<'a>>);

struct Part<'a> {
    /// Its sizes are placeholders.
    shape: Shape<'a>,
    sizes: Vec<Cell<'a, Int<'a>>>,
    buffer: Value,
}

impl<'a> Slot<'a> {
    pub fn new(b: &'a Builder, ty: &Type) -> Self {
        let zero = b.int(0);
        Self(Shape::of_type(b, ty, &mut || zero).map(|shape| {
            let buffer = match shape.dims.len() {
                0 => Tensor::zeros(shape.clone()).buffer(),
                _ => b.alloc_as(stanlift_ir::Type::Buffer(shape.kind.element(), Length::Growable), zero.value(), None),
            };
            Part { shape: shape.clone(), sizes: shape.dims.iter().map(|_| b.cell(zero)).collect(), buffer }
        }))
    }

    /// Fills it. This happens at most once in a run.
    pub fn put(&self, value: &Val<'a>) {
        self.0.zip(value, |part, tensor| {
            part.sizes.iter().zip(&tensor.dims).for_each(|(cell, &size)| cell.set(size));
            if tensor.is_scalar() {
                Tensor::in_buffer(tensor.shape(), part.buffer).assign(tensor);
            } else {
                Self::grow_to_hold(part.buffer, tensor);
            }
        });
    }

    /// Writes `tensor` to an empty growable buffer.
    pub fn grow_to_hold(buffer: Value, tensor: &Tensor<'a>) {
        tensor.builder.push(Inst::Reserve { buffer, len: (tensor.count() * tensor.kind.width()).value() });
        Tensor::in_buffer(tensor.shape(), buffer).assign(tensor);
    }

    /// What was put in it.
    pub fn get(&self) -> Val<'a> {
        self.0.map(|part| {
            let dims = part.sizes.iter().map(|cell| cell.get()).collect();
            Tensor::in_buffer(Shape { dims, ..part.shape }, part.buffer).snapshot()
        })
    }
}

//! Stan's values while a program is being lowered.
//!
//! Every value but a tuple is a [`Tensor`]. An array of tuples is a tuple of arrays.

mod number;
mod shape;
mod slot;
mod tensor;
mod tree;

pub use number::{Complex, Kind, Number};
pub use shape::{Dims, Form, Shape};
pub use slot::Slot;
pub use tensor::Tensor;
pub use tree::Tree;

use stanlift_ir::{Bool, Int, Real};

/// A value of any Stan type.
pub type Val<'a> = Tree<Tensor<'a>>;

macro_rules! scalars_are_values {
    ($($scalar:ident),*) => {$(
        impl<'a> From<$scalar<'a>> for Tensor<'a> {
            fn from(scalar: $scalar<'a>) -> Self {
                Tensor::scalar(scalar)
            }
        }

        impl<'a> From<$scalar<'a>> for Val<'a> {
            fn from(scalar: $scalar<'a>) -> Self {
                Tree::Leaf(Tensor::scalar(scalar))
            }
        }
    )*};
}

scalars_are_values!(Bool, Int, Real, Complex, Number);

impl<'a> From<Tensor<'a>> for Val<'a> {
    fn from(tensor: Tensor<'a>) -> Self {
        Tree::Leaf(tensor)
    }
}

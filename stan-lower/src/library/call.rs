//! A call of a library function, as its definition sees it.

use std::ops::Deref;

use stanlift_front::typed::FunctionId;
use stanlift_front::types::Type;
use stanlift_ir::{Int, Real};

use crate::context::Context;
use crate::value::{Shape, Tensor, Val};

/// An argument.
#[derive(Clone)]
pub struct Operand<'a> {
    pub value: Val<'a>,
    /// Whether Stan's static rules say that it depends on parameters. They decide which terms `~` drops. Only
    /// densities, `fmax`, `fmin`, the user's functions and those that take a function are told; elsewhere it is true.
    pub varies: bool,
}

/// A call. It dereferences to its [`Context`], whose subject is the function's name.
pub struct Call<'a> {
    pub cx: Context<'a>,
    /// The arguments, promoted to the types of one signature, and without any that name a function.
    pub args: Vec<Operand<'a>>,
    /// The arguments that name a function.
    pub functions: Vec<FunctionId>,
    /// The type of the result.
    pub returns: &'a Type,
}

impl<'a> Deref for Call<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        &self.cx
    }
}

impl<'a> Call<'a> {
    /// Argument `k`, counted from 0, which is no tuple.
    pub fn tensor(&self, k: usize) -> &Tensor<'a> {
        self.args[k].value.leaf()
    }

    /// Argument `k`, which is an int.
    pub fn int(&self, k: usize) -> Int<'a> {
        self.tensor(k).number().int()
    }

    /// Argument `k`, which is an int or a real.
    pub fn real(&self, k: usize) -> Real<'a> {
        self.tensor(k).number().real()
    }

    /// Whether a density drops a term that Stan associates with the arguments at these positions.
    pub fn drops_term_of(&self, positions: impl IntoIterator<Item = usize>) -> bool {
        self.drop_constants && !positions.into_iter().any(|k| self.args[k].varies)
    }

    /// Stops inference, and gives a placeholder of the right type.
    pub fn unsupported(&self) -> Val<'a> {
        self.fail_unless(self.b.bool(false), "stanlift does not support this function", &[]);
        Shape::of_type(self.b, self.returns, &mut || self.b.int(0)).map(|shape| Tensor::zeros(shape.clone()).snapshot())
    }
}

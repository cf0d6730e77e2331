//! A guide's distribution statements.

use stanlift_front::source::Span;
use stanlift_front::typed::Draw;
use stanlift_front::types::Type;
use stanlift_ir::{Int, Real};

use super::Frame;
use crate::context::Context;
use crate::library::{self, Call, Operand};
use crate::value::{Kind, Tensor};

/// A draw that has been made.
pub struct Drawn<'a> {
    cx: Context<'a>,
    pub draw: &'a Draw,
    /// The distribution's parameters, fit to be read many times.
    pub arguments: Vec<Tensor<'a>>,
    pub value: Tensor<'a>,
}

impl<'a> Frame<'a> {
    /// Gives the target of `draw` a random value, which is a differentiable function of the arguments.
    pub fn draw(&self, draw: &'a Draw, span: Span) -> Drawn<'a> {
        let cx = Context { pathwise: true, drop_constants: false, ..self.cx.about(&draw.distribution, span) };
        // They may read the variable that is about to be written.
        let arguments: Vec<_> =
            draw.arguments.iter().map(|it| self.tensor(it).promoted(Kind::Real).snapshot()).collect();
        let earlier = self.read(&draw.target);
        earlier.for_each(|index| cx.fail_unless(earlier.real(index).is_nan(), "this already has a value", &[]));
        let value = if draw.is_elementwise {
            for argument in arguments.iter().filter(|it| !it.is_scalar()) {
                cx.require_same_sizes(("the left side", &earlier), ("an argument", argument));
            }
            let arguments = arguments.clone();
            Tensor::lazy(earlier.shape(), move |index| call(cx, "rng", &Type::Real, at(&arguments, index)).number())
                .stored()
        } else {
            call(cx, "rng", &draw.target.ty, arguments.clone())
        };
        self.write(&draw.target, &value.clone().into());
        Drawn { cx, draw, arguments, value }
    }
}

impl<'a> Drawn<'a> {
    /// The guide's log density at the value.
    pub fn log_density(&self) -> Real<'a> {
        let (cx, operands) = (self.cx, [std::slice::from_ref(&self.value), &self.arguments].concat());
        let terms = match self.draw.is_elementwise {
            true => Tensor::lazy(self.value.shape(), move |index| {
                call(cx, "lpdf", &Type::Real, at(&operands, index)).number()
            }),
            false => call(cx, "lpdf", &Type::Real, operands),
        };
        terms.sum().real()
    }
}

fn at<'a>(tensors: &[Tensor<'a>], index: &[Int<'a>]) -> Vec<Tensor<'a>> {
    tensors.iter().map(|tensor| tensor.at(index).into()).collect()
}

/// Calls a function of the distribution that is the context's subject.
fn call<'a>(cx: Context<'a>, suffix: &str, returns: &'a Type, args: Vec<Tensor<'a>>) -> Tensor<'a> {
    let args = args.into_iter().map(|tensor| Operand { value: tensor.into(), varies: true }).collect();
    library::lower(&format!("{}_{suffix}", cx.subject), &Call { cx, args, functions: Vec::new(), returns })
        .leaf()
        .clone()
}

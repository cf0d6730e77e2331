//! Distribution statements, and their truncation.

use stanlift_front::source::Span;
use stanlift_front::typed::{Expr, Tilde, Truncation};
use stanlift_front::types::Type;
use stanlift_ir::{Bool, Int, Real};

use super::{Frame, syntax};
use crate::library::math::log_diff_exp;
use crate::library::{Call, Operand};
use crate::value::{Kind, Number, Tensor, Tree};

/// One end of a truncation, with its bound's value.
struct End<'a> {
    truncation: &'a Truncation,
    bound: Number<'a>,
    varies: bool,
}

impl<'a> Frame<'a> {
    pub(super) fn tilde(&self, tilde: &'a Tilde, span: Span) {
        let Tilde { density, lower, upper } = tilde;
        if lower.is_none() && upper.is_none() {
            return self.cx.target.add(self.call(density, &Type::Real, span).leaf().number().real());
        }
        // The density and the cumulative functions each promote the arguments in their own way.
        let unpromoted = |arg: &'a Expr| {
            let Operand { value, varies } = self.operand(syntax::unpromoted(arg));
            Operand { value: value.map(Tensor::reusable), varies }
        };
        let args: Vec<_> = density.arguments.iter().map(unpromoted).collect();
        let promoted =
            |(arg, expr): (&Operand<'a>, &Expr)| Operand { value: self.promote(&arg.value, &expr.ty), ..*arg };
        let call = self.real_call(args.iter().zip(&density.arguments).map(promoted).collect(), span);
        let is_discrete = call.tensor(0).kind == Kind::Int;
        self.cx.target.add(self.apply(&density.callee, density.normalised, call).leaf().number().real());

        let [lower, upper] = [lower, upper].map(|end| {
            end.as_ref().map(|truncation| {
                let Operand { value, varies } = self.operand(&truncation.bound);
                End { truncation, bound: value.leaf().number(), varies }
            })
        });
        let outside = any(args[0].value.leaf(), |y| {
            let below = lower.iter().map(|end| y.lt(end.bound.real()));
            below.chain(upper.iter().map(|end| y.gt(end.bound.real()))).fold(self.cx.b.bool(false), |a, b| a | b)
        });
        // The mass at a discrete lower bound is inside the truncation.
        let step = Number::Int(self.cx.b.int(is_discrete.into()));
        let lower = lower.map(|end| End { bound: end.bound - step, ..end });
        let log_mass = || self.log_mass_between(lower.as_ref(), upper.as_ref(), &args, span);
        self.cx.target.add(outside.branch(|| self.cx.b.real(f64::NEG_INFINITY), || -log_mass()));
    }

    fn real_call(&self, args: Vec<Operand<'a>>, span: Span) -> Call<'a> {
        Call { cx: self.cx.about("", span), args, functions: Vec::new(), returns: &Type::Real }
    }

    /// The log probability of the truncation's interval, summed over the elements of a density's arguments.
    fn log_mass_between(
        &self,
        lower: Option<&End<'a>>,
        upper: Option<&End<'a>>,
        args: &[Operand<'a>],
        span: Span,
    ) -> Real<'a> {
        let parameters = &args[1..];
        let cumulative = |end: &End<'a>, row: Option<Int<'a>>| {
            let bound = Operand { value: end.bound.into(), varies: end.varies };
            let args = [&bound].into_iter().chain(parameters).zip(&end.truncation.argument_types).map(|(arg, ty)| {
                let element = row.filter(|_| ty.is_scalar()).map(|row| arg.value.leaf().flat(row).into());
                Operand { value: self.promote(element.as_ref().unwrap_or(&arg.value), ty), varies: arg.varies }
            });
            self.apply(&end.truncation.cumulative, true, self.real_call(args.collect(), span)).leaf().number().real()
        };
        let ends = || lower.into_iter().chain(upper);
        let log_mass = |row| {
            let upper_first = ends().rev().map(|end| cumulative(end, row));
            upper_first.reduce(log_diff_exp).expect("a truncation has an end")
        };
        let typed = ends().flat_map(|end| parameters.iter().zip(&end.truncation.argument_types[1..]));
        match typed.filter(|(_, ty)| ty.is_scalar()).filter_map(|(arg, _)| count(arg)).reduce(Int::min) {
            Some(rows) => rows.sum(|row| log_mass(Some(row))),
            None if parameters.iter().any(|arg| count(arg).is_some()) => log_mass(None),
            None => log_mass(None) * args[0].value.leaf().count(),
        }
    }
}

/// How many numbers an argument holds, if it is a container.
fn count<'a>(arg: &Operand<'a>) -> Option<Int<'a>> {
    match &arg.value {
        Tree::Leaf(tensor) if !tensor.is_scalar() => Some(tensor.count()),
        _ => None,
    }
}

/// Whether any number of `tensor` passes `test`.
fn any<'a>(tensor: &Tensor<'a>, test: impl FnOnce(Real<'a>) -> Bool<'a>) -> Bool<'a> {
    if tensor.is_scalar() {
        return test(tensor.number().real());
    }
    tensor.count().sum(|k| test(tensor.flat(k).real()).select(1.0, 0.0)).gt(0.0)
}

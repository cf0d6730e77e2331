//! The truncation of a site.

use stanlift_front::typed::Truncation;
use stanlift_ir::{Bool, Int, Real};

use super::{Frame, StagedSite};
use crate::library::Operand;
use crate::library::math::log_diff_exp;
use crate::value::{Number, Tensor, Tree};

/// One end of a truncation, with its bound's value.
#[derive(Clone, Copy)]
pub(super) struct End<'a> {
    truncation: &'a Truncation,
    bound: Number<'a>,
    varies: bool,
}

impl<'a> End<'a> {
    pub fn new(frame: &Frame<'a>, truncation: &'a Truncation) -> Self {
        let Operand { value, varies } = frame.operand(&truncation.bound);
        Self { truncation, bound: value.leaf().number(), varies }
    }
}

impl<'a> StagedSite<'a> {
    /// What the truncation adds to the log density.
    pub(super) fn truncation(&self, frame: &Frame<'a>) -> Real<'a> {
        let (b, [lower, upper]) = (frame.cx.b, self.ends);
        let outside = any(self.args[0].value.leaf(), |y| {
            let below = lower.iter().map(|end| y.lt(end.bound.real()));
            below.chain(upper.iter().map(|end| y.gt(end.bound.real()))).fold(b.bool(false), |a, b| a | b)
        });
        // The mass at a discrete lower bound is inside the truncation.
        let step = Number::Int(b.int(self.site.variate().ty.is_discrete().into()));
        let lower = lower.map(|end| End { bound: end.bound - step, ..end });
        outside.branch(|| b.real(f64::NEG_INFINITY), || -self.log_mass_between(frame, [lower, upper]))
    }

    /// The log probability of the truncation's interval, summed over the elements of the arguments.
    fn log_mass_between(&self, frame: &Frame<'a>, ends: [Option<End<'a>>; 2]) -> Real<'a> {
        let parameters = &self.args[1..];
        let cumulative = |end: End<'a>, row: Option<Int<'a>>| {
            let bound = Operand { value: end.bound.into(), varies: end.varies };
            let args = [&bound].into_iter().chain(parameters).zip(&end.truncation.argument_types).map(|(arg, ty)| {
                let element = row.filter(|_| ty.is_scalar()).map(|row| arg.value.leaf().flat(row).into());
                (Operand { value: element.unwrap_or_else(|| arg.value.clone()), varies: arg.varies }, ty)
            });
            self.call(frame, &end.truncation.cumulative, true, args)
        };
        let ends = || ends.into_iter().flatten();
        let log_mass = |row| {
            let upper_first = ends().rev().map(|end| cumulative(end, row));
            upper_first.reduce(log_diff_exp).expect("a truncation has an end")
        };
        let typed = ends().flat_map(|end| parameters.iter().zip(&end.truncation.argument_types[1..]));
        match typed.filter(|(_, ty)| ty.is_scalar()).filter_map(|(arg, _)| count(arg)).reduce(Int::min) {
            Some(rows) => rows.sum(|row| log_mass(Some(row))),
            None if parameters.iter().any(|arg| count(arg).is_some()) => log_mass(None),
            None => log_mass(None) * self.args[0].value.leaf().count(),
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

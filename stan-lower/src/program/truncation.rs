//! The truncation of a site.

use stanlift_front::typed::Truncation;
use stanlift_ir::{Bool, Int, Real, Staged};
use stanlift_kernels::random::UNIFORM;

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
        let outside = any(self.args[0].value.leaf(), |y| self.excludes(y));
        let ends = self.cumulative_ends(frame);
        outside.branch(|| frame.cx.b.real(f64::NEG_INFINITY), || -self.log_mass_between(frame, ends))
    }

    fn excludes(&self, y: Real<'a>) -> Bool<'a> {
        let [lower, upper] = self.ends;
        let below = lower.iter().map(|end| y.lt(end.bound.real()));
        below.chain(upper.iter().map(|end| y.gt(end.bound.real()))).fold(y.builder().bool(false), |a, b| a | b)
    }

    /// The ends as cumulative functions take them: the mass at a discrete lower bound is inside the truncation.
    fn cumulative_ends(&self, frame: &Frame<'a>) -> [Option<End<'a>>; 2] {
        let step = Number::Int(frame.cx.b.int(self.site.variate().ty.is_discrete().into()));
        [self.ends[0].map(|end| End { bound: end.bound - step, ..end }), self.ends[1]]
    }

    /// A draw of one observation within the truncation, given the means to `draw` without it.
    pub(super) fn truncated_draw(&self, frame: &Frame<'a>, draw: impl FnOnce() -> Real<'a>) -> Real<'a> {
        /// Finding a quantile costs about as much as this many draws.
        const MOST_TRIES: i64 = 100;
        let b = frame.cx.b;
        let (y, tries) = (b.cell(b.real(0.0)), b.cell(b.int(0)));
        b.while_loop(|| {
            y.set(draw());
            tries.set(tries.get() + 1);
            (self.excludes(y.get()) & tries.get().lt(MOST_TRIES)).value()
        });
        self.excludes(y.get()).branch(|| self.random_quantile(frame), || y.get())
    }

    /// A draw by bisection on the mass between one end and a point, which works however far out in a tail they are.
    fn random_quantile(&self, frame: &Frame<'a>) -> Real<'a> {
        let (cx, [lower, upper]) = (frame.cx.about("", self.site.span), self.cumulative_ends(frame));
        let (b, is_discrete) = (cx.b, self.site.variate().ty.is_discrete());
        let log_mass = self.log_mass_between(frame, [lower, upper]);
        cx.reject_unless(log_mass.is_finite(), "the truncation leaves too little probability to draw from", &[]);
        let goal = log_mass + cx.draw(&UNIFORM, &[]).log();
        let is_reached = |x: Real<'a>| {
            let moved = |end| End { bound: if is_discrete { x.to_int().into() } else { x.into() }, ..end };
            match upper {
                Some(upper) => self.log_mass_between(frame, [lower, Some(moved(upper))]).ge(goal),
                None => self.log_mass_between(frame, [lower.map(moved), None]).le(goal),
            }
        };
        let start = |end: Option<End<'a>>, open| b.cell(end.map_or(b.real(open), |end| end.bound.real()));
        let (short, enough) = (start(lower, f64::NEG_INFINITY), start(upper, f64::INFINITY));
        let reach = b.cell(short.get().abs().min(enough.get().abs()) / 1024.0 + if is_discrete { 1.0 } else { 1e-9 });
        b.while_loop(|| {
            let (low, high) = (short.get(), enough.get());
            // A distribution of positive numbers rejects any others, so the search stops at zero before it goes on.
            let floor = high.gt(f64::MIN_POSITIVE).select::<Real>(f64::MIN_POSITIVE, f64::NEG_INFINITY);
            let outwards = low.is_finite().select::<Real>(low + reach.get(), (high - reach.get()).max(floor));
            let x = (low.is_finite() & high.is_finite()).select::<Real>(0.5 * (low + high), outwards);
            let x = if is_discrete { x.floor() } else { x };
            reach.set(2.0 * reach.get());
            let is_between = low.lt(x) & x.lt(high);
            is_between.when(|| is_reached(x).when_else(|| enough.set(x), || short.set(x)));
            is_between.value()
        });
        enough.get()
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

//! A site as a sum of observations, each of which knows its place in its variable and how to draw itself.

use stanlift_front::typed::{Callee, Expr, ExprKind, Structure, VariableId};
use stanlift_ir::site::Observation;
use stanlift_ir::{Buffer, Int, Real};

use super::Label;
use super::census::{Census, rearranged};
use crate::context::Context;
use crate::library::observations::{Grouping, member};
use crate::library::{self, Call, Operand, variates};
use crate::program::index::Selection;
use crate::program::truncation::End;
use crate::program::{Frame, Site, StagedSite, syntax};
use crate::value::{Kind, Number, Tensor, Tree};

fn batched(site: Site<'_>) -> Vec<usize> {
    if let Grouping::Batched(batched) = site.grouping() { batched } else { Vec::new() }
}

/// Evaluates the arguments of a site. One with a number for each observation stays lazy, so that in
/// `x[2:] ~ normal(a * x[:n - 1], 1)` each observation can see the draw before it.
pub fn stage<'a>(frame: &Frame<'a>, site: Site<'a>) -> StagedSite<'a> {
    let batched = batched(site);
    let args = site.density.arguments.iter().enumerate().map(|(k, arg)| {
        let Operand { value, varies } = frame.operand(arg.unpromoted());
        let is_lazy = batched.contains(&k) && value.leaf().dims.len() == 1;
        Operand { value: if is_lazy { value } else { value.map(Tensor::reusable) }, varies }
    });
    StagedSite { site, args: args.collect(), ends: site.ends.map(|end| end.map(|it| End::new(frame, it))) }
}

/// The sum of the observations of a site, whose variate may be plainly a part of a `variable`.
pub fn observations<'a>(
    census: &Census,
    frame: &Frame<'a>,
    label: &Label<'a>,
    staged: &StagedSite<'a>,
    variable: Option<VariableId>,
) -> Real<'a> {
    let (site, program) = (staged.site, frame.program());
    let name = syntax::name(program, &site.density.callee);
    let cx = frame.cx.about(name, site.span);
    let is_drawable = |family: &&str| matches!(site.density.callee, Callee::Library(_)) && variates::can_draw(family);
    let family = name.strip_suffix("_lpdf").or(name.strip_suffix("_lpmf")).filter(is_drawable);
    let positions = variable.and_then(|_| positions(frame, site.variate()));
    let note = match (census.survey.doubt_at(site.span), family, &positions) {
        (Some(doubt), ..) => doubt.to_string(),
        _ if site.is_censored(program) => "this term is the probability of a tail, as of a censored value".to_owned(),
        (_, None, _) => format!("there is no generator for `{name}`"),
        (.., None) => "this variate is not plainly a parameter or data, or some elements of one".to_owned(),
        _ => String::new(),
    };
    let structure = variable.and_then(|variable| census.structures.get(&variable));
    let is_thin = structure.zip(family).is_some_and(|(&structure, family)| is_thin(structure, family));

    let observation = |staged: &StagedSite<'a>, positions: Option<Tensor<'a>>| {
        let mut observation = Observation { is_thin, ..undrawn(cx, positions) };
        let len = family.map_or(cx.b.int(0), |_| staged.args[0].value.leaf().count());
        let drawn = Buffer::<Real>::new(len);
        if let Some(family) = family {
            (observation.drawn, observation.is_bounded) = (drawn.value(), variates::is_bounded(family));
        }
        let draw = || {
            let Some(value) = family.map(|family| draw(frame, staged, family)) else { return };
            cx.require_equal(("the size of the variate", len), ("the size of a draw", value.count()));
            len.times(|k| drawn.set(k, value.flat(k).real()));
        };
        label.observation(cx, observation, &note, || staged.log_density(frame), draw)
    };
    let batched = batched(site);
    if batched.is_empty() {
        return observation(staged, positions);
    }
    let count = staged.count(frame, &batched);
    // The whole call knows which sizes may differ, and the rows rely on its checks.
    let sizes = batched.iter().map(|&k| staged.args[k].value.leaf().dims[0]);
    sizes.fold(cx.b.bool(false), |differ, size| differ | size.ne(count)).when(|| _ = staged.log_density(frame));
    count.sum(|row| {
        let positions = positions.map(|all| if batched.contains(&0) { member(&all, row) } else { all });
        observation(&staged.observation(&batched, row), positions)
    })
}

/// An observation of these positions that has no draw.
pub fn undrawn<'a>(cx: Context<'a>, positions: Option<Tensor<'a>>) -> Observation {
    let drawn = Buffer::<Real>::new(positions.as_ref().map_or(cx.b.int(0), |it| it.count())).value();
    let positions = positions.map(|it| it.map(Kind::Int, as_int).copied().buffer());
    Observation { counts: cx.b.constant(true), drawn, positions, is_bounded: false, is_thin: false }
}

fn as_int(position: Number<'_>) -> Int<'_> {
    if position.kind() == Kind::Int { position.int() } else { position.real().to_int() }
}

/// The place in its variable of each number of a plain variate.
pub fn positions<'a>(frame: &Frame<'a>, variate: &'a Expr) -> Option<Tensor<'a>> {
    let cx = frame.cx.about("", variate.span);
    if let ExprKind::Variable(variable) = variate.kind {
        let Tree::Leaf(whole) = frame.binding(variable).value else { return None };
        let shape = whole.with_kind(Kind::Int);
        return (whole.kind != Kind::Complex).then(|| Tensor::view(shape.clone(), move |index| shape.position(index)));
    }
    let inner = positions(frame, rearranged(variate)?)?;
    Some(match (&variate.kind, syntax::library_call(variate)) {
        (ExprKind::Index(_, indices), _) => {
            Selection::default().then(frame.picks(cx, indices, &inner.dims)).read(&inner)
        }
        (_, Some((name, args))) => {
            let first = Operand { value: inner.promoted(Kind::Real).into(), varies: false };
            let args = [first].into_iter().chain(args[1..].iter().map(|arg| frame.operand(arg))).collect();
            library::lower(name, &Call { cx, args, functions: Vec::new(), returns: &variate.ty }).leaf().clone()
        }
        _ => inner,
    })
}

/// A draw of one observation, within its truncation.
fn draw<'a>(frame: &Frame<'a>, staged: &StagedSite<'a>, family: &'a str) -> Tensor<'a> {
    let args = staged.args.iter().zip(&staged.site.density.arguments);
    let args: Vec<_> = args.map(|(arg, expr)| frame.promote(&arg.value, &expr.ty).leaf().clone()).collect();
    let untruncated = || variates::draw(frame.cx.about(family, staged.site.span), family, &args[0], &args[1..]);
    match staged.ends {
        [None, None] => untruncated(),
        _ => staged.truncated_draw(frame, || untruncated().real(&[])).into(),
    }
}

/// Whether the values with a structure are too few for a draw of `family` ever to be one.
fn is_thin(structure: Structure, family: &str) -> bool {
    use Structure::*;
    match structure {
        Ordered | PositiveOrdered => false,
        Simplex | ColumnStochasticMatrix | RowStochasticMatrix => family != "dirichlet",
        CorrMatrix => family != "lkj_corr",
        CholeskyFactorCorr => family != "lkj_corr_cholesky",
        CovMatrix => !family.ends_with("wishart"),
        CholeskyFactorCov => !family.ends_with("wishart_cholesky"),
        UnitVector | SumToZeroVector | SumToZeroMatrix => true,
    }
}

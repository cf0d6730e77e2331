//! The Kullback–Leibler divergence of a guide from a prior of its own family, in closed form.
//!
//! It comes in two halves, so that draws and priors need not pair up one to one. A draw adds its entropy and notes its
//! distribution's parameters. A prior adds its expected log density under those.

use rustc_hash::{FxHashMap, FxHashSet};
use stanlift_front::source::Span;
use stanlift_front::typed::{Declaration, Program, StatementKind, VariableId};
use stanlift_ir::{Builder, Int, Real, Value};
use stanlift_kernels::special::LN_SQRT_2PI;

use super::independence::{Priors, selected_variable};
use crate::program::{Drawn, Frame, Site, syntax};
use crate::value::{Shape, Tensor};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Normal,
    Lognormal,
    Gamma,
    InverseGamma,
    Beta,
}

impl Family {
    /// The family of a distribution, and the values of the first parameters, which it leaves out.
    fn of(distribution: &str) -> Option<(Self, &'static [f64])> {
        Some(match distribution {
            "normal" => (Self::Normal, &[]),
            "std_normal" => (Self::Normal, &[0.0, 1.0]),
            "lognormal" => (Self::Lognormal, &[]),
            "gamma" => (Self::Gamma, &[]),
            "exponential" => (Self::Gamma, &[1.0]),
            "inv_gamma" => (Self::InverseGamma, &[]),
            "beta" => (Self::Beta, &[]),
            _ => return None,
        })
    }

    /// The mean of the log density with parameters `[c, d]`, over the distribution with `[a, b]`.
    fn expected_log_density<'a>(self, [a, b]: [Real<'a>; 2], [c, d]: [Real<'a>; 2]) -> Real<'a> {
        let normal = || -0.5 * ((a - c).square() + b.square()) * (1.0 / d).square() - d.log() - LN_SQRT_2PI;
        let gamma = |power: Real<'a>| power * (a.digamma() - b.log()) - d * a / b + c * d.log() - c.lgamma();
        match self {
            Self::Normal => normal(),
            Self::Lognormal => normal() - a,
            Self::Gamma => gamma(c - 1.0),
            Self::InverseGamma => gamma(c + 1.0),
            Self::Beta => {
                let total = (a + b).digamma();
                (c - 1.0) * (a.digamma() - total) + (d - 1.0) * (b.digamma() - total) - c.lbeta(d)
            }
        }
    }

    /// The sum of [`expected_log_density`](Self::expected_log_density) over the numbers of a shape.
    fn sum<'a>(self, shape: Shape<'a>, guide: [Tensor<'a>; 2], prior: [Tensor<'a>; 2]) -> Real<'a> {
        let at = |parameters: &[Tensor<'a>; 2], index: &[Int<'a>]| parameters.each_ref().map(|it| it.real(index));
        let terms = Tensor::lazy(shape, move |index| self.expected_log_density(at(&guide, index), at(&prior, index)));
        terms.sum().real()
    }
}

fn parameters<'a>(b: &'a Builder, fixed: &[f64], given: impl IntoIterator<Item = Tensor<'a>>) -> [Tensor<'a>; 2] {
    let mut all = fixed.iter().map(|&x| Tensor::scalar(b.real(x))).chain(given);
    [(); 2].map(|()| all.next().expect("each family has two parameters"))
}

/// The priors that have a closed form, and where their variates' guides are noted.
#[derive(Default)]
pub struct Divergences {
    priors: FxHashSet<Span>,
    /// For each of those variates, a buffer for either parameter of the guide, laid out as the variate is.
    guides: FxHashMap<VariableId, [Value; 2]>,
}

impl Divergences {
    /// Finds the priors with a closed form. `shape` gives that of a parameter of the model.
    pub fn new<'a>(program: &Program, shape: impl Fn(&Declaration) -> Shape<'a>) -> Self {
        let (mut found, families, priors) = (Self::default(), guide_families(program), Priors::new(program));
        for statement in &program.parameters {
            let StatementKind::Declare(declaration) = &statement.kind else { continue };
            let Some(&Some(family)) = families.get(&declaration.variable) else { continue };
            let is_alike = |site: &Site| prior_family(*site).is_some_and(|(own, _)| own == family);
            let mut priors = priors.of(declaration.variable).into_iter().filter(is_alike).peekable();
            if priors.peek().is_some() {
                found.priors.extend(priors.map(|site| site.span));
                found.guides.insert(declaration.variable, [(); 2].map(|()| Tensor::zeros(shape(declaration)).buffer()));
            }
        }
        found
    }

    /// The entropy of a draw, if a prior will need its parameters.
    pub fn entropy<'a>(&self, frame: &Frame<'a>, drawn: &Drawn<'a>) -> Option<Real<'a>> {
        let (target, shape) = (&drawn.draw.target, drawn.value.shape());
        let (buffers, (family, fixed)) = (self.guides.get(&target.variable)?, Family::of(&drawn.draw.distribution)?);
        let guide = parameters(frame.cx.b, fixed, drawn.arguments.iter().cloned());
        for (&buffer, parameter) in buffers.iter().zip(guide.clone()) {
            let each = Tensor::view(shape.clone(), move |index| parameter.at(index));
            frame.with_storage(target.variable, buffer, || frame.write(target, &each.into()));
        }
        Some(-family.sum(shape, guide.clone(), guide))
    }

    /// The mean of a site's log density over the guide of its variate, if it has a closed form.
    pub fn expected_log_prior<'a>(&self, frame: &Frame<'a>, site: Site<'a>) -> Option<Real<'a>> {
        let (family, fixed) = prior_family(site).filter(|_| self.priors.contains(&site.span))?;
        let variable = selected_variable(site.variate())?;
        let guide = self.guides[&variable].map(|it| frame.with_storage(variable, it, || frame.tensor(site.variate())));
        let prior = parameters(frame.cx.b, fixed, site.density.arguments[1..].iter().map(|it| frame.tensor(it)));
        let widest = guide.iter().chain(&prior).find(|it| !it.is_scalar()).unwrap_or(&guide[0]);
        Some(family.sum(widest.with_kind(guide[0].kind), guide.clone(), prior))
    }
}

fn prior_family(site: Site<'_>) -> Option<(Family, &'static [f64])> {
    let distribution = site.density.callee.library_name()?.strip_suffix("_lpdf")?;
    Family::of(distribution).filter(|_| site.ends.iter().all(Option::is_none))
}

/// For each variable that the guide writes, the one family from which it draws all of it, if there is one.
fn guide_families(program: &Program) -> FxHashMap<VariableId, Option<Family>> {
    let mut families = FxHashMap::default();
    for statement in program.guide.iter().flat_map(|guide| syntax::all_statements(&guide.body)) {
        let family = match &statement.kind {
            StatementKind::Draw(draw) => Family::of(&draw.distribution).map(|(family, _)| family),
            _ => None,
        };
        for variable in syntax::written(statement) {
            let known: &mut Option<_> = families.entry(variable).or_insert(family);
            *known = known.filter(|_| *known == family);
        }
    }
    families
}

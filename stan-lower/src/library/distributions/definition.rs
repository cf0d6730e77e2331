//! How a distribution is defined, and the library functions that follow from its definition.

use std::array;

use stanlift_ir::Real;

use super::broadcast::{Argument, Broadcast, Role};
use super::density::Density;
use super::tail::Tail;
use crate::context::{Context, Domain};
use crate::library::{Operand, Registry};
use crate::value::{Kind, Number};

/// Adds the terms of the log density of one variate.
pub(super) type Terms<const N: usize> = for<'a> fn(&mut Density<'a>, Real<'a>, [Real<'a>; N]);
type LogProbability<const N: usize> = for<'a> fn(Tail<'a>, Real<'a>, [Real<'a>; N]) -> Real<'a>;
type Draw<const N: usize> = for<'a> fn(Context<'a>, [Real<'a>; N]) -> Real<'a>;
type Constraint<const N: usize> = for<'a> fn(Context<'a>, [Real<'a>; N]);

/// A distribution of `N` parameters. Its methods define library functions from formulas for one element, to which
/// counts are handed as reals.
pub(super) struct Distribution<'r, const N: usize> {
    registry: &'r mut Registry,
    name: &'static str,
    parameters: Parameters<N>,
    variate: Kind,
    signatures: Option<&'static str>,
}

/// A distribution's parameters, and what each of its functions asks of them.
#[derive(Clone, Copy)]
pub(super) struct Parameters<const N: usize> {
    each: [(Role, Domain); N],
    constraint: Constraint<N>,
}

impl<const N: usize> Parameters<N> {
    pub fn new(each: [(Role, Domain); N]) -> Self {
        Self { each, constraint: |_, _| {} }
    }

    /// The meaning of `operands`, which are a variate in the given domain, if any, and then these parameters.
    fn arguments<'a>(self, operands: &[Operand<'a>], variate: Option<Domain>) -> Vec<Argument<'a>> {
        let roles = variate.map(|domain| (Role::Variate, domain)).into_iter().chain(self.each);
        roles.zip(operands).map(|((role, domain), operand)| Argument::new(role, domain, operand)).collect()
    }

    /// The parameters' values, which end `row`, checked against each other.
    fn values<'a>(self, cx: Context<'a>, row: &[Real<'a>]) -> [Real<'a>; N] {
        let values = array::from_fn(|k| row[row.len() - N + k]);
        (self.constraint)(cx, values);
        values
    }

    /// The log density of all of `operands`, which are a variate and then these parameters.
    pub fn log_density<'a>(
        self,
        cx: Context<'a>,
        operands: &[Operand<'a>],
        variate: Domain,
        terms: Terms<N>,
    ) -> Real<'a> {
        let arguments = self.arguments(operands, Some(variate));
        let mut density = Density::new(cx, &arguments);
        Broadcast::new(cx, arguments).sum(|row| {
            terms(&mut density, row[0], self.values(cx, row));
            density.into_terms()
        })
    }
}

impl Registry {
    /// Starts a distribution over reals.
    pub(super) fn continuous<const N: usize>(
        &mut self,
        name: &'static str,
        each: [(Role, Domain); N],
    ) -> Distribution<'_, N> {
        Distribution { registry: self, name, parameters: Parameters::new(each), variate: Kind::Real, signatures: None }
    }

    /// Starts a distribution over ints.
    pub(super) fn discrete<const N: usize>(
        &mut self,
        name: &'static str,
        each: [(Role, Domain); N],
    ) -> Distribution<'_, N> {
        Distribution { variate: Kind::Int, ..self.continuous(name, each) }
    }
}

impl<const N: usize> Distribution<'_, N> {
    /// Checks what the parameters' domains cannot say.
    pub fn constrained(self, constraint: Constraint<N>) -> Self {
        Self { parameters: Parameters { constraint, ..self.parameters }, ..self }
    }

    /// Replaces the usual signatures, for the functions defined from here on.
    pub fn signatures(self, signatures: &'static str) -> Self {
        Self { signatures: Some(signatures), ..self }
    }

    /// Defines `_lpdf` or `_lpmf`, which rejects a variate outside `domain`.
    pub fn density(self, domain: Domain, terms: Terms<N>) -> Self {
        let (parameters, signatures) = (self.parameters, self.signatures_with_variate());
        let suffix = if self.variate == Kind::Int { "lpmf" } else { "lpdf" };
        self.registry.define([self.name, "_", suffix].concat(), signatures, move |call| {
            parameters.log_density(call.cx, &call.args, domain, terms).into()
        });
        self
    }

    /// Defines `_cdf`, `_lcdf` and `_lccdf`, which reject a variate outside `domain`. The formula sees only finite ones.
    pub fn tails(self, domain: Domain, formula: LogProbability<N>) -> Self {
        self.some_tails(&["cdf", "lcdf", "lccdf"], domain, formula)
    }

    /// Like [`tails`](Self::tails), where Stan has only the functions with these suffixes.
    pub fn some_tails(self, suffixes: &[&'static str], domain: Domain, formula: LogProbability<N>) -> Self {
        let (parameters, signatures) = (self.parameters, self.signatures_with_variate());
        for &suffix in suffixes {
            self.registry.define([self.name, "_", suffix].concat(), signatures.clone(), move |call| {
                let tail = Tail { cx: call.cx, upper: suffix == "lccdf" };
                let total = Broadcast::new(call.cx, parameters.arguments(&call.args, Some(domain))).sum(|row| {
                    let (y, values) = (row[0], parameters.values(call.cx, row));
                    vec![tail.between(y.eq(f64::NEG_INFINITY), y.eq(f64::INFINITY), || formula(tail, y, values))]
                });
                if suffix == "cdf" { total.exp().into() } else { total.into() }
            });
        }
        self
    }

    /// Defines `_rng`, which unlike some densities takes no infinite scale.
    pub fn generator(self, draw: Draw<N>) -> Self {
        let finite = |domain| if matches!(domain, Domain::Positive) { Domain::PositiveFinite } else { domain };
        let each = self.parameters.each.map(|(role, domain)| (role, finite(domain)));
        let (parameters, kind) = (Parameters { each, ..self.parameters }, self.variate);
        let result = if kind == Kind::Int { "draws(int)" } else { "draws(real)" };
        let signatures = self.signatures_of(None, "numbers", result);
        self.registry.define([self.name, "_rng"].concat(), signatures, move |call| {
            let draws = Broadcast::new(call.cx, parameters.arguments(&call.args, None));
            draws.collect(kind, |row| drawn(call.cx, kind, draw(call.cx, parameters.values(call.cx, row)))).into()
        });
        self
    }

    fn signatures_with_variate(&self) -> String {
        self.signatures_of(Some(if self.variate == Kind::Int { "ints" } else { "reals" }), "reals", "real")
    }

    fn signatures_of(&self, variate: Option<&str>, reals: &str, result: &str) -> String {
        let parameters = self.parameters.each.map(|(role, _)| if role.is_count() { "ints" } else { reals });
        let types: Vec<_> = variate.into_iter().chain(parameters).collect();
        self.signatures.map_or_else(|| ["(", &types.join(", "), ") => ", result].concat(), str::to_owned)
    }
}

/// A draw as a number of `kind`.
fn drawn<'a>(cx: Context<'a>, kind: Kind, draw: Real<'a>) -> Number<'a> {
    if kind != Kind::Int {
        return draw.into();
    }
    cx.reject_unless(draw.le(f64::from(i32::MAX)), "the draw, {}, is too large for an int", &[draw.into()]);
    draw.to_int().into()
}

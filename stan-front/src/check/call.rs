//! Calls, and the distribution statements that stand for them.

use super::{
    Checker,
    expression::{Typed, promote, promote_each, types_of, wrong_type},
    higher_order, names,
    overload::Overload,
};
use crate::{
    error::{Error, Permission, Result, Role},
    source::Span,
    syntax::ast::{self, ExprId},
    typed::{Call, Callee, Expr, ExprKind, FunctionKind, Tilde, Truncation},
    types::Type,
};

impl Checker<'_> {
    pub(super) fn value_call(&mut self, call: &ast::Call, span: Span) -> Result<Typed> {
        match self.call(call, span)? {
            (_, Type::Void) => Err(Error::VoidValue { name: self.text(call.name).to_owned() }.at(span)),
            (call, ty) => Ok((ExprKind::Call(call), ty)),
        }
    }

    pub(super) fn void_call(&mut self, call: &ast::Call, span: Span) -> Result<Call> {
        match self.call(call, span)? {
            (call, Type::Void) => Ok(call),
            _ => Err(Error::UnusedResult { name: self.text(call.name).to_owned() }.at(span)),
        }
    }

    fn call(&mut self, call: &ast::Call, span: Span) -> Result<(Call, Type)> {
        let written = self.text(call.name);
        let normalised = names::normalised(written);
        let name = normalised.as_deref().unwrap_or(written);
        self.check_callable(name, call)?;
        if normalised.is_some() {
            self.require(Permission::Unnormalised, written, span)?;
        }
        let (mut call, ty) = self.apply(name, &call.arguments, span)?;
        call.normalised &= normalised.is_none();
        Ok((call, ty))
    }

    /// Checks all that the name alone decides.
    fn check_callable(&mut self, name: &str, call: &ast::Call) -> Result<()> {
        let written = self.text(call.name).to_owned();
        // A variable hides a user's function of the same name, but not the library's.
        if self.visible.contains_key(name) && !self.is_library_function(name) {
            return Err(Error::NotAFunction { name: written }.at(call.name));
        }
        if !self.is_function(name) {
            return Err(self.unknown_function(&written).at(call.name));
        }
        match (names::is_probability(name), call.has_bar) {
            (true, false) if call.arguments.len() > 1 => return Err(Error::MissingBar { name: written }.at(call.name)),
            (false, true) => return Err(Error::StrayBar { name: written }.at(call.name)),
            _ => {}
        }
        match names::kind(name) {
            FunctionKind::Rng if self.place.in_global_size => Err(Error::SizeNotData { name: written }.at(call.name)),
            FunctionKind::Rng => self.require(Permission::Random, name, call.name),
            FunctionKind::Lp => self.require(Permission::UseTarget, name, call.name),
            FunctionKind::Jacobian => self.require(Permission::Jacobian, name, call.name),
            FunctionKind::Plain | FunctionKind::Density => Ok(()),
        }
    }

    fn apply(&mut self, name: &str, arguments: &[ExprId], span: Span) -> Result<(Call, Type)> {
        if let Some(rule) = higher_order::rule(name)
            && (!self.overloads.contains_key(name) || arguments.first().is_some_and(|&id| self.names_function(id)))
        {
            return self.higher_order_call(name, &rule, arguments, span);
        }
        let arguments = self.expressions(arguments)?;
        self.bind(name, arguments, span)
    }

    fn callee(&mut self, name: &str, overload: &Overload, span: Span) -> Callee {
        match overload.function {
            Some(id) => {
                self.record_use(id, span);
                Callee::User(id)
            }
            None => Callee::Library(name.to_owned()),
        }
    }

    /// Calls the best overload of `name`.
    fn bind(&mut self, name: &str, arguments: Vec<Expr>, span: Span) -> Result<(Call, Type)> {
        let given = types_of(&arguments);
        let Some(overload) = self.overload(name, &given, span)? else {
            return Err(self.no_overload(name, given).at(span));
        };
        let callee = self.callee(name, &overload, span);
        self.check_data_arguments(&callee, &arguments).map_err(|error| error.at(span))?;
        let arguments = promote_each(arguments, &overload.signature.arguments);
        Ok((Call { callee, arguments, normalised: true }, overload.signature.returns))
    }

    pub(super) fn tilde(&mut self, call: &ast::Call, (lower, upper): ast::Range, span: Span) -> Result<Tilde> {
        self.require(Permission::IncrementTarget, "~", span)?;
        let stem = self.text(call.name);
        let [continuous, discrete] = ["lpdf", "lpmf"].map(|suffix| format!("{stem}_{suffix}"));
        let (density, _) = match (self.is_function(&continuous), self.is_function(&discrete)) {
            (false, false) => return Err(self.unknown_distribution(stem).at(call.name)),
            (true, false) => self.apply(&continuous, &call.arguments, span)?,
            (false, true) => self.apply(&discrete, &call.arguments, span)?,
            (true, true) => self.apply_either(&continuous, &discrete, &call.arguments, span)?,
        };
        let density = Call { normalised: false, ..density };
        let lower_suffix = if upper.is_some() { "lcdf" } else { "lccdf" };
        let two_sided = lower.is_some() && upper.is_some();
        let mut end = |bound: Option<ExprId>, suffix| {
            bound.map(|bound| self.truncation(stem, suffix, bound, &density.arguments[1..], two_sided)).transpose()
        };
        Ok(Tilde { lower: end(lower, lower_suffix)?, upper: end(upper, "lcdf")?, density })
    }

    /// Calls a distribution that has both a mass function and a density, preferring the mass function.
    fn apply_either(&mut self, continuous: &str, discrete: &str, ids: &[ExprId], span: Span) -> Result<(Call, Type)> {
        let arguments = self.expressions(ids)?;
        let is_discrete = self.overload(discrete, &types_of(&arguments), span)?.is_some();
        self.bind(if is_discrete { discrete } else { continuous }, arguments, span)
    }

    /// One end of a truncation. Stan asks for both cumulative functions, although only the one with `suffix` is used.
    fn truncation(
        &mut self,
        stem: &str,
        suffix: &str,
        bound: ExprId,
        parameters: &[Expr],
        two_sided: bool,
    ) -> Result<Truncation> {
        let bound = self.expression(bound)?;
        if !matches!(bound.ty, Type::Int | Type::Real) {
            return Err(wrong_type(&bound, Role::TruncationPoint, "an integer or a real number"));
        }
        let given: Vec<_> = [&bound].into_iter().chain(parameters).map(|it| it.unpromoted().ty.clone()).collect();
        let mut resolve = |suffix: &str| {
            let name = format!("{stem}_{suffix}");
            match self.overload(&name, &given, bound.span)? {
                Some(overload) => Ok((name, overload)),
                None => Err(Error::NoCumulative { name, given: given.clone() }.at(bound.span)),
            }
        };
        let (below, above) = (resolve("lcdf")?, resolve("lccdf")?);
        let (name, overload) = if suffix == "lcdf" { below } else { above };
        // Two ends are subtracted element by element, so a function of the elements is preferred.
        let elements: Vec<_> = given.iter().map(Type::scalar).collect();
        let by_element = two_sided.then(|| self.overload(&name, &elements, bound.span).ok().flatten());
        let overload = by_element.flatten().unwrap_or(overload);
        let cumulative = self.callee(&name, &overload, bound.span);
        let argument_types = overload.signature.arguments;
        Ok(Truncation { bound: promote(bound, &argument_types[0]), cumulative, argument_types })
    }
}

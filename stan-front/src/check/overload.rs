//! Choosing among the overloads of a name, the user's and the library's alike.

use std::rc::Rc;

use super::{Checker, higher_order, names};
use crate::{
    error::{Error, Result},
    signature::{Cheapest, Patterns, Signature},
    source::Span,
    typed::FunctionId,
    types::{Type, comma_separated},
};

/// How many signatures an error lists.
const SHOWN: usize = 5;

#[derive(PartialEq)]
pub(super) struct Overload {
    /// Absent for a library function.
    pub(super) function: Option<FunctionId>,
    pub(super) signature: Signature,
}

impl From<Signature> for Overload {
    fn from(signature: Signature) -> Self {
        Overload { function: None, signature }
    }
}

/// The promotions needed to pass `given` as `wanted`, if they can be.
pub(super) fn promotion_cost(given: &[Type], wanted: &[Type]) -> Option<u32> {
    let costs = given.iter().zip(wanted).map(|(given, wanted)| given.promotion_cost(wanted));
    if given.len() == wanted.len() { costs.sum() } else { None }
}

fn parenthesised(types: &[Type]) -> String {
    format!("({})", comma_separated(types))
}

/// The only one of the cheapest overloads, if there are any.
pub(super) fn unique(name: &str, cheapest: Cheapest<Overload>, span: Span) -> Result<Option<Overload>> {
    let mut overloads = cheapest.overloads;
    if overloads.len() > 1 {
        let candidates = overloads.iter().take(SHOWN).map(|tied| parenthesised(&tied.signature.arguments)).collect();
        return Err(Error::Ambiguous { name: name.to_owned(), candidates }.at(span));
    }
    Ok(overloads.pop())
}

impl Checker<'_> {
    pub(super) fn library_patterns(&mut self, name: &str) -> Option<Rc<Patterns>> {
        if let Some(known) = self.patterns.get(name) {
            return known.clone();
        }
        let parse =
            |text: &str| Patterns::parse(text).unwrap_or_else(|error| panic!("the library's `{name}`: {error}"));
        let patterns = self.library.signatures(name).map(|text| Rc::new(parse(&text)));
        self.patterns.insert(name.to_owned(), patterns.clone());
        patterns
    }

    pub(super) fn user_overloads(&self, name: &str) -> &[FunctionId] {
        self.overloads.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_function(&mut self, name: &str) -> bool {
        self.overloads.contains_key(name) || self.is_library_function(name)
    }

    pub(super) fn is_library_function(&mut self, name: &str) -> bool {
        self.library_patterns(name).is_some() || higher_order::rule(name).is_some()
    }

    pub(super) fn signature(&self, id: FunctionId) -> Signature {
        let function = &self.program[id];
        let arguments = function.arguments.iter().map(|&argument| self.program[argument].ty.clone()).collect();
        Signature { arguments, returns: function.returns.clone() }
    }

    /// The library's signature of `name` that needs the fewest promotions of `given`.
    pub(super) fn library_overload(&mut self, name: &str, given: &[Type]) -> Option<Signature> {
        let mut cheapest = Cheapest::new();
        self.library_patterns(name)?.resolve(given, &mut cheapest);
        cheapest.overloads.into_iter().next()
    }

    /// The overload of `name` that needs the fewest promotions of `given`.
    pub(super) fn overload(&mut self, name: &str, given: &[Type], span: Span) -> Result<Option<Overload>> {
        let mut cheapest = Cheapest::new();
        for &id in self.user_overloads(name) {
            let signature = self.signature(id);
            if let Some(cost) = promotion_cost(given, &signature.arguments) {
                cheapest.offer(cost, || Overload { function: Some(id), signature });
            }
        }
        if let Some(patterns) = self.library_patterns(name) {
            patterns.resolve(given, &mut cheapest);
        }
        unique(name, cheapest, span)
    }

    /// The error for a call that no overload accepts, listing those that come nearest.
    pub(super) fn no_overload(&mut self, name: &str, given: Vec<Type>) -> Error {
        let mut all = self.library_patterns(name).map_or(Vec::new(), |patterns| patterns.signatures());
        all.extend(self.user_overloads(name).iter().map(|&id| self.signature(id)));
        all.sort_by_cached_key(|Signature { arguments, .. }| {
            let costs = given.iter().zip(arguments).map(|(given, wanted)| given.promotion_cost(wanted));
            let misfits = costs.clone().filter(Option::is_none).count();
            (arguments.len().abs_diff(given.len()), misfits, costs.flatten().sum::<u32>())
        });
        let mut nearest: Vec<_> = all.iter().take(SHOWN).map(|signature| parenthesised(&signature.arguments)).collect();
        if all.len() > SHOWN {
            nearest.push(format!("and {} more", all.len() - SHOWN));
        }
        Error::NoOverload { name: name.to_owned(), given, nearest }
    }

    fn function_names(&self) -> Vec<String> {
        let mut all = self.library.names();
        all.extend(self.overloads.keys().map(|name| name.to_string()));
        all.extend(higher_order::suggestions());
        all
    }

    pub(super) fn unknown_function(&self, name: &str) -> Error {
        let functions = self.function_names();
        if let Some(replacement) = names::replacement(name, &functions) {
            return Error::RemovedFunction { name: name.to_owned(), replacement };
        }
        let density = functions.iter().find(|function| names::distribution(function) == Some(name)).cloned();
        let similar = density.or_else(|| names::similar(name, functions.iter().map(String::as_str)));
        Error::UnknownFunction { name: name.to_owned(), similar }
    }

    pub(super) fn unknown_distribution(&self, name: &str) -> Error {
        let functions = self.function_names();
        let stem = name.rsplit_once('_').filter(|_| names::is_probability(name)).map_or(name, |(stem, _)| stem);
        let similar = names::similar(stem, functions.iter().filter_map(|function| names::distribution(function)));
        Error::UnknownDistribution { name: name.to_owned(), similar }
    }
}

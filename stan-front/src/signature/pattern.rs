//! Parsed signature patterns: matching a call against them, and listing what they stand for.

use rustc_hash::FxHashSet;

use super::{Cheapest, Signature};
use crate::types::Type;

/// What an array can hold in a library function's argument.
pub(super) static ELEMENTS: [Type; 9] = [
    Type::Int,
    Type::Real,
    Type::Complex,
    Type::Vector,
    Type::RowVector,
    Type::Matrix,
    Type::ComplexVector,
    Type::ComplexRowVector,
    Type::ComplexMatrix,
];

/// A type without tuples, in a form that needs no allocation.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Flat<'a> {
    pub(super) element: &'a Type,
    pub(super) dimensions: usize,
}

impl Flat<'_> {
    fn to_type(self) -> Type {
        self.element.clone().array(self.dimensions)
    }

    fn promotion_cost(self, target: Flat) -> Option<u32> {
        if self.dimensions == target.dimensions { self.element.promotion_cost(target.element) } else { None }
    }

    /// The same shape, holding numbers of the type `scalar`.
    fn holding(self, scalar: &'static Type) -> Flat<'static> {
        use Type::*;
        let (element, added) = match (self.element, scalar) {
            (Vector | RowVector | ComplexVector | ComplexRowVector, Int) => (&Int, 1),
            (Matrix | ComplexMatrix, Int) => (&Int, 2),
            (Vector | ComplexVector, Real) => (&Vector, 0),
            (RowVector | ComplexRowVector, Real) => (&RowVector, 0),
            (Matrix | ComplexMatrix, Real) => (&Matrix, 0),
            (Vector | ComplexVector, _) => (&ComplexVector, 0),
            (RowVector | ComplexRowVector, _) => (&ComplexRowVector, 0),
            (Matrix | ComplexMatrix, _) => (&ComplexMatrix, 0),
            _ => (scalar, 0),
        };
        Flat { element, dimensions: self.dimensions + added }
    }
}

/// What a term puts inside its array dimensions.
#[derive(Clone, Copy)]
pub(super) enum Base {
    Element(&'static Type),
    /// A variable, by its letter, and the scalar type that replaces its own.
    Variable(char, Option<&'static Type>),
}

/// One alternative, which is a single type once the variables are bound.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub(super) base: Base,
    pub(super) dimensions: usize,
}

type Bindings = [(char, Flat<'static>)];

impl Term {
    fn bind(self, bindings: &Bindings) -> Flat<'static> {
        let inner = match self.base {
            Base::Element(element) => Flat { element, dimensions: 0 },
            Base::Variable(letter, scalar) => {
                let found = bindings.iter().find(|binding| binding.0 == letter);
                let (_, bound) = *found.expect("parsing refuses a variable that no `for` binds");
                scalar.map_or(bound, |scalar| bound.holding(scalar))
            }
        };
        Flat { dimensions: inner.dimensions + self.dimensions, ..inner }
    }
}

pub(super) enum Returns {
    Term(Term),
    Draws(Term),
    Tuple(Vec<Returns>),
}

impl Returns {
    fn bind(&self, bindings: &Bindings, arguments: &[Type]) -> Type {
        match self {
            Returns::Term(term) => term.bind(bindings).to_type(),
            Returns::Draws(term) => {
                term.bind(bindings).to_type().array(usize::from(!arguments.iter().all(Type::is_scalar)))
            }
            Returns::Tuple(fields) => Type::Tuple(fields.iter().map(|field| field.bind(bindings, arguments)).collect()),
        }
    }
}

pub(super) struct Pattern {
    /// The alternatives for each argument.
    pub(super) arguments: Vec<Vec<Term>>,
    pub(super) returns: Returns,
    /// The alternatives for each variable.
    pub(super) variables: Vec<(char, Vec<Term>)>,
}

impl Pattern {
    /// Visits every way to bind the variables that `bindings` leaves open.
    fn each_binding(&self, bindings: &mut Vec<(char, Flat<'static>)>, visit: &mut impl FnMut(&Bindings)) {
        let Some((letter, terms)) = self.variables.get(bindings.len()) else { return visit(bindings) };
        for term in terms {
            bindings.push((*letter, term.bind(&[])));
            self.each_binding(bindings, visit);
            bindings.pop();
        }
    }

    fn signature(&self, bindings: &Bindings, arguments: Vec<Type>) -> Signature {
        Signature { returns: self.returns.bind(bindings, &arguments), arguments }
    }
}

/// All the patterns of one function.
pub(crate) struct Patterns(pub(super) Vec<Pattern>);

impl Patterns {
    /// Offers `cheapest` the signatures that accept arguments of the types `given`.
    pub(crate) fn resolve<T: PartialEq + From<Signature>>(&self, given: &[Type], cheapest: &mut Cheapest<T>) {
        for pattern in self.0.iter().filter(|pattern| pattern.arguments.len() == given.len()) {
            pattern.each_binding(&mut Vec::new(), &mut |bindings| {
                let nearest = pattern.arguments.iter().zip(given).map(|(terms, given)| {
                    let (element, dimensions) = given.unwrap_arrays();
                    let targets = terms.iter().map(|term| term.bind(bindings));
                    targets
                        .filter_map(|target| Some((Flat { element, dimensions }.promotion_cost(target)?, target)))
                        .min_by_key(|&(cost, _)| cost)
                });
                if let Some(cost) = nearest.clone().map(|found| Some(found?.0)).sum() {
                    let arguments = nearest.flatten().map(|(_, target)| target.to_type());
                    cheapest.offer(cost, || pattern.signature(bindings, arguments.collect()).into());
                }
            });
        }
    }

    pub(crate) fn signatures(&self) -> Vec<Signature> {
        let mut all = Vec::new();
        for pattern in &self.0 {
            pattern.each_binding(&mut Vec::new(), &mut |bindings| {
                let choices = pattern.arguments.iter().fold(vec![Vec::new()], |prefixes, terms| {
                    let extend = |prefix: &[Type], term: &Term| [prefix, &[term.bind(bindings).to_type()]].concat();
                    prefixes.iter().flat_map(|prefix| terms.iter().map(|term| extend(prefix, term))).collect()
                });
                all.extend(choices.into_iter().map(|arguments| pattern.signature(bindings, arguments)));
            });
        }
        let mut seen = FxHashSet::default();
        all.retain(|signature| seen.insert(signature.clone()));
        all
    }
}

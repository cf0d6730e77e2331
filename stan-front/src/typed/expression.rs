//! Expressions.

use super::{FunctionId, VariableId};
use crate::{source::Span, syntax::ast::Operator, types::Type};

/// An expression.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What it computes.
    pub kind: ExprKind,
    /// The type of its value.
    pub ty: Type,
    /// Its text.
    pub span: Span,
}

impl Expr {
    /// The expressions directly inside it.
    pub fn operands(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Imaginary(_) => Vec::new(),
            ExprKind::Variable(_) | ExprKind::Function(_) | ExprKind::Target => Vec::new(),
            ExprKind::Promote(operand) | ExprKind::Field(operand, _) => vec![operand],
            ExprKind::And(left, right) | ExprKind::Or(left, right) => vec![left, right],
            ExprKind::Conditional { condition, then, otherwise } => vec![condition, then, otherwise],
            ExprKind::Index(container, indices) => {
                std::iter::once(&**container).chain(indices.iter().flat_map(Index::values)).collect()
            }
            ExprKind::Call(Call { arguments: items, .. })
            | ExprKind::Array(items)
            | ExprKind::RowVector(items)
            | ExprKind::Matrix(items)
            | ExprKind::Tuple(items) => items.iter().collect(),
        }
    }

    /// Itself as it was written, before any promotion.
    pub fn unpromoted(&self) -> &Expr {
        if let ExprKind::Promote(inner) = &self.kind { inner } else { self }
    }
}

/// The forms of expression.
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// An integer literal.
    Int(i32),
    /// A real literal.
    Real(f64),
    /// An imaginary literal, such as `2.5i`.
    Imaginary(f64),
    /// The value of a variable.
    Variable(VariableId),
    /// A user's function, as an argument of a higher-order library function.
    Function(FunctionId),
    /// A call of a function or an operator.
    Call(Call),
    /// The operand, with its numbers widened to this expression's type.
    Promote(Box<Expr>),
    /// `a && b`, on integers.
    And(Box<Expr>, Box<Expr>),
    /// `a || b`, on integers.
    Or(Box<Expr>, Box<Expr>),
    /// `condition ? then : otherwise`, with both arms promoted to this expression's type.
    Conditional {
        /// An integer.
        condition: Box<Expr>,
        /// The value if the condition is not 0.
        then: Box<Expr>,
        /// The value if it is 0.
        otherwise: Box<Expr>,
    },
    /// `container[indices]`
    Index(Box<Expr>, Vec<Index>),
    /// A tuple's field, counted from 0.
    Field(Box<Expr>, usize),
    /// `{a, b}`
    Array(Vec<Expr>),
    /// `[a, b]`, of real or complex scalars. It may be empty.
    RowVector(Vec<Expr>),
    /// `[a, b]`, of row vectors.
    Matrix(Vec<Expr>),
    /// `(a, b)`
    Tuple(Vec<Expr>),
    /// `target()`
    Target,
}

/// A call with its overload resolved.
#[derive(Clone, Debug)]
pub struct Call {
    /// The function called.
    pub callee: Callee,
    /// The arguments, promoted to the types of the overload. Those that a higher-order function passes on are promoted
    /// to the types that the user's function takes.
    pub arguments: Vec<Expr>,
    /// False for `~`, `_lupdf` and `_lupmf`, which may drop constant terms, and for a `reduce_sum` whose function is
    /// named with `_lupdf` or `_lupmf`. True for every other call.
    pub normalised: bool,
}

/// The function that a call names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A library function or operator. A density has its `_lpdf` or `_lpmf` name.
    Library(String),
    /// A user's function.
    User(FunctionId),
}

impl Callee {
    /// Its name, if it belongs to the library.
    pub fn library_name(&self) -> Option<&str> {
        if let Self::Library(name) = self { Some(name) } else { None }
    }

    /// Whether it is a function that an operator stands for.
    pub(crate) fn is_operator(&self) -> bool {
        matches!(self, Self::Library(name) if Operator::stands_for(name))
    }
}

/// One position between square brackets. Indices count from 1.
#[derive(Clone, Debug)]
pub enum Index {
    /// An `int`, which removes the dimension.
    Single(Expr),
    /// An `array[] int`.
    Multiple(Expr),
    /// `lower:upper`. Either end may be omitted, and `:` or nothing omits both.
    Range(Option<Expr>, Option<Expr>),
}

impl Index {
    /// The expressions within this index.
    pub fn values(&self) -> impl Iterator<Item = &Expr> {
        let ends = match self {
            Index::Single(value) | Index::Multiple(value) => [Some(value), None],
            Index::Range(lower, upper) => [lower.as_ref(), upper.as_ref()],
        };
        ends.into_iter().flatten()
    }
}

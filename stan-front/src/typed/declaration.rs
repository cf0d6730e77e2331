//! Declarations, with their sizes and constraints.

use super::{Expr, VariableId};
use crate::types::Type;

/// The declaration of one variable.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// The variable declared.
    pub variable: VariableId,
    /// Its sizes and constraints.
    pub ty: SizedType,
    /// The initial value, promoted to the variable's type.
    pub value: Option<Expr>,
}

/// A declared type, whose sizes and bounds are expressions of type `E`.
///
/// A square matrix declared with one size holds that expression twice.
#[derive(Clone, Debug)]
pub enum SizedType<E = Expr> {
    /// `int`
    Int(Constraint<E>),
    /// `real`
    Real(Constraint<E>),
    /// `complex`
    Complex,
    /// A vector and its size.
    Vector(Constraint<E>, E),
    /// A row vector and its size.
    RowVector(Constraint<E>, E),
    /// A matrix, its rows and its columns.
    Matrix(Constraint<E>, E, E),
    /// A complex vector and its size.
    ComplexVector(E),
    /// A complex row vector and its size.
    ComplexRowVector(E),
    /// A complex matrix, its rows and its columns.
    ComplexMatrix(E, E),
    /// The size of one array dimension, and the type of its elements.
    Array(E, Box<SizedType<E>>),
    /// `tuple(...)`
    Tuple(Vec<SizedType<E>>),
}

impl<E> SizedType<E> {
    /// The type without its sizes and constraints.
    pub fn unsized_type(&self) -> Type {
        match self {
            SizedType::Int(_) => Type::Int,
            SizedType::Real(_) => Type::Real,
            SizedType::Complex => Type::Complex,
            SizedType::Vector(..) => Type::Vector,
            SizedType::RowVector(..) => Type::RowVector,
            SizedType::Matrix(..) => Type::Matrix,
            SizedType::ComplexVector(_) => Type::ComplexVector,
            SizedType::ComplexRowVector(_) => Type::ComplexRowVector,
            SizedType::ComplexMatrix(..) => Type::ComplexMatrix,
            SizedType::Array(_, element) => element.unsized_type().array(1),
            SizedType::Tuple(fields) => Type::Tuple(fields.iter().map(Self::unsized_type).collect()),
        }
    }

    /// The constraint on its numbers. A tuple has none but those of its fields.
    pub fn constraint(&self) -> &Constraint<E> {
        use SizedType::*;
        match self {
            Int(own) | Real(own) | Vector(own, _) | RowVector(own, _) | Matrix(own, ..) => own,
            Array(_, element) => element.constraint(),
            Complex | ComplexVector(_) | ComplexRowVector(_) | ComplexMatrix(..) | Tuple(_) => &Constraint::None,
        }
    }
}

/// The set in which a declared value lies.
///
/// A bound, offset or multiplier is a scalar, or has the type of the whole variable (or tuple field), array dimensions
/// included. An `int` is promoted if the variable is real. Integers in an array or a tuple may have a `real` bound.
#[derive(Clone, Debug)]
pub enum Constraint<E = Expr> {
    /// No constraint.
    None,
    /// `<lower=..., upper=...>`, with at least one of them.
    Bounds {
        /// `lower`
        lower: Option<E>,
        /// `upper`
        upper: Option<E>,
    },
    /// `<offset=..., multiplier=...>`, with at least one of them.
    Affine {
        /// `offset`
        offset: Option<E>,
        /// `multiplier`
        multiplier: Option<E>,
    },
    /// A constraint that has a type name of its own.
    Structured(Structure),
}

/// The constrained vector and matrix types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Structure {
    /// `ordered`
    Ordered,
    /// `positive_ordered`
    PositiveOrdered,
    /// `simplex`
    Simplex,
    /// `unit_vector`
    UnitVector,
    /// `sum_to_zero_vector`
    SumToZeroVector,
    /// `sum_to_zero_matrix`
    SumToZeroMatrix,
    /// `cholesky_factor_corr`
    CholeskyFactorCorr,
    /// `cholesky_factor_cov`
    CholeskyFactorCov,
    /// `corr_matrix`
    CorrMatrix,
    /// `cov_matrix`
    CovMatrix,
    /// `column_stochastic_matrix`
    ColumnStochasticMatrix,
    /// `row_stochastic_matrix`
    RowStochasticMatrix,
}

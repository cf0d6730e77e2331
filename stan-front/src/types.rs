//! Stan's unsized types, and the promotions between them.

use std::{fmt, sync::Arc};

/// A type without its sizes or constraints.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `int`
    Int,
    /// `real`
    Real,
    /// `complex`
    Complex,
    /// `vector`
    Vector,
    /// `row_vector`
    RowVector,
    /// `matrix`
    Matrix,
    /// `complex_vector`
    ComplexVector,
    /// `complex_row_vector`
    ComplexRowVector,
    /// `complex_matrix`
    ComplexMatrix,
    /// One array dimension: `array[,] real` is an array of arrays.
    Array(Arc<Type>),
    /// `tuple(...)`
    Tuple(Arc<[Type]>),
    /// The name of a function, passed to a higher-order function.
    Function,
    /// The result of a call that returns nothing. No variable or operand has this type.
    Void,
}

impl Type {
    /// The type wrapped in `dimensions` more array dimensions.
    pub fn array(self, dimensions: usize) -> Type {
        (0..dimensions).fold(self, |element, _| Type::Array(Arc::new(element)))
    }

    /// The type inside all array dimensions, and their number.
    pub fn unwrap_arrays(&self) -> (&Type, usize) {
        let (mut element, mut dimensions) = (self, 0);
        while let Type::Array(inner) = element {
            (element, dimensions) = (inner, dimensions + 1);
        }
        (element, dimensions)
    }

    /// The type of the numbers inside arrays, vectors and matrices. A tuple stays as it is.
    pub fn scalar(&self) -> Type {
        match self.unwrap_arrays().0 {
            Type::Vector | Type::RowVector | Type::Matrix => Type::Real,
            Type::ComplexVector | Type::ComplexRowVector | Type::ComplexMatrix => Type::Complex,
            other => other.clone(),
        }
    }

    /// How many indices pick one number, or one tuple.
    pub fn rank(&self) -> usize {
        match self.unwrap_arrays() {
            (Type::Matrix | Type::ComplexMatrix, arrays) => arrays + 2,
            (Type::Vector | Type::RowVector | Type::ComplexVector | Type::ComplexRowVector, arrays) => arrays + 1,
            (_, arrays) => arrays,
        }
    }

    /// The most array dimensions and tuples that lie around any one number, vector or matrix.
    pub(crate) fn depth(&self) -> usize {
        match self.unwrap_arrays() {
            (Type::Tuple(fields), arrays) => arrays + 1 + fields.iter().map(Type::depth).max().unwrap_or(0),
            (_, arrays) => arrays,
        }
    }

    /// How many fields its tuples have in all.
    pub(crate) fn field_count(&self) -> usize {
        match self.unwrap_arrays().0 {
            Type::Tuple(fields) => fields.iter().map(|field| 1 + field.field_count()).sum(),
            _ => 0,
        }
    }

    /// Whether this is `int`, `real` or `complex`.
    pub fn is_scalar(&self) -> bool {
        matches!(self, Type::Int | Type::Real | Type::Complex)
    }

    /// Whether any number inside, through tuples too, has the type `scalar`.
    pub fn contains(&self, scalar: &Type) -> bool {
        match self.scalar() {
            Type::Tuple(fields) => fields.iter().any(|field| field.contains(scalar)),
            own => own == *scalar,
        }
    }

    /// Whether every number inside is an integer.
    pub fn is_discrete(&self) -> bool {
        !self.contains(&Type::Real) && !self.contains(&Type::Complex)
    }

    /// How many steps along int → real → complex turn this type into `target`, if any do.
    pub(crate) fn promotion_cost(&self, target: &Type) -> Option<u32> {
        match (self, target) {
            (Type::Array(from), Type::Array(to)) => from.promotion_cost(to),
            (Type::Tuple(from), Type::Tuple(to)) if from.len() == to.len() => {
                from.iter().zip(to.iter()).map(|(from, to)| from.promotion_cost(to)).sum()
            }
            (Type::Int, Type::Complex) => Some(2),
            (Type::Int, Type::Real)
            | (Type::Real, Type::Complex)
            | (Type::Vector, Type::ComplexVector)
            | (Type::RowVector, Type::ComplexRowVector)
            | (Type::Matrix, Type::ComplexMatrix) => Some(1),
            _ => (self == target).then_some(0),
        }
    }

    /// The least type to which both types promote.
    pub(crate) fn join(&self, other: &Type) -> Option<Type> {
        match (self, other) {
            (Type::Array(a), Type::Array(b)) => Some(a.join(b)?.array(1)),
            (Type::Tuple(a), Type::Tuple(b)) if a.len() == b.len() => {
                a.iter().zip(b.iter()).map(|(a, b)| a.join(b)).collect::<Option<_>>().map(Type::Tuple)
            }
            _ if self.promotion_cost(other).is_some() => Some(other.clone()),
            _ => other.promotion_cost(self).map(|_| self.clone()),
        }
    }

    /// The keyword that starts this type in a program.
    pub(crate) fn keyword(&self) -> &'static str {
        match self {
            Type::Int => "int",
            Type::Real => "real",
            Type::Complex => "complex",
            Type::Vector => "vector",
            Type::RowVector => "row_vector",
            Type::Matrix => "matrix",
            Type::ComplexVector => "complex_vector",
            Type::ComplexRowVector => "complex_row_vector",
            Type::ComplexMatrix => "complex_matrix",
            Type::Array(_) => "array",
            Type::Tuple(_) => "tuple",
            Type::Function => "function",
            Type::Void => "void",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.keyword())?;
        match self {
            Type::Array(inner) => {
                let (element, commas) = inner.unwrap_arrays();
                write!(f, "[{}] {element}", ",".repeat(commas))
            }
            Type::Tuple(fields) => write!(f, "({})", comma_separated(fields)),
            _ => Ok(()),
        }
    }
}

pub(crate) fn comma_separated(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

//! The op tables: every pure function of scalars, with its type, value and derivatives.
//!
//! The printer, parser, verifier, interpreter, differentiation, generators and specification all read these rows.

mod math;
mod primitive;
mod special;

pub use math::Evaluator;
pub use primitive::Op;
pub use special::Math;

use crate::{ScalarType, Type};

/// The typing rule of an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// These scalars give that one. With no int among them, the op also applies lane by lane to pairs.
    Lanewise(&'static [ScalarType], ScalarType),
    /// These scalars give that one.
    Scalar(&'static [ScalarType], ScalarType),
    /// A bool and two values of one type give that type; so do a pair of bools and two pairs.
    Select,
    /// Two reals, or two bools, give their pair.
    Pack,
    /// A pair gives one of its lanes.
    Lane,
}

impl Signature {
    /// How many arguments the op takes.
    pub fn arity(self) -> usize {
        match self {
            Self::Lanewise(params, _) | Self::Scalar(params, _) => params.len(),
            Self::Select => 3,
            Self::Pack => 2,
            Self::Lane => 1,
        }
    }

    /// The type of the result, if the op accepts arguments of these types.
    pub fn result(self, args: &[Type]) -> Option<Type> {
        let fits = |params: &[ScalarType], shape: fn(ScalarType) -> Type| {
            params.iter().copied().map(shape).eq(args.iter().copied())
        };
        match (self, args) {
            (Self::Lanewise(params, result) | Self::Scalar(params, result), _) if fits(params, Type::Scalar) => {
                Some(Type::Scalar(result))
            }
            (Self::Lanewise(params, result), _) if fits(params, Type::Pair) => Some(Type::Pair(result)),
            (Self::Select, &[Type::BOOL, a, b]) if a == b && !a.is_buffer() => Some(a),
            (Self::Select, &[Type::BOOL2, a, b]) if a == b && a.is_pair() => Some(a),
            (Self::Pack, &[a @ (Type::REAL | Type::BOOL), b]) if a == b => Some(Type::Pair(a.element())),
            (Self::Lane, &[Type::Pair(element)]) => Some(Type::Scalar(element)),
            _ => None,
        }
    }
}

//! Types and constants.

use std::hash::{Hash, Hasher};

/// The type of a scalar, or of a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarType {
    /// An IEEE 754 double.
    Real,
    /// A 64-bit two's complement integer. Stan's 32-bit range is kept by explicit checks.
    Int,
    /// True or false.
    Bool,
}

/// What a buffer's type says about its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    /// Exactly this many elements.
    Fixed(u32),
    /// Set when the buffer is allocated.
    Dynamic,
    /// Set when the buffer is allocated, and raised by `reserve`.
    Growable,
}

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One real, int or bool.
    Scalar(ScalarType),
    /// Two reals or two bools, side by side in a SIMD register.
    Pair(ScalarType),
    /// An array in memory. A buffer is never yielded, selected or stored, so two buffer values never alias.
    Buffer(ScalarType, Length),
}

impl Type {
    /// One real.
    pub const REAL: Self = Self::Scalar(ScalarType::Real);
    /// One int.
    pub const INT: Self = Self::Scalar(ScalarType::Int);
    /// One bool.
    pub const BOOL: Self = Self::Scalar(ScalarType::Bool);
    /// Two reals.
    pub const REAL2: Self = Self::Pair(ScalarType::Real);
    /// Two bools.
    pub const BOOL2: Self = Self::Pair(ScalarType::Bool);

    /// The type of the scalars that make up a value of this type.
    pub fn element(self) -> ScalarType {
        let (Self::Scalar(element) | Self::Pair(element) | Self::Buffer(element, _)) = self;
        element
    }

    /// Whether this is a buffer type.
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::Buffer(..))
    }

    /// Whether this is a pair type.
    pub fn is_pair(self) -> bool {
        matches!(self, Self::Pair(_))
    }

    /// The length of a fixed-length buffer.
    #[inline]
    pub fn fixed_len(self) -> Option<u32> {
        match self {
            Self::Buffer(_, Length::Fixed(len)) => Some(len),
            _ => None,
        }
    }
}

/// A scalar's value. Reals are equal when their bits are.
#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    /// A real.
    Real(f64),
    /// An int.
    Int(i64),
    /// A bool.
    Bool(bool),
}

impl Scalar {
    /// Its type.
    pub fn ty(self) -> ScalarType {
        match self {
            Self::Real(_) => ScalarType::Real,
            Self::Int(_) => ScalarType::Int,
            Self::Bool(_) => ScalarType::Bool,
        }
    }

    /// The 64-bit word that holds it in memory; a bool is 0 or 1.
    #[inline]
    pub fn to_bits(self) -> u64 {
        match self {
            Self::Real(x) => x.to_bits(),
            Self::Int(n) => n as u64,
            Self::Bool(b) => b.into(),
        }
    }

    /// The scalar of type `ty` that a word of memory holds.
    #[inline]
    pub fn from_bits(ty: ScalarType, bits: u64) -> Self {
        match ty {
            ScalarType::Real => Self::Real(f64::from_bits(bits)),
            ScalarType::Int => Self::Int(bits as i64),
            ScalarType::Bool => Self::Bool(bits != 0),
        }
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.ty() == other.ty() && self.to_bits() == other.to_bits()
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_bits().hash(state);
    }
}

/// A Rust type that holds a scalar's value.
pub(crate) trait Word: Copy {
    const TYPE: ScalarType;
    fn from_word(bits: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! words {
    ($($rust:ty => $variant:ident, $from_bits:expr;)*) => {$(
        impl From<$rust> for Scalar {
            fn from(value: $rust) -> Self {
                Self::$variant(value)
            }
        }

        impl Word for $rust {
            const TYPE: ScalarType = ScalarType::$variant;

            #[inline]
            fn from_word(bits: u64) -> Self {
                $from_bits(bits)
            }

            #[inline]
            fn to_word(self) -> u64 {
                Scalar::from(self).to_bits()
            }
        }
    )*};
}

words! {
    f64 => Real, f64::from_bits;
    i64 => Int, u64::cast_signed;
    bool => Bool, |bits| bits != 0;
}

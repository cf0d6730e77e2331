//! How types and constants are spelled.

use std::fmt::{self, Display, Formatter};

use crate::{Length, Scalar, ScalarType, Severity, Type};

pub(super) const SCALAR_TYPES: [ScalarType; 3] = [ScalarType::Real, ScalarType::Int, ScalarType::Bool];

impl Display for ScalarType {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Real => "real",
            Self::Int => "int",
            Self::Bool => "bool",
        })
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Scalar(element) => write!(f, "{element}"),
            Self::Pair(element) => write!(f, "{element}2"),
            Self::Buffer(element, Length::Fixed(len)) => write!(f, "{element}[{len}]"),
            Self::Buffer(element, Length::Dynamic) => write!(f, "{element}[]"),
            Self::Buffer(element, Length::Growable) => write!(f, "{element}[+]"),
        }
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Real(x) if x.is_nan() && x.to_bits() != f64::NAN.to_bits() => write!(f, "{:#x}", x.to_bits()),
            Self::Real(x) => write!(f, "{x:?}"),
            Self::Int(n) => write!(f, "{n}"),
            Self::Bool(b) => write!(f, "{b}"),
        }
    }
}

/// The constant that a word spells, if any.
pub(super) fn literal(word: &str) -> Option<Scalar> {
    if let Some(digits) = word.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().map(|bits| Scalar::from_bits(ScalarType::Real, bits));
    }
    match word {
        "true" | "false" => word.parse().ok().map(Scalar::Bool),
        "NaN" => Some(Scalar::Real(f64::NAN)),
        _ if word.contains(['.', 'e']) || matches!(word, "inf" | "-inf") => word.parse().ok().map(Scalar::Real),
        _ => word.parse().ok().map(Scalar::Int),
    }
}

pub(super) fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Reject => "reject",
        Severity::Fatal => "fatal",
    }
}

/// Whether `word` can name a value, a function or a table.
pub(super) fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && word.chars().all(is_name_character)
        && literal(word).is_none()
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.')
}

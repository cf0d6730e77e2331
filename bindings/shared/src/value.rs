//! What crosses the boundary between languages.

use std::sync::Arc;

use stanlift::sampler::CsvFile;

use crate::{Fit, Model};

/// An argument or a result.
#[derive(Clone, Debug)]
pub enum Value {
    /// Nothing.
    Null,
    /// True or false.
    Bool(bool),
    /// A count or a seed. An argument may be a whole [`Number`](Self::Number) instead.
    Whole(u64),
    /// Any other number.
    Number(f64),
    /// Text.
    Text(String),
    /// Bytes.
    Bytes(Vec<u8>),
    /// Numbers with a shape.
    Array(Array),
    /// Values in order.
    List(Vec<Value>),
    /// The fields of a Stan tuple.
    Tuple(Vec<Value>),
    /// Values by name, in order.
    Record(Vec<(String, Value)>),
    /// A handle to a model.
    Model(Model),
    /// A handle to a fit.
    Fit(Fit),
    /// A handle to the draws of one file of Stan CSV.
    File(Arc<CsvFile>),
}

/// Numbers with a shape.
#[derive(Clone, Debug)]
pub struct Array {
    /// What they stand for.
    pub kind: Kind,
    /// The size of each dimension. A scalar has none.
    pub shape: Vec<usize>,
    /// The numbers, last index fastest. A complex number is its real part and then its imaginary part.
    pub numbers: Vec<f64>,
}

/// What the numbers of an [`Array`] stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Integers of 32 bits.
    Int,
    /// Reals.
    Real,
    /// Complex numbers.
    Complex,
}

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::Int, Self::Real, Self::Complex];

    /// Its name in Stan.
    pub fn name(self) -> &'static str {
        match self {
            Self::Int => "int",
            Self::Real => "real",
            Self::Complex => "complex",
        }
    }
}

impl Value {
    /// A record of these fields.
    pub fn record<'n>(fields: impl IntoIterator<Item = (&'n str, Self)>) -> Self {
        Self::Record(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// A list of these items.
    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// What a message calls it.
    pub(crate) fn describe(&self) -> String {
        const QUOTED: usize = 40;
        match self {
            Self::Null => "nothing".into(),
            Self::Bool(flag) => flag.to_string(),
            Self::Whole(number) => number.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) => format!("{:?}", text.chars().take(QUOTED).collect::<String>()),
            Self::Bytes(_) => "bytes".into(),
            Self::Array(Array { kind, shape, .. }) => format!("an array of {}s with shape {shape:?}", kind.name()),
            Self::List(_) => "a list".into(),
            Self::Tuple(_) => "a tuple".into(),
            Self::Record(_) => "a set of named values".into(),
            Self::Model(_) => "a model".into(),
            Self::Fit(_) => "a fit".into(),
            Self::File(_) => "a file".into(),
        }
    }
}

macro_rules! value_from {
    ($($from:ty => $convert:expr,)*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                $convert(value)
            }
        }
    )*};
}

value_from! {
    bool => Value::Bool,
    u64 => Value::Whole,
    usize => |count| Value::Whole(count as u64),
    f64 => Value::Number,
    String => Value::Text,
    &str => |text: &str| Value::Text(text.into()),
    &String => |text: &String| Value::Text(text.clone()),
    Vec<f64> => |numbers: Vec<f64>| Value::Array(Array { kind: Kind::Real, shape: vec![numbers.len()], numbers }),
    Model => Value::Model,
    Fit => Value::Fit,
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

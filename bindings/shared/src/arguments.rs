//! Reads typed values out of a record, by name.

use std::sync::Arc;

use stanlift::sampler::CsvFile;

use crate::{Array, Error, Fit, Kind, Model, Value};

/// The fields of a record that have not been taken yet.
pub struct Arguments {
    /// What takes them, for messages.
    owner: &'static str,
    given: Vec<(String, Value)>,
    asked: Vec<&'static str>,
}

impl Arguments {
    pub fn new(owner: &'static str, record: Value) -> Result<Self, Error> {
        match record {
            Value::Record(given) => Ok(Self { owner, given, asked: Vec::new() }),
            other => Err(Error::argument(format!("`{owner}` takes named values, but was given {}", other.describe()))),
        }
    }

    /// An argument of any type, which is null if it is absent.
    pub fn any(&mut self, name: &'static str) -> Value {
        self.asked.push(name);
        let position = self.given.iter().position(|(given, _)| given == name);
        position.map_or(Value::Null, |position| self.given.remove(position).1)
    }

    pub fn optional<T: FromValue>(&mut self, name: &'static str) -> Result<Option<T>, Error> {
        match self.any(name) {
            Value::Null => Ok(None),
            value => T::from_value(value).map(Some).map_err(|found| mistyped(name, T::EXPECTED, &found)),
        }
    }

    pub fn required<T: FromValue>(&mut self, name: &'static str) -> Result<T, Error> {
        self.optional(name)?.ok_or_else(|| mistyped(name, T::EXPECTED, &Value::Null))
    }

    pub fn or<T: FromValue>(&mut self, name: &'static str, default: T) -> Result<T, Error> {
        Ok(self.optional(name)?.unwrap_or(default))
    }

    /// The one of `choices` that an argument names, or else the first.
    pub fn choice<T: Copy>(
        &mut self,
        name: &'static str,
        choices: &[T],
        name_of: fn(T) -> &'static str,
    ) -> Result<T, Error> {
        let Some(text) = self.optional::<String>(name)? else { return Ok(choices[0]) };
        choices.iter().copied().find(|&choice| name_of(choice) == text).ok_or_else(|| {
            let names: Vec<_> = choices.iter().copied().map(name_of).collect();
            mistyped(name, &format!("one of {}", names.join(", ")), &text.into())
        })
    }

    /// Checks that nothing is left. A method calls it before it does any work.
    pub fn finish(self) -> Result<(), Error> {
        let Some((name, _)) = self.given.first() else { return Ok(()) };
        Err(Error::argument(format!("`{}` has no option `{name}`; it takes {}", self.owner, self.asked.join(", "))))
    }
}

pub fn mistyped(name: &str, expected: &str, found: &Value) -> Error {
    Error::argument(format!("`{name}` must be {expected}, but is {}", found.describe()))
}

/// A type that an argument can have.
pub trait FromValue: Sized {
    /// The type, in words.
    const EXPECTED: &str;

    /// Converts a value, or gives back the part of it that is at fault.
    fn from_value(value: Value) -> Result<Self, Value>;
}

macro_rules! from_value {
    ($($type:ty, $expected:literal { $($pattern:pat $(if $guard:expr)? => $result:expr,)* })*) => {$(
        impl FromValue for $type {
            const EXPECTED: &str = $expected;

            fn from_value(value: Value) -> Result<Self, Value> {
                match value {
                    $($pattern $(if $guard)? => $result,)*
                    other => Err(other),
                }
            }
        }
    )*};
}

/// Every whole number up to this one is exact as a real.
const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

from_value! {
    bool, "true or false" {
        Value::Bool(flag) => Ok(flag),
    }
    u64, "a whole number, from 0 to 2^64 - 1" {
        Value::Whole(number) => Ok(number),
        Value::Number(number) if number.fract() == 0.0 && (0.0..=EXACT).contains(&number) => Ok(number as u64),
    }
    u32, "a whole number, from 0 to 2^32 - 1" {
        number @ (Value::Whole(_) | Value::Number(_)) => narrowed(number),
    }
    usize, "a whole number that is not negative" {
        number @ (Value::Whole(_) | Value::Number(_)) => narrowed(number),
    }
    f64, "a number" {
        Value::Number(number) => Ok(number),
        Value::Whole(number) => Ok(number as f64),
    }
    String, "text" {
        Value::Text(text) => Ok(text),
    }
    Vec<u8>, "bytes" {
        Value::Bytes(bytes) => Ok(bytes),
    }
    Model, "a model" {
        Value::Model(model) => Ok(model),
    }
    Fit, "a fit" {
        Value::Fit(fit) => Ok(fit),
    }
    CsvFile, "a file" {
        Value::File(file) => Ok(Arc::unwrap_or_clone(file)),
    }
    Vec<f64>, "a flat array of numbers" {
        Value::Array(Array { kind: Kind::Int | Kind::Real, shape, numbers }) if shape.len() == 1 => Ok(numbers),
        Value::List(items) | Value::Tuple(items) => each(items),
    }
    Vec<usize>, "a list of whole numbers that are not negative" {
        array @ Value::Array(_) => each(Vec::from_value(array)?.into_iter().map(Value::Number).collect()),
        Value::List(items) | Value::Tuple(items) => each(items),
    }
    Vec<String>, "a name or a list of names" {
        Value::Text(text) => Ok(vec![text]),
        Value::List(items) | Value::Tuple(items) => each(items),
    }
    Vec<Fit>, "a list of fits" {
        Value::List(items) | Value::Tuple(items) => each(items),
    }
    Vec<CsvFile>, "a list of files from `parse_csv`" {
        Value::List(items) | Value::Tuple(items) => each(items),
    }
    Vec<Value>, "a list" {
        Value::List(items) | Value::Tuple(items) => Ok(items),
    }
    Vec<(String, String)>, "a text for each name" {
        Value::Record(fields) => fields.into_iter().map(|(name, text)| Ok((name, String::from_value(text)?))).collect(),
    }
}

fn narrowed<T: TryFrom<u64>>(number: Value) -> Result<T, Value> {
    let whole = u64::from_value(number)?;
    whole.try_into().map_err(|_| whole.into())
}

fn each<T: FromValue>(items: Vec<Value>) -> Result<Vec<T>, Value> {
    items.into_iter().map(T::from_value).collect()
}

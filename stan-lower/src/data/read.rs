//! Reads values back out of data.

use serde_json::Value;

use super::{Array, Data, Datum};
use crate::model::Constant;
use crate::value::Tree;

impl Data {
    /// Each name with its value, in alphabetical order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Datum)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The value with this name.
    pub fn get(&self, name: &str) -> Option<&Datum> {
        self.0.get(name)
    }
}

impl Datum {
    /// Its sizes and its numbers, last index fastest; unless it is a tuple, or fits no declaration.
    pub fn as_array(&self) -> Option<(&[usize], Vec<f64>)> {
        let Ok(Tree::Leaf(array)) = &self.0 else { return None };
        Some((&array.sizes, array.reals().collect()))
    }

    /// Its fields, if it is a tuple.
    pub fn fields(&self) -> Vec<Self> {
        let Ok(Tree::Tuple(fields)) = &self.0 else { return Vec::new() };
        fields.iter().map(|field| Self(Ok(field.clone()))).collect()
    }

    /// It in Stan's JSON format, or `null` if it fits no declaration.
    pub fn to_json(&self) -> Value {
        self.0.as_ref().map_or(Value::Null, json)
    }

    pub(crate) fn of(value: &Tree<Constant>) -> Self {
        Self(Ok(value.map(Array::of)))
    }
}

fn json(value: &Tree<Array>) -> Value {
    match value {
        Tree::Leaf(array) => nested(&array.sizes, &mut array.reals()),
        Tree::Tuple(fields) => (1..).zip(fields).map(|(key, field): (u32, _)| (key.to_string(), json(field))).collect(),
    }
}

fn nested(sizes: &[usize], reals: &mut impl Iterator<Item = f64>) -> Value {
    match sizes {
        [] => match reals.next().expect("an array has a number at each index") {
            f64::INFINITY => "Inf".into(),
            f64::NEG_INFINITY => "-Inf".into(),
            x if x.is_nan() => "NaN".into(),
            x => x.into(),
        },
        [size, inner @ ..] => (0..*size).map(|_| nested(inner, reals)).collect(),
    }
}

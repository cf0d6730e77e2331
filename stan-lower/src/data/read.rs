//! Reads values back out of data.

use serde_json::Value;
use stanlift_ir::{Scalar, Table};

use super::fit::by_columns;
use super::{Array, Data, Datum, count};
use crate::model::Constant;
use crate::value::{Form, Kind, Tree};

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
        let Ok(Tree::Leaf(Array { sizes, numbers })) = &self.0 else { return None };
        Some((sizes, numbers.words().iter().copied().map(f64::from_bits).collect()))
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
        Self(Ok(value.map(|Constant { extent, table }| {
            let words = match (extent.form, &extent.sizes[..]) {
                (Form::Matrix, &[.., rows, cols]) if rows > 1 && cols > 1 => {
                    by_columns(table.words(), cols, rows, extent.kind.width() as usize)
                }
                _ => table.words().to_vec(),
            };
            let real = |word| match Scalar::from_bits(table.element(), word) {
                Scalar::Int(n) => n as f64,
                _ => f64::from_bits(word),
            };
            let sizes = extent.sizes.iter().copied().chain((extent.kind == Kind::Complex).then_some(2)).collect();
            Array { sizes, numbers: Table::reals(words.into_iter().map(real)) }
        })))
    }
}

fn json(value: &Tree<Array>) -> Value {
    match value {
        Tree::Leaf(Array { sizes, numbers }) => nested(sizes, numbers.words()),
        Tree::Tuple(fields) => (1..).zip(fields).map(|(key, field): (u32, _)| (key.to_string(), json(field))).collect(),
    }
}

fn nested(sizes: &[usize], words: &[u64]) -> Value {
    match sizes {
        [] => match f64::from_bits(words[0]) {
            f64::INFINITY => "Inf".into(),
            f64::NEG_INFINITY => "-Inf".into(),
            x if x.is_nan() => "NaN".into(),
            x => x.into(),
        },
        [size, inner @ ..] => (0..*size).map(|k| nested(inner, &words[k * count(inner)..])).collect(),
    }
}

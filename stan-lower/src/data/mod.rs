//! A program's data, as flat arrays that have not yet met their declarations.

mod array;
mod error;
mod fit;
mod json;
mod read;

use std::collections::BTreeMap;

use array::Array;
pub use error::{DataError, Defect, JsonError};

use crate::value::Tree;

/// Named values for a program's `data` block. Clones share the numbers.
///
/// A value is checked only when a program declares its name, so whatever else a file holds does no harm.
///
/// ```
/// use stanlift_lower::{Data, Datum};
///
/// let read = Data::from_json(r#"{"N": 2, "y": [0.5, 3], "x": [[1, 2, 3], [4, 5, 6]]}"#)?;
/// let built = Data::new().with("N", 2).with("y", [0.5, 3.0]).with("x", Datum::array(&[2, 3], [1, 2, 3, 4, 5, 6]));
/// assert_eq!(read, built);
/// # Ok::<(), stanlift_lower::JsonError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data(BTreeMap<String, Datum>);

impl Data {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads Stan's JSON format: an object of numbers, nested arrays, and tuples keyed `"1"`, `"2"` and so on.
    ///
    /// NaN and the infinities may be quoted or bare, in any case, and `true` and `false` are 1 and 0.
    pub fn from_json(text: &str) -> Result<Self, JsonError> {
        json::read(text).map(Self)
    }

    /// Whether a value has this name.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Adds or replaces a value.
    pub fn insert(&mut self, name: impl Into<String>, value: impl Into<Datum>) {
        self.0.insert(name.into(), value.into());
    }

    /// The same data, with a value added or replaced.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Datum>) -> Self {
        self.insert(name, value);
        self
    }
}

/// The value of one variable. Numbers, and slices, arrays and vectors of them, convert to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Datum(Result<Tree<Array>, Flaw>);

/// Why a value fits no declaration.
#[derive(Clone, Debug, PartialEq)]
struct Flaw {
    /// The way from the variable to the part at fault, such as `[2].1`.
    path: String,
    defect: Defect,
}

impl From<Defect> for Flaw {
    fn from(defect: Defect) -> Self {
        Self { path: String::new(), defect }
    }
}

impl Flaw {
    /// The same flaw, seen from the array that holds the flawed value at `position`, counted from 0.
    fn in_element(self, position: usize) -> Self {
        let rest = self.path.strip_prefix('[').map_or(format!("]{}", self.path), |indices| format!(", {indices}"));
        Self { path: format!("[{}{rest}", position + 1), ..self }
    }

    /// The same flaw, seen from the tuple that holds the flawed value at `position`, counted from 0.
    fn in_field(self, position: usize) -> Self {
        Self { path: format!(".{}{}", position + 1, self.path), ..self }
    }
}

impl Datum {
    /// An array, vector or matrix of these `sizes`, from its `numbers` with the last index fastest: a matrix goes row
    /// by row. Complex numbers take a last size of 2, for their real and imaginary parts.
    pub fn array(sizes: &[usize], numbers: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        let words: Vec<_> = numbers.into_iter().map(|number| number.into().to_bits()).collect();
        let (sizes, found) = (sizes.to_vec(), words.len());
        if count(&sizes) != found {
            return Self(Err(Defect::Count { sizes, found }.into()));
        }
        Self(Ok(Tree::Leaf(Array::new(sizes, words))))
    }

    /// A tuple. For an array of tuples, give each field the array's sizes before its own.
    pub fn tuple(fields: impl IntoIterator<Item = Self>) -> Self {
        let fields = fields.into_iter().enumerate().map(|(k, field)| field.0.map_err(|flaw| flaw.in_field(k)));
        Self(fields.collect::<Result<_, _>>().map(Tree::Tuple))
    }

    /// An array of these `elements`, which must all have the same sizes and the same fields.
    pub fn list(elements: impl IntoIterator<Item = Self>) -> Self {
        let elements = elements.into_iter().enumerate().map(|(k, it)| it.0.map_err(|flaw| flaw.in_element(k)));
        Self(elements.collect::<Result<Vec<_>, _>>().and_then(|elements| stack(&Vec::from_iter(&elements))))
    }

    /// A value with this `defect`, which is an error only if a program declares it.
    pub fn flawed(defect: Defect) -> Self {
        Self(Err(defect.into()))
    }
}

/// Joins values along a new first dimension.
fn stack(elements: &[&Tree<Array>]) -> Result<Tree<Array>, Flaw> {
    let empty = Tree::Leaf(Array::new(Vec::new(), Vec::new()));
    let first = elements.first().copied().unwrap_or(&empty);
    let is_alike = |element: &&Tree<Array>| match (first, element) {
        (Tree::Leaf(first), Tree::Leaf(element)) => first.sizes == element.sizes,
        (Tree::Tuple(first), Tree::Tuple(element)) => first.len() == element.len(),
        _ => false,
    };
    if let Some(position) = elements.iter().position(|element| !is_alike(element)) {
        let [found, earlier] = [elements[position], first].map(|tree| fit::describe(tree, |array| &array.sizes));
        return Err(Flaw::from(Defect::Ragged { found, earlier }).in_element(position));
    }
    match first {
        Tree::Leaf(Array { sizes, .. }) => {
            let words = elements.iter().flat_map(|element| element.leaf().reals()).map(f64::to_bits).collect();
            Ok(Tree::Leaf(Array::new([&[elements.len()], &sizes[..]].concat(), words)))
        }
        Tree::Tuple(fields) => {
            let field = |k| stack(&Vec::from_iter(elements.iter().map(|element| &element.fields()[k])));
            (0..fields.len()).map(field).collect::<Result<_, _>>().map(Tree::Tuple)
        }
    }
}

macro_rules! datum_from {
    ($($number:ty),*) => {$(
        impl From<$number> for Datum {
            fn from(number: $number) -> Self {
                Self::array(&[], [number])
            }
        }

        impl From<&[$number]> for Datum {
            fn from(numbers: &[$number]) -> Self {
                Self::array(&[numbers.len()], numbers.iter().copied())
            }
        }

        impl From<Vec<$number>> for Datum {
            fn from(numbers: Vec<$number>) -> Self {
                Self::array(&[numbers.len()], numbers)
            }
        }

        impl<const N: usize> From<[$number; N]> for Datum {
            fn from(numbers: [$number; N]) -> Self {
                Self::array(&[N], numbers)
            }
        }
    )*};
}

datum_from!(i32, f64);

/// How many numbers an array of these sizes holds, or `usize::MAX` if that is more.
pub(crate) fn count(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}

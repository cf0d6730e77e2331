//! The signatures of library functions, and the pattern language in which a [`Library`] states them.
//!
//! A function's text is one or more patterns, separated by `;`. A pattern is `(ARGUMENTS) => RESULT`, and stands for
//! every choice of one type for each argument. It may end in `for T in TYPES, U in TYPES`: a variable, which is one
//! capital letter, is the same type wherever it occurs.
//!
//! | Types | Meaning |
//! | --- | --- |
//! | `int`, `vector`, `array[,] real` | That type |
//! | `int \| real` | Either. Parentheses group: `array[] (int \| real)` |
//! | `array[0..7] X` | `X` in 0 to 7 array dimensions; `array[3] X` is `array[,,] X` |
//! | `ints` | `int \| array[] int` |
//! | `reals` | `real \| vector \| row_vector \| array[] real` |
//! | `numbers` | `ints \| reals`, which is what most `_rng` functions take |
//! | `vectors` | `array[0..1] (vector \| row_vector)` |
//! | `dense` | `vector \| row_vector \| matrix` |
//! | `complex_dense` | `complex_vector \| complex_row_vector \| complex_matrix` |
//! | `any` | `int \| real \| complex \| dense \| complex_dense` |
//! | `T`, `array[] T` | A variable's type, or an array of it |
//! | `real(T)`, `complex(T)` | The shape of `T`, holding reals or complex numbers |
//! | `int(T)` | The shape of `T` in integers: a vector becomes `array[] int`, and a matrix `array[,] int` |
//!
//! A result is one type, which may also be:
//!
//! | Result | Meaning |
//! | --- | --- |
//! | `tuple(X, Y)` | A tuple |
//! | `draws(X)` | `X` if every argument is a scalar, or else `array[] X` |
//!
//! Two names stand for whole patterns, where `E` is `array[0..8] (int | real) | array[0..7] dense`:
//!
//! | Name | Patterns |
//! | --- | --- |
//! | `unary` | `(T) => real(T) for T in array[0..7] (int \| real \| dense)` |
//! | `binary` | `(T, int \| real \| T) => real(T) for T in E; (int \| real, T) => real(T) for T in E` |
//!
//! Patterns may overlap. They do not state promotions: a call takes the signature that needs the fewest.
//!
//! ```
//! use stanlift_front::signature::expand;
//!
//! let count = |text| expand("f", text).unwrap().len();
//! assert_eq!(count("(reals, reals, reals) => real"), 64); // normal_lpdf
//! assert_eq!(count("(numbers, numbers) => draws(real)"), 36); // normal_rng
//! assert_eq!(count("unary; (complex) => complex"), 41); // exp
//! assert_eq!(count("binary"), 204); // atan2
//! assert_eq!(count("(T, T) => T for T in array[1..7] any"), 63); // append_array
//! assert_eq!(count("(T, real | T) => T for T in array[0..7] (real | dense)"), 63);
//! assert_eq!(
//!     expand("svd", "(T) => tuple(T, vector, T) for T in matrix").unwrap(),
//!     ["svd(matrix) => tuple(matrix, vector, matrix)"]
//! );
//! ```
//!
//! Operators are looked up under their function names, such as `add` and `logical_lt`. Functions that take a function
//! are typed by the checker, and need no text.

mod parse;
mod pattern;

use std::{borrow::Cow, fmt};

pub use parse::PatternError;
pub(crate) use pattern::Patterns;

use crate::types::{Type, comma_separated};

/// The functions that a program can call without defining them.
pub trait Library {
    /// The patterns of the function `name`, if there is one. Densities go by their `_lpdf` and `_lpmf` names.
    fn signatures(&self, name: &str) -> Option<Cow<'_, str>>;

    /// The name of every function. Only an error's suggestion needs these.
    fn names(&self) -> Vec<String>;
}

/// The types that one overload takes and returns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub(crate) arguments: Vec<Type>,
    pub(crate) returns: Type,
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}) => {}", comma_separated(&self.arguments), self.returns)
    }
}

/// Each signature that the patterns in `text` stand for, once, as `stanc --dump-stan-math-signatures` spells it.
pub fn expand(name: &str, text: &str) -> Result<Vec<String>, PatternError> {
    Ok(Patterns::parse(text)?.signatures().iter().map(|signature| format!("{name}{signature}")).collect())
}

/// The overloads seen so far that need the fewest promotions. More than one is an ambiguity.
pub(crate) struct Cheapest<T> {
    cost: u32,
    pub(crate) overloads: Vec<T>,
}

impl<T: PartialEq> Cheapest<T> {
    pub(crate) fn new() -> Self {
        Cheapest { cost: u32::MAX, overloads: Vec::new() }
    }

    pub(crate) fn offer(&mut self, cost: u32, overload: impl FnOnce() -> T) {
        if cost < self.cost {
            self.cost = cost;
            self.overloads.clear();
        }
        if cost == self.cost {
            let overload = overload();
            if !self.overloads.contains(&overload) {
                self.overloads.push(overload);
            }
        }
    }
}

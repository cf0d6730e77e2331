//! What can be wrong with data.

use stanlift_front::source::Span;

/// Text that is not JSON, or that is past a limit on its nesting or its names.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the data are not valid JSON: at line {line}, column {column}, expected {expected} but found {found}")]
pub struct JsonError {
    /// The line, counted from 1.
    pub line: usize,
    /// The character within the line, counted from 1.
    pub column: usize,
    /// What could have come next.
    pub expected: &'static str,
    /// What did.
    pub found: String,
}

/// Data that do not fit a declaration.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{element}` {defect}")]
pub struct DataError {
    /// The variable, or the part of it that is at fault, such as `visits[2].1`.
    pub element: String,
    /// What is wrong with it.
    pub defect: Defect,
    /// The name in the declaration.
    pub span: Span,
}

/// What is wrong with a value. Its text follows the value's name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Defect {
    /// There is none.
    #[error("is missing from the data")]
    Missing {
        /// A name in the data that the program does not declare, and that is much like this one.
        similar: Option<String>,
    },
    /// There are several.
    #[error("is given more than once in the data")]
    Repeated,
    /// It is `null` or text, spelled like this.
    #[error("is {0} in the data, but must be a number")]
    NotNumber(String),
    /// It is declared as an `int`.
    #[error("is {0} in the data, but must be a whole number")]
    NotWhole(f64),
    /// It is declared as an `int`, and needs more than 32 bits.
    #[error("is {0} in the data, but an int must be between {min} and {max}", min = i32::MIN, max = i32::MAX)]
    IntRange(f64),
    /// It is an object whose keys are not the numbers from 1 up.
    #[error("is an object in the data, but only a tuple can be one, and its keys must be \"1\", \"2\" and so on")]
    NotTuple,
    /// It is unlike the elements before it in its array.
    #[error("is {found} in the data, but an element before it is {earlier}; an array cannot be ragged")]
    Ragged {
        /// What it is.
        found: String,
        /// What they are.
        earlier: String,
    },
    /// It is a tuple of another length than the declared one, or only one of the two is a tuple.
    #[error("is {found} in the data, but is declared as {declared}")]
    Structure {
        /// What it is.
        found: String,
        /// What it should be.
        declared: String,
    },
    /// Its sizes are not the declared ones.
    #[error("is {} in the data, but must be {}", sized(found), sized(declared))]
    Sizes {
        /// Its sizes.
        found: Vec<usize>,
        /// The declared sizes, followed by 2 if the numbers are complex.
        declared: Vec<usize>,
    },
    /// It was built from more or fewer numbers than its sizes call for.
    #[error("is said to be {}, but holds {found} numbers", sized(sizes))]
    Count {
        /// Its sizes.
        sizes: Vec<usize>,
        /// How many numbers it holds.
        found: usize,
    },
    /// It holds more numbers than this limit.
    #[error("is too large in the data: one value may hold {0} numbers")]
    TooMany(usize),
    /// The system refused the memory for its numbers.
    #[error("is too large in the data for the memory that is available")]
    OutOfMemory,
    /// The data make it so large that a draw would have more columns than this limit.
    #[error(
        "is too large: the parameters, transformed parameters and generated quantities may hold {0} numbers in all"
    )]
    TooLarge(usize),
}

impl Defect {
    /// What to try, if there is a likely cause.
    pub fn help(&self) -> Option<String> {
        match self {
            Self::Missing { similar } => {
                similar.as_ref().map(|name| format!("the data have `{name}`; is it misspelt?"))
            }
            Self::NotNumber(text) if text.trim_matches('"').parse::<f64>().is_ok() => {
                Some("write the number without quotes".into())
            }
            Self::NotNumber(_) => {
                Some("Stan has no missing values or labels: drop them, or code them as numbers".into())
            }
            Self::Sizes { found, declared } if found.iter().rev().eq(declared) => {
                Some("it looks transposed: the outer array is the first index, so a matrix is a list of rows".into())
            }
            Self::Sizes { found, declared } if found[..] == [super::count(declared)] => {
                Some("it looks flattened: nest one array for each size, so that a matrix is a list of rows".into())
            }
            _ => None,
        }
    }
}

/// An array of these sizes, in words.
pub(super) fn sized(sizes: &[usize]) -> String {
    match sizes {
        [] => "a single number".to_owned(),
        _ => format!("an array of size {}", sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")),
    }
}

/// A tuple of this many fields, in words.
pub(super) fn tuple_of(fields: usize) -> String {
    format!("a tuple of {fields} field{}", if fields == 1 { "" } else { "s" })
}

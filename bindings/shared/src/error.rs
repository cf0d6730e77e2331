//! Why a call has no result.

use std::fmt;

use stanlift::sampler::variational::SviError;
use stanlift::sampler::{self, ApproximationError};

use crate::{Fit, Value};

/// Why a call has no result.
#[derive(Clone, Debug)]
pub struct Error {
    /// What sort of thing went wrong.
    pub kind: ErrorKind,
    /// The whole message for a user, with any source line.
    pub message: String,
    /// The place in the program that it is about.
    pub place: Option<Place>,
    /// The draws that were made before sampling stopped.
    pub fit: Option<Fit>,
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument is unknown, ill-typed or out of range.
    Argument,
    /// The program has a syntax or type error, or cannot be compiled.
    Program,
    /// Data, initial values or a fit cannot be read, or do not suit the program.
    Data,
    /// The program turned down the values that it was given.
    Rejection,
    /// The program or an algorithm failed while it ran.
    Run,
    /// The host cancelled the call.
    Cancelled,
}

/// A place in a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The name of the file.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The character within the line, counted from 1.
    pub column: usize,
}

impl ErrorKind {
    /// Its name in a binding.
    pub fn name(self) -> &'static str {
        match self {
            Self::Argument => "argument",
            Self::Program => "program",
            Self::Data => "data",
            Self::Rejection => "rejection",
            Self::Run => "run",
            Self::Cancelled => "cancelled",
        }
    }

    fn of(error: &stanlift::Error) -> Self {
        use stanlift::Error as Cause;
        match error {
            Cause::Program(_) | Cause::Compile(_) => Self::Program,
            Cause::Json(_) | Cause::Data { .. } | Cause::NoInitialValues | Cause::Fit(_) | Cause::Loo(_) => Self::Data,
            Cause::Length { .. } | Cause::Passes(_) | Cause::Handler { .. } => Self::Argument,
            Cause::Run(cause) if cause.is_rejection => Self::Rejection,
            Cause::Svi(SviError::Store(_)) => Self::Data,
            Cause::Sampler(cause)
            | Cause::Approximation(ApproximationError::Setup(cause))
            | Cause::Svi(SviError::Setup(cause)) => match cause {
                sampler::Error::Setting { .. } | sampler::Error::Memory { .. } | sampler::Error::UnknownVariable(_) => {
                    Self::Argument
                }
                _ => Self::Run,
            },
            _ => Self::Run,
        }
    }
}

impl Place {
    /// The place that a message quotes. Algorithms know a model's errors only as text.
    fn quoted_in(message: &str) -> Option<Self> {
        let place = message.lines().rev().find_map(|line| line.trim_start().strip_prefix("--> "))?;
        let (rest, column) = place.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some(Self { file: file.to_owned(), line: line.parse().ok()?, column: column.parse().ok()? })
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { kind, place: Place::quoted_in(&message), message, fit: None }
    }

    /// An error in the arguments of a call.
    pub fn argument(message: impl ToString) -> Self {
        Self::new(ErrorKind::Argument, message)
    }

    pub(crate) fn data(message: impl ToString) -> Self {
        Self::new(ErrorKind::Data, message)
    }
}

impl<E: Into<stanlift::Error>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        Self::new(ErrorKind::of(&error), error)
    }
}

/// A record of `kind`, `message`, `file`, `line`, `column` and `fit`.
impl From<Error> for Value {
    fn from(Error { kind, message, place, fit }: Error) -> Self {
        Self::record([
            ("kind", kind.name().into()),
            ("message", message.into()),
            ("file", place.as_ref().map(|place| &place.file).into()),
            ("line", place.as_ref().map(|place| place.line).into()),
            ("column", place.as_ref().map(|place| place.column).into()),
            ("fit", fit.into()),
        ])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

//! Everything that can go wrong between source text and draws.

use std::fmt;

use stanlift_front::Diagnostic;
use stanlift_front::source::{Location, Severity, SourceMap, Span};
use stanlift_ir::{Origin, Stop};
use stanlift_lower::{DataError, JsonError, Obstacle, Unsuitable};

use crate::{HandlerError, PassesError};

/// Why there is no result. Its text is the whole message for a user, with any source line that it is about.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program has a syntax or type error.
    #[error("{}", Excerpt::new(&.0.sources, .0.span).quote(&.0.error, .0.error.help()))]
    Program(Diagnostic),
    /// The data's text is not JSON.
    #[error(transparent)]
    Json(#[from] JsonError),
    /// The data do not fit the program's declarations.
    #[error("{}", place.quote(cause, cause.defect.help()))]
    Data {
        /// Which value, and what is wrong with it.
        cause: Box<DataError>,
        /// The declaration.
        place: Excerpt,
    },
    /// The program rejected its data or a point, or failed while it ran.
    #[error(transparent)]
    Run(#[from] RunError),
    /// A slice has the wrong length.
    #[error("{name} has {found} numbers, but the model needs {expected}")]
    Length {
        /// The slice, in words.
        name: &'static str,
        /// How long it must be.
        expected: usize,
        /// How long it is.
        found: usize,
    },
    /// Initial values were given, but for no parameter.
    #[error("none of the values is for a variable of the `parameters` block")]
    NoInitialValues,
    /// The program's target cannot be estimated with its guide, in minibatches or with annealing.
    #[error("{}", place.as_ref().map_or_else(|| cause.to_string(), |place| place.quote(cause, cause.help().map(str::to_owned))))]
    Unsuitable {
        /// What is in the way.
        cause: Obstacle,
        /// Where it is, if it is in the program.
        place: Option<Excerpt>,
    },
    /// A handler or a simulation does not suit the model.
    #[error("{}", place.as_ref().map_or_else(|| cause.to_string(), |place| place.quote(cause, None)))]
    Handler {
        /// What is in the way.
        cause: HandlerError,
        /// Where it is, if it is in the program.
        place: Option<Excerpt>,
    },
    /// The passes cannot run as they were chosen.
    #[error(transparent)]
    Passes(#[from] PassesError),
    /// The backend could not make code for the model.
    #[error(transparent)]
    Compile(#[from] CompileError),
    /// Sampling did not finish.
    #[error(transparent)]
    Sampler(#[from] stanlift_sampler::Error),
    /// An optimisation or an approximation failed.
    #[error(transparent)]
    Approximation(#[from] stanlift_sampler::ApproximationError),
    /// Variational inference failed.
    #[error(transparent)]
    Svi(#[from] stanlift_sampler::variational::SviError),
    /// An earlier fit does not suit the program.
    #[error(transparent)]
    Fit(#[from] crate::FitError),
    /// A fit cannot be cross-validated.
    #[error(transparent)]
    Loo(#[from] stanlift_sampler::LooError),
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Program(diagnostic)
    }
}

impl From<HandlerError> for Error {
    fn from(cause: HandlerError) -> Self {
        Self::Handler { cause, place: None }
    }
}

impl Error {
    /// The place in the program that it is about, if any.
    pub fn location(&self) -> Option<Location<'_>> {
        match self {
            Self::Program(diagnostic) => Some(diagnostic.location()),
            Self::Data { place, .. } | Self::Run(RunError { place: Some(place), .. }) => Some(place.location()),
            Self::Unsuitable { place, .. } | Self::Handler { place, .. } => place.as_ref().map(Excerpt::location),
            _ => None,
        }
    }

    pub(crate) fn data(cause: DataError, sources: &SourceMap) -> Self {
        Self::Data { place: Excerpt::new(sources, cause.span), cause: cause.into() }
    }

    pub(crate) fn unsuitable(Unsuitable { obstacle, span }: Unsuitable, sources: &SourceMap) -> Self {
        Self::Unsuitable { cause: obstacle, place: span.map(|span| Excerpt::new(sources, span)) }
    }

    pub(crate) fn require_length(name: &'static str, numbers: &[f64], expected: usize) -> Result<(), Self> {
        if numbers.len() == expected { Ok(()) } else { Err(Self::Length { name, expected, found: numbers.len() }) }
    }
}

/// Why a backend could not make code for a well-typed program.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the model could not be compiled: {0}")]
pub struct CompileError(String);

impl CompileError {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

/// Why a run of the program stopped. It is the same on every backend.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", place.as_ref().map_or_else(|| message.clone(), |place| place.quote(message, None)))]
pub struct RunError {
    /// Whether the program only turned down these values, so that a sampler would try others.
    pub is_rejection: bool,
    /// The cause, without its place.
    pub message: String,
    /// The place. A limit on memory or recursion has none.
    pub place: Option<Excerpt>,
}

impl From<Stop> for RunError {
    fn from(stop: Stop) -> Self {
        Self {
            is_rejection: stop == Stop::Failed(stanlift_ir::Severity::Reject),
            message: stop.to_string(),
            place: None,
        }
    }
}

impl RunError {
    pub(crate) fn new(error: stanlift_interp::RunError, sources: &SourceMap) -> Self {
        let place = match error {
            stanlift_interp::RunError::Failed { origin: Some(Origin(start)), .. } => {
                Some(Span { start, end: start + 1 })
            }
            _ => None,
        };
        let (message, place) = (error.to_string(), place.map(|span| Excerpt::new(sources, span)));
        Self { message, place, ..Stop::from(error).into() }
    }

    /// The error behind `stop`. If a check failed, `replay` repeats the run on the interpreter to learn which.
    pub(crate) fn explain(
        stop: Stop,
        sources: &SourceMap,
        replay: impl FnOnce() -> Option<stanlift_interp::RunError>,
    ) -> Self {
        // At the very edge of a domain, rounding can let the interpreter pass a check that compiled code failed.
        matches!(stop, Stop::Failed(_)).then(replay).flatten().map_or(stop.into(), |error| Self::new(error, sources))
    }
}

/// A place in a program, with the text around it.
#[derive(Clone)]
pub struct Excerpt {
    sources: SourceMap,
    span: Span,
}

impl Excerpt {
    pub(crate) fn new(sources: &SourceMap, span: Span) -> Self {
        Self { sources: sources.clone(), span }
    }

    /// The file, line and column.
    pub fn location(&self) -> Location<'_> {
        self.sources.locate(self.span)
    }

    /// The place just past its last character.
    pub fn end(&self) -> Location<'_> {
        self.sources.locate_end(self.span)
    }

    /// `message`, then the place and its line. Whoever shows an error adds the word "error", once.
    fn quote(&self, message: &impl fmt::Display, help: Option<String>) -> String {
        let text = self.sources.render(Severity::Error, self.span, &message.to_string(), help.as_deref());
        text.strip_prefix("error: ").unwrap_or(&text).to_owned()
    }
}

impl fmt::Debug for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.location())
    }
}

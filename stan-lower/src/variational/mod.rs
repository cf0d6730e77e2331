//! What variational inference changes in a program's target: draws from its guide, minibatches, and annealing.

mod divergence;
mod independence;
mod rows;
mod weights;

use stanlift_front::source::Span;
use stanlift_front::typed::{Program, Statement, StatementKind};

pub use self::divergence::Divergences;
pub use self::rows::Division;
pub use self::weights::Weights;

/// Why a program's target cannot be estimated as was asked.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{obstacle}")]
pub struct Unsuitable {
    /// What is in the way.
    pub obstacle: Obstacle,
    /// Where it is, if it is in the program.
    pub span: Option<Span>,
}

/// The kinds of [`Unsuitable`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message describes it and its fields")]
pub enum Obstacle {
    #[error("the program has no `guide` block")]
    NoGuide,
    #[error("the guide does not draw `{estimated}`, so its constraint cannot depend on `{drawn}`, which is drawn")]
    MovingConstraint { estimated: String, drawn: String },
    #[error("a minibatch divides a size, but `{0}` is no `int` of the data or the transformed data")]
    NoSuchSize(String),
    #[error("a minibatch must have between 1 and {total} rows, not {rows}")]
    BatchSize { rows: usize, total: i64 },
    #[error("no term of the target depends on `{0}`, so there is nothing to divide into minibatches")]
    NothingToDivide(String),
    #[error("this function is recursive, so its terms cannot be weighed")]
    Recursion,
    #[error("this cannot be computed on a minibatch: it may combine different rows, or use their number or order")]
    MixesRows,
    #[error(
        "this variable cannot be divided into minibatches: a size depends on the rows, other than as one dimension"
    )]
    IndivisibleVariable,
    #[error("this assignment cannot be made on a minibatch: it may carry a value from one row to another")]
    CarriesValue,
    #[error("this leaves a loop over the rows early, so the rows of a minibatch would not stand for the others")]
    LeavesLoop,
    #[error("this term is reached both for each row and for the whole model, so it has no one weight")]
    TwoWeights,
}

impl Obstacle {
    pub(crate) fn at(self, span: Span) -> Unsuitable {
        Unsuitable { obstacle: self, span: Some(span) }
    }

    /// What to try instead, if there is something to say.
    pub fn help(&self) -> Option<&'static str> {
        match self {
            Self::NoGuide => Some("write one, or choose an automatic guide"),
            Self::MixesRows => Some("what depends only on the data can be computed in `transformed data`"),
            Self::CarriesValue => Some("declare the variable inside the loop, or start it at 0 and only add to it"),
            _ => None,
        }
    }
}

impl From<Obstacle> for Unsuitable {
    fn from(obstacle: Obstacle) -> Self {
        Self { obstacle, span: None }
    }
}

/// Whether a statement of the `parameters` block declares one that the guide gives its value.
pub fn is_drawn(program: &Program, statement: &Statement) -> bool {
    matches!(&statement.kind, StatementKind::Declare(declaration) if program[declaration.variable].assigned)
}

//! What passes say of their work, for people who want to know why a model is fast or slow.

use crate::Origin;

/// One thing that a pass did, or could not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Remark {
    /// The place in the program that it is about.
    pub origin: Origin,
    /// What happened there.
    pub finding: Finding,
}

/// What a pass made of a loop. A *row* is one trip of a loop, or of a nest of loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Finding {
    /// A term's data were summed over its `rows` in advance, which left no loop.
    Summed { rows: usize },
    /// Of `rows` rows only `distinct` differ, so each of those runs once, with a weight.
    Merged { rows: usize, distinct: usize },
    /// A value is computed for its `distinct` arguments only, and looked up by each of `rows` rows.
    Shared { rows: usize, distinct: usize },
    /// A sum of the squares of `rows` linear forms became one of `squares`, by a QR factorisation.
    Collapsed { rows: usize, squares: usize },
    /// The `rows` were sorted into `parts` by a branch on data, and each part has a loop without it.
    Split { rows: usize, parts: usize },
    /// A sum over `columns` columns of data became a product of a matrix and a vector.
    Multiplied { rows: usize, columns: usize },
    /// What does not depend on earlier trips is computed before the loop, for all its `rows` at once.
    Lifted { rows: usize },
    /// The loop was not specialised.
    Unspecialised(Obstacle),
    /// The loop's trips run in pairs.
    Vectorised,
    /// The loop's trips run one at a time.
    Unvectorised(Obstacle),
}

/// Why a pass left a loop as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// A trip depends on an earlier one.
    Recurrence,
    /// An index, a size or a number of trips depends on parameters.
    Unpredictable,
    /// It prints, draws, or calls a kernel or a recursive function.
    Opaque,
    /// A check fails whatever the parameters are.
    Failing,
    /// It is past a budget of time, memory or code.
    TooLarge,
}

//! Proves that a target is a shared part plus a sum over the rows of one size, each of whose terms reads only its own
//! row. A minibatch of rows, scaled up, is then an unbiased estimate. What cannot be proved so is refused.

mod expression;
mod library;
mod statement;

use rustc_hash::{FxHashMap, FxHashSet};
use stanlift_front::source::Span;
use stanlift_front::typed::{FunctionId, Program, Statement, StatementKind, VariableId};

use super::{Obstacle, Unsuitable};

type Result<T> = std::result::Result<T, Unsuitable>;

/// How a value depends on the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Rows {
    /// Zero, or not yet set. It is shared, and also an empty sum.
    Zero,
    /// Not at all.
    Shared,
    /// It is their number.
    Count,
    /// It is the counter of a loop over them.
    Counter,
    /// Inside such a loop, on the present row alone.
    Present,
    /// They lie along this dimension, and each slice depends on its own row alone.
    Along(usize),
    /// Like `Along`, with two dimensions flattened into one, of which theirs varies `slowest` or else fastest.
    Flattened { slowest: bool },
    /// It is a sum of one term for each.
    Sum,
}

impl Rows {
    fn is_shared(self) -> bool {
        matches!(self, Self::Zero | Self::Shared)
    }

    /// Whether any function may be applied to it.
    fn is_plain(self) -> bool {
        self.is_shared() || self == Self::Present
    }

    /// That of any function of these plain values.
    fn of_plain(parts: &[Self]) -> Option<Self> {
        let result = if parts.contains(&Self::Present) { Self::Present } else { Self::Shared };
        parts.iter().all(|part| part.is_plain()).then_some(result)
    }

    /// That of a value which may be either.
    fn join(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Zero, either) | (either, Self::Zero) => Some(either),
            _ if self == other => Some(self),
            _ => Self::of_plain(&[self, other]),
        }
    }
}

/// How a program divides into rows.
#[derive(Clone, Debug, Default)]
pub struct Division {
    /// The variables of the program's blocks that have the rows as a dimension, and which dimension that is.
    pub axes: FxHashMap<VariableId, usize>,
    /// The variables that the target reads.
    pub read: FxHashSet<VariableId>,
    /// The terms that belong to rows.
    pub terms: FxHashSet<Span>,
}

impl Division {
    /// Divides a program, with its guide if it is `guided`, along the data variable `size`.
    pub fn of(program: &Program, size: VariableId, guided: bool) -> Result<Self> {
        let mut findings = Findings::default();
        let mut scope = Scope::new(program, &mut findings, false);
        for statement in program.data.iter().chain(&program.transformed_data) {
            let StatementKind::Declare(declaration) = &statement.kind else { continue };
            let rows = if declaration.variable == size { Some(Rows::Count) } else { scope.of_data(&declaration.ty) };
            scope.variables.extend(rows.map(|rows| (declaration.variable, rows)));
        }
        let guide = program.guide.as_ref().filter(|_| guided);
        let (learned, drawn) = guide.map_or((&[][..], &[][..]), |guide| (&guide.parameters, &guide.body));
        scope.settle(&[learned, &program.parameters, drawn, &program.transformed_parameters, &program.model])?;

        let axis = |(variable, rows)| if let Rows::Along(axis) = rows { Some((variable, axis)) } else { None };
        let axes = scope.variables.into_iter().filter_map(axis).collect();
        let terms = findings.terms.into_iter().filter_map(|(span, of_rows)| of_rows.then_some(span)).collect();
        Ok(Self { axes, read: findings.read, terms })
    }
}

/// What is learned across functions.
#[derive(Default)]
struct Findings {
    read: FxHashSet<VariableId>,
    /// Whether each term belongs to rows.
    terms: FxHashMap<Span, bool>,
    /// The result of each function, given its arguments and whether it is called for one row.
    calls: FxHashMap<(FunctionId, Vec<Rows>, bool), Rows>,
}

/// One function's body, or the program's blocks. A variable has the join of all that is ever assigned to it.
struct Scope<'p, 'f> {
    program: &'p Program,
    findings: &'f mut Findings,
    variables: FxHashMap<VariableId, Rows>,
    /// The variables that start afresh for each row.
    per_row: FxHashSet<VariableId>,
    returned: Rows,
    place: Place,
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// Whether this runs once for each row.
    in_row: bool,
    /// Whether `return` would leave a loop over the rows.
    in_row_loop: bool,
    /// Whether `break` would.
    breaks_row_loop: bool,
}

impl<'p, 'f> Scope<'p, 'f> {
    fn new(program: &'p Program, findings: &'f mut Findings, in_row: bool) -> Self {
        let (variables, per_row, place) =
            (FxHashMap::default(), FxHashSet::default(), Place { in_row, ..Place::default() });
        Self { program, findings, variables, per_row, returned: Rows::Zero, place }
    }

    /// Goes over the blocks until no variable changes, since a loop may read what it later assigns.
    fn settle(&mut self, blocks: &[&'p [Statement]]) -> Result<()> {
        loop {
            let before = self.variables.clone();
            blocks.iter().copied().flatten().try_for_each(|statement| self.statement(statement))?;
            if self.variables == before {
                return Ok(());
            }
        }
    }

    /// Notes a term of the target, or a container of them.
    fn term(&mut self, rows: Rows, span: Span) -> Result<()> {
        let of_rows = match rows {
            Rows::Zero if !self.place.in_row => return Ok(()),
            _ if rows.is_plain() => self.place.in_row,
            _ if self.place.in_row => return Err(Obstacle::MixesRows.at(span)),
            _ => true,
        };
        match self.findings.terms.insert(span, of_rows) {
            Some(earlier) if earlier != of_rows => Err(Obstacle::TwoWeights.at(span)),
            _ => Ok(()),
        }
    }
}

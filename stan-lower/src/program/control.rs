//! Control flow. The IR has no jumps, so a statement gives an int that says how it ended, and what follows tests it.
//! Where there is no `break`, `continue` or `return`, that int is a constant and leaves no trace.

use smallvec::smallvec;
use stanlift_front::limits::GROUP;
use stanlift_front::typed::{Expr, ExprKind, Statement, StatementKind, VariableId};
use stanlift_ir::{Bool, Int, Origin, Staged, Values};

use super::index::Selection;
use super::{Frame, syntax};
use crate::value::{Form, Tensor, Tree};

/// A condition, and what runs if it holds.
type Branch = (Expr, Statement);

const FELL_THROUGH: i64 = 0;
const CONTINUED: i64 = 1;
const BROKE: i64 = 2;
const RETURNED: i64 = 3;

impl<'a> Frame<'a> {
    /// Lowers statements that no jump leaves.
    pub fn run(&self, statements: &'a [Statement]) {
        self.block(statements);
    }

    /// Lowers the body of a function, and tells whether it met a `return`.
    pub(super) fn run_until_return(&self, body: &'a [Statement]) -> Bool<'a> {
        self.block(body).eq(RETURNED)
    }

    fn block(&self, statements: &'a [Statement]) -> Int<'a> {
        for (position, statement) in statements.iter().enumerate() {
            let guards: Vec<_> = statements[position..].iter().map_while(guard).collect();
            if !guards.is_empty() {
                return self
                    .chain(&Vec::from_iter(guards.iter().copied().flatten()), &statements[position + guards.len()..]);
            }
            let ending = self.statement(statement);
            if ending.known() != Some(FELL_THROUGH) {
                return ending.eq(FELL_THROUGH).branch(|| self.block(&statements[position + 1..]), || ending);
            }
        }
        self.cx.b.int(FELL_THROUGH)
    }

    fn statement(&self, statement: &'a Statement) -> Int<'a> {
        let b = self.cx.b;
        b.at(Origin(statement.span.start), || match &statement.kind {
            StatementKind::Block(body) | StatementKind::Profile(_, body) => self.block(body),
            StatementKind::If { branches, otherwise } => {
                self.chain(&Vec::from_iter(branches), otherwise.as_deref().map_or(&[], std::slice::from_ref))
            }
            StatementKind::While { condition, body } => self.repeat(body, || self.condition(condition), || {}),
            StatementKind::For { variable, lower, upper, body } => self.for_range(*variable, lower, upper, body),
            StatementKind::ForEach { variable, container, body } => self.for_each(*variable, container, body),
            StatementKind::Continue => b.int(CONTINUED),
            StatementKind::Break => b.int(BROKE),
            StatementKind::Return(value) => {
                if let (Some(value), Some(result)) = (value, &self.result) {
                    result.put(&self.evaluate(value));
                }
                b.int(RETURNED)
            }
            _ => {
                self.straight(statement);
                b.int(FELL_THROUGH)
            }
        })
    }

    /// Runs the first of `branches` whose condition holds, or else `otherwise`. Only a [`GROUP`] of them lie within
    /// one another, since passes recurse on the depth of regions.
    fn chain(&self, branches: &[&'a Branch], otherwise: &'a [Statement]) -> Int<'a> {
        let (b, mut groups) = (self.cx.b, branches.chunks(GROUP));
        let last = groups.next_back().unwrap_or_default();
        let (mut is_open, mut ending) = (b.bool(true), b.int(FELL_THROUGH));
        for group in groups {
            let outcome = |is_open: bool, ending: Int<'a>| smallvec![b.constant(is_open), ending.value()];
            let first = || self.first_of(group, &|it| outcome(false, it), &|| outcome(true, b.int(FELL_THROUGH)));
            let outcome = is_open.either(first, || outcome(false, ending));
            (is_open, ending) = (Bool::wrap(b, outcome[0]), Int::wrap(b, outcome[1]));
        }
        let outcome = |ending: Int<'a>| smallvec![ending.value()];
        let first = || self.first_of(last, &outcome, &|| outcome(self.block(otherwise)));
        Int::wrap(b, is_open.either(first, || outcome(ending))[0])
    }

    /// Gives `taken` of how the first branch whose condition holds ended, or else `otherwise`.
    fn first_of(
        &self,
        branches: &[&'a Branch],
        taken: &dyn Fn(Int<'a>) -> Values,
        otherwise: &dyn Fn() -> Values,
    ) -> Values {
        let [(condition, body), later @ ..] = branches else { return otherwise() };
        self.condition(condition).either(|| taken(self.statement(body)), || self.first_of(later, taken, otherwise))
    }

    /// A loop that runs `prepare` and `body` while `condition` holds and the body does not leave.
    fn repeat(&self, body: &'a Statement, condition: impl FnOnce() -> Bool<'a>, prepare: impl FnOnce()) -> Int<'a> {
        let b = self.cx.b;
        let returned = syntax::may_return(body).then(|| b.cell(b.bool(false)));
        b.while_loop(|| {
            let trip = || {
                prepare();
                let ending = self.statement(body);
                returned.inspect(|returned| returned.set(ending.eq(RETURNED)));
                ending.lt(BROKE)
            };
            condition().branch(trip, || b.bool(false)).value()
        });
        returned.map_or(b.int(FELL_THROUGH), |returned| returned.get().select(RETURNED, FELL_THROUGH))
    }

    /// A loop that calls `prepare` with 0, 1, … before each trip, while that is below `count`. Unless `count` is
    /// `invariant`, it is evaluated before every trip.
    fn counted(
        &self,
        body: &'a Statement,
        count: impl FnOnce() -> Int<'a>,
        invariant: bool,
        prepare: impl FnOnce(Int<'a>),
    ) -> Int<'a> {
        let b = self.cx.b;
        if invariant && !syntax::may_break(body) && !syntax::may_return(body) {
            count().times(|trip| {
                prepare(trip);
                self.statement(body);
            });
            return b.int(FELL_THROUGH);
        }
        let trips = b.cell(b.int(0));
        self.repeat(
            body,
            || trips.get().lt(count()),
            || {
                let trip = trips.get();
                trips.set(trip + 1);
                prepare(trip);
            },
        )
    }

    fn for_range(&self, variable: VariableId, lower: &'a Expr, upper: &'a Expr, body: &'a Statement) -> Int<'a> {
        let lower = self.int(lower);
        let invariant = syntax::is_invariant(self.program(), upper, body);
        self.counted(
            body,
            || self.int(upper) - lower + 1,
            invariant,
            |trip| self.bind(variable, (trip + lower).into(), false),
        )
    }

    fn for_each(&self, variable: VariableId, container: &'a Expr, body: &'a Statement) -> Int<'a> {
        let whole = match container.kind {
            // Each trip sees what earlier trips wrote to the variable.
            ExprKind::Variable(_) => self.evaluate(container),
            _ => self.evaluate(container).map(Tensor::snapshot),
        };
        let whole = match whole {
            // Stan goes along each row, though its manual says down each column.
            Tree::Leaf(matrix) if matrix.form == Form::Matrix && matrix.array_dims().is_empty() => {
                matrix.transposed().reshaped(Form::Vector, &[matrix.count()]).into()
            }
            other => other,
        };
        let varies = self.varies(container);
        self.counted(
            body,
            || whole.leaves()[0].dims[0],
            true,
            |trip| {
                let selection = Selection::element(trip);
                self.bind(variable, whole.map(|part| selection.read(part).snapshot()), varies);
            },
        )
    }
}

/// The branches of a statement such as `if (c) return x;`, after which the rest of a block is in effect the `else`.
fn guard(statement: &Statement) -> Option<&[Branch]> {
    let StatementKind::If { branches, otherwise: None } = &statement.kind else { return None };
    branches.iter().all(|(_, body)| syntax::always_jumps(body)).then_some(branches)
}

//! How expressions treat the rows.

use stanlift_front::source::Span;
use stanlift_front::typed::{Call, Callee, Expr, ExprKind, FunctionId, FunctionKind, Index, VariableId};
use stanlift_front::types::Type;

use super::{Obstacle, Result, Rows, Scope, library};
use crate::library::observations::{self, Grouping};

impl<'p> Scope<'p, '_> {
    pub(super) fn expression(&mut self, expr: &'p Expr) -> Result<Rows> {
        let mixes = || Obstacle::MixesRows.at(expr.span);
        let rows = match &expr.kind {
            ExprKind::Int(0) => Rows::Zero,
            ExprKind::Real(x) if *x == 0.0 => Rows::Zero,
            ExprKind::Variable(variable) => self.variable(*variable, expr.span)?,
            ExprKind::Call(call) => self.call(call, &expr.ty, expr.span)?,
            ExprKind::Promote(operand) => match self.expression(operand)? {
                Rows::Count => Rows::Sum,
                rows => rows,
            },
            ExprKind::Conditional { condition, then, otherwise } => {
                self.plain([&**condition])?;
                let arms = [self.expression(then)?, self.expression(otherwise)?];
                let is_exact = |rows: &Rows| !matches!(rows, Rows::Count | Rows::Counter) || arms[0] == arms[1];
                arms[0].join(arms[1]).filter(is_exact).ok_or_else(mixes)?
            }
            ExprKind::Index(container, indices) => {
                let whole = self.expression(container)?;
                self.index(whole, indices, expr.span)?
            }
            ExprKind::Target => return Err(mixes()),
            _ => self.plain(expr.operands())?,
        };
        if rows == Rows::Sum && self.place.in_row { Err(mixes()) } else { Ok(rows) }
    }

    /// That of any function of these expressions, which must be plain.
    pub(super) fn plain(&mut self, exprs: impl IntoIterator<Item = &'p Expr>) -> Result<Rows> {
        exprs.into_iter().try_fold(Rows::Shared, |others, expr| {
            Rows::of_plain(&[others, self.expression(expr)?]).ok_or(Obstacle::MixesRows.at(expr.span))
        })
    }

    pub(super) fn variable(&mut self, variable: VariableId, span: Span) -> Result<Rows> {
        self.findings.read.insert(variable);
        self.variables.get(&variable).copied().ok_or(Obstacle::IndivisibleVariable.at(span))
    }

    pub(super) fn index(&mut self, whole: Rows, indices: &'p [Index], span: Span) -> Result<Rows> {
        let mixes = || Obstacle::MixesRows.at(span);
        let dimension =
            |position| position - indices.iter().take(position).filter(|it| matches!(it, Index::Single(_))).count();
        let mut result = if let Rows::Along(axis) = whole { Rows::Along(dimension(axis)) } else { whole };
        let mut others = Rows::Shared;
        for (position, index) in indices.iter().enumerate() {
            let values = index.values().map(|value| self.expression(value)).collect::<Result<Vec<_>>>()?;
            match (whole == Rows::Along(position), index, &values[..]) {
                (true, Index::Single(_), [Rows::Counter]) => result = Rows::Present,
                (true, Index::Range(None, None), _) | (true, Index::Range(None, _), [Rows::Count]) => {}
                (true, Index::Range(Some(Expr { kind: ExprKind::Int(1), .. }), _), [_] | [_, Rows::Count]) => {}
                (true, ..) => return Err(mixes()),
                (false, Index::Multiple(_), [Rows::Along(0)]) if result.is_shared() => {
                    result = Rows::Along(dimension(position))
                }
                (false, ..) => others = Rows::of_plain(&[&values[..], &[others]].concat()).ok_or_else(mixes)?,
            }
        }
        match result {
            Rows::Zero | Rows::Along(_) | Rows::Sum if others.is_shared() => Ok(result),
            _ => Rows::of_plain(&[result, others]).ok_or_else(mixes),
        }
    }

    pub(super) fn call(&mut self, call: &'p Call, returns: &Type, span: Span) -> Result<Rows> {
        let each = call.arguments.iter().map(|argument| self.expression(argument)).collect::<Result<Vec<_>>>()?;
        let name = match &call.callee {
            Callee::Library(name) => name,
            Callee::User(function) => return self.invoke(*function, each),
        };
        let result = match name.rsplit_once('_').map(|(_, suffix)| suffix) {
            // These add to the target by themselves, and so would escape their weight.
            Some("jacobian") => Rows::of_plain(&each).filter(|_| !self.place.in_row),
            Some("lpdf" | "lpmf" | "lcdf" | "lccdf") => Rows::of_plain(&each).or_else(|| density(name, call, &each)),
            _ => {
                let operands: Vec<_> = each.into_iter().zip(call.arguments.iter().map(|it| &it.ty)).collect();
                library::apply(name, &operands, returns)
            }
        };
        result.ok_or(Obstacle::MixesRows.at(span))
    }

    fn invoke(&mut self, id: FunctionId, arguments: Vec<Rows>) -> Result<Rows> {
        let function = &self.program[id];
        let adds_terms = matches!(function.kind, FunctionKind::Lp | FunctionKind::Jacobian);
        if let Some(rows) = Rows::of_plain(&arguments).filter(|_| !adds_terms) {
            return Ok(rows);
        }
        if function.recursive {
            return Err(Obstacle::Recursion.at(function.span));
        }
        let key = (id, arguments, self.place.in_row);
        if let Some(&rows) = self.findings.calls.get(&key) {
            return Ok(rows);
        }
        let mut body = Scope::new(self.program, self.findings, self.place.in_row);
        body.variables.extend(function.arguments.iter().copied().zip(key.1.iter().copied()));
        body.settle(&[&function.body])?;
        let returned = body.returned;
        self.findings.calls.insert(key, returned);
        Ok(returned)
    }
}

/// A density is a sum over the rows if its observations are the rows, or parts of them.
fn density(name: &str, call: &Call, each: &[Rows]) -> Option<Rows> {
    let Grouping::Batched(batched) = observations::grouping(name, &call.arguments) else { return None };
    let observations = each[batched[0]];
    let fits = |(k, rows): (usize, &Rows)| if batched.contains(&k) { *rows == observations } else { rows.is_shared() };
    let are_rows = matches!(observations, Rows::Along(0) | Rows::Flattened { .. });
    (are_rows && each.iter().enumerate().all(fits)).then_some(Rows::Sum)
}

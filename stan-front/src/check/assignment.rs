//! Assignments, and what may stand on their left.

use std::collections::BTreeSet;

use super::{
    Checker,
    expression::{coerce, indexed_type, promote},
};
use crate::{
    error::{Error, ReadOnly, Result, Role},
    source::Span,
    syntax::ast::{self, ExprId, Operator},
    typed::{Access, Expr, ExprKind, Index, LValue, Origin, StatementKind, Unpacked, VariableId},
    types::Type,
    warning::WarningKind,
};

impl Unpacked {
    fn ty(&self) -> Type {
        match self {
            Unpacked::Place(place) => place.ty.clone(),
            Unpacked::Tuple(targets) => Type::Tuple(targets.iter().map(Unpacked::ty).collect()),
        }
    }
}

impl LValue {
    /// The variable and its tuple fields. Two places may overlap if one's key starts with the other's.
    fn key(&self) -> Vec<usize> {
        let fields = self.path.iter().filter_map(|step| if let Access::Field(k) = step { Some(*k) } else { None });
        std::iter::once(self.variable.index()).chain(fields).collect()
    }
}

/// The first of `variables` that `index` reads. Stan does not look between further square brackets.
fn first_read(index: &Expr, variables: &BTreeSet<VariableId>) -> Option<VariableId> {
    match &index.kind {
        ExprKind::Variable(id) => variables.get(id).copied(),
        ExprKind::Index(container, _) => first_read(container, variables),
        _ => index.operands().into_iter().find_map(|operand| first_read(operand, variables)),
    }
}

impl Checker<'_> {
    pub(super) fn assignment(&mut self, target: ExprId, value: ExprId, span: Span) -> Result<StatementKind> {
        let target = self.targets(target)?;
        self.check_independent(&target.places())?;
        let value = coerce(self.expression(value)?, &target.ty(), || Role::Assigned)?;
        Ok(match target {
            Unpacked::Tuple(targets) => StatementKind::Unpack { targets, value },
            Unpacked::Place(target) => {
                if target.path.is_empty() && matches!(value.kind, ExprKind::Variable(id) if id == target.variable) {
                    self.warn(WarningKind::SelfAssignment(self.program[target.variable].name.clone()), span);
                }
                StatementKind::Assign { target, value }
            }
        })
    }

    pub(super) fn compound_assignment(
        &mut self,
        target: ExprId,
        operator: Operator,
        value: ExprId,
        span: Span,
    ) -> Result<StatementKind> {
        let target = self.sole_place(target)?;
        let value = self.expression(value)?;
        let operands = vec![target.ty.clone(), value.ty.clone()];
        let elementwise_on_scalar =
            matches!(operator, Operator::EltMultiply | Operator::EltDivide) && target.ty.is_scalar();
        match self.library_overload(operator.function(), &operands) {
            Some(signature) if signature.returns == target.ty && !elementwise_on_scalar => {
                let value = promote(value, &signature.arguments[1]);
                Ok(StatementKind::CompoundAssign { target, operator: operator.function(), value })
            }
            _ => Err(Error::OperatorTypes { operator: format!("{}=", operator.symbol()), operands }.at(span)),
        }
    }

    /// A left side that is no tuple of places.
    pub(super) fn sole_place(&mut self, id: ExprId) -> Result<LValue> {
        let place = self.place_of(id)?;
        self.check_independent(&[&place]).map(|()| place)
    }

    fn targets(&mut self, id: ExprId) -> Result<Unpacked> {
        match &self.tree[id].kind {
            ast::ExprKind::Tuple(fields) => {
                fields.iter().map(|&field| self.targets(field)).collect::<Result<_>>().map(Unpacked::Tuple)
            }
            _ => self.place_of(id).map(Unpacked::Place),
        }
    }

    fn place_of(&mut self, id: ExprId) -> Result<LValue> {
        let ast::Expr { kind, span } = &self.tree[id];
        let span = *span;
        self.deeper(span, |checker| match kind {
            ast::ExprKind::Name => checker.whole_variable(span),
            ast::ExprKind::Field(tuple, field) => {
                let mut place = checker.place_of(*tuple)?;
                let (position, ty) = checker.field(&place.ty, *field)?;
                place.path.push(Access::Field(position));
                Ok(LValue { ty, span, ..place })
            }
            ast::ExprKind::Index(container, indices) => {
                let (mut place, indices) = (checker.place_of(*container)?, checker.indices(indices)?);
                let ty = indexed_type(&place.ty, &indices, span)?;
                match place.path.last_mut() {
                    Some(Access::Index(earlier)) if earlier.iter().all(|index| matches!(index, Index::Single(_))) => {
                        earlier.extend(indices);
                    }
                    Some(Access::Index(_)) => return Err(Error::NestedMultipleIndex.at(span)),
                    _ => place.path.push(Access::Index(indices)),
                }
                Ok(LValue { ty, span, ..place })
            }
            _ => Err(Error::NotAssignable.at(span)),
        })
    }

    fn whole_variable(&mut self, span: Span) -> Result<LValue> {
        let id = self.variable(span)?;
        let is_latent = self.place.in_guide && matches!(self.program[id].origin, Origin::Global(_));
        if is_latent {
            self.require_latent(id, span)?;
        }
        let variable = &mut self.program.variables[id.index()];
        let reason = match variable.origin {
            Origin::Argument { .. } => ReadOnly::Argument,
            Origin::Loop => ReadOnly::Loop,
            Origin::Global(block) if block != self.place.block && !is_latent => ReadOnly::Block(block),
            Origin::Global(_) | Origin::Local(_) => {
                variable.assigned = true;
                return Ok(LValue { variable: id, path: Vec::new(), ty: variable.ty.clone(), span });
            }
        };
        Err(Error::ReadOnly { name: variable.name.clone(), reason }.at(span))
    }

    /// Refuses a left side whose meaning would depend on the order in which its places are written.
    fn check_independent(&self, places: &[&LValue]) -> Result<()> {
        let name = |id: VariableId| self.program[id].name.clone();
        let mut keyed: Vec<_> = places.iter().map(|place| (place.key(), place)).collect();
        keyed.sort_by(|a, b| a.0.cmp(&b.0));
        if let Some([_, (_, place)]) = keyed.array_windows().find(|[a, b]| b.0.starts_with(&a.0)) {
            return Err(Error::AssignedTwice { name: name(place.variable) }.at(place.span));
        }
        let written = places.iter().map(|place| place.variable).collect();
        places.iter().flat_map(|place| place.index_values()).try_for_each(|index| {
            first_read(index, &written).map_or(Ok(()), |id| Err(Error::AssignedIndex { name: name(id) }.at(index.span)))
        })
    }
}

//! Expressions other than calls.

use super::{Checker, names};
use crate::{
    error::{Error, Fault, Permission, Result, Role},
    limits::Limit,
    source::Span,
    syntax::ast::{self, ExprId, Operator},
    typed::{Block, Expr, ExprKind, Index, Origin, VariableId},
    types::Type,
};

/// An expression without its span.
pub(super) type Typed = (ExprKind, Type);

/// `value` as a `ty`, to which it is known to promote.
pub(super) fn promote(value: Expr, ty: &Type) -> Expr {
    if value.ty == *ty {
        return value;
    }
    Expr { span: value.span, ty: ty.clone(), kind: ExprKind::Promote(Box::new(value)) }
}

/// `value` as a `ty`, if it promotes to one.
pub(super) fn coerce(value: Expr, ty: &Type, role: impl FnOnce() -> Role) -> Result<Expr> {
    match value.ty.promotion_cost(ty) {
        Some(_) => Ok(promote(value, ty)),
        None => Err(Error::Mismatch { role: role(), expected: ty.clone(), found: value.ty }.at(value.span)),
    }
}

pub(super) fn wrong_type(value: &Expr, role: Role, expected: &'static str) -> Fault {
    Error::WrongType { role, expected, found: value.ty.clone() }.at(value.span)
}

pub(super) fn types_of(values: &[Expr]) -> Vec<Type> {
    values.iter().map(|value| value.ty.clone()).collect()
}

/// The least type to which `first` and all of `values` promote.
fn common_type<'a>(first: Type, values: impl IntoIterator<Item = &'a Expr>) -> Result<Type> {
    values.into_iter().try_fold(first, |earlier, value| {
        earlier.join(&value.ty).ok_or_else(|| Error::NoCommonType { earlier, found: value.ty.clone() }.at(value.span))
    })
}

pub(super) fn promote_each(values: Vec<Expr>, types: &[Type]) -> Vec<Expr> {
    values.into_iter().zip(types).map(|(value, ty)| promote(value, ty)).collect()
}

fn promote_all(values: Vec<Expr>, ty: &Type) -> Vec<Expr> {
    values.into_iter().map(|value| promote(value, ty)).collect()
}

/// The type of a `container` after `indices`.
pub(super) fn indexed_type(container: &Type, indices: &[Index], span: Span) -> Result<Type> {
    use Type::*;
    let (element, dimensions) = container.unwrap_arrays();
    let (outer, inner) = indices.split_at(dimensions.min(indices.len()));
    let is_single = |index: &Index| matches!(index, Index::Single(_));
    let element = match (element, &inner.iter().map(is_single).collect::<Vec<_>>()[..]) {
        (_, []) => element.clone(),
        (Vector | RowVector | ComplexVector | ComplexRowVector, [false]) => element.clone(),
        (Vector | RowVector | ComplexVector | ComplexRowVector, [true]) => element.scalar(),
        (Matrix | ComplexMatrix, [false] | [false, false]) => element.clone(),
        (Matrix | ComplexMatrix, [true, true]) => element.scalar(),
        (Matrix, [true] | [true, false]) => RowVector,
        (Matrix, [false, true]) => Vector,
        (ComplexMatrix, [true] | [true, false]) => ComplexRowVector,
        (ComplexMatrix, [false, true]) => ComplexVector,
        _ => {
            let own = match element {
                Matrix | ComplexMatrix => 2,
                Vector | RowVector | ComplexVector | ComplexRowVector => 1,
                _ => 0,
            };
            let (ty, limit) = (container.clone(), dimensions + own);
            return Err(Error::TooManyIndices { ty, limit, found: indices.len() }.at(span));
        }
    };
    Ok(element.array(dimensions - outer.iter().filter(|index| is_single(index)).count()))
}

impl Checker<'_> {
    pub(super) fn expression(&mut self, id: ExprId) -> Result<Expr> {
        let span = self.tree[id].span;
        let (kind, ty) = self.deeper(span, |checker| checker.expression_kind(id, span))?;
        Limit::TypeDepth.require(ty.depth(), span)?;
        self.count_nodes(ty.field_count(), span)?;
        Ok(Expr { kind, ty, span })
    }

    fn expression_kind(&mut self, id: ExprId, span: Span) -> Result<Typed> {
        match &self.tree[id].kind {
            ast::ExprKind::Int => {
                let value = self.digits(span).parse().map_err(|_| Error::IntegerTooLarge.at(span))?;
                Ok((ExprKind::Int(value), Type::Int))
            }
            ast::ExprKind::Real => Ok((ExprKind::Real(self.real(span)), Type::Real)),
            ast::ExprKind::Imaginary => Ok((ExprKind::Imaginary(self.real(span)), Type::Complex)),
            ast::ExprKind::Name => self.read(span),
            ast::ExprKind::Target => {
                self.require(Permission::UseTarget, "target()", span).map(|()| (ExprKind::Target, Type::Real))
            }
            ast::ExprKind::Call(call) => self.value_call(call, span),
            ast::ExprKind::Unary(operator, operand) => self.operation(*operator, &[*operand], span),
            ast::ExprKind::Binary(Operator::Add | Operator::Subtract, _) => self.sum(id),
            ast::ExprKind::Binary(operator, operands) => self.operation(*operator, operands, span),
            ast::ExprKind::And(left, right) => self.logical(ExprKind::And, *left, *right),
            ast::ExprKind::Or(left, right) => self.logical(ExprKind::Or, *left, *right),
            ast::ExprKind::Conditional(condition, then, otherwise) => self.conditional(*condition, *then, *otherwise),
            ast::ExprKind::Index(container, indices) => self.indexing(*container, indices, span),
            ast::ExprKind::Field(tuple, field) => self.projection(*tuple, *field),
            ast::ExprKind::Array(elements) => self.array(elements),
            ast::ExprKind::Row(elements) => self.row(elements),
            ast::ExprKind::Tuple(fields) => self.expressions(fields).map(|fields| {
                let ty = Type::Tuple(types_of(&fields).into());
                (ExprKind::Tuple(fields), ty)
            }),
            ast::ExprKind::Parenthesised(inner) => self.expression(*inner).map(|inner| (inner.kind, inner.ty)),
        }
    }

    pub(super) fn expressions(&mut self, ids: &[ExprId]) -> Result<Vec<Expr>> {
        let mut values = Vec::with_capacity(ids.len());
        for &id in ids {
            values.push(self.expression(id)?);
        }
        Ok(values)
    }

    pub(super) fn integer(&mut self, id: ExprId, role: Role) -> Result<Expr> {
        let value = self.expression(id)?;
        if value.ty == Type::Int { Ok(value) } else { Err(wrong_type(&value, role, "an integer")) }
    }

    fn digits(&self, literal: Span) -> String {
        self.text(literal).replace(['_', 'i'], "")
    }

    fn real(&self, literal: Span) -> f64 {
        self.digits(literal).parse().expect("the lexer admits only decimal numbers")
    }

    /// The variable that the name at `span` refers to.
    pub(super) fn variable(&mut self, span: Span) -> Result<VariableId> {
        let name = self.text(span);
        if let Some(&variable) = self.visible.get(name) {
            return Ok(variable);
        }
        let similar = names::similar(name, self.declared.iter().copied());
        let error = if similar.is_none() && self.is_function(name) {
            Error::FunctionAsValue { name: name.to_owned() }
        } else {
            Error::UnknownVariable { name: name.to_owned(), similar }
        };
        Err(error.at(span))
    }

    fn read(&mut self, span: Span) -> Result<Typed> {
        let id = self.variable(span)?;
        let variable = &self.program[id];
        if self.place.in_global_size && matches!(variable.origin, Origin::Global(block) if block >= Block::Parameters) {
            return Err(Error::SizeNotData { name: variable.name.clone() }.at(span));
        }
        self.place.initialising.take_if(|initialising| *initialising == id);
        Ok((ExprKind::Variable(id), variable.ty.clone()))
    }

    fn condition(&mut self, id: ExprId) -> Result<Box<Expr>> {
        self.integer(id, Role::Condition).map(Box::new)
    }

    fn logical(&mut self, build: fn(Box<Expr>, Box<Expr>) -> ExprKind, left: ExprId, right: ExprId) -> Result<Typed> {
        Ok((build(self.condition(left)?, self.condition(right)?), Type::Int))
    }

    fn conditional(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Result<Typed> {
        let condition = self.condition(condition)?;
        let (then, otherwise) = (self.expression(then)?, self.expression(otherwise)?);
        let ty = common_type(then.ty.clone(), [&otherwise])?;
        let [then, otherwise] = [then, otherwise].map(|arm| Box::new(promote(arm, &ty)));
        Ok((ExprKind::Conditional { condition, then, otherwise }, ty))
    }

    fn indexing(&mut self, container: ExprId, indices: &[ast::Index], span: Span) -> Result<Typed> {
        let (container, indices) = (self.expression(container)?, self.indices(indices)?);
        let ty = indexed_type(&container.ty, &indices, span)?;
        Ok((ExprKind::Index(Box::new(container), indices), ty))
    }

    pub(super) fn indices(&mut self, indices: &[ast::Index]) -> Result<Vec<Index>> {
        indices.iter().map(|index| self.index(index)).collect()
    }

    fn index(&mut self, index: &ast::Index) -> Result<Index> {
        match *index {
            ast::Index::Value(id) => {
                let value = self.expression(id)?;
                match value.ty.unwrap_arrays() {
                    (Type::Int, 0) => Ok(Index::Single(value)),
                    (Type::Int, 1) => Ok(Index::Multiple(value)),
                    _ => Err(wrong_type(&value, Role::Index, "an integer, an array of integers or a range")),
                }
            }
            ast::Index::Range((lower, upper)) => {
                let mut end = |id: Option<ExprId>| id.map(|id| self.integer(id, Role::RangeEnd)).transpose();
                Ok(Index::Range(end(lower)?, end(upper)?))
            }
        }
    }

    fn projection(&mut self, tuple: ExprId, field: Span) -> Result<Typed> {
        let tuple = self.expression(tuple)?;
        let (position, ty) = self.field(&tuple.ty, field)?;
        Ok((ExprKind::Field(Box::new(tuple), position), ty))
    }

    /// The position and type of the field that `.N`, at `span`, names in a `ty`.
    pub(super) fn field(&self, ty: &Type, span: Span) -> Result<(usize, Type)> {
        let field = self.digits(span);
        match (ty, field[".".len()..].parse::<usize>()) {
            (Type::Tuple(fields), Ok(number)) if (1..=fields.len()).contains(&number) => {
                Ok((number - 1, fields[number - 1].clone()))
            }
            _ => Err(Error::NoSuchField { ty: ty.clone(), field }.at(span)),
        }
    }

    fn array(&mut self, elements: &[ExprId]) -> Result<Typed> {
        let elements = self.expressions(elements)?;
        let ty = common_type(elements[0].ty.clone(), &elements)?;
        Ok((ExprKind::Array(promote_all(elements, &ty)), ty.array(1)))
    }

    fn row(&mut self, elements: &[ExprId]) -> Result<Typed> {
        let elements = self.expressions(elements)?;
        let least = match elements.first() {
            Some(Expr { ty: Type::RowVector | Type::ComplexRowVector, .. }) => Type::RowVector,
            Some(first) if !first.ty.is_scalar() => {
                return Err(wrong_type(first, Role::RowElement, "a number or a row vector"));
            }
            _ => Type::Real,
        };
        let element = common_type(least, &elements)?;
        let elements = promote_all(elements, &element);
        Ok(match element {
            Type::Real => (ExprKind::RowVector(elements), Type::RowVector),
            Type::Complex => (ExprKind::RowVector(elements), Type::ComplexRowVector),
            Type::RowVector => (ExprKind::Matrix(elements), Type::Matrix),
            _ => (ExprKind::Matrix(elements), Type::ComplexMatrix),
        })
    }
}

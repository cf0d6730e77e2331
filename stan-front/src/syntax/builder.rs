//! The grammar's actions: they fill the tree, and refuse what the grammar admits only to explain it.

use super::ast::{
    BoundKind, Expr, ExprId, ExprKind, Function, Operator, Statement, StatementId, StatementKind, Tree, TypeName,
};
use crate::{
    error::{Error, Fault, GuideFault, Result},
    limits::Limit,
    source::{SourceMap, Span},
    typed::{Block, Constraint, SizedType, Structure},
    types::Type,
};

pub(crate) struct Builder<'a> {
    sources: &'a SourceMap,
    tree: Tree,
}

impl<'a> Builder<'a> {
    pub(super) fn new(sources: &'a SourceMap) -> Self {
        Builder { sources, tree: Tree::default() }
    }

    pub(super) fn finish(self) -> Tree {
        self.tree
    }

    fn text(&self, span: Span) -> String {
        self.sources.text(span).to_owned()
    }

    pub(super) fn unquoted(&self, string: Span) -> String {
        self.sources.text(string).trim_matches('"').to_owned()
    }

    pub(super) fn open_block(&self, block: Block, header: Span) -> Result<Block> {
        let has_guide = self.tree.guide_parameters.is_some() || self.tree.guide.is_some();
        match self.tree.blocks.last() {
            _ if has_guide && block != Block::GeneratedQuantities => Err(Error::from(GuideFault::Order).at(header)),
            Some(&(after, _)) if after >= block => Err(Error::BlockOutOfOrder { block, after }.at(header)),
            _ => Ok(block),
        }
    }

    pub(super) fn block(&mut self, block: Block, body: Vec<StatementId>) {
        self.tree.blocks.push((block, body));
    }

    pub(super) fn guide_block(&mut self, is_parameters: bool, body: Vec<StatementId>, header: Span) -> Result<()> {
        let is_late = self.tree.guide.is_some();
        let block = if is_parameters { &mut self.tree.guide_parameters } else { &mut self.tree.guide };
        match block.replace((body, header)).is_some() || is_late {
            true => Err(Error::from(GuideFault::Order).at(header)),
            false => Ok(()),
        }
    }

    pub(super) fn function(&mut self, function: Function) {
        self.tree.functions.push(function);
    }

    pub(super) fn statement(&mut self, kind: StatementKind, span: Span) -> StatementId {
        self.tree.statements.push(Statement { kind, span });
        StatementId(self.tree.statements.len() as u32 - 1)
    }

    pub(super) fn expression(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.tree.expressions.push(Expr { kind, span });
        ExprId(self.tree.expressions.len() as u32 - 1)
    }

    /// An expression that starts with `first` and ends with `last`.
    pub(super) fn joining(&mut self, kind: ExprKind, first: ExprId, last: ExprId) -> ExprId {
        self.expression(kind, self.tree[first].span.to(self.tree[last].span))
    }

    pub(super) fn binary(&mut self, left: ExprId, operator: Operator, right: ExprId) -> ExprId {
        self.joining(ExprKind::Binary(operator, [left, right]), left, right)
    }

    /// The statement `expression;`, which must be a call.
    pub(super) fn expression_statement(&mut self, expression: ExprId) -> Result<StatementKind> {
        let Expr { kind, span } = &mut self.tree.expressions[expression.0 as usize];
        let span = *span;
        match std::mem::replace(kind, ExprKind::Name) {
            ExprKind::Call(call) => Ok(StatementKind::Call(call)),
            _ if self.sources.text(span).contains("<-") => Err(Error::ArrowAssignment.at(span)),
            _ => Err(Error::UnusedExpression.at(span)),
        }
    }

    pub(super) fn old_array_declaration(&self, element: Span, name: Span, sizes: Span) -> Fault {
        let rewritten = format!("array{} {} {}", self.text(sizes), self.text(element), self.text(name));
        Error::OldArraySyntax { rewritten }.at(name.to(sizes))
    }

    pub(super) fn array_type(sizes: Vec<ExprId>, element: SizedType<ExprId>, span: Span) -> Result<SizedType<ExprId>> {
        Limit::TypeDepth.require(sizes.len() + element.unsized_type().depth(), span)?;
        Ok(sizes.into_iter().rfold(element, |element, size| SizedType::Array(size, Box::new(element))))
    }

    pub(super) fn unsized_array(dimensions: usize, element: Type, span: Span) -> Result<Type> {
        Limit::TypeDepth.require(dimensions + element.depth(), span).map(|()| element.array(dimensions))
    }

    pub(super) fn tuple_type(fields: Vec<SizedType<ExprId>>, span: Span) -> Result<SizedType<ExprId>> {
        let tuple = SizedType::Tuple(fields);
        Limit::TypeDepth.require(tuple.unsized_type().depth(), span).map(|()| tuple)
    }

    pub(super) fn unsized_tuple(fields: Vec<Type>, span: Span) -> Result<Type> {
        let tuple = Type::Tuple(fields.into());
        Limit::TypeDepth.require(tuple.depth(), span).map(|()| tuple)
    }

    pub(super) fn unsized_type(&self, name: TypeName, keyword: Span) -> Result<Type> {
        Ok(match name {
            TypeName::Int => Type::Int,
            TypeName::Real => Type::Real,
            TypeName::Complex => Type::Complex,
            TypeName::Vector => Type::Vector,
            TypeName::RowVector => Type::RowVector,
            TypeName::Matrix => Type::Matrix,
            TypeName::ComplexVector => Type::ComplexVector,
            TypeName::ComplexRowVector => Type::ComplexRowVector,
            TypeName::ComplexMatrix => Type::ComplexMatrix,
            TypeName::Structured(_) => return Err(Error::ConstrainedArgument { name: self.text(keyword) }.at(keyword)),
        })
    }

    /// The type `keyword<bounds>[sizes]`.
    pub(super) fn sized_type(
        &self,
        name: TypeName,
        keyword: Span,
        bounds: &[(BoundKind, ExprId)],
        sizes: &[ExprId],
        span: Span,
    ) -> Result<SizedType<ExprId>> {
        use Structure::*;
        let constraint = match (name, constraint(bounds).ok_or_else(|| Error::ConflictingBounds.at(span))?) {
            (TypeName::Structured(structure), Constraint::None) => Constraint::Structured(structure),
            (TypeName::Real | TypeName::Vector | TypeName::RowVector | TypeName::Matrix, constraint)
            | (TypeName::Int, constraint @ Constraint::Bounds { .. })
            | (_, constraint @ Constraint::None) => constraint,
            _ => return Err(Error::UnsupportedBounds { name: self.text(keyword) }.at(span)),
        };
        let (ty, expected) = match name {
            TypeName::Int => (sizes.is_empty().then_some(SizedType::Int(constraint)), "no size"),
            TypeName::Real => (sizes.is_empty().then_some(SizedType::Real(constraint)), "no size"),
            TypeName::Complex => (sizes.is_empty().then_some(SizedType::Complex), "no size"),
            TypeName::Vector
            | TypeName::Structured(Ordered | PositiveOrdered | Simplex | UnitVector | SumToZeroVector) => {
                with_size(sizes, |size| SizedType::Vector(constraint, size))
            }
            TypeName::RowVector => with_size(sizes, |size| SizedType::RowVector(constraint, size)),
            TypeName::ComplexVector => with_size(sizes, SizedType::ComplexVector),
            TypeName::ComplexRowVector => with_size(sizes, SizedType::ComplexRowVector),
            TypeName::Structured(square @ (CholeskyFactorCorr | CholeskyFactorCov | CorrMatrix | CovMatrix))
                if square != CholeskyFactorCov || sizes.len() < 2 =>
            {
                with_size(sizes, |size| SizedType::Matrix(constraint, size, size))
            }
            TypeName::Matrix | TypeName::Structured(_) => {
                with_two_sizes(sizes, |rows, columns| SizedType::Matrix(constraint, rows, columns))
            }
            TypeName::ComplexMatrix => with_two_sizes(sizes, SizedType::ComplexMatrix),
        };
        ty.ok_or_else(|| Error::WrongSizeCount { name: self.text(keyword), expected }.at(span))
    }
}

/// The type, if the number of sizes is right, and what it takes.
type Attempt = (Option<SizedType<ExprId>>, &'static str);

fn with_size(sizes: &[ExprId], build: impl FnOnce(ExprId) -> SizedType<ExprId>) -> Attempt {
    (sizes.as_array().map(|&[size]| build(size)), "one size, in square brackets")
}

fn with_two_sizes(sizes: &[ExprId], build: impl FnOnce(ExprId, ExprId) -> SizedType<ExprId>) -> Attempt {
    (sizes.as_array().map(|&[rows, columns]| build(rows, columns)), "two sizes, as in `[rows, columns]`")
}

/// The constraint that `bounds` state, unless one repeats or they mix the two families.
fn constraint(bounds: &[(BoundKind, ExprId)]) -> Option<Constraint<ExprId>> {
    let mut slots = [None; 4];
    for &(kind, value) in bounds {
        if slots[kind as usize].replace(value).is_some() {
            return None;
        }
    }
    match slots {
        [None, None, None, None] => Some(Constraint::None),
        [lower, upper, None, None] => Some(Constraint::Bounds { lower, upper }),
        [None, None, offset, multiplier] => Some(Constraint::Affine { offset, multiplier }),
        _ => None,
    }
}

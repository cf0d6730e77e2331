//! Declarations, and statements that do not jump.

use stanlift_front::source::Span;
use stanlift_front::typed::{Declaration, SizedType, Statement, StatementKind};
use stanlift_front::types::Type;
use stanlift_ir::Severity;

use super::Frame;
use crate::context::Context;
use crate::value::{Form, Kind, Shape, Tensor, Tree};

impl<'a> Frame<'a> {
    /// Lowers any statement but a jump, a branch, a loop or a block.
    pub(super) fn straight(&self, statement: &'a Statement) {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Declare(declaration) => {
                let shape = self.declared_shape(declaration, span);
                self.declare(declaration, &shape, span);
            }
            StatementKind::Assign { target, value } => self.assign(target, value),
            StatementKind::Unpack { targets, value } => self.unpack(targets, &self.evaluate(value)),
            StatementKind::CompoundAssign { target, operator, value } => self.compound_assign(target, operator, value),
            StatementKind::TargetIncrement(terms) => self.cx.target.add(self.term(terms)),
            StatementKind::JacobianIncrement(terms) if self.cx.jacobian => {
                self.cx.target.add(self.handler().jacobian(self, terms))
            }
            StatementKind::JacobianIncrement(_) => {}
            StatementKind::Tilde(tilde) => self.tilde(tilde, span),
            StatementKind::Draw(draw) => self.cx.target.add(self.handler().draw(self, draw, span)),
            StatementKind::Call(call) => _ = self.call(call, &Type::Void, span),
            StatementKind::Print(items) => self.print(items, span),
            StatementKind::Reject(items) => self.stop(Severity::Reject, items, span),
            StatementKind::FatalError(items) => self.stop(Severity::Fatal, items, span),
            _ => unreachable!("control flow is lowered by `statement`"),
        }
    }

    /// Evaluates and checks the sizes in a declaration.
    pub fn declared_shape(&self, declaration: &'a Declaration, span: Span) -> Tree<Shape<'a>> {
        self.shape(self.cx.about(&self.program()[declaration.variable].name, span), &declaration.ty)
    }

    fn shape(&self, cx: Context<'a>, ty: &'a SizedType) -> Tree<Shape<'a>> {
        let size = |expr| cx.checked_size("a declared size", self.int(expr));
        let leaf = |kind, form, dims: &[_]| Tree::Leaf(Shape::new(cx.b, kind, form, dims));
        match ty {
            SizedType::Int(_) => leaf(Kind::Int, Form::Scalar, &[]),
            SizedType::Real(_) => leaf(Kind::Real, Form::Scalar, &[]),
            SizedType::Complex => leaf(Kind::Complex, Form::Scalar, &[]),
            SizedType::Vector(_, len) => leaf(Kind::Real, Form::Vector, &[size(len)]),
            SizedType::RowVector(_, len) => leaf(Kind::Real, Form::RowVector, &[size(len)]),
            SizedType::Matrix(_, rows, cols) => leaf(Kind::Real, Form::Matrix, &[size(rows), size(cols)]),
            SizedType::ComplexVector(len) => leaf(Kind::Complex, Form::Vector, &[size(len)]),
            SizedType::ComplexRowVector(len) => leaf(Kind::Complex, Form::RowVector, &[size(len)]),
            SizedType::ComplexMatrix(rows, cols) => leaf(Kind::Complex, Form::Matrix, &[size(rows), size(cols)]),
            SizedType::Array(len, element) => {
                let len = size(len);
                self.shape(cx, element).map(|element| element.in_array(&[len]))
            }
            SizedType::Tuple(fields) => Tree::Tuple(fields.iter().map(|field| self.shape(cx, field)).collect()),
        }
    }

    /// Brings a variable of this shape into scope. Its constraints are not checked here.
    pub fn declare(&self, declaration: &'a Declaration, shape: &Tree<Shape<'a>>, span: Span) {
        let variable = &self.program()[declaration.variable];
        let cx = self.cx.about(&variable.name, span);
        shape.leaves().into_iter().for_each(|part| cx.require_room(part));
        let value = match &declaration.value {
            None => shape.map(|shape| match shape.kind {
                Kind::Int => Tensor::filled(shape.clone(), cx.b.int(i32::MIN.into())),
                _ => Tensor::filled(shape.clone(), cx.b.real(f64::NAN)),
            }),
            Some(initial) => shape.zip(&self.evaluate(initial), |shape, initial| {
                cx.require_same_sizes(("the declaration", shape), ("its initial value", initial));
                // The declared sizes are the likelier to be constants.
                let initial = initial.resized(shape.clone());
                if variable.assigned { initial.copied() } else { initial.snapshot() }
            }),
        };
        let value = if variable.assigned { value.map(|part| part.clone().reassignable()) } else { value };
        self.bind(declaration.variable, value, self.locals_vary);
    }
}

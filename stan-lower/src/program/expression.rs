//! Expressions.

use stanlift_front::source::Span;
use stanlift_front::typed::{self, Callee, Expr, ExprKind};
use stanlift_front::types::Type;
use stanlift_ir::{Bool, Int, Table};

use super::syntax::{self, is_density};
use super::{Frame, invoke};
use crate::context::Context;
use crate::library::{self, Call, Operand};
use crate::value::{Complex, Form, Shape, Slot, Tensor, Tree, Val};

impl<'a> Frame<'a> {
    /// The value of an expression. A container may be lazy, and so see later assignments to the variables in it.
    pub fn evaluate(&self, expr: &'a Expr) -> Val<'a> {
        let b = self.cx.b;
        match &expr.kind {
            ExprKind::Int(n) => b.int((*n).into()).into(),
            ExprKind::Real(x) => b.real(*x).into(),
            ExprKind::Imaginary(x) => Complex { re: b.real(0.0), im: b.real(*x) }.into(),
            ExprKind::Variable(variable) => {
                self.binding(*variable).value.map(|part| if part.is_scalar() { part.snapshot() } else { part.clone() })
            }
            ExprKind::Function(_) => unreachable!("a function is only ever an argument"),
            ExprKind::Call(call) => self.call(call, &expr.ty, expr.span),
            ExprKind::Promote(operand) => self.promote(&self.evaluate(operand), &expr.ty),
            ExprKind::And(x, y) => self.condition(x).branch(|| self.condition(y), || b.bool(false)).into(),
            ExprKind::Or(x, y) => self.condition(x).branch(|| b.bool(true), || self.condition(y)).into(),
            ExprKind::Conditional { condition, then, otherwise } => self.choose(condition, then, otherwise),
            ExprKind::Index(container, indices) => self.index(container, indices, expr.span),
            ExprKind::Field(tuple, field) => self.evaluate(tuple).fields()[*field].clone(),
            ExprKind::Array(items) => self.stack(expr, items, None),
            ExprKind::RowVector(items) => self.stack(expr, items, Some(Form::RowVector)),
            ExprKind::Matrix(items) => self.stack(expr, items, Some(Form::Matrix)),
            ExprKind::Tuple(fields) => Tree::Tuple(fields.iter().map(|field| self.evaluate(field)).collect()),
            ExprKind::Target => self.cx.target.get().into(),
        }
    }

    /// The value of an expression that is no tuple.
    pub fn tensor(&self, expr: &'a Expr) -> Tensor<'a> {
        self.evaluate(expr).leaf().clone()
    }

    /// The value of an `int` expression.
    pub fn int(&self, expr: &'a Expr) -> Int<'a> {
        self.tensor(expr).number().int()
    }

    pub(super) fn condition(&self, expr: &'a Expr) -> Bool<'a> {
        self.int(expr).ne(0)
    }

    /// `value` with its numbers widened to those of `ty`.
    pub(super) fn promote(&self, value: &Val<'a>, ty: &Type) -> Val<'a> {
        let b = self.cx.b;
        value.zip(&Shape::of_type(b, ty, &mut || b.int(0)), |part, shape| part.promoted(shape.kind))
    }

    pub(super) fn operand(&self, expr: &'a Expr) -> Operand<'a> {
        Operand { value: self.evaluate(expr), varies: self.varies(expr) }
    }

    pub(super) fn call(&self, call: &'a typed::Call, returns: &'a Type, span: Span) -> Val<'a> {
        let function = |arg: &Expr| if let ExprKind::Function(id) = arg.kind { Some(id) } else { None };
        let functions: Vec<_> = call.arguments.iter().filter_map(function).collect();
        // Asking `varies` of every operator's operands would take quadratic time in a long sum.
        let ignores_variation =
            matches!(&call.callee, Callee::Library(name) if functions.is_empty() && !heeds_variation(name));
        let args = call.arguments.iter().filter(|arg| function(arg).is_none()).map(|arg| match ignores_variation {
            true => Operand { value: self.evaluate(arg), varies: true },
            false => self.operand(arg),
        });
        let cx = self.cx.about("", span);
        self.apply(&call.callee, call.normalised, Call { cx, args: args.collect(), functions, returns })
    }

    /// Calls a library function or a user's.
    pub(super) fn apply(&self, callee: &'a Callee, normalised: bool, call: Call<'a>) -> Val<'a> {
        let name = syntax::name(self.program(), callee);
        // The function that `reduce_sum` is given may be a density.
        let is_density = is_density(name) || !call.functions.is_empty();
        let drop_constants = call.drop_constants && !(normalised && is_density);
        let cx = Context { subject: name, drop_constants, ..call.cx };
        match callee {
            Callee::Library(name) => {
                let value = library::lower(name, &Call { cx, ..call });
                value.leaves().into_iter().for_each(|part| cx.require_room(part));
                value
            }
            Callee::User(id) => invoke(cx, *id, call.args),
        }
    }

    fn choose(&self, condition: &'a Expr, then: &'a Expr, otherwise: &'a Expr) -> Val<'a> {
        let condition = self.condition(condition);
        if let Some(known) = condition.known() {
            return self.evaluate(if known { then } else { otherwise });
        }
        if then.ty == Type::Int {
            return condition.branch(|| self.int(then), || self.int(otherwise)).into();
        }
        let slot = Slot::new(self.cx.b, &then.ty);
        condition.when_else(|| slot.put(&self.evaluate(then)), || slot.put(&self.evaluate(otherwise)));
        slot.get()
    }

    /// A container literal: `items` along a new first dimension, in the given form or else in an array.
    fn stack(&self, literal: &'a Expr, items: &'a [Expr], form: Option<Form>) -> Val<'a> {
        let (b, cx) = (self.cx.b, self.cx.about("", literal.span));
        let items: Vec<Val> = items.iter().map(|item| self.evaluate(item)).collect();
        let Some(first) = items.first() else {
            return Shape::of_type(b, &literal.ty, &mut || b.int(0)).map(|shape| Tensor::allocate(shape.clone()));
        };
        let shape =
            first.map(|part| Shape { form: form.unwrap_or(part.form), ..part.in_array(&[b.int(items.len() as i64)]) });
        if let Some(known) = in_one_table(literal, &items, &shape) {
            return known.into();
        }
        let stacked = shape.map(|shape| Tensor::allocate(shape.clone()));
        for (position, item) in (0..).zip(&items) {
            first.zip(item, |first, part| cx.require_same_sizes(("the first element", first), ("a later one", part)));
            stacked.zip(item, |whole, part| {
                part.for_each(|index| whole.set(&[&[b.int(position)], index].concat(), part.at(index)));
            });
        }
        stacked
    }
}

/// The value of a container literal, if its `items` are known and have the same sizes. A container of the data is not
/// copied while compiling, since it may be large.
fn in_one_table<'a>(literal: &Expr, items: &[Val<'a>], shape: &Tree<Shape<'a>>) -> Option<Tensor<'a>> {
    let (Tree::Leaf(shape), Tree::Leaf(first)) = (shape, &items[0]) else { return None };
    let is_small = |part: &&Expr| part.ty.is_scalar() || !matches!(part.kind, ExprKind::Variable(_));
    if !first.is_scalar() && !syntax::subexpressions([literal]).iter().all(is_small) {
        return None;
    }
    let mut words = Vec::new();
    for item in items.iter().map(Tree::leaf) {
        let is_alike = item.dims.iter().map(|size| size.known()).eq(first.dims.iter().map(|size| size.known()));
        words.extend(item.table().filter(|_| is_alike)?.words());
    }
    let table = Table::new(shape.kind.element(), words);
    Some(match literal.kind {
        // Its rows lie one after another, as the columns of its transpose do.
        ExprKind::Matrix(_) => {
            Tensor::in_table(Shape { dims: shape.dims.iter().rev().copied().collect(), ..*shape }, table).transposed()
        }
        _ => Tensor::in_table(shape.clone(), table),
    })
}

/// Whether a library function acts on which of its arguments vary: to drop terms, or to break a tie.
fn heeds_variation(name: &str) -> bool {
    is_density(name) || matches!(name, "fmax" | "fmin")
}

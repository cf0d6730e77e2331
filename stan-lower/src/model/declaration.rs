//! The declarations at the top level of a block, and their constraints.

use stanlift_front::source::Span;
use stanlift_front::typed::{Constraint, Declaration, Expr, Statement, StatementKind, VariableId};
use stanlift_ir::{Cell, Int, Origin, Real};

use crate::context::Context;
use crate::library::transforms::{self, Free, Transform};
use crate::program::Frame;
use crate::program::syntax::constraints;
use crate::value::{Shape, Tensor, Tree, Val};

/// A declaration in its place.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub declaration: &'a Declaration,
    pub span: Span,
}

/// The declarations of a block that are not inside another statement.
pub fn declarations(block: &[Statement]) -> impl Iterator<Item = Declared<'_>> {
    block.iter().filter_map(Declared::new)
}

impl<'a> Declared<'a> {
    pub fn new(statement: &'a Statement) -> Option<Self> {
        let StatementKind::Declare(declaration) = &statement.kind else { return None };
        Some(Self { declaration, span: statement.span })
    }

    pub fn variable(self) -> VariableId {
        self.declaration.variable
    }

    /// The context of messages about the variable.
    pub fn context(self, frame: &Frame<'a>) -> Context<'a> {
        frame.cx.about(&frame.cx.unit.program[self.variable()].name, self.span)
    }

    /// Attributes to the declaration the loops that `build` makes.
    pub fn at<T>(self, frame: &Frame<'a>, build: impl FnOnce() -> T) -> T {
        frame.cx.b.at(Origin(self.span.start), build)
    }

    /// Evaluates and checks its sizes.
    pub fn shape(self, frame: &Frame<'a>) -> Tree<Shape<'a>> {
        frame.declared_shape(self.declaration, self.span)
    }

    /// How many unconstrained reals an array element of each part takes.
    pub fn free_sizes(self, shape: &Tree<Shape<'a>>) -> Tree<Int<'a>> {
        constraints(&self.declaration.ty).zip(shape, |constraint, shape| {
            // Bounds change no size, and may depend on parameters.
            let transform = match constraint {
                Constraint::Structured(structure) => Constraint::Structured(*structure),
                _ => Constraint::None,
            };
            transforms::free_size(&transform, &shape.of_element())
        })
    }

    /// Evaluates the bounds of each part, and checks their sizes.
    pub fn transforms(self, frame: &Frame<'a>, shape: &Tree<Shape<'a>>) -> Tree<Transform<'a>> {
        let cx = self.context(frame);
        constraints(&self.declaration.ty).zip(shape, |&constraint, shape| {
            let evaluate = |name, expr: &'a Option<Expr>| {
                let bound = frame.tensor(expr.as_ref()?).reusable();
                if bound.is_scalar() {
                    return Some(bound);
                }
                let bounded =
                    Shape::new(cx.b, bound.kind, shape.form, &shape.dims[shape.dims.len() - bound.dims.len()..]);
                cx.require_same_sizes(("the declaration", &bounded), (name, &bound));
                Some(bound.resized(bounded))
            };
            match constraint {
                Constraint::None => Constraint::None,
                Constraint::Structured(structure) => Constraint::Structured(*structure),
                Constraint::Bounds { lower, upper } => Constraint::Bounds {
                    lower: evaluate("its lower bound", lower),
                    upper: evaluate("its upper bound", upper),
                },
                Constraint::Affine { offset, multiplier } => Constraint::Affine {
                    offset: evaluate("its offset", offset),
                    multiplier: evaluate("its multiplier", multiplier),
                },
            }
        })
    }

    /// The value that the unconstrained reals of each part map to. Any log Jacobian is added to `target`.
    pub fn constrain(
        self,
        frame: &Frame<'a>,
        parts: &Tree<(Shape<'a>, Free<'a>)>,
        target: Cell<'a, Real<'a>>,
    ) -> Val<'a> {
        let cx = Context { target, ..self.context(frame) };
        self.at(frame, || {
            self.transforms(frame, &parts.map(|(shape, _)| shape.clone())).zip(parts, |transform, (shape, free)| {
                transforms::constrain(cx, transform, shape, free.clone()).reusable()
            })
        })
    }

    /// Rejects the variable's present value unless it is within its constraints.
    pub fn validate(self, frame: &Frame<'a>) {
        let value = frame.binding(self.variable()).value;
        let transforms = self.transforms(frame, &value.map(Tensor::shape));
        transforms.zip(&value, |transform, part| transforms::validate(self.context(frame), transform, part));
    }
}

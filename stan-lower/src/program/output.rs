//! `print`, `reject` and `fatal_error`.

use stanlift_front::source::Span;
use stanlift_front::typed::Printable;
use stanlift_front::types::Type;
use stanlift_ir::{Inst, Message, Report, Severity, Value, Values};

use super::Frame;
use super::index::Selection;
use crate::context::Context;
use crate::value::{Number, Tensor, Tree, Val};

/// Text and numbers that have not yet been written by an instruction.
struct Line<'a> {
    cx: Context<'a>,
    pieces: Vec<String>,
    last: String,
    args: Values,
}

impl<'a> Line<'a> {
    fn new(cx: Context<'a>) -> Self {
        Self { cx, pieces: Vec::new(), last: String::new(), args: Values::new() }
    }

    fn scalar(&mut self, value: Value) {
        self.pieces.push(std::mem::take(&mut self.last));
        self.args.push(value);
    }

    fn take(&mut self) -> Report {
        let Self { cx, mut pieces, last, args } = std::mem::replace(self, Self::new(self.cx));
        pieces.push(last);
        Report { message: cx.b.module().add_message(Message { pieces, origin: cx.origin() }), args }
    }

    fn flush(&mut self) {
        let report = self.take();
        self.cx.b.push(Inst::Write(report));
    }

    /// Adds a value that has `array_rank` array dimensions around elements of type `element`.
    fn value(&mut self, value: &Val<'a>, element: &Type, array_rank: usize) {
        match (value, element) {
            (Tree::Tuple(fields), Type::Tuple(types)) if array_rank == 0 => {
                for (position, (field, ty)) in fields.iter().zip(types.iter()).enumerate() {
                    self.last.push(if position == 0 { '(' } else { ',' });
                    let (element, array_rank) = ty.unwrap_arrays();
                    self.value(field, element, array_rank);
                }
                self.last.push(')');
            }
            (Tree::Leaf(tensor), _) if tensor.is_scalar() => match tensor.number() {
                Number::Complex(z) => {
                    self.value(
                        &Tree::Tuple(vec![z.re.into(), z.im.into()]),
                        &Type::Tuple([Type::Real, Type::Real].into()),
                        0,
                    );
                }
                number => self.scalar(number.parts()[0]),
            },
            _ => {
                self.last.push('[');
                self.flush();
                value.leaves()[0].dims[0].times(|position| {
                    position.gt(0).when(|| {
                        self.last.push(',');
                        self.flush();
                    });
                    let selection = Selection::element(position);
                    self.value(&value.map(|part| selection.read(part)), element, array_rank.saturating_sub(1));
                    self.flush();
                });
                self.last.push(']');
            }
        }
    }
}

impl<'a> Frame<'a> {
    fn compose(&self, items: &'a [Printable], span: Span) -> Line<'a> {
        // Every value comes first: computing one may print, or fail with a message of its own.
        let evaluate = |item: &'a Printable| match item {
            Printable::Text(text) => Printable::Text(text.clone()),
            Printable::Value(expr) => Printable::Value((self.evaluate(expr).map(Tensor::reusable), &expr.ty)),
        };
        let items: Vec<_> = items.iter().map(evaluate).collect();
        let mut line = Line::new(self.cx.about("", span));
        for item in items {
            match item {
                Printable::Text(text) => line.last.push_str(&text),
                Printable::Value((value, ty)) => {
                    let (element, array_rank) = ty.unwrap_arrays();
                    line.value(&value, element, array_rank);
                }
            }
        }
        line
    }

    pub(super) fn print(&self, items: &'a [Printable], span: Span) {
        self.compose(items, span).flush();
        self.cx.b.push(Inst::Print);
    }

    pub(super) fn stop(&self, severity: Severity, items: &'a [Printable], span: Span) {
        let mut line = self.compose(items, span);
        self.cx.b.check(self.cx.b.constant(false), severity, || Some(line.take()));
    }
}

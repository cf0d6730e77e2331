//! Assignment. The right side is read in full before anything is written.

use stanlift_front::typed::{Access, Expr, LValue, Unpacked};
use stanlift_ir::Int;

use super::index::Selection;
use super::{Frame, syntax};
use crate::context::Context;
use crate::library::{self, Call, Operand};
use crate::value::{Kind, Number, Tensor, Val};

/// Part of a variable's storage.
struct Place<'a> {
    cx: Context<'a>,
    storage: Val<'a>,
    selection: Selection<'a>,
}

impl<'a> Place<'a> {
    fn write(&self, value: &Val<'a>) {
        self.storage
            .zip(value, |storage, part| self.update(storage, part, |at, index| storage.set(at, part.at(index))));
    }

    /// Calls `write` with the index in `storage` and in `value` of each number of the place.
    fn update(&self, storage: &Tensor<'a>, value: &Tensor<'a>, write: impl FnOnce(&[Int<'a>], &[Int<'a>])) {
        let shape = self.selection.shape(storage);
        if !value.is_scalar() {
            self.cx.require_same_sizes(("the left side of the assignment", &shape), ("the right side", value));
        }
        shape.for_each(|index| write(&self.selection.source(index), index));
    }
}

impl<'a> Frame<'a> {
    fn place(&self, target: &'a LValue) -> Place<'a> {
        let cx = self.cx.about(&self.program()[target.variable].name, target.span);
        let (mut storage, mut selection) = (self.binding(target.variable).value, Selection::default());
        for access in &target.path {
            match access {
                Access::Field(field) => storage = storage.fields()[*field].clone(),
                Access::Index(indices) => {
                    let picks = self.picks(cx, indices, &storage.leaves()[0].dims[selection.rank()..]);
                    selection = selection.then(picks);
                }
            }
        }
        Place { cx, storage, selection }
    }

    /// What a place, which is no tuple, holds.
    pub(super) fn read(&self, target: &'a LValue) -> Tensor<'a> {
        let place = self.place(target);
        place.selection.read(place.storage.leaf())
    }

    /// Writes to a place a value that does not read it.
    pub fn write(&self, target: &'a LValue, value: &Val<'a>) {
        self.place(target).write(value);
    }

    /// The value of `expr`, safe to read while `target` is being written in order.
    fn right_side(&self, target: &LValue, expr: &'a Expr) -> Val<'a> {
        let safe = match target.path.is_empty() {
            true => syntax::reads_pointwise(expr, target.variable),
            false => !syntax::reads_lazily(expr, target.variable),
        };
        let value = self.evaluate(expr);
        if safe { value } else { value.map(Tensor::snapshot) }
    }

    pub(super) fn assign(&self, target: &'a LValue, value: &'a Expr) {
        // `x = x + y` is an accumulation too, which leaves a loop around it free to be vectorised.
        match syntax::accumulation(target, value) {
            Some((operator, term)) => self.compound_assign(target, operator, term),
            None => self.write(target, &self.right_side(target, value)),
        }
    }

    pub(super) fn compound_assign(&self, target: &'a LValue, operator: &'a str, expr: &'a Expr) {
        let is_term = self.handler().is_subtotal(target.variable);
        let value = if is_term { self.term(expr).into() } else { self.right_side(target, expr) };
        let place = self.place(target);
        let (storage, term) = (place.storage.leaf(), value.leaf());
        let distinct = !place.selection.may_repeat();
        if distinct && storage.kind != Kind::Int && matches!(operator, "add" | "subtract") {
            let signed = |number: Number<'a>| if operator == "add" { number } else { -number };
            return place.update(storage, term, |at, index| storage.add(at, signed(term.at(index))));
        }
        let in_place = distinct && (operator != "multiply" || term.is_scalar());
        let args = [place.selection.read(storage).into(), value.clone()].map(|value| Operand { value, varies: true });
        let cx = self.cx.about(operator, target.span);
        let result =
            library::lower(operator, &Call { cx, args: args.into(), functions: Vec::new(), returns: &target.ty });
        place.write(&if in_place { result } else { result.map(Tensor::snapshot) });
    }

    pub(super) fn unpack(&self, targets: &'a [Unpacked], tuple: &Val<'a>) {
        let mut places = Vec::new();
        self.pair_places(targets, &tuple.map(Tensor::snapshot), &mut places);
        places.iter().for_each(|(place, value)| place.write(value));
    }

    fn pair_places(&self, targets: &'a [Unpacked], tuple: &Val<'a>, places: &mut Vec<(Place<'a>, Val<'a>)>) {
        for (target, field) in targets.iter().zip(tuple.fields()) {
            match target {
                Unpacked::Place(target) => places.push((self.place(target), field.clone())),
                Unpacked::Tuple(inner) => self.pair_places(inner, field, places),
            }
        }
    }
}

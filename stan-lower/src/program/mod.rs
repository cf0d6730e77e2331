//! Lowers the statements and expressions of a program.

mod assign;
mod control;
mod draw;
mod expression;
mod function;
mod index;
mod named;
mod output;
mod site;
mod statement;
pub mod syntax;
mod truncation;
mod variation;

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use stanlift_front::typed::{Program, VariableId};
use stanlift_ir::Value;

pub use draw::Drawn;
pub use function::{Outline, invoke};
pub use named::{Census, Label, Named};
pub use site::{Handler, Site, StagedSite};

use crate::context::Context;
use crate::library::Operand;
use crate::value::{Slot, Tensor, Val};

/// The variables of one run of a function's body, or of the program's blocks.
pub struct Frame<'a> {
    /// The context of whatever has no place of its own.
    pub cx: Context<'a>,
    /// Whether real variables declared from here on count as depending on parameters.
    pub locals_vary: bool,
    bindings: RefCell<FxHashMap<VariableId, Operand<'a>>>,
    /// Gives the value of a variable that no statement here declares: the data.
    outer: Option<&'a dyn Fn(VariableId) -> Val<'a>>,
    /// Where `return` puts its value, in a function that has one anywhere but at its end.
    result: Option<Slot<'a>>,
}

impl<'a> Frame<'a> {
    /// A frame with no variables but those that `outer` gives. It may be asked inside any region, so it must build
    /// only constants and tables.
    pub fn new(cx: Context<'a>, outer: Option<&'a dyn Fn(VariableId) -> Val<'a>>) -> Self {
        Self { cx, locals_vary: false, bindings: RefCell::default(), outer, result: None }
    }

    fn program(&self) -> &'a Program {
        self.cx.unit.program
    }

    /// Gives a variable its value, or its storage if the program assigns to it.
    pub fn bind(&self, variable: VariableId, value: Val<'a>, varies: bool) {
        let varies = varies && !self.program()[variable].ty.is_discrete();
        self.bindings.borrow_mut().insert(variable, Operand { value, varies });
    }

    /// Runs `body` as if a variable, which is no tuple, were stored in `buffer`.
    pub fn with_storage<T>(&self, variable: VariableId, buffer: Value, body: impl FnOnce() -> T) -> T {
        let own = self.binding(variable);
        self.bind(variable, Tensor::in_buffer(own.value.leaf().shape(), buffer).reassignable().into(), own.varies);
        let result = body();
        self.bind(variable, own.value, own.varies);
        result
    }

    /// What a variable is bound to.
    pub fn binding(&self, variable: VariableId) -> Operand<'a> {
        let from_outside = || Operand { value: self.outer.expect("a variable is in scope")(variable), varies: false };
        self.bindings.borrow_mut().entry(variable).or_insert_with(from_outside).clone()
    }
}

//! A program bound to its data, and the functions that it lowers to.

mod batch;
mod bind;
mod constant;
mod declaration;
mod functions;
mod layout;
mod sites;
mod values;
mod variational;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use stanlift_front::typed::{Block, Program, VariableId};
use stanlift_ir::{Buffer, Builder, Module, Real};

pub use constant::{Constant, Extent};
pub use functions::Terms;
use layout::Placement;
pub use layout::{Element, Layout};
pub use variational::Estimate;

use crate::context::{Context, Unit};
use crate::library::transforms::Free;
use crate::program::{Census, Frame};
use crate::value::Tree;

/// A program whose data and transformed data are constants, so that the size of every variable of a draw is known.
#[derive(Clone, Debug)]
pub struct Model {
    program: Arc<Program>,
    constants: FxHashMap<VariableId, Tree<Constant>>,
    variables: Vec<Variable>,
    /// The place of each of those in `variables`.
    positions: FxHashMap<VariableId, usize>,
    storage: FxHashMap<VariableId, Tree<Part>>,
    dim: usize,
    /// Present if its functions keep their sites.
    census: Option<Arc<Census>>,
}

/// A parameter, transformed parameter or generated quantity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name in the program.
    pub name: String,
    /// The block that declares it.
    pub block: Block,
    /// Its sizes, and what it holds.
    pub layout: Layout,
    /// Its columns in a draw, which go first index fastest.
    pub columns: Range<usize>,
    /// Its coordinates in an unconstrained point. Only a parameter has any.
    pub coordinates: Range<usize>,
}

impl Variable {
    /// The names of the columns of some variables, as Stan CSV spells and orders them.
    pub fn columns_of(variables: &[Self]) -> Vec<String> {
        let mut columns = Vec::with_capacity(variables.last().map_or(0, |variable| variable.columns.end));
        variables.iter().for_each(|variable| variable.layout.name_columns(&variable.name, &mut columns));
        columns
    }
}

/// A part of a [`Variable`] that is no tuple.
#[derive(Clone, Debug)]
struct Part {
    extent: Extent,
    /// Where each number lies in a draw.
    columns: Placement,
    /// Where each array element lies in an unconstrained point.
    coordinates: Placement,
}

impl Part {
    /// Its unconstrained reals, as `point` holds them.
    fn free<'a>(&self, b: &'a Builder, point: Buffer<'a, Real<'a>>) -> Free<'a> {
        let coordinates = self.coordinates.clone();
        Rc::new(move |index, k| point.get(coordinates.position(b, index) + k))
    }
}

impl Model {
    /// The program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The number of unconstrained parameters.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The variables of a draw, in order.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// How many columns the variables of the blocks up to and including `last` take.
    pub fn width(&self, last: Block) -> usize {
        self.variables.iter().rfind(|variable| variable.block <= last).map_or(0, |variable| variable.columns.end)
    }

    /// The names of a draw's columns, as Stan CSV spells and orders them.
    pub fn columns(&self) -> Vec<String> {
        Variable::columns_of(&self.variables)
    }

    /// The module whose entry point `lower` builds, in a frame that knows the constants so far.
    fn module<T>(&self, name: &str, lower: impl for<'a> FnOnce(Frame<'a>) -> T) -> (Module, T) {
        let unit = Unit::new(&self.program);
        let (entry, b) = (unit.module.declare_function(), unit.builder(name));
        let constant = |variable| self.constants[&variable].map(|part| part.stage(&b));
        let result = lower(Frame::new(Context::new(&b, &unit), Some(&constant)));
        unit.module.define_function(entry, b.finish(&[]));
        (unit.module.finish(), result)
    }
}

//! Builds a function, and folds, numbers and hoists its pure instructions on the way.
//!
//! This is the untyped layer, over [`Value`]s, that passes use. [`Real`](crate::Real) and its kin wrap it in operators.

mod buffers;
mod control;
mod fold;
mod module;
mod query;
mod range;

use std::cell::{Cell, RefCell};

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use module::ModuleBuilder;
pub use query::Definition;
pub use range::Range;

use crate::{Finding, Function, Inst, Op, Origin, Remark, Scalar, ScalarType, Type, Value, Values};

/// How much a builder improves what it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimise {
    /// Not at all.
    Nothing,
    /// As much as keeps the derivative. Real arithmetic moves only to where it would have run anyway, since a
    /// zero adjoint times an infinite partial is NaN.
    KeepDerivatives,
    /// As much as keeps the value: for code that will not be differentiated.
    KeepValues,
}

/// What kind of region is being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One that runs when the condition has the given value.
    Branch(Value, bool),
    /// A loop's body that runs at least once.
    Loop,
    /// A loop's body that may not run at all.
    OptionalLoop,
    /// One of a site, which a handler may leave out.
    Site,
}

struct Facts {
    definition: Definition,
    depth: usize,
    range: Range,
    /// A bool's value, where a branch or a check has settled it.
    assumed: Option<bool>,
    read_only: bool,
}

#[derive(Default)]
struct OpenRegion {
    /// `None` for the function's body.
    scope: Option<Scope>,
    insts: Vec<Inst>,
    numbered: Vec<Value>,
    assumed: Vec<Value>,
}

struct State {
    function: Function,
    facts: PrimaryMap<Value, Facts>,
    open: Vec<OpenRegion>,
    numbering: FxHashMap<Definition, Value>,
}

/// Builds one function. Instructions go to the end of the innermost open region, unless they can be hoisted.
pub struct Builder {
    module: ModuleBuilder,
    optimise: Optimise,
    origin: Cell<Origin>,
    state: RefCell<State>,
}

impl Builder {
    /// Starts a function that will belong to `module`.
    pub fn new(module: &ModuleBuilder, name: &str, optimise: Optimise) -> Self {
        let state = State {
            function: Function { name: name.to_owned(), ..Function::default() },
            facts: PrimaryMap::new(),
            open: vec![OpenRegion::default()],
            numbering: FxHashMap::default(),
        };
        Self { module: module.clone(), optimise, origin: Cell::default(), state: RefCell::new(state) }
    }

    /// Makes room for this many more values, which saves growing by steps.
    pub(crate) fn make_room(&self, values: usize) {
        let mut state = self.state.borrow_mut();
        state.facts.reserve(values);
        state.function.types.reserve(values);
        state.numbering.reserve(values / 2);
    }

    /// The module that the function belongs to.
    pub fn module(&self) -> &ModuleBuilder {
        &self.module
    }

    /// The place in the program that is being built.
    pub fn origin(&self) -> Origin {
        self.origin.get()
    }

    /// Attributes to `origin` the loops and remarks that `build` makes.
    pub fn at<T>(&self, origin: Origin, build: impl FnOnce() -> T) -> T {
        let outer = self.origin.replace(origin);
        let built = build();
        self.origin.set(outer);
        built
    }

    /// Records what a pass has made of the place that is being built.
    pub fn remark(&self, finding: Finding) {
        self.module.add_remark(Remark { origin: self.origin(), finding });
    }

    /// Takes the function, which returns `results`.
    pub fn finish(&self, results: &[Value]) -> Function {
        let body = self.close(results);
        Function { body, ..std::mem::take(&mut self.state.borrow_mut().function) }
    }

    /// Adds a scalar or read-only buffer parameter.
    pub fn param(&self, ty: Type) -> Value {
        let value = self.define(ty, Definition::Opaque, 0, Range::FULL);
        let mut state = self.state.borrow_mut();
        state.facts[value].read_only = true;
        state.function.params.push(value);
        value
    }

    /// Adds a buffer parameter that the function may write.
    pub fn output(&self, ty: Type) -> Value {
        let value = self.define(ty, Definition::Opaque, 0, Range::FULL);
        self.state.borrow_mut().function.outputs.push(value);
        value
    }

    /// A new value, for the result of an instruction that the caller will [`push`](Self::push).
    pub fn fresh(&self, ty: Type) -> Value {
        self.define(ty, Definition::Opaque, self.depth(), Range::FULL)
    }

    /// Appends an instruction as it is.
    pub fn push(&self, inst: Inst) {
        self.push_at(self.depth(), inst);
    }

    /// A constant.
    pub fn constant(&self, value: impl Into<Scalar>) -> Value {
        let value = value.into();
        self.pure(Definition::Const(value), Type::Scalar(value.ty()), Range::of_constant(value), 0)
    }

    /// An op of `args`.
    ///
    /// # Panics
    /// If the op does not accept arguments of their types.
    pub fn op(&self, op: Op, args: &[Value]) -> Value {
        let mut args = Values::from_slice(args);
        let types: SmallVec<[Type; 4]> = args.iter().map(|&arg| self.ty(arg)).collect();
        let ty = op.signature().result(&types).unwrap_or_else(|| panic!("`{}` does not take {types:?}", op.name()));
        if self.optimise != Optimise::Nothing {
            if op.is_commutative() {
                args.sort_by_key(|&arg| (self.as_constant(arg).is_some(), arg));
            }
            if op == Op::Detach && self.optimise == Optimise::KeepValues {
                return args[0];
            }
            if let Some(simpler) = self.fold(op, &args) {
                return simpler;
            }
        }
        let range = match *args {
            [a, b] if ty == Type::INT => Range::of_op(op, self.range(a), self.range(b)),
            [_, a, b] if ty == Type::INT => self.range(a).union(self.range(b)),
            _ => Range::FULL,
        };
        let depth = self.hoisted_depth(self.deepest(&args), self.may_speculate(ty));
        self.pure(Definition::Op(op, args), ty, range, depth)
    }

    /// The depth, no less than `floor`, just outside as many loops as an instruction can leave. Unless it may
    /// `speculate`, it leaves only regions that are certain to run.
    pub(crate) fn hoisted_depth(&self, floor: usize, speculate: bool) -> usize {
        let state = self.state.borrow();
        let mut depth = state.open.len() - 1;
        if self.optimise == Optimise::Nothing {
            return depth;
        }
        for (outside, region) in state.open.iter().skip(1).enumerate().skip(floor).rev() {
            match region.scope {
                Some(Scope::Loop) => depth = outside,
                Some(Scope::OptionalLoop) if speculate => depth = outside,
                _ if speculate => {}
                _ => break,
            }
        }
        depth
    }

    /// The depth of the most deeply defined of `values`.
    pub(crate) fn deepest(&self, values: &[Value]) -> usize {
        values.iter().map(|&value| self.depth_of(value)).max().unwrap_or(0)
    }

    /// Appends an instruction to the open region at `depth`.
    pub(crate) fn push_at(&self, depth: usize, inst: Inst) {
        self.state.borrow_mut().open[depth].insts.push(inst);
    }

    fn may_speculate(&self, ty: Type) -> bool {
        self.optimise == Optimise::KeepValues || ty.element() != ScalarType::Real
    }

    fn define(&self, ty: Type, definition: Definition, depth: usize, range: Range) -> Value {
        let mut state = self.state.borrow_mut();
        state.facts.push(Facts { definition, depth, range, assumed: None, read_only: false });
        state.function.types.push(ty)
    }

    /// The value in scope with this definition, or else a new one at `depth`.
    fn pure(&self, definition: Definition, ty: Type, range: Range, depth: usize) -> Value {
        if let Some(&known) = self.state.borrow().numbering.get(&definition) {
            return known;
        }
        let result = self.define(ty, definition.clone(), depth, range);
        self.push_at(
            depth,
            match definition.clone() {
                Definition::Const(value) => Inst::Const { result, value },
                Definition::Op(op, args) => Inst::Op { result, op, args },
                Definition::Table(table) => Inst::Table { result, table },
                Definition::Load(_, buffer, index) => Inst::Load { result, buffer, index },
                Definition::Opaque => unreachable!("opaque values are not numbered"),
            },
        );
        if self.optimise != Optimise::Nothing {
            let mut state = self.state.borrow_mut();
            state.numbering.insert(definition, result);
            state.open[depth].numbered.push(result);
        }
        result
    }
}

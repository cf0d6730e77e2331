//! Builds a function, and folds, numbers and hoists its pure instructions on the way.
//!
//! This is the untyped layer, over [`Value`]s, that passes use. [`Real`](crate::Real) and its kin wrap it in operators.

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

use crate::{
    Environment, Finding, Function, Inst, Length, Op, Origin, Region, Remark, Report, Scalar, ScalarType, Severity,
    TableId, Type, Value, Values,
};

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
        let range = if let Scalar::Int(n) = value { Range { low: n, high: n } } else { Range::FULL };
        self.pure(Definition::Const(value), Type::Scalar(value.ty()), range, 0)
    }

    /// A table of the module, as a buffer.
    pub fn table(&self, id: TableId) -> Value {
        let table = self.module.table(id);
        let length = u32::try_from(table.words().len()).map_or(Length::Dynamic, Length::Fixed);
        let (low, high) = table.int_bounds();
        let buffer = self.pure(Definition::Table(id), Type::Buffer(table.element(), length), Range { low, high }, 0);
        self.state.borrow_mut().facts[buffer].read_only = true;
        buffer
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

    /// A buffer of `len` elements, whose type has that length if it is a constant.
    pub fn alloc(&self, element: ScalarType, len: Value, fill: Option<Value>) -> Value {
        let fixed = self.as_int(len).and_then(|len| u32::try_from(len).ok());
        let fixed = fixed.filter(|&len| u64::from(len) <= Environment::MAX_ELEMENTS);
        self.alloc_as(Type::Buffer(element, fixed.map_or(Length::Dynamic, Length::Fixed)), len, fill)
    }

    /// A buffer of exactly this type.
    pub fn alloc_as(&self, ty: Type, len: Value, fill: Option<Value>) -> Value {
        let result = self.fresh(ty);
        self.push(Inst::Alloc { result, len, fill });
        result
    }

    /// A buffer of one element, at the end of the open region at `depth`.
    pub(crate) fn alloc_at(&self, depth: usize, element: ScalarType, fill: Value) -> Value {
        let result = self.define(Type::Buffer(element, Length::Fixed(1)), Definition::Opaque, depth, Range::FULL);
        self.push_at(depth, Inst::Alloc { result, len: self.constant(1_i64), fill: Some(fill) });
        result
    }

    /// The present length of a buffer.
    pub fn len(&self, buffer: Value) -> Value {
        if let Some(len) = self.ty(buffer).fixed_len() {
            return self.constant(i64::from(len));
        }
        let result = self.fresh(Type::INT);
        self.push(Inst::Len { result, buffer });
        result
    }

    /// An element of a buffer.
    pub fn load(&self, buffer: Value, index: Value) -> Value {
        self.load_as(Type::Scalar(self.ty(buffer).element()), buffer, index, self.depth())
    }

    /// An element or a pair. The caller vouches that nothing writes it in the open regions deeper than `stable_from`.
    pub fn load_as(&self, ty: Type, buffer: Value, index: Value, stable_from: usize) -> Value {
        let read_only = self.state.borrow().facts[buffer].read_only;
        let floor = self.deepest(&[buffer, index]).max(if read_only { 0 } else { stable_from });
        // A load that might be out of bounds has to stay behind the check of its index.
        let movable = self.is_in_bounds(ty, buffer, index);
        let depth = if movable { self.hoisted_depth(floor, self.may_speculate(ty)) } else { self.depth() };
        if !read_only {
            let result = self.define(ty, Definition::Opaque, depth, Range::FULL);
            self.push_at(depth, Inst::Load { result, buffer, index });
            return result;
        }
        if self.optimise != Optimise::Nothing
            && !ty.is_pair()
            && let Some(element) = self.as_int(index).and_then(|index| self.as_table(buffer)?.get(index))
        {
            return self.constant(element);
        }
        let range = if ty == Type::INT { self.range(buffer) } else { Range::FULL };
        self.pure(Definition::Load(ty, buffer, index), ty, range, depth)
    }

    /// Writes an element or a pair.
    pub fn store(&self, buffer: Value, index: Value, value: Value) {
        self.push(Inst::Store { buffer, index, value });
    }

    /// Adds to an element or a pair.
    pub fn add_to(&self, buffer: Value, index: Value, value: Value) {
        if self.optimise == Optimise::Nothing || self.as_real(value) != Some(0.0) {
            self.push(Inst::AddTo { buffer, index, value });
        }
    }

    /// Stops the run unless `condition` holds. `report` is called only if the check is needed.
    pub fn check(&self, condition: Value, severity: Severity, report: impl FnOnce() -> Option<Report>) {
        if self.optimise == Optimise::Nothing || self.as_bool(condition) != Some(true) {
            let report = report();
            self.check_at(self.depth(), condition, severity, report);
        }
    }

    /// Puts a check at the end of the open region at `depth`.
    pub(crate) fn check_at(&self, depth: usize, condition: Value, severity: Severity, report: Option<Report>) {
        self.push_at(depth, Inst::Check { condition, severity, report });
        self.assume(depth, condition, true);
    }

    /// How many regions are open inside the function's body.
    pub fn depth(&self) -> usize {
        self.state.borrow().open.len() - 1
    }

    /// Opens a region.
    pub fn open(&self, scope: Scope) {
        self.state.borrow_mut().open.push(OpenRegion { scope: Some(scope), ..OpenRegion::default() });
        if let Scope::Branch(condition, taken) = scope {
            self.assume(self.depth(), condition, taken);
        }
    }

    /// Opens the body of a `for` loop of `count` trips, and gives its index.
    pub fn open_for(&self, count: Value) -> Value {
        let trips = self.range(count);
        self.open(if trips.low > 0 { Scope::Loop } else { Scope::OptionalLoop });
        self.define(Type::INT, Definition::Opaque, self.depth(), Range { low: 0, high: trips.high.max(1) - 1 })
    }

    /// Closes the innermost region, for the caller to put in an instruction.
    pub fn close(&self, yields: &[Value]) -> Region {
        let state = &mut *self.state.borrow_mut();
        let region = state.open.pop().expect("a region is open");
        for value in region.numbered {
            state.numbering.remove(&state.facts[value].definition);
        }
        for value in region.assumed {
            state.facts[value].assumed = None;
        }
        Region { insts: region.insts, yields: yields.into() }
    }

    /// A `for` loop, whose body `body` builds from its index.
    pub fn for_loop(&self, count: Value, body: impl FnOnce(Value)) {
        let index = self.open_for(count);
        body(index);
        let body = self.close(&[]);
        if self.optimise == Optimise::Nothing || !body.insts.is_empty() {
            self.push(Inst::For { index, count, body, origin: self.origin() });
        }
    }

    /// A `while` loop, whose body `body` builds; it gives the condition for another trip.
    pub fn while_loop(&self, body: impl FnOnce() -> Value) {
        self.open(Scope::Loop);
        let again = body();
        self.push(Inst::While { body: self.close(&[again]) });
    }

    /// An `if` whose regions and their yields `arm` builds, given whether the condition holds.
    /// If the condition is known, only that arm is built, in place.
    pub fn if_else(&self, condition: Value, mut arm: impl FnMut(bool) -> Values) -> Values {
        if let Some(known) = self.as_bool(condition).filter(|_| self.optimise != Optimise::Nothing) {
            return arm(known);
        }
        let [then, otherwise] = [true, false].map(|taken| {
            self.open(Scope::Branch(condition, taken));
            let yields = arm(taken);
            self.close(&yields)
        });
        self.push_if(condition, then, otherwise)
    }

    /// Appends an `if` of two closed regions, and gives its results. One that only chooses between values from
    /// outside becomes a `select`.
    pub fn push_if(&self, condition: Value, mut then: Region, mut otherwise: Region) -> Values {
        let choices: Vec<_> = then.yields.drain(..).zip(otherwise.yields.drain(..)).collect();
        let is_select = |a, b| self.optimise != Optimise::Nothing && self.deepest(&[a, b]) <= self.depth();
        let mut results = Values::new();
        let values = choices.into_iter().map(|(a, b)| {
            if is_select(a, b) {
                return self.op(Op::Select, &[condition, a, b]);
            }
            let result = self.define(self.ty(a), Definition::Opaque, self.depth(), self.range(a).union(self.range(b)));
            then.yields.push(a);
            otherwise.yields.push(b);
            results.push(result);
            result
        });
        let values = values.collect();
        if self.optimise == Optimise::Nothing || !then.insts.is_empty() || !otherwise.insts.is_empty() {
            self.push(Inst::If { results, condition, then: Box::new(then), otherwise: Box::new(otherwise) });
        }
        values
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

    /// Records that `condition` is `truth` for the rest of the open region at `depth`.
    fn assume(&self, depth: usize, condition: Value, truth: bool) {
        if self.as_bool(condition).is_some() {
            return;
        }
        {
            let mut state = self.state.borrow_mut();
            state.facts[condition].assumed = Some(truth);
            state.open[depth].assumed.push(condition);
        }
        match self.definition(condition) {
            Definition::Op(Op::Not, args) => self.assume(depth, args[0], !truth),
            Definition::Op(op @ (Op::And | Op::Or), args) if truth == (op == Op::And) => {
                args.into_iter().for_each(|arg| self.assume(depth, arg, truth));
            }
            _ => {}
        }
    }
}

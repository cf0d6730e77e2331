//! Reverse-mode differentiation, from IR to IR. Loops stay loops.
//!
//! Each active buffer has a shadow that holds its elements' adjoints. A region is either *joined*, with its reverse
//! straight after it in the same scope, or *split*, with its reverse elsewhere and a tape between the two. A loop that
//! only adds to the target is joined, so that it stores nothing.

mod activity;
mod forward;
mod jacobian;
mod plan;
mod reverse;
mod stack;
mod trace;

use std::cell::RefCell;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{Rewriter, dead_code};
use crate::{
    Buffer, Builder, FuncId, Function, Inst, Int, Length, Module, ModuleBuilder, Optimise, Real, ScalarType, Staged,
    Type, Value, Values,
};
use activity::Activity;
use plan::Plan;
use stack::Stack;

const REALS: Type = Type::Buffer(ScalarType::Real, Length::Dynamic);

pub(super) fn run(module: Module) -> Result<Module, String> {
    let sources = module.functions.clone();
    let entry = &sources[Module::ENTRY];
    let len = match (&entry.params[..], &entry.outputs[..], &entry.body.yields[..]) {
        (&[q], &[target], []) if entry.types[target] == Type::Buffer(ScalarType::Real, Length::Fixed(1)) => {
            entry.types[q].fixed_len().filter(|_| is_real(entry, q))
        }
        _ => None,
    };
    let len = len.ok_or("its entry point must be a density, `fn(q: real[n]) mut(target: real[1])`")?;
    let is_low_level = |function: &Function| {
        function.has_pairs() || function.body.any(&mut |inst| matches!(inst, Inst::Map { .. } | Inst::Pullback { .. }))
    };
    if sources.values().any(is_low_level) {
        return Err("pairs, maps and pullbacks have no derivative, so it must come before `vectorise`".into());
    }
    let derivatives = Derivatives { module: ModuleBuilder::new(module), sources: &sources, made: RefCell::default() };
    derivatives.define(Module::ENTRY, derivatives.gradient(entry, len));
    Ok(derivatives.module.finish())
}

fn is_real(function: &Function, value: Value) -> bool {
    function.types[value].element() == ScalarType::Real
}

/// A function derived from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variant {
    /// The function, leaving on the stack what its reverse needs.
    Forward,
    /// From the adjoints of its results and outputs to those of its parameters.
    Reverse,
    /// A solver's callback together with its Jacobian.
    Jacobian,
}

/// The functions of the new module.
struct Derivatives<'a> {
    module: ModuleBuilder,
    sources: &'a PrimaryMap<FuncId, Function>,
    made: RefCell<FxHashMap<(FuncId, Variant), FuncId>>,
}

/// The state of building one derived function.
struct Sweeps<'a> {
    derivatives: &'a Derivatives<'a>,
    plan: &'a Plan<'a>,
    /// What each old value is: in the forward sweep, and then again in the reverse one.
    r: &'a Rewriter<'a>,
    b: &'a Builder,
    stack: Stack<'a>,
    /// Of a buffer, its shadow. Of a captured scalar, the cell that inner regions add its adjoint to.
    shadows: SecondaryMap<Value, Option<Value>>,
    /// What a scalar's own region has added to its adjoint.
    adjoints: SecondaryMap<Value, Option<Value>>,
    /// Those of the saved values.
    tapes: SecondaryMap<Value, Option<Tape<'a>>>,
}

/// A slot for each run of a saved value's region.
#[derive(Clone, Copy)]
enum Tape<'a> {
    Buffer(Value),
    /// The items of the stack from this position on.
    OnStack(Int<'a>),
}

/// Where a split region saves its values on this run.
#[derive(Clone, Copy)]
enum Slot<'a> {
    /// At this index of their tapes, each of which has `extent` slots.
    Indexed {
        index: Int<'a>,
        extent: i64,
    },
    OnStack,
}

impl<'a> Derivatives<'a> {
    fn define(&self, id: FuncId, function: Function) {
        self.module.define_function(id, dead_code::sweep(function));
    }

    fn rewriter(&self, source: &'a Function, suffix: &str) -> Rewriter<'a> {
        let name = format!("{}_{suffix}", source.name);
        Rewriter::without_parameters(Builder::new(&self.module, &name, Optimise::KeepDerivatives), source)
    }

    fn sweeps<'s>(&'s self, plan: &'s Plan<'s>, r: &'s Rewriter<'s>, stack: Stack<'s>) -> Sweeps<'s> {
        let (table, tapes) = (SecondaryMap::new, SecondaryMap::new());
        Sweeps { derivatives: self, plan, r, b: &r.b, stack, shadows: table(), adjoints: table(), tapes }
    }

    /// The id of a variant of `source`, which is built when first asked for.
    fn variant(&self, source: FuncId, variant: Variant) -> FuncId {
        if let Some(&id) = self.made.borrow().get(&(source, variant)) {
            return id;
        }
        let id = self.module.declare_function();
        self.made.borrow_mut().insert((source, variant), id);
        let source = &self.sources[source];
        self.define(
            id,
            match variant {
                Variant::Forward => self.forward(source),
                Variant::Reverse => self.reverse(source),
                Variant::Jacobian => self.jacobian(source),
            },
        );
        id
    }

    fn gradient(&self, density: &'a Function, len: u32) -> Function {
        let r = self.rewriter(density, "gradient");
        let (b, q) = (&r.b, density.params[0]);
        r.set(q, b.param(density.types[q]));
        let gradient = Buffer::<Real>::wrap(b, b.output(density.types[q]));
        b.int(len.into()).times(|k| gradient.set(k, 0.0));
        let target = b.cell(b.real(0.0));
        r.set(density.outputs[0], target.0.value());
        let (total, seed) = (density.outputs[0], b.cell(b.real(1.0)));
        let plan = Plan::new(density, Activity::new(density, [q, total]), true);
        let mut sweeps = self.sweeps(&plan, &r, Stack::new(b));
        (sweeps.shadows[q], sweeps.shadows[total]) = (Some(gradient.value()), Some(seed.0.value()));
        sweeps.joined(&density.body);
        b.finish(&[target.get().value()])
    }

    /// A called function is differentiated with respect to all its reals, whatever its callers want.
    fn plan_of_called(source: &'a Function) -> Plan<'a> {
        let reals = source.params.iter().chain(&source.outputs).copied().filter(|&value| is_real(source, value));
        Plan::new(source, Activity::new(source, reals), false)
    }

    fn forward(&self, source: &'a Function) -> Function {
        let (r, plan) = (self.rewriter(source, "forward"), Self::plan_of_called(source));
        r.declare_parameters();
        self.sweeps(&plan, &r, Stack::borrowed(&r.b)).forward_split(&source.body, &source.params, Slot::OnStack);
        r.finish()
    }

    /// `fn(adjoints of real results) mut(shadows of real buffers, stack) -> adjoints of real scalar parameters`
    fn reverse(&self, source: &'a Function) -> Function {
        let (r, plan) = (self.rewriter(source, "reverse"), Self::plan_of_called(source));
        let b = &r.b;
        let seed = |&result: &Value| is_real(source, result).then(|| b.param(Type::REAL));
        let seeds: Vec<_> = source.body.yields.iter().map(seed).collect();
        let reals = source.params.iter().chain(&source.outputs).copied().filter(|&value| is_real(source, value));
        let (buffers, scalars): (Values, Values) = reals.partition(|&value| source.types[value].is_buffer());
        let shadows: Values = buffers.iter().map(|_| b.output(REALS)).collect();
        let mut sweeps = self.sweeps(&plan, &r, Stack::borrowed(b));
        buffers.iter().zip(shadows).for_each(|(&buffer, shadow)| sweeps.shadows[buffer] = Some(shadow));
        scalars.iter().for_each(|&scalar| sweeps.make_shadow(scalar));
        sweeps.reverse_split(&source.body, &source.params, &seeds, Slot::OnStack);
        let adjoints: Values = scalars.iter().map(|&scalar| sweeps.take_adjoint_or_zero(scalar)).collect();
        b.finish(&adjoints)
    }
}

//! Decides, before any code is built, which loops are fused with their adjoints, and how the reverse sweep comes by
//! each value of the forward sweep that it needs.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::activity::Activity;
use crate::analysis::{Definitions, footprint, use_counts};
use crate::passes::dead_code;
use crate::{Access, Builder, Function, Inst, Length, ModuleBuilder, Op, Optimise, Real, Region, Staged, Type, Value};

/// The most instructions that recomputing a real may take.
const RECOMPUTE_LIMIT: u32 = 4;
const IMPOSSIBLE: u32 = u32::MAX;

/// How the reverse sweep comes by a value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Recovery {
    /// It is not needed, or it is still in scope.
    #[default]
    None,
    Recompute,
    Save,
}

pub(super) struct Plan<'f> {
    pub function: &'f Function,
    pub definitions: Definitions<'f>,
    pub active: Activity,
    pub recovery: SecondaryMap<Value, Recovery>,
    /// The active scalars that are used in a region inside their own. Their adjoints are cells.
    pub captured: EntitySet<Value>,
    /// See [`operands_of_partial`].
    pub partial_reads: FxHashMap<(Op, usize), u32>,
    /// The values of *joined* regions: those whose reverse follows them in the same scope.
    joined: EntitySet<Value>,
    /// The loops and branches that are reversed at once, in place, because their adjoints are known in advance.
    fused: FxHashSet<*const Inst>,
    /// For a load or a kernel, the operands that have changed or gone by the time that it is reversed.
    unstable: FxHashSet<(*const Inst, Value)>,
}

/// The state of the walk that fills in a plan.
struct Planner<'p, 'f> {
    plan: &'p mut Plan<'f>,
    /// The position, in program order, of each buffer's last write.
    last_write: SecondaryMap<Value, usize>,
    position: usize,
    /// The start and the body's depth of each open loop.
    loops: Vec<(usize, usize)>,
    depth: SecondaryMap<Value, usize>,
    /// The output that is only ever added to, so that its adjoint never changes.
    total: Option<Value>,
    wanted: EntitySet<Value>,
}

impl<'f> Plan<'f> {
    /// Unless the body `is_joined`, its reverse is a function of its own.
    pub fn new(function: &'f Function, active: Activity, is_joined: bool) -> Self {
        let mut plan = Self {
            function,
            definitions: Definitions::new(function),
            active,
            recovery: SecondaryMap::new(),
            captured: EntitySet::new(),
            joined: EntitySet::new(),
            partial_reads: FxHashMap::default(),
            fused: FxHashSet::default(),
            unstable: FxHashSet::default(),
        };
        plan.joined.extend(function.params.iter().chain(&function.outputs).copied().filter(|_| is_joined));
        let (mut last_write, mut position) = (SecondaryMap::new(), 0);
        function.walk(|inst| {
            position += 1;
            inst.accesses(|buffer, access| {
                if access != Access::Read {
                    last_write[buffer] = position;
                }
            });
        });
        let touched = footprint([&function.body]);
        let total = function.outputs.first().copied();
        let total = total.filter(|total| touched.get(total).is_none_or(|touches| touches.only_accumulates()));
        let (loops, depth, wanted) = (Vec::new(), SecondaryMap::new(), EntitySet::new());
        let mut planner = Planner { plan: &mut plan, last_write, position: 0, loops, depth, total, wanted };
        planner.region(&function.body, 0, is_joined);
        let wanted = planner.wanted;
        plan.choose_recoveries(&wanted);
        plan
    }

    pub fn is_fused(&self, inst: &Inst) -> bool {
        self.fused.contains(&std::ptr::from_ref(inst))
    }

    /// Whether `buffer` still holds what `inst` saw in it, when `inst` is reversed.
    pub fn is_stable(&self, inst: &Inst, buffer: Value) -> bool {
        !self.unstable.contains(&(std::ptr::from_ref(inst), buffer))
    }

    /// Recomputes a wanted value if that is cheap, given what else the reverse sweep has; otherwise saves it.
    fn choose_recoveries(&mut self, wanted: &EntitySet<Value>) {
        let function = self.function;
        let mut cost = SecondaryMap::<Value, u32>::new();
        let mut decide = |plan: &mut Self, value: Value, inst: Option<&Inst>| {
            let mut own = match inst {
                _ if plan.joined.contains(value) => return,
                Some(Inst::Const { .. } | Inst::Table { .. }) => 0,
                Some(Inst::Op { op: Op::Div | Op::Sqrt | Op::Math(_), .. }) => IMPOSSIBLE,
                Some(Inst::Op { .. }) => u32::from(function.types[value] != Type::INT),
                Some(load @ Inst::Load { buffer, .. }) if plan.is_stable(load, *buffer) => 1,
                _ => IMPOSSIBLE,
            };
            inst.into_iter().for_each(|inst| inst.operands(|operand| own = own.saturating_add(cost[operand])));
            match (wanted.contains(value), own <= RECOMPUTE_LIMIT) {
                (false, _) => cost[value] = own,
                (true, true) => plan.recompute(value),
                (true, false) => plan.recovery[value] = Recovery::Save,
            }
        };
        function.params.iter().for_each(|&param| decide(self, param, None));
        // The results of an `if` come after its regions, but nothing in them can use one.
        function.walk(|inst| inst.results().iter().for_each(|&result| decide(self, result, Some(inst))));
    }

    fn recompute(&mut self, value: Value) {
        if let Some(inst) = self.definitions.inst(value)
            && self.recovery[value] == Recovery::None
            && !self.joined.contains(value)
        {
            self.recovery[value] = Recovery::Recompute;
            inst.operands(|operand| self.recompute(operand));
        }
    }
}

impl<'f> Planner<'_, 'f> {
    fn region(&mut self, region: &'f Region, depth: usize, is_joined: bool) {
        for inst in &region.insts {
            self.position += 1;
            for &result in inst.results() {
                self.define(result, depth, is_joined);
            }
            let is_active = self.plan.active.involves(inst);
            if is_active {
                inst.operands(|operand| self.note_use(operand, depth));
            }
            match inst {
                Inst::Load { buffer, .. } => self.note_read(inst, *buffer),
                Inst::Kernel(call) => {
                    call.inputs.iter().chain(&call.outputs).for_each(|&buffer| self.note_read(inst, buffer))
                }
                _ => {}
            }
            let is_fused = is_joined && is_active && inst.regions().next().is_some() && self.can_fuse(inst);
            if is_fused {
                self.plan.fused.insert(inst);
            } else if is_active {
                self.want_operands(inst);
            }
            let is_loop = matches!(inst, Inst::For { .. } | Inst::While { .. });
            self.loops.extend(is_loop.then_some((self.position, depth + 1)));
            if let Inst::For { index, .. } = inst {
                self.define(*index, depth + 1, is_fused);
            }
            inst.regions().for_each(|inner| self.region(inner, depth + 1, is_fused));
            self.loops.truncate(self.loops.len() - usize::from(is_loop));
        }
        region.yields.iter().for_each(|&value| self.note_use(value, depth));
    }

    fn define(&mut self, value: Value, depth: usize, is_joined: bool) {
        self.depth[value] = depth;
        if is_joined {
            self.plan.joined.insert(value);
        }
    }

    fn note_use(&mut self, value: Value, depth: usize) {
        if self.depth[value] < depth && self.plan.active.has(value) && !self.plan.function.types[value].is_buffer() {
            self.plan.captured.insert(value);
        }
    }

    fn note_read(&mut self, inst: &Inst, buffer: Value) {
        let is_table = matches!(self.plan.definitions.inst(buffer), Some(Inst::Table { .. }));
        if !is_table && (!self.plan.joined.contains(buffer) || self.changes_later(buffer)) {
            self.plan.unstable.insert((inst, buffer));
        }
    }

    /// Whether `buffer` may be written after this position, later trips of the open loops included.
    fn changes_later(&self, buffer: Value) -> bool {
        let outermost = self.loops.iter().find(|(_, body_depth)| *body_depth > self.depth[buffer]);
        self.last_write[buffer] > outermost.map_or(self.position, |(start, _)| *start)
    }

    /// The adjoints of a loop or branch are known at once if it adds only to the total. It may then pass them on to
    /// the buffers that it reads, as long as no later write would take them for its own.
    fn can_fuse(&self, inst: &Inst) -> bool {
        let plan = &self.plan;
        let mut outside = footprint(inst.regions()).into_iter().filter(|&(buffer, _)| plan.active.has(buffer));
        !plan.active.any(inst.results())
            && outside.all(|(buffer, touches)| match plan.function.types[buffer] {
                _ if Some(buffer) == self.total => true,
                Type::Buffer(_, Length::Growable) => false,
                _ => !touches.changes() && !self.changes_later(buffer),
            })
    }

    fn want_operands(&mut self, inst: &Inst) {
        let wanted = &mut self.wanted;
        let mut want = |values: &[Value]| values.iter().for_each(|&value| _ = wanted.insert(value));
        match inst {
            Inst::Op { op: Op::Select, args, .. } => want(&args[..1]),
            Inst::Op { result, op, args } => {
                for position in (0..args.len()).filter(|&position| self.plan.active.has(args[position])) {
                    let reads = self.plan.partial_reads.entry((*op, position));
                    let reads = *reads.or_insert_with(|| operands_of_partial(*op, position));
                    let operands = args.iter().chain([result]).enumerate();
                    operands.filter(|(k, _)| reads >> k & 1 == 1).for_each(|(_, &value)| want(&[value]));
                }
            }
            Inst::Load { index: value, .. }
            | Inst::Store { index: value, .. }
            | Inst::AddTo { index: value, .. }
            | Inst::Alloc { len: value, .. }
            | Inst::For { count: value, .. }
            | Inst::If { condition: value, .. } => want(&[*value]),
            Inst::Kernel(call) => {
                want(&call.ints);
                let is_table =
                    |buffer: &&Value| matches!(self.plan.definitions.inst(**buffer), Some(Inst::Table { .. }));
                call.inputs.iter().filter(is_table).for_each(|&table| want(&[table]));
            }
            _ => {}
        }
    }
}

/// Builds the partial of `op` with respect to argument `position` on its own, and sees which operands it reads: a bit
/// for each argument, then one for the result.
fn operands_of_partial(op: Op, position: usize) -> u32 {
    let b = &Builder::new(&ModuleBuilder::default(), op.name(), Optimise::KeepDerivatives);
    let operands: Vec<_> = (0..=op.signature().arity()).map(|_| Real::wrap(b, b.param(Type::REAL))).collect();
    let (result, args) = operands.split_last().expect("there is a result");
    let partial = op.partial(position, args, *result).map(Staged::value);
    let function = dead_code::sweep(b.finish(partial.as_slice()));
    let uses = use_counts(&function);
    function.params.iter().enumerate().map(|(k, &param)| u32::from(uses[param] > 0) << k).sum()
}

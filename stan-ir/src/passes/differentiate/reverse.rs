//! The reverse sweep: the adjoint of each instruction.

use smallvec::smallvec;

use super::plan::Recovery;
use super::{Slot, Sweeps, Tape, Variant, is_real};
use crate::analysis::has_independent_trips;
use crate::{Bool, Buffer, FuncId, Inst, Int, KernelCall, Op, Real, Region, ScalarType, Staged, Type, Value, Values};

impl<'a> Sweeps<'a> {
    /// Allocates the shadow or the cell of an active value, if it has one. That of a growable buffer comes later.
    pub(super) fn make_shadow(&mut self, value: Value) {
        match self.plan.definitions.inst(value) {
            _ if self.plan.captured.contains(value) => self.make_shadow_of_len(value, self.b.constant(1_i64)),
            Some(Inst::Alloc { len, .. }) if self.plan.active.has(value) && !self.is_growable(value) => {
                self.make_shadow_of_len(value, self.r.get(*len));
            }
            _ => {}
        }
    }

    pub(super) fn make_shadow_of_len(&mut self, value: Value, len: Value) {
        self.shadows[value] = Some(self.zeros(len));
    }

    fn zeros(&self, len: Value) -> Value {
        self.b.alloc(ScalarType::Real, len, Some(self.b.constant(0.0)))
    }

    fn shadow(&self, value: Value) -> Buffer<'a, Real<'a>> {
        Buffer::wrap(self.b, self.shadows[value].expect("an active buffer has a shadow"))
    }

    fn len(&self, buffer: Buffer<'a, Real<'a>>) -> Int<'a> {
        Int::wrap(self.b, self.b.len(buffer.value()))
    }

    /// Adds to the adjoint of a scalar.
    fn accumulate(&mut self, value: Value, adjoint: Real<'a>) {
        if self.plan.captured.contains(value) {
            self.shadow(value).add(0, adjoint);
        } else if self.plan.active.has(value) {
            let sum = self.adjoints[value].map_or(adjoint, |earlier| Real::wrap(self.b, earlier) + adjoint);
            self.adjoints[value] = Some(sum.value());
        }
    }

    /// The whole adjoint of a scalar, unless nothing has added to it.
    fn take_adjoint(&mut self, value: Value) -> Option<Real<'a>> {
        if self.plan.captured.contains(value) {
            return Some(self.shadow(value).get(0));
        }
        self.adjoints[value].take().map(|adjoint| Real::wrap(self.b, adjoint))
    }

    pub(super) fn take_adjoint_or_zero(&mut self, value: Value) -> Value {
        self.take_adjoint(value).unwrap_or(self.b.real(0.0)).value()
    }

    /// Builds the reverse of a split region, given the adjoints of what it yields.
    pub(super) fn reverse_split(
        &mut self,
        region: &'a Region,
        params: &[Value],
        seeds: &[Option<Value>],
        slot: Slot<'a>,
    ) {
        let (r, b) = (self.r, self.b);
        let growables = self.growables(region);
        for (&buffer, len) in growables.iter().zip(self.stack.pop(&vec![Type::INT; growables.len()])) {
            self.make_shadow_of_len(buffer, len);
        }
        let saved = self.saved(region, params);
        r.set_all(
            &saved,
            &match slot {
                Slot::OnStack => self.stack.pop(&saved.iter().map(|&value| r.source.types[value]).collect::<Vec<_>>()),
                Slot::Indexed { index, .. } => saved
                    .iter()
                    .map(|&value| match self.tapes[value].expect("it has a tape") {
                        Tape::Buffer(tape) => b.load(tape, index.value()),
                        Tape::OnStack(start) => self.stack.read(start + index, r.source.types[value]),
                    })
                    .collect(),
            },
        );
        for inst in &region.insts {
            if inst.results().iter().any(|&result| self.plan.recovery[result] == Recovery::Recompute) {
                r.copy(inst);
            }
            inst.results().iter().for_each(|&result| self.make_shadow(result));
        }
        for (&value, seed) in region.yields.iter().zip(seeds) {
            seed.iter().for_each(|&seed| self.accumulate(value, Real::wrap(b, seed)));
        }
        region.insts.iter().rev().for_each(|inst| self.reverse(inst, slot));
    }

    pub(super) fn reverse(&mut self, inst: &'a Inst, slot: Slot<'a>) {
        let (r, b) = (self.r, self.b);
        if !self.plan.active.involves(inst) {
            return;
        }
        let int = |value| Int::wrap(b, r.get(value));
        match *inst {
            Inst::Op { result, op, ref args } => {
                if let Some(adjoint) = self.take_adjoint(result) {
                    self.reverse_op(op, args, result, adjoint);
                }
            }
            Inst::Alloc { result, len, fill: Some(fill) } if self.plan.active.has(fill) => {
                let shadow = self.shadow(result);
                self.accumulate(fill, int(len).sum(|k| shadow.get(k)));
            }
            Inst::Load { result, buffer, index } => {
                if let Some(adjoint) = self.take_adjoint(result) {
                    self.shadow(buffer).add(int(index), adjoint);
                }
            }
            Inst::Store { buffer, index, value } => {
                self.accumulate(value, self.shadow(buffer).get(int(index)));
                self.shadow(buffer).set(int(index), 0.0);
            }
            Inst::AddTo { buffer, index, value } => self.accumulate(value, self.shadow(buffer).get(int(index))),
            Inst::For { index, count, ref body, origin } => b.at(origin, || {
                let stack = self.stack;
                let slot = self.stack_tapes(inst, slot, |len| stack.shrink(len));
                // Ascending order, where order does not matter, keeps the accesses contiguous for `vectorise`.
                let any_order = !self.uses_stack(inst, slot)
                    && has_independent_trips(&self.plan.definitions, (index, count, body), |v| self.plan.active.has(v));
                int(count).times(|trip| {
                    r.set(index, if any_order { trip } else { int(count) - 1 - trip }.value());
                    self.reverse_split(body, &[], &[], self.inner_slot(inst, slot, || r.get(index)));
                });
            }),
            Inst::While { ref body } => {
                let stack = self.stack;
                let has_trips_left = || Bool::wrap(b, stack.pop(&[Type::BOOL])[0]);
                b.repeat_while(has_trips_left, || self.reverse_split(body, &[], &[], Slot::OnStack));
            }
            Inst::If { ref results, condition, ref then, ref otherwise } => {
                let seeds: Vec<_> =
                    results.iter().map(|&result| self.take_adjoint(result).map(Staged::value)).collect();
                b.if_else(r.get(condition), |taken| {
                    self.reverse_split(if taken { then } else { otherwise }, &[], &seeds, slot);
                    smallvec![]
                });
            }
            Inst::Call { ref results, callee, ref args, ref outputs } => {
                self.reverse_call(results, callee, args, outputs)
            }
            Inst::Kernel(ref call) => self.reverse_kernel(inst, call),
            _ => {}
        }
    }

    fn reverse_op(&mut self, op: Op, args: &[Value], result: Value, adjoint: Real<'a>) {
        let (r, b, plan) = (self.r, self.b, self.plan);
        if op == Op::Select {
            let condition = Bool::wrap(b, r.get(args[0]));
            self.accumulate(args[1], condition.select(adjoint, 0.0));
            return self.accumulate(args[2], condition.select(0.0, adjoint));
        }
        if let (Op::Mul, &[x, y]) = (op, args)
            && x == y
        {
            return self.accumulate(x, scaled(adjoint, b.real(2.0)) * Real::wrap(b, r.get(x)));
        }
        for (position, &arg) in args.iter().enumerate().filter(|(_, arg)| plan.active.has(**arg)) {
            // An operand that the partial does not read has not been recovered; anything will do in its place.
            let reads = plan.partial_reads[&(op, position)];
            let operand =
                |(k, &value): (usize, &Value)| if reads >> k & 1 == 1 { Real::wrap(b, r.get(value)) } else { adjoint };
            let operands: Vec<Real> = args.iter().chain([&result]).enumerate().map(operand).collect();
            let partial = op.partial(position, &operands[..args.len()], operands[args.len()]);
            self.accumulate(arg, scaled(adjoint, partial.expect("an active op is differentiable")));
        }
    }

    fn uses_stack(&self, inst: &Inst, outer: Slot<'a>) -> bool {
        let slot = self.inner_slot(inst, outer, || self.b.constant(0_i64));
        let region_does = |region: &Region| {
            (matches!(slot, Slot::OnStack) && !self.saved(region, &[]).is_empty())
                || !self.growables(region).is_empty()
                || region.insts.iter().any(|inner| self.uses_stack(inner, slot))
        };
        self.plan.active.involves(inst)
            && (matches!(inst, Inst::While { .. } | Inst::Call { .. } | Inst::Kernel(_))
                || inst.regions().any(region_does))
    }

    /// Lends `use_them` a distinct shadow for each of `buffers`. `placeholder` makes that of an inactive one, and is
    /// called from the last buffer to the first.
    fn with_shadows(&self, buffers: &[Value], placeholder: impl Fn(Value) -> Value, use_them: impl FnOnce(Values)) {
        let is_repeat = |k: usize| self.plan.active.has(buffers[k]) && buffers[..k].contains(&buffers[k]);
        let lend = |k: usize| match buffers[k] {
            buffer if is_repeat(k) => self.zeros(self.len(self.shadow(buffer)).value()),
            buffer if self.plan.active.has(buffer) => self.shadow(buffer).value(),
            buffer => placeholder(buffer),
        };
        let mut shadows: Values = (0..buffers.len()).rev().map(lend).collect();
        shadows.reverse();
        use_them(shadows.clone());
        for k in (0..buffers.len()).filter(|&k| is_repeat(k)) {
            let (own, spare) = (self.shadow(buffers[k]), Buffer::<Real>::wrap(self.b, shadows[k]));
            self.len(own).times(|index| own.add(index, spare.get(index)));
        }
    }

    fn reverse_call(&mut self, results: &[Value], callee: FuncId, args: &[Value], outputs: &[Value]) {
        let (b, source) = (self.b, self.r.source);
        let real_results = results.iter().filter(|&&result| is_real(source, result));
        let seeds = real_results.map(|&result| self.take_adjoint_or_zero(result)).collect();
        let reals = args.iter().chain(outputs).copied().filter(|&value| is_real(source, value));
        let (buffers, scalars): (Values, Values) = reals.partition(|&value| source.types[value].is_buffer());
        let adjoints: Values = scalars.iter().map(|_| b.fresh(Type::REAL)).collect();
        let placeholder = |buffer| self.zeros(self.stack.pop_len(source.types[buffer]).value());
        self.with_shadows(&buffers, placeholder, |mut outputs| {
            outputs.extend(self.stack.lend());
            let callee = self.derivatives.variant(callee, Variant::Reverse);
            b.push(Inst::Call { results: adjoints.clone(), callee, args: seeds, outputs });
        });
        scalars.iter().zip(adjoints).for_each(|(&scalar, adjoint)| self.accumulate(scalar, Real::wrap(b, adjoint)));
    }

    pub(super) fn pulls_back(&self, call: &KernelCall) -> bool {
        call.kernel.pull_back.is_some() && self.plan.active.any(&call.inputs)
    }

    fn reverse_kernel(&self, inst: &Inst, call: &KernelCall) {
        let (r, b) = (self.r, self.b);
        if self.pulls_back(call) {
            let restore = |&buffer: &Value| match self.plan.is_stable(inst, buffer) {
                true => r.get(buffer),
                false => self.stack.pop_buffer(r.source.types[buffer]),
            };
            let [mut outputs, inputs] = [Self::needed_outputs(call), &call.inputs].map(|buffers| {
                let mut restored: Values = buffers.iter().rev().map(restore).collect();
                restored.reverse();
                restored
            });
            let empty = |_| self.zeros(b.constant(0_i64));
            outputs.extend(call.outputs[outputs.len()..].iter().copied().map(empty));
            let primal = Box::new(KernelCall { ints: r.all(&call.ints), inputs, outputs, callback: None, ..*call });
            self.with_shadows(&call.outputs, empty, |output_adjoints| {
                self.with_shadows(&call.inputs, empty, |input_adjoints| {
                    b.push(Inst::Pullback { call: primal, output_adjoints, input_adjoints });
                });
            });
        }
        for &output in call.outputs.iter().filter(|&&output| self.plan.active.has(output)) {
            let shadow = self.shadow(output);
            self.len(shadow).times(|k| shadow.set(k, 0.0));
        }
    }
}

/// `adjoint × partial`, with one multiplication for a chain of constant partials.
fn scaled<'a>(adjoint: Real<'a>, partial: Real<'a>) -> Real<'a> {
    let b = adjoint.builder();
    match b.operands_of(Op::Mul, adjoint.value()).map(|operands| operands.map(|value| Real::wrap(b, value))) {
        Some([rest, factor]) if factor.known().zip(partial.known()).is_some_and(|(a, b)| (a * b).is_normal()) => {
            rest * (factor * partial)
        }
        _ => adjoint * partial,
    }
}

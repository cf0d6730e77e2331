//! The forward sweep: the old function, and what it must leave behind for the reverse one.

use stanlift_kernels::linalg::is_product;

use super::plan::Recovery;
use super::{Slot, Sweeps, Tape, Variant, is_real};
use crate::{Inst, Int, KernelCall, Length, Region, Scalar, Staged, Type, Value, Values};

/// The most slots that a tape may have. Past that, the stack takes only the room that a run needs.
const MAX_EXTENT: i64 = 1 << 24;

impl<'a> Sweeps<'a> {
    /// Builds a region and, straight after it, its reverse.
    pub(super) fn joined(&mut self, region: &'a Region) {
        for inst in &region.insts {
            if self.plan.is_fused(inst) {
                self.r.copy_with(inst, |inner| self.joined(inner));
                continue;
            }
            self.forward_joined(inst);
            inst.results().iter().for_each(|&result| self.make_shadow(result));
        }
        self.reverse_joined(region);
    }

    /// Builds an instruction of a joined region.
    pub(super) fn forward_joined(&mut self, inst: &'a Inst) {
        self.make_tapes(inst, self.first_slot());
        self.forward(inst, self.first_slot());
    }

    /// Builds the reverse of a joined region, whose instructions have their shadows.
    pub(super) fn reverse_joined(&mut self, region: &'a Region) {
        for buffer in self.growables(region) {
            self.make_shadow_of_len(buffer, self.b.len(self.r.get(buffer)));
        }
        let plan = self.plan;
        for inst in region.insts.iter().rev().filter(|inst| !plan.is_fused(inst)) {
            self.reverse(inst, self.first_slot());
        }
    }

    pub(super) fn first_slot(&self) -> Slot<'a> {
        Slot::Indexed { index: self.b.int(0), extent: 1 }
    }

    pub(super) fn is_growable(&self, value: Value) -> bool {
        matches!(self.r.source.types[value], Type::Buffer(_, Length::Growable))
    }

    /// The active growable buffers of a region. Their shadows need their last lengths.
    pub(super) fn growables(&self, region: &Region) -> Values {
        let values = region.insts.iter().flat_map(Inst::results).copied();
        values.filter(|&value| self.is_growable(value) && self.plan.active.has(value)).collect()
    }

    /// The values that a split region saves; `params` are those of a function whose body it is.
    pub(super) fn saved(&self, region: &Region, params: &[Value]) -> Values {
        let values = params.iter().chain(region.insts.iter().flat_map(Inst::results)).copied();
        values.filter(|&value| self.plan.recovery[value] == Recovery::Save).collect()
    }

    /// Where the regions of `inst` save their values, given where its own region does.
    pub(super) fn inner_slot(&self, inst: &Inst, outer: Slot<'a>, trip: impl FnOnce() -> Value) -> Slot<'a> {
        match (inst, outer) {
            (Inst::For { count, .. }, Slot::Indexed { index, extent }) => match self.plan.definitions.int(*count) {
                Some(trips) if (1..=MAX_EXTENT / extent).contains(&trips) => {
                    Slot::Indexed { index: index * trips + Int::wrap(self.b, trip()), extent: extent * trips }
                }
                _ => Slot::OnStack,
            },
            (Inst::While { .. }, _) => Slot::OnStack,
            _ => outer,
        }
    }

    /// Allocates the tapes of all the regions in `inst`.
    fn make_tapes(&mut self, inst: &Inst, outer: Slot<'a>) {
        let slot @ Slot::Indexed { extent, .. } = self.inner_slot(inst, outer, || self.b.constant(0_i64)) else {
            return;
        };
        for region in inst.regions() {
            for value in self.saved(region, &[]) {
                // With a value on both sides of a branch, a tape of one slot becomes a result of that branch.
                let element = self.r.source.types[value].element();
                let fill = (extent == 1).then(|| self.b.constant(Scalar::from_bits(element, 0)));
                self.tapes[value] = Some(Tape::Buffer(self.b.alloc(element, self.b.constant(extent), fill)));
            }
            region.insts.iter().for_each(|inner| self.make_tapes(inner, slot));
        }
    }

    /// A plain nest of loops with constant counts takes all its room on the stack at once, so that its trips are as
    /// independent as they were. `claim` gives the start of that room. Tells where the nest is to save its values.
    pub(super) fn stack_tapes(
        &mut self,
        inst: &Inst,
        slot: Slot<'a>,
        claim: impl FnOnce(Int<'a>) -> Int<'a>,
    ) -> Slot<'a> {
        let mut tapes = Vec::new();
        if !matches!(slot, Slot::OnStack) || self.list_tapes(inst, 1, &mut tapes).is_none() || tapes.is_empty() {
            return slot;
        }
        let mut start = claim(self.b.int(tapes.iter().map(|(_, extent)| extent).sum()));
        for (value, extent) in tapes {
            self.tapes[value] = Some(Tape::OnStack(start));
            start = start + extent;
        }
        self.first_slot()
    }

    /// Lists the saved values of a plain nest, each with its number of slots. One that branches might use few of them.
    fn list_tapes(&self, inst: &Inst, extent: i64, tapes: &mut Vec<(Value, i64)>) -> Option<()> {
        let Inst::For { count, body, .. } = inst else { return None };
        let trips = self.plan.definitions.int(*count).filter(|trips| (1..=MAX_EXTENT / extent).contains(trips))?;
        tapes.extend(self.saved(body, &[]).into_iter().map(|value| (value, extent * trips)));
        body.insts.iter().try_for_each(|inner| match inner {
            Inst::Op { .. } | Inst::Load { .. } | Inst::Store { .. } | Inst::AddTo { .. } => Some(()),
            _ if !self.plan.active.involves(inner) && inner.regions().next().is_none() => Some(()),
            _ => self.list_tapes(inner, extent * trips, tapes),
        })
    }

    /// The outputs of a kernel that its pullback reads.
    pub(super) fn needed_outputs(call: &KernelCall) -> &[Value] {
        if is_product(call.kernel) { &[] } else { &call.outputs }
    }

    /// Builds a region whose reverse is elsewhere.
    pub(super) fn forward_split(&mut self, region: &'a Region, params: &[Value], slot: Slot<'a>) {
        region.insts.iter().for_each(|inst| self.forward(inst, slot));
        let saved = self.saved(region, params);
        match slot {
            Slot::OnStack => self.stack.push(&self.r.all(&saved)),
            Slot::Indexed { index, .. } => {
                saved.iter().for_each(|&value| match self.tapes[value].expect("a saved value has a tape") {
                    Tape::Buffer(tape) => self.b.store(tape, index.value(), self.r.get(value)),
                    Tape::OnStack(start) => self.stack.write(start + index, self.r.get(value)),
                })
            }
        }
        let lens: Values = self.growables(region).iter().map(|&buffer| self.b.len(self.r.get(buffer))).collect();
        self.stack.push(&lens);
    }

    fn forward(&mut self, inst: &'a Inst, slot: Slot<'a>) {
        let (r, b, stack) = (self.r, self.b, self.stack);
        if !self.plan.active.involves(inst) {
            return r.copy(inst);
        }
        match inst {
            Inst::For { index, .. } => {
                let slot = self.stack_tapes(inst, slot, |len| stack.grow(len));
                r.copy_with(inst, |body| self.forward_split(body, &[], self.inner_slot(inst, slot, || r.get(*index))));
            }
            // A false under the trips tells the reverse loop where to stop.
            Inst::While { .. } => {
                stack.push(&[b.constant(false)]);
                r.copy_with(inst, |body| {
                    self.forward_split(body, &[], Slot::OnStack);
                    stack.push(&[b.constant(true)]);
                });
            }
            Inst::Call { args, outputs, .. } => {
                let mut call = r.renamed(inst);
                if let Inst::Call { callee, outputs, .. } = &mut call {
                    *callee = self.derivatives.variant(*callee, Variant::Forward);
                    outputs.extend(stack.lend());
                }
                b.push(call);
                let buffers = args.iter().chain(outputs).filter(|&&value| r.source.types[value].is_buffer());
                for &buffer in buffers.filter(|&&buffer| is_real(r.source, buffer) && !self.plan.active.has(buffer)) {
                    stack.push_len(r.get(buffer), r.source.types[buffer]);
                }
            }
            Inst::Kernel(call) if self.pulls_back(call) => {
                let mut kernel = r.renamed(inst);
                if let Inst::Kernel(call) = &mut kernel
                    && let Some(callback) = &mut call.callback
                {
                    callback.jacobian = Some(self.derivatives.variant(callback.function, Variant::Jacobian));
                }
                b.push(kernel);
                let needed = call.inputs.iter().chain(Self::needed_outputs(call));
                for &buffer in needed.filter(|&&buffer| !self.plan.is_stable(inst, buffer)) {
                    stack.push_buffer(r.get(buffer), r.source.types[buffer]);
                }
            }
            _ => r.copy_with(inst, |arm| self.forward_split(arm, &[], slot)),
        }
    }
}

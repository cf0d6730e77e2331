//! Gives a body's values as few locals as their lifetimes allow. Engines limit locals, and pay for each at every branch.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use stanlift_ir::{ScalarType, Type};
use wasm_encoder::{BlockType, Function, Instruction, ValType};

/// A home for one value or variable, which is set before it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot(u32);
entity_impl!(Slot);

enum Step {
    Get(Slot),
    Set(Slot),
    BeginLoop,
    EndLoop,
    Other(Instruction<'static>),
}

/// The steps between which a slot needs its local.
#[derive(Clone, Copy, Default)]
struct Lifetime {
    first: usize,
    last: usize,
    mentions: u32,
}

impl Lifetime {
    /// Whether the value is read only by the next step, and so can stay on the operand stack.
    fn is_fleeting(self, steps: &[Step]) -> bool {
        self.mentions == 2 && self.last == self.first + 1 && matches!(steps[self.last], Step::Get(_))
    }
}

/// Instructions that name slots where they will name locals.
#[derive(Default)]
pub(super) struct Body {
    steps: Vec<Step>,
    types: PrimaryMap<Slot, Type>,
}

/// A bool is 0 or 1, but a lane of a pair of bools is all zeros or all ones.
fn value_type(ty: Type) -> ValType {
    match ty {
        Type::REAL => ValType::F64,
        Type::BOOL => ValType::I32,
        Type::Pair(_) => ValType::V128,
        Type::Scalar(ScalarType::Int) | Type::Buffer(..) => ValType::I64,
    }
}

impl Body {
    pub(super) fn slot(&mut self, ty: Type) -> Slot {
        self.types.push(ty)
    }

    pub(super) fn type_of(&self, slot: Slot) -> Type {
        self.types[slot]
    }

    pub(super) fn get(&mut self, slot: Slot) {
        self.steps.push(Step::Get(slot));
    }

    pub(super) fn set(&mut self, slot: Slot) {
        self.steps.push(Step::Set(slot));
    }

    pub(super) fn begin_loop(&mut self) {
        self.steps.push(Step::BeginLoop);
    }

    pub(super) fn end_loop(&mut self) {
        self.steps.push(Step::EndLoop);
    }

    pub(super) fn extend(&mut self, instructions: impl IntoIterator<Item = Instruction<'static>>) {
        self.steps.extend(instructions.into_iter().map(Step::Other));
    }

    fn lifetimes(&self) -> SecondaryMap<Slot, Lifetime> {
        let mut lifetimes = SecondaryMap::<Slot, Lifetime>::with_capacity(self.types.len());
        // The start of each open loop, and the slots from before it that must last for all of its trips.
        let mut loops = Vec::<(usize, Vec<Slot>)>::new();
        for (position, step) in self.steps.iter().enumerate() {
            match *step {
                Step::Get(slot) | Step::Set(slot) => {
                    let Lifetime { first, mentions, .. } = lifetimes[slot];
                    let first = if mentions == 0 { position } else { first };
                    lifetimes[slot] = Lifetime { first, last: position, mentions: mentions + 1 };
                    let outermost = loops.partition_point(|&(start, _)| start < first);
                    if let Some((_, carried)) = loops.get_mut(outermost) {
                        carried.push(slot);
                    }
                }
                Step::BeginLoop => loops.push((position, Vec::new())),
                Step::EndLoop => {
                    let (_, carried) = loops.pop().expect("a loop is open");
                    carried.into_iter().for_each(|slot| lifetimes[slot].last = position);
                }
                Step::Other(_) => {}
            }
        }
        lifetimes
    }

    /// The local of each slot that needs one, and the types of those locals, which are numbered from `first_local`.
    fn allocate(&self, first_local: u32) -> (SecondaryMap<Slot, Option<u32>>, Vec<ValType>) {
        let lifetimes = self.lifetimes();
        let mut by_start: Vec<Slot> = self.types.keys().collect();
        by_start.retain(|&slot| lifetimes[slot].mentions > 0 && !lifetimes[slot].is_fleeting(&self.steps));
        by_start.sort_by_key(|&slot| lifetimes[slot].first);

        let (mut locals, mut types) = (SecondaryMap::new(), Vec::new());
        // The locals of each type, by the last step of their latest slot.
        let mut pools = BTreeMap::<ValType, BTreeSet<(usize, u32)>>::new();
        for slot in by_start {
            let (ty, lifetime) = (value_type(self.types[slot]), lifetimes[slot]);
            let pool = pools.entry(ty).or_default();
            let local = match pool.first() {
                Some(&(last, local)) if last < lifetime.first => {
                    pool.pop_first();
                    local
                }
                _ => {
                    types.push(ty);
                    first_local + types.len() as u32 - 1
                }
            };
            pool.insert((lifetime.last, local));
            locals[slot] = Some(local);
        }
        (locals, types)
    }

    /// The function that has `params` parameters, and starts with `prologue`.
    pub(super) fn encode(&self, params: u32, prologue: &[Instruction]) -> Function {
        let (locals, types) = self.allocate(params);
        let mut function = Function::new_with_locals_types(types);
        let steps = self.steps.iter().filter_map(|step| match *step {
            Step::Get(slot) => locals[slot].map(Instruction::LocalGet),
            Step::Set(slot) => locals[slot].map(Instruction::LocalSet),
            Step::BeginLoop => Some(Instruction::Loop(BlockType::Empty)),
            Step::EndLoop => Some(Instruction::End),
            Step::Other(ref instruction) => Some(instruction.clone()),
        });
        for instruction in prologue.iter().cloned().chain(steps) {
            function.instruction(&instruction);
        }
        function
    }
}

//! Keeps on the stack the values that a long function holds for a long time.
//!
//! The register allocator would put them there too, but only after work for every block and call that each one lives
//! through, which is quadratic in the length of a program.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, Inst, InstBuilder, StackSlot, StackSlotData, StackSlotKind, Value, ValueDef};
use cranelift_entity::SecondaryMap;

/// A function of fewer instructions is left to the register allocator.
const LONG_FUNCTION: usize = 10_000;
/// A use that comes more instructions than this after its value is made may read it from the stack.
const LONG_WAIT: usize = 200;
/// One read of the stack serves the uses within so many instructions.
const SHORT_WAIT: usize = 32;

/// The positions, among a function's instructions, at which a value is made and last used.
#[derive(Clone, Copy, Default)]
struct Life {
    start: usize,
    end: usize,
    uses: usize,
}

/// The function must have no aliases of values.
pub(super) fn spill(function: &mut Function) {
    if function.dfg.num_insts() < LONG_FUNCTION {
        return;
    }
    let (insts, lives) = lives(function);
    let mut slots = SecondaryMap::<Value, Option<StackSlot>>::new();
    // The latest read of each slot, with its position; and the position after the latest branch or call.
    let (mut reads, mut stretch_start) = (SecondaryMap::<Value, Option<(usize, Value)>>::new(), 0);
    let mut args = Vec::new();
    for (position, inst) in insts.into_iter().enumerate() {
        args.extend(function.dfg.inst_values(inst));
        let is_call = function.dfg.insts[inst].opcode().is_call();
        for arg in &mut args {
            let (Life { start, end, uses }, ty) = (lives[*arg], function.dfg.value_type(*arg));
            // Only an int can stay in a register across calls, and not in one that a call takes its arguments in.
            let earns_register = ty.is_int() && !is_call && end - start <= LONG_WAIT * uses;
            if position - start > LONG_WAIT && !earns_register {
                let slot = *slots[*arg].get_or_insert_with(|| store(function, *arg));
                *arg = match reads[*arg] {
                    Some((at, read)) if at >= stretch_start && position - at < SHORT_WAIT => read,
                    _ => {
                        let read = FuncCursor::new(function).at_inst(inst).ins().stack_load(I64, ty, slot, 0);
                        reads[*arg] = Some((position, read));
                        read
                    }
                };
            }
        }
        if is_call || function.dfg.insts[inst].opcode().is_terminator() {
            stretch_start = position + 1;
        }
        function.dfg.overwrite_inst_values(inst, args.drain(..));
    }
}

/// The instructions in order, and the life of each value.
fn lives(function: &Function) -> (Vec<Inst>, SecondaryMap<Value, Life>) {
    let (mut insts, mut lives) = (Vec::new(), SecondaryMap::<Value, Life>::new());
    for block in function.layout.blocks() {
        function.dfg.block_params(block).iter().for_each(|&param| lives[param].start = insts.len());
        for inst in function.layout.block_insts(block) {
            for value in function.dfg.inst_values(inst) {
                lives[value].end = insts.len();
                lives[value].uses += 1;
            }
            function.dfg.inst_results(inst).iter().for_each(|&result| lives[result].start = insts.len());
            insts.push(inst);
        }
    }
    (insts, lives)
}

/// Stores a value in a new slot, as soon as it is made.
fn store(function: &mut Function, value: Value) -> StackSlot {
    let bytes = function.dfg.value_type(value).bytes();
    let slot =
        function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, bytes.ilog2() as u8));
    let mut cursor = match function.dfg.value_def(value) {
        ValueDef::Param(block, _) => FuncCursor::new(function).at_first_insertion_point(block),
        definition => FuncCursor::new(function).after_inst(definition.unwrap_inst()),
    };
    cursor.ins().stack_store(I64, value, slot, 0);
    slot
}

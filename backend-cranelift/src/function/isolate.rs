//! Keeps the spills that the rest of a function needs out of its innermost loops.
//!
//! The register allocator treats a value, and all that it is merged with at block parameters, as one unit. A call
//! anywhere in that unit's life, which clobbers every floating-point register, tends to leave it on the stack inside a
//! loop too. So each value is copied on its way into and out of a loop, by an instruction that the allocator cannot see
//! through.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, Opcode, Value, ValueDef};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// A loop with no other loop inside it, and no call but rare ones.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    /// The jump into it.
    pub(super) entry: Inst,
    /// Its first block.
    pub(super) header: Block,
    /// The block that follows its last, both in the layout and when it ends.
    pub(super) after: Block,
}

pub(super) fn isolate(function: &mut Function, leaves: &[Leaf]) {
    function.dfg.resolve_all_aliases();
    let mut owners = SecondaryMap::<Block, Option<usize>>::new();
    for (position, leaf) in leaves.iter().enumerate() {
        let blocks = std::iter::successors(Some(leaf.header), |&block| function.layout.next_block(block));
        blocks.take_while(|&block| block != leaf.after).for_each(|block| owners[block] = Some(position));
    }
    let layout = &function.layout;
    let insts: Vec<_> =
        layout.blocks().flat_map(|block| layout.block_insts(block).map(move |it| (block, it))).collect();

    // The copy of each value that is made next to each instruction.
    let mut copies = FxHashMap::<(Value, Inst), Value>::default();
    let exits: Vec<_> = leaves.iter().map(|leaf| layout.first_inst(leaf.after).expect("no block is empty")).collect();
    let mut args = Vec::new();
    for (block, inst) in insts {
        let user = owners[block];
        args.extend(function.dfg.inst_values(inst));
        for arg in &mut args {
            let Some(maker) = home(function, *arg).map(|block| owners[block]).filter(|&maker| maker != user) else {
                continue;
            };
            for before in maker.map(|leaf| exits[leaf]).into_iter().chain(user.map(|leaf| leaves[leaf].entry)) {
                *arg = *copies.entry((*arg, before)).or_insert_with(|| copy(function, *arg, before));
            }
        }
        function.dfg.overwrite_inst_values(inst, args.drain(..));
    }

    // What a loop carries starts as a copy of its own, since the loop overwrites it.
    for leaf in leaves {
        args.extend(function.dfg.inst_values(leaf.entry));
        args.iter_mut().for_each(|arg| *arg = copy(function, *arg, leaf.entry));
        function.dfg.overwrite_inst_values(leaf.entry, args.drain(..));
    }
}

/// The block that defines a value, unless that is a constant, which is made where it is needed.
fn home(function: &Function, value: Value) -> Option<Block> {
    match function.dfg.value_def(value) {
        ValueDef::Param(block, _) => Some(block),
        definition => {
            let inst = definition.inst()?;
            let opcode = function.dfg.insts[inst].opcode();
            let is_constant = matches!(opcode, Opcode::Iconst | Opcode::F64const | Opcode::Vconst);
            function.layout.inst_block(inst).filter(|_| !is_constant)
        }
    }
}

fn copy(function: &mut Function, value: Value, before: Inst) -> Value {
    let is_int = function.dfg.value_type(value).is_int();
    let mut cursor = FuncCursor::new(function).at_inst(before);
    // On x86, an `or` of ints would overwrite its operand, and so be merged with it.
    if is_int { cursor.ins().iadd_imm_s(value, 0) } else { cursor.ins().bor(value, value) }
}

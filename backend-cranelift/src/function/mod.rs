//! Builds one function's Cranelift IR.

mod isolate;
mod ops;
mod spill;
mod values;

use std::ops::RangeInclusive;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, AbiParam, Block, InstBuilder, MemFlagsData, Opcode, SigRef, Signature};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, Variable};
use cranelift_module::Module;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use stanlift_ir::{FuncId, Math, Op, Scalar, Stop, Type};
use stanlift_runtime::abi::{ServiceId, Status, context};
use stanlift_runtime::{Frequency, Place, Target};

use crate::compiler::Symbols;
use crate::machine;
use isolate::Leaf;
use values::{Operand, machine_type};

/// Memory that is always there, but perhaps not aligned for a pair.
const UNCHECKED: MemFlagsData = MemFlagsData::new().with_notrap();

/// How many levels of `and` a check is split through, to give each comparison a branch of its own.
const MAX_SPLITS: u32 = 2;

/// How many calls share a block that returns their status. The register allocator's time grows as the square of that.
const CALLS_PER_RELAY: usize = 64;

/// The signature of a compiled function, or, in the convention that preserves all registers, of the rare service.
pub(crate) fn signature(call_conv: CallConv) -> Signature {
    let (params, returns) = if call_conv == CallConv::PreserveAll { (3, 0) } else { (2, 1) };
    Signature { params: vec![AbiParam::new(I64); params], returns: vec![AbiParam::new(I32); returns], call_conv }
}

/// Builds a way to the runtime that saves every register itself, so that a loop which might have to grow a buffer
/// keeps its values in registers. Such a function can return nothing, so it leaves the status in the context.
pub(crate) fn build_rare_service(builder: FunctionBuilder, symbols: &mut Symbols) {
    let mut this = Translation::new(builder, symbols);
    let service = this.builder.block_params(this.builder.current_block().expect("the entry block is open"))[2];
    let status = this.call_serve(service);
    this.builder.ins().store(UNCHECKED, status, this.context, context::STATUS);
    this.builder.ins().return_(&[]);
    this.builder.finalize(this.symbols.jit.target_config());
}

/// A loop that is being built.
struct Loop {
    header: Block,
    /// The jump into it, before which go the constants that it uses.
    entry: ir::Inst,
    constants: FxHashMap<Operand, ir::Value>,
    /// Whether it has had no loop or call so far.
    is_leaf: bool,
}

/// A function that is being built.
pub(crate) struct Translation<'a, 'm> {
    builder: FunctionBuilder<'a>,
    symbols: &'a mut Symbols<'m>,
    context: ir::Value,
    level: ir::Value,
    is_x86: bool,
    /// Whether it is an x86 whose arithmetic faults on a pair in memory that is not aligned.
    lacks_avx: bool,
    loops: Vec<Loop>,
    leaves: Vec<Leaf>,
    /// For each open `if`, the block that follows the present arm in the layout, and whether the `if` is in rare code.
    branches: Vec<(Block, bool)>,
    is_rare: bool,
    /// The block that returns each status.
    exits: Vec<(Stop, Block)>,
    /// The blocks that return the status of a call, and how many calls lead to them.
    relays: Vec<Block>,
    relayed: usize,
    signatures: FxHashMap<(ir::Type, usize, Option<ir::Type>), SigRef>,
}

impl<'a, 'm> Translation<'a, 'm> {
    pub(crate) fn new(mut builder: FunctionBuilder<'a>, symbols: &'a mut Symbols<'m>) -> Self {
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        let params = builder.block_params(entry);
        Self {
            context: params[0],
            level: params[1],
            is_x86: symbols.jit.isa().name() == "x64",
            lacks_avx: symbols
                .jit
                .isa()
                .isa_flags()
                .iter()
                .any(|it| it.name == "has_avx" && it.as_bool() == Some(false)),
            builder,
            symbols,
            loops: Vec::new(),
            leaves: Vec::new(),
            branches: Vec::new(),
            is_rare: false,
            exits: Vec::new(),
            relays: Vec::new(),
            relayed: 0,
            signatures: FxHashMap::default(),
        }
    }

    pub(crate) fn finish(mut self) {
        let success = self.builder.ins().iconst(I32, i64::from(Status::OK.0));
        self.builder.ins().return_(&[success]);
        let exits = std::mem::take(&mut self.exits).into_iter().map(|(stop, block)| (Some(stop), block));
        for (stop, block) in exits.chain(std::mem::take(&mut self.relays).into_iter().map(|block| (None, block))) {
            self.builder.set_cold_block(block);
            self.enter(block);
            let status = match stop {
                Some(stop) => self.builder.ins().iconst(I32, i64::from(Status::from(stop).0)),
                None => self.builder.block_params(block)[0],
            };
            self.builder.ins().return_(&[status]);
        }
        isolate::isolate(self.builder.func, &self.leaves);
        spill::spill(self.builder.func);
        self.builder.finalize(self.symbols.jit.target_config());
    }

    /// Goes on in a block to which every branch has been made.
    fn enter(&mut self, block: Block) {
        self.builder.seal_block(block);
        self.builder.switch_to_block(block);
        if self.is_rare {
            self.builder.set_cold_block(block);
        }
    }

    /// Notes that the innermost loop has a loop or a call.
    fn disqualify_leaf(&mut self) {
        if let Some(innermost) = self.loops.last_mut() {
            innermost.is_leaf = false;
        }
    }

    fn exit(&mut self, stop: Stop) -> Block {
        if let Some(&(_, block)) = self.exits.iter().find(|exit| exit.0 == stop) {
            return block;
        }
        let block = self.builder.create_block();
        self.exits.push((stop, block));
        block
    }

    /// A block that returns the status that it is given.
    fn relay(&mut self) -> Block {
        if self.relayed.is_multiple_of(CALLS_PER_RELAY) {
            let block = self.builder.create_block();
            self.builder.append_block_param(block, I32);
            self.relays.push(block);
        }
        self.relayed += 1;
        self.relays[self.relays.len() - 1]
    }

    fn branch(&mut self, mut condition: ir::Value, mut then: Block, mut otherwise: Block) {
        while let Some(opposite) = self.negated(condition) {
            (condition, then, otherwise) = (opposite, otherwise, then);
        }
        self.builder.ins().brif(condition, then, &[], otherwise, &[]);
    }

    fn exit_unless(&mut self, condition: ir::Value, exit: Block, splits: u32) {
        if splits > 0
            && let Some(both) = self.operands_of(Opcode::Band, condition)
        {
            return both.into_iter().for_each(|condition| self.exit_unless(condition, exit, splits - 1));
        }
        let next = self.builder.create_block();
        self.branch(condition, next, exit);
        self.enter(next);
    }

    /// Returns `status` unless it is success.
    fn propagate(&mut self, status: ir::Value) {
        let (exit, next) = (self.relay(), self.builder.create_block());
        self.builder.ins().brif(status, exit, &[status.into()], next, &[]);
        self.enter(next);
    }

    /// Calls an `extern "C"` function whose arguments are all of one type.
    fn call_address(&mut self, address: *const (), args: &[ir::Value], result: Option<ir::Type>) -> ir::Inst {
        self.disqualify_leaf();
        let param = self.builder.func.dfg.value_type(args[0]);
        let signature = *self.signatures.entry((param, args.len(), result)).or_insert_with(|| {
            self.builder.import_signature(Signature {
                params: vec![AbiParam::new(param); args.len()],
                returns: result.map(AbiParam::new).into_iter().collect(),
                call_conv: self.symbols.jit.isa().default_call_conv(),
            })
        });
        let callee = self.builder.ins().iconst(I64, address.expose_provenance() as i64);
        self.builder.ins().call_indirect(signature, callee, args)
    }

    fn call_symbol(&mut self, symbol: cranelift_module::FuncId, args: &[ir::Value]) -> ir::Inst {
        let callee = self.symbols.jit.declare_func_in_func(symbol, self.builder.func);
        // Nothing keeps the pages of two functions within reach of a relative call.
        self.builder.func.dfg.ext_funcs[callee].colocated = false;
        self.builder.ins().call(callee, args)
    }

    fn call_serve(&mut self, service: ir::Value) -> ir::Value {
        let call = self.call_address(machine::SERVE as *const (), &[self.context, self.level, service], Some(I32));
        self.builder.inst_results(call)[0]
    }

    /// The base of a place's address, in the form that Cranelift folds into an addressing mode.
    fn base(&mut self, place: Place<Operand>) -> ir::Value {
        let base = self.value(place.base);
        let Some(index) = place.index else { return base };
        let index = self.value(index);
        let bytes = self.builder.ins().ishl_imm_u(index, 3);
        self.builder.ins().iadd(base, bytes)
    }

    fn values(&mut self, operands: &[Operand]) -> SmallVec<[ir::Value; 4]> {
        operands.iter().map(|&operand| self.value(operand)).collect()
    }
}

impl Target for Translation<'_, '_> {
    type Value = Operand;
    type Variable = Variable;

    const FOLDABLE: RangeInclusive<i64> = -(1 << 26)..=1 << 26;

    fn context(&self) -> Operand {
        self.context.into()
    }

    fn level(&self) -> Operand {
        self.level.into()
    }

    fn constant(&mut self, value: Scalar) -> Operand {
        Operand::Scalar(value)
    }

    fn table(&mut self, offset: i32) -> Operand {
        Operand::Table(offset)
    }

    fn op(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        match (op, args) {
            (Op::Detach, &[arg]) => arg,
            (Op::Pack, &[Operand::Scalar(first), Operand::Scalar(second)]) => Operand::Pair(first, second),
            _ => self.compute(op, args, ty).into(),
        }
    }

    fn above(&mut self, a: Operand, b: Operand) -> Operand {
        let (a, b) = (self.value(a), self.value(b));
        self.builder.ins().icmp(IntCC::UnsignedGreaterThan, a, b).into()
    }

    fn variable(&mut self, ty: Type) -> Variable {
        self.builder.declare_var(machine_type(ty))
    }

    fn get(&mut self, variable: Variable) -> Operand {
        self.builder.use_var(variable).into()
    }

    fn set(&mut self, variable: Variable, value: Operand) {
        let value = self.fresh_value(value);
        self.builder.def_var(variable, value);
    }

    fn load(&mut self, ty: Type, place: Place<Operand>) -> Operand {
        let base = self.base(place);
        if ty == Type::BOOL {
            let word = self.builder.ins().load(I64, UNCHECKED, base, place.offset);
            return self.builder.ins().icmp_imm_s(IntCC::NotEqual, word, 0).into();
        }
        let value = self.builder.ins().load(machine_type(ty), UNCHECKED, base, place.offset);
        // Cranelift would fold the load into a comparison even so. It folds none whose value is used twice.
        if ty.is_pair() && self.lacks_avx { self.builder.ins().bor(value, value) } else { value }.into()
    }

    fn store(&mut self, place: Place<Operand>, value: Operand) {
        let (base, mut value) = (self.base(place), self.value(value));
        if self.builder.func.dfg.value_type(value) == I8 {
            value = self.builder.ins().uextend(I64, value);
        }
        self.builder.ins().store(UNCHECKED, value, base, place.offset);
    }

    fn zero(&mut self, address: Operand, len: Operand) {
        let args = self.values(&[address, len]);
        self.call_address(machine::zero as *const (), &args, None);
    }

    fn map_block(&mut self, function: Math, [x, y]: [Operand; 2], output: Operand, len: Operand) {
        let kernel = function.block_kernel().expect("the translator checks for a block kernel") as *const ();
        let args = self.values(&[x, y, output, len, Operand::Scalar(Scalar::Int(kernel.expose_provenance() as i64))]);
        self.call_address(machine::map_block as *const (), &args, None);
    }

    fn begin_if(&mut self, condition: Operand, frequency: Frequency) {
        let (condition, then, otherwise) =
            (self.value(condition), self.builder.create_block(), self.builder.create_block());
        self.branch(condition, then, otherwise);
        self.branches.push((otherwise, self.is_rare));
        self.is_rare |= frequency == Frequency::Rare;
        self.enter(then);
    }

    fn begin_else(&mut self) {
        let (otherwise, was_rare) = self.branches.pop().expect("an `if` is open");
        let join = self.builder.create_block();
        self.builder.ins().jump(join, &[]);
        self.branches.push((join, was_rare));
        self.is_rare = was_rare;
        self.enter(otherwise);
    }

    fn end_if(&mut self) {
        let (join, _) = self.branches.pop().expect("an `if` is open");
        self.builder.ins().jump(join, &[]);
        self.enter(join);
    }

    fn begin_loop(&mut self) {
        self.disqualify_leaf();
        let header = self.builder.create_block();
        let entry = self.builder.ins().jump(header, &[]);
        self.builder.switch_to_block(header);
        self.loops.push(Loop { header, entry, constants: FxHashMap::default(), is_leaf: true });
    }

    fn end_loop(&mut self, again: Operand) {
        let (again, after) = (self.value(again), self.builder.create_block());
        let Loop { header, entry, is_leaf, .. } = self.loops.pop().expect("a loop is open");
        self.leaves.extend(is_leaf.then_some(Leaf { entry, header, after }));
        self.branch(again, header, after);
        self.builder.seal_block(header);
        self.enter(after);
    }

    fn require(&mut self, condition: Operand, stop: Stop) {
        let (condition, exit) = (self.value(condition), self.exit(stop));
        self.exit_unless(condition, exit, MAX_SPLITS);
    }

    fn call(&mut self, callee: FuncId, level: Operand) {
        self.disqualify_leaf();
        let (symbol, level) = (self.symbols.functions[callee].expect("callees are declared"), self.value(level));
        let call = self.call_symbol(symbol, &[self.context, level]);
        self.propagate(self.builder.inst_results(call)[0]);
    }

    fn serve(&mut self, service: ServiceId, frequency: Frequency) {
        let service = self.builder.ins().iconst(I64, i64::from(service.0));
        let status = match frequency {
            Frequency::Usual => self.call_serve(service),
            Frequency::Rare => {
                let Symbols { jit, rare_service, .. } = self.symbols;
                let symbol = *rare_service.get_or_insert_with(|| {
                    let declared = jit.declare_anonymous_function(&signature(CallConv::PreserveAll));
                    declared.expect("an anonymous function clashes with nothing")
                });
                self.call_symbol(symbol, &[self.context, self.level, service]);
                self.builder.ins().load(I32, UNCHECKED, self.context, context::STATUS)
            }
        };
        self.propagate(status);
    }

    fn poll(&mut self) {
        let flag = self.builder.ins().load(I64, UNCHECKED, self.context, context::CANCELLED);
        let cancelled = self.builder.ins().atomic_load(I8, MemFlagsData::trusted(), flag);
        let goes_on = self.builder.ins().icmp_imm_s(IntCC::Equal, cancelled, 0);
        self.require(goes_on.into(), Stop::Cancelled);
    }

    fn check_stack(&mut self) {
        let pointer = self.builder.ins().get_stack_pointer(I64);
        let limit = self.builder.ins().load(I64, UNCHECKED, self.context, context::STACK_LIMIT);
        let has_room = self.above(pointer.into(), limit.into());
        self.require(has_room, Stop::TooDeep);
    }
}

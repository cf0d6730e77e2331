//! Builds one function's body.

mod locals;
mod ops;

use std::ops::RangeInclusive;

use stanlift_ir::{FuncId, Math, Op, Scalar, Stop, Type};
use stanlift_runtime::abi::{Address, ServiceId, Status, WORD, context, lane_bits};
use stanlift_runtime::{Frequency, Place, Target};
use wasm_encoder::{BlockType, Function, Instruction as I, MemArg};

use crate::module::Symbols;
use locals::{Body, Slot};

/// The lowest address that a buffer may have. An engine adds an instruction's offset without wrapping, so the code
/// needs `b[i]` to have an address whenever it reaches `b[i + k]` for a small `k`. Linkers leave this much unused.
pub const LOWEST_ADDRESS: Address = 1024;

/// How many polls pass between two that ask the host.
const POLL_PERIOD: i64 = 64;
const WORD_BITS: u32 = WORD.ilog2();

const PARAMS: u32 = 2;
const CONTEXT: Operand = Operand::Param(0);
const LEVEL: Operand = Operand::Param(1);

/// A value. Constants take no local.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Computed(Slot),
    /// An address that arrived as an `i32`.
    Param(u32),
    Scalar(Scalar),
    Pair(Scalar, Scalar),
}

/// A function that is being built.
pub(crate) struct Translation<'a> {
    symbols: &'a Symbols,
    body: Body,
    /// How many `if`s and loops are open.
    depth: u32,
    /// The stop that follows each of the blocks around the body, from the innermost.
    exits: Vec<Stop>,
}

fn status(status: Status) -> I<'static> {
    I::I32Const(status.0.cast_signed())
}

impl<'a> Translation<'a> {
    pub(crate) fn new(symbols: &'a Symbols) -> Self {
        Self { symbols, body: Body::default(), depth: 0, exits: Vec::new() }
    }

    pub(crate) fn finish(mut self) -> Function {
        self.body.extend([status(Status::OK)]);
        self.body.extend(self.exits.iter().flat_map(|&stop| [I::Return, I::End, status(stop.into())]));
        self.body.extend([I::End]);
        self.body.encode(PARAMS, &vec![I::Block(BlockType::Empty); self.exits.len()])
    }

    fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Computed(slot) => self.body.type_of(slot),
            Operand::Param(_) => Type::INT,
            Operand::Scalar(value) => Type::Scalar(value.ty()),
            Operand::Pair(first, _) => Type::Pair(first.ty()),
        }
    }

    fn push(&mut self, operand: Operand) {
        match operand {
            Operand::Computed(slot) => self.body.get(slot),
            Operand::Param(local) => self.body.extend([I::LocalGet(local), I::I64ExtendI32U]),
            Operand::Scalar(Scalar::Real(x)) => self.body.extend([I::F64Const(x.into())]),
            Operand::Scalar(Scalar::Int(n)) => self.body.extend([I::I64Const(n)]),
            Operand::Scalar(Scalar::Bool(b)) => self.body.extend([I::I32Const(b.into())]),
            Operand::Pair(first, second) => {
                let [low, high] = [first, second].map(|lane| u128::from(lane_bits(lane)));
                self.body.extend([I::V128Const((high << 64 | low).cast_signed())]);
            }
        }
    }

    /// Pushes an int as an `i32`.
    fn push_narrow(&mut self, operand: Operand) {
        match operand {
            Operand::Param(local) => self.body.extend([I::LocalGet(local)]),
            _ => self.apply(&[operand], I::I32WrapI64),
        }
    }

    /// Pushes the size of so many words, as an `i32`.
    fn push_bytes(&mut self, words: Operand) {
        self.push_narrow(words);
        self.body.extend([I::I32Const(WORD_BITS.cast_signed()), I::I32Shl]);
    }

    /// Pushes the part of an address that varies, and gives the rest.
    fn push_place(&mut self, place: Place<Operand>) -> MemArg {
        self.push_narrow(place.base);
        if let Some(index) = place.index {
            self.push_bytes(index);
            self.body.extend([I::I32Add]);
        }
        let offset = place.offset.try_into().expect("no negative constant is foldable");
        MemArg { offset, align: WORD_BITS, memory_index: 0 }
    }

    fn apply(&mut self, args: &[Operand], instruction: I<'static>) {
        args.iter().for_each(|&arg| self.push(arg));
        self.body.extend([instruction]);
    }

    /// Takes the value that is on the stack.
    fn pop(&mut self, ty: Type) -> Operand {
        let slot = self.body.slot(ty);
        self.body.set(slot);
        Operand::Computed(slot)
    }

    /// Returns the status that is on the stack, unless it is success.
    fn propagate(&mut self) {
        // A status is an `i32`, like a bool.
        let status = self.pop(Type::BOOL);
        self.apply(&[status], I::If(BlockType::Empty));
        self.push(status);
        self.body.extend([I::Return, I::End]);
    }
}

impl Target for Translation<'_> {
    type Value = Operand;
    type Variable = Slot;

    const FOLDABLE: RangeInclusive<i64> = 0..=LOWEST_ADDRESS as i64 / WORD as i64;

    fn context(&self) -> Operand {
        CONTEXT
    }

    fn level(&self) -> Operand {
        LEVEL
    }

    fn constant(&mut self, value: Scalar) -> Operand {
        Operand::Scalar(value)
    }

    fn table(&mut self, offset: i32) -> Operand {
        self.load(Type::INT, Place::field(CONTEXT, offset))
    }

    fn op(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        if let (Op::Pack, &[Operand::Scalar(first), Operand::Scalar(second)]) = (op, args) {
            return Operand::Pair(first, second);
        }
        self.compute(op, args);
        self.pop(ty)
    }

    fn above(&mut self, a: Operand, b: Operand) -> Operand {
        self.apply(&[a, b], I::I64GtU);
        self.pop(Type::BOOL)
    }

    fn variable(&mut self, ty: Type) -> Slot {
        self.body.slot(ty)
    }

    fn get(&mut self, variable: Slot) -> Operand {
        self.body.get(variable);
        self.pop(self.body.type_of(variable))
    }

    fn set(&mut self, variable: Slot, value: Operand) {
        self.push(value);
        self.body.set(variable);
    }

    fn load(&mut self, ty: Type, place: Place<Operand>) -> Operand {
        let at = self.push_place(place);
        match ty {
            Type::REAL => self.body.extend([I::F64Load(at)]),
            Type::BOOL => self.body.extend([I::I64Load(at), I::I64Const(0), I::I64Ne]),
            Type::Pair(_) => self.body.extend([I::V128Load(at)]),
            _ => self.body.extend([I::I64Load(at)]),
        }
        self.pop(ty)
    }

    fn store(&mut self, place: Place<Operand>, value: Operand) {
        let at = self.push_place(place);
        self.push(value);
        match self.type_of(value) {
            Type::REAL => self.body.extend([I::F64Store(at)]),
            Type::BOOL => self.body.extend([I::I64ExtendI32U, I::I64Store(at)]),
            Type::Pair(_) => self.body.extend([I::V128Store(at)]),
            _ => self.body.extend([I::I64Store(at)]),
        }
    }

    fn zero(&mut self, address: Operand, len: Operand) {
        self.push_narrow(address);
        self.body.extend([I::I32Const(0)]);
        self.push_bytes(len);
        self.body.extend([I::MemoryFill(0)]);
    }

    fn map_block(&mut self, function: Math, inputs: [Operand; 2], output: Operand, len: Operand) {
        self.body.extend([I::I32Const(function as i32)]);
        inputs.into_iter().chain([output]).for_each(|address| self.push_narrow(address));
        self.apply(&[len], I::Call(Symbols::MAP));
    }

    fn begin_if(&mut self, condition: Operand, _: Frequency) {
        self.apply(&[condition], I::If(BlockType::Empty));
        self.depth += 1;
    }

    fn begin_else(&mut self) {
        self.body.extend([I::Else]);
    }

    fn end_if(&mut self) {
        self.body.extend([I::End]);
        self.depth -= 1;
    }

    fn begin_loop(&mut self) {
        self.body.begin_loop();
        self.depth += 1;
    }

    fn end_loop(&mut self, again: Operand) {
        self.apply(&[again], I::BrIf(0));
        self.body.end_loop();
        self.depth -= 1;
    }

    fn require(&mut self, condition: Operand, stop: Stop) {
        let exit = self.exits.iter().position(|&exit| exit == stop).unwrap_or_else(|| {
            self.exits.push(stop);
            self.exits.len() - 1
        });
        self.push(condition);
        self.body.extend([I::I32Eqz, I::BrIf(self.depth + exit as u32)]);
    }

    fn call(&mut self, callee: FuncId, level: Operand) {
        self.push_narrow(CONTEXT);
        self.push_narrow(level);
        self.body.extend([I::Call(self.symbols.function(callee))]);
        self.propagate();
    }

    fn serve(&mut self, service: ServiceId, _: Frequency) {
        self.push_narrow(CONTEXT);
        self.push_narrow(LEVEL);
        self.body.extend([I::I32Const(service.0.cast_signed()), I::Call(Symbols::SERVE)]);
        self.propagate();
    }

    fn poll(&mut self) {
        let [zero, one, period] = [0, 1, POLL_PERIOD].map(|n| Operand::Scalar(Scalar::Int(n)));
        let countdown = Place::field(CONTEXT, context::COUNTDOWN);
        let left = self.load(Type::INT, countdown);
        let is_early = self.above(left, zero);
        self.begin_if(is_early, Frequency::Usual);
        let fewer = self.op(Op::ISub, &[left, one], Type::INT);
        self.store(countdown, fewer);
        self.begin_else();
        self.store(countdown, period);
        self.serve(ServiceId::POLL, Frequency::Rare);
        self.end_if();
    }

    /// The engine checks its own stack.
    fn check_stack(&mut self) {}
}

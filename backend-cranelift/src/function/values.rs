//! How values are represented, and where constants are made.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{F64, F64X2, I8, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, Opcode};
use stanlift_ir::{Scalar, ScalarType, Type};
use stanlift_runtime::abi::lane_bits;

use super::{Translation, UNCHECKED};

/// A value. Those that cost less to make again than to keep are made near their uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Computed(ir::Value),
    Scalar(Scalar),
    Pair(Scalar, Scalar),
    /// The address at this offset in the context.
    Table(i32),
}

impl From<ir::Value> for Operand {
    fn from(value: ir::Value) -> Self {
        Self::Computed(value)
    }
}

/// A bool is 0 or 1, but a lane of a pair of bools is all zeros or all ones.
pub(super) fn machine_type(ty: Type) -> ir::Type {
    match ty {
        Type::REAL => F64,
        Type::BOOL => I8,
        Type::REAL2 => F64X2,
        Type::Pair(_) => I64X2,
        Type::Scalar(ScalarType::Int) | Type::Buffer(..) => I64,
    }
}

fn materialise(cursor: &mut FuncCursor, context: ir::Value, operand: Operand) -> ir::Value {
    match operand {
        Operand::Computed(value) => value,
        // Cranelift loads a pair from memory, where it would build a real in an integer register.
        Operand::Scalar(real @ Scalar::Real(_)) => {
            let pair = materialise(cursor, context, Operand::Pair(real, real));
            cursor.ins().extractlane(pair, 0)
        }
        Operand::Scalar(Scalar::Int(n)) => cursor.ins().iconst(I64, n),
        Operand::Scalar(Scalar::Bool(b)) => cursor.ins().iconst(I8, i64::from(b)),
        Operand::Pair(first, second) => {
            let lanes = [first, second].map(|lane| lane_bits(lane).to_le_bytes());
            let constant = cursor.func.dfg.constants.insert(lanes.as_flattened().into());
            cursor.ins().vconst(machine_type(Type::Pair(first.ty())), constant)
        }
        Operand::Table(offset) => cursor.ins().load(I64, UNCHECKED, context, offset),
    }
}

impl Translation<'_, '_> {
    /// An operand's value, made before the innermost loop unless it can be part of an instruction.
    pub(super) fn value(&mut self, operand: Operand) -> ir::Value {
        match (operand, self.loops.last_mut()) {
            (Operand::Scalar(Scalar::Real(_)) | Operand::Pair(..) | Operand::Table(_), Some(innermost)) => {
                *innermost.constants.entry(operand).or_insert_with(|| {
                    materialise(&mut FuncCursor::new(self.builder.func).at_inst(innermost.entry), self.context, operand)
                })
            }
            _ => self.fresh_value(operand),
        }
    }

    /// An operand's value, made here if it is a constant.
    pub(super) fn fresh_value(&mut self, operand: Operand) -> ir::Value {
        match operand {
            Operand::Computed(value) => value,
            _ => materialise(&mut self.builder.cursor(), self.context, operand),
        }
    }

    /// The instruction that computes a value.
    pub(super) fn definition(&self, value: ir::Value) -> Option<InstructionData> {
        let dfg = &self.builder.func.dfg;
        dfg.value_def(value).inst().map(|inst| dfg.insts[inst])
    }

    /// A constant real in both lanes of a pair.
    pub(super) fn constant_pair(&self, real: ir::Value) -> Option<ir::Value> {
        let InstructionData::BinaryImm8 { opcode: Opcode::Extractlane, arg: pair, .. } = self.definition(real)? else {
            return None;
        };
        let InstructionData::UnaryConst { constant_handle, .. } = self.definition(pair)? else { return None };
        let (first, second) = self.builder.func.dfg.constants.get(constant_handle).as_slice().split_at(8);
        (first == second).then_some(pair)
    }

    /// The two operands of a value, if it is computed by `wanted`.
    pub(super) fn operands_of(&self, wanted: Opcode, value: ir::Value) -> Option<[ir::Value; 2]> {
        match self.definition(value)? {
            InstructionData::Binary { opcode, args } if opcode == wanted => Some(args),
            _ => None,
        }
    }

    /// The value of which this one is the `not` or the `neg`, which are the only sources of an exclusive or.
    pub(super) fn negated(&self, value: ir::Value) -> Option<ir::Value> {
        self.operands_of(Opcode::Bxor, value).map(|[opposite, _]| opposite)
    }
}

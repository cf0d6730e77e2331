//! The instructions for each op.

use stanlift_ir::{Op, Type};
use wasm_encoder::Instruction as I;

use super::{Operand, Translation};

impl Translation<'_> {
    /// Leaves an op's value on the stack.
    pub(super) fn compute(&mut self, op: Op, args: &[Operand]) {
        let first_type = self.type_of(args[0]);
        let lanewise = |scalar, pair| if first_type.is_pair() { pair } else { scalar };
        let instruction = match op {
            Op::Add => lanewise(I::F64Add, I::F64x2Add),
            Op::Sub => lanewise(I::F64Sub, I::F64x2Sub),
            Op::Mul => lanewise(I::F64Mul, I::F64x2Mul),
            Op::Div => lanewise(I::F64Div, I::F64x2Div),
            Op::Fma => {
                self.compute(Op::Mul, &args[..2]);
                return self.compute(Op::Add, &args[2..]);
            }
            Op::Neg => lanewise(I::F64Neg, I::F64x2Neg),
            Op::Abs => lanewise(I::F64Abs, I::F64x2Abs),
            Op::Sqrt => lanewise(I::F64Sqrt, I::F64x2Sqrt),
            Op::Floor => lanewise(I::F64Floor, I::F64x2Floor),
            Op::Ceil => lanewise(I::F64Ceil, I::F64x2Ceil),
            Op::Trunc => lanewise(I::F64Trunc, I::F64x2Trunc),
            Op::Detach => return self.push(args[0]),
            Op::Lt => lanewise(I::F64Lt, I::F64x2Lt),
            Op::Le => lanewise(I::F64Le, I::F64x2Le),
            Op::Eq => lanewise(I::F64Eq, I::F64x2Eq),
            Op::IAdd => I::I64Add,
            Op::ISub => I::I64Sub,
            Op::IMul => I::I64Mul,
            Op::IDiv => I::I64DivS,
            Op::IRem => I::I64RemS,
            Op::ILt => I::I64LtS,
            Op::ILe => I::I64LeS,
            Op::IEq => I::I64Eq,
            Op::And => lanewise(I::I32And, I::V128And),
            Op::Or => lanewise(I::I32Or, I::V128Or),
            Op::Not => lanewise(I::I32Eqz, I::V128Not),
            Op::ToReal => I::F64ConvertI64S,
            Op::ToInt => I::I64TruncSatF64S,
            Op::Select => return self.apply(&[args[1], args[2], args[0]], lanewise(I::Select, I::V128Bitselect)),
            Op::Pack => return self.pack(args[0], args[1]),
            Op::First => return self.lane(args[0], 0),
            Op::Second => return self.lane(args[0], 1),
            Op::Math(function) => I::Call(self.symbols.math(function)),
        };
        self.apply(args, instruction);
    }

    fn pack(&mut self, first: Operand, second: Operand) {
        self.put_lane(first, I::F64x2Splat, I::I64x2Splat);
        if second != first {
            self.put_lane(second, I::F64x2ReplaceLane(1), I::I64x2ReplaceLane(1));
        }
    }

    fn put_lane(&mut self, scalar: Operand, of_real: I<'static>, of_mask: I<'static>) {
        if self.type_of(scalar) == Type::REAL {
            return self.apply(&[scalar], of_real);
        }
        self.body.extend([I::I64Const(0)]);
        self.push(scalar);
        self.body.extend([I::I64ExtendI32U, I::I64Sub, of_mask]);
    }

    fn lane(&mut self, pair: Operand, lane: u8) {
        self.push(pair);
        if self.type_of(pair) == Type::REAL2 {
            self.body.extend([I::F64x2ExtractLane(lane)]);
        } else {
            self.body.extend([I::I32x4ExtractLane(2 * lane), I::I32Const(1), I::I32And]);
        }
    }
}

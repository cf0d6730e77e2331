//! The instructions for each op.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, F64X2, I8, I32, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, MemFlagsData, Opcode};
use cranelift_module::Module;
use stanlift_ir::{Evaluator, Op, Scalar, Type};

use super::Translation;
use super::values::Operand;

/// How many levels of logic are redone on masks, to keep a condition on reals out of the integer registers.
const MAX_MASK_DEPTH: u32 = 3;

impl Translation<'_, '_> {
    pub(super) fn compute(&mut self, op: Op, operands: &[Operand], ty: Type) -> ir::Value {
        let mut args = self.values(operands);
        // Only an instruction's last operand can be a constant in memory.
        if op.is_commutative() && matches!(operands[0], Operand::Scalar(_)) {
            args.swap(0, 1);
        }
        let has_fma = self.symbols.jit.isa().has_native_fma();
        let (a, b) = (args[0], args[1 % args.len()]);
        let ins = self.builder.ins();
        match op {
            Op::Add => ins.fadd(a, b),
            Op::Sub => ins.fsub(a, b),
            Op::Mul => ins.fmul(a, b),
            Op::Div => ins.fdiv(a, b),
            Op::Fma if has_fma => ins.fma(a, b, args[2]),
            Op::Fma => {
                let product = ins.fmul(a, b);
                self.builder.ins().fadd(product, args[2])
            }
            Op::Neg => ins.fneg(a),
            Op::Abs => ins.fabs(a),
            Op::Sqrt => ins.sqrt(a),
            Op::Floor => ins.floor(a),
            Op::Ceil => ins.ceil(a),
            Op::Trunc => ins.trunc(a),
            Op::Detach => a,
            Op::Lt => ins.fcmp(FloatCC::LessThan, a, b),
            Op::Le => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            Op::Eq => ins.fcmp(FloatCC::Equal, a, b),
            Op::IAdd => ins.iadd(a, b),
            Op::ISub => ins.isub(a, b),
            Op::IMul => ins.imul(a, b),
            Op::IDiv => ins.sdiv(a, b),
            Op::IRem => ins.srem(a, b),
            Op::ILt => ins.icmp(IntCC::SignedLessThan, a, b),
            Op::ILe => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Op::IEq => ins.icmp(IntCC::Equal, a, b),
            Op::And => ins.band(a, b),
            Op::Or => ins.bor(a, b),
            Op::Not if ty.is_pair() => ins.bnot(a),
            Op::Not => ins.bxor_imm_u(a, 1),
            Op::ToReal => ins.fcvt_from_sint(F64, a),
            Op::ToInt => ins.fcvt_to_sint_sat(I64, a),
            Op::Select => self.select(a, b, args[2]),
            Op::Pack => self.pack(a, b),
            Op::First => self.lane(a, 0),
            Op::Second => self.lane(a, 1),
            Op::Math(function) => {
                let address = match function.evaluator() {
                    Evaluator::Unary(f) => f as *const (),
                    Evaluator::Binary(f) => f as *const (),
                    Evaluator::Ternary(f) => f as *const (),
                };
                let call = self.call_address(address, &args, Some(F64));
                self.builder.inst_results(call)[0]
            }
        }
    }

    fn type_of(&self, value: ir::Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }

    fn splat(&mut self, scalar: ir::Value) -> ir::Value {
        if let Some(InstructionData::UnaryIeee64 { imm, .. }) = self.definition(scalar) {
            let lane = Scalar::Real(f64::from_bits(imm.bits()));
            return self.value(Operand::Pair(lane, lane));
        }
        match self.type_of(scalar) {
            I8 => self.mask(scalar, MAX_MASK_DEPTH),
            _ => self.builder.ins().splat(F64X2, scalar),
        }
    }

    fn pack(&mut self, first: ir::Value, mut second: ir::Value) -> ir::Value {
        let pair = self.splat(first);
        if first == second {
            return pair;
        }
        if self.type_of(second) == I8 {
            second = self.builder.ins().bmask(I64, second);
        }
        self.builder.ins().insertlane(pair, second, 1)
    }

    fn lane(&mut self, pair: ir::Value, lane: u8) -> ir::Value {
        if self.type_of(pair) == F64X2 {
            return self.builder.ins().extractlane(pair, lane);
        }
        let bits = self.builder.ins().vhigh_bits(I32, pair);
        let bit = self.builder.ins().band_imm_u(bits, 1 << lane);
        self.builder.ins().icmp_imm_s(IntCC::NotEqual, bit, 0)
    }

    /// A bool in both lanes of a pair.
    fn mask(&mut self, condition: ir::Value, depth: u32) -> ir::Value {
        match self.definition(condition) {
            Some(InstructionData::FloatCompare { cond, args, .. }) => {
                let [a, b] = args.map(|arg| self.splat(arg));
                self.builder.ins().fcmp(cond, a, b)
            }
            Some(InstructionData::Binary { opcode: opcode @ (Opcode::Band | Opcode::Bor), args }) if depth > 0 => {
                let [a, b] = args.map(|arg| self.mask(arg, depth - 1));
                if opcode == Opcode::Band { self.builder.ins().band(a, b) } else { self.builder.ins().bor(a, b) }
            }
            _ => match self.negated(condition) {
                Some(opposite) if depth > 0 => {
                    let mask = self.mask(opposite, depth - 1);
                    self.builder.ins().bnot(mask)
                }
                _ => {
                    let lane = self.builder.ins().bmask(I64, condition);
                    self.builder.ins().splat(I64X2, lane)
                }
            },
        }
    }

    fn select(&mut self, mut condition: ir::Value, mut a: ir::Value, mut b: ir::Value) -> ir::Value {
        while let Some(opposite) = self.negated(condition) {
            (condition, a, b) = (opposite, b, a);
        }
        let ty = self.type_of(a);
        let mut mask = condition;
        if self.type_of(condition) == I8 {
            // On x86, Cranelift's `select` of anything but ints is a branch, unless it is a minimum or maximum.
            let is_extremum = matches!(
                self.definition(condition),
                Some(InstructionData::FloatCompare { cond: FloatCC::LessThan, args, .. }) if args == [a, b] || args == [b, a]
            );
            if ty.is_int() || is_extremum || !cfg!(target_arch = "x86_64") {
                return self.builder.ins().select(condition, a, b);
            }
            mask = self.mask(condition, MAX_MASK_DEPTH);
        }
        if ty != I64X2 {
            mask = self.builder.ins().bitcast(F64X2, MemFlagsData::new(), mask);
        }
        if ty == F64 {
            mask = self.builder.ins().extractlane(mask, 0);
        }
        self.builder.ins().bitselect(mask, a, b)
    }
}

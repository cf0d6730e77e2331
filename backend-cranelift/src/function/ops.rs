//! The instructions for each op.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, F64X2, I8, I32, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, MemFlagsData, Opcode};
use cranelift_module::Module;
use smallvec::SmallVec;
use stanlift_ir::{Op, Scalar, Type};

use super::Translation;
use super::values::Operand;

/// How many levels of logic are redone on masks, to keep a condition on reals out of the integer registers.
const MAX_MASK_DEPTH: u32 = 3;

/// The sign bit of a real.
const SIGN: u64 = 1 << 63;

/// The `k` for which an operand is the constant 2ᵏ, if that is more than 1.
fn exponent(operand: Operand) -> Option<i64> {
    match operand {
        Operand::Scalar(Scalar::Int(n @ 2..)) if n.count_ones() == 1 => Some(n.ilog2().into()),
        _ => None,
    }
}

impl Translation<'_, '_> {
    /// The values of an op's operands. On x86 the last operand of arithmetic can be a constant in memory.
    fn arguments(&mut self, op: Op, operands: &[Operand]) -> SmallVec<[ir::Value; 4]> {
        let takes_memory = self.is_x86 && matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Fma);
        match *operands {
            [ref others @ .., Operand::Scalar(Scalar::Real(x))] if takes_memory => {
                let mut args = self.values(others);
                args.push(self.builder.ins().f64const(x));
                args
            }
            _ => self.values(operands),
        }
    }

    pub(super) fn compute(&mut self, op: Op, operands: &[Operand], ty: Type) -> ir::Value {
        if let [constant @ Operand::Scalar(_), other @ Operand::Computed(_)] = *operands
            && op.is_commutative()
        {
            return self.compute(op, &[other, constant], ty);
        }
        let args = self.arguments(op, operands);
        let (a, b) = (args[0], args[1 % args.len()]);
        let shift = operands.get(1).copied().and_then(exponent);
        let (is_x86, ins) = (self.is_x86, self.builder.ins());
        match op {
            Op::Add => self.add(a, b),
            Op::Sub => ins.fsub(a, b),
            Op::Mul => ins.fmul(a, b),
            Op::Div => ins.fdiv(a, b),
            Op::Fma => self.multiply_add([a, b, args[2]]),
            // On x86, Cranelift's own `fneg` and `fabs` compute their masks at each use.
            Op::Neg if is_x86 => match self.operands_of(Opcode::Band, a) {
                Some([x, _]) => self.with_bits(Opcode::Bor, x, SIGN),
                None => self.with_bits(Opcode::Bxor, a, SIGN),
            },
            Op::Abs if is_x86 => self.with_bits(Opcode::Band, a, !SIGN),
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
            Op::IMul if let Some(shift) = shift => ins.ishl_imm_u(a, shift),
            Op::IMul => ins.imul(a, b),
            Op::IDiv if let Some(shift) = shift => self.divide_by_shifting(a, shift),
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
                let call = self.call_address(function.evaluator().address(), &args, Some(F64));
                self.builder.inst_results(call)[0]
            }
        }
    }

    fn type_of(&self, value: ir::Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }

    fn add(&mut self, a: ir::Value, b: ir::Value) -> ir::Value {
        match [a, b].map(|arg| self.negated(arg)) {
            [_, Some(b)] => self.builder.ins().fsub(a, b),
            [Some(a), _] => self.builder.ins().fsub(b, a),
            _ => self.builder.ins().fadd(a, b),
        }
    }

    fn multiply_add(&mut self, args: [ir::Value; 3]) -> ir::Value {
        // On x86, Cranelift's `fma` overwrites a factor, so a sum that a loop carries would be moved on every trip.
        let is_carried = self.is_x86 && !self.loops.is_empty() && self.definition(args[2]).is_none();
        if is_carried || !self.symbols.jit.isa().has_native_fma() {
            let product = self.builder.ins().fmul(args[0], args[1]);
            return self.add(args[2], product);
        }
        // An `fneg` becomes part of the instruction.
        let [a, b, c] = args.map(|arg| self.negated(arg).map_or(arg, |opposite| self.builder.ins().fneg(opposite)));
        self.builder.ins().fma(a, b, c)
    }

    /// Combines each lane of `reals` with `bits`, which are loaded here so as not to hold a register.
    fn with_bits(&mut self, opcode: Opcode, reals: ir::Value, bits: u64) -> ir::Value {
        let (ty, lane) = (self.type_of(reals), Scalar::Real(f64::from_bits(bits)));
        let mask = self.fresh_value(if ty == F64 { Operand::Scalar(lane) } else { Operand::Pair(lane, lane) });
        let (inst, dfg) = self.builder.ins().Binary(opcode, ty, reals, mask);
        dfg.first_result(inst)
    }

    /// A shift rounds down, so a negative dividend first gains one less than the divisor.
    fn divide_by_shifting(&mut self, dividend: ir::Value, shift: i64) -> ir::Value {
        let sign = self.builder.ins().sshr_imm_u(dividend, 63);
        let bias = self.builder.ins().ushr_imm_u(sign, 64 - shift);
        let biased = self.builder.ins().iadd(dividend, bias);
        self.builder.ins().sshr_imm_u(biased, shift)
    }

    fn splat(&mut self, scalar: ir::Value) -> ir::Value {
        if let Some(pair) = self.constant_pair(scalar) {
            return pair;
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
        if self.type_of(condition) != I8 {
            return self.blend(condition, a, b);
        }
        // On x86, Cranelift's `select` of anything but ints is a branch, unless it is a minimum or maximum.
        let is_extremum = matches!(
            self.definition(condition),
            Some(InstructionData::FloatCompare { cond: FloatCC::LessThan, args, .. }) if args == [a, b] || args == [b, a]
        );
        let ty = self.type_of(a);
        if ty.is_int() || is_extremum || !self.is_x86 {
            return self.builder.ins().select(condition, a, b);
        }
        let mask = self.mask(condition, MAX_MASK_DEPTH);
        if ty.is_vector() {
            return self.blend(mask, a, b);
        }
        let [a, b] = [a, b].map(|arg| self.splat(arg));
        let pair = self.blend(mask, a, b);
        self.lane(pair, 0)
    }

    /// Selects between two pairs, lane by lane.
    fn blend(&mut self, mask: ir::Value, a: ir::Value, b: ir::Value) -> ir::Value {
        let ty = self.type_of(a);
        // Only of a comparison does Cranelift know that its lanes are whole, and that it may be a minimum or maximum.
        let is_comparison = matches!(self.definition(mask), Some(InstructionData::FloatCompare { .. }));
        if is_comparison || !self.symbols.jit.isa().has_blendv_lowering(I64X2) {
            let mask = self.cast(ty, mask);
            return self.builder.ins().bitselect(mask, a, b);
        }
        let [a, b] = [a, b].map(|arg| self.cast(I64X2, arg));
        let blended = self.builder.ins().blendv(mask, a, b);
        self.cast(ty, blended)
    }

    fn cast(&mut self, ty: ir::Type, pair: ir::Value) -> ir::Value {
        if self.type_of(pair) == ty { pair } else { self.builder.ins().bitcast(ty, MemFlagsData::new(), pair) }
    }
}

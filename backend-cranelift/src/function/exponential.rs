//! The exponential of one real, in line. Every positive parameter has one, and in a small model a call, with the
//! registers that it spills, would take a third of the gradient's time.

use std::f64::consts::LOG2_E;
use std::sync::LazyLock;

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData};
use stanlift_ir::{Op, Scalar, Type};

use super::values::Operand;
use super::{Translation, UNCHECKED};

/// How many a function has in line. Past that, compile time matters more.
pub(super) const MAX_IN_LINE: usize = 12;

const STEP_BITS: i64 = 7;
const STEPS: usize = 1 << STEP_BITS;
/// Shifting a number of steps this far puts its whole doublings in a real's exponent.
const SHIFT: i64 = 52 - STEP_BITS;
/// ln 2 / `STEPS`, as a sum whose first term has exact products with any number of steps.
const STEP_PARTS: [f64; 2] = [0.0054152123475432745, 5.812982117197185e-13];
/// Adding this to a small real rounds it to an integer, which the low bits of the sum then hold.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;

/// The bits of 2 to the power `step / STEPS`, less those that the shifted step will add.
static POWERS: LazyLock<[u64; STEPS]> = LazyLock::new(|| {
    std::array::from_fn(|step| (step as f64 / STEPS as f64).exp2().to_bits() - ((step as u64) << SHIFT))
});

impl Translation<'_, '_> {
    /// Within 2 ulp, and free of branches.
    pub(super) fn exponential(&mut self, x: Operand) -> ir::Value {
        let real = |x: f64| Operand::Scalar(Scalar::Real(x));
        let mut op = |op, args: &[Operand]| Operand::from(self.compute(op, args, Type::REAL));
        // Outside these bounds the result is 0 or infinite. A NaN passes through.
        let is_low = op(Op::Lt, &[x, real(-746.0)]);
        let x = op(Op::Select, &[is_low, real(-746.0), x]);
        let is_high = op(Op::Lt, &[real(710.0), x]);
        let x = op(Op::Select, &[is_high, real(710.0), x]);

        let rounded = op(Op::Fma, &[x, real(LOG2_E * STEPS as f64), real(ROUNDER)]);
        let steps = op(Op::Sub, &[rounded, real(ROUNDER)]);
        let r = STEP_PARTS.into_iter().fold(x, |r, part| op(Op::Fma, &[steps, real(-part), r]));
        let square = op(Op::Mul, &[r, r]);
        let [low, high] = [[1.0 / 6.0, 0.5], [1.0 / 120.0, 1.0 / 24.0]].map(|[a, b]| op(Op::Fma, &[r, real(a), real(b)]));
        let tail = op(Op::Fma, &[high, square, low]);
        let growth = op(Op::Fma, &[tail, square, r]);

        // Two factors share the exponent, so that each is normal where their product is not.
        let (rounded, plain) = (self.value(rounded), MemFlagsData::new());
        let bits = self.builder.ins().bitcast(I64, plain, rounded);
        let step = self.builder.ins().band_imm_u(bits, STEPS as i64 - 1);
        let offset = self.builder.ins().ishl_imm_u(step, 3);
        let address = self.builder.ins().iadd_imm_s(offset, POWERS.as_ptr().expose_provenance() as i64);
        let power = self.builder.ins().load(I64, UNCHECKED, address, 0);
        let shifted = self.builder.ins().ishl_imm_u(bits, SHIFT);
        let half = self.builder.ins().sshr_imm_u(shifted, 53);
        let half = self.builder.ins().ishl_imm_u(half, 52);
        let whole = self.builder.ins().iadd(power, shifted);
        let first = self.builder.ins().isub(whole, half);
        let second = self.builder.ins().iadd_imm_s(half, 1f64.to_bits() as i64);
        let [first, second] = [first, second].map(|bits| Operand::from(self.builder.ins().bitcast(F64, plain, bits)));
        let grown = self.compute(Op::Fma, &[growth, first, first], Type::REAL);
        self.compute(Op::Mul, &[grown.into(), second], Type::REAL)
    }
}

//! Algebraic identities, applied as each op is built. `docs/ir.md` lists the ones allowed on reals.

use smallvec::SmallVec;

use super::{Builder, Definition, Optimise, Range};
use crate::{Math, Op, Scalar, Type, Value};

impl Builder {
    /// A simpler value equal to `op` of `args`, if one is known. A constant operand of a commutative op comes last.
    pub(super) fn fold(&self, op: Op, args: &[Value]) -> Option<Value> {
        let constants: Option<SmallVec<[Scalar; 4]>> = args.iter().map(|&arg| self.as_constant(arg)).collect();
        if let Some(value) = constants.and_then(|constants| op.evaluate(&constants)) {
            return Some(self.constant(value));
        }
        match (op, args) {
            (Op::Add | Op::Sub | Op::Mul | Op::Div, &[a, b]) => self.fold_arithmetic(op, a, b),
            (Op::IAdd | Op::ISub | Op::IMul | Op::IDiv, &[a, b]) => self.fold_int_arithmetic(op, a, b),
            (Op::ILt | Op::ILe | Op::IEq, &[a, b]) => self.fold_int_comparison(op, a, b),
            (Op::And | Op::Or, &[a, b]) => match self.as_bool(b) {
                Some(known) => Some(if known == (op == Op::And) { a } else { b }),
                None => (a == b).then_some(a),
            },
            (Op::Neg | Op::Not, &[a]) => self.operand_of(op, a),
            (Op::Abs, &[a]) => match self.operand_of(Op::Neg, a) {
                Some(negated) => Some(self.op(Op::Abs, &[negated])),
                None => self.operand_of(Op::Math(Math::Exp), a).map(|_| a),
            },
            (Op::Select, &[condition, a, b]) => self.fold_select(condition, a, b),
            (Op::First, &[pair]) => self.operands_of(Op::Pack, pair).map(|[first, _]| first),
            (Op::Second, &[pair]) => self.operands_of(Op::Pack, pair).map(|[_, second]| second),
            (Op::Math(Math::Log), &[a]) => self.operand_of(Op::Math(Math::Exp), a),
            // Its derivative has computed the tail already.
            (Op::Math(Math::Log1pDecay), &[x]) if self.optimise == Optimise::KeepValues => {
                let fall = self.op(Op::Neg, &[self.op(Op::Math(Math::LogisticTail), &[x])]);
                Some(self.op(Op::Neg, &[self.op(Op::Math(Math::Log1p), &[fall])]))
            }
            (Op::Math(Math::Pow), &[x, power]) => self.fold_power(x, self.as_real(power)?),
            _ => None,
        }
    }

    fn fold_arithmetic(&self, op: Op, a: Value, b: Value) -> Option<Value> {
        let negate = |value| self.op(Op::Neg, &[value]);
        let is_power_of_two = |x: f64| x.is_normal() && x.to_bits() << 12 == 0 && x.recip().is_normal();
        match (op, self.as_real(b)) {
            (Op::Add | Op::Sub, Some(0.0)) | (Op::Mul | Op::Div, Some(1.0)) => return Some(a),
            (Op::Mul, Some(-1.0)) => return Some(negate(a)),
            (Op::Div, Some(divisor)) if is_power_of_two(divisor) => {
                return Some(self.op(Op::Mul, &[a, self.constant(divisor.recip())]));
            }
            (Op::Mul, Some(factor)) if is_power_of_two(factor) => {
                if let Some([x, inner]) = self.operands_of(Op::Mul, a)
                    && let Some(inner) = self.as_real(inner).filter(|&inner| (inner * factor).is_normal())
                {
                    return Some(self.op(Op::Mul, &[x, self.constant(inner * factor)]));
                }
            }
            _ => {}
        }
        // The adjoints of the two sides of a `select` often meet again.
        if let (Op::Add | Op::Sub, Some([c, a1, a2]), Some([d, b1, b2])) =
            (op, self.operands_of(Op::Select, a), self.operands_of(Op::Select, b))
            && c == d
            && [a1, b1, a2, b2].iter().any(|&term| self.as_real(term) == Some(0.0))
        {
            return Some(self.op(Op::Select, &[c, self.op(op, &[a1, b1]), self.op(op, &[a2, b2])]));
        }
        if op == Op::Sub && self.as_real(a) == Some(0.0) {
            return Some(negate(b));
        }
        // Negations float outwards, until a sum or a constant factor absorbs them.
        match (op, self.operand_of(Op::Neg, a), self.operand_of(Op::Neg, b)) {
            (Op::Add, _, Some(b)) => Some(self.op(Op::Sub, &[a, b])),
            (Op::Add, Some(a), _) => Some(self.op(Op::Sub, &[b, a])),
            (Op::Sub, _, Some(b)) => Some(self.op(Op::Add, &[a, b])),
            (Op::Mul, Some(a), _) if self.as_real(b).is_some() => Some(self.op(op, &[a, negate(b)])),
            (Op::Mul | Op::Div, Some(a), _) => Some(negate(self.op(op, &[a, b]))),
            (Op::Mul | Op::Div, _, Some(b)) => Some(negate(self.op(op, &[a, b]))),
            (Op::Add, ..) if a == b && self.ty(a) == Type::REAL => Some(self.op(Op::Mul, &[a, self.constant(2.0)])),
            _ => None,
        }
    }

    fn fold_power(&self, x: Value, power: f64) -> Option<Value> {
        let square = || self.op(Op::Mul, &[x, x]);
        let reciprocal = |value| self.op(Op::Div, &[self.constant(1.0), value]);
        Some(match power {
            1.0 => x,
            2.0 => square(),
            3.0 => self.op(Op::Mul, &[square(), x]),
            0.5 => self.op(Op::Sqrt, &[x]),
            -1.0 => reciprocal(x),
            -2.0 => reciprocal(square()),
            _ => return None,
        })
    }

    /// Keeps sums in the form `variable part + constant`, so that equal addresses get equal values.
    fn fold_int_arithmetic(&self, op: Op, a: Value, b: Value) -> Option<Value> {
        let ((a_base, a_offset), (b_base, b_offset)) = (self.split_offset(a), self.split_offset(b));
        let shifted = |base, offset: i64| self.op(Op::IAdd, &[base, self.constant(offset)]);
        match (op, a_base, b_base) {
            (Op::IAdd | Op::ISub, _, None) if b_offset == 0 => Some(a),
            (Op::IMul | Op::IDiv, _, None) if b_offset == 1 => Some(a),
            (Op::IMul, _, None) if b_offset == 0 => Some(b),
            (Op::ISub, _, None) => Some(shifted(a, b_offset.wrapping_neg())),
            (Op::ISub, ..) if a_base == b_base => Some(self.constant(a_offset.wrapping_sub(b_offset))),
            (Op::IAdd, Some(a), None) if a_offset != 0 => Some(shifted(a, a_offset.wrapping_add(b_offset))),
            (Op::IMul, Some(a), None) if a_offset != 0 => {
                Some(shifted(self.op(Op::IMul, &[a, b]), a_offset.wrapping_mul(b_offset)))
            }
            (Op::IMul, Some(a), None) => {
                let [x, inner] = self.operands_of(Op::IMul, a)?;
                Some(self.op(Op::IMul, &[x, self.constant(self.as_int(inner)?.wrapping_mul(b_offset))]))
            }
            (Op::IAdd, Some(a), Some(b)) if (a_offset, b_offset) != (0, 0) => {
                Some(shifted(self.op(op, &[a, b]), a_offset.wrapping_add(b_offset)))
            }
            (Op::ISub, Some(a), Some(b)) if (a_offset, b_offset) != (0, 0) => {
                Some(shifted(self.op(op, &[a, b]), a_offset.wrapping_sub(b_offset)))
            }
            (Op::ISub, None, Some(b)) => {
                Some(shifted(self.op(Op::IMul, &[b, self.constant(-1_i64)]), a_offset.wrapping_sub(b_offset)))
            }
            (Op::ISub, Some(a), Some(b)) => match self.operands_of(Op::IAdd, a)? {
                [x, rest] | [rest, x] if x == b => Some(rest),
                _ => None,
            },
            _ => None,
        }
    }

    fn fold_int_comparison(&self, op: Op, a: Value, b: Value) -> Option<Value> {
        if a == b {
            return Some(self.constant(op != Op::ILt));
        }
        if let Some(outcome) = Range::compare(op, self.range(a), self.range(b)) {
            return Some(self.constant(outcome));
        }
        // Stan's conditions are ints, so a comparison often goes to 0 or 1 and straight back.
        let Definition::Op(Op::Select, choice) = self.definition(a) else { return None };
        let against = self.as_constant(b)?;
        let outcome = |arm| op.evaluate(&[self.as_constant(arm)?, against]).map(|known| self.constant(known));
        Some(self.op(Op::Select, &[choice[0], outcome(choice[1])?, outcome(choice[2])?]))
    }

    fn fold_select(&self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(known) = self.as_bool(condition) {
            return Some(if known { a } else { b });
        }
        if let Some(opposite) = self.operand_of(Op::Not, condition) {
            return Some(self.op(Op::Select, &[opposite, b, a]));
        }
        // `−|x|` is written as a choice only for the sake of its derivative at 0.
        if let Some([x, zero]) = self.operands_of(Op::Lt, condition)
            && self.optimise == Optimise::KeepValues
            && (x, self.operand_of(Op::Neg, b), self.as_real(zero)) == (a, Some(a), Some(0.0))
        {
            return Some(self.op(Op::Neg, &[self.op(Op::Abs, &[x])]));
        }
        let not = |value| self.op(Op::Not, &[value]);
        match (self.as_bool(a), self.as_bool(b)) {
            _ if a == b => Some(a),
            (Some(true), _) => Some(self.op(Op::Or, &[condition, b])),
            (Some(false), _) => Some(self.op(Op::And, &[not(condition), b])),
            (_, Some(true)) => Some(self.op(Op::Or, &[not(condition), a])),
            (_, Some(false)) => Some(self.op(Op::And, &[condition, a])),
            _ => None,
        }
    }

    fn operand_of(&self, op: Op, value: Value) -> Option<Value> {
        self.operands_of(op, value).map(|[operand]| operand)
    }
}

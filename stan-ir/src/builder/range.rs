//! Bounds on ints, which let the builder drop index and overflow checks that cannot fail.

use crate::Op;

/// The least and greatest values that an int may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// The least.
    pub low: i64,
    /// The greatest.
    pub high: i64,
}

impl Range {
    pub(super) const FULL: Self = Self { low: i64::MIN, high: i64::MAX };

    pub(super) fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The range of `op` over arguments in `a` and `b`.
    pub(super) fn of_op(op: Op, a: Self, b: Self) -> Self {
        let corners = |f: fn(i64, i64) -> Option<i64>| {
            let values = [f(a.low, b.low)?, f(a.low, b.high)?, f(a.high, b.low)?, f(a.high, b.high)?];
            Some(Self { low: values.into_iter().min()?, high: values.into_iter().max()? })
        };
        let range = match op {
            Op::IAdd => corners(i64::checked_add),
            Op::ISub => corners(i64::checked_sub),
            Op::IMul => corners(i64::checked_mul),
            Op::IDiv if b.low > 0 => corners(i64::checked_div),
            Op::IRem if b.low > 0 => Some(Self { low: if a.low >= 0 { 0 } else { 1 - b.high }, high: b.high - 1 }),
            _ => None,
        };
        range.unwrap_or(Self::FULL)
    }

    /// The outcome of an int comparison, if the ranges settle it.
    pub(super) fn compare(op: Op, a: Self, b: Self) -> Option<bool> {
        match op {
            Op::ILt if a.high < b.low => Some(true),
            Op::ILt if a.low >= b.high => Some(false),
            Op::ILe if a.high <= b.low => Some(true),
            Op::ILe | Op::IEq if a.low > b.high => Some(false),
            Op::IEq if a.high < b.low => Some(false),
            _ => None,
        }
    }
}

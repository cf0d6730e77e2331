//! Bounds on ints, which let the builder drop index and overflow checks that cannot fail.

use crate::{Op, Scalar, Type};

/// The least and greatest values that an int may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// The least.
    pub low: i64,
    /// The greatest.
    pub high: i64,
}

impl Range {
    pub(crate) const FULL: Self = Self { low: i64::MIN, high: i64::MAX };

    pub(crate) fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub(crate) fn of_constant(value: Scalar) -> Self {
        if let Scalar::Int(n) = value { Self { low: n, high: n } } else { Self::FULL }
    }

    /// That of the index of a loop, whose number of trips is in this range.
    pub(crate) fn of_index(trips: Self) -> Self {
        Self { low: 0, high: trips.high.max(1) - 1 }
    }

    /// Whether an access of type `ty` is inside a buffer of type `buffer`, at any index in this range.
    pub fn is_within(self, ty: Type, buffer: Type) -> bool {
        let lanes = if ty.is_pair() { 2 } else { 1 };
        buffer.fixed_len().is_some_and(|len| self.low >= 0 && self.high <= i64::from(len) - lanes)
    }

    /// The range of `op` over arguments in `a` and `b`.
    pub(crate) fn of_op(op: Op, a: Self, b: Self) -> Self {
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

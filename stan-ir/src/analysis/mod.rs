//! Facts about a function, in side tables.

mod dependence;
mod linear;
mod ranges;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

pub use dependence::has_independent_trips;
pub(crate) use linear::Linear;
pub use ranges::ranges;

use crate::{Access, Function, Inst, Op, Region, Scalar, Value};

/// The instruction that defines each value. Parameters and loop indices have none.
pub struct Definitions<'f>(SecondaryMap<Value, Option<&'f Inst>>);

impl<'f> Definitions<'f> {
    /// Those of all of `function`.
    pub fn new(function: &'f Function) -> Self {
        let mut definitions = SecondaryMap::with_capacity(function.types.len());
        function.walk(|inst| inst.results().iter().for_each(|&result| definitions[result] = Some(inst)));
        Self(definitions)
    }

    /// The instruction that defines `value`.
    pub fn inst(&self, value: Value) -> Option<&'f Inst> {
        self.0[value]
    }

    /// The op and arguments that give `value`.
    pub fn op(&self, value: Value) -> Option<(Op, &'f [Value])> {
        if let Inst::Op { op, args, .. } = self.0[value]? { Some((*op, args)) } else { None }
    }

    /// The constant that `value` is.
    pub fn constant(&self, value: Value) -> Option<Scalar> {
        if let Inst::Const { value, .. } = self.0[value]? { Some(*value) } else { None }
    }

    /// An int as another plus a constant.
    pub fn split_offset(&self, value: Value) -> (Value, i64) {
        match self.op(value) {
            Some((Op::IAdd, &[base, offset])) => self.int(offset).map_or((value, 0), |offset| (base, offset)),
            _ => (value, 0),
        }
    }

    /// The int constant that `value` is.
    pub fn int(&self, value: Value) -> Option<i64> {
        if let Scalar::Int(n) = self.constant(value)? { Some(n) } else { None }
    }
}

/// How many times each value is used, by instructions and by yields.
pub fn use_counts(function: &Function) -> SecondaryMap<Value, u32> {
    let mut counts = SecondaryMap::with_capacity(function.types.len());
    function.body.yields.iter().for_each(|&value| counts[value] += 1);
    function.walk(|inst| {
        inst.operands(|value| counts[value] += 1);
        inst.regions().flat_map(|region| &region.yields).for_each(|&value| counts[value] += 1);
    });
    counts
}

/// The ways in which some code touches one buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Touches {
    /// See [`Access::Read`].
    pub reads: bool,
    /// See [`Access::Write`].
    pub writes: bool,
    /// See [`Access::Accumulate`].
    pub accumulates: bool,
}

impl Touches {
    /// Whether the elements may change.
    pub fn changes(self) -> bool {
        self.writes || self.accumulates
    }

    /// Whether it does nothing but add to the elements.
    pub fn only_accumulates(self) -> bool {
        !self.reads && !self.writes
    }
}

/// How `regions` touch each buffer that they do not allocate.
pub fn footprint<'r>(regions: impl IntoIterator<Item = &'r Region>) -> FxHashMap<Value, Touches> {
    let mut touched = FxHashMap::<Value, Touches>::default();
    let mut private = Vec::new();
    for region in regions {
        region.walk(&mut |inst| {
            if let Inst::Alloc { result, .. } = inst {
                private.push(*result);
            }
            inst.accesses(|buffer, access| {
                let touches = touched.entry(buffer).or_default();
                *match access {
                    Access::Read => &mut touches.reads,
                    Access::Write => &mut touches.writes,
                    Access::Accumulate => &mut touches.accumulates,
                } = true;
            });
        });
    }
    for buffer in private {
        touched.remove(&buffer);
    }
    touched
}

//! Bounds on the ints of a finished function.

use cranelift_entity::SecondaryMap;

use crate::{Function, Inst, Op, Range, Region, Table, TableId, Type, Value};

/// Bounds on each int of `function`, and on the elements of each of its tables of ints, which `table` gives. They take
/// nothing from checks or branches, so they hold wherever the value is in scope.
pub fn ranges(function: &Function, table: &dyn Fn(TableId) -> Table) -> SecondaryMap<Value, Range> {
    let ranges = SecondaryMap::with_default(Range::FULL);
    let mut finder = Finder { function, table, ranges, comparisons: SecondaryMap::new() };
    finder.ranges.resize(function.types.len());
    finder.region(&function.body);
    finder.ranges
}

struct Finder<'a> {
    function: &'a Function,
    table: &'a dyn Fn(TableId) -> Table,
    ranges: SecondaryMap<Value, Range>,
    /// The two sides of each `ilt`.
    comparisons: SecondaryMap<Value, Option<[Value; 2]>>,
}

impl Finder<'_> {
    fn region(&mut self, region: &Region) {
        region.insts.iter().for_each(|inst| self.inst(inst));
    }

    fn inst(&mut self, inst: &Inst) {
        let is_int = |value| self.function.types[value] == Type::INT;
        match *inst {
            Inst::Const { result, value } => self.ranges[result] = Range::of_constant(value),
            Inst::Table { result, table } => self.ranges[result] = (self.table)(table).range(),
            Inst::Load { result, buffer, .. } if is_int(result) => self.ranges[result] = self.ranges[buffer],
            Inst::Op { result, op: Op::ILt, ref args } => self.comparisons[result] = Some([args[0], args[1]]),
            Inst::Op { result, op, ref args } if is_int(result) => self.ranges[result] = self.of_op(op, args),
            Inst::For { index, count, .. } => self.ranges[index] = Range::of_index(self.ranges[count]),
            _ => {}
        }
        inst.regions().for_each(|region| self.region(region));
        if let Inst::If { results, then, otherwise, .. } = inst {
            for ((&result, &a), &b) in results.iter().zip(&then.yields).zip(&otherwise.yields) {
                self.ranges[result] = self.ranges[a].union(self.ranges[b]);
            }
        }
    }

    fn of_op(&self, op: Op, args: &[Value]) -> Range {
        match *args {
            [a, b] => Range::of_op(op, self.ranges[a], self.ranges[b]),
            [condition, a, b] => {
                let (x, y) = (self.ranges[a], self.ranges[b]);
                match self.comparisons[condition] {
                    Some(sides) if sides == [a, b] => Range { high: x.high.min(y.high), ..x.union(y) },
                    Some(sides) if sides == [b, a] => Range { low: x.low.max(y.low), ..x.union(y) },
                    _ => x.union(y),
                }
            }
            _ => Range::FULL,
        }
    }
}

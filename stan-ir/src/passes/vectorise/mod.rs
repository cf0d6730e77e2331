//! Runs the independent trips of innermost loops in pairs.
//!
//! Branches become selects, so this pass follows differentiation. A loop that calls mathematical functions is cut into
//! blocks, and into stages at those calls, so that each is one call of a SIMD kernel for a whole block.

mod body;
mod lanes;
mod stages;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Rewriter, rewrite_functions};
use crate::analysis::{Definitions, has_independent_trips, ranges, use_counts};
use crate::{
    Builder, Finding, Inst, Int, Math, Module, Obstacle, Op, Optimise, Range, Real, Region, ScalarType, Severity,
    Staged, Type, Value,
};
use body::{Body, Effect, Node, Surroundings};
use lanes::{Lanes, Trips};
use stages::Stage;

/// The trips in a block. Its buffers stay in the first-level cache.
const BLOCK: i64 = 128;
const MIN_TRIPS: i64 = 4;
/// A store this many elements back has left the processor's queue.
const NEAR: u64 = 16;
/// A body with fewer values than this runs two pairs a trip, since its sums would otherwise wait on each other.
const SMALL_BODY: usize = 16;
const MIN_TRIPS_TO_UNROLL: i64 = 32;
/// So does one with fewer than this in a long loop, to halve the cost of counting.
const MEDIUM_BODY: usize = 64;
const LONG_LOOP: i64 = 256;

pub(super) fn run(module: Module) -> Module {
    rewrite_functions(module, |module, source| {
        let r = &Rewriter::new(module, source, Optimise::KeepValues);
        let (definitions, ranges) = (Definitions::new(source), ranges(source, &|table| module.table(table)));
        Vectoriser { r, b: &r.b, definitions, ranges, uses: use_counts(source) }.region(&source.body);
        r.finish()
    })
}

struct Vectoriser<'a> {
    r: &'a Rewriter<'a>,
    b: &'a Builder,
    definitions: Definitions<'a>,
    ranges: SecondaryMap<Value, Range>,
    uses: SecondaryMap<Value, u32>,
}

/// What a pair of reals that lives through the last stage of a block gathers.
#[derive(Clone, Copy, PartialEq)]
enum Total {
    Sum {
        buffer: Value,
        index: Value,
    },
    Product {
        buffer: Value,
        index: Value,
        negated: bool,
        product: usize,
    },
    /// 0 until a deferred check fails.
    Failures(Severity),
}

impl Total {
    fn of(effect: &Effect) -> Option<Self> {
        Some(match *effect {
            Effect::Sum { buffer, index, .. } => Self::Sum { buffer, index },
            Effect::SumOfLogs { buffer, index, negated, product, .. } => {
                Self::Product { buffer, index, negated, product }
            }
            Effect::Deferred { severity, .. } => Self::Failures(severity),
            _ => return None,
        })
    }
}

/// A run of trips that are built together.
#[derive(Clone, Copy)]
struct Block<'a> {
    start: Int<'a>,
    len: Int<'a>,
    /// How many pairs one trip of a new loop does. Twice this divides `len`.
    pairs: i64,
    /// How many pairs each total is kept in.
    totals: i64,
}

impl<'a> Vectoriser<'a> {
    fn region(&self, region: &Region) {
        for inst in &region.insts {
            match *inst {
                Inst::For { index, count, ref body, origin }
                    if self.b.at(origin, || self.vectorise(index, count, body)).is_some() => {}
                _ => self.r.copy_with(inst, |inner| self.region(inner)),
            }
        }
    }

    fn vectorise(&self, index: Value, count: Value, region: &Region) -> Option<()> {
        let (r, b) = (self.r, self.b);
        let trips = Int::wrap(b, r.get(count));
        let most_trips = b.range(trips.value()).high;
        let is_innermost = !region.any(&mut |inst| matches!(inst, Inst::For { .. } | Inst::While { .. }));
        if most_trips < MIN_TRIPS || !is_innermost {
            return None;
        }
        if !has_independent_trips(&self.definitions, (index, count, region), |_| true) {
            b.remark(Finding::Unvectorised(Obstacle::Recurrence));
            return None;
        }
        let ty = |value| r.source.types[value];
        let is_in_bounds = |buffer, index| self.ranges[index].is_within(Type::REAL, ty(buffer));
        let around =
            Surroundings { definitions: &self.definitions, uses: &self.uses, ty: &ty, is_in_bounds: &is_in_bounds };
        let Some((stages, body)) =
            Body::flatten(&around, index, region).and_then(|body| Some((stages::split(&body, &ty)?, body)))
        else {
            b.remark(Finding::Unvectorised(Obstacle::Opaque));
            return None;
        };
        b.remark(Finding::Vectorised);

        let is_small = body.order.len() < SMALL_BODY && stages.len() == 1 && most_trips >= MIN_TRIPS_TO_UNROLL;
        let is_long = body.order.len() < MEDIUM_BODY && b.range(trips.value()).low >= LONG_LOOP;
        let (pairs, totals) = (if is_small || is_long { 2 } else { 1 }, if is_small { 2 } else { 1 });
        let trips = trips.max(0);
        let paired = trips / (2 * pairs) * (2 * pairs);
        let has_products = body.effects.iter().any(|(effect, _)| matches!(effect, Effect::SumOfLogs { .. }));
        if (stages.len() == 1 && !has_products) || most_trips <= BLOCK {
            self.block(&body, &stages, Block { start: b.int(0), len: paired, pairs, totals });
        } else {
            ((paired + (BLOCK - 1)) / BLOCK).times(|block| {
                let start = block * BLOCK;
                self.block(&body, &stages, Block { start, len: (paired - start).min(BLOCK), pairs, totals });
            });
        }
        let scalar_trip = |trip: Int| {
            r.set(index, (paired + trip).value());
            r.copy_region(region);
        };
        match (trips - paired).known() {
            Some(0) => {}
            Some(1) => scalar_trip(b.int(0)),
            _ => (trips - paired).times(scalar_trip),
        }
        Some(())
    }

    fn block(&self, body: &Body, stages: &[Stage], block: Block<'a>) {
        let b = self.b;
        let capacity = b.range(block.len.value()).high.min(BLOCK);
        let new_buffer = || b.alloc(ScalarType::Real, b.constant(capacity), None);
        let mut blocks = FxHashMap::default();
        let (_, earlier) = stages.split_last().expect("there is a last stage");
        for (number, stage) in earlier.iter().enumerate() {
            let stored: Vec<_> = stage.stored.iter().map(|&value| (value, new_buffer())).collect();
            self.each_pair(body, &blocks, block, |trips, _| {
                if number == 0 {
                    self.immediate_checks(trips);
                }
                stored.iter().for_each(|&(value, buffer)| b.store(buffer, trips.position, trips.get(value).packed(b)));
            });
            blocks.extend(stored);
            for &value in &stage.mapped {
                let Node::Op(Op::Math(function), ref args) = body.nodes[&value] else {
                    unreachable!("only calls are mapped")
                };
                let (inputs, output) = (args.iter().map(|arg| blocks[arg]).collect(), new_buffer());
                b.push(Inst::Map { function, len: block.len.value(), inputs, output });
                blocks.insert(value, output);
            }
        }

        let mut totals: Vec<(Total, Value)> = Vec::new();
        for total in body.effects.iter().filter_map(|(effect, _)| Total::of(effect)) {
            if totals.iter().all(|(known, _)| *known != total) {
                let identity = b.constant(if let Total::Product { .. } = total { 1.0 } else { 0.0 });
                totals.push((total, b.alloc(ScalarType::Real, b.constant(2 * block.totals), Some(identity))));
            }
        }
        self.each_pair(body, &blocks, block, |trips, pair| {
            if earlier.is_empty() {
                self.immediate_checks(trips);
            }
            self.effects(trips, &totals, b.constant(2 * (pair % block.totals)));
        });
        totals.iter().for_each(|&(total, cell)| self.conclude(total, cell, block.totals));
    }

    /// A loop over a block. `build` is told which of a trip's pairs it is building.
    fn each_pair(
        &self,
        body: &Body,
        blocks: &FxHashMap<Value, Value>,
        block: Block<'a>,
        build: impl Fn(&mut Trips, i64),
    ) {
        (block.len / (2 * block.pairs)).times(|step| {
            for pair in 0..block.pairs {
                let position = step * (2 * block.pairs) + 2 * pair;
                let (index, position) = ((block.start + position).value(), position.value());
                build(&mut Trips { r: self.r, body, blocks, index, position, built: FxHashMap::default() }, pair);
            }
        });
    }

    fn immediate_checks(&self, trips: &mut Trips) {
        let b = self.b;
        for (effect, guard) in &trips.body.effects {
            if let Effect::Immediate { condition, severity } = *effect {
                let condition = trips.get(condition);
                let holds = trips.guarded(guard, condition, Lanes::uniform(b.constant(true)));
                holds.apart(b).into_iter().for_each(|holds| b.check(holds, severity, || None));
            }
        }
    }

    /// Performs the effects of two trips. Their part of each total is at `slot` of its cell.
    fn effects(&self, trips: &mut Trips, totals: &[(Total, Value)], slot: Value) {
        let (r, b, body) = (self.r, self.b, trips.body);
        let constant = |x: f64| Lanes::uniform(b.constant(x));
        // Every load comes before any write, as it did within one trip.
        let is_overwritten = |loaded| {
            body.effects.iter().any(|(effect, _)| matches!(*effect, Effect::Store { buffer, .. } | Effect::AddTo { buffer, .. } if buffer == loaded))
        };
        for value in &body.order {
            if matches!(body.nodes[value], Node::Load { buffer, .. } if is_overwritten(buffer)) {
                trips.get(*value);
            }
        }
        let mut parts: Vec<Option<Lanes>> = vec![None; totals.len()];
        for (effect, guard) in &body.effects {
            let mut operand = |value, otherwise| {
                let value = trips.get(value);
                trips.guarded(guard, value, otherwise)
            };
            let (part, combine) = match *effect {
                Effect::Immediate { .. } => continue,
                Effect::Store { buffer, index, value } => {
                    let (buffer, index, value) = (r.get(buffer), trips.get(index), trips.get(value));
                    let old = if guard.is_empty() { value } else { index.load(b, buffer) };
                    index.write(b, buffer, trips.guarded(guard, value, old), Builder::store);
                    continue;
                }
                Effect::AddTo { buffer, index, value } => {
                    let term = operand(value, constant(0.0));
                    match self.straddles(body, buffer, index) {
                        true => trips.get(index).write_apart(b, r.get(buffer), term, Builder::add_to),
                        false => trips.get(index).write(b, r.get(buffer), term, Builder::add_to),
                    }
                    continue;
                }
                Effect::Sum { value, negated: false, .. } => (operand(value, constant(0.0)), Op::Add),
                Effect::Sum { value, .. } => (Lanes::op(b, Op::Neg, &[operand(value, constant(0.0))]), Op::Add),
                Effect::SumOfLogs { value, .. } => {
                    (Lanes::op(b, Op::Add, &[operand(value, constant(0.0)), constant(1.0)]), Op::Mul)
                }
                Effect::Deferred { condition, .. } => (operand(condition, Lanes::uniform(b.constant(true))), Op::And),
            };
            let position = totals.iter().position(|(total, _)| Some(*total) == Total::of(effect));
            let earlier = &mut parts[position.expect("the effect has a total")];
            *earlier = Some(earlier.map_or(part, |earlier| Lanes::op(b, combine, &[earlier, part])));
        }
        for (&(total, cell), part) in totals.iter().zip(parts.into_iter().flatten()) {
            let (part, old) = (part.packed(b), || b.load_as(Type::REAL2, cell, slot, b.depth()));
            match total {
                Total::Sum { .. } => b.add_to(cell, slot, part),
                Total::Product { .. } => b.store(cell, slot, b.op(Op::Mul, &[old(), part])),
                Total::Failures(_) => b.store(cell, slot, b.op(Op::Select, &[part, old(), constant(1.0).packed(b)])),
            }
        }
    }

    /// Whether a pair at `index` would half overlap one that the body also adds to, which stalls the processor.
    fn straddles(&self, body: &Body, buffer: Value, index: Value) -> bool {
        let (base, offset) = self.definitions.split_offset(index);
        body.effects.iter().any(|(effect, _)| match *effect {
            Effect::AddTo { buffer: other, index, .. } if other == buffer => {
                let (other_base, other_offset) = self.definitions.split_offset(index);
                other_base == base && offset.abs_diff(other_offset) % 2 == 1 && offset.abs_diff(other_offset) < NEAR
            }
            _ => false,
        })
    }

    /// Folds the lanes of a total, and does what it stood for.
    fn conclude(&self, total: Total, cell: Value, pairs: i64) {
        let (r, b) = (self.r, self.b);
        let combine = if let Total::Product { .. } = total { Op::Mul } else { Op::Add };
        let parts = (0..pairs).map(|pair| b.load_as(Type::REAL2, cell, b.constant(2 * pair), b.depth()));
        let pair = parts.reduce(|x, y| b.op(combine, &[x, y])).expect("there is a pair");
        let value = Real::wrap(b, b.op(combine, &Lanes::Packed(pair).apart(b)));
        match total {
            Total::Sum { buffer, index } => b.add_to(r.get(buffer), r.get(index), value.value()),
            Total::Product { buffer, index, negated, .. } => {
                let log = value.math(Math::Log, &[]);
                b.add_to(r.get(buffer), r.get(index), if negated { -log } else { log }.value());
            }
            Total::Failures(severity) => b.check(value.eq(0.0).value(), severity, || None),
        }
    }
}

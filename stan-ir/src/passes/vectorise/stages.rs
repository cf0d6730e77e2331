//! Splits a body at its mathematical functions, so that each can be applied to a whole block by one call.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Body, Effect, Node};
use crate::{Op, Type, Value};

/// A real from an earlier stage is computed again if that takes no more than this many instructions.
const RECOMPUTE_LIMIT: u32 = 2;

/// One loop over a block, and the calls after it.
#[derive(Default)]
pub(super) struct Stage {
    /// The values that it stores in block buffers.
    pub stored: Vec<Value>,
    /// The results of functions of those.
    pub mapped: Vec<Value>,
}

struct Splitter<'a> {
    body: &'a Body,
    ty: &'a dyn Fn(Value) -> Type,
    /// The first stage that can compute each value, and the cost of computing it from what is in memory.
    earliest: FxHashMap<Value, (usize, u32)>,
    /// The first stage that uses each value.
    first_use: FxHashMap<Value, usize>,
    stages: Vec<Stage>,
    visited: FxHashSet<(Value, usize)>,
}

/// The stages of a body. The last performs the effects, but for immediate checks, which open the first.
/// `None` if such a check depends on a later stage.
pub(super) fn split(body: &Body, ty: &dyn Fn(Value) -> Type) -> Option<Vec<Stage>> {
    let (earliest, first_use) = (FxHashMap::default(), FxHashMap::default());
    let mut this = Splitter { body, ty, earliest, first_use, stages: Vec::new(), visited: FxHashSet::default() };
    for value in &body.order {
        let node = &body.nodes[value];
        let (stage, cost) = node
            .operands()
            .iter()
            .map(|&operand| this.earliest(operand))
            .fold((0, 0), |a, b| (a.0.max(b.0), b.1.saturating_add(a.1)));
        this.earliest.insert(
            *value,
            match node {
                Node::Op(Op::Math(_), _) => (stage + 1, 0),
                Node::Op(Op::Div | Op::Sqrt, _) => (stage, u32::MAX),
                _ => (stage, cost.saturating_add(u32::from(ty(*value) != Type::INT))),
            },
        );
    }
    let mut needs = Vec::new();
    for (effect, guard) in &body.effects {
        for value in effect.operands().into_iter().chain(guard.iter().map(|(condition, _)| *condition)) {
            match effect {
                Effect::Immediate { .. } if this.earliest(value).0 > 0 => return None,
                Effect::Immediate { .. } => {}
                _ => needs.push(value),
            }
        }
    }
    let last = needs.iter().map(|&value| this.earliest(value).0).max().unwrap_or(0);
    this.first_use.extend(needs.iter().map(|&value| (value, last)));
    for value in body.order.iter().rev() {
        let (node, Some(&used)) = (&body.nodes[value], this.first_use.get(value)) else { continue };
        let stage = if let Node::Op(Op::Math(_), _) = node { this.earliest(*value).0 - 1 } else { used };
        for &operand in node.operands() {
            this.first_use.entry(operand).and_modify(|first| *first = stage.min(*first)).or_insert(stage);
        }
    }
    this.stages.resize_with(last + 1, Stage::default);
    needs.into_iter().for_each(|value| this.need(value, last));
    Some(this.stages)
}

impl Splitter<'_> {
    fn earliest(&self, value: Value) -> (usize, u32) {
        self.earliest.get(&value).copied().unwrap_or_default()
    }

    fn store(&mut self, value: Value, stage: usize) {
        self.need(value, stage);
        let has_it = |earlier: &Stage| earlier.stored.contains(&value) || earlier.mapped.contains(&value);
        if !self.stages[..=stage].iter().any(has_it) {
            self.stages[stage].stored.push(value);
        }
    }

    /// Arranges for `value` to be at hand in `stage`.
    fn need(&mut self, value: Value, stage: usize) {
        let body = self.body;
        let Some(node) = body.nodes.get(&value).filter(|_| self.visited.insert((value, stage))) else { return };
        let (earliest, cost) = self.earliest(value);
        match node {
            Node::Op(Op::Math(_), args) if !self.stages[earliest - 1].mapped.contains(&value) => {
                args.iter().for_each(|&arg| self.store(arg, earliest - 1));
                self.stages[earliest - 1].mapped.push(value);
            }
            Node::Op(Op::Math(_), _) => {}
            // What an earlier stage computes anyway is passed on through memory, unless it is cheap.
            _ if cost > RECOMPUTE_LIMIT && (self.ty)(value) == Type::REAL && self.first_use[&value] < stage => {
                self.store(value, self.first_use[&value]);
            }
            _ => node.operands().iter().for_each(|&operand| self.need(operand, stage)),
        }
    }
}

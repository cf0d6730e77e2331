//! Builds the values of two consecutive trips.

use rustc_hash::FxHashMap;

use super::body::{Body, Guard, Node};
use crate::passes::Rewriter;
use crate::{Builder, Op, Signature, Type, Value, Values};

/// A value on two trips.
#[derive(Clone, Copy)]
pub(super) enum Lanes {
    /// As a pair.
    Packed(Value),
    /// As two scalars, which are the same one if it does not vary.
    Apart([Value; 2]),
}

/// The values of two trips, each built when first asked for.
pub(super) struct Trips<'a> {
    pub r: &'a Rewriter<'a>,
    pub body: &'a Body,
    /// The block buffers that earlier stages have filled.
    pub blocks: &'a FxHashMap<Value, Value>,
    /// The first trip's index, in the loop and in the block.
    pub index: Value,
    pub position: Value,
    pub built: FxHashMap<Value, Lanes>,
}

impl Lanes {
    pub fn packed(self, b: &Builder) -> Value {
        match self {
            Self::Packed(pair) => pair,
            Self::Apart(scalars) => b.op(Op::Pack, &scalars),
        }
    }

    pub fn apart(self, b: &Builder) -> [Value; 2] {
        match self {
            Self::Packed(pair) => [Op::First, Op::Second].map(|lane| b.op(lane, &[pair])),
            Self::Apart(scalars) => scalars,
        }
    }

    /// Applies an op to both trips: as a pair where it can, unless all is apart and none of it real.
    pub fn op(b: &Builder, op: Op, args: &[Self]) -> Self {
        let is_uniform = |arg: &Self| matches!(arg, Self::Apart([first, second]) if first == second);
        let wants_pair = |arg: &Self| match *arg {
            Self::Packed(_) => true,
            Self::Apart([first, _]) => b.ty(first) == Type::REAL,
        };
        let is_lanewise = match (op.signature(), args) {
            (Signature::Select, [_, Self::Apart([first, _]), _]) => b.ty(*first) != Type::INT,
            (signature, _) => matches!(signature, Signature::Lanewise(..) | Signature::Select),
        };
        if is_lanewise && args.iter().any(wants_pair) && !args.iter().all(is_uniform) {
            return Self::Packed(b.op(op, &args.iter().map(|arg| arg.packed(b)).collect::<Values>()));
        }
        Self::Apart([0, 1].map(|lane| b.op(op, &args.iter().map(|arg| arg.apart(b)[lane]).collect::<Values>())))
    }

    pub fn uniform(value: Value) -> Self {
        Self::Apart([value; 2])
    }

    /// The first of two indices, if the second is the next one.
    pub fn contiguous(self, b: &Builder) -> Option<Value> {
        let [first, second] = self.apart(b);
        let ((base, offset), next) = (b.split_offset(first), b.split_offset(second));
        (next == (base, offset.wrapping_add(1))).then_some(first)
    }

    /// Reads a buffer at these indices.
    pub fn load(self, b: &Builder, buffer: Value) -> Self {
        match self.contiguous(b) {
            Some(first) if b.ty(buffer).element() == Type::REAL.element() => {
                Self::Packed(b.load_as(Type::REAL2, buffer, first, b.depth()))
            }
            _ => match self.apart(b) {
                [first, second] if first == second => Self::uniform(b.load(buffer, first)),
                indices => Self::Apart(indices.map(|index| b.load(buffer, index))),
            },
        }
    }

    /// Writes `value` to a buffer at these indices, by `write`.
    pub fn write(self, b: &Builder, buffer: Value, value: Self, write: fn(&Builder, Value, Value, Value)) {
        match self.contiguous(b) {
            Some(first) if b.ty(buffer).element() == Type::REAL.element() => write(b, buffer, first, value.packed(b)),
            _ => self.write_apart(b, buffer, value, write),
        }
    }

    /// Like [`write`](Self::write), one element at a time.
    pub fn write_apart(self, b: &Builder, buffer: Value, value: Self, write: fn(&Builder, Value, Value, Value)) {
        self.apart(b).into_iter().zip(value.apart(b)).for_each(|(index, value)| write(b, buffer, index, value));
    }
}

impl Trips<'_> {
    pub fn get(&mut self, value: Value) -> Lanes {
        let b = &self.r.b;
        if let Some(&lanes) = self.built.get(&value) {
            return lanes;
        }
        let lanes = match (self.body.nodes.get(&value), self.blocks.get(&value)) {
            (None, _) => Lanes::uniform(self.r.get(value)),
            (_, Some(&block)) => Lanes::Packed(b.load_as(Type::REAL2, block, self.position, b.depth())),
            (Some(Node::Index), _) => Lanes::Apart([self.index, b.op(Op::IAdd, &[self.index, b.constant(1_i64)])]),
            (Some(&Node::Load { buffer, index }), _) => self.get(index).load(b, self.r.get(buffer)),
            (Some(Node::Op(op, args)), _) => {
                Lanes::op(b, *op, &args.iter().map(|&arg| self.get(arg)).collect::<Vec<_>>())
            }
        };
        self.built.insert(value, lanes);
        lanes
    }

    /// `value` on the trips where `guard` holds, and `otherwise` on the rest.
    pub fn guarded(&mut self, guard: &Guard, value: Lanes, otherwise: Lanes) -> Lanes {
        guard.iter().rev().fold(value, |value, &(condition, taken)| {
            let [then, otherwise] = if taken { [value, otherwise] } else { [otherwise, value] };
            Lanes::op(&self.r.b, Op::Select, &[self.get(condition), then, otherwise])
        })
    }
}

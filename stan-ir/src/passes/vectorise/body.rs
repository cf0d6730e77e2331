//! A loop's body as straight-line code over guards, and whether its trips can run side by side.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::BLOCK;
use crate::analysis::Definitions;
use crate::{Inst, Math, Op, Region, Severity, Type, Value, Values};

/// The most factors in [½, 2] that each trip of a block may give to one product, if that is to stay a normal number.
const FACTORS_PER_TRIP: usize = (1 - f64::MIN_EXP) as usize / BLOCK as usize;

/// The conditions of the branches around an instruction, with the values that they must have.
pub(super) type Guard = SmallVec<[(Value, bool); 2]>;

/// How a value that differs between trips is computed.
#[derive(Clone)]
pub(super) enum Node {
    Index,
    /// The result of an `if` is a `select`.
    Op(Op, Values),
    Load {
        buffer: Value,
        index: Value,
    },
}

impl Node {
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Index => &[],
            Self::Op(_, args) => args,
            Self::Load { index, .. } => std::slice::from_ref(index),
        }
    }
}

pub(super) enum Effect {
    Store {
        buffer: Value,
        index: Value,
        value: Value,
    },
    AddTo {
        buffer: Value,
        index: Value,
        value: Value,
    },
    /// A sum into one element for the whole loop.
    Sum {
        buffer: Value,
        index: Value,
        value: Value,
        negated: bool,
    },
    /// A sum of `log1p(value)` with each value in [−½, 1]. It is the log of a product, which a block cannot overflow.
    SumOfLogs {
        buffer: Value,
        index: Value,
        value: Value,
        negated: bool,
        /// Only terms with one number may share a product.
        product: usize,
    },
    /// A check of reals, which can wait until the end of a block.
    Deferred {
        condition: Value,
        severity: Severity,
    },
    /// A check of ints, which may be all that keeps a later access in bounds.
    Immediate {
        condition: Value,
        severity: Severity,
    },
}

impl Effect {
    pub fn operands(&self) -> Values {
        match *self {
            Self::Store { index, value, .. } | Self::AddTo { index, value, .. } => [index, value][..].into(),
            Self::Sum { value, .. } | Self::SumOfLogs { value, .. } => [value][..].into(),
            Self::Deferred { condition, .. } | Self::Immediate { condition, .. } => [condition][..].into(),
        }
    }
}

#[derive(Default)]
pub(super) struct Body {
    /// Values that are not here are the same on every trip.
    pub nodes: FxHashMap<Value, Node>,
    /// The keys of `nodes`, each after its operands.
    pub order: Vec<Value>,
    pub effects: Vec<(Effect, Guard)>,
    /// How many of the effects are sums of logs.
    logs: usize,
    /// For each bool that an op of the body computes.
    conditions: FxHashMap<Value, Sources>,
}

/// What a condition is made from.
#[derive(Clone, Copy, Default)]
struct Sources {
    /// Reals that differ between trips.
    reals: bool,
    /// Ints, or bools from memory or from outside the loop.
    others: bool,
}

impl Sources {
    fn union(self, other: Self) -> Self {
        Self { reals: self.reals | other.reals, others: self.others | other.others }
    }
}

/// What flattening needs to know of the function around the loop.
pub(super) struct Surroundings<'a> {
    pub definitions: &'a Definitions<'a>,
    pub uses: &'a SecondaryMap<Value, u32>,
    pub ty: &'a dyn Fn(Value) -> Type,
    /// Whether an access is in bounds on every trip, whatever branch it is in.
    pub is_in_bounds: &'a dyn Fn(Value, Value) -> bool,
}

impl Body {
    /// `None` if some instruction cannot run for two trips at once.
    pub fn flatten(around: &Surroundings, index: Value, region: &Region) -> Option<Self> {
        let mut body = Self::default();
        body.define(index, Node::Index);
        body.region(around, region, &Guard::new())?;
        Some(body)
    }

    fn define(&mut self, value: Value, node: Node) {
        self.nodes.insert(value, node);
        self.order.push(value);
    }

    fn varies(&self, value: Value) -> bool {
        self.nodes.contains_key(&value)
    }

    fn region(&mut self, around: &Surroundings, region: &Region, guard: &Guard) -> Option<()> {
        let may_access = |buffer, index| guard.is_empty() || (around.is_in_bounds)(buffer, index);
        for inst in &region.insts {
            if inst.results().iter().any(|&result| (around.ty)(result).is_pair()) {
                return None;
            }
            match *inst {
                // A function with no block kernel costs too much to compute for trips that do not need it.
                Inst::Op { op: Op::Math(f), .. } if !guard.is_empty() && f.block_kernel().is_none() => return None,
                Inst::Op { result, op, ref args } => self.op(around, result, op, args.clone())?,
                Inst::Load { result, buffer, index }
                    if may_access(buffer, index) && !self.writes(around, buffer, index) =>
                {
                    self.define(result, Node::Load { buffer, index });
                }
                Inst::Store { value, .. } | Inst::AddTo { value, .. } if (around.ty)(value).is_pair() => return None,
                Inst::Store { buffer, index, value } if may_access(buffer, index) => {
                    self.effects.push((Effect::Store { buffer, index, value }, guard.clone()));
                }
                Inst::AddTo { buffer, index, value } if !self.varies(index) && (around.is_in_bounds)(buffer, index) => {
                    self.sum(around, (buffer, index), value, false, guard);
                }
                Inst::AddTo { buffer, index, value } if may_access(buffer, index) => {
                    self.effects.push((Effect::AddTo { buffer, index, value }, guard.clone()));
                }
                Inst::Check { condition, severity, .. } => {
                    let effect = match self.sources(around, condition) {
                        Sources { reals: true, others: false } => Effect::Deferred { condition, severity },
                        _ => Effect::Immediate { condition, severity },
                    };
                    self.effects.push((effect, guard.clone()));
                }
                Inst::If { ref results, condition, ref then, ref otherwise } => {
                    for (arm, taken) in [(then, true), (otherwise, false)] {
                        self.region(around, arm, &guard.iter().copied().chain([(condition, taken)]).collect())?;
                    }
                    for ((&result, &a), &b) in results.iter().zip(&then.yields).zip(&otherwise.yields) {
                        self.op(around, result, Op::Select, [condition, a, b][..].into())?;
                    }
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn op(&mut self, around: &Surroundings, result: Value, op: Op, args: Values) -> Option<()> {
        // An int that came from a real could be an index, with a deferred check as its only guard.
        let sources = args.iter().map(|&arg| self.sources(around, arg)).fold(Sources::default(), Sources::union);
        match (around.ty)(result) {
            Type::INT if sources.reals => return None,
            Type::BOOL => _ = self.conditions.insert(result, sources),
            _ => {}
        }
        self.define(result, Node::Op(op, args));
        Some(())
    }

    /// Whether an earlier effect may change this element, so that a load of it would have to follow that effect.
    fn writes(&self, around: &Surroundings, loaded: Value, at: Value) -> bool {
        let split = |index| around.definitions.split_offset(index);
        self.effects.iter().any(|(effect, _)| match *effect {
            Effect::Store { buffer, index, .. } | Effect::AddTo { buffer, index, .. } => {
                buffer == loaded && (split(index).0 != split(at).0 || split(index) == split(at))
            }
            _ => false,
        })
    }

    fn sources(&self, around: &Surroundings, value: Value) -> Sources {
        let is_real = (around.ty)(value) == Type::REAL;
        let plain = Sources { reals: is_real && self.varies(value), others: !is_real };
        self.conditions.get(&value).copied().unwrap_or(plain)
    }

    /// Adds `value` to an element on every trip, taking out the logs that a product can stand for.
    fn sum(&mut self, around: &Surroundings, element: (Value, Value), value: Value, negated: bool, guard: &Guard) {
        let (buffer, index) = element;
        let effect = match self.nodes.get(&value).cloned() {
            _ if !has_bounded_log(around, value) => Effect::Sum { buffer, index, value, negated },
            Some(Node::Op(Op::Math(Math::Log1p), args)) => {
                self.logs += 1;
                Effect::SumOfLogs {
                    buffer,
                    index,
                    value: args[0],
                    negated,
                    product: (self.logs - 1) / FACTORS_PER_TRIP,
                }
            }
            Some(Node::Op(op, args)) => {
                for (position, &term) in args.iter().enumerate() {
                    self.sum(around, element, term, negated ^ (op == Op::Neg || (op, position) == (Op::Sub, 1)), guard);
                }
                return;
            }
            _ => Effect::Sum { buffer, index, value, negated },
        };
        self.effects.push((effect, guard.clone()));
    }
}

/// Whether `value` is a sum, used once, with a term `log1p(x)` that is used nowhere else and whose `x` is in [−½, 1].
fn has_bounded_log(around: &Surroundings, value: Value) -> bool {
    let op = |value| around.definitions.op(value);
    let is_never_positive =
        |value| matches!(op(value), Some((Op::Neg, &[size])) if matches!(op(size), Some((Op::Abs, _))));
    around.uses[value] == 1
        && match op(value) {
            Some((Op::Add | Op::Sub | Op::Neg, terms)) => terms.iter().any(|&term| has_bounded_log(around, term)),
            Some((Op::Math(Math::Log1p), &[x])) => match op(x) {
                Some((Op::Math(Math::Exp), &[exponent])) => is_never_positive(exponent),
                Some((Op::Neg, &[tail])) => matches!(op(tail), Some((Op::Math(Math::LogisticTail), _))),
                _ => false,
            },
            _ => false,
        }
}

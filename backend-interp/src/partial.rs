//! The ops' derivatives, in a form that the interpreter can evaluate. Each is built from the op table on first use.

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
use stanlift_ir::{Builder, Function, Inst, ModuleBuilder, Op, Optimise, Real, Staged, Type};

/// The most values that the formula of a derivative has.
const MAX_VALUES: usize = 32;

/// The derivative of an op with respect to one argument.
pub(crate) enum Partial {
    Constant(f64),
    /// The operand at this position: the op's arguments come first, then its result.
    Operand(usize),
    /// A function of those operands.
    Computed(Formula),
}

/// Straight-line code, whose values go by their numbers.
pub(crate) struct Formula {
    insts: Vec<Inst>,
    result: usize,
}

impl Formula {
    fn new(Function { body, types, .. }: Function) -> Self {
        assert!(types.len() <= MAX_VALUES, "the derivatives in the op table are short");
        Self { result: body.yields[0].index(), insts: body.insts }
    }

    pub fn evaluate(&self, operands: [u64; 4]) -> f64 {
        let mut values = [0; MAX_VALUES];
        values[..operands.len()].copy_from_slice(&operands);
        for inst in &self.insts {
            match *inst {
                Inst::Const { result, value } => values[result.index()] = value.to_bits(),
                Inst::Op { result, op, ref args } => {
                    let words: [u64; 3] = std::array::from_fn(|k| args.get(k).map_or(0, |arg| values[arg.index()]));
                    values[result.index()] = op.evaluate_bits(&words);
                }
                _ => unreachable!("the derivatives in the op table are made of ops"),
            }
        }
        f64::from_bits(values[self.result])
    }
}

/// The derivatives of an op with respect to each argument; none if it is not differentiable.
#[inline]
pub(crate) fn partials(op: Op) -> &'static [Partial] {
    static PARTIALS: [OnceLock<Vec<Partial>>; Op::COUNT] = [const { OnceLock::new() }; _];
    PARTIALS[op.index()].get_or_init(|| build(op))
}

fn build(op: Op) -> Vec<Partial> {
    let arity = op.signature().arity();
    let partial = |wanted| {
        let builder = Builder::new(&ModuleBuilder::default(), op.name(), Optimise::Nothing);
        let operands: Vec<_> = (0..=arity).map(|_| Real::wrap(&builder, builder.param(Type::REAL))).collect();
        let partial = op.partial(wanted, &operands[..arity], operands[arity])?;
        let position = operands.iter().position(|operand| operand.value() == partial.value());
        let simple = partial.known().map(Partial::Constant).or(position.map(Partial::Operand));
        Some(simple.unwrap_or_else(|| Partial::Computed(Formula::new(builder.finish(&[partial.value()])))))
    };
    (0..arity).map_while(partial).collect()
}

#[test]
fn each_op_has_its_own_derivatives_and_each_can_be_evaluated() {
    for (index, op) in Op::all().enumerate() {
        assert_eq!(op.index(), index);
        assert_eq!(partials(op).len(), if op.is_differentiable() { op.signature().arity() } else { 0 });
        for partial in partials(op) {
            if let Partial::Computed(formula) = partial {
                formula.evaluate([0.5_f64.to_bits(); 4]);
            }
        }
    }
}

//! The ops' derivatives, in a form that the interpreter can evaluate. Each is built from the op table on first use.

use std::sync::OnceLock;

use stanlift_ir::{Builder, Math, ModuleBuilder, Op, Optimise, Real, Staged, Type};

use crate::code::Code;

/// The derivative of an op with respect to one argument.
pub(crate) enum Partial {
    Constant(f64),
    /// The operand at this position: the op's arguments come first, then its result.
    Operand(usize),
    /// A function of those operands.
    Computed(Code),
}

/// The derivatives of an op with respect to each argument; none if it is not differentiable.
#[inline]
pub(crate) fn partials(op: Op) -> &'static [Partial] {
    static PRIMITIVES: OnceLock<Vec<(Op, Vec<Partial>)>> = OnceLock::new();
    static MATH: [OnceLock<Vec<Partial>>; Math::ALL.len()] = [const { OnceLock::new() }; _];
    if let Op::Math(function) = op {
        return MATH[function as usize].get_or_init(|| build(op));
    }
    let is_primitive = |op: &Op| !matches!(op, Op::Math(_));
    let primitives = PRIMITIVES.get_or_init(|| Op::all().filter(is_primitive).map(|op| (op, build(op))).collect());
    primitives.iter().find(|(known, _)| *known == op).map_or(&[], |(_, partials)| partials)
}

fn build(op: Op) -> Vec<Partial> {
    let arity = op.signature().arity();
    let partial = |wanted| {
        let builder = Builder::new(&ModuleBuilder::default(), op.name(), Optimise::Nothing);
        let operands: Vec<_> = (0..=arity).map(|_| Real::wrap(&builder, builder.param(Type::REAL))).collect();
        let partial = op.partial(wanted, &operands[..arity], operands[arity])?;
        let position = operands.iter().position(|operand| operand.value() == partial.value());
        let simple = partial.known().map(Partial::Constant).or(position.map(Partial::Operand));
        Some(simple.unwrap_or_else(|| Partial::Computed(Code::new(&builder.finish(&[partial.value()])))))
    };
    (0..arity).map_while(partial).collect()
}

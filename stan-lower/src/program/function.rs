//! Calls of the user's functions. They are inlined, so that sizes and data reach their bodies as constants, unless they
//! are recursive or the caller has grown too large.

use stanlift_front::typed::{FunctionId, FunctionKind, StatementKind};
use stanlift_ir::{Buffer, Cell, FuncId, Inst, Int, Length, ScalarType, Staged, Type, Value, Values};

use super::{Frame, syntax};
use crate::context::Context;
use crate::library::Operand;
use crate::value::{Number, Shape, Slot, Tensor, Tree, Val};

const MAX_INLINED_DEPTH: u32 = 32;
/// The room for inlining in a function that is itself called. There may be many of those, so it is small.
const ROOM_WHEN_CALLED: usize = 5_000;

/// All that the IR of a function that is not inlined depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Outline {
    function: FunctionId,
    varying: Vec<bool>,
    drop_constants: bool,
}

/// Calls a user's function with arguments of its types.
pub fn invoke<'a>(cx: Context<'a>, function: FunctionId, args: Vec<Operand<'a>>) -> Val<'a> {
    let too_large = cx.inlined >= MAX_INLINED_DEPTH || cx.b.value_count() > cx.room;
    // A handler's state belongs to the entry point, so the sites that it sees must be there too.
    let is_handled = cx.unit.handler.get().is_some() && takes_target(cx, function);
    if cx.unit.program[function].recursive || too_large && !is_handled {
        call(cx, function, &args)
    } else {
        inline(cx, function, args)
    }
}

fn inline<'a>(cx: Context<'a>, id: FunctionId, args: Vec<Operand<'a>>) -> Val<'a> {
    let function = &cx.unit.program[id];
    let mut frame = Frame::new(Context { inlined: cx.inlined + 1, ..cx }, None);
    frame.locals_vary = args.iter().any(|arg| arg.varies);
    for (&variable, arg) in function.arguments.iter().zip(args) {
        frame.bind(variable, arg.value.map(Tensor::reusable), arg.varies);
    }
    if let Some((last, before)) = function.body.split_last()
        && let StatementKind::Return(Some(value)) = &last.kind
        && !before.iter().any(syntax::may_return)
    {
        frame.run(before);
        return frame.evaluate(value);
    }
    frame.result = Some(Slot::new(cx.b, &function.returns));
    let returned = frame.run_until_return(&function.body);
    // The type checker takes the body of a loop to run, so it lets some of these through.
    if function.returns != stanlift_front::types::Type::Void && !function.body.iter().any(syntax::always_exits) {
        cx.about(&function.name, function.span).fail_unless(returned, "the function ended without a `return`", &[]);
    }
    frame.result.as_ref().map_or(Tree::Tuple(Vec::new()), Slot::get)
}

fn takes_target(cx: Context<'_>, function: FunctionId) -> bool {
    matches!(cx.unit.program[function].kind, FunctionKind::Lp | FunctionKind::Jacobian)
}

fn growable(element: ScalarType) -> Type {
    Type::Buffer(element, Length::Growable)
}

/// A scalar crosses a call as its parts. A container goes in as its sizes and a buffer, and comes out as its sizes,
/// having been written to a growable output.
fn call<'a>(cx: Context<'a>, function: FunctionId, operands: &[Operand<'a>]) -> Val<'a> {
    let b = cx.b;
    let varying = operands.iter().map(|operand| operand.varies).collect();
    let callee = outlined(cx, Outline { function, varying, drop_constants: cx.drop_constants });

    let mut args = Values::new();
    for part in operands.iter().flat_map(|operand| operand.value.leaves()) {
        args.extend(part.dims.iter().map(|size| size.value()));
        if part.is_scalar() { args.extend(part.number().parts()) } else { args.push(part.buffer()) }
    }
    let mut outputs: Values = takes_target(cx, function).then(|| cx.target.0.value()).into_iter().collect();
    let mut results = Values::new();
    let mut result = |ty| {
        results.push(b.fresh(ty));
        results[results.len() - 1]
    };
    let value = receive(cx, &cx.unit.program[function].returns, &mut result, &mut |element| {
        outputs.push(b.alloc_as(growable(element), b.constant(0_i64), None));
        outputs[outputs.len() - 1]
    });
    b.push(Inst::Call { results, callee, args, outputs });
    value
}

/// The value of type `ty` that is made of the scalars and buffers which these functions give in turn.
fn receive<'a>(
    cx: Context<'a>,
    ty: &stanlift_front::types::Type,
    scalar: &mut dyn FnMut(Type) -> Value,
    buffer: &mut dyn FnMut(ScalarType) -> Value,
) -> Val<'a> {
    Shape::of_type(cx.b, ty, &mut || cx.b.int(0)).map(|shape| {
        if shape.dims.is_empty() {
            return Number::from_parts(cx.b, shape.kind, |_| scalar(Type::Scalar(shape.kind.element()))).into();
        }
        let dims = shape.dims.iter().map(|_| Int::wrap(cx.b, scalar(Type::INT))).collect();
        Tensor::in_buffer(Shape { dims, ..*shape }, buffer(shape.kind.element()))
    })
}

fn outlined(caller: Context<'_>, outline: Outline) -> FuncId {
    let unit = caller.unit;
    if let Some(&id) = unit.outlined.borrow().get(&outline) {
        return id;
    }
    let id = unit.module.declare_function();
    unit.outlined.borrow_mut().insert(outline.clone(), id);

    let function = &unit.program[outline.function];
    let b = &unit.builder(&function.name);
    let (jacobian, drop_constants) = (caller.jacobian, outline.drop_constants);
    let mut cx = Context { jacobian, drop_constants, room: ROOM_WHEN_CALLED, ..Context::new(b, unit) };
    if takes_target(cx, outline.function) {
        cx.target = Cell(Buffer::wrap(b, b.output(Type::Buffer(ScalarType::Real, Length::Fixed(1)))));
    }
    let args = function.arguments.iter().zip(outline.varying).map(|(&argument, varies)| {
        let mut buffer = |element| b.param(Type::Buffer(element, Length::Dynamic));
        Operand { value: receive(cx, &unit.program[argument].ty, &mut |ty| b.param(ty), &mut buffer), varies }
    });
    let mut results = Values::new();
    for part in inline(cx, outline.function, args.collect()).leaves() {
        results.extend(part.dims.iter().map(|size| size.value()));
        match part.is_scalar() {
            true => results.extend(part.number().parts()),
            false => Slot::grow_to_hold(b.output(growable(part.kind.element())), part),
        }
    }
    unit.module.define_function(id, b.finish(&results));
    id
}

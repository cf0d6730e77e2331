//! A user's function with the arguments that a solver passes on, as the callback that kernels take.
//!
//! An argument travels in one of three ways. A constant is rebuilt inside the callback, where it folds. One that may
//! depend on parameters goes in `parameters`, and each of its numbers costs the solver a sensitivity. The rest go in
//! `fixed`, as do sizes that only a run can tell.

use std::cell::Cell;

use stanlift_front::typed::FunctionId;
use stanlift_ir::{Buffer, Builder, Definition, FuncId, Int, Length, Real, ScalarType, Staged, Table, Type, Value};

use super::{concatenated, reals};
use crate::context::{Context, Domain};
use crate::library::algebra::require_each;
use crate::library::{Call, Operand};
use crate::program::invoke;
use crate::value::{Form, Kind, Number, Shape, Tensor, Tree};

/// How many ops are looked through to find that a real is made of data.
const MAX_TRACED_DEPTH: u32 = 6;

/// What a solver itself gives to the user's function, before the arguments that it passes on.
#[derive(Clone, Copy)]
pub enum Variable {
    /// A real in which no derivative is needed, such as the time.
    Coordinate,
    /// A vector or array of reals, of the shape of the function's value.
    State,
}

/// How one tensor gets into the callback.
#[derive(Clone)]
enum Route {
    Constant(Table),
    Parameters,
    Fixed,
}

/// A shape, apart from any function's IR. Sizes that are not known come from `fixed`.
struct Outline {
    kind: Kind,
    form: Form,
    sizes: Vec<Option<i64>>,
}

/// A callback, and the inputs that a solver hands on to it.
pub struct Closure<'a> {
    pub function: FuncId,
    pub parameters: Tensor<'a>,
    pub fixed: Tensor<'a>,
    constants: Vec<Table>,
}

impl<'a> Closure<'a> {
    /// The function of `call`, which takes the `variables` and then `arguments`, and must give a value of shape `value`.
    pub fn new(call: &Call<'a>, variables: &[Variable], arguments: &[Operand<'a>], value: &Shape<'a>) -> Self {
        let mut sender = Sender::default();
        let value = sender.outline(value);
        let arguments: Vec<_> =
            arguments.iter().map(|operand| operand.value.map(|part| sender.send(part, operand.varies))).collect();
        Self {
            function: callback(call.cx, call.functions[0], variables, &arguments, &value),
            parameters: concatenated(call.b, &sender.parameters),
            fixed: concatenated(call.b, &sender.fixed),
            constants: sender.constants,
        }
    }

    /// Rejects the point unless all the arguments that are passed on are finite.
    pub fn require_finite(&self, cx: Context<'a>) {
        const NAME: &str = "a number that is passed on to the function";
        let tables = self.constants.iter().filter(|table| table.element() == ScalarType::Real);
        if let Some(x) = tables.flat_map(Table::words).map(|&word| f64::from_bits(word)).find(|x| !x.is_finite()) {
            cx.require(NAME, cx.b.real(x), Domain::Finite);
        }
        require_each(cx, NAME, &self.parameters, Domain::Finite);
        require_each(cx, NAME, &self.fixed, Domain::Finite);
    }
}

/// Whether a solver must differentiate in a tensor. Stan's rules say that it `varies`, or not; they count all the
/// model's locals, of which many are plainly data.
pub fn needs_derivative(x: &Tensor, varies: bool) -> bool {
    let is_data = || parts(x).iter().all(|&part| is_data(x.builder, part, MAX_TRACED_DEPTH));
    varies && x.kind != Kind::Int && x.count().known() != Some(0) && !is_data()
}

/// The IR scalars of a scalar, or the buffer of a container.
fn parts(x: &Tensor) -> Vec<Value> {
    if x.is_scalar() { x.number().parts().to_vec() } else { vec![x.buffer()] }
}

fn is_data(b: &Builder, value: Value, depth: u32) -> bool {
    match b.definition(value) {
        _ if b.ty(value).element() != ScalarType::Real => true,
        Definition::Const(_) | Definition::Table(_) => true,
        Definition::Load(_, buffer, _) => b.as_table(buffer).is_some(),
        Definition::Op(_, args) => depth > 0 && args.iter().all(|&arg| is_data(b, arg, depth - 1)),
        Definition::Opaque => false,
    }
}

/// The caller's side: what goes into each input, in order.
#[derive(Default)]
struct Sender<'a> {
    parameters: Vec<Tensor<'a>>,
    fixed: Vec<Tensor<'a>>,
    constants: Vec<Table>,
}

impl<'a> Sender<'a> {
    fn outline(&mut self, shape: &Shape<'a>) -> Outline {
        self.fixed.extend(shape.dims.iter().filter(|size| size.known().is_none()).map(|&size| Tensor::scalar(size)));
        Outline { kind: shape.kind, form: shape.form, sizes: shape.dims.iter().map(|size| size.known()).collect() }
    }

    fn send(&mut self, x: &Tensor<'a>, varies: bool) -> (Outline, Route) {
        let (outline, x) = (self.outline(x), if x.is_scalar() { x.snapshot() } else { x.stored() });
        let route = match constant(&x) {
            Some(table) => Route::Constant(table),
            None if needs_derivative(&x, varies) => Route::Parameters,
            None => Route::Fixed,
        };
        match &route {
            Route::Constant(table) => self.constants.push(table.clone()),
            Route::Parameters => self.parameters.push(x),
            Route::Fixed => self.fixed.push(x),
        }
        (outline, route)
    }
}

/// The numbers of a scalar or a stored tensor, if they are known.
fn constant(x: &Tensor) -> Option<Table> {
    if !x.is_scalar() {
        return x.builder.as_table(x.buffer());
    }
    Some(Table::new(x.kind.element(), x.number().known_words()?))
}

/// The callback's side of one input, which is read in the order in which it was filled.
struct Receiver<'a> {
    buffer: Buffer<'a, Real<'a>>,
    next: Cell<Int<'a>>,
}

impl<'a> Receiver<'a> {
    fn new(b: &'a Builder) -> Self {
        Self { buffer: Buffer::wrap(b, b.param(REALS)), next: Cell::new(b.int(0)) }
    }

    fn take(&self, shape: Shape<'a>) -> Tensor<'a> {
        let (buffer, layout) = (self.buffer, shape.clone());
        let start = self.next.replace(self.next.get() + reals(&shape));
        Tensor::view(shape, move |index| {
            let first = start + layout.position(index) * layout.kind.width();
            match layout.kind {
                Kind::Int => buffer.get(first).to_int().into(),
                kind => Number::from_parts(layout.builder, kind, |part| buffer.get(first + part as i64).value()),
            }
        })
    }

    fn scalar(&self, kind: Kind) -> Number<'a> {
        self.take(Shape::new(self.next.get().builder(), kind, Form::Scalar, &[])).number()
    }

    fn shape(&self, outline: &Outline) -> Shape<'a> {
        let b = self.next.get().builder();
        let size = |known: &Option<i64>| known.map_or_else(|| self.scalar(Kind::Int).int().max(0), |size| b.int(size));
        Shape { builder: b, kind: outline.kind, form: outline.form, dims: outline.sizes.iter().map(size).collect() }
    }
}

const REALS: Type = Type::Buffer(ScalarType::Real, Length::Dynamic);

/// Builds `fn(x, fixed) mut(y)`, where `x` is the variables and then the parameters.
fn callback(
    caller: Context,
    function: FunctionId,
    variables: &[Variable],
    arguments: &[Tree<(Outline, Route)>],
    value: &Outline,
) -> FuncId {
    let unit = caller.unit;
    let (id, b) = (unit.module.declare_function(), &unit.builder(&unit.program[function].name));
    let cx = Context::new(b, unit).about(caller.subject, caller.span);
    let (x, fixed) = (Receiver::new(b), Receiver::new(b));
    let y = Tensor::in_buffer(fixed.shape(value), b.output(REALS));

    let variables = variables.iter().map(|variable| match variable {
        Variable::Coordinate => Operand { value: x.scalar(Kind::Real).real().detach().into(), varies: false },
        Variable::State => Operand { value: x.take(y.shape()).into(), varies: true },
    });
    let arguments = arguments.iter().map(|argument| Operand {
        varies: argument.leaves().iter().any(|(_, route)| matches!(route, Route::Parameters)),
        value: argument.map(|(outline, route)| match (fixed.shape(outline), route) {
            (shape, Route::Constant(table)) => Tensor::in_table(shape, table.clone()),
            (shape, Route::Parameters) => x.take(shape),
            (shape, Route::Fixed) => fixed.take(shape),
        }),
    });
    y.assign(&evaluate(cx, function, variables.chain(arguments).collect(), &y));
    unit.module.define_function(id, b.finish(&[]));
    id
}

/// Calls the user's function, whose value must have the sizes of the solver's state.
pub fn evaluate<'a>(cx: Context<'a>, function: FunctionId, args: Vec<Operand<'a>>, state: &Shape<'a>) -> Tensor<'a> {
    let value = invoke(cx, function, args).leaf().clone();
    cx.require_same_sizes(("the function's value", &value), ("the state", state));
    value.resized(state.clone())
}

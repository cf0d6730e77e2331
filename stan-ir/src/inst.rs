//! Instructions and regions.

use smallvec::SmallVec;
use stanlift_kernels::Kernel;
use stanlift_kernels::random::Generator;

use crate::site::{Form, Observation, Site, Variable};
use crate::{FuncId, Math, MessageId, Op, Origin, Scalar, Severity, TableId, Value};

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A sequence of instructions. The values that it defines are visible only inside it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Region {
    /// What it does, in order.
    pub insts: Vec<Inst>,
    /// The scalars or pairs that it hands to its owner.
    pub yields: Values,
}

impl Region {
    /// Visits every instruction, each before those in its regions.
    pub fn walk<'r>(&'r self, visit: &mut impl FnMut(&'r Inst)) {
        for inst in &self.insts {
            visit(inst);
            for region in inst.regions() {
                region.walk(visit);
            }
        }
    }

    /// Whether any instruction, at any depth, satisfies `test`.
    pub fn any(&self, test: &mut impl FnMut(&Inst) -> bool) -> bool {
        self.insts.iter().any(|inst| test(inst) || inst.regions().any(|region| region.any(test)))
    }
}

/// A message, with the scalars for its holes.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// The text.
    pub message: MessageId,
    /// One for each hole.
    pub args: Values,
}

/// The user's function that a solver calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallbackRef {
    /// `fn(x, fixed) mut(y)`: writes `y`.
    pub function: FuncId,
    /// `fn(x, fixed) mut(y, jacobian)`: writes `y`, and `∂y[i]/∂x[j]` at `i × len(x) + j` unless that is always zero.
    /// Differentiation fills it in.
    pub jacobian: Option<FuncId>,
}

impl CallbackRef {
    /// The function, and then its Jacobian if it has one.
    pub fn functions(self) -> impl Iterator<Item = FuncId> + Clone {
        [self.function].into_iter().chain(self.jacobian)
    }
}

/// A kernel with its operands. The buffers hold reals, and any that is written appears only once.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelCall {
    /// The routine.
    pub kernel: &'static Kernel,
    /// Its dimensions and flags.
    pub ints: Values,
    /// The buffers that it reads.
    pub inputs: Values,
    /// The buffers that it overwrites.
    pub outputs: Values,
    /// The user's function, for a solver.
    pub callback: Option<CallbackRef>,
    /// What precedes the kernel's own words if it fails. It has no holes.
    pub context: MessageId,
}

/// An instruction. Loops carry no values: what one trip leaves for the next is in a buffer, and the backends keep
/// small buffers with constant indices in registers.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Inst {
    /// A constant.
    Const { result: Value, value: Scalar },
    /// A pure, total function of scalars or pairs.
    Op { result: Value, op: Op, args: Values },
    /// A table of the module, as a read-only buffer.
    Table { result: Value, table: TableId },
    /// A new buffer of `len` elements that lasts until its region ends. Without `fill`, they are unspecified.
    Alloc { result: Value, len: Value, fill: Option<Value> },
    /// Lengthens a growable buffer to at least `len`. It keeps its elements, and the new ones are zero.
    Reserve { buffer: Value, len: Value },
    /// The present length of a buffer.
    Len { result: Value, buffer: Value },
    /// Reads the element at `index`; a pair of reals is that element and the next.
    Load { result: Value, buffer: Value, index: Value },
    /// Writes an element, or a pair of them.
    Store { buffer: Value, index: Value, value: Value },
    /// Adds to a real element, or to a pair of them. Passes may reorder the additions to one element.
    AddTo { buffer: Value, index: Value, value: Value },
    /// Runs `body` with `index` = 0, 1, … `count` − 1; not at all if `count` ≤ 0. `origin` serves only remarks.
    For { index: Value, count: Value, body: Region, origin: Origin },
    /// Runs `body`, and again for as long as it yields true.
    While { body: Region },
    /// Runs one of two regions; `results` are what that one yields.
    If { results: Values, condition: Value, then: Box<Region>, otherwise: Box<Region> },
    /// Calls a function, with `args` for its params.
    Call { results: Values, callee: FuncId, args: Values, outputs: Values },
    /// Runs a kernel.
    Kernel(Box<KernelCall>),
    /// Adds a kernel's vector-Jacobian product to `input_adjoints`, and only reads the buffers of `call`, which has no
    /// callback. An empty buffer stands for an adjoint that is zero or not wanted.
    Pullback { call: Box<KernelCall>, output_adjoints: Values, input_adjoints: Values },
    /// Applies `function` to the first `len` elements of the `inputs`, and writes those of `output`.
    Map { function: Math, len: Value, inputs: Values, output: Value },
    /// Draws a random real.
    Draw { result: Value, generator: &'static Generator, args: Values },
    /// Stops the run unless `condition` holds. The reason given is the pending text, then `report`.
    Check { condition: Value, severity: Severity, report: Option<Report> },
    /// Appends to the pending text.
    Write(Report),
    /// Prints the pending text as a line, and clears it.
    Print,
    /// A named part of a model, which runs its body. Only handlers take one.
    Site(Box<Site>),
}

/// How an instruction touches a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It reads some.
    Read,
    /// It overwrites some, or changes their number.
    Write,
    /// It adds to some.
    Accumulate,
}

/// The body of both `operands` and `operands_mut`, which differ only in how they borrow.
macro_rules! visit_operands {
    ($inst:ident, $visit:ident, $iter:ident $(, $mutable:tt)?) => {{
        let mut all = |values: &$($mutable)? [Value]| values.$iter().for_each(&mut $visit);
        let mut kernel = |call: &$($mutable)? KernelCall| {
            [&$($mutable)? call.ints, &$($mutable)? call.inputs, &$($mutable)? call.outputs]
                .into_iter()
                .for_each(|values| all(values))
        };
        match $inst {
            Inst::Const { .. } | Inst::Table { .. } | Inst::While { .. } | Inst::Print => {}
            Inst::Op { args, .. } | Inst::Draw { args, .. } | Inst::Write(Report { args, .. }) => all(args),
            Inst::Alloc { len, fill, .. } => [len].into_iter().chain(fill).for_each($visit),
            Inst::Reserve { buffer, len } => [buffer, len].into_iter().for_each($visit),
            Inst::Len { buffer: value, .. } | Inst::For { count: value, .. } | Inst::If { condition: value, .. } => {
                $visit(value)
            }
            Inst::Load { buffer, index, .. } => [buffer, index].into_iter().for_each($visit),
            Inst::Store { buffer, index, value } | Inst::AddTo { buffer, index, value } => {
                [buffer, index, value].into_iter().for_each($visit)
            }
            Inst::Call { args, outputs, .. } => args.$iter().chain(outputs).for_each($visit),
            Inst::Kernel(call) => kernel(call),
            Inst::Site(site) => match &$($mutable)? site.form {
                Form::Variable(Variable { values, points, .. }) => values.$iter().chain(points).for_each($visit),
                Form::Statement => {}
                Form::Observation(Observation { counts, drawn, positions, .. }) => {
                    [counts, drawn].into_iter().chain(positions).for_each($visit)
                }
            },
            Inst::Pullback { call, output_adjoints, input_adjoints } => {
                kernel(call);
                output_adjoints.$iter().chain(input_adjoints).for_each($visit)
            }
            Inst::Map { len, inputs, output, .. } => [len].into_iter().chain(inputs).chain([output]).for_each($visit),
            Inst::Check { condition, report, .. } => {
                [condition].into_iter().chain(report.$iter().flat_map(|report| report.args.$iter())).for_each($visit)
            }
        }
    }};
}

impl Inst {
    /// The values that it defines for the instructions after it.
    pub fn results(&self) -> &[Value] {
        match self {
            Self::Const { result, .. }
            | Self::Op { result, .. }
            | Self::Table { result, .. }
            | Self::Alloc { result, .. }
            | Self::Len { result, .. }
            | Self::Load { result, .. }
            | Self::Draw { result, .. } => std::slice::from_ref(result),
            Self::If { results, .. } | Self::Call { results, .. } => results,
            Self::Site(site) => &site.results,
            _ => &[],
        }
    }

    /// Visits the values that it uses, outside its regions.
    pub fn operands(&self, mut visit: impl FnMut(Value)) {
        let mut visit = |value: &Value| visit(*value);
        visit_operands!(self, visit, iter)
    }

    /// Lets `visit` replace the values that it uses, outside its regions.
    pub fn operands_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        visit_operands!(self, visit, iter_mut, mut)
    }

    /// The regions that it owns.
    pub fn regions(&self) -> impl DoubleEndedIterator<Item = &Region> {
        let regions = match self {
            Self::For { body, .. } | Self::While { body } => [Some(body), None],
            Self::If { then, otherwise, .. } => [Some(&**then), Some(&**otherwise)],
            Self::Site(site) => [Some(&site.body), Some(&site.otherwise)],
            _ => [None, None],
        };
        regions.into_iter().flatten()
    }

    /// The regions that it owns.
    pub fn regions_mut(&mut self) -> impl Iterator<Item = &mut Region> {
        let regions = match self {
            Self::For { body, .. } | Self::While { body } => [Some(body), None],
            Self::If { then, otherwise, .. } => [Some(&mut **then), Some(&mut **otherwise)],
            Self::Site(site) => [Some(&mut site.body), Some(&mut site.otherwise)],
            _ => [None, None],
        };
        regions.into_iter().flatten()
    }

    /// Visits the buffers that it touches, outside its regions. A call's scalar arguments are reported as read too.
    pub fn accesses(&self, mut visit: impl FnMut(Value, Access)) {
        let mut all = |buffers: &[Value], access| buffers.iter().for_each(|&buffer| visit(buffer, access));
        match self {
            Self::Load { buffer, .. } | Self::Len { buffer, .. } => all(&[*buffer], Access::Read),
            Self::Store { buffer, .. } | Self::Reserve { buffer, .. } => all(&[*buffer], Access::Write),
            Self::AddTo { buffer, .. } => all(&[*buffer], Access::Accumulate),
            Self::Call { args, outputs, .. } => {
                all(args, Access::Read);
                all(outputs, Access::Read);
                all(outputs, Access::Write);
            }
            Self::Kernel(call) => {
                all(&call.inputs, Access::Read);
                all(&call.outputs, Access::Write);
            }
            Self::Pullback { call, output_adjoints, input_adjoints } => {
                all(&call.inputs, Access::Read);
                all(&call.outputs, Access::Read);
                all(output_adjoints, Access::Read);
                all(input_adjoints, Access::Accumulate);
            }
            Self::Map { inputs, output, .. } => {
                all(inputs, Access::Read);
                all(&[*output], Access::Write);
            }
            _ => {}
        }
    }

    /// Whether it may print or draw a random number, outside its regions. No check may move across it.
    pub fn is_observable(&self) -> bool {
        match self {
            Self::Write(_) | Self::Print | Self::Draw { .. } | Self::Call { .. } => true,
            Self::Kernel(call) => call.callback.is_some(),
            _ => false,
        }
    }
}

//! Where in a program lowering has got to, and the checks that report that place.

use std::cell::{OnceCell, RefCell};
use std::fmt::Display;

use rustc_hash::FxHashMap;
use stanlift_front::source::Span;
use stanlift_front::typed::Program;
use stanlift_ir::{
    Bool, Builder, CallbackRef, Cell, Environment, FuncId, Inst, Int, KernelCall, Message, ModuleBuilder, Optimise,
    Origin, Real, Report, Severity, Staged, Value,
};
use stanlift_kernels::Kernel;
use stanlift_kernels::random::Generator;

use crate::library::pathwise;
use crate::program::{Handler, Outline};
use crate::value::{Number, Shape};

/// One IR module that is being made from a program.
pub struct Unit<'p> {
    pub program: &'p Program,
    pub module: ModuleBuilder,
    /// The user's functions that have become IR functions instead of being inlined.
    pub outlined: RefCell<FxHashMap<Outline, FuncId>>,
    /// What gives the terms of the target a meaning other than Stan's.
    pub handler: OnceCell<Box<dyn Handler>>,
}

impl<'p> Unit<'p> {
    pub fn new(program: &'p Program) -> Self {
        Self { program, module: ModuleBuilder::default(), outlined: RefCell::default(), handler: OnceCell::new() }
    }

    /// Starts a function of the module.
    pub fn builder(&self, name: &str) -> Builder {
        Builder::new(&self.module, name, Optimise::KeepDerivatives)
    }
}

/// What any piece of lowering needs to know.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub b: &'a Builder,
    pub unit: &'a Unit<'a>,
    /// The source text being lowered. Its start is the [`Origin`] of messages.
    pub span: Span,
    /// The function or variable that messages are about.
    pub subject: &'a str,
    /// The log density so far.
    pub target: Cell<'a, Real<'a>>,
    /// Whether `jacobian +=`, and the Jacobians of constraints, add to the target.
    pub jacobian: bool,
    /// Whether `~` and `_lupdf` drop constant terms here.
    pub drop_constants: bool,
    /// How many calls have been inlined to get here.
    pub inlined: u32,
    /// How many values the function may have before calls are no longer inlined into it.
    pub room: usize,
    /// Whether random draws have derivatives, as a guide's must.
    pub pathwise: bool,
    /// What a value outside its domain causes.
    pub rejection: Severity,
}

/// A set in which an argument must lie. NaN is in none.
#[derive(Clone, Copy, Debug)]
pub enum Domain {
    NotNan,
    Finite,
    Positive,
    PositiveFinite,
    NonNegative,
    NonNegativeFinite,
    Probability,
}

impl Domain {
    fn test(self, number: Number<'_>) -> (Bool<'_>, &'static str) {
        // Ints are compared as ints, so that what is known of their ranges can settle the check.
        let holds = match number {
            Number::Int(n) => match self {
                Self::NotNan | Self::Finite => n.builder().bool(true),
                Self::Positive | Self::PositiveFinite => n.gt(0),
                Self::NonNegative | Self::NonNegativeFinite => n.ge(0),
                Self::Probability => n.ge(0) & n.le(1),
            },
            _ => self.test_real(number.real()),
        };
        let expected = match self {
            Self::NotNan => "a number",
            Self::Finite => "finite",
            Self::Positive => "positive",
            Self::PositiveFinite => "positive and finite",
            Self::NonNegative => "at least 0",
            Self::NonNegativeFinite => "finite and at least 0",
            Self::Probability => "between 0 and 1",
        };
        (holds, expected)
    }

    fn test_real(self, x: Real<'_>) -> Bool<'_> {
        match self {
            Self::NotNan => !x.is_nan(),
            Self::Finite => x.is_finite(),
            Self::Positive => x.gt(0.0),
            Self::PositiveFinite => x.gt(0.0) & x.lt(f64::INFINITY),
            Self::NonNegative => x.ge(0.0),
            Self::NonNegativeFinite => x.ge(0.0) & x.lt(f64::INFINITY),
            Self::Probability => x.ge(0.0) & x.le(1.0),
        }
    }
}

impl<'a> Context<'a> {
    /// The context at the start of a function, with a target of its own that nothing else sees.
    pub fn new(b: &'a Builder, unit: &'a Unit<'a>) -> Self {
        let (span, target) = (Span::default(), b.cell(b.real(0.0)));
        Self {
            b,
            unit,
            span,
            subject: "",
            target,
            jacobian: false,
            drop_constants: false,
            inlined: 0,
            room: 100_000,
            pathwise: false,
            rejection: Severity::Reject,
        }
    }

    /// The same context, with messages about `subject` at `span`.
    pub fn about(self, subject: &'a str, span: Span) -> Self {
        Self { subject, span, ..self }
    }

    /// Rejects the point unless `condition` holds. `args` fill the `{}` holes of `text`.
    pub fn reject_unless(self, condition: Bool<'a>, text: impl Display, args: &[Number<'a>]) {
        self.b.check(condition.value(), self.rejection, || Some(self.report(text, args)));
    }

    /// Stops inference unless `condition` holds: for wrong sizes and indices. `args` fill the `{}` holes of `text`.
    pub fn fail_unless(self, condition: Bool<'a>, text: impl Display, args: &[Number<'a>]) {
        self.b.check(condition.value(), Severity::Fatal, || Some(self.report(text, args)));
    }

    /// Rejects the point unless the argument called `name`, an int or a real, is in `domain`.
    pub fn require(self, name: &str, number: impl Into<Number<'a>>, domain: Domain) {
        let number = number.into();
        let (holds, expected) = domain.test(number);
        self.reject_unless(holds, format_args!("{name} is {{}}, but must be {expected}"), &[number]);
    }

    /// Like [`require`](Self::require), for the number at `position`, counted from 0, of a container.
    pub fn require_element(self, name: &str, position: Int<'a>, number: Number<'a>, domain: Domain) {
        let (holds, expected) = domain.test(number);
        let text = format_args!("element {{}} of {name} is {{}}, but must be {expected}");
        self.b.check(holds.value(), self.rejection, || Some(self.report(text, &[(position + 1).into(), number])));
    }

    /// Stops inference unless two sizes, each with its description, are equal.
    pub fn require_equal(self, (a_name, a): (&str, Int<'a>), (b_name, b): (&str, Int<'a>)) {
        let text = format_args!("{a_name} is {{}} and {b_name} is {{}}, but they must be equal");
        self.fail_unless(a.eq(b), text, &[a.into(), b.into()]);
    }

    /// Stops inference unless two shapes of one rank, each with its description, have the same sizes.
    pub fn require_same_sizes(self, (a_name, a): (&str, &Shape<'a>), (b_name, b): (&str, &Shape<'a>)) {
        // Inside an empty array, the sizes of the elements mean nothing.
        let (mut same, mut vacuous) = (self.b.bool(true), self.b.bool(false));
        for (d, (&a_size, &b_size)) in a.dims.iter().zip(&b.dims).enumerate() {
            same = same & (vacuous | a_size.eq(b_size));
            vacuous = if d < a.array_dims().len() { vacuous | a_size.eq(0) } else { vacuous };
        }
        if same.known() != Some(true) {
            let holes = vec!["{}"; a.dims.len()].join(" x ");
            let sizes: Vec<Number> = a.dims.iter().chain(&b.dims).map(|&size| size.into()).collect();
            self.fail_unless(same, format_args!("{a_name} has size {holes}, but {b_name} has size {holes}"), &sizes);
        }
    }

    /// Stops inference if a value has too many numbers, even one that is never stored: its count would be wrong.
    pub fn require_room(self, shape: &Shape<'a>) {
        let limit = Environment::MAX_ELEMENTS.cast_signed();
        let most = shape.dims.iter().map(|size| self.b.range(size.value()).high.max(0)).fold(1, i64::saturating_mul);
        if most > limit {
            let holes = vec!["{}"; shape.dims.len()].join(" x ");
            let text = format_args!("a size of {holes} is too large for memory; one value may hold {limit} numbers");
            self.fail_unless(shape.count().le(limit), text, &Vec::from_iter(shape.dims.iter().map(|&it| it.into())));
        }
    }

    /// `size`, checked to be fit for a dimension. It is never negative, even where the check fails.
    pub fn checked_size(self, name: &str, size: Int<'a>) -> Int<'a> {
        self.fail_unless(size.ge(0), format_args!("{name} is {{}}, but a size cannot be negative"), &[size.into()]);
        size.max(0)
    }

    /// The position, from 0, that Stan's `index` names in a dimension of `size`, checked to be inside it.
    pub fn checked_index(self, index: Int<'a>, size: Int<'a>) -> Int<'a> {
        let text = "index {} is out of range; it must be between 1 and {}";
        self.fail_unless(index.ge(1) & index.le(size), text, &[index.into(), size.into()]);
        index - 1
    }

    /// `n`, checked to fit Stan's 32-bit `int`.
    pub fn checked_int(self, n: Int<'a>) -> Int<'a> {
        let fits = n.ge(i64::from(i32::MIN)) & n.le(i64::from(i32::MAX));
        self.fail_unless(fits, "the result, {}, is too large for an int", &[n.into()]);
        n
    }

    /// Runs a kernel on buffers of reals. Its failures are reported as this context's.
    pub fn kernel(self, kernel: &'static Kernel, ints: &[Int<'a>], inputs: &[Value], outputs: &[Value]) {
        self.solver(kernel, None, ints, inputs, outputs);
    }

    /// Like [`kernel`](Self::kernel), for one that may call a function of the module.
    pub fn solver(
        self,
        kernel: &'static Kernel,
        function: Option<FuncId>,
        ints: &[Int<'a>],
        inputs: &[Value],
        outputs: &[Value],
    ) {
        self.b.push(Inst::Kernel(Box::new(KernelCall {
            kernel,
            ints: ints.iter().map(|n| n.value()).collect(),
            inputs: inputs.into(),
            outputs: outputs.into(),
            callback: function.map(|function| CallbackRef { function, jacobian: None }),
            context: self.report("", &[]).message,
        })));
    }

    /// Draws a random number.
    pub fn draw(self, generator: &'static Generator, args: &[Real<'a>]) -> Real<'a> {
        if let Some(draw) = self.pathwise.then(|| pathwise::draw(self, generator, args)).flatten() {
            return draw;
        }
        let result = self.b.fresh(stanlift_ir::Type::REAL);
        self.b.push(Inst::Draw { result, generator, args: args.iter().map(|arg| arg.value()).collect() });
        Real::wrap(self.b, result)
    }

    /// The place that messages made here point to.
    pub fn origin(self) -> Origin {
        Origin(self.span.start)
    }

    fn report(self, text: impl Display, args: &[Number<'a>]) -> Report {
        let separator = if self.subject.is_empty() { "" } else { ": " };
        let message = Message::new(&format!("{}{separator}{text}", self.subject), self.origin());
        Report {
            message: self.b.module().add_message(message),
            args: args.iter().flat_map(|arg| arg.parts()).collect(),
        }
    }
}

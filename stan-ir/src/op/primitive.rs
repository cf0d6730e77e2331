//! The ops that backends translate to machine instructions.

use super::{Math, Signature};
use crate::types::Word;
use crate::{IntoStaged, Real, Scalar, ScalarType};

/// Expands to the derivative with respect to argument `$wanted`, from a row's `partials`.
macro_rules! partial {
    ($wanted:ident, $args:ident, $result:ident, ($($arg:ident),*)) => {
        None
    };
    ($wanted:ident, $args:ident, $result:ident, ($($arg:ident),*) $y:pat => [$($partial:expr),*]) => {{
        #[allow(unused_variables)]
        let (&[$($arg),*], $y) = ($args, $result) else { panic!("wrong number of arguments") };
        let partials: &[&dyn Fn() -> Real<'a>] = &[$(&|| IntoStaged::<Real>::stage($partial, $result.builder())),*];
        Some(partials[$wanted]())
    }};
}
pub(super) use partial;

macro_rules! primitives {
    ($(
        #[doc = $doc:literal]
        $variant:ident $name:literal ($($arg:ident: $ty:ty),*) -> $result:ty = $eval:expr
        $(, partials($y:pat) $partials:tt)?;
    )*) => {
        /// A pure, total function of scalars or pairs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $(#[doc = $doc] $variant,)*
            /// The second argument if the first is true, else the third.
            Select,
            /// The pair of its arguments.
            Pack,
            /// The first lane of a pair.
            First,
            /// The second lane of a pair.
            Second,
            /// A function of reals that is computed by a call.
            Math(Math),
        }

        /// The ops in the order of [`Op::all`], up to the first mathematical function.
        enum Position {
            $($variant,)* Select, Pack, First, Second, Math,
        }

        impl Op {
            /// How many ops there are.
            pub const COUNT: usize = Position::Math as usize + Math::ALL.len();

            /// Its position among [all](Self::all), for indexing a table.
            #[inline]
            pub fn index(self) -> usize {
                match self {
                    $(Self::$variant => Position::$variant as usize,)*
                    Self::Select => Position::Select as usize,
                    Self::Pack => Position::Pack as usize,
                    Self::First => Position::First as usize,
                    Self::Second => Position::Second as usize,
                    Self::Math(function) => Position::Math as usize + function as usize,
                }
            }

            /// Every op.
            pub fn all() -> impl Iterator<Item = Self> {
                let primitives = [$(Self::$variant,)* Self::Select, Self::Pack, Self::First, Self::Second];
                primitives.into_iter().chain(Math::ALL.iter().copied().map(Self::Math))
            }

            /// Its name in the text form, and its meaning in a sentence.
            fn describe(self) -> (&'static str, &'static str) {
                match self {
                    $(Self::$variant => ($name, $doc),)*
                    Self::Select => ("select", "The second argument if the first is true, else the third."),
                    Self::Pack => ("pack", "The pair of its arguments."),
                    Self::First => ("first", "The first lane of a pair."),
                    Self::Second => ("second", "The second lane of a pair."),
                    Self::Math(function) => (function.name(), function.meaning()),
                }
            }

            /// What its meaning and its derivatives call its arguments.
            pub fn argument_names(self) -> &'static [&'static str] {
                match self {
                    $(Self::$variant => &[$(stringify!($arg)),*],)*
                    Self::Select => &["condition", "a", "b"],
                    Self::Pack => &["a", "b"],
                    Self::First | Self::Second => &["pair"],
                    Self::Math(function) => function.argument_names(),
                }
            }

            /// Its typing rule.
            pub fn signature(self) -> Signature {
                match self {
                    $(Self::$variant => const { signature(&[$(<$ty>::TYPE),*], <$result>::TYPE) },)*
                    Self::Select => Signature::Select,
                    Self::Pack => Signature::Pack,
                    Self::First | Self::Second => Signature::Lane,
                    Self::Math(function) => {
                        Signature::Scalar(&[ScalarType::Real; 4][..function.arity()], ScalarType::Real)
                    }
                }
            }

            /// Its value on well-typed scalars, all given as [bits](Scalar::to_bits). It ignores any past its own.
            ///
            /// # Panics
            /// On `pack`, `first` and `second`, which are not functions from scalars to a scalar.
            #[inline(always)]
            pub fn evaluate_bits(self, args: &[u64]) -> u64 {
                match (self, args) {
                    $((Self::$variant, &[$($arg,)* ..]) => {
                        $(let $arg = <$ty>::from_word($arg);)*
                        <$result>::to_word($eval)
                    })*
                    (Self::Select, &[condition, a, b, ..]) => if condition != 0 { a } else { b },
                    (Self::Math(function), _) => {
                        function.evaluator().call(|position| f64::from_bits(args[position])).to_bits()
                    }
                    _ => panic!("`{}` does not map {} scalars to a scalar", self.name(), args.len()),
                }
            }

            /// Builds the derivative of `result`, this op's value at `args`, with respect to argument `wanted`.
            ///
            /// It is `None` unless the op is a differentiable function of reals. Differentiation routes adjoints
            /// through `select` itself.
            pub fn partial<'a>(self, wanted: usize, args: &[Real<'a>], result: Real<'a>) -> Option<Real<'a>> {
                match self {
                    $(Self::$variant => partial!(wanted, args, result, ($($arg),*) $($y => $partials)?),)*
                    Self::Math(function) => function.partial(wanted, args, result),
                    Self::Select | Self::Pack | Self::First | Self::Second => None,
                }
            }

            /// Whether [`partial`](Self::partial) gives anything.
            pub fn is_differentiable(self) -> bool {
                match self {
                    $(Self::$variant => !stringify!($($partials)?).is_empty(),)*
                    Self::Math(function) => function.is_differentiable(),
                    Self::Select | Self::Pack | Self::First | Self::Second => false,
                }
            }
        }
    };
}

primitives! {
    /// The sum.
    Add "add" (a: f64, b: f64) -> f64 = a + b, partials(_) [1.0, 1.0];
    /// The difference.
    Sub "sub" (a: f64, b: f64) -> f64 = a - b, partials(_) [1.0, -1.0];
    /// The product.
    Mul "mul" (a: f64, b: f64) -> f64 = a * b, partials(_) [b, a];
    /// The quotient.
    Div "div" (a: f64, b: f64) -> f64 = a / b, partials(y) [1.0 / b, -(y * (1.0 / b))];
    /// `a × b + c`, rounded once or twice as the backend finds fastest.
    Fma "fma" (a: f64, b: f64, c: f64) -> f64 = a * b + c, partials(_) [b, a, 1.0];
    /// The negation.
    Neg "neg" (x: f64) -> f64 = -x, partials(_) [-1.0];
    /// The absolute value.
    Abs "abs" (x: f64) -> f64 = x.abs(), partials(_) [x.gt(0.0).select(1.0, x.lt(0.0).select::<Real>(-1.0, 0.0))];
    /// The square root.
    Sqrt "sqrt" (x: f64) -> f64 = x.sqrt(), partials(y) [y.eq(0.0).select(0.0, 0.5 / y)];
    /// The greatest whole number that is no greater.
    Floor "floor" (x: f64) -> f64 = x.floor();
    /// The least whole number that is no less.
    Ceil "ceil" (x: f64) -> f64 = x.ceil();
    /// The whole part.
    Trunc "trunc" (x: f64) -> f64 = x.trunc();
    /// The argument, treated as a constant by differentiation.
    Detach "detach" (x: f64) -> f64 = x;
    /// Less than; false if either is NaN.
    Lt "lt" (a: f64, b: f64) -> bool = a < b;
    /// At most; false if either is NaN.
    Le "le" (a: f64, b: f64) -> bool = a <= b;
    /// Equal; false if either is NaN.
    Eq "eq" (a: f64, b: f64) -> bool = a == b;
    /// The sum, wrapping.
    IAdd "iadd" (a: i64, b: i64) -> i64 = a.wrapping_add(b);
    /// The difference, wrapping.
    ISub "isub" (a: i64, b: i64) -> i64 = a.wrapping_sub(b);
    /// The product, wrapping.
    IMul "imul" (a: i64, b: i64) -> i64 = a.wrapping_mul(b);
    /// The quotient rounded towards zero, wrapping; 0 for a divisor of 0.
    IDiv "idiv" (a: i64, b: i64) -> i64 = if b == 0 { 0 } else { a.wrapping_div(b) };
    /// The remainder, with the dividend's sign; 0 for a divisor of 0.
    IRem "irem" (a: i64, b: i64) -> i64 = a.checked_rem(b).unwrap_or(0);
    /// Less than.
    ILt "ilt" (a: i64, b: i64) -> bool = a < b;
    /// At most.
    ILe "ile" (a: i64, b: i64) -> bool = a <= b;
    /// Equal.
    IEq "ieq" (a: i64, b: i64) -> bool = a == b;
    /// Both.
    And "and" (a: bool, b: bool) -> bool = a & b;
    /// Either.
    Or "or" (a: bool, b: bool) -> bool = a | b;
    /// The opposite.
    Not "not" (a: bool) -> bool = !a;
    /// The nearest real.
    ToReal "to_real" (n: i64) -> f64 = n as f64;
    /// The whole part, saturating; 0 for NaN.
    ToInt "to_int" (x: f64) -> i64 = x as i64;
}

/// There are no pairs of ints, so an op is lanewise unless it takes or gives one.
const fn signature(params: &'static [ScalarType], result: ScalarType) -> Signature {
    match (params, result) {
        ([ScalarType::Int, ..], _) | (_, ScalarType::Int) => Signature::Scalar(params, result),
        _ => Signature::Lanewise(params, result),
    }
}

impl Op {
    /// Its name in the text form.
    pub fn name(self) -> &'static str {
        self.describe().0
    }

    /// What it computes, in a sentence.
    pub fn meaning(self) -> &'static str {
        self.describe().1.trim()
    }

    /// Its value on well-typed scalars; `None` for the ops that take or give a pair.
    pub fn evaluate(self, args: &[Scalar]) -> Option<Scalar> {
        let ty = match self.signature() {
            Signature::Lanewise(_, result) | Signature::Scalar(_, result) => result,
            Signature::Select => args[1].ty(),
            Signature::Pack | Signature::Lane => return None,
        };
        let bits: smallvec::SmallVec<[u64; 4]> = args.iter().map(|arg| arg.to_bits()).collect();
        Some(Scalar::from_bits(ty, self.evaluate_bits(&bits)))
    }

    /// Whether swapping its two arguments never changes its value.
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::Eq | Self::IAdd | Self::IMul | Self::IEq | Self::And | Self::Or)
    }
}

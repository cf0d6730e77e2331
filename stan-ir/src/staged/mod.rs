//! Typed handles on IR values, so that code which builds IR reads like the arithmetic that it builds.
//!
//! ```
//! use stanlift_ir::{Builder, ModuleBuilder, Optimise, Real, Staged, Type};
//!
//! let b = Builder::new(&ModuleBuilder::default(), "softplus", Optimise::KeepDerivatives);
//! let x = Real::wrap(&b, b.param(Type::REAL));
//! let y = x.gt(30.0).branch(|| x, || x.exp().log1p());
//! assert_eq!(b.finish(&[y.value()]).body.yields.len(), 1);
//! ```

mod buffer;

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Rem, Sub};

use smallvec::smallvec;

pub use buffer::{Buffer, Cell};

use crate::{Builder, Math, Op, ScalarType, Type, Value, Values};

/// A handle on a scalar of a function under construction.
pub trait Staged<'a>: Copy + 'a {
    /// The scalar's type.
    const TYPE: ScalarType;
    /// The handle on `value`, which must have that type.
    fn wrap(builder: &'a Builder, value: Value) -> Self;
    /// The scalar.
    fn value(self) -> Value;
}

/// What can stand for a `T`: a handle, a Rust number, or an int where a real is wanted.
pub trait IntoStaged<'a, T>: Copy {
    /// The handle.
    fn stage(self, builder: &'a Builder) -> T;
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident, $rust:ty, $query:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'a> {
            builder: &'a Builder,
            value: Value,
        }

        impl<'a> Staged<'a> for $name<'a> {
            const TYPE: ScalarType = ScalarType::$name;

            fn wrap(builder: &'a Builder, value: Value) -> Self {
                debug_assert_eq!(builder.ty(value), Type::Scalar(Self::TYPE));
                Self { builder, value }
            }

            fn value(self) -> Value {
                self.value
            }
        }

        impl<'a> IntoStaged<'a, Self> for $name<'a> {
            fn stage(self, _: &'a Builder) -> Self {
                self
            }
        }

        impl<'a> IntoStaged<'a, $name<'a>> for $rust {
            fn stage(self, builder: &'a Builder) -> $name<'a> {
                $name { builder, value: builder.constant(self) }
            }
        }

        impl<'a> $name<'a> {
            /// The builder that it belongs to.
            pub fn builder(self) -> &'a Builder {
                self.builder
            }

            /// Its value, if that is known while compiling.
            pub fn known(self) -> Option<$rust> {
                self.builder.$query(self.value)
            }

            fn unary<T: Staged<'a>>(self, op: Op) -> T {
                T::wrap(self.builder, self.builder.op(op, &[self.value]))
            }

            fn binary<T: Staged<'a>>(self, op: Op, other: impl IntoStaged<'a, Self>) -> T {
                T::wrap(self.builder, self.builder.op(op, &[self.value, other.stage(self.builder).value]))
            }
        }
    )*};
}

handles! {
    /// A real of a function under construction.
    Real, f64, as_real;
    /// An int of a function under construction. Its operators check nothing.
    Int, i64, as_int;
    /// A bool of a function under construction. `&` and `|` evaluate both sides.
    Bool, bool, as_bool;
}

impl<'a> IntoStaged<'a, Real<'a>> for Int<'a> {
    fn stage(self, _: &'a Builder) -> Real<'a> {
        self.to_real()
    }
}

macro_rules! operators {
    ($handle:ident, $rust:ty: $($operator:ident $method:ident $op:ident),*) => {$(
        impl<'a, T: IntoStaged<'a, Self>> $operator<T> for $handle<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Op::$op, other)
            }
        }

        impl<'a> $operator<$handle<'a>> for $rust {
            type Output = $handle<'a>;

            fn $method(self, other: $handle<'a>) -> $handle<'a> {
                IntoStaged::<$handle>::stage(self, other.builder).binary(Op::$op, other)
            }
        }
    )*};
}

operators!(Real, f64: Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);
operators!(Int, i64: Add add IAdd, Sub sub ISub, Mul mul IMul, Div div IDiv, Rem rem IRem);
operators!(Bool, bool: BitAnd bitand And, BitOr bitor Or);

macro_rules! comparisons {
    ($($handle:ident: $lt:ident $le:ident $eq:ident;)*) => {$(
        impl<'a> $handle<'a> {
            /// `self < other`.
            pub fn lt(self, other: impl IntoStaged<'a, Self>) -> Bool<'a> {
                self.binary(Op::$lt, other)
            }

            /// `self <= other`.
            pub fn le(self, other: impl IntoStaged<'a, Self>) -> Bool<'a> {
                self.binary(Op::$le, other)
            }

            /// `self > other`.
            pub fn gt(self, other: impl IntoStaged<'a, Self>) -> Bool<'a> {
                other.stage(self.builder).lt(self)
            }

            /// `self >= other`.
            pub fn ge(self, other: impl IntoStaged<'a, Self>) -> Bool<'a> {
                other.stage(self.builder).le(self)
            }

            /// `self == other`.
            pub fn eq(self, other: impl IntoStaged<'a, Self>) -> Bool<'a> {
                self.binary(Op::$eq, other)
            }

            /// `self != other`.
            pub fn ne(self, other: impl IntoStaged<'a, Self>) -> Bool<'a> {
                !self.eq(other)
            }

            /// `other` if it is less, else `self`.
            pub fn min(self, other: impl IntoStaged<'a, Self>) -> Self {
                self.gt(other).select(other, self)
            }

            /// `other` if it is greater, else `self`.
            pub fn max(self, other: impl IntoStaged<'a, Self>) -> Self {
                self.lt(other).select(other, self)
            }
        }
    )*};
}

comparisons! {
    Real: Lt Le Eq;
    Int: ILt ILe IEq;
}

macro_rules! unary_methods {
    ($($handle:ident { $($(#[$doc:meta])* $method:ident $op:ident -> $result:ident;)* })*) => {$(
        impl<'a> $handle<'a> {$(
            $(#[$doc])*
            pub fn $method(self) -> $result<'a> {
                self.unary(Op::$op)
            }
        )*}
    )*};
}

unary_methods! {
    Real {
        /// The absolute value.
        abs Abs -> Real;
        /// The square root.
        sqrt Sqrt -> Real;
        /// Rounds down.
        floor Floor -> Real;
        /// Rounds up.
        ceil Ceil -> Real;
        /// Rounds towards zero.
        trunc Trunc -> Real;
        /// The same value, with no derivative.
        detach Detach -> Real;
        /// The whole part, saturating; 0 for NaN.
        to_int ToInt -> Int;
    }
    Int {
        /// The nearest real.
        to_real ToReal -> Real;
    }
}

impl Neg for Real<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Op::Neg)
    }
}

impl Neg for Int<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        0 - self
    }
}

impl Not for Bool<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Op::Not)
    }
}

impl<'a> Real<'a> {
    /// `self × self`.
    pub fn square(self) -> Self {
        self * self
    }

    /// Whether it is NaN.
    pub fn is_nan(self) -> Bool<'a> {
        self.ne(self)
    }

    /// Whether it is neither infinite nor NaN.
    pub fn is_finite(self) -> Bool<'a> {
        self.abs().lt(f64::INFINITY)
    }

    /// `function` of `self` and `rest`.
    pub fn math(self, function: Math, rest: &[Self]) -> Self {
        let args: Values = [self].iter().chain(rest).map(|arg| arg.value).collect();
        Self::wrap(self.builder, self.builder.op(Op::Math(function), &args))
    }
}

impl<'a> Int<'a> {
    /// Runs `body` for each index from 0 up to, but not including, `self`.
    pub fn times(self, body: impl FnOnce(Self)) {
        self.builder.for_loop(self.value, |index| body(Self::wrap(self.builder, index)));
    }

    /// The sum of `term` over the indices from 0 up to, but not including, `self`.
    pub fn sum(self, term: impl FnOnce(Self) -> Real<'a>) -> Real<'a> {
        let total = self.builder.cell(self.builder.real(0.0));
        self.times(|index| total.add(term(index)));
        total.get()
    }
}

impl<'a> Bool<'a> {
    /// Chooses between two values that are both computed. The derivative is NaN if the other one's is not finite; where
    /// that can happen, use [`branch`](Self::branch).
    pub fn select<T: Staged<'a>>(self, then: impl IntoStaged<'a, T>, otherwise: impl IntoStaged<'a, T>) -> T {
        let b = self.builder;
        T::wrap(b, b.op(Op::Select, &[self.value, then.stage(b).value(), otherwise.stage(b).value()]))
    }

    /// Computes only one of two values.
    pub fn branch<T: Staged<'a>>(self, then: impl FnOnce() -> T, otherwise: impl FnOnce() -> T) -> T {
        let results = self.either(|| smallvec![then().value()], || smallvec![otherwise().value()]);
        T::wrap(self.builder, results[0])
    }

    /// Runs `then` only if this is true.
    pub fn when(self, then: impl FnOnce()) {
        self.when_else(then, || {});
    }

    /// Runs one of two pieces of code.
    pub fn when_else(self, then: impl FnOnce(), otherwise: impl FnOnce()) {
        fn yielding_nothing(arm: impl FnOnce()) -> Values {
            arm();
            Values::new()
        }
        self.either(|| yielding_nothing(then), || yielding_nothing(otherwise));
    }

    /// Computes only one of two lists of values, which have the same types.
    pub fn either(self, then: impl FnOnce() -> Values, otherwise: impl FnOnce() -> Values) -> Values {
        let (mut then, mut otherwise) = (Some(then), Some(otherwise));
        self.builder.if_else(self.value, |taken| {
            let yields = if taken { then.take().map(|arm| arm()) } else { otherwise.take().map(|arm| arm()) };
            yields.expect("each arm is built once")
        })
    }

    /// 1 or 0.
    pub fn to_int(self) -> Int<'a> {
        self.select(1, 0)
    }
}

impl Builder {
    /// A real constant.
    pub fn real(&self, value: f64) -> Real<'_> {
        value.stage(self)
    }

    /// An int constant.
    pub fn int(&self, value: i64) -> Int<'_> {
        value.stage(self)
    }

    /// A bool constant.
    pub fn bool(&self, value: bool) -> Bool<'_> {
        value.stage(self)
    }

    /// Runs `body` for as long as `condition`, computed before each trip, holds.
    pub fn repeat_while<'a>(&'a self, condition: impl FnOnce() -> Bool<'a>, body: impl FnOnce()) {
        self.while_loop(|| {
            let holds = condition();
            holds.when(body);
            holds.value
        });
    }
}

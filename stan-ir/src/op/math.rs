//! How a row of the table of mathematical functions is declared.

/// The compiled code of a [`Math`](super::Math) function, callable from generated code.
#[derive(Clone, Copy, Debug)]
pub enum Evaluator {
    /// Of one real.
    Unary(extern "C" fn(f64) -> f64),
    /// Of two reals.
    Binary(extern "C" fn(f64, f64) -> f64),
    /// Of three reals.
    Ternary(extern "C" fn(f64, f64, f64) -> f64),
}

impl Evaluator {
    /// Calls it, with `arg(k)` as argument `k`.
    #[inline]
    pub fn call(self, arg: impl Fn(usize) -> f64) -> f64 {
        match self {
            Self::Unary(f) => f(arg(0)),
            Self::Binary(f) => f(arg(0), arg(1)),
            Self::Ternary(f) => f(arg(0), arg(1), arg(2)),
        }
    }

    /// Where its code is.
    pub fn address(self) -> *const () {
        match self {
            Self::Unary(f) => f as *const (),
            Self::Binary(f) => f as *const (),
            Self::Ternary(f) => f as *const (),
        }
    }
}

macro_rules! evaluator {
    ($f:ident, $a:ident) => {
        $crate::Evaluator::Unary($f)
    };
    ($f:ident, $a:ident, $b:ident) => {
        $crate::Evaluator::Binary($f)
    };
    ($f:ident, $a:ident, $b:ident, $c:ident) => {
        $crate::Evaluator::Ternary($f)
    };
}
pub(super) use evaluator;

/// Declares the enum `Math`, and a method of [`Real`](crate::Real) for each row.
///
/// A row is `Variant name(args) = value, block KERNEL, partials(result) [one for each argument];`. The block kernel is
/// optional, and so are the partials: without them, differentiation treats the result as a constant.
macro_rules! math_functions {
    ($(
        #[doc = $doc:literal]
        $variant:ident $name:ident ($first:ident $(, $rest:ident)*) = $eval:expr
        $(, block $block:path)?
        $(, partials($y:pat) $partials:tt)?;
    )*) => {
        /// A function of reals that generated code computes by a call.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Math {
            $(#[doc = $doc] $variant,)*
        }

        impl Math {
            /// Every function, in the order of their discriminants.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in the text form.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($name),)*
                }
            }

            pub(super) fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => $doc,)*
                }
            }

            pub(super) fn argument_names(self) -> &'static [&'static str] {
                match self {
                    $(Self::$variant => &[stringify!($first) $(, stringify!($rest))*],)*
                }
            }

            /// How many arguments it takes.
            pub fn arity(self) -> usize {
                self.argument_names().len()
            }

            /// Its compiled code.
            #[inline]
            pub fn evaluator(self) -> $crate::Evaluator {
                match self {
                    $(Self::$variant => {
                        extern "C" fn evaluate($first: f64 $(, $rest: f64)*) -> f64 {
                            $eval
                        }
                        $crate::op::math::evaluator!(evaluate, $first $(, $rest)*)
                    })*
                }
            }

            /// SIMD code that applies it to whole slices, if there is any.
            pub fn block_kernel(self) -> Option<$crate::BlockKernel> {
                match self {
                    $($(Self::$variant => Some($block),)?)*
                    _ => None,
                }
            }

            pub(super) fn is_differentiable(self) -> bool {
                match self {
                    $(Self::$variant => !stringify!($($partials)?).is_empty(),)*
                }
            }

            pub(super) fn partial<'a>(self, wanted: usize, args: &[Real<'a>], result: Real<'a>) -> Option<Real<'a>> {
                match self {
                    $(Self::$variant => $crate::op::primitive::partial!(
                        wanted, args, result, ($first $(, $rest)*) $($y => $partials)?
                    ),)*
                }
            }
        }

        impl<'a> Real<'a> {
            $(
                #[doc = $doc]
                pub fn $name(self $(, $rest: impl IntoStaged<'a, Real<'a>>)*) -> Self {
                    self.math(Math::$variant, &[$($rest.stage(self.builder())),*])
                }
            )*
        }
    };
}
pub(super) use math_functions;

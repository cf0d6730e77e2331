//! The arguments of a vectorised call: scalars, and containers of one length.

use stanlift_ir::{Int, Real};

use crate::context::{Context, Domain};
use crate::library::Operand;
use crate::value::{Form, Kind, Number, Shape, Tensor};

macro_rules! roles {
    ($($role:ident $name:literal,)*) => {
        /// What an argument means to its distribution.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Role {
            $($role,)*
        }

        impl Role {
            /// What messages call it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$role => $name,)*
                }
            }
        }
    };
}

roles! {
    Variate "the variate",
    Location "the location",
    Mean "the mean",
    LogMean "the log mean",
    Scale "the scale",
    Rate "the rate",
    Precision "the precision",
    Shape "the shape",
    FirstShape "the first shape",
    SecondShape "the second shape",
    Skewness "the skewness",
    Freedom "the number of degrees of freedom",
    Minimum "the lower bound",
    Maximum "the upper bound",
    Chance "the probability",
    LogOdds "the log odds",
    Trials "the number of trials",
    Successes "the number of successes",
    Failures "the number of failures",
    First "the lowest outcome",
    Last "the highest outcome",
    Separation "the boundary separation",
    Delay "the non-decision time",
    Bias "the starting point",
    Drift "the drift rate",
    DriftSpread "the variability of the drift rate",
    BiasSpread "the variability of the starting point",
    DelaySpread "the variability of the non-decision time",
}

impl Role {
    /// Whether Stan takes only ints for it.
    pub fn is_count(self) -> bool {
        matches!(self, Self::Trials | Self::Successes | Self::Failures | Self::First | Self::Last)
    }
}

/// A scalar or a container of one dimension, with the set in which its numbers must lie.
pub(super) struct Argument<'a> {
    pub role: Role,
    pub domain: Domain,
    pub tensor: Tensor<'a>,
    pub varies: bool,
}

impl<'a> Argument<'a> {
    pub fn new(role: Role, domain: Domain, operand: &Operand<'a>) -> Self {
        Self { role, domain, tensor: operand.value.leaf().clone(), varies: operand.varies }
    }

    fn checked(&self, cx: Context<'a>, index: &[Int<'a>]) -> Real<'a> {
        let number = self.tensor.at(index);
        match index.first() {
            Some(&position) => cx.require_element(self.role.name(), position, number, self.domain),
            None => cx.require(self.role.name(), number, self.domain),
        }
        number.real()
    }
}

/// Arguments whose containers have been checked to have one length. A row is one checked number from each.
pub(super) struct Broadcast<'a> {
    cx: Context<'a>,
    arguments: Vec<Argument<'a>>,
    /// The arguments that are scalars, which are checked even if there are no rows.
    scalars: Vec<Option<Real<'a>>>,
    len: Option<Int<'a>>,
}

impl<'a> Broadcast<'a> {
    pub fn new(cx: Context<'a>, arguments: Vec<Argument<'a>>) -> Self {
        let len = common_len(cx, arguments.iter().map(|arg| (arg.role.name(), arg.tensor.dims.first().copied())));
        let scalars = arguments.iter().map(|arg| arg.tensor.is_scalar().then(|| arg.checked(cx, &[]))).collect();
        Self { cx, arguments, scalars, len }
    }

    fn row(&self, index: &[Int<'a>]) -> Vec<Real<'a>> {
        let arguments = self.arguments.iter().zip(&self.scalars);
        arguments.map(|(arg, scalar)| scalar.unwrap_or_else(|| arg.checked(self.cx, index))).collect()
    }

    /// The sum of every row's terms.
    pub fn sum(&self, terms: impl FnOnce(&[Real<'a>]) -> Vec<Real<'a>>) -> Real<'a> {
        sum_rows(self.cx, self.len, |index| terms(&self.row(index)))
    }

    /// An array of `element` of each row, computed here and now; or a scalar, if every argument is one.
    pub fn collect(&self, kind: Kind, element: impl FnOnce(&[Real<'a>]) -> Number<'a>) -> Tensor<'a> {
        let Some(len) = self.len else { return element(&self.row(&[])).into() };
        let result = Tensor::allocate(Shape::new(self.cx.b, kind, Form::Scalar, &[len]));
        result.for_each(|index| result.set(index, element(&self.row(index))));
        result
    }
}

/// The length that the named arguments share, checked. Scalars have none.
pub(super) fn common_len<'a>(
    cx: Context<'a>,
    lengths: impl IntoIterator<Item = (&'static str, Option<Int<'a>>)>,
) -> Option<Int<'a>> {
    let mut lengths = lengths.into_iter().filter_map(|(name, len)| Some((format!("the size of {name}"), len?)));
    let (first, len) = lengths.next()?;
    lengths.for_each(|(name, other)| cx.require_equal((&first, len), (&name, other)));
    Some(len)
}

/// The sum of the terms of `len` rows, or of a single row with no index. Each term is added by itself, so that one
/// which is the same in every row can leave the loop.
pub(super) fn sum_rows<'a>(
    cx: Context<'a>,
    len: Option<Int<'a>>,
    terms: impl FnOnce(&[Int<'a>]) -> Vec<Real<'a>>,
) -> Real<'a> {
    let zero = cx.b.real(0.0);
    let Some(len) = len else { return terms(&[]).into_iter().fold(zero, |sum, term| sum + term) };
    let total = cx.b.cell(zero);
    len.times(|i| terms(&[i]).into_iter().for_each(|term| total.add(term)));
    total.get()
}

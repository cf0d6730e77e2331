//! Whether a value is within its constraint.

use std::fmt::Display;

use stanlift_front::typed::Structure;
use stanlift_ir::{Bool, Int, Real};

use super::for_each_element;
use super::structures::require_possible_sizes;
use crate::context::{Context, Domain};
use crate::library::algebra::{cholesky, require_lower_triangular, require_square};
use crate::value::{Dims, Number, Tensor};

/// How far a sum or an entry may be from the number that it must equal.
const TOLERANCE: f64 = 1e-8;

/// A value, with what messages need to point into it.
#[derive(Clone)]
pub struct Named<'a> {
    pub cx: Context<'a>,
    pub value: Tensor<'a>,
    /// An argument's name. A variable has none, for it is the context's subject.
    name: Option<&'static str>,
    /// Where the value lies in the array that has the name.
    place: Dims<'a>,
}

impl<'a> Named<'a> {
    /// The value of the variable that `cx` is about.
    pub fn variable(cx: Context<'a>, value: &Tensor<'a>) -> Self {
        Self { cx, value: value.reusable(), name: None, place: Dims::new() }
    }

    /// An argument of the function that `cx` is about.
    pub fn argument(cx: Context<'a>, name: &'static str, value: &Tensor<'a>) -> Self {
        Self { name: Some(name), ..Self::variable(cx, value) }
    }

    /// An element of an array.
    pub fn element(&self, index: &[Int<'a>]) -> Self {
        let value = if index.is_empty() { self.value.clone() } else { self.value.element(index) };
        Self { value, place: self.place.iter().chain(index).copied().collect(), ..*self }
    }

    /// Rejects the point unless each element of an array, or else the value itself, has the structure.
    pub fn require_structure(&self, structure: Structure) {
        for_each_element(&self.value, |index| self.element(index).require_one(structure));
    }

    /// Rejects the point unless `holds`, which says that the number at `index` is as `expected`. `args` fill the holes
    /// of that text.
    pub fn require_at(&self, index: &[Int<'a>], holds: Bool<'a>, expected: impl Display, args: &[Number<'a>]) {
        let index_holes = vec!["{}"; index.len()];
        let args = [&[self.value.at(index)], args].concat();
        self.report(holds, "", (&index_holes, index), format_args!("is {{}}, but must be {expected}"), &args);
    }

    /// Requires a correlation matrix, and gives its Cholesky factor.
    pub fn correlation_factor(&self) -> Tensor<'a> {
        require_square(self.cx, self.matrix_name(), &self.value);
        self.value.dims[0].times(|i| self.require_at(&[i, i], is_near(self.value.real(&[i, i]), 1.0), "1", &[]));
        self.covariance_factor()
    }

    /// Requires a symmetric and positive definite matrix, and gives its Cholesky factor.
    pub fn covariance_factor(&self) -> Tensor<'a> {
        cholesky(self.cx, self.matrix_name(), &self.value)
    }

    fn require_one(&self, structure: Structure) {
        let (value, rows) = (&self.value, self.value.dims[0]);
        require_possible_sizes(self.cx, structure, value);
        match structure {
            Structure::Ordered => self.require_increasing(),
            Structure::PositiveOrdered => {
                self.require_not_negative();
                self.require_increasing();
            }
            Structure::Simplex => {
                self.require_not_negative();
                self.require_total("the sum of ", (&[], &[]), value.sum().real(), 1.0);
            }
            Structure::UnitVector => {
                self.require_total(SQUARES, (&[], &[]), rows.sum(|i| value.real(&[i]).square()), 1.0);
            }
            Structure::SumToZeroVector | Structure::SumToZeroMatrix => {
                self.require_total("the sum of ", (&[], &[]), value.sum().real(), 0.0);
            }
            Structure::RowStochasticMatrix => {
                self.require_not_negative();
                rows.times(|i| {
                    self.require_total("the sum of ", (ROW, &[i]), value.dims[1].sum(|j| value.real(&[i, j])), 1.0);
                });
            }
            Structure::ColumnStochasticMatrix => {
                self.require_not_negative();
                value.dims[1].times(|j| {
                    self.require_total("the sum of ", (COLUMN, &[j]), rows.sum(|i| value.real(&[i, j])), 1.0);
                });
            }
            Structure::CholeskyFactorCov => {
                self.cx.require("the number of columns", value.dims[1], Domain::Positive);
                self.require_factor();
            }
            Structure::CholeskyFactorCorr => {
                self.require_factor();
                rows.times(|i| {
                    self.require_total(SQUARES, (ROW, &[i]), (i + 1).sum(|j| value.real(&[i, j]).square()), 1.0);
                });
            }
            Structure::CorrMatrix => drop(self.correlation_factor()),
            Structure::CovMatrix => {
                self.cx.require("the number of rows", rows, Domain::Positive);
                self.covariance_factor();
                // Stan takes a lone variance to be zero unless it is above the tolerance.
                let corner = [self.cx.b.int(0); 2];
                rows.eq(1).when(|| self.require_at(&corner, value.real(&corner).gt(TOLERANCE), "above 1e-8", &[]));
            }
        }
    }

    fn require_not_negative(&self) {
        self.value.for_each(|index| self.require_at(index, self.value.real(index).ge(0.0), "at least 0", &[]));
    }

    fn require_increasing(&self) {
        (self.value.dims[0] - 1).max(0).times(|i| {
            let (before, entry) = (self.value.real(&[i]), self.value.real(&[i + 1]));
            self.require_at(&[i + 1], entry.gt(before), "above the element before it, {}", &[before.into()]);
        });
    }

    fn require_factor(&self) {
        let factor = require_lower_triangular(self.cx, self.matrix_name(), &self.value);
        factor.dims[1].times(|j| self.require_at(&[j, j], factor.real(&[j, j]).gt(0.0), "positive", &[]));
    }

    fn require_total(&self, lead: &str, part: Part<'_, 'a>, total: Real<'a>, expected: f64) {
        let text = format_args!("is {{}}, but must be {expected}");
        self.report(is_near(total, expected), lead, part, text, &[total.into()]);
    }

    /// Rejects the point unless `holds`, saying `lead`, then the name with the subscripts of a part, then `text`.
    fn report(&self, holds: Bool<'a>, lead: &str, part: Part<'_, 'a>, text: impl Display, args: &[Number<'a>]) {
        let (cx, name) = match self.name {
            Some(name) => (self.cx, name),
            None => (Context { subject: "", ..self.cx }, self.cx.subject),
        };
        let holes = [&vec!["{}"; self.place.len()], part.0].concat();
        let subscripts = if holes.is_empty() { String::new() } else { format!("[{}]", holes.join(", ")) };
        let indices = self.place.iter().chain(part.1).map(|&i| Number::Int(i + 1));
        let args: Vec<_> = indices.chain(args.iter().copied()).collect();
        cx.reject_unless(holds, format_args!("{lead}{name}{subscripts} {text}"), &args);
    }

    fn matrix_name(&self) -> &'static str {
        self.name.unwrap_or(if self.place.is_empty() { "the matrix" } else { "one of its matrices" })
    }
}

/// Subscripts as a message shows them, and the indices that fill their holes.
type Part<'p, 'a> = (&'p [&'static str], &'p [Int<'a>]);

const ROW: &[&str] = &["{}", ":"];
const COLUMN: &[&str] = &[":", "{}"];
const SQUARES: &str = "the sum of the squares of ";

fn is_near(x: Real<'_>, expected: f64) -> Bool<'_> {
    (x - expected).abs().le(TOLERANCE)
}

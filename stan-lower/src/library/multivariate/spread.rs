//! The matrix of an elliptical distribution, factored once for all its variates.

use stanlift_ir::{Int, Real};

use crate::context::{Context, Domain};
use crate::library::algebra::{cholesky, log_determinant_triangular, require_square, solve_lower};
use crate::library::operators::product;
use crate::value::Tensor;

/// Up to this order each variate is whitened by straight-line code, which passes can see into and vectorise.
const MAX_UNROLLED_ORDER: i64 = 8;

/// What the matrix that a distribution takes is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Given {
    Covariance,
    Precision,
    /// The Cholesky factor of the covariance.
    Factor,
}

/// A covariance, held as its Cholesky factor or that of its inverse.
pub struct Spread<'a> {
    cx: Context<'a>,
    pub factor: Tensor<'a>,
    is_inverse: bool,
}

impl<'a> Spread<'a> {
    /// Checks the matrix, except that a factor need only be square. Nothing above a factor's diagonal is used.
    pub fn new(cx: Context<'a>, given: Given, matrix: &Tensor<'a>) -> Self {
        let factor = match given {
            Given::Factor => {
                require_square(cx, given.name(), matrix);
                matrix.stored()
            }
            _ => cholesky(cx, given.name(), matrix),
        };
        Self { cx, factor, is_inverse: given == Given::Precision }
    }

    /// The number of rows, with its description.
    pub fn order(&self) -> (&'static str, Int<'a>) {
        ("the number of rows of the matrix", self.factor.dims[0])
    }

    /// Rejects the point if the matrix is empty.
    pub fn require_rows(&self) {
        let (name, order) = self.order();
        self.cx.require(name, order, Domain::Positive);
    }

    /// Half the log determinant of the covariance.
    pub fn log_scale(&self) -> Real<'a> {
        let log_determinant = log_determinant_triangular(&self.factor);
        if self.is_inverse { -log_determinant } else { log_determinant }
    }

    /// The sum, over `count` vectors, of `term` of each one's position and its squared Mahalanobis length.
    /// `residual(n, k)` is number `k` of vector `n`, and is asked for once.
    pub fn sum_over_distances(
        &self,
        count: Int<'a>,
        residual: impl Fn(Int<'a>, Int<'a>) -> Real<'a> + 'a,
        term: impl FnOnce(Int<'a>, Real<'a>) -> Real<'a>,
    ) -> Real<'a> {
        let (b, order) = (self.cx.b, self.factor.dims[0]);
        if let Some(order @ ..=MAX_UNROLLED_ORDER) = order.known() {
            let whiten = self.unrolled_whitening(order);
            return count.sum(|n| {
                let white = whiten((0..order).map(|k| residual(n, b.int(k))).collect());
                term(n, sum(b.real(0.0), white.into_iter().map(Real::square)))
            });
        }
        let residuals = Tensor::matrix(order, count, move |k, n| residual(n, k));
        let white = match self.is_inverse {
            true => product(self.cx, &self.factor.transposed(), &residuals.stored()),
            false => solve_lower(self.cx, &self.factor, &residuals),
        };
        count.sum(|n| term(n, order.sum(|k| white.real(&[k, n]).square())))
    }

    /// Reads the factor, and gives the map from a residual to a vector whose covariance is the identity.
    fn unrolled_whitening(&self, order: i64) -> impl Fn(Vec<Real<'a>>) -> Vec<Real<'a>> {
        let (b, is_inverse) = (self.cx.b, self.is_inverse);
        let row = |i| (0..=i).map(|j| self.factor.real(&[b.int(i), b.int(j)])).collect();
        let rows: Vec<Vec<Real>> = (0..order).map(row).collect();
        let reciprocals: Vec<_> = rows.iter().enumerate().map(|(i, row)| 1.0 / row[i]).collect();
        move |mut x| {
            for i in 0..x.len() {
                x[i] = match is_inverse {
                    true => sum(b.real(0.0), (i..x.len()).map(|j| rows[j][i] * x[j])),
                    false => sum(x[i], (0..i).map(|j| -rows[i][j] * x[j])) * reciprocals[i],
                };
            }
            x
        }
    }
}

impl Given {
    /// What messages call the matrix.
    pub fn name(self) -> &'static str {
        match self {
            Self::Covariance => "the scale matrix",
            Self::Precision => "the precision matrix",
            Self::Factor => "the Cholesky factor",
        }
    }
}

fn sum<'a>(start: Real<'a>, terms: impl Iterator<Item = Real<'a>>) -> Real<'a> {
    terms.fold(start, |sum, term| sum + term)
}

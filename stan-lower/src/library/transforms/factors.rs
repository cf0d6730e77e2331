//! Correlation and covariance matrices, and their Cholesky factors. Each map is followed by its inverse.

use std::f64::consts::LN_2;

use stanlift_ir::{Int, Real};

use super::add_log_jacobian;
use crate::context::Context;
use crate::library::algebra::times_own_transpose;
use crate::value::{Form, Kind, Shape, Tensor};

/// What a factor with rows of length 1 stands for, which decides the order of its free reals and their Jacobian.
#[derive(Clone, Copy)]
pub enum Correlation {
    /// Itself. Its free reals go row by row.
    Factor,
    /// Its product with its transpose. Its free reals go column by column.
    Matrix,
}

impl Correlation {
    /// The position among the free reals of the entry `[i, j]` below the diagonal.
    fn position<'a>(self, size: Int<'a>, i: Int<'a>, j: Int<'a>) -> Int<'a> {
        match self {
            Self::Factor => triangle(i - 1) + j,
            Self::Matrix => j * size - triangle(j + 1) + i,
        }
    }

    /// The power of the hyperbolic secant of that free real in the Jacobian.
    fn power<'a>(self, size: Int<'a>, i: Int<'a>, j: Int<'a>) -> Int<'a> {
        match self {
            Self::Factor => i + 1 - j,
            Self::Matrix => size - j,
        }
    }
}

/// `1 + 2 + … + n`
pub fn triangle(n: Int<'_>) -> Int<'_> {
    n * (n + 1) / 2
}

/// The factor whose partial correlations are the hyperbolic tangents of `free`.
pub fn correlation_factor<'a>(cx: Context<'a>, of: Correlation, free: &Tensor<'a>, size: Int<'a>) -> Tensor<'a> {
    from_partial_correlations(size, |i, j| {
        let x = free.real(&[of.position(size, i, j)]);
        // Unlike `sqrt(1 − tanh²)`, this keeps its digits in the tails.
        let decay = (-x.abs()).exp();
        let sech = 2.0 * decay / (1.0 + decay.square());
        add_log_jacobian(cx, || sech.log() * of.power(size, i, j));
        (x.tanh(), sech)
    })
}

/// The Cholesky factor of a correlation matrix. `partial` gives the partial correlation `r` at a place below the
/// diagonal, and `sqrt(1 − r²)`.
pub fn from_partial_correlations<'a>(
    size: Int<'a>,
    partial: impl FnOnce(Int<'a>, Int<'a>) -> (Real<'a>, Real<'a>),
) -> Tensor<'a> {
    let b = size.builder();
    let factor = Tensor::zeros(Shape::new(b, Kind::Real, Form::Matrix, &[size, size]));
    size.times(|i| {
        let length_left = b.cell(b.real(1.0));
        i.times(|j| {
            let (correlation, complement) = partial(i, j);
            factor.set(&[i, j], correlation * length_left.get());
            length_left.set(length_left.get() * complement);
        });
        factor.set(&[i, i], length_left.get());
    });
    factor
}

/// It reads only below the diagonal, so a factor that was rounded when it was saved is still a valid initial value.
pub fn free_correlation_factor<'a>(cx: Context<'a>, of: Correlation, factor: &Tensor<'a>) -> Tensor<'a> {
    let size = factor.dims[0];
    let free = Tensor::allocate(Shape::new(cx.b, Kind::Real, Form::Vector, &[triangle(size - 1)]));
    size.times(|i| {
        let square_left = cx.b.cell(cx.b.real(1.0));
        i.times(|j| {
            let entry = factor.real(&[i, j]);
            let correlation = entry / square_left.get().sqrt();
            let text = "the partial correlation at [{}, {}] is {}, but must be between -1 and 1";
            cx.reject_unless(correlation.abs().le(1.0), text, &[(i + 1).into(), (j + 1).into(), correlation.into()]);
            free.set(&[of.position(size, i, j)], correlation.atanh());
            square_left.set(square_left.get() - entry.square());
        });
    });
    free
}

/// How many entries lie on or below the diagonal in the first `rows` rows of a matrix.
pub fn lower_entries<'a>(rows: Int<'a>, cols: Int<'a>) -> Int<'a> {
    triangle(rows.min(cols)) + (rows - cols).max(0) * cols
}

/// The factor that holds `free` row by row, with its diagonal exponentiated.
pub fn covariance_factor<'a>(cx: Context<'a>, free: &Tensor<'a>, shape: &Shape<'a>) -> Tensor<'a> {
    let (factor, cols) = (Tensor::zeros(shape.clone()), shape.dims[1]);
    shape.dims[0].times(|i| {
        let first = lower_entries(i, cols);
        i.min(cols).times(|j| factor.set(&[i, j], free.at(&[first + j])));
    });
    cols.times(|j| {
        add_log_jacobian(cx, || log_diagonal(free, j));
        factor.set(&[j, j], log_diagonal(free, j).exp());
    });
    factor
}

pub fn free_covariance_factor<'a>(factor: &Tensor<'a>) -> Tensor<'a> {
    let (rows, cols) = (factor.dims[0], factor.dims[1]);
    let free = Tensor::allocate(Shape::new(factor.builder, Kind::Real, Form::Vector, &[lower_entries(rows, cols)]));
    rows.times(|i| i.min(cols).times(|j| free.set(&[lower_entries(i, cols) + j], factor.at(&[i, j]))));
    cols.times(|j| free.set(&[triangle(j) + j], factor.real(&[j, j]).log()));
    free
}

/// The product of a [`covariance_factor`] and its transpose.
pub fn covariance<'a>(cx: Context<'a>, free: &Tensor<'a>, shape: &Shape<'a>) -> Tensor<'a> {
    let size = shape.dims[0];
    add_log_jacobian(cx, || size.sum(|j| LN_2 + log_diagonal(free, j) * (size - j)));
    times_own_transpose(cx, &covariance_factor(cx, free, shape))
}

fn log_diagonal<'a>(free: &Tensor<'a>, j: Int<'a>) -> Real<'a> {
    free.real(&[triangle(j) + j])
}

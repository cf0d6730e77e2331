//! The constrained vector and matrix types, and arrays of them.

use stanlift_front::typed::Structure;
use stanlift_ir::Int;

use super::factors::{self, Correlation, lower_entries, triangle};
use super::vectors::{self, map_columns, map_rows};
use super::{Named, for_each_element};
use crate::context::Context;
use crate::library::algebra::{require_square, times_own_transpose};
use crate::value::{Dims, Form, Shape, Tensor};

/// The shape of the free reals of a value of this shape.
pub fn free_shape<'a>(structure: Structure, shape: &Shape<'a>) -> Shape<'a> {
    let sizes = &shape.dims[shape.array_dims().len()..];
    let fewer = |d: usize| (sizes[d] - 1).max(0);
    let (form, dims): (_, &[Int]) = match structure {
        Structure::Ordered | Structure::PositiveOrdered | Structure::UnitVector => (Form::Vector, sizes),
        Structure::Simplex | Structure::SumToZeroVector => (Form::Vector, &[fewer(0)]),
        Structure::SumToZeroMatrix => (Form::Matrix, &[fewer(0), fewer(1)]),
        Structure::ColumnStochasticMatrix => (Form::Matrix, &[fewer(0), sizes[1]]),
        Structure::RowStochasticMatrix => (Form::Matrix, &[sizes[0], fewer(1)]),
        Structure::CholeskyFactorCorr | Structure::CorrMatrix => (Form::Vector, &[triangle(fewer(0))]),
        Structure::CholeskyFactorCov | Structure::CovMatrix => (Form::Vector, &[lower_entries(sizes[0], sizes[1])]),
    };
    Shape::new(shape.builder, shape.kind, form, dims).in_array(shape.array_dims())
}

/// The value of this shape that `free`, which has its [`free_shape`], maps to.
pub fn constrain<'a>(cx: Context<'a>, structure: Structure, free: &Tensor<'a>, shape: &Shape<'a>) -> Tensor<'a> {
    let free = free.reusable();
    by_element(shape, |index, shape| {
        require_possible_sizes(cx, structure, shape);
        let (free, rows) = (&free.element(index), shape.dims[0]);
        match structure {
            Structure::Ordered => vectors::ordered(cx, free, false),
            Structure::PositiveOrdered => vectors::ordered(cx, free, true),
            Structure::UnitVector => vectors::unit(cx, free),
            Structure::Simplex => vectors::simplex(cx, free),
            Structure::SumToZeroVector => vectors::zero_sum(free),
            Structure::SumToZeroMatrix => vectors::zero_sum_matrix(free),
            Structure::ColumnStochasticMatrix => map_columns(free, rows, |free| vectors::simplex(cx, free)),
            Structure::RowStochasticMatrix => map_rows(free, shape.dims[1], |free| vectors::simplex(cx, free)),
            Structure::CholeskyFactorCorr => factors::correlation_factor(cx, Correlation::Factor, free, rows),
            Structure::CorrMatrix => {
                times_own_transpose(cx, &factors::correlation_factor(cx, Correlation::Matrix, free, rows))
            }
            Structure::CholeskyFactorCov => factors::covariance_factor(cx, free, shape),
            Structure::CovMatrix => factors::covariance(cx, free, shape),
        }
    })
}

/// The inverse of [`constrain`], which checks the value.
pub fn unconstrain<'a>(structure: Structure, named: &Named<'a>) -> Tensor<'a> {
    let cx = named.cx;
    by_element(&free_shape(structure, &named.value), |index, free| {
        let named = named.element(index);
        let valid = || {
            named.require_structure(structure);
            &named.value
        };
        match structure {
            Structure::Ordered => vectors::free_ordered(valid(), false),
            Structure::PositiveOrdered => vectors::free_ordered(valid(), true),
            Structure::UnitVector => valid().clone(),
            Structure::Simplex => vectors::free_simplex(valid()),
            Structure::SumToZeroVector => vectors::free_zero_sum(valid()),
            Structure::SumToZeroMatrix => vectors::free_zero_sum_matrix(valid()),
            Structure::ColumnStochasticMatrix => map_columns(valid(), free.dims[0], vectors::free_simplex),
            Structure::RowStochasticMatrix => map_rows(valid(), free.dims[1], vectors::free_simplex),
            Structure::CholeskyFactorCorr => {
                require_possible_sizes(cx, structure, &named.value);
                factors::free_correlation_factor(cx, Correlation::Factor, &named.value)
            }
            Structure::CorrMatrix => {
                factors::free_correlation_factor(cx, Correlation::Matrix, &named.correlation_factor())
            }
            Structure::CholeskyFactorCov => factors::free_covariance_factor(valid()),
            Structure::CovMatrix => factors::free_covariance_factor(&named.covariance_factor()),
        }
    })
}

/// Stops inference if no vector or matrix of these sizes has the structure.
pub fn require_possible_sizes<'a>(cx: Context<'a>, structure: Structure, shape: &Shape<'a>) {
    let sizes: Vec<_> = shape.dims.iter().map(|&size| size.into()).collect();
    match structure {
        Structure::Ordered | Structure::PositiveOrdered => {}
        Structure::Simplex
        | Structure::UnitVector
        | Structure::SumToZeroVector
        | Structure::SumToZeroMatrix
        | Structure::ColumnStochasticMatrix
        | Structure::RowStochasticMatrix => {
            let summed = match structure {
                Structure::ColumnStochasticMatrix => shape.dims[0],
                Structure::RowStochasticMatrix => shape.dims[1],
                _ => shape.count(),
            };
            let holes = vec!["{}"; sizes.len()].join(" x ");
            let text = format_args!("the size is {holes}, but the constraint needs at least one element");
            cx.fail_unless(summed.gt(0), text, &sizes);
        }
        Structure::CholeskyFactorCov => {
            let text = "the size is {} x {}, but a Cholesky factor cannot have more columns than rows";
            cx.fail_unless(shape.dims[0].ge(shape.dims[1]), text, &sizes);
        }
        Structure::CholeskyFactorCorr | Structure::CorrMatrix | Structure::CovMatrix => {
            require_square(cx, "the matrix", shape);
        }
    }
}

/// The tensor of this shape whose array elements `element` makes, given their index and their shape.
fn by_element<'a>(shape: &Shape<'a>, element: impl FnOnce(&[Int<'a>], &Shape<'a>) -> Tensor<'a>) -> Tensor<'a> {
    let inner = Shape { dims: Dims::from(&shape.dims[shape.array_dims().len()..]), ..*shape };
    if shape.array_dims().is_empty() {
        return element(&[], &inner).resized(inner);
    }
    let whole = Tensor::allocate(shape.clone());
    for_each_element(shape, |outer| {
        let part = element(outer, &inner);
        inner.for_each(|index| whole.set(&[outer, index].concat(), part.at(index)));
    });
    whole
}

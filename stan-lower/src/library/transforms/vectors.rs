//! Constrained vectors, and the matrices whose rows or columns they are. Each map is followed by its inverse.

use stanlift_ir::{Int, ScalarType, Table};

use super::add_log_jacobian;
use crate::context::{Context, Domain};
use crate::library::reductions::softmax_and_log_sum_exp;
use crate::value::{Form, Kind, Shape, Tensor};

/// A vector that rises by the exponential of each free real. Unless it is `positive`, the first is taken as it is.
pub fn ordered<'a>(cx: Context<'a>, free: &Tensor<'a>, positive: bool) -> Tensor<'a> {
    let (value, level) = (Tensor::allocate(free.shape()), cx.b.cell(cx.b.real(0.0)));
    let plain = free.dims[0].min(i64::from(!positive));
    plain.times(|i| {
        level.set(free.real(&[i]));
        value.set(&[i], level.get());
    });
    (free.dims[0] - plain).times(|i| {
        let log_step = free.real(&[i + plain]);
        add_log_jacobian(cx, || log_step);
        level.set(level.get() + log_step.exp());
        value.set(&[i + plain], level.get());
    });
    value
}

pub fn free_ordered<'a>(value: &Tensor<'a>, positive: bool) -> Tensor<'a> {
    let value = value.clone();
    Tensor::vector(value.dims[0], move |i| {
        let y = value.real(&[i]);
        i.eq(0).branch(|| if positive { y.log() } else { y }, || (y - value.real(&[i - 1])).log())
    })
}

/// The direction of `free`. The standard normal that stands for a Jacobian makes its length proper.
pub fn unit<'a>(cx: Context<'a>, free: &Tensor<'a>) -> Tensor<'a> {
    let squares = free.dims[0].sum(|i| free.real(&[i]).square());
    cx.require("the squared length of the unconstrained vector", squares, Domain::PositiveFinite);
    add_log_jacobian(cx, || -0.5 * squares);
    let (free, scale) = (free.clone(), 1.0 / squares.sqrt());
    Tensor::view(free.shape(), move |index| free.real(index) * scale)
}

/// The vector that has coordinates `free` in the Helmert basis of those that sum to zero. Basis vector `k`, counted
/// from 0, is `k + 1` ones and then `−(k + 1)`, scaled to length 1.
pub fn zero_sum<'a>(free: &Tensor<'a>) -> Tensor<'a> {
    let (b, len) = (free.builder, free.dims[0]);
    let value = Tensor::allocate(Shape::new(b, Kind::Real, Form::Vector, &[len + 1]));
    let (later, scales) = (b.cell(b.real(0.0)), helmert_scales(len));
    len.times(|step| {
        let k = len - 1 - step;
        let share = free.real(&[k]) * scales.real(&[k]);
        value.set(&[k + 1], later.get() - share * (k + 1));
        later.set(later.get() + share);
    });
    value.set(&[b.int(0)], later.get());
    value
}

/// The basis is orthogonal to a constant, so this takes no notice of one that is added to every element.
pub fn free_zero_sum<'a>(value: &Tensor<'a>) -> Tensor<'a> {
    let (b, value) = (value.builder, value.reusable());
    let free = Tensor::allocate(Shape::new(b, Kind::Real, Form::Vector, &[(value.dims[0] - 1).max(0)]));
    let (earlier, scales) = (b.cell(b.real(0.0)), helmert_scales(free.dims[0]));
    free.dims[0].times(|k| {
        earlier.set(earlier.get() + value.real(&[k]));
        free.set(&[k], (earlier.get() - value.real(&[k + 1]) * (k + 1)) * scales.real(&[k]));
    });
    free
}

/// What makes each of the first `len` basis vectors have length 1.
fn helmert_scales(len: Int<'_>) -> Tensor<'_> {
    const LONGEST_TABLE: i64 = 1 << 16;
    let shape = Shape::new(len.builder(), Kind::Real, Form::Vector, &[len]);
    match len.known().filter(|&len| len <= LONGEST_TABLE) {
        Some(len) => {
            let scales = (1..=len).map(|n| ((n * (n + 1)) as f64).sqrt().recip().to_bits());
            Tensor::in_table(shape, Table::new(ScalarType::Real, scales.collect()))
        }
        None => Tensor::lazy(shape, |index| 1.0 / ((index[0] + 1).to_real() * (index[0] + 2)).sqrt()),
    }
}

/// The softmax of a vector that sums to zero.
pub fn simplex<'a>(cx: Context<'a>, free: &Tensor<'a>) -> Tensor<'a> {
    let (value, normaliser) = softmax_and_log_sum_exp(&zero_sum(free));
    let len = value.dims[0].to_real();
    add_log_jacobian(cx, || 0.5 * len.log() - len * normaliser);
    value
}

pub fn free_simplex<'a>(value: &Tensor<'a>) -> Tensor<'a> {
    free_zero_sum(&value.map(Kind::Real, |y| y.real().log()))
}

/// [`zero_sum`] down the columns and along the rows. Stan puts the first row and column of that last.
pub fn zero_sum_matrix<'a>(free: &Tensor<'a>) -> Tensor<'a> {
    let (rows, cols) = (free.dims[0] + 1, free.dims[1] + 1);
    rotated(&map_rows(&map_columns(free, rows, zero_sum), cols, zero_sum), |i, size| (i + 1).lt(size).select(i + 1, 0))
}

pub fn free_zero_sum_matrix<'a>(value: &Tensor<'a>) -> Tensor<'a> {
    let [rows, cols] = [0, 1].map(|d| (value.dims[d] - 1).max(0));
    map_rows(
        &map_columns(&rotated(value, |i, size| i.gt(0).select::<Int>(i, size) - 1), rows, free_zero_sum),
        cols,
        free_zero_sum,
    )
}

/// The matrix whose row and column `i` are those of `matrix` at `source(i, size)`.
fn rotated<'a>(matrix: &Tensor<'a>, source: fn(Int<'a>, Int<'a>) -> Int<'a>) -> Tensor<'a> {
    let sizes = matrix.dims.clone();
    let moved = move |(&i, &size): (&Int<'a>, &Int<'a>)| source(i, size);
    matrix.rearranged(matrix.shape(), move |index| index.iter().zip(&sizes).map(moved).collect()).stored()
}

/// The matrix of `rows` rows, whose columns are `f` of those of `matrix`.
pub fn map_columns<'a>(matrix: &Tensor<'a>, rows: Int<'a>, f: impl FnOnce(&Tensor<'a>) -> Tensor<'a>) -> Tensor<'a> {
    let (b, cols) = (matrix.builder, matrix.dims[1]);
    let result = Tensor::allocate(Shape::new(b, Kind::Real, Form::Matrix, &[rows, cols]));
    cols.times(|j| {
        let column = Shape::new(b, Kind::Real, Form::Vector, &matrix.dims[..1]);
        let mapped = f(&matrix.selected(column, move |index| [index[0], j][..].into()));
        rows.times(|i| result.set(&[i, j], mapped.at(&[i])));
    });
    result
}

/// The matrix of `cols` columns, whose rows are `f` of those of `matrix`.
pub fn map_rows<'a>(matrix: &Tensor<'a>, cols: Int<'a>, f: impl FnOnce(&Tensor<'a>) -> Tensor<'a>) -> Tensor<'a> {
    map_columns(&matrix.transposed(), cols, f).transposed()
}

//! An owned matrix of reals or complex numbers, for the decompositions that are written once for both.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Index, IndexMut, Mul, MulAssign, Neg, Sub, SubAssign};

use faer::{Accum, c64};
use pulp::bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::product::{Factor, multiply};
use super::vector::{add_scaled, max_abs, two_columns};

/// A real or a complex number.
pub(super) trait Scalar:
    Pod
    + PartialEq
    + From<f64>
    + Sum
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    const IS_COMPLEX: bool;

    fn real(self) -> f64;
    fn conjugate(self) -> Self;
    fn modulus(self) -> f64;
    fn times(self, factor: f64) -> Self;

    fn squared_modulus(self) -> f64 {
        (self * self.conjugate()).real()
    }

    /// The number of modulus 1 in the same direction, or 1 for 0.
    fn phase(self) -> Self {
        if self == Self::zeroed() { 1.0.into() } else { self.times(self.modulus().recip()) }
    }
}

impl Scalar for f64 {
    const IS_COMPLEX: bool = false;

    fn real(self) -> f64 {
        self
    }

    fn conjugate(self) -> Self {
        self
    }

    fn modulus(self) -> f64 {
        self.abs()
    }

    fn times(self, factor: f64) -> Self {
        self * factor
    }

    fn phase(self) -> Self {
        if self < 0.0 { -1.0 } else { 1.0 }
    }
}

impl Scalar for c64 {
    const IS_COMPLEX: bool = true;

    fn real(self) -> f64 {
        self.re
    }

    fn conjugate(self) -> Self {
        self.conj()
    }

    fn modulus(self) -> f64 {
        self.re.hypot(self.im)
    }

    fn times(self, factor: f64) -> Self {
        self * factor
    }
}

/// `xᴴ y`.
#[inline(always)]
pub(super) fn inner<T: Scalar>(x: &[T], y: &[T]) -> T {
    let ((x_groups, x_rest), (y_groups, y_rest)) = (x.as_chunks::<4>(), y.as_chunks::<4>());
    let mut sums = [T::zeroed(); 4];
    for (x, y) in x_groups.iter().zip(y_groups) {
        (0..4).for_each(|i| sums[i] += x[i].conjugate() * y[i]);
    }
    x_rest.iter().zip(y_rest).map(|(x, &y)| x.conjugate() * y).chain(sums).sum()
}

/// `numerator / gap`, except that an adjoint of zero stays zero where eigenvalues or singular values coincide.
pub(super) fn over_gap<T: Scalar>(numerator: T, gap: T) -> T {
    if numerator == T::zeroed() { numerator } else { numerator / gap }
}

/// The indices below `n` by ascending `key`. Sorting by selection leaves ties in the order that they have in Stan.
pub(super) fn selection_order(n: usize, key: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..n).collect();
    for i in 0..n {
        let least = (i + 1..n).fold(i, |least, j| if key(order[j]) < key(order[least]) { j } else { least });
        order.swap(i, least);
    }
    order
}

/// A column-major matrix.
#[derive(Clone)]
pub(super) struct Matrix<T> {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<T>,
}

impl<T: Scalar> Matrix<T> {
    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> T) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for j in 0..columns {
            values.extend((0..rows).map(|i| entry(i, j)));
        }
        Self { rows, columns, values }
    }

    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, values: vec![T::zeroed(); rows * columns] }
    }

    pub fn identity(rows: usize, columns: usize) -> Self {
        Self::from_fn(rows, columns, |i, j| f64::from(i == j).into())
    }

    /// Copies an operand. An empty one stands for zeros.
    pub fn read(reals: &[f64], rows: usize, columns: usize) -> Self {
        if reals.is_empty() {
            return Self::zeros(rows, columns);
        }
        Self { rows, columns, values: cast_slice(reals).to_vec() }
    }

    pub fn reals(&self) -> &[f64] {
        cast_slice(&self.values)
    }

    pub fn add_to(&self, reals: &mut [f64]) {
        add_scaled(reals, 1.0, self.reals());
    }

    pub fn column(&self, j: usize) -> &[T] {
        &self.values[j * self.rows..][..self.rows]
    }

    pub fn column_mut(&mut self, j: usize) -> &mut [T] {
        &mut self.values[j * self.rows..][..self.rows]
    }

    /// Two different columns.
    pub fn two_columns(&mut self, p: usize, q: usize) -> (&mut [T], &mut [T]) {
        let (left, right) = two_columns(&mut self.values, self.rows, p.min(q), p.max(q));
        if p < q { (left, right) } else { (right, left) }
    }

    pub fn scale_column(&mut self, j: usize, factor: T) {
        self.column_mut(j).iter_mut().for_each(|entry| *entry *= factor);
    }

    pub fn scale_row(&mut self, i: usize, factor: T) {
        (0..self.columns).for_each(|j| self[(i, j)] *= factor);
    }

    pub fn select_columns(&self, order: &[usize]) -> Self {
        Self::from_fn(self.rows, order.len(), |i, j| self[(i, order[j])])
    }

    /// The upper triangle of the first `rows` rows.
    pub fn upper_triangle(&self, rows: usize) -> Self {
        Self::from_fn(rows, self.columns, |i, j| if i <= j { self[(i, j)] } else { T::zeroed() })
    }

    pub fn conjugate_transpose(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |i, j| self[(j, i)].conjugate())
    }

    /// Scales the largest part of any entry to 1, so that squares are safe, and returns the former size.
    /// Returns `None` if an entry is not finite.
    pub fn normalise(&mut self) -> Option<f64> {
        let size = max_abs(self.reals().iter().copied());
        let size = size.is_finite().then(|| size.max(f64::MIN_POSITIVE))?;
        cast_slice_mut::<T, f64>(&mut self.values).iter_mut().for_each(|part| *part /= size);
        Some(size)
    }
}

impl Matrix<f64> {
    pub fn to_complex(&self) -> Matrix<c64> {
        Matrix::from_fn(self.rows, self.columns, |i, j| self[(i, j)].into())
    }
}

impl<T> Index<(usize, usize)> for Matrix<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &T {
        &self.values[i + j * self.rows]
    }
}

impl<T> IndexMut<(usize, usize)> for Matrix<T> {
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        &mut self.values[i + j * self.rows]
    }
}

impl<T: Scalar> Mul<&Matrix<T>> for &Matrix<T> {
    type Output = Matrix<T>;

    fn mul(self, other: &Matrix<T>) -> Matrix<T> {
        let [m, k, n] = [self.rows, self.columns, other.columns];
        if T::IS_COMPLEX {
            return Matrix::from_fn(m, n, |i, j| (0..k).map(|l| self[(i, l)] * other[(l, j)]).sum());
        }
        let mut product = Matrix::zeros(m, n);
        let reals = cast_slice_mut(&mut product.values);
        multiply(reals, Accum::Replace, Factor::plain(self.reals()), Factor::plain(other.reals()), [m, k, n]);
        product
    }
}

impl<T: Scalar> Add for Matrix<T> {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.values.iter_mut().zip(other.values).for_each(|(sum, term)| *sum += term);
        self
    }
}

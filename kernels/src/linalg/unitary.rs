//! Reflections and rotations, from which the orthogonal decompositions are built.
//!
//! Their signs decide those of eigenvectors and singular vectors, and are chosen so that these come out as in Stan.

use std::array;
use std::ops::Range;

use super::matrix::{Matrix, Scalar, inner};
use crate::dispatch::vectorised;

/// The Householder reflection `H = I − τ v vᴴ`, acting on the coordinates from `start`.
pub(super) struct Reflection<T> {
    pub start: usize,
    /// Its first entry is 1.
    pub v: Vec<T>,
    pub tau: T,
    /// The first entry of `H x`, for the `x` whose other entries `H` annihilates.
    pub image: f64,
}

impl<T: Scalar> Reflection<T> {
    /// Takes `x` to a real multiple of the first axis, and is the identity if it is one already.
    pub fn onto_axis(x: &[T], start: usize) -> Self {
        let off_axis = inner(&x[1..], &x[1..]).real() + (x[0] - x[0].real().into()).squared_modulus();
        if off_axis <= f64::MIN_POSITIVE { Self::identity(x, start) } else { Self::across(x, start) }
    }

    /// Takes `x` to the far side of the first axis, which is smooth in `x` even where it lies on that axis.
    pub fn across(x: &[T], start: usize) -> Self {
        let squared_norm = inner(x, x).real();
        if squared_norm <= f64::MIN_POSITIVE {
            return Self::identity(x, start);
        }
        let image = -x[0].real().phase() * squared_norm.sqrt();
        let head = x[0] - image.into();
        let mut v: Vec<T> = x.iter().map(|&entry| entry / head).collect();
        v[0] = 1.0.into();
        Self { start, v, tau: -head.conjugate().times(image.recip()), image }
    }

    fn identity(x: &[T], start: usize) -> Self {
        Self { start, v: vec![T::zeroed(); x.len()], tau: T::zeroed(), image: x[0].real() }
    }

    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.v.len()
    }

    /// `A ← H A`, in the columns from `first`.
    pub fn apply_left(&self, a: &mut Matrix<T>, first: usize) {
        self.reflect_columns(self.tau, a, first);
    }

    fn reflect_columns(&self, tau: T, a: &mut Matrix<T>, first: usize) {
        vectorised(
            #[inline(always)]
            || {
                for j in first..a.columns {
                    let column = &mut a.column_mut(j)[self.span()];
                    let weight = tau * inner(&self.v, column);
                    subtract_scaled(column, weight, &self.v);
                }
            },
        );
    }

    /// `A ← A Hᴴ`.
    pub fn apply_right(&self, a: &mut Matrix<T>) {
        let mut negated_image = vec![T::zeroed(); a.rows];
        for (j, &v) in self.span().zip(&self.v) {
            subtract_scaled(&mut negated_image, v, a.column(j));
        }
        for (j, &v) in self.span().zip(&self.v) {
            subtract_scaled(a.column_mut(j), -(self.tau * v).conjugate(), &negated_image);
        }
    }

    /// `A ← H A`, where `H` was made from column `j` of `A` and the columns before it are zero in its span.
    pub fn eliminate(&self, a: &mut Matrix<T>, j: usize) {
        a.column_mut(j)[self.span()].fill(T::zeroed());
        a[(self.start, j)] = self.image.into();
        self.apply_left(a, j + 1);
    }
}

/// The first `columns` columns of `H₁ᴴ H₂ᴴ ⋯`, for reflections that start ever further down.
pub(super) fn accumulate<T: Scalar>(reflections: &[Reflection<T>], rows: usize, columns: usize) -> Matrix<T> {
    let mut q = Matrix::identity(rows, columns);
    for reflection in reflections.iter().rev() {
        reflection.reflect_columns(reflection.tau.conjugate(), &mut q, reflection.start);
    }
    q
}

/// Replaces each entry of `y` by a function of it and of those at its place in `others`.
///
/// Fixed groups suit short vectors better than the long strides that the compiler would choose.
#[inline(always)]
pub(super) fn update<T: Scalar, const N: usize>(y: &mut [T], others: [&[T]; N], entry: impl Fn(T, [T; N]) -> T) {
    let others = others.map(|x| x[..y.len()].as_chunks::<4>());
    let (groups, rest) = y.as_chunks_mut::<4>();
    for (g, y) in groups.iter_mut().enumerate() {
        let others = others.map(|x| x.0[g]);
        *y = array::from_fn(|i| entry(y[i], others.map(|x| x[i])));
    }
    for (i, y) in rest.iter_mut().enumerate().take(3) {
        *y = entry(*y, others.map(|x| x.1[i]));
    }
}

/// `y −= weight · x`.
#[inline(always)]
pub(super) fn subtract_scaled<T: Scalar>(y: &mut [T], weight: T, x: &[T]) {
    update(y, [x], |y, [x]| y - weight * x);
}

/// The length of `(x, y)`, without overflow or underflow.
#[inline(always)]
pub(super) fn length<T: Scalar>(x: T, y: T) -> f64 {
    let square = x.squared_modulus() + y.squared_modulus();
    if square.is_normal() { square.sqrt() } else { x.modulus().hypot(y.modulus()) }
}

/// The plane rotation `G = [c, s; −s̄, c̄]`.
#[derive(Clone, Copy)]
pub(super) struct Rotation<T> {
    pub c: T,
    pub s: T,
}

impl<T: Scalar> Rotation<T> {
    /// Takes `(x, y)` to `(r, 0)`, with `r ≥ 0`.
    #[inline(always)]
    pub fn onto_axis(x: T, y: T) -> Self {
        let norm = length(x, y);
        if norm < f64::MIN_POSITIVE {
            return Self { c: 1.0.into(), s: T::zeroed() };
        }
        Self { c: x.conjugate().times(norm.recip()), s: y.conjugate().times(norm.recip()) }
    }

    #[inline(always)]
    pub fn apply(self, x: T, y: T) -> (T, T) {
        (self.c * x + self.s * y, self.c.conjugate() * y - self.s.conjugate() * x)
    }

    /// `A ← G A` in rows `p` and `q`, in the columns from `first`.
    pub fn apply_left(self, a: &mut Matrix<T>, p: usize, q: usize, first: usize) {
        for j in first..a.columns {
            (a[(p, j)], a[(q, j)]) = self.apply(a[(p, j)], a[(q, j)]);
        }
    }

    /// `A ← A Gᴴ` in columns `p` and `q`.
    #[inline(always)]
    pub fn apply_right(self, a: &mut Matrix<T>, p: usize, q: usize) {
        let conjugate = Self { c: self.c.conjugate(), s: self.s.conjugate() };
        let (xs, ys) = a.two_columns(p, q);
        let ((x_groups, x_rest), (y_groups, y_rest)) = (xs.as_chunks_mut::<4>(), ys.as_chunks_mut::<4>());
        for (x, y) in x_groups.iter_mut().zip(y_groups) {
            let pairs: [_; 4] = array::from_fn(|i| conjugate.apply(x[i], y[i]));
            (*x, *y) = (pairs.map(|pair| pair.0), pairs.map(|pair| pair.1));
        }
        for (x, y) in x_rest.iter_mut().zip(y_rest) {
            (*x, *y) = conjugate.apply(*x, *y);
        }
    }
}

impl Rotation<f64> {
    /// The same rotation, for matrices that may be complex.
    #[inline(always)]
    pub fn widen<T: Scalar>(self) -> Rotation<T> {
        Rotation { c: self.c.into(), s: self.s.into() }
    }
}

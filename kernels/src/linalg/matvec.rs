//! Matrix-vector products, which stream several columns at once through the widest SIMD at hand.

use std::array;

use faer::Accum;
use pulp::{Arch, Simd, WithSimd};

use super::vector::{column, dot};

/// Puts `A x` in `y`, for `A` of `y.len()` × `x.len()`, neither of them zero.
pub(super) fn multiply(y: &mut [f64], mut mode: Accum, a: &[f64], x: &[f64]) {
    let arch = Arch::new();
    for (group, x) in x.chunks(8).enumerate() {
        let operands = Operands { a: &a[8 * group * y.len()..], y, mode, x };
        match x.len() {
            1 => arch.dispatch(Combination::<1>(operands)),
            2 => arch.dispatch(Combination::<2>(operands)),
            3 => arch.dispatch(Combination::<3>(operands)),
            4 => arch.dispatch(Combination::<4>(operands)),
            5 => arch.dispatch(Combination::<5>(operands)),
            6 => arch.dispatch(Combination::<6>(operands)),
            7 => arch.dispatch(Combination::<7>(operands)),
            _ => arch.dispatch(Combination::<8>(operands)),
        }
        mode = Accum::Add;
    }
}

/// Puts `Aᵀ x` in `y`, for `A` of `x.len()` × `y.len()`, neither of them zero.
pub(super) fn multiply_transposed(y: &mut [f64], mode: Accum, a: &[f64], x: &[f64]) {
    Arch::new().dispatch(Projections(Operands { y, mode, a, x }));
}

struct Operands<'a> {
    y: &'a mut [f64],
    mode: Accum,
    a: &'a [f64],
    x: &'a [f64],
}

/// One pass over `y` for the first `WIDTH` columns.
struct Combination<'a, const WIDTH: usize>(Operands<'a>);

impl<const WIDTH: usize> WithSimd for Combination<'_, WIDTH> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Operands { y, mode, a, x } = self.0;
        let rows = y.len();
        let (y_lanes, y_rest) = S::as_mut_simd_f64s(y);
        let zero = simd.splat_f64s(0.0);
        let mut weights = [zero; WIDTH];
        let mut columns: [&[S::f64s]; WIDTH] = [&[]; WIDTH];
        for j in 0..WIDTH {
            weights[j] = simd.splat_f64s(x[j]);
            columns[j] = &S::as_simd_f64s(column(a, rows, j)).0[..y_lanes.len()];
        }
        for i in 0..y_lanes.len() {
            let mut sum = if mode == Accum::Add { y_lanes[i] } else { zero };
            for j in 0..WIDTH {
                sum = simd.mul_add_e_f64s(columns[j][i], weights[j], sum);
            }
            y_lanes[i] = sum;
        }
        for (i, y) in (rows - y_rest.len()..).zip(y_rest).take(S::F64_LANES - 1) {
            store(y, mode, (0..WIDTH).map(|j| a[i + j * rows] * x[j]).sum());
        }
    }
}

struct Projections<'a>(Operands<'a>);

impl WithSimd for Projections<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Operands { y, mode, a, x } = self.0;
        for (group, y) in y.chunks_mut(4).enumerate() {
            let a = &a[4 * group * x.len()..];
            match y.len() {
                1 => project::<S, 1>(simd, y, mode, a, x),
                2 => project::<S, 2>(simd, y, mode, a, x),
                3 => project::<S, 3>(simd, y, mode, a, x),
                _ => project::<S, 4>(simd, y, mode, a, x),
            }
        }
    }
}

/// One pass over `x` for the first `WIDTH` columns, with two sums a column to hide the latency of addition.
#[inline(always)]
fn project<S: Simd, const WIDTH: usize>(simd: S, y: &mut [f64], mode: Accum, a: &[f64], x: &[f64]) {
    let (x_lanes, x_rest) = S::as_simd_f64s(x);
    let (x_pairs, x_odd) = x_lanes.as_chunks::<2>();
    let columns: [_; WIDTH] = array::from_fn(|j| S::as_simd_f64s(column(a, x.len(), j)));
    let pairs: [_; WIDTH] = array::from_fn(|j| &columns[j].0.as_chunks::<2>().0[..x_pairs.len()]);
    let mut sums = [[simd.splat_f64s(0.0); 2]; WIDTH];
    for (i, x) in x_pairs.iter().enumerate() {
        for j in 0..WIDTH {
            sums[j][0] = simd.mul_add_e_f64s(pairs[j][i][0], x[0], sums[j][0]);
            sums[j][1] = simd.mul_add_e_f64s(pairs[j][i][1], x[1], sums[j][1]);
        }
    }
    for j in 0..WIDTH {
        let (lanes, rest) = columns[j];
        let mut sum = simd.add_f64s(sums[j][0], sums[j][1]);
        if let [x] = x_odd {
            sum = simd.mul_add_e_f64s(lanes[x_lanes.len() - 1], *x, sum);
        }
        store(&mut y[j], mode, simd.reduce_sum_f64s(sum) + dot(rest, x_rest));
    }
}

#[inline(always)]
pub(super) fn store(place: &mut f64, mode: Accum, value: f64) {
    *place = if mode == Accum::Add { *place + value } else { value };
}

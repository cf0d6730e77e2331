//! The thin singular value decomposition: pivoted QR down to a square, then two-sided Jacobi rotations.

use faer::c64;

use super::matrix::{Matrix, Scalar, inner, over_gap, selection_order};
use super::operands::{differentiable, sizes};
use super::scratch::require_room;
use super::unitary::{Reflection, Rotation, accumulate};
use super::{phase, write_or_nan};
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// `A = U diag(σ) Vᵀ`, with `σ` descending. All are NaN if `A` is not finite.
///
/// Ints: `m`, `n`. Input: `A` (m × n). Outputs, for `r = min(m, n)`: `U` (m × r), `σ` (r), `V` (n × r).
pub static SVD: Kernel = differentiable("svd", [2, 1, 3], run::<f64>, pull_back::<f64>);

/// `A = U diag(σ) Vᴴ`: as [`SVD`], with `A`, `U` and `V` complex.
pub static SVD_COMPLEX: Kernel = differentiable("svd_complex", [2, 1, 3], run::<c64>, pull_back::<c64>);

/// Sweeps converge quadratically, in about ten.
const MAX_SWEEPS: usize = 200;

/// `U W Vᴴ`, a product that every step keeps while `W` becomes square and then diagonal.
struct Factors<T> {
    u: Matrix<T>,
    w: Matrix<T>,
    v: Matrix<T>,
}

fn run<T: Scalar>(arguments: Arguments) -> Result<(), Fault> {
    require_room(12, arguments.inputs[0].len())?;
    let [m, n] = sizes(arguments.ints);
    let result = decompose(Matrix::<T>::read(arguments.inputs[0], m, n));
    write_or_nan(arguments.outputs, result.as_ref().map(|(u, values, v)| [u.reals(), values, v.reals()]));
    Ok(())
}

fn decompose<T: Scalar>(mut a: Matrix<T>) -> Option<(Matrix<T>, Vec<f64>, Matrix<T>)> {
    let size = a.normalise()?;
    let mut factors = Factors::square(a);
    (0..MAX_SWEEPS).find(|_| !factors.sweep())?;
    let Factors { mut u, w, mut v } = factors;
    for j in 0..w.rows {
        let correction = phase::correction(v.column(j));
        u.scale_column(j, w[(j, j)].phase() * correction);
        v.scale_column(j, correction);
    }
    let order = selection_order(w.rows, |j| -w[(j, j)].modulus());
    let values = order.iter().map(|&j| w[(j, j)].modulus() * size).collect();
    Some((u.select_columns(&order), values, v.select_columns(&order)))
}

impl<T: Scalar> Factors<T> {
    fn square(mut a: Matrix<T>) -> Self {
        let (m, n) = (a.rows, a.columns);
        if m == n {
            return Self { u: Matrix::identity(n, n), w: a, v: Matrix::identity(n, n) };
        }
        if m < n {
            let Self { u, w, v } = Self::square(a.conjugate_transpose());
            return Self { u: v, w: w.conjugate_transpose(), v: u };
        }
        let mut v = Matrix::identity(n, n);
        let mut reflections = Vec::with_capacity(n);
        for j in 0..n {
            let remaining: Vec<f64> = (j..n).map(|k| &a.column(k)[j..]).map(|x| -inner(x, x).real()).collect();
            let longest = (1..n - j).fold(0, |best, k| if remaining[k] < remaining[best] { k } else { best });
            if longest > 0 {
                for matrix in [&mut a, &mut v] {
                    let (current, pivot) = matrix.two_columns(j, j + longest);
                    current.swap_with_slice(pivot);
                }
            }
            let reflection = Reflection::onto_axis(&a.column(j)[j..], j);
            reflection.eliminate(&mut a, j);
            reflections.push(reflection);
        }
        Self { u: accumulate(&reflections, m, n), w: a.upper_triangle(n), v }
    }

    /// Visits every pair of indices, and tells whether any was still coupled.
    fn sweep(&mut self) -> bool {
        let n = self.w.rows;
        let mut largest = (0..n).map(|j| self.w[(j, j)].modulus()).fold(0.0, f64::max);
        let mut was_coupled = false;
        for (p, q) in (1..n).flat_map(|p| (0..p).map(move |q| (p, q))) {
            let coupling = self.w[(p, q)].modulus().max(self.w[(q, p)].modulus());
            if coupling > (2.0 * f64::EPSILON * largest).max(f64::MIN_POSITIVE) {
                was_coupled = true;
                if T::IS_COMPLEX {
                    self.make_real(p, q);
                }
                self.decouple(p, q);
                largest = largest.max(self.w[(p, p)].modulus()).max(self.w[(q, q)].modulus());
            }
        }
        was_coupled
    }

    fn rotate_rows(&mut self, rotation: Rotation<T>, p: usize, q: usize) {
        rotation.apply_left(&mut self.w, p, q, 0);
        rotation.apply_right(&mut self.u, p, q);
    }

    /// Makes real the 2 × 2 block at `p` and `q`.
    fn make_real(&mut self, p: usize, q: usize) {
        self.rotate_rows(Rotation::onto_axis(self.w[(p, p)], self.w[(q, p)]), p, q);
        let turn = self.w[(p, q)].phase().conjugate();
        self.w.scale_column(q, turn);
        self.v.scale_column(q, turn);
        let turn = self.w[(q, q)].phase();
        self.w.scale_row(q, turn.conjugate());
        self.u.scale_column(q, turn);
    }

    /// Makes diagonal the real 2 × 2 block at `p` and `q`: one rotation makes it symmetric, and Jacobi's does the rest.
    fn decouple(&mut self, p: usize, q: usize) {
        let [pp, qp, pq, qq] = [(p, p), (q, p), (p, q), (q, q)].map(|place| self.w[place].real());
        let (trace, skew) = (pp + qq, qp - pq);
        let (cosine, sine) = if skew == 0.0 { (1.0, 0.0) } else { (trace * skew.phase(), skew.abs()) };
        let symmetrising = Rotation::onto_axis(cosine, sine);
        let (first, _) = symmetrising.apply(pp, qp);
        let (coupling, second) = symmetrising.apply(pq, qq);
        let cotangent = (first - second) / (2.0 * coupling);
        let root = cotangent.hypot(1.0);
        let tangent = (cotangent + if cotangent > 0.0 { root } else { -root }).recip();
        let jacobi = Rotation::onto_axis(1.0, if coupling == 0.0 { 0.0 } else { tangent });

        let (c, minus_s) = jacobi.apply(symmetrising.c, -symmetrising.s);
        self.rotate_rows(Rotation { c, s: -minus_s }.widen(), p, q);
        jacobi.widen().apply_right(&mut self.w, p, q);
        jacobi.widen().apply_right(&mut self.v, p, q);
    }
}

fn pull_back<T: Scalar>(arguments: PullbackArguments) {
    let [m, n] = sizes(arguments.ints);
    let rank = m.min(n);
    let values = arguments.outputs[1];
    let values_adjoint = Matrix::<f64>::read(arguments.output_adjoints[1], rank, 1);
    let [u, u_adjoint] = [arguments.outputs[0], arguments.output_adjoints[0]].map(|u| Matrix::<T>::read(u, m, rank));
    let [v, mut v_adjoint] = [arguments.outputs[2], arguments.output_adjoints[2]].map(|v| Matrix::read(v, n, rank));
    for j in 0..rank {
        let sensitivity =
            phase::sensitivity(u.column(j), u_adjoint.column(j)) + phase::sensitivity(v.column(j), v_adjoint.column(j));
        phase::pull_back(v.column(j), v_adjoint.column_mut(j), sensitivity);
    }

    let (left, right) = (&u.conjugate_transpose() * &u_adjoint, &v.conjugate_transpose() * &v_adjoint);
    let core = Matrix::from_fn(rank, rank, |i, j| {
        let skew = |overlaps: &Matrix<T>| overlaps[(i, j)] - overlaps[(j, i)].conjugate();
        if i == j {
            return over_gap(skew(&left), (2.0 * values[j]).into()) + values_adjoint[(j, 0)].into();
        }
        let gap = (values[j] - values[i]) * (values[j] + values[i]);
        over_gap(skew(&left).times(values[j]) + skew(&right).times(values[i]), gap.into())
    });
    // The part of a tall factor's adjoint that lies outside its span, over the singular values.
    let outside = |factor: &Matrix<T>, adjoint: &Matrix<T>, overlaps: &Matrix<T>| {
        let inside = factor * overlaps;
        Matrix::from_fn(factor.rows, rank, |i, j| over_gap(adjoint[(i, j)] - inside[(i, j)], values[j].into()))
    };
    let mut times_v = &u * &core;
    if m > rank {
        times_v = times_v + outside(&u, &u_adjoint, &left);
    }
    (&times_v * &v.conjugate_transpose()).add_to(arguments.input_adjoints[0]);
    if n > rank {
        (&u * &outside(&v, &v_adjoint, &right).conjugate_transpose()).add_to(arguments.input_adjoints[0]);
    }
}

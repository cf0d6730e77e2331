//! Schur forms: Hessenberg reduction, then shifted QR steps.

use faer::c64;

use super::matrix::{Matrix, Scalar, over_gap};
use super::operands::{differentiable, sizes};
use super::scratch::require_room;
use super::unitary::{Reflection, Rotation, accumulate};
use super::{STEPS_PER_EIGENVALUE, phase, write_or_nan};
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// `A = U T Uᴴ`, with `U` unitary and `T` upper triangular. Both are NaN if `A` is not finite.
///
/// Ints: `n`. Input: `A` (n × n complex). Outputs: `U`, `T` (each n × n complex).
pub static SCHUR: Kernel = differentiable("schur", [1, 1, 2], run, pull_back);

/// After every so many steps without progress, an unrelated shift breaks the cycle.
const PATIENCE: usize = 10;

/// `U T Uᴴ`, a product that every step keeps.
pub(super) struct Schur<T> {
    pub u: Matrix<T>,
    pub t: Matrix<T>,
}

impl<T: Scalar> Schur<T> {
    fn hessenberg(mut t: Matrix<T>) -> Self {
        let n = t.rows;
        let step = |start| {
            let reflection = Reflection::onto_axis(&t.column(start - 1)[start..], start);
            reflection.eliminate(&mut t, start - 1);
            reflection.apply_right(&mut t);
            reflection
        };
        let reflections: Vec<_> = (1..n).map(step).collect();
        Self { u: accumulate(&reflections, n, n), t }
    }

    /// Applies `step` to the first and last index of the lowest unreduced block, with the number of tries so far,
    /// until no block is larger than `block`.
    fn reduce(a: Matrix<T>, block: usize, step: impl Fn(&mut Self, usize, usize, usize)) -> Option<Self> {
        let mut schur = Self::hessenberg(a);
        let (mut end, mut tries) = (schur.t.rows, 0);
        while end > 0 {
            let first = (1..end).rev().find(|&i| schur.deflate(i)).unwrap_or(0);
            if end - first <= block {
                (end, tries) = (first, 0);
            } else if tries > STEPS_PER_EIGENVALUE * schur.t.rows {
                return None;
            } else {
                tries += 1;
                step(&mut schur, first, end - 1, tries);
            }
        }
        Some(schur)
    }

    /// Zeroes the entry before the diagonal in row `i` if it is negligible.
    fn deflate(&mut self, i: usize) -> bool {
        let neighbours = self.t[(i - 1, i - 1)].modulus() + self.t[(i, i)].modulus();
        let is_negligible = self.t[(i, i - 1)].modulus() <= f64::EPSILON * neighbours.max(f64::EPSILON);
        if is_negligible {
            self.t[(i, i - 1)] = 0.0.into();
        }
        is_negligible
    }

    /// Rotates coordinates `i` and `i + 1` so as to take `(x, y)` onto the first.
    fn rotate(&mut self, i: usize, x: T, y: T) {
        let rotation = Rotation::onto_axis(x, y);
        rotation.apply_left(&mut self.t, i, i + 1, i.saturating_sub(1));
        rotation.apply_right(&mut self.t, i, i + 1);
        rotation.apply_right(&mut self.u, i, i + 1);
    }

    /// The 2 × 2 block at `i` has eigenvalues `T[i + 1, i + 1] + half_gap ± √discriminant`. Returns those two.
    fn block(&self, i: usize) -> (T, T) {
        let half_gap = (self.t[(i, i)] - self.t[(i + 1, i + 1)]).times(0.5);
        (half_gap, half_gap * half_gap + self.t[(i + 1, i)] * self.t[(i, i + 1)])
    }

    /// Makes the 2 × 2 block at `i` triangular, led by its eigenvalue `T[i + 1, i + 1] + offset`.
    fn split(&mut self, i: usize, offset: T) {
        self.rotate(i, offset, self.t[(i + 1, i)]);
        self.t[(i + 1, i)] = 0.0.into();
    }

    fn unrelated_shift(&self, last: usize) -> T {
        self.t[(last, last)] + (0.75 * self.t[(last, last - 1)].modulus()).into()
    }
}

impl Schur<c64> {
    /// The form of a complex matrix whose entries are at most about 1.
    pub fn of_complex(a: Matrix<c64>) -> Option<Self> {
        Self::reduce(a, 1, Self::single_step)
    }

    /// The form of a real matrix whose entries are at most about 1.
    /// Each eigenvalue is exactly real or is next to its exact conjugate, the one in the upper half plane first.
    pub fn of_real(a: Matrix<f64>) -> Option<Self> {
        let real = Schur::reduce(a, 2, Schur::double_step)?;
        let mut schur = Self { u: real.u.to_complex(), t: real.t.to_complex() };
        for i in (1..real.t.rows).filter(|&i| real.t[(i, i - 1)] != 0.0) {
            let (half_gap, discriminant) = real.block(i - 1);
            let root = discriminant.abs().sqrt();
            if discriminant >= 0.0 {
                schur.split(i - 1, (half_gap + half_gap.phase() * root).into());
            } else {
                schur.split(i - 1, c64::new(half_gap, root));
                schur.t[(i - 1, i - 1)] = c64::new(real.t[(i, i)] + half_gap, root);
                schur.t[(i, i)] = schur.t[(i - 1, i - 1)].conj();
            }
        }
        Some(schur)
    }

    fn single_step(&mut self, first: usize, last: usize, tries: usize) {
        let shift = if tries.is_multiple_of(PATIENCE) {
            self.unrelated_shift(last)
        } else {
            let (half_gap, discriminant) = self.block(last - 1);
            let (plus, minus) = (half_gap + discriminant.sqrt(), half_gap - discriminant.sqrt());
            self.t[(last, last)] + if plus.l1_norm() < minus.l1_norm() { plus } else { minus }
        };
        self.rotate(first, self.t[(first, first)] - shift, self.t[(first + 1, first)]);
        for i in first + 1..last {
            self.rotate(i, self.t[(i, i - 1)], self.t[(i + 1, i - 1)]);
            self.t[(i + 1, i - 1)] = 0.0.into();
        }
    }
}

impl Schur<f64> {
    /// Francis's step, which applies a conjugate pair of shifts in real arithmetic.
    fn double_step(&mut self, first: usize, last: usize, tries: usize) {
        let t = &self.t;
        let (centre, discriminant) = if tries.is_multiple_of(PATIENCE) {
            (self.unrelated_shift(last), -0.4375 * t[(last, last - 1)].powi(2))
        } else {
            let (half_gap, discriminant) = self.block(last - 1);
            (t[(last, last)] + half_gap, discriminant)
        };
        // The first column of (T − centre)² − discriminant, over T[first + 1, first].
        let (corner, next) = (t[(first, first)] - centre, t[(first + 1, first + 1)] - centre);
        let lead = (corner * corner - discriminant) / t[(first + 1, first)] + t[(first, first + 1)];
        let shifted = [lead, corner + next, t[(first + 2, first + 1)]];
        for i in first..last {
            let bulge = if i == first { &shifted[..] } else { &self.t.column(i - 1)[i..=last.min(i + 2)] };
            let reflection = Reflection::onto_axis(bulge, i);
            if i == first {
                reflection.apply_left(&mut self.t, i);
            } else {
                reflection.eliminate(&mut self.t, i - 1);
            }
            reflection.apply_right(&mut self.t);
            reflection.apply_right(&mut self.u);
        }
    }
}

fn run(arguments: Arguments) -> Result<(), Fault> {
    require_room(12, arguments.inputs[0].len())?;
    let [n] = sizes(arguments.ints);
    let mut a = Matrix::read(arguments.inputs[0], n, n);
    let result = a.normalise().and_then(|size| {
        let Schur { mut u, mut t } = Schur::of_complex(a)?;
        for j in 0..n {
            let correction = phase::correction(u.column(j));
            u.scale_column(j, correction);
            t.scale_column(j, correction * size);
            t.scale_row(j, correction.conj());
        }
        Some([u, t])
    });
    write_or_nan(arguments.outputs, result.as_ref().map(|[u, t]| [u.reals(), t.reals()]));
    Ok(())
}

fn pull_back(arguments: PullbackArguments) {
    let [n] = sizes(arguments.ints);
    let read = |reals| Matrix::<c64>::read(reals, n, n);
    let (u, t) = (read(arguments.outputs[0]), read(arguments.outputs[1]));
    let t_adjoint = read(arguments.output_adjoints[1]).upper_triangle(n);
    // T is Uᴴ A U, so its adjoint reaches A both directly and through U.
    let through_t = &t * &t_adjoint.conjugate_transpose() + &t.conjugate_transpose() * &t_adjoint;
    let mut u_adjoint = read(arguments.output_adjoints[0]) + &u * &through_t;
    phase::pull_back_columns(&u, &mut u_adjoint);

    // U turns so as to keep T triangular: a Sylvester equation below the diagonal, of which this solves the adjoint.
    let inverse = u.conjugate_transpose();
    let overlaps = &inverse * &u_adjoint;
    let mut adjoint = t_adjoint;
    for (i, j) in (0..n).rev().flat_map(|j| (j + 1..n).map(move |i| (i, j))) {
        let above: c64 = (j + 1..i).map(|k| t[(k, i)].conj() * adjoint[(k, j)]).sum();
        let beside: c64 = (j + 1..i).map(|k| adjoint[(i, k)] * t[(j, k)].conj()).sum();
        let skew = overlaps[(i, j)] - overlaps[(j, i)].conj();
        adjoint[(i, j)] = over_gap(skew + above - beside, (t[(j, j)] - t[(i, i)]).conj());
    }
    (&(&u * &adjoint) * &inverse).add_to(arguments.input_adjoints[0]);
}

use approx::{assert_abs_diff_eq, assert_relative_eq};
use faer::c64;

use super::matrix::{Matrix, Scalar};
use super::testing::{Call, noise};
use super::*;

const SHAPES: [(usize, usize); 7] = [(0, 0), (1, 1), (3, 3), (5, 2), (2, 5), (4, 1), (9, 7)];

fn random<T: Scalar>(rows: usize, columns: usize) -> Matrix<T> {
    Matrix::read(&noise(rows * columns * size_of::<T>() / 8, 31 * rows + columns), rows, columns)
}

fn diagonal<T: Scalar, D: Copy + Into<T>>(values: &[D]) -> Matrix<T> {
    Matrix::from_fn(values.len(), values.len(), |i, j| if i == j { values[i].into() } else { T::zeroed() })
}

fn well_conditioned(n: usize) -> Matrix<f64> {
    random(n, n) + diagonal::<f64, f64>(&vec![1.0 + n as f64; n])
}

fn hermitian<T: Scalar>(a: Matrix<T>) -> Matrix<T> {
    a.conjugate_transpose() + a
}

#[track_caller]
fn assert_close<T: Scalar>(found: &Matrix<T>, expected: &Matrix<T>) {
    assert_abs_diff_eq!(found.reals(), expected.reals(), epsilon = 1e-11);
}

#[track_caller]
fn assert_orthonormal<T: Scalar>(q: &Matrix<T>) {
    assert_close(&(&q.conjugate_transpose() * q), &Matrix::identity(q.columns, q.columns));
}

#[test]
fn products_of_every_shape() {
    let thin = (1..=19).flat_map(|k| [[37, k, 1], [1, k, 44], [1, 40 + k, 1], [k, 1, 35]]);
    let tiled = (1..=14).flat_map(|m| (1..=10).map(move |n| [m, 3 + m % 7, n]));
    let large = [[131, 70, 1], [101, 90, 6], [50, 51, 18], [40, 0, 1], [61, 50, 53], [401, 20, 21], [17, 30, 799]];
    for [m, k, n] in thin.chain(tiled).chain(large).chain([
        [0, 3, 2],
        [2, 0, 3],
        [2, 3, 2],
        [2; 3],
        [3; 3],
        [4; 3],
        [5, 4, 3],
        [33, 17, 20],
    ]) {
        let (a, b) = (random::<f64>(m, k), random::<f64>(k, n));
        let call = Call::new(&MATMUL, &[m, k, n], &[a.reals(), b.reals()], &[m * n]);
        let expected = Matrix::<f64>::from_fn(m, n, |i, j| (0..k).map(|l| a[(i, l)] * b[(l, j)]).sum());
        assert_close(&Matrix::read(&call.run()[0], m, n), &expected);
        call.check_pull_back();
    }
}

#[test]
fn products_of_windows_and_their_transposes() {
    for ([m, k, n], flags) in [[3, 5, 2], [1, 40, 9], [30, 7, 1], [61, 50, 53]]
        .into_iter()
        .flat_map(|sizes| [0, 1, 2, 3].map(|flags| (sizes, flags)))
    {
        let (a, b, [flips_a, flips_b]) = (random::<f64>(m, k), random::<f64>(k, n), [flags % 2, flags / 2]);
        let padded = |factor: &Matrix<f64>, start, flips| {
            let lying = if flips == 1 { factor.conjugate_transpose() } else { factor.clone() };
            [noise(start, 1), lying.values, noise(3, 2)].concat()
        };
        let (ints, arrays) = ([m, k, n, 5, flips_a, 2, flips_b], [padded(&a, 5, flips_a), padded(&b, 2, flips_b)]);
        let mut call = Call::new(&MATMUL_WITHIN, &ints, &[&arrays[0], &arrays[1]], &[m * n]);
        call.threads = crate::Threads(2);
        assert_close(&Matrix::read(&call.run()[0], m, n), &(&a * &b));
        call.check_pull_back();
    }
}

#[test]
fn cholesky_factors_and_rejects() {
    for n in [0, 1, 2, 3, 6, 12, 13, 41, 230] {
        let mut a = hermitian(well_conditioned(n));
        let call = Call::new(&CHOLESKY, &[n], &[a.reals()], &[n * n]);
        let l = Matrix::read(&call.run()[0], n, n);
        assert_close(&(&l * &l.conjugate_transpose()), &a);
        call.check_pull_back();
        for last in [-1.0, 0.0, f64::NAN].into_iter().filter(|_| n > 0) {
            a[(n - 1, n - 1)] = last;
            let fault = Call::new(&CHOLESKY, &[n], &[a.reals()], &[n * n]).try_run().unwrap_err();
            assert_eq!(fault.severity, crate::Severity::Reject);
        }
    }
}

#[test]
fn triangular_and_general_systems() {
    for (n, k) in SHAPES.into_iter().chain([(0, 2), (3, 0), (40, 1), (37, 6)]) {
        let (a, b) = (well_conditioned(n), random::<f64>(n, k));
        let upper = a.conjugate_transpose().upper_triangle(n);
        let shuffled = Matrix::from_fn(n, n, |i, j| a[((i + 2) % n, j)]);
        for (kernel, ints, input, system) in [
            (&SOLVE_TRIANGULAR, &[n, k, 0][..], &a, &upper.conjugate_transpose()),
            (&SOLVE_TRIANGULAR, &[n, k, 1], &a, &upper),
            (&SOLVE, &[n, k], &shuffled, &shuffled),
        ] {
            let call = Call::new(kernel, ints, &[input.reals(), b.reals()], &[n * k]);
            assert_close(&(system * &Matrix::read(&call.run()[0], n, k)), &b);
            call.check_pull_back();
        }
    }
}

#[test]
fn determinants() {
    let determinant = |a: &[f64], logarithm| Call::new(&DETERMINANT, &[a.len().isqrt(), logarithm], &[a], &[1]);
    assert_relative_eq!(determinant(&[1.0, 3.0, 2.0, 4.0], 0).run()[0][0], -2.0);
    assert_relative_eq!(determinant(&[1.0, 3.0, 2.0, 4.0], 1).run()[0][0], 2.0_f64.ln());
    assert_relative_eq!(determinant(&[0.0, 0.0, 2.0, 4.0], 0).run()[0][0], 0.0);
    assert_relative_eq!(determinant(&[], 0).run()[0][0], 1.0);
    for n in [1, 4, 20] {
        (0..2).for_each(|logarithm| determinant(&noise(n * n, n), logarithm).check_pull_back());
    }
}

fn check_hermitian<T: Scalar>(kernel: &'static Kernel) {
    for n in [0, 1, 2, 3, 11] {
        let a = hermitian(random::<T>(n, n));
        let call = Call::new(kernel, &[n], &[a.reals()], &[a.reals().len(), n]);
        let outputs = call.run();
        let vectors = Matrix::<T>::read(&outputs[0], n, n);
        assert!(outputs[1].is_sorted());
        assert_orthonormal(&vectors);
        assert_close(&(&a * &vectors), &(&vectors * &diagonal(&outputs[1])));
        let direction = Matrix::<T>::read(&noise(a.reals().len(), 1), n, n);
        let direction = if T::IS_COMPLEX { direction } else { hermitian(direction) };
        (0..2).for_each(|output| call.check_along(0, direction.reals(), output, 1e-6));
    }
}

#[test]
fn symmetric_and_hermitian_eigendecompositions() {
    check_hermitian::<f64>(&EIGEN_SYMMETRIC);
    check_hermitian::<c64>(&EIGEN_HERMITIAN);
}

fn check_svd<T: Scalar>(kernel: &'static Kernel) {
    for (m, n) in SHAPES.into_iter().chain([(0, 3), (3, 0)]) {
        let (a, rank, parts) = (random::<T>(m, n), m.min(n), size_of::<T>() / 8);
        let call = Call::new(kernel, &[m, n], &[a.reals()], &[parts * m * rank, rank, parts * n * rank]);
        let outputs = call.run();
        let (u, v) = (Matrix::<T>::read(&outputs[0], m, rank), Matrix::<T>::read(&outputs[2], n, rank));
        assert!(outputs[1].iter().rev().is_sorted());
        assert_orthonormal(&u);
        assert_orthonormal(&v);
        assert_close(&(&(&u * &diagonal(&outputs[1])) * &v.conjugate_transpose()), &a);
        call.check_pull_back();
    }
}

#[test]
fn singular_value_decompositions() {
    check_svd::<f64>(&SVD);
    check_svd::<c64>(&SVD_COMPLEX);
}

/// The expected values are those of Eigen, which Stan calls.
#[test]
fn signs_and_order_are_as_in_stan() {
    let vectors = &Call::new(
        &EIGEN_SYMMETRIC,
        &[3],
        &[&[-0.5409, 0.8592, 0.1877, 0.8592, 0.5428, 0.6485, 0.1877, 0.6485, -1.9348]],
        &[9, 3],
    )
    .run()[0];
    assert_abs_diff_eq!(
        vectors[..],
        [-0.018, 0.2442, -0.9695, -0.8879, 0.442, 0.1278, 0.4597, 0.8631, 0.2089],
        epsilon = 1e-3
    );
    let u = &Call::new(&SVD, &[3, 2], &[&[-0.3296, 0.5365, -0.4445, 0.1079, -0.0452, 0.2577]], &[6, 2, 4]).run()[0];
    assert_abs_diff_eq!(u[..], [-0.4309, 0.6538, -0.6221, 0.0391, 0.7022, 0.7109], epsilon = 1e-3);
    let values = &Call::new(
        &EIGEN,
        &[3],
        &[&[-0.2704, 0.0268, 0.9045, 0.8324, 0.2714, 0.4346, -0.7168, 0.2139, -0.9674]],
        &[18, 6],
    )
    .run()[1];
    assert_abs_diff_eq!(values[..], [-0.6957, 0.7524, -0.6957, -0.7524, 0.4251, 0.0], epsilon = 1e-3);
}

#[test]
fn thin_and_full_qr() {
    let triangular = random::<f64>(4, 3).upper_triangle(4);
    for a in SHAPES.map(|(m, n)| random::<f64>(m, n)).into_iter().chain([triangular]) {
        let (m, n) = (a.rows, a.columns);
        for kept in [m.min(n), m] {
            let call = Call::new(&QR, &[m, n, kept], &[a.reals()], &[m * kept, kept * n]);
            let outputs = call.run();
            let (q, r) = (Matrix::read(&outputs[0], m, kept), Matrix::<f64>::read(&outputs[1], kept, n));
            assert!((0..m.min(n)).all(|i| r[(i, i)] > 0.0));
            assert_orthonormal(&q);
            assert_close(&(&q * &r.upper_triangle(kept)), &a);
            call.check_pull_back();
        }
    }
}

/// The calls for the eigendecompositions of `real` and `complex` and for the Schur form of `complex`, once checked.
fn check_general(real: &Matrix<f64>, complex: &Matrix<c64>) -> [Call; 3] {
    let n = real.rows;
    let eigen = |kernel, input, a: &Matrix<c64>| {
        let call = Call::new(kernel, &[n], &[input], &[2 * n * n, 2 * n]);
        let outputs = call.run();
        let (vectors, values) = (Matrix::<c64>::read(&outputs[0], n, n), Matrix::<c64>::read(&outputs[1], n, 1));
        assert_close(&(a * &vectors), &(&vectors * &diagonal(&values.values)));
        assert_relative_eq!(vector::dot(&outputs[0], &outputs[0]), n as f64, epsilon = 1e-12);
        call
    };
    let schur = Call::new(&SCHUR, &[n], &[complex.reals()], &[2 * n * n; 2]);
    let [u, t] = [0, 1].map(|output| Matrix::read(&schur.run()[output], n, n));
    assert_orthonormal(&u);
    assert_close(&(&u * &t.upper_triangle(n)), &(complex * &u));
    [eigen(&EIGEN, real.reals(), &real.to_complex()), eigen(&EIGEN_COMPLEX, complex.reals(), complex), schur]
}

#[test]
fn general_eigendecompositions_and_schur_forms() {
    for n in [0, 1, 2, 3, 4, 8] {
        check_general(&random(n, n), &random(n, n)).iter().for_each(Call::check_pull_back);
    }
}

#[test]
fn cyclic_defective_and_zero_matrices_converge() {
    for n in 2..7 {
        let patterns: [&dyn Fn(usize, usize) -> bool; 5] =
            [&|i, j| i == (j + 1) % n, &|i, j| i == j + 1, &|i, j| i <= j, &|_, _| true, &|_, _| false];
        for pattern in patterns {
            let a = Matrix::from_fn(n, n, |i, j| f64::from(pattern(i, j)));
            check_general(&a, &a.to_complex());
        }
    }
}

#[test]
fn matrices_that_are_not_finite_give_nan() {
    for bad in [f64::NAN, f64::INFINITY] {
        let a = [1.0, bad, bad, 1.0];
        for call in [
            Call::new(&EIGEN_SYMMETRIC, &[2], &[&a], &[4, 2]),
            Call::new(&EIGEN, &[2], &[&a], &[8, 4]),
            Call::new(&SVD, &[2, 2], &[&a], &[4, 2, 4]),
            Call::new(&MATRIX_EXP, &[2], &[&a], &[4]),
        ] {
            assert!(call.run().concat().iter().all(|value| value.is_nan()));
        }
    }
}

#[test]
fn exponentials() {
    for angle in [0.0, 0.3, 2.0, 50.0_f64] {
        let rotation = Call::new(&MATRIX_EXP, &[2], &[&[0.0, angle, -angle, 0.0]], &[4]).run();
        assert_abs_diff_eq!(rotation[0][..], [angle.cos(), angle.sin(), -angle.sin(), angle.cos()], epsilon = 1e-14);
    }
    let decay = Call::new(&MATRIX_EXP, &[2], &[&[-100.0, 100.0, 0.0, -1.0]], &[4]).run();
    let (fast, slow) = ((-100.0_f64).exp(), (-1.0_f64).exp());
    assert_relative_eq!(
        decay[0][..],
        [fast, 100.0 / 99.0 * (slow - fast), 0.0, slow],
        epsilon = 0.0,
        max_relative = 1e-12
    );
    for n in [0, 1, 3, 9] {
        Call::new(&MATRIX_EXP, &[n], &[&noise(n * n, n)], &[n * n]).check_pull_back();
    }
}

#[test]
fn fourier_transforms() {
    for (n, k) in SHAPES {
        for (inverse, sign, factor) in [(0, -1.0, 1.0), (1, 1.0, 1.0 / n as f64)] {
            let x = random::<c64>(n, k);
            let angle = sign * std::f64::consts::TAU / n as f64;
            let transform = Matrix::from_fn(n, n, |i, j| c64::from_polar(factor, angle * (i * j) as f64));
            let call = Call::new(&FFT, &[n, k, inverse], &[x.reals()], &[2 * n * k]);
            assert_close(&Matrix::read(&call.run()[0], n, k), &(&transform * &x));
            call.check_pull_back();
        }
    }
}

#[test]
fn sorting_is_stable_and_puts_nan_last() {
    let x = [2.0, f64::NAN, 0.0, 2.0, -0.0, f64::NEG_INFINITY];
    let order = |descending| Call::new(&SORT_ORDER, &[6, descending], &[&x], &[6]).run();
    assert_eq!(order(0), [[5.0, 2.0, 4.0, 0.0, 3.0, 1.0]]);
    assert_eq!(order(1), [[0.0, 3.0, 2.0, 4.0, 5.0, 1.0]]);
}

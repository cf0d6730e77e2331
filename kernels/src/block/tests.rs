use approx::assert_relative_eq;

use super::*;

/// Edge cases, every magnitude with both signs, and a fine grid of everyday values.
fn arguments() -> Vec<f64> {
    let edges =
        [0.0, 1.0, 2.0, 5e-324, f64::MIN_POSITIVE, 26.5, 708.0, 709.7, 745.0, f64::MAX, f64::INFINITY, f64::NAN];
    let magnitudes = (-2000..2000).map(|i| (f64::from(i) * 0.3547).exp());
    let grid = (0..8000).map(|i| f64::from(i) * 0.003_71);
    edges.into_iter().chain(magnitudes).chain(grid).flat_map(|x| [x, -x]).collect()
}

/// Compares the dispatched and the portable form with the scalar one, on blocks of many lengths.
fn check<F: Function>(block: fn(&[f64], &mut [f64]), max_relative: f64, epsilon: f64) {
    let x = arguments();
    let portable = |x: &[f64], y: &mut [f64]| Map::<F>::new(x, y).with_simd(pulp::Scalar::new());
    for (run, length) in [(block, 3), (block, 4), (block, 7), (block, 128), (portable, 128)] {
        let mut y = vec![0.5; x.len()];
        x.chunks(length).zip(y.chunks_mut(length)).for_each(|(x, y)| run(x, y));
        for (&x, y) in x.iter().zip(y) {
            let expected = F::scalar(x);
            if expected.is_normal() {
                assert_relative_eq!(y, expected, max_relative = max_relative, epsilon = epsilon);
            } else {
                assert_eq!(y.to_string(), expected.to_string(), "at {x}");
            }
        }
    }
}

#[test]
fn elementary_functions_match_their_scalar_forms() {
    check::<Exp>(exp, f64::EPSILON, 0.0);
    check::<Log>(log, f64::EPSILON, 0.0);
    check::<Log1p>(log1p, 2.0 * f64::EPSILON, 0.0);
    check::<Expm1>(expm1, 2.0 * f64::EPSILON, 0.0);
    check::<Tanh>(tanh, 3.0 * f64::EPSILON, 0.0);
    check::<Sin>(sin, 2.0 * f64::EPSILON, 0.0);
    check::<Cos>(cos, 2.0 * f64::EPSILON, 0.0);
}

#[test]
fn special_functions_match_their_scalar_forms() {
    check::<Erfc>(erfc, 4.0 * f64::EPSILON, 0.0);
    check::<Lgamma>(lgamma, 1e-14, 1e-14);
    check::<Digamma>(digamma, 1e-14, 1e-14);
}

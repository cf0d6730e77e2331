use std::any::type_name;

use approx::{assert_relative_eq, relative_eq};

use super::*;
use crate::dispatch::dispatch;

/// Edge cases, every magnitude with both signs, and a fine grid of everyday values.
fn arguments() -> Vec<f64> {
    let edges =
        [0.0, 1.0, 2.0, 5e-324, f64::MIN_POSITIVE, 26.5, 708.0, 709.7, 745.0, f64::MAX, f64::INFINITY, f64::NAN];
    let magnitudes = (-2000..2000).map(|i| (f64::from(i) * 0.3547).exp());
    let grid = (0..8000).map(|i| f64::from(i) * 0.003_71);
    edges.into_iter().chain(magnitudes).chain(grid).flat_map(|x| [x, -x]).collect()
}

/// Every pair of these with some of the arguments, both ways round.
fn pairs() -> [Vec<f64>; 2] {
    let seconds = [0.0, 1.0, 3.0, 0.5, 0.1, -2.3, 7.7, 40.0, 91.3, 1e4, 1e12, 1e200, f64::INFINITY, f64::NAN];
    let (edges, rest) = (arguments().into_iter().take(24), arguments().into_iter().step_by(23));
    let pairs = edges.chain(rest).flat_map(|x| seconds.into_iter().flat_map(move |y| [(x, y), (y, x)]));
    let (x, y) = pairs.unzip();
    [x, y]
}

/// Compares the form for each width of register with the scalar one, on blocks of many lengths.
fn compare<F: Function<ARITY>, const ARITY: usize>(
    inputs: [Vec<f64>; ARITY],
    block: BlockKernel,
    max_relative: f64,
    epsilon: f64,
) {
    let portable: BlockKernel = |inputs, output| Map::<F, _>::new(inputs, output).with_simd(Scalar::new());
    let narrow: BlockKernel = |inputs, output| dispatch(Map::<F, _>::new(inputs, output));
    for (run, length) in [(block, 3), (block, 4), (block, 23), (block, 128), (narrow, 127), (portable, 127)] {
        let mut output = vec![0.5; inputs[0].len()];
        for (number, chunk) in output.chunks_mut(length).enumerate() {
            run(&inputs.each_ref().map(|input| &input[number * length..]), chunk);
        }
        for (i, found) in output.into_iter().enumerate() {
            let args = inputs.each_ref().map(|input| input[i]);
            let expected = F::scalar(args);
            let agrees = if expected.is_normal() || (expected.is_finite() && ARITY > 1 && epsilon > 0.0) {
                relative_eq!(found, expected, max_relative = max_relative, epsilon = epsilon)
            } else {
                found.to_string() == expected.to_string()
            };
            assert!(agrees, "{}{args:?} is {found:e}, not {expected:e}", type_name::<F>());
        }
    }
}

fn check<F: Function<1>>(block: BlockKernel, max_relative: f64, epsilon: f64) {
    compare::<F, _>([arguments()], block, max_relative, epsilon);
}

#[test]
fn elementary_functions_match_their_scalar_forms() {
    check::<Exp>(exp, 1.5 * f64::EPSILON, 0.0);
    check::<Log>(log, f64::EPSILON, 0.0);
    check::<Log1p>(log1p, 2.0 * f64::EPSILON, 0.0);
    check::<Expm1>(expm1, 2.0 * f64::EPSILON, 0.0);
    check::<LogisticTail>(logistic_tail, 3.0 * f64::EPSILON, 0.0);
    check::<Log1pDecay>(log1p_decay, 3.0 * f64::EPSILON, 0.0);
    compare::<Pow, _>(pairs(), pow, 2.0 * f64::EPSILON, 0.0);
    check::<Log1mExp>(log1m_exp, 3.0 * f64::EPSILON, 0.0);
    check::<Exp2>(exp2, 1.5 * f64::EPSILON, 0.0);
    check::<Log2>(log2, f64::EPSILON, 0.0);
    check::<Log10>(log10, 2.0 * f64::EPSILON, 0.0);
    compare::<Hypot, _>(pairs(), hypot, f64::EPSILON, 0.0);
}

#[test]
fn circular_and_hyperbolic_functions_match_their_scalar_forms() {
    check::<Sin>(sin, 2.0 * f64::EPSILON, 0.0);
    check::<Cos>(cos, 2.0 * f64::EPSILON, 0.0);
    check::<Tan>(tan, 3.0 * f64::EPSILON, 0.0);
    check::<Asin>(asin, 3.0 * f64::EPSILON, 0.0);
    check::<Acos>(acos, 3.0 * f64::EPSILON, 0.0);
    check::<Atan>(atan, 3.0 * f64::EPSILON, 0.0);
    compare::<Atan2, _>(pairs(), atan2, 3.0 * f64::EPSILON, 0.0);
    check::<Sinh>(sinh, 3.0 * f64::EPSILON, 0.0);
    check::<Cosh>(cosh, 3.0 * f64::EPSILON, 0.0);
    check::<Tanh>(tanh, 3.0 * f64::EPSILON, 0.0);
    check::<Asinh>(asinh, 3.0 * f64::EPSILON, 0.0);
    check::<Acosh>(acosh, 3.0 * f64::EPSILON, 0.0);
    check::<Atanh>(atanh, 3.0 * f64::EPSILON, 0.0);
}

#[test]
fn special_functions_match_their_scalar_forms() {
    check::<Erfc>(erfc, 4.0 * f64::EPSILON, 0.0);
    check::<Erf>(erf, 2.0 * f64::EPSILON, 0.0);
    check::<LambertW0>(lambert_w0, 1e-14, 0.0);
    check::<Tgamma>(tgamma, 1e-14, 0.0);
    check::<Trigamma>(trigamma, 1e-14, 0.0);
    check::<Lgamma>(lgamma, 1e-14, 1e-14);
    check::<Digamma>(digamma, 1e-14, 1e-14);
    // In the upper tail, the scalar forms magnify the rounding of x / √2.
    check::<LogPhi>(log_phi, 3e-13, 0.0);
    check::<LogPhiDx>(log_phi_dx, 3e-13, 0.0);
    compare::<LogRisingFactorial, _>(pairs(), log_rising_factorial, 1e-14, 2e-13);
    compare::<DigammaDifference, _>(pairs(), digamma_difference, 1e-14, 1e-14);
    compare::<Lbeta, _>(pairs(), lbeta, 1e-14, 2e-14);
}

#[test]
fn the_normal_tails_match_mpmath() {
    let (x, mut y) = ([-30.3, -0.7, 0.7, 30.3], [0.0; 4]);
    let expected: [(BlockKernel, _); 2] = [
        (log_phi, [-463.37617251337866, -1.4189677615315315, -0.2770239422771313, -5.731723503315496e-202]),
        (log_phi_dx, [30.3329317931896, 1.2904993394581665, 0.41192475041929066, 1.7385997808349067e-200]),
    ];
    for (block, expected) in expected {
        block(&[&x], &mut y);
        assert_relative_eq!(y[..], expected[..], max_relative = 1e-15, epsilon = 0.0);
    }
}

#[test]
fn whole_results_are_exact() {
    let (exponents, mut powers) = (array::from_fn::<_, 16, _>(|p| p as f64), [0.0; 16]);
    pow(&[&[10.0; 16], &exponents], &mut powers);
    assert_eq!(powers, array::from_fn(|p| 10u64.pow(p as u32) as f64));
    let apply = |block: BlockKernel, x: [f64; 16]| {
        let mut y = [0.0; 16];
        block(&[&x], &mut y);
        y
    };
    assert_eq!(apply(log10, powers), exponents);
    assert_eq!(apply(exp2, exponents), array::from_fn(|p| f64::from(1 << p)));
    assert_eq!(apply(log2, apply(exp2, exponents)), exponents);
    assert_eq!(apply(tgamma, exponents)[15], 87_178_291_200.0);
}

#[test]
fn the_scalar_forms_match_the_c_library() {
    for x in arguments() {
        for (found, expected) in [(special::log1p(x), x.ln_1p()), (special::expm1(x), x.exp_m1())] {
            let is_same = found.to_string() == expected.to_string();
            assert!(is_same || relative_eq!(found, expected, epsilon = 0.0), "at {x}");
        }
    }
}

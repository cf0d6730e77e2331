//! The op tables' derivatives and block kernels agree with their values.

use approx::{assert_relative_eq, relative_eq};
use stanlift_ir::{Builder, Math, ModuleBuilder, Op, Optimise, Real, Scalar};

/// Values to try for each argument. No two are in a whole ratio, where `fmod` jumps, unless they are equal.
const VALUES: [f64; 8] = [-2.3, -0.31, 0.13, 0.71, 1.7, 3.0, 12.4, 47.0];

fn value(op: Op, args: &[f64]) -> f64 {
    match op.evaluate(&args.iter().map(|&arg| arg.into()).collect::<Vec<_>>()) {
        Some(Scalar::Real(value)) => value,
        other => panic!("`{}` gave {other:?}", op.name()),
    }
}

/// The builder folds constants, so building a partial at constant arguments evaluates it.
fn partial(op: Op, wanted: usize, args: &[f64]) -> f64 {
    let builder = Builder::new(&ModuleBuilder::default(), "partial", Optimise::KeepValues);
    let staged: Vec<Real> = args.iter().map(|&arg| builder.real(arg)).collect();
    op.partial(wanted, &staged, builder.real(value(op, args))).and_then(Real::known).expect("a constant partial")
}

/// A fourth-order central difference, or `None` where the op is not smooth on the scale of its step.
fn finite_difference(op: Op, wanted: usize, args: &[f64]) -> Option<f64> {
    let at = |offset: f64| {
        let mut moved = args.to_vec();
        moved[wanted] += offset;
        value(op, &moved)
    };
    let [near, far] = [1e-4, 2e-4].map(|step| (at(step) - at(-step)) / (2.0 * step));
    let is_smooth = near.is_finite() && relative_eq!(near, far, max_relative = 1e-3, epsilon = 1e-9);
    is_smooth.then_some((4.0 * near - far) / 3.0)
}

/// Whether the argument must be a whole number, and so has no derivative.
fn is_whole(op: Op, position: usize) -> bool {
    use Math::*;
    matches!(
        (op, position),
        (Op::Math(BesselJ | BesselY | BesselI | BesselK), 0) | (Op::Math(RisingFactorial | RisingFactorialDx), 1)
    )
}

#[test]
fn every_partial_matches_finite_differences() {
    for op in Op::all().filter(|op| op.is_differentiable()) {
        let arity = op.signature().arity() as u32;
        for wanted in (0..arity as usize).filter(|&wanted| !is_whole(op, wanted)) {
            let mut compared = 0;
            for point in 0..VALUES.len().pow(arity) {
                let args: Vec<f64> = (0..arity).map(|k| VALUES[point / VALUES.len().pow(k) % VALUES.len()]).collect();
                let Some(expected) = finite_difference(op, wanted, &args) else { continue };
                let found = partial(op, wanted, &args);
                let rounding = 1e-9 * value(op, &args).abs().max(1.0);
                assert!(
                    relative_eq!(found, expected, max_relative = 1e-6, epsilon = rounding),
                    "partial {wanted} of `{}` at {args:?} is {found}, not {expected}",
                    op.name()
                );
                compared += 1;
            }
            assert!(compared > 0, "partial {wanted} of `{}` was never compared", op.name());
        }
    }
}

#[test]
fn every_block_kernel_computes_its_own_op() {
    for (function, kernel) in Math::ALL.iter().filter_map(|&function| Some((function, function.block_kernel()?))) {
        let mut y = [0.0; VALUES.len()];
        kernel(&[&VALUES, &VALUES], &mut y);
        assert!(y.iter().any(|y| y.is_finite()), "no argument is in the domain of {function:?}");
        for (x, found) in VALUES.into_iter().zip(y) {
            let expected = value(Op::Math(function), &[x, x][..function.arity()]);
            if !(expected.is_nan() && found.is_nan()) {
                assert_relative_eq!(found, expected, max_relative = 1e-13);
            }
        }
    }
}

//! The transforms as library functions: `_constrain`, `_jacobian` and `_unconstrain`.

use stanlift_front::typed::{Constraint, Structure};

use super::{Named, Transform, constrained, structures, unconstrained};
use crate::context::Context;
use crate::library::{Call, Registry};
use crate::value::{Form, Shape, Tensor};

/// Makes a transform from the arguments after the first.
type FromSettings = for<'a> fn(&dyn Fn(usize) -> Option<Tensor<'a>>) -> Transform<'a>;

/// Each name, with its number of settings.
const ELEMENTWISE: &[(&str, usize, FromSettings)] = &[
    ("lower_bound", 1, |arg| Constraint::Bounds { lower: arg(1), upper: None }),
    ("upper_bound", 1, |arg| Constraint::Bounds { lower: None, upper: arg(1) }),
    ("lower_upper_bound", 2, |arg| Constraint::Bounds { lower: arg(1), upper: arg(2) }),
    ("offset_multiplier", 2, |arg| Constraint::Affine { offset: arg(1), multiplier: arg(2) }),
];

/// Structures whose free reals have the type of their values, which is given.
const SELF_SIZED: &[(&str, &str, Structure)] = &[
    ("ordered", "vector", Structure::Ordered),
    ("positive_ordered", "vector", Structure::PositiveOrdered),
    ("simplex", "vector", Structure::Simplex),
    ("unit_vector", "vector", Structure::UnitVector),
    ("sum_to_zero", "(vector | matrix)", Structure::SumToZeroVector),
    ("stochastic_column", "matrix", Structure::ColumnStochasticMatrix),
    ("stochastic_row", "matrix", Structure::RowStochasticMatrix),
];

/// Matrices that are made from a vector and this many sizes.
const SIZED: &[(&str, usize, Structure)] = &[
    ("cholesky_factor_corr", 1, Structure::CholeskyFactorCorr),
    ("cholesky_factor_cov", 2, Structure::CholeskyFactorCov),
    ("corr_matrix", 1, Structure::CorrMatrix),
    ("cov_matrix", 1, Structure::CovMatrix),
];

const MAX_ARRAY_RANK: usize = 7;

pub(in crate::library) fn register(registry: &mut Registry) {
    for &(name, settings, make) in ELEMENTWISE {
        let settings = ", real | T".repeat(settings);
        let signatures = format!("(T{settings}) => T for T in array[0..8] real | array[0..{MAX_ARRAY_RANK}] dense");
        define(registry, name, [signatures.clone(), signatures], move |call| make(&|k| Some(setting(call, k))));
    }
    for &(name, element, structure) in SELF_SIZED {
        let signatures = format!("(T) => T for T in array[0..{MAX_ARRAY_RANK}] {element}");
        define(registry, name, [signatures.clone(), signatures], move |call| {
            Constraint::Structured(match (structure, call.tensor(0).form) {
                (Structure::SumToZeroVector, Form::Matrix) => Structure::SumToZeroMatrix,
                _ => structure,
            })
        });
    }
    for &(name, sizes, structure) in SIZED {
        let signatures = [in_arrays("vector", &", int".repeat(sizes), "matrix"), in_arrays("matrix", "", "vector")];
        define(registry, name, signatures, move |_| Constraint::Structured(structure));
    }
}

fn define(
    registry: &mut Registry,
    name: &str,
    [forward, inverse]: [String; 2],
    transform: impl for<'a> Fn(&Call<'a>) -> Transform<'a> + Copy + Send + Sync + 'static,
) {
    for (suffix, adds_jacobian) in [("constrain", false), ("jacobian", true)] {
        registry.define(format!("{name}_{suffix}"), forward.clone(), move |call| {
            let (cx, transform) = (Context { jacobian: call.jacobian && adds_jacobian, ..call.cx }, transform(call));
            let shape = match transform {
                Constraint::Structured(structure) => value_shape(call, structure),
                _ => call.tensor(0).shape(),
            };
            constrained(cx, &transform, call.tensor(0), &shape).into()
        });
    }
    registry.define(format!("{name}_unconstrain"), inverse, move |call| {
        unconstrained(&transform(call), &Named::argument(call.cx, "the value", call.tensor(0))).into()
    });
}

/// The signatures of a function from `from` and `rest` to `to`, and from arrays of the one to arrays of the other.
fn in_arrays(from: &str, rest: &str, to: &str) -> String {
    let signature = |rank| format!("(array[{rank}] {from}{rest}) => array[{rank}] {to}");
    (0..=MAX_ARRAY_RANK).map(signature).collect::<Vec<_>>().join("; ")
}

/// Argument `k`, checked to be a scalar or to have the sizes of the first.
fn setting<'a>(call: &Call<'a>, k: usize) -> Tensor<'a> {
    let setting = call.tensor(k).reusable();
    if setting.is_scalar() {
        return setting;
    }
    call.require_same_sizes(("argument 1", call.tensor(0)), (&format!("argument {}", k + 1), &setting));
    setting.resized(call.tensor(0).shape())
}

/// The shape of the value whose free reals are the first argument, checked against any sizes that follow it.
fn value_shape<'a>(call: &Call<'a>, structure: Structure) -> Shape<'a> {
    let free = call.tensor(0);
    if call.args.len() > 1 {
        let sizes = [1, call.args.len() - 1].map(|k| call.checked_size("the size of the matrix", call.int(k)));
        let shape = Shape::new(call.b, free.kind, Form::Matrix, &sizes).in_array(free.array_dims());
        let needed = structures::free_shape(structure, &shape);
        call.require_same_sizes(("argument 1", free), ("the unconstrained form of such a matrix", &needed));
        return shape;
    }
    // Each of these structures takes a fixed number from each size.
    let probe = Shape { dims: free.dims.iter().map(|_| call.b.int(1)).collect(), ..free.shape() };
    let left = structures::free_shape(structure, &probe).dims;
    Shape { dims: free.dims.iter().zip(left).map(|(&size, left)| size + (1 - left)).collect(), ..free.shape() }
}

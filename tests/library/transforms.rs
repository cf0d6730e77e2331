//! Constrained types, and the functions that share their transforms.

use approx::assert_relative_eq;
use stanlift::{Backend, Model};

use crate::support::{
    check_failures, check_gradients, check_identities, check_rejections, check_values, mentions, model, ok, run_error,
};

/// Each declaration, with the columns that determine the rest and that its Jacobian is with respect to.
const JACOBIANS: &[(&str, &[usize])] = &[
    ("vector<lower=[1, negative_infinity()]'>[2] x", &[0, 1]),
    ("array[2] real<upper=3> x", &[0, 1]),
    ("real a; real<lower=a, upper=a + 2> b; real<lower=b, upper=a + positive_infinity()> c", &[0, 1, 2]),
    ("real<lower=0> s; row_vector<offset=[1, s], multiplier=s>[2] x", &[0, 1, 2]),
    ("ordered[3] x", &[0, 1, 2]),
    ("array[2] positive_ordered[2] x", &[0, 1, 2, 3]),
    ("simplex[4] x", &[0, 1, 2]),
    ("array[2] simplex[3] x", &[0, 1, 2, 3]),
    ("column_stochastic_matrix[3, 2] x", &[0, 1, 3, 4]),
    ("row_stochastic_matrix[2, 3] x", &[0, 1, 2, 3]),
    ("cholesky_factor_corr[4] x", &[1, 2, 3, 6, 7, 11]),
    ("corr_matrix[4] x", &[1, 2, 3, 6, 7, 11]),
    ("cholesky_factor_cov[3, 2] x", &[0, 1, 2, 4, 5]),
    ("cov_matrix[3] x", &[0, 1, 2, 4, 5, 8]),
    ("tuple(simplex[2], real<lower=0>) x", &[0, 2]),
];

fn parameters(declarations: &str, backend: Backend) -> (Model, Vec<f64>) {
    let model = model(&format!("parameters {{ {declarations}; }}"), backend);
    let point = (0..model.dim()).map(|k| (1.0 + 2.0 * k as f64).sin()).collect();
    (model, point)
}

/// The derivative of each of the numbers of `f` along coordinate `k`.
fn slopes(point: &[f64], k: usize, f: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    let [left, right] = [-1e-5, 1e-5].map(|step| {
        let mut moved = point.to_vec();
        moved[k] += step;
        f(&moved)
    });
    left.iter().zip(right).map(|(left, right)| (right - left) / 2e-5).collect()
}

fn log_determinant(mut rows: Vec<Vec<f64>>) -> f64 {
    let order = rows.len();
    let eliminate = |k: usize| {
        rows.sort_by(|a, b| a[k].abs().total_cmp(&b[k].abs()));
        let pivot = rows.pop().unwrap();
        for row in &mut rows {
            let ratio = row[k] / pivot[k];
            row.iter_mut().zip(&pivot).for_each(|(entry, above)| *entry -= ratio * above);
        }
        pivot[k].abs().ln()
    };
    (0..order).map(eliminate).sum()
}

#[test]
fn the_density_of_a_declaration_is_its_log_jacobian() {
    for &(declarations, columns) in JACOBIANS {
        let (reference, point) = parameters(declarations, Backend::Interp);
        assert_eq!(point.len(), columns.len(), "{declarations}");
        let chosen = |at: &[f64]| {
            let values = ok(reference.constrain(at, 1)).values;
            columns.iter().map(|&column| values[column]).collect()
        };
        let expected = log_determinant((0..point.len()).map(|k| slopes(&point, k, chosen)).collect());
        for &backend in Backend::ALL {
            let (found, gradient) = ok(parameters(declarations, backend).0.gradient(&point));
            assert!((found - expected).abs() < 1e-7, "{declarations} has {found}, not {expected}");
            for (k, &found) in gradient.iter().enumerate() {
                let expected = slopes(&point, k, |at| vec![ok(reference.log_density(at))])[0];
                assert_relative_eq!(found, expected, epsilon = 1e-7);
            }
        }
    }
}

#[test]
fn unconstraining_undoes_constraining() {
    let others = ["sum_to_zero_vector[4] x", "array[2] sum_to_zero_matrix[3, 4] x", "simplex[1] x; corr_matrix[1] y"];
    for declarations in JACOBIANS.iter().map(|row| row.0).chain(others) {
        for &backend in Backend::ALL {
            let (model, point) = parameters(declarations, backend);
            let back = ok(model.unconstrain(&ok(model.constrain(&point, 1)).values));
            assert_relative_eq!(back[..], point[..], epsilon = 1e-10);
        }
    }
}

#[test]
fn far_tails_keep_their_digits() {
    for &backend in Backend::ALL {
        let (model, _) = parameters("real<lower=0, upper=1> p; cholesky_factor_corr[2] L", backend);
        let (density, gradient) = ok(model.gradient(&[-800.0, 40.0]));
        assert_relative_eq!(density, 4_f64.ln() - 880.0, max_relative = 1e-14);
        assert_relative_eq!(gradient[..], [1.0, -2.0][..], max_relative = 1e-14);
    }
}

#[test]
fn only_jacobian_functions_add_to_the_target() {
    let source = "parameters { vector[2] x; } transformed parameters {
        vector[2] a = lower_bound_jacobian(x, 1), b = upper_bound_constrain(x, 1), c = unit_vector_jacobian(x); }";
    for &backend in Backend::ALL {
        assert_relative_eq!(ok(model(source, backend).log_density(&[3.0, 4.0])), 7.0 - 12.5, max_relative = 1e-14);
    }
}

/// Each transform, a declaration that uses it, its functions' other arguments, and the first made from a vector `x`.
const TRANSFORMS: &[(&str, &str, &str, &str)] = &[
    ("lower_bound", "vector<lower=1>[2]", ", 1", "x"),
    ("upper_bound", "vector<upper=1>[2]", ", 1", "x"),
    ("lower_upper_bound", "vector<lower=1, upper=4>[2]", ", 1, 4", "x"),
    ("offset_multiplier", "vector<offset=1, multiplier=4>[2]", ", 1, 4", "x"),
    ("ordered", "ordered[3]", "", "x"),
    ("positive_ordered", "positive_ordered[3]", "", "x"),
    ("simplex", "simplex[3]", "", "x"),
    ("sum_to_zero", "sum_to_zero_vector[3]", "", "x"),
    ("unit_vector", "unit_vector[3]", "", "x"),
    ("stochastic_column", "column_stochastic_matrix[3, 2]", "", "to_matrix(x, 2, 2)"),
    ("stochastic_row", "row_stochastic_matrix[2, 3]", "", "to_matrix(x, 2, 2)"),
    ("cholesky_factor_corr", "cholesky_factor_corr[3]", ", 3", "x"),
    ("cholesky_factor_cov", "cholesky_factor_cov[3, 2]", ", 3, 2", "x"),
    ("corr_matrix", "corr_matrix[3]", ", 3", "x"),
    ("cov_matrix", "cov_matrix[3]", ", 3", "x"),
];

/// For each transform, its declaration and two blocks that give `y` its value and log Jacobian by the functions.
pub fn by_functions() -> impl Iterator<Item = (&'static str, String)> {
    TRANSFORMS.iter().map(|&(name, declaration, others, free)| {
        let bounds = if declaration.contains('<') { others } else { "" };
        let blocks = format!(
            "transformed parameters {{ {declaration} y = {name}_jacobian({free}{others}); }}
            generated quantities {{ {declaration} z = {name}_constrain({name}_unconstrain(y{bounds}){others}); }}"
        );
        (declaration, blocks)
    })
}

#[test]
fn the_functions_of_a_transform_agree_with_its_declaration() {
    for (declaration, blocks) in by_functions() {
        let (declared, point) = parameters(&format!("{declaration} y"), Backend::Interp);
        let (density, values) = (ok(declared.log_density(&point)), ok(declared.constrain(&point, 1)).values);
        for &backend in Backend::ALL {
            let model = model(&format!("parameters {{ vector[{}] x; }} {blocks}", point.len()), backend);
            assert_relative_eq!(ok(model.log_density(&point)), density, epsilon = 1e-12);
            let draw = ok(model.constrain(&point, 1)).values;
            assert_relative_eq!(draw[point.len()..], values.repeat(2)[..], epsilon = 1e-12);
        }
    }
}

/// Each is differentiable where it is evaluated.
const SMOOTH: &[(&str, &str)] = &[
    ("lower_bound_constrain({$1, $2}, {$3, negative_infinity()})[1]", "3 + e()"),
    ("upper_bound_constrain($1, $3)", "3 - e()"),
    ("lower_upper_bound_constrain($0, $1, $4)", "2.5"),
    ("lower_upper_bound_unconstrain($2, $1, $4)", "-log(2)"),
    ("offset_multiplier_constrain([$1, $2], $3, [$4, $5])[2]", "13"),
    ("offset_multiplier_unconstrain($13, $3, $5)", "2"),
    ("ordered_constrain([$-1, $0, $1]')[3]", "e()"),
    ("positive_ordered_unconstrain([$2, $5]')[2]", "log(3)"),
    ("unit_vector_constrain([$3, $4]')[2]", "0.8"),
    ("sum_to_zero_constrain([$1, $2]')[1]", "1 / sqrt(2) + 2 / sqrt(6)"),
    ("sum_to_zero_constrain([[$1, $2]])[1, 2]", "2 * sqrt(2) / sqrt(6)"),
    ("simplex_constrain([$1]')[1]", "inv_logit(sqrt(2))"),
    ("simplex_unconstrain(softmax([$1, $3]'))[1]", "-sqrt(2)"),
    ("stochastic_row_constrain([[$0], [$1]])[2, 1]", "inv_logit(sqrt(2))"),
    ("stochastic_column_constrain({[[$0, $1]]})[1, 2, 2]", "inv_logit(-sqrt(2))"),
    ("cholesky_factor_corr_constrain([$1, $2, $3, $4, $5, $6]' / 9, 4)[3, 2]", "tanh(3.0 / 9) / cosh(2.0 / 9)"),
    ("corr_matrix_constrain([$1, $2, $3, $4, $5, $6]' / 9, 4)[1, 4]", "tanh(3.0 / 9)"),
    ("cholesky_factor_cov_constrain([$1, $2, $3, $4, $5]', 3, 2)[3, 1]", "4"),
    ("cov_matrix_constrain({[$1, $2, $0]'}, 2)[1, 2, 2]", "5"),
    ("cov_matrix_unconstrain([[$4, 2], [2, $10]])[3]", "log(3)"),
];

#[test]
fn values_and_gradients() {
    check_identities(SMOOTH);
    check_gradients(&SMOOTH.iter().map(|row| row.0).collect::<Vec<_>>());
}

#[test]
fn edges() {
    check_values(&[
        ("lower_upper_bound_constrain([$0, 0], [$-inf, 1], [$inf, $inf])", &[0.0, 2.0]),
        ("upper_bound_unconstrain($5, $inf)", &[5.0]),
        ("simplex_constrain(zeros_vector(0))", &[1.0]),
        ("simplex_constrain([$2000]')", &[1.0, 0.0]),
        ("ordered_constrain(zeros_vector(0))", &[]),
        ("corr_matrix_constrain(zeros_vector(0), 0)", &[]),
        ("sum_to_zero_constrain(rep_matrix(0, 0, 1))", &[0.0, 0.0]),
    ]);
}

#[test]
fn bad_arguments() {
    check_rejections(&[
        ("lower_upper_bound_constrain(0, $2, 2)", "lower less upper"),
        ("offset_multiplier_constrain(0, 0, $-1)", "multiplier -1 positive"),
        ("offset_multiplier_unconstrain(0, $inf, 1)", "offset finite"),
        ("lower_bound_unconstrain([2, $0], 1)", "value[2] least"),
        ("unit_vector_constrain([$0, 0]')", "length positive"),
        ("simplex_unconstrain([$0.5, 0.25]')", "sum 0.75"),
        ("cholesky_factor_corr_unconstrain([[1, 0], [$2, 1]])", "partial correlation"),
    ]);
    check_failures(&[
        ("lower_bound_constrain([1, 2], [1])", "size"),
        ("cov_matrix_constrain([1, 2]', 2)", "size 2 3"),
        ("corr_matrix_constrain([1]', -1)", "negative"),
        ("cholesky_factor_cov_constrain([1]', 1, 2)", "more columns"),
        ("simplex_unconstrain(zeros_vector(0))", "at least one"),
        ("corr_matrix_unconstrain([[1, 0]])", "square"),
    ]);
}

#[test]
fn an_invalid_value_is_named_with_its_place() {
    let table = [
        ("array[2] int<upper=3> x = {1, 4}", "x[2] is 4, but must be at most 3"),
        ("matrix<lower=0>[1, 2] x = [[1, not_a_number()]]", "x[1, 2] least"),
        ("array[2] ordered[2] x = {[1, 2]', [3, 3]'}", "x[2, 2] above before"),
        ("positive_ordered[2] x = [-1, 2]'", "x[1] -1 least"),
        ("array[2] simplex[2] x = {[1, 0]', [0.5, 0.25]'}", "sum x[2] 0.75"),
        ("simplex[2] x = [2, -1]'", "x[2] -1 least"),
        ("unit_vector[2] x = [1, 1]'", "squares 2"),
        ("sum_to_zero_vector[2] x = [1, 2]'", "sum 3"),
        ("sum_to_zero_matrix[1, 2] x = [[1, 2]]", "sum 3"),
        ("row_stochastic_matrix[2, 2] x = [[1, 0], [1, 1]]", "sum x[2, :]"),
        ("column_stochastic_matrix[2, 2] x = [[1, 1], [0, 1]]", "sum x[:, 2]"),
        ("cholesky_factor_corr[2] x = [[1, 0], [1, 1]]", "squares x[2, :]"),
        ("cholesky_factor_cov[2] x = [[1, 1], [0, 1]]", "x: triangular"),
        ("cholesky_factor_cov[2] x = [[1, 0], [1, 0]]", "x[2, 2] positive"),
        ("corr_matrix[2] x = [[1, 0], [0, 2]]", "x[2, 2] must be 1"),
        ("corr_matrix[2] x = [[1, 2], [2, 1]]", "x: definite"),
        ("cov_matrix[2] x = [[2, 1], [0, 2]]", "x: symmetric"),
    ];
    for (declaration, words) in table {
        for &backend in Backend::ALL {
            let draw = ok(model(&format!("generated quantities {{ {declaration}; }}"), backend).constrain(&[], 1));
            let message = draw.rejection.expect(declaration).message;
            assert!(mentions(&message, words), "{declaration} gives {message}");
        }
    }
}

#[test]
fn a_transformed_parameter_must_be_positive_definite_though_nothing_uses_it() {
    let source = "parameters { real r; } transformed parameters { cov_matrix[2] S = [[1, r], [r, 1]]; }";
    for &backend in Backend::ALL {
        let model = model(source, backend);
        assert_eq!(ok(model.gradient(&[0.5])), (0.0, vec![0.0]));
        assert!(mentions(&run_error(model.gradient(&[1.5]).unwrap_err()).message, "S: definite"));
    }
}

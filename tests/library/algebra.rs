//! Linear algebra and the covariance functions of Gaussian processes.

use crate::support::{With, check_failures, check_gradients, check_identities, check_rejections, check_values};

/// `a` is general, `s` positive definite with factor `l`, `w` wide, `z` complex, and `three` is known only at run time.
const MATRICES: &str = "
    matrix[3, 3] a = [[$2, $-1, $0.5], [$0.25, $3, $1], [$-1.5, $0.75, $1.25]];
    matrix[3, 3] l = [[$2, 0, 0], [$0.5, $1.5, 0], [$-1, $0.25, $3]];
    matrix[3, 3] s = l * l';
    matrix[2, 3] w = [[$1, $-2, $0.5], [$3, $1.5, $-1]];
    vector[3] v = [$1, $-0.5, $2]';
    complex_matrix[3, 3] z = a + 1i * l;
    matrix[3, 3] one = identity_matrix(3);
    int three = 2 + ($1 > 0);";

#[test]
fn products_and_traces() {
    let with = With::setup(MATRICES);
    with.check_identities(&[
        ("crossprod(w)", "w' * w"),
        ("tcrossprod(w)", "w * w'"),
        ("tcrossprod(a[ : three])", "a * a'"),
        ("multiply_lower_tri_self_transpose(w)", "tcrossprod([[1, 0, 0], [3, 1.5, 0]])"),
        ("multiply_lower_tri_self_transpose(w')", "tcrossprod([[1, 0], [-2, 1.5], [0.5, -1]])"),
        ("quad_form(a, v)", "v' * a * v"),
        ("quad_form(a, w')", "w * a * w'"),
        ("quad_form_sym(s, v)", "v' * s * v"),
        ("quad_form_sym(s, w')", "w * s * w'"),
        ("quad_form_diag(a, v)", "diag_matrix(v) * a * diag_matrix(v)"),
        ("{trace(a), trace(w)}", "{6.25, 2.5}"),
        ("trace(z)", "6.25 + 6.5i"),
        ("trace_dot(w, a * w')", "trace(w * a * w')"),
        ("trace_quad_form(a, w')", "trace(w * a * w')"),
        ("trace_quad_form(a, v)", "v' * a * v"),
        ("trace_gen_quad_form(w[ : , : 2], a, w')", "trace(w[ : , : 2] * w * a * w')"),
    ]);
    with.check_gradients(&[
        "sum(sin(crossprod(w)))",
        "sum(sin(multiply_lower_tri_self_transpose(a)))",
        "sum(sin(quad_form_sym(s, w') / 20))",
        "sum(sin(quad_form_diag(a, v)))",
    ]);
}

#[test]
fn powers_and_exponentials() {
    let with = With::setup(MATRICES);
    with.check_identities(&[
        ("matrix_power(a, 0)", "one"),
        ("matrix_power(a, three + 3)", "a * a * a * a * a * a"),
        ("matrix_exp([[0, $0.5], [-0.5, 0]])", "[[cos(0.5), sin(0.5)], [-sin(0.5), cos(0.5)]]"),
        ("matrix_exp_multiply(a, w')", "matrix_exp(a) * w'"),
        ("scale_matrix_exp_multiply(0.3, a, w')", "matrix_exp(0.3 * a) * w'"),
    ]);
    with.check_gradients(&["sum(matrix_power(a, 5))", "sum(scale_matrix_exp_multiply($0.3, a, w'))"]);
}

#[test]
fn systems_and_inverses() {
    let with = With::setup(MATRICES);
    with.check_identities(&[
        ("a * (a \\ v)", "v"),
        ("a * mdivide_left(a, w')", "w'"),
        ("(v' / a) * a", "v'"),
        ("mdivide_right(w, a) * a", "w"),
        ("((w + 2i) / z) * z", "w + 2i"),
        ("s * mdivide_left_spd(s, w')", "w'"),
        ("mdivide_right_spd(v', s) * s", "v'"),
        ("l * mdivide_left_tri_low(l + [[0, 9, 9], [0, 0, 9], [0, 0, 0]], v)", "v"),
        ("mdivide_right_tri_low(w, l) * l", "w"),
        ("a * inverse(a) + 1", "one + 1"),
        ("inverse_spd(s)", "inverse(s)"),
        ("chol2inv(l)", "inverse(s)"),
        ("cholesky_decompose(s)", "l"),
        ("{determinant(-l), log_determinant(-l), log_determinant_spd(s)}", "{-9, log(9), log(81)}"),
    ]);
    with.check_gradients(&[
        "sum(a \\ v) + sum(w / a) + sum(inverse(a))",
        "abs(sum((w + 2i) / z))",
        "sum(mdivide_right_spd(w, s)) + sum(inverse_spd(s)) + sum(cholesky_decompose(s))",
        "determinant(a) + log_determinant(a) + log_determinant_spd(s)",
    ]);
}

#[test]
fn generalized_inverse_at_any_rank() {
    let with = With::setup(MATRICES);
    with.check_identities(&[
        ("generalized_inverse(a)", "inverse(a)"),
        ("generalized_inverse(w)", "w' / (w * w')"),
        ("generalized_inverse(w')", "(w * w') \\ w"),
        ("generalized_inverse(v * v')", "v * v' / square(dot_self(v))"),
        ("generalized_inverse(0 * w)", "0 * w'"),
    ]);
    with.check_gradients(&[
        "sum(sin(generalized_inverse(w)))",
        "sum(sin(generalized_inverse(v * w[1])))",
        "sum(generalized_inverse([[$2, $0], [$0, $2]]))",
    ]);
}

#[test]
fn decompositions() {
    let with = With::setup(MATRICES);
    with.check_identities(&[
        ("diag_post_multiply(eigenvectors_sym(s), eigenvalues_sym(s)) * eigenvectors_sym(s)'", "s"),
        ("eigendecompose_sym(s)", "(eigenvectors_sym(s), eigenvalues_sym(s))"),
        ("eigenvalues_sym(s + 0i)", "eigenvalues_sym(s) + 0i"),
        ("a * eigenvectors(a) + 1i", "diag_post_multiply(eigenvectors(a), eigenvalues(a)) + 1i"),
        ("z * eigendecompose(z).1 + 1i", "diag_post_multiply(eigenvectors(z), eigendecompose(z).2) + 1i"),
        ("z * complex_schur_decompose_u(z) + 1i", "complex_schur_decompose(z).1 * complex_schur_decompose_t(z) + 1i"),
        ("trace(complex_schur_decompose(a).2) + 1i", "trace(a) + 1i"),
        ("qr_Q(w') * qr_R(w')", "w'"),
        ("qr_thin_Q(w') * qr_thin_R(w')", "w'"),
        ("{dims(qr(w').1), dims(qr(w').2), dims(qr_thin(w').1), dims(qr_thin(w').2)}", "{3, 3, 3, 2, 3, 2, 2, 2}"),
        ("diag_post_multiply(svd_U(w), singular_values(w)) * svd_V(w)'", "w"),
        ("diag_post_multiply(svd(z).1, svd(z).2) * conj(svd(z).3') + 1i", "z + 1i"),
    ]);
    with.check_gradients(&[
        "v' * eigenvalues_sym(s) + square(v' * eigenvectors_sym(s)[ : , 1])",
        "sum(qr_thin_Q(w')) + sum(qr_R(a))",
        "sum(singular_values(w)) + sum(abs(eigenvalues(a)))",
    ]);
}

#[test]
fn fourier_transforms() {
    check_values(&[
        ("fft([$1, 2, 3, 4]')", &[10.0, 0.0, -2.0, 2.0, -2.0, 0.0, -2.0, -2.0]),
        ("get_real(fft2([[$1, 2], [3, 5]]))", &[11.0, -3.0, -5.0, 1.0]),
    ]);
    let with = With::setup(MATRICES);
    with.check_identities(&[("inv_fft(fft(z[ : , 1]))", "z[ : , 1]"), ("inv_fft2(fft2(w + 1i))", "w + 1i")]);
    with.check_gradients(&["sum(abs(fft2(z[ : 2])))"]);
}

#[test]
fn empty_matrices() {
    With::setup("matrix[0, 0] e; matrix[3, 0] tall; array[0] real none;").check_values(&[
        ("{determinant(e), log_determinant(e), log_determinant_spd(e), trace(e)}", &[1.0, 0.0, 0.0, 0.0]),
        ("{size(inverse(e)), size(inverse_spd(e)), size(matrix_exp(e)), size(matrix_power(e, 3))}", &[0.0; 4]),
        ("{size(qr_Q(tall)), size(singular_values(tall)), size(eigenvalues(tall)), size(fft2(tall))}", &[0.0; 4]),
        ("dims(generalized_inverse(tall))", &[0.0, 3.0]),
        ("tcrossprod(tall)", &[0.0; 9]),
        ("{size(gp_exp_quad_cov(none, 1, 1)), rows(gp_matern32_cov({1.0}, none, 1, 1))}", &[0.0, 1.0]),
    ]);
}

#[test]
fn covariance_functions() {
    let with = With::setup(
        "array[3] real x = {$0.5, $2, $-1};
        array[3] vector[2] p = {[$1, $2]', [$4, $6]', [$0.5, $-1]'};
        array[3] vector[2] scaled = {p[1] ./ [2, 4]', p[2] ./ [2, 4]', p[3] ./ [2, 4]'};",
    );
    with.check_identities(&[
        ("gp_exp_quad_cov(x, 2, 3)[2]", "4 * exp(-[2.25, 0, 9] / 18)"),
        ("gp_exp_quad_cov(p, 2, 3)[1, 2]", "4 * exp(-25.0 / 18)"),
        ("gp_exponential_cov(p, 2, 3)[2, 1]", "4 * exp(-5.0 / 3)"),
        ("gp_matern32_cov(x, 2, 3)[2, 3]", "4 * (1 + sqrt(3)) * exp(-sqrt(3))"),
        ("gp_matern52_cov(x, 2, 3)[3, 2]", "4 * (1 + sqrt(5) + 5.0 / 3) * exp(-sqrt(5))"),
        ("gp_periodic_cov(p, 2, 3, 4)[1, 2]", "4 * exp(-2 * square(sin(pi() * 5 / 4)) / 9)"),
        ("gp_dot_prod_cov(p, 3)[1]", "9 + [5, 16, -1.5]"),
        ("gp_dot_prod_cov(x, x[2 : ], 3)", "9 + to_vector(x) * [2, -1]"),
        ("gp_exp_quad_cov(p, 2, {2, 4})", "gp_exp_quad_cov(scaled, 2, 1)"),
        ("gp_matern52_cov(p, p[2 : ], 2, {2, 4})", "gp_matern52_cov(scaled, 2, 1)[ : , 2 : ]"),
        ("gp_periodic_cov(x[ : 2], x, 2, 3, 4)", "gp_periodic_cov(x, 2, 3, 4)[ : 2]"),
    ]);
    with.check_gradients(&[
        "sum(gp_exp_quad_cov(p, $2, {$2, $4}))",
        "sum(gp_matern32_cov(p, p, $2, $3))",
        "sum(gp_exponential_cov(x, $2, $3)) + sum(gp_periodic_cov(x, $2, $3, $4)) + sum(gp_dot_prod_cov(p, $3))",
    ]);
}

#[test]
fn coincident_points_have_a_gradient() {
    check_identities(&[("gp_matern32_cov({[1, 2]', [1, 2]'}, $2, {$1, $3})", "rep_matrix(4, 2, 2)")]);
    check_gradients(&["sum(gp_matern32_cov({[1, 2]', [1, 2]', [0, 1]'}, $2, {$1, $3}))"]);
}

#[test]
fn errors() {
    check_rejections(&[
        ("cholesky_decompose([[$1, 2], [2, 1]])", "cholesky_decompose not positive definite"),
        ("cholesky_decompose([[$1, 0.5], [0, 1]])", "not symmetric [1, 2] 0.5"),
        ("cholesky_decompose([[$0 / 0]])", "not positive definite"),
        ("inverse_spd([[$-1]])", "not positive definite"),
        ("log_determinant_spd([[$0]])", "not positive definite"),
        ("mdivide_left_spd([[$1, 1], [0, 1]], [1, 1]')", "not symmetric"),
        ("quad_form_sym([[$1, 1], [0, 1]], [1, 1]')", "not symmetric"),
        ("eigenvalues_sym([[$1, 1], [0, 1]])", "not symmetric"),
        ("chol2inv([[$1, 3], [0, 1]])", "not lower triangular [1, 2] 3"),
        ("matrix_power([[$1]], -1)", "power -1"),
        ("matrix_power([[1 / $0]], 2)", "inf finite"),
        ("gp_exp_quad_cov({1.0}, $0, 1)", "magnitude 0 positive"),
        ("gp_matern32_cov({[1]'}, 1, {$-2})", "length scale -2"),
        ("gp_periodic_cov({1.0}, 1, 1, $0)", "period"),
        ("gp_exponential_cov({$0 / 0}, 1, 1)", "coordinate NaN"),
        ("gp_dot_prod_cov({1.0}, $-1)", "sigma -1"),
    ]);
    check_failures(&[
        ("inverse([[$1, 2]])", "1 x 2 square"),
        ("determinant([[$1, 2]])", "square"),
        ("matrix_exp([[$1, 2]])", "square"),
        ("eigenvalues([[$1, 2]])", "square"),
        ("[[$1]] \\ [1, 2]'", "order 1 rows 2"),
        ("[1, 2] / [[$1]]", "order 1 columns 2"),
        ("quad_form([[$1]], [1, 2]')", "columns 1 rows 2"),
        ("quad_form_diag([[$1]], [1, 2])", "rows 1 vector 2"),
        ("trace_dot([[$1, 2]], [[1, 2]])", "1 x 2 2 x 1"),
        ("gp_exp_quad_cov({[$1, 2]'}, 1, {1.0})", "dimension 2 length scales 1"),
        ("gp_exp_quad_cov({[$1, 2]'}, {[1]'}, 1, 1)", "dimension 2 second 1"),
    ]);
}

//! Functions that measure, make and rearrange containers.

use crate::support::{With, check_identities};

/// The size `two` is not known while compiling.
fn with_samples() -> With<'static> {
    With::setup(
        "int two = 1 + ($1 > 0);
        matrix[two, 3] m = [[$1, $2, 3], [4, $5, 6]];
        vector[4] v = [$30, $10, $40, $20]';
        array[3] row_vector[2] a = {[$1, 2], [3, 4], [5, 6]};
        array[0] vector[5] none;",
    )
}

#[test]
fn sizes() {
    with_samples().check_identities(&[
        ("{rows(m), cols(m), rows(v), cols(v), rows(v'), cols(v')}", "{2, 3, 4, 1, 1, 4}"),
        ("{size(m), size(v), size(a), size(1.5), num_elements(a)}", "{6, 4, 3, 1, 6}"),
        ("dims(m)", "{2, 3}"),
        ("dims(v)", "{4, 1}"),
        ("dims(a)", "{3, 1, 2}"),
        ("dims(none)", "{0}"),
        ("size(dims(1.5))", "0"),
    ]);
}

#[test]
fn making() {
    check_identities(&[
        ("(zeros_array(1), zeros_int_array(1), zeros_vector(2), zeros_row_vector(1))", "{0, 0, 0, 0, 0}"),
        ("(ones_array(1), ones_int_array(1), ones_vector(2), ones_row_vector(1))", "{1, 1, 1, 1, 1}"),
        ("(one_hot_array(2, 1), one_hot_int_array(2, 2))", "{1, 0, 0, 1}"),
        ("(one_hot_vector(3, 2), one_hot_row_vector(1, 1))", "{0, 1, 0, 1}"),
        (
            "(linspaced_array(3, 1, 2), linspaced_vector(1, 1, 7), linspaced_row_vector(2, 0, 4))",
            "{1, 1.5, 2, 7, 0, 4}",
        ),
        ("linspaced_int_array(3, 1, 6)", "{1, 3, 5}"),
        ("linspaced_int_array(5, 1, 2)", "{1, 1, 1, 2, 2}"),
        ("linspaced_int_array(1, 1, 6)", "{6}"),
        ("uniform_simplex(2)", "{0.5, 0.5}"),
        ("identity_matrix(2)", "{1, 0, 0, 1}"),
        ("(rep_vector($3, 2), rep_row_vector(1i, 1), rep_matrix($5, 1, 2))", "{3, 3, 0, 1, 5, 5}"),
        ("rep_matrix([$1, 2]', 3)", "{1, 1, 1, 2, 2, 2}"),
        ("rep_matrix([$1, 2], 3)", "{1, 2, 1, 2, 1, 2}"),
        ("rep_array([$1, 2], 2, 1)", "{1, 2, 1, 2}"),
    ]);
}

#[test]
fn conversions() {
    with_samples().check_identities(&[
        ("to_vector(m)", "{1, 4, 2, 5, 3, 6}"),
        ("to_row_vector(m')", "{1, 2, 3, 4, 5, 6}"),
        ("to_array_1d(m)", "{1, 4, 2, 5, 3, 6}"),
        ("to_array_1d(to_array_2d(m))", "{1, 2, 3, 4, 5, 6}"),
        ("to_matrix(a)[ : , 2]", "{2, 4, 6}"),
        ("to_matrix({{1, 2}, {3, 4}})[2]", "{3, 4}"),
        ("(dims(to_matrix(v)), dims(to_matrix(v')))", "{4, 1, 1, 4}"),
        ("to_matrix(m, 3, two)", "{1, 5, 4, 3, 2, 6}"),
        ("to_matrix({1, 2, 3, 4, 5, 6}, 2, 3, two - 2)", "m"),
    ]);
}

#[test]
fn slices_and_joins() {
    with_samples().check_identities(&[
        ("(head(v, two), tail(v, 1), segment(v, two, 2))", "{30, 10, 20, 10, 40}"),
        ("(tail(a, 1), size(head(a, 0)))", "{5, 6, 0}"),
        ("(reverse(v), reverse(a))", "{20, 40, 10, 30, 5, 6, 3, 4, 1, 2}"),
        ("block(m, 1, 2, two, 2)", "{2, 3, 5, 6}"),
        ("dims(block(m, 1, 1, 0, 2))", "{0, 2}"),
        ("(col(m, 3), row(m, two))", "{3, 6, 4, 5, 6}"),
        ("(sub_col(m, 2, 3, 1), sub_row(m, 1, 2, two))", "{6, 2, 3}"),
        ("append_row(7, append_row(v, 8))", "{7, 30, 10, 40, 20, 8}"),
        ("append_row(m, [7, 8, 9])", "linspaced_vector(9, 1, 9)"),
        ("append_col([7, 8]', m)", "{7, 1, 2, 3, 8, 4, 5, 6}"),
        ("append_col(a[1], a[3])", "{1, 2, 5, 6}"),
        ("append_array(a, {[7, 8]})", "linspaced_vector(8, 1, 8)"),
        ("append_array(none, {v})", "v"),
    ]);
}

#[test]
fn diagonals() {
    with_samples().check_identities(&[
        ("diagonal(m)", "{1, 5}"),
        ("diag_matrix(v[ : two])", "{30, 0, 0, 10}"),
        ("add_diag(m, 1)", "{2, 2, 3, 4, 6, 6}"),
        ("add_diag(m, a[2])", "{4, 2, 3, 4, 9, 6}"),
        ("diag_pre_multiply(a[2], m)", "diag_matrix(a[2]') * m"),
        ("diag_post_multiply(m, v[ : 3])", "m * diag_matrix(v[ : 3])"),
        ("symmetrize_from_lower_tri(m[ : , : 2])", "{1, 4, 4, 5}"),
        ("symmetrize_from_lower_tri([[1i, 0], [2i, 3]])", "{1i, -2i, 2i, 3}"),
    ]);
}

#[test]
fn sorting() {
    with_samples().check_identities(&[
        ("sort_asc(v)", "{10, 20, 30, 40}"),
        ("sort_desc({1, 3, two})", "{3, 2, 1}"),
        ("sort_indices_asc(v)", "{2, 4, 1, 3}"),
        ("sort_indices_desc(v)", "{3, 1, 4, 2}"),
        ("{rank(v, 1), rank({2, 2, 1}, 2)}", "{2, 1}"),
    ]);
}

#[test]
fn sparse_matrices() {
    let dense = "matrix[3, 3] m = [[0, $1, 2], [0, 0, 0], [$3, 0, 0]];";
    With::setup(dense).check_identities(&[
        ("csr_extract(m)", "{1, 2, 3, 2, 3, 1, 1, 3, 3, 4}"),
        ("csr_to_dense_matrix(3, 3, csr_extract_w(m), csr_extract_v(m), csr_extract_u(m))", "m"),
        ("csr_matrix_times_vector(3, 3, [1, 2, 3]', {2, 3, 1}, {1, 3, 3, 4}, [$4, 5, 6]')", "m * [4, 5, 6]'"),
    ]);
}

#[test]
fn gradients() {
    with_samples().check_gradients(&[
        "[1, 2, 3, 4] * sort_desc(v)",
        "sum(square(add_diag(m, a[1]))) + sum(square(symmetrize_from_lower_tri(m[ : , : 2])))",
        "sum(square(append_row(rep_matrix(a[1]', 3), diag_pre_multiply(a[1], m))))",
        "dot_self(csr_matrix_times_vector(2, 4, m[1]', {2, 4, 1}, {1, 3, 4}, v))",
    ]);
}

#[test]
fn errors() {
    with_samples().check_rejections(&[
        ("rep_vector(1, -two)", "size -2"),
        ("zeros_array(-1)", "size -1"),
        ("uniform_simplex(0)", "size positive"),
        ("one_hot_vector(2, 3)", "position 3"),
        ("linspaced_vector(3, 2, 1)", "high low"),
        ("segment(v, 3, 3)", "3 within 4"),
        ("segment(v, 0, 1)", "position 0"),
        ("sort_asc({1, 0 / $0})", "number"),
    ]);
    with_samples().check_failures(&[
        ("head(v, 5)", "length 5 4"),
        ("tail(v, -two)", "length -2"),
        ("block(m, 2, 1, 2, 1)", "last 3 2"),
        ("sub_row(m, 1, 1, -1)", "length -1"),
        ("col(m, 4)", "index 4"),
        ("rank(v, 5)", "index 5"),
        ("to_matrix(v, 2, 3)", "6 4"),
        ("append_row(m, a[1])", "columns 3 2"),
        ("append_array(a, {v'})", "size 2 4"),
        ("add_diag(m, v)", "diagonal 2 4"),
        ("diag_post_multiply(m, v)", "4 columns 3"),
        ("symmetrize_from_lower_tri(m)", "rows 2 columns 3"),
        ("csr_to_dense_matrix(1, 2, [1]', {3}, {1, 2})", "index 3"),
        ("csr_to_dense_matrix(1, 2, [1]', {1}, {1})", "starts"),
        ("csr_to_dense_matrix(2, 2, [1]', {1}, {1, 9, 2})", "decrease"),
        ("csr_matrix_times_vector(1, 2, [1]', {1}, {1, 2}, v)", "columns 2 4"),
    ]);
}

//! Arithmetic, comparisons and matrix products.

use crate::support::{With, check_failures, check_gradients, check_identities, check_rejections, check_values};

#[test]
fn arithmetic() {
    check_values(&[
        ("{7 + 2, 7 - 2, 7 * 2, -7 %/% 2, -7 % 2, +7}", &[9.0, 5.0, 14.0, -3.0, -1.0, 7.0]),
        ("[$1, 2] + 3 - [5, 7]", &[-1.0, -2.0]),
        ("2 * [[$1, 2], [3, 4]]' / 4", &[0.5, 1.5, 1.0, 2.0]),
        ("[$1, 2] .* [3, 4] ./ [2, 8]", &[1.5, 1.0]),
        ("6 ./ -[$1, 2]'", &[-6.0, -3.0]),
        ("minus({{1, 2}, {3, 4}})", &[-1.0, -2.0, -3.0, -4.0]),
        ("{2 ^ -1, $-2 ^ $3, $0 ^ $0}", &[0.5, -8.0, 1.0]),
        ("[$2, 3] .^ [3, 2]", &[8.0, 9.0]),
        ("($1 + 2i) * (3 - 1i) / 2i", &[2.5, -2.5]),
    ]);
    check_gradients(&["$1.5 ^ $2.5", "sum([$1, $2] ./ [$3, $4] - $5 * [$6, 7])"]);
}

#[test]
fn comparisons() {
    check_values(&[
        ("{1 < 2, $2 < 2, 2 <= $2, 3 <= 2, $3 > 2, 2 > 2, 2 >= 2, $1 >= 2}", &[1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0]),
        ("{$2 == 2, 2 != 2, $2 + 1i == 2, $2 + 1i != 2}", &[1.0, 0.0, 0.0, 1.0]),
        ("{0 / $0 <= 1, 0 / $0 >= 1, 0 / $0 != 0 / $0}", &[0.0, 0.0, 1.0]),
        ("{!0, !3, logical_and(2, 0), logical_or(2, 0)}", &[1.0, 0.0, 0.0, 1.0]),
    ]);
}

#[test]
fn operators_can_be_called_by_name() {
    check_values(&[
        ("{add($7, 2), subtract($7, 2), multiply($7, 2), divide($7, 2), pow($7, 2)}", &[9.0, 5.0, 14.0, 3.5, 49.0]),
        ("{divide(7, 2), modulus(7, 2), plus(7), logical_negation(7)}", &[3.0, 1.0, 7.0, 0.0]),
        ("elt_divide(elt_multiply([$1, 2], [3, 4]), [2, 8])", &[1.5, 1.0]),
        ("transpose([[$1, 2], [3, 4]])", &[1.0, 3.0, 2.0, 4.0]),
        ("{logical_lt($1, 2), logical_lte($1, 2), logical_gt($1, 2), logical_gte($1, 2)}", &[1.0, 1.0, 0.0, 0.0]),
        ("{logical_lt($2, 2), logical_lte($2, 2), logical_gt($2, 2), logical_gte($2, 2)}", &[0.0, 1.0, 0.0, 1.0]),
        ("{logical_eq($2, 2), logical_neq($2, 2)}", &[1.0, 0.0]),
    ]);
}

#[test]
fn small_products() {
    check_values(&[
        ("[$1, 2] * [3, 4]'", &[11.0]),
        ("[$1, 2]' * [3, 4, 5]", &[3.0, 4.0, 5.0, 6.0, 8.0, 10.0]),
        ("[[$1, 2], [3, 4], [5, 6]] * [1, -2]'", &[-3.0, -5.0, -7.0]),
        ("[$1, -2] * [[1, 2, 3], [4, 5, 6]]", &[-7.0, -8.0, -9.0]),
        ("[[$1, 2], [3, 4]] * [[0, 1], [2, 0]]", &[4.0, 1.0, 8.0, 3.0]),
        ("rep_matrix($1, 2, 0) * rep_vector(1, 0)", &[0.0, 0.0]),
    ]);
    check_identities(&[("[$1 + 2i] * [3i]'", "(1 - 2i) * 3i")]);
}

#[test]
fn products_of_large_or_unknown_size() {
    let with = With::setup(
        "int two = 1 + ($1 > 0);
        matrix[3, 8] a = to_matrix(sin($1.5 * linspaced_vector(24, 1, 9)), 3, 8);
        matrix[8, 2] b = to_matrix(cos($0.5 * linspaced_vector(16, 1, 7)), 8, 2);",
    );
    with.check_identities(&[
        ("(a * b)[3, 2]", "a[3] * b[ : , 2]"),
        ("a * b[ : , 2]", "(a * b)[ : , 2]"),
        ("a[3] * b", "(a * b)[3]"),
        ("a[ : , : two] * b[ : two]", "a[ : , : 2] * b[ : 2]"),
        ("((1 + 2i) * a) * ((3 - 1i) * b)", "(5 + 5i) * (a * b)"),
    ]);
    with.check_gradients(&["sum(square(a * b))", "sum(square(a[ : , : 2] * b[1]'))"]);
}

#[test]
fn errors() {
    check_rejections(&[("1 %/% ($0 > 0)", "divided 0"), ("1 % ($0 > 0)", "divided 0")]);
    check_failures(&[
        ("2147483647 + ($1 > 0)", "2147483648 too large"),
        ("65536 * 65536", "too large"),
        ("-(-2147483647 - 1)", "too large"),
        ("(-2147483647 - 1) %/% -1", "too large"),
        ("[$1, 2] + [1, 2, 3]", "size 2 3"),
        ("[[$1, 2]] .* [[1], [2]]", "size 1 x 2"),
        ("[[$1, 2]] * [1, 2, 3]'", "columns 2 rows 3"),
        ("[$1, 2] * [1]'", "columns 2 rows 1"),
    ]);
}

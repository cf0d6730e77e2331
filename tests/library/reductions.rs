//! Functions that combine the numbers of a container.

use crate::support::{check_failures, check_gradients, check_identities, check_rejections};

/// Each is differentiable where it is evaluated.
const SMOOTH: &[(&str, &str)] = &[
    ("sum([[$1, $2], [$3, 4]])", "10"),
    ("prod([$2, $0, $4]) + prod({$1.5, $2})", "3"),
    ("min([[$3, $1], [$2, 4]])", "1"),
    ("max({$3, $5, $2})", "5"),
    ("max(-square(linspaced_vector(99, 1, 99) * $1 - 40.25))", "-0.0625"),
    ("min(square(to_matrix(linspaced_vector(99, 1, 99) * $1, 9, 11)' - 40.25))", "0.0625"),
    ("mean([$1, $2, $6])", "3"),
    ("variance([$1, $2, $6] + 1e3)", "7"),
    ("sd({$1, $2, $6})", "sqrt(7)"),
    ("cumulative_sum([$1, $2, $3]) * [1, 10, 100]'", "631"),
    ("dot_product([$1, $2], [$3, 4]')", "11"),
    ("dot_self([$1, $2])", "5"),
    ("norm1({$-3, $4})", "7"),
    ("norm2([$-3, $4])", "5"),
    ("distance([$1, $2], [$4, 6]')", "5"),
    ("squared_distance($1, $4)", "9"),
    ("log_sum_exp($1, $1)", "1 + log(2)"),
    ("log_sum_exp([$800, $801])", "800 + log1p(e())"),
    ("log_sum_exp({$-800, $-800, $-799, negative_infinity()})", "log(2 + e()) - 800"),
    ("softmax(800 + [$0, $1, $0]')[2]", "e() / (2 + e())"),
    ("log_softmax(800 + [$0, $1, $0]')[1]", "-log(2 + e())"),
    ("log_mix($0.3, $-800, $-801)", "log(0.3 + 0.7 / e()) - 800"),
    ("log_mix($0.3, $1, $2)", "log(0.3 * e() + 0.7 * exp(2))"),
    ("log_mix([$0.2, $0.8], {$1, $2})", "log(0.2 * e() + 0.8 * exp(2))"),
    ("log_mix({$0.2, 0.8}, {[$1, 2], [3, $-1]})", "log_mix(0.2, 1, 2) + log_mix(0.2, 3, -1)"),
];

#[test]
fn values_and_gradients() {
    check_identities(SMOOTH);
    check_gradients(&SMOOTH.iter().map(|row| row.0).collect::<Vec<_>>());
}

#[test]
fn ints_and_complex_numbers() {
    check_identities(&[
        ("{sum({1, 2, 4}), prod({2, 3}), min({3, -1}), max({3, -1}), min(2, 5), max(2, 5)}", "{7, 6, -1, 3, 2, 5}"),
        ("cumulative_sum({1, 2, 3})", "{1, 3, 6}"),
        ("{sum([$1 + 2i, 3i]), prod([$1 + 2i, 3i])}", "{1 + 5i, -6 + 3i}"),
        ("{dot_product([$1 + 2i], [3i]), dot_self([$1 + 2i])}", "{6 + 3i, 5}"),
    ]);
}

#[test]
fn rows_and_columns() {
    check_identities(&[
        ("rows_dot_product([[$1, 2], [3, 4]], [[5, 6], [7, 8]])", "{17, 53}"),
        ("columns_dot_product([[$1, 2], [3, 4]], [[5, 6], [7, 8]])", "{26, 44}"),
        ("rows_dot_self([$1, 2]')", "{1, 4}"),
        ("columns_dot_self([$1, 2]')", "5"),
        ("rows_dot_self([$1, 2])", "5"),
    ]);
}

#[test]
fn edge_cases() {
    check_identities(&[
        ("{sum(zeros_vector(0)), prod(zeros_vector(0)), variance({$3}), sd({$3})}", "{0, 1, 0, 0}"),
        ("{min(zeros_vector(0)), max(zeros_vector(0)), log_sum_exp(zeros_vector(0))}", "[1, -1, -1] / $0"),
        ("{log_sum_exp(rep_vector(-1 / $0, 3)), log_sum_exp({1 / $0, 1, 2})}", "[-1, 1] / $0"),
        ("size(softmax(zeros_vector(0)))", "0"),
        ("{log_mix($0, 2000, 1), log_mix($1, 1, 2000), log_mix([$0, 1], [2000, 1])}", "{1, 1, 1}"),
        ("log_mix($0.5, -1 / $0, -1 / $0)", "negative_infinity()"),
        ("quantile({4.0, 1, 2}, {0, 0.25, 0.75, 1})", "{1, 1.5, 3, 4}"),
        ("{quantile([7], 0.3), quantile(zeros_vector(0), 0.3)}", "{7, 0}"),
    ]);
}

#[test]
fn errors() {
    check_rejections(&[
        ("log_mix($1.5, 1, 2)", "proportion 1.5"),
        ("log_mix([0.5, 0.5], [1, 1 / $0])", "density finite"),
        ("quantile([1, 2], 1.5)", "probability 1.5"),
        ("squared_distance(1 / $0, 1)", "first finite"),
    ]);
    check_failures(&[
        ("mean(zeros_vector(0))", "mean empty"),
        ("sd(zeros_vector(0))", "sd empty"),
        ("max(zeros_int_array(0))", "max empty"),
        ("log_softmax(zeros_vector(0))", "empty"),
        ("sum({2147483647, 1})", "too large"),
        ("dot_product([$1, 2], [1])", "size 2 1"),
        ("distance([$1, 2], [1])", "size 2 1"),
        ("rows_dot_product([[$1, 2]], [[1]])", "size"),
        ("log_mix([$0.5, 0.5], {[1, 2, 3]})", "proportions 2 densities 3"),
    ]);
}

//! What statements and expressions mean.

use stanlift::Backend;

use crate::support::{With, model, ok, recording};

#[test]
fn loops_follow_their_bounds_and_jumps() {
    let setup = "
        real x = $0.5;
        int shrinking = 0, limit = 6, empty = 0, odd = 0, halvings = 0, pairs = 0;
        for (i in 1:limit) { limit -= 1; shrinking += 1; }
        for (i in 3:2) empty += 1;
        for (i in 1:100) { if (i % 2 == 0) continue; if (i > 14 * x) break; odd += i; }
        while (x > 0.01) { x /= 2; halvings += 1; }
        for (i in 1:4) for (j in 1:4) { if (j > i) break; pairs += 1; }";
    With::setup(setup).check_scalars(&[
        ("shrinking", 3.0),
        ("empty", 0.0),
        ("odd", 16.0),
        ("halvings", 6.0),
        ("pairs", 10.0),
    ]);
}

#[test]
fn foreach_gives_whole_elements_and_a_matrix_row_by_row() {
    let setup = "
        real digits = 0;
        vector[2] total = [0, 0]';
        for (e in [[$1, 2, 3], [4, 5, 6]]) digits = 10 * digits + e;
        for (v in {[$1, 2]', [10, 20]'}) total += v;";
    With::setup(setup).check_values(&[("digits", &[123_456.0]), ("total", &[11.0, 22.0])]);
}

#[test]
fn a_local_restarts_as_nan_on_each_trip() {
    let setup = "int fresh = 0; for (i in 1:3) { vector[2] v; fresh += is_nan(v[2]); v[2] = $1; }";
    With::setup(setup).check_scalars(&[("fresh", 3.0)]);
}

#[test]
fn functions_recurse_return_early_and_size_their_results_at_run_time() {
    let functions = "
        real power(real x, int n) { return n == 0 ? 1 : x * power(x, n - 1); }
        int first_above(vector v, real bar) { for (i in 1:size(v)) if (v[i] > bar) return i; return 0; }
        vector halves(real x) { if (x < 1) return rep_vector(x, 0); return append_row(x, halves(x / 2)); }
        real kind(int n) { return 1; }
        real kind(real x) { return 2; }";
    let with = With::functions(functions);
    with.check_values(&[
        ("power($1.5, 3)", &[3.375]),
        ("{first_above([1, 5, 9]', $4), first_above([1, 5, 9]', $40)}", &[2.0, 0.0]),
        ("halves($5)", &[5.0, 2.5, 1.25]),
        ("{kind(1), kind(1.0)}", &[1.0, 2.0]),
    ]);
    with.check_gradients(&["power($1.3, 5)", "dot_self(halves($7))", "$-2 > 0 ? sqrt($-2) : exp($0.3)"]);
}

#[test]
fn the_right_side_is_read_before_anything_is_written() {
    let setup = "
        vector[4] v = [$1, 2, 3, 4]';
        vector[4] shifted = v, reversed = v, scaled = v, repeated = v, copy = v;
        matrix[2, 2] m = [[$1, 2], [3, 4]], squared = m;
        real a = $1, b = 2;
        shifted[2:4] = shifted[1:3];
        reversed = reversed[{4, 3, 2, 1}];
        scaled = scaled / scaled[2];
        repeated[{1, 1}] += [10, 20]';
        v[1] = 9;
        squared *= squared;
        m = m';
        (a, b) = (b, a);";
    let with = With::setup(setup);
    with.check_values(&[
        ("shifted", &[1.0, 1.0, 2.0, 3.0]),
        ("reversed", &[4.0, 3.0, 2.0, 1.0]),
        ("scaled", &[0.5, 1.0, 1.5, 2.0]),
        ("repeated", &[21.0, 2.0, 3.0, 4.0]),
        ("copy", &[1.0, 2.0, 3.0, 4.0]),
        ("squared", &[7.0, 10.0, 15.0, 22.0]),
        ("m", &[1.0, 3.0, 2.0, 4.0]),
        ("(a, b)", &[2.0, 1.0]),
    ]);
    with.check_gradients(&[
        "shifted[2] * reversed[4] + scaled[1] * repeated[1] * v[1] + squared[1, 2] * m[1, 1] + a * b",
    ]);
}

#[test]
fn every_form_of_index_picks_and_is_checked() {
    let with =
        With::setup("matrix[2, 3] m = [[$1, 2, 3], [4, 5, 6]]; array[2] matrix[2, 3] a = {m, 10 * m}; int k = $1 > 0;");
    with.check_values(&[
        ("m[2]", &[4.0, 5.0, 6.0]),
        ("m[, k + 1]", &[2.0, 5.0]),
        ("m[{2, 2, 1}, 2:]", &[5.0, 6.0, 5.0, 6.0, 2.0, 3.0]),
        ("m[:k, :2]", &[1.0, 2.0]),
        ("m[1, 9:k]", &[]),
        ("a[:, 2, {3, 1}]", &[6.0, 4.0, 60.0, 40.0]),
        ("a[{2, 1}][1][2][3]", &[60.0]),
    ]);
    with.check_failures(&[
        ("m[k + 2, 1]", "m index 3 2"),
        ("m[1, k - 1]", "m index 0 3"),
        ("a[{1, 5}]", "a index 5"),
        ("m[1, 2:k + 3]", "m 2:4"),
    ]);
}

#[test]
fn literals_of_known_numbers_keep_their_order_and_their_checks() {
    let with = With::default();
    with.check_values(&[
        ("[[1, 2, 3], [4, 5, 6]]", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        ("{[[1, 2i]], [[3, 4i]]}[2]", &[3.0, 0.0, 0.0, 4.0]),
        ("{{[1, 2]', [3, 4]'}, {[5, 6]', [7, 8]'}}[2, 1]", &[5.0, 6.0]),
        ("{{1, 2}, {3.5, 4}}", &[1.0, 2.0, 3.5, 4.0]),
    ]);
    with.check_failures(&[("[[1, 2], [3], [4, 5, 6]]", "first element size 2 later 1")]);
}

#[test]
fn tuples_nest_promote_and_sit_in_arrays() {
    let setup = "
        tuple(real, tuple(int, vector[2])) nested = (1, (2, [$3, 4]'));
        array[2] tuple(real, array[2] int) list = {($0.5, {1, 2}), (6, {3, 4})};
        nested.2.2[1] *= 5;
        list[1].2[2] = 9;
        list = list[{2, 1}];";
    With::setup(setup).check_values(&[("nested", &[1.0, 2.0, 15.0, 4.0]), ("list", &[6.0, 3.0, 4.0, 0.5, 1.0, 9.0])]);
}

#[test]
fn ints_truncate_and_logic_stops_early() {
    let with = With::setup("int one = $1 > 0; array[1] int a = {5};");
    with.check_scalars(&[
        ("-7 * one %/% 2", 0.0),
        ("(-7 * one) %/% 2", -3.0),
        ("(-7 * one) % 2", -1.0),
        ("one / 2 * 3.0", 0.0),
        ("one == 0 && a[one + 5]", 0.0),
        ("one || a[one + 5]", 1.0),
    ]);
    with.check_failures(&[("2147483647 + one", "2147483648")]);
}

#[test]
fn print_shows_every_type() {
    let source = r#"generated quantities { print("a=", 1, " ", 0.25, [[1, 2], [3, 4]], {(1, 2 + 3i)}); print(""); }"#;
    for &backend in Backend::ALL {
        let (options, lines) = recording(backend);
        ok(model(source, options).constrain(&[], 0));
        assert_eq!(*lines.lock().unwrap(), ["a=1 0.25[[1,2],[3,4]][(1,(2,3))]", ""]);
    }
}

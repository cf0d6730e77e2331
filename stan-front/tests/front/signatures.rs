//! The signature pattern language.

use expect_test::expect;
use stanlift_front::signature::expand;

fn expanded(text: &str) -> String {
    expand("f", text).map_or_else(|error| error.to_string(), |signatures| signatures.join("\n"))
}

#[test]
fn a_draw_is_an_array_unless_every_argument_is_a_scalar() {
    expect![[r#"
        f(int, real) => int
        f(int, vector) => array[] int
        f(array[] int, real) => array[] int
        f(array[] int, vector) => array[] int"#]]
    .assert_eq(&expanded("(ints, real | vector) => draws(int)"));
}

#[test]
fn a_variable_keeps_its_shape_under_another_scalar() {
    expect![[r#"
        f(real, int) => complex
        f(array[,] vector, array[,,] int) => array[,] complex_vector
        f(matrix, array[,] int) => complex_matrix"#]]
    .assert_eq(&expanded("(T, int(T)) => complex(T) for T in real | array[2] vector | matrix"));
}

#[test]
fn overlapping_patterns_list_a_signature_once() {
    expect![[r#"
        f() => real
        f(int) => real
        f(real) => real"#]]
    .assert_eq(&expanded("() => real; (int | real) => real; (real) => real"));
}

#[test]
fn a_malformed_pattern_says_where() {
    let faults = ["(rael) => real", "(T) => T", "(real) => reals", "(real) real", "(T) => T for T in U"];
    expect![[r#"
        expected a type in a signature pattern, before `) => real`
        expected a `for` that binds each variable in a signature pattern, before ``
        expected a single type in a signature pattern, before ``
        expected => in a signature pattern, before `real`
        expected types without variables in a signature pattern, before ``"#]]
    .assert_eq(&faults.map(expanded).join("\n"));
}

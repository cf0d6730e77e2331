//! What each pass does, on the smallest function that shows it. The differential tests show that values are kept.

use expect_test::{Expect, expect};
use stanlift_ir::{Module, passes};

fn check(pass: &str, text: &str, expected: Expect) {
    let module: Module = text.parse().unwrap();
    let result = passes::by_name(pass).unwrap().run(module).unwrap();
    result.check_rules().unwrap();
    expected.assert_eq(&result.to_string());
}

#[test]
fn forward_sums_sends_scaled_terms_to_the_target() {
    let text = "fn f(q: real[9]) mut(target: real[1]) {
        sum = alloc real[1] fill 0.0
        for i in 9 { x = load q[i]; add_to sum[0], x }
        all = load sum[0]; half = mul all, -0.5; add_to target[0], half
    }";
    check(
        "forward-sums",
        text,
        expect![[r#"
        fn f(v0: real[9]) mut(v1: real[1]) {
          v2 = alloc real[1] fill 0.0
          for v3 in 9 {
            v4 = load v0[v3]
            v5 = mul v4, -0.5
            add_to v1[0], v5
          }
          v6 = load v2[0]
          v7 = mul v6, -0.5
          add_to v1[0], v7
        }
    "#]],
    );
}

#[test]
fn simplify_numbers_hoists_and_forwards() {
    let text = "fn f(q: real[9]) mut(target: real[1]) {
        cell = alloc real[1]
        for i in 9 {
            a = load q[0]; e = exp a; again = exp a; store cell[0], again
            x = load q[i]; stored = load cell[0]; p = mul x, stored; t = mul p, e; add_to target[0], t
        }
    }";
    check(
        "simplify",
        text,
        expect![[r#"
        fn f(v0: real[9]) mut(v1: real[1]) {
          v2 = load v0[0]
          v3 = exp v2
          for v4 in 9 {
            v5 = load v0[v4]
            v6 = mul v3, v5
            v7 = mul v3, v6
            add_to v1[0], v7
          }
        }
    "#]],
    );
}

#[test]
fn specialise_computes_each_group_once() {
    let text = "table g: int = [1, 0, 1, 1, 0, 1, 1, 1]
        table y: real = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]
        fn f(q: real[2]) mut(target: real[1]) {
            groups = table g; weights = table y
            for i in 8 { j = load groups[i]; x = load q[j]; e = exp x; w = load weights[i]; t = mul e, w; add_to target[0], t }
        }";
    check(
        "specialise",
        text,
        expect![[r#"
        table t0: real = [7.0, 29.0]

        fn f(v0: real[2]) mut(v1: real[1]) {
          v2 = table t0
          for v3 in 2 {
            v4 = load v0[v3]
            v5 = exp v4
            v6 = load v2[v3]
            v7 = mul v5, v6
            add_to v1[0], v7
          }
        }
    "#]],
    );
}

#[test]
fn differentiate_fuses_a_sum_with_its_adjoint() {
    let text = "fn f(q: real[9]) mut(target: real[1]) { for i in 9 { x = load q[i]; s = sin x; add_to target[0], s } }";
    check(
        "differentiate",
        text,
        expect![[r#"
        fn f_gradient(v0: real[9]) mut(v1: real[9]) -> real {
          for v2 in 9 {
            store v1[v2], 0.0
          }
          v3 = alloc real[1] fill 0.0
          v4 = alloc real[1] fill 1.0
          for v5 in 9 {
            v6 = load v0[v5]
            v7 = sin v6
            add_to v3[0], v7
            v8 = load v4[0]
            v9 = cos v6
            v10 = mul v8, v9
            add_to v1[v5], v10
          }
          v11 = load v3[0]
          return v11
        }
    "#]],
    );
}

#[test]
fn factor_finds_one_sum_in_two() {
    let text = "fn f(q: real[9]) mut(sums: real[2]) {
        u = load q[0]
        for i in 9 { x = load q[i]; z = mul x, u; a = mul z, z; add_to sums[0], a; b = mul z, x; add_to sums[1], b }
    }";
    check(
        "factor",
        text,
        expect![[r#"
        fn f(v0: real[9]) mut(v1: real[2]) {
          v2 = load v0[0]
          v3 = mul v2, v2
          v4 = alloc real[1] fill 0.0
          for v5 in 9 {
            v6 = load v0[v5]
            v7 = mul v6, v6
            add_to v4[0], v7
          }
          v8 = load v4[0]
          v9 = mul v3, v8
          add_to v1[0], v9
          v10 = load v4[0]
          v11 = mul v2, v10
          add_to v1[1], v11
        }
    "#]],
    );
}

#[test]
fn vectorise_calls_a_block_kernel_and_keeps_the_odd_trip() {
    let text = "fn f(q: real[9]) mut(target: real[1]) { for i in 9 { x = load q[i]; e = exp x; add_to target[0], e } }";
    check(
        "vectorise",
        text,
        expect![[r#"
        fn f(v0: real[9]) mut(v1: real[1]) {
          v2 = alloc real[8]
          for v3 in 4 {
            v4 = imul v3, 2
            v5 = load2 v0[v4]
            store v2[v4], v5
          }
          v6 = alloc real[8]
          map exp[8](v2) mut(v6)
          v7 = alloc real[2] fill 0.0
          for v8 in 4 {
            v9 = imul v8, 2
            v10 = load2 v6[v9]
            add_to v7[0], v10
          }
          v11 = load2 v7[0]
          v12 = first v11
          v13 = second v11
          v14 = add v12, v13
          add_to v1[0], v14
          v15 = load v0[8]
          v16 = exp v15
          add_to v1[0], v16
        }
    "#]],
    );
}

#[test]
fn contract_fuses_only_a_product_with_one_use() {
    let text = "fn f(q: real[2]) mut(out: real[2]) {
        x = load q[0]; y = load q[1]; once = mul x, y; a = add once, x; twice = mul y, y; b = add twice, a
        store out[0], b; store out[1], twice
    }";
    check(
        "contract",
        text,
        expect![[r#"
        fn f(v0: real[2]) mut(v1: real[2]) {
          v2 = load v0[0]
          v3 = load v0[1]
          v4 = fma v2, v3, v2
          v5 = mul v3, v3
          v6 = add v4, v5
          store v1[0], v6
          store v1[1], v5
        }
    "#]],
    );
}

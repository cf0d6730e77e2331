//! What each handler does to a small model. The end-to-end tests show that it agrees with a program edited by hand.

use expect_test::{Expect, expect};
use stanlift_ir::handlers::{self, Weights};
use stanlift_ir::{EntryError, Module, Table, passes};

/// `a` is positive and exponential, `b` is normal about it, and two observations are normal about `b`.
const MODEL: &str = r#"
table y: real = [1.0, 2.0]
fn f(q: real[2]) mut(target: real[1]) {
  a = alloc real[1]
  site latent variable a(a) at(q)[0, 1] within(0.0, inf) "" @1 {
    u = load q[0]; add_to target[0], u; x = exp u; store a[0], x
  } else {
    x = load a[0]; holds = le 0.0, x; check holds else reject "negative"
  }
  b = alloc real[1]
  site latent variable b(b) at(q)[1, 2] "" @2 { x = load q[1]; store b[0], x }
  s = site latent statement b "" @3 { x = load b[0]; m = load a[0]; z = sub x, m; yield z } else {
    drawn = alloc real[1]; at = alloc int[1] fill 0
    s = site latent observation b(drawn) if true at(at) bounded "" @3 {
      x = load b[0]; m = load a[0]; z = sub x, m; yield z
    } else {
      m = load a[0]; e = draw normal(); x = add m, e; store drawn[0], x
    }
    yield s
  }
  add_to target[0], s
  y = table y
  s = site observed statement y "" @4 { m = load b[0]; z = mul m, 3.0; yield z } else {
    sum = alloc real[1] fill 0.0
    for i in 2 {
      drawn = alloc real[1]; at = alloc int[1] fill i
      s = site observed observation y(drawn) if true at(at) "" @4 {
        x = load y[i]; m = load b[0]; z = mul m, x; yield z
      } else {
        m = load b[0]; store drawn[0], m
      }
      add_to sum[0], s
    }
    s = load sum[0]; yield s
  }
  add_to target[0], s
}"#;

fn model() -> Module {
    MODEL.parse().unwrap()
}

/// Checks that a handled module is well formed and reads back, and what it means once it is simplified.
fn check(handled: Module, expected: Expect) {
    handled.check_rules().unwrap();
    let text = handled.to_string();
    assert_eq!(text.parse::<Module>().unwrap().to_string(), text);
    let expanded = handlers::expand(handled);
    expanded.check_rules().unwrap();
    expected.assert_eq(&passes::by_name("simplify").unwrap().run(expanded).unwrap().to_string());
}

fn value(x: f64) -> [Table; 1] {
    [Table::reals([x])]
}

#[test]
fn a_site_means_its_body() {
    check(
        model(),
        expect![[r#"
        fn f(v0: real[2]) mut(v1: real[1]) {
          v2 = load v0[0]
          add_to v1[0], v2
          v3 = exp v2
          v4 = load v0[1]
          v5 = sub v4, v3
          add_to v1[0], v5
          v6 = mul v4, 3.0
          add_to v1[0], v6
        }
    "#]],
    );
}

#[test]
fn only_handlers_take_sites() {
    assert_eq!(model().verify().unwrap().entry_shape(), Err(EntryError::Sites));
    assert!(passes::all().all(|pass| pass.run(model()).is_err()));
}

#[test]
fn condition_moves_the_later_coordinates_and_keeps_the_sites() {
    let handled = handlers::condition(model(), "a", &value(4.0));
    let text = handled.to_string();
    let heads: Vec<_> = text.lines().filter(|line| line.contains("site ")).map(str::trim).collect();
    expect![[r#"
        site conditioned variable a(v2) at(v0)[0, 0] within(0.0, inf) "" @1 {
        site latent variable b(v7) at(v0)[0, 1] "" @2 {
        v10 = site latent statement b "" @3 {
        v16 = site latent observation b(v14) if true at(v15) bounded "" @3 {
        v24 = site observed statement y "" @4 {
        v31 = site observed observation y(v29) if true at(v30) "" @4 {"#]]
    .assert_eq(&heads.join("\n"));
    check(
        handled,
        expect![[r#"
        fn f(v0: real[1]) mut(v1: real[1]) {
          v2 = load v0[0]
          v3 = sub v2, 4.0
          add_to v1[0], v3
          v4 = mul v2, 3.0
          add_to v1[0], v4
        }
    "#]],
    );
}

#[test]
fn substitute_keeps_the_score_and_do_removes_it() {
    check(
        handlers::substitute(model(), "b", &value(4.0)),
        expect![[r#"
        fn f(v0: real[1]) mut(v1: real[1]) {
          v2 = load v0[0]
          add_to v1[0], v2
          v3 = exp v2
          v4 = sub 4.0, v3
          add_to v1[0], v4
          add_to v1[0], 12.0
        }
    "#]],
    );
    check(
        handlers::intervene(model(), "b", &value(4.0)),
        expect![[r#"
        fn f(v0: real[1]) mut(v1: real[1]) {
          v2 = load v0[0]
          add_to v1[0], v2
          add_to v1[0], 12.0
        }
    "#]],
    );
}

#[test]
fn replay_leaves_what_is_observed() {
    let conditioned = handlers::condition(model(), "b", &value(4.0));
    assert_eq!(handlers::replay(conditioned.clone(), "b", &value(5.0)).to_string(), conditioned.to_string());
    let [replayed, substituted] = [handlers::replay, handlers::substitute].map(|it| it(model(), "b", &value(5.0)));
    assert_eq!(replayed.to_string(), substituted.to_string());
}

#[test]
fn block_removes_a_score() {
    check(
        handlers::block(model(), "y").unwrap(),
        expect![[r#"
        fn f(v0: real[2]) mut(v1: real[1]) {
          v2 = load v0[0]
          add_to v1[0], v2
          v3 = exp v2
          v4 = load v0[1]
          v5 = sub v4, v3
          add_to v1[0], v5
        }
    "#]],
    );
}

#[test]
fn mask_and_scale_weight_each_observation() {
    let masked = handlers::mask(model(), "y", &Weights::Each(Table::reals([0.0, 1.0]))).unwrap();
    check(
        handlers::scale(masked, "y", &Weights::All(0.25)).unwrap(),
        expect![[r#"
            table t0: real = [1.0, 2.0]
            table t1: real = [0.0, 1.0]

            fn f(v0: real[2]) mut(v1: real[1]) {
              v2 = load v0[0]
              add_to v1[0], v2
              v3 = exp v2
              v4 = load v0[1]
              v5 = sub v4, v3
              add_to v1[0], v5
              v6 = table t0
              v7 = table t1
              v8 = alloc real[1] fill 0.0
              for v9 in 2 {
                v10 = load v7[v9]
                v11 = eq v10, 0.0
                v12 = not v11
                v13 = if v12 {
                  v14 = load v6[v9]
                  v15 = mul v4, v14
                  yield v15
                } else {
                  yield 0.0
                }
                add_to v8[0], v13
              }
              v16 = load v8[0]
              v17 = mul v16, 0.25
              add_to v1[0], v17
            }
        "#]],
    );
}

#[test]
fn trace_records_origins_and_scores() {
    let model: Module = MODEL.replace("target: real[1]", "records: real[+], target: real[1]").parse().unwrap();
    check(
        handlers::trace(&model, |site| site.name == "b"),
        expect![[r#"
        fn f(v0: real[2]) mut(v1: real[+], v2: real[1]) {
          v3 = load v0[0]
          add_to v2[0], v3
          v4 = exp v3
          v5 = load v0[1]
          v6 = len v1
          v7 = iadd v6, 2
          reserve v1, v7
          store v1[v6], 2.0
          v8 = iadd v6, 1
          store v1[v8], v5
          v9 = sub v5, v4
          v10 = len v1
          v11 = iadd v10, 2
          reserve v1, v11
          store v1[v10], 3.0
          v12 = iadd v10, 1
          store v1[v12], v9
          add_to v2[0], v9
        }
    "#]],
    );
}

#[test]
fn seed_draws_a_variable_after_its_causes() {
    let text = MODEL.replace("within(0.0, inf)", "within(0.0, 8.0)");
    let model: Module = text.replace("y = table y", "x = load b[0]; store target[0], x; y = table y").parse().unwrap();
    check(
        handlers::seed(&model).unwrap(),
        expect![[r#"
            fn f(v0: real[2]) mut(v1: real[1]) -> real {
              v2 = draw uniform()
              v3 = mul v2, 8.0
              v4 = draw normal()
              v5 = add v3, v4
              v6 = le 0.0, v3
              check v6 else reject
              store v1[0], v5
              return 1.0
            }
        "#]],
    );
}

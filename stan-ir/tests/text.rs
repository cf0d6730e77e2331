//! The text form reads back as it was printed, and says where it cannot.

use expect_test::expect;
use stanlift_ir::{Module, Op, Origin, Type};

/// Every instruction, as the printer writes it.
const EVERYTHING: &str = r#"table t0: real = [1.0, -0.0, NaN, -inf, 1e-300, 0xfff8000000000001]
table t1: bool = []

fn main(v0: real[3]) mut(v1: real[+]) -> real {
  v2 = table t0
  v3 = table t1
  v4 = len v1
  v5 = alloc real[4]
  v6 = alloc real[] v4 fill 0.1
  v7 = alloc int[+] 0
  reserve v7, 2
  for v8 in v4 {
    v9 = load2 v0[v8]
    add_to v5[0], v9
    store v7[1], -9223372036854775808
  }
  while {
    v10, v11 = call pair.1(true)
    yield v10
  }
  v12 = if false {
    v13 = draw gamma(inf)
    yield v13
  } else {
    v14 = load v2[0]
    v15 = pow v14, 0.5
    yield v15
  }
  if true {
    write "a \"{}\" \\ \{} {{}} é\n"(v12, 2) @7
    print
  }
  kernel cholesky[2](v5) mut(v6) "in a factor: " @3
  kernel solve_newton[](v0, v0, v0, v0) mut(v5, v6) callback(user, user_jacobian)
  pullback cholesky[2](v5) gave(v6) seeds(v2) mut(v1)
  map pow[3](v0, v2) mut(v5)
  call user(v0, v0) mut(v5)
  check true else fatal
  check false else reject "{} is bad"(v12)
  return v12
}

fn pair.1(v0: bool) -> bool, bool2 {
  v1 = pack v0, false
  return v0, v1
}

fn user(v0: real[], v1: real[]) mut(v2: real[]) {
}

fn user_jacobian(v0: real[], v1: real[]) mut(v2: real[], v3: real[]) {
}
"#;

fn parse(text: &str) -> Module {
    text.parse().unwrap()
}

#[test]
fn every_instruction_reads_back() {
    let module = parse(EVERYTHING).verify().unwrap();
    assert_eq!(module.to_string(), EVERYTHING);
    let message = module.messages.values().find(|message| message.origin == Origin(7)).unwrap();
    assert_eq!(message.pieces, ["a \"", "\" \\ {} {", "} é\n"]);
}

#[test]
fn every_op_reads_back_as_itself() {
    for op in Op::all() {
        let module = parse(&format!("fn f(x: real) {{ y = {} x }}", op.name()));
        assert!(
            matches!(module.entry().body.insts[..], [stanlift_ir::Inst::Op { op: read, .. }] if read == op),
            "{op:?}"
        );
    }
}

#[test]
fn printing_renumbers_inlines_constants_and_drops_unused_tables() {
    let module = parse(
        "table unused: int = [1]; table data: int = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10] // a comment
        fn f(n: int) { two = 2; for i in n { a = table data }; for i in two { twice = imul i, two } }",
    );
    expect![[r#"
        table t0: int = [1, 2, 3, 4, 5, 6, 7, 8, ... 2 more]

        fn f(v0: int) {
          for v1 in v0 {
            v2 = table t0
          }
          for v3 in 2 {
            v4 = imul v3, 2
          }
        }
    "#]]
    .assert_eq(&format!("{module:#}"));
}

#[test]
fn functions_get_distinct_readable_names() {
    let mut module = parse("fn a() { call b(); call c() }; fn b() {}; fn c() {}; fn d() {}");
    for (function, name) in module.functions.values_mut().zip(["log density", "f", "f", ""]) {
        function.name = name.to_owned();
    }
    let text = module.to_string();
    expect![[r#"
        fn log_density() {
          call f()
          call f.2()
        }

        fn f() {
        }

        fn f.2() {
        }

        fn _() {
        }
    "#]]
    .assert_eq(&text);
    assert_eq!(parse(&text).to_string(), text);
}

#[test]
fn result_types_are_inferred() {
    let module = parse("fn f(x: real) { p = pack x, x; c = lt p, p; n = to_int x; return c, n }");
    let results: Vec<_> = module.entry().body.yields.iter().map(|&value| module.entry().types[value]).collect();
    assert_eq!(results, [Type::BOOL2, Type::INT]);
}

#[test]
fn errors_give_their_place() {
    let too_deep = format!("fn f() {{ {}{} }}", "while {".repeat(100_000), "}".repeat(100_000));
    let texts = [
        "fn f() {\n  y = neg x\n}",
        "fn f() { y = negate 1.0 }",
        "fn f() { neg 1.0 }",
        "fn f() { y = print }",
        "fn f() { print print }",
        "fn f() { return 1; print }",
        "fn f() { write \"é }",
        "fn f() -> int { return 1.0 }",
        "fn f() {}; fn f() {}",
        "fn f(x: float) {}",
        "table t: int = [1.0]",
        "fn f() {",
        &too_deep,
    ];
    let errors = texts.map(|text| format!("{}\n", text.parse::<Module>().unwrap_err()));
    expect![[r#"
        line 2, column 11: expected a constant or the name of a value, found `x`
        line 1, column 14: expected an instruction, found `negate`
        line 1, column 10: expected 1 name for this instruction's result, found `neg`
        line 1, column 10: expected 0 names for this instruction's results, found `y`
        line 1, column 16: expected the end of the instruction, found `print`
        line 1, column 20: expected `}`, found `print`
        line 1, column 16: expected a quoted message, found `"`
        line 1, column 28: expected a `return` of the types that the function declares, found `}`
        line 1, column 15: expected a new name, found `f`
        line 1, column 9: expected a type, found `float`
        line 1, column 17: expected a constant of type int, found `1.0`
        line 1, column 9: expected `}`, found the end of the text
        line 1, column 56016: expected at most 8000 nested regions, found `{`
    "#]]
    .assert_eq(&errors.concat());
}

#[test]
fn damaged_text_is_refused_or_reads_back() {
    for (start, character) in EVERYTHING.char_indices() {
        let damaged = [&EVERYTHING[..start], &EVERYTHING[start + character.len_utf8()..]].concat();
        if let Ok(Ok(module)) = damaged.parse().map(Module::verify) {
            assert_eq!(parse(&module.to_string()).to_string(), module.to_string());
        }
    }
}

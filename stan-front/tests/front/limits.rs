//! Large programs work up to the stated limits, and are refused past them without exhausting the stack.

use stanlift_front::{
    error::Error,
    limits::{self, Limit},
    typed::StatementKind,
};

use crate::{accept, refuse};

fn on_promised_stack(test: fn()) {
    std::thread::Builder::new().stack_size(64 << 20).spawn(test).unwrap().join().unwrap();
}

fn assert_exceeds(source: &str, limit: Limit) {
    let diagnostic = refuse(source);
    assert_eq!(*diagnostic.error, Error::TooLarge(limit));
    assert!(diagnostic.to_string().contains(&limit.to_string()));
}

fn model(body: String) -> String {
    format!("model {{ real x; {body} }}")
}

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn the_deepest_program_fits_the_stack() {
    on_promised_stack(|| {
        let sum = nested("", "x", " * x", limits::DEPTH - 2 * limits::NESTING);
        let calls = nested("exp(", &sum, ")", limits::NESTING - 1);
        let program = accept(&model(nested("while (1) ", &format!("x = {calls};"), "", limits::NESTING - 1)));
        assert_eq!(program.clone().model.len(), 2);
        accept(&model(format!("{} y;", nested("tuple(array[1, 1] ", "real", ",)", limits::TYPE_DEPTH / 3))));
    });
}

#[test]
fn a_chain_of_else_if_is_flat() {
    let program = accept(&model("if (x < 1) x = 1; else ".repeat(5_000) + "x = 2;"));
    let StatementKind::If { branches, otherwise } = &program.model[1].kind else { panic!("expected an `if`") };
    assert_eq!((branches.len(), otherwise.is_some()), (5_000, true));
}

#[test]
fn deep_programs_are_refused() {
    on_promised_stack(|| {
        for (open, close) in [("", " * x"), ("-", ""), ("x ^ ", ""), ("1 ? x : ", ""), ("", "[:]"), ("", " && 1")] {
            assert_exceeds(&model(format!("x = {};", nested(open, "x", close, 20_000))), Limit::Depth);
        }
        assert_exceeds(&model(nested("", "x", ".1", 20_000) + " = 1;"), Limit::Depth);
        assert_exceeds(&model(format!("x = {};", nested("(", "x", ")", 20_000))), Limit::Nesting);
        assert_exceeds(&model(nested("if (1) ", ";", "", 20_000)), Limit::Nesting);
        assert_exceeds(&model(format!("x = {};", nested("", "1", " + 1", 20_000))), Limit::Depth);
        assert_exceeds(&model(format!("while (1) {{ {} }}", "if (x < 1) break;".repeat(20_000))), Limit::Depth);
    });
}

#[test]
fn deep_types_are_refused() {
    let (tuples, dimensions) = (nested("tuple(", "real", ",)", 65), nested("1,", "1", "", 64));
    for ty in [&tuples, &format!("array[{dimensions}] real"), &nested("array[1] tuple(", "real", ",)", 33)] {
        assert_exceeds(&model(format!("{ty} y;")), Limit::TypeDepth);
    }
    for ty in [tuples, format!("array[{}] real", ",".repeat(64))] {
        assert_exceeds(&format!("functions {{ void f({ty} y) {{}} }}"), Limit::TypeDepth);
    }
    assert_exceeds(&model(format!("print({});", nested("({", "x", "},)", 33))), Limit::TypeDepth);
}

#[test]
fn a_long_sum_of_reals_is_shallow() {
    accept(&model(format!("x = {};", nested("", "x", " + x - 1", 20_000))));
}

#[test]
fn a_function_counts_at_each_call_that_a_block_reaches() {
    let twice = |k: usize| format!("void f{}() {{ f{k}(); f{k}(); }}", k + 1);
    let functions = format!("functions {{ void f0() {{}} {} }}", (0..100).map(twice).collect::<String>());
    accept(&format!("{functions} model {{ f20(); }}"));
    assert_exceeds(&format!("{functions} model {{ f20(); f20(); }}"), Limit::Nodes);
    assert_exceeds(&format!("{functions} model {{ f100(); }}"), Limit::Nodes);

    let ring = |count: usize| {
        let functions: String = (0..count).map(|k| format!("void f{k}() {{ f{}(); }}", (k + 1) % count)).collect();
        format!("functions {{ {functions} }} model {{ f0(); }}")
    };
    accept(&ring(1_000));
    assert_exceeds(&ring(2_000), Limit::Depth);
}

#[test]
fn long_programs_are_refused() {
    assert_exceeds(&" ".repeat(limits::SOURCE_BYTES + 1), Limit::SourceBytes);
    assert_exceeds(&format!("{}#include twice.stan", " ".repeat(limits::SOURCE_BYTES - 20)), Limit::SourceBytes);
    assert_exceeds(&model("-".repeat(limits::TOKENS)), Limit::Tokens);
    assert_exceeds("#include doubling", Limit::Includes);
    assert_exceeds("#include deeper", Limit::IncludeDepth);
    let overload =
        |k: usize| format!("void f(array[{}] int a, array[{}] int b) {{}}", ",".repeat(k / 32), ",".repeat(k % 32));
    let overloads: String = (0..=limits::OVERLOADS).map(overload).collect();
    assert_exceeds(&format!("functions {{ {overloads} }}"), Limit::Overloads);
    let names: String = (0..2_001).map(|k| format!("y{k}, ")).collect();
    assert_exceeds(&model(format!("tuple({}real) {names} z;", "real, ".repeat(2_000))), Limit::Nodes);
}

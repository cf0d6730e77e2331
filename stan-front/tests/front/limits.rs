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
        let sum = nested("", "x", " + x", limits::EXPRESSION_DEPTH - limits::NESTING);
        let calls = nested("exp(", &sum, ")", limits::NESTING - 1);
        let program = accept(&model(nested("while (1) ", &format!("x = {calls};"), "", limits::NESTING - 1)));
        assert_eq!(program.clone().model.len(), 2);
        accept(&model(format!("{} y;", nested("tuple(array[1, 1] ", "real", ",)", limits::NESTING - 2))));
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
        for (open, close) in [("", " + x"), ("-", ""), ("x ^ ", ""), ("1 ? x : ", ""), ("", "[:]"), ("", " && 1")] {
            assert_exceeds(&model(format!("x = {};", nested(open, "x", close, 20_000))), Limit::ExpressionDepth);
        }
        assert_exceeds(&model(nested("", "x", ".1", 20_000) + " = 1;"), Limit::ExpressionDepth);
        assert_exceeds(&model(format!("x = {};", nested("(", "x", ")", 20_000))), Limit::Nesting);
        assert_exceeds(&model(nested("if (1) ", ";", "", 20_000)), Limit::Nesting);
        assert_exceeds(&model(format!("array[{}] real y;", nested("1,", "1", "", 32))), Limit::ArrayDimensions);
    });
}

#[test]
fn long_programs_are_refused() {
    assert_exceeds(&" ".repeat(limits::SOURCE_BYTES + 1), Limit::SourceBytes);
    assert_exceeds("#include doubling", Limit::SourceBytes);
    assert_exceeds("#include deeper", Limit::IncludeDepth);
    let overload =
        |k: usize| format!("void f(array[{}] int a, array[{}] int b) {{}}", ",".repeat(k / 32), ",".repeat(k % 32));
    let overloads: String = (0..=limits::OVERLOADS).map(overload).collect();
    assert_exceeds(&format!("functions {{ {overloads} }}"), Limit::Overloads);
    let names: String = (0..2_001).map(|k| format!("y{k}, ")).collect();
    assert_exceeds(&model(format!("tuple({}real) {names} z;", "real, ".repeat(2_000))), Limit::Nodes);
}

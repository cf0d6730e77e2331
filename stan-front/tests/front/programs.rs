//! What the typed tree holds for valid programs.

use expect_test::expect;
use stanlift_front::typed::{
    Access, Block, Call, Callee, Constraint, Expr, ExprKind, Origin, Printable, Program, SizedType, StatementKind,
};

use crate::accept;

fn list(program: &Program, values: &[Expr]) -> String {
    values.iter().map(|value| show(program, value)).collect::<Vec<_>>().join(", ")
}

fn show_callee(program: &Program, callee: &Callee) -> String {
    match callee {
        Callee::Library(name) => name.clone(),
        Callee::User(id) => format!("{}#{}", program[*id].name, id.0),
    }
}

fn show_call(program: &Program, call: &Call) -> String {
    let mark = if call.normalised { "" } else { "unnormalised " };
    format!("{mark}{}({})", show_callee(program, &call.callee), list(program, &call.arguments))
}

/// Calls and promotions in full, and other expressions as they were written.
fn show(program: &Program, value: &Expr) -> String {
    match &value.kind {
        ExprKind::Int(number) => number.to_string(),
        ExprKind::Real(number) => format!("{number:?}"),
        ExprKind::Call(call) => show_call(program, call),
        ExprKind::Function(id) => show_callee(program, &Callee::User(*id)),
        ExprKind::Promote(inner) => format!("{} as {}", show(program, inner), value.ty),
        ExprKind::Array(parts) | ExprKind::RowVector(parts) | ExprKind::Matrix(parts) => {
            format!("[{}]", list(program, parts))
        }
        _ => program.sources.text(value.span).to_owned(),
    }
}

/// Each expression with its type, in a model that has the given functions.
fn typed(functions: &str, expressions: &[&str]) -> String {
    let line = |expression: &&str| {
        let program = accept(&format!(
            "functions {{ {functions} }} data {{ array[2] int n; array[2] real r; vector[2] v; array[2] matrix[2, 2] m; }}
             model {{ print({expression}); }}"
        ));
        let StatementKind::Print(items) = &program.model[0].kind else { panic!("expected a `print`") };
        let [Printable::Value(value)] = &items[..] else { panic!("expected one value") };
        format!("{}: {}\n", show(&program, value), value.ty)
    };
    expressions.iter().map(line).collect()
}

#[test]
fn operators_become_calls_by_precedence() {
    let sources = ["1 - 2 - 3 * 4", "-2 ^ -3 ^ 4", "2 * 7 %/% 2", "1 + 2 < 3", "1 / m[1]", "[1] / m[1]", "v .^ 2"];
    expect![[r#"
        subtract(subtract(1, 2), multiply(3, 4)): int
        minus(pow(2, minus(pow(3, 4)))): real
        multiply(2, divide(7, 2)): int
        logical_lt(add(1, 2), 3): int
        divide(1 as real, m[1]): matrix
        mdivide_right([1 as real], m[1]): row_vector
        pow(v, 2): vector
    "#]]
    .assert_eq(&typed("", &sources));
}

#[test]
fn literals_promote_their_elements() {
    expect![[r#"
        [1000 as real, 0.5, 20.0]: array[] real
        []: row_vector
        [[1 as real] as complex_row_vector, [2i]]: complex_matrix
        [(1, 2.) as tuple(real, real), (1., 2) as tuple(real, real)]: array[] tuple(real, real)
        1 ? n : r: array[] real
    "#]]
    .assert_eq(&typed("", &["{1_000, .5, 2.e1}", "[]", "[[1], [2i]]", "{(1, 2.), (1., 2)}", "1 ? n : r"]));
}

#[test]
fn indices_remove_dimensions() {
    expect![[r#"
        m[1]: matrix
        m[n, 1]: array[] row_vector
        m[1, :, 2]: vector
        m[2:, 1, 1]: array[] real
        v[]: vector
        (1, (v, n)).2.2[1]: int
    "#]]
    .assert_eq(&typed("", &["m[1]", "m[n, 1]", "m[1, :, 2]", "m[2:, 1, 1]", "v[]", "(1, (v, n)).2.2[1]"]));
}

#[test]
fn a_call_takes_the_fewest_promotions() {
    let functions = "int f(real x) { return 1; } real f(complex x) { return 1; } int exp(int a, int b) { return 1; }";
    expect![[r#"
        f#0(1 as real): int
        f#1(1i): real
        exp(n): array[] real
        exp#2(1, 2): int
        unnormalised normal_lpdf(n as array[] real, 0 as real, v): real
    "#]]
    .assert_eq(&typed(functions, &["f(1)", "f(1i)", "exp(n)", "exp(1, 2)", "normal_lupdf(n | 0, v)"]));
}

#[test]
fn higher_order_calls_resolve_their_function() {
    let functions = "
        vector f(real t, vector y, real k) { return y; }
        vector f(real t, vector y, vector k) { return y; }
        array[] real g(real t, array[] real y, array[] real p, array[] real r, array[] int n) { return y; }
        real part_lpmf(array[] int y, int first, int last) { return 0; }
        real likelihood(vector theta, real k) { return 0; }
        matrix covariance(int k) { return [[k]]; }";
    let sources = [
        "ode_rk45(f, v, 0, r, 2)",
        "ode_bdf_tol(f, v, 0., r, 0.1, 0.1, 9, v)",
        "ode_rk4_fixed(g, r, 0., r, r, r, n, 9)",
        "reduce_sum(part_lupmf, n, 1)",
        "laplace_marginal(likelihood, (1,), 1, covariance, (1,))",
    ];
    expect![[r#"
        ode_rk45(f#0, v, 0 as real, r, 2 as real): array[] vector
        ode_bdf_tol(f#1, v, 0.0, r, 0.1, 0.1, 9, v): array[] vector
        ode_rk4_fixed(g#2, r, 0.0, r, r, r, n, 9): array[,] real
        unnormalised reduce_sum(part_lpmf#3, n, 1): real
        laplace_marginal(likelihood#4, (1,) as tuple(real), 1, covariance#5, (1,)): real
    "#]]
    .assert_eq(&typed(functions, &sources));
    expect![[r#"
        ode_rk4_fixed#0(1): int
    "#]]
    .assert_eq(&typed("int ode_rk4_fixed(int k) { return k; }", &["ode_rk4_fixed(1)"]));
}

#[test]
fn a_distribution_statement_resolves_its_density_and_truncation() {
    let program = accept(
        "functions { real both_lpdf(real y) { return 0; } real both_lpmf(int y) { return 0; } }
         model { 1 ~ both(); 1. ~ both(); 1. ~ normal(0., 1.) T[0, ]; 1. ~ normal(0., 1.) T[0., 2.]; }",
    );
    let lines = program.model.iter().map(|statement| {
        let StatementKind::Tilde(tilde) = &statement.kind else { panic!("expected a `~`") };
        let ends = tilde.lower.iter().chain(&tilde.upper);
        let ends =
            ends.map(|end| format!(", {} at {}", show_callee(&program, &end.cumulative), show(&program, &end.bound)));
        format!("{}{}\n", show_call(&program, &tilde.density), ends.collect::<String>())
    });
    expect![[r#"
        unnormalised both_lpmf#1(1)
        unnormalised both_lpdf#0(1.0)
        unnormalised normal_lpdf(1.0, 0.0, 1.0), normal_lccdf at 0 as real
        unnormalised normal_lpdf(1.0, 0.0, 1.0), normal_lcdf at 0.0, normal_lcdf at 2.0
    "#]]
    .assert_eq(&lines.collect::<String>());
}

#[test]
fn recursion_counts_cycles_and_function_arguments() {
    let program = accept(
        "functions {
           int odd(int k);
           int even(int n) { return odd(n); }
           int odd(int n) { return even(n) + leaf(); }
           int leaf() { return 1; }
           int caller() { return even(1); }
           vector root(vector y) { return solve_newton(root, y); }
         }",
    );
    let flags: Vec<_> = program.functions.iter().map(|function| (&*function.name, function.recursive)).collect();
    assert_eq!(flags, [("odd", true), ("even", true), ("leaf", false), ("caller", false), ("root", true)]);
}

#[test]
fn variables_know_their_origin_and_whether_they_change() {
    let program = accept("transformed data { real a = 1, b, c = c; b += a; for (k in 1:2) { int d = k; } }");
    let facts: Vec<_> = program.variables.iter().map(|it| (&*it.name, it.origin, it.assigned)).collect();
    let (global, local) = (Origin::Global(Block::TransformedData), Origin::Local(Block::TransformedData));
    let expected = [
        ("a", global, false),
        ("b", global, true),
        ("c", global, true),
        ("k", Origin::Loop, false),
        ("d", local, false),
    ];
    assert_eq!(facts, expected);
}

#[test]
fn bounds_are_promoted_inside_tuples_and_arrays() {
    let program = accept("data { tuple(int, array[2] real<upper=1>) t; }");
    let StatementKind::Declare(declaration) = &program.data[0].kind else { panic!("expected a declaration") };
    let SizedType::Tuple(fields) = &declaration.ty else { panic!("expected a tuple") };
    let SizedType::Array(_, element) = &fields[1] else { panic!("expected an array") };
    let SizedType::Real(Constraint::Bounds { lower: None, upper: Some(upper) }) = &**element else {
        panic!("no bound")
    };
    assert_eq!(show(&program, upper), "1 as real");
}

#[test]
fn integers_in_a_container_may_have_a_real_bound() {
    assert_eq!(accept("data { real T; array[2] int<upper=T> n; tuple(int<lower=0.5>,) t; }").data.len(), 3);
}

#[test]
fn adjacent_brackets_on_the_left_are_merged() {
    let program = accept("model { array[2] tuple(int, matrix[2, 2]) t; t[1].2[1][:] = [1, 2]; }");
    let StatementKind::Assign { target, .. } = &program.model[1].kind else { panic!("expected an assignment") };
    assert!(matches!(&target.path[..], [Access::Index(_), Access::Field(1), Access::Index(last)] if last.len() == 2));
}

#[test]
fn an_else_belongs_to_the_nearest_if() {
    let program = accept("model { if (1) if (0) print(1); else print(2); }");
    assert!(matches!(program.model[0].kind, StatementKind::If { otherwise: None, .. }));
}

#[test]
fn includes_are_spliced_in_however_files_were_saved() {
    for path in ["twice.stan", "\"twice.stan\"", "<twice.stan>"] {
        let program = accept(&format!("\u{feff}functions {{ // μ\r\n#include {path}\r\n}} /* * */"));
        assert_eq!(program.sources.locate(program.functions[0].span).to_string(), "twice.stan:1:6");
    }
}

#[test]
fn doubtful_code_is_accepted_with_a_warning() {
    let program = accept("model {\n  int k = 1 / 2;\n  k = k;\n  k = 1 < k < 3;\n}");
    let warnings: Vec<_> = program.warnings.iter().map(|warning| warning.render(&program.sources)).collect();
    expect![[r#"
        warning: dividing integers discards the remainder; write `%/%` if you mean that, or make one side real
         --> model.stan:2:11
          |
        2 |   int k = 1 / 2;
          |           ^^^^^
        warning: `k` is assigned to itself, which changes nothing
         --> model.stan:3:3
          |
        3 |   k = k;
          |   ^^^^^^
        warning: this compares the 0 or 1 that the first comparison gives; join two comparisons with `&&`
         --> model.stan:4:7
          |
        4 |   k = 1 < k < 3;
          |       ^^^^^^^^^"#]]
    .assert_eq(&warnings.join("\n"));
}

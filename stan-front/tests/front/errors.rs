//! The place and wording of each kind of error.

use expect_test::{Expect, expect};

use crate::refuse;

fn refusal(source: &str, expected: Expect) {
    let diagnostic = refuse(source);
    let help = diagnostic.error.help().map_or(String::new(), |help| format!("\nhelp: {help}"));
    expected.assert_eq(&format!("{}: {}{help}", diagnostic.location(), diagnostic.error));
}

#[test]
fn an_error_quotes_its_line() {
    expect![[r#"
        error: array dimensions now go before the element type
         --> model.stan:3:8
          |
        3 |   real score[N];
          |        ^^^^^^^^
          |
          = help: write `array[N] real score`"#]]
    .assert_eq(&refuse("\u{feff}data {\r\n  int N;\r\n  real score[N];\r\n}").to_string());
    expect![[r#"
        error: a `;` is missing after this
         --> model.stan:2:7
          |
        2 |   int N
          |       ^"#]]
    .assert_eq(&refuse("data {\n  int N\n  real y;\n}").to_string());
    expect![[r#"
        error: expected a statement or `}`, but the program ends here
         --> model.stan:2:10
          |
        2 |   int N;
          |         ^
          |
          = help: the `{` on line 1 is never closed"#]]
    .assert_eq(&refuse("data {\n  int N;\n").to_string());
}

#[test]
fn characters_and_includes() {
    refusal(
        "data { real μ; }",
        expect![[r#"
        model.stan:1:13: the character `μ` (U+03BC) cannot appear here
        help: names are made of the letters a to z and A to Z, digits and `_`"#]],
    );
    refusal(
        "# note",
        expect![[r#"
        model.stan:1:1: `#` no longer starts a comment
        help: start it with `//`"#]],
    );
    refusal(
        "/* note\n\n",
        expect![[r#"
        model.stan:3:1: the file ends inside the comment that starts on line 1
        help: close it with `*/`"#]],
    );
    refusal("model { print(\"a); }", expect![[r#"model.stan:1:15: this string has no closing `"` on its line"#]]);
    refusal("#include", expect!["model.stan:1:1: `#include` needs the path of a file"]);
    refusal("#include absent.stan", expect!["model.stan:1:1: cannot include `absent.stan`: entity not found"]);
    refusal("#include cycle.stan", expect!["cycle.stan:1:1: `cycle.stan` includes itself"]);
    refusal("data {\n#include faulty.stan\n}", expect!["faulty.stan:2:6: `x` is already declared, on line 1"]);
}

#[test]
fn syntax() {
    refusal("model { print([1]'[1]); }", expect!["model.stan:1:19: expected `,`, `)` or an operator, but found `[`"]);
    refusal("functions { int f()\n return 1; }", expect!["model.stan:2:2: expected `;` or `{`, but found `return`"]);
    refusal("model { real x = 1 +; }", expect!["model.stan:1:21: expected an expression, but found `;`"]);
    refusal("model { print(1 2); }", expect!["model.stan:1:17: expected `,`, `)` or an operator, but found `2`"]);
    refusal(
        "mdoel { }",
        expect!["model.stan:1:1: expected a block such as `data`, `parameters` or `model`, but found `mdoel`"],
    );
    refusal(
        "model {\n  if (1) {\n}",
        expect![[r#"
        model.stan:3:2: expected a statement or `}`, but the program ends here
        help: the `{` on line 1 is never closed"#]],
    );
    refusal("model { 1 ~ normal(0, 1)\n x = 1; }", expect!["model.stan:1:24: a `;` is missing after this"]);
    refusal(
        "model { } data { }",
        expect![[r#"
        model.stan:1:11: the `data` block cannot come after the `model` block
        help: each block comes at most once, in the order functions, data, transformed data, parameters, transformed parameters, model, generated quantities"#]],
    );
    refusal(
        "model { 1 + 2; }",
        expect!["model.stan:1:9: this expression is not a statement: its value would be unused"],
    );
    refusal(
        "model { int k = 2147483648; }",
        expect![[r#"
        model.stan:1:17: this integer is larger than 2147483647, the largest `int`
        help: add `.0` to make it a real number"#]],
    );
}

#[test]
fn removed_forms() {
    refusal(
        "data { real<lower=0> y[N, 2]; }",
        expect![[r#"
        model.stan:1:22: array dimensions now go before the element type
        help: write `array[N, 2] real<lower=0> y`"#]],
    );
    refusal(
        "functions { void f(real[,] y) { } }",
        expect![[r#"
        model.stan:1:20: array dimensions now go before the element type
        help: write `array[,] real`"#]],
    );
    refusal(
        "model { real x; x <- 1; }",
        expect![[r#"
        model.stan:1:17: `<-` no longer assigns
        help: write `=`"#]],
    );
    refusal(
        "model { increment_log_prob(1); }",
        expect![[r#"
        model.stan:1:9: `increment_log_prob` has been removed from Stan
        help: write `target += ...;`"#]],
    );
    refusal(
        "model { target += normal_log(1, 0, 1); }",
        expect![[r#"
        model.stan:1:19: `normal_log` has been removed from Stan
        help: write `normal_lpdf(y | ...)`"#]],
    );
    refusal(
        "model { target += normal_ccdf_log(1, 0, 1); }",
        expect![[r#"
        model.stan:1:19: `normal_ccdf_log` has been removed from Stan
        help: write `normal_lccdf(y | ...)`"#]],
    );
}

#[test]
fn declarations() {
    refusal("data { real lower; }", expect!["model.stan:1:13: `lower` is reserved, so it cannot be used as a name"]);
    refusal("data { real lp__; }", expect!["model.stan:1:13: `lp__` is reserved, so it cannot be used as a name"]);
    refusal("data { matrix[2] m; }", expect!["model.stan:1:8: `matrix` takes two sizes, as in `[rows, columns]`"]);
    refusal(
        "data { real[2] x; }",
        expect![[r#"
            model.stan:1:8: `real` takes no size
            help: an array of them is declared as in `array[N] real x;`"#]],
    );
    refusal(
        "data { real<lower=0, offset=1> x; }",
        expect![
            "model.stan:1:8: a constraint has `lower` and `upper`, or `offset` and `multiplier`, each at most once"
        ],
    );
    refusal("data { int<offset=1> k; }", expect!["model.stan:1:8: `int` cannot take this constraint"]);
    refusal(
        "model { real<lower=0> x; }",
        expect![[r#"
        model.stan:1:9: a local variable cannot be constrained
        help: only variables at the top level of a block other than `model` can be"#]],
    );
    refusal(
        "functions { void f(simplex x) { } }",
        expect!["model.stan:1:20: a function cannot take or return the constrained type `simplex`"],
    );
    refusal(
        "data { real x = 1; }",
        expect![[r#"
        model.stan:1:8: the `data` block holds only declarations, without values
        help: compute values in `transformed data`"#]],
    );
    refusal(
        "parameters { tuple(real, int) t; }",
        expect![[r#"
        model.stan:1:14: the `parameters` block cannot declare integers, but `t` has type `tuple(real, int)`
        help: sum a discrete unknown out of the model, as with `log_sum_exp`"#]],
    );
    refusal(
        "parameters { vector[2] a; vector[size(a)] b; }",
        expect!["model.stan:1:39: the size of a block's variable must follow from data alone, so it cannot use `a`"],
    );
    refusal(
        "data { int<lower=0.5> k; }",
        expect!["model.stan:1:18: a bound, offset or multiplier of `int` cannot have type `real`"],
    );
}

#[test]
fn expressions() {
    refusal(
        "data { real sigma; } model { print(sigam); }",
        expect![[r#"
        model.stan:1:36: no variable named `sigam` is declared here
        help: did you mean `sigma`?"#]],
    );
    refusal("model { print(exp); }", expect!["model.stan:1:15: `exp` is a function, but a value is needed here"]);
    refusal(
        "model { if (1.5) { } }",
        expect![[r#"
        model.stan:1:13: a condition must be an integer, but this has type `real`
        help: compare it, as in `x != 0`"#]],
    );
    refusal(
        "model { vector[1] v = [1]; }",
        expect![[r#"
        model.stan:1:23: the value assigned must have type `vector`, not `row_vector`
        help: transpose it with `'`"#]],
    );
    refusal(
        "model { print({1, [1]}); }",
        expect!["model.stan:1:19: this has type `row_vector`, which does not go with the `int` before it"],
    );
    refusal(
        "model { print([1][1, 1]); }",
        expect!["model.stan:1:15: too many indices: `row_vector` takes 1, but has 2 here"],
    );
    refusal("model { print((1, 2).3); }", expect!["model.stan:1:21: `tuple(int, int)` has no field `.3`"]);
    refusal(
        "model { print([1]' * [1]'); }",
        expect![[r#"
        model.stan:1:15: `*` cannot be applied to `vector` and `vector`
        help: `.*` multiplies element by element, and `dot_product` sums too"#]],
    );
}

#[test]
fn calls() {
    refusal(
        "model { print(hipot(1, 2)); }",
        expect![[r#"
        model.stan:1:15: there is no function named `hipot`
        help: did you mean `hypot`?"#]],
    );
    refusal(
        "model { 1 ~ normal_lpdf(0, 1); }",
        expect![[r#"
        model.stan:1:13: there is no distribution named `normal_lpdf`
        help: did you mean `normal`?"#]],
    );
    refusal("model { real f; print(f(1)); }", expect!["model.stan:1:23: `f` is a variable here, not a function"]);
    refusal(
        "model { 1.5 ~ poisson(1); }",
        expect![[r#"
        model.stan:1:9: `poisson_lpmf` cannot take arguments of types (real, int)
        help: it can take
        (int, real)
        (array[] int, real)
        (int, vector)
        (int, row_vector)
        (int, array[] real)
        and 3 more"#]],
    );
    refusal(
        "functions { void f(int a, real b) { } void f(real a, int b) { } } model { f(1, 1); }",
        expect![[r#"
        model.stan:1:75: several versions of `f` fit this call equally well
        help: they take
        (int, real)
        (real, int)"#]],
    );
    refusal(
        "model { real x; print(to_int(x)); }",
        expect![[r#"
        model.stan:1:23: argument 1 of `to_int` must be data, but it may depend on parameters
        help: real local variables count as parameters, and so do a function's arguments unless marked `data`"#]],
    );
    refusal(
        "model { print(normal_lpdf(1, 0, 1)); }",
        expect!["model.stan:1:15: `normal_lpdf` needs `|`, not a comma, after its first argument"],
    );
    refusal(
        "model { print(hypot(1 | 2)); }",
        expect![
            "model.stan:1:15: `hypot` is not a probability function, so its arguments are separated by commas, not `|`"
        ],
    );
    refusal(
        "functions { void f() { } } model { print(f()); }",
        expect!["model.stan:1:42: `f` returns nothing, but a value is needed here"],
    );
    refusal(
        "model { exp(1); }",
        expect!["model.stan:1:9: the result of `exp` is unused; only a `void` function's call is a statement"],
    );
    refusal(
        "model { 1 ~ poisson(1) T[1, ]; }",
        expect!["model.stan:1:26: truncation needs `poisson_lcdf`, taking (int, int)"],
    );
}

#[test]
fn higher_order_calls() {
    refusal(
        "model { print(ode_rk45(1)); }",
        expect!["model.stan:1:15: `ode_rk45` takes at least 4 arguments, but has 1 here"],
    );
    refusal(
        "functions { real f(vector y) { return 1; } } model { print(solve_newton(f, [1]')); }",
        expect![[r#"
        model.stan:1:60: `solve_newton` needs a function of the form `vector f(vector)`, which `f` is not
        help: it must be your own function, without a suffix such as `_rng` or `_lp`, and without `data` on an argument that the library computes"#]],
    );
    refusal(
        "functions { vector f(vector y) { return y; } } model { print(solve_newton(f, 1)); }",
        expect!["model.stan:1:62: argument 2 of `solve_newton` must have type `vector`, not `int`"],
    );
    refusal(
        "functions { vector g(vector y) { return y; } matrix k(int n) { return [[n]]; }\nreal f(vector y, int n) { return solve_newton(g, y)[n]; } }\nmodel { target += laplace_marginal(f, (1,), 1, k, (1,)); }",
        expect![
            "model.stan:3:36: a Laplace approximation cannot take second derivatives of `solve_newton`, which `f` calls"
        ],
    );
}

#[test]
fn places() {
    refusal(
        "model { print(normal_rng(0, 1)); }",
        expect![
            "model.stan:1:15: `normal_rng` is allowed only in `transformed data`, `generated quantities` and `_rng` functions"
        ],
    );
    refusal(
        "generated quantities { 1 ~ normal(0, 1); }",
        expect!["model.stan:1:24: `~` is allowed only in the `model` block and in `_lp` functions"],
    );
    refusal(
        "transformed data { print(target()); }",
        expect!["model.stan:1:26: `target()` is allowed only in `transformed parameters`, `model` and `_lp` functions"],
    );
    refusal(
        "model { jacobian += 1; }",
        expect![
            "model.stan:1:9: `jacobian +=` is allowed only in `transformed parameters`, `guide` and `_jacobian` functions"
        ],
    );
    refusal(
        "transformed data { print(normal_lupdf(1 | 0, 1)); }",
        expect![
            "model.stan:1:26: `normal_lupdf` is allowed only in the `model` block and in `_lpdf` and `_lpmf` functions"
        ],
    );
    refusal("model { break; }", expect!["model.stan:1:9: `break` is allowed only in a loop"]);
    refusal("model { return; }", expect!["model.stan:1:9: `return` is allowed only in a function"]);
}

#[test]
fn assignments() {
    refusal(
        "model { 1 = 2; }",
        expect!["model.stan:1:9: only a variable, a part of one, or a tuple of those can be assigned to"],
    );
    refusal(
        "data { real x; } model { x = 1; }",
        expect!["model.stan:1:26: `x` cannot be assigned to, because it belongs to the `data` block"],
    );
    refusal(
        "model { for (k in 1:2) k += 1; }",
        expect!["model.stan:1:24: `k` cannot be assigned to, because it is a loop variable"],
    );
    refusal(
        "model { vector[2] v; v[:][1] = 1; }",
        expect![[r#"
        model.stan:1:22: the left side of an assignment cannot be indexed again after a range or an array of indices
        help: put all the indices in one pair of brackets"#]],
    );
    refusal(
        "model { vector[2] v; (v[1], v[2]) = (1, 2); }",
        expect!["model.stan:1:29: this may write to the same part of `v` twice in one assignment"],
    );
    refusal(
        "model { vector[2] v; v[size(v)] = 1; }",
        expect!["model.stan:1:24: `v` is both written by this assignment and used in an index on its left side"],
    );
    refusal("model { int k; k += 0.5; }", expect!["model.stan:1:16: `+=` cannot be applied to `int` and `real`"]);
}

#[test]
fn function_definitions() {
    refusal(
        "functions { void f() { } int f() { return 1; } }",
        expect!["model.stan:1:30: `f` is already defined for these argument types"],
    );
    refusal(
        "functions { real exp(real x) { return 1; } }",
        expect!["model.stan:1:18: the library already has `exp` for these arguments"],
    );
    refusal("functions { void f(); }", expect!["model.stan:1:18: `f` is declared, but never defined"]);
    refusal(
        "functions { real f_lupdf(real y) { return 1; } }",
        expect!["model.stan:1:18: `f_lupdf` cannot be defined: it comes with `f_lpdf`"],
    );
    refusal(
        "functions { int f_lcdf(real y) { return 1; } }",
        expect!["model.stan:1:17: `f_lcdf` is a probability function, so it must return `real`"],
    );
    refusal(
        "functions { real f_lpmf(real y) { return 1; } }",
        expect!["model.stan:1:18: the first argument of `f_lpmf` must be made of integers"],
    );
    refusal(
        "functions { int f() { while (1) { if (1) break; return 1; } } }",
        expect!["model.stan:1:17: `f` can reach its end without returning a value"],
    );
    refusal(
        "functions { int f() { return; } }",
        expect!["model.stan:1:23: this function must return a value of type `int`"],
    );
    refusal(
        "functions { void f() { return 1; } }",
        expect!["model.stan:1:24: a `void` function cannot return a value"],
    );
}

//! Ops at the values where machines differ.

use stanlift::ir::{Op, Scalar, ScalarType, Signature};

use crate::{on_each_backend, parse};

/// Values at which machines differ, chosen so that `fma` is exact.
fn edges(ty: ScalarType) -> Vec<Scalar> {
    let reals = [0.0, -0.0, 1.0, -2.5, 2_f64.powi(63), -2_f64.powi(70), f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    match ty {
        ScalarType::Real => reals.map(Scalar::Real).into(),
        ScalarType::Int => [0, 1, -1, 2, 7, -7, 1 << 32, i64::MAX, i64::MIN].map(Scalar::Int).into(),
        ScalarType::Bool => [false, true].map(Scalar::Bool).into(),
    }
}

/// Runs `body`, which defines `r` from `x0`, `x1`, …, on every choice of edges, and compares it with `expected`.
fn check_on_edges(params: &[ScalarType], body: &str, expected: impl Fn(&[Scalar]) -> Scalar) {
    let mut rows = vec![Vec::new()];
    for &ty in params {
        rows = edges(ty).iter().flat_map(|&x| rows.iter().map(move |row| [row, &[x][..]].concat())).collect();
    }
    let (mut tables, mut loads) = (String::new(), String::new());
    for (k, ty) in params.iter().enumerate() {
        let column: Vec<_> = rows.iter().map(|row| row[k].to_string()).collect();
        tables += &format!("table t{k}: {ty} = [{}]\n", column.join(", "));
        loads += &format!("b = table t{k}; x{k} = load b[i]\n");
    }
    // An int is printed, since a real cannot hold every one.
    let text = format!(
        "{tables} fn f(q: real[0]) mut(out: real[0]) {{ for i in {} {{ {loads} {body}; write \"{{}}\"(r); print }} }}",
        rows.len()
    );
    let message = parse(&text).messages.values().next().unwrap().clone();
    on_each_backend(&text, |runner| {
        assert_eq!(runner.run(&[]), Ok([]));
        let printed = runner.printed();
        assert_eq!(printed.len(), rows.len());
        for (row, found) in rows.iter().zip(printed) {
            let mut wanted = String::new();
            message.render([expected(row)], &mut wanted).unwrap();
            assert_eq!(found, wanted, "`{body}` of {row:?}");
        }
    });
}

#[test]
fn each_primitive_has_its_value_at_the_edges_alone_and_in_each_lane() {
    for op in Op::all().filter(|op| !matches!(op, Op::Math(_))) {
        let (Signature::Lanewise(params, _) | Signature::Scalar(params, _)) = op.signature() else { continue };
        let list = |prefix| (0..params.len()).map(|k| format!("{prefix}{k}")).collect::<Vec<_>>().join(", ");
        let (name, expected) = (op.name(), |args: &[Scalar]| op.evaluate(args).unwrap());
        check_on_edges(params, &format!("r = {name} {}", list("x")), expected);
        if matches!(op.signature(), Signature::Lanewise(..)) {
            let other = edges(params[0])[1];
            for lane in ["first", "second"] {
                let pack = |k| match lane {
                    "first" => format!("p{k} = pack x{k}, {other}; "),
                    _ => format!("p{k} = pack {other}, x{k}; "),
                };
                let packs: String = (0..params.len()).map(pack).collect();
                check_on_edges(params, &format!("{packs} p = {name} {}; r = {lane} p", list("p")), expected);
            }
        }
    }
}

#[test]
fn a_constant_factor_or_divisor_gives_the_same_int() {
    for (op, divisor) in
        [Op::IMul, Op::IDiv, Op::IRem].into_iter().flat_map(|op| [0, -1, 1, 2, 1 << 62, -7].map(|n| (op, n)))
    {
        let body = format!("r = {} x0, {divisor}", op.name());
        check_on_edges(&[ScalarType::Int], &body, |args| op.evaluate(&[args[0], Scalar::Int(divisor)]).unwrap());
    }
}

#[test]
fn a_select_that_looks_like_an_extremum_keeps_nan_and_the_sign_of_zero() {
    type Condition = fn(f64, f64) -> bool;
    let conditions: [(&str, Condition); 5] = [
        ("c = lt a, b", |a, b| a < b),
        ("c = lt b, a", |a, b| b < a),
        ("c = le a, b", |a, b| a <= b),
        ("d = lt a, b; c = not d", |a, b| !a.lt(&b)),
        ("d = lt a, b; e = eq b, b; f = not e; c = or d, f", |a, b| a < b || b.is_nan()),
    ];
    for (condition, holds) in conditions {
        let expected = |args: &[Scalar]| {
            let [a, b] = [0, 1].map(|k| f64::from_bits(args[k].to_bits()));
            args[usize::from(!holds(a, b))]
        };
        for body in [
            format!("a = detach x0; b = detach x1; {condition}; r = select c, a, b"),
            format!("a = pack 1.0, x0; b = pack 2.0, x1; {condition}; p = select c, a, b; r = second p"),
            format!(
                "a = detach x0; b = detach x1; {condition}; u = pack a, b; v = pack b, a; p = select c, u, v; r = first p"
            ),
        ] {
            check_on_edges(&[ScalarType::Real; 2], &body, expected);
        }
    }
}

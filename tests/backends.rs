//! What random programs seldom reach, on every backend.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use stanlift::ir::{Environment, Instance, Module, Op, Scalar, ScalarType, Severity, Signature, Stop, Verified};
use stanlift::testing::executables;
use stanlift_kernels::random::Rng;

const REJECTED: Stop = Stop::Failed(Severity::Reject);
const FATAL: Stop = Stop::Failed(Severity::Fatal);

fn parse(text: &str) -> Verified {
    let module: Module = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
    module.verify().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// An instance, with an environment that records what it prints.
struct Runner {
    instance: Box<dyn Instance>,
    environment: Environment,
    printed: Arc<Mutex<Vec<String>>>,
}

impl Runner {
    fn run<const N: usize>(&mut self, input: &[f64]) -> Result<[f64; N], Stop> {
        let mut output = [f64::NAN; N];
        self.instance.run(input, &mut output, &mut self.environment).map(|_| output)
    }

    fn collect(&mut self, input: &[f64]) -> Result<Vec<f64>, Stop> {
        self.instance.collect(input, &mut self.environment)
    }

    /// The lines since it was last asked.
    fn printed(&self) -> Vec<String> {
        std::mem::take(&mut self.printed.lock().unwrap())
    }
}

fn on_each_backend(text: &str, mut check: impl FnMut(&mut Runner)) {
    for (backend, executable) in executables(&parse(text)).unwrap() {
        println!("on {backend}");
        let printed = Arc::<Mutex<Vec<String>>>::default();
        let lines = Arc::clone(&printed);
        let printer = Arc::new(move |line: &str| lines.lock().unwrap().push(line.to_owned()));
        let environment = Environment { printer, ..Environment::silent(Rng::new(1, 0)) };
        check(&mut Runner { instance: executable.instantiate().unwrap(), environment, printed });
    }
}

/// Checks that every backend observes what the interpreter, which comes first, does.
fn assert_agreement<T: PartialEq + std::fmt::Debug>(text: &str, observe: impl Fn(&mut Runner) -> Vec<T>) {
    let mut expected = None;
    on_each_backend(text, |runner| {
        let found = observe(runner);
        let Some(expected) = &expected else { return expected = Some(found) };
        assert_eq!(found.len(), expected.len());
        found.iter().zip(expected).for_each(|(found, expected)| assert_eq!(found, expected, "in {text}"));
    });
}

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
            message.render([expected(row)], &mut wanted);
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
fn division_by_a_constant_never_traps() {
    for (op, divisor) in [Op::IDiv, Op::IRem].into_iter().flat_map(|op| [0, -1, 1, 2, -7].map(|n| (op, n))) {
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

#[test]
fn a_growable_buffer_keeps_its_elements_and_gains_zeros() {
    let text = "
        fn f(q: real[1]) mut(out: real[+]) {
          x = load q[0]; n = to_int x
          stack = alloc real[+] 1 fill 0.5
          for i in n { y = to_real i; call push(y) mut(stack) }
          m = len stack; more = iadd m, 2
          reserve out, more; reserve out, 1
          for i in m { y = load stack[i]; add_to out[i], y }
        }
        fn push(y: real) mut(stack: real[+]) { n = len stack; m = iadd n, 1; reserve stack, m; add_to stack[n], y }";
    on_each_backend(text, |runner| {
        for n in [3, 20_000, 0, 5] {
            let expected = [0.5].into_iter().chain((0..n).map(f64::from)).chain([0.0; 2]).collect();
            assert_eq!(runner.collect(&[n.into()]), Ok(expected));
        }
    });
}

#[test]
fn a_buffer_of_any_length_is_filled_without_touching_its_neighbour() {
    for (fill, len) in ["0.0", "2.0", "x"].into_iter().flat_map(|fill| [1, 3, 33, 101].map(|len| (fill, len))) {
        let text = format!(
            "fn f(q: real[1]) mut(out: real[1]) {{
               x = load q[0]; n = to_int x
               a = alloc real[{len}] fill 1.0; b = alloc real[{len}] fill {fill}; c = alloc real[] n fill {fill}
               store out[0], 0.0
               for i in {len} {{
                 y = load a[i]; add_to out[0], y; y = load b[i]; add_to out[0], y; y = load c[i]; add_to out[0], y
                 store b[i], NaN; store c[i], NaN
               }}
             }}"
        );
        let len = f64::from(len);
        let expected = len * (1.0 + 2.0 * fill.parse().unwrap_or(len));
        on_each_backend(&text, |runner| assert_eq!([runner.run(&[len]), runner.run(&[len])], [Ok([expected]); 2]));
    }
}

#[test]
fn a_huge_buffer_is_refused_and_the_instance_goes_on() {
    for make in ["b = alloc real[] n fill 0.0", "b = alloc real[+] 0; reserve b, n"] {
        let text = format!(
            "table t: real = [4.0]
             fn f(q: real[1]) mut(out: real[1]) {{
               x = load q[0]; n = to_int x; {make}
               c = table t; y = load c[0]; add_to b[2], y; z = load b[2]; store out[0], z
             }}"
        );
        on_each_backend(&text, |runner| {
            for len in [Environment::MAX_ELEMENTS as f64 + 1.0, 2_f64.powi(32) + 3.0, 2_f64.powi(61) + 512.0, 1e30] {
                assert_eq!(runner.run::<1>(&[len]), Err(Stop::OutOfMemory));
                assert_eq!(runner.run(&[3.0]), Ok([4.0]));
            }
        });
    }
    let fixed = "fn f(q: real[0]) mut(out: real[0]) { b = alloc real[4000000000]; store b[3999999999], 1.0 }";
    on_each_backend(fixed, |runner| assert_eq!(runner.run::<0>(&[]), Err(Stop::OutOfMemory)));
}

/// Sums the numbers up to the input, each of which waits in a buffer of its own call.
const RECURSION: &str = "
    fn f(q: real[1]) mut(out: real[1]) { x = load q[0]; y = call sum(x); store out[0], y }
    fn sum(x: real) -> real {
      own = alloc real[2]; last = lt x, 1.0
      for i in 2 { store own[i], x }
      total = if last { yield 0.0 } else { z = sub x, 1.0; rest = call sum(z); y = load own[1]; t = add y, rest; yield t }
      return total
    }";

#[test]
fn recursion_goes_to_the_limit_and_no_further() {
    let deepest = f64::from(Environment::MAX_CALL_DEPTH - 1);
    on_each_backend(RECURSION, |runner| {
        for _ in 0..2 {
            assert_eq!(runner.run(&[deepest]), Ok([deepest * (deepest + 1.0) / 2.0]));
            assert_eq!(runner.run::<1>(&[deepest + 1.0]), Err(Stop::TooDeep));
        }
    });
}

#[test]
fn an_endless_recursion_with_large_frames_stops_on_a_small_stack() {
    let (loads, sums): (String, String) =
        (0..200).map(|k| (format!("x{k} = load q[{k}]; "), format!("add_to out[0], x{k}; "))).collect();
    let text = format!("fn f(q: real[200]) mut(out: real[1]) {{ {loads} call f(q) mut(out); {sums} }}");
    on_each_backend(&text, |runner| {
        let stop = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(256 << 10);
            thread.spawn_scoped(scope, || runner.run::<1>(&[0.0; 200])).unwrap().join().unwrap()
        });
        assert_eq!(stop, Err(Stop::TooDeep));
    });
}

#[test]
fn cancelling_ends_an_endless_loop_and_a_long_run_of_calls() {
    for endless in ["while { yield goes_on }", "if goes_on { for i in 1000000000000 { call idle() } }"] {
        let text = format!(
            "fn f(q: real[1]) mut(out: real[0]) {{ x = load q[0]; goes_on = lt 0.0, x; call idle(); print; {endless} }}
             fn idle() {{ }}"
        );
        on_each_backend(&text, |runner| {
            let cancelled = Arc::clone(&runner.environment.cancelled);
            runner.environment.printer = Arc::new(move |_| cancelled.store(true, Ordering::Relaxed));
            assert_eq!(runner.run::<0>(&[1.0]), Err(Stop::Cancelled));
            assert_eq!(runner.run::<0>(&[0.0]), Err(Stop::Cancelled));
            runner.environment = Environment::silent(Rng::new(0, 0));
            assert_eq!(runner.run(&[0.0]), Ok([]));
        });
    }
}

#[test]
fn printing_joins_the_pending_text_and_a_failure_leaves_none() {
    let text = r#"
        fn f(q: real[1]) mut(out: real[0]) {
          x = load q[0]; n = to_int x; positive = lt 0.0, x; small = lt x, 9.0
          write "{} and {}"(x, n); write ": {}"(positive)
          check positive else reject; check small else fatal
          print; print
        }"#;
    on_each_backend(text, |runner| {
        assert_eq!([-1.0, 10.0, 2.5].map(|x| runner.run(&[x])), [Err(REJECTED), Err(FATAL), Ok([])]);
        assert_eq!(runner.printed(), ["2.5 and 2: 1", ""]);
    });
}

#[test]
fn a_panic_of_the_printer_reaches_the_caller() {
    on_each_backend("fn f(q: real[0]) mut(out: real[0]) { print }", |runner| {
        runner.environment.printer = Arc::new(|_| std::panic::resume_unwind(Box::new(7)));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runner.run::<0>(&[])));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&7));
    });
}

#[test]
fn draws_come_from_the_environment() {
    let text = "
        fn f(q: real[0]) mut(out: real[3]) {
          a = draw normal(); b = draw beta(2.0, 5.0); c = draw hypergeometric(20.0, 30.0, 40.0)
          store out[0], a; store out[1], b; store out[2], c
        }";
    assert_agreement(text, |runner| (0..3).map(|_| runner.run::<3>(&[]).unwrap()).collect());
}

#[test]
fn an_index_may_be_negative_before_its_constant_is_added() {
    for shift in [1, 128, 129, 1 << 26, 1_i64 << 40] {
        let text = format!(
            "fn f(q: real[2]) mut(out: real[1]) {{
               x = load q[0]; n = to_int x; i = iadd n, {shift}; y = load q[i]; store out[0], y
             }}"
        );
        on_each_backend(&text, |runner| assert_eq!(runner.run(&[1.0 - shift as f64, 7.0]), Ok([7.0])));
    }
}

/// Integrates `integrand`, which defines `r` from `t` and the parameter `p`, over the unit interval.
fn integral(integrand: &str) -> String {
    format!(
        "table tolerance: real = [1e-6]
         table zero: real = [0.0]
         table one: real = [1.0]
         fn f(q: real[1]) mut(out: real[1]) {{
           none = alloc real[0]; jacobian = alloc real[1]; controls = table tolerance; a = table zero; b = table one
           kernel integrate_1d[0, 0](q, none, controls, a, b) mut(out, jacobian) callback(g)
         }}
         fn g(x: real[], fixed: real[]) mut(y: real[]) {{ t = load x[0]; p = load x[2]; {integrand}; store y[0], r }}"
    )
}

/// Sets `r` to that integral with the parameter `p − 1`.
const INNER_INTEGRAL: &str =
    "less = sub p, 1.0; q = alloc real[1] fill less; v = alloc real[1]; call f(q) mut(v); r = load v[0]";

#[test]
fn a_callback_may_call_its_own_solver() {
    let text = integral(&format!("last = lt p, 1.0; r = if last {{ yield t }} else {{ {INNER_INTEGRAL}; yield r }}"));
    on_each_backend(&text, |runner| {
        for depth in [0.0, 1.0] {
            approx::assert_relative_eq!(runner.run::<1>(&[depth]).unwrap()[0], 0.5, max_relative = 1e-6);
        }
    });
}

#[test]
fn each_stop_in_a_callback_passes_through_its_solver() {
    for (integrand, stop) in [
        ("check false else reject; r = 0.0", REJECTED),
        ("check false else fatal; r = 0.0", FATAL),
        ("big = alloc real[] 1000000000000; r = load big[0]", Stop::OutOfMemory),
        (INNER_INTEGRAL, Stop::TooDeep),
    ] {
        let text =
            integral(&format!("fails = lt p, 0.0; r = if fails {{ {integrand}; yield r }} else {{ yield 1.0 }}"));
        on_each_backend(&text, |runner| {
            assert_eq!(runner.run::<1>(&[-1.0]), Err(stop));
            approx::assert_relative_eq!(runner.run::<1>(&[1.0]).unwrap()[0], 1.0, max_relative = 1e-6);
        });
    }
}

#[cfg(feature = "wasm")]
mod wasm {
    use wasmparser::{Operator, Parser, Payload, Validator, WasmFeatures};

    use super::parse;

    #[test]
    fn a_model_is_valid_uses_pairs_and_holds_no_data() {
        use stanlift::{Backend, Data, Format, Function, Model};

        let source = "
            transformed data { vector[500] x = linspaced_vector(500, -1, 1); }
            parameters { real a; real b; }
            model { x ~ cauchy(a + b * x, 1); }";
        let model = Model::new(source, &Data::new(), Backend::Interp).unwrap();
        let binary = model.emit(Function::Gradient, Format::Wasm).unwrap();
        Validator::new_with_features(WasmFeatures::WASM2).validate_all(&binary).unwrap();
        let mut uses_pairs = false;
        for payload in Parser::new(0).parse_all(&binary) {
            match payload.unwrap() {
                Payload::DataSection(_) | Payload::MemorySection(_) => panic!("the memory belongs to the host"),
                Payload::CodeSectionEntry(body) => {
                    let mut operators = body.get_operators_reader().unwrap().into_iter();
                    uses_pairs |= operators.any(|operator| matches!(operator, Ok(Operator::F64x2Mul)));
                }
                _ => {}
            }
        }
        assert!(uses_pairs);
    }

    #[test]
    fn a_function_may_have_more_values_than_an_engine_allows_locals() {
        let squares = "x = mul x, x\n".repeat(51_000);
        let text = format!("fn f(q: real[1]) mut(out: real[1]) {{ x = load q[0]; {squares} store out[0], x }}");
        wasmparser::validate(&stanlift_wasm::emit(&parse(&text)).binary).unwrap();
    }
}

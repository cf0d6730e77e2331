//! Each rule refuses modules that break it, and nothing else does.

use expect_test::expect;
use stanlift_ir::{EntryError, EntryShape, Inst, Length, Module, Region, Rule, ScalarType, Type, Value};

/// The operands and callees that the examples use.
fn in_function(body: &str) -> Module {
    let text = format!(
        "table t: real = [1.0]
        fn f(x: real, n: int, read: real[2], flags: bool[2]) mut(out: real[2], any: real[], ints: int[2]) {{ {body} }}
        fn reads(a: real[3]) {{}}
        fn writes(a: real[]) mut(b: real[]) {{}}
        fn grows() mut(a: real[+]) {{}}
        fn user(x: real[], fixed: real[]) mut(y: real[]) {{}}"
    );
    text.parse().unwrap()
}

/// For the faults that the text form cannot express: `edit` gets the function's instructions and its last type.
fn edited(body: &str, edit: impl FnOnce(&mut Vec<Inst>, &mut Type)) -> Module {
    let mut module = in_function(body);
    let function = &mut module.functions[Module::ENTRY];
    edit(&mut function.body.insts, function.types.values_mut().last().unwrap());
    module
}

/// The last value that `body` defines gets the type `ty`.
fn retyped(body: &str, ty: Type) -> Module {
    edited(body, |_, last| *last = ty)
}

fn nested(depth: usize) -> Module {
    edited("c = true", |insts, _| {
        let condition = insts[0].results()[0];
        let wrap = |insts, _| vec![Inst::While { body: Region { insts, yields: [condition][..].into() } }];
        insts.extend((0..depth).fold(Vec::new(), wrap));
    })
}

fn failing_examples(rule: Rule) -> Vec<Module> {
    const LONGER: Type = Type::Buffer(ScalarType::Real, Length::Fixed(9));
    let bodies = |bodies: &[&str]| bodies.iter().map(|body| in_function(body)).collect();
    match rule {
        Rule::KnownIds => vec![
            Module::default(),
            edited("y = neg x", |insts, _| insts[0].operands_mut(|value| *value = Value::from_u32(99))),
            Module { tables: Default::default(), ..in_function("a = table t") },
            Module { messages: Default::default(), ..in_function("write \"\"") },
        ],
        Rule::DefinedOnce => vec![edited("y = neg x", |insts, _| insts.push(insts[0].clone()))],
        Rule::InScope => vec![
            in_function("for i in 2 { y = neg x }; z = neg y"),
            in_function("for i in 2 {}; return i"),
            edited("y = neg x; z = neg y", |insts, _| insts.reverse()),
        ],
        Rule::Nesting => vec![nested(Module::MAX_NESTING + 1)],
        Rule::OpSignature => bodies(&["y = add x, n", "y = exp x, x", "p = pack x, x; y = exp p", "p = pack n, n"]),
        Rule::OperandType => bodies(&[
            "y = load read[x]",
            "y = load x[0]",
            "store out[0], n",
            "if x {}",
            "for i in x {}",
            "check n else reject",
            "a = alloc real[2] fill 1",
            "map exp[2](ints) mut(out)",
            "write \"{}\"(read)",
        ]),
        Rule::ResultType => vec![retyped("y = neg x", Type::INT), retyped("y = load read[n]", Type::BOOL)],
        Rule::Yields => {
            bodies(&["for i in 2 { yield x }", "while { yield x }", "y = if true { yield x } else { yield n }"])
        }
        Rule::BufferEscape => bodies(&["return read", "a = select true, read, out", "store out[0], read"]),
        Rule::OutputBuffer => vec!["fn f() mut(x: real) {}".parse().unwrap()],
        Rule::ReadOnly => bodies(&["store read[0], x", "a = table t; add_to a[0], x", "call writes(out) mut(read)"]),
        Rule::FixedLength => vec![retyped("a = alloc real[2]", LONGER), retyped("a = alloc real[] n", LONGER)],
        Rule::TableType => vec![retyped("a = table t", LONGER)],
        Rule::ReserveGrowable => bodies(&["reserve any, 3"]),
        Rule::Pairs => bodies(&["p = load2 ints[0]", "p = load2 flags[0]"]),
        Rule::AddToReals => bodies(&["add_to ints[0], 1"]),
        Rule::CallArguments => bodies(&["call reads()", "call reads(read)", "call reads(x)", "call grows() mut(any)"]),
        Rule::NoAlias => bodies(&[
            "call writes(out) mut(out)",
            "map exp[2](out) mut(out)",
            "kernel cholesky[1](any) mut(any)",
            "pullback matmul[1, 1, 1](read, read) gave(read) seeds(read) mut(any, any)",
        ]),
        Rule::Arity => bodies(&["kernel cholesky[](read) mut(out)", "map pow[2](read) mut(out)", "y = draw gamma()"]),
        Rule::MessageHoles => bodies(&["write \"{}\"", "kernel cholesky[1](read) mut(out) \"{}\""]),
        Rule::Callback => bodies(&[
            "kernel cholesky[1](read) mut(out) callback(user)",
            "kernel solve_newton[](read, read, read, read) mut(out, any)",
            "kernel solve_newton[](read, read, read, read) mut(out, any) callback(writes)",
            "kernel solve_newton[](read, read, read, read) mut(out, any) callback(user, user)",
        ]),
        Rule::VariableLayout => {
            bodies(&["site latent variable a(any) {}", "site latent variable a(out) at(read)[1, 3] {}"])
        }
        Rule::SiteYields => bodies(&[
            "s = site latent variable a(out) { yield x }",
            "s = site observed statement y { yield x }",
            "s = site observed observation y(out) if true { yield n }",
        ]),
        Rule::PullbackExists => bodies(&["pullback sort_order[2, 0](read) gave(read) seeds(read) mut(out)"]),
    }
}

#[test]
fn each_rule_refuses_its_examples() {
    for &rule in Rule::ALL {
        for (number, module) in failing_examples(rule).into_iter().enumerate() {
            assert_eq!(module.verify().err().map(|error| error.rule), Some(rule), "example {number}");
        }
    }
}

#[test]
fn what_the_rules_allow_is_accepted() {
    for body in [
        "call reads(any); call writes(read) mut(out)",
        "a = alloc real[+] 0; call grows() mut(a); call writes(a) mut(any)",
        "kernel matmul[1, 1, 1](read, read) mut(out)",
        "kernel solve_newton[](read, read, read, read) mut(out, any) callback(user)",
        "none = alloc real[0]; pullback matmul[1, 1, 1](read, read) gave(out) seeds(none) mut(none, none)",
    ] {
        assert_eq!(in_function(body).check_rules(), Ok(()), "{body}");
    }
    assert_eq!(nested(Module::MAX_NESTING).check_rules(), Ok(()));
}

#[test]
fn an_error_names_the_value_as_the_text_form_does() {
    let error = in_function("y = add x, 1.0; store ints[0], y").verify().unwrap_err();
    expect!["`v7` in function `f` breaks the rule `operand-type`: An operand has the type that its instruction takes."]
        .assert_eq(&error.to_string());
}

#[test]
fn an_entry_point_has_a_set_shape() {
    let shape = |text: &str| text.parse::<Module>().unwrap().verify().unwrap().entry_shape();
    let growable = EntryShape { input_len: 2, output_len: None, has_result: true };
    assert_eq!(shape("fn f(q: real[2]) mut(y: real[+]) { return 1.0 }"), Ok(growable));
    assert_eq!(shape("fn f(q: real[]) mut(y: real[1]) {}"), Err(EntryError::Input));
    assert_eq!(shape("fn f(q: real[2]) mut(y: real[]) {}"), Err(EntryError::Output));
    assert_eq!(shape("fn f(q: real[2]) mut(y: real[1]) { return 1 }"), Err(EntryError::Result));
}

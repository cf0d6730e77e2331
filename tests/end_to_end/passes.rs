//! Choosing, reordering and adding passes.

#[path = "../../examples/custom_pass.rs"]
mod custom_pass;

use std::sync::Arc;

use approx::assert_relative_eq;
use expect_test::expect_file;
use stanlift::ir::Module;
use stanlift::ir::passes::{self, Pass, Pipeline};
use stanlift::{Backend, Data, Error, Function, Model, Options, Passes, PassesError};

use crate::support::{mentions, model, ok};

const REGRESSION: &str = "
    transformed data { vector[40] x = linspaced_vector(40, -1, 1); }
    parameters { real slope; }
    model { sin(x) ~ normal(slope * x, exp(slope)); for (n in 1:40) target += log_inv_logit(slope * x[n]); }";

fn with(passes: Passes, source: &str) -> Model {
    model(source, Options { passes, ..Options::default() })
}

fn stages(model: &Model, function: Function) -> String {
    let mut stages = Vec::new();
    ok(model.stages(function, |stage, _| stages.push(stage.to_owned())));
    stages.join(" ")
}

#[test]
fn passes_run_as_they_were_chosen() {
    let passes = Passes::named(["specialise", "simplify", "differentiate", "contract", "simplify"]).unwrap();
    let model = with(passes.with_after("specialise", Arc::new(custom_pass::KeepDigits)).unwrap(), REGRESSION);
    assert_eq!(
        stages(&model, Function::Gradient),
        "lower specialise keep-digits simplify differentiate contract simplify"
    );
    assert_eq!(stages(&model, Function::Constrain), "lower simplify contract simplify");
}

#[test]
fn every_order_that_is_accepted_gives_the_gradient() {
    let (density, gradient) = ok(model(REGRESSION, Backend::Interp).gradient(&[0.3]));
    let names: Vec<_> = passes::all().map(|pass| pass.name().to_owned()).collect();
    let pairs = names.iter().flat_map(|first| names.iter().map(move |second| [&first[..], second]));
    let orders = pairs.flat_map(|[a, b]| [[a, b, "differentiate"], [a, "differentiate", b], ["differentiate", a, b]]);
    let mut accepted = 0;
    for (order, passes) in orders.filter_map(|order| Some((order, Passes::named(order).ok()?))) {
        println!("{order:?}");
        let found = ok(with(passes, REGRESSION).gradient(&[0.3]));
        assert_relative_eq!([found.0, found.1[0]][..], [density, gradient[0]], max_relative = 1e-12);
        accepted += 1;
    }
    assert!(accepted > names.len());
}

#[test]
fn an_impossible_order_is_refused() {
    let refusal = |names: &str| Passes::named(names.split(' ')).err().unwrap();
    assert_eq!(refusal("simplify"), PassesError::Differentiations(0));
    assert_eq!(refusal("differentiate differentiate"), PassesError::Differentiations(2));
    assert_eq!(refusal("simplify polish differentiate"), PassesError::TooEarly("polish".to_owned()));
    assert!(mentions(&refusal("differentiate varnish").to_string(), "`varnish` polish"));
    assert!(Passes::default().with_after("varnish", Arc::new(custom_pass::KeepDigits)).is_err());
    let options = Options { passes: Passes::default().without("differentiate"), ..Options::default() };
    assert!(matches!(Model::new(REGRESSION, &Data::new(), options), Err(Error::Passes(_))));
}

#[test]
fn the_example_pass_keeps_digits() {
    let source = "parameters { real x; } model { for (n in 1:2) target += log(1 + n * x) + (exp(x) - 1); }";
    let passes = Passes::default().with_after(Passes::LOWER, Arc::new(custom_pass::KeepDigits)).unwrap();
    let (density, gradient) = ok(with(passes, source).gradient(&[1e-20]));
    assert_relative_eq!([density * 1e20, gradient[0]][..], [5.0, 5.0], max_relative = 1e-12);
    assert_eq!(ok(model(source, Backend::Interp).log_density(&[1e-20])), 0.0);
    custom_pass::main().unwrap();
}

struct Faulty(&'static str, fn(Module) -> Result<Module, String>);

impl Pass for Faulty {
    fn name(&self) -> &str {
        self.0
    }

    fn summary(&self) -> &str {
        "Goes wrong."
    }

    fn run(&self, module: Module) -> Result<Module, String> {
        self.1(module)
    }
}

#[test]
fn what_a_users_pass_makes_is_verified() {
    let reverse = |mut module: Module| {
        module.functions[Module::ENTRY].body.insts.reverse();
        Ok(module)
    };
    let widen = |_| Ok("fn f(q: real[9]) mut(target: real[1]) {}".parse().unwrap());
    for (pass, words) in [
        (Faulty("reverse", reverse), "`reverse` in-scope"),
        (Faulty("simplify", reverse), "`simplify` in-scope"),
        (Faulty("empty", |_| Ok(Module::default())), "`empty` known-ids"),
        (Faulty("widen", widen), "`widen` signature"),
        (Faulty("fussy", |_| Err("it needs a loop".to_owned())), "`fussy` needs a loop"),
    ] {
        let model = with(Passes::default().with_after(Passes::LOWER, Arc::new(pass)).unwrap(), REGRESSION);
        let message = model.emit(Function::Gradient, stanlift::Format::Ir).unwrap_err().to_string();
        assert!(mentions(&message, words), "{message}");
        assert_eq!(model.gradient(&[0.0]).unwrap_err().to_string(), message);
    }
}

#[test]
fn the_documented_passes_are_current() {
    let mut table = String::from("| Pass | Does | Order | Densities only |\n| --- | --- | --- | --- |\n");
    for pass in passes::all() {
        let order = match pass.name() {
            Passes::DIFFERENTIATE => "Exactly once",
            name if Passes::must_be_late(name) => "After `differentiate`",
            _ => "Any",
        };
        let is_shared = Pipeline::value().passes().iter().any(|other| other.name() == pass.name());
        let only = if is_shared { "no" } else { "yes" };
        table += &format!("| `{}` | {} | {order} | {only} |\n", pass.name(), pass.summary());
    }
    let (page, marker) = (include_str!("../../docs/passes.md"), "<!-- generated: passes -->\n");
    let (before, rest) = page.split_once(marker).unwrap();
    let after = &rest[rest.find("<!-- end -->").unwrap()..];
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/docs/passes.md")]
        .assert_eq(&[before, marker, &table, after].concat());
}

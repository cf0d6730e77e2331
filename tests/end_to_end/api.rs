//! The crate as its users call it.

use approx::assert_abs_diff_eq;
use stanlift::ir::Module;
use stanlift::{Backend, Data, Error, Function, Model, Program, Settings};

use crate::support::{model, ok};

const COIN: &str = "
    data { int flips; int heads; }
    parameters { real<lower=0, upper=1> p; }
    model { heads ~ binomial(flips, p); }
    generated quantities { int next = bernoulli_rng(p); }";

fn coin(program: &Program, heads: i32, backend: Backend) -> Model {
    ok(Model::bind(program, &Data::new().with("flips", 18).with("heads", heads), backend))
}

#[test]
fn one_program_samples_each_data_set_on_each_backend() {
    let (program, settings) =
        (ok(Program::new(COIN)), Settings { chains: 2, warmup: 200, draws: 500, ..Settings::default() });
    for (&backend, heads) in Backend::ALL.iter().zip([3, 9, 15]) {
        let summary = ok(coin(&program, heads, backend).sample(&settings)).summary();
        let mean = f64::from(heads + 1) / 20.0;
        assert_abs_diff_eq!(summary.get("p").unwrap().mean, mean, epsilon = 0.02);
        assert_abs_diff_eq!(summary.get("next").unwrap().mean, mean, epsilon = 0.06);
    }
}

#[test]
fn draws_depend_on_the_seed_and_not_on_the_threads() {
    let model = coin(&ok(Program::new(COIN)), 4, Backend::default());
    let draws =
        |seed, threads| ok(model.sample(&Settings { seed, threads, warmup: 30, draws: 30, ..Settings::default() }));
    assert_eq!(draws(1, 1), draws(1, 3));
    assert_ne!(draws(1, 1), draws(2, 1));
}

#[test]
fn a_program_without_parameters_runs_its_generated_quantities() {
    let model = model("generated quantities { real z = normal_rng(0, 1); }", Backend::default());
    let chains = ok(model.sample(&Settings { chains: 2, draws: 5, ..Settings::default() })).by_chain("z").unwrap();
    assert!(chains[0] != chains[1] && chains[0][0] != chains[0][1]);
}

#[test]
fn threads_share_a_model() {
    for &backend in Backend::ALL {
        let model = &model("parameters { real x; } model { target += x * x; }", backend);
        std::thread::scope(|scope| {
            for x in [1.0, 2.0, 3.0] {
                scope.spawn(move || assert_eq!(ok(model.gradient(&[x])), (x * x, vec![2.0 * x])));
            }
        });
    }
}

#[test]
fn a_slice_of_the_wrong_length_is_an_error() {
    let model = model("parameters { simplex[3] p; }", Backend::default());
    assert!(matches!(model.gradient(&[0.0]), Err(Error::Length { expected: 2, found: 1, .. })));
    assert!(matches!(model.constrain(&[], 0), Err(Error::Length { expected: 2, found: 0, .. })));
    assert!(matches!(model.unconstrain(&[0.5, 0.5]), Err(Error::Length { expected: 3, found: 2, .. })));
}

#[test]
fn the_ir_of_every_stage_reads_back_and_verifies() {
    let model = coin(&ok(Program::new(COIN)), 4, Backend::default());
    for &function in Function::ALL {
        let mut stages = Vec::new();
        ok(model.stages(function, |stage, module| {
            module.to_string().parse::<Module>().unwrap().verify().unwrap();
            stages.push(stage.to_owned());
        }));
        assert_eq!(stages[0], if function == Function::LogLikelihood { "sites" } else { "lower" });
    }
}

#[test]
fn the_longest_expression_needs_no_large_stack_of_the_caller() {
    let source = format!("parameters {{ real x; }} model {{ target += x{}; }}", " + x".repeat(5_000));
    let work = move || ok(model(&source, Backend::default()).gradient(&[1.0]));
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap();
    assert_eq!(thread.join().unwrap(), (5_001.0, vec![5_001.0]));
}

#[test]
fn nothing_is_included_unless_the_caller_supplies_it() {
    let error = Program::new("#include Cargo.toml\n").unwrap_err();
    assert!(error.to_string().contains("no files were made available"), "{error}");
}

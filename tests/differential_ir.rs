//! On random densities, every pass and backend gives the answers of the tape.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make the search longer or different.

use std::cell::Cell;
use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestCaseResult, TestRunner};
use stanlift::ir::generate::{Case, cases};
use stanlift::ir::passes::Pipeline;
use stanlift::ir::{Module, Optimise, Verified};
use stanlift::testing::{Disagreement, Reference, executables};
use stanlift_interp::{Interpreter, TapeGradient};

/// Tries `property` on random cases, and gives how many there were.
fn for_all(property: impl Fn(&Case, &Reference) -> TestCaseResult) -> usize {
    let mut config = Config { failure_persistence: None, max_shrink_iters: 20_000, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0);
    }
    let count = config.cases as usize;
    let outcome = TestRunner::new(config)
        .run(&cases(), |case| property(&case, &Reference::new(case.density(Optimise::Nothing).verify()?, &case.q)?));
    outcome.unwrap_or_else(|error| panic!("{error}"));
    count
}

fn blame(culprit: &str, module: &Module, error: impl std::fmt::Display) -> TestCaseError {
    TestCaseError::fail(format!("{culprit}: {error}\n{module:#}"))
}

/// Verifies a module, and gives what its text reads back as, which must print the same.
fn reread(stage: &str, module: &Module) -> Result<Verified, TestCaseError> {
    module.check_rules().map_err(|error| blame(stage, module, error))?;
    let text = module.to_string();
    let copy: Module = text.parse()?;
    proptest::prop_assert_eq!(copy.to_string(), text);
    Ok(copy.verify()?)
}

/// Runs the passes of `pipeline` whose bits are in `chosen`, and always `differentiate`. It interprets the result of
/// each, so as to blame the first that goes wrong, and then runs the last on every backend.
fn check_pipeline(pipeline: &Pipeline, chosen: u32, case: &Case, reference: &Reference) -> TestCaseResult {
    let mut module = case.density(Optimise::Nothing).verify()?;
    let compare = |module: &Verified, executable| match module.entry_shape().is_ok_and(|shape| shape.has_result) {
        true => reference.compare_gradient(executable),
        false => reference.compare_density(executable),
    };
    let mut stage = String::from("lowered");
    for (bit, pass) in pipeline.passes().iter().enumerate() {
        if chosen >> bit & 1 == 1 || pass.name() == "differentiate" {
            stage = format!("{stage} > {}", pass.name());
            let result = pass.run(module.into_module()).map_err(TestCaseError::fail)?;
            reread(&stage, &result)?;
            module = result.verify()?;
            compare(&module, Arc::new(Interpreter::new(module.clone())?)).map_err(|it| blame(&stage, &module, it))?;
        }
    }
    executables(&module)?.into_iter().try_for_each(|(backend, executable)| {
        compare(&module, executable).map_err(|error| blame(&format!("{stage} on {backend}"), &module, error))
    })
}

/// Bits that vary from case to case, and stay as they are while its statements shrink.
fn some_passes(case: &Case) -> u32 {
    (case.q[0].to_bits() >> 20) as u32
}

#[test]
fn gradients_agree_with_no_optimisation() {
    for_all(|case, reference| check_pipeline(&Pipeline::gradient(), 0, case, reference));
}

#[test]
fn gradients_agree_after_every_pass() {
    for_all(|case, reference| check_pipeline(&Pipeline::gradient(), u32::MAX, case, reference));
}

#[test]
fn gradients_agree_after_any_choice_of_passes() {
    for_all(|case, reference| check_pipeline(&Pipeline::gradient(), some_passes(case), case, reference));
}

#[test]
fn densities_agree_after_every_pass() {
    for_all(|case, reference| check_pipeline(&Pipeline::value(), u32::MAX, case, reference));
}

#[test]
fn densities_agree_after_any_choice_of_passes() {
    for_all(|case, reference| check_pipeline(&Pipeline::value(), some_passes(case), case, reference));
}

#[test]
fn the_tape_agrees_with_finite_differences_and_most_densities_are_finite() {
    let [finite, coordinates, compared] = [const { Cell::new(0) }; 3];
    let count = for_all(|case, reference| {
        if reference.is_finite() {
            finite.update(|n| n + 1);
            coordinates.update(|n| n + case.q.len());
            compared.set(compared.get() + reference.compare_finite_differences()?);
        }
        Ok(())
    });
    let [finite, coordinates, compared] = [finite, coordinates, compared].map(Cell::into_inner);
    println!(
        "{finite} of {count} densities are finite; {compared} of their {coordinates} derivatives were differenced"
    );
    assert!((count * 3 / 4..count).contains(&finite), "most are finite, and some reject");
    assert!(compared >= coordinates * 9 / 10);
}

#[test]
fn the_densities_reach_each_part_of_the_compiler() {
    let marks =
        [" while ", " call ", " pullback matmul", " pullback cholesky", " callback(", " reserve ", " load2 ", " map "];
    let counts = marks.map(|_| Cell::new(0));
    let total = for_all(|case, _| {
        let text = Pipeline::gradient().run(case.density(Optimise::Nothing))?.to_string();
        marks.iter().zip(&counts).for_each(|(mark, count)| count.update(|n| n + usize::from(text.contains(mark))));
        Ok(())
    });
    for (mark, count) in marks.iter().zip(counts.map(Cell::into_inner)) {
        println!("{count} of {total} gradients have `{}`", mark.trim());
        assert!(count * 100 >= total, "too few have `{mark}`");
    }
}

#[test]
fn the_builder_and_the_text_form_keep_a_density() {
    for_all(|case, reference| {
        for optimise in [Optimise::Nothing, Optimise::KeepDerivatives, Optimise::KeepValues] {
            let stage = format!("{optimise:?}");
            let density = reread(&stage, &case.density(optimise))?;
            let outcome = match optimise {
                Optimise::KeepValues => reference.compare_density(Arc::new(Interpreter::new(density.clone())?)),
                _ => reference.compare_gradient(Arc::new(TapeGradient::new(density.clone())?)),
            };
            outcome.map_err(|error| blame(&stage, &density, error))?;
        }
        Ok(())
    });
}

#[test]
fn the_comparison_notices_each_kind_of_wrong_answer() {
    let density = |body: &str| {
        let text = format!("fn f(q: real[1]) mut(target: real[1]) {{ x = load q[0]; add_to target[0], x; {body} }}");
        text.parse::<Module>().unwrap().verify().unwrap()
    };
    let reference = Reference::new(density(""), &[0.5]).unwrap();
    let compare = |body| reference.compare_gradient(Arc::new(TapeGradient::new(density(body)).unwrap()));
    assert_eq!(compare(""), Ok(()));
    assert!(matches!(compare("check false else reject"), Err(Disagreement::Ending { .. })));
    assert!(matches!(compare("print"), Err(Disagreement::Printed { .. })));
    assert!(matches!(compare("add_to target[0], 1e-8"), Err(Disagreement::Density { .. })));
    assert!(matches!(compare("add_to target[0], NaN"), Err(Disagreement::Density { .. })));
    assert!(matches!(compare("store target[0], 0.5"), Err(Disagreement::Derivative { .. })));
    let detached = Reference::new(density("y = detach x; add_to target[0], y"), &[0.5]).unwrap();
    assert!(matches!(detached.compare_finite_differences(), Err(Disagreement::Derivative { .. })));
}

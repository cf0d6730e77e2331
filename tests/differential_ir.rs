//! On random densities, every pass and backend gives the answers of the tape.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make the search longer or different.

#[path = "support/search.rs"]
mod search;

use std::cell::Cell;
use std::sync::Arc;

use proptest::test_runner::{TestCaseError, TestCaseResult};
use search::{Differences, search, some_passes};
use stanlift::ir::generate::{Case, cases};
use stanlift::ir::passes::Pipeline;
use stanlift::ir::{Module, Optimise, Verified};
use stanlift::testing::{Disagreement, Reference};
use stanlift_interp::{Interpreter, TapeGradient};

/// Tries `property` on random cases, and gives how many there were.
fn for_all(property: impl Fn(&Case, &Reference) -> TestCaseResult) -> usize {
    search(256, &cases(), |case| {
        // SAFETY: the generator keeps every access inside its buffer.
        let density = unsafe { case.density(Optimise::Nothing).verify()?.trusted() };
        property(case, &Reference::new(density, &case.q)?)
    })
}

/// What the text of a module reads back as, which must print the same.
fn reread(module: &Module) -> Result<Verified, TestCaseError> {
    let text = module.to_string();
    let copy: Module = text.parse()?;
    proptest::prop_assert_eq!(copy.to_string(), text);
    Ok(copy.verify()?)
}

/// Compares the passes whose bits are `chosen` for each case.
fn check_pipeline(pipeline: &Pipeline, chosen: impl Fn(&Case) -> u64) {
    for_all(|case, reference| {
        let module = reference.compare_pipeline(&some_passes(pipeline, chosen(case)))?;
        reread(&module).map(drop)
    });
}

/// Bits that vary from case to case, and stay as they are while its statements shrink.
fn any_bits(case: &Case) -> u64 {
    case.q[0].to_bits() >> 20
}

#[test]
fn gradients_agree_with_no_optimisation() {
    check_pipeline(&Pipeline::gradient(), |_| 0);
}

#[test]
fn gradients_agree_after_every_pass() {
    check_pipeline(&Pipeline::gradient(), |_| u64::MAX);
}

#[test]
fn gradients_agree_after_any_choice_of_passes() {
    check_pipeline(&Pipeline::gradient(), any_bits);
}

#[test]
fn densities_agree_after_every_pass() {
    check_pipeline(&Pipeline::value(), |_| u64::MAX);
}

#[test]
fn densities_agree_after_any_choice_of_passes() {
    check_pipeline(&Pipeline::value(), any_bits);
}

#[test]
fn gradients_agree_when_the_backends_check_each_access_and_compile_for_aarch64() {
    search(128, &cases(), |case| {
        let reference = Reference::new(case.density(Optimise::Nothing).verify()?, &case.q)?;
        stanlift_cranelift::emit_aarch64(&reference.compare_pipeline(&Pipeline::gradient())?)?;
        Ok(())
    });
}

#[test]
fn the_tape_agrees_with_finite_differences_and_most_densities_are_finite() {
    let differences = Differences::default();
    for_all(|case, reference| differences.compare(reference, case.q.len()));
    assert!(differences.assert_most_were_compared() > 0, "some reject");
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
            let density = reread(&case.density(optimise))?;
            let outcome = match optimise {
                Optimise::KeepValues => reference.compare_density(Arc::new(Interpreter::new(density.clone())?)),
                _ => reference.compare_gradient(Arc::new(TapeGradient::new(density.clone())?)),
            };
            outcome.map_err(|error| TestCaseError::fail(format!("{optimise:?}: {error}\n{:#}", *density)))?;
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

//! On random Stan programs, every pass and backend gives the answers of the tape.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make the search longer or different.

#[path = "support/search.rs"]
mod search;

use std::cell::Cell;

use approx::abs_diff_eq;
use proptest::prelude::{Strategy, prop_assert, prop_assert_eq, prop_oneof};
use search::{Differences, search, some_passes};
use stanlift::ir::passes::Pipeline;
use stanlift::ir::{Environment, Finding, Stop};
use stanlift::testing::programs::{Case, cases, regressions};
use stanlift::{Backend, Function, Options, Terms};
use stanlift_interp::Interpreter;
use stanlift_kernels::random::Rng;

/// Regressions, each in one of its spellings.
fn any_regressions() -> impl Strategy<Value = Case> {
    regressions().prop_map(|[loops, vectorised]| if loops.seed % 3 == 0 { vectorised } else { loops })
}

/// Compares the passes whose bits are `chosen` for each case.
fn check_pipeline(count: u32, cases: &impl Strategy<Value = Case>, pipeline: &Pipeline, chosen: fn(&Case) -> u64) {
    search(count, cases, |case| {
        case.reference()?.compare_pipeline(&some_passes(pipeline, chosen(case)))?;
        Ok(())
    });
}

/// Checks the tape's gradients, and gives the number of densities that were not finite.
fn check_differences(count: u32, cases: &impl Strategy<Value = Case>) -> usize {
    let differences = Differences::default();
    search(count, cases, |case| differences.compare(&case.reference()?, case.model(Backend::Interp)?.dim()));
    differences.assert_most_were_compared()
}

#[test]
fn gradients_agree_with_no_optimisation() {
    check_pipeline(64, &cases(), &Pipeline::gradient(), |_| 0);
}

#[test]
fn gradients_agree_after_every_pass() {
    check_pipeline(128, &cases(), &Pipeline::gradient(), |_| u64::MAX);
}

#[test]
fn gradients_agree_after_any_choice_of_passes() {
    check_pipeline(64, &cases(), &Pipeline::gradient(), |case| case.seed);
}

#[test]
fn densities_agree_after_every_pass() {
    check_pipeline(64, &cases(), &Pipeline::value(), |_| u64::MAX);
}

#[test]
fn the_tape_agrees_with_finite_differences_and_most_densities_are_finite() {
    assert!(check_differences(256, &cases()) > 0, "some reject");
    assert!(check_differences(64, &any_regressions()) > 0, "some regressions reject");
}

#[test]
fn the_programs_use_each_part_of_the_language() {
    let marks = [
        "while (",
        "break;",
        "continue;",
        "return total + (depth",
        "reject(",
        " T[",
        "_lp(",
        "_lupdf(",
        "_jacobian(",
        "tuple(",
        "complex ",
        "simplex[",
        "cholesky_decompose(",
        "[2:]",
    ];
    let counts = marks.map(|_| Cell::new(0));
    let total = search(512, &cases(), |case| {
        marks
            .iter()
            .zip(&counts)
            .for_each(|(mark, count)| count.update(|n| n + usize::from(case.source.contains(mark))));
        Ok(())
    });
    for (mark, count) in marks.iter().zip(counts.map(Cell::into_inner)) {
        println!("{count} of {total} programs have `{mark}`");
        assert!(count * 100 >= total, "too few have `{mark}`");
    }
}

#[test]
fn regressions_agree_after_every_pass_and_each_rewrite_of_the_specialiser_fires() {
    let names = ["summed", "merged", "shared", "collapsed", "split", "multiplied", "unspecialised", "lifted"];
    let position = |finding| match finding {
        Finding::Summed { .. } => Some(0),
        Finding::Merged { .. } => Some(1),
        Finding::Shared { .. } => Some(2),
        Finding::Collapsed { .. } => Some(3),
        Finding::Split { .. } => Some(4),
        Finding::Multiplied { .. } => Some(5),
        Finding::Unspecialised(_) => Some(6),
        Finding::Lifted { .. } => Some(7),
        Finding::Vectorised | Finding::Unvectorised(_) => None,
    };
    let counts = names.map(|_| Cell::new(0));
    let total = search(128, &any_regressions(), |case| {
        let module = case.reference()?.compare_pipeline(&Pipeline::gradient())?;
        for (k, count) in counts.iter().enumerate() {
            count.update(|n| n + usize::from(module.remarks.iter().any(|it| position(it.finding) == Some(k))));
        }
        Ok(())
    });
    for (name, count) in names.iter().zip(counts.map(Cell::into_inner)) {
        println!("{count} of {total} regressions have a loop that was {name}");
        assert!(count * 128 >= total, "too few were {name}");
    }
}

#[test]
fn regressions_agree_after_any_choice_of_passes() {
    check_pipeline(64, &any_regressions(), &Pipeline::gradient(), |case| case.seed);
}

#[test]
fn a_regression_has_one_density_however_it_is_spelt() {
    let options = Options { terms: Terms { constants: true, jacobian: true }, ..Options::default() };
    search(64, &regressions(), |spellings| {
        let mut answers = Vec::new();
        for case in spellings {
            let model = case.model(options.clone())?;
            // Weights are vectorised as a formula, which is NaN where a density would reject.
            let answer = model.gradient(&case.point(&model)).ok().filter(|(density, _)| density.is_finite());
            answers.push(answer.map_or(Vec::new(), |(density, gradient)| [vec![density], gradient].concat()));
        }
        let scale = answers[0].iter().fold(1.0, |scale, x| x.abs().max(scale));
        prop_assert_eq!(answers[0].len(), answers[1].len());
        for (&loops, &vectorised) in answers[0].iter().zip(&answers[1]) {
            prop_assert!(abs_diff_eq!(loops, vectorised, epsilon = 1e-8 * scale), "{loops} is not {vectorised}");
        }
        Ok(())
    });
}

/// The case with one slip, in its program or its data, of a kind that takes an index out of range.
fn with_a_slip(mut case: Case) -> Case {
    const SLIPS: &[(&str, &str)] = &[
        (" in 1:", " in 0:"),
        (" in 1:", " in 1:1 + "),
        (" in 2:", " in 1:"),
        (" + 1)", " + 2)"),
        (" + 1 - ", " - "),
        (" - 1, 1)", " - 1, 0)"),
        (" : N)", " : 500)"),
        (" : K)", " : -K)"),
        (" : J)", " : J + 1)"),
        (" : D)", " : 0)"),
        ("[2:]", "[1:]"),
        (", 1,", ", 0,"),
        (", 2]", ", 500]"),
    ];
    let text = format!("{}\0{}", case.source, case.data);
    let slips: Vec<_> = SLIPS.iter().flat_map(|&(old, new)| text.match_indices(old).map(move |it| (it, new))).collect();
    if let Some(&((start, old), new)) = slips.get((case.seed % slips.len().max(1) as u64) as usize) {
        let slipped = [&text[..start], new, &text[start + old.len()..]].concat();
        (case.source, case.data) = slipped.split_once('\0').map(|(source, data)| (source.into(), data.into())).unwrap();
    }
    case
}

#[test]
fn an_index_out_of_range_is_caught_by_a_check_after_every_pass() {
    let failed = Cell::new(0);
    let total = search(256, &prop_oneof![4 => cases(), 1 => any_regressions()].prop_map(with_a_slip), |case| {
        let Ok(model) = case.model(Backend::Interp) else { return Ok(()) };
        let (point, mut endings) = (case.point(&model), Vec::new());
        model.stages(Function::Gradient, |stage, module| {
            let interpreter = Interpreter::new(module.clone().verify().unwrap()).unwrap();
            let ending = interpreter.collect(&point, &mut Environment::silent(Rng::new(0, 0))).err().map(Stop::from);
            endings.push((stage.to_owned(), ending));
        })?;
        let fails = endings[0].1.is_some();
        failed.update(|n| n + usize::from(fails));
        let agrees = |&(_, ending): &(_, Option<Stop>)| ending.is_some() == fails && ending != Some(Stop::Malformed);
        prop_assert!(endings.iter().all(agrees), "{endings:?}");
        Ok(())
    });
    println!("{} of {total} programs with a slip failed a check", failed.get());
    assert!(failed.get() * 5 >= total);
}

#[test]
fn a_chain_of_branches_in_each_row_compiles_to_little_code() {
    let links = [
        "if (k * x[n] * a > 1) total = sin(total + a);",
        "if (sin(k * x[n] * a) > total) total = sin(k * x[n] * a);",
        "total = (k * a > x[n] ? sin(total) : 1) + (k * a > 2 * x[n] ? cos(total) : 0);",
    ];
    for link in links {
        let source = format!(
            "data {{ vector[3] x; }} parameters {{ real a; }}
            model {{ for (n in 1:3) {{ real total = a * x[n]; for (k in 1:40) {link} target += total; }} }}"
        );
        let case = Case { source, data: r#"{"x": [0.3, -1.1, 0.7]}"#.into(), seed: 0 };
        let module = case.reference().unwrap().compare_pipeline(&Pipeline::gradient()).unwrap();
        assert!(module.to_string().lines().count() < 5000, "{link}");
    }
}

//! Whole runs: their answers, their reproducibility and how they end.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use expect_test::expect;
use stanlift_sampler::{Chain, ChainDraws, Draws, Error, Fatal, Settings, Warning, sample, sample_into};

use crate::densities::{brief, model, normals, standard_normal};

#[test]
fn recovers_normals_of_very_different_scales() {
    let moments = [(0.0, 1.0), (5e4, 1e3), (-3.0, 1e-4)];
    let draws = sample(&normals(&moments), &Settings::default()).unwrap();
    let summary = draws.summary();
    for (i, (mean, sd)) in moments.into_iter().enumerate() {
        let row = &summary.rows()[i + 1];
        assert_abs_diff_eq!(row.mean, mean, epsilon = 4.0 * row.mcse);
        assert_relative_eq!(row.sd, sd, max_relative = 0.06);
        assert!(row.ess_bulk > 2000.0 && row.r_hat < 1.01, "{row:?}");
        assert_relative_eq!(draws.chains()[0].adaptation().inverse_metric[i], sd * sd, max_relative = 0.05);
    }
    // Kinetic energy has mean one half per dimension.
    let kinetic: f64 = draws.chains()[0].stats().iter().map(|stats| stats.energy + stats.log_density).sum();
    assert_abs_diff_eq!(kinetic / 1000.0, 1.5, epsilon = 0.2);
}

#[test]
fn recovers_a_skewed_density() {
    // The log of a standard exponential.
    let gumbel = model(1, |x, gradient| {
        gradient[0] = 1.0 - x[0].exp();
        Ok(x[0] - x[0].exp())
    });
    let summary = sample(&gumbel, &Settings::default()).unwrap().summary();
    let row = summary.get("x[1]").unwrap();
    assert_abs_diff_eq!(row.mean, -std::f64::consts::EULER_GAMMA, epsilon = 4.0 * row.mcse);
    assert_abs_diff_eq!(row.median, 2f64.ln().ln(), epsilon = 0.12);
}

#[test]
fn a_selection_narrows_the_warmup_too() {
    let draws = sample(&model(3, standard_normal), &Settings { save_warmup: true, ..brief() }).unwrap();
    let first_row = |draws: &Draws| draws.chains()[0].warmup().unwrap().rows().next().unwrap().to_vec();
    assert_eq!(first_row(&draws.select(&["x[2]"]).unwrap()), first_row(&draws)[1..2]);
}

#[test]
fn draws_that_memory_cannot_hold_are_refused() {
    let error =
        sample(&model(3, standard_normal), &Settings { draws: 2_000_000_000, ..Settings::default() }).unwrap_err();
    assert_eq!(error.to_string(), "the draws would take 640.0 GB of memory, which is more than the limit of 64 GB");
}

#[test]
fn draws_depend_on_seed_and_chain_but_not_on_threads() {
    let run = |threads, seed| sample(&model(3, standard_normal), &Settings { threads, seed, ..brief() }).unwrap();
    let draws = run(1, 7);
    assert_eq!(draws, run(3, 7));
    assert_eq!(draws, run(16, 7));
    assert_ne!(draws.get("x.1"), run(1, 8).get("x.1"));
    let chains = draws.by_chain("x[1]").unwrap();
    assert_ne!(chains[0], chains[1]);
}

#[test]
fn a_chain_stepped_by_hand_matches_the_run() {
    let model = model(2, standard_normal);
    let mut chain = Chain::new(&model, &brief(), 2).unwrap();
    while chain.warmup_left() > 0 {
        chain.step().unwrap();
    }
    for row in sample(&model, &brief()).unwrap().chains()[2].rows() {
        chain.step().unwrap();
        assert_eq!(chain.output().unwrap().values, row);
    }
}

#[test]
fn tiny_runs_are_sampled_and_summarised() {
    for (warmup, draws) in [(0, 0), (0, 5), (1, 1), (2, 3), (3, 4), (10, 0)] {
        let fit = sample(&model(2, standard_normal), &Settings { warmup, draws, ..brief() }).unwrap();
        assert_eq!(fit.get("x[2]").unwrap().len(), 4 * draws);
        assert!(fit.summary().to_string().contains("x[2]"));
    }
}

#[test]
fn a_model_without_parameters_only_generates() {
    let model = model(0, |_, _| Err(Fatal("the density is not needed".into()).into()));
    let draws = sample(&model, &Settings { chains: 2, draws: 3, ..Settings::default() }).unwrap();
    assert_eq!(draws.get("tick").unwrap(), [1.0, 2.0, 3.0, 101.0, 102.0, 103.0]);
    assert_eq!(draws.summary().warnings(), []);
}

#[test]
fn rejected_generated_quantities_keep_their_draw() {
    let mut model = model(1, standard_normal);
    model.rejects_tick = |tick| tick % 10 == 3;
    let draws = sample(&model, &brief()).unwrap();
    assert_eq!(draws.get("tick").unwrap().iter().filter(|tick| tick.is_nan()).count(), 8);
    let expected = Warning::Rejections { count: 8, total: 80, first_message: "tick 3 is unlucky".into() };
    assert_eq!(draws.summary().warnings().last(), Some(&expected));
}

#[test]
fn cancelling_keeps_the_finished_draws_and_one_thread_spawns_none() {
    let caller = thread::current().id();
    let mut sinks = vec![ChainDraws::default(); 4];
    let outcome = sample_into(&model(1, standard_normal), &Settings { threads: 1, ..brief() }, &mut sinks, |at| {
        assert_eq!(thread::current().id(), caller);
        if at.chain == 1 && at.done == at.warmup + 5 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert!(matches!(outcome, Err(Error::Cancelled)));
    assert_eq!(sinks.iter().map(|sink| sink.stats().len()).collect::<Vec<_>>(), [20, 5, 0, 0]);
}

#[test]
fn a_fatal_error_ends_the_run_with_its_message() {
    let calls = AtomicUsize::new(0);
    let model = model(1, |x, gradient| match calls.fetch_add(1, Ordering::Relaxed) {
        3000 => Err(Fatal("index 4 is out of range".into()).into()),
        _ => standard_normal(x, gradient),
    });
    let message = sample(&model, &Settings { threads: 2, ..Settings::default() }).unwrap_err().to_string();
    assert!(message.starts_with("chain ") && message.ends_with(": index 4 is out of range"), "{message}");
}

#[test]
fn settings_out_of_range_are_refused() {
    let refusals = [
        Settings { chains: 0, ..brief() },
        Settings { chains: 1 << 30, ..brief() },
        Settings { threads: 0, ..brief() },
        Settings { draws: 1 << 31, ..brief() },
        Settings { target_accept: Some(f64::NAN), ..brief() },
        Settings { max_tree_depth: 64, ..brief() },
    ]
    .map(|settings| sample(&model(1, standard_normal), &settings).unwrap_err().to_string());
    expect![[r#"
        the number of chains must be from 1 to 10000, but is 0
        the number of chains must be from 1 to 10000, but is 1073741824
        the number of threads must be at least 1, but is 0
        the number of draws must be at most 2147483647, but is 2147483648
        the target acceptance rate must be above 0 and below 1, but is NaN
        the maximum tree depth must be from 1 to 30, but is 64"#]]
    .assert_eq(&refusals.join("\n"));
}

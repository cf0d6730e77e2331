//! What warmup learns.

use approx::assert_abs_diff_eq;
use stanlift_sampler::{Draws, Metric, Model, Settings, Stats, sample};

use crate::densities::{model, standard_normal};

/// Standard normals, but for their sum, which is `stiffness` times as precise.
fn ridge(dim: usize, stiffness: f64) -> impl Model {
    model(dim, move |x, gradient| {
        let sum: f64 = x.iter().sum();
        let (independent, pull) = (standard_normal(x, gradient)?, (stiffness - 1.0) * sum / dim as f64);
        gradient.iter_mut().for_each(|slope| *slope -= pull);
        Ok(independent - pull * sum / 2.0)
    })
}

fn fit(model: &impl Model, settings: Settings) -> Draws {
    sample(model, &Settings { chains: 1, ..settings }).unwrap()
}

fn mean(draws: &Draws, of: fn(&Stats) -> f64) -> f64 {
    let stats = draws.chains()[0].stats();
    stats.iter().map(of).sum::<f64>() / stats.len() as f64
}

fn rank(draws: &Draws) -> usize {
    draws.chains()[0].adaptation().directions.len()
}

#[test]
fn correlation_gets_a_low_rank_metric_and_short_trajectories() {
    for (dim, most_steps) in [(5, 8.0), (100, 32.0)] {
        let draws = fit(&ridge(dim, 1e4), Settings::default());
        let steps = mean(&draws, |stats| stats.leapfrog_steps.into());
        assert!(rank(&draws) > 0 && steps < most_steps, "{steps}");
        assert_abs_diff_eq!(mean(&draws, |stats| -2.0 * stats.log_density) / dim as f64, 1.0, epsilon = 0.12);
    }
}

#[test]
fn the_metric_stays_diagonal_if_that_is_enough_or_is_asked_for() {
    assert_eq!(rank(&fit(&model(60, standard_normal), Settings::default())), 0);
    let diagonal = fit(&ridge(5, 1e4), Settings { metric: Metric::Diagonal, draws: 50, ..Settings::default() });
    assert!(rank(&diagonal) == 0 && mean(&diagonal, |stats| stats.leapfrog_steps.into()) > 30.0);
}

#[test]
fn the_step_size_meets_its_target() {
    for target in [0.7, 0.85, 0.99] {
        let draws = fit(&model(20, standard_normal), Settings { target_accept: Some(target), ..Settings::default() });
        assert_abs_diff_eq!(mean(&draws, |stats| stats.accept_stat), target, epsilon = (1.0 - target) / 2.0);
    }
}

#[test]
fn a_posterior_that_is_far_from_normal_gets_shorter_steps() {
    let skewed = model(20, |x, gradient| {
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = 1.0 - x.exp());
        Ok(x.iter().map(|x| x - x.exp()).sum())
    });
    assert!(mean(&fit(&skewed, Settings::default()), |stats| stats.accept_stat) > 0.9);
    assert!(mean(&fit(&model(20, standard_normal), Settings::default()), |stats| stats.accept_stat) < 0.88);
}

#[test]
fn warmup_is_saved_and_draws_are_thinned() {
    let (model, settings) = (model(1, standard_normal), Settings { warmup: 10, draws: 7, ..Settings::default() });
    let whole = fit(&model, settings.clone());
    let thinned = fit(&model, Settings { thin: 3, save_warmup: true, ..settings });
    assert_eq!(thinned.get("x.1").unwrap(), Vec::from_iter(whole.get("x.1").unwrap().into_iter().step_by(3)));
    assert!(whole.chains()[0].warmup().is_none());
    assert_eq!(thinned.chains()[0].warmup().unwrap().stats().len(), 4);
}

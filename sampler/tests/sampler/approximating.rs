//! Modes and normal approximations.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_abs_diff_eq;
use stanlift_sampler::{Approximation, ApproximationError, Failure, Fatal, Init, LaplaceSettings, Model};
use stanlift_sampler::{OptimizeSettings, PathfinderSettings, Resampling, laplace, optimize, pathfinder};

use crate::densities::{Analytic, Density, funnel, model, normals, standard_normal, two_modes};

/// A walk that starts near 3 and takes steps of standard deviation 2: coordinates `i ≤ j` have covariance `4 (i + 1)`.
fn walk(dim: usize) -> Analytic<impl Density> {
    model(dim, |x, gradient| {
        let steps: Vec<f64> = (0..x.len()).map(|i| (x[i] - if i == 0 { 3.0 } else { x[i - 1] }) / 2.0).collect();
        (0..x.len()).for_each(|i| gradient[i] = (steps.get(i + 1).unwrap_or(&0.0) - steps[i]) / 2.0);
        Ok(steps.iter().map(|z| -0.5 * z * z).sum())
    })
}

/// The logarithm of a gamma variable with this shape.
fn log_gamma(shape: f64) -> Analytic<impl Density> {
    model(1, move |x, gradient| {
        gradient[0] = shape - x[0].exp();
        Ok(shape * x[0] - x[0].exp())
    })
}

fn half_normal() -> Analytic<impl Density> {
    model(1, |x, gradient| if x[0] < 0.0 { Err(Failure::Rejected) } else { standard_normal(x, gradient) })
}

fn mean(approximation: &Approximation, of: impl Fn(&[f64]) -> f64) -> f64 {
    approximation.draws.iter().map(|draw| of(&draw.position)).sum::<f64>() / approximation.draws.len() as f64
}

fn mode(model: &impl Model) -> Vec<f64> {
    optimize(model, &OptimizeSettings::default()).unwrap().position
}

#[track_caller]
fn check_error<T: std::fmt::Debug>(outcome: Result<T, ApproximationError>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn the_optimiser_follows_a_curved_valley() {
    let rosenbrock = model(2, |x, gradient| {
        let bend = x[1] - x[0] * x[0];
        gradient.copy_from_slice(&[400.0 * bend * x[0] + 2.0 * (1.0 - x[0]), -200.0 * bend]);
        Ok(-100.0 * bend * bend - (1.0 - x[0]).powi(2))
    });
    assert_abs_diff_eq!(mode(&rosenbrock)[..], [1.0, 1.0][..], epsilon = 1e-6);
}

#[test]
fn the_optimiser_is_exact_on_every_scale_and_under_a_large_constant() {
    let moments = [(3e4, 1e4), (0.5, 1e-4), (-40.0, 1.0), (700.0, 100.0)];
    let offset = model(4, |x, gradient| {
        let terms = x.iter().zip(moments).zip(gradient).map(|((x, (mean, sd)), slope)| {
            *slope = (mean - x) / (sd * sd);
            *slope * (x - mean) / 2.0
        });
        Ok(terms.sum::<f64>() - 1e9)
    });
    for (x, (mean, sd)) in mode(&offset).into_iter().zip(moments) {
        assert_abs_diff_eq!(x, mean, epsilon = 1e-4 * sd);
    }
}

#[test]
fn a_cliff_at_the_start_does_not_pass_for_curvature_at_the_mode() {
    let cliff = model(2, |x, gradient| {
        let wall = (60.0 * x[0]).exp();
        gradient.copy_from_slice(&[-60.0 * wall - (x[0] + 5.0), 9.0 - x[1]]);
        Ok(-wall - 0.5 * ((x[0] + 5.0).powi(2) + (x[1] - 9.0).powi(2)))
    });
    let found =
        optimize(&cliff, &OptimizeSettings { init: Some(Init::at(vec![1.9, 0.0])), ..Default::default() }).unwrap();
    assert_abs_diff_eq!(found.position[..], [-5.0, 9.0][..], epsilon = 1e-4);
}

#[test]
fn a_kink_can_be_a_mode() {
    let lasso = model(2, |x, gradient| {
        gradient.iter_mut().zip(x).zip([0.5, 3.0]).for_each(|((slope, x), y)| *slope = y - x - x.signum());
        Ok(x.iter().zip([0.5, 3.0]).map(|(x, y)| -0.5 * (x - y) * (x - y) - x.abs()).sum())
    });
    assert_abs_diff_eq!(mode(&lasso)[..], [0.0, 2.0][..], epsilon = 1e-3);
}

#[test]
fn the_optimiser_says_why_it_fails() {
    let settings = OptimizeSettings::default();
    let endless = model(1, |x, gradient| {
        gradient[0] = 1.0;
        Ok(x[0])
    });
    // A group's scale shrinks without end once its member sits at the mean.
    let collapse = model(2, |x, gradient| {
        let z = (x[1] - 1.0) * (-x[0]).exp();
        gradient.copy_from_slice(&[z * z - 1.0, -z * (-x[0]).exp()]);
        Ok(-0.5 * z * z - x[0])
    });
    check_error(optimize(&endless, &settings), "did not converge");
    check_error(optimize(&collapse, &settings), "did not converge");
    check_error(optimize(&walk(9), &OptimizeSettings { iterations: 2, ..settings.clone() }), "in 2 iterations");
    check_error(optimize(&model(1, |_, _| Err(Failure::Rejected)), &settings), "x is out of bounds");
    check_error(optimize(&model(1, |_, _| Err(Fatal("broken".into()).into())), &settings), "broken");
    check_error(optimize(&model(0, standard_normal), &settings), "no parameters");
    check_error(optimize(&walk(1), &OptimizeSettings { tolerance: f64::NAN, ..settings.clone() }), "the tolerance");
    check_error(optimize(&walk(1), &OptimizeSettings { history: 0, ..settings }), "the length of the history");
}

#[test]
fn laplace_is_exact_for_a_correlated_normal() {
    let found = laplace(&walk(5), &[3.0; 5], &LaplaceSettings { draws: 4000, ..Default::default() }).unwrap();
    for draw in &found.draws {
        assert_abs_diff_eq!(draw.log_density, draw.log_approximation, epsilon = 1e-7);
    }
    assert_abs_diff_eq!(mean(&found, |x| (x[1] - 3.0) * (x[4] - 3.0)), 8.0, epsilon = 0.8);
    assert_eq!(found.pareto_k, f64::NEG_INFINITY);
}

#[test]
fn a_large_laplace_is_exact_on_any_number_of_threads() {
    let run = |threads| laplace(&walk(300), &[3.0; 300], &LaplaceSettings { draws: 150, seed: 1, threads }).unwrap();
    let found = run(1);
    for draw in &found.draws {
        assert_abs_diff_eq!(draw.log_density, draw.log_approximation, epsilon = 1e-4);
    }
    assert_eq!(found, run(3));
}

#[test]
fn testing_a_mode_takes_fewer_gradients_than_there_are_coordinates() {
    let (dim, calls) = (5000, AtomicUsize::new(0));
    let kinked = model(dim, |x, gradient| {
        calls.fetch_add(1, Ordering::Relaxed);
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x.signum());
        Ok(x.iter().map(|x| -x.abs()).sum())
    });
    let mode = optimize(&kinked, &OptimizeSettings { init_radius: 0.0, ..Default::default() }).unwrap();
    assert!(mode.log_density == 0.0 && calls.load(Ordering::Relaxed) < dim / 2);
}

#[test]
fn laplace_measures_the_curvature_of_a_skewed_density() {
    let found = laplace(&log_gamma(7.0), &[7f64.ln()], &LaplaceSettings { draws: 9, ..Default::default() }).unwrap();
    for draw in found.draws {
        assert_abs_diff_eq!(draw.log_approximation, -3.5 * (draw.position[0] - 7f64.ln()).powi(2), epsilon = 1e-5);
    }
}

#[test]
fn laplace_says_why_it_fails() {
    let settings = LaplaceSettings::default();
    let ridge = model(2, |x, gradient| {
        gradient.fill(-(x[0] + x[1]));
        Ok(-0.5 * (x[0] + x[1]).powi(2))
    });
    check_error(laplace(&ridge, &[1.0, -1.0], &settings), "flat or rising along unconstrained parameter 2");
    check_error(laplace(&half_normal(), &[0.0], &settings), "on both sides");
    check_error(laplace(&ridge, &[0.0], &settings), "the length of the mode must be 2");
    check_error(laplace(&walk(1), &[3.0], &LaplaceSettings { draws: 0, ..settings }), "the number of draws");
}

#[test]
fn pathfinder_recovers_a_correlated_normal() {
    let found = pathfinder(&walk(4), &PathfinderSettings { draws: 3000, ..Default::default() }).unwrap();
    assert_abs_diff_eq!(mean(&found, |x| x[3]), 3.0, epsilon = 0.3);
    assert_abs_diff_eq!(mean(&found, |x| (x[1] - 3.0) * (x[3] - 3.0)), 8.0, epsilon = 1.0);
    assert!(found.pareto_k < 0.7);
}

#[test]
fn pathfinders_densities_are_normalised_when_the_rank_is_below_the_dimension() {
    let moments: Vec<_> = (1..=12).map(|i| (f64::from(i), 1.0 + 0.1 * f64::from(i))).collect();
    let settings = PathfinderSettings { history: 2, resampling: Resampling::Unweighted, ..Default::default() };
    let draws = pathfinder(&normals(&moments), &settings).unwrap().draws;
    let evidence: f64 = moments.iter().map(|(_, sd)| sd * std::f64::consts::TAU.sqrt()).product();
    let estimate: f64 = draws.iter().map(|draw| (draw.log_density - draw.log_approximation).exp()).sum();
    assert_abs_diff_eq!(estimate / draws.len() as f64 / evidence, 1.0, epsilon = 0.1);
}

#[test]
fn pathfinder_finds_the_scales_of_more_coordinates_than_it_takes_steps() {
    let moments: Vec<_> = (0..60).map(|i| (0.0, 0.5 + f64::from(i % 4))).collect();
    let settings = PathfinderSettings { paths: 1, iterations: 8, history: 2, ..Default::default() };
    let found = pathfinder(&normals(&moments), &settings).unwrap();
    let squares = |x: &[f64]| x.iter().zip(&moments).map(|(x, (_, sd))| (x / sd).powi(2)).sum::<f64>() / 60.0;
    assert_abs_diff_eq!(mean(&found, squares), 1.0, epsilon = 0.1);
}

#[test]
fn resampling_corrects_for_skew_and_for_the_mass_of_modes() {
    let settings = PathfinderSettings { draws: 2000, paths: 8, ..Default::default() };
    let skewed = pathfinder(&log_gamma(3.0), &settings).unwrap();
    assert_abs_diff_eq!(mean(&skewed, |x| x[0].exp()), 3.0, epsilon = 0.15);
    let share_of_poor_mode = |resampling| {
        let found =
            pathfinder(&two_modes(20.0), &PathfinderSettings { resampling, paths: 24, draws: 500, ..settings.clone() });
        mean(&found.unwrap(), |x| f64::from(x[0] < 0.0))
    };
    assert!(share_of_poor_mode(Resampling::Unweighted) > 0.02);
    assert_eq!(share_of_poor_mode(Resampling::WithReplacement), 0.0);
}

#[test]
fn pathfinder_stays_out_of_a_funnels_neck_and_can_draw_distinct_points() {
    let settings = PathfinderSettings { draws: 50, resampling: Resampling::WithoutReplacement, ..Default::default() };
    let found = pathfinder(&model(10, funnel), &settings).unwrap();
    assert!(mean(&found, |x| x[0]).abs() < 6.0, "the mode is at -40.5");
    assert_eq!(found.draws.iter().map(|draw| draw.position[0].to_bits()).collect::<HashSet<_>>().len(), 50);
}

#[test]
fn pathfinder_keeps_no_rejected_draw() {
    let cut = model(1, |x, gradient| if x[0] < -0.5 { Err(Failure::Rejected) } else { standard_normal(x, gradient) });
    let found = pathfinder(&cut, &PathfinderSettings::default()).unwrap();
    assert!(found.draws.iter().all(|draw| draw.position[0] >= -0.5));
    assert_abs_diff_eq!(mean(&found, |x| x[0]), 0.509, epsilon = 0.08);
}

#[test]
fn pathfinder_says_why_it_fails() {
    let settings = PathfinderSettings::default();
    let flat = model(1, |_, gradient| {
        gradient[0] = 0.0;
        Ok(0.0)
    });
    check_error(pathfinder(&flat, &settings), "no path found");
    check_error(pathfinder(&model(1, |_, _| Err(Failure::Rejected)), &settings), "x is out of bounds");
    check_error(pathfinder(&walk(1), &PathfinderSettings { paths: 0, ..settings }), "the number of paths");
}

#[test]
fn draws_depend_on_the_seed_and_not_on_the_threads() {
    let both = |seed, threads| {
        let by_laplace = laplace(&walk(2), &[3.0; 2], &LaplaceSettings { draws: 10, seed, threads });
        let by_paths = pathfinder(&walk(2), &PathfinderSettings { draws: 10, seed, threads, ..Default::default() });
        [by_laplace.unwrap().draws, by_paths.unwrap().draws]
    };
    assert_eq!(both(1, 1), both(1, 3));
    assert!(both(1, 1).iter().zip(both(2, 1)).all(|(a, b)| *a != b));
}

#[test]
fn a_rejection_in_generated_quantities_keeps_the_draw() {
    let mut unlucky = walk(1);
    unlucky.rejects_tick = |tick| tick == 2;
    let found = laplace(&unlucky, &[3.0], &LaplaceSettings { draws: 3, ..Default::default() }).unwrap();
    let draws = found.constrain(&unlucky).unwrap();
    assert_eq!(draws.get("x[1]").unwrap()[1], found.draws[1].position[0]);
    assert_eq!(draws.chains()[0].rejections(), Some((1, "tick 2 is unlucky")));
}

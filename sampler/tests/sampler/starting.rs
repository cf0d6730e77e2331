//! Where chains start, and what is said when they cannot.

use approx::assert_abs_diff_eq;
use expect_test::expect;
use stanlift_sampler::{Chain, Failure, Init, Lbfgs, Model, Point, Settings, sample};

use crate::densities::{brief, funnel, model, normals, standard_normal, two_modes};

/// The first coordinate of the starts of many chains.
fn starts(model: &impl Model) -> Vec<f64> {
    (0..24).map(|number| Chain::new(model, &brief(), number).unwrap().position()[0]).collect()
}

#[test]
fn rejected_points_are_retried() {
    let model = model(1, |x, gradient| if x[0] < 1.5 { Err(Failure::Rejected) } else { standard_normal(x, gradient) });
    assert!(starts(&model).iter().all(|&x| x >= 1.5));
}

#[test]
fn a_distant_posterior_is_reached() {
    for start in starts(&normals(&[(1e5, 10.0), (0.0, 0.1)])) {
        assert_abs_diff_eq!(start, 1e5, epsilon = 100.0);
    }
}

#[test]
fn starts_stay_dispersed_when_they_can() {
    let starts = starts(&model(2, standard_normal));
    assert!(starts.iter().any(|&x| x < -1.0) && starts.iter().any(|&x| x > 1.0), "{starts:?}");
}

#[test]
fn starts_keep_out_of_the_neck_of_a_funnel() {
    // The modes lie at -40 and -445.
    for dim in [10, 100] {
        let starts = starts(&model(dim, funnel));
        assert!(starts.iter().all(|&log_variance| log_variance > -4.0), "{starts:?}");
    }
}

#[test]
fn only_a_negligible_mode_loses_its_chains() {
    let in_lesser_mode = |handicap| starts(&two_modes(handicap)).iter().filter(|&&x| x < 0.0).count();
    assert!((6..=18).contains(&in_lesser_mode(5.0)));
    assert_eq!(in_lesser_mode(50.0), 0);
}

#[test]
fn flat_directions_are_sampled() {
    // The second coordinate is flat from -3 to 3, with normal tails, which gives it a standard deviation of 2.53.
    let plateau = model(2, |x, gradient| standard_normal(&[x[0], x[1] - x[1].clamp(-3.0, 3.0)], gradient));
    let summary = sample(&plateau, &Settings::default()).unwrap().summary();
    assert_abs_diff_eq!(summary.get("x[2]").unwrap().sd, 2.53, epsilon = 0.15);
}

#[test]
fn a_chain_can_start_at_the_mode() {
    let model = model(2, standard_normal);
    let mut chain = Chain::new(&model, &Settings { warmup: 100, init_radius: 0.0, ..brief() }, 0).unwrap();
    let total: f64 = (0..600).map(|_| chain.step().unwrap().log_density).sum();
    assert_abs_diff_eq!(total / 600.0, -1.0, epsilon = 0.25);
}

#[test]
fn failures_to_start_say_why() {
    let failure = |result: Result<f64, Failure>, slope: f64| {
        let model = model(2, |_, gradient| {
            gradient[1] = slope;
            result.clone()
        });
        sample(&model, &Settings { threads: 1, ..brief() }).unwrap_err().to_string()
    };
    let given = |point: &[f64]| {
        let settings = Settings { inits: vec![Init::at(point.to_vec())], ..brief() };
        Chain::new(&model(1, standard_normal), &settings, 1).err().unwrap().to_string()
    };
    let messages = [
        failure(Err(Failure::Rejected), 0.0),
        failure(Ok(f64::NEG_INFINITY), 0.0),
        failure(Ok(0.0), f64::NAN),
        given(&[f64::NAN]),
        given(&[0.0, 0.0]),
    ];
    expect![[r#"
        chain 1: none of 100 random initial points was usable; at the last one, the model rejected the parameters: x is out of bounds
        chain 1: none of 100 random initial points was usable; at the last one, the log density is -inf
        chain 1: none of 100 random initial points was usable; at the last one, the gradient is not finite for unconstrained parameter 2
        chain 2: at the given initial point, the log density is NaN
        chain 2: the initial values cannot be used: the point has 2 numbers, but the model needs 1"#]].assert_eq(&messages.join("\n"));
}

#[test]
fn lbfgs_follows_rosenbrocks_valley() {
    let model = model(2, |x, gradient| {
        let (across, along) = (x[1] - x[0] * x[0], 1.0 - x[0]);
        gradient.copy_from_slice(&[400.0 * across * x[0] + 2.0 * along, -200.0 * across]);
        Ok(-100.0 * across * across - along * along)
    });
    let evaluator = &mut model.evaluator(0, 0).unwrap();
    let mut ascent = Lbfgs::new(Point::at(evaluator, vec![-1.2, 1.0]).unwrap().unwrap());
    for _ in 0..50 {
        ascent.step(evaluator).unwrap();
    }
    assert_abs_diff_eq!(ascent.point().position[..], [1.0, 1.0], epsilon = 1e-6);
}

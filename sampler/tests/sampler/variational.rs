//! The engine on an objective written by hand, and automatic guides on densities whose answers are known.

use std::ops::ControlFlow;
use std::sync::Mutex;

use approx::assert_abs_diff_eq;
use stanlift_sampler::variational::*;
use stanlift_sampler::{Approximation, Failure, Fatal, Model};

use crate::densities::{Analytic, Density, funnel, model, standard_normal};

/// The rows and the KL weight of each estimate.
type Log = Vec<(Vec<usize>, f64)>;

/// Minus half the squared distance of the parameters from a centre that each particle shakes by `shake`.
struct Bowl<'a> {
    blocks: Vec<Block>,
    centre: Vec<f64>,
    shake: f64,
    parameters: Vec<f64>,
    gradient: Vec<f64>,
    log: Option<&'a Mutex<Log>>,
}

impl<'a> Bowl<'a> {
    fn new(centre: &[f64], shake: f64) -> Box<Self> {
        let (blocks, zeros) = (vec![Block::new("x", [centre.len()])], vec![0.0; centre.len()]);
        Box::new(Self { blocks, centre: centre.to_vec(), shake, parameters: zeros.clone(), gradient: zeros, log: None })
    }
}

impl Objective for Bowl<'_> {
    fn name(&self) -> &str {
        "bowl"
    }

    fn dim(&self) -> usize {
        self.centre.len()
    }

    fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn parameters_and_gradient(&mut self) -> (&mut [f64], &[f64]) {
        (&mut self.parameters, &self.gradient)
    }

    fn initialise(&mut self, _: &mut Noise) -> Result<(), Fatal> {
        self.parameters.fill(0.0);
        Ok(())
    }

    fn estimate(&mut self, step: &Step, noise: &mut Noise) -> Result<f64, Failure> {
        self.log.inspect(|log| log.lock().unwrap().push((step.rows.to_vec(), step.kl_weight)));
        noise.fill_normal(&mut self.gradient);
        for ((slope, centre), x) in self.gradient.iter_mut().zip(&self.centre).zip(&self.parameters) {
            *slope = centre + self.shake * *slope - x;
        }
        Ok(self.gradient.iter().map(|slope| -0.5 * slope * slope).sum())
    }

    fn explain(&mut self) -> String {
        String::new()
    }

    fn draw(&mut self, _: &mut Noise, point: &mut [f64]) -> Result<f64, Failure> {
        point.copy_from_slice(&self.parameters);
        Ok(0.0)
    }
}

fn steps(count: usize) -> SviSettings {
    SviSettings { steps: Some(count), ..SviSettings::default() }
}

fn fitted_bowl(centre: &[f64], shake: f64, settings: &SviSettings) -> Vec<f64> {
    let mut svi = Svi::new(Bowl::new(centre, shake), settings).unwrap();
    svi.fit().unwrap();
    svi.parameters()[0].1.to_vec()
}

fn logged(settings: &SviSettings) -> Log {
    let log = Mutex::default();
    Svi::new(Box::new(Bowl { log: Some(&log), ..*Bowl::new(&[1.0], 0.0) }), settings).unwrap().fit().unwrap();
    log.into_inner().unwrap()
}

type Boxed<'a> = Box<dyn Objective + Send + 'a>;

fn objective<'a>(model: &'a Analytic<impl Density>, guide: impl Into<Guide>, settings: &SviSettings) -> Boxed<'a> {
    let target = Posterior(model.evaluator(0, 0).unwrap());
    guide.into().objective(target, &[Block::new("x", [model.dim()])], settings).unwrap()
}

fn fit(model: &Analytic<impl Density>, guide: impl Into<Guide>) -> Result<Svi<'_>, SviError> {
    let settings = SviSettings::default();
    let mut svi = Svi::new(objective(model, guide, &settings), &settings)?;
    svi.fit().map(|()| svi)
}

/// The mean and the standard deviation of a coordinate.
fn moments(approximation: &Approximation, index: usize) -> (f64, f64) {
    let (values, count) =
        (|| approximation.draws.iter().map(|it| it.position[index]), approximation.draws.len() as f64);
    let mean = values().sum::<f64>() / count;
    (mean, (values().map(|x| (x - mean).powi(2)).sum::<f64>() / count).sqrt())
}

/// The expected numbers are from `torch.optim.Adam` and Pyro 1.9's `ClippedAdam`, in double precision.
#[test]
fn adam_means_what_it_does_in_pyro() {
    let plain = Adam { betas: (0.8, 0.95), epsilon: 0.01, weight_decay: 0.3, ..Adam::default() };
    for (adam, expected) in [
        (plain, [0.9824002295610954, -0.2014076286387367, -0.9770814816847705]),
        (
            Adam { clip: Some(2.0), decay: 0.9, ..plain },
            [0.5762339076561612, -0.27833895021324867, -0.5762339076561612],
        ),
    ] {
        let found = fitted_bowl(&[5.0, -0.3, -4.0], 0.0, &SviSettings { step_size: Some(0.1), adam, ..steps(10) });
        assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-14);
    }
}

#[test]
fn threads_do_not_change_a_large_update() {
    let centre: Vec<f64> = (0..300_001).map(|i| f64::from(i % 7) - 3.5).collect();
    let [one, two] = [1, 2].map(|threads| fitted_bowl(&centre, 1.0, &SviSettings { threads, ..steps(2) }));
    assert!(one == two && !one.contains(&0.0));
}

#[test]
fn mirrored_particles_cancel_linear_noise() {
    let settings = |particles| SviSettings { step_size: Some(0.1), particles: Some(particles), ..steps(5) };
    let calm = fitted_bowl(&[1.0], 0.0, &settings(1))[0];
    assert_abs_diff_eq!(fitted_bowl(&[1.0], 9.0, &settings(4))[0], calm, epsilon = 1e-12);
    assert!((fitted_bowl(&[1.0], 9.0, &settings(3))[0] - calm).abs() > 1e-3);
}

#[test]
fn the_default_schedule_averages_away_the_noise_of_unscaled_parameters() {
    let centre = [30.0, -2.0, 0.1];
    assert_abs_diff_eq!(fitted_bowl(&centre, 1.0, &SviSettings::default())[..], centre[..], epsilon = 0.03);
}

#[test]
fn annealing_rises_in_a_line_and_delays_the_end() {
    let annealed = |steps| Some(Annealing { start: 0.2, steps });
    let weights: Vec<_> = logged(&SviSettings { annealing: annealed(4), ..steps(6) }).iter().map(|it| it.1).collect();
    assert_abs_diff_eq!(weights[..], [0.2, 0.4, 0.6, 0.8, 1.0, 1.0][..]);
    assert!(logged(&SviSettings::default()).len() < 30_000);
    assert!(logged(&SviSettings { annealing: annealed(30_000), ..SviSettings::default() }).len() > 30_000);
}

#[test]
fn an_epoch_holds_every_row_and_even_its_last_batch_is_fair() {
    let log = logged(&SviSettings { batches: Some(Batches { name: "N".into(), rows: 7, size: 3 }), ..steps(3 * 2100) });
    let mut counts = [0_u32; 7];
    for epoch in log.chunks(3) {
        let mut rows: Vec<usize> = epoch.iter().flat_map(|step| step.0.clone()).collect();
        assert_eq!((rows.len(), &rows[7..]), (9, &rows[..2]));
        rows[6..].iter().for_each(|&row| counts[row] += 1);
        rows[..7].sort_unstable();
        assert_eq!(rows[..7], [0, 1, 2, 3, 4, 5, 6]);
    }
    assert!(counts.iter().all(|count| count.abs_diff(900) < 90), "{counts:?}");
}

/// Observations with a standard deviation of 100 around a parameter, whose prior is flat.
struct Observations(Vec<f64>);

impl Target for Observations {
    fn log_density(&mut self, point: &[f64], step: &Step, gradient: &mut [f64]) -> Result<f64, Failure> {
        let scale = self.0.len() as f64 / step.rows.len() as f64 / 1e4;
        let residuals = || step.rows.iter().map(|&row| self.0[row] - point[0]);
        gradient[0] = scale * residuals().sum::<f64>();
        Ok(-0.5 * scale * residuals().map(|residual| residual * residual).sum::<f64>())
    }

    fn exact_log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.log_density(point, &Step { rows: &Vec::from_iter(0..self.0.len()), kl_weight: 1.0 }, gradient)
    }

    fn explain(&mut self, _: &[f64]) -> String {
        String::new()
    }
}

#[test]
fn minibatches_find_the_posterior_of_all_the_rows() {
    let settings =
        SviSettings { batches: Some(Batches { name: "N".into(), rows: 2500, size: 16 }), ..SviSettings::default() };
    for search in [None, Some(0)] {
        let target = Observations((0..2500).map(|row| f64::from(row % 5) * 70.0).collect());
        let objective = Guide { search, ..Guide::default() }.objective(target, &[Block::new("x", [])], &settings);
        let mut svi = Svi::new(objective.unwrap(), &settings).unwrap();
        svi.fit().unwrap();
        let (mean, sd) = moments(&svi.draws(1000).unwrap(), 0);
        assert!(svi.has_converged() && (mean - 140.0).abs() < 0.3 && (sd - 2.0).abs() < 0.15, "{mean} {sd}");
    }
}

#[test]
fn a_funnel_has_no_mode_yet_guides_find_its_mass_and_flows_its_shape() {
    let funnel = model(4, funnel);
    let normal = fit(&funnel, Family::Normal).unwrap().draws(2000).unwrap();
    // The best independent normals give the first coordinate a variance of 1 / (1/9 + 3/2), and lose 1.3 of ELBO.
    let (mean, sd) = moments(&normal, 0);
    assert!(mean.abs() < 0.3 && (sd - 0.788).abs() < 0.08 && normal.pareto_k > 0.5, "{mean} {sd}");
    let log_evidence = 3_f64.ln() + 2.0 * std::f64::consts::TAU.ln();
    assert_abs_diff_eq!(fit(&funnel, Family::Iaf).unwrap().elbo(2000).unwrap().value, log_evidence, epsilon = 0.15);
}

#[test]
fn occasional_rejections_are_passed_over_and_reported() {
    let cut = model(1, |x, gradient| if x[0] > 1.0 { Err(Failure::Rejected) } else { standard_normal(x, gradient) });
    let settings = SviSettings { particles: Some(1), ..SviSettings::default() };
    let mut svi = Svi::new(objective(&cut, Family::Normal, &settings), &settings).unwrap();
    svi.fit().unwrap();
    let draws = svi.draws(1000).unwrap();
    assert!((moments(&draws, 0).1 - 1.0).abs() < 0.1 && draws.warnings()[0].contains("no density"));
    assert!(svi.warnings()[0].contains("steps were rejected"));
    assert_eq!(svi.elbo(100).unwrap().value, f64::NEG_INFINITY);
}

#[test]
fn a_run_that_cannot_step_says_why() {
    let pinned =
        model(1, |x, gradient| if x[0] == 0.0 { standard_normal(x, gradient) } else { Err(Failure::Rejected) });
    let error = fit(&pinned, Guide { init_radius: 0.0, ..Guide::default() }).unwrap_err();
    assert!(error.to_string().ends_with("x is out of bounds"));
    let flat = model(1, |_, gradient| {
        gradient[0] = 0.0;
        Ok(0.0)
    });
    assert!(fit(&flat, Family::FullRank).unwrap_err().to_string().contains("improper"));
}

#[test]
fn a_gradient_that_is_not_finite_spoils_no_parameter() {
    let kinked = model(2, |x, gradient| {
        let log_density = standard_normal(x, gradient);
        if x[0].abs() > 2.0 {
            gradient[1] = if x[0] > 0.0 { f64::NAN } else { f64::INFINITY };
        }
        log_density
    });
    let mut svi = fit(&kinked, Family::FullRank).unwrap();
    assert!(svi.trace().iter().any(|elbo| elbo.is_nan()));
    assert_abs_diff_eq!(moments(&svi.draws(1000).unwrap(), 1).1, 1.0, epsilon = 0.1);
}

#[test]
fn a_run_that_is_stopped_examined_and_resumed_equals_an_unbroken_one() {
    let funnel = model(3, funnel);
    let batched = SviSettings { batches: Some(Batches { name: "N".into(), rows: 5, size: 2 }), ..steps(1500) };
    let given = SviSettings { step_size: Some(0.01), adam: Adam { decay: 0.999, ..Adam::default() }, ..steps(1500) };
    let cases = Family::AUTOMATIC[1..].iter().map(|&family| (family, &batched)).chain([(Family::Delta, &given)]);
    for (family, settings) in cases {
        let mut unbroken = Svi::new(objective(&funnel, family, settings), settings).unwrap();
        let mut store = unbroken.store();
        unbroken.fit().unwrap();
        while let mut part = Svi::resume(objective(&funnel, family, settings), settings, &store).unwrap()
            && !part.is_finished()
        {
            _ = part
                .fit_with(|at| if at.steps % 173 == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) });
            assert!(part.trace().len() % 173 == 0 || part.is_finished());
            part.draws(3).and_then(|_| part.elbo(2)).unwrap();
            store = part.store();
        }
        assert!(store == unbroken.store(), "{family:?}");
    }
}

#[test]
fn a_store_of_the_first_version_is_still_read() {
    let (normal, settings) = (model(2, standard_normal), SviSettings::default());
    for &family in Family::AUTOMATIC {
        let store = std::fs::read(format!("tests/stores/{}.safetensors", family.name())).unwrap();
        let guide = Guide { hidden: (family == Family::Iaf).then_some(2), ..family.into() };
        let mut svi = Svi::resume(objective(&normal, guide, &settings), &settings, &store).unwrap();
        assert!(svi.store() == store);
        // Each was fitted to two normals with means of 3 and −50, and standard deviations of 0.1 and 4.
        let (mean, sd) = moments(&svi.draws(500).unwrap(), 1);
        assert!((mean + 50.0).abs() < 0.6 && (sd - if family == Family::Delta { 0.0 } else { 4.0 }).abs() < 0.5);
    }
}

#[test]
fn any_damage_to_a_store_is_an_error() {
    let resume = |store: &[u8]| Svi::resume(Bowl::new(&[1.0], 1.0), &steps(3), store).map(drop);
    let mut svi = Svi::new(Bowl::new(&[1.0], 1.0), &steps(3)).unwrap();
    svi.fit().unwrap();
    let store = svi.store();
    assert!(resume(&store).is_ok());
    for place in 0..store.len() {
        let mut damaged = store.clone();
        damaged[place] ^= 1;
        assert!(resume(&damaged).is_err() && resume(&store[..place]).is_err(), "byte {place}");
    }
    let mut later = store.clone();
    later[store.windows(10).position(|text| text == br#"version\":"#).unwrap() + 10] = b'7';
    assert!(matches!(resume(&later), Err(SviError::Store(StoreError::Version(7)))));
    assert!(matches!(resume(b"\x02\0\0\0\0\0\0\0{}"), Err(SviError::Store(StoreError::Foreign))));
}

#[test]
fn settings_out_of_range_are_named() {
    let (usual, adam) = (SviSettings::default, Adam::default());
    for (settings, name) in [
        (SviSettings { step_size: Some(f64::NAN), ..usual() }, "step size"),
        (SviSettings { particles: Some(0), ..usual() }, "particles"),
        (SviSettings { adam: Adam { betas: (0.9, 1.0), ..adam }, ..usual() }, "second beta"),
        (SviSettings { adam: Adam { decay: 1.5, ..adam }, ..usual() }, "decay"),
        (SviSettings { annealing: Some(Annealing { start: -1.0, steps: 9 }), ..usual() }, "annealing"),
        (SviSettings { batches: Some(Batches { name: "N".into(), rows: 3, size: 4 }), ..usual() }, "batch"),
    ] {
        assert!(Svi::new(Bowl::new(&[1.0], 0.0), &settings).unwrap_err().to_string().contains(name));
    }
}

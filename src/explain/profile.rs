//! Times ever longer prefixes of a gradient. What each adds is the time of one [stretch](super::stretches).

use std::hint::black_box;
use std::time::{Duration, Instant};

use stanlift_ir::{Environment, Instance, Module};
use stanlift_kernels::random::{Rng, UNIFORM};

use super::{Profile, stretches};
use crate::{Backend, Model};

/// Short batches often escape interruption, even on a busy machine.
const BATCH_TIME: Duration = Duration::from_micros(100);
const TOTAL_TIME: Duration = Duration::from_millis(400);
const MIN_ROUNDS: usize = 3;
/// Random points are drawn ever further from zero, until the last is as far as the sampler's initial points.
const ATTEMPTS: u32 = 100;
const RADII: (f64, f64) = (0.2, 2.0);
/// The number of a stretch past any.
const WHOLE: f64 = f64::INFINITY;

pub fn measure(model: &Model, mut gradient: Module) -> Result<Profile, String> {
    if model.options.backend == Backend::Interp {
        return Err("the interpreter does not run the code that passes make".to_owned());
    }
    if model.dim() == 0 {
        return Err("the model has no parameters".to_owned());
    }
    let origins = stretches::instrument(&mut gradient);
    let verified = model.options.passes.verify(gradient);
    let executable =
        verified.and_then(|it| model.options.backend.load(it, false)).map_err(|error| error.to_string())?;
    let mut runner = Runner {
        instance: executable.instantiate().map_err(|stop| stop.to_string())?,
        environment: model.options.muted(Rng::new(model.options.seed, 0)),
        point: vec![0.0; model.dim()],
        gradient: vec![0.0; model.dim()],
    };
    if !runner.find_point() {
        return Err(format!("the log density is not finite at any of {ATTEMPTS} random points"));
    }
    let mut times = runner.best_times((0..origins.len()).map(|stretch| stretch as f64).chain([WHOLE]).collect());
    // Noise only ever adds time, and no prefix takes longer than one that contains it.
    for stretch in (0..origins.len()).rev() {
        times[stretch] = times[stretch].min(times[stretch + 1]);
    }
    let parts = origins[1..].iter().zip(times.windows(2)).map(|(&origin, ends)| (origin, ends[1] - ends[0]));
    Ok(Profile { total: times[origins.len()], parts: parts.collect() })
}

struct Runner {
    instance: Box<dyn Instance>,
    environment: Environment,
    point: Vec<f64>,
    gradient: Vec<f64>,
}

impl Runner {
    /// Runs the stretches up to number `last`, and gives the log density if that is all of them.
    fn run(&mut self, last: f64) -> Option<f64> {
        self.gradient[0] = last;
        self.instance.run(&self.point, &mut self.gradient, &mut self.environment).ok()
    }

    /// Moves to a point with a finite log density, if it can find one.
    fn find_point(&mut self) -> bool {
        (1..=ATTEMPTS).any(|attempt| {
            let radius = RADII.0 + (RADII.1 - RADII.0) * f64::from(attempt) / f64::from(ATTEMPTS);
            self.point.fill_with(|| radius * (2.0 * (UNIFORM.draw)(&mut self.environment.rng, [0.0; 3]) - 1.0));
            self.run(WHOLE).is_some_and(f64::is_finite)
        })
    }

    fn batch(&mut self, last: f64, calls: u32) -> Duration {
        let start = Instant::now();
        (0..calls).for_each(|_| _ = black_box(self.run(last)));
        start.elapsed()
    }

    /// The least nanoseconds that each prefix takes. They take turns, so that a slow spell harms none alone.
    fn best_times(&mut self, prefixes: Vec<f64>) -> Vec<f64> {
        let mut calls = 1;
        while self.batch(WHOLE, calls).min(self.batch(WHOLE, calls)) < BATCH_TIME {
            calls *= 2;
        }
        let (start, mut rounds, mut best) = (Instant::now(), 0, vec![Duration::MAX; prefixes.len()]);
        while rounds < MIN_ROUNDS || start.elapsed() < TOTAL_TIME {
            best.iter_mut().zip(&prefixes).for_each(|(best, &last)| *best = self.batch(last, calls).min(*best));
            rounds += 1;
        }
        best.iter().map(|time| time.as_secs_f64() * 1e9 / f64::from(calls)).collect()
    }
}

//! The tape's answer for a density at a point, and how other answers are judged against it.

use std::sync::{Arc, mpsc};

use stanlift_interp::{RunError, TapeGradient};
use stanlift_ir::{EntryError, Environment, Executable, Stop, Verified};
use stanlift_kernels::random::Rng;

/// How far apart two answers may be, as a fraction of the largest number in the tape's.
const TOLERANCE: f64 = 1e-10;
/// They may also differ by as much as the tape's own answer moves when the point moves by this fraction.
const NUDGE: f64 = 1e-11;

/// How an answer differs from the tape's.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "`expected` is from the tape, and `found` from what is being tested")]
pub enum Disagreement {
    /// Only one run stopped, or they stopped for different reasons.
    #[error("the run ended with {found:?}, but the tape's with {expected:?}")]
    Ending { expected: Result<(), Stop>, found: Result<(), Stop> },
    /// They printed different lines.
    #[error("the run printed {found:?}, but the tape's {expected:?}")]
    Printed { expected: Vec<String>, found: Vec<String> },
    /// The densities differ.
    #[error("the density is {found}, but the tape gives {expected}")]
    Density { expected: f64, found: f64 },
    /// The gradients differ.
    #[error("derivative {coordinate} is {found}, but the tape gives {expected}")]
    Derivative { coordinate: usize, expected: f64, found: f64 },
}

/// Why a module cannot serve as a reference.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ReferenceError {
    /// It is not a density.
    #[error(transparent)]
    Entry(#[from] EntryError),
    /// Its run has no meaning.
    #[error(transparent)]
    Malformed(RunError),
}

/// What one run shows.
struct Observation {
    /// The density, then the gradient if there is one.
    numbers: Result<Vec<f64>, Stop>,
    printed: Vec<String>,
}

fn silent() -> Environment {
    Environment::silent(Rng::new(0, 0))
}

fn observe(run: impl FnOnce(&mut Environment) -> Result<Vec<f64>, Stop>) -> Observation {
    let (sender, lines) = mpsc::channel();
    let printer = Arc::new(move |line: &str| drop(sender.send(line.to_owned())));
    Observation { numbers: run(&mut Environment { printer, ..silent() }), printed: lines.try_iter().collect() }
}

/// The density that `run` returns, then the gradient that it writes over `len` NaNs.
fn with_gradient<E>(len: usize, run: impl FnOnce(&mut [f64]) -> Result<f64, E>) -> Result<Vec<f64>, E> {
    let mut numbers = vec![f64::NAN; 1 + len];
    numbers[0] = run(&mut numbers[1..])?;
    Ok(numbers)
}

/// The tape's answer for one density at one point.
pub struct Reference {
    pub(super) density: Verified,
    tape: TapeGradient,
    q: Vec<f64>,
    expected: Observation,
    /// One for each of the expected numbers.
    tolerances: Vec<f64>,
}

impl Reference {
    /// Tapes the undifferentiated `density` at `q`.
    pub fn new(density: Verified, q: &[f64]) -> Result<Self, ReferenceError> {
        let tape = TapeGradient::new(density.clone())?;
        let run = |q: &[f64], environment: &mut Environment| {
            with_gradient(q.len(), |gradient| tape.interpreter().gradient(q, gradient, environment))
        };
        let nudged: Vec<f64> = q.iter().zip(1..).map(|(x, k)| x * (1.0 + NUDGE / f64::from(k))).collect();
        let nearby = match run(&nudged, &mut silent()) {
            Err(error @ RunError::Malformed(_)) => return Err(ReferenceError::Malformed(error)),
            nearby => nearby.unwrap_or_default(),
        };
        let expected = observe(|environment| Ok(run(q, environment)?));
        let numbers = expected.numbers.as_deref().unwrap_or_default();
        let scale = numbers.iter().filter(|x| x.is_finite()).fold(1.0, |scale, x| x.abs().max(scale));
        let movement = |k: usize| nearby.get(k).map_or(0.0, |near| (near - numbers[k]).abs().max(0.0));
        let tolerances = (0..numbers.len()).map(|k| TOLERANCE * scale + movement(k)).collect();
        Ok(Self { density, tape, q: q.to_vec(), expected, tolerances })
    }

    /// Whether the tape reached a finite density and gradient.
    pub fn is_finite(&self) -> bool {
        self.expected.numbers.as_ref().is_ok_and(|numbers| numbers.iter().all(|x| x.is_finite()))
    }

    /// Compares a compiled density, `fn(q) mut(target: real[1])`.
    pub fn compare_density(&self, density: Arc<dyn Executable>) -> Result<(), Disagreement> {
        let mut instance = density.instantiate();
        self.compare(|q, environment| {
            let mut target = [0.0];
            instance.as_mut().map_err(|stop| *stop)?.run(q, &mut target, environment)?;
            Ok(target.to_vec())
        })
    }

    /// Compares a compiled gradient, `fn(q) mut(gradient: real[n]) -> real`.
    pub fn compare_gradient(&self, gradient: Arc<dyn Executable>) -> Result<(), Disagreement> {
        let mut instance = gradient.instantiate();
        self.compare(|q, environment| {
            with_gradient(q.len(), |gradient| instance.as_mut().map_err(|stop| *stop)?.run(q, gradient, environment))
        })
    }

    /// Runs at the point both before and after a run elsewhere, which must stay in its buffers and leave nothing behind.
    fn compare(
        &self,
        mut run: impl FnMut(&[f64], &mut Environment) -> Result<Vec<f64>, Stop>,
    ) -> Result<(), Disagreement> {
        self.judge(observe(|environment| run(&self.q, environment)))?;
        let elsewhere = observe(|environment| run(&self.q.iter().map(|x| 0.3 - x).collect::<Vec<_>>(), environment));
        if elsewhere.numbers == Err(Stop::Malformed) {
            return self.judge(elsewhere);
        }
        self.judge(observe(|environment| run(&self.q, environment)))
    }

    fn judge(&self, found: Observation) -> Result<(), Disagreement> {
        let [expected_ending, ending] =
            [&self.expected, &found].map(|it| it.numbers.as_ref().map(drop).map_err(|e| *e));
        if ending != expected_ending {
            return Err(Disagreement::Ending { expected: expected_ending, found: ending });
        }
        if found.printed != self.expected.printed {
            return Err(Disagreement::Printed { expected: self.expected.printed.clone(), found: found.printed });
        }
        let pairs = self.expected.numbers.iter().flatten().zip(found.numbers.iter().flatten());
        for (position, ((&expected, &found), tolerance)) in pairs.zip(&self.tolerances).enumerate() {
            // Sums may be reordered, which can turn an infinity into NaN.
            let agrees = if expected.is_finite() { (found - expected).abs() <= *tolerance } else { !found.is_finite() };
            match position.checked_sub(1) {
                _ if agrees => {}
                None => return Err(Disagreement::Density { expected, found }),
                Some(coordinate) => return Err(Disagreement::Derivative { coordinate, expected, found }),
            }
        }
        Ok(())
    }

    /// Compares central differences of the density with the tape's own gradient. It passes over a coordinate in which
    /// the density is not smooth on the scale of the step, and gives the number that it did compare.
    pub fn compare_finite_differences(&self) -> Result<usize, Disagreement> {
        let Ok([density, gradient @ ..]) = self.expected.numbers.as_deref() else { return Ok(0) };
        let mut compared = 0;
        for (coordinate, &expected) in gradient.iter().enumerate() {
            let [found, coarse] = [1e-6, 4e-6].map(|step| self.central_difference(coordinate, step));
            let tolerance = 1e-6 * (1.0 + density.abs() + found.abs());
            if (found - coarse).abs() <= tolerance {
                if expected.is_nan() || (found - expected).abs() > 10.0 * tolerance {
                    return Err(Disagreement::Derivative { coordinate, expected, found });
                }
                compared += 1;
            }
        }
        Ok(compared)
    }

    /// NaN if either side is rejected.
    fn central_difference(&self, coordinate: usize, step: f64) -> f64 {
        let [above, below] = [step, -step].map(|offset| {
            let (mut q, mut target) = (self.q.clone(), [0.0]);
            q[coordinate] += offset;
            self.tape.interpreter().run(&q, &mut target, &mut silent()).map_or(f64::NAN, |_| target[0])
        });
        (above - below) / (2.0 * step)
    }
}

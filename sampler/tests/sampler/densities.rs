//! Models written as closures.

use stanlift_sampler::{Evaluator, Failure, Fatal, Model, Settings};

/// A log density that fills in its gradient.
pub trait Density: Fn(&[f64], &mut [f64]) -> Result<f64, Failure> + Sync {}
impl<F: Fn(&[f64], &mut [f64]) -> Result<f64, Failure> + Sync> Density for F {}

/// A model that outputs its parameters, `x`, and a generated quantity, `tick`, which counts from 100 times the chain.
pub struct Analytic<F> {
    density: F,
    columns: Vec<String>,
    /// Generated quantities reject when this holds for the tick.
    pub rejects_tick: fn(usize) -> bool,
}

pub fn model<F: Fn(&[f64], &mut [f64]) -> Result<f64, Failure> + Sync>(dim: usize, density: F) -> Analytic<F> {
    let columns = (1..=dim).map(|i| format!("x.{i}")).chain(["tick".to_owned()]).collect();
    Analytic { density, columns, rejects_tick: |_| false }
}

pub struct Ticker<'a, F> {
    model: &'a Analytic<F>,
    tick: usize,
}

impl<F: Density> Model for Analytic<F> {
    type Evaluator<'a>
        = Ticker<'a, F>
    where
        F: 'a;

    fn dim(&self) -> usize {
        self.columns.len() - 1
    }

    fn columns(&self) -> &[String] {
        &self.columns
    }

    fn evaluator(&self, _seed: u64, chain: usize) -> Result<Ticker<'_, F>, Fatal> {
        Ok(Ticker { model: self, tick: 100 * chain })
    }
}

impl<F: Density> Evaluator for Ticker<'_, F> {
    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        (self.model.density)(point, gradient)
    }

    fn explain(&mut self, _point: &[f64]) -> String {
        "x is out of bounds".to_owned()
    }

    fn constrain(&mut self, point: &[f64], columns: &mut [f64]) -> Result<(), Failure> {
        self.tick += 1;
        let rejected = (self.model.rejects_tick)(self.tick);
        columns[..point.len()].copy_from_slice(point);
        columns[point.len()] = if rejected { f64::NAN } else { self.tick as f64 };
        if rejected { Err(Failure::Rejected) } else { Ok(()) }
    }

    fn explain_constrain(&mut self, _point: &[f64]) -> String {
        format!("tick {} is unlucky", self.tick)
    }
}

pub fn standard_normal(x: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
    gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x);
    Ok(x.iter().map(|x| -0.5 * x * x).sum())
}

/// Independent normals, each given as a mean and a standard deviation.
pub fn normals(moments: &[(f64, f64)]) -> Analytic<impl Density> {
    model(moments.len(), |x, gradient| {
        let z: Vec<f64> = x.iter().zip(&*moments).map(|(x, (mean, sd))| (x - mean) / sd).collect();
        let log_density = standard_normal(&z, gradient);
        gradient.iter_mut().zip(&*moments).for_each(|(slope, (_, sd))| *slope /= sd);
        log_density
    })
}

/// Neal's funnel: the first coordinate is the log variance of the others, and has standard deviation 3.
pub fn funnel(x: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
    let (precision, half_count) = ((-x[0]).exp(), (x.len() - 1) as f64 / 2.0);
    let within = precision * standard_normal(&x[1..], &mut gradient[1..])?;
    gradient[1..].iter_mut().for_each(|slope| *slope *= precision);
    gradient[0] = -x[0] / 9.0 - half_count - within;
    Ok(within - half_count * x[0] - x[0] * x[0] / 18.0)
}

/// Narrow modes at -1 and 1, the first with `handicap` less log mass.
pub fn two_modes(handicap: f64) -> Analytic<impl Density> {
    const PRECISION: f64 = 1e4;
    model(1, move |x, gradient| {
        let offset = x[0] - x[0].signum();
        gradient[0] = -PRECISION * offset;
        Ok(-0.5 * PRECISION * offset * offset - if x[0] < 0.0 { handicap } else { 0.0 })
    })
}

/// A run that is too short to estimate anything.
pub fn brief() -> Settings {
    Settings { warmup: 30, draws: 20, ..Settings::default() }
}

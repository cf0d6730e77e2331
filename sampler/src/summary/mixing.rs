//! R-hat and effective sample size (Vehtari, Gelman, Simpson, Carpenter and Bürkner, 2021).

use std::cell::Cell;

use rustfft::algorithm::Radix4;
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection, Length};

use crate::vector::{dot, mean, variance};

/// A series that mixes well needs only a few lags, which are cheapest one by one. Past this many, a Fourier
/// transform computes them all.
const DIRECT_LAGS: usize = 48;

thread_local! {
    /// The latest plan, which costs more than its transforms do.
    static PLAN: Cell<Option<Radix4<f64>>> = const { Cell::new(None) };
}

/// Half-chains of equal length, laid end to end, each with its own mean taken off.
pub(super) struct Halves {
    centred: Vec<f64>,
    length: usize,
    /// The mean of the variances within halves.
    within: f64,
    /// The estimate of the posterior variance, which adds the variance between halves.
    pooled: f64,
}

impl Halves {
    /// Takes at least two halves, whose `length` is at least two.
    pub(super) fn new(mut values: Vec<f64>, length: usize) -> Self {
        let centre = |half: &mut [f64]| {
            let mean = mean(half);
            half.iter_mut().for_each(|x| *x -= mean);
            mean
        };
        let means: Vec<f64> = values.chunks_exact_mut(length).map(centre).collect();
        let squares = dot(&values, &values);
        let within = squares / (values.len() - means.len()) as f64;
        let pooled = squares / values.len() as f64 + variance(&means);
        Self { centred: values, length, within, pooled }
    }

    /// The factor by which the spread might shrink if the chains ran for ever.
    pub(super) fn r_hat(&self) -> f64 {
        (self.pooled / self.within).sqrt()
    }

    /// The effective sample size, by Geyer's initial monotone sequence.
    pub(super) fn ess(&self) -> f64 {
        let size = self.centred.len() as f64;
        if !self.pooled.is_finite() {
            return f64::NAN;
        }
        if self.pooled == 0.0 {
            return size;
        }
        let mut all_lags = None;
        let mut correlation = |lag: usize| {
            let products = if lag < DIRECT_LAGS {
                self.centred.chunks_exact(self.length).map(|half| dot(half, &half[lag..])).sum()
            } else {
                all_lags.get_or_insert_with(|| self.lagged_products())[lag]
            };
            1.0 - (self.within - products / size) / self.pooled
        };
        let (mut even, mut odd) = (1.0, correlation(1));
        let (mut sum, mut least_pair) = (0.0, f64::INFINITY);
        let mut lag = 2;
        while lag + 2 < self.length && even + odd > 0.0 {
            least_pair = least_pair.min(even + odd);
            sum += least_pair;
            (even, odd) = (correlation(lag), correlation(lag + 1));
            lag += 2;
        }
        // Counting the next even lag once steadies the estimate for antithetic chains.
        let last = if even + odd >= 0.0 { even } else { even.max(0.0) };
        size / (2.0 * sum - 1.0 + last).max(size.log10().recip())
    }

    /// For each lag, the sum over all halves of the products of values that far apart.
    fn lagged_products(&self) -> Vec<f64> {
        let padded = (2 * self.length).next_power_of_two();
        let transform = PLAN.take().filter(|plan| plan.len() == padded);
        let transform = transform.unwrap_or_else(|| Radix4::new(padded, FftDirection::Forward));
        let mut power = vec![Complex::ZERO; padded];
        for half in self.centred.chunks_exact(self.length) {
            let mut spectrum: Vec<_> = half.iter().map(Complex::from).collect();
            spectrum.resize(padded, Complex::ZERO);
            transform.process(&mut spectrum);
            power.iter_mut().zip(spectrum).for_each(|(power, amplitude)| power.re += amplitude.norm_sqr());
        }
        // The power spectrum is real and even, so the forward transform also inverts it.
        transform.process(&mut power);
        PLAN.set(Some(transform));
        power[..self.length].iter().map(|sum| sum.re / padded as f64).collect()
    }
}

//! Arithmetic on slices.

use stanlift_kernels::vector::LANES;
pub(crate) use stanlift_kernels::vector::dot;

/// `target += factor * x`.
pub(crate) fn add_scaled(target: &mut [f64], factor: f64, x: &[f64]) {
    target.iter_mut().zip(x).for_each(|(target, x)| *target += factor * x);
}

/// `target *= factors`, element by element.
pub(crate) fn multiply(target: &mut [f64], factors: &[f64]) {
    target.iter_mut().zip(factors).for_each(|(target, factor)| *target *= factor);
}

/// `origin + factor * direction`.
pub(crate) fn moved(origin: &[f64], factor: f64, direction: &[f64]) -> Vec<f64> {
    origin.iter().zip(direction).map(|(x, d)| x + factor * d).collect()
}

/// The sum of `term` of each value.
fn sum_of(x: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (blocks, rest) = x.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for block in blocks {
        for lane in 0..LANES {
            sums[lane] += term(block[lane]);
        }
    }
    rest.iter().map(|&x| term(x)).chain(sums).sum()
}

pub(crate) fn mean(x: &[f64]) -> f64 {
    sum_of(x, |x| x) / x.len() as f64
}

/// The unbiased variance; NaN for fewer than two values.
pub(crate) fn variance(x: &[f64]) -> f64 {
    let mean = mean(x);
    sum_of(x, |x| (x - mean) * (x - mean)) / x.len().saturating_sub(1) as f64
}

/// The logarithm of the sum of the exponentials, without overflow.
pub(crate) fn log_sum_exp(x: &[f64]) -> f64 {
    let largest = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let shift = if largest.is_finite() { largest } else { 0.0 };
    shift + x.iter().map(|x| (x - shift).exp()).sum::<f64>().ln()
}

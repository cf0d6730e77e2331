//! Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).

use crate::vector::log_sum_exp;

/// A tail of fewer ratios cannot be fitted.
const SHORTEST_TAIL: usize = 5;

/// Turns log importance ratios into smoothed log weights, which sum to one, and returns the Pareto k of their tail.
///
/// `efficiency` is the effective sample size per draw: 1 for independent draws. Estimates are unreliable where k is
/// above [`pareto_k_limit`]. It is infinite if the tail is too short to fit, and minus infinity if all ratios are
/// equal. A log ratio of minus infinity has no weight. If the sum of the ratios is zero, infinite or NaN, then k and
/// every weight are NaN.
///
/// ```
/// let mut weights: Vec<f64> = (1..=1000).map(|i| -0.3 * (f64::from(i) / 1001.0).ln()).collect();
/// let k = stanlift_sampler::pareto_smooth(&mut weights, 1.0);
/// assert!((k - 0.3).abs() < 0.05);
/// assert!((weights.iter().map(|w| w.exp()).sum::<f64>() - 1.0).abs() < 1e-12);
/// ```
pub fn pareto_smooth(log_ratios: &mut [f64], efficiency: f64) -> f64 {
    let largest = log_ratios.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if !largest.is_finite() || log_ratios.iter().any(|x| x.is_nan()) {
        log_ratios.fill(f64::NAN);
        return f64::NAN;
    }
    log_ratios.iter_mut().for_each(|x| *x -= largest);
    let k = if log_ratios.iter().all(|&x| x == 0.0) { f64::NEG_INFINITY } else { smooth_tail(log_ratios, efficiency) };
    let total = log_sum_exp(log_ratios);
    log_ratios.iter_mut().for_each(|x| *x -= total);
    k
}

/// The highest Pareto k at which this many draws give a reliable estimate: 0.7, or less for few draws.
pub fn pareto_k_limit(draws: usize) -> f64 {
    (1.0 - (draws as f64).log10().recip()).min(0.7)
}

/// Replaces the highest of two or more log ratios, whose maximum is zero, by quantiles of a fit to them.
fn smooth_tail(log_ratios: &mut [f64], efficiency: f64) -> f64 {
    let count = log_ratios.len() as f64;
    let length = (count / 5.0).min(3.0 * (count / efficiency).sqrt()).ceil() as usize;
    let mut tail: Vec<(f64, usize)> = log_ratios.iter().copied().zip(0..).collect();
    let next_highest = tail.select_nth_unstable_by(length, |a, b| b.0.total_cmp(&a.0)).1.0;
    let log_cutoff = next_highest.max(f64::MIN_POSITIVE.ln());
    tail.truncate(length);
    tail.retain(|&(x, _)| x > log_cutoff);
    if tail.len() < SHORTEST_TAIL {
        return f64::INFINITY;
    }
    tail.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let cutoff = log_cutoff.exp();
    let pareto = Pareto::fit(&tail.iter().map(|(x, _)| x.exp() - cutoff).collect::<Vec<_>>());
    if !pareto.shape.is_finite() {
        return f64::INFINITY;
    }
    for (rank, &(_, place)) in tail.iter().enumerate() {
        log_ratios[place] = (cutoff + pareto.quantile((rank as f64 + 0.5) / tail.len() as f64)).ln().min(0.0);
    }
    pareto.shape
}

/// A generalised Pareto distribution that starts at zero.
struct Pareto {
    shape: f64,
    scale: f64,
}

impl Pareto {
    /// Zhang and Stephens's (2009) estimate from ascending values, with the shape drawn a little towards 0.5.
    fn fit(sorted: &[f64]) -> Self {
        const PRIOR_WEIGHT: f64 = 10.0;
        let count = sorted.len() as f64;
        let (quartile, largest) = (sorted[(sorted.len() + 2) / 4 - 1], sorted[sorted.len() - 1]);
        // Given the rate, which is the shape over the scale, the likeliest shape has a closed form.
        let shape_at = |rate: f64| sum_of_log1p(sorted, rate) / count;
        let log_likelihood = |&rate: &f64| {
            let shape = shape_at(rate);
            count * ((rate / shape).ln() - shape - 1.0)
        };
        let points = 30 + sorted.len().isqrt();
        let rate_at = |j| ((points as f64 / (j as f64 + 0.5)).sqrt() - 1.0) / (3.0 * quartile) - largest.recip();
        let rates: Vec<f64> = (0..points).map(rate_at).collect();
        let log_weights: Vec<f64> = rates.iter().map(log_likelihood).collect();
        let total = log_sum_exp(&log_weights);
        let rate = rates.iter().zip(log_weights).map(|(rate, log_weight)| rate * (log_weight - total).exp()).sum();
        let shape = shape_at(rate);
        Self { shape: (count * shape + PRIOR_WEIGHT * 0.5) / (count + PRIOR_WEIGHT), scale: shape / rate }
    }

    fn quantile(&self, probability: f64) -> f64 {
        let exponential = -(-probability).ln_1p();
        self.scale * if self.shape == 0.0 { exponential } else { (self.shape * exponential).exp_m1() / self.shape }
    }
}

/// The sum of `log(1 + rate * x)`, with one logarithm for each block whose product stays in range.
fn sum_of_log1p(values: &[f64], rate: f64) -> f64 {
    let of_block = |block: &[f64]| {
        let product: f64 = block.iter().map(|x| 1.0 + rate * x).product();
        if product.is_normal() { product.ln() } else { block.iter().map(|x| (rate * x).ln_1p()).sum() }
    };
    values.chunks(16).map(of_block).sum()
}

//! Draws of counts.

use rand_distr::{Binomial, Poisson};

use super::Rng;
use super::continuous::uniform;
use crate::special::lbeta;

/// Whether `x` is a whole number from zero to a bound beyond any of Stan's ints.
fn is_count(x: f64) -> bool {
    x == f64::from(x as u32)
}

pub(super) fn poisson(rng: &mut Rng, mean: f64) -> f64 {
    if mean == 0.0 { 0.0 } else { Poisson::new(mean).map_or(f64::NAN, |poisson| rng.sample(poisson)) }
}

pub(super) fn binomial(rng: &mut Rng, trials: f64, chance: f64) -> f64 {
    match Binomial::new(trials as u64, chance) {
        Ok(binomial) if is_count(trials) => rng.sample(binomial) as f64,
        _ => f64::NAN,
    }
}

fn log_choose(n: f64, k: f64) -> f64 {
    -n.ln_1p() - lbeta(k + 1.0, n - k + 1.0)
}

/// Inversion that works outwards from the mode, in a few standard deviations' worth of steps.
pub(super) fn hypergeometric(rng: &mut Rng, draws: f64, successes: f64, failures: f64) -> f64 {
    let total = successes + failures;
    if ![draws, successes, failures].into_iter().all(is_count) || draws > total {
        return f64::NAN;
    }
    let (least, most) = ((draws - failures).max(0.0), draws.min(successes));
    let mode = ((draws + 1.0) * (successes + 1.0) / (total + 2.0)).floor().clamp(least, most);
    let peak = (log_choose(successes, mode) + log_choose(failures, draws - mode) - log_choose(total, draws)).exp();
    // P(k + 1) / P(k), which is zero at the top of the range and infinite just below the bottom.
    let ratio = |k: f64| (successes - k) * (draws - k) / ((k + 1.0) * (failures - draws + k + 1.0));
    // Rounding may leave the masses a little short of one, and a draw that falls in the gap is made again.
    loop {
        let mut left = uniform(rng);
        let (mut above, mut below, mut distance) = (peak, peak / ratio(mode - 1.0), 0.0);
        while above + below > f64::EPSILON * peak {
            let (high, low) = (mode + distance, mode - distance - 1.0);
            if left < above + below {
                return if left < above { high } else { low };
            }
            left -= above + below;
            above = if high < most { above * ratio(high) } else { 0.0 };
            below = if low > least { below / ratio(low - 1.0) } else { 0.0 };
            distance += 1.0;
        }
    }
}

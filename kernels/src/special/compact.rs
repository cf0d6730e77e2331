//! A small stand-in for the hypergeometric function of `xsf`, which would add much to what a browser downloads.

/// The most terms of a series, and the most steps of a continuation.
const MAX_TERMS: u32 = 100_000;
/// The order of a step's Taylor polynomial.
const ORDER: usize = 30;
/// How much larger than their sum the terms of a series may be.
const MAX_CANCELLATION: f64 = 1e3;
/// Two routes to a value must agree this closely.
const AGREEMENT: f64 = 1e-10;

/// pFq(a; b; z), unless it has no real value or too few digits of it can be found.
pub fn hyppfq(a: &[f64], b: &[f64], z: f64) -> Option<f64> {
    let (mut a, mut b) = (a.to_vec(), b.to_vec());
    b.retain(|lower| a.iter().position(|upper| upper == lower).map(|same| a.remove(same)).is_none());
    let function = Hypergeometric { a: &a, b: &b };
    if a.is_empty() && b.is_empty() {
        return Some(z.exp());
    }
    let is_polynomial = a.iter().any(|&a| a <= 0.0 && a.fract() == 0.0);
    if !is_polynomial && z != 0.0 && (a.len() > b.len() + 1 || function.has_pole() && z > 1.0) {
        None
    } else if !is_polynomial && function.has_pole() && z == 1.0 {
        function.at_one()
    } else {
        function.series(z, 1).map(|sums| sums[0]).or_else(|| agreed(|stride| function.continued(z, stride)))
    }
}

/// What `route` gives for two strides, if that is the same.
fn agreed(route: impl Fn(f64) -> Option<f64>) -> Option<f64> {
    let (first, second) = (route(1.0)?, route(0.7)?);
    ((first - second).abs() <= AGREEMENT * first.abs()).then_some(first)
}

struct Hypergeometric<'p> {
    a: &'p [f64],
    b: &'p [f64],
}

impl Hypergeometric<'_> {
    /// Whether its differential equation is singular at 1.
    fn has_pole(&self) -> bool {
        self.a.len() == self.b.len() + 1
    }

    /// Term k + 1 of the series over term k.
    fn ratio(&self, k: f64, z: f64) -> f64 {
        let above = self.a.iter().fold(z / (k + 1.0), |ratio, a| ratio * (a + k));
        if above == 0.0 { 0.0 } else { self.b.iter().fold(above, |ratio, b| ratio / (b + k)) }
    }

    /// The function and its next derivatives in ln z, `count` in all, unless the series is slow or cancels.
    fn series(&self, z: f64, count: usize) -> Option<Vec<f64>> {
        // Terms may dip and grow again for as long as some factor is negative.
        let settled = self.a.iter().chain(self.b).fold(0.0, |settled: f64, parameter| settled.max(-parameter));
        let (mut sums, mut term, mut largest) = (vec![0.0; count], 1.0_f64, 0.0_f64);
        for k in (0..MAX_TERMS).map(f64::from) {
            sums.iter_mut().zip(0..).for_each(|(sum, power)| *sum += term * k.powi(power));
            largest = largest.max(term.abs());
            let ratio = self.ratio(k, z);
            term *= ratio;
            if term.is_infinite() {
                return (ratio.is_infinite() || z > 0.0 && k > settled).then(|| vec![term; count]);
            }
            let tail = term.abs() * (k + 1.0).powi(count as i32) / (1.0 - ratio.abs());
            if term == 0.0 || k > settled && (0.0..=1e-18 * sums[0].abs()).contains(&tail) {
                // A short polynomial may be at one of its roots.
                let is_short = term == 0.0 && k < 4.0;
                return (is_short || largest <= MAX_CANCELLATION * sums[0].abs()).then_some(sums);
            }
        }
        None
    }

    /// Follows the differential equation DLMF 16.8.3 by Taylor steps, from where the series is good.
    fn continued(&self, end: f64, stride: f64) -> Option<f64> {
        let order = self.b.len() + 1;
        if self.a.len() > order || self.has_pole() && end >= 1.0 {
            return None;
        }
        let starts = (1..64).map(|halvings| end.clamp(-1.0, 1.0) * (0.5 * stride).powi(halvings));
        let (mut z, mut state) = starts.filter_map(|z| Some((z, self.series(z, order)?))).next()?;
        let upper = expanded(self.a.iter().copied(), order);
        let lower = expanded(self.b.iter().map(|b| b - 1.0).chain([0.0]), order);
        for _ in 0..MAX_TERMS {
            let rows = taylor(&state, z, &upper, &lower);
            let size = |row: &[f64]| row.iter().fold(0.0, |size: f64, x| size.max(x.abs()));
            let reach = |k: usize| (1e-17 * size(&rows[0]) / size(&rows[k])).powf((k as f64).recip());
            let (step, left) = (stride * reach(ORDER).min(reach(ORDER - 1)).min(0.5), (end - z) / z);
            let next = if step < left { z + z * step } else { end };
            let step = (next - z) / z;
            state = (0..order).map(|j| rows.iter().rev().fold(0.0, |sum, row| sum * step + row[j])).collect();
            z = next;
            if z == end || !state[0].is_finite() {
                return Some(state[0]);
            }
        }
        None
    }

    /// The sum at z = 1. Its tail after n terms is a series in 1/n times a known power, which extrapolation removes.
    fn at_one(&self) -> Option<f64> {
        let excess = self.b.iter().sum::<f64>() - self.a.iter().sum::<f64>();
        let size = self.a.iter().chain(self.b).fold(4.0, |size: f64, parameter| size.max(parameter.abs()));
        let start = Some(4.0 * size).filter(|&start| start < f64::from(MAX_TERMS))?;
        let partial_sums = |stride: f64| {
            let (mut k, mut term, mut sum) = (0.0, 1.0, 0.0);
            [1, 2, 4, 8, 16, 32, 64, 128, 256].map(|times| {
                while k < (start / stride).ceil() * f64::from(times) {
                    (sum, term, k) = (sum + term, term * self.ratio(k, 1.0), k + 1.0);
                }
                (sum, term)
            })
        };
        if excess <= 0.0 {
            return Some(f64::INFINITY.copysign(partial_sums(1.0)[0].1));
        }
        agreed(|stride| {
            let mut sums = partial_sums(stride).map(|(sum, _)| sum);
            for removed in 1..sums.len() {
                let gain = (excess + (removed - 1) as f64).exp2() - 1.0;
                (removed..sums.len()).rev().for_each(|i| sums[i] += (sums[i] - sums[i - 1]) / gain);
            }
            sums.last().copied()
        })
    }
}

/// The coefficients of ∏(θ + shift) up to θ to the `order`, lowest first.
fn expanded(shifts: impl Iterator<Item = f64>, order: usize) -> Vec<f64> {
    let mut coefficients = vec![0.0; order + 1];
    coefficients[0] = 1.0;
    for shift in shifts {
        (1..=order).rev().for_each(|j| coefficients[j] = coefficients[j] * shift + coefficients[j - 1]);
        coefficients[0] *= shift;
    }
    coefficients
}

/// Row k holds the coefficient of uᵏ in each θʲF at z(1 + u), where θ = z d/dz and lower(θ) F = z upper(θ) F.
fn taylor(state: &[f64], z: f64, upper: &[f64], lower: &[f64]) -> Vec<Vec<f64>> {
    let dot = |coefficients: &[f64], row: &[f64]| coefficients.iter().zip(row).map(|(c, y)| c * y).sum::<f64>();
    let (order, mut rows, mut earlier) = (state.len(), vec![state.to_vec()], 0.0);
    for k in 0..ORDER {
        let row = &mut rows[k];
        row.push((z * (dot(upper, row) + earlier) - dot(lower, row)) / (1.0 - z * upper[order]));
        earlier = dot(upper, row);
        let next = row.windows(2).map(|pair| (pair[1] - k as f64 * pair[0]) / (k + 1) as f64).collect();
        row.pop();
        rows.push(next);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hypergeometric_functions_match_the_library() {
        let check = |a: &[f64], b: &[f64], arguments: &[f64]| {
            for &z in arguments {
                let (found, expected) = (hyppfq(a, b, z), xsf::hyppfq(a, b, z).unwrap());
                let is_close = |found: f64| found == expected || (found / expected - 1.0).abs() < 1e-10;
                assert!(found.is_some_and(is_close), "{a:?} {b:?} {z}: {found:?}, not {expected}");
            }
        };
        let within = [-1.0, -0.99, -0.3, 0.0, 0.5, 0.99, 0.999_999, 1.0];
        check(&[1.5, 0.7], &[4.5], &within);
        check(&[1.5, 0.7], &[2.5], &[-1e6, -30.0, -3.0, 0.9999, 1.0]);
        check(&[1.0, 1.0], &[2.0], &[-50.0, -1.0, 0.999_999_9]);
        check(&[20.0, 31.5], &[7.25], &[-0.2, 0.9]);
        check(&[1.25, 1.75, 1.5], &[2.0, 5.5], &within);
        check(&[1.0, 12.5, 7.0], &[8.0, 14.25], &[0.9, 0.999]);
        check(&[-3.0, 1.2], &[-5.5], &[0.4, 1.0, 9.0]);
        check(&[-40.0, 30.5], &[2.5], &[-2.0, 0.3]);
        check(&[0.55], &[4.4], &[-900.0, -40.0, 3.0, 500.0]);
        check(&[], &[1.5], &[-2000.0, -7.0, 80.0]);
        check(&[0.55, 1.04], &[4.4, 5.3], &[-200.0, 12.5]);
        check(&[2.0], &[2.0], &[-100.0]);
        check(&[1.5], &[-2.0], &[0.5]);
        assert_eq!(hyppfq(&[1.5, 0.7], &[4.5], 2.0), None);
    }
}

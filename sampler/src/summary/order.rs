//! Sorts a column's draws, which is most of the work of summarising it.

/// A value, and its place in the column.
#[derive(Clone, Copy, Default)]
pub(crate) struct Entry {
    pub value: f64,
    pub place: u32,
    /// Which of many equal steps between the least and the greatest value it lies in.
    step: u32,
}

const DIGIT_BITS: u32 = 10;
const DIGITS: usize = 1 << DIGIT_BITS;

/// The entries of values that are not NaN, in ascending order.
///
/// Two counting passes order them by step. That leaves few to compare, unless the tails are very long.
pub(crate) fn sorted(values: &[f64]) -> Vec<Entry> {
    // The range of a sample will do, since values beyond it share the end steps.
    let widen = |(low, high): (f64, f64), &x: &f64| (low.min(x), high.max(x));
    let (low, high) = values.iter().step_by(16).fold((f64::INFINITY, f64::NEG_INFINITY), widen);
    let (origin, scale) = (low - (high - low), (DIGITS * DIGITS) as f64 / (3.0 * (high - low)));
    let step = |value: f64| (((value - origin) * scale) as u32).min((DIGITS * DIGITS - 1) as u32);
    let mut entries: Vec<_> =
        values.iter().zip(0..).map(|(&value, place)| Entry { value, place, step: step(value) }).collect();
    let mut spare = vec![Entry::default(); entries.len()];
    distribute(&entries, &mut spare, 0);
    distribute(&spare, &mut entries, DIGIT_BITS);
    for run in entries.chunk_by_mut(|a, b| a.step == b.step).filter(|run| run.len() > 1) {
        run.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
    }
    entries
}

/// A stable sort by one digit of the step.
fn distribute(from: &[Entry], to: &mut [Entry], shift: u32) {
    let digit = |entry: &Entry| (entry.step >> shift) as usize % DIGITS;
    let mut next = [0_u32; DIGITS];
    from.iter().for_each(|entry| next[digit(entry)] += 1);
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for entry in from {
        let slot = &mut next[digit(entry)];
        to[*slot as usize] = *entry;
        *slot += 1;
    }
}

/// Interpolates linearly between order statistics.
pub(crate) fn quantile(sorted: &[Entry], probability: f64) -> f64 {
    let place = probability * (sorted.len() - 1) as f64;
    let (low, high) = (sorted[place.floor() as usize].value, sorted[place.ceil() as usize].value);
    if low == high { low } else { (1.0 - place.fract()) * low + place.fract() * high }
}

/// The distances from the median, in ascending order.
pub(super) fn folded(mut sorted: Vec<Entry>) -> Vec<Entry> {
    let median = quantile(&sorted, 0.5);
    // `max` turns the NaN between equal infinities into zero.
    sorted.iter_mut().for_each(|entry| entry.value = (entry.value - median).abs().max(0.0));
    // The farthest of those that remain is at one end or the other.
    let mut distances = vec![Entry::default(); sorted.len()];
    let (mut low, mut high) = (0, sorted.len());
    for distance in distances.iter_mut().rev() {
        let is_low = sorted[low].value > sorted[high - 1].value;
        *distance = sorted[std::hint::select_unpredictable(is_low, low, high - 1)];
        (low, high) = (low + usize::from(is_low), high - usize::from(!is_low));
    }
    distances
}

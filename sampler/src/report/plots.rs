//! The plots of a report. Each has a bounded number of marks, however many draws there are.

use super::svg::{Axis, Plot};
use crate::ColumnSummary;
use crate::summary::order::{quantile, sorted};
use crate::vector::{dot, mean, variance};

/// There is a colour for this many chains, and no more are drawn.
pub(super) const CHAINS: usize = 8;
const HEIGHT: f64 = 150.0;
const TRACE_STRETCHES: usize = 150;
const DENSITY_POINTS: usize = 96;
const RANK_BINS: usize = 20;
const DOTS: usize = 1000;
const FOREST_ROWS: usize = 16;
/// A label on an axis is cut to this many characters.
const LABEL: usize = 18;

/// Each chain's draws of one column.
pub(super) type Series = [Vec<f64>];

/// The chains that are drawn, each with its style.
fn coloured(chains: &Series) -> impl Iterator<Item = (String, &Vec<f64>)> {
    chains.iter().take(CHAINS).zip(1..).map(|(chain, number)| (format!("c{number}"), chain))
}

/// At most `limit` of `items`, evenly spaced.
fn thinned<T>(items: Vec<T>, limit: usize) -> impl Iterator<Item = T> {
    let step = items.len().div_ceil(limit).max(1);
    items.into_iter().step_by(step)
}

/// The draws in order, with a tick below each divergent one.
pub(super) fn trace(chains: &Series, divergent: &Series) -> Plot {
    let length = chains.iter().map(Vec::len).max().unwrap_or(0).max(1);
    let values = Axis::spanning(chains.iter().flatten().copied());
    let axes = [Axis { low: 0.0, high: length as f64 }, values];
    let mut plot = Plot::new("Trace", [470.0, HEIGHT], 56.0, axes).with_x_ticks().with_y_ticks();
    let stretch = length.div_ceil(TRACE_STRETCHES);
    for (class, chain) in coloured(chains) {
        // Drawing the extremes of each stretch, in their order, hides no excursion.
        let extremes = chain.chunks(stretch).enumerate().flat_map(|(index, draws)| {
            let by_value = |a: &usize, b: &usize| draws[*a].total_cmp(&draws[*b]);
            let mut ends = [(0..draws.len()).min_by(by_value), (0..draws.len()).max_by(by_value)];
            ends.sort_unstable();
            ends.into_iter().flatten().map(move |k| [(index * stretch + k + 1) as f64, draws[k]])
        });
        plot.path(&format!("trace {class}"), [extremes]);
    }
    let marked = (0..length).filter(|&draw| divergent.iter().any(|flags| flags.get(draw) == Some(&1.0)));
    let tick = |draw| [0.0, 0.07].map(|rise| [draw as f64 + 1.0, values.low + rise * (values.high - values.low)]);
    plot.path("divergence", thinned(marked.collect(), 2 * TRACE_STRETCHES).map(tick));
    plot
}

/// A curve for each series: a histogram of whole numbers, or else a smooth estimate.
fn densities<'s>(title: &str, all: &[f64], series: impl Iterator<Item = (String, &'s Vec<f64>)>) -> Plot {
    let finite = sorted(&all.iter().copied().filter(|x| x.is_finite()).collect::<Vec<_>>());
    // A long tail would squeeze the rest into one bin.
    let ends = if finite.is_empty() { [0.0; 2] } else { [0.002, 0.998].map(|p| quantile(&finite, p)) };
    let is_discrete = finite.iter().all(|entry| entry.value.fract() == 0.0) && ends[1] - ends[0] < 40.0;
    let (low, high) = (ends[0].floor() - 0.5, ends[1].ceil() + 0.5);
    let (axis, bins) = match is_discrete && low < high {
        true => (Axis { low, high }, (high - low) as usize),
        false => (Axis::spanning(ends), DENSITY_POINTS),
    };
    let curve = |values: &[f64]| {
        let shares = histogram(values.iter().map(|&x| axis.fraction(x)), bins);
        let at = |fraction: f64| axis.low + fraction * (axis.high - axis.low);
        let points = if is_discrete { steps(&shares) } else { smoothed(&shares, values.len()) };
        points.into_iter().map(|[x, y]| [at(x), y]).collect::<Vec<_>>()
    };
    let curves: Vec<_> = series.map(|(class, values)| (class, curve(values))).collect();
    let peak = curves.iter().flat_map(|(_, points)| points).map(|point| point[1]).fold(f64::MIN_POSITIVE, f64::max);
    let mut plot = Plot::new(title, [290.0, HEIGHT], 14.0, [axis, Axis { low: 0.0, high: 1.04 * peak }]).with_x_ticks();
    curves.into_iter().for_each(|(class, points)| plot.path(&class, [points]));
    plot
}

pub(super) fn density(chains: &Series) -> Plot {
    densities("Density", &chains.concat(), coloured(chains))
}

/// The spread of the energy, and that of its changes from draw to draw.
pub(super) fn energy(chains: &Series) -> Plot {
    let centred = |chain: &Vec<f64>| {
        let centre = mean(chain);
        chain.iter().map(|energy| energy - centre).collect::<Vec<_>>()
    };
    let levels: Vec<f64> = chains.iter().flat_map(centred).collect();
    let changes: Vec<f64> = chains.iter().flat_map(|chain| chain.windows(2).map(|pair| pair[1] - pair[0])).collect();
    let series = [("level".to_owned(), &levels), ("change".to_owned(), &changes)];
    densities("Energy (solid) and its changes (dashed)", &[&levels[..], &changes].concat(), series.into_iter())
}

/// The share of all `fractions` that lies in each of equal parts of the unit interval.
fn histogram(fractions: impl ExactSizeIterator<Item = f64>, bins: usize) -> Vec<f64> {
    let (mut shares, each) = (vec![0.0; bins], (fractions.len() as f64).recip());
    fractions.filter(|x| (0.0..1.0).contains(x)).for_each(|x| shares[(x * bins as f64) as usize] += each);
    shares
}

/// The outline of a histogram over the unit interval.
fn steps(heights: &[f64]) -> Vec<[f64; 2]> {
    let edge = |bin: usize| bin as f64 / heights.len() as f64;
    let tops = heights.iter().enumerate().flat_map(|(bin, &height)| [[edge(bin), height], [edge(bin + 1), height]]);
    [[0.0, 0.0]].into_iter().chain(tops).chain([[1.0, 0.0]]).collect()
}

/// A histogram of `count` values, smoothed by a normal kernel of Silverman's width.
fn smoothed(shares: &[f64], count: usize) -> Vec<[f64; 2]> {
    let places: Vec<f64> = (0..shares.len()).map(|bin| bin as f64).collect();
    let centre = dot(&places, shares) / shares.iter().sum::<f64>();
    let spread = places.iter().zip(shares).map(|(x, share)| share * (x - centre).powi(2)).sum::<f64>().sqrt();
    let width = (0.9 * spread * (count as f64).powf(-0.2)).max(0.5);
    let at = |x: &f64| {
        let kernel: Vec<f64> = places.iter().map(|y| (-0.5 * ((x - y) / width).powi(2)).exp()).collect();
        // Only the part of the kernel inside the axis counts, so that the curve does not sag at a bound.
        [(x + 0.5) / places.len() as f64, dot(&kernel, shares) / kernel.iter().sum::<f64>()]
    };
    places.iter().map(at).collect()
}

/// For each chain, a histogram of its draws' ranks among all draws. They are flat if the chains have mixed.
pub(super) fn ranks(chains: &Series) -> Plot {
    let all: Vec<f64> = chains.iter().flatten().map(|x| x.max(f64::NEG_INFINITY)).collect();
    let (mut fractions, mut below) = (vec![0.0; all.len()], 0);
    for ties in sorted(&all).chunk_by(|a, b| a.value == b.value) {
        for entry in ties {
            // Ties are spread over their ranks by the golden ratio, which favours no chain.
            let share = (f64::from(entry.place) * 0.618_033_988_749_895).fract();
            let offset = if ties.len() == 1 { 0.5 } else { share * ties.len() as f64 };
            fractions[entry.place as usize] = (f64::from(below) + offset) / all.len() as f64;
        }
        below += ties.len() as u32;
    }
    let mut remaining = fractions.into_iter();
    let bin = |chain: &Vec<f64>| histogram(remaining.by_ref().take(chain.len()), RANK_BINS);
    let histograms: Vec<_> = chains.iter().take(CHAINS).map(bin).collect();
    let even = (RANK_BINS as f64).recip();
    let room = 1.15 * histograms.iter().flatten().copied().fold(1.5 * even, f64::max);
    let rows = Axis { low: 0.0, high: room * histograms.len() as f64 };
    let mut plot = Plot::new("Ranks", [250.0, HEIGHT], 14.0, [Axis::UNIT, rows]);
    for (row, (class, shares)) in coloured(&histograms).enumerate() {
        let floor = rows.high - room * (row + 1) as f64;
        plot.path(&format!("bars {class}"), [steps(shares).into_iter().map(|[x, y]| [x, floor + y])]);
        plot.path("even", [[0.0, 1.0].map(|x| [x, floor + even])]);
    }
    plot
}

/// The median and 90% interval of each row. Of too many rows, a selection from the highest median to the lowest.
pub(super) fn intervals(name: &str, rows: &[&ColumnSummary]) -> Plot {
    let (mut shown, mut title) = (rows.to_vec(), name.to_owned());
    if rows.len() > FOREST_ROWS {
        shown.sort_by(|a, b| b.median.total_cmp(&a.median));
        shown = (0..FOREST_ROWS).map(|k| shown[k * (rows.len() - 1) / (FOREST_ROWS - 1)]).collect();
        title += &format!(": {FOREST_ROWS} of {}, by median", rows.len());
    }
    let count = shown.len() as f64;
    let axes = [Axis::spanning(shown.iter().flat_map(|row| [row.q5, row.q95])), Axis { low: count - 0.5, high: -0.5 }];
    let longest = shown.iter().map(|row| row.name.chars().count()).max().unwrap_or(0).min(LABEL);
    let mut plot = Plot::new(&title, [336.0, 40.0 + 15.0 * count], 14.0 + 6.0 * longest as f64, axes).with_x_ticks();
    let placed = || shown.iter().zip(0..).map(|(row, y)| (row, f64::from(y)));
    placed().for_each(|(row, y)| plot.level(y, &shortened(&row.name)));
    plot.path("interval", placed().map(|(row, y)| [[row.q5, y], [row.q95, y]]));
    plot.dots("median", placed().map(|(row, y)| [row.median, y]));
    plot
}

/// A name without its middle, if it is long.
fn shortened(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    match letters.len() > LABEL {
        true => [&letters[..LABEL / 2 - 1], &['…'], &letters[letters.len() - LABEL / 2..]].concat().iter().collect(),
        false => name.to_owned(),
    }
}

/// One column against another, with the divergent draws marked.
pub(super) fn pair(columns: [(&str, Vec<f64>); 2], divergent: &[f64]) -> Plot {
    let [(x_name, xs), (y_name, ys)] = columns.map(|(name, values)| {
        // The neck of a funnel shows only on the log scale.
        let is_scale = values.iter().all(|&x| x > 0.0) && variance(&values).sqrt() > 0.5 * mean(&values);
        match is_scale {
            true => (format!("log {}", shortened(name)), values.iter().map(|x| x.ln()).collect()),
            false => (shortened(name), values),
        }
    });
    let axes = [&xs, &ys].map(|values| Axis::spanning(values.iter().copied()));
    let mut plot =
        Plot::new(&format!("{y_name} against {x_name}"), [336.0, 250.0], 56.0, axes).with_x_ticks().with_y_ticks();
    for (class, flag) in [("draws", 0.0), ("divergent", 1.0)] {
        let chosen = (0..xs.len()).filter(|&draw| divergent[draw] == flag).collect();
        plot.dots(class, thinned(chosen, DOTS).map(|draw| [xs[draw], ys[draw]]));
    }
    plot
}

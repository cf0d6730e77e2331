//! The speed-ups, as SVG: a curve for each peer through the models, from the least speed-up to the greatest.

use crate::report::Series;

const SIZE: (f64, f64) = (720.0, 400.0);
/// The edges of the area that holds the curves.
const LEFT: f64 = 64.0;
const RIGHT: f64 = SIZE.0 - 24.0;
const TOP: f64 = 44.0;
const BOTTOM: f64 = SIZE.1 - 52.0;
/// These stay apart for colour-blind readers.
const COLOURS: [&str; 4] = ["#0072b2", "#e69f00", "#009e73", "#000000"];

pub fn draw(speedups: &[Series]) -> String {
    let powers = || speedups.iter().flat_map(|series| &series.values).map(|speedup| speedup.log10());
    let (low, high) = (powers().fold(0.0, f64::min).floor(), powers().fold(1.0, f64::max).ceil());
    let x = |share: f64| LEFT + share * (RIGHT - LEFT);
    let y = |power: f64| BOTTOM - (power - low) / (high - low) * (BOTTOM - TOP);

    let (width, height) = SIZE;
    let mut svg = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">"#
        ),
        format!(r#"<rect width="{width}" height="{height}" fill="white"/>"#),
        text((x(0.5), TOP - 20.0), "middle", "How many times as fast stanlift's gradient is as that of each peer"),
        text((x(0.5), BOTTOM + 40.0), "middle", "Models, from the least speed-up to the greatest"),
    ];
    for power in low as i32..=high as i32 {
        let (level, colour) = (y(power.into()), if power == 0 { "#555" } else { "#ddd" });
        svg.push(line(&[(LEFT, level), (RIGHT, level)], colour));
        svg.push(text((LEFT - 8.0, level + 4.0), "end", &format!("{}×", 10_f64.powi(power))));
    }
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        svg.push(line(&[(x(share), TOP), (x(share), BOTTOM)], "#ddd"));
        svg.push(text((x(share), BOTTOM + 18.0), "middle", &format!("{}%", 100.0 * share)));
    }
    for (row, (Series { title, values }, colour)) in (1..).zip(speedups.iter().zip(COLOURS)) {
        let share = |rank| (rank as f64 + 0.5) / values.len() as f64;
        let points: Vec<_> =
            values.iter().enumerate().map(|(rank, value)| (x(share(rank)), y(value.log10()))).collect();
        let key = (LEFT + 16.0, TOP + 18.0 * f64::from(row));
        let dot = |&(x, y): &(f64, f64)| format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="2.5" fill="{colour}"/>"#);
        svg.extend([line(&points, colour), text((key.0 + 10.0, key.1 + 4.0), "start", title)]);
        svg.extend(points.iter().chain([&key]).map(dot));
    }
    svg.join("\n") + "\n</svg>\n"
}

fn line(points: &[(f64, f64)], colour: &str) -> String {
    let points: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    format!(r#"<polyline points="{}" fill="none" stroke="{colour}"/>"#, points.join(" "))
}

fn text((x, y): (f64, f64), anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axis_spans_the_speedups_on_a_log_scale() {
        let svg = draw(&[Series { title: "P".into(), values: vec![0.1, 1000.0] }]);
        let ends = format!(r#"points="222.0,{BOTTOM:.1} 538.0,{TOP:.1}""#);
        assert!([">0.1×<", ">1×<", ">1000×<", &ends].iter().all(|part| svg.contains(part)), "{svg}");
    }
}

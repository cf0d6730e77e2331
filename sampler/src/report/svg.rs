//! Axes and marks, as inline SVG.

use std::fmt;

/// Text that is safe inside an element or a quoted attribute.
pub(super) fn escaped(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    entities.iter().fold(text.to_owned(), |text, (symbol, entity)| text.replace(*symbol, entity))
}

/// The values that an axis spans.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub low: f64,
    pub high: f64,
}

impl Axis {
    pub const UNIT: Self = Self { low: 0.0, high: 1.0 };

    /// The axis that just holds the finite ones of `values`. It is never a single point.
    pub fn spanning(values: impl IntoIterator<Item = f64>) -> Self {
        // No difference of the values that are left overflows.
        let finite = values.into_iter().filter(|x| x.abs() < f64::MAX / 8.0);
        let (low, high) = finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| (low.min(x), high.max(x)));
        let margin = if (high - low).is_normal() { 0.03 * (high - low) } else { (0.1 * low.abs()).max(0.5) };
        if low <= high { Self { low: low - margin, high: high + margin } } else { Self::UNIT }
    }

    /// How far along it `x` lies: from 0 to 1 inside it.
    pub fn fraction(self, x: f64) -> f64 {
        (x - self.low) / (self.high - self.low)
    }

    /// At most about five round values inside it, with their labels.
    fn ticks(self) -> impl Iterator<Item = (f64, String)> {
        let rough = (self.high - self.low) / 5.9;
        let unit = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().map(|k| k * unit).find(|&step| step >= rough).unwrap_or(10.0 * unit);
        let exponent = |x: f64| (x.log10() + 1e-9).floor();
        let (last_digit, first_digit) = (exponent(step), exponent(self.low.abs().max(self.high.abs())));
        let label = move |x: f64| match last_digit < -5.0 || first_digit > 5.0 {
            true if x == 0.0 => "0".to_owned(),
            true => format!("{x:.*e}", (first_digit - last_digit).clamp(0.0, 6.0) as usize),
            false => format!("{x:.*}", -last_digit as usize),
        };
        let ticks = (0..6).map(move |k| ((self.low / step).ceil() + f64::from(k)) * step);
        ticks.filter(move |&x| x <= self.high).map(move |x| (x, label(x)))
    }
}

/// A drawing, in which a point is a pair of values on its axes.
pub(super) struct Plot {
    title: String,
    size: [f64; 2],
    /// The room for labels on the left.
    margin: f64,
    axes: [Axis; 2],
    marks: String,
}

const TOP: f64 = 20.0;
const RIGHT: f64 = 14.0;
const BOTTOM: f64 = 20.0;

impl Plot {
    /// An empty plot that is `size` pixels wide and high.
    pub fn new(title: &str, size: [f64; 2], margin: f64, axes: [Axis; 2]) -> Self {
        Self { title: escaped(title), size, margin, axes, marks: String::new() }
    }

    /// Labels the horizontal axis, and draws its grid.
    pub fn with_x_ticks(mut self) -> Self {
        let [x_axis, Axis { low, high }] = self.axes;
        for (x, label) in x_axis.ticks() {
            self.path("grid", [[[x, low], [x, high]]]);
            let [x, y] = self.pixel([x, low]);
            self.marks += &format!(r#"<text class="x" x="{x:.0}" y="{:.0}">{label}</text>"#, y + 14.0);
        }
        self
    }

    /// Labels the vertical axis, and draws its grid.
    pub fn with_y_ticks(mut self) -> Self {
        self.axes[1].ticks().for_each(|(y, label)| self.level(y, &label));
        self
    }

    /// A line of the grid at height `y`, with a label on its left.
    pub fn level(&mut self, y: f64, label: &str) {
        let Axis { low, high } = self.axes[0];
        self.path("grid", [[[low, y], [high, y]]]);
        let [x, y] = self.pixel([low, y]);
        self.marks += &format!(r#"<text class="y" x="{:.0}" y="{:.0}">{}</text>"#, x - 5.0, y + 4.0, escaped(label));
    }

    /// Draws lines through points, leaving out any that is NaN. `class` names their style.
    pub fn path<Line: IntoIterator<Item = [f64; 2]>>(&mut self, class: &str, lines: impl IntoIterator<Item = Line>) {
        let mut data = String::new();
        for line in lines {
            let pixels = line.into_iter().map(|point| self.pixel(point)).filter(|[x, y]| !(x + y).is_nan());
            for (index, pixel) in pixels.enumerate() {
                let [x, y] = pixel.map(|z| (z * 10.0).round() / 10.0);
                data += &format!("{}{x} {y}", if index == 0 { 'M' } else { ' ' });
            }
        }
        self.marks += &format!(r#"<path class="{class}" d="{data}"/>"#);
    }

    /// Draws a dot at each point: a line of no length, with round ends.
    pub fn dots(&mut self, class: &str, points: impl IntoIterator<Item = [f64; 2]>) {
        self.path(class, points.into_iter().map(|point| [point; 2]));
    }

    /// Where a point is drawn. One beyond the axes is drawn on the edge.
    fn pixel(&self, point: [f64; 2]) -> [f64; 2] {
        let [x, y] = [0, 1].map(|k| self.axes[k].fraction(point[k]).clamp(0.0, 1.0));
        let [width, height] = self.size;
        [self.margin + x * (width - self.margin - RIGHT), TOP + (1.0 - y) * (height - TOP - BOTTOM)]
    }
}

impl fmt::Display for Plot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { title, size: [width, height], margin, marks, .. } = self;
        write!(f, r#"<svg viewBox="0 0 {width} {height}" width="{width}" role="img" aria-label="{title}">"#)?;
        writeln!(f, r#"<text class="title" x="{margin}" y="12">{title}</text>{marks}</svg>"#)
    }
}

//! The figures, as Markdown.

use std::fmt;

#[derive(Default)]
pub struct Report {
    pub peers: Vec<&'static str>,
    /// The passes that were turned off in turn.
    pub passes: Vec<String>,
    pub rows: Vec<Row>,
    /// The models that stanlift could not time.
    pub failed: Vec<String>,
}

/// The figures of one model. Times are nanoseconds for a gradient.
pub struct Row {
    pub name: String,
    pub nanoseconds: f64,
    pub compile_ms: f64,
    pub peers: Vec<Option<f64>>,
    pub ablated: Vec<Option<f64>>,
}

/// A figure for each model that has one, least first.
pub struct Series {
    pub title: String,
    pub values: Vec<f64>,
}

impl Row {
    /// How many times as long as stanlift something takes.
    fn ratio(&self, time: Option<f64>) -> Option<f64> {
        Some(time? / self.nanoseconds)
    }

    fn speedup(&self) -> Option<f64> {
        self.ratio(self.peers.iter().flatten().copied().reduce(f64::min))
    }
}

impl Series {
    /// Interpolates between the two nearest values.
    fn quantile(&self, share: f64) -> Option<f64> {
        let place = share * self.values.len().checked_sub(1)? as f64;
        let (below, above) = (self.values[place.floor() as usize], self.values[place.ceil() as usize]);
        Some(below + place.fract() * (above - below))
    }
}

impl Report {
    /// stanlift's speed over that of each peer, and of the best on each model.
    pub fn speedups(&self) -> Vec<Series> {
        let each = self.peers.iter().enumerate().map(|(k, peer)| self.series(peer, |row| row.ratio(row.peers[k])));
        each.chain((self.peers.len() > 1).then(|| self.series("the best peer", Row::speedup))).collect()
    }

    fn series(&self, title: &str, figure: impl Fn(&Row) -> Option<f64>) -> Series {
        let mut values: Vec<_> = self.rows.iter().filter_map(figure).collect();
        values.sort_by(f64::total_cmp);
        Series { title: title.to_owned(), values }
    }

    fn write_summary(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let speedups =
            self.speedups().into_iter().map(|it| Series { title: format!("Speed-up over {}", it.title), ..it });
        let slowdown = |(k, pass)| self.series(&format!("Slowdown without `{pass}`"), |row| row.ratio(row.ablated[k]));
        let compilation = self.series("Milliseconds to the first gradient", |row| Some(row.compile_ms));
        write_heading(f, &["Figure", "Models", "Least", "Lower quartile", "Median", "Upper quartile", "Greatest"])?;
        for series in speedups.chain([compilation]).chain(self.passes.iter().enumerate().map(slowdown)) {
            let quantiles = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| series.quantile(share));
            write_row(f, &format!("{} | {}", series.title, series.values.len()), quantiles)?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write_summary(f)?;
        if !self.failed.is_empty() {
            writeln!(f, "\nLeft out, because stanlift could not time them: {}.", self.failed.join(", "))?;
        }
        writeln!(f, "\nNanoseconds for a gradient, and stanlift's speed-up over the best peer:\n")?;
        write_heading(f, &[&["Model"], &self.peers[..], &["stanlift", "Speed-up", "First gradient (ms)"]].concat())?;
        for row in &self.rows {
            let ours = [Some(row.nanoseconds), row.speedup(), Some(row.compile_ms)];
            write_row(f, &row.name, row.peers.iter().copied().chain(ours))?;
        }
        if !self.passes.is_empty() {
            writeln!(f, "\nThe slowdown without each pass:\n")?;
            write_heading(f, &["Model"].into_iter().chain(self.passes.iter().map(String::as_str)).collect::<Vec<_>>())?;
            for row in &self.rows {
                write_row(f, &row.name, row.ablated.iter().map(|&time| row.ratio(time)))?;
            }
        }
        Ok(())
    }
}

fn write_heading(f: &mut fmt::Formatter, titles: &[&str]) -> fmt::Result {
    writeln!(f, "| {} |\n| --- |{}", titles.join(" | "), " ---: |".repeat(titles.len() - 1))
}

fn write_row(f: &mut fmt::Formatter, title: &str, figures: impl IntoIterator<Item = Option<f64>>) -> fmt::Result {
    let cell = |figure| match figure {
        None => "–".to_owned(),
        Some(x @ ..10.0) => format!("{x:.2}"),
        Some(x @ ..100.0) => format!("{x:.1}"),
        Some(x) => format!("{x:.0}"),
    };
    writeln!(f, "| {title} | {} |", figures.into_iter().map(cell).collect::<Vec<_>>().join(" | "))
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;

    #[test]
    fn missing_figures_are_shown_and_not_counted() {
        let row = |name: &str, nanoseconds, peers: [Option<f64>; 2], ablated| Row {
            name: name.to_owned(),
            nanoseconds,
            compile_ms: nanoseconds / 10.0,
            peers: peers.into(),
            ablated: vec![ablated],
        };
        let rows = vec![
            row("a", 10.0, [Some(400.0), Some(20.0)], Some(30.0)),
            row("b", 100.0, [Some(800.0), None], None),
            row("c", 50.0, [None, None], Some(50.0)),
        ];
        let report = Report { peers: vec!["P", "Q"], passes: vec!["unroll".into()], rows, failed: vec!["d".into()] };
        expect![[r#"
            | Figure | Models | Least | Lower quartile | Median | Upper quartile | Greatest |
            | --- | ---: | ---: | ---: | ---: | ---: | ---: |
            | Speed-up over P | 2 | 8.00 | 16.0 | 24.0 | 32.0 | 40.0 |
            | Speed-up over Q | 1 | 2.00 | 2.00 | 2.00 | 2.00 | 2.00 |
            | Speed-up over the best peer | 2 | 2.00 | 3.50 | 5.00 | 6.50 | 8.00 |
            | Milliseconds to the first gradient | 3 | 1.00 | 3.00 | 5.00 | 7.50 | 10.0 |
            | Slowdown without `unroll` | 2 | 1.00 | 1.50 | 2.00 | 2.50 | 3.00 |

            Left out, because stanlift could not time them: d.

            Nanoseconds for a gradient, and stanlift's speed-up over the best peer:

            | Model | P | Q | stanlift | Speed-up | First gradient (ms) |
            | --- | ---: | ---: | ---: | ---: | ---: |
            | a | 400 | 20.0 | 10.0 | 2.00 | 1.00 |
            | b | 800 | – | 100 | 8.00 | 10.0 |
            | c | – | – | 50.0 | – | 5.00 |

            The slowdown without each pass:

            | Model | unroll |
            | --- | ---: |
            | a | 3.00 |
            | b | – |
            | c | 1.00 |
        "#]]
        .assert_eq(&report.to_string());
    }
}

//! An explanation in a modeller's words.

use std::fmt;

use stanlift_ir::{Finding, Obstacle};

use super::{ExplainedLine, Explanation};

/// A line that takes less of the time than this is within the noise, and is left out of the table.
const LEAST_SHARE: f64 = 0.005;
const LONGEST_TEXT: usize = 90;

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "What the compiler did. A row is one trip of a loop, or one element of a vectorised statement.")?;
        let mut remarked = self.lines.iter().filter(|line| !line.findings.is_empty()).peekable();
        if remarked.peek().is_none() {
            writeln!(f, "\nThe passes have nothing to report.")?;
        }
        for line in remarked {
            writeln!(f, "\n{}", quote(line))?;
            sentences(&line.findings).iter().try_for_each(|sentence| writeln!(f, "  - {sentence}"))?;
        }
        match &self.nanoseconds {
            Ok(total) => self.write_times(*total, f),
            Err(reason) => write!(f, "\nThe gradient was not timed: {reason}."),
        }
    }
}

impl Explanation {
    fn write_times(&self, total: f64, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "\nWhere the time goes. One gradient takes {}.", duration(total))?;
        let timed = self.lines.iter().filter_map(|line| Some((line.nanoseconds?, quote(line))));
        let mut rows: Vec<_> = timed.filter(|(time, _)| *time >= LEAST_SHARE * total).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let rest = (total - rows.iter().map(|(time, _)| time).sum::<f64>()).max(0.0);
        rows.push((rest, "the rest: the call, cheaper lines, and code outside `for` loops".to_owned()));
        rows.iter()
            .try_for_each(|(time, what)| write!(f, "\n{:4.0}% {:>9}  {what}", 100.0 * time / total, duration(*time)))
    }
}

fn quote(ExplainedLine { file, number, text, .. }: &ExplainedLine) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{file}:{number}: {}…", &text[..end]),
        None => format!("{file}:{number}: {text}"),
    }
}

fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e3 => format!("{nanoseconds:.0} ns"),
        ..1e6 => format!("{:.1} µs", nanoseconds / 1e3),
        _ => format!("{:.1} ms", nanoseconds / 1e6),
    }
}

/// One sentence for each kind of finding, about the one with the most rows.
fn sentences(findings: &[Finding]) -> Vec<String> {
    let mut kinds: Vec<Vec<Worded>> = Vec::new();
    for worded in findings.iter().copied().map(word) {
        // Findings without rows differ in their reasons, and each of those is worth giving.
        match kinds.iter_mut().find(|kind| worded.rows > 0 && kind[0].label == worded.label) {
            Some(kind) => kind.push(worded),
            None => kinds.push(vec![worded]),
        }
    }
    let sentence = |kind: &Vec<Worded>| {
        let Worded { label, text, .. } = kind.iter().rev().max_by_key(|worded| worded.rows)?;
        Some(match kind.len() - 1 {
            0 => format!("{label}: {text}."),
            others => format!("{label}: {text} (and {others} more like it)."),
        })
    };
    kinds.iter().filter_map(sentence).collect()
}

struct Worded {
    label: &'static str,
    rows: usize,
    text: String,
}

fn word(finding: Finding) -> Worded {
    let (label, rows, text) = match finding {
        Finding::Summed { rows } => ("Summed", rows, format!("a term's data are added up over {rows} rows in advance")),
        Finding::Merged { rows, distinct } => {
            ("Merged", rows, format!("equal rows are computed once, which leaves {distinct} of {rows}"))
        }
        Finding::Shared { rows, distinct } => {
            ("Shared", rows, format!("{rows} rows look up a value that is computed for only {distinct} of them"))
        }
        Finding::Collapsed { rows, squares } => {
            ("Collapsed", rows, format!("a sum of {rows} squares is computed as an equal sum of {squares}"))
        }
        Finding::Split { rows, parts } => {
            ("Split", rows, format!("{rows} rows are sorted by their data into {parts} parts, which need no branch"))
        }
        Finding::Multiplied { rows, columns } => {
            ("Multiplied", rows, format!("{rows} rows of {columns} predictors are one matrix product"))
        }
        Finding::Lifted { rows } => {
            ("Lifted", rows, format!("what does not depend on earlier steps is computed for all {rows} in advance"))
        }
        Finding::Unspecialised(obstacle) => ("Not specialised on the data", 0, reason(obstacle).to_owned()),
        Finding::Vectorised => ("Vectorised", 0, "a loop computes several rows at once".to_owned()),
        Finding::Unvectorised(obstacle) => ("Not vectorised", 0, reason(obstacle).to_owned()),
    };
    Worded { label, rows, text }
}

fn reason(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Recurrence => "a row may need the result of an earlier one",
        Obstacle::Unpredictable => "an index, a size or a number of trips depends on parameters",
        Obstacle::Opaque => "a loop prints, draws, recurses, or calls a solver or a matrix routine",
        Obstacle::Failing => "a loop holds a check that fails whatever the parameters are",
        Obstacle::TooLarge => "a loop is past the compiler's budget of time, memory or code",
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;

    #[test]
    fn repeats_are_folded_and_the_dearest_line_comes_first() {
        let line = |number, text: &str, findings: &[Finding], nanoseconds| ExplainedLine {
            file: "m.stan".to_owned(),
            number,
            text: text.to_owned(),
            findings: findings.to_vec(),
            nanoseconds: Some(nanoseconds),
        };
        let merged = |rows, distinct| Finding::Merged { rows, distinct };
        let refusals = [Obstacle::Recurrence, Obstacle::Opaque].map(Finding::Unspecialised);
        let lines = vec![
            line(3, "simplex[9] p;", &[], 2.0),
            line(7, "y ~ poisson(mu[g]);", &[merged(20, 4), Finding::Vectorised, merged(900, 12)], 400.0),
            line(8, "for (t in 2:T) {", &refusals, 1500.0),
        ];
        expect![[r#"
            What the compiler did. A row is one trip of a loop, or one element of a vectorised statement.

            m.stan:7: y ~ poisson(mu[g]);
              - Merged: equal rows are computed once, which leaves 12 of 900 (and 1 more like it).
              - Vectorised: a loop computes several rows at once.

            m.stan:8: for (t in 2:T) {
              - Not specialised on the data: a row may need the result of an earlier one.
              - Not specialised on the data: a loop prints, draws, recurses, or calls a solver or a matrix routine.

            Where the time goes. One gradient takes 2.0 µs.

              75%    1.5 µs  m.stan:8: for (t in 2:T) {
              20%    400 ns  m.stan:7: y ~ poisson(mu[g]);
               5%    100 ns  the rest: the call, cheaper lines, and code outside `for` loops"#]]
        .assert_eq(&Explanation { lines, nanoseconds: Ok(2000.0) }.to_string());
    }
}

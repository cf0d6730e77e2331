//! A fit as one HTML page, with no script and nothing to fetch.

mod plots;
mod svg;

use std::fmt;

use self::svg::{Plot, escaped};
use crate::names::variable;
use crate::table::{Line, Table, fixed};
use crate::{ColumnSummary, Draws, Summary, Warning};

const STYLE: &str = include_str!("style.css");
/// How many columns get a trace, a density and a rank plot.
const PANELS: usize = 24;
/// How many of those one warning may claim.
const PANELS_PER_WARNING: usize = 4;
const FORESTS: usize = 12;
const PAIRS: usize = 3;

/// The warnings, chains, divergences, intervals, traces, densities and ranks of a fit. It displays as HTML.
///
/// However wide or long the fit is, the page stays small: it plots the columns that the warnings name, and then the
/// first elements of each variable. [`Draws::select`] chooses others.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a> {
    /// The heading of the page.
    pub title: &'a str,
    /// The fit.
    pub draws: &'a Draws,
    /// The summary of `draws`.
    pub summary: &'a Summary,
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = escaped(self.title);
        writeln!(f, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
        writeln!(f, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
        writeln!(f, "<title>{title}</title>\n<style>\n{STYLE}</style>\n<h1>{title}</h1>")?;
        let featured = self.featured();
        self.verdict(f)?;
        self.chains(f)?;
        self.divergences(f, &featured)?;
        self.intervals(f)?;
        self.panels(f, &featured)?;
        writeln!(f, "<h2>Summary</h2>\n{}\n</html>", self.summary.html())
    }
}

impl Summary {
    /// The abridged table, without the warnings, as a fragment of HTML.
    pub fn html(&self) -> String {
        html(&self.table(false))
    }
}

impl Report<'_> {
    fn verdict(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (chains, columns) = (self.summary.chains(), self.draws.columns().len());
        let draws: usize = chains.iter().map(|chain| chain.draws).sum();
        writeln!(f, r#"<p class="note">Chains: {} · Draws: {draws} · Columns: {columns}</p>"#, chains.len())?;
        for warning in self.summary.warnings() {
            writeln!(f, r#"<p class="warning">{}</p>"#, escaped(&warning.to_string()))?;
        }
        match self.summary.warnings() {
            [] => writeln!(f, r#"<p class="clear">{}</p>"#, self.summary.all_clear()),
            _ => Ok(()),
        }
    }

    fn chains(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "<h2>Chains</h2>")?;
        if let Some(table) = self.summary.chain_table() {
            writeln!(f, r#"<div class="row">{}{}</div>"#, html(&table), plots::energy(&self.series("energy__")))?;
        }
        let sentences: Vec<_> = self.summary.extremes().iter().map(|sentence| escaped(sentence)).collect();
        writeln!(f, "<p>{}</p>", sentences.join("<br>"))
    }

    fn divergences(&self, f: &mut fmt::Formatter<'_>, featured: &[&ColumnSummary]) -> fmt::Result {
        let Some(Warning::Divergences { count, total, .. }) = self.summary.warnings().first() else { return Ok(()) };
        let column = |name| (name, self.series(name).concat());
        let (of_sampler, of_model): (Vec<_>, Vec<_>) =
            featured.iter().map(|row| &*row.name).partition(|&name| name == "lp__");
        let (names, divergent) = ([of_model, of_sampler].concat(), self.series("divergent__").concat());
        let pairs =
            names.iter().skip(1).take(PAIRS).map(|&name| plots::pair([column(name), column(names[0])], &divergent));
        writeln!(f, "<h2>Divergences</h2>")?;
        let advice = "Where the red dots gather, the posterior curves too sharply for the step size.";
        writeln!(f, r#"<p class="note">{count} of {total} draws diverged. {advice}</p>{}"#, row(pairs))
    }

    fn intervals(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variables = self.summary.variables().into_iter().filter(|rows| !rows[0].name.ends_with("__"));
        let (scalars, containers): (Vec<_>, Vec<_>) = variables.partition(|rows| rows.len() == 1);
        let scalars = (!scalars.is_empty()).then(|| ("Scalars", scalars.into_iter().flatten().collect::<Vec<_>>()));
        let containers = containers.into_iter().map(|rows| (variable(&rows[0].name), rows.iter().collect()));
        let groups: Vec<_> = scalars.into_iter().chain(containers).collect();
        let forests = groups.iter().take(FORESTS).map(|(name, rows)| plots::intervals(name, rows));
        let rest = if groups.len() > FORESTS { ", of the first variables" } else { "" };
        writeln!(
            f,
            "<h2>Intervals</h2>\n<p class=\"note\">Medians and central 90% intervals{rest}.</p>{}",
            row(forests)
        )
    }

    fn panels(&self, f: &mut fmt::Formatter<'_>, featured: &[&ColumnSummary]) -> fmt::Result {
        let (chains, rows) = (self.draws.chains().len(), self.summary.rows().len());
        write!(f, "<h2>Traces, densities and ranks</h2>\n<p class=\"note\">")?;
        (1..=chains.min(plots::CHAINS)).try_for_each(|k| write!(f, r#"<span class="key c{k}">chain {k}</span>"#))?;
        write!(f, r#"<span class="key divergence">divergence</span><br>Chains that have mixed have flat ranks."#)?;
        if chains > plots::CHAINS {
            write!(f, " Only {} of {chains} chains are drawn.", plots::CHAINS)?;
        }
        if featured.len() < rows {
            write!(
                f,
                " These are {} of {rows} columns: those at fault, then the first of each variable.",
                featured.len()
            )?;
        }
        writeln!(f, "</p>")?;
        let (divergent, suspects) = (self.series("divergent__"), self.suspects(usize::MAX));
        featured.iter().try_for_each(|column| {
            let [r_hat, bulk, tail] =
                [(column.r_hat, 3), (column.ess_bulk, 0), (column.ess_tail, 0)].map(|(x, decimals)| fixed(x, decimals));
            let class = if suspects.contains(&&*column.name) { r#" class="flag""# } else { "" };
            let (name, series) = (escaped(&column.name), self.series(&column.name));
            writeln!(f, "<h3{class}>{name}<small>R-hat {r_hat} · bulk ESS {bulk} · tail ESS {tail}</small></h3>")?;
            writeln!(f, "{}", row([plots::trace(&series, &divergent), plots::density(&series), plots::ranks(&series)]))
        })
    }

    /// The worst columns of each warning.
    fn suspects(&self, each: usize) -> Vec<&str> {
        self.summary.warnings().iter().flat_map(|warning| warning.columns().into_iter().take(each)).collect()
    }

    /// The columns that are plotted: those at fault, and then others in the order of the summary.
    fn featured(&self) -> Vec<&ColumnSummary> {
        let variables = self.summary.variables();
        let suspects = self.suspects(PANELS_PER_WARNING).into_iter().filter_map(|name| self.summary.get(name));
        let mut featured: Vec<&ColumnSummary> = Vec::new();
        for suspect in suspects {
            featured.extend(featured.iter().all(|row| row.name != suspect.name).then_some(suspect));
        }
        // Every variable gets its first element before any gets its second.
        let places = (0..PANELS).flat_map(|element| (0..variables.len()).map(move |variable| (variable, element)));
        let is_new = |&(variable, element): &(usize, usize)| {
            variables[variable].get(element).is_some_and(|row| featured.iter().all(|it| it.name != row.name))
        };
        let mut others: Vec<_> = places.filter(is_new).take(PANELS - featured.len()).collect();
        others.sort_unstable();
        featured.extend(others.into_iter().map(|(variable, element)| &variables[variable][element]));
        featured
    }

    fn series(&self, name: &str) -> Vec<Vec<f64>> {
        self.draws.by_chain(name).unwrap_or_default()
    }
}

fn row(plots: impl IntoIterator<Item = Plot>) -> String {
    format!(r#"<div class="row">{}</div>"#, plots.into_iter().map(|plot| plot.to_string()).collect::<String>())
}

fn html(table: &Table) -> String {
    let line = |(index, line): (usize, &Line)| {
        let tag = if index == 0 { "th" } else { "td" };
        let cells = match line {
            Line::Cells(cells) => cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escaped(cell))).collect(),
            Line::Note(note) => format!(r#"<td class="note" colspan="10">{}</td>"#, escaped(note)),
        };
        format!("<tr>{cells}</tr>\n")
    };
    format!(
        r#"<div class="table"><table>{}</table></div>"#,
        table.lines.iter().enumerate().map(line).collect::<String>()
    )
}

//! The line that names a file's columns, and the rows that it describes.

use std::collections::HashSet;

use super::{CsvFault, MOST_COLUMNS};
use crate::{Stats, display_name};

/// A message quotes at most this many characters.
const QUOTED: usize = 40;

/// Where the values of a column go.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Model,
    /// An index into [`Stats::COLUMNS`].
    Sampler(usize),
    /// It tells chains apart.
    Chain,
    /// It numbers the rows.
    Ignored,
}

pub(super) struct Header {
    delimiter: char,
    fields: Vec<(String, Role)>,
    /// The model's columns, as Stan CSV spells them.
    pub columns: Vec<String>,
}

impl Header {
    pub fn parse(line: &str) -> Result<Self, CsvFault> {
        let delimiter = [';', '\t'].into_iter().find(|&delimiter| line.contains(delimiter)).unwrap_or(',');
        if names(line, delimiter).nth(MOST_COLUMNS).is_some() {
            return Err(CsvFault::ManyColumns);
        }
        let mut fields = names(line, delimiter).map(field).collect::<Result<Vec<_>, _>>()?;
        // Padding after the last name is no column.
        fields.truncate(fields.iter().rposition(|(name, _)| !name.is_empty()).map_or(0, |last| last + 1));
        let mut seen = HashSet::new();
        if let Some((name, _)) = fields.iter().find(|(name, _)| !name.is_empty() && !seen.insert(name)) {
            return Err(CsvFault::Repeated(display_name(name)));
        }
        let columns = fields.iter().filter(|(_, role)| *role == Role::Model).map(|(name, _)| name.clone()).collect();
        Ok(Self { delimiter, fields, columns })
    }

    /// Whether `line` begins with the same name, as where files have been joined.
    pub fn is_repeated_by(&self, line: &str) -> bool {
        Self::parse(line).is_ok_and(|other| other.fields.first() == self.fields.first())
    }

    /// Puts the model's columns of a row in `values`. Returns the sampler's, and the label of the chain.
    pub fn row(&self, line: &str, values: &mut Vec<f64>) -> Result<(Stats, Option<f64>), CsvFault> {
        let (mut sampler, mut label) = (Stats { log_density: f64::NAN, ..Stats::default() }.values(), None);
        let wrong_width = || CsvFault::Width { expected: self.fields.len(), found: line.split(self.delimiter).count() };
        let mut rest = Some(line);
        values.clear();
        for (name, role) in &self.fields {
            let number;
            (number, rest) = self.first_value(rest.ok_or_else(wrong_width)?);
            let number = || number.map_err(|text| CsvFault::Number { column: display_name(name), text: quoted(text) });
            match *role {
                Role::Model => values.push(number()?),
                Role::Sampler(index) => sampler[index] = number()?,
                Role::Chain => label = Some(number()?),
                Role::Ignored => {}
            }
        }
        let is_padding = rest.unwrap_or("").split(self.delimiter).all(|text| bare(text).is_empty());
        if is_padding { Ok((Stats::from_values(sampler), label)) } else { Err(wrong_width()) }
    }

    /// The number that begins `text`, or else the text in its place; and what follows the delimiter after it.
    #[inline]
    fn first_value<'t>(&self, text: &'t str) -> (Result<f64, &'t str>, Option<&'t str>) {
        if let Ok((number, length)) = fast_float2::parse_partial(text)
            && text.as_bytes().get(length) == Some(&(self.delimiter as u8))
        {
            return (Ok(number), text.get(length + 1..));
        }
        let (value, rest) = text.split_once(self.delimiter).map_or((text, None), |(value, rest)| (value, Some(rest)));
        (self.lenient_number(value).ok_or(value), rest)
    }

    /// A number as R or a spreadsheet writes it.
    fn lenient_number(&self, text: &str) -> Option<f64> {
        match bare(text) {
            "NA" => Some(f64::NAN),
            // Semicolons are the delimiter where the decimal mark is a comma.
            text if self.delimiter == ';' => text.replace(',', ".").parse().ok(),
            text => text.parse().ok(),
        }
    }
}

/// Splits a header, in which a comma between brackets is part of a name.
fn names(line: &str, delimiter: char) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let ends_name = move |c| {
        in_brackets = c == '[' || in_brackets && c != ']';
        c == delimiter && !in_brackets
    };
    line.split(ends_name).map(bare)
}

/// A name as Stan CSV spells it, and what its column is for.
fn field(name: &str) -> Result<(String, Role), CsvFault> {
    let is_name = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || "_.:[,]".contains(c))
        && !matches!(name, "nan" | "inf");
    let role = match name {
        "chain__" | ".chain" => Role::Chain,
        "" | "iter__" | "draw__" | ".iteration" | ".draw" => Role::Ignored,
        _ if !is_name => return Err(CsvFault::Name(quoted(name))),
        _ => Stats::COLUMNS
            .iter()
            .position(|column| column.eq_ignore_ascii_case(name))
            .map_or(Role::Model, Role::Sampler),
    };
    Ok((name.replace(['[', ','], ".").replace(']', ""), role))
}

fn bare(text: &str) -> &str {
    text.trim().trim_matches('"').trim()
}

fn quoted(text: &str) -> String {
    text.chars().take(QUOTED).map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

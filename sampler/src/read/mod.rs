//! Reads Stan CSV: what any Stan interface writes, and what spreadsheets and data frames make of it.

mod comments;
mod header;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, BufRead, Read};

use self::comments::Comments;
use self::header::Header;
use crate::{ChainDraws, Draw, Draws, Sink, display_name};

/// The most bytes in a line, so that a file which is no CSV cannot fill memory.
const LONGEST_LINE: usize = 1 << 28;
/// The most columns in a file.
const MOST_COLUMNS: usize = 1 << 22;

/// Why text is not Stan CSV, or does not belong with the files before it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {cause}", line.map_or(String::new(), |line| format!(", line {line}")))]
pub struct CsvError {
    /// The name that the file was given.
    pub file: String,
    /// The line at fault, counted from one.
    pub line: Option<usize>,
    /// What is wrong there.
    pub cause: CsvFault,
}

/// What is wrong with a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CsvFault {
    /// There are only comments.
    #[error("no line names the columns, so this is not Stan CSV")]
    NoHeader,
    /// The first line that is no comment holds this, which cannot name a column.
    #[error("expected the names of the columns, but found `{0}`; anything above them must begin with `#`")]
    Name(String),
    /// Two columns have this name.
    #[error("two columns are called {0}")]
    Repeated(String),
    /// A row is longer or shorter than the header.
    #[error("the number of values is {found}, but the header names {expected}")]
    Width {
        /// The number of columns.
        expected: usize,
        /// The number of values.
        found: usize,
    },
    /// A value is no number.
    #[error("{column} is `{text}`, which is not a number")]
    Number {
        /// The column.
        column: String,
        /// The value.
        text: String,
    },
    /// The columns are not those of an earlier chain.
    #[error("these are not draws of the same model as those in {first}: only one of the two has {column}")]
    OtherModel {
        /// The file of that chain.
        first: String,
        /// A column that only one of them has.
        column: String,
    },
    /// The columns are those of an earlier chain, in another order.
    #[error("the columns are in another order than in {0}")]
    OtherOrder(String),
    /// A line is past the limit on its length.
    #[error("the line is longer than the limit of {} MiB", LONGEST_LINE >> 20)]
    LongLine,
    /// The header is past the limit on its width.
    #[error("there are more columns than the limit of {MOST_COLUMNS}")]
    ManyColumns,
    /// The source of the text failed, for this reason.
    #[error("could not read it: {0}")]
    Unreadable(String),
    /// The draws do not fit in memory.
    #[error("there is not enough memory for the draws")]
    Memory,
}

/// The draws of one file, without any of warmup.
///
/// The sampler's columns become each draw's [`Stats`](crate::Stats), in which a missing `lp__` is NaN and whatever
/// else is missing is zero. A repeated header, or a change in a column `chain__` or `.chain`, begins another chain.
///
/// ```
/// use stanlift_sampler::{CsvFile, Draws};
///
/// let file = CsvFile::parse("chain-1.csv", "# model = coin\nlp__,theta.1\n-7.1,0.25\n-6.9,0.5\n")?;
/// assert_eq!(Draws::from_csv([file])?.get("theta[1]"), Some(vec![0.25, 0.5]));
/// # Ok::<(), stanlift_sampler::CsvError>(())
/// ```
#[derive(Clone, Debug)]
pub struct CsvFile {
    name: String,
    columns: Vec<String>,
    chains: Vec<ChainDraws>,
    cut_line: Option<usize>,
}

impl CsvFile {
    /// Parses the text of a file. Errors call it `name`.
    pub fn parse(name: impl fmt::Display, text: &str) -> Result<Self, CsvError> {
        Self::read(name, text.as_bytes())
    }

    /// The same for a source of UTF-8, of which it holds only a line at a time.
    pub fn read(name: impl fmt::Display, source: impl BufRead) -> Result<Self, CsvError> {
        let mut reader = Reader { name: name.to_string(), ..Reader::default() };
        if let Err(cause) = reader.read(source) {
            return Err(CsvError { file: reader.name, line: Some(reader.lines + 1), cause });
        }
        let Reader { name, header, chains, cut_line, .. } = reader;
        match header {
            Some(header) => Ok(Self { name, columns: header.columns, chains, cut_line }),
            None => Err(CsvError { file: name, line: None, cause: CsvFault::NoHeader }),
        }
    }

    /// The number of the last line, if it was left out because the file ends in the middle of it.
    pub fn cut_line(&self) -> Option<usize> {
        self.cut_line
    }

    /// The same in words.
    pub fn warning(&self) -> Option<String> {
        self.cut_line.map(|line| format!("{}, line {line}: the row is cut short, and is left out", self.name))
    }
}

impl Draws {
    /// Gathers the chains of files that have the same columns.
    pub fn from_csv(files: impl IntoIterator<Item = CsvFile>) -> Result<Self, CsvError> {
        let mut files = files.into_iter();
        let Some(mut first) = files.next() else { return Ok(Self::new(Vec::new(), Vec::new())) };
        for file in files {
            let same = require_same_columns(&first.name, &first.columns, &file.columns);
            same.map_err(|cause| CsvError { file: file.name, line: None, cause })?;
            first.chains.extend(file.chains);
        }
        Ok(Self::new(first.columns, first.chains))
    }
}

fn require_same_columns(first: &str, expected: &[String], found: &[String]) -> Result<(), CsvFault> {
    if expected == found {
        return Ok(());
    }
    let [expected, found] = [expected, found].map(BTreeSet::from_iter);
    Err(match expected.symmetric_difference(&found).next() {
        Some(column) => CsvFault::OtherModel { first: first.to_owned(), column: display_name(column) },
        None => CsvFault::OtherOrder(first.to_owned()),
    })
}

/// Whether what follows a `#` makes it a value such as `#N/A` or `#DIV/0!`, and no comment.
fn is_spreadsheet_error(text: &str) -> bool {
    ["N/A", "NAME?", "NULL!", "NUM!", "DIV/0!", "REF!", "VALUE!"].iter().any(|error| text.starts_with(error))
}

/// A file, some of whose lines have been read.
#[derive(Default)]
struct Reader {
    name: String,
    lines: usize,
    comments: Comments,
    header: Option<Header>,
    chains: Vec<ChainDraws>,
    /// How many rows, of warmup too, have followed the header.
    rows: usize,
    /// What the chain column held in the latest row.
    label: Option<f64>,
    values: Vec<f64>,
    cut_line: Option<usize>,
}

impl Reader {
    fn read(&mut self, mut source: impl BufRead) -> Result<(), CsvFault> {
        let (mut bytes, unreadable) = (Vec::new(), |cause: io::Error| CsvFault::Unreadable(cause.to_string()));
        while source.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut bytes).map_err(unreadable)? > 0 {
            if bytes.len() == LONGEST_LINE {
                return Err(CsvFault::LongLine);
            }
            // Checking is much quicker than replacing.
            let text = str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Cow::Borrowed);
            let ending = if self.lines == 0 && !text.ends_with('\n') { '\r' } else { '\n' };
            for line in text.trim_start_matches('\u{feff}').split_inclusive(ending) {
                self.line(line)?;
                self.lines += 1;
            }
            bytes.clear();
        }
        Ok(())
    }

    fn line(&mut self, line: &str) -> Result<(), CsvFault> {
        let (is_ended, line) = (line.ends_with(['\n', '\r']), line.trim_matches([' ', '\n', '\r']));
        if let Some(comment) = line.trim_start_matches('"').strip_prefix('#').filter(|rest| !is_spreadsheet_error(rest))
        {
            self.comments.read(comment, self.chains.last_mut());
            return Ok(());
        }
        if line.trim_start_matches([',', ';', '\t', ' ', '"', '\u{1a}']).is_empty() {
            return Ok(());
        }
        let (Some(header), Some(chain)) = (&self.header, self.chains.last_mut()) else { return self.begin(line) };
        let row = header.row(line, &mut self.values);
        // Stan ends a chain with comments, so the last number of a row that ends the file may lack digits.
        if !is_ended && (row.is_err() || self.comments.is_of_sampler()) {
            self.cut_line = Some(self.lines + 1);
            return Ok(());
        }
        let (mut stats, label) = match row {
            Err(_) if header.is_repeated_by(line) => return self.begin(line),
            row => row?,
        };
        self.rows += 1;
        if self.rows <= self.comments.rows_before_draws() {
            return Ok(());
        }
        stats.hit_max_depth = stats.tree_depth >= self.comments.max_depth();
        let draw = Draw { stats, values: &self.values, rejection: None };
        let previous = std::mem::replace(&mut self.label, label);
        let is_next_chain = previous.is_some() && previous != label;
        let chain = if is_next_chain { self.chains.push_mut(ChainDraws::default()) } else { chain };
        chain.draw(&draw).map_err(|_| CsvFault::Memory)
    }

    /// Starts a chain at its header.
    fn begin(&mut self, line: &str) -> Result<(), CsvFault> {
        let header = Header::parse(line)?;
        if let Some(first) = &self.header {
            require_same_columns(&self.name, &first.columns, &header.columns)?;
        }
        (self.header, self.rows, self.label) = (Some(header), 0, None);
        self.comments.begin_chain();
        self.chains.push(ChainDraws::default());
        Ok(())
    }
}

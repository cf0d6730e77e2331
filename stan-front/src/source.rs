//! Places in a program's text, and messages that point at them.

use std::{fmt, iter, ops::Range, sync::Arc};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// A range of bytes in a [`SourceMap`], which lays a program and its included files end to end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The offset of the first byte.
    pub start: u32,
    /// The offset just past the last byte.
    pub end: u32,
}

impl Span {
    /// The span from the start of this one to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

/// Where a span starts. It prints as `model.stan:LINE:COLUMN`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// The name of the file.
    pub file: &'a str,
    /// The line, counted from 1.
    pub line: usize,
    /// The character within the line, counted from 1.
    pub column: usize,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Whether a message stops the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The program cannot go on.
    Error,
    /// The program is valid, but may not mean what its author intends.
    Warning,
}

#[derive(Clone, Debug)]
struct File {
    name: String,
    text: Arc<str>,
    start: u32,
    /// The offset within `text` of each line.
    lines: Arc<[u32]>,
}

impl File {
    /// How many lines come before the one that holds `offset`, and the range of that one without its newline.
    fn line(&self, offset: usize) -> (usize, Range<usize>) {
        let before = self.lines.partition_point(|&start| start as usize <= offset) - 1;
        let end = self.lines.get(before + 1).map_or(self.text.len(), |&next| next as usize - 1);
        (before, self.lines[before] as usize..end)
    }

    fn locate(&self, offset: usize) -> Location<'_> {
        let (before, line) = self.line(offset);
        Location { file: &self.name, line: before + 1, column: self.text[line.start..offset].chars().count() + 1 }
    }
}

/// The text of a program and of each file that it includes. Clones share the text.
#[derive(Clone, Debug)]
pub struct SourceMap {
    files: Vec<File>,
}

impl SourceMap {
    /// A map of one file, which starts at offset 0.
    pub(crate) fn new(name: &str, text: &str) -> Self {
        let mut map = SourceMap { files: Vec::new() };
        map.add(name, text);
        map
    }

    /// Adds a file without its byte-order mark, and returns its text and offset.
    pub(crate) fn add(&mut self, name: &str, text: &str) -> (Arc<str>, u32) {
        let start = self.end();
        let text: Arc<str> = text.trim_start_matches('\u{feff}').into();
        let lines = iter::once(0).chain(text.match_indices('\n').map(|(newline, _)| newline as u32 + 1)).collect();
        self.files.push(File { name: name.to_owned(), text: text.clone(), start, lines });
        (text, start)
    }

    /// The offset at which the next file would start.
    pub(crate) fn end(&self) -> u32 {
        // The gap of one byte gives the end of each file an offset of its own.
        self.files.last().map_or(0, |file| file.start + file.text.len() as u32 + 1)
    }

    /// How many files it holds, counting one each time that it is included.
    pub(crate) fn file_count(&self) -> usize {
        self.files.len()
    }

    /// The name and text of the first file.
    pub(crate) fn main_file(&self) -> (String, Arc<str>) {
        (self.files[0].name.clone(), self.files[0].text.clone())
    }

    /// The file in which `span` starts, and the part of the span that lies in it.
    fn resolve(&self, span: Span) -> (&File, Range<usize>) {
        let file = &self.files[self.files.partition_point(|file| file.start <= span.start) - 1];
        let local = |offset: u32| file.text.floor_char_boundary((offset - file.start) as usize);
        (file, local(span.start)..local(span.end.max(span.start)))
    }

    /// The end of the file in which `span` starts.
    pub(crate) fn file_end(&self, span: Span) -> Span {
        let (file, _) = self.resolve(span);
        let end = file.start + file.text.len() as u32;
        Span { start: end, end }
    }

    /// The text that `span` covers.
    pub fn text(&self, span: Span) -> &str {
        let (file, range) = self.resolve(span);
        &file.text[range]
    }

    /// The whole line on which `span` starts, without its newline.
    pub fn line(&self, span: Span) -> Span {
        let (file, range) = self.resolve(span);
        let (_, Range { start, end }) = file.line(range.start);
        Span { start: file.start + start as u32, end: file.start + end as u32 }
    }

    /// The file, line and column at which `span` starts.
    pub fn locate(&self, span: Span) -> Location<'_> {
        let (file, range) = self.resolve(span);
        file.locate(range.start)
    }

    /// The place just past the part of `span` that lies in the file where it starts.
    pub fn locate_end(&self, span: Span) -> Location<'_> {
        let (file, range) = self.resolve(span);
        file.locate(range.end)
    }

    /// `message`, then `model.stan:LINE:COLUMN`, the quoted source line and any `help`.
    pub fn render(&self, severity: Severity, span: Span, message: &str, help: Option<&str>) -> String {
        let (file, range) = self.resolve(span);
        let first_line = file.text[range.clone()].lines().next().map_or(0, str::len);
        // The renderer reads all that it is given. It needs the line before only to mark the very end of a file.
        let (before, Range { start, .. }) = file.line(range.start.saturating_sub(1));
        let end = file.text.len().min(file.line(range.start).1.end + 1);
        let mark = AnnotationKind::Primary.span(range.start - start..range.start - start + first_line);
        let snippet = Snippet::source(&file.text[start..end]).line_start(before + 1).path(&file.name);
        let level = match severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let report = level
            .primary_title(message)
            .element(snippet.annotation(mark))
            .elements(help.map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[report])
    }
}

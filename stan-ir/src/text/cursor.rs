//! Reads the text form a token at a time.

use super::atoms::{SCALAR_TYPES, is_name, is_name_character};
use crate::{Length, ScalarType, Type};

/// Where and why a text is not a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: expected {expected}, found {found}")]
pub struct ParseError {
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// What could have stood there.
    pub expected: String,
    /// What does.
    pub found: String,
}

pub(super) type Parsed<T = ()> = Result<T, ParseError>;

/// A place in a text. A token is a word, a quoted string, `->` or any other one character; at the end it is empty.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    text: &'t str,
    /// The text from the present token on.
    rest: &'t str,
    pub(super) token: &'t str,
}

impl<'t> Cursor<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let mut cursor = Self { text, rest: text, token: "" };
        cursor.advance();
        cursor
    }

    /// Moves past the present token, and gives it.
    pub(super) fn advance(&mut self) -> &'t str {
        self.rest = self.rest[self.token.len()..].trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with("//") {
            self.rest = self.rest.trim_start_matches(|c| c != '\n');
        }
        std::mem::replace(&mut self.token, &self.rest[..token_len(self.rest)])
    }

    pub(super) fn error(&self, expected: impl Into<String>) -> ParseError {
        let before = &self.text[..self.text.len() - self.rest.len()];
        let found = match self.token {
            "" => "the end of the text".to_owned(),
            "\n" => "the end of the line".to_owned(),
            token => format!("`{token}`"),
        };
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        ParseError { line: before.matches('\n').count() + 1, column, expected: expected.into(), found }
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let is_there = self.token == token;
        if is_there {
            self.advance();
        }
        is_there
    }

    pub(super) fn expect(&mut self, token: &str) -> Parsed {
        if self.eat(token) { Ok(()) } else { Err(self.error(format!("`{token}`"))) }
    }

    pub(super) fn skip_separators(&mut self) {
        while self.eat("\n") || self.eat(";") {}
    }

    /// Takes the present token, if `read` makes something of it.
    pub(super) fn take<T>(&mut self, expected: &str, read: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        let item = read(self.token).ok_or_else(|| self.error(expected))?;
        self.advance();
        Ok(item)
    }

    pub(super) fn name(&mut self) -> Parsed<&'t str> {
        self.take("a name", |token| is_name(token).then_some(token))
    }

    /// One or more items, between commas.
    pub(super) fn commas<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items, between commas and inside `brackets`.
    pub(super) fn list<T>(&mut self, brackets: &str, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let (open, close) = brackets.split_at(1);
        self.expect(open)?;
        let items = if self.token == close { Vec::new() } else { self.commas(item)? };
        self.expect(close)?;
        Ok(items)
    }

    pub(super) fn scalar_type(&mut self) -> Parsed<ScalarType> {
        self.take("a type", |token| SCALAR_TYPES.into_iter().find(|element| element.to_string() == token))
    }

    pub(super) fn ty(&mut self) -> Parsed<Type> {
        if let Some(pair) = SCALAR_TYPES.into_iter().map(Type::Pair).find(|pair| self.eat(&pair.to_string())) {
            return Ok(pair);
        }
        let element = self.scalar_type()?;
        if !self.eat("[") {
            return Ok(Type::Scalar(element));
        }
        let length = match self.token {
            "]" => Length::Dynamic,
            "+" => self.expect("+").map(|()| Length::Growable)?,
            _ => Length::Fixed(self.take("a length", |token| token.parse().ok())?),
        };
        self.expect("]")?;
        Ok(Type::Buffer(element, length))
    }

    /// The text before, between and after the holes of a quoted string.
    pub(super) fn pieces(&mut self) -> Parsed<Vec<String>> {
        self.take("a quoted message", |token| {
            let mut characters = token.strip_prefix('"')?.chars().peekable();
            let (mut pieces, mut piece) = (Vec::new(), String::new());
            loop {
                match characters.next()? {
                    '"' => break,
                    '{' if characters.next_if_eq(&'}').is_some() => pieces.push(std::mem::take(&mut piece)),
                    '\\' => piece.push(characters.next().map(|c| if c == 'n' { '\n' } else { c })?),
                    c => piece.push(c),
                }
            }
            pieces.push(piece);
            Some(pieces)
        })
    }
}

/// The length in bytes of the token that `text` starts with.
fn token_len(text: &str) -> usize {
    let is_in_word = |c| is_name_character(c) || matches!(c, '+' | '-');
    match text.chars().next() {
        None => 0,
        Some('-') if text.starts_with("->") => 2,
        Some('"') => {
            let mut is_escaped = true;
            let closes = |c| {
                let was_escaped = is_escaped;
                is_escaped = c == '\\' && !was_escaped;
                c == '"' && !was_escaped
            };
            text.find(closes).map_or(1, |end| end + 1)
        }
        Some(first) if is_in_word(first) => text.find(|c| !is_in_word(c)).unwrap_or(text.len()),
        Some(first) => first.len_utf8(),
    }
}

//! The parser of the signature pattern language.

use std::ops::RangeInclusive;

use super::pattern::{Base, ELEMENTS, Pattern, Patterns, Returns, Term};

const NAMED_PATTERNS: [(&str, &str); 2] = [
    ("unary", "(T) => real(T) for T in array[0..7] (int | real | dense)"),
    (
        "binary",
        "(T, int | real | T) => real(T) for T in array[0..8] (int | real) | array[0..7] dense;
         (int | real, T) => real(T) for T in array[0..8] (int | real) | array[0..7] dense",
    ),
];

const CLASSES: [(&str, &str); 7] = [
    ("ints", "int | array[] int"),
    ("reals", "real | vector | row_vector | array[] real"),
    ("numbers", "ints | reals"),
    ("vectors", "array[0..1] (vector | row_vector)"),
    ("dense", "vector | row_vector | matrix"),
    ("complex_dense", "complex_vector | complex_row_vector | complex_matrix"),
    ("any", "int | real | complex | dense | complex_dense"),
];

/// A fault in the text of a signature pattern.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected} in a signature pattern, before `{rest}`")]
pub struct PatternError {
    expected: &'static str,
    rest: String,
}

type Result<T> = std::result::Result<T, PatternError>;

impl Patterns {
    pub(crate) fn parse(text: &str) -> Result<Patterns> {
        let mut parser = Parser::new(text);
        let groups = parser.separated(";", Parser::patterns)?;
        if !parser.rest.is_empty() {
            return Err(parser.error(";"));
        }
        Ok(Patterns(groups.into_iter().flatten().collect()))
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// The variables that the current pattern mentions.
    mentioned: Vec<char>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Parser { rest: text.trim_ascii_start(), mentioned: Vec::new() }
    }

    fn error(&self, expected: &'static str) -> PatternError {
        PatternError { expected, rest: self.rest.to_owned() }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_ascii_start()).is_some()
    }

    fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.error(symbol)) }
    }

    fn word(&mut self) -> &'a str {
        let length = self.rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest.trim_ascii_start();
        word
    }

    fn separated<T>(&mut self, separator: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `inner`, and the parenthesis that closes it.
    fn closed<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = inner(self)?;
        self.expect(")").map(|()| value)
    }

    fn patterns(&mut self) -> Result<Vec<Pattern>> {
        if let Some((_, text)) = NAMED_PATTERNS.iter().find(|(name, _)| self.eat(name)) {
            return Ok(Patterns::parse(text)?.0);
        }
        self.expect("(")?;
        let arguments = if self.eat(")") { Vec::new() } else { self.closed(|p| p.separated(",", Self::alternatives))? };
        self.expect("=>")?;
        let returns = self.returns()?;
        let mentioned = std::mem::take(&mut self.mentioned);
        let variables = if self.eat("for") { self.separated(",", Self::binding)? } else { Vec::new() };
        if !mentioned.iter().all(|letter| variables.iter().any(|(bound, _)| bound == letter)) {
            return Err(self.error("a `for` that binds each variable"));
        }
        Ok(vec![Pattern { arguments, returns, variables }])
    }

    fn binding(&mut self) -> Result<(char, Vec<Term>)> {
        let letter = as_variable(self.word()).ok_or_else(|| self.error("a variable"))?;
        self.expect("in")?;
        let terms = self.alternatives()?;
        if self.mentioned.is_empty() { Ok((letter, terms)) } else { Err(self.error("types without variables")) }
    }

    fn returns(&mut self) -> Result<Returns> {
        if self.eat("tuple(") {
            self.closed(|p| p.separated(",", Self::returns)).map(Returns::Tuple)
        } else if self.eat("draws(") {
            self.closed(Self::single_term).map(Returns::Draws)
        } else {
            self.single_term().map(Returns::Term)
        }
    }

    fn single_term(&mut self) -> Result<Term> {
        match self.terms()?[..] {
            [term] => Ok(term),
            _ => Err(self.error("a single type")),
        }
    }

    fn alternatives(&mut self) -> Result<Vec<Term>> {
        let mut terms = self.terms()?;
        while self.eat("|") {
            terms.extend(self.terms()?);
        }
        Ok(terms)
    }

    fn terms(&mut self) -> Result<Vec<Term>> {
        if self.eat("(") {
            return self.closed(Self::alternatives);
        }
        if self.eat("array[") {
            let (range, inner) = (self.dimensions()?, self.terms()?);
            let wrap = |added| inner.iter().map(move |term| Term { dimensions: term.dimensions + added, ..*term });
            return Ok(range.flat_map(wrap).collect());
        }
        let word = self.word();
        if let Some((_, text)) = CLASSES.iter().find(|(name, _)| *name == word) {
            return Parser::new(text).alternatives();
        }
        let base = match ELEMENTS.iter().find(|element| element.keyword() == word) {
            Some(scalar) if scalar.is_scalar() && self.eat("(") => {
                let word = self.closed(|p| Ok(p.word()))?;
                Base::Variable(self.mention(word)?, Some(scalar))
            }
            Some(element) => Base::Element(element),
            None => Base::Variable(self.mention(word)?, None),
        };
        Ok(vec![Term { base, dimensions: 0 }])
    }

    fn mention(&mut self, word: &str) -> Result<char> {
        let letter = as_variable(word).ok_or_else(|| self.error("a type"))?;
        self.mentioned.push(letter);
        Ok(letter)
    }

    fn dimensions(&mut self) -> Result<RangeInclusive<usize>> {
        let range = if let Ok(least) = self.word().parse() {
            least..=if self.eat("..") { self.word().parse().map_err(|_| self.error("a number"))? } else { least }
        } else {
            let count = 1 + std::iter::from_fn(|| self.eat(",").then_some(())).count();
            count..=count
        };
        self.expect("]").map(|()| range)
    }
}

fn as_variable(word: &str) -> Option<char> {
    word.parse().ok().filter(char::is_ascii_uppercase)
}
